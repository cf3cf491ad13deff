//! Finds data races: two accesses to one place, of which one writes, and which [`order`](super::order) leaves unordered.
//!
//! The bad interleaving need not happen for a race to be found. Nothing here runs until a second thread exists. Only
//! the program's own accesses are checked, and those that the library makes in its name: the library's private state
//! counts as properly locked.

mod associations;
mod hooks;
mod shadow;
mod subject;

use rustc_hash::FxHashSet;

pub use hooks::LibraryCall;
pub use shadow::Action;

use super::Machine;
use super::process::Process;
use crate::runtime::{Address, Fault, Flow, Hazard, Id, Race, Region, STORE_MARKER, ThreadId, Unwind, WordState};
use crate::span::Span;
use shadow::{Access, Location, Shadow, WHOLE_WORD, words_of};

/// Only this many bytes at the start of a longer run are checked.
const LONGEST_RUN: u64 = 64 << 10;
const FORGETTING: &str =
    "the race detector's table is full, so it has forgotten the earlier accesses and may miss a race";

#[derive(Clone, Default)]
pub(super) struct Detector {
    shadow: Shadow,
    /// The pairs of sites that have had their warning, the lesser site first.
    warned: FxHashSet<[u64; 2]>,
    /// The pairs that have had their error since the app was last idle. The blocks that were queued behind the one that
    /// stopped do not each stop another input.
    stopped_at: FxHashSet<[u64; 2]>,
    warnings: Vec<Race>,
    /// The strong references that some thread is in the middle of storing to.
    stores_in_progress: Vec<(ThreadId, Address)>,
    /// A race between two such stores. They run on to their ends, so that the report can say what came of it.
    postponed: Option<Box<Race>>,
    /// The source whose reads are those of a debugger, which looks at a stopped app and races with nothing.
    inspected: Span,
}

impl Detector {
    /// Whether a race between these sites has yet to be reported, which it is taken to be from now on.
    fn is_news(&mut self, hazard: Hazard, sites: [u64; 2]) -> bool {
        if hazard == Hazard::Value { self.warned.insert(sites) } else { self.stopped_at.insert(sites) }
    }
}

impl Process {
    /// Makes way for a new local, which has nothing to do with those that had its address before.
    #[inline(never)]
    pub(super) fn forget_accesses_to(&self, start: Address, size: u64) {
        let shadow = &mut self.detector.borrow_mut().shadow;
        words_of(start, size).for_each(|(word, _)| shadow.forget(Location::Word(word)));
    }
}

impl Detector {
    /// How many places it keeps accesses of.
    pub fn len(&self) -> usize {
        self.shadow.len()
    }
}

impl Machine<'_> {
    /// Checks an access that the library makes to the program's memory.
    pub fn check_bytes(&mut self, start: Address, size: u64, action: Action) -> Flow<()> {
        self.check_run(start, size, action, false, self.site())
    }

    /// The same for an atomic property's accessor, which races only with a direct access to the ivar.
    pub fn check_atomic_slot(&mut self, slot: Address, action: Action) -> Flow<()> {
        self.check_run(slot, 8, action, true, self.site())
    }

    pub fn check_collection(&mut self, collection: Id, action: Action) -> Flow<()> {
        self.check(Location::Contents(collection), WHOLE_WORD, action, false, self.site())
    }

    /// Whether a release could free it. Tagged pointers, literals and classes survive any number of releases.
    pub fn is_mortal(&self, object: Id) -> bool {
        Region::of(object) == Region::Heap && !self.rt.is_tagged(object)
    }

    /// A store that involves no mortal object is as harmless as a scalar's, unless it goes by way of objc4's marker.
    pub fn action_of_strong_store(&self, slot: Address, new: Id, uses_marker: bool) -> Action {
        let old: Id = self.rt.memory.peek_as(slot).unwrap_or_default();
        let can_crash =
            self.is_mortal(old) || self.is_mortal(new) || old == STORE_MARKER || (uses_marker && !old.is_nil());
        if can_crash { Action::Replace } else { Action::Write }
    }

    /// Checks a nonatomic store to a strong reference, and runs its `steps`, between which threads may switch.
    pub async fn store_in_steps(
        &mut self,
        slot: Address,
        action: Action,
        steps: impl AsyncFnOnce(&mut Machine<'_>) -> Flow<()>,
    ) -> Flow<()> {
        let (store, detector) = ((self.current_thread(), slot), &self.process.detector);
        let is_overlapping = detector.borrow().stores_in_progress.iter().any(|it| it.1 == slot && *it != store);
        match self.check_bytes(slot, 8, action).map_err(|unwind| *unwind) {
            Err(Unwind::Fault(Fault::Race(race))) if is_overlapping => {
                detector.borrow_mut().postponed.get_or_insert(race);
            }
            checked => checked.map_err(Box::new)?,
        }
        detector.borrow_mut().stores_in_progress.push(store);
        let mut outcome = steps(self).await;
        if outcome.is_ok() && detector.borrow().postponed.is_some() {
            outcome = self.yield_turn().await;
        }
        detector.borrow_mut().stores_in_progress.retain(|it| *it != store);
        outcome.and_then(|()| self.raise_postponed_race())
    }

    /// Only the stores that race, and the `-dealloc`s that they set off, may run while their race is postponed.
    fn raise_postponed_race(&mut self) -> Flow<()> {
        if self.is_stopped() {
            return Ok(());
        }
        let Detector { postponed, stores_in_progress, .. } = &mut *self.process.detector.borrow_mut();
        let due = postponed.take_if(|_| stores_in_progress.iter().all(|it| it.0 != self.current_thread()));
        due.map_or(Ok(()), |race| Err(Fault::Race(race).into()))
    }

    /// A fault that comes while a race is postponed is that race's doing.
    pub(super) fn blame_postponed_race(&mut self, unwind: &mut Unwind) {
        if let Unwind::Fault(fault) = unwind
            && let Some(mut race) = self.process.detector.borrow_mut().postponed.take()
        {
            race.consequence = (!matches!(fault, Fault::Race(_))).then(|| fault.to_string());
            *fault = Fault::Race(race);
        }
    }

    /// Puts all that any thread has done so far before all that is still to come.
    pub fn forget_accesses(&mut self) {
        let detector = &mut *self.process.detector.borrow_mut();
        detector.shadow = Shadow::default();
        detector.stopped_at.clear();
    }

    /// Lets any thread read what has just been written here, as it may read the variables that a block has captured.
    #[inline]
    pub fn forget_accesses_to(&mut self, start: Address, size: u64) {
        if self.is_threaded() {
            self.process.forget_accesses_to(start, size);
        }
    }

    /// Exempts the reads that the session's own strand makes in this source, until the next call.
    pub fn exempt_reads_in(&self, source: Span) {
        self.process.detector.borrow_mut().inspected = source;
    }

    fn is_inspection(&self, site: Span) -> bool {
        let Span { start, end } = self.process.detector.borrow().inspected;
        (start..end).contains(&site.start) && self.process.running.strand.borrow().is_sessions_own()
    }

    /// The races that have not stopped the program, since this was last asked.
    pub fn take_race_warnings(&self) -> Vec<Race> {
        std::mem::take(&mut self.process.detector.borrow_mut().warnings)
    }

    /// An access that is about to fault is left to do so, and memory that cannot be written has no races.
    fn check_run(&mut self, start: Address, size: u64, action: Action, is_atomic: bool, site: Span) -> Flow<()> {
        if !self.is_threaded() || self.rt.memory.state(start) != WordState::Writable {
            return Ok(());
        }
        let mut words = words_of(start, size.min(LONGEST_RUN));
        words.try_for_each(|(word, bytes)| self.check(Location::Word(word), bytes, action, is_atomic, site))
    }

    fn check(&mut self, location: Location, bytes: u8, action: Action, is_atomic: bool, site: Span) -> Flow<()> {
        // The end of `+initialize` comes before every later message to the class, and a cached send makes no edge.
        if !self.is_threaded() || self.peek_thread_locals().is_initializing() || self.is_stopped() {
            return Ok(());
        }
        if action == Action::Read && self.is_inspection(site) {
            return Ok(());
        }
        let (later, earlier, has_room) = {
            let (strand, shadow) =
                (self.process.running.strand.borrow(), &mut self.process.detector.borrow_mut().shadow);
            let (epoch, thread, queue) = (strand.epoch, self.current_thread(), strand.queue.clone());
            let later = Access { action, is_atomic, bytes, epoch, site, thread, queue };
            let earlier = shadow.record(location, &later, &strand);
            (later, earlier, shadow.keep_within_bounds(&self.rt.memory))
        };
        if !has_room {
            self.note(FORGETTING);
        }
        earlier.map_or(Ok(()), |earlier| self.report_race(location, &earlier, &later))
    }

    #[cold]
    fn report_race(&mut self, location: Location, earlier: &Access, later: &Access) -> Flow<()> {
        let hazard = match location {
            Location::Contents(_) => Hazard::Collection,
            Location::Association(..) => Hazard::Association,
            Location::Word(_) if [earlier.action, later.action].contains(&Action::Replace) => Hazard::StrongReference,
            Location::Word(_) => Hazard::Value,
        };
        let mut sites = [earlier.site.to_bits(), later.site.to_bits()];
        sites.sort_unstable();
        if !self.process.detector.borrow_mut().is_news(hazard, sites) {
            return Ok(());
        }
        let subject = self.subject_at(location, earlier.bytes & later.bytes);
        let race = Race { subject, hazard, earlier: earlier.describe(), later: later.describe(), consequence: None };
        if hazard != Hazard::Value {
            return Err(Fault::Race(Box::new(race)).into());
        }
        self.process.detector.borrow_mut().warnings.push(race);
        Ok(())
    }
}
