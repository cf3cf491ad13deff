//! Counting and swapping bits, and arithmetic that reports overflow.

use crate::interp::{Arguments, Machine};
use crate::library::entry::{Module, function};
use crate::runtime::{Flow, Word};

pub const MODULE: Module = Module {
    title: "Bits",
    entries: &[
        function("int __builtin_popcount(unsigned int bits)", "", |_, a| Ok((a[0] as u32).count_ones().into())),
        function("int __builtin_clz(unsigned int bits)", "", |_, a| Ok((a[0] as u32).leading_zeros().into())),
        function("int __builtin_ctz(unsigned int bits)", "", |_, a| Ok((a[0] as u32).trailing_zeros().into())),
        function("int __builtin_popcountl(unsigned long bits)", "", |_, a| Ok(a[0].count_ones().into())),
        function("int __builtin_clzl(unsigned long bits)", "", |_, a| Ok(a[0].leading_zeros().into())),
        function("int __builtin_ctzl(unsigned long bits)", "", |_, a| Ok(a[0].trailing_zeros().into())),
        function("int __builtin_popcountll(unsigned long long bits)", "", |_, a| Ok(a[0].count_ones().into())),
        function("int __builtin_clzll(unsigned long long bits)", "", |_, a| Ok(a[0].leading_zeros().into())),
        function("int __builtin_ctzll(unsigned long long bits)", "", |_, a| Ok(a[0].trailing_zeros().into())),
        function("uint16_t __builtin_bswap16(uint16_t bits)", "", |_, a| Ok((a[0] as u16).swap_bytes().into())),
        function("uint32_t __builtin_bswap32(uint32_t bits)", "", |_, a| Ok((a[0] as u32).swap_bytes().into())),
        function("uint64_t __builtin_bswap64(uint64_t bits)", "", |_, a| Ok(a[0].swap_bytes())),
        function("int ffs(int bits)", "", |_, a| Ok(first_set_bit(a[0]))),
        function("int fls(int bits)", "", |_, a| Ok((u32::BITS - (a[0] as u32).leading_zeros()).into())),
        function("int __builtin_parity(unsigned int bits)", "", |_, a| Ok(((a[0] as u32).count_ones() & 1).into())),
        function("int __builtin_clrsb(int bits)", "", |_, a| Ok(redundant_sign_bits(a.int(0), 32))),
        function("int __builtin_parityl(unsigned long bits)", "", |_, a| Ok((a[0].count_ones() & 1).into())),
        function("int __builtin_clrsbl(long bits)", "", |_, a| Ok(redundant_sign_bits(a.int(0), 64))),
        function("int ffsl(long bits)", "", |_, a| Ok(first_set_bit(a[0]))),
        function("int flsl(long bits)", "", |_, a| Ok((u64::BITS - a[0].leading_zeros()).into())),
        function("int __builtin_parityll(unsigned long long bits)", "", |_, a| Ok((a[0].count_ones() & 1).into())),
        function("int __builtin_clrsbll(long long bits)", "", |_, a| Ok(redundant_sign_bits(a.int(0), 64))),
        function("int ffsll(long long bits)", "", |_, a| Ok(first_set_bit(a[0]))),
        function("int flsll(long long bits)", "", |_, a| Ok((u64::BITS - a[0].leading_zeros()).into())),
        function("uint8_t __builtin_bitreverse8(uint8_t bits)", "", |_, a| Ok((a[0] as u8).reverse_bits().into())),
        function("uint8_t __builtin_rotateleft8(uint8_t bits, uint8_t count)", "", |_, a| {
            Ok((a[0] as u8).rotate_left(a[1] as u32).into())
        }),
        function("uint8_t __builtin_rotateright8(uint8_t bits, uint8_t count)", "", |_, a| {
            Ok((a[0] as u8).rotate_right(a[1] as u32).into())
        }),
        function("uint16_t __builtin_bitreverse16(uint16_t bits)", "", |_, a| Ok((a[0] as u16).reverse_bits().into())),
        function("uint16_t __builtin_rotateleft16(uint16_t bits, uint16_t count)", "", |_, a| {
            Ok((a[0] as u16).rotate_left(a[1] as u32).into())
        }),
        function("uint16_t __builtin_rotateright16(uint16_t bits, uint16_t count)", "", |_, a| {
            Ok((a[0] as u16).rotate_right(a[1] as u32).into())
        }),
        function("uint32_t __builtin_bitreverse32(uint32_t bits)", "", |_, a| Ok((a[0] as u32).reverse_bits().into())),
        function("uint32_t __builtin_rotateleft32(uint32_t bits, uint32_t count)", "", |_, a| {
            Ok((a[0] as u32).rotate_left(a[1] as u32).into())
        }),
        function("uint32_t __builtin_rotateright32(uint32_t bits, uint32_t count)", "", |_, a| {
            Ok((a[0] as u32).rotate_right(a[1] as u32).into())
        }),
        function("uint64_t __builtin_bitreverse64(uint64_t bits)", "", |_, a| Ok(a[0].reverse_bits())),
        function("uint64_t __builtin_rotateleft64(uint64_t bits, uint64_t count)", "", |_, a| {
            Ok(a[0].rotate_left(a[1] as u32))
        }),
        function("uint64_t __builtin_rotateright64(uint64_t bits, uint64_t count)", "", |_, a| {
            Ok(a[0].rotate_right(a[1] as u32))
        }),
        function(
            "_Bool objcrt_checkedArithmetic(char operation, long left, _Bool leftIsSigned, long right, _Bool \
             rightIsSigned, void *result, size_t resultBits, _Bool resultIsSigned)",
            "What `__builtin_add_overflow` and its kin call.",
            checked_arithmetic,
        ),
    ],
};

/// Counted from 1, and 0 if there is none.
fn first_set_bit(bits: Word) -> Word {
    if bits == 0 { 0 } else { (bits.trailing_zeros() + 1).into() }
}

/// `bits` is an integer of `width` bits, extended by its sign.
fn redundant_sign_bits(bits: i64, width: u32) -> Word {
    (bits ^ (bits >> 63)).leading_zeros().saturating_sub(i64::BITS - width + 1).into()
}

/// Stores the low bits of the exact result, and gives whether any were lost.
fn checked_arithmetic(m: &mut Machine<'_>, a: &Arguments<'_>) -> Flow<Word> {
    let operand = |index: usize| if a.flag(index + 1) { i128::from(a.int(index)) } else { i128::from(a[index]) };
    let (left, right, width) = (operand(1), operand(3), a[6].clamp(1, 64));
    let (exact, wrapped) = match a[0] as u8 {
        b'+' => left.overflowing_add(right),
        b'-' => left.overflowing_sub(right),
        _ => left.overflowing_mul(right),
    };
    let unused = 128 - width;
    let kept = if a.flag(7) { exact << unused >> unused } else { ((exact as u128) << unused >> unused) as i128 };
    m.rt.memory.store(a[5], width.div_ceil(8).next_power_of_two(), kept as Word)?;
    Ok((wrapped || kept != exact).into())
}
