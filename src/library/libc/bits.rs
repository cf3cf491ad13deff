//! Counting and swapping bits, and arithmetic that reports overflow.

use crate::library::entry::{Module, Rest, function};
use crate::runtime::{Address, Flow, Word};
use crate::vm::Machine;

pub const MODULE: Module = Module {
    title: "Bits",
    entries: &[
        function!("int __builtin_popcount(unsigned int bits)", "", |_, bits: u32| Ok(bits.count_ones())),
        function!("int __builtin_clz(unsigned int bits)", "", |_, bits: u32| Ok(bits.leading_zeros())),
        function!("int __builtin_ctz(unsigned int bits)", "", |_, bits: u64| Ok(bits.trailing_zeros())),
        function!("int __builtin_popcountl(unsigned long bits)", "", |_, bits: u64| Ok(bits.count_ones())),
        function!("int __builtin_clzl(unsigned long bits)", "", |_, bits: u64| Ok(bits.leading_zeros())),
        function!("int __builtin_ctzl(unsigned long bits)", "", |_, bits: u64| Ok(bits.trailing_zeros())),
        function!("int __builtin_popcountll(unsigned long long bits)", "", |_, bits: u64| Ok(bits.count_ones())),
        function!("int __builtin_clzll(unsigned long long bits)", "", |_, bits: u64| Ok(bits.leading_zeros())),
        function!("int __builtin_ctzll(unsigned long long bits)", "", |_, bits: u64| Ok(bits.trailing_zeros())),
        function!("uint16_t __builtin_bswap16(uint16_t bits)", "", |_, bits: u64| {
            Ok(u32::from((bits as u16).swap_bytes()))
        }),
        function!("uint32_t __builtin_bswap32(uint32_t bits)", "", |_, bits: u32| Ok(bits.swap_bytes())),
        function!("uint64_t __builtin_bswap64(uint64_t bits)", "", |_, bits: u64| Ok(bits.swap_bytes())),
        function!("int ffs(int bits)", "", |_, bits: i64| Ok(first_set_bit(bits))),
        function!("int fls(int bits)", "", |_, bits: i64| Ok(u32::BITS - (bits as u32).leading_zeros())),
        function!("int __builtin_parity(unsigned int bits)", "", |_, bits: u32| Ok(bits.count_ones() & 1)),
        function!("int __builtin_clrsb(int bits)", "", |_, bits: i64| Ok(redundant_sign_bits(bits, 32))),
        function!("int __builtin_parityl(unsigned long bits)", "", |_, bits: u64| Ok(bits.count_ones() & 1)),
        function!("int __builtin_clrsbl(long bits)", "", |_, bits: i64| Ok(redundant_sign_bits(bits, 64))),
        function!("int ffsl(long bits)", "", |_, bits: i64| Ok(first_set_bit(bits))),
        function!("int flsl(long bits)", "", |_, bits: i64| Ok(u64::BITS - bits.leading_zeros())),
        function!("int __builtin_parityll(unsigned long long bits)", "", |_, bits: u64| Ok(bits.count_ones() & 1)),
        function!("int __builtin_clrsbll(long long bits)", "", |_, bits: i64| Ok(redundant_sign_bits(bits, 64))),
        function!("int ffsll(long long bits)", "", |_, bits: i64| Ok(first_set_bit(bits))),
        function!("int flsll(long long bits)", "", |_, bits: i64| Ok(u64::BITS - bits.leading_zeros())),
        function!("uint8_t __builtin_bitreverse8(uint8_t bits)", "", |_, bits: u64| {
            Ok(u32::from((bits as u8).reverse_bits()))
        }),
        function!("uint8_t __builtin_rotateleft8(uint8_t bits, uint8_t count)", "", |_, bits: u64, count: u64| {
            Ok(u32::from((bits as u8).rotate_left(count as u32)))
        }),
        function!("uint8_t __builtin_rotateright8(uint8_t bits, uint8_t count)", "", |_, bits: u64, count: u64| {
            Ok(u32::from((bits as u8).rotate_right(count as u32)))
        }),
        function!("uint16_t __builtin_bitreverse16(uint16_t bits)", "", |_, bits: u64| {
            Ok(u32::from((bits as u16).reverse_bits()))
        }),
        function!("uint16_t __builtin_rotateleft16(uint16_t bits, uint16_t count)", "", |_, bits: u64, count: u64| {
            Ok(u32::from((bits as u16).rotate_left(count as u32)))
        }),
        function!(
            "uint16_t __builtin_rotateright16(uint16_t bits, uint16_t count)",
            "",
            |_, bits: u64, count: u64| Ok(u32::from((bits as u16).rotate_right(count as u32)))
        ),
        function!("uint32_t __builtin_bitreverse32(uint32_t bits)", "", |_, bits: u32| Ok(bits.reverse_bits())),
        function!("uint32_t __builtin_rotateleft32(uint32_t bits, uint32_t count)", "", |_, bits: u32, count: u64| {
            Ok(bits.rotate_left(count as u32))
        }),
        function!(
            "uint32_t __builtin_rotateright32(uint32_t bits, uint32_t count)",
            "",
            |_, bits: u64, count: u64| Ok((bits as u32).rotate_right(count as u32))
        ),
        function!("uint64_t __builtin_bitreverse64(uint64_t bits)", "", |_, bits: u64| Ok(bits.reverse_bits())),
        function!("uint64_t __builtin_rotateleft64(uint64_t bits, uint64_t count)", "", |_, bits: u64, count: u64| {
            Ok(bits.rotate_left(count as u32))
        }),
        function!(
            "uint64_t __builtin_rotateright64(uint64_t bits, uint64_t count)",
            "",
            |_, bits: u64, count: u64| Ok(bits.rotate_right(count as u32))
        ),
        function!(
            "_Bool objcrt_checkedArithmetic(char operation, long left, _Bool leftIsSigned, long right, _Bool \
             rightIsSigned, void *result, size_t resultBits, _Bool resultIsSigned)",
            "What `__builtin_add_overflow` and its kin call.",
            checked_arithmetic,
        ),
    ],
};

/// Counted from 1, and 0 if there is none.
fn first_set_bit(bits: i64) -> u32 {
    if bits == 0 { 0 } else { bits.trailing_zeros() + 1 }
}

/// `bits` is an integer of `width` bits, extended by its sign.
fn redundant_sign_bits(bits: i64, width: u32) -> u32 {
    (bits ^ (bits >> 63)).leading_zeros().saturating_sub(i64::BITS - width + 1)
}

/// Stores the low bits of the exact result, and gives whether any were lost.
fn checked_arithmetic(
    m: &mut Machine<'_>,
    operation: i64,
    left: i64,
    left_is_signed: bool,
    right: i64,
    right_is_signed: bool,
    destination: Rest,
) -> Flow<bool> {
    let [result, result_bits, result_is_signed] = [0, 1, 2].map(|index| destination.get(index).copied().unwrap_or(0));
    let widen = |value: i64, is_signed| if is_signed { i128::from(value) } else { i128::from(value.cast_unsigned()) };
    let (left, right, width) = (widen(left, left_is_signed), widen(right, right_is_signed), result_bits.clamp(1, 64));
    let (exact, wrapped) = match operation as u8 {
        b'+' => left.overflowing_add(right),
        b'-' => left.overflowing_sub(right),
        _ => left.overflowing_mul(right),
    };
    let unused = 128 - width;
    let kept =
        if result_is_signed != 0 { exact << unused >> unused } else { ((exact as u128) << unused >> unused) as i128 };
    m.rt.memory.store(Address(result), width.div_ceil(8).next_power_of_two(), kept as Word)?;
    Ok(wrapped || kept != exact)
}
