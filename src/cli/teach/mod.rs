//! A script in front of an audience: `demo` for a room, `learn` for one reader and `export` for a page.

pub mod demo;
pub mod export;
mod keys;
pub mod learn;
mod player;

use std::path::Path;

use super::arguments::{Format, Global};
use crate::cli::files::read_source;
use crate::front_end::{Language, Report, Source};

/// The script at `path` or, if there is no such file, the lesson of that name.
fn read_script(path: &Path) -> Result<Source, Box<Report>> {
    if let Some(lesson) = path.to_str().and_then(crate::front_end::learn::find).filter(|_| !path.is_file()) {
        return Ok(lesson.source());
    }
    let source = read_source(path).map_err(|error| Report::error(error.to_string()))?;
    if source.language() != Language::Script {
        let error = Report::error(format!("{} is not an .objcrt script", source.name));
        return Err(error.with_help(format!("write a script that begins with `load {}`", source.name)).into());
    }
    Ok(source)
}

fn refuse_json(global: &Global) -> Result<(), Box<Report>> {
    match global.format {
        Format::Text => Ok(()),
        Format::Json => Err(Report::error("--format json is for `objcrt run` and `objcrt test`").into()),
    }
}
