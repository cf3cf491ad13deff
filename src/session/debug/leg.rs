//! What the journal keeps of a run under the debugger: enough to end each leg again at the very same point.

use std::rc::Rc;

use super::{Breakpoint, Breakpoints, Focus};

/// An entry's part in a debugging session.
#[derive(Clone, Default)]
pub struct Debugging {
    /// It was entered at a stop, and so belongs to the input that was stopped.
    pub is_at_stop: bool,
    /// It had that input go on.
    pub is_move: bool,
    pub focus: Focus,
    /// The run that an input or a move began.
    pub leg: Leg,
}

#[derive(Clone, Default)]
pub struct Leg {
    /// Without this nothing stops: as in LLDB, an expression that is only looked at passes its breakpoints.
    pub is_attached: bool,
    pub motion: Motion,
    pub breakpoints: Breakpoints,
    /// `None` until it has ended.
    pub end: Option<End>,
    /// A condition has done more than read, so a replay must evaluate the conditions too.
    pub has_effects: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Motion {
    #[default]
    Continue,
    Step,
    Next,
    Finish,
    /// `step --runtime`.
    Runtime,
    /// `step --instruction`.
    Instruction,
    /// A step that has left an earlier input goes on to the first statement of the next.
    Onward,
}

#[derive(Clone)]
pub enum End {
    /// The input ended.
    Finished,
    /// Its motion or a debug trap ended it, and will do so again.
    Arrived,
    /// The breakpoint of this number was reached for the `count`th time in the leg, and its condition held.
    Hit { number: u32, count: u64 },
    /// Ctrl-C was noticed after this many slices. That is the same point only if the same instructions have traps.
    Paused { slices: u64 },
    /// Going back has cut the leg short, where `probe` is reached for the `count`th time.
    Cut { probe: Rc<Breakpoint>, count: u64 },
    /// It is cut short where the input's failure of this number begins.
    Failure(u64),
}

impl Leg {
    pub fn was_paused(&self) -> bool {
        matches!(self.end, Some(End::Paused { .. }))
    }

    /// Whether it has stopped at its input's first statement, with no breakpoint of the user's there.
    pub fn is_at_entry(&self) -> bool {
        matches!((self.motion, &self.end), (Motion::Onward, Some(End::Arrived)) | (_, Some(End::Hit { number: 0, .. })))
    }

    pub fn has_stopped(&self) -> bool {
        !matches!(self.end, None | Some(End::Finished))
    }
}
