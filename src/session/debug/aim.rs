//! Where a step is to end, worked out from the frame that it starts in.
//!
//! Steps go by lines, as LLDB's do. `next` and `finish` set traps only in the functions that are on the stack, so
//! whatever they pass over runs at full speed.

use std::hash::BuildHasher;
use std::ops::Range;
use std::rc::Rc;

use rustc_hash::FxBuildHasher;

use super::Motion;
use super::reason::Reason;
use crate::code::{Function, Instruction, Register, ResultUse};
use crate::compile::{FunctionScope, INPUT};
use crate::runtime::{Event, ThreadId, Topic};
use crate::session::engine::Value;
use crate::syntax::{SourceMap, Span};
use crate::vm::{FOREVER, LiveFrame, Machine, Position};

/// A step that leaves more frames than this at once is not followed further.
const FRAMES_FOLLOWED: usize = 256;

#[derive(Default)]
pub struct Aim {
    pub motion: Motion,
    /// `None` takes whichever thread comes first.
    thread: Option<ThreadId>,
    /// The other threads stand still.
    pub is_alone: bool,
    start: Option<Position>,
    /// The line that the step starts on, as offsets.
    line: Range<u32>,
    on_stack: Vec<Rc<Function>>,
    back: Option<Return>,
}

/// Where `finish` comes back to.
struct Return {
    to: Position,
    /// Where the result then is, with its type.
    result: Option<(Register, crate::compile::Type)>,
}

fn line_of(sources: &SourceMap, span: Span) -> Range<u32> {
    let Some(location) = sources.locate(span) else { return 0..0 };
    let (before, after) = location.text.split_at(location.range.start);
    let (back, on) = (before.rsplit('\n').next().unwrap_or_default(), after.split('\n').next().unwrap_or_default());
    span.start - back.len() as u32..span.start + on.len() as u32
}

fn position_of(frame: &LiveFrame) -> Option<Position> {
    frame.call.code.clone().map(|(function, pc)| Position { function, pc, depth: frame.depth })
}

impl Return {
    /// The claim of a result is passed too, since code that ran before it would spoil the handshake.
    fn of(frame: &LiveFrame, caller: &LiveFrame) -> Option<Self> {
        let Position { function, pc, depth } = position_of(caller).filter(|it| &*it.function.name != INPUT)?;
        let Instruction::Call { to, call } = function.instructions[pc] else { return None };
        let is_claimed = matches!(function.calls[call as usize].result, ResultUse::Claimed | ResultUse::ClaimedLate(_));
        let (pc, register) = match function.instructions[pc + 1] {
            Instruction::TakeStruct { to, .. } => (pc + 2, to),
            Instruction::Call { .. } if is_claimed => (pc + 2, to),
            _ => (pc + 1, to),
        };
        let ty = frame.call.code.as_ref().and_then(|(function, _)| FunctionScope::of(function)?.result.clone());
        let result = ty.filter(|ty| !ty.is_void() && caller.number == frame.number + 1).map(|ty| (register, ty));
        Some(Self { to: Position { function, pc, depth }, result })
    }
}

impl Aim {
    /// For `step INPUT`, which passes over the first line of the input at `span`.
    pub fn into_input(motion: Motion, span: Span, sources: &SourceMap) -> Self {
        let line = if matches!(motion, Motion::Continue | Motion::Onward) { 0..0 } else { line_of(sources, span) };
        Self { motion, line, ..Self::default() }
    }

    /// For a move from the selected frame of a stop.
    pub fn from_stop(motion: Motion, is_alone: bool, machine: &Machine<'_>, sources: &SourceMap) -> Self {
        let Some((thread, number)) = machine.selected_place().filter(|_| motion != Motion::Continue) else {
            return Self { motion, ..Self::default() };
        };
        let frames = machine.frames(thread, FRAMES_FOLLOWED, |own, _| own >= number);
        let caller = frames.iter().skip(1).find(|frame| frame.call.site != Span::default());
        let back = frames.first().zip(caller).filter(|_| motion == Motion::Finish);
        Self {
            motion,
            thread: Some(thread),
            is_alone,
            start: frames.first().and_then(position_of),
            line: frames.first().map_or(0..0, |frame| line_of(sources, frame.call.site)),
            on_stack: frames.iter().filter_map(|frame| Some(frame.call.code.clone()?.0)).collect(),
            back: back.and_then(|(frame, caller)| Return::of(frame, caller)),
        }
    }

    pub fn favoured(&self) -> Option<ThreadId> {
        self.thread.filter(|_| self.is_alone)
    }

    pub fn has_traps(&self) -> bool {
        matches!(self.motion, Motion::Next | Motion::Finish)
    }

    /// Among threads the step may end in any function, if its own thread finishes first.
    pub fn needs_every_instruction(&self, machine: &Machine<'_>) -> bool {
        self.motion != Motion::Continue && (!self.has_traps() || self.start.is_none() || machine.is_threaded())
    }

    pub fn topics(&self) -> &'static [Topic] {
        if self.motion == Motion::Runtime { &Topic::ALL } else { &[] }
    }

    /// Stands for what [`Self::traps`] chooses, so that steps through one function need not set them again.
    pub fn signature(&self) -> Option<u64> {
        let functions: Vec<_> = self.on_stack.iter().map(Rc::as_ptr).collect();
        let back = self.back.as_ref().map(|back| (Rc::as_ptr(&back.to.function), back.to.pc));
        let passes =
            |start: &&Position| start.function.statements.iter().any(|(pc, span)| self.passes(start, *pc, *span));
        let passed =
            || self.start.as_ref().filter(passes).map(|it| (Rc::as_ptr(&it.function), it.pc, self.line.clone()));
        self.has_traps().then(|| FxBuildHasher.hash_one((functions, back, passed())))
    }

    /// The other statements of the line that a move starts on are no stops.
    fn passes(&self, start: &Position, pc: usize, statement: Span) -> bool {
        self.line.contains(&statement.start) && start.pc != pc
    }

    pub fn trapped_functions(&self) -> &[Rc<Function>] {
        if self.has_traps() { &self.on_stack } else { &[] }
    }

    pub fn traps(&self, function: &Rc<Function>) -> Vec<usize> {
        if !self.trapped_functions().iter().any(|own| Rc::ptr_eq(own, function)) {
            return Vec::new();
        }
        let start = self.start.as_ref().filter(|start| Rc::ptr_eq(&start.function, function));
        let is_passed = |pc: usize, span: Span| start.is_some_and(|start| self.passes(start, pc, span));
        let back = self.back.iter().filter(|back| Rc::ptr_eq(&back.to.function, function)).map(|back| back.to.pc);
        function.statements.iter().filter(|(pc, span)| !is_passed(*pc, *span)).map(|(pc, _)| *pc).chain(back).collect()
    }

    fn is_own_thread(&self, machine: &Machine<'_>) -> bool {
        self.thread.is_none_or(|thread| thread == machine.current_thread())
    }

    pub fn at_instruction(&self, machine: &Machine<'_>) -> Option<Reason> {
        if self.motion == Motion::Continue {
            return None;
        }
        let Position { function, pc, depth } = machine.position()?;
        let statement = function.statement_before(pc).filter(|(start, _)| *start == pc).map(|(_, span)| span);
        if !self.is_own_thread(machine) {
            let finished = self.thread.filter(|thread| statement.is_some() && machine.has_finished(*thread));
            return finished.map(Reason::Finished);
        }
        let is_in = |it: &Position| it.depth == depth && Rc::ptr_eq(&it.function, &function);
        if let Some(Return { result, .. }) = self.back.as_ref().filter(|back| is_in(&back.to) && back.to.pc == pc) {
            let frame = machine.frame(machine.current_thread(), 0)?;
            let value =
                |(register, ty): (Register, _)| Some(Value { word: machine.register_of(&frame, register)?, ty });
            return Some(Reason::Returned(result.clone().and_then(value)));
        }
        if self.motion == Motion::Instruction {
            return access(&function, pc).map(Reason::Access);
        }
        let is_on_first_line = self.line.contains(&statement?.start);
        let has_arrived = match (&self.start, self.motion) {
            (None, _) => !(is_on_first_line && &*function.name == INPUT),
            (Some(start), _) if is_in(start) && is_on_first_line && start.pc != pc => false,
            (Some(start), Motion::Next) => depth <= start.depth,
            (Some(start), Motion::Finish) => depth < start.depth,
            _ => true,
        };
        has_arrived.then_some(Reason::Step)
    }

    /// A thread that is stepped alone stops where only another could let it go on.
    pub fn at_turn(&self, machine: &Machine<'_>) -> Option<Reason> {
        let thread = self.favoured()?;
        if thread != machine.current_thread() {
            return (!machine.is_alive(thread)).then_some(Reason::Finished(thread));
        }
        machine.pending_wait().filter(|wait| wait.is_idle || wait.deadline == FOREVER).map(Reason::Blocked)
    }

    /// Whether `step --runtime` stops for the event. What the library's own methods do inside is passed over.
    pub fn stops_for(&self, event: &Event, machine: &Machine<'_>) -> bool {
        use Event::{
            Autorelease, DeallocEnded, Lookup, PoolPop, PoolPush, Release, Retain, ReturnClaimed, Returned,
            SideTableTransfer, StoreStrong, StoreWeak, Switch, WeakDestroyed,
        };
        match event {
            _ if self.motion != Motion::Runtime || !self.is_own_thread(machine) => false,
            Returned | Lookup { .. } | Switch { .. } | DeallocEnded { .. } | PoolPush | PoolPop => false,
            Retain { .. } | Release { .. } | Autorelease { .. } | ReturnClaimed { .. } => false,
            SideTableTransfer { .. } | StoreStrong { .. } | StoreWeak { .. } | WeakDestroyed { .. } => false,
            Event::Step { .. } => true,
            _ => {
                let frames = machine.frames(machine.current_thread(), FRAMES_FOLLOWED, |_, _| true);
                frames.iter().take_while(|frame| frame.call.code.is_none()).all(|it| is_runtime(&it.call.function))
            }
        }
    }
}

/// Whether a function of the library is objc4's, and not Foundation's.
fn is_runtime(name: &str) -> bool {
    let root_method = name.get(1..).and_then(|rest| rest.strip_prefix("[NSObject "));
    let prefixes = ["objc", "class_", "object_", "method_", "_objc", "_Block", "__forwarding"];
    root_method.is_some_and(|selector| !selector.contains("escription") && !selector.contains("Key"))
        || prefixes.iter().any(|prefix| name.starts_with(prefix))
}

/// What the instruction is about to do, if another thread could see it.
fn access(function: &Function, pc: usize) -> Option<String> {
    let name = |base, offset| {
        let named = function.place_names.iter().rfind(|(place, _)| *place == (base, offset)).map(|(_, name)| name);
        let variable = function.constants.iter().find_map(|(register, constant)| match constant {
            crate::code::Constant::Variable(symbol) if *register == base => Some(&symbol.name),
            _ => None,
        });
        named.or(variable).map_or("memory".into(), ToString::to_string)
    };
    Some(match *function.instructions.get(pc).filter(|_| function.scope.is_some())? {
        Instruction::Load { base, offset, .. } => format!("about to read {}", name(base, offset)),
        Instruction::Store { base, offset, .. } => format!("about to write {}", name(base, offset)),
        Instruction::Copy { .. } | Instruction::Clear { .. } => "about to write memory".into(),
        Instruction::Call { .. } => "about to make a call".into(),
        _ => return None,
    })
}
