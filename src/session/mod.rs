//! One input in, one outcome out. Knows nothing of the terminal.
//!
//! Runs are deterministic, so the session keeps a [`Journal`] of inputs, and `undo`, `profile`, `compare` and `save`
//! replay that, from a checkpoint where there is one. Every text ever given stays in one `SourceMap`, which moves from
//! engine to engine, so a span means the same for as long as the session lasts.

mod attachments;
mod build_flags;
pub mod check;
mod checkpoints;
mod commands;
mod complete;
mod conflicts;
mod debug;
pub mod destination;
mod engine;
mod expect;
pub(crate) mod expected;
pub mod explore;
mod journal;
#[cfg(test)]
mod limit_tests;
mod linking;
mod look;
mod lookahead;
mod macro_flags;
pub mod markdown;
mod options;
mod outcome;
mod overrun;
mod panels;
#[cfg(test)]
mod replay_tests;
mod report;
mod run;
mod script;
mod source;
mod state;
pub mod teach;
#[cfg(test)]
mod tests;
mod views;
pub mod writer;
pub mod xctest;

use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

pub use build_flags::BuildFlags;
pub use commands::{is_command, learn};
use journal::{Journal, UndoPoint};
pub use linking::Builds;
pub use lookahead::Reading;
pub use macro_flags::MacroFlags;
pub use options::Options;
pub use outcome::{JSON_VERSION, Status};
pub use outcome::{Listener, Outcome};
pub use report::catch_panic;
pub use run::{OnError, Tally, Wanting};
pub use script::{Script, Step};
pub use source::{Language, Source, profile_named, profile_names, seconds, size};
use state::State;

use crate::files::{Access, Files};
pub use crate::report::Report;
pub use crate::runtime::Profile;
use crate::syntax::Span;

/// A runtime, and everything that has been said to it.
pub struct Session {
    options: Options,
    state: State,
    /// The state is an empty stand-in, and the journal's must be rebuilt before anything is read or run.
    is_vacant: bool,
    /// How much memory this thread had before the session began.
    memory_baseline: u64,
    journal: Journal,
    undo_points: Vec<UndoPoint>,
    checkpoints: checkpoints::Checkpoints,
    watches: commands::Watches,
    /// How many texts have been entered, which numbers them.
    entered: usize,
    /// The `load` commands that are in progress, outermost first.
    loading: Vec<Span>,
    /// A session that only replays another's inputs, and so writes no file.
    is_rehearsal: bool,
    /// The paste that a crash has ended, until its next step is asked for.
    crashed_paste: Option<Span>,
    /// Each step is held to its markers, and its outcome carries the review.
    is_checking: bool,
    /// Some input has started a thread, even if it has been undone since.
    #[doc(hidden)]
    pub has_had_threads: bool,
    /// A prompt or a script comes after each program, so there is something to read at its stops.
    #[doc(hidden)]
    pub reads_after_programs: bool,
    debugger: debug::Debugger,
}

impl Session {
    /// Starts with an empty runtime. Fails only if the options' limits leave no room for one.
    pub fn new(options: Options) -> Result<Self, Box<Report>> {
        // An earlier session's litter must not count as memory that this one may take.
        crate::watchdog::sweep();
        let files = Rc::new(Files::new(options.file_system.clone(), &options.readable));
        options.projects.iter().for_each(|folder| files.add_project(folder.clone(), Access::Everything));
        Self::with_files(options, files)
    }

    fn with_files(options: Options, files: Rc<Files>) -> Result<Self, Box<Report>> {
        let journal = Journal::new(options.profile.unwrap_or(Profile::DEFAULT), options.arc, files);
        Ok(Self {
            memory_baseline: crate::watchdog::spent(),
            state: State::new(&journal, &options)?,
            is_vacant: false,
            options,
            journal,
            undo_points: Vec::new(),
            checkpoints: Default::default(),
            watches: commands::Watches::default(),
            entered: 0,
            loading: Vec::new(),
            is_rehearsal: false,
            crashed_paste: None,
            is_checking: false,
            has_had_threads: false,
            reads_after_programs: false,
            debugger: debug::Debugger::default(),
        })
    }

    /// Runs `text` as a script, and gives an outcome for each input in it. A single line is run as the prompt would.
    ///
    /// After a syntax error nothing runs. Any other error ends only its own input. `undo` takes back the whole text.
    pub fn run(&mut self, text: &str) -> Vec<Outcome> {
        let mut outcomes = Vec::new();
        self.run_with(text, &mut outcomes);
        outcomes
    }

    /// Like [`Self::run`], but tells `listener` of output and outcomes as they happen.
    pub fn run_with(&mut self, text: &str, listener: &mut dyn Listener) {
        self.enter(text, if text.trim().contains('\n') { Reading::Script } else { Reading::Typed }, listener);
    }

    #[doc(hidden)]
    pub fn profile(&self) -> &'static Profile {
        self.journal.profile
    }

    #[doc(hidden)]
    pub fn arc(&self) -> bool {
        self.state.engine.arc()
    }

    pub(crate) fn set_arc(&mut self, on: bool) {
        self.state.engine.set_arc(on);
        self.journal.arc = on;
    }

    pub(crate) fn has_variable(&mut self, name: &str) -> bool {
        self.state.engine.look(|machine, scene| views::inspector(machine, scene).has_variable(name))
    }

    #[doc(hidden)]
    pub fn interrupt_flag(&self) -> Arc<AtomicBool> {
        self.options.interrupt.clone()
    }

    /// Forgets a Ctrl-C that has been dealt with, or that came when nothing was running.
    fn clear_interrupt(&self) {
        self.options.interrupt.store(false, Ordering::Relaxed);
    }

    fn add_source(&mut self, source: &Source) -> Result<Span, Box<Report>> {
        let added = self.state.engine.sources.add_from_line(&source.name, &source.text, source.first_line);
        added.map_err(|diagnostic| Box::new(self.state.report(&diagnostic)))
    }

    /// A profile given in the options wins over a file's.
    fn obey_flags(&mut self, source: &Source) -> Result<(), Box<Report>> {
        let flags = source.flags().map_err(|why| Report::error(format!("{}: {why}", source.name)))?;
        self.obey_settings(&flags, source.language())
            .map_err(|why| Report::error(format!("{}: {why}", source.name)))?;
        self.attach_files_of(source);
        flags.code_folders().for_each(|folder| self.journal.files.add_folder(folder, Access::Code));
        let other = |profile: &&Profile| self.options.profile.is_none() && profile.name != self.profile().name;
        if let Some(profile) = flags.profile.filter(other) {
            self.change_profile(profile)?;
        }
        if flags.no_arc && source.language() != Language::ObjectiveC {
            self.set_arc(false);
        }
        Ok(())
    }
}
