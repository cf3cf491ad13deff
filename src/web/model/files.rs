//! The session's files, which lie in memory under `/`. What a command writes is also offered to the user.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use objcrt::front_end::files::paths::normalized;
use objcrt::front_end::{FileKind, FileSystem};
use parking_lot::Mutex;

use crate::protocol::TextFile;

pub struct Files {
    contents: Mutex<BTreeMap<PathBuf, Vec<u8>>>,
    written: Mutex<Vec<TextFile>>,
}

fn absolute(path: &Path) -> PathBuf {
    normalized(&Path::new("/").join(path))
}

impl Files {
    pub fn new(files: Vec<TextFile>) -> Self {
        let contents = files.into_iter().map(|file| (absolute(file.name.as_ref()), file.text.into())).collect();
        Self { contents: Mutex::new(contents), written: Mutex::default() }
    }

    /// Those written since the last call.
    pub fn take_written(&self) -> Vec<TextFile> {
        std::mem::take(&mut self.written.lock())
    }
}

impl FileSystem for Files {
    fn locate(&self, path: &Path) -> Option<(PathBuf, FileKind)> {
        let (contents, path) = (self.contents.lock(), absolute(path));
        if contents.contains_key(&path) {
            return Some((path, FileKind::File));
        }
        let is_folder = path.parent().is_none() || contents.keys().any(|file| file.starts_with(&path));
        is_folder.then_some((path, FileKind::Folder))
    }

    fn read(&self, path: &Path, limit: usize) -> io::Result<Vec<u8>> {
        let contents = self.contents.lock();
        let missing = || io::Error::new(io::ErrorKind::NotFound, "the playground has no such file");
        Ok(contents.get(&absolute(path)).ok_or_else(missing)?.iter().take(limit).copied().collect())
    }

    fn replace(&self, path: &Path, contents: &[u8]) -> io::Result<()> {
        let name = path.file_name().unwrap_or_default().to_string_lossy().into();
        self.written.lock().push(TextFile { name, text: String::from_utf8_lossy(contents).into() });
        self.contents.lock().insert(absolute(path), contents.into());
        Ok(())
    }
}
