//! JSON as NSJSONSerialization reads it, with its errors in its words.
//!
//! It differs from the standard: a comma may end a collection, and the text may be UTF-16 or UTF-32.

use crate::library::foundation::enumeration::with_room_to_descend;
use crate::text::encoding::utf16_units;

/// How deep Apple's reader lets collections nest.
const MAX_DEPTH: usize = 512;
const ENDED: &str = "Unexpected end of file";

pub enum Value {
    Null,
    Boolean(bool),
    Signed(i64),
    Unsigned(u64),
    Double(f64),
    /// A whole number that is too large for 64 bits.
    Decimal(String),
    String(Vec<u16>),
    Array(Vec<Value>),
    /// In the order of the text, repeated keys included.
    Object(Vec<(Vec<u16>, Value)>),
}

pub struct Error {
    pub text: String,
    /// The offset of the byte at fault.
    pub index: Option<usize>,
}

pub fn parse(data: &[u8], allows_fragments: bool) -> Result<Value, Error> {
    let unplaced = |text: &str| Error { text: text.into(), index: None };
    if data.is_empty() {
        return Err(unplaced("Unable to parse empty data."));
    }
    let bytes = as_utf8(data).ok_or_else(|| unplaced("Unable to convert data to string."))?;
    let mut reader = Reader { bytes: &bytes, at: 0 };
    match reader.next_token() {
        None => return reader.fail("JSON text did not have any content"),
        Some(b'[' | b'{') => {}
        Some(_) if allows_fragments => {}
        Some(_) => {
            return reader.fail("JSON text did not start with array or object and option to allow fragments not set.");
        }
    }
    let value = reader.value(0)?;
    if reader.next_token().is_some() { reader.fail("Garbage at end") } else { Ok(value) }
}

/// Without a byte order mark, Apple tells the encoding by where the first character's zero bytes lie.
fn as_utf8(data: &[u8]) -> Option<Vec<u8>> {
    let utf32 = |bytes: &[u8], read: fn([u8; 4]) -> u32| {
        bytes.as_chunks().0.iter().map(|&unit| char::from_u32(read(unit))).collect::<Option<String>>()
    };
    let utf16 = |read| String::from_utf16(&utf16_units(data, read)).ok();
    let text = match data {
        [0, 0, _, _, ..] => utf32(data, u32::from_be_bytes),
        [0xff, 0xfe, 0, 0, ..] | [_, 0, 0, 0, ..] => utf32(data, u32::from_le_bytes),
        [0xfe, 0xff, ..] | [0, _, ..] => utf16(u16::from_be_bytes),
        [0xff, 0xfe, ..] | [_, 0, ..] => utf16(u16::from_le_bytes),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => return Some(rest.to_vec()),
    }?;
    Some(text.trim_start_matches('\u{feff}').into())
}

struct Reader<'a> {
    bytes: &'a [u8],
    at: usize,
}

impl Reader<'_> {
    fn fail<T>(&self, problem: &str) -> Result<T, Error> {
        let before = &self.bytes[..self.at];
        let line = 1 + before.iter().filter(|&&byte| byte == b'\n').count();
        let column = before.iter().rev().take_while(|&&byte| byte != b'\n').count();
        Err(Error { text: format!("{problem} around line {line}, column {column}."), index: Some(self.at) })
    }

    /// Fails with `problem`, unless the text has ended.
    fn unexpected<T>(&self, problem: &str) -> Result<T, Error> {
        self.fail(if self.peek().is_some() { problem } else { ENDED })
    }

    fn peek(&self) -> Option<u8> {
        self.bytes.get(self.at).copied()
    }

    fn take(&mut self, text: &str) -> bool {
        let is_next = self.bytes[self.at..].starts_with(text.as_bytes());
        self.at += if is_next { text.len() } else { 0 };
        is_next
    }

    fn take_while(&mut self, test: impl Fn(u8) -> bool) -> usize {
        let count = self.bytes[self.at..].iter().take_while(|&&byte| test(byte)).count();
        self.at += count;
        count
    }

    /// Skips white space, and looks at what follows.
    fn next_token(&mut self) -> Option<u8> {
        self.take_while(|byte| b" \t\r\n".contains(&byte));
        self.peek()
    }

    fn take_token(&mut self, text: &str) -> bool {
        self.next_token();
        self.take(text)
    }

    fn value(&mut self, depth: usize) -> Result<Value, Error> {
        match self.next_token() {
            Some(b'[' | b'{') if depth >= MAX_DEPTH => self.fail("Too many nested arrays or dictionaries"),
            Some(b'[') => self.members("]", "Badly formed array", |this| this.value(depth + 1)).map(Value::Array),
            Some(b'{') => self.members("}", "Badly formed object", |this| this.entry(depth + 1)).map(Value::Object),
            Some(b'"') => self.string().map(Value::String),
            Some(b'-' | b'0'..=b'9') => self.number(),
            Some(b't') => self.word("true", Value::Boolean(true)),
            Some(b'f') => self.word("false", Value::Boolean(false)),
            Some(b'n') => self.word("null", Value::Null),
            _ => self.unexpected("Invalid value"),
        }
    }

    fn word(&mut self, word: &str, value: Value) -> Result<Value, Error> {
        if self.take(word) { Ok(value) } else { self.fail(&format!("Something looked like a '{word}' but wasn't")) }
    }

    fn members<T>(
        &mut self,
        closer: &str,
        problem: &str,
        member: impl Fn(&mut Self) -> Result<T, Error>,
    ) -> Result<Vec<T>, Error> {
        self.at += 1;
        let mut members = Vec::new();
        while !self.take_token(closer) {
            members.push(with_room_to_descend(|| member(self))?);
            if !self.take_token(",") {
                return if self.take(closer) { Ok(members) } else { self.unexpected(problem) };
            }
        }
        Ok(members)
    }

    fn entry(&mut self, depth: usize) -> Result<(Vec<u16>, Value), Error> {
        if self.next_token() != Some(b'"') {
            return self.unexpected("No string key for value in object");
        }
        let key = self.string()?;
        if !self.take_token(":") {
            return self.unexpected("No value for key in object");
        }
        Ok((key, self.value(depth)?))
    }

    fn string(&mut self) -> Result<Vec<u16>, Error> {
        let (opening, mut units) = (self.at, Vec::new());
        self.at += 1;
        loop {
            let start = self.at;
            self.take_while(|byte| byte >= b' ' && byte != b'"' && byte != b'\\');
            match (str::from_utf8(&self.bytes[start..self.at]), self.peek()) {
                (Ok(plain), Some(_)) => units.extend(plain.encode_utf16()),
                (_, next) => {
                    self.at = opening;
                    return self.fail(next.map_or("Unterminated string", |_| "Unable to convert data to string"));
                }
            }
            match self.peek().unwrap_or_default() {
                _ if self.take("\"") => return Ok(units),
                _ if self.take("\\") => self.escape(&mut units)?,
                control => return self.fail(&format!("Unescaped control character '{control:#x}'")),
            }
        }
    }

    fn escape(&mut self, units: &mut Vec<u16>) -> Result<(), Error> {
        if self.take("u") {
            return self.unicode_escape(units);
        }
        let Some(place) = br#""\/bfnrt"#.iter().position(|&letter| Some(letter) == self.peek()) else {
            return self.unexpected("Invalid escape sequence");
        };
        self.at += 1;
        units.push(b"\"\\/\x08\x0c\n\r\t"[place].into());
        Ok(())
    }

    fn unicode_escape(&mut self, units: &mut Vec<u16>) -> Result<(), Error> {
        let mut pair = vec![self.hex_unit()?];
        if (0xd800..0xdc00).contains(&pair[0]) {
            if !self.take("\\u") {
                return self.fail("Missing low code point in surrogate pair");
            }
            pair.push(self.hex_unit()?);
        }
        if String::from_utf16(&pair).is_err() {
            return self.fail("Unable to convert hex escape sequence (no high character) to UTF8-encoded character");
        }
        units.extend(pair);
        Ok(())
    }

    fn hex_unit(&mut self) -> Result<u16, Error> {
        let digits = self.bytes.get(self.at..self.at + 4).and_then(|digits| {
            digits.iter().try_fold(0, |unit, &digit| Some(unit << 4 | char::from(digit).to_digit(16)? as u16))
        });
        let Some(unit) = digits else { return self.fail("Invalid hex digit in unicode escape sequence") };
        self.at += 4;
        Ok(unit)
    }

    fn digits(&mut self, problem: &str) -> Result<usize, Error> {
        match self.take_while(|byte| byte.is_ascii_digit()) {
            0 => self.fail(problem),
            count => Ok(count),
        }
    }

    fn number(&mut self) -> Result<Value, Error> {
        let start = self.at;
        self.take("-");
        if self.take("0") {
            if self.peek().is_some_and(|byte| byte.is_ascii_digit()) {
                return self.fail("Number with leading zero");
            }
        } else {
            self.digits("Number with minus sign but no digits")?;
        }
        if self.take(".") {
            self.digits("Number with decimal point but no additional digits")?;
        }
        if self.take("e") || self.take("E") {
            let _has_sign = self.take("+") || self.take("-");
            self.digits("Number with 'e' but no additional digits")?;
        }
        let text = String::from_utf8_lossy(&self.bytes[start..self.at]);
        let double = || text.parse().ok().filter(|value: &f64| value.is_finite()).map(Value::Double);
        let integer = text.parse().map(Value::Signed).or_else(|_| text.parse().map(Value::Unsigned));
        let decimal =
            || (text.len() < 128 && !text.contains(['.', 'e', 'E'])).then(|| Value::Decimal(text.to_string()));
        integer
            .ok()
            .or_else(decimal)
            .or_else(double)
            .map_or_else(|| Reader { at: start, ..*self }.fail("Number wound up as NaN"), Ok)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whatever_the_standard_accepts_is_accepted_and_nothing_panics() {
        let pieces =
            ["[", "]", "{", "}", ",", ":", "\"a\"", "\"", "\\", "\\u00e9", "1", "0", "-", ".", "e", "null", "é", " "];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let text: String = (0..random.usize(1..7)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            let (ours, standard) = (parse(text.as_bytes(), true), serde_json::from_str::<serde_json::Value>(&text));
            assert!(ours.is_ok() == standard.is_ok() || (ours.is_ok() && text.contains(',')), "{text}");
        }
    }
}
