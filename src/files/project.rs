//! A folder as a project: the sources under it, its headers by name, and the globs that pick files out.
//!
//! Everything is in the order of names, so no result depends on the order in which a file system lists a folder.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path, PathBuf};

use glob::{MatchOptions, Pattern};

use super::paths::{has_extension, normalized};
use super::text::ReadError;
use super::{FileKind, FileSystem};

const COMPILED: [&str; 2] = ["m", "c"];
const INCLUDED: [&str; 4] = ["h", "pch", "inc", "def"];
const FOREIGN: [&str; 5] = ["mm", "cpp", "cc", "cxx", "swift"];
/// As in a shell, `*` matches neither a `/` nor the dot that hides a name.
const AS_IN_A_SHELL: MatchOptions =
    MatchOptions { case_sensitive: true, require_literal_separator: true, require_literal_leading_dot: true };

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Project {
    /// The `.m` and `.c` files, by paths that start with the folder's own. A file that links lead to is there once.
    pub sources: Vec<PathBuf>,
    /// The files in C++ and Swift.
    pub foreign: Vec<PathBuf>,
    /// Every file, by its name in lower case, since a Mac's disk ignores case. The paths start with the folder's real one.
    by_name: BTreeMap<String, Vec<PathBuf>>,
}

fn has_any_extension(path: &Path, extensions: &[&str]) -> bool {
    extensions.iter().any(|extension| has_extension(path, extension))
}

/// Whether it is a file that is compiled, as opposed to one that is imported.
pub fn is_compiled(path: &Path) -> bool {
    has_any_extension(path, &COMPILED)
}

/// Whether it is a file that a compiler reads.
pub fn is_code(path: &Path) -> bool {
    is_compiled(path) || has_any_extension(path, &INCLUDED)
}

fn lower_case_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().to_lowercase()
}

impl Project {
    /// Names that start with a dot are passed over.
    pub fn read(system: &dyn FileSystem, folder: &Path) -> Result<Self, ReadError> {
        let real_folder = system.locate(folder).map_or_else(|| folder.into(), |(real, _)| real);
        let (mut project, mut seen) = (Self::default(), BTreeSet::new());
        for (path, real) in files_under(system, folder)? {
            let from_real_folder = real_folder.join(path.strip_prefix(folder).unwrap_or(&path));
            project.by_name.entry(lower_case_name(&path)).or_default().push(from_real_folder);
            if is_compiled(&path) && seen.insert(real) {
                project.sources.push(without_dot(&path));
            } else if has_any_extension(&path, &FOREIGN) {
                project.foreign.push(without_dot(&path));
            }
        }
        Ok(project)
    }

    /// The headers that an import of `name` may mean, each with how well it fits. As with Xcode's header maps, `Name.h`
    /// and `Kit/Name.h` mean a file of that name anywhere in the project.
    pub fn headers_named(&self, name: &Path, importer: &Path) -> impl Iterator<Item = (impl Ord + use<>, &Path)> {
        let named = self.by_name.get(&lower_case_name(name)).into_iter().flatten();
        named.filter(move |path| path.ends_with(name) || is_flat_name(name)).map(move |path| {
            let is_in_kit = path.ancestors().any(|folder| name.parent().is_some_and(|kit| folder.ends_with(kit)));
            let nearness = path.components().zip(importer.components()).take_while(|(own, other)| own == other).count();
            ((path.ends_with(name), is_in_kit, nearness, std::cmp::Reverse(path.components().count())), &**path)
        })
    }

    /// A note that names the files which are in another language, if there are any.
    pub fn left_out(&self) -> Option<String> {
        let (first, others) = self.foreign.split_first()?;
        let others = if others.is_empty() { String::new() } else { format!(" and {} more", others.len()) };
        Some(format!("objcrt does not model C++ or Swift, so it left out {}{others}", first.display()))
    }
}

/// Whether a header's name is `Name.h` or `Kit/Name.h`, which says nothing of where in a project the file lies.
pub fn is_flat_name(name: &Path) -> bool {
    name.components().count() <= 2 && name.components().all(|part| matches!(part, Component::Normal(_)))
}

fn without_dot(path: &Path) -> PathBuf {
    path.strip_prefix(".").unwrap_or(path).into()
}

fn entries(system: &dyn FileSystem, folder: &Path) -> Result<Vec<PathBuf>, ReadError> {
    let listed = system.list(if folder.as_os_str().is_empty() { Path::new(".") } else { folder });
    let mut names = listed.map_err(|cause| ReadError::Io { path: folder.into(), cause: cause.to_string() })?;
    names.retain(|name| !name.as_encoded_bytes().starts_with(b"."));
    names.sort();
    Ok(names.into_iter().map(|name| folder.join(name)).collect())
}

/// Each with its real path. A folder that links lead to again is entered only once.
fn files_under(system: &dyn FileSystem, folder: &Path) -> Result<Vec<(PathBuf, PathBuf)>, ReadError> {
    let (mut files, mut entered) = (Vec::new(), BTreeSet::from_iter(system.locate(folder).map(|(real, _)| real)));
    let mut waiting: Vec<PathBuf> = entries(system, folder)?.into_iter().rev().collect();
    while let Some(path) = waiting.pop() {
        match system.locate(&path) {
            Some((real, FileKind::File)) => files.push((path, real)),
            Some((real, FileKind::Folder)) if entered.insert(real.clone()) => {
                waiting.extend(entries(system, &path)?.into_iter().rev());
            }
            _ => {}
        }
    }
    Ok(files)
}

pub fn is_glob(path: &Path) -> bool {
    path.as_os_str().as_encoded_bytes().iter().any(|byte| b"*?[".contains(byte))
}

/// The folder that all of a glob's matches are under.
pub fn fixed_folder(glob: &Path) -> PathBuf {
    let folder: PathBuf = glob.components().take_while(|part| !is_glob(part.as_ref())).collect();
    if folder.as_os_str().is_empty() { ".".into() } else { folder }
}

/// A glob that has been checked: `*`, `?` and `[…]` match within a name, and `**` any number of folders.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Glob(Pattern);

impl Glob {
    pub fn new(text: &str) -> Result<Self, String> {
        let plain = normalized(text.as_ref());
        Pattern::new(&plain.to_string_lossy()).map(Self).map_err(|error| format!("`{text}` is no glob: {}", error.msg))
    }

    pub fn as_str(&self) -> &str {
        self.0.as_str()
    }

    /// Whether it matches the end of `path`, as `*.m` and `Legacy/Old*.m` both match `Sources/Legacy/OldView.m`.
    pub fn matches_end_of(&self, path: &Path) -> bool {
        let parts: Vec<Component<'_>> = path.components().collect();
        (0..parts.len()).any(|start| self.0.matches_path_with(&PathBuf::from_iter(&parts[start..]), AS_IN_A_SHELL))
    }

    /// The files and folders that it matches, from `start`.
    pub fn find(&self, system: &dyn FileSystem, start: &Path) -> Result<Vec<PathBuf>, ReadError> {
        let glob = Path::new(self.as_str());
        let (folder, is_deep) = (start.join(fixed_folder(glob)), self.as_str().contains("**"));
        let is_folder = |path: &PathBuf| system.locate(path).is_some_and(|(_, kind)| kind == FileKind::Folder);
        let mut found = Vec::from_iter(Some(folder.clone()).filter(is_folder));
        if is_deep && !found.is_empty() {
            found = files_under(system, &folder)?.into_iter().map(|(path, _)| path).collect();
        }
        for _ in glob.components().skip_while(|part| !is_glob(part.as_ref())).filter(|_| !is_deep) {
            let listed = found.into_iter().filter(is_folder).map(|folder| entries(system, &folder));
            found = listed.collect::<Result<Vec<_>, _>>()?.concat();
        }
        let is_match = |path: &&PathBuf| {
            let rest = path.strip_prefix(&folder).unwrap_or(path);
            self.0.matches_path_with(&normalized(&fixed_folder(glob).join(rest)), AS_IN_A_SHELL)
        };
        Ok(found.iter().filter(is_match).map(|path| without_dot(path).components().collect()).collect())
    }
}
