//! `sscanf`.

use super::format::MAX_WIDTH;
use super::numerals::{leading_float, leading_integer};
use super::string::write_c_string;
use crate::code::Scalar;
use crate::library::entry::Rest;
use crate::runtime::{Address, Fault, Flow, Word};
use crate::vm::Machine;

const END_OF_FILE: i64 = -1;

pub fn sscanf(m: &mut Machine<'_>, text: Address, format: Address, targets: Rest) -> Flow<i64> {
    let (text, format) = (m.rt.memory.c_string(text)?, m.rt.memory.c_string(format)?);
    let (mut input, mut format, mut targets, mut assigned) =
        (&text[..], &format[..], targets.iter().copied().map(Address), 0);
    while let Some(&expected) = format.split_off_first() {
        if expected.is_ascii_whitespace() {
            input = input.trim_ascii_start();
            continue;
        }
        let conversion = if expected == b'%' { Conversion::take(&mut format) } else { Conversion::literal(expected) };
        if !matches!(conversion.letter, b'c' | b'[' | b'n') {
            input = input.trim_ascii_start();
        }
        let missing = || Fault::Undefined("the format has more conversions than the call has pointers".into());
        let target = if conversion.assigns { Some(targets.next().ok_or_else(missing)?) } else { None };
        if conversion.letter == b'n' {
            let consumed = (text.len() - input.len()) as Word;
            target.map_or(Ok(()), |target| m.rt.memory.store(target, conversion.size, consumed))?;
            continue;
        }
        match conversion.read(m, &input[..input.len().min(conversion.width)], target)? {
            0 => return Ok(if input.is_empty() && assigned == 0 { END_OF_FILE } else { assigned }),
            used => input = &input[used..],
        }
        assigned += i64::from(conversion.assigns);
    }
    Ok(assigned)
}

struct Conversion {
    letter: u8,
    assigns: bool,
    width: usize,
    /// Of the target, in bytes.
    size: u64,
    /// What is between the brackets of `%[…]`.
    set: Vec<u8>,
}

impl Conversion {
    fn literal(byte: u8) -> Self {
        Self { letter: b'[', assigns: false, width: 1, size: 1, set: vec![byte] }
    }

    /// Takes what follows a `%` off the format.
    fn take(format: &mut &[u8]) -> Self {
        let mut take_while = |test: &dyn Fn(usize, u8) -> bool| {
            let length = format.iter().enumerate().take_while(|&(at, &byte)| test(at, byte)).count();
            format.split_off(..length).unwrap_or_default()
        };
        let assigns = take_while(&|_, byte| byte == b'*').is_empty();
        let width = leading_integer(take_while(&|_, byte| byte.is_ascii_digit()), 10).0.min(MAX_WIDTH.into()) as usize;
        let size = match take_while(&|_, byte| b"hlqztjL".contains(&byte)) {
            b"" => 4,
            b"h" => 2,
            b"hh" => 1,
            _ => 8,
        };
        let letter = take_while(&|at, _| at == 0).first().copied().unwrap_or_default();
        let size = if letter == b'p' { 8 } else { size };
        let set = take_while(&|at, byte| letter == b'[' && (at == 0 || byte != b']')).to_vec();
        take_while(&|at, _| letter == b'[' && at == 0);
        let usual_width = if letter == b'c' { 1 } else { usize::MAX };
        let width = if width == 0 { usual_width } else { width };
        if letter == b'%' { Self::literal(letter) } else { Self { letter, assigns, width, size, set } }
    }

    fn accepts(&self, byte: u8) -> bool {
        let (is_inverted, set) = match &self.set[..] {
            [b'^', rest @ ..] if !rest.is_empty() => (true, rest),
            set => (false, set),
        };
        let is_in_range = set.windows(3).any(|range| range[1] == b'-' && (range[0]..=range[2]).contains(&byte));
        let is_listed =
            if byte == b'-' { [set.first(), set.last()].contains(&Some(&byte)) } else { set.contains(&byte) };
        (is_in_range || is_listed) != is_inverted
    }

    /// How many bytes matched.
    fn read(&self, m: &Machine<'_>, input: &[u8], target: Option<Address>) -> Flow<usize> {
        let integer = |base| {
            let (value, used) = leading_integer(input, base);
            (value as Word, used)
        };
        let (word, used) = match self.letter {
            b'd' | b'u' => integer(10),
            b'i' => integer(0),
            b'o' => integer(8),
            b'x' | b'X' | b'p' => integer(16),
            b'a' | b'e' | b'f' | b'g' | b'A' | b'E' | b'F' | b'G' => {
                let (value, used) = leading_float(input);
                (if self.size == 8 { Scalar::F64 } else { Scalar::F32 }.stored(value.to_bits()), used)
            }
            b'c' => (0, input.len()),
            b's' => (0, input.iter().take_while(|byte| !byte.is_ascii_whitespace()).count()),
            b'[' => (0, input.iter().take_while(|&&byte| self.accepts(byte)).count()),
            letter => return Err(Fault::Unmodelled(format!("%{} in sscanf", letter.escape_ascii())).into()),
        };
        match (target.filter(|_| used > 0), self.letter) {
            (None, _) => {}
            (Some(target), b'c') => m.rt.memory.write(target, input)?,
            (Some(target), b's' | b'[') => write_c_string(m, target, u64::MAX, &input[..used]).map(drop)?,
            (Some(target), _) => m.rt.memory.store(target, self.size, word)?,
        }
        Ok(used)
    }
}
