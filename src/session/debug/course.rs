//! One input's whole run under the debugger: its legs, and at each stop whatever was entered there.
//!
//! The input's own engine is busy with that input, so code at a stop runs in a second engine on the same process. If
//! the input goes on, its engine takes over what the second has declared. If it stays stopped, the second is the session's.

use std::collections::VecDeque;
use std::rc::Rc;

use super::aim::Aim;
use super::pursuit::{Halted, Pursuit};
use super::reason::Reason;
use super::{Breakpoint, End, Leg};
use crate::files::Moment;
use crate::inspect::Cause;
use crate::runtime::Unwind;
use crate::session::engine::{Engine, Failure, Scene, Settings};
use crate::session::journal::{Action, Entry};
use crate::session::state::{Recorder, State, Stop};
use crate::session::views::{ViewState, inspector};
use crate::syntax::{Macros, Span};
use crate::vm::{Console, Guide, Halt, Machine, Verdict};

#[derive(Default)]
pub struct Course {
    pursuit: Pursuit,
    /// The input's text.
    span: Span,
    has_begun: bool,
    /// The entries that were made at the input's stops and are yet to be done again, each with its place in the timeline.
    visits: VecDeque<(usize, Rc<Entry>)>,
    pub search: Option<Search>,
    /// What has run live is being replayed in silence, until the request of the last move ends. The files then go
    /// back to this setting.
    pub catching_up: Option<Option<Moment>>,
    is_resuming: bool,
    second: Option<Box<State>>,
    frozen: Option<(Cause, Option<Span>)>,
    /// The number, within the input, of the failure that it ended in.
    pub fatal_failure: Option<u64>,
}

/// Looks for the last point before the present one at which a probe is reached.
#[derive(Clone)]
pub struct Search {
    pub probes: Vec<Rc<Breakpoint>>,
    /// The place in the timeline of the first input to look in.
    pub from: usize,
    pub takes_debug_traps: bool,
    /// The entry whose leg has it, and how that leg is to be cut short, if at all.
    pub found: Option<(usize, Option<End>)>,
}

/// What a stopped engine knows of its stop.
pub struct Suspension {
    pub cause: Cause,
    /// The place to show for the innermost frame, in place of its own.
    pub site: Option<Span>,
    pursuit: Pursuit,
}

impl Suspension {
    pub fn fork(&self) -> Self {
        let mut pursuit = Pursuit::default();
        pursuit.follow(&self.pursuit);
        Self { cause: self.cause.clone(), site: self.site, pursuit }
    }
}

/// The parts of a busy engine that a second is made from.
pub struct Original<'a> {
    pub scene: Scene<'a>,
    pub macros: &'a Macros,
    pub settings: &'a Settings,
}

pub enum Visitor<'a> {
    Ready(&'a mut State),
    /// Most halts run no code, so the second engine is made on first use.
    Later(Original<'a>, Option<Box<State>>),
}

impl Visitor<'_> {
    pub fn scene(&self) -> Scene<'_> {
        match self {
            Self::Ready(state) => state.engine.scene(),
            Self::Later(_, Some(state)) => state.engine.scene(),
            Self::Later(Original { scene, .. }, None) => Scene { ..*scene },
        }
    }

    pub fn state(&mut self, machine: &Machine<'_>) -> &mut State {
        match self {
            Self::Ready(state) => state,
            Self::Later(original, second) => second.get_or_insert_with(|| {
                Box::new(State { engine: Engine::second(original, machine), views: ViewState::default() })
            }),
        }
    }
}

pub struct Steering<'a> {
    course: &'a mut Course,
    visitor: Visitor<'a>,
}

impl Course {
    /// For the action at this place in the timeline, and the entries that were made at its stops.
    pub fn new(action: &Action, leg: Leg, entry: usize, visits: impl Iterator<Item = Rc<Entry>>) -> Self {
        let span = if let Action::Step { span, .. } = action { *span } else { Span::default() };
        Self { pursuit: Pursuit::new(leg, entry), span, visits: (entry + 1..).zip(visits).collect(), ..Self::default() }
    }

    pub fn steering<'a>(&'a mut self, original: Original<'a>) -> Steering<'a> {
        Steering { course: self, visitor: Visitor::Later(original, None) }
    }

    pub fn is_frozen(&self) -> bool {
        self.frozen.is_some()
    }

    /// The latest leg, as it has ended.
    pub fn leg(&self) -> Leg {
        let leg = self.pursuit.leg.clone();
        Leg { end: leg.end.or(Some(End::Finished)), ..leg }
    }

    pub fn note_fatal_failure(&mut self, number: u64) {
        self.fatal_failure.get_or_insert(number.saturating_sub(self.pursuit.failures_before));
    }

    fn suspension(&mut self) -> Option<Suspension> {
        let (cause, site) = self.frozen.take()?;
        let mut pursuit = std::mem::take(&mut self.pursuit);
        self.pursuit.leg = std::mem::take(&mut pursuit.leg);
        Some(Suspension { cause, site, pursuit })
    }

    fn probes(&self) -> Vec<Rc<Breakpoint>> {
        let search = self.search.as_ref().filter(|search| search.from <= self.pursuit.entry);
        search.map(|search| search.probes.clone()).unwrap_or_default()
    }

    fn has_move_left(&self) -> bool {
        self.visits.iter().any(|(_, entry)| entry.debugging.is_move)
    }

    /// The last stop is where the search starts from, so it is no find.
    fn note_find(&mut self, cut: Option<End>, reason: Option<&Reason>) {
        let is_last_stop = reason.is_some() && !self.has_move_left();
        let Some(search) = self.search.as_mut().filter(|_| !is_last_stop) else { return };
        if cut.is_some() || (search.takes_debug_traps && matches!(reason, Some(Reason::Trap))) {
            search.found = Some((self.pursuit.entry, cut));
        }
    }

    /// Does what was entered at this stop. Gives false if no move follows that.
    fn visit(&mut self, at: &mut Halted<'_, '_, '_>) -> bool {
        at.machine.begin_stop();
        let state = at.visitor.state(at.machine);
        if !self.visits.is_empty() {
            state.tell_findings(&mut Recorder::new("", &mut ()));
        }
        while let Some((index, entry)) = self.visits.pop_front() {
            state.engine.focus(entry.debugging.focus);
            if !self.is_resuming {
                state.engine.settings.files.rewind(Some(entry.moment));
            }
            if !entry.debugging.is_move {
                // Its failures were told when it was entered, and an interrupt stays set for the stopped run to see.
                entry.redo(state, Course::default(), &mut Recorder::new("", &mut ())).0.ok();
                continue;
            }
            let (leg, scene) = (entry.debugging.leg.clone(), state.engine.scene());
            let aim = Aim::from_stop(leg.motion, entry.debugging.focus.is_alone, at.machine, scene.sources);
            let earlier = std::mem::replace(&mut self.pursuit, Pursuit::new(leg, index));
            self.pursuit.follow(&earlier);
            self.pursuit.inherit_lookout(earlier);
            at.machine.end_stop();
            self.pursuit.set_off(aim, &self.probes(), at.machine, &scene);
            self.pursuit.set_traps(Halt::Request, at.machine, scene.sources);
            return true;
        }
        false
    }
}

impl Steering<'_> {
    /// Gives the second engine, if there is one and the input goes on.
    pub fn finish(self) -> Option<Box<State>> {
        let Visitor::Later(_, second) = self.visitor else { return None };
        if self.course.is_frozen() {
            self.course.second = second;
            return None;
        }
        second
    }
}

impl Guide for Steering<'_> {
    fn begin(&mut self, machine: &Machine<'_>) {
        let (course, scene) = (&mut *self.course, self.visitor.scene());
        if !std::mem::replace(&mut course.has_begun, true) {
            machine.rt.take_tapped();
            course.pursuit.failures_before = machine.failures_begun();
            let aim = Aim::into_input(course.pursuit.leg.motion, course.span, scene.sources);
            course.pursuit.set_off(aim, &course.probes(), machine, &scene);
        }
    }

    fn halted(&mut self, machine: &Machine<'_>, halt: Halt, console: &mut dyn Console) -> Verdict {
        let (course, at) = (&mut *self.course, &mut Halted { machine, visitor: &mut self.visitor, console });
        let (mut verdict, mut reason) = if course.is_resuming {
            course.visit(at);
            course.is_resuming = false;
            (Verdict::SetOff, course.pursuit.judge_pending(at))
        } else {
            course.pursuit.set_traps(halt, machine, at.visitor.scene().sources);
            let events = if machine.rt.is_tapped() { machine.rt.take_tapped() } else { Vec::new() };
            let cut = course.pursuit.probe(halt, &events, at);
            let reason = course.pursuit.judge(halt, events, at);
            course.note_find(cut, reason.as_ref());
            (Verdict::GoOn, reason)
        };
        while let Some(found) = reason {
            if !course.has_move_left() {
                machine.begin_stop();
                let cause = found.cause(&inspector(machine, &at.visitor.scene()), machine);
                course.frozen = Some((cause, found.site(machine)));
            }
            if !course.visit(at) {
                return Verdict::Freeze;
            }
            (verdict, reason) = (Verdict::SetOff, course.pursuit.judge_pending(at));
        }
        verdict
    }

    fn request_ended(&mut self, console: &mut dyn Console) {
        let course = &mut *self.course;
        if let Some(setting) = course.catching_up.take_if(|_| course.visits.is_empty())
            && let Visitor::Later(original, _) = &self.visitor
        {
            original.settings.files.rewind(setting);
            console.unmute();
        }
    }
}

impl State {
    /// Performs the action along `course`, and gives that back. If it stops, this becomes the state at that stop.
    pub fn follow(
        &mut self,
        action: &Action,
        course: Course,
        recorder: &mut Recorder<'_>,
    ) -> (Result<(), Stop>, Course) {
        if self.engine.is_stopped() {
            return (action.perform(self, recorder), course);
        }
        self.engine.course = course;
        let result = action.perform(self, recorder);
        let mut course = std::mem::take(&mut self.engine.course);
        let (Some(suspension), Some(second)) = (course.suspension(), course.second.take()) else {
            return (result, course);
        };
        let mut first = std::mem::replace(self, *second);
        self.engine.succeed(&mut first.engine);
        self.engine.suspension = Some(Box::new(suspension));
        // Whatever the input has drawn while it was being abandoned is only half of its answer.
        (recorder.outcome.view, recorder.outcome.trace) = (None, None);
        self.tell_findings(recorder);
        (Ok(()), course)
    }

    /// Does again what was entered at a stop. Gives false if it is a move that the live frames are not enough for.
    pub fn revisit(&mut self, index: usize, entry: &Rc<Entry>) -> bool {
        let mut unheard = ();
        let recorder = &mut Recorder::new("", &mut unheard);
        self.engine.focus(entry.debugging.focus);
        self.engine.settings.files.rewind(Some(entry.moment));
        if !entry.debugging.is_move {
            let (result, _) = entry.redo(self, Course::default(), recorder);
            return !matches!(result, Err(Stop::Engine(failure)) if failure.is_taken_back());
        }
        let has_stopped = matches!(self.resume(index, Rc::clone(entry), recorder), Ok(Some(_)));
        self.tell_findings(recorder);
        has_stopped
    }

    /// Makes the move from the live frames. Gives `None` if the run has come to need the input's own engine.
    pub fn resume(
        &mut self,
        index: usize,
        entry: Rc<Entry>,
        console: &mut dyn Console,
    ) -> Result<Option<Leg>, Failure> {
        let pursuit = self.engine.suspension.take().map(|it| it.pursuit).unwrap_or_default();
        let visits = [(index, entry)].into();
        let mut course = Course { pursuit, has_begun: true, visits, is_resuming: true, ..Course::default() };
        let mut vm = self.engine.second_vm();
        let reply = vm.resume(console, &mut Steering { course: &mut course, visitor: Visitor::Ready(self) });
        self.engine.suspension = course.suspension().map(Box::new);
        match reply {
            Some(Err(unwind)) if matches!(*unwind, Unwind::Interrupted) => Err(Failure::Interrupted),
            reply => Ok(reply.is_none().then(|| course.leg())),
        }
    }
}
