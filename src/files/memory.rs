//! A file system in memory, such as a browser would give. Its working directory is `/`.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;

use super::paths::normalized;
use super::{FileKind, FileSystem};

#[derive(Default)]
pub struct Memory(Mutex<BTreeMap<PathBuf, Vec<u8>>>);

fn absolute(path: &Path) -> PathBuf {
    normalized(&Path::new("/").join(path))
}

#[cfg(test)]
impl Memory {
    pub fn put(&self, path: &str, text: &str) {
        self.0.lock().insert(absolute(path.as_ref()), text.into());
    }

    pub fn text(&self, path: &str) -> String {
        String::from_utf8_lossy(&self.0.lock()[&absolute(path.as_ref())]).into()
    }
}

impl FileSystem for Memory {
    fn locate(&self, path: &Path) -> Option<(PathBuf, FileKind)> {
        let (files, path) = (self.0.lock(), absolute(path));
        let is_folder = path.parent().is_none() || files.keys().any(|file| file.starts_with(&path));
        let kind = if files.contains_key(&path) { Some(FileKind::File) } else { is_folder.then_some(FileKind::Folder) };
        Some((path, kind?))
    }

    fn read(&self, path: &Path, limit: usize) -> io::Result<Vec<u8>> {
        Ok(self.0.lock().get(&absolute(path)).ok_or(io::ErrorKind::NotFound)?.iter().take(limit).copied().collect())
    }

    fn replace(&self, path: &Path, contents: &[u8]) -> io::Result<()> {
        self.0.lock().insert(absolute(path), contents.into());
        Ok(())
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<OsString>> {
        let (files, folder) = (self.0.lock(), absolute(folder));
        let names = files.keys().filter_map(|file| Some(file.strip_prefix(&folder).ok()?.iter().next()?.to_owned()));
        Ok(names.collect::<BTreeSet<_>>().into_iter().collect())
    }
}
