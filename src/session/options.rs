//! How a session is set up.

use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use super::checkpoints::Checkpointing;
use super::engine::Settings;
use super::source::Flags;
use super::state::State;
use super::{BuildFlags, Language, MacroFlags, Report, Session, is_command, profile_named};
use crate::files::{FileSystem, Files, NoFiles};
use crate::runtime::{DEFAULT_MAX_HEAP, Profile};
use crate::vm::{DEFAULT_MAX_CALL_DEPTH, DEFAULT_SLICE, Plan};

/// How a [`Session`](super::Session) is set up. By default: the newest runtime on arm64, ARC, and no access to files.
#[derive(Clone)]
pub struct Options {
    /// `None` leaves the choice to a script's flags line.
    #[doc(hidden)]
    pub profile: Option<&'static Profile>,
    pub(crate) arc: bool,
    #[doc(hidden)]
    pub macros: MacroFlags,
    #[doc(hidden)]
    pub build: BuildFlags,
    pub(crate) file_system: Arc<dyn FileSystem>,
    /// The script's folder, then each `-I`.
    #[doc(hidden)]
    pub readable: Vec<PathBuf>,
    /// The folders that stand for the sources under them, wherever in which a header may lie.
    #[doc(hidden)]
    pub projects: Vec<PathBuf>,
    /// How long the virtual clock may run.
    #[doc(hidden)]
    pub run_for: Option<Duration>,
    /// The only folder that commands may write under.
    #[doc(hidden)]
    pub out: Option<PathBuf>,
    #[doc(hidden)]
    pub max_call_depth: usize,
    #[doc(hidden)]
    pub max_heap: u64,
    /// `None` leaves the choice to a flags line.
    #[doc(hidden)]
    pub schedule: Option<Plan>,
    /// The run is one of `objcrt explore`'s, so the code may not choose its own schedule.
    pub(crate) is_exploring: bool,
    pub(crate) slice: u64,
    pub(super) checkpointing: Checkpointing,
    pub(crate) interrupt: Arc<AtomicBool>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            profile: None,
            arc: true,
            macros: MacroFlags::default(),
            file_system: Arc::new(NoFiles),
            readable: Vec::new(),
            build: BuildFlags::default(),
            projects: Vec::new(),
            run_for: None,
            out: None,
            max_call_depth: DEFAULT_MAX_CALL_DEPTH,
            max_heap: DEFAULT_MAX_HEAP,
            schedule: None,
            is_exploring: false,
            slice: DEFAULT_SLICE,
            checkpointing: Checkpointing::default(),
            interrupt: Arc::default(),
        }
    }
}

impl Session {
    /// A limit, a seed or a macro given in the options wins over a file's. Replay needs every input to run under the same ones.
    /// The macros and the build flags of a `.m` file are for that file alone.
    pub(super) fn obey_settings(&mut self, flags: &Flags, language: Language) -> Result<(), String> {
        let now = &self.options;
        let depth = flags.max_call_depth.filter(|_| now.max_call_depth == DEFAULT_MAX_CALL_DEPTH);
        let heap = flags.max_heap.filter(|_| now.max_heap == DEFAULT_MAX_HEAP);
        let (max_call_depth, max_heap) = (depth.unwrap_or(now.max_call_depth), heap.unwrap_or(now.max_heap));
        let macros = if language == Language::ObjectiveC { now.macros.clone() } else { now.macros.or(&flags.macros) };
        let schedule = now.schedule.clone().or(flags.schedule.filter(|seed| *seed != 0).map(Plan::Seed));
        let build = if language == Language::ObjectiveC { now.build.clone() } else { now.build.or(&flags.build) };
        let run_for = now.run_for.or(flags.run_for);
        if (max_call_depth, max_heap, &macros, &schedule, &build, run_for)
            == (now.max_call_depth, now.max_heap, &now.macros, &now.schedule, &now.build, now.run_for)
        {
            return Ok(());
        }
        if self.journal.has_run_anything() || self.undo_points.iter().any(|point| point.before.has_run_anything()) {
            return Err(
                "its flags line sets a limit, a seed or a macro, so it must be the first thing that a session runs"
                    .into(),
            );
        }
        let options = Options { max_call_depth, max_heap, macros, schedule, build, run_for, ..now.clone() };
        self.checkpoints = Default::default();
        let mut state = State::new(&self.journal, &options).map_err(|error| error.message().to_owned())?;
        std::mem::swap(&mut state.engine.sources, &mut self.state.engine.sources);
        (self.state, self.options) = (state, options);
        Ok(())
    }
}

impl Options {
    /// Chooses the objc4 release and architecture, by a name such as `680-x86_64`.
    pub fn profile(self, name: &str) -> Result<Self, Box<Report>> {
        Ok(Self { profile: Some(profile_named(name).map_err(Report::error)?), ..self })
    }

    /// Whether code is compiled with automatic reference counting.
    pub fn arc(self, arc: bool) -> Self {
        Self { arc, ..self }
    }

    /// Setting `flag`, from any thread, stops and undoes the running input. The session then clears it.
    pub fn interrupt(self, flag: Arc<AtomicBool>) -> Self {
        Self { interrupt: flag, ..self }
    }

    /// Lets the session read and write the files under `folder`, where its programs look for data.
    pub fn files(self, file_system: Arc<dyn FileSystem>, folder: impl Into<PathBuf>) -> Self {
        let folder = folder.into();
        Self { file_system, readable: vec![folder.clone()], out: Some(folder), ..self }
    }

    pub(super) fn settings(&self, files: Rc<Files>) -> Settings {
        Settings {
            files,
            macros: self.macros.clone(),
            interrupt: self.interrupt.clone(),
            max_call_depth: self.max_call_depth,
            max_heap: self.max_heap,
            schedule: self.schedule.clone().unwrap_or(Plan::DEFAULT),
            arc_exceptions: self.build.arc_exceptions,
            run_for: self.run_for,
            is_exploring: self.is_exploring,
            slice: self.slice,
            checkpointing: self.checkpointing,
            is_command,
        }
    }
}
