//! Format strings, for both `printf` and Foundation. The digits come from fish-printf.
//!
//! Text is in 16-bit units: UTF-16 for Foundation, and one byte to a unit for C.

use fish_printf::{Arg, printf_c_locale};

use super::checked_length;
use crate::code::{Scalar, Slot};
use crate::library::entry::Rest;
use crate::runtime::{Address, Fault, Flow, Id, Word};
use crate::text::encoding::from_mac_roman;
use crate::vm::Machine;

/// The most that a conversion may ask for as a width or a precision.
pub const MAX_WIDTH: u64 = 1 << 20;

/// The values that a format consumes.
#[derive(Clone, Copy)]
pub enum Values<'a> {
    /// With how each was passed, if the caller said.
    Passed(&'a [Word], &'a [Slot]),
    /// A `va_list`.
    List(Address),
}

impl<'a> From<&'a Rest> for Values<'a> {
    fn from(rest: &'a Rest) -> Self {
        Self::Passed(rest, rest.slots())
    }
}

pub fn widened(bytes: &[u8]) -> Vec<u16> {
    bytes.iter().copied().map(u16::from).collect()
}

/// Formats a C string.
pub fn format_c(m: &mut Machine<'_>, format: Address, values: Values<'_>) -> Flow<Vec<u8>> {
    let format = widened(&m.rt.memory.c_string(format)?);
    let mut formatter = Formatter::new(&format, values, false);
    formatter.run_to_object(m)?;
    Ok(formatter.text.into_iter().map(|unit| unit as u8).collect())
}

/// Formats as Foundation does: the text is UTF-16, and `describe` gives what `%@` prints.
pub async fn format_units(
    m: &mut Machine<'_>,
    format: &[u16],
    values: Values<'_>,
    describe: impl AsyncFn(&mut Machine<'_>, Id) -> Flow<Vec<u16>>,
) -> Flow<Vec<u16>> {
    let mut formatter = Formatter::new(format, values, true);
    while let Some(object) = formatter.run_to_object(m)? {
        let description = describe(m, object).await?;
        formatter.append(description)?;
    }
    Ok(formatter.text)
}

/// One number by one conversion, such as `%.16g`.
pub fn number_text(specification: &str, number: Arg<'_>) -> String {
    // Darwin prints no sign before `nan`, and the sign that arithmetic gives one depends on the host.
    let number = match number {
        Arg::Float(value) if value.is_nan() => Arg::Float(value.abs()),
        number => number,
    };
    let mut text = String::new();
    printf_c_locale(&mut text, specification, &mut [number]).map_or_else(|_| specification.into(), |_| text)
}

#[derive(Default)]
struct Conversion {
    /// From `%2$d`, counting from 0.
    position: Option<usize>,
    flags: String,
    width: usize,
    precision: Option<usize>,
    /// Of an integer, in bytes.
    size: u64,
    letter: Option<u16>,
}

struct Formatter<'a> {
    rest: &'a [u16],
    values: Values<'a>,
    next_value: usize,
    is_foundation: bool,
    text: Vec<u16>,
}

/// What one conversion comes to.
enum Converted {
    Text(Vec<u16>),
    /// Only a message can say what this prints as.
    Object(Id),
}

impl<'a> Formatter<'a> {
    fn new(format: &'a [u16], values: Values<'a>, is_foundation: bool) -> Self {
        Self { rest: format, values, next_value: 0, is_foundation, text: Vec::with_capacity(format.len()) }
    }

    /// Formats up to the next `%@`, and gives its object. `None` is the end of the format.
    fn run_to_object(&mut self, m: &mut Machine<'_>) -> Flow<Option<Id>> {
        while let Some(unit) = self.take() {
            if unit != u16::from(b'%') {
                self.text.push(unit);
                continue;
            }
            let conversion = self.conversion(m)?;
            match self.convert(m, &conversion)? {
                Converted::Text(text) => self.append(text)?,
                Converted::Object(object) => return Ok(Some(object)),
            }
        }
        Ok(None)
    }

    fn append(&mut self, text: Vec<u16>) -> Flow<()> {
        self.text.extend(text);
        checked_length(self.text.len() as u64).map(drop)
    }

    fn take(&mut self) -> Option<u16> {
        self.rest.split_off_first().copied()
    }

    fn take_one_of(&mut self, letters: &str) -> Option<char> {
        let letter = char::from_u32((*self.rest.first()?).into()).filter(|&letter| letters.contains(letter))?;
        self.take().map(|_| letter)
    }

    fn digits(&mut self) -> u64 {
        let digits = std::iter::from_fn(|| self.take_one_of("0123456789")?.to_digit(10));
        digits.fold(0, |sum: u64, digit| sum.saturating_mul(10).saturating_add(digit.into()))
    }

    fn position(&mut self) -> Option<usize> {
        let start = self.rest;
        let position = self.digits().checked_sub(1).filter(|_| self.take_one_of("$").is_some());
        if position.is_none() {
            self.rest = start;
        }
        position.map(|position| position.min(u32::MAX.into()) as usize)
    }

    /// A width or precision, and whether it is negative.
    fn amount(&mut self, m: &mut Machine<'_>) -> Flow<(usize, bool)> {
        let (amount, is_negative) = if self.take_one_of("*").is_some() {
            let position = self.position();
            let given = self.value(m, position, false)? as i32;
            (given.unsigned_abs().into(), given < 0)
        } else {
            (self.digits(), false)
        };
        if amount > MAX_WIDTH {
            let problem = format!("a width or precision of {amount} in a format is past the limit of {MAX_WIDTH}");
            return Err(Fault::Limit(problem).into());
        }
        Ok((amount as usize, is_negative))
    }

    fn conversion(&mut self, m: &mut Machine<'_>) -> Flow<Conversion> {
        let mut conversion = Conversion { position: self.position(), size: 4, ..Conversion::default() };
        conversion.flags.extend(std::iter::from_fn(|| self.take_one_of("-+ #0'")).filter(|&flag| flag != '\''));
        let (width, is_negative) = self.amount(m)?;
        conversion.width = width;
        conversion.flags.extend(is_negative.then_some('-'));
        if self.take_one_of(".").is_some() {
            let (precision, is_negative) = self.amount(m)?;
            conversion.precision = (!is_negative).then_some(precision);
        }
        while let Some(length) = self.take_one_of("hlqztjL") {
            conversion.size = if length == 'h' { (conversion.size / 2).max(1) } else { 8 };
        }
        conversion.letter = self.take();
        Ok(conversion)
    }

    fn value(&mut self, m: &mut Machine<'_>, position: Option<usize>, wants_float: bool) -> Flow<Word> {
        let index = position.unwrap_or(self.next_value);
        self.next_value = index + 1;
        let (words, slots) = match self.values {
            Values::List(list) => return m.rt.memory.load_word(list + 8 * index as u64),
            Values::Passed(words, slots) => (words, slots),
        };
        let wanted = if wants_float { Slot::Scalar(Scalar::F64) } else { Slot::POINTER };
        let is_wanted = |slot: &Slot| matches!(slot, Slot::Scalar(scalar) if scalar.is_float() == wants_float);
        if let Some(passed) = slots.get(index).filter(|slot| !is_wanted(slot)) {
            m.note(format!(
                "the format reads value {} as {wanted}, but it is {passed}: a Mac prints garbage",
                index + 1
            ));
        }
        words.get(index).copied().ok_or_else(|| {
            Fault::Undefined(format!("the format reads value {}, but the call passes {}", index + 1, words.len()))
                .into()
        })
    }

    fn convert(&mut self, m: &mut Machine<'_>, conversion: &Conversion) -> Flow<Converted> {
        let letter = conversion.letter.and_then(|unit| char::from_u32(unit.into())).unwrap_or_default();
        if letter == 'n' {
            return Err(Fault::Unmodelled("%n in a format".into()).into());
        }
        let is_float = "fFeEgGaA".contains(letter);
        if !is_float && !"diuoxXDUOpcCsS".contains(letter) && (letter != '@' || !self.is_foundation) {
            return Ok(Converted::Text(conversion.letter.into_iter().collect()));
        }
        let word = self.value(m, conversion.position, is_float)?;
        let integer = |signed| Scalar::integer(conversion.size, signed).narrow(word);
        Ok(Converted::Text(match (letter, self.is_foundation) {
            ('@', _) => return Ok(Converted::Object(Id(word))),
            ('d' | 'i' | 'D', _) => conversion.number('d', Arg::SInt(integer(true) as i64, 64)),
            ('u' | 'o' | 'x' | 'X', _) => conversion.number(letter, Arg::UInt(integer(false))),
            ('U' | 'O', _) => conversion.number(letter.to_ascii_lowercase(), Arg::UInt(integer(false))),
            ('p', _) if conversion.flags.contains('0') && word != 0 => {
                Conversion { flags: format!("#{}", conversion.flags), ..*conversion }.number('x', Arg::UInt(word))
            }
            ('p', _) => conversion.padded(widened(format!("{word:#x}").as_bytes())),
            ('C', true) => conversion.padded(vec![word as u16]),
            ('c', true) => conversion.padded(from_mac_roman(&[word as u8])),
            ('c' | 'C', _) => conversion.padded(vec![u16::from(word as u8)]),
            ('s' | 'S', _) => conversion.padded(self.string(m, Address(word), letter == 'S', conversion.precision)?),
            // Darwin gives a NaN no sign. Its sign bit would depend on the host, too.
            _ if f64::from_bits(word).is_nan() => conversion.number(letter, Arg::Float(f64::NAN)),
            _ => conversion.number(letter, Arg::Float(f64::from_bits(word))),
        }))
    }

    fn string(&self, m: &mut Machine<'_>, address: Address, is_wide: bool, precision: Option<usize>) -> Flow<Vec<u16>> {
        let most = precision.unwrap_or(usize::MAX);
        if address.is_null() {
            return Ok("(null)".encode_utf16().take(most).collect());
        }
        let size = if is_wide { 2 } else { 1 };
        let units = (0..most as u64).map(|index| m.rt.memory.load(address + index * size, size));
        let units =
            units.take_while(|unit| !matches!(unit, Ok(0))).map(|unit| Ok(unit? as u16)).collect::<Flow<Vec<_>>>()?;
        if is_wide || !self.is_foundation {
            return Ok(units);
        }
        let bytes: Vec<u8> = units.into_iter().map(|unit| unit as u8).collect();
        if !bytes.is_ascii() {
            m.note(
                "`%s` reads its bytes in the system encoding, Mac OS Roman, and not as UTF-8; use `%@` with `@(text)`",
            );
        }
        Ok(from_mac_roman(&bytes))
    }
}

impl Conversion {
    fn number(&self, letter: char, number: Arg<'_>) -> Vec<u16> {
        let width = if self.width == 0 { String::new() } else { self.width.to_string() };
        let precision = self.precision.map(|precision| format!(".{precision}")).unwrap_or_default();
        widened(number_text(&format!("%{}{width}{precision}{letter}", self.flags), number).as_bytes())
    }

    fn padded(&self, mut text: Vec<u16>) -> Vec<u16> {
        let at = if self.flags.contains('-') { text.len() } else { 0 };
        text.splice(at..at, std::iter::repeat_n(u16::from(b' '), self.width.saturating_sub(text.len())));
        text
    }
}
