//! `objcrt test` lets nothing go unchecked, and its reports say what a passing test was told.

use serde_json::json;

use super::Folder;
use super::runner::{failures, json_lines, script_failures};

const NONE: [&str; 0] = [];
const HELLO: &str = "int main(void) { puts(\"hello\"); }\n";
const NOTED: &str = "#import \"Absent.h\"\n";

#[test]
fn a_misspelt_marker_fails() {
    for marker in [
        "// > b", "//=> b", "// -> b", "///> b", "/// > b", "//＞ b", "//》 b", "//< b", "/*> b */", "// ! b", "// ~ b",
    ] {
        assert_eq!(script_failures(&format!("puts(\"a\");\n{marker}\n")), ["invalid@2"], "{marker}");
    }
    assert_eq!(script_failures("puts(\"a\"); // why //> b\n"), ["invalid@1"]);
}

#[test]
fn a_marker_that_would_accept_anything_fails() {
    assert_eq!(script_failures("expect nonsense\n//!\n"), ["invalid@2"]);
}

#[test]
fn plain_comments_are_not_taken_for_markers() {
    let comments = "// != nil\n// >= 2\n//~~~~\n/// > quoted\n//- (void)old;\n// //> off\n// expect 0\n/*! Doc */\n";
    assert_eq!(script_failures(&format!("puts(\"a\");\n{comments}")), NONE);
}

#[test]
fn a_marker_inside_an_input_fails() {
    assert_eq!(script_failures("void f(void) {\n  abort();\n  //! abort\n}\n"), ["invalid@3"]);
    assert_eq!(script_failures("#if __arm64__\n{\n  puts(\"a\"); //> b\n}\n#endif\n"), ["invalid@3"]);
}

#[test]
fn a_skipped_branch_may_hold_expectations_only_for_another_profile() {
    assert_eq!(script_failures("#ifdef MISSPELT\nexpect 0\n#endif\n"), ["invalid@2"]);
    assert_eq!(script_failures("#if 1\nexpect 1\n#else\nexpect 0\n#endif\n"), ["invalid@4"]);
    let script = "#if __arm64__\nputs(@encode(BOOL));\n//> B\n#else\nputs(@encode(BOOL));\n//> c\n#endif\n";
    assert_eq!(Folder::with(&[("a.objcrt", script)]).run(&["test", "--profile", "all"]).code, 0);
}

#[test]
fn a_backslash_swallows_no_line() {
    assert_eq!(script_failures("// C:\\\nabort();\n"), ["invalid@2"]);
    assert_eq!(script_failures("#define ONE 1 \\\nexpect 0\n"), ["invalid@2"]);
}

#[test]
fn flags_that_would_not_be_read_fail() {
    for flags in
        ["\n// note\n// objcrt: --no-arc", "\n\n// objcrt --no-arc", "\n\n/// Objcrt: --no-arc", "\n\n// --no-arc"]
    {
        assert_eq!(script_failures(&format!("{flags}\nexpect 1\n")), ["invalid@3"], "{flags}");
    }
}

#[test]
fn skipped_text_fails_unless_the_script_is_a_paste() {
    let script = "This is a sentence.\nputs(\"a\");\nHere is another one.\n";
    assert_eq!(script_failures(script), ["invalid@1", "invalid@3"]);
    assert_eq!(script_failures(&format!("// objcrt: --paste\n{script}")), NONE);
    assert_eq!(script_failures("// objcrt: --paste\nExpect no leaks.\n"), ["invalid@2"]);
    assert_eq!(script_failures("// objcrt: --paste\nExpcet no leaks\n"), ["invalid@2"]);
}

#[test]
fn a_line_that_starts_with_a_command_is_never_prose() {
    for line in ["Expect no leaks", "expect 0，没有泄漏", "load 第一章：消息.md"] {
        let folder = Folder::with(&[("a.objcrt", &format!("// objcrt: --paste\n{line}\n"))]);
        assert_eq!(folder.run(&["run", "a.objcrt"]).code, 1, "{line}");
    }
}

#[test]
fn one_announced_error_does_not_cover_another() {
    let script =
        "dispatch_async(dispatch_get_main_queue(), ^{ assert(0); });\n[[NSObject new] fly]\n//! unrecognized\n";
    assert_eq!(script_failures(script).len(), 1);
}

#[test]
fn queued_work_is_not_left_behind() {
    let queued = "dispatch_async(dispatch_get_main_queue(), ^{ assert(0); });\n";
    assert_eq!(script_failures(&format!("{queued}quit\n")), ["exit@2"]);
    assert_eq!(script_failures(&format!("{queued}exit(0);\n")), ["exit@2"]);
}

#[test]
fn an_exit_hides_no_expectation() {
    assert_eq!(script_failures("int leave(void) { exit(0); }\nexpect leave()\n"), ["exit@2"]);
    assert_eq!(script_failures("int main(void) { exit(0); }\nassert(0);\n"), ["exit@2"]);
    assert_eq!(script_failures("quit\n/* why */\n//> a\n"), ["invalid@3"]);
    assert_eq!(failures(&[("a.md", "```objcrt\nquit\n```\n```objcrt continued\nexpect 0\n```\n")]), ["exit@2"]);
}

#[test]
fn a_loaded_file_is_checked_too() {
    let loading = |part| failures(&[("a.objcrt", "\nload part.txt\n"), ("part.txt", part)]);
    assert_eq!(loading("puts(\"a\");\n//> a\n"), NONE);
    assert_eq!(loading("puts(\"a\");\n//> b\n"), ["output@2"]);
    assert_eq!(loading("1;\n//! boom\n"), ["missing_error@2"]);
    assert_eq!(loading("quit\nexpect 0\n"), ["exit@2"]);
    assert_eq!(loading("exit(0);\nexpect 0\n"), ["exit@2"]);
    assert_eq!(
        failures(&[("a.objcrt", "load b.txt c.txt\n"), ("b.txt", "quit\n"), ("c.txt", "expect 0\n")]),
        ["exit@1"]
    );
    assert_eq!(loading("This is a sentence.\n"), ["invalid@2"]);
}

#[test]
fn blessing_does_not_pass_a_loaded_files_wrong_output() {
    let folder = Folder::with(&[("a.objcrt", "load part.txt\n"), ("part.txt", "puts(\"a\");\n//> b\n")]);
    let run = folder.run(&["test", "--bless"]);
    assert!(run.code == 1 && run.out.contains("part.txt:1"), "{run:?}");
}

#[test]
fn other_profiles_count() {
    let is_arm = "@encode(BOOL)[0] == 'B'";
    assert_eq!(script_failures(&format!("compare expect {is_arm}\n")), ["expectation@1"]);
    assert_eq!(script_failures(&format!("compare assert({is_arm})\n")), ["expectation@1"; 2]);
    assert_eq!(script_failures("compare expect sizeof(id) == 8\n"), NONE);
    let changing = format!("expect {is_arm}\nprofile 680-x86_64\n");
    assert_eq!(script_failures(&changing), ["expectation@2"]);
    assert_eq!(script_failures(&format!("{changing}//~ fails under 680\n")), NONE);
}

#[test]
fn a_script_that_chooses_a_profile_counts_once() {
    let folder = Folder::with(&[("a.objcrt", "class User\nprofile 680-x86_64\nexpect 1\n")]);
    folder.run(&["test", "--profile", "all"]).is(0, "ok      a.objcrt [680-x86_64]\n\n1 passed, 0 failed\n");
}

#[test]
fn silence_and_notes_can_be_expected() {
    assert_eq!(script_failures("int n = 1;\n//> (no output)\nputs(\"a\");\n//> (no output)\n"), ["output@3"]);
    assert_eq!(script_failures(&format!("{NOTED}//~ was not found\n1;\n//~ was not found\n")), ["missing_note@3"]);
}

#[test]
fn notes_reach_every_report() {
    let folder = Folder::with(&[("a.objcrt", NOTED), ("b.m", &format!("{NOTED}{HELLO}")), ("b.out", "hello\n")]);
    let run = folder.run(&["test", "--junit", "junit.xml"]);
    assert_eq!((run.code, run.out.matches("was not found").count()), (0, 2), "{run:?}");
    assert_eq!(folder.read("junit.xml").unwrap().matches("was not found").count(), 2);
    let lines = json_lines(&folder.run(&["test", "--format", "json"]));
    assert_eq!(lines[0]["notes"][0]["place"]["line"], json!(1));
}

#[test]
fn denied_notes_fail_unless_they_are_expected() {
    let folder = Folder::with(&[("a.objcrt", NOTED), ("b.objcrt", &format!("{NOTED}//~ Absent.h\n"))]);
    let lines = json_lines(&folder.run(&["test", "--deny", "notes", "--format", "json"]));
    assert_eq!((&lines[0]["failures"][0]["kind"], &lines[1]["status"]), (&json!("note"), &json!("passed")));
}

#[test]
fn a_program_that_checks_nothing_fails() {
    assert_eq!(failures(&[("a.m", "int main(void) { oops }"), ("a.err", "\n")]), ["invalid@null"]);
    assert_eq!(failures(&[("a.m", &format!("{HELLO}//> b\n")), ("a.out", "hello\n")]), ["invalid@2"]);
    let folder = Folder::with(&[("a.m", "int mian(void) { return 0; }\n")]);
    assert_eq!((folder.run(&["test", "--bless", "a.m"]).code, folder.read("a.out")), (1, None));
}

#[test]
fn expectations_that_no_test_would_read_fail() {
    assert_eq!(failures(&[("b.out", "hello\n")]), ["invalid@null"]);
    assert_eq!(failures(&[("b.m", HELLO), ("b.680-x86_64.out", "hello\n")]), ["invalid@null"]);
    assert_eq!(failures(&[("b.m", HELLO), ("b.out", "hello\n"), ("b.680.out", "hello\n")]), ["invalid@null"]);
    assert_eq!(failures(&[("a.md", "```objc\nputs(\"a\");\n//> b\n```\n")]), ["invalid@2"]);
    assert_eq!(failures(&[("a.md", "```objrct\nexpect 0\n```\n")]), ["invalid@2"]);
}

#[test]
fn export_and_demo_refuse_a_wrong_marker() {
    let folder = Folder::with(&[("a.objcrt", "puts(\"a\");\n//> b\n")]);
    for subcommand in ["export", "demo"] {
        let run = folder.run(&[subcommand, "a.objcrt"]);
        assert!(run.code == 1 && run.err.contains("differs"), "{run:?}");
    }
    assert_eq!(folder.read("a.html"), None);
}

#[test]
fn junit_has_times_files_and_lines() {
    let folder = Folder::with(&[("a.objcrt", "\nexpect 0\n")]);
    folder.run(&["test", "--junit", "junit.xml"]);
    let xml = folder.read("junit.xml").unwrap();
    let document = roxmltree::Document::parse(&xml).unwrap();
    let named = |name| document.descendants().find(|node| node.has_tag_name(name)).unwrap();
    assert!(named("testsuites").has_attribute("time") && named("testsuite").has_attribute("time"), "{xml}");
    assert_eq!(["file", "line"].map(|name| named("testcase").attribute(name)), [Some("a.objcrt"), Some("2")]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_report_that_cannot_be_written_is_no_pass() {
    let (folder, full) = (Folder::with(&[("a.objcrt", "expect 1\n")]), std::fs::File::create("/dev/full").unwrap());
    assert_eq!(folder.command(&["test"]).stdout(full).output().unwrap().status.code(), Some(2));
}
