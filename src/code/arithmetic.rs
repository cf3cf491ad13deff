//! C's arithmetic on registers, shared by constant folding and the interpreter so that the two cannot disagree.
//!
//! In a register an integer is always extended to 64 bits by its own signedness, and a `float` is held as a double.

use crate::runtime::Word;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scalar {
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
    F32,
    F64,
}

impl Scalar {
    pub fn integer(size: u64, signed: bool) -> Self {
        match (size, signed) {
            (1, true) => Self::I8,
            (1, false) => Self::U8,
            (2, true) => Self::I16,
            (2, false) => Self::U16,
            (4, true) => Self::I32,
            (4, false) => Self::U32,
            (_, true) => Self::I64,
            (_, false) => Self::U64,
        }
    }

    #[inline]
    pub fn size(self) -> u64 {
        match self {
            Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::F64 => 8,
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64)
    }

    /// Cuts a register down to this type.
    #[inline]
    pub fn narrow(self, word: Word) -> Word {
        match self {
            Self::I8 => word as i8 as Word,
            Self::U8 => word as u8 as Word,
            Self::I16 => word as i16 as Word,
            Self::U16 => word as u16 as Word,
            Self::I32 => word as i32 as Word,
            Self::U32 => word as u32 as Word,
            Self::F32 => f64::from(f64::from_bits(word) as f32).to_bits(),
            Self::I64 | Self::U64 | Self::F64 => word,
        }
    }

    /// The register for these bytes of memory.
    #[inline]
    pub fn loaded(self, bytes: u64) -> Word {
        match self {
            Self::F32 => f64::from(f32::from_bits(bytes as u32)).to_bits(),
            _ => self.narrow(bytes),
        }
    }

    /// The bytes of memory for this register.
    #[inline]
    pub fn stored(self, word: Word) -> u64 {
        match self {
            Self::F32 => (f64::from_bits(word) as f32).to_bits().into(),
            _ => word,
        }
    }

    /// C's conversion. A float that is out of range saturates, as on arm64.
    #[inline(always)]
    pub fn convert(self, target: Self, word: Word) -> Word {
        let float = f64::from_bits(word);
        match (self.is_float(), target) {
            (false, Self::F32) if self.is_signed() => f64::from(word as i64 as f32).to_bits(),
            (false, Self::F32) => f64::from(word as f32).to_bits(),
            (false, Self::F64) if self.is_signed() => (word as i64 as f64).to_bits(),
            (false, Self::F64) => (word as f64).to_bits(),
            (false, _) | (true, Self::F32 | Self::F64) => target.narrow(word),
            (true, Self::U64) => float as u64,
            (true, Self::I64) => float as i64 as Word,
            (true, Self::U32) => Word::from(float as u32),
            (true, _) => target.narrow(float as i32 as Word),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    DivideUnsigned,
    Remainder,
    RemainderUnsigned,
    ShiftLeft,
    ShiftRight,
    ShiftRightUnsigned,
    And,
    Or,
    Xor,
    Equal,
    NotEqual,
    Less,
    LessUnsigned,
    LessOrEqual,
    LessOrEqualUnsigned,
    FloatAdd,
    FloatSubtract,
    FloatMultiply,
    FloatDivide,
    FloatEqual,
    FloatNotEqual,
    FloatLess,
    FloatLessOrEqual,
}

impl Operator {
    /// `None` for an integer division by zero. Overflow wraps and shift counts are masked, as the hardware does.
    #[inline(always)]
    pub fn apply(self, scalar: Scalar, left: Word, right: Word) -> Option<Word> {
        let float = f64::from_bits;
        let count = || right as u32 & if scalar.size() == 8 { 63 } else { 31 };
        let divisor = || (right != 0).then_some(right as i64);
        Some(scalar.narrow(match self {
            Self::Add => left.wrapping_add(right),
            Self::Subtract => left.wrapping_sub(right),
            Self::Multiply => left.wrapping_mul(right),
            Self::Divide => (left as i64).wrapping_div(divisor()?) as Word,
            Self::DivideUnsigned => left.checked_div(right)?,
            Self::Remainder => (left as i64).wrapping_rem(divisor()?) as Word,
            Self::RemainderUnsigned => left.checked_rem(right)?,
            Self::ShiftLeft => left << count(),
            Self::ShiftRight => (left as i64 >> count()) as Word,
            Self::ShiftRightUnsigned => left >> count(),
            Self::And => left & right,
            Self::Or => left | right,
            Self::Xor => left ^ right,
            Self::FloatAdd => (float(left) + float(right)).to_bits(),
            Self::FloatSubtract => (float(left) - float(right)).to_bits(),
            Self::FloatMultiply => (float(left) * float(right)).to_bits(),
            Self::FloatDivide => (float(left) / float(right)).to_bits(),
            comparison => return Some(comparison.holds(left, right).into()),
        }))
    }

    /// The truth of a comparison. Any other operator is false.
    #[inline(always)]
    pub fn holds(self, left: Word, right: Word) -> bool {
        let float = f64::from_bits;
        match self {
            Self::Equal => left == right,
            Self::NotEqual => left != right,
            Self::Less => (left as i64) < right as i64,
            Self::LessUnsigned => left < right,
            Self::LessOrEqual => left as i64 <= right as i64,
            Self::LessOrEqualUnsigned => left <= right,
            Self::FloatEqual => float(left) == float(right),
            Self::FloatNotEqual => float(left) != float(right),
            Self::FloatLess => float(left) < float(right),
            Self::FloatLessOrEqual => float(left) <= float(right),
            _ => false,
        }
    }

    pub fn is_comparison(self) -> bool {
        matches!(self.symbol(), "==" | "!=" | "<" | "<=")
    }

    pub fn symbol(self) -> &'static str {
        match self {
            Self::Add | Self::FloatAdd => "+",
            Self::Subtract | Self::FloatSubtract => "-",
            Self::Multiply | Self::FloatMultiply => "*",
            Self::Divide | Self::DivideUnsigned | Self::FloatDivide => "/",
            Self::Remainder | Self::RemainderUnsigned => "%",
            Self::ShiftLeft => "<<",
            Self::ShiftRight | Self::ShiftRightUnsigned => ">>",
            Self::And => "&",
            Self::Or => "|",
            Self::Xor => "^",
            Self::Equal | Self::FloatEqual => "==",
            Self::NotEqual | Self::FloatNotEqual => "!=",
            Self::Less | Self::LessUnsigned | Self::FloatLess => "<",
            Self::LessOrEqual | Self::LessOrEqualUnsigned | Self::FloatLessOrEqual => "<=",
        }
    }
}
