//! The loop's side of threads: puts the running one away, and takes up another.
//!
//! The driver's frames are on the main thread, so whatever ends the process is handed to that thread to unwind.

use std::mem;
use std::rc::Rc;

use super::dispatch::Dispatcher;
use super::scheduler::{Parked, Standstill, Wait, endless_wait};
use super::thread::Next;
use crate::runtime::{Fault, Flow, ThreadId, Unwind, Word, WordValue};

impl Dispatcher<'_> {
    /// Runs one instruction. The schedule may end the turn before it, if other threads could tell the difference.
    ///
    /// Steps are counted here alone, so where the fuel runs out has no effect on the schedule.
    pub(super) fn execute_among_threads(&mut self) -> Next {
        if !mem::take(&mut self.thread.has_counted_step)
            && self.thread.is_at_shared_step()
            && self.machine.is_turn_over()
        {
            self.thread.has_counted_step = true;
            return self.park(Next::Execute, None);
        }
        self.execute_instruction()
    }

    /// Ends the running thread's turn. It does `next` when it runs again, or if it waits, learns how the wait ended.
    pub(super) fn park(&mut self, next: Next, wait: Option<Rc<Wait>>) -> Next {
        let process = self.machine.process;
        self.thread.next = next;
        let parked = Parked { thread: mem::take(self.thread), state: process.running.save(), wait };
        let mut scheduler = process.scheduler.borrow_mut();
        scheduler.waiting.extend(parked.wait.as_ref().map(|_| parked.state.thread));
        scheduler.queue.push_back(parked);
        drop(scheduler);
        self.give_out_turn()
    }

    /// The running thread's last frame has ended.
    pub(super) fn end_thread(&mut self, result: Flow<Word>) -> Next {
        let site = self.machine.site();
        self.machine.end_strand_of_thread();
        if result.is_err() {
            self.machine.keep_failed_locals();
        }
        self.machine.process.running.thread.set(ThreadId::NONE);
        let Err(unwind) = result else { return self.give_out_turn() };
        let next = self.fail_main_thread(unwind);
        self.machine.process.running.site.set(site);
        next
    }

    fn give_out_turn(&mut self) -> Next {
        let (place, end) = match self.machine.next_turn() {
            Ok(turn) => turn,
            Err(standstill) => return self.fail_at(standstill),
        };
        self.machine.announce_turn(place);
        match self.take_up(place) {
            Some(_) => Next::Deliver(Ok(end.to_word())),
            None => mem::take(&mut self.thread.next),
        }
    }

    fn fail_at(&mut self, standstill: Standstill) -> Next {
        let unwind = match standstill {
            Standstill::Deadlock => Fault::Deadlock(Box::new(self.machine.deadlock())).into(),
            Standstill::Endless => endless_wait(),
            Standstill::TimeIsUp => self.machine.end_for_time(),
        };
        self.take_up_main_thread();
        self.fail(unwind)
    }

    /// Has the main thread fail where it stands. The backtrace stays that of the thread where the failure began.
    pub(super) fn fail_main_thread(&mut self, unwind: Box<Unwind>) -> Next {
        self.take_up_main_thread();
        self.machine.mark_failing_stack();
        Next::Deliver(Err(unwind))
    }

    fn take_up_main_thread(&mut self) {
        let is_main = |parked: &Parked| parked.state.thread == ThreadId::MAIN;
        let place = self.machine.process.scheduler.borrow().queue.iter().position(is_main);
        place.and_then(|place| self.take_up(place));
    }

    /// Makes the thread at this place in the queue the running one, and gives what it was waiting for.
    fn take_up(&mut self, place: usize) -> Option<Rc<Wait>> {
        let process = self.machine.process;
        let mut scheduler = process.scheduler.borrow_mut();
        let Parked { thread, state, wait } = scheduler.queue.remove(place)?;
        scheduler.waiting.remove(&state.thread);
        scheduler.turns_given += 1;
        if state.thread == ThreadId::MAIN {
            scheduler.jumps_without_main = 0;
        }
        *self.thread = thread;
        process.running.restore(state);
        wait
    }
}
