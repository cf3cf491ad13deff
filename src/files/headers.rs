//! Where an import finds its header: beside the importing file, in each folder that is searched, and then in the projects.

use std::path::{Path, PathBuf};

use super::project::is_flat_name;
use super::{Files, Found, Use, text};
use crate::syntax::{Diagnostic, Span};

/// A path to try, with the folder that `save` must search to find it again.
type Candidate = (PathBuf, Option<PathBuf>);

impl Files {
    /// A header's real path and its text, or `None` if there is no such file. An error says why it is unreadable.
    pub fn header(&self, name: &Path, importer: &Path) -> Result<Option<(String, String)>, Diagnostic> {
        let (real_importer, folders) = (self.real_path(importer), self.folders());
        let beside = importer.parent().filter(|_| real_importer.is_some()).map(|folder| (folder.join(name), None));
        let in_each = |name: &Path| {
            let name = name.to_owned();
            folders.iter().map(move |folder| (folder.join(&name), Some(folder.clone())))
        };
        let in_projects = std::iter::once_with(|| self.header_in_projects(name, &real_importer.unwrap_or_default()));
        let without_kit = name.file_name().filter(|own| is_flat_name(name) && *own != name.as_os_str());
        let candidates = beside.into_iter().chain(in_each(name)).chain(in_projects.flatten());
        for (path, folder) in candidates.chain(without_kit.into_iter().flat_map(|own| in_each(own.as_ref()))) {
            match self.find_code(&path) {
                Found::Nothing | Found::NotAFile => {}
                Found::Outside => {
                    let problem = "it is outside the script's folder; allow its folder with -I";
                    return Err(Diagnostic::error(Span::default(), problem));
                }
                Found::File(real) => {
                    let bytes = self.read(&real).map_err(|error| error.at(Span::default()))?;
                    self.record_use(Use::Header { real: real.clone(), folder });
                    return Ok(Some((real.display().to_string(), text::decode(&bytes))));
                }
            }
        }
        Ok(None)
    }

    /// Where the projects have a file of this name.
    pub fn in_projects(&self, name: &Path) -> Option<PathBuf> {
        self.header_in_projects(name, Path::new("")).map(|(path, _)| path).filter(|path| path.ends_with(name))
    }

    /// Of several that fit equally well, the first.
    fn header_in_projects(&self, name: &Path, importer: &Path) -> Option<Candidate> {
        let projects: Vec<_> = self.project_folders().iter().filter_map(|folder| self.project(folder).ok()).collect();
        let fitting = projects.iter().flat_map(|project| project.headers_named(name, importer));
        let (_, path) = fitting.min_by(|(one, _), (other, _)| other.cmp(one))?;
        let depth = if path.ends_with(name) { name.components().count() } else { 1 };
        Some((path.into(), path.ancestors().nth(depth).map(Path::to_owned)))
    }
}
