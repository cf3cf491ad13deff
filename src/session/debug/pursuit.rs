//! One leg in progress: what the machine must halt for, and which halt ends the leg.
//!
//! A leg whose end is known is being replayed. It takes the same turns, but evaluates no condition that only reads.

use std::collections::VecDeque;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::aim::Aim;
use super::armed::Armed;
use super::course::Visitor;
use super::lookout::{Hit, Lookout};
use super::reason::Reason;
use super::{Breakpoint, Breakpoints, End, Focus, Leg, Motion};
use crate::code::{Function, Instruction};
use crate::runtime::{Class, Event, Topic};
use crate::session::engine::{Condition, Failure, Scene};
use crate::syntax::SourceMap;
use crate::vm::{Console, Halt, Halting, Machine};

/// A breakpoint, and the function and the instruction at which its condition has been compiled.
type ConditionSite = (*const Breakpoint, *const Function, usize);

/// The machine at a halt, with the means to run code there.
pub struct Halted<'a, 'm, 'v> {
    pub machine: &'a Machine<'m>,
    pub visitor: &'a mut Visitor<'v>,
    pub console: &'a mut dyn Console,
}

#[derive(Default)]
pub struct Pursuit {
    pub leg: Leg,
    /// The place in the timeline of the entry that began it.
    pub entry: usize,
    aim: Aim,
    own: Lookout,
    /// For the probe that the leg has been cut short at.
    cut: Lookout,
    /// For a search backwards, whose probes are only counted.
    probes: Lookout,
    topics: Vec<Topic>,
    /// Events that have happened, and have yet to be judged. Several may each be a stop at one halt.
    pub pending: VecDeque<Event>,
    sent_to: Class,
    conditions: FxHashMap<ConditionSite, (Option<Rc<Function>>, Condition)>,
    slices: u64,
    /// After how many slices Ctrl-C was noticed. The leg then ends at the program's next statement.
    pausing: Option<u64>,
    /// How many failures the process had before this input.
    pub failures_before: u64,
}

impl Pursuit {
    pub fn new(leg: Leg, entry: usize) -> Self {
        Self { leg, entry, ..Self::default() }
    }

    /// Makes the machine ready for the leg, but for its traps.
    pub fn set_off(&mut self, aim: Aim, probes: &[Rc<Breakpoint>], machine: &Machine<'_>, scene: &Scene<'_>) {
        let is_idle = self.is_idle();
        let lookout = |breakpoints| Lookout::new(breakpoints, machine, scene);
        let own = lookout(if is_idle { Breakpoints::default() } else { self.leg.breakpoints.clone() });
        let earlier = std::mem::replace(&mut self.own, own);
        self.own.follow(earlier);
        self.aim = aim;
        if is_idle {
            self.aim.motion = Motion::Continue;
        }
        if let Some(End::Cut { probe, .. }) = &self.leg.end {
            self.cut = lookout([Rc::clone(probe)].into_iter().collect());
        }
        // A probe's halts would use up fuel, and so move the point at which Ctrl-C was noticed.
        if self.leg.is_attached && !self.leg.was_paused() {
            self.probes = lookout(probes.iter().cloned().collect());
        }
        self.topics = self.own.topics().chain(self.aim.topics().iter().copied()).collect();
        let topics: Vec<_> = self.topics.iter().copied().chain(self.cut.topics()).chain(self.probes.topics()).collect();
        machine.rt.tap(&topics);
        self.tell_machine(machine);
    }

    /// Whether this is the replay of a leg in which no breakpoint stopped or changed anything.
    fn is_idle(&self) -> bool {
        matches!(self.leg.end, Some(End::Finished | End::Failure(_))) && !self.leg.has_effects
    }

    fn lookouts(&self) -> [&Lookout; 3] {
        [&self.own, &self.cut, &self.probes]
    }

    fn tell_machine(&self, machine: &Machine<'_>) {
        machine.halt_for(Halting {
            is_attached: self.leg.is_attached,
            every_instruction: self.pausing.is_some() || self.aim.needs_every_instruction(machine),
            every_turn: self.lookouts().iter().any(|it| it.needs_every_turn),
            failures: matches!(self.leg.end, Some(End::Failure(_)))
                || self.lookouts().iter().any(|it| it.needs_failures()),
            favoured: self.aim.favoured(),
        });
    }

    /// A leg that nothing can stop leaves the traps as they are, since the next input will most likely want them again.
    /// A replay passes any traps unharmed, and so sheds them only if it turns out to be long.
    pub fn set_traps(&mut self, halt: Halt, machine: &Machine<'_>, sources: &SourceMap) {
        let due = if self.is_idle() && self.probes.all.is_empty() { Halt::Slice } else { Halt::Request };
        if !self.leg.is_attached || halt != due {
            return;
        }
        let armed = Armed::new(self.lookouts().map(|it| it.all.clone()), &self.aim, machine);
        let has_traps = armed.has_traps();
        if let Some(stale) = armed.take_over(machine, sources) {
            machine.set_traps(has_traps, &stale, |function| self.traps(function, sources));
        }
        self.tell_machine(machine);
    }

    fn traps(&mut self, function: &Rc<Function>, sources: &SourceMap) -> Vec<usize> {
        let mut traps = self.aim.traps(function);
        for lookout in [&mut self.own, &mut self.cut, &mut self.probes] {
            traps.extend(lookout.sites(function, sources).iter().map(|(site, _)| site.pc));
        }
        traps.sort_unstable();
        traps.dedup();
        traps
    }

    /// Where the leg would be cut to end at this halt, if a probe is reached here and its condition holds.
    pub fn probe(&mut self, halt: Halt, events: &[(Topic, Event)], at: &mut Halted<'_, '_, '_>) -> Option<End> {
        let hits = all_hits(&mut self.probes, halt, events, at);
        let Hit { breakpoint, count, .. } =
            hits.into_iter().rfind(|hit| self.holds(&hit.breakpoint, at) != Ok(false))?;
        Some(End::Cut { probe: breakpoint, count })
    }

    /// Gives why the leg ends at this halt, if it does.
    pub fn judge(&mut self, halt: Halt, events: Vec<(Topic, Event)>, at: &mut Halted<'_, '_, '_>) -> Option<Reason> {
        let reached = all_hits(&mut self.cut, halt, &events, at);
        self.pending
            .extend(events.into_iter().filter(|(topic, _)| self.topics.contains(topic)).map(|(_, event)| event));
        let own = self.own.at_halt(halt, at.machine, &at.visitor.scene());
        match (&self.leg.end, halt) {
            (Some(End::Cut { count, .. }), _) if let Some(hit) = reached.into_iter().find(|it| it.count == *count) => {
                // What else has happened at this instant is part of this stop.
                self.pending.clear();
                return Some(Reason::Hit(hit, None));
            }
            (Some(End::Failure(own)), Halt::Failure(number)) if self.failures_before + own == number => {
                return Some(Reason::Fault);
            }
            _ => {}
        }
        if let Some(reason) = self.first_stop(own, at).or_else(|| self.judge_pending(at)) {
            return Some(reason);
        }
        let arrival = match halt {
            Halt::DebugTrap => Some(Reason::Trap),
            Halt::Instruction if self.pausing.is_some() => {
                return self.pause(at.machine).inspect(|_| at.console.paused());
            }
            Halt::Instruction => self.aim.at_instruction(at.machine),
            Halt::Request | Halt::Slice => {
                self.count_slice(at);
                self.aim.at_turn(at.machine)
            }
            Halt::Turn => self.aim.at_turn(at.machine),
            Halt::Failure(_) => None,
        };
        arrival.inspect(|_| _ = self.leg.end.get_or_insert(End::Arrived))
    }

    pub fn judge_pending(&mut self, at: &mut Halted<'_, '_, '_>) -> Option<Reason> {
        while let Some(event) = self.pending.pop_front() {
            if let Event::Send { class, .. } = event {
                self.sent_to = class;
            }
            let hits = self.own.at_event(&event, at.machine);
            if let Some(reason) = self.first_stop(hits, at) {
                return Some(reason);
            }
            if self.aim.stops_for(&event, at.machine) {
                self.leg.end.get_or_insert(End::Arrived);
                return Some(Reason::Event(event, self.sent_to));
            }
        }
        None
    }

    /// The leg that follows this one takes over what has happened and has not been told.
    pub fn follow(&mut self, earlier: &Self) {
        (self.pending, self.sent_to, self.failures_before) =
            (earlier.pending.clone(), earlier.sent_to, earlier.failures_before);
    }

    /// Keeps the earlier leg's lookout until this one sets off, since its sites may serve again.
    pub fn inherit_lookout(&mut self, earlier: Self) {
        self.own = earlier.own;
    }

    fn first_stop(&mut self, hits: Vec<Hit>, at: &mut Halted<'_, '_, '_>) -> Option<Reason> {
        for hit in hits {
            let (number, count) = (hit.breakpoint.number, hit.count);
            let is_replay = self.leg.end.is_some();
            let verdict = if is_replay && !self.leg.has_effects { Ok(false) } else { self.holds(&hit.breakpoint, at) };
            let is_recorded =
                matches!(self.leg.end, Some(End::Hit { number: n, count: c }) if (n, c) == (number, count));
            if is_recorded || (!is_replay && verdict != Ok(false)) {
                self.leg.end = Some(End::Hit { number, count });
                return Some(Reason::Hit(hit, verdict.err()));
            }
        }
        None
    }

    /// Evaluates the breakpoint's condition in the frame that a stop would select. An error is given in words.
    fn holds(&mut self, breakpoint: &Rc<Breakpoint>, at: &mut Halted<'_, '_, '_>) -> Result<bool, String> {
        let Some(expr) = &breakpoint.condition else { return Ok(true) };
        let here = at.machine.position().map(|it| (Rc::as_ptr(breakpoint), Rc::as_ptr(&it.function), it.pc));
        let known = here.and_then(|here| self.conditions.get(&here));
        if let Some(holds) = known.and_then(|(_, condition)| condition.holds_quickly(at.machine)) {
            return Ok(holds);
        }
        at.machine.begin_stop();
        let engine = &mut at.visitor.state(at.machine).engine;
        let (function, pc) = engine.focus(Focus::default()).unzip();
        let key = (Rc::as_ptr(breakpoint), function.as_ref().map_or(std::ptr::null(), Rc::as_ptr), pc.unwrap_or(0));
        let known = self.conditions.get(&key).map(|(_, condition)| Ok(condition.clone()));
        let verdict = known.unwrap_or_else(|| engine.prepare_condition(expr, at.console)).and_then(|condition| {
            self.leg.has_effects |= !condition.only_reads;
            self.conditions.entry(key).or_insert_with(|| (function, condition.clone()));
            engine.holds(condition, at.console)
        });
        at.machine.end_stop();
        match verdict {
            Ok(holds) => Ok(holds),
            // The run itself notices the interrupt in a moment.
            Err(Failure::Interrupted | Failure::Stopped) => Ok(false),
            Err(Failure::Rejected(errors)) => Err(errors.last().map(|it| it.message.clone()).unwrap_or_default()),
            Err(Failure::Fault { fault, .. }) => Err(fault.to_string()),
            Err(Failure::Exit(_)) => Err("it calls `exit`".into()),
        }
    }

    fn count_slice(&mut self, at: &mut Halted<'_, '_, '_>) {
        self.slices += 1;
        let is_asked = match self.leg.end {
            _ if self.pausing.is_some() => false,
            Some(End::Paused { slices }) => slices == self.slices,
            Some(_) => false,
            None => self.leg.is_attached && at.console.wants_to_pause(),
        };
        if is_asked {
            self.pausing = Some(self.slices);
            self.tell_machine(at.machine);
        }
    }

    /// A loop with no statement in it still has its jump.
    fn pause(&mut self, machine: &Machine<'_>) -> Option<Reason> {
        let (position, slices) = (machine.position()?, self.pausing?);
        let (start, _) = position.function.statement_before(position.pc).unwrap_or_default();
        let is_jump = matches!(position.function.instructions[position.pc], Instruction::Jump { .. });
        let is_written = position.function.origins[position.pc].0 != Default::default();
        (is_written && (start == position.pc || is_jump)).then(|| {
            self.leg.end = Some(End::Paused { slices });
            Reason::Pause
        })
    }
}

fn all_hits(lookout: &mut Lookout, halt: Halt, events: &[(Topic, Event)], at: &Halted<'_, '_, '_>) -> Vec<Hit> {
    if lookout.all.is_empty() {
        return Vec::new();
    }
    let mut hits: Vec<_> = events.iter().flat_map(|(_, event)| lookout.at_event(event, at.machine)).collect();
    hits.extend(lookout.at_halt(halt, at.machine, &at.visitor.scene()));
    hits
}
