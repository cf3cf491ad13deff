//! Reads type encodings back: the inverse of `encode`, for code that has only the runtime's strings to go by.
//!
//! As in Apple's readers, offsets between types are skipped and never trusted.

use nom::branch::alt;
use nom::bytes::complete::{tag, take_till, take_while};
use nom::character::complete::{char, one_of, u32 as number};
use nom::combinator::{consumed, opt, peek, value};
use nom::error::{Error, ErrorKind};
use nom::multi::many0;
use nom::sequence::{delimited, preceded, terminated};
use nom::{IResult, Parser};

use crate::code::{Scalar, Slot};
use crate::runtime::Profile;

const MAX_DEPTH: u32 = 64;

#[derive(Clone, Debug, PartialEq)]
pub struct Encoded<'a> {
    /// `r`, `n`, `N`, `o`, `O`, `R`, `V` and `A`.
    pub qualifiers: &'a str,
    /// Without the qualifiers.
    pub text: &'a str,
    pub form: Form<'a>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Form<'a> {
    /// One letter: a number, `v`, `*`, `#`, `:` or `?`.
    Simple(char),
    /// With what is quoted after the `@`.
    Object(Option<&'a str>),
    Block,
    Pointer(Box<Encoded<'a>>),
    Array(u32, Box<Encoded<'a>>),
    BitField(u32),
    Record {
        is_union: bool,
        name: &'a str,
        fields: Vec<(Option<&'a str>, Encoded<'a>)>,
    },
}

impl<'a> Encoded<'a> {
    /// The first type in `text`, and what follows it.
    pub fn first(text: &'a str) -> Option<(Self, &'a str)> {
        encoded(text, 0, false).ok().map(|(rest, first)| (first, rest))
    }

    /// A method's or block's result, then its arguments.
    pub fn list(mut text: &'a str) -> Option<Vec<Self>> {
        let mut types = Vec::new();
        while !text.is_empty() {
            let (next, rest) = Self::first(text)?;
            types.push(next);
            text = rest.trim_start_matches(|c: char| c.is_ascii_digit() || c == '-' || c == '+');
        }
        Some(types)
    }

    pub fn scalar(&self) -> Option<Scalar> {
        Some(match self.form {
            Form::Simple('v') | Form::Record { .. } | Form::Array(..) | Form::BitField(_) => return None,
            Form::Simple('c') => Scalar::I8,
            Form::Simple('C' | 'B') => Scalar::U8,
            Form::Simple('s') => Scalar::I16,
            Form::Simple('S') => Scalar::U16,
            Form::Simple('i' | 'l') => Scalar::I32,
            Form::Simple('I' | 'L') => Scalar::U32,
            Form::Simple('q') => Scalar::I64,
            Form::Simple('f') => Scalar::F32,
            Form::Simple('d' | 'D') => Scalar::F64,
            _ => Scalar::U64,
        })
    }

    /// A size that 64 bits cannot hold is given as `u64::MAX`.
    pub fn size_and_alignment(&self, profile: &Profile) -> (u64, u64) {
        let aligned = |size: u64, alignment| size.checked_next_multiple_of(alignment).unwrap_or(u64::MAX);
        match &self.form {
            Form::Array(count, element) => {
                let (size, alignment) = element.size_and_alignment(profile);
                (size.saturating_mul(u64::from(*count)), alignment)
            }
            Form::Record { is_union, fields, .. } => {
                let (mut size, mut alignment) = (0_u64, 1);
                for (own_size, own_alignment) in fields.iter().map(|(_, field)| field.size_and_alignment(profile)) {
                    let offset = if *is_union { 0 } else { aligned(size, own_alignment) };
                    (size, alignment) = (size.max(offset.saturating_add(own_size)), alignment.max(own_alignment));
                }
                (aligned(size, alignment), alignment)
            }
            Form::Simple('D') => (profile.abi.long_double_size.into(), profile.abi.long_double_size.into()),
            Form::BitField(bits) => (u64::from(bits.div_ceil(8)), 1),
            _ => self.scalar().map_or((0, 1), |scalar| (scalar.size(), scalar.size())),
        }
    }

    /// How a value of this type travels in a call. An array goes as a pointer.
    pub fn slot(&self, profile: &Profile) -> Slot {
        match self.form {
            Form::Record { .. } => {
                Slot::Struct { size: self.size_and_alignment(profile).0.try_into().unwrap_or(u32::MAX) }
            }
            Form::Array(..) => Slot::POINTER,
            _ => self.scalar().map_or(Slot::Void, Slot::Scalar),
        }
    }
}

fn encoded(text: &str, depth: u32, among_names: bool) -> IResult<&str, Encoded<'_>> {
    if depth > MAX_DEPTH {
        return Err(nom::Err::Failure(Error::new(text, ErrorKind::TooLarge)));
    }
    let inner = |text| encoded(text, depth + 1, among_names).map(|(rest, inner)| (rest, Box::new(inner)));
    let form = alt((
        value(Form::Block, (tag("@?"), opt(|text| block_signature(text, depth)))),
        preceded(char('@'), opt(|text| class_name(text, among_names))).map(Form::Object),
        preceded(char('^'), inner).map(Form::Pointer),
        delimited(char('['), (number, inner), char(']')).map(|(count, element)| Form::Array(count, element)),
        preceded(char('b'), number).map(Form::BitField),
        |text| record(text, depth, ('{', '}')),
        |text| record(text, depth, ('(', ')')),
        one_of("cCsSiIlLqQfdDBv*#:?").map(Form::Simple),
    ));
    let (rest, (qualifiers, (text, form))) = (take_while(|c| "rnNoORVA".contains(c)), consumed(form)).parse(text)?;
    Ok((rest, Encoded { qualifiers, text, form }))
}

fn block_signature(text: &str, depth: u32) -> IResult<&str, Vec<Encoded<'_>>> {
    delimited(char('<'), many0(|text| encoded(text, depth + 1, false)), char('>')).parse(text)
}

fn quoted(text: &str) -> IResult<&str, &str> {
    delimited(char('"'), take_till(|c| c == '"'), char('"')).parse(text)
}

/// Among named fields, a quoted word after `@` is a class only if no type follows it.
fn class_name(text: &str, among_names: bool) -> IResult<&str, &str> {
    if among_names { terminated(quoted, peek(one_of("\"})]"))).parse(text) } else { quoted(text) }
}

fn record(text: &str, depth: u32, (open, close): (char, char)) -> IResult<&str, Form<'_>> {
    let field = |text| {
        let (rest, name) = opt(quoted).parse(text)?;
        encoded(rest, depth + 1, name.is_some()).map(|(rest, field)| (rest, (name, field)))
    };
    let body = (take_till(|c| c == '=' || c == close), opt(preceded(char('='), many0(field))));
    let (rest, (name, fields)) = delimited(char(open), body, char(close)).parse(text)?;
    Ok((rest, Form::Record { is_union: open == '(', name, fields: fields.unwrap_or_default() }))
}
