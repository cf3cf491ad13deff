//! The OpenStep format, and `.strings` files: dictionaries without their braces. Every scalar is a string or data.

use plist::{Dictionary, Value};

use super::reader::{Problem, check_depth};

pub fn parse(text: &str) -> Result<Value, Problem> {
    let start = Parser { text, rest: text };
    let mut parser = start;
    if parser.next_token().is_some() {
        let value = parser.value(0)?;
        if parser.next_token().is_none() {
            return Ok(value);
        }
        if value.as_string().is_none() {
            return parser.expected("the end of the list");
        }
    }
    parser = start;
    let entries = parser.entries(0)?;
    if parser.next_token().is_none() { Ok(entries) } else { parser.expected("a key") }
}

#[derive(Clone, Copy)]
struct Parser<'a> {
    text: &'a str,
    rest: &'a str,
}

fn is_bare(c: char) -> bool {
    c.is_ascii_alphanumeric() || "_$/:.-".contains(c)
}

impl<'a> Parser<'a> {
    fn expected<T>(&self, what: &str) -> Result<T, Problem> {
        let line = 1 + self.text[..self.text.len() - self.rest.len()].matches('\n').count();
        Err(Problem::Malformed(format!("line {line} needs {what}")))
    }

    /// Skips white space and comments, and looks at what follows.
    fn next_token(&mut self) -> Option<char> {
        crate::watchdog::check();
        loop {
            self.rest = self.rest.trim_start();
            let end = match self.rest.get(..2) {
                Some("//") => self.rest[2..].split_once(['\n', '\r']),
                Some("/*") => self.rest[2..].split_once("*/"),
                _ => return self.rest.chars().next(),
            };
            self.rest = end.map_or("", |(_, rest)| rest);
        }
    }

    fn next_char(&mut self) -> Option<char> {
        let mut chars = self.rest.chars();
        let next = chars.next();
        self.rest = chars.as_str();
        next
    }

    fn take(&mut self, token: char) -> bool {
        self.next_token() == Some(token) && self.next_char().is_some()
    }

    fn require(&mut self, token: char) -> Result<(), Problem> {
        if self.take(token) { Ok(()) } else { self.expected(&format!("`{token}`")) }
    }

    /// At most `most` ASCII characters that pass the test.
    fn take_run(&mut self, most: usize, test: impl Fn(char) -> bool) -> &'a str {
        let length = self.rest.chars().take(most).take_while(|&c| test(c)).count();
        let run;
        (run, self.rest) = self.rest.split_at(length);
        run
    }

    fn value(&mut self, depth: usize) -> Result<Value, Problem> {
        check_depth(depth)?;
        if self.take('{') {
            let entries = self.entries(depth)?;
            self.require('}').map(|()| entries)
        } else if self.take('(') {
            self.elements(depth)
        } else if self.take('<') {
            self.data()
        } else {
            self.string()?.map_or_else(|| self.expected("a value"), |text| Ok(text.into()))
        }
    }

    fn elements(&mut self, depth: usize) -> Result<Value, Problem> {
        let mut elements = Vec::new();
        while self.next_token() != Some(')') {
            elements.push(self.value(depth + 1)?);
            if !self.take(',') {
                break;
            }
        }
        self.require(')').map(|()| elements.into())
    }

    /// A key that has no value stands for itself.
    fn entries(&mut self, depth: usize) -> Result<Value, Problem> {
        let mut entries = Dictionary::new();
        while let Some(key) = self.string()? {
            let value = if self.take('=') { self.value(depth + 1)? } else { key.clone().into() };
            self.require(';')?;
            entries.insert(key, value);
        }
        Ok(entries.into())
    }

    fn data(&mut self) -> Result<Value, Problem> {
        let mut bytes = Vec::new();
        while !self.take('>') {
            let digits = self.take_run(2, |c| c.is_ascii_hexdigit());
            match u8::from_str_radix(digits, 16) {
                Ok(byte) if digits.len() == 2 => bytes.push(byte),
                _ => return self.expected("two hex digits or `>`"),
            }
        }
        Ok(Value::Data(bytes))
    }

    /// `None` if no string starts here.
    fn string(&mut self) -> Result<Option<String>, Problem> {
        match self.next_token() {
            Some(quote @ ('"' | '\'')) => self.quoted(quote).map(Some),
            Some(c) if is_bare(c) => Ok(Some(self.take_run(usize::MAX, is_bare).into())),
            _ => Ok(None),
        }
    }

    fn quoted(&mut self, quote: char) -> Result<String, Problem> {
        let (opening, mut units) = (*self, Vec::new());
        self.next_char();
        loop {
            match self.next_char() {
                None => return opening.expected("a closing quote"),
                Some(c) if c == quote => return Ok(String::from_utf16_lossy(&units)),
                Some('\\') => self.escape(&mut units),
                Some(c) => units.extend_from_slice(c.encode_utf16(&mut [0; 2])),
            }
        }
    }

    fn escape(&mut self, units: &mut Vec<u16>) {
        if let Ok(unit) = u16::from_str_radix(self.take_run(3, |c| c.is_digit(8)), 8) {
            return units.push(unit);
        }
        let Some(letter) = self.next_char() else { return };
        match (letter, "abfnrtv".find(letter)) {
            ('U', _) => units.push(u16::from_str_radix(self.take_run(4, |c| c.is_ascii_hexdigit()), 16).unwrap_or(0)),
            (_, Some(place)) => units.push(b"\x07\x08\x0c\n\r\t\x0b"[place].into()),
            _ => units.extend_from_slice(letter.encode_utf16(&mut [0; 2])),
        }
    }
}
