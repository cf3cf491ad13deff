//! Formats with `%@`, and NSLog.

use super::description::formatted_units;
use super::string;
use crate::interp::{Machine, Stream};
use crate::library::entry::{Module, function};
use crate::library::libc::format::{Values, format_units};
use crate::library::support::in_pool;
use crate::runtime::{Flow, Id, Word};

pub const MODULE: Module = Module {
    title: "Logging",
    entries: &[
        function(
            "void NSLog(NSString *format, ...)",
            "Prints a line to standard output, with no timestamp.",
            |m, a| log(m, a[0], Values::from(a, 1)),
        )
        .with_example(r#"NSLog(@"%@ is %d", @"Ann", 7);"#),
        function("void NSLogv(NSString *format, va_list values)", "", |m, a| log(m, a[0], Values::List(a[1]))),
    ],
};

pub fn format(m: &mut Machine<'_>, format: &str, values: &[Word]) -> Flow<String> {
    let units = format_units(m, &string::utf16(format), Values::Passed(values, &[]), Some(formatted_units))?;
    Ok(String::from_utf16_lossy(&units))
}

/// Formats by a string object.
pub fn formatted(m: &mut Machine<'_>, format: Id, values: Values<'_>) -> Flow<Vec<u16>> {
    let format = string::units(m, format)?;
    format_units(m, &format, values, Some(formatted_units))
}

fn log(m: &mut Machine<'_>, format: Id, values: Values<'_>) -> Flow<Word> {
    // As in the real one, descriptions die before it returns.
    let mut line = String::from_utf16_lossy(&in_pool(m, |m| formatted(m, format, values))?);
    if !line.ends_with('\n') {
        line.push('\n');
    }
    m.console.write(Stream::Out, line.as_bytes());
    Ok(0)
}
