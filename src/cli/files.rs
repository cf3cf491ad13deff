//! The real disk. A reader sees a file that objcrt writes old or new, never half of either.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use crate::front_end::files::text::{self, READ_LIMIT, ReadError};
use crate::front_end::{FileKind, FileSystem, Report, Source, destination};

pub struct Disk;

impl FileSystem for Disk {
    fn locate(&self, path: &Path) -> Option<(PathBuf, FileKind)> {
        match path.canonicalize() {
            Ok(real) if real.is_file() => Some((real, FileKind::File)),
            Ok(real) if real.is_dir() => Some((real, FileKind::Folder)),
            Ok(real) => Some((real, FileKind::Other)),
            // A link that leads nowhere has no real path, and no folder can be said to hold what it names.
            Err(_) => path.symlink_metadata().ok().map(|_| (PathBuf::new(), FileKind::Other)),
        }
    }

    fn read(&self, path: &Path, limit: usize) -> io::Result<Vec<u8>> {
        read_up_to(File::open(path)?, limit)
    }

    /// Follows a link, and keeps the permissions.
    fn replace(&self, path: &Path, contents: &[u8]) -> io::Result<()> {
        let old = fs::metadata(path).ok();
        match &old {
            // A device or a pipe must be written to, not renamed over.
            Some(old) if !old.is_file() => return fs::write(path, contents),
            Some(old) if old.permissions().readonly() => return Err(io::Error::other("it is read-only")),
            _ => {}
        }
        let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        let folder = path.parent().unwrap_or(&path);
        fs::create_dir_all(folder)?;
        let mut new = tempfile::Builder::new().make_in(folder, |name| File::create_new(name))?;
        old.map_or(Ok(()), |old| new.as_file().set_permissions(old.permissions()))?;
        new.as_file_mut().write_all(contents)?;
        new.as_file().sync_all()?;
        new.persist(&path)?;
        Ok(())
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<OsString>> {
        fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name())).collect()
    }
}

fn read_up_to(stream: impl Read, limit: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    stream.take(limit as u64).read_to_end(&mut bytes).map(|_| bytes)
}

pub fn read_source(path: &Path) -> Result<Source, ReadError> {
    Ok(Source::decode(path, &read_bytes(path)?))
}

pub fn read_source_from(stream: impl Read, name: &Path) -> Result<Source, ReadError> {
    Ok(Source::decode(name, &text::whole(name, read_up_to(stream, READ_LIMIT))?))
}

pub fn read_bytes(path: &Path) -> Result<Vec<u8>, ReadError> {
    text::whole(path, Disk.read(path, READ_LIMIT))
}

pub fn replace_file(path: &Path, contents: &[u8]) -> Result<(), Box<Report>> {
    Disk.replace(path, contents).map_err(|cause| destination::cannot_write(path, &cause))
}

/// Refuses a `path` that holds anything but an earlier `kind` of objcrt's own, which its `signature` tells.
pub fn spare_other_work(path: &Path, kind: &str, signature: &str) -> Result<(), Box<Report>> {
    if !destination::holds_other_work(&Disk, path, signature) {
        return Ok(());
    }
    let error = Report::error(format!("{} already exists, and is not a {kind} that objcrt wrote", path.display()));
    Err(error.with_help("name another file, or replace it with --force").into())
}
