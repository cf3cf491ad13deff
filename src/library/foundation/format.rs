//! Formats with `%@`, and NSLog.

use super::description::formatted_units;
use super::string;
use crate::library::entry::{Module, Rest, function};
use crate::library::libc::format::{Values, format_units};
use crate::library::support::in_pool;
use crate::runtime::{Address, Flow, Id, Word};
use crate::vm::{Machine, Stream};

pub const MODULE: Module = Module {
    title: "Logging",
    entries: &[
        function!(
            "void NSLog(NSString *format, ...)",
            "Prints a line to standard output, with no timestamp.",
            async |m, format: Id, rest: Rest| log(m, format, Values::from(&rest)).await,
        )
        .with_example(r#"NSLog(@"%@ is %d", @"Ann", 7);"#),
        function!("void NSLogv(NSString *format, va_list values)", "", async |m, format: Id, values: Address| {
            log(m, format, Values::List(values)).await
        }),
    ],
};

/// Formats by a text of the library's own.
pub async fn format(m: &mut Machine<'_>, format: &str, values: &[Word]) -> Flow<String> {
    let units = format_units(m, &string::utf16(format), Values::Passed(values, &[]), formatted_units).await?;
    Ok(String::from_utf16_lossy(&units))
}

/// Formats by a string object.
pub async fn formatted(m: &mut Machine<'_>, format: Id, values: Values<'_>) -> Flow<Vec<u16>> {
    let format = string::units(m, format).await?;
    format_units(m, &format, values, formatted_units).await
}

async fn log(m: &mut Machine<'_>, format: Id, values: Values<'_>) -> Flow<()> {
    // As in the real one, descriptions die before it returns.
    let mut line = String::from_utf16_lossy(&in_pool(m, async |m| formatted(m, format, values).await).await?);
    if !line.ends_with('\n') {
        line.push('\n');
    }
    m.write(Stream::Out, line);
    Ok(())
}
