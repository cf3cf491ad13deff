//! Nobody loses work: what `save` keeps, and what no command may replace.

use super::{Folder, Run};

const PROGRAM: [(&str, &str); 3] = [
    ("src/main.m", "#import \"limit.h\"\nint main(void) { puts(__FILE__); return LIMIT - 5; }"),
    ("include/limit.h", "#define LIMIT 2 \\\n + 3\n"),
    ("name.txt", "Ann"),
];

#[track_caller]
fn passes(run: Run) {
    assert!(run.code == 0 && run.out.ends_with("1 passed, 0 failed\n"), "{run:?}");
}

#[test]
fn awkward_output_is_saved_so_that_it_passes_from_anywhere() {
    for session in [
        "po @1\no = [NSObject new]\nobjects",
        "po @1\nassert(0);\nbt",
        "puts(\"a\\\\\");\npo 1\nputs(\"a\\rb\");",
        "puts(\"...\");\nputs(\"(no output)\");\nputs(__FILE__);\nprintf(\"%d\", __LINE__);",
        "for (int i = 0; i < 500; i++) printf(\"%d\\n\", i);",
        "int f(int n) { return n ? f(n - 1) + 1 : 0; }\nf(100)\nmalloc(3 << 20);",
    ] {
        let folder = Folder::with(&[]);
        folder.run(&["--keep-going", "--max-call-depth", "50", "--max-heap", "2M", "-e", session, "-e", "save a/s"]);
        passes(folder.run(&["test", "a/s.objcrt"]));
        passes(folder.run(&["test", folder.0.path().to_str().unwrap()]));
    }
}

#[test]
fn a_script_saved_in_another_folder_carries_what_it_cannot_read() {
    let folder = Folder::with(&PROGRAM);
    let session = "load src/main.m\n#import \"limit.h\"\npo LIMIT\n\
                   po [NSString stringWithContentsOfFile:@\"name.txt\" encoding:4 error:0]\nsave tests/x\nsave here";
    folder.run(&["-I", "include", "-e", session]).is(0, "src/main.m\n5\nAnn\n").says("../src/main.m, name.txt");
    let saved = folder.read("tests/x.objcrt").unwrap();
    assert!(saved.contains("load \"../src/main.m\"\n//> [..]main.m\n") && saved.contains("//> Ann\n"), "{saved}");
    passes(Folder::with(&[("moved/x.objcrt", &saved)]).run(&["test"]));
    // A script that can read the files themselves goes on testing them.
    passes(folder.run(&["test", "here.objcrt"]));
    folder.write("include/limit.h", b"#define LIMIT 6");
    assert_eq!(folder.run(&["test", "here.objcrt"]).code, 1);
}

#[test]
fn a_copy_stands_in_only_while_its_script_runs() {
    let script = "#include \"n.h\"\npo N\n#undef N\n// Copy of \"n.h\"\n//   \"#define N 1\\n\"\n";
    let folder = Folder::with(&[("s.objcrt", script), ("n.h", "#define N 2\n")]);
    folder.run(&["-e", "load s.objcrt\n#include \"n.h\"\npo N"]).is(0, "1\n2\n");
}

#[test]
fn an_attached_header_folder_lets_nothing_more_be_read() {
    let folder = Folder::with(&[("a/s.objcrt", "#import \"n.h\"\n// Headers are also in \"..\"\n"), ("n.h", "")]);
    folder.run(&["a/s.objcrt"]).is(1, "").says("outside the script's folder");
}

#[test]
fn a_saved_session_draws_its_pictures_where_a_test_may() {
    let folder = Folder::with(&[]);
    let absolute = format!("graph isa NSObject -o \"{}\"", folder.0.path().join("a.svg").display());
    folder.run(&["--keep-going", "-e", &absolute, "-e", "graph isa NSObject -o ../refused.svg\nsave s"]);
    passes(folder.run(&["test"]));
    assert!(folder.read("s.objcrt").unwrap().contains("Wrote a.svg"));
}

#[test]
fn a_false_expect_is_saved_as_a_failing_test() {
    let folder = Folder::with(&[]);
    let session = "o = [NSObject new]\nexpect o == nil\npo 1\nsave s";
    folder.run(&["--keep-going", "-e", session]).says("the saved test fails: `expect o == nil` on line 3");
    assert!(folder.read("s.objcrt").unwrap().ends_with("expect o == nil\npo 1\n//> 1\n"));
    assert_eq!(folder.run(&["test"]).code, 1);
}

#[test]
fn saving_over_a_loaded_script_keeps_its_words() {
    let script = "// objcrt: --profile 951-arm64\n/// # Title\n\n/* why */\n/// First.\nload \"twice.m\"\n\
                  po twice(21) // six times seven\n//> 4[..]\n\n/// Then.\nexpect 1 == 2\n//! 1 == 2\n/// The end.\n";
    let folder = Folder::with(&[("s.objcrt", script), ("twice.m", "int twice(int n) { return 2 * n; }")]);
    folder.run(&["s.objcrt", "-e", "po 7\nsave --force s"]).is(0, "42\n7\n");
    assert_eq!(folder.read("s.objcrt").unwrap(), format!("{script}po 7\n//> 7\n"));
}

#[test]
fn a_picture_replaces_only_a_picture_of_objcrts() {
    let folder = Folder::with(&[("logo.svg", "<svg/>")]);
    folder.run(&["-e", "graph isa NSObject -o logo.svg"]).is(1, "").says("--force");
    assert_eq!(folder.read("logo.svg").unwrap(), "<svg/>");
    for (again, class) in [("graph isa First -o logo.svg --force", "First"), ("graph isa Next -o logo.svg", "Next")] {
        assert_eq!(folder.run(&["-e", "class First\nclass Next", "-e", again]).code, 0);
        assert!(folder.read("logo.svg").unwrap().contains(class));
    }
    assert_eq!(folder.run(&["-e", "graph isa NSObject -o X.SVG"]).code, 0);
    assert!(folder.read("X.SVG").unwrap().starts_with("<svg"));
}

#[test]
fn a_post_replaces_nothing_even_through_a_script() {
    for command in ["save --force mine.objcrt", "graph isa NSObject -o logo.svg --force", "load saves.objcrt"] {
        let post = format!("```objcrt\n{command}\n```\n");
        let files = [("mine.objcrt", "1"), ("logo.svg", "2"), ("saves.objcrt", "save --force mine"), ("p.md", &post)];
        let folder = Folder::with(&files);
        folder.run(&["p.md"]).is(1, "").says("cannot replace a file");
        folder.run(&["-e", "load p.md"]).is(1, "").says("cannot replace a file");
        assert_eq!(folder.run(&["test", "--out", ".", "p.md"]).code, 1);
        assert_eq!(folder.read("mine.objcrt").unwrap() + &folder.read("logo.svg").unwrap(), "12");
    }
}

#[test]
fn a_report_replaces_only_a_report() {
    let folder = Folder::with(&[("a.objcrt", "expect 1 == 1"), ("b.objcrt", "expect 1 == 1")]);
    folder.run(&["test", "--junit", "a.objcrt", "b.objcrt"]).is(2, "").says("--force");
    assert_eq!(folder.read("a.objcrt").unwrap(), "expect 1 == 1");
    folder.write("r.xml", b"<mine/>");
    passes(folder.run(&["test", "--junit", "r.xml", "--force", "a.objcrt"]));
    passes(folder.run(&["test", "--junit", "r.xml", "b.objcrt"]));
    assert!(folder.read("r.xml").unwrap().contains("b.objcrt"));
}

#[test]
fn a_page_replaces_only_a_page() {
    let folder = Folder::with(&[("x.objcrt", "po 1"), ("main.m", "mine"), ("x.html", "mine")]);
    for page in ["main.m", "x.md"] {
        folder.run(&["export", "x.objcrt", "-o", page]).is(2, "").says("must end in .html");
    }
    folder.run(&["export", "x.objcrt"]).is(2, "").says("--force");
    assert_eq!(folder.read("main.m").unwrap() + &folder.read("x.html").unwrap(), "minemine");
    folder.run(&["export", "x.objcrt", "--force"]).is(0, "");
    folder.run(&["export", "x.objcrt"]).is(0, "");
    folder.run(&["export", "x.objcrt", "--out", "site"]).is(0, "");
    assert_eq!(folder.read("site/x.html").unwrap(), folder.read("x.html").unwrap());
    folder.run(&["export", "x.objcrt", "--out", "site", "-o", "../y.html"]).is(2, "").says("--out");
}

#[cfg(unix)]
#[test]
fn a_write_that_is_cut_short_leaves_the_old_file() {
    for (name, command) in [
        ("s.objcrt", "isa NSObject\nmethods NSObject\nsave --force s"),
        ("s.svg", "graph isa NSObject -o s.svg --force"),
    ] {
        let folder = Folder::with(&[(name, "old")]);
        let mut shell = std::process::Command::new("sh");
        shell.args(["-c", "ulimit -f 1; exec \"$0\" -e \"$1\"", env!("CARGO_BIN_EXE_objcrt"), command]);
        assert!(!shell.current_dir(folder.0.path()).output().unwrap().status.success());
        assert_eq!(folder.read(name).unwrap(), "old");
    }
}

#[test]
fn loading_part_of_a_program_again_does_not_run_main() {
    let folder = Folder::with(&[("m.m", "int main(void) { puts(\"main\"); }"), ("k.m", "int k(void) { return 1; }")]);
    folder.run(&["-e", "load m.m k.m\nload k.m\npo k()"]).is(0, "main\n1\n");
}

#[test]
fn load_finds_the_headers_that_the_command_line_finds() {
    let main = "#import \"k.h\"\nint main(void) { printf(\"%d\", K); }";
    let folder = Folder::with(&[("a/m.m", main), ("b/k.m", ""), ("b/k.h", "#define K 4")]);
    folder.run(&["a/m.m", "b/k.m"]).is(0, "4");
    folder.run(&["-e", "load a/m.m b/k.m"]).is(0, "4");
}

#[test]
fn a_released_session_with_views_still_runs() {
    let run = Folder::with(&[("views.objcrt", include_str!("../released/views.objcrt"))]).run(&["views.objcrt"]);
    assert!(run.code == 0 && run.out.contains("metaclass") && run.out.ends_with("the end\n"), "{run:?}");
}
