//! The heap, conversions, sorting, and random numbers that are the same on every run.

use std::collections::VecDeque;

use super::checked_length;
use super::numerals::{leading_float, leading_integer, saturated};
use super::sort::sorted;
use crate::library::entry::{Module, declare, function};
use crate::library::support::{Part, check_ancestry_is_shown};
use crate::library::upcalls::errno;
use crate::runtime::{Address, AllocationKind, Fault, Flow, Id, Imp, Word};
use crate::vm::{Machine, Reply};

const RANDOM_HELP: &str = "The same numbers on every run, and not a Mac's.";

pub const MODULE: Module = Module {
    title: "stdlib.h",
    entries: &[
        function!("void *malloc(size_t size)", "", |m, size: u64| allocate(m, size)),
        function!("void *calloc(size_t count, size_t size)", "", |m, count: u64, size: u64| {
            allocate(m, count.saturating_mul(size))
        }),
        function!("void *realloc(void *block, size_t size)", "Always moves the block.", reallocate),
        function!("void *reallocf(void *block, size_t size)", "", reallocate),
        function!("void free(void *block)", "", |m, block: Address| m.rt.memory.free_at(block, m.site())),
        function!(
            "size_t malloc_size(const void *block)",
            "What the allocator set aside; 0 if it is not a heap block.",
            |m, block: Address| {
                if let Some(class) = m.rt.peek_class(block.as_object()) {
                    check_ancestry_is_shown(m, class, Part::Layout, || "the instance size".into())?;
                }
                Ok(m.rt.memory.allocation(block).map_or(0, |block| block.malloc_size()))
            },
        )
        .with_example("malloc_size((__bridge void *)[NSObject new])"),
        function!("int abs(int n)", "", absolute),
        function!("long labs(long n)", "", absolute),
        function!("long long llabs(long long n)", "", absolute),
        declare("typedef struct { int quot; int rem; } div_t;", ""),
        function!("div_t div(int dividend, int divisor)", "", divide),
        function!("int atoi(const char *text)", "", decimal),
        function!("long atol(const char *text)", "", decimal),
        function!("long long atoll(const char *text)", "", decimal),
        function!("double atof(const char *text)", "", |m, text: Address| scan(m, text, Address::NULL, leading_float)),
        function!("long strtol(const char *text, char **end, int base)", "", signed),
        function!("long long strtoll(const char *text, char **end, int base)", "", signed),
        function!("unsigned long strtoul(const char *text, char **end, int base)", "", unsigned),
        function!("unsigned long long strtoull(const char *text, char **end, int base)", "", unsigned),
        function!("double strtod(const char *text, char **end)", "", float),
        function!("float strtof(const char *text, char **end)", "", float),
        function!(
            "void qsort(void *items, size_t count, size_t size, int (*compare)(const void *, const void *))",
            "",
            async |m, items: Address, count: u64, size: u64, compare: Imp| {
                sort(m, items, count, size, |m, pair| m.call(compare, pair)).await
            },
        ),
        function!(
            "void qsort_b(void *items, size_t count, size_t size, int (^compare)(const void *, const void *))",
            "",
            async |m, items: Address, count: u64, size: u64, compare: Id| {
                sort(m, items, count, size, |m, pair| m.call_block(compare, pair)).await
            },
        ),
        function!(
            "void *bsearch(const void *key, const void *items, size_t count, size_t size, \
             int (*compare)(const void *, const void *))",
            "",
            search,
        ),
        function!("int rand(void)", "Darwin's sequence.", |m| Ok(m.state::<Rand>().next())),
        function!("void srand(unsigned seed)", "", seed),
        function!("long random(void)", "Darwin's sequence.", |m| Ok(m.state::<Random>().next())),
        function!("void srandom(unsigned seed)", "", |m, seed: u32| {
            *m.state::<Random>() = Random::seeded(seed);
            Ok(())
        }),
        function!("uint32_t arc4random(void)", RANDOM_HELP, |m| Ok(arc4random(m))),
        function!("uint32_t arc4random_uniform(uint32_t bound)", RANDOM_HELP, |m, bound: u64| {
            Ok((arc4random(m) * bound) >> 32)
        }),
        function!("char *getenv(const char *name)", "NULL: a program cannot see the host's environment.", |_| {
            Ok(Address::NULL)
        }),
    ],
};

/// Park and Miller's minimal standard generator, which is Darwin's `rand`.
#[derive(Clone)]
struct Rand(u64);

impl Default for Rand {
    fn default() -> Self {
        Self(1)
    }
}

impl Rand {
    fn next(&mut self) -> Word {
        self.0 = if self.0 == 0 { 123_459_876 } else { self.0 } * 16_807 % 0x7fff_ffff;
        self.0
    }
}

/// BSD's additive generator: each number is the sum of those 3 and 31 places before it. Holds the last 31.
#[derive(Clone)]
struct Random(VecDeque<u32>);

impl Default for Random {
    fn default() -> Self {
        Self::seeded(1)
    }
}

impl Random {
    fn seeded(seed: u32) -> Self {
        let mut filler = Rand(seed.into());
        let mut random = Self(std::iter::once(seed).chain((1..31).map(|_| filler.next() as u32)).collect());
        random.0.rotate_left(3);
        for _ in 0..310 {
            random.next();
        }
        random
    }

    fn next(&mut self) -> Word {
        let sum = self.0[0].wrapping_add(self.0[28]);
        self.0.pop_front();
        self.0.push_back(sum);
        (sum >> 1).into()
    }
}

fn seed(m: &mut Machine<'_>, seed: u64) -> Flow<()> {
    m.state::<Rand>().0 = seed & 0xffff_ffff;
    Ok(())
}

/// Has a sequence of its own, which no seed disturbs.
fn arc4random(m: &mut Machine<'_>) -> Word {
    #[derive(Clone, Default)]
    struct Arc4(Rand);
    let generator = &mut m.state::<Arc4>().0;
    (generator.next() << 16 ^ generator.next()) & 0xffff_ffff
}

pub fn allocate(m: &Machine<'_>, size: u64) -> Flow<Address> {
    m.rt.memory.allocate_as(AllocationKind::Bytes, size, m.site())
}

fn reallocate(m: &mut Machine<'_>, block: Address, size: u64) -> Flow<Address> {
    let memory = &m.rt.memory;
    let moved = allocate(m, size)?;
    if !block.is_null() {
        if let Some(old) = memory.allocation(block) {
            memory.copy(moved, block, old.size.min(size))?;
        }
        memory.free_at(block, m.site())?;
    }
    Ok(moved)
}

fn absolute(_: &mut Machine<'_>, n: i64) -> Flow<i64> {
    Ok(n.wrapping_abs())
}

fn divide(m: &mut Machine<'_>, dividend: i32, divisor: i32) -> Flow<Address> {
    let quotient =
        dividend.checked_div(divisor).ok_or_else(|| Fault::Undefined("div() has no result for these".into()))?;
    m.return_struct([quotient, dividend % divisor].map(i32::to_le_bytes).as_flattened())
}

/// The white space at the start of a C string, and then all the characters that a number could have.
fn numeral(m: &Machine<'_>, text: Address) -> Flow<Vec<u8>> {
    let (mut bytes, mut has_begun) = (Vec::new(), false);
    loop {
        let byte = m.rt.memory.load(text + bytes.len() as u64, 1)? as u8;
        let goes_on = match byte {
            b' ' | b'\t'..=b'\r' => !has_begun,
            b'+' | b'-' => !has_begun || matches!(bytes.last(), Some(b'e' | b'E' | b'p' | b'P')),
            _ => byte.is_ascii_alphanumeric() || b"._()".contains(&byte),
        };
        if !goes_on {
            return Ok(bytes);
        }
        has_begun |= byte > b' ';
        bytes.push(byte);
    }
}

fn scan<T>(m: &Machine<'_>, text: Address, end: Address, read: impl Fn(&[u8]) -> (T, usize)) -> Flow<T> {
    let (value, used) = read(&numeral(m, text)?);
    if !end.is_null() {
        m.rt.memory.store_word(end, text + used as u64)?;
    }
    Ok(value)
}

fn decimal(m: &mut Machine<'_>, text: Address) -> Flow<i64> {
    Ok(saturated(scan(m, text, Address::NULL, |text| leading_integer(text, 10))?))
}

fn signed(m: &mut Machine<'_>, text: Address, end: Address, base: i64) -> Flow<i64> {
    let value = scan(m, text, end, |text| leading_integer(text, base as u32))?;
    if i64::try_from(value).is_err() {
        out_of_range(m)?;
    }
    Ok(saturated(value))
}

fn unsigned(m: &mut Machine<'_>, text: Address, end: Address, base: i64) -> Flow<u64> {
    let value = scan(m, text, end, |text| leading_integer(text, base as u32))?;
    if value.unsigned_abs() > u64::MAX.into() { out_of_range(m).map(|()| u64::MAX) } else { Ok(value as u64) }
}

fn out_of_range(m: &mut Machine<'_>) -> Flow<()> {
    const ERANGE: Word = 34;
    errno(m).and_then(|errno| m.rt.memory.store(errno, 4, ERANGE))
}

fn float(m: &mut Machine<'_>, text: Address, end: Address) -> Flow<f64> {
    let (value, is_out_of_range) = scan(m, text, end, |text| {
        let (value, used) = leading_float(text);
        let mantissa = text[..used].split(|byte| b"eEpP".contains(byte)).next().unwrap_or_default();
        let is_nonzero_numeral = mantissa.iter().any(|byte| matches!(byte, b'1'..=b'9'));
        ((value, is_nonzero_numeral && !value.is_normal()), used)
    })?;
    if is_out_of_range {
        out_of_range(m)?;
    }
    Ok(value)
}

async fn sort(
    m: &mut Machine<'_>,
    start: Address,
    count: u64,
    size: u64,
    compare: impl Fn(&mut Machine<'_>, (Address, Address)) -> Reply<i32>,
) -> Flow<()> {
    if checked_length(count)? < 2 {
        return Ok(());
    }
    let items: Vec<Address> = (0..count).map(|index| start + index.wrapping_mul(size)).collect();
    let order = sorted(m, &items, &mut async |m, left, right| Ok(compare(m, (left, right)).await?.into())).await?;
    let mut bytes = Vec::new();
    for item in order {
        bytes.extend(m.rt.memory.read(item, size)?);
    }
    m.rt.memory.write(start, &bytes)
}

async fn search(
    m: &mut Machine<'_>,
    key: Address,
    items: Address,
    count: u64,
    size: u64,
    compare: Imp,
) -> Flow<Address> {
    let (mut low, mut high) = (0, count);
    while low < high {
        let middle = low.midpoint(high);
        let item = items + middle.wrapping_mul(size);
        match m.call::<i32>(compare, (key, item)).await? {
            0 => return Ok(item),
            ..0 => high = middle,
            1.. => low = middle + 1,
        }
    }
    Ok(Address::NULL)
}
