//! The bytes of a property list, in any of its formats, to its value.

use std::io::Cursor;

use plist::Value;
use plist::stream::{BinaryReader, Event, OwnedEvent, XmlReader};

use super::old_style;
use crate::library::foundation::description::check_nesting;
use crate::runtime::Unwind;
use crate::text::encoding;

pub enum Problem {
    /// What is wrong with the file, for a note.
    Malformed(String),
    Limit(Box<Unwind>),
}

pub fn check_depth(depth: usize) -> Result<(), Problem> {
    check_nesting(depth).map_err(Problem::Limit)
}

pub fn parse(bytes: &[u8]) -> Result<Value, Problem> {
    if bytes.starts_with(b"bplist") {
        return document(BinaryReader::new(Cursor::new(bytes)), "its binary data is damaged");
    }
    match encoding::decode(bytes) {
        _ if bytes.is_empty() => Err(Problem::Malformed("it is empty".into())),
        Err(_) => Err(Problem::Malformed("its text is neither UTF-8, nor UTF-16 with a byte order mark".into())),
        Ok(text) if text.trim_start().starts_with('<') => {
            document(XmlReader::new(text.trim_start().as_bytes()), "its XML is malformed")
        }
        Ok(text) => old_style::parse(&text),
    }
}

fn document(
    events: impl Iterator<Item = Result<OwnedEvent, plist::Error>>,
    flaw: &'static str,
) -> Result<Value, Problem> {
    let mut builder = Builder { events, flaw };
    builder.value(0)?.ok_or_else(|| builder.malformed())
}

/// Builds a value from the crate's events, since its own builder stops short of objcrt's limit on nesting.
struct Builder<I> {
    events: I,
    flaw: &'static str,
}

impl<I: Iterator<Item = Result<OwnedEvent, plist::Error>>> Builder<I> {
    fn malformed(&self) -> Problem {
        Problem::Malformed(self.flaw.into())
    }

    /// `None` at the end of a collection.
    fn value(&mut self, depth: usize) -> Result<Option<Value>, Problem> {
        crate::watchdog::check();
        let event = self.events.next().and_then(Result::ok).ok_or_else(|| self.malformed())?;
        Ok(Some(match event {
            Event::EndCollection => return Ok(None),
            Event::StartArray(_) => self.members(depth)?.into(),
            Event::StartDictionary(_) => {
                let mut members = self.members(depth)?.into_iter();
                let entries = std::iter::from_fn(|| Some(members.next()?.into_string().zip(members.next())));
                entries.collect::<Option<plist::Dictionary>>().ok_or_else(|| self.malformed())?.into()
            }
            Event::Boolean(value) => value.into(),
            Event::Data(bytes) => Value::Data(bytes.into_owned()),
            Event::Date(date) => date.into(),
            Event::Integer(value) => Value::Integer(value),
            Event::Real(value) => value.into(),
            Event::String(text) => text.into_owned().into(),
            Event::Uid(uid) => Value::Uid(uid),
            _ => return Err(self.malformed()),
        }))
    }

    fn members(&mut self, depth: usize) -> Result<Vec<Value>, Problem> {
        check_depth(depth)?;
        std::iter::from_fn(|| self.value(depth + 1).transpose()).collect()
    }
}
