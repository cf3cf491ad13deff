//! The reports of races and of deadlocks: who did what where, what can come of it, and the usual fix.

use super::Report;
use super::state::{Recorder, State};
use crate::report::{CYCLE_START, Kind, Label, RaceAccess, RaceDetails, Severity};
use crate::runtime::{Deadlock, Hazard, Race, RaceSubject, RacingAccess, Waiter};
use crate::syntax::Span;

/// A deadlock names this many of the threads that are stuck behind it.
const MAX_BYSTANDERS: usize = 4;

impl State {
    /// Tells of the races that did not stop the input, once for each pair of lines.
    pub fn report_race_warnings(&self, recorder: &mut Recorder<'_>) {
        for race in self.engine.look(|machine, _| machine.take_race_warnings()) {
            let report = self.report_race(&race);
            if recorder.outcome.diagnostics.iter().all(|earlier| !earlier.is_same_race(&report)) {
                recorder.listener.note(&report);
                recorder.outcome.diagnostics.push(report);
            }
        }
    }

    pub(super) fn report_race(&self, race: &Race) -> Report {
        let subject = self.name_subject(race);
        let accesses = [&race.earlier, &race.later].map(|access| RaceAccess {
            action: if access.is_write { "write" } else { "read" },
            thread: access.thread.0,
            queue: access.queue.clone(),
            place: self.place(access.site),
        });
        let label = |access: &RacingAccess, when: &str| {
            let text = format!("{when} {} by {}", verb(race.hazard, access), access.thread);
            Some(Label { text, place: self.place(access.site)? })
        };
        let mut notes = Vec::from_iter(queues(race));
        notes.push(format!("nothing puts these two in order, {}", danger(race)));
        if race.earlier.thread == race.later.thread {
            notes.push("one thread happened to run both this time, but on a Mac two can run them at once".into());
        }
        notes.extend(race.consequence.iter().map(|fault| format!("in this run the two did overlap: {fault}")));
        let severity = if race.hazard == Hazard::Value { Severity::Warning } else { Severity::Error };
        Report {
            place: self.place(race.later.site),
            labels: [label(&race.earlier, "first"), label(&race.later, "then")].into_iter().flatten().collect(),
            notes,
            help: Some(fix(race).into()),
            race: Some(Box::new(RaceDetails { severity, subject: subject.clone(), accesses })),
            ..Report::new(Kind::Race, format!("data race on {subject}"))
        }
    }

    fn name_subject(&self, race: &Race) -> String {
        let name = [race.earlier.site, race.later.site].into_iter().find_map(|site| self.variable_named_at(site));
        match (&race.subject, name) {
            (RaceSubject::BlockVariable, Some(name)) => format!("the __block variable `{name}`"),
            (RaceSubject::Local, Some(name)) => format!("the local variable `{name}`"),
            (subject, _) => subject.to_string(),
        }
    }

    /// The variable of an expression such as `n`, `++n` or `n += 2`. A call, or a use of a pointer, has none.
    fn variable_named_at(&self, site: Span) -> Option<&str> {
        let text = self.engine.sources.text(site).trim_start_matches(['+', '-']);
        let (name, rest) = text.split_at(text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(text.len()));
        let is_indirect = ["(", "[", "->", "."].iter().any(|mark| rest.trim_start().starts_with(mark));
        (!name.is_empty() && !is_indirect && name != "return").then_some(name)
    }

    pub(super) fn report_deadlock(&self, deadlock: &Deadlock) -> Report {
        let label = |waiter: &Waiter| {
            Some(Label { text: format!("{} waits here", waiter.thread), place: self.place(waiter.site)? })
        };
        let labels: Vec<Label> = deadlock.chain.iter().filter_map(label).collect();
        let bystanders = deadlock.bystanders.iter().take(MAX_BYSTANDERS);
        let has_holder = deadlock.chain.iter().any(|waiter| waiter.holder.is_some());
        let mut notes = Vec::from_iter(has_holder.then(|| self.draw_chain(deadlock)));
        notes.extend(bystanders.map(|waiter| format!("{} {}", waiter.thread, self.describe_wait(waiter))));
        if deadlock.bystanders.len() > MAX_BYSTANDERS {
            notes.push(format!("{} more threads wait too", deadlock.bystanders.len() - MAX_BYSTANDERS));
        }
        let help = match deadlock.chain.len() {
            _ if !deadlock.is_cycle => None,
            1 => Some("do not wait for what this thread holds: use a recursive lock, or queue the work asynchronously"),
            _ => {
                Some("take locks and queues in one order on every thread, or let go of one before waiting for the next")
            }
        };
        Report {
            place: labels.first().map(|label| label.place.clone()),
            labels,
            notes,
            help: help.map(String::from),
            ..Report::new(Kind::Crash, deadlock.to_string())
        }
    }

    /// Each thread, what it waits for, and who holds that. A line in the margin closes a cycle.
    fn draw_chain(&self, Deadlock { chain, is_cycle, .. }: &Deadlock) -> String {
        let mut lines = Vec::new();
        for waiter in chain {
            let place = self.place(waiter.site).map(|place| format!(", at {place},")).unwrap_or_default();
            lines.extend([format!("{}{place}", waiter.thread), format!("  waits {}", waiter.description)]);
            // A join names its thread already, and that thread holds nothing.
            let holder = waiter.holder.filter(|holder| !waiter.description.ends_with(&holder.to_string()));
            let taken = self.place(waiter.taken_at).map(|place| format!(", which took it at {place}"));
            lines.extend(holder.map(|holder| format!("  held by {holder}{}", taken.unwrap_or_default())));
        }
        if !is_cycle {
            let last =
                chain.last().and_then(|last| last.holder).filter(|it| chain.iter().all(|seen| seen.thread != *it));
            lines.extend(last.map(|holder| format!("{holder} has ended without letting go")));
            return lines.join("\n");
        }
        let margin = |index| match index {
            0 => CYCLE_START,
            _ if index + 1 == lines.len() => "└──",
            _ => "│  ",
        };
        let drawn: Vec<_> = lines.iter().enumerate().map(|(index, line)| format!("{} {line}", margin(index))).collect();
        drawn.join("\n")
    }

    fn describe_wait(&self, waiter: &Waiter) -> String {
        let place = self.place(waiter.site).map(|place| format!(", at {place}")).unwrap_or_default();
        format!("waits {}{place}", waiter.description)
    }
}

fn verb(hazard: Hazard, access: &RacingAccess) -> &'static str {
    match (hazard, access.is_write, access.is_atomic) {
        (Hazard::Collection, true, _) => "changed",
        (Hazard::Association, true, _) => "replaced",
        (_, true, true) => "written atomically",
        (_, true, false) => "written",
        (_, false, true) => "read atomically",
        (_, false, false) => "read",
    }
}

fn queues(race: &Race) -> Option<String> {
    Some(match (&race.earlier.queue, &race.later.queue) {
        (Some(first), Some(second)) if first == second => format!("both are blocks on the queue \"{first}\""),
        (Some(first), Some(second)) => format!("the first is on the queue \"{first}\", and the second on \"{second}\""),
        (Some(first), None) => format!("the first is a block on the queue \"{first}\""),
        (None, Some(second)) => format!("the second is a block on the queue \"{second}\""),
        (None, None) => return None,
    })
}

fn danger(race: &Race) -> &'static str {
    match (race.hazard, race.earlier.is_write && race.later.is_write) {
        (Hazard::Value, _) => "so an update can be lost, or a stale value read",
        (Hazard::StrongReference, true) => {
            "so both can load the same old value and release it twice, and one new value leaks (EXC_BAD_ACCESS on a Mac)"
        }
        (Hazard::StrongReference | Hazard::Association, _) => {
            "so the writer can release the old value after the reader has loaded it and before it has retained it \
             (EXC_BAD_ACCESS on a Mac)"
        }
        (Hazard::Collection, _) => {
            "and a mutable collection has no lock, so elements can be lost, or its storage freed while it is in use \
             (EXC_BAD_ACCESS on a Mac)"
        }
    }
}

fn fix(race: &Race) -> &'static str {
    match race.hazard {
        Hazard::Association => {
            "use OBJC_ASSOCIATION_RETAIN or OBJC_ASSOCIATION_COPY, whose getter retains under the lock"
        }
        _ if race.earlier.is_atomic || race.later.is_atomic => {
            "`atomic` protects only the accessors: use the property in both places, and not its ivar"
        }
        Hazard::Value => "guard both with one lock or one serial queue, or make the variable _Atomic",
        Hazard::StrongReference => {
            "use an `atomic` property, or guard both with one lock or one serial queue; to set it once, use dispatch_once"
        }
        Hazard::Collection => {
            "guard every use with one lock or one serial queue: an `atomic` property protects only the pointer"
        }
    }
}
