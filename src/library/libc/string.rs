//! Bytes, C strings and character classes, in the "C" locale. No function reads further than the real one must.

use crate::library::entry::{Module, function};
use crate::runtime::{Address, Flow};
use crate::vm::Machine;

const ALL: u64 = u64::MAX;

pub const MODULE: Module = Module {
    title: "string.h and ctype.h",
    entries: &[
        function!("void *memcpy(void *to, const void *from, size_t size)", "", move_bytes),
        function!("void *memmove(void *to, const void *from, size_t size)", "", move_bytes),
        function!(
            "void *memset(void *bytes, int value, size_t size)",
            "",
            |m, bytes: Address, value: i64, size: u64| fill(m, bytes, value as u8, size)
        ),
        function!(
            "void bcopy(const void *from, void *to, size_t size)",
            "",
            |m, from: Address, to: Address, size: u64| { move_bytes(m, to, from, size).map(drop) }
        ),
        function!("void bzero(void *bytes, size_t size)", "", |m, bytes: Address, size: u64| {
            fill(m, bytes, 0, size).map(drop)
        }),
        function!(
            "int memcmp(const void *left, const void *right, size_t size)",
            "",
            |m, left: Address, right: Address, size: u64| difference(m, left, right, size, false, |byte| byte)
        ),
        function!("void *memchr(const void *bytes, int value, size_t size)", "", find_byte),
        function!("size_t strlen(const char *text)", "", |m, text: Address| {
            Ok(m.rt.memory.c_string(text)?.len() as u64)
        }),
        function!("size_t strnlen(const char *text, size_t most)", "", |m, text: Address, most: u64| {
            Ok(prefix(m, text, most)?.len() as u64)
        }),
        function!(
            "int strcmp(const char *left, const char *right)",
            "",
            |m, left: Address, right: Address| difference(m, left, right, ALL, true, |byte| byte)
        ),
        function!(
            "int strncmp(const char *left, const char *right, size_t most)",
            "",
            |m, left: Address, right: Address, most: u64| difference(m, left, right, most, true, |byte| byte)
        ),
        function!("int strcasecmp(const char *left, const char *right)", "", |m, left: Address, right: Address| {
            difference(m, left, right, ALL, true, |byte| byte.to_ascii_lowercase())
        }),
        function!(
            "int strncasecmp(const char *left, const char *right, size_t most)",
            "",
            |m, left: Address, right: Address, most: u64| {
                difference(m, left, right, most, true, |byte| byte.to_ascii_lowercase())
            }
        ),
        function!("char *strcpy(char *to, const char *from)", "", |m, to: Address, from: Address| {
            write_c_string(m, to, ALL, &m.rt.memory.c_string(from)?).map(|_| to)
        }),
        function!("char *stpcpy(char *to, const char *from)", "", |m, to: Address, from: Address| {
            let text = m.rt.memory.c_string(from)?;
            write_c_string(m, to, ALL, &text).map(|_| to + text.len() as u64)
        }),
        function!(
            "char *strncpy(char *to, const char *from, size_t size)",
            "",
            |m, to: Address, from: Address, size: u64| {
                let text = prefix(m, from, size)?;
                fill(m, to, 0, size)?;
                m.rt.memory.write(to, &text).map(|()| to)
            }
        ),
        function!(
            "size_t strlcpy(char *to, const char *from, size_t size)",
            "",
            |m, to: Address, from: Address, size: u64| write_c_string(m, to, size, &m.rt.memory.c_string(from)?)
        ),
        function!("char *strcat(char *to, const char *from)", "", |m, to: Address, from: Address| {
            append(m, to, ALL, from, ALL).map(|_| to)
        }),
        function!(
            "char *strncat(char *to, const char *from, size_t most)",
            "",
            |m, to: Address, from: Address, most: u64| append(m, to, ALL, from, most).map(|_| to)
        ),
        function!(
            "size_t strlcat(char *to, const char *from, size_t size)",
            "",
            |m, to: Address, from: Address, size: u64| append(m, to, size, from, ALL)
        ),
        function!("char *strdup(const char *text)", "", |m, text: Address| copied(m, &m.rt.memory.c_string(text)?)),
        function!("char *strndup(const char *text, size_t most)", "", |m, text: Address, most: u64| {
            copied(m, &prefix(m, text, most)?)
        }),
        function!("char *strchr(const char *text, int character)", "", |m, text: Address, character: i64| {
            find_in_text(m, text, &[character as u8])
        }),
        function!("char *strrchr(const char *text, int character)", "", |m, text: Address, character: i64| {
            Ok(pointer(text, terminated(m, text)?.iter().rposition(|&byte| byte == character as u8)))
        }),
        function!("char *strstr(const char *text, const char *wanted)", "", |m, text: Address, wanted: Address| {
            find_in_text(m, text, &m.rt.memory.c_string(wanted)?)
        }),
        function!(
            "size_t strspn(const char *text, const char *accepted)",
            "",
            |m, text: Address, accepted: Address| span(m, text, accepted, true)
        ),
        function!(
            "size_t strcspn(const char *text, const char *rejected)",
            "",
            |m, text: Address, rejected: Address| span(m, text, rejected, false)
        ),
        function!("char *strpbrk(const char *text, const char *wanted)", "", |m, text: Address, wanted: Address| {
            let at = text + span(m, text, wanted, false)?;
            Ok(if m.rt.memory.load(at, 1)? == 0 { Address::NULL } else { at })
        }),
        function!("char *strtok(char *text, const char *separators)", "", |m, text: Address, separators: Address| {
            let start = if text.is_null() { m.state::<NextToken>().0 } else { text };
            let (token, next) = token(m, start, separators, true)?;
            m.state::<NextToken>().0 = next;
            Ok(token)
        }),
        function!(
            "char *strtok_r(char *text, const char *separators, char **next)",
            "",
            |m, text: Address, separators: Address, next: Address| {
                let (token, rest) =
                    token(m, if text.is_null() { m.rt.memory.load_as(next)? } else { text }, separators, true)?;
                m.rt.memory.store_word(next, rest).map(|()| token)
            }
        ),
        function!("char *strsep(char **next, const char *separators)", "", |m, next: Address, separators: Address| {
            let (token, rest) = token(m, m.rt.memory.load_as(next)?, separators, false)?;
            m.rt.memory.store_word(next, rest).map(|()| token)
        }),
        function!("int isalpha(int c)", "", |_, c: i64| is(c, u8::is_ascii_alphabetic)),
        function!("int isalnum(int c)", "", |_, c: i64| is(c, u8::is_ascii_alphanumeric)),
        function!("int isdigit(int c)", "", |_, c: i64| is(c, u8::is_ascii_digit)),
        function!("int isxdigit(int c)", "", |_, c: i64| is(c, u8::is_ascii_hexdigit)),
        function!("int isupper(int c)", "", |_, c: i64| is(c, u8::is_ascii_uppercase)),
        function!("int islower(int c)", "", |_, c: i64| is(c, u8::is_ascii_lowercase)),
        function!("int ispunct(int c)", "", |_, c: i64| is(c, u8::is_ascii_punctuation)),
        function!("int iscntrl(int c)", "", |_, c: i64| is(c, u8::is_ascii_control)),
        function!("int isgraph(int c)", "", |_, c: i64| is(c, u8::is_ascii_graphic)),
        function!("int isascii(int c)", "", |_, c: i64| is(c, u8::is_ascii)),
        function!("int isprint(int c)", "", |_, c: i64| is(c, |c| matches!(c, b' '..=b'~'))),
        function!("int isblank(int c)", "", |_, c: i64| is(c, |c| matches!(c, b' ' | b'\t'))),
        function!("int isspace(int c)", "", |_, c: i64| is(c, |c| matches!(c, b' ' | b'\t'..=b'\r'))),
        function!("int toupper(int c)", "", |_, c: i64| {
            Ok(u8::try_from(c).map_or(c, |c| c.to_ascii_uppercase().into()))
        }),
        function!("int tolower(int c)", "", |_, c: i64| {
            Ok(u8::try_from(c).map_or(c, |c| c.to_ascii_lowercase().into()))
        }),
    ],
};

#[derive(Clone, Default)]
struct NextToken(Address);

/// Writes as much of `text` as fits in `size` bytes with its terminator, and gives its whole length.
pub fn write_c_string(m: &Machine<'_>, to: Address, size: u64, text: &[u8]) -> Flow<u64> {
    if let Some(room) = size.checked_sub(1) {
        m.rt.memory.write(to, &[&text[..room.min(text.len() as u64) as usize], &[0]].concat())?;
    }
    Ok(text.len() as u64)
}

/// A C string on the heap.
pub fn copied(m: &Machine<'_>, text: &[u8]) -> Flow<Address> {
    let copy = super::stdlib::allocate(m, text.len() as u64 + 1)?;
    m.rt.memory.write(copy, text).map(|()| copy)
}

fn find_byte(m: &mut Machine<'_>, bytes: Address, value: i64, size: u64) -> Flow<Option<Address>> {
    for at in (0..size).map(|index| bytes + index) {
        if m.rt.memory.load(at, 1)? as u8 == value as u8 {
            return Ok(Some(at));
        }
    }
    Ok(None)
}

/// Where `wanted` first lies in a C string with its terminator. Each byte is read once, by Knuth, Morris and Pratt.
fn find_in_text(m: &Machine<'_>, text: Address, wanted: &[u8]) -> Flow<Address> {
    let advance = |borders: &[usize], mut matched: usize, byte: u8| {
        while matched > 0 && wanted[matched] != byte {
            matched = borders[matched - 1];
        }
        matched + usize::from(wanted[matched] == byte)
    };
    let mut borders = vec![0; wanted.len()];
    (1..wanted.len()).for_each(|at| borders[at] = advance(&borders, borders[at - 1], wanted[at]));
    let (mut next, mut matched) = (text, 0);
    while matched < wanted.len() {
        m.check_interrupt()?;
        let byte = m.rt.memory.load(next, 1)? as u8;
        (next, matched) = (next + 1, advance(&borders, matched, byte));
        if byte == 0 && matched < wanted.len() {
            return Ok(Address::NULL);
        }
    }
    Ok(next - matched as u64)
}

fn move_bytes(m: &mut Machine<'_>, to: Address, from: Address, size: u64) -> Flow<Address> {
    if size > 0 {
        m.rt.memory.copy(to, from, size)?;
    }
    Ok(to)
}

fn fill(m: &Machine<'_>, at: Address, byte: u8, size: u64) -> Flow<Address> {
    if size > 0 {
        m.rt.memory.fill(at, byte, size)?;
    }
    Ok(at)
}

fn prefix(m: &Machine<'_>, text: Address, most: u64) -> Flow<Vec<u8>> {
    let bytes = (0..most).map(|index| m.rt.memory.load(text + index, 1));
    bytes.take_while(|byte| !matches!(byte, Ok(0))).map(|byte| Ok(byte? as u8)).collect()
}

fn terminated(m: &Machine<'_>, text: Address) -> Flow<Vec<u8>> {
    Ok([m.rt.memory.c_string(text)?, vec![0]].concat())
}

fn pointer(start: Address, offset: Option<usize>) -> Address {
    offset.map_or(Address::NULL, |offset| start + offset as u64)
}

fn difference(
    m: &Machine<'_>,
    left: Address,
    right: Address,
    most: u64,
    ends_at_nul: bool,
    fold: fn(u8) -> u8,
) -> Flow<i64> {
    for index in 0..most {
        let byte = |text: Address| m.rt.memory.load(text + index, 1).map(|byte| fold(byte as u8));
        let (left, right) = (byte(left)?, byte(right)?);
        if left != right || (ends_at_nul && left == 0) {
            return Ok(i64::from(left) - i64::from(right));
        }
    }
    Ok(0)
}

fn append(m: &Machine<'_>, to: Address, size: u64, from: Address, most: u64) -> Flow<u64> {
    let used = prefix(m, to, size)?.len() as u64;
    Ok(used + write_c_string(m, to + used, size - used, &prefix(m, from, most)?)?)
}

/// How many bytes at the start of `text` are in `set`, or are not.
fn span(m: &Machine<'_>, text: Address, set: Address, inside: bool) -> Flow<u64> {
    let (mut is_member, mut length) = ([false; 256], 0);
    m.rt.memory.c_string(set)?.into_iter().for_each(|byte| is_member[usize::from(byte)] = true);
    loop {
        let byte = m.rt.memory.load(text + length, 1)? as u8;
        if byte == 0 || is_member[usize::from(byte)] != inside {
            return Ok(length);
        }
        length += 1;
    }
}

/// Cuts off the token at `text`, and gives it with where the next one starts.
fn token(m: &Machine<'_>, text: Address, separators: Address, skips_empty: bool) -> Flow<(Address, Address)> {
    if text.is_null() {
        return Ok((Address::NULL, Address::NULL));
    }
    let start = if skips_empty { text + span(m, text, separators, true)? } else { text };
    let end = start + span(m, start, separators, false)?;
    if m.rt.memory.load(end, 1)? == 0 {
        return Ok((if skips_empty && start == end { Address::NULL } else { start }, Address::NULL));
    }
    m.rt.memory.store(end, 1, 0).map(|()| (start, end + 1))
}

fn is(character: i64, test: fn(&u8) -> bool) -> Flow<i32> {
    Ok(u8::try_from(character).is_ok_and(|byte| test(&byte)).into())
}
