//! Seeds, `objcrt explore` and `objcrt test --schedules`.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::Folder;

const LOST_UPDATE: &str = r#"#import <Foundation/Foundation.h>
@interface Counter : NSObject
@property (atomic) int n;
@end
@implementation Counter @end
int main(void) {
    Counter *counter = [Counter new];
    dispatch_apply(2, dispatch_get_global_queue(0, 0), ^(size_t i) { counter.n++; });
    printf("%d\n", counter.n);
}
"#;
const LETTERS: &str =
    r#"dispatch_apply(6, dispatch_get_global_queue(0, 0), ^(size_t i) { putchar('a' + i); putchar('A' + i); })"#;

fn explore(folder: &Folder, arguments: &[&str]) -> (i32, Value) {
    let run = folder.run(&[&["explore", "--format=json"], arguments].concat());
    (run.code, serde_json::from_str::<Value>(&run.out).unwrap()["view"].take())
}

#[test]
fn a_lost_update_is_found_shrunk_and_replayed_by_its_seed() {
    let folder = Folder::with(&[("a.m", LOST_UPDATE)]);
    let (code, view) = explore(&folder, &["a.m", "--runs=60"]);
    let [usual, lost] = &view["outcomes"]["items"].as_array().unwrap()[..] else { panic!("{view}") };
    assert_eq!((code, &usual["output"], &lost["output"]), (1, &json!("2\n"), &json!("1\n")));
    assert_eq!(usual["count"].as_u64().unwrap() + lost["count"].as_u64().unwrap(), 60);
    assert!((1..=3).contains(&lost["switches"].as_array().unwrap().len()), "{lost}");
    folder.run(&["a.m", "--schedule", &lost["seed"].to_string()]).is(0, "1\n");
    folder.write("b.m", format!("// objcrt: --schedule {}\n{LOST_UPDATE}", lost["seed"]).as_bytes());
    folder.run(&["b.m"]).is(0, "1\n");
    folder.run(&["b.m", "--schedule=0"]).is(0, "2\n");
}

#[test]
fn addresses_and_thread_numbers_make_no_new_outcome() {
    let work = r#"^(size_t i) { id o = [NSObject new]; if (i == 1) NSLog(@"%@", o); }"#;
    let script = format!(
        "dispatch_apply(3, dispatch_get_global_queue(0, 0), {work})\n\
         dispatch_async(dispatch_get_global_queue(0, 0), ^{{ NSLog(@\"%@\", NSThread.currentThread); }})"
    );
    let (code, view) = explore(&Folder::with(&[("a.objcrt", &script)]), &["a.objcrt", "--runs=20"]);
    assert_eq!((code, &view["outcomes"]["items"][0]["count"]), (0, &json!(20)), "{view}");
}

#[test]
fn a_race_or_a_fault_fails_though_every_run_is_the_same() {
    let race = "static int n;\ndispatch_apply(2, dispatch_get_global_queue(0, 0), ^(size_t i) { n = 1; })";
    let folder =
        Folder::with(&[("race.objcrt", race), ("crash.objcrt", "[NSObject fly]"), ("own.objcrt", "schedule 3")]);
    folder.run(&["explore", "race.objcrt", "--runs=5"]).fails_with("there is a race");
    folder.run(&["explore", "crash.objcrt"]).fails_with("unrecognized selector");
    folder.run(&["explore", "own.objcrt"]).fails_with("this fixes the schedule");
    assert_eq!(folder.run(&["explore", "absent.m"]).code, 2);
}

#[test]
fn a_test_must_pass_under_every_seed_that_is_asked_for() {
    let folder = Folder::with(&[("a.m", LOST_UPDATE), ("a.out", "2\n")]);
    assert_eq!(folder.run(&["test"]).code, 0);
    let run = folder.run(&["test", "--schedules=60"]);
    assert!(run.code == 1 && run.out.contains("under --schedule "), "{run:?}");
}

#[test]
fn views_undo_and_save_keep_a_seeds_run() {
    let folder = Folder::with(&[]);
    let letters = |inputs: &str| folder.run(&["--schedule=2", "-e", inputs]).out.lines().last().unwrap().to_owned();
    let start = format!("o = [NSObject new]\n{LETTERS}");
    let plain = letters(&format!("{start}\nputs(\"\");\n{LETTERS}"));
    assert_eq!(letters(&format!("{start}\nputs(\"\");\nisa o\nthreads\n{LETTERS}")), plain);
    assert_eq!(letters(&format!("{start}\n{LETTERS}\nundo\nputs(\"\");\n{LETTERS}\nsave a")), plain);
    assert!(folder.read("a.objcrt").unwrap().starts_with("// objcrt: --profile 951-arm64 --schedule 2\n"));
    assert_eq!(folder.run(&["test", "a.objcrt"]).code, 0);
}

#[test]
fn recorded_programs_give_one_output_and_no_race_under_a_few_seeds() {
    let suite = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/conformance/threads");
    let files = fs::read_dir(suite).unwrap().map(|entry| entry.unwrap().path());
    let is_recorded = |file: &PathBuf| {
        file.extension().is_some_and(|it| it == "m") && !UNRECORDED.iter().any(|name| file.ends_with(name))
    };
    let files: Vec<PathBuf> = files.filter(is_recorded).collect();
    let names: Vec<&str> = files.iter().map(|file| file.to_str().unwrap()).collect();
    let run = Folder::with(&[]).run(&[&["test", "--schedules=4"], &names[..]].concat());
    assert!(run.code == 0 && names.len() > 50, "{}", run.out);
}

/// These follow published logs, which show one order among several, or a race.
const UNRECORDED: [&str; 2] = ["loop-until-workers-count-up.m", "nonatomic-setter-from-many-threads.m"];

impl super::Run {
    #[track_caller]
    fn fails_with(&self, text: &str) {
        assert_eq!(self.says(text).code, 1);
    }
}
