//! Runs the session's work under the [watchdog](crate::watchdog), and rebuilds a state that had to be given up.
//!
//! Only work that is thrown away or taken back when it overruns is watched: reading, looking ahead, performing an action,
//! drawing a view, and replaying. The journal is never changed under a watch, so it stays true.

use std::mem;

use super::engine::Failure;
use super::state::{Recorder, State};
use super::{Outcome, Report, Session, catch_panic};
use crate::report::Kind;
use crate::runtime::Fault;
use crate::watchdog::{self, MODEST, Overrun, Watch};

/// The host may spend this many times `--max-heap`: on the simulated heap and its shadow, tables, code and views.
const HOST_BYTES_PER_HEAP_BYTE: u64 = 2;
/// However full memory is, `undo`, `save` and `reset` can still be read.
const READING_ALLOWANCE: u64 = 1 << 20;

impl State {
    pub fn report_overrun(&self, overrun: Overrun) -> Box<Report> {
        let Some(shortage) = overrun.shortage else {
            return Report::new(Kind::Interrupted, "nothing was changed").into();
        };
        Box::new(Report { place: self.place(overrun.site), ..Report::new(Kind::Limit, shortage.to_string()) })
    }
}

impl Session {
    fn watch_for_work(&self) -> Watch {
        let (interrupt, baseline) = (self.options.interrupt.clone(), self.memory_baseline + self.checkpoints.size());
        let limit = self.options.max_heap.saturating_mul(HOST_BYTES_PER_HEAP_BYTE).max(MODEST);
        Watch { interrupt, baseline, limit, allowance: baseline + MODEST }
    }

    /// What is replayed has fitted once. So only the host's refusal ends it, and only beside a second state or litter,
    /// unless the replay `goes_on` into code that has not run before.
    pub(super) fn watch_for_replay(&self, goes_on: bool) -> Watch {
        let watch = self.watch_for_work();
        match (goes_on, self.is_vacant && !watchdog::has_litter()) {
            (true, _) => Watch { baseline: watchdog::spent(), ..watch },
            (false, true) => Watch { allowance: u64::MAX, ..watch },
            (false, false) => Watch { limit: u64::MAX, ..watch },
        }
    }

    /// Frees what an earlier input left when it was interrupted, so that the next has its room.
    pub(super) fn sweep_litter(&self) {
        self.freeing(watchdog::sweep);
    }

    /// Lets Ctrl-C put off the rest of `work`, which only frees, and so never overruns.
    fn freeing(&self, work: impl FnOnce()) {
        _ = self.watch_for_work().over(work);
    }

    /// After an error, whatever `work` was changing must be rebuilt.
    pub(super) fn watched<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> Result<T, Box<Report>> {
        self.refill()?;
        self.under(self.watch_for_work(), work)
    }

    fn under<T>(&mut self, watch: Watch, work: impl FnOnce(&mut Self) -> T) -> Result<T, Box<Report>> {
        catch_panic(|| watch.over(|| work(self)))?.map_err(|overrun| self.state.report_overrun(overrun))
    }

    /// For `work` that changes nothing, so that an interrupt is dealt with once it is reported.
    pub(super) fn watched_reading<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> Result<T, Box<Report>> {
        let read = self.refill().and_then(|()| {
            let mut watch = self.watch_for_work();
            watch.allowance = watch.allowance.max(watchdog::spent() + READING_ALLOWANCE);
            self.under(watch, work)
        });
        read.inspect_err(|_| self.clear_interrupt())
    }

    pub(super) fn reports_of(&mut self, failure: &Failure) -> Vec<Report> {
        self.under(self.watch_for_work(), |it| it.state.report_failure(failure)).unwrap_or_else(|error| vec![*error])
    }

    /// For a look that is no input's, and so is not interrupted.
    pub(super) fn within_memory<T>(&self, look: impl FnOnce() -> T) -> Result<T, Box<Report>> {
        let watch = Watch { interrupt: Default::default(), ..self.watch_for_work() };
        catch_panic(|| watch.over(look))?.map_err(|overrun| self.state.report_overrun(overrun))
    }

    /// A listener may draw the outcome's view, which for a huge heap is long work too.
    pub(super) fn hand_over(&mut self, mut recorder: Recorder<'_>) -> Outcome {
        let Recorder { outcome, listener, .. } = &mut recorder;
        if outcome.view.is_none() {
            listener.finished(outcome);
        } else if let Err(overrun) = self.watch_for_work().over(|| listener.finished(outcome)) {
            self.clear_interrupt();
            let error = self.state.report_overrun(overrun);
            outcome.view = None;
            outcome.fail([if error.kind == Kind::Limit {
                *error
            } else {
                Report::new(error.kind, "the view was not drawn")
            }]);
            listener.finished(outcome);
        }
        recorder.outcome
    }

    /// Gives up a large state before another is built, since the host may have no room for both.
    pub(super) fn make_room_for_state(&mut self) -> Result<(), Box<Report>> {
        if watchdog::spent().saturating_sub(self.watch_for_work().baseline) > MODEST { self.vacate() } else { Ok(()) }
    }

    fn refill(&mut self) -> Result<(), Box<Report>> {
        if !self.is_vacant {
            return Ok(());
        }
        self.sweep_litter();
        self.restore(self.journal.clone())
    }

    /// Puts an empty state in place of this one. The journal's is rebuilt when it is next needed.
    pub(super) fn vacate(&mut self) -> Result<(), Box<Report>> {
        // Starting a state runs a little code, which must not see the interrupt that may be the reason for this.
        let options = super::Options { interrupt: Default::default(), ..self.options.clone() };
        let mut empty = State::new(&self.journal, &options)?;
        mem::swap(&mut empty.engine.sources, &mut self.state.engine.sources);
        empty.engine.macros = self.journal.macros.clone();
        let given_up = mem::replace(&mut self.state, empty);
        (self.is_vacant, self.debugger.autopsy) = (true, None);
        self.freeing(|| watchdog::discard([given_up]));
        Ok(())
    }
}

/// The report of a fault that ends a replay, where it had not ended the input.
pub(super) fn cannot_replay(fault: &Fault) -> Box<Report> {
    Report::new(Kind::Limit, format!("the session cannot be replayed: {fault}")).into()
}
