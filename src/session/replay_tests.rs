//! Replay sees the files as each input first saw them.

use std::sync::Arc;

use super::{OnError, Options, Outcome, Session, Source};
use crate::files::Memory;

fn start(contents: &[(&str, &str)]) -> (Arc<Memory>, Session) {
    let files = Arc::new(Memory::default());
    contents.iter().for_each(|(path, text)| files.put(path, text));
    (files.clone(), Session::new(Options::default().files(files, "/")).unwrap())
}

/// Enters each line by itself. All must succeed.
#[track_caller]
fn typed(session: &mut Session, lines: &str) -> String {
    let outcomes: Vec<Outcome> = lines.lines().flat_map(|line| session.run(line)).collect();
    assert!(outcomes.iter().all(Outcome::succeeded), "{}", serde_json::json!(outcomes));
    outcomes.iter().map(Outcome::output).collect()
}

const REPLAYS: [&str; 3] = ["other = 1\nundo", "profile 680-x86_64", "reset\nundo"];

#[test]
fn a_half_edited_header_costs_nothing() {
    let header = "@interface Q : NSObject\n- (int)n;\n@end\n#define N 5";
    let (files, mut session) =
        start(&[("Q.h", header), ("Q.m", "#import \"Q.h\"\n@implementation Q\n- (int)n { return N; }\n@end")]);
    typed(&mut session, "load Q.m\nq = [Q new]");
    files.put("Q.h", "@interface Q : NSObj");
    assert!(!session.run("load Q.m")[0].succeeded());
    for replay in REPLAYS {
        assert_eq!(typed(&mut session, &format!("{replay}\npo [q n]")), "5\n");
    }
    typed(&mut session, "save s");
    assert!(files.text("s.objcrt").contains("po [q n]\n//> 5\n"));
}

#[test]
fn each_input_keeps_its_own_version_of_a_file() {
    let (files, mut session) = start(&[]);
    let read = |name| format!("{name} = [NSString stringWithContentsOfFile:@\"d\" encoding:4 error:0]");
    typed(&mut session, &read("missing"));
    files.put("d", "one");
    typed(&mut session, &read("first"));
    files.put("d", "two");
    typed(&mut session, &read("second"));
    files.put("d", "three");
    for replay in REPLAYS {
        assert_eq!(typed(&mut session, &format!("{replay}\npo missing\npo first\npo second")), "nil\none\ntwo\n");
    }
    assert_eq!(typed(&mut session, &format!("{}\npo third", read("third"))), "three\n");
}

#[test]
fn a_folder_that_is_loaded_later_does_not_change_an_earlier_input() {
    let program = "#if __has_include(\"n.h\")\nint n = 1;\n#else\nint n = 2;\n#endif";
    let (_, mut session) = start(&[("a.m", program), ("lib/n.h", ""), ("lib/b.m", "")]);
    assert_eq!(typed(&mut session, "load a.m\nload lib/b.m\nother = 1\nundo\npo n"), "2\n");
}

#[test]
fn importing_the_header_of_a_loaded_class_keeps_the_class() {
    let program = "#import \"Q.h\"\n@implementation Q\n- (int)n { return 5; }\n@end";
    let (_, mut session) = start(&[("Q.h", "@interface Q : NSObject\n- (int)n;\n@end"), ("Q.m", program)]);
    assert_eq!(typed(&mut session, "load Q.m\n#import \"Q.h\"\npo [[Q new] n]"), "5\n");
}

#[test]
fn a_pasted_doxygen_comment_does_not_fail_the_saved_test() {
    let (files, mut session) = start(&[]);
    session.run("int one(void) {\n//! Gives one.\nreturn 1; // => 1\n// Plain.\n}");
    assert!(session.run("save s")[0].diagnostics().is_empty());
    assert!(files.text("s.objcrt").contains("// Plain."));
}

#[test]
fn only_a_typed_command_replaces_a_file() {
    let (files, mut session) = start(&[("mine.objcrt", "mine")]);
    assert!(!session.run("n = 1\nsave --force mine")[1].succeeded());
    assert_eq!(files.text("mine.objcrt"), "mine");
    typed(&mut session, "save --force mine");
    assert!(files.text("mine.objcrt").contains("n = 1"));
}

#[test]
fn reload_takes_in_edits_and_new_files_and_can_be_undone() {
    let first = "int base(void) { return 1; } int gone(void) { return 0; }";
    let (files, mut session) = start(&[("S/a.m", first), ("step.h", "#define STEP 10")]);
    typed(&mut session, "load S\n#import \"step.h\"\nn = base() + STEP\ngone();");
    files.put("S/a.m", "int more(void); int base(void) { return more(); }");
    assert!(session.run("reload")[0].errors().any(|error| error.message().contains("`more`")));
    assert_eq!(typed(&mut session, "po n"), "11\n");
    files.put("S/b.m", "int more(void) { return 2; }");
    files.put("step.h", "#define STEP 20");
    assert!(session.run("reload")[0].notes().any(|note| note.message() == "`gone();` fails now"));
    assert_eq!(typed(&mut session, "po n\nundo\nundo\npo n"), "22\n11\n");
}

#[test]
fn reload_reads_the_command_lines_files_again() {
    let contents = [("/a.m", "int base = 1;"), ("/b.objcrt", "n = base + 10")];
    let (files, mut session) = start(&contents);
    session.run_sources(&contents.map(|(name, text)| Source::new(name, text)), OnError::Stop, &mut ());
    typed(&mut session, "n += 100;");
    files.put("a.m", "int base = 2;");
    files.put("b.objcrt", "n = base + 20");
    assert_eq!(typed(&mut session, "reload\npo n"), "122\n");
}
