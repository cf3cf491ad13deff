//! Traps: instructions that the tight loop leaves to the general path, which halts at them.
//!
//! A function is given its traps by linking it again, so code that has none runs at full speed. The new copy has the
//! same instructions and registers, and so takes the old one's place in the frames that are live.

use std::cell::{Cell, RefMut};
use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::code::Function;
use crate::runtime::Imp;
use crate::vm::Machine;
use crate::vm::fork::Table;
use crate::vm::linked::Linked;
use crate::vm::request::Request;
use crate::vm::text::Code;
use crate::vm::thread::{Frame, Thread};

#[derive(Clone, Default)]
pub(in crate::vm) struct Traps {
    pub are_set: Cell<bool>,
    pub has_new_code: Cell<bool>,
    /// Functions may have been linked again, so a thread's recent cache hits may lead to old copies.
    pub have_moved: Cell<bool>,
}

impl Machine<'_> {
    /// [`Self::state`] for the debugger, which sees the machine only while no code runs.
    pub fn debugger_state<T: Table>(&self) -> RefMut<'_, T> {
        self.process.tables.get_or_default().borrow_mut()
    }

    /// Whether any code has been linked since this was last asked. New code has no traps.
    pub fn take_has_new_code(&self) -> bool {
        self.process.debugger.traps.has_new_code.take()
    }

    /// Gives the traps that `choose` lists, in order, to the `stale` functions and to all code that is running or about to.
    /// The thread must be halted, and [`Self::halt_for`] must follow.
    pub fn set_traps(&self, are_any: bool, stale: &[Imp], mut choose: impl FnMut(&Rc<Function>) -> Vec<usize>) {
        let process = self.process;
        process.debugger.traps.are_set.set(are_any);
        process.debugger.traps.have_moved.set(true);
        // The old copy is kept, so that its address is not reused while it is a key.
        let mut copies = FxHashMap::<*const Linked, [Rc<Linked>; 2]>::default();
        let mut arm = |code: &mut Rc<Linked>| {
            let [_, armed] = copies.entry(Rc::as_ptr(code)).or_insert_with(|| {
                let (Linked { function, registers, .. }, traps) = (&**code, choose(&code.function));
                let link = |traps| Linked::new(Rc::clone(function), registers.clone(), traps, &process.text.borrow());
                [Rc::clone(code), if traps == code.traps { Rc::clone(code) } else { Rc::new(link(traps)) }]
            });
            *code = Rc::clone(armed);
        };
        for &imp in stale {
            let Some(mut code) = process.text.borrow().interpreted_at(imp) else { continue };
            arm(&mut code);
            process.text.borrow_mut().replace(imp, Code::Interpreted(code));
        }
        let mut request = process.mailbox.request.take();
        if let Some(Request::Run(code)) = &mut request {
            arm(code);
        }
        process.mailbox.request.set(request);
        let mut arm_frames = |thread: &mut Thread| {
            for frame in &mut thread.frames {
                if let Frame::Code(frame) = frame {
                    arm(&mut frame.code);
                }
            }
        };
        process.debugger.halted.borrow_mut().iter_mut().for_each(&mut arm_frames);
        process.scheduler.borrow_mut().queue.iter_mut().for_each(|parked| arm_frames(&mut parked.thread));
    }
}
