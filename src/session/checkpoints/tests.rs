//! A checkpoint changes no answer, and spares the slow inputs before it.

use std::path::{Path, PathBuf};

use super::{Checkpointing, MAX_COUNT};
use crate::session::{Options, Outcome, Session, Source, Status};

fn start(checkpointing: Checkpointing) -> Session {
    Session::new(Options { checkpointing, ..Options::default() }).unwrap()
}

/// A seeded choice from every folder of scripts. `OBJCRT_CHECKPOINTED_SCRIPTS` says how many of each.
fn scripts() -> Vec<PathBuf> {
    let count = std::env::var("OBJCRT_CHECKPOINTED_SCRIPTS").map_or(1, |count| count.parse().unwrap());
    let sorted = |folder: &Path| {
        let mut paths: Vec<PathBuf> = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
        paths.sort();
        paths
    };
    let mut random = fastrand::Rng::with_seed(1);
    let of_folder = |folder: &PathBuf| {
        let mut paths = sorted(folder);
        paths.retain(|path| path.extension().is_some_and(|it| it == "objcrt"));
        random.shuffle(&mut paths);
        paths.into_iter().take(count)
    };
    let folders = sorted(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/scripts"));
    folders.iter().filter(|folder| !folder.ends_with("limits")).flat_map(of_folder).collect()
}

/// With checkpoints, each step is replayed from the one before it. Whatever that shared with the live state would then
/// have been changed twice.
fn outcomes(source: &Source, checkpointing: Checkpointing) -> Vec<String> {
    let (mut session, mut outcomes) = (start(checkpointing), Vec::new());
    let Ok(mut script) = session.open(source) else { return outcomes };
    while let Some(step) = session.next_step(&mut script) {
        outcomes.push(serde_json::json!(session.run_step(&step, &mut ())).to_string());
        if checkpointing == Checkpointing::Always {
            session.restore(session.journal.clone()).unwrap();
        }
        session.watches.invalidate();
        session.debugger.autopsy = None;
    }
    outcomes
}

#[test]
fn a_replay_from_a_checkpoint_comes_to_the_same_state() {
    let differs = |path: &PathBuf| {
        let source = Source::decode(path, &std::fs::read(path).unwrap());
        let [with, without] = [Checkpointing::Always, Checkpointing::Never].map(|it| outcomes(&source, it));
        let first = with.iter().zip(&without).find(|(with, without)| with != without);
        first.map(|(with, without)| format!("{}\n{with}\n{without}\n", path.display()))
    };
    assert_eq!(scripts().iter().filter_map(differs).collect::<String>(), "");
}

const SLOW: &str = "for (int i = 0; i < 600000; i++) n++;";

/// Enters each line by itself, and gives what the last one printed.
#[track_caller]
fn typed(session: &mut Session, lines: &str) -> String {
    let outcomes: Vec<Outcome> = lines.lines().flat_map(|line| session.run(line)).collect();
    assert!(outcomes.iter().all(Outcome::succeeded), "{}", serde_json::json!(outcomes));
    outcomes.last().map(Outcome::output).unwrap_or_default()
}

/// Whether a replay of the session as it stands would pass over the slow input.
fn skips_slow_input(session: &mut Session) -> bool {
    let timeline = &session.journal.timeline;
    session.checkpoints.resume(timeline, timeline.len()).is_some_and(|(_, state)| state.engine.work() > 600_000)
}

#[test]
fn going_back_passes_over_a_slow_input() {
    let mut session = start(Checkpointing::WhereItPays);
    typed(&mut session, &format!("int n = 0;\nvoid f(void) {{ n++; n++; }}\n{SLOW}"));
    for line in ["n = 1;", "undo", "b f", "f();", "step --instruction", "back", "continue", "reverse-continue", "kill"]
    {
        typed(&mut session, line);
        assert!(skips_slow_input(&mut session), "{line}");
    }
    assert_eq!(typed(&mut session, "po n"), "600000\n");
}

#[test]
fn a_step_is_taken_back_without_the_slow_start_of_its_input() {
    let mut session = start(Checkpointing::WhereItPays);
    typed(&mut session, &format!("int n = 0;\nvoid f(void) {{ n++; }}\nb f\n{{ {SLOW} f(); f(); f(); }}"));
    typed(&mut session, "continue\nn += 10;\ncontinue\nback");
    assert!(session.replay_from_stop(&session.journal.timeline.clone()).is_some());
    assert_eq!(typed(&mut session, "po n"), "600011\n");
    assert_eq!(typed(&mut session, "continue\ncontinue\npo n"), "600013\n");
}

#[test]
fn idle_workers_and_delayed_blocks_are_copied() {
    let mut session = start(Checkpointing::WhereItPays);
    let later = "dispatch_after(dispatch_time(DISPATCH_TIME_NOW, 90 * NSEC_PER_SEC), q, ^{ n += 2; });";
    typed(&mut session, &format!("int n = 0;\n{SLOW}\nq = dispatch_queue_create(\"q\", 0)"));
    typed(&mut session, &format!("dispatch_async(q, ^{{ n++; }});\n{later}\n{SLOW}\nwait 100\nundo"));
    assert!(session.checkpoints.0.last().unwrap().state.engine.look(|machine, _| machine.is_threaded()));
    assert_eq!(typed(&mut session, "po n"), "1200001\n");
    assert_eq!(typed(&mut session, "wait 100\npo n"), "1200003\n");
}

#[test]
fn undoing_a_definition_leaves_the_struct_incomplete() {
    let mut session = start(Checkpointing::Always);
    typed(&mut session, "struct S *p = 0;\nint n = 0;\nstruct S { int a; };\nundo");
    assert_eq!(session.run("p sizeof(*p)")[0].status, Status::Failed);
    assert_eq!(typed(&mut session, "struct S { long a, b; };\npo sizeof(*p)"), "16\n");
}

#[test]
fn the_checkpoint_after_a_slow_input_outlasts_many_others() {
    let mut session = start(Checkpointing::Always);
    typed(&mut session, &format!("int n = 0;\n{SLOW}\n{}", "n++;\n".repeat(20)));
    assert_eq!(session.checkpoints.0.len(), MAX_COUNT);
    typed(&mut session, &"undo\n".repeat(20));
    assert!(skips_slow_input(&mut session));
    assert_eq!(typed(&mut session, "po n"), "600000\n");
}
