//! Stops, views at stops and going back never change what a program prints.

use std::path::{Path, PathBuf};

use crate::session::checkpoints::Checkpointing;
use crate::session::{OnError, Options, Outcome, Reading, Session, Source};

/// A program may have a variable named `step` or `next`, which the colon gets past.
const MOVES: [&str; 9] = [
    ":step",
    ":step",
    ":next",
    ":next",
    "finish",
    "continue",
    "step --runtime",
    "step --runtime",
    "step --instruction",
];
const LOOKS: [&str; 12] = [
    "frame variable",
    "bt",
    "up",
    "weak",
    "pool",
    "leaks",
    "assoc",
    "objects",
    "threads",
    "owners self",
    "cache self",
    "p self",
];
const BREAKPOINTS: [&str; 9] = [
    ":b *",
    "b dealloc",
    ":b *:* if _cmd != 0",
    "b on dealloc",
    "b on release",
    "b on cache",
    "b on throw",
    "b objc_autoreleasePoolPop",
    "breakpoint delete",
];

/// A seeded choice of programs, with and without threads.
fn programs(random: &mut fastrand::Rng) -> Vec<Source> {
    let count = std::env::var("OBJCRT_STOPPED_PROGRAMS").map_or(6, |count| count.parse().unwrap());
    let of_folder = |folder: &str| {
        let entries = std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(folder)).unwrap();
        let mut paths: Vec<PathBuf> = entries.map(|entry| entry.unwrap().path()).collect();
        paths.retain(|path| path.extension().is_some_and(|it| it == "m"));
        paths.sort();
        random.shuffle(&mut paths);
        let source = |path: PathBuf| Source::decode(&path, &std::fs::read(&path).unwrap());
        paths.into_iter().take(count).map(source).collect::<Vec<_>>()
    };
    ["tests/conformance/runtime", "tests/conformance/threads"].map(of_folder).concat()
}

fn start(source: &Source, stops: bool) -> (Session, Vec<u8>) {
    let options = Options { checkpointing: Checkpointing::Always, ..Options::default() };
    let (mut session, mut outcomes) = (Session::new(options).unwrap(), Vec::new());
    if stops {
        session.stop_at_next_line();
    }
    session.run_sources(std::slice::from_ref(source), OnError::Stop, &mut outcomes);
    (session, printed(&outcomes))
}

fn printed(outcomes: &[Outcome]) -> Vec<u8> {
    outcomes.iter().flat_map(|outcome| outcome.stdout.clone()).collect()
}

/// All that can be seen of the stop.
fn seen(session: &mut Session) -> String {
    let views: String = ["bt", "frame variable", "objects"].map(|view| session.run(view)[0].output()).concat();
    views + &serde_json::to_string(&session.stop()).unwrap()
}

#[test]
fn stops_and_views_never_change_a_programs_output() {
    let mut random = fastrand::Rng::with_seed(16);
    for source in programs(&mut random) {
        let ((_, plain), (mut session, mut output)) = (start(&source, false), start(&source, true));
        let mut inputs = Vec::new();
        while session.stop().is_some() && inputs.len() < 90 {
            let [breakpoint, look, step] = [&BREAKPOINTS[..], &LOOKS, &MOVES].map(|all| *random.choice(all).unwrap());
            inputs.extend([if random.u8(..8) == 0 { breakpoint } else { "bt" }, look, step]);
            inputs[inputs.len() - 3..][..2].iter().for_each(|input| _ = session.run(input));
            output.extend(printed(&session.run(step)));
        }
        session.run("breakpoint delete");
        output.extend(printed(&session.run("continue")));
        let [output, plain] = [output, plain].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        assert_eq!(output, plain, "{} after {inputs:?}", source.name);
    }
}

#[test]
fn going_back_returns_to_the_same_stop_and_the_same_output() {
    let mut random = fastrand::Rng::with_seed(61);
    for source in programs(&mut random) {
        let ((_, plain), (mut session, mut output)) = (start(&source, false), start(&source, true));
        session.run(random.choice(BREAKPOINTS).unwrap());
        for _ in 0..8 {
            let (before, step) = (seen(&mut session), random.choice(MOVES).unwrap());
            let (forwards, after) = (printed(&session.run(step)), seen(&mut session));
            session.run("back");
            assert_eq!(seen(&mut session), before, "{}: back after {step}", source.name);
            assert_eq!((printed(&session.run(step)), seen(&mut session)), (forwards.clone(), after), "{}", source.name);
            output.extend(forwards);
            if session.stop().is_none() {
                break;
            }
        }
        let has_gone_back = session.stop().is_some() && session.run(":b *\nreverse-continue")[1].succeeded();
        session.run("breakpoint delete");
        let rest = printed(&session.run("continue"));
        assert!(plain.starts_with(&output) && plain.ends_with(&rest), "{}", source.name);
        assert!(output.len() + rest.len() == plain.len() || has_gone_back, "{}", source.name);
        assert!(output.len() + rest.len() >= plain.len(), "{}", source.name);
    }
}

#[test]
fn a_programs_statements_and_locals_are_found_again_by_a_replay() {
    let text = "int main(void) {\n  int sum = 1;\n  sum += 2;\n  sum += 4;\n  sum += 8;\n  return 0;\n}\n";
    let (mut session, _) = start(&Source::new("sum.m", text), true);
    let mut enter = |inputs: &str| (session.run(inputs).pop().unwrap().output(), session.run("po sum")[0].output());
    assert_eq!(enter("b sum.m:5\ncontinue\nbreakpoint set -f sum.m -l 4\nreverse-continue").1, "3\n");
    assert_eq!(enter("back").1, "1\n");
    let (stop, sum) = enter("breakpoint delete\nwatchpoint set variable sum\ncontinue\ncontinue\nback\ncontinue");
    assert!(stop.contains("old  3") && sum == "7\n", "{stop}{sum}");
}

#[test]
fn commands_go_on_after_going_back_to_the_entry() {
    let mut session = Session::new(Options::default()).unwrap();
    session.stop_at_next_line();
    session.run("printf(\"once\\n\");");
    let outcomes = session.run("next\nback\npo 7");
    assert_eq!(outcomes.last().unwrap().output(), "7\n");
}

#[test]
fn steps_go_on_through_the_rest_of_a_paste_and_are_saved() {
    let files = std::sync::Arc::new(crate::files::Memory::default());
    let mut session = Session::new(Options::default().files(files, "/")).unwrap();
    session.run("int n = 0;");
    session.stop_at_next_line();
    session.enter("n = 1;\nn = 2;\nn = 3;\nint twice(void) { return n * 2; }", Reading::Paste, &mut ());
    let mut after = |step: &str| (session.run(step).iter().all(Outcome::succeeded), session.run("po n")[0].output());
    for (step, n) in [("next", 1), ("step", 2), ("back", 1), ("back", 0), ("next", 1), ("next", 2), ("next", 3)] {
        assert_eq!(after(step), (true, format!("{n}\n")), "{step}");
    }
    assert_eq!(after("n = twice();"), (true, "6\n".into()));
    assert!(session.stop().is_none() && session.run("save s")[0].diagnostics().is_empty());
}

#[test]
fn a_paste_that_crashes_after_a_stop_goes_no_further() {
    let (mut session, mut outcomes) = (Session::new(Options::default()).unwrap(), Vec::new());
    session.run("void fail(void) { abort(); }\nb fail");
    let paste = "dispatch_async(dispatch_get_main_queue(), ^{ puts(\"queued\"); });\nputs(\"first\");\nfail();\nputs(\"rest\");";
    session.enter(paste, Reading::Paste, &mut outcomes);
    assert!(session.stop().is_some());
    session.enter("continue", Reading::Typed, &mut outcomes);
    session.enter("puts(\"later\");", Reading::Typed, &mut outcomes);
    assert_eq!(String::from_utf8_lossy(&printed(&outcomes)), "first\nlater\n");
}

#[test]
fn a_crashed_programs_queued_work_never_runs() {
    let text = "int main(void) { dispatch_async(dispatch_get_main_queue(), ^{ puts(\"queued\"); }); abort(); }";
    let mut session = Session::new(Options::default()).unwrap();
    session.reads_after_programs = true;
    assert_eq!(session.run_sources(&[Source::new("main.m", text)], OnError::Stop, &mut ()).failed, 1);
    assert!(session.run("bt")[0].output().contains("main"));
    assert_eq!(String::from_utf8_lossy(&printed(&session.run("puts(\"later\");"))), "later\n");
}
