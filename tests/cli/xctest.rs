//! `objcrt test` on XCTest cases, and `--with`.

use super::*;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// A copy of a folder of this repository's.
fn copy_of(place: &str) -> Folder {
    let (folder, source) = (Folder::with(&[]), std::path::Path::new(ROOT).join(place));
    for file in walkdir::WalkDir::new(&source).into_iter().flatten().filter(|entry| entry.file_type().is_file()) {
        folder.write(file.path().strip_prefix(&source).unwrap().to_str().unwrap(), &fs::read(file.path()).unwrap());
    }
    folder
}

/// A file whose class `A` has these methods.
fn suite(methods: &str) -> String {
    format!("#import <XCTest/XCTest.h>\n@interface A : XCTestCase @end\n@implementation A\n{methods}\n@end\n")
}

fn cases(run: &Run) -> Vec<Value> {
    let lines = run.out.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    lines.filter(|line| line.get("test").is_some()).collect()
}

#[test]
fn each_case_comes_to_what_the_comment_on_its_line_says() {
    let folder = copy_of("tests/xctest");
    let run = folder.run(&["test", "--format=json"]);
    for case in cases(&run) {
        let text = folder.read(case["file"].as_str().unwrap()).unwrap();
        let line = text.lines().nth(case["line"].as_u64().unwrap() as usize - 1).unwrap();
        assert!(line.contains(case["method"].as_str().unwrap()), "{case}");
        let (status, words) =
            line.split_once(" // ").and_then(|(_, said)| said.split_once(": ")).unwrap_or(("passed", ""));
        let has_leaked = case["status"] == "passed" && case["leaks"] != json!([]);
        assert_eq!(if has_leaked { "leaked" } else { case["status"].as_str().unwrap() }, status, "{case}");
        assert!(case.to_string().contains(&words.replace('"', "\\\"")), "{words} in {case}");
        assert!(!case["failures"].to_string().contains("abort"), "{case}");
    }
    assert_eq!((run.code, cases(&run).len()), (1, 96));
}

#[test]
fn the_manuals_commands_work_on_the_sample() {
    let (folder, page) = (copy_of("tests/sample"), include_str!("../../docs/xctest.md"));
    let run = |command: &str| folder.run(&command.split(' ').collect::<Vec<_>>());
    let (command, shown) =
        page.split_once("$ objcrt ").unwrap().1.split_once("```").unwrap().0.split_once('\n').unwrap();
    assert_eq!(run(command).out, shown);
    let recipe = run(page.lines().find_map(|line| line.trim().strip_prefix("- run: objcrt ")).unwrap());
    assert!(
        recipe.code == 0 && recipe.out.ends_with("12 passed, 0 failed\n") && !recipe.out.contains("note"),
        "{recipe:?}"
    );
    assert_eq!(folder.read("junit.xml").unwrap().matches("<testcase ").count(), 12);
}

#[test]
fn only_missing_code_gets_the_hint_about_with() {
    for (body, is_missing) in
        [("helper();", true), ("Cart *c;", true), ("extern int f(void); f();", true), ("goto away;", false)]
    {
        let run = Folder::with(&[("T/A.m", &suite(&format!("- (void)testA {{ {body} }}")))]).run(&["test", "T"]);
        assert_eq!((run.code, run.out.contains("--with")), (1, is_missing), "{run:?}");
    }
}

#[test]
fn junit_gives_each_method_its_class_file_line_and_fate() {
    let methods = "- (void)testA { NSLog(@\"<said>\"); XCTFail(@\"<&>\"); }\n- (void)testB { XCTSkip(@\"later\"); }\n\
                   - (void)testC { NSSearchPathForDirectoriesInDomains(99, 1, YES); }";
    let folder = Folder::with(&[("T/A.m", &suite(methods))]);
    folder.run(&["test", "T", "--junit", "r.xml"]);
    let xml = folder.read("r.xml").unwrap();
    let report = roxmltree::Document::parse(&xml).unwrap();
    let told = report.descendants().filter(|node| node.has_tag_name("testcase")).map(|case| {
        let fate = case.first_element_child().unwrap();
        let attributes = ["classname", "name", "file", "line"].map(|name| case.attribute(name).unwrap());
        format!("{} {} {}", attributes.join(" "), fate.tag_name().name(), fate.attribute("message").unwrap())
    });
    let gap = "A testC T/A.m 6 error the case was stopped: objcrt does not model the search path directory 99";
    assert_eq!(
        told.collect::<Vec<_>>(),
        ["A testA T/A.m 4 failure failed - <&>", "A testB T/A.m 5 skipped later", gap]
    );
    assert!(xml.contains("&lt;said&gt;"), "{xml}");
}

#[test]
fn cases_are_listed_and_filtered_without_running() {
    let folder = Folder::with(&[("A.m", &suite("- (void)testOne { abort(); }\n- (void)testTwo {}"))]);
    assert_eq!(folder.run(&["test", "A.m", "--list"]).out, "-[A testOne] (A.m:4)\n-[A testTwo] (A.m:5)\n");
    for filter in ["A/testTwo", "A.testTwo", "[A testTwo]", "Two"] {
        assert_eq!(
            folder.run(&["test", "--filter", filter]).out,
            "ok      -[A testTwo] (A.m:5)\n\n1 passed, 0 failed\n"
        );
    }
    assert_eq!(folder.run(&["test", "--filter", "Three"]).code, 2);
    assert!(folder.run(&["A.m"]).err.contains("only `objcrt test` runs XCTest cases"));
    assert!(folder.run(&["test", "--fail-fast"]).out.ends_with("0 passed, 1 failed, 1 skipped\n"));
}

#[test]
fn only_a_crash_or_a_timeout_starts_the_process_again() {
    let methods = "static int runs;\n- (void)test1 { XCTAssertEqual(++runs, 1); }\n\
                   - (void)test2 { XCTAssertEqual(++runs, 2); for (;;) {} }\n- (void)test3 { XCTAssertEqual(++runs, 1); }";
    let run = Folder::with(&[("A.m", &suite(methods))]).run(&["test", "--timeout=5", "--format=json"]);
    let kinds = |case: &Value| case["failures"].as_array().unwrap().iter().map(|it| it["kind"].clone()).collect();
    assert_eq!(cases(&run).iter().map(kinds).collect::<Vec<Value>>(), [json!([]), json!(["timeout"]), json!([])]);
}

#[test]
fn among_many_cases_each_leak_fails_its_own_only_when_denied() {
    let leak = "NSMutableArray *list = [NSMutableArray new]; [list addObject:list];";
    let method =
        |number: usize| format!("- (void)test{number:03} {{ {} }}\n", if number % 70 == 9 { leak } else { "" });
    let folder = Folder::with(&[("A.m", &suite(&(0..200).map(method).collect::<String>()))]);
    assert_eq!(folder.run(&["test"]).code, 0);
    let denied = cases(&folder.run(&["test", "--deny=leaks", "--format=json"]));
    let failed: Vec<_> = denied.iter().filter(|case| case["status"] == "failed").map(|case| &case["method"]).collect();
    assert_eq!(failed, ["test009", "test079", "test149"]);
}

#[test]
fn another_schedule_fails_a_case_and_its_seed_does_so_again() {
    let method = "- (void)testOrder { __block _Atomic int first = 0; dispatch_group_t group = dispatch_group_create();\n\
                  for (int i = 1; i <= 2; i++) dispatch_group_async(group, dispatch_get_global_queue(0, 0), ^{ if (!first) first = i; });\n\
                  dispatch_group_wait(group, DISPATCH_TIME_FOREVER); XCTAssertTrue(first == 1); }";
    let folder = Folder::with(&[("A.m", &suite(method))]);
    assert_eq!(folder.run(&["test"]).code, 0);
    let run = folder.run(&["test", "--schedules=40"]);
    let seed = run.out.split_once("under --schedule ").unwrap().1.lines().next().unwrap();
    assert_eq!((run.code, folder.run(&["test", "--schedule", seed]).code), (1, 1));
}

#[test]
fn collisions_and_inherited_swizzles_come_with_the_report() {
    let library = "@interface Base : NSObject @end @implementation Base - (void)run {} @end\n\
                   @interface Sub : Base @end @implementation Sub - (void)walk {} @end\n\
                   @implementation Sub (One) - (void)rest {} @end\n@implementation Sub (Two) - (void)rest {} @end\n\
                   int main() { abort(); }";
    let swizzle = "- (void)testSwizzle { Class sub = NSClassFromString(@\"Sub\"); method_exchangeImplementations(\
                   class_getInstanceMethod(sub, @selector(run)), class_getInstanceMethod(sub, @selector(walk))); }";
    let folder = Folder::with(&[("S/L.m", library), ("T/A.m", &suite(swizzle))]);
    let case = &cases(&folder.run(&["test", "T", "--with", "S", "--format=json"]))[0];
    let notes = case["notes"].to_string();
    assert!(case["status"] == "passed" && notes.contains("rest") && notes.contains("Base"), "{case}");
    assert_eq!(folder.run(&["test", "T", "--with", "S", "--deny=notes,leaks"]).code, 1);
}

#[test]
fn scripts_and_programs_are_linked_with_the_sources_and_fail_with_them() {
    let folder = Folder::with(&[
        ("S/deep/Count.h", "#define START 40\nint next(void);\n"),
        ("S/Count.m", "#import \"Count.h\"\nint next(void) { static int count = START; return ++count; }\n"),
        ("T/a.objcrt", "expect next() == 41\nnext();\nundo\nexpect next() == 42\n"),
        (
            "T/b.objcrt",
            "// objcrt: --profile 680-x86_64 -D STEP=1\n#import <Kit/Count.h>\nexpect next() == START + STEP\n",
        ),
        ("T/c.m", "#import \"Count.h\"\nint main() { printf(\"%d\\n\", next()); }\n"),
        ("T/c.out", "41\n"),
    ]);
    let run = folder.run(&["test", "T", "--with", "S", "--deny=notes"]);
    assert!(run.out.ends_with("3 passed, 0 failed\n"), "{run:?}");
    folder.write("S/Broken.m", b"int broken = ;");
    folder.write("T/A.m", suite("- (void)testNothing {}").as_bytes());
    let run = folder.run(&["test", "T", "--with", "S"]);
    assert!(run.out.ends_with("0 passed, 4 failed\n") && run.out.contains("S/Broken.m:1"), "{run:?}");
}

#[test]
fn a_program_may_run_its_own_suites() {
    let main = "int main() { XCTestSuite *all = XCTestSuite.defaultTestSuite; [all runTest]; \
                return 10 * (int)all.testRun.executionCount + (int)all.testRun.failureCount; }";
    let source = suite("- (void)testOne {}\n- (void)testTwo { XCTFail(); }") + main;
    let run = Folder::with(&[("A.m", &source)]).run(&["A.m"]);
    assert_eq!((run.code, &*run.err), (21, "A.m:5: error: failed\n"));
}
