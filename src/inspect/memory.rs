//! LLDB's `x`: memory as numbers, never faulting.

use super::values::float;
use super::{Cut, Hex, Inspector, MemoryLine, Radix};
use crate::runtime::{Address, WordState};

/// More cells than this are refused, with `--all` too.
const MAX_CELLS: u64 = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Notation {
    Number(Radix),
    /// Bare hex bytes and their characters, as `x` shows with no format.
    Bytes,
    Address,
    Float,
    String,
}

/// What follows the slash in `x/4gx`.
#[derive(Clone, Copy, Debug)]
pub struct Examine {
    count: u64,
    size: u64,
    notation: Notation,
}

impl Examine {
    /// Says so, if the count is past its limit.
    pub fn excess(&self) -> Option<String> {
        (self.count > MAX_CELLS).then(|| format!("this count is past the limit of {MAX_CELLS} for one `x` command"))
    }

    /// A count, then a size letter and a format letter in either order.
    pub fn parse(format: &str) -> Result<Self, String> {
        if format.is_empty() {
            return Ok(Self { count: 32, size: 1, notation: Notation::Bytes });
        }
        let letters = format.trim_start_matches(|c: char| c.is_ascii_digit());
        let count = match &format[..format.len() - letters.len()] {
            "" => 1,
            digits => digits.parse().unwrap_or(u64::MAX),
        };
        if count == 0 {
            return Err(format!("the count must be from 1 to {MAX_CELLS}"));
        }
        let (mut size, mut notation) = (None, Notation::Number(Radix::Hex));
        for letter in letters.chars() {
            match (letter, "bhwg".find(letter), Radix::from_letter(letter)) {
                (_, Some(power), _) => size = Some(1 << power),
                (_, _, Some(radix)) => notation = Notation::Number(radix),
                ('a', ..) => notation = Notation::Address,
                ('f', ..) => notation = Notation::Float,
                ('s', ..) => notation = Notation::String,
                _ => {
                    return Err(format!(
                        "`{letter}` is not a size (b, h, w, g) or a format (x, d, u, o, t, c, a, f, s)"
                    ));
                }
            }
        }
        let size = match (notation, size) {
            (Notation::Address, _) | (Notation::Float, None) => 8,
            (Notation::Float, Some(1 | 2)) => return Err("a float's size is w or g".into()),
            (Notation::Number(Radix::Character), None) => 1,
            (_, size) => size.unwrap_or(4),
        };
        Ok(Self { count, size, notation })
    }

    fn per_line(self) -> u64 {
        match self.notation {
            Notation::Bytes => 16,
            Notation::Number(Radix::Hex | Radix::Character) => (16 / self.size).min(8),
            _ => 1,
        }
    }
}

impl Inspector<'_, '_> {
    pub fn memory(&self, start: Address, examine: Examine) -> Cut<MemoryLine> {
        if examine.notation == Notation::String {
            return self.strings(start, examine.count);
        }
        let Examine { count, size, .. } = examine;
        let allocation = self.rt.memory.allocation_containing(start);
        let is_own = |address| allocation.is_none_or(|allocation| allocation.contains(address));
        // What malloc rounded up may not be touched by the program, but a debugger sees its zeros.
        let byte =
            |address| self.rt.memory.peek(address, 1).or(allocation.filter(|it| it.contains(address)).map(|_| 0));
        let read = |at: Address| {
            (0..size).try_fold(0, |word, index| Some(word | byte(Address(at.0.checked_add(index)?))? << (index * 8)))
        };
        self.cut((0..count as usize).step_by(examine.per_line() as usize), |first| {
            let indexes = first as u64..count.min(first as u64 + examine.per_line());
            let addresses: Vec<_> = indexes.map(|index| start + index * size).collect();
            let mut cells: Vec<_> = addresses.iter().map(|&address| self.cell(read(address), examine)).collect();
            if examine.notation == Notation::Bytes {
                let letter = |&address| {
                    read(address).map(|byte| byte as u8).filter(u8::is_ascii_graphic).unwrap_or(b'.') as char
                };
                cells.push(addresses.iter().map(letter).collect());
            }
            let stray = addresses.iter().position(|&address| read(address).is_none() || !is_own(address));
            let note = stray.map(|position| {
                let from = if position == 0 { String::new() } else { format!("from {:#x}: ", addresses[position]) };
                from + &match (allocation, self.rt.memory.state(addresses[position])) {
                    (Some(allocation), _) => format!("past its {} bytes", allocation.malloc_size()),
                    (_, WordState::Freed) => "freed".into(),
                    _ => "not allocated".into(),
                }
            });
            MemoryLine { address: Hex::of(addresses[0]), cells, note }
        })
    }

    fn cell(&self, word: Option<u64>, Examine { size, notation, .. }: Examine) -> String {
        match (word, notation) {
            (None, Notation::Number(Radix::Hex)) => format!("0x{}", "??".repeat(size as usize)),
            (None, _) | (_, Notation::String) => "??".into(),
            (Some(word), Notation::Number(radix)) => radix.write(word, size),
            (Some(word), Notation::Bytes) => format!("{word:02x}"),
            (Some(word), Notation::Address) => self.pointer(Address(word)).into(),
            (Some(word), Notation::Float) if size == 4 => f32::from_bits(word as u32).to_string(),
            (Some(word), Notation::Float) => float(f64::from_bits(word)),
        }
    }

    /// Stops at the first that cannot be read.
    fn strings(&self, start: Address, count: u64) -> Cut<MemoryLine> {
        let next = |&address: &Address| Some(address + self.rt.memory.c_string(address).ok()?.len() as u64 + 1);
        self.cut(std::iter::successors(Some(start), next).take(count as usize), |address| {
            let escaped = || Some(format!("\"{}\"", self.rt.memory.c_string(address).ok()?.escape_ascii()));
            let text = self.c_string(address).map(String::from).or_else(escaped);
            let note = text.is_none().then(|| "no string is there".into());
            MemoryLine { address: Hex::of(address), cells: vec![text.unwrap_or_else(|| "??".into())], note }
        })
    }
}
