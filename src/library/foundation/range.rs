//! NSRange.

use std::fmt;

use super::buffer::{bytes_of, with_words};
use super::object::NOT_FOUND;
use super::string;
use crate::library::entry::{Module, Parameter, Position, Returned, ValueKind, declare, function};
use crate::runtime::{Address, CallArguments, CallResult, Flow, Id, Word};
use crate::vm::Machine;

pub const MODULE: Module = Module {
    title: "NSRange",
    entries: &[
        declare("typedef struct _NSRange { NSUInteger location; NSUInteger length; } NSRange;", ""),
        declare("typedef NSRange *NSRangePointer;", ""),
        function!(
            "NSRange NSMakeRange(NSUInteger location, NSUInteger length)",
            "",
            |_, location: u64, length: u64| Ok(Range::new(location, length))
        ),
        function!("NSUInteger NSMaxRange(NSRange range)", "", |_, range: Range| Ok(range.end())),
        function!(
            "BOOL NSLocationInRange(NSUInteger location, NSRange range)",
            "",
            |_, location: u64, range: Range| {
                Ok(location.checked_sub(range.location).is_some_and(|offset| offset < range.length))
            }
        ),
        function!("BOOL NSEqualRanges(NSRange one, NSRange other)", "", |_, one: Range, other: Range| Ok(one == other)),
        function!("NSRange NSUnionRange(NSRange one, NSRange other)", "", |_, one: Range, other: Range| {
            Ok(Range::between(one.location.min(other.location), one.end().max(other.end())))
        }),
        function!("NSRange NSIntersectionRange(NSRange one, NSRange other)", "", |_, one: Range, other: Range| {
            let common = Range::between(one.location.max(other.location), one.end().min(other.end()));
            Ok(if common.length == 0 { Range::new(0, 0) } else { common })
        }),
        function!("NSString *NSStringFromRange(NSRange range)", "", async |m, range: Range| {
            string::new(m, &range.to_string()).await
        }),
    ],
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Range {
    pub location: u64,
    pub length: u64,
}

impl Range {
    pub const NOT_FOUND: Self = Self::new(NOT_FOUND, 0);

    pub const fn new(location: u64, length: u64) -> Self {
        Self { location, length }
    }

    pub fn between(start: u64, end: u64) -> Self {
        Self::new(start, end.saturating_sub(start))
    }

    pub fn at(m: &Machine<'_>, address: Address) -> Flow<Self> {
        Ok(Self::new(m.rt.memory.load_word(address)?, m.rt.memory.load_word(address + 8)?))
    }

    pub fn end(self) -> u64 {
        self.location.wrapping_add(self.length)
    }

    pub fn fits(self, count: u64) -> bool {
        self.location <= count && self.length <= count - self.location
    }

    /// Sends a message whose first argument is this range.
    pub async fn send<T: CallResult + Unpin>(
        self,
        m: &mut Machine<'_>,
        receiver: Id,
        selector: &str,
        others: impl CallArguments,
    ) -> Flow<T> {
        with_words(m, &[self.location, self.length], async |m, range| {
            m.send_for(receiver, selector, &others.after([range.0])[..]).await
        })
        .await
    }
}

impl Parameter for Range {
    const KIND: ValueKind = ValueKind::Struct;

    fn read(m: &Machine<'_>, position: &mut Position<'_>) -> Flow<Self> {
        Self::at(m, position.take())
    }
}

impl Returned for Range {
    const KIND: ValueKind = ValueKind::Struct;

    fn into_word(self, m: &mut Machine<'_>) -> Flow<Word> {
        Ok(m.return_struct(&bytes_of(&[self.location, self.length]))?.0)
    }
}

impl fmt::Display for Range {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{{{}, {}}}", self.location, self.length)
    }
}
