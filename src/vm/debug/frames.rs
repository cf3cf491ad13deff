//! The frames of a halted or a parked thread, as a debugger reads them. They are numbered as in a backtrace.

use std::rc::Rc;

use crate::code::{Function, Register};
use crate::runtime::{ThreadId, Word};
use crate::span::Span;
use crate::vm::linked::Linked;
use crate::vm::thread::{Frame, Next, Thread};
use crate::vm::{BacktraceFrame, Machine};

/// Where the halted thread's top frame is.
pub struct Position {
    pub function: Rc<Function>,
    pub pc: usize,
    /// How many calls are in progress, this one included.
    pub depth: usize,
}

pub struct LiveFrame {
    pub thread: ThreadId,
    pub number: usize,
    pub depth: usize,
    pub call: BacktraceFrame,
    /// Its code, and where its registers start among the thread's. A frame of the library's has none.
    registers: Option<(Rc<Linked>, usize)>,
    /// The instruction that it is at has begun.
    pub is_waiting: bool,
}

impl Thread {
    /// The frames that a backtrace shows, innermost first, each with whether it waits for a result.
    pub(super) fn calls(&self) -> impl Iterator<Item = (&Frame, bool)> {
        let is_top_waiting = !matches!(self.next, Next::Execute | Next::Pass);
        let frames = self.frames.iter().rev().enumerate().filter(|(_, frame)| frame.is_call());
        frames.map(move |(place, frame)| (frame, place > 0 || is_top_waiting))
    }

    /// The registers of the frame that has this number in a backtrace. A frame of the library's has none.
    pub(super) fn registers_of(&mut self, number: usize) -> Option<&mut [Word]> {
        let frame = self.frames.iter().rev().filter(|frame| frame.is_call()).nth(number)?;
        let Frame::Code(frame) = frame else { return Some(&mut []) };
        let registers = &mut self.registers[frame.base..][..frame.code.registers.len()];
        frame.code.reach_all(registers);
        Some(registers)
    }
}

/// A frame that is about to begin a statement is at that statement. Generated code belongs to the one before it.
fn site_in(function: &Function, pc: usize, is_waiting: bool) -> Span {
    match (function.statement_before(pc), function.origins[pc].0) {
        (Some((start, statement)), own) if (start == pc && !is_waiting) || own == Span::default() => statement,
        (_, own) => own,
    }
}

impl Machine<'_> {
    pub fn position(&self) -> Option<Position> {
        let halted = self.process.debugger.halted.borrow();
        let Frame::Code(frame) = halted.as_ref()?.frames.last()? else { return None };
        Some(Position { function: Rc::clone(&frame.code.function), pc: frame.pc, depth: self.depth_of_calls() })
    }

    fn depth_of_calls(&self) -> usize {
        self.process.running.depth.get()
    }

    /// Lends the thread with its depth, if it is halted or parked.
    pub(super) fn with_thread<T>(&self, id: ThreadId, look: impl FnOnce(&mut Thread, usize) -> T) -> Option<T> {
        if id == self.current_thread() {
            let depth = self.process.debugger.set_aside.borrow().as_ref().map_or(self.depth_of_calls(), |it| it.depth);
            return self.process.debugger.halted.borrow_mut().as_mut().map(|thread| look(thread, depth));
        }
        let mut scheduler = self.process.scheduler.borrow_mut();
        let parked = scheduler.queue.iter_mut().find(|parked| parked.state.thread == id)?;
        Some(look(&mut parked.thread, parked.state.depth))
    }

    /// At most `limit` of the frames that `is_wanted` takes, by their number and their call, innermost first.
    pub fn frames(
        &self,
        id: ThreadId,
        limit: usize,
        mut is_wanted: impl FnMut(usize, &BacktraceFrame) -> bool,
    ) -> Vec<LiveFrame> {
        let frames = self.with_thread(id, |thread, depth| {
            let live = |(number, (frame, is_waiting)): (usize, (&Frame, bool))| {
                let mut call = frame.describe()?;
                call.site = call.code.as_ref().map_or(call.site, |(function, pc)| site_in(function, *pc, is_waiting));
                is_wanted(number, &call).then(|| {
                    let registers =
                        if let Frame::Code(it) = frame { Some((Rc::clone(&it.code), it.base)) } else { None };
                    LiveFrame { thread: id, number, depth: depth.saturating_sub(number), call, registers, is_waiting }
                })
            };
            thread.calls().enumerate().filter_map(live).take(limit).collect()
        });
        frames.unwrap_or_default()
    }

    /// The frame must still be live.
    pub fn register_of(&self, frame: &LiveFrame, register: Register) -> Option<Word> {
        let (code, base) = frame.registers.as_ref().filter(|(code, _)| register < code.function.registers)?;
        self.with_thread(frame.thread, |thread, _| {
            let registers = thread.registers.get_mut(*base..base + code.registers.len())?;
            code.reach(registers, register);
            Some(registers[register as usize])
        })?
    }

    pub fn frame(&self, thread: ThreadId, number: usize) -> Option<LiveFrame> {
        self.frames(thread, 1, |own, _| own == number).pop()
    }

    /// The frame that has this many calls under it, itself included.
    pub fn frame_at_depth(&self, thread: ThreadId, depth: usize) -> Option<LiveFrame> {
        self.frame(thread, self.with_thread(thread, |_, top| top.checked_sub(depth))??)
    }

    /// The running thread, then the others.
    pub fn thread_ids(&self) -> Vec<ThreadId> {
        let scheduler = self.process.scheduler.borrow();
        [self.current_thread()].into_iter().chain(scheduler.queue.iter().map(|parked| parked.state.thread)).collect()
    }

    /// Makes a frame the one whose registers an expression borrows.
    pub fn select_frame(&self, frame: Option<(ThreadId, usize)>) {
        self.process.debugger.selected.set(frame);
    }

    /// `None` unless a run is stopped.
    pub fn selected_place(&self) -> Option<(ThreadId, usize)> {
        self.process.debugger.selected.get().filter(|_| self.is_stopped())
    }

    pub fn selected_frame(&self) -> Option<LiveFrame> {
        self.selected_place().and_then(|(thread, number)| self.frame(thread, number))
    }
}
