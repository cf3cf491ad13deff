//! Where a command may write, and what it may replace.
//!
//! Nothing is written outside the `--out` folder. Without `--force`, objcrt replaces only a file that it made, with
//! another of the same kind. A post's fences and pasted text replace nothing, because the reader has not typed them.

use std::path::{Component, Path, PathBuf};

use super::{Language, Report, Session, Source};
use crate::files::text::READ_LIMIT;
use crate::files::{FileKind, FileSystem};
use crate::syntax::Span;

/// Where `path` really leads, if that is under the folder `out`.
pub fn under(system: &dyn FileSystem, out: &Path, path: &Path) -> Result<PathBuf, Box<Report>> {
    let out = resolve(system, out).ok_or_else(|| Report::error(format!("cannot write under {}", out.display())))?;
    resolve(system, &out.join(path)).filter(|real| real.starts_with(&out)).ok_or_else(|| {
        let error = Report::error(format!("{} is outside {}", path.display(), out.display()));
        error.with_help("commands write only under one folder: choose it with --out DIR").into()
    })
}

/// Links and `..` can be followed only in the part of a path that exists. A link that leads nowhere is refused.
fn resolve(system: &dyn FileSystem, path: &Path) -> Option<PathBuf> {
    let path = Path::new(".").join(path);
    let (existing, (real, kind)) = path.ancestors().find_map(|part| Some((part, system.locate(part)?)))?;
    let new = path.strip_prefix(existing).ok()?;
    let is_plain = new.components().all(|part| matches!(part, Component::Normal(_)));
    (is_plain && kind != FileKind::Other).then(|| real.components().chain(new.components()).collect())
}

/// Whether writing to `path` would destroy someone's work: a file that is not empty, and lacks objcrt's `signature`.
pub fn holds_other_work(system: &dyn FileSystem, path: &Path, signature: &str) -> bool {
    let is_expendable = |bytes: Vec<u8>| bytes.is_empty() || String::from_utf8_lossy(&bytes).contains(signature);
    matches!(system.locate(path), Some((_, FileKind::File))) && !system.read(path, READ_LIMIT).is_ok_and(is_expendable)
}

pub fn cannot_write(path: &Path, cause: &std::io::Error) -> Box<Report> {
    Report::error(format!("cannot write {}: {cause}", path.display())).into()
}

/// A file that a command wants to write.
pub(super) struct Writing<'a> {
    /// As the user gave it.
    pub name: &'a Path,
    pub contents: &'a str,
    /// Text by which objcrt knows its own files of this kind. `None` for a kind that people go on to edit.
    pub signature: Option<&'static str>,
    pub is_forced: bool,
    /// Of the command.
    pub span: Span,
}

impl Session {
    pub(super) fn destination(&self, name: &Path) -> Result<PathBuf, Box<Report>> {
        let out = self.options.out.as_ref().ok_or_else(|| Report::error("this session may not write files"))?;
        under(&*self.options.file_system, out, name)
    }

    pub(super) fn write_file(&self, writing: &Writing<'_>) -> Result<(), Box<Report>> {
        let (system, path) = (&*self.options.file_system, self.destination(writing.name)?);
        let name = writing.name.display();
        if system.locate(&path).is_some() {
            if system.read(&path, READ_LIMIT).is_ok_and(|old| old == writing.contents.as_bytes()) {
                return Ok(());
            }
            if self.loading.iter().chain([&writing.span]).any(|span| self.is_borrowed_text(*span)) {
                let error =
                    Report::error(format!("{name} already exists, and a post or a paste cannot replace a file"));
                return Err(error.with_help("type the command by itself, or choose another name").into());
            }
            if !writing.is_forced && writing.signature.is_none_or(|it| holds_other_work(system, &path, it)) {
                return Err(Report::error(format!("{name} already exists")).with_help("--force replaces it").into());
            }
        }
        system.replace(&path, writing.contents.as_bytes()).map_err(|cause| cannot_write(writing.name, &cause))
    }

    /// Whether `span` is in a post, or in a paste: several lines that were entered at once.
    fn is_borrowed_text(&self, span: Span) -> bool {
        let Some(location) = self.state.engine.sources.locate(span) else { return false };
        let source = Source::new(location.name, "");
        source.language() == Language::Markdown || (source.is_entered() && location.text.trim().contains('\n'))
    }
}
