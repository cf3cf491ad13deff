//! The command line and the prompt. Reaches the runtime only through [`front_end`](crate::front_end).

mod arguments;
mod explore;
mod files;
mod inputs;
mod interrupts;
mod macro_arguments;
mod printer;
mod prompt;
mod run;
mod teach;
mod test;

use std::io;
use std::process::ExitCode;

use arguments::{Arguments, Subcommand};
use clap::{CommandFactory, Parser};
use printer::Printer;

use crate::front_end::{Report, catch_panic};

/// An error in the code, a fault or a failed expectation.
const FAILURE: u8 = 1;
/// A wrong call, or a file that cannot be read. It is clap's code too.
const MISUSE: u8 = 2;

pub fn main() -> ExitCode {
    quieten_panics();
    let Arguments { subcommand, run, global } = Arguments::parse();
    let mut printer = Printer::new(&global);
    let result = catch_panic(|| match subcommand {
        None => run::run(&run, &global, &mut printer),
        Some(Subcommand::Run(later)) => run::run(&later.after(run), &global, &mut printer),
        Some(_) if run != run::RunArguments::default() => {
            Err(Report::error("files, -e, -i, --stop and --keep-going cannot come before this subcommand").into())
        }
        Some(Subcommand::Test(test)) => test::run(&test, &global, &printer),
        Some(Subcommand::Explore(files)) => explore::run(&files, &global, &mut printer),
        Some(Subcommand::Demo(demo)) => teach::demo::run(&demo, &global, &mut printer),
        Some(Subcommand::Learn(learn)) => teach::learn::run(&learn, &global, &mut printer),
        Some(Subcommand::Export(export)) => teach::export::run(&export, &global, &mut printer),
        Some(Subcommand::Completions { shell }) => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "objcrt", &mut script);
            printer.print(&script);
            Ok(0)
        }
    });
    // A subcommand's `Err` is misuse. For a failure of the user's code it gives `Ok(FAILURE)`, having said why.
    let code = match result {
        Ok(Ok(code)) => code,
        Ok(Err(misuse)) => printer.abandon(&misuse, MISUSE),
        Err(panic) => printer.abandon(&panic, FAILURE),
    };
    printer.flush();
    code.into()
}

/// A panic is caught and reported like any other error. All that is wanted from the hook is where it happened.
fn quieten_panics() {
    if std::env::var_os("RUST_BACKTRACE").is_none() {
        std::panic::set_hook(Box::new(|panic| {
            let place = panic.location().map(ToString::to_string).unwrap_or_default();
            // There is nowhere to report a failure to write to standard error.
            let _ = io::Write::write_all(&mut io::stderr(), format!("objcrt panicked at {place}\n").as_bytes());
        }));
    }
}
