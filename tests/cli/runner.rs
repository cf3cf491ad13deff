//! `objcrt test`: what it finds, each way that a test can fail, and its reports.

use serde_json::{Value, json};

use super::{Folder, Run};

const PASSES: &str = "puts(\"a\");\n//> a\n";
const FAILS: &str = "puts(\"a\");\n//> b\n";
const HELLO: &str = "int main(void) { puts(\"hello\"); }\n";
const CRASHES: &str = "int main(void) { puts(\"hello\"); [(id)[NSObject new] length]; }\n";
const PRINTS_BOOL: &str = "int main(void) { puts(@encode(BOOL)); }\n";

pub fn json_lines(run: &Run) -> Vec<Value> {
    run.out.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// Each failure as `kind@line`. The exit code must agree with there being any.
pub fn failures(files: &[(&str, &str)]) -> Vec<String> {
    let run = Folder::with(files).run(&["test", "--format", "json"]);
    let failures =
        json_lines(&run).into_iter().flat_map(|line| line["failures"].as_array().cloned().unwrap_or_default());
    let failures: Vec<String> = failures.map(|it| format!("{}@{}", it["kind"].as_str().unwrap(), it["line"])).collect();
    assert_eq!(run.code, i32::from(!failures.is_empty()), "{run:?}");
    failures
}

pub fn script_failures(script: &str) -> Vec<String> {
    failures(&[("a.objcrt", script)])
}

#[test]
fn finds_every_kind_of_test_in_a_stable_order() {
    let folder = Folder::with(&[
        ("z.objcrt", PASSES),
        ("b/hello.m", HELLO),
        ("b/hello.out", "hello\n"),
        ("b/library.m", "not a test"),
        ("a.md", "```objcrt\nexpect 1\n```\n```objc\nnot a test\n```\n```objcrt\nexpect 2\n```\n"),
        (".hidden/a.objcrt", FAILS),
        ("notes.txt", FAILS),
    ]);
    let report = "ok      a.md:2\nok      a.md:8\nok      b/hello.m\nok      z.objcrt\n\n4 passed, 0 failed\n";
    folder.run(&["test"]).is(0, report);
    folder.run(&["test", "--jobs", "4", ".", "z.objcrt"]).is(0, report);
    folder.run(&["test", "--filter", "hello"]).is(0, "ok      b/hello.m\n\n1 passed, 0 failed\n");
}

#[test]
fn finding_nothing_is_misuse() {
    let folder = Folder::with(&[("docs/a.md", "prose"), ("a.objcrt", PASSES), ("a.m", HELLO), ("a.txt", "")]);
    folder.run(&["test", "docs"]).is(2, "").says("no tests found in docs");
    folder.run(&["test", "--filter", "zzz"]).is(2, "").says("no tests found with `zzz`");
    folder.run(&["test", "a.objcrt", "missing"]).is(2, "").says("cannot read missing");
    folder.run(&["test", "a.m"]).is(2, "").says("has no a.out");
    folder.run(&["test", "a.txt"]).is(2, "").says("is not a test");
    folder.run(&["test", "--timeout", "0"]).is(2, "").says("more than 0");
}

#[test]
fn wrong_output_gives_the_place_and_a_diff() {
    let folder = Folder::with(&[("a.objcrt", "\nprintf(\"one 1\\ntwo\\n\");\n//> one [..]\n//> three\n")]);
    let report = "FAILED  a.objcrt\na.objcrt:2: the output of `printf(\"one 1\\ntwo\\n\");` differs\n  \
                  (- expected, + printed)\n    one [..]\n  - three\n  + two\n\n\n0 passed, 1 failed\n";
    folder.run(&["test"]).is(1, report);
    assert!(folder.run(&["test", "--color", "always"]).out.contains("\x1b[31m- three\x1b[0m"));
}

#[test]
fn a_false_expect_shows_both_sides() {
    let run = Folder::with(&[("a.objcrt", "n = 3\nexpect n + 1 == n * 2\n")]).run(&["test"]);
    assert!(run.code == 1 && run.out.contains("this is 4") && run.out.contains("this is 6"), "{run:?}");
}

#[test]
fn checking_goes_on_after_a_mismatch_but_not_after_an_error() {
    let script = "puts(\"a\");\n//> b\nexpect 0\n1;\n//! boom\nnonsense(\n)\nexpect 0\n";
    assert_eq!(script_failures(script), ["output@1", "expectation@3", "missing_error@4", "unexpected_error@6"]);
}

#[test]
fn an_error_must_be_the_one_announced() {
    assert_eq!(script_failures("[[NSObject new] fly]\n//! -[NSObject [..]]: unrecognized\nexpect 1\n"), [""; 0]);
    assert_eq!(script_failures("[[NSObject new] fly]\n//! swim\n"), ["wrong_error@1"]);
}

#[test]
fn no_expectation_is_passed_over() {
    assert_eq!(script_failures("//> a\nputs(\"a\");\n"), ["invalid@1"]);
    assert_eq!(script_failures("{\n  puts(\"a\");\n  //> b\n}\n"), ["invalid@3"]);
    assert_eq!(script_failures("puts(\"a\");\n/* why */\n//> b\n"), ["invalid@3"]);
    assert_eq!(script_failures("puts(\"a\");\n/*\nputs(\"b\");\n//> b\n*/\n"), [""; 0]);
    assert_eq!(script_failures("{\n#pragma mark a\n  //> b\n}\n"), ["invalid@3"]);
    assert_eq!(script_failures("#if 0\nputs(\"a\");\n//> b\n#endif\n"), ["invalid@3"]);
    assert_eq!(script_failures("exit(0);\nexpect 0\n"), ["exit@1"]);
    assert_eq!(script_failures("exit(3);\n"), ["exit@1"]);
}

#[test]
fn each_fence_is_a_fresh_session_unless_continued() {
    let markdown = "```objcrt\nn = 1\n```\n```objcrt continued\nexpect n == 1\n```\n```objcrt\nexpect n == 1\n```\n";
    assert_eq!(failures(&[("a.md", markdown)]), ["unexpected_error@8"]);
}

#[test]
fn a_program_is_held_to_its_out_and_err() {
    let program = |code, out, err: Option<&str>| {
        failures(&[("a.m", code), ("a.out", out)].into_iter().chain(err.map(|err| ("a.err", err))).collect::<Vec<_>>())
    };
    assert_eq!(program(CRASHES, "hello\n", Some("unrecognized selector\n")), [""; 0]);
    assert_eq!(program(HELLO, "\u{feff}hello\r\n", None), [""; 0]);
    assert_eq!(program(HELLO, "hello", None), ["output@null"]);
    assert_eq!(program(CRASHES, "hello\n", None), ["unexpected_error@1"]);
    assert_eq!(program(CRASHES, "hello\n", Some("other")), ["wrong_error@1"]);
    assert_eq!(program(HELLO, "hello\n", Some("other")), ["missing_error@null"]);
    assert_eq!(program("int main(void) { return 3; }", "", None), ["exit@null"]);
}

#[test]
fn every_profile_has_its_own_expected_output() {
    let pinned = "// objcrt: --profile 680-x86_64\nputs(@encode(BOOL));\n//> c\n";
    let files = [("a.m", PRINTS_BOOL), ("a.out", "B\n"), ("a.951-x86_64.out", "c\n"), ("b.objcrt", pinned)];
    let lines = json_lines(&Folder::with(&files).run(&["test", "--profile", "all", "--format", "json"]));
    let results: Vec<Value> = lines.iter().take(4).map(|line| json!([line["test"], line["status"]])).collect();
    let expected = json!([
        ["a.m [951-arm64]", "passed"],
        ["a.m [951-x86_64]", "passed"],
        ["a.m [680-x86_64]", "failed"],
        ["b.objcrt [680-x86_64]", "passed"],
    ]);
    assert_eq!(json!(results), expected);
}

#[test]
fn an_endless_script_fails_alone() {
    let folder = Folder::with(&[("a.objcrt", "for (;;) {}\n"), ("b.objcrt", "")]);
    let lines = json_lines(&folder.run(&["test", "--timeout", "1", "--format", "json"]));
    assert_eq!((&lines[0]["failures"][0]["kind"], &lines[1]["status"]), (&json!("timeout"), &json!("passed")));
}

#[test]
fn fail_fast_skips_what_follows_even_if_it_has_begun() {
    let folder = Folder::with(&[("a.objcrt", PASSES), ("b.objcrt", FAILS), ("c.objcrt", "for (;;) {}\n")]);
    let run = folder.run(&["test", "--fail-fast", "--jobs", "3", "--timeout", "100000"]);
    assert!(run.code == 1 && run.out.ends_with("1 passed, 1 failed, 1 skipped\n"), "{run:?}");
}

#[test]
fn a_failure_is_not_lost_with_the_reader_of_the_report() {
    let (folder, (reader, writer)) = (Folder::with(&[("a.objcrt", FAILS)]), std::io::pipe().unwrap());
    drop(reader);
    assert_eq!(folder.command(&["test"]).stdout(writer).status().unwrap().code(), Some(1));
}

#[test]
fn an_unreadable_test_fails_alone() {
    let folder = Folder::with(&[("b.objcrt", PASSES)]);
    folder.write("a.objcrt", b"puts(\"\xe9\");");
    let run = folder.run(&["test"]);
    assert!(run.code == 1 && run.out.contains("not UTF-8") && run.out.contains("1 passed, 1 failed"), "{run:?}");
}

#[test]
fn tests_write_files_only_where_they_are_told() {
    let folder = Folder::with(&[("a.objcrt", "class User\ngraph isa User -o user.svg\n")]);
    assert_eq!((folder.run(&["test"]).code, folder.read("user.svg")), (0, None));
    folder.run(&["test", "--out", "pictures"]);
    assert!(folder.read("pictures/user.svg").unwrap().starts_with("<svg"));
}

#[test]
fn json_has_the_documented_shape() {
    let lines = json_lines(&Folder::with(&[("a.objcrt", FAILS)]).run(&["test", "--format", "json"]));
    let message = "the output of `puts(\"a\");` differs";
    let failure = json!({"kind": "output", "line": 1, "message": message, "diff": ["- b", "+ a"], "diagnostics": []});
    let test = json!({
        "version": 1, "test": "a.objcrt", "file": "a.objcrt", "profile": "951-arm64", "status": "failed", "failures": [failure],
        "notes": [],
    });
    assert_eq!(lines, [test, json!({"version": 1, "summary": {"passed": 0, "failed": 1, "blessed": 0, "skipped": 0}})]);
}

#[test]
fn markup_stays_text_in_the_junit_report() {
    let folder =
        Folder::with(&[("a&b.objcrt", "puts(\"]]></failure>\\x01\\uffff\");\n//> </script>\n"), ("c.objcrt", PASSES)]);
    assert_eq!(folder.run(&["test", "--junit", "reports/junit.xml"]).code, 1);
    let xml = folder.read("reports/junit.xml").unwrap();
    let document = roxmltree::Document::parse(&xml).unwrap();
    let suite = document.root_element();
    assert_eq!((suite.attribute("tests"), suite.attribute("failures")), (Some("2"), Some("1")));
    let failure = suite.descendants().find(|node| node.has_tag_name("failure")).unwrap();
    assert_eq!(failure.parent().unwrap().attribute("name"), Some("a&b.objcrt"));
    assert!(failure.text().unwrap().contains("- </script>\n  + ]]></failure>"), "{xml}");
}
