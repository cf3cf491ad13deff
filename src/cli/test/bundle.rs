//! Finds the sources of an XCTest bundle under the paths that `objcrt test` was given.

use std::path::{Path, PathBuf};

use rustc_hash::FxHashSet;

use super::case::has_expectations;
use crate::cli::files::{Disk, read_source};
use crate::cli::inputs::Inputs;
use crate::front_end::files::paths::has_extension;
use crate::front_end::files::project::{self, Project};
use crate::front_end::{Language, Options, Report, Source};

/// What the tests are linked with, and the XCTest files themselves.
#[derive(Default)]
pub struct Bundle {
    /// Of `--with`.
    pub project: Inputs,
    /// Every source among the tests that is no test of another kind. Empty unless one of them uses XCTest.
    pub tests: Inputs,
}

fn uses_xctest(source: &Source) -> bool {
    ["XCTest", "XCTAssert", "XCTFail"].iter().any(|name| source.text.contains(name))
}

fn real_path(source: &Source) -> PathBuf {
    Path::new(&source.name).canonicalize().unwrap_or_default()
}

/// A file with an `.out` beside it is a program of its own, and so is a folder with one.
fn is_program(path: &Path, root: &Path) -> bool {
    has_expectations(path) || path.ancestors().skip(1).take_while(|it| *it != root).any(has_expectations)
}

impl Bundle {
    pub fn find(paths: &[PathBuf], with: &[PathBuf]) -> Result<Self, Box<Report>> {
        let mut project = Inputs::read_to_run(with)?;
        if let Some(other) =
            project.sources.iter().find(|it| matches!(it.language(), Language::Script | Language::Markdown))
        {
            return Err(
                Report::error(format!("--with takes .m and .c files or their folders, not {}", other.name)).into()
            );
        }
        project.sources.retain(|it| !has_extension(it.name.as_ref(), "h") && !has_expectations(it.name.as_ref()));
        let mut tests = Inputs::default();
        paths.iter().try_for_each(|path| add_tests(&mut tests, path))?;
        // A file that both name is a test if it looks like one.
        let (linked, mut seen) =
            (project.sources.iter().map(real_path).collect::<FxHashSet<_>>(), FxHashSet::default());
        tests.sources.retain(|it| (uses_xctest(it) || !linked.contains(&real_path(it))) && seen.insert(real_path(it)));
        project.sources.retain(|source| !seen.contains(&real_path(source)));
        let has_base_class = project.sources.iter().any(|source| source.text.contains("XCTestCase"));
        if tests.sources.is_empty() || !(has_base_class || tests.sources.iter().any(uses_xctest)) {
            tests = Inputs::default();
        }
        Ok(Self { project, tests })
    }

    /// Whether `path` was named as a part of the bundle, and so is no test by itself.
    pub fn has_file(&self, path: &Path) -> bool {
        let is_header = project::is_code(path) && !project::is_compiled(path) && path.is_file();
        let is_source = || self.tests.sources.iter().any(|source| Path::new(&source.name) == path);
        !self.tests.sources.is_empty() && (is_header || is_source())
    }

    /// For the bundle, whose resources are in the first folder of tests. `options` already have those of `--with`.
    pub fn options(&self, options: &Options) -> Options {
        let mut options = options.clone();
        options.readable.splice(..0, self.tests.folders.iter().cloned());
        options.projects.splice(..0, self.tests.projects.iter().cloned());
        options
    }
}

/// A path that cannot be read is left for the search for other tests to report.
fn add_tests(tests: &mut Inputs, path: &Path) -> Result<(), Box<Report>> {
    let read = |file: &Path| read_source(file).map_err(Box::<Report>::from);
    if path.is_file() {
        if (project::is_compiled(path) || has_extension(path, "mm")) && !has_expectations(path) {
            tests.add(read(path)?);
        }
        return Ok(());
    }
    let Ok(mut found) = Project::read(&Disk, path) else { return Ok(()) };
    let root = path.strip_prefix(".").unwrap_or(path);
    for file in found.sources.iter().filter(|file| !is_program(file, root)) {
        tests.sources.push(read(file)?);
    }
    // The cases of an Objective-C++ file are each reported as not modelled.
    let cpp = found.foreign.iter().filter(|file| has_extension(file, "mm")).flat_map(|file| read(file));
    let cpp: Vec<Source> = cpp.filter(uses_xctest).collect();
    found.foreign.retain(|file| cpp.iter().all(|source| Path::new(&source.name) != file));
    tests.sources.extend(cpp);
    tests.add_project(path, &found);
    Ok(())
}
