//! Watches one leg for a set of breakpoints, and counts how often each is reached. It evaluates no condition.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::breakpoint::{Breakpoint, EventKind, Site, Target, Watched, name_matches};
use super::breakpoints::Breakpoints;
use crate::code::Function;
use crate::compile::{FunctionScope, Type};
use crate::inspect::Shown;
use crate::runtime::{Address, Class, ClassOrigin, Event, Id, NIL, ThreadId, Topic, Word};
use crate::session::engine::Scene;
use crate::session::views::inspector;
use crate::syntax::SourceMap;
use crate::syntax::ast::Name;
use crate::vm::{Halt, Machine, PendingCall};

pub struct Hit {
    pub breakpoint: Rc<Breakpoint>,
    /// From 1, within the leg.
    pub count: u64,
    pub detail: Detail,
}

pub enum Detail {
    None,
    Event(Event),
    /// The library function that is about to be called.
    Call(Name),
    Thrown(Id),
    Change {
        old: Shown,
        new: Shown,
        finished_call: Option<Name>,
    },
    Freed(Address),
}

/// A function's sites, in order, each with its breakpoint. The function is kept so that its address stays its own.
type Sites = (Rc<Function>, Rc<[(Site, Rc<Breakpoint>)]>);

#[derive(Default)]
pub struct Lookout {
    pub all: Breakpoints,
    /// Those of them that a turn or an event may concern.
    polled: Vec<Rc<Breakpoint>>,
    counts: FxHashMap<*const Breakpoint, u64>,
    sites: FxHashMap<*const Function, Sites>,
    /// The threads that are jumping back to a breakpoint at the start of their function.
    looping: FxHashSet<(ThreadId, *const Breakpoint)>,
    pub needs_every_turn: bool,
    /// What each watchpoint last saw. Freed memory counts as watched, with no bytes.
    seen: Vec<Option<(Vec<u8>, Shown)>>,
    /// The library function that the last turn was about to call.
    last_call: Option<Name>,
    /// The associations that are being set. Each stops once its value is in the table.
    sets: Vec<Event>,
}

impl Lookout {
    pub fn new(all: Breakpoints, machine: &Machine<'_>, scene: &Scene<'_>) -> Self {
        let polled: Vec<_> = all.unfiled().cloned().collect();
        let (needs_every_turn, seen) = (polled.iter().any(|it| it.needs_every_turn()), vec![None; polled.len()]);
        let mut lookout = Self { all, polled, needs_every_turn, seen, ..Self::default() };
        for index in 0..lookout.polled.len() {
            lookout.poll(index, machine, scene);
        }
        lookout
    }

    /// Keeps the sites that the leg before has worked out, if its breakpoints were the same.
    pub fn follow(&mut self, earlier: Self) {
        if earlier.all.keys_that_differ(&self.all).next().is_none() {
            self.sites = earlier.sites;
        }
    }

    pub fn topics(&self) -> impl Iterator<Item = Topic> {
        self.polled.iter().filter_map(|it| it.topic())
    }

    pub fn needs_failures(&self) -> bool {
        self.polled.iter().any(|it| matches!(it.target, Target::Event(EventKind::Throw, _)))
    }

    pub fn sites(&mut self, function: &Rc<Function>, sources: &SourceMap) -> Rc<[(Site, Rc<Breakpoint>)]> {
        let (_, sites) = self.sites.entry(Rc::as_ptr(function)).or_insert_with(|| {
            let mut sites = Vec::new();
            for (serial, breakpoint) in self.all.candidates(function, sources) {
                sites.extend(breakpoint.sites(function, sources).into_iter().map(|site| (site, serial, breakpoint)));
            }
            sites.sort_by_key(|(site, serial, _)| (site.pc, *serial));
            (Rc::clone(function), sites.into_iter().map(|(site, _, it)| (site, Rc::clone(it))).collect())
        });
        Rc::clone(sites)
    }

    fn hit(&mut self, breakpoint: Rc<Breakpoint>, detail: Detail) -> Hit {
        let count = self.counts.entry(Rc::as_ptr(&breakpoint)).or_default();
        *count += 1;
        Hit { breakpoint, count: *count, detail }
    }

    pub fn at_halt(&mut self, halt: Halt, machine: &Machine<'_>, scene: &Scene<'_>) -> Vec<Hit> {
        if self.all.is_empty() {
            return Vec::new();
        }
        if halt == Halt::Instruction {
            return self.at_instruction(machine, scene.sources);
        }
        let call = self.needs_every_turn.then(|| machine.pending_library_call()).flatten();
        let thrown = matches!(halt, Halt::Failure(_)).then(|| machine.pending_exception()).flatten();
        let mut hits = Vec::new();
        for index in 0..self.polled.len() {
            let detail = match &self.polled[index].target {
                Target::Named { glob, reaches_library: true } => {
                    call.as_ref().filter(|call| is_called(glob, call, machine)).map(|it| Detail::Call(it.name.clone()))
                }
                Target::Event(EventKind::Forward, subject) => {
                    let forwarded = call.as_ref().filter(|call| call.imp == machine.rt.forward_imp());
                    let forwarded =
                        forwarded.filter(|it| subject.is_none() || concerns(machine, *subject, it.receiver, None));
                    forwarded.map(|&PendingCall { receiver, selector, .. }| {
                        let class = machine.rt.class_of(receiver).unwrap_or_default();
                        Detail::Event(Event::Send { receiver, class, selector, is_super: false })
                    })
                }
                Target::Event(EventKind::Throw, subject) => {
                    thrown.filter(|it| subject.is_none() || concerns(machine, *subject, *it, None)).map(Detail::Thrown)
                }
                _ => self.poll(index, machine, scene),
            };
            hits.extend(detail.map(|detail| self.hit(Rc::clone(&self.polled[index]), detail)));
        }
        self.last_call = call.map(|call| call.name);
        hits
    }

    fn at_instruction(&mut self, machine: &Machine<'_>, sources: &SourceMap) -> Vec<Hit> {
        let Some(position) = machine.position() else { return Vec::new() };
        let mut hits = Vec::new();
        let sites = self.sites(&position.function, sources);
        let from_here = &sites[sites.partition_point(|(site, _)| site.pc < position.pc)..];
        for (site, breakpoint) in from_here.iter().take_while(|(site, _)| site.pc == position.pc) {
            let key = (machine.current_thread(), Rc::as_ptr(breakpoint));
            if site.is_loop_end {
                self.looping.insert(key);
            } else if self.looping.is_empty() || !self.looping.remove(&key) {
                hits.push(self.hit(Rc::clone(breakpoint), Detail::None));
            }
        }
        hits
    }

    /// Looks at what a watchpoint watches. Memory that comes into being or goes away has not been written to.
    fn poll(&mut self, index: usize, machine: &Machine<'_>, scene: &Scene<'_>) -> Option<Detail> {
        let (watched, ty) = match &self.polled[index].target {
            Target::Watch(watched, ty) => (watched, ty),
            Target::Freed(address) if machine.rt.memory.is_freed(*address) => {
                return self.seen[index].take().map(|_| Detail::Freed(*address));
            }
            Target::Freed(_) => {
                self.seen[index].get_or_insert_with(|| (Vec::new(), Shown::Text("".into())));
                return None;
            }
            _ => return None,
        };
        let now = read(watched, ty, machine, scene.sources);
        if now.as_ref().map(|(bytes, _)| bytes) == self.seen[index].as_ref().map(|(bytes, _)| bytes) {
            return None;
        }
        let now = now.map(|(bytes, word)| (bytes, inspector(machine, scene).value(word, ty, None)));
        let (_, old) = std::mem::replace(&mut self.seen[index], now.clone())?;
        Some(Detail::Change { old, new: now?.1, finished_call: self.last_call.clone() })
    }

    pub fn at_event(&mut self, event: &Event, machine: &Machine<'_>) -> Vec<Hit> {
        let Some((kind, event)) = self.classify(event) else { return Vec::new() };
        let (object, class) = match event {
            Event::DeallocBegan { object, class }
            | Event::Retain { object, class, .. }
            | Event::Release { object, class, .. } => (object, Some(class)),
            Event::Send { receiver: object, .. } | Event::AssociationSet { object, .. } => (object, None),
            Event::CacheChanged { class, .. } | Event::Initialize { class } => (class.into(), None),
            _ => (machine.peek_thread_locals().dying_objects().pop().unwrap_or(NIL), None),
        };
        let is_wanted = |subject: Option<Id>| match (kind, subject) {
            (EventKind::Assoc | EventKind::Weak, None) => true,
            // An instance stands for its class, which is what has a cache and is initialized.
            (EventKind::Cache | EventKind::Initialize, Some(instance)) if !machine.rt.is_class(instance) => {
                machine.rt.peek_class(instance) == Some(object.as_class())
            }
            _ => concerns(machine, subject, object, class),
        };
        let mut hits = Vec::new();
        for index in 0..self.polled.len() {
            if matches!(self.polled[index].target, Target::Event(own, subject) if own == kind && is_wanted(subject)) {
                hits.push(self.hit(Rc::clone(&self.polled[index]), Detail::Event(event.clone())));
            }
        }
        hits
    }

    /// The kind of breakpoint that the event is for, and the event that best tells it.
    fn classify(&mut self, event: &Event) -> Option<(EventKind, Event)> {
        let kind = match *event {
            Event::DeallocBegan { .. } => EventKind::Dealloc,
            Event::Retain { .. } => EventKind::Retain,
            Event::Release { .. } => EventKind::Release,
            Event::WeakCleared { .. } => EventKind::Weak,
            Event::CacheChanged { .. } => EventKind::Cache,
            Event::Initialize { .. } => EventKind::Initialize,
            Event::Send { .. } => EventKind::Send,
            Event::AssociationSet { .. } => {
                self.sets.push(event.clone());
                return None;
            }
            Event::AssociationsUnlocked => return Some((EventKind::Assoc, self.sets.pop()?)),
            _ => return None,
        };
        Some((kind, event.clone()))
    }
}

/// A private class of a cluster answers to the names of the public classes above it.
fn is_called(glob: &str, call: &PendingCall, machine: &Machine<'_>) -> bool {
    let rt = machine.rt;
    let as_method_of = |class: Class| format!("-[{} {}]", rt.class_name(class), rt.selector_name(call.selector));
    let classes = || rt.class_of(call.receiver).and_then(|class| rt.ancestry(class)).unwrap_or_default().into_iter();
    name_matches(glob, &call.name)
        || (call.name.starts_with("-[_") && classes().any(|class| name_matches(glob, &as_method_of(class))))
}

/// Whether `object` is the subject, or is or belongs to a class that descends from it. With no subject, whether it is
/// the program's own business: the library's strings and arrays come and go all the time.
fn concerns(machine: &Machine<'_>, subject: Option<Id>, object: Id, known_class: Option<Class>) -> bool {
    let rt = machine.rt;
    let is_class = rt.is_class(object);
    let class = if is_class { rt.nonmeta_class(object.as_class()).ok() } else { known_class.or(rt.peek_class(object)) };
    match (subject, class) {
        (Some(subject), _) if subject == object => true,
        (Some(subject), Some(class)) => {
            rt.is_class(subject) && rt.inherits_from(class, subject.as_class()).unwrap_or(false)
        }
        (None, Some(class)) => {
            rt.class_origin(class) != Some(ClassOrigin::System) || (!is_class && rt.class_name(class) == "NSObject")
        }
        (_, None) => false,
    }
}

/// The watched bytes, and the value as the inspector takes it.
fn read(watched: &Watched, ty: &Type, machine: &Machine<'_>, sources: &SourceMap) -> Option<(Vec<u8>, Word)> {
    let word = match (watched, ty.scalar()) {
        (Watched::Memory(address), Some(scalar)) => scalar.loaded(machine.rt.memory.peek(*address, scalar.size())?),
        (Watched::Memory(address), None) => {
            return Some((machine.rt.memory.read(*address, ty.size()).ok()?, address.0));
        }
        (Watched::Register { thread, depth, body, register }, _) => {
            let frame = machine.frame_at_depth(*thread, *depth)?;
            FunctionScope::of(&frame.call.code.as_ref()?.0).filter(|scope| sources.fingerprint(scope.body) == *body)?;
            machine.register_of(&frame, *register)?
        }
    };
    Some((word.to_le_bytes().into(), word))
}
