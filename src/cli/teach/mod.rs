//! A script, a program or a post in front of an audience: `demo` for a room, `learn` for one reader, `export` for a page.

pub mod demo;
mod exercise;
pub mod export;
mod keys;
pub mod learn;
mod screen;
mod show;
mod transcript;

use std::path::Path;

use super::arguments::{Format, Global};
use crate::cli::files::read_source;
use crate::front_end::{Locale, Report, Source, teach};

#[derive(clap::Args)]
pub struct LanguageArgument {
    /// The language of narration: en, or zh for Simplified Chinese [default: the system's]
    #[arg(long, value_name = "LANGUAGE", value_parser = |tag: &str| Locale::named(tag).ok_or("choose en or zh"))]
    lang: Option<Locale>,
}

impl LanguageArgument {
    fn locale(&self) -> Locale {
        self.lang.unwrap_or_else(system_locale)
    }
}

pub fn system_locale() -> Locale {
    sys_locale::get_locale().and_then(|tag| Locale::named(&tag)).unwrap_or_default()
}

/// The file at `path` or, if there is none, the lesson of that name.
fn read_material(path: &Path, locale: Locale) -> Result<Source, Box<Report>> {
    if let Some(lesson) = path.to_str().and_then(crate::front_end::learn::find).filter(|_| !path.is_file()) {
        return Ok(lesson.source(locale));
    }
    let source = read_source(path)?;
    Ok(teach::translated(&source, locale))
}

fn refuse_json(global: &Global) -> Result<(), Box<Report>> {
    match global.format {
        Format::Text => Ok(()),
        Format::Json => Err(Report::error("--format json is for `objcrt run` and `objcrt test`").into()),
    }
}
