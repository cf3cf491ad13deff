//! The history file. Each input is appended as it is entered, so prompts that run at once keep each other's.
//! rustyline is given a copy to work on, since it rewrites a file in place and stops at a byte that is not UTF-8.
//!
//! It is a convenience: if it cannot be read or written, the prompt goes on without it.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;
use tempfile::NamedTempFile;

use super::Editor;
use crate::cli::files::Disk;
use crate::front_end::FileSystem;
use crate::front_end::files::text::READ_LIMIT;

pub const MAX_ENTRIES: usize = 2000;
/// A longer paste is not kept.
const MAX_ENTRY_BYTES: usize = 16 << 10;

pub struct History(Option<PathBuf>);

impl History {
    pub fn load(editor: &mut Editor<'_, '_>) -> Self {
        let folders = etcetera::choose_base_strategy().ok();
        let folder = folders.map(|folders| folders.state_dir().unwrap_or_else(|| folders.data_dir()).join("objcrt"));
        let path = folder.filter(|folder| fs::create_dir_all(folder).is_ok()).map(|folder| folder.join("history"));
        if let Some(copy) = path.as_deref().and_then(|path| working_copy(path).ok()) {
            let _ = editor.load_history(copy.path());
        }
        Self(path)
    }

    pub fn add(&self, editor: &mut Editor<'_, '_>, input: &str) {
        if input.len() <= MAX_ENTRY_BYTES
            && editor.add_history_entry(input).is_ok()
            && let Some(path) = &self.0
        {
            let _ = append(editor, path);
        }
    }
}

fn append(editor: &mut Editor<'_, '_>, path: &Path) -> rustyline::Result<()> {
    if !path.exists() {
        return editor.append_history(path);
    }
    let copy = working_copy(path)?;
    editor.append_history(copy.path())?;
    Ok(Disk.replace(path, &fs::read(copy.path())?)?)
}

fn working_copy(path: &Path) -> io::Result<NamedTempFile> {
    let mut copy = NamedTempFile::new()?;
    copy.write_all(String::from_utf8_lossy(&Disk.read(path, READ_LIMIT)?).as_bytes())?;
    Ok(copy)
}
