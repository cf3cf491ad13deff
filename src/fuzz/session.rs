//! A whole session, with threads and stops. No input causes an internal error, and going back is exact.
//!
//! A program may rightly run for ever, so each session has a little fuel, and a watchdog presses Ctrl-C on the replays
//! that no listener hears. One that still does not stop is the fuzzer's timeout.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use crate::files::Memory;
use crate::front_end::{Locale, OnError, Panel, Plan, Profile, Reading, Source, Status, StopReason, Style};
use crate::report::Kind;
use crate::{Listener, Options, Outcome, Session};

const SLICE: u64 = 100;
const SLICES_ALLOWED: usize = 2000;
const PATIENCE: Duration = Duration::from_secs(1);
const MAX_MOVES: usize = 8;

#[rustfmt::skip]
const BREAKPOINTS: [&str; 8] = [
    ":b *", ":b dealloc", ":b *:* if _cmd != 0", ":b on dealloc", ":b on release", ":b on cache", ":b on throw", ":b NSLog",
];
/// The colon gets past a variable of the same name.
#[rustfmt::skip]
const MOTIONS: [&str; 6] = [":step", ":next", ":finish", ":continue", ":step --runtime", ":step --instruction"];
#[rustfmt::skip]
const COMMANDS: [&str; 32] = [
    ":back", ":back", ":reverse-continue", ":undo", ":undo", ":kill", ":up", ":thread select 2", ":frame variable",
    ":breakpoint delete", ":watchpoint set variable self", ":po self", ":dealloc self", ":owners self", ":bt", ":threads",
    ":leaks", ":pool", ":classes", ":graph owners", ":trace on", ":watch objects", ":wait 1", ":wait --drop", ":schedule 7",
    ":profile 680-x86_64", ":reset", ":save --force s", ":load s.objcrt", ":reload", ":compare objects",
    "dispatch_async(dispatch_get_global_queue(0, 0), ^{ [NSObject new]; });",
];
const CHANGE: &str = "[NSObject new];";
const SLOW_INPUT: &str = "for (int i = 0; i < 60000; i++) {}";
/// What going back must leave as it was.
const VIEWS: [&str; 6] = ["objects", "vars", "assoc", "weak", "threads", "bt"];

/// Runs the text. The bytes after a form feed choose the profile, the way of reading, the schedule, a first breakpoint,
/// and then one move each.
pub fn session(input: &str) {
    let (text, choices) = super::parts(input);
    let mut choices = choices.bytes().map(usize::from);
    let [profile, reading, seed, stop] = std::array::from_fn(|_| choices.next().unwrap_or_default());
    let mut options = Options::default().files(Arc::new(Memory::default()), "/");
    options.profile = Some(Profile::ALL[profile % Profile::ALL.len()]);
    options.schedule = (seed % 2 == 1).then_some(Plan::Seed(seed as u64));
    (options.max_call_depth, options.max_heap, options.slice) = (200, 4 << 20, SLICE);
    let (is_late, _watchdog) = watch(Arc::clone(&options.interrupt));
    let user = User { slices: 0, is_late, has_failed: false };
    let mut run = Run { session: Session::new(options).unwrap(), user };
    run.start(text, reading, stop);
    choices.take(MAX_MOVES).for_each(|choice| run.make_move(choice, text));
}

/// Presses Ctrl-C again and again once its patience has run out, until the sender is dropped. The flag says that it has.
fn watch(interrupt: Arc<AtomicBool>) -> (Arc<AtomicBool>, mpsc::Sender<()>) {
    let (is_late, (sender, ended)) = (Arc::new(AtomicBool::new(false)), mpsc::channel());
    let flags = [Arc::clone(&is_late), interrupt];
    std::thread::spawn(move || {
        let mut wait = PATIENCE;
        while ended.recv_timeout(wait) == Err(mpsc::RecvTimeoutError::Timeout) {
            flags.iter().for_each(|flag| flag.store(true, Relaxed));
            wait = PATIENCE / 50;
        }
    });
    (is_late, sender)
}

/// Whatever an input did can be drawn and serialized, and is no internal error.
pub(super) fn check_outcome(outcome: &Outcome) {
    for report in outcome.diagnostics() {
        assert!(report.kind != Kind::Internal, "{report}");
        report.draw(&Style::PLAIN);
    }
    outcome.output();
    serde_json::to_writer(std::io::sink(), outcome).unwrap();
}

struct User {
    slices: usize,
    is_late: Arc<AtomicBool>,
    has_failed: bool,
}

impl User {
    fn has_given_up(&self) -> bool {
        self.slices > SLICES_ALLOWED || self.is_late.load(Relaxed)
    }
}

impl Listener for User {
    fn finished(&mut self, outcome: &Outcome) {
        check_outcome(outcome);
        self.has_failed |= outcome.status != Status::Done;
    }

    fn wants_to_stop(&mut self) -> bool {
        self.slices += 1;
        self.has_given_up()
    }
}

struct Run {
    session: Session,
    user: User,
}

impl Run {
    fn start(&mut self, text: &str, reading: usize, stop: usize) {
        self.session.reads_after_programs = true;
        match stop % 4 {
            1 => self.session.stop_at_next_line(),
            2 => _ = self.type_in(BREAKPOINTS[stop / 4 % BREAKPOINTS.len()]),
            _ => {}
        }
        let name = if reading % 4 > 1 && text.contains("main(") { "fuzzed.m" } else { "fuzzed.objcrt" };
        match reading % 4 {
            1 => self.session.enter(text, Reading::Paste, &mut self.user),
            _ => self.session.run_sources(&[Source::new(name, text)], OnError::KeepGoing, &mut self.user),
        };
    }

    /// Says whether the input ran, and succeeded.
    fn type_in(&mut self, input: &str) -> bool {
        self.user.has_failed = self.user.has_given_up();
        if !self.user.has_failed {
            self.session.enter(input, Reading::Typed, &mut self.user);
        }
        !self.user.has_failed
    }

    fn make_move(&mut self, choice: usize, text: &str) {
        let (kind, which) = (choice % 8, choice / 8);
        let line = text.lines().nth_back(which).unwrap_or_default();
        let motion = MOTIONS[which % MOTIONS.len()];
        let is_stopped = self.session.stop().is_some_and(|stop| stop.cause.reason != StopReason::Fault);
        match kind {
            0 | 1 if is_stopped => _ = self.type_in(motion),
            2 if is_stopped => self.check_round_trip(motion, ":back"),
            0 => _ = self.type_in(&format!(":step {line}")),
            1 => _ = self.type_in(line),
            3 if which.is_multiple_of(4) => self.check_checkpoint(),
            2 | 3 => self.check_round_trip(CHANGE, ":undo"),
            4 if which.is_multiple_of(2) => _ = self.type_in(BREAKPOINTS[which / 2 % BREAKPOINTS.len()]),
            4 => self.look_as_an_editor(line, which / 2),
            // Only the lower half of the bytes is text, so three kinds share the commands out.
            _ => _ = self.type_in(COMMANDS[(2 * which + kind) % COMMANDS.len()]),
        }
    }

    fn check_round_trip(&mut self, there: &str, back: &str) {
        let before = self.seen();
        if self.type_in(there) && self.type_in(back) {
            let after = self.seen();
            assert!(before == after || self.user.has_given_up(), "{there} and {back} turn\n{before}into\n{after}");
        }
    }

    /// The first `undo` after a slow input takes a checkpoint, and the second starts from it.
    fn check_checkpoint(&mut self) {
        if self.type_in(SLOW_INPUT) {
            self.check_round_trip(CHANGE, ":undo");
            self.check_round_trip(CHANGE, ":undo");
        }
    }

    fn seen(&mut self) -> String {
        // Going back may select another frame, which decides what some views show.
        let views = if self.session.stop().is_some() { &["objects", "assoc", "weak"] } else { &VIEWS[..] };
        let outcomes = views.iter().map(|view| self.session.look(view));
        outcomes.map(|outcome| outcome.output()).collect()
    }

    fn look_as_an_editor(&mut self, line: &str, which: usize) {
        let typed = &line[..line.floor_char_boundary(line.len() * (which % 4 + 1) / 4)];
        assert!(typed.is_char_boundary(self.session.complete(typed).0), "a completion starts inside a character");
        self.session.wanting(typed);
        self.session.panels(None).html(Panel::ALL[which % Panel::ALL.len()], None, Locale::default());
    }
}
