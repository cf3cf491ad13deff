//! Traps: instructions that the tight loop leaves to the general path, which halts at them.
//!
//! A function is given its traps by linking it again, so code that has none runs at full speed. The new copy has the
//! same instructions and registers, and so takes the old one's place in the frames that are live.

use std::cell::Cell;
use std::hash::BuildHasher;
use std::rc::Rc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::code::Function;
use crate::vm::Machine;
use crate::vm::linked::Linked;
use crate::vm::request::Request;
use crate::vm::text::Code;
use crate::vm::thread::{Frame, Thread};

#[derive(Default)]
pub(in crate::vm) struct Traps {
    /// The key of the choice in force. Zero chooses no traps, and is what new code starts with.
    key: Cell<u64>,
    pub has_new_code: Cell<bool>,
    /// How many definitions have been asked about under that key.
    definitions_asked: Cell<usize>,
    /// Forks share their code, and may mean different choices by one key. So each mixes its own number into its keys.
    lineage: u64,
}

impl Traps {
    pub fn fork(&self) -> Self {
        static FORKS: AtomicU64 = AtomicU64::new(1);
        let (key, has_new_code) = (self.key.clone(), self.has_new_code.clone());
        Self { key, has_new_code, definitions_asked: Cell::new(0), lineage: FORKS.fetch_add(1, Relaxed) }
    }

    pub fn are_set(&self) -> bool {
        self.key.get() != 0
    }
}

impl Machine<'_> {
    /// Gives each function the traps that `choose` lists, in order. A function that was last asked about under the same
    /// `key` is passed over. The thread must be halted, and [`Self::halt_for`] must follow.
    pub fn set_traps(&self, key: u64, mut choose: impl FnMut(&Rc<Function>) -> Vec<usize>) {
        let process = self.process;
        let key = if key == 0 { 0 } else { FxBuildHasher.hash_one((key, process.debugger.traps.lineage)) | 1 };
        let has_new_code = process.debugger.traps.has_new_code.take();
        let is_same = process.debugger.traps.key.replace(key) == key;
        if is_same && (key == 0 || !has_new_code) {
            return;
        }
        let asked = process.debugger.traps.definitions_asked.replace(process.text.borrow().definitions.len());
        // The old copy is kept, so that its address is not reused while it is a key.
        let mut copies = FxHashMap::<*const Linked, [Rc<Linked>; 2]>::default();
        let mut arm = |code: &mut Rc<Linked>| {
            if code.trap_key.get() != key && !copies.contains_key(&Rc::as_ptr(code)) {
                let traps = choose(&code.function);
                if traps == code.traps {
                    return code.trap_key.set(key);
                }
                let copy =
                    Linked::new(Rc::clone(&code.function), code.registers.clone(), traps, &process.text.borrow());
                copy.trap_key.set(key);
                copies.insert(Rc::as_ptr(code), [Rc::clone(code), Rc::new(copy)]);
            }
            if code.trap_key.get() != key {
                *code = Rc::clone(&copies[&Rc::as_ptr(code)][1]);
            }
        };
        let stale =
            process.text.borrow().interpreted_where(if is_same { asked } else { 0 }, |code| code.trap_key.get() != key);
        for (imp, mut code) in stale {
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
