//! The files and folders that a command line names, read as sources.

use std::path::{Path, PathBuf};

use rustc_hash::FxHashSet;

use super::arguments::Global;
use super::files::Disk;
use super::run::read;
use crate::front_end::files::project::Project;
use crate::front_end::{Language, Options, Report, Source};

#[derive(Default)]
pub struct Inputs {
    pub sources: Vec<Source>,
    /// The folders that were named, each of which stands for the sources under it.
    pub projects: Vec<PathBuf>,
    /// Each folder that was named, and the folder of each file that was.
    pub folders: Vec<PathBuf>,
    /// About the files that were left out.
    pub notes: Vec<Report>,
}

impl Inputs {
    pub fn read(paths: &[PathBuf]) -> Result<Self, Box<Report>> {
        let mut inputs = Self::default();
        for path in paths {
            if path.is_dir() { inputs.read_project(path)? } else { inputs.add(read(path)?) }
        }
        // A file that is named, and is also under a folder that is, belongs to the program once.
        let mut seen = FxHashSet::default();
        let mut is_new = |it: &Source| Path::new(&it.name).canonicalize().map_or(true, |real| seen.insert(real));
        let has_projects = !inputs.projects.is_empty();
        inputs.sources.retain(|source| !has_projects || source.language() != Language::ObjectiveC || is_new(source));
        Ok(inputs)
    }

    pub fn add(&mut self, source: Source) {
        self.add_folder(source.folder());
        self.sources.push(source);
    }

    fn add_folder(&mut self, folder: PathBuf) {
        if !self.folders.contains(&folder) {
            self.folders.push(folder);
        }
    }

    fn read_project(&mut self, folder: &Path) -> Result<(), Box<Report>> {
        let project = Project::read(&Disk, folder).map_err(|error| Report::error(error.to_string()))?;
        for path in &project.sources {
            self.sources.push(read(path)?);
        }
        self.add_project(folder, &project);
        Ok(())
    }

    /// Adds all but its sources.
    pub fn add_project(&mut self, folder: &Path, project: &Project) {
        self.notes.extend(project.left_out().map(Report::note));
        self.projects.push(folder.into());
        self.add_folder(folder.into());
    }

    /// Like [`Self::read`], for a command that has nothing to do without sources.
    pub fn read_to_run(paths: &[PathBuf]) -> Result<Self, Box<Report>> {
        let inputs = Self::read(paths)?;
        match inputs.projects.first().filter(|_| inputs.sources.is_empty()) {
            None => Ok(inputs),
            Some(folder) => {
                let error = Report::error(format!("there is no .m or .c file under {}", folder.display()));
                Err(error.with_help("name each script to run it, or check them all with `objcrt test`").into())
            }
        }
    }

    pub fn options(&self, global: &Global) -> Result<Options, Box<Report>> {
        let mut options = global.options_for(self.folders.clone())?;
        options.projects = self.projects.clone();
        Ok(options)
    }
}
