//! `threads`, and the lanes of a trace in which several threads take part.

use super::Style;
use super::page::Page;
use super::paint::{Tone, padded};
use super::table::{Cell, cell, number, toned};
use crate::inspect::{Cut, LockRow, Place, QueueRow, Step, ThreadRow, Threads, TimerRow};

/// With more threads than this, their numbers share one column.
const MAX_LANES: usize = 6;

fn thread_label(number: u32) -> String {
    if number == 1 { "main".into() } else { number.to_string() }
}

fn placed(place: Option<&Place>) -> Cell {
    cell(place.map(Place::to_string).unwrap_or_default())
}

impl Page<'_> {
    pub(super) fn threads(&mut self, Threads { threads, queues, locks, timers }: &Threads) {
        self.listed(["thread", "state", "at"], threads, |ThreadRow { number, name, state, waits_for, place }| {
            let holder = waits_for.map(|holder| format!("held by thread {}", thread_label(holder)));
            [
                toned(thread_label(*number), Tone::Title).and(name.as_deref().unwrap_or_default(), Tone::Plain),
                cell(state).and(holder.unwrap_or_default(), Tone::Caution),
                placed(place.as_ref()),
            ]
        });
        self.listed(["queue", "kind", "runs on", "waiting", "held back"], queues, |queue: &QueueRow| {
            let running_on: Vec<_> = queue.running_on.iter().copied().map(thread_label).collect();
            [
                toned(&queue.label, Tone::Title),
                cell(queue.kind),
                cell(running_on.join(", ")),
                number(queue.waiting),
                toned(queue.held_back.as_deref().unwrap_or_default(), Tone::Caution),
            ]
        });
        self.listed(["lock", "held by", "taken at"], locks, |LockRow { name, holder, place }| {
            [cell(name), cell(thread_label(*holder)), placed(place.as_ref())]
        });
        self.listed(["timer", "due", "waits for"], timers, |TimerRow { what, due_in, waits_for }| {
            [cell(what), cell(if *due_in > 0.0 { format!("in {due_in} s") } else { "now".into() }), cell(waits_for)]
        });
    }

    /// An empty list has no table.
    fn listed<T, const N: usize>(&mut self, headers: [&str; N], list: &Cut<T>, row: impl Fn(&T) -> [Cell; N]) {
        if list.total() > 0 {
            self.table(headers, list.items.iter().map(row));
            self.more(list);
        }
    }

    /// Each thread has a column of the margin, and its number stands there beside its own steps.
    pub(super) fn lanes(&mut self, steps: &Cut<Step>) {
        let mut threads: Vec<u32> = steps.items.iter().map(|step| step.thread.unwrap_or(1)).collect();
        threads.sort_unstable();
        threads.dedup();
        let widest = threads.iter().map(|thread| thread_label(*thread).len()).max().unwrap_or(0);
        let margin = |running: u32| match threads.len() {
            ..=MAX_LANES => threads.iter().map(|thread| lane(*thread, running)).collect::<String>() + " ",
            _ => padded(&thread_label(running), widest + 2),
        };
        for turn in steps.items.chunk_by(|a, b| a.thread == b.thread) {
            let margin = margin(turn[0].thread.unwrap_or(1));
            let style = Style { width: self.style.width.saturating_sub(margin.chars().count()), ..*self.style };
            let mut page = Page::new(&style);
            page.steps(&Cut::of(turn, turn.len(), |step| Step { thread: None, ..step.clone() }));
            let margin = self.paint(&margin, Tone::Faint);
            page.finish().lines().for_each(|line| self.line(&format!("{margin}{line}")));
        }
        self.more(steps);
    }
}

fn lane(thread: u32, running: u32) -> String {
    let label = thread_label(thread);
    padded(if thread == running { &label } else { "┊" }, label.len() + 1)
}
