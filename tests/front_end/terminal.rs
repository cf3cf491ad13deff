//! The terminal, built as another crate. This compiles only while `src/cli` keeps to `objcrt::front_end`.

#[path = "../../src/cli/mod.rs"]
mod cli;

use objcrt::front_end;

fn main() -> std::process::ExitCode {
    cli::main()
}
