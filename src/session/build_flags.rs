//! What a project's build settings would say in Xcode: which files have no ARC, the prefix header, and ARC's exceptions.

use std::path::{Path, PathBuf};

use super::engine::SourceFile;
use super::{Report, Session, Source};
use crate::files::paths::{normalized, seen_from};
use crate::files::project::Glob;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct BuildFlags {
    pub no_arc_for: Vec<Glob>,
    pub prefix_header: Option<PathBuf>,
    pub arc_exceptions: bool,
}

impl BuildFlags {
    /// These flags, and whatever more `others` ask for.
    pub(super) fn or(&self, others: &Self) -> Self {
        let more = others.no_arc_for.iter().filter(|glob| !self.no_arc_for.contains(glob));
        Self {
            no_arc_for: self.no_arc_for.iter().chain(more).cloned().collect(),
            prefix_header: self.prefix_header.clone().or_else(|| others.prefix_header.clone()),
            arc_exceptions: self.arc_exceptions || others.arc_exceptions,
        }
    }

    /// A glob may name the file, or a folder on the way to it.
    fn has_arc(&self, path: &Path, real: Option<&Path>) -> bool {
        let path = normalized(path);
        !self.no_arc_for.iter().any(|glob| path.ancestors().chain(real).any(|path| glob.matches_end_of(path)))
    }
}

impl Session {
    /// `source` with all that its compilation depends on. Its flags line has been checked.
    pub(super) fn source_file(&self, source: &Source, arc: bool) -> Result<SourceFile, Box<Report>> {
        let (flags, files, path) = (source.flags().unwrap_or_default(), &self.journal.files, source.name.as_ref());
        let build = self.options.build.or(&flags.build);
        let find = |header: &PathBuf| {
            let missing = || Report::error(format!("--prefix-header {}: there is no such file", header.display()));
            files.real_path(header).ok_or_else(|| Box::new(missing()))
        };
        Ok(SourceFile {
            name: source.name.clone(),
            text: source.text.clone(),
            arc: arc && !flags.no_arc && build.has_arc(path, files.real_path(path).as_deref()),
            arc_exceptions: build.arc_exceptions,
            macros: self.options.macros.or(&flags.macros),
            prefix_header: build.prefix_header.as_ref().map(find).transpose()?,
            is_library: false,
        })
    }

    /// As on the flags line of a script in `folder`, each after a space.
    pub(super) fn build_flags_line(&self, folder: &Path) -> String {
        let BuildFlags { no_arc_for, prefix_header, arc_exceptions } = &self.options.build;
        let flag = |name: &str, value: &str| format!(" {name} {}", shlex::try_quote(value).unwrap_or_default());
        let header = prefix_header.iter().filter_map(|header| self.journal.files.real_path(header));
        (no_arc_for.iter().map(|glob| flag("--no-arc-for", glob.as_str())))
            .chain(header.map(|header| flag("--prefix-header", &seen_from(folder, &header))))
            .chain(arc_exceptions.then(|| " -fobjc-arc-exceptions".into()))
            .chain(self.options.run_for.map(|time| format!(" --for {}", time.as_secs_f64())))
            .collect()
    }
}
