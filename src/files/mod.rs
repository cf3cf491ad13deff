//! The host's files, as the library sees them. Outside `cli`, every read and write goes through a [`FileSystem`].

mod archive;
mod headers;
#[cfg(any(test, fuzzing))]
mod memory;
pub mod paths;
pub mod project;
pub mod text;

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

pub use archive::{Access, Copies, Files, Found, Moment, Use};
#[cfg(any(test, fuzzing))]
pub use memory::Memory;

/// Where a session finds headers, scripts and data, and where `save` and `graph -o` write: a disk, or a page's tabs.
///
/// The session decides which paths may be read or replaced. It keeps what it reads, so `undo` never asks again.
pub trait FileSystem: Send + Sync {
    /// The one true name of what is at `path`, with links and `..` followed, and its kind. `None` if nothing is there.
    fn locate(&self, path: &Path) -> Option<(PathBuf, FileKind)>;
    /// The file's bytes, or the first `limit` of them.
    fn read(&self, path: &Path, limit: usize) -> io::Result<Vec<u8>>;
    /// Makes or replaces a file in one step, so that a failure leaves the old one whole. Makes any missing folders.
    fn replace(&self, path: &Path, contents: &[u8]) -> io::Result<()>;
    /// The names in a folder, in any order. Without it, `load` takes no folder and no glob.
    fn list(&self, _folder: &Path) -> io::Result<Vec<OsString>> {
        Err(io::Error::other("this session cannot list folders"))
    }
}

/// What a path leads to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    File,
    Folder,
    /// A device, a pipe or a link that leads nowhere.
    Other,
}

/// The file system of a session that was given none.
pub struct NoFiles;

impl FileSystem for NoFiles {
    fn locate(&self, _: &Path) -> Option<(PathBuf, FileKind)> {
        None
    }

    fn read(&self, _: &Path, _: usize) -> io::Result<Vec<u8>> {
        Err(io::Error::other("this session has no files"))
    }

    fn replace(&self, _: &Path, _: &[u8]) -> io::Result<()> {
        Err(io::Error::other("this session has no files"))
    }
}
