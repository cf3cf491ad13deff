//! The limits that are too slow to reach at their real size, which is smaller under `cfg(test)`, and interrupts in work
//! that runs no code. tests/cli/limits.rs has the other limits.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::{Listener, Options, Outcome, Session, Status};
use crate::files::Memory;
use crate::report::Kind;

fn session() -> Session {
    Session::new(Options::default().files(Arc::new(Memory::default()), "/")).unwrap()
}

fn limit_reached(text: &str) -> Option<String> {
    let outcomes = session().run(text);
    let error = outcomes.iter().flat_map(Outcome::errors).next()?;
    assert_eq!(error.kind, Kind::Limit, "{error}");
    Some(error.message.clone())
}

/// Whether `text` gets to print `done`. If it does not, a note must name what is left.
fn finishes(text: &str) -> bool {
    let outcomes = session().run(text);
    let is_done = outcomes.iter().any(|outcome| outcome.output().contains("done"));
    let is_named = outcomes.iter().flat_map(Outcome::notes).any(|note| note.message.contains("still to run"));
    assert_ne!(is_done, is_named, "{text}");
    is_done
}

#[test]
fn expressions_that_are_only_typed() {
    let typed = |count| limit_reached(&format!("int f(void) {{ {} return 0; }}", "sizeof 1;".repeat(count)));
    assert_eq!(typed(50_000), None);
    assert!(typed(50_001).unwrap().contains("50000 steps"));
}

#[test]
fn files_that_a_program_asks_about() {
    let ask = "[NSFileManager.defaultManager fileExistsAtPath:@(i).stringValue];";
    let asked = |count| limit_reached(&format!("for (int i = 0; i < {count}; i++) {ask}"));
    assert_eq!(asked(1000), None);
    assert!(asked(1001).unwrap().contains("1000 files"));
}

/// The block's own code takes a few of them.
#[test]
fn functions_of_a_session() {
    let made = |count| limit_reached(&format!("for (int i = 0; i < {count}; i++) imp_implementationWithBlock(^{{}});"));
    assert_eq!(made(19_990), None);
    assert!(made(20_000).unwrap().contains("20000 functions"));
}

/// The observed key is one.
#[test]
fn the_keys_behind_an_observed_path() {
    let observed = |count| {
        limit_reached(&format!(
            "class U {{ + (NSSet *)keyPathsForValuesAffectingA {{ NSMutableSet *keys = [NSMutableSet new]; \
             for (int i = 0; i < {count}; i++) [keys addObject:@(i).stringValue]; return keys; }} }}\n\
             u = [U new]\n[u addObserver:u forKeyPath:@\"a\" options:0 context:0];"
        ))
    };
    assert_eq!(observed(499), None);
    assert!(observed(500).unwrap().contains("500 keys"));
}

#[test]
fn timer_firings_in_a_wait_with_no_deadline() {
    let fired = |count| {
        let block = format!("^(NSTimer *timer) {{ static int n; if (++n == {count}) [timer invalidate]; }}");
        let timer = format!("[NSTimer scheduledTimerWithTimeInterval:1 repeats:YES block:{block}];");
        limit_reached(&format!("{timer}\n[NSRunLoop.mainRunLoop run];"))
    };
    assert_eq!(fired(2000), None);
    assert!(fired(2001).unwrap().contains("2000 timer firings"));
}

#[test]
fn calls_that_queue_more_calls() {
    let again = "void again(int left) { if (left) dispatch_async(dispatch_get_main_queue(), ^{ again(left - 1); }); \
                 else puts(\"done\"); }";
    assert_eq!([4_990, 5_010].map(|count| finishes(&format!("{again}\nagain({count});"))), [true, false]);
}

#[test]
fn computing_by_other_threads() {
    let compute = |seconds: f64| {
        format!(
            "[NSThread detachNewThreadWithBlock:^{{ double end = CFAbsoluteTimeGetCurrent() + {seconds}; \
             while (CFAbsoluteTimeGetCurrent() < end) {{}} puts(\"done\"); }}];"
        )
    };
    assert_eq!([0.48, 0.52].map(|seconds| finishes(&compute(seconds))), [true, false]);
    assert_eq!([0.98, 1.02].map(|seconds| finishes(&format!("1;\n{}", compute(seconds)))), [true, false]);
}

/// Raises the flag when the first input has ended.
struct Interrupter {
    flag: Arc<AtomicBool>,
    outcomes: Vec<Outcome>,
}

impl Listener for Interrupter {
    fn finished(&mut self, outcome: &Outcome) {
        self.flag.store(self.outcomes.is_empty(), Relaxed);
        self.outcomes.push(outcome.clone());
    }
}

#[test]
fn an_interrupt_between_two_inputs_ends_the_text_before_the_next_is_read() {
    let mut session = session();
    let mut interrupter = Interrupter { flag: session.interrupt_flag(), outcomes: Vec::new() };
    session.run_with("int n = 1;\nint f(void) { return 2; }\nn = 3;", &mut interrupter);
    assert!(interrupter.outcomes.iter().map(|it| it.status).eq([Status::Done, Status::Interrupted]));
    assert_eq!(session.run("po n")[0].output(), "1\n");
    assert!(!session.run("f()")[0].succeeded());
}

#[test]
fn a_state_that_was_given_up_is_rebuilt_for_the_next_input() {
    let mut session = session();
    session.run("#define N 6\nclass User { @property int age; }\nu = [User new]\nu.age = 7;");
    session.vacate().unwrap();
    session.interrupt_flag().store(true, Relaxed);
    assert_eq!(session.watched_reading(|_| ()).unwrap_err().kind, Kind::Interrupted);
    assert_eq!(session.run("po u.age * N")[0].output(), "42\n");
}
