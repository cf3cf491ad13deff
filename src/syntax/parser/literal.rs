//! The values of numbers, characters and strings.

use nom::branch::alt;
use nom::bytes::complete::{is_not, tag_no_case, take_while, take_while_m_n};
use nom::character::complete::{anychar, char, hex_digit1, i32 as exponent, one_of};
use nom::combinator::{all_consuming, opt};
use nom::sequence::preceded;
use nom::{IResult, Parser};

use super::tokens::{Parse, Tokens};
use crate::syntax::ast::{ExprKind, Rank};
use crate::syntax::scan::splice;

pub fn number(i: Tokens<'_>) -> Parse<'_, ExprKind> {
    let text = i.text();
    let (radix, digits) = match text.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &text[2..]),
        [b'0', b'b' | b'B', ..] => (2, &text[2..]),
        _ => (10, text),
    };
    let is_float = digits.contains(if radix == 16 { ['.', 'p', 'P'] } else { ['.', 'e', 'E'] });
    let value = match radix {
        10 | 16 if is_float => float(digits, radix).ok_or(MALFORMED),
        10 if text.starts_with('0') => integer(digits, 8),
        _ => integer(digits, radix),
    };
    value.map(|kind| (i.next(), kind)).map_err(|why| i.error(format!("`{text}` {why}")))
}

const MALFORMED: &str = "is not a valid number";

/// The type is the first that holds the value, among those that the suffix and the radix allow.
fn integer(text: &str, radix: u32) -> Result<ExprKind, &'static str> {
    let (digits, suffix) = text.split_at(text.find(|c: char| !c.is_digit(radix)).unwrap_or(text.len()));
    let length = suffix.strip_prefix(['u', 'U']).or(suffix.strip_suffix(['u', 'U']));
    let least = match length.unwrap_or(suffix) {
        _ if digits.is_empty() => return Err(MALFORMED),
        "" => Rank::Int,
        "l" | "L" => Rank::Long,
        "ll" | "LL" => Rank::LongLong,
        _ => return Err(MALFORMED),
    };
    let value = u64::from_str_radix(digits, radix).map_err(|_| "is too large for any integer type")?;
    let unsigned = length.is_some();
    let (rank, signed) = match least {
        Rank::Int if i32::try_from(value).is_ok() => (Rank::Int, !unsigned),
        Rank::Int if u32::try_from(value).is_ok() && (unsigned || radix != 10) => (Rank::Int, false),
        _ if i64::try_from(value).is_ok() => (least.max(Rank::Long), !unsigned),
        _ if radix == 10 && !unsigned => (Rank::LongLong, false),
        _ => (least.max(Rank::Long), false),
    };
    Ok(ExprKind::Integer { value, rank, signed })
}

fn float(text: &str, radix: u32) -> Option<ExprKind> {
    let (digits, single) = (text.strip_suffix(['f', 'F', 'l', 'L']).unwrap_or(text), text.ends_with(['f', 'F']));
    let value = match (radix, single) {
        (16, false) => hexadecimal_float(digits)?,
        (16, true) => f64::from(hexadecimal_float(digits)? as f32),
        (_, false) => digits.parse().ok()?,
        (_, true) => digits.parse::<f32>().ok()?.into(),
    };
    Some(ExprKind::Float { value, single, long: text.ends_with(['l', 'L']) })
}

fn hexadecimal_float(text: &str) -> Option<f64> {
    let digits = || take_while::<_, &str, ()>(|c| c.is_ascii_hexdigit());
    let mut form = all_consuming((digits(), opt(char('.')), digits(), preceded(tag_no_case("p"), exponent)));
    let (_, (whole, _, fraction, exponent)) = form.parse(text).ok()?;
    let all_digits = whole.chars().chain(fraction.chars()).filter_map(|digit| digit.to_digit(16));
    let mantissa = all_digits.fold(0.0, |sum, digit| sum * 16.0 + f64::from(digit));
    let exponent = exponent.saturating_sub(4 * fraction.len() as i32);
    // In two steps, since the scale alone may be out of range when the result is not.
    Some(mantissa * 2_f64.powi(exponent / 2) * 2_f64.powi(exponent - exponent / 2))
}

pub fn character(i: Tokens<'_>) -> Parse<'_, ExprKind> {
    let (prefix, inside) = unquote(i.text());
    let units = decode(inside).map_err(|why| i.error(why))?;
    let int = |value: i32| ExprKind::Integer { value: i64::from(value) as u64, rank: Rank::Int, signed: true };
    let wide = |code: u32| match prefix {
        "u" => ExprKind::Integer { value: (code as u16).into(), rank: Rank::Short, signed: false },
        "U" => ExprKind::Integer { value: code.into(), rank: Rank::Int, signed: false },
        _ => int(code as i32),
    };
    let kind = match (prefix, &units[..]) {
        (_, []) => return Err(i.error("a character constant cannot be empty")),
        ("", [Unit::Character(wide)]) if !wide.is_ascii() => {
            return Err(i.error(format!("`{wide}` does not fit in a `char`")));
        }
        ("", _) => match bytes(&units).map_err(|why| i.error(why))?[..] {
            [byte] => ExprKind::Character((byte as i8).into()),
            ref several => int(several.iter().fold(0, |code, byte| code << 8 | i32::from(*byte))),
        },
        (_, [Unit::Character(character)]) => wide(*character as u32),
        (_, [Unit::Code(code)]) => wide(*code),
        _ => return Err(i.error("a wide character constant holds one character")),
    };
    Ok((i.next(), kind))
}

/// string { string }, where each may have an `@` if the first does.
pub fn strings(start: Tokens<'_>) -> Parse<'_, Vec<u8>> {
    let literal = |i: Tokens<'_>| i.token().is_string() || (start.is("@") && i.is("@") && i.next().token().is_string());
    // On a script's next line, a string is a new input unless a semicolon shows that it is not.
    let ends_in_semicolon = |i: Tokens<'_>| i.onward().take(200).find(|i| !literal(*i)).is_some_and(|i| i.is(";"));
    if !literal(start) {
        return Err(start.expected("a string"));
    }
    let (mut i, mut joined) = (start, Vec::new());
    loop {
        i = if i.is("@") { i.next() } else { i };
        let (prefix, inside) = unquote(i.text());
        if !matches!(prefix, "" | "u8") {
            return Err(i.unmodelled("wide strings"));
        }
        joined.extend(decode(inside).and_then(|units| bytes(&units)).map_err(|why| i.error(why))?);
        i = i.next();
        if !literal(i) || (i.after_line() && !ends_in_semicolon(i)) {
            return Ok((i, joined));
        }
    }
}

pub fn text_of_strings(i: Tokens<'_>) -> Parse<'_, String> {
    strings.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()).parse(i)
}

/// A literal's prefix, and what is between its quotes.
fn unquote(literal: &str) -> (&str, &str) {
    let (prefix, rest) = literal.split_once(['"', '\'']).unwrap_or_default();
    (prefix, rest.strip_suffix(['"', '\'']).unwrap_or(rest))
}

#[derive(Clone, Copy)]
enum Unit {
    Character(char),
    /// An octal or hexadecimal escape.
    Code(u32),
}

fn decode(mut text: &str) -> Result<Vec<Unit>, &'static str> {
    let mut units = Vec::with_capacity(text.len());
    while !text.is_empty() {
        let plain: IResult<_, &str, ()> = is_not("\\").parse(text);
        text = if let Ok((rest, plain)) = plain {
            units.extend(plain.chars().map(Unit::Character));
            rest
        } else if let Ok((rest, _)) = splice(text) {
            rest
        } else {
            let (rest, unit) = escape(&text[1..]).map_err(|_| "this literal has an escape that is not valid")?;
            units.push(unit);
            rest
        };
    }
    Ok(units)
}

/// What follows a backslash. As in clang, an unknown escape is the character itself.
fn escape(text: &str) -> IResult<&str, Unit, ()> {
    let code = |radix| move |digits| u32::from_str_radix(digits, radix).ok();
    let universal = |letter, count| {
        let digits = preceded(char(letter), take_while_m_n(count, count, |c: char| c.is_ascii_hexdigit()));
        digits.map_opt(code(16)).map_opt(char::from_u32).map(Unit::Character)
    };
    let simple = |letter| match letter {
        'a' => '\x07',
        'b' => '\x08',
        'e' | 'E' => '\x1b',
        'f' => '\x0c',
        'n' => '\n',
        'r' => '\r',
        't' => '\t',
        'v' => '\x0b',
        other => other,
    };
    alt((
        take_while_m_n(1, 3, |c: char| c.is_digit(8)).map_opt(code(8)).map(Unit::Code),
        preceded(char('x'), hex_digit1).map_opt(code(16)).map(Unit::Code),
        universal('u', 4),
        universal('U', 8),
        preceded(nom::combinator::not(one_of("xuU")), anychar).map(simple).map(Unit::Character),
    ))
    .parse(text)
}

fn bytes(units: &[Unit]) -> Result<Vec<u8>, &'static str> {
    let mut bytes = Vec::with_capacity(units.len());
    for unit in units {
        match *unit {
            Unit::Character(character) => bytes.extend(character.encode_utf8(&mut [0; 4]).bytes()),
            Unit::Code(code) => bytes.push(u8::try_from(code).map_err(|_| "this escape does not fit in a `char`")?),
        }
    }
    Ok(bytes)
}
