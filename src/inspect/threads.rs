//! `threads`: each thread, queue, held lock and pending timer, and what it waits for.

use super::{Inspector, LockRow, QueueRow, ThreadRow, Threads, TimerRow};
use crate::library::concurrency::{held_locks, queue_summaries, thread_name, timer_summaries};
use crate::runtime::ThreadId;
use crate::vm::{SECOND, ThreadSummary};

impl Inspector<'_, '_> {
    pub fn threads(&self) -> Threads {
        let machine = self.machine;
        let mut threads: Vec<_> = machine.parked_threads().iter().map(|thread| self.parked_thread(thread)).collect();
        let (current, state) = (machine.current_thread(), if machine.is_stopped() { "stopped" } else { "running" });
        let frame = machine.frames(current, 1, |_, call| call.site != Default::default()).pop();
        let place = frame.and_then(|frame| self.place(frame.call.site));
        threads.push(ThreadRow { place, ..self.thread_row(current, state.into()) });
        threads.sort_by_key(|thread| thread.number);
        Threads {
            threads: self.cut(threads, |thread| thread),
            queues: self.cut(queue_summaries(machine), |queue| QueueRow {
                label: queue.label,
                kind: queue.kind,
                running_on: queue.running_on.iter().map(|thread| thread.0).collect(),
                waiting: queue.waiting,
                held_back: queue.held_back,
            }),
            locks: self.cut(held_locks(machine), |lock| LockRow {
                name: lock.name,
                holder: lock.holder.0,
                place: self.place(lock.site),
            }),
            timers: self.cut(timer_summaries(machine), |timer| TimerRow {
                what: timer.what,
                due_in: (i128::from(timer.due) - i128::from(machine.now())) as f64 / SECOND as f64,
                waits_for: timer.waits_for,
            }),
        }
    }

    fn thread_row(&self, thread: ThreadId, state: String) -> ThreadRow {
        let name = thread_name(self.machine, thread).filter(|name| !name.is_empty());
        ThreadRow { number: thread.0, name, state, waits_for: None, place: None }
    }

    fn parked_thread(&self, thread: &ThreadSummary) -> ThreadRow {
        let wait = thread.wait.as_ref().filter(|wait| !(wait.is_over)(self.machine));
        let state = wait.map_or("ready".into(), |wait| format!("waits {}", wait.description));
        ThreadRow {
            waits_for: wait.and_then(|wait| wait.holder.as_ref()?(self.machine)).map(|holder| holder.0),
            place: thread.backtrace.iter().find_map(|frame| self.place(frame.site)),
            ..self.thread_row(thread.id, state)
        }
    }
}
