//! What statements in a row share, as those of one method do, and what happens when their text ends.
//!
//! A scope is open from the first such statement until the next command, short-form input or fault, or the end of the
//! text. It holds one autorelease pool, and whatever the statements' block literals captured.

use super::{AFTER_MAIN, Engine, Failure};
use crate::code::Function;
use crate::library::concurrency::queued::{self, Reach};
use crate::runtime::{Flow, PoolEntry};
use crate::syntax::ast::{Input, InputKind, Item, StmtKind};
use crate::syntax::{Diagnostic, Span};
use crate::vm::{Console, Machine, Stream};

/// What becomes of the queued work at the end of a text.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Run(Reach),
    /// An error has ended the paste.
    Drop,
    /// The session is being left.
    Leave,
    /// Only a new `main` is run, ahead of the input that follows it.
    Main,
    /// What was to run has been stopped and dropped, so neither `main` nor the queued work runs.
    Abandon,
}

impl Ending {
    pub fn runs_until_idle(self) -> bool {
        self == Self::Run(Reach::Idle)
    }
}

/// What an action did that its text does not show, and that `save` must therefore spell out.
#[derive(Clone, Copy, Default)]
pub struct Aftermath {
    /// Ending a scope released something.
    pub has_released: bool,
    /// Queued work ran, or was dropped.
    pub has_settled_work: bool,
    /// Code used a local of an earlier text as a global.
    pub has_shared_local: bool,
}

/// Whether an input leaves the scope open: it is Objective-C, and not a command or a short form.
pub fn continues_scope(input: &Input) -> bool {
    match &input.kind {
        InputKind::Command(_) | InputKind::Echo(_) | InputKind::Item(Item::Shorthand(_)) => false,
        InputKind::Item(_) => true,
        // The span of a statement that has its `;` is longer than that of its expression.
        InputKind::Statement(statement) => !matches!(&statement.kind, StmtKind::Expr(it) if it.span == statement.span),
    }
}

fn has_autoreleased(machine: &Machine<'_>) -> Flow<bool> {
    let thread = &machine.peek_thread_locals();
    let mut entries = machine.rt.pool_pages(thread)?.into_iter().flat_map(|page| page.entries);
    Ok(thread.parked_autorelease().is_some() || entries.any(|(_, entry)| matches!(entry, PoolEntry::Object { .. })))
}

impl Engine {
    pub fn is_scope_open(&self) -> bool {
        self.scope_pool.is_some()
    }

    pub fn take_aftermath(&mut self) -> Aftermath {
        Aftermath { has_shared_local: self.compiler.take_has_shared_local(), ..std::mem::take(&mut self.aftermath) }
    }

    pub(super) fn run_in_scope(
        &mut self,
        function: Function,
        site: Span,
        console: &mut dyn Console,
    ) -> Result<(), Failure> {
        let pool = match self.scope_pool {
            Some((pool, _)) => pool,
            None => self.push_pool(site, console)?,
        };
        self.scope_pool = Some((pool, site));
        let outcome = self.drive(site, console, async |machine, _| machine.run_once(function).await);
        if outcome.as_ref().is_err_and(Failure::releases_nothing) {
            self.scope_pool = None;
            self.compiler.take_scope_cleanups();
        }
        outcome
    }

    pub fn end_scope(&mut self, console: &mut dyn Console) -> Result<(), Failure> {
        let Some((pool, site)) = self.scope_pool.take() else { return Ok(()) };
        let cleanups = self.compiler.take_scope_cleanups();
        let has_objects = self.look(|machine, _| has_autoreleased(machine).unwrap_or(true));
        self.aftermath.has_released |= has_objects || !cleanups.is_empty();
        let cleaned = self.drive(site, console, async |machine, _| machine.call_symbols(cleanups.iter()).await);
        let drained = self.pop_pool(pool, site, console);
        cleaned.and(drained)
    }

    /// The end of a typed line, a paste or a file.
    pub fn end_text(&mut self, ending: Ending, console: &mut dyn Console) -> Result<(), Failure> {
        self.end_scope(console)?;
        if ending == Ending::Abandon {
            self.compiler.take_main();
        }
        let finished = self.finish(console);
        match ending {
            Ending::Run(reach) if finished.is_ok() => self.run_queued(reach, console)?,
            Ending::Drop => self.drop_queued("after the error", console),
            Ending::Abandon => self.drop_queued("with the stopped input", console),
            _ => {}
        }
        if finished.is_ok() && matches!(ending, Ending::Run(Reach::Idle) | Ending::Leave) {
            self.run_exit_handlers(console)?;
        }
        finished
    }

    /// Runs the main run loop as far as `reach`, and names what is left.
    pub fn run_queued(&mut self, reach: Reach, console: &mut dyn Console) -> Result<(), Failure> {
        if let Some(seconds) = self.look(|machine, _| machine.seconds_left()).filter(|_| reach == Reach::Idle) {
            self.aftermath.has_settled_work = true;
            self.act(Span::default(), console, async |machine, _| queued::wait(machine, seconds).await)?;
        } else if self.look(|machine, _| queued::has_work(machine, reach)) {
            self.aftermath.has_settled_work = true;
            self.act(Span::default(), console, async |machine, _| queued::run(machine, reach).await)?;
        }
        let left = self.drive(Span::default(), console, async |machine, _| {
            queued::check_for_deadlock(machine).map(|()| queued::describe_once(machine))
        })?;
        left.into_iter().for_each(|left| console.note(Diagnostic::note(Span::default(), left)));
        Ok(())
    }

    pub fn drop_queued(&mut self, when: &str, console: &mut dyn Console) {
        let what = self.look(|machine, _| queued::describe(machine));
        self.drop_as(what, when, console);
    }

    /// Drops the work that `main` has left, unless that was only the last silent steps of some threads.
    pub(super) fn drop_after_main(&mut self, console: &mut dyn Console) {
        let what = self.look(|machine, _| queued::describe(machine));
        if !self.finish_threads_silently() {
            self.drop_as(what, AFTER_MAIN, console);
        }
    }

    /// A thread that wakes the main thread as its last act has yet to return when the process ends. This lets such threads
    /// run on, unheard. It gives true if they all finished with no output and no fault, so that nothing was missed.
    pub fn finish_threads_silently(&mut self) -> bool {
        if !self.look(|machine, _| queued::is_only_finishing(machine)) {
            return false;
        }
        let mut console = Unheard::default();
        let ran = self.drive(Span::default(), &mut console, async |machine, _| queued::let_finish(machine).await);
        ran.is_ok() && !console.has_spoken && self.look(|machine, _| queued::describe(machine).is_none())
    }

    fn drop_as(&mut self, what: Option<String>, when: &str, console: &mut dyn Console) {
        let Some(what) = what else { return };
        let dropped = self.drive(Span::default(), console, async |machine, _| {
            queued::drop_all(machine);
            Ok(())
        });
        if dropped.is_ok() {
            self.aftermath.has_settled_work = true;
            console.note(Diagnostic::note(Span::default(), format!("dropped {what} {when}")));
        }
    }
}

/// Keeps only whether anything was said.
#[derive(Default)]
struct Unheard {
    has_spoken: bool,
}

impl Console for Unheard {
    fn write(&mut self, _: Stream, _: &[u8]) {
        self.has_spoken = true;
    }

    fn note(&mut self, _: Diagnostic) {
        self.has_spoken = true;
    }
}
