//! The files that a session may read, and everything that the file system has told it.
//!
//! Each input is a [`Moment`]. The file system is asked about a path at most once in a moment, and each answer is kept
//! with the moment at which it was first given. A replay gets the answers of its input's moment, whatever has happened
//! to the files since. It reaches the file system only for a path that nothing has asked about, as another profile may.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::paths::normalized;
use super::project::{self, Project};
use super::text::{READ_LIMIT, ReadError, whole};
use super::{FileKind, FileSystem};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Moment(u64);

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Found {
    Nothing,
    /// Something is there, but not under a readable folder.
    Outside,
    /// By its real path.
    File(PathBuf),
    NotAFile,
}

/// Why an input needed a file, which tells `save` where its script will look for it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Use {
    /// `folder` is the header folder that it was found in, unless it lay beside the file that imported it.
    Header { real: PathBuf, folder: Option<PathBuf> },
    /// The program's own `name` for it starts from the script's folder.
    Data { real: PathBuf, name: PathBuf },
}

/// Files that a script carries inside it, by each path that leads to them: their real path, and their bytes.
pub type Copies = BTreeMap<PathBuf, (PathBuf, Arc<[u8]>)>;

#[derive(Clone)]
pub struct Files {
    system: Arc<dyn FileSystem>,
    now: Cell<Moment>,
    replaying: Cell<Option<Moment>>,
    folders: RefCell<Vec<Folder>>,
    copies: RefCell<Copies>,
    locations: Answers<Option<Location>>,
    contents: Answers<Result<Arc<[u8]>, ReadError>>,
    projects: Answers<Result<Arc<Project>, ReadError>>,
    uses: RefCell<BTreeSet<(Moment, Use)>>,
}

/// What may be read because it is under a folder.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    Nothing,
    /// Headers and sources, by the compiler alone. It is all that a script can grant itself.
    Code,
    Everything,
}

/// One that is searched for headers.
#[derive(Clone)]
struct Folder {
    path: PathBuf,
    since: Moment,
    access: Access,
    /// The folders under it are searched too.
    is_project: bool,
}

#[derive(Clone, PartialEq, Eq)]
struct Location {
    real: PathBuf,
    kind: FileKind,
    is_copy: bool,
}

#[derive(Clone)]
struct Answers<T>(RefCell<BTreeMap<PathBuf, History<T>>>);

#[derive(Clone)]
struct History<T> {
    last_asked: Moment,
    /// Oldest first, each with the moment from which it holds. Never empty once the path has been asked about.
    answers: Vec<(Moment, T)>,
}

impl<T: Clone + PartialEq> Answers<T> {
    fn get(&self, path: &Path, files: &Files, ask: impl FnOnce() -> T) -> T {
        let (mut paths, moment) = (self.0.borrow_mut(), files.moment());
        let History { last_asked, answers } =
            paths.entry(path.into()).or_insert(History { last_asked: moment, answers: Vec::new() });
        if answers.is_empty() || (files.replaying.get().is_none() && *last_asked != moment) {
            let answer = ask();
            if answers.last().is_none_or(|(_, last)| *last != answer) {
                answers.push((moment, answer));
            }
            *last_asked = moment;
        }
        answers[answers.partition_point(|(since, _)| *since <= moment).saturating_sub(1)].1.clone()
    }
}

impl Files {
    /// `readable` is the script's folder, then each `-I` folder.
    pub fn new(system: Arc<dyn FileSystem>, readable: &[PathBuf]) -> Self {
        let folder = |path: &PathBuf| Folder {
            path: path.clone(),
            since: Moment::default(),
            access: Access::Everything,
            is_project: false,
        };
        Self {
            system,
            now: Cell::default(),
            replaying: Cell::default(),
            folders: RefCell::new(readable.iter().map(folder).collect()),
            copies: RefCell::default(),
            locations: Answers(RefCell::default()),
            contents: Answers(RefCell::default()),
            projects: Answers(RefCell::default()),
            uses: RefCell::default(),
        }
    }

    pub fn moment(&self) -> Moment {
        self.replaying.get().unwrap_or(self.now.get())
    }

    /// Starts a new moment, in which files are looked at afresh.
    pub fn advance(&self) {
        self.now.set(Moment(self.now.get().0 + 1));
    }

    /// Answers as at an earlier moment, or with `None` as at present. Gives the setting to go back to.
    pub fn rewind(&self, to: Option<Moment>) -> Option<Moment> {
        self.replaying.replace(to)
    }

    pub fn as_at<T>(&self, moment: Moment, ask: impl FnOnce() -> T) -> T {
        let setting = self.rewind(Some(moment));
        let answer = ask();
        self.rewind(setting);
        answer
    }

    /// Searches `path` for headers from now on.
    pub fn add_folder(&self, path: PathBuf, access: Access) {
        self.add(Folder { path, since: self.moment(), access, is_project: false });
    }

    /// Searches `path` and every folder under it for headers from now on.
    pub fn add_project(&self, path: PathBuf, access: Access) {
        self.add(Folder { path, since: self.moment(), access, is_project: true });
    }

    fn add(&self, new: Folder) {
        let covers =
            |old: &Folder| old.path == new.path && old.access >= new.access && old.is_project >= new.is_project;
        if !self.folders.borrow().iter().any(covers) {
            self.folders.borrow_mut().push(new);
        }
    }

    /// The folders that stand for the sources under them.
    pub fn project_folders(&self) -> Vec<PathBuf> {
        let folders = self.folders.borrow();
        let projects = folders.iter().filter(|folder| folder.is_project && folder.since <= self.moment());
        projects.map(|folder| folder.path.clone()).collect()
    }

    /// The caller has decided that `folder` may be listed.
    pub fn project(&self, folder: &Path) -> Result<Arc<Project>, ReadError> {
        self.projects.get(folder, self, || Project::read(&*self.system, folder).map(Arc::new))
    }

    pub fn is_folder(&self, path: &Path) -> bool {
        self.locate(path).is_some_and(|location| location.kind == FileKind::Folder)
    }

    /// Puts `copies` in front of the file system.
    pub fn add_copies(&self, copies: Copies) {
        self.copies.borrow_mut().extend(copies);
    }

    pub fn copies(&self) -> Copies {
        self.copies.borrow().clone()
    }

    pub fn set_copies(&self, copies: Copies) {
        self.copies.replace(copies);
    }

    /// Those searched for headers, in order. The first is the script's own.
    pub fn folders(&self) -> Vec<PathBuf> {
        let folders = self.folders.borrow();
        folders.iter().filter(|folder| folder.since <= self.moment()).map(|folder| folder.path.clone()).collect()
    }

    pub fn real_path(&self, path: &Path) -> Option<PathBuf> {
        self.locate(path).map(|location| location.real)
    }

    /// Links are followed before a path is judged to be inside a readable folder.
    pub fn find(&self, path: &Path) -> Found {
        self.find_with(path, |_| Access::Everything)
    }

    /// Like [`Self::find`], for an import or a `load`.
    pub fn find_code(&self, path: &Path) -> Found {
        self.find_with(path, |it| {
            if it.kind == FileKind::Folder || project::is_code(&it.real) { Access::Code } else { Access::Everything }
        })
    }

    fn find_with(&self, path: &Path, needed: impl FnOnce(&Location) -> Access) -> Found {
        let Some(location) = self.locate(path) else { return Found::Nothing };
        let (needed, Location { real, kind, is_copy }) = (needed(&location), location);
        let holds_it = |folder: Location| folder.kind == FileKind::Folder && real.starts_with(folder.real);
        let admits = |folder: &Folder| {
            folder.access >= needed && folder.since <= self.moment() && self.locate(&folder.path).is_some_and(holds_it)
        };
        match kind {
            _ if !is_copy && !self.folders.borrow().iter().any(admits) => Found::Outside,
            FileKind::File => Found::File(real),
            FileKind::Folder | FileKind::Other => Found::NotAFile,
        }
    }

    /// The caller has decided that `path` may be read.
    pub fn read(&self, path: &Path) -> Result<Arc<[u8]>, ReadError> {
        self.contents.get(path, self, || match self.copies.borrow().get(&normalized(path)) {
            Some((_, bytes)) => Ok(bytes.clone()),
            None => whole(path, self.system.read(path, READ_LIMIT)).map(Arc::from),
        })
    }

    pub fn record_use(&self, needed: Use) {
        self.uses.borrow_mut().insert((self.moment(), needed));
    }

    /// Oldest first.
    pub fn uses(&self) -> Vec<(Moment, Use)> {
        self.uses.borrow().iter().cloned().collect()
    }

    fn locate(&self, path: &Path) -> Option<Location> {
        self.locations.get(path, self, || match self.copies.borrow().get(&normalized(path)) {
            Some((real, _)) => Some(Location { real: real.clone(), kind: FileKind::File, is_copy: true }),
            None => self.system.locate(path).map(|(real, kind)| Location { real, kind, is_copy: false }),
        })
    }
}
