//! `objcrt demo`: presents a script, a program or a post to a room.

use std::path::PathBuf;

use super::LanguageArgument;
use super::show::{self, Audience, Staging};
use crate::cli::arguments::Global;
use crate::cli::printer::Printer;
use crate::front_end::Report;

#[derive(clap::Args)]
pub struct DemoArguments {
    /// An .objcrt script, a .m program, a Markdown post, or the name of a lesson
    #[arg(value_hint = clap::ValueHint::FilePath)]
    file: PathBuf,
    /// Start at the first heading that has these words
    #[arg(long, value_name = "HEADING")]
    from: Option<String>,
    #[command(flatten)]
    language: LanguageArgument,
}

pub fn run(arguments: &DemoArguments, global: &Global, printer: &mut Printer) -> Result<u8, Box<Report>> {
    super::refuse_json(global)?;
    let locale = arguments.language.locale();
    let source = super::read_material(&arguments.file, locale)?;
    let options = global.options(std::slice::from_ref(&source))?;
    show::play(source, options, Staging { audience: Audience::Room, locale, from: arguments.from.as_deref() }, printer)
}
