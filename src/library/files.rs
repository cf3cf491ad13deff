//! The only part of the host that interpreted code can see: files under the folders that the user named, to read.

use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use crate::files::text::ReadError;
use crate::files::{Files, Found, Use};
use crate::runtime::{Fault, Flow};
use crate::vm::Machine;

/// The session keeps every answer for replay, so a loop must not be able to ask for ever.
const MAX_PATHS: usize = if cfg!(test) { 1_000 } else { 100_000 };

/// The session's files, kept in the machine.
#[derive(Clone, Default)]
pub struct HostFiles {
    pub files: Option<Rc<Files>>,
    asked: FxHashSet<String>,
}

/// Whether a file or a folder that may be read is at `path`.
pub fn host_file_exists(machine: &mut Machine<'_>, path: &str) -> Flow<bool> {
    Ok(matches!(find(machine, path)?, Some((_, Found::File(_) | Found::NotAFile))))
}

/// Gives `None`, with a note, for what cannot be read.
pub fn read_host_file(machine: &mut Machine<'_>, path: &str) -> Flow<Option<Arc<[u8]>>> {
    let why = match find(machine, path)? {
        Some((files, Found::File(real))) => match files.read(&real) {
            Ok(bytes) => return Ok(Some(bytes)),
            Err(ReadError::Io { cause, .. }) => format!("cannot be read: {cause}"),
            Err(error @ ReadError::TooLarge { .. }) => return Err(Fault::Limit(error.to_string()).into()),
        },
        _ => "is not a file under the script's folder or an -I folder, so its contents are nil".into(),
    };
    machine.note(format!("`{path}` {why}"));
    Ok(None)
}

/// A relative path starts from the script's folder.
fn find(machine: &mut Machine<'_>, path: &str) -> Flow<Option<(Rc<Files>, Found)>> {
    let Some(files) = machine.state::<HostFiles>().files.clone() else { return Ok(None) };
    let Some(folder) = files.folders().into_iter().next() else { return Ok(None) };
    let asked = &mut machine.state::<HostFiles>().asked;
    if asked.insert(path.into()) && asked.len() > MAX_PATHS {
        return Err(Fault::Limit(format!("a program may ask about no more than {MAX_PATHS} files")).into());
    }
    let found = match (files.find(&folder.join(path)), path.strip_prefix("./")) {
        // Xcode copies a resource to the top of its bundle, wherever in the project it lies. A framework's
        // own bundle lies inside that one, so its code may climb out to it.
        (missing @ (Found::Nothing | Found::Outside), Some(name)) => {
            files.in_projects(name.trim_start_matches("../").as_ref()).map_or(missing, |it| files.find(&it))
        }
        (found, _) => found,
    };
    if let Found::File(real) = &found {
        files.record_use(Use::Data { real: real.clone(), name: Path::new(path).into() });
    }
    Ok(Some((files, found)))
}
