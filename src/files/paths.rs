//! Arithmetic on paths. Nothing here asks a file system.

use std::path::{Component, Path, PathBuf};

/// Without `.`, and without each `..` that follows a name.
pub fn normalized(path: &Path) -> PathBuf {
    let mut kept = PathBuf::new();
    for part in path.components() {
        match (part, kept.components().next_back()) {
            (Component::ParentDir, Some(Component::Normal(_))) => drop(kept.pop()),
            (Component::CurDir, _) | (Component::ParentDir, Some(Component::RootDir)) => {}
            _ => kept.push(part),
        }
    }
    kept
}

/// The way from `folder` to `path`, with `/` between names on every system. Both are normalized and absolute.
pub fn seen_from(folder: &Path, path: &Path) -> String {
    let way = pathdiff::diff_paths(path, folder).unwrap_or_else(|| path.into());
    let way = way.display().to_string().replace(std::path::MAIN_SEPARATOR, "/");
    if way.is_empty() { ".".into() } else { way }
}

pub fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|own| own.eq_ignore_ascii_case(extension))
}
