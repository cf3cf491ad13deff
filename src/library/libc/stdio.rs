//! Output to the two standard streams, and formatting into memory. A `FILE` is just its descriptor.

use super::format::{Values, format_c};
use super::scan::sscanf;
use super::string::{copied, write_c_string};
use crate::library::entry::{Module, Rest, declare, function, variable};
use crate::runtime::{Address, Fault, Flow, Word};
use crate::vm::{Machine, Stream};

pub const MODULE: Module = Module {
    title: "stdio.h",
    entries: &[
        declare("typedef struct __sFILE { long _file; } FILE;", "Only `stdout` and `stderr` exist."),
        variable("FILE *stdout", |m| open(m, 1)),
        variable("FILE *stderr", |m| open(m, 2)),
        function!(
            "int printf(const char *format, ...)",
            "Formats to standard output.",
            |m, format: Address, rest: Rest| print(m, Stream::Out, format, Values::from(&rest))
        )
        .with_example(r#"printf("%5.2f %s\n", 3.14159, "pi");"#),
        function!("int vprintf(const char *format, va_list values)", "", |m, format: Address, values: Address| {
            print(m, Stream::Out, format, Values::List(values))
        }),
        function!(
            "int fprintf(FILE *stream, const char *format, ...)",
            "",
            |m, stream: Address, format: Address, rest: Rest| {
                print(m, stream_of(m, stream)?, format, Values::from(&rest))
            }
        ),
        function!(
            "int vfprintf(FILE *stream, const char *format, va_list values)",
            "",
            |m, stream: Address, format: Address, values: Address| {
                print(m, stream_of(m, stream)?, format, Values::List(values))
            }
        ),
        function!(
            "int sprintf(char *buffer, const char *format, ...)",
            "",
            |m, buffer: Address, format: Address, rest: Rest| {
                print_into(m, buffer, u64::MAX, format, Values::from(&rest))
            }
        ),
        function!(
            "int vsprintf(char *buffer, const char *format, va_list values)",
            "",
            |m, buffer: Address, format: Address, values: Address| {
                print_into(m, buffer, u64::MAX, format, Values::List(values))
            }
        ),
        function!(
            "int snprintf(char *buffer, size_t size, const char *format, ...)",
            "",
            |m, buffer: Address, size: u64, format: Address, rest: Rest| {
                print_into(m, buffer, size, format, Values::from(&rest))
            }
        ),
        function!(
            "int vsnprintf(char *buffer, size_t size, const char *format, va_list values)",
            "",
            |m, buffer: Address, size: u64, format: Address, values: Address| {
                print_into(m, buffer, size, format, Values::List(values))
            }
        ),
        function!(
            "int asprintf(char **result, const char *format, ...)",
            "",
            |m, result: Address, format: Address, rest: Rest| {
                let text = format_c(m, format, Values::from(&rest))?;
                m.rt.memory.store_word(result, copied(m, &text)?)?;
                Ok(text.len() as u64)
            }
        ),
        function!("int sscanf(const char *text, const char *format, ...)", "", sscanf),
        function!("int puts(const char *text)", "", |m, text: Address| {
            let mut line = if text.is_null() { b"(null)".to_vec() } else { m.rt.memory.c_string(text)? };
            line.push(b'\n');
            write(m, Stream::Out, &line).map(|_| i32::from(b'\n'))
        }),
        function!("int fputs(const char *text, FILE *stream)", "", |m, text: Address, stream: Address| {
            write(m, stream_of(m, stream)?, &m.rt.memory.c_string(text)?)
        }),
        function!("int putchar(int character)", "", |m, character: i64| put(m, Stream::Out, character)),
        function!("int fputc(int character, FILE *stream)", "", |m, character: i64, stream: Address| {
            put(m, stream_of(m, stream)?, character)
        }),
        function!("int putc(int character, FILE *stream)", "", |m, character: i64, stream: Address| {
            put(m, stream_of(m, stream)?, character)
        }),
        function!(
            "size_t fwrite(const void *items, size_t size, size_t count, FILE *stream)",
            "",
            |m, items: Address, size: u64, count: u64, stream: Address| {
                write(m, stream_of(m, stream)?, &m.rt.memory.read(items, size.saturating_mul(count))?).map(|_| count)
            }
        ),
        function!("int fflush(FILE *stream)", "Does nothing: output is never held back.", |_| Ok(0)),
        function!("void setbuf(FILE *stream, char *buffer)", "Does nothing.", |_| Ok(())),
        function!("int setvbuf(FILE *stream, char *buffer, int mode, size_t size)", "Does nothing.", |_| Ok(0)),
    ],
};

fn open(m: &mut Machine<'_>, descriptor: Word) -> Flow<Word> {
    let file = m.rt.memory.allocate_static(8)?;
    m.rt.memory.store_word(file, descriptor).map(|()| file.0)
}

fn stream_of(m: &Machine<'_>, file: Address) -> Flow<Stream> {
    match m.rt.memory.load_word(file)? {
        1 => Ok(Stream::Out),
        2 => Ok(Stream::Err),
        _ => Err(Fault::Undefined(format!("{file:#x} is used as a stream, but is neither stdout nor stderr")).into()),
    }
}

fn write(m: &mut Machine<'_>, stream: Stream, bytes: &[u8]) -> Flow<u64> {
    m.write(stream, bytes);
    Ok(bytes.len() as u64)
}

fn put(m: &mut Machine<'_>, stream: Stream, character: i64) -> Flow<i64> {
    write(m, stream, &[character as u8]).map(|_| character & 0xff)
}

fn print(m: &mut Machine<'_>, stream: Stream, format: Address, values: Values<'_>) -> Flow<u64> {
    let text = format_c(m, format, values)?;
    write(m, stream, &text)
}

fn print_into(m: &mut Machine<'_>, buffer: Address, size: u64, format: Address, values: Values<'_>) -> Flow<u64> {
    let text = format_c(m, format, values)?;
    write_c_string(m, buffer, size, &text)
}
