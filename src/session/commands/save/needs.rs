//! Finds the files that the kept inputs read, and attaches each one that the saved script could not read again: it is
//! outside the script's folder, or has changed since.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crate::files::paths::{normalized, seen_from};
use crate::files::text::{READ_LIMIT, decode};
use crate::files::{Moment, Use};
use crate::session::Session;
use crate::session::attachments::Attachments;
use crate::session::journal::{Action, Entry};

impl Session {
    /// For a script in `folder`, which is a real path. Of a file that was read twice, the later version counts.
    pub(super) fn attachments(&self, kept: &[&Entry], folder: &Path) -> Attachments {
        let (files, moments) = (&self.journal.files, kept.iter().map(|entry| entry.moment).collect::<BTreeSet<_>>());
        // The end of a text shares its moment with the last input, which may have been rejected, and reads no header.
        let inputs = kept.iter().filter(|entry| matches!(entry.action, Action::Step { .. } | Action::Program(_)));
        let compiled_at: BTreeSet<Moment> = inputs.map(|entry| entry.moment).collect();
        let (mut needed, mut searched) = (BTreeMap::new(), BTreeSet::new());
        for (moment, needed_for) in files.uses().into_iter().filter(|(moment, _)| moments.contains(moment)) {
            let (real, sought) = match needed_for {
                Use::Header { .. } if !compiled_at.contains(&moment) => continue,
                Use::Header { real, folder } => {
                    searched.extend(folder);
                    (real.clone(), real)
                }
                Use::Data { real, name } => (real, normalized(&folder.join(name))),
            };
            needed.extend(files.as_at(moment, || files.read(&real)).map(|bytes| (sought, bytes.to_vec())));
        }
        needed.retain(|path, bytes| self.read_from(folder, path).is_none_or(|now| now != *bytes));
        for entry in kept {
            let Action::Program(sources) = &entry.action else { continue };
            for source in sources.iter() {
                let path = self.real_path_at(entry.moment, source.name.as_ref());
                match self.read_from(folder, &path).is_some_and(|now| decode(&now) == source.text) {
                    true => needed.remove(&path),
                    false => needed.insert(path, source.text.clone().into()),
                };
            }
        }
        // The folders inside a project come last, as they do in the search.
        let listed: Vec<PathBuf> = files.folders().into_iter().filter(|it| searched.remove(it)).collect();
        let header_folders = listed.into_iter().chain(searched);
        let header_folders = header_folders.map(|it| seen_from(folder, &self.real_path_at(files.moment(), &it)));
        Attachments {
            header_folders: header_folders.filter(|name| name != ".").collect(),
            copies: needed.into_iter().map(|(path, bytes)| (seen_from(folder, &path), bytes)).collect(),
        }
    }

    pub(super) fn real_path_at(&self, moment: Moment, path: &Path) -> PathBuf {
        let files = &self.journal.files;
        files.as_at(moment, || files.real_path(path)).unwrap_or_else(|| path.into())
    }

    /// What a script in `folder` would get if it read `path` now.
    fn read_from(&self, folder: &Path, path: &Path) -> Option<Vec<u8>> {
        let system = &self.options.file_system;
        let (real, _) = system.locate(path).filter(|(real, _)| real.starts_with(folder))?;
        system.read(&real, READ_LIMIT).ok()
    }
}
