//! `explore INPUT` and `schedule SEED`, at the prompt.
//!
//! Each run of `explore` replays the session as it was, and follows its own seed from INPUT on. That is just what
//! `schedule SEED` and then INPUT do, which is how a seed is replayed.

use std::mem;

use std::num::NonZeroU32;
use std::sync::atomic::Ordering;

use super::twin::Twin;
use super::{Attempt, DEFAULT_RUNS, Runner, Search, Trial, cores};
use crate::report::Kind;
use crate::session::commands::misuse;
use crate::session::engine::Failure;
use crate::session::state::{Recorder, State, Stop};
use crate::session::{Listener, Report, Session};
use crate::syntax::ast::Command;
use crate::syntax::{Diagnostic, Span};
use crate::vm::Plan;

struct Rehearser<'a> {
    session: &'a mut Session,
    input: Span,
    listener: &'a mut dyn Listener,
}

impl Session {
    fn trial(&mut self, input: Span, attempt: &Attempt) -> Result<Trial, Box<Report>> {
        let (journal, mut checkpoints) = (self.journal.clone(), mem::take(&mut self.checkpoints));
        let rehearsed = self.rehearse(journal.profile, |other| {
            mem::swap(&mut other.checkpoints, &mut checkpoints);
            let restored = other.restore(journal);
            mem::swap(&mut other.checkpoints, &mut checkpoints);
            restored?;
            other.state.engine.look(|machine, _| machine.follow_plan(&attempt.plan));
            let mut trial = Trial::starting(attempt);
            other.run_one_input("explore", input, &mut trial)?;
            Ok(trial.ended_in(other))
        });
        self.checkpoints = checkpoints;
        Ok(rehearsed?.1)
    }
}

impl Runner for Rehearser<'_> {
    fn run(&mut self, attempts: &[Attempt]) -> Result<Vec<Trial>, Box<Report>> {
        if self.listener.wants_to_stop() {
            return Err(Report::new(Kind::Interrupted, "nothing was changed").into());
        }
        let input = self.input;
        let helper = |_| {
            let twin = Twin::of(self.session);
            move || twin.session().map(|mut session| move |attempt: &Attempt| session.trial(input, attempt))
        };
        let count = if Twin::can_copy(self.session) { cores::helper_count(attempts) } else { 0 };
        let helpers = (0..count).map(helper).collect();
        cores::share_out(attempts, helpers, |attempt| self.session.trial(input, attempt))
    }

    fn show_progress(&mut self, done: usize, total: usize) {
        self.listener.progress(done, total);
    }
}

impl Session {
    /// Changes nothing.
    pub(in crate::session) fn explore(&mut self, command: &Command, recorder: &mut Recorder<'_>) -> Result<(), Stop> {
        if self.is_stopped() {
            let error = Diagnostic::error(command.word.span, "the other threads stand still at a stop");
            return Err(error.with_help("`continue` lets the stopped input end, and `kill` drops it").into());
        }
        let mut search = Search { first_seed: 0, runs: DEFAULT_RUNS, lists_all: false, replayed_by: "schedule" };
        let mut operands = &command.operands[..];
        let input = loop {
            operands = match operands {
                [flag, count, rest @ ..] if flag.text == "--runs" => {
                    search.runs = count.text.parse::<NonZeroU32>().map_err(|_| misuse(command))?.get();
                    rest
                }
                [flag, rest @ ..] if flag.text == "--all" => {
                    search.lists_all = true;
                    rest
                }
                [first, .., last] => break first.span.to(last.span),
                [only] if only.text != "--runs" => break only.span,
                _ => return Err(misuse(command)),
            };
        };
        let mut rehearser = Rehearser { session: self, input, listener: recorder.listener };
        let result = search.run(&mut rehearser, &mut recorder.outcome);
        recorder.listener.progress(0, 0);
        recorder.outcome.notes().filter(|note| note.is_race()).for_each(|race| recorder.listener.note(race));
        match result {
            // Ctrl-C may also come while the session is being replayed.
            Err(error) if error.kind == Kind::Interrupted || self.options.interrupt.load(Ordering::Relaxed) => {
                Err(Failure::Interrupted.into())
            }
            result => Ok(result?),
        }
    }
}

pub fn choose_schedule(state: &mut State, command: &Command, recorder: &mut Recorder<'_>) -> Result<(), Stop> {
    let [operand] = &command.operands[..] else { return Err(misuse(command)) };
    let seed = operand.text.parse().map_err(|_| misuse(command))?;
    if state.engine.settings.is_exploring {
        let error = Diagnostic::error(command.word.span, "this fixes the schedule, so no other can be explored");
        return Err(error.with_help("remove the line, or put `--schedule SEED` on the flags line").into());
    }
    state.engine.look(|machine, _| machine.follow_plan(&Plan::Seed(seed)));
    recorder.outcome.remark = Some(match seed {
        0 => "threads now follow the default schedule".into(),
        _ => format!("threads now follow seed {seed}; `schedule 0` is the default"),
    });
    Ok(())
}
