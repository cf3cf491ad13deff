//! A place in source text. Every layer carries spans, and only `syntax` knows what text they stand for.

/// A range of bytes. Every source text has its own stretch of one offset space, so a span also names its file.
/// The default span is nowhere: it stands for the library's declarations and for generated code.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    /// The smallest span that covers both.
    pub fn to(self, other: Self) -> Self {
        match (self.start, other.start) {
            (0, _) => other,
            (_, 0) => self,
            _ => Self { start: self.start.min(other.start), end: self.end.max(other.end) },
        }
    }

    /// Packs the span into one word, which fits in an allocation's header or in an atomic.
    pub fn to_bits(self) -> u64 {
        u64::from(self.start) << 32 | u64::from(self.end)
    }

    pub fn from_bits(bits: u64) -> Self {
        Self { start: (bits >> 32) as u32, end: bits as u32 }
    }
}
