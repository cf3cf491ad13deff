//! `objcrt test --bless`: what it writes, what it keeps, and what it refuses.

use super::Folder;

/// The file after blessing. It must then pass, and a second blessing must change nothing.
#[track_caller]
fn blessed(name: &str, text: &str) -> String {
    let folder = Folder::with(&[(name, text)]);
    folder.run(&["test", "--bless"]).is(0, &folder_report(name, "blessed", "0 passed, 0 failed, 1 blessed"));
    let once = folder.read(name).unwrap();
    folder.run(&["test", "--bless"]).is(0, &folder_report(name, "ok     ", "1 passed, 0 failed"));
    assert_eq!(folder.read(name).unwrap(), once);
    once
}

fn folder_report(name: &str, word: &str, summary: &str) -> String {
    format!("{word} {name}{}\n\n{summary}\n", if name.ends_with(".md") { ":2" } else { "" })
}

#[test]
fn fills_in_rewrites_and_removes() {
    let script =
        "puts(\"a\");  // why\n\n  puts(\"b\");\n  //> old\n  //> older\nn = 1\n//> gone\nputs(\"c\"); //> old";
    let expected = "puts(\"a\");  // why\n//> a\n\n  puts(\"b\");\n  //> b\nn = 1\n//> (no output)\nputs(\"c\"); //> c";
    assert_eq!(blessed("a.objcrt", script), expected);
}

#[test]
fn keeps_wildcards_and_writes_addresses_as_wildcards() {
    let input = "printf(\"id 7\\nx\\ny\\nat %p\\n\", [NSObject new]);\n";
    let script = format!("{input}//>id [..]  \n//> ...\n//> old\n");
    assert_eq!(blessed("a.objcrt", &script), format!("{input}//>id [..]  \n//> ...\n//> at [..]\n"));
}

#[test]
fn line_numbers_in_output_are_right_after_one_blessing() {
    let script = "puts(\"a\");\nprintf(\"%d\", __LINE__);\n";
    assert_eq!(blessed("a.objcrt", script), "puts(\"a\");\n//> a\nprintf(\"%d\", __LINE__);\n//> 3\n");
}

#[test]
fn a_fence_that_passed_is_corrected_when_its_lines_move() {
    let fences = "```objcrt\nputs(\"a\");\n```\n```objcrt\nprintf(\"%d\", __LINE__);\n//> 5\n```\n";
    let folder = Folder::with(&[("a.md", fences)]);
    assert_eq!((folder.run(&["test", "--bless"]).code, folder.run(&["test"]).code), (0, 0));
    assert!(folder.read("a.md").unwrap().contains("//> 6\n"));
}

#[test]
fn blesses_a_script_that_has_line_numbers() {
    let script = "// objcrt: --paste\n1 puts(\"a\");\n2 puts(\"b\");\n";
    let folder = Folder::with(&[("a.objcrt", script)]);
    assert_eq!((folder.run(&["test", "--bless"]).code, folder.run(&["test"]).code), (0, 0));
    assert_eq!(folder.read("a.objcrt").unwrap(), script.replace("\n2", "\n//> a\n2") + "//> b\n");
}

#[test]
fn what_is_recorded_can_be_false() {
    for (printed, other) in [("...", "x"), ("0x0000000ffffffff8", "0x00007ffffffffff8"), ("(no output)", "x")] {
        let recorded = blessed("a.objcrt", &format!("puts(\"{printed}\");\n"));
        assert_eq!(Folder::with(&[("a.objcrt", &recorded.replacen(printed, other, 1))]).run(&["test"]).code, 1);
    }
}

#[test]
fn writes_nothing_that_would_then_fail() {
    let script = "puts(\"a\");\nexpect __LINE__ == 2\n";
    let folder = Folder::with(&[("a.objcrt", script)]);
    let run = folder.run(&["test", "--bless"]);
    assert!(run.code == 1 && run.out.contains("it would then fail"), "{run:?}");
    assert_eq!(folder.read("a.objcrt").unwrap(), script);
}

#[test]
fn keeps_a_comment_that_is_not_utf8() {
    let folder = Folder::with(&[]);
    folder.write("a.objcrt", b"puts(\"a\"); // caf\xe9\n");
    assert_eq!(folder.run(&["test", "--bless"]).code, 0);
    assert_eq!(std::fs::read(folder.0.path().join("a.objcrt")).unwrap(), b"puts(\"a\"); // caf\xe9\n//> a\n");
}

#[test]
fn spares_a_file_that_changed_during_the_run() {
    let folder = Folder::with(&[("a.objcrt", "puts(\"a\");\nsave --force a\n")]);
    let run = folder.run(&["test", "--bless", "--out", "."]);
    assert!(run.code == 1 && run.out.contains("changed while it was being tested"), "{run:?}");
}

#[cfg(unix)]
#[test]
fn spares_a_read_only_file_and_one_outside_the_folder() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let files = [("t/a.m", "int main(void) { puts(\"a\"); }"), ("t/b.objcrt", "puts(\"b\");"), ("mine", "mine")];
    let folder = Folder::with(&files);
    symlink("../mine", folder.0.path().join("t/a.out")).unwrap();
    std::fs::set_permissions(folder.0.path().join("t/b.objcrt"), PermissionsExt::from_mode(0o444)).unwrap();
    let run = folder.run(&["test", "--bless", "t"]);
    assert!(["a link", "read-only", "0 passed, 2 failed"].iter().all(|words| run.out.contains(words)), "{run:?}");
    assert!(files.iter().all(|(name, text)| folder.read(name).unwrap() == *text));
}

#[test]
fn keeps_the_byte_order_mark_and_line_ends() {
    let script = "\u{feff}puts(\"名\");\r\n/// told\r\nputs(\"a\\nb\");";
    let expected = "\u{feff}puts(\"名\");\r\n//> 名\r\n/// told\r\nputs(\"a\\nb\");\r\n//> a\r\n//> b";
    assert_eq!(blessed("a.objcrt", script), expected);
}

#[test]
fn output_cannot_break_out_of_its_comment() {
    let input = "puts(\"a\\rb\\\\\");\n";
    assert_eq!(blessed("a.objcrt", &format!("{input}expect 1\n")), format!("{input}//> a[..]b\\[..]\nexpect 1\n"));
}

#[test]
fn blesses_a_fence_inside_a_quoted_list() {
    let markdown = "> - ```objcrt\n>   puts(\"a\\nb\");\n>   //> old\n>   ```\n\nProse  \n";
    assert_eq!(blessed("a.md", markdown), markdown.replace("//> old", "//> a\n>   //> b"));
}

#[test]
fn never_turns_a_real_failure_into_a_pass() {
    for failure in ["expect 1 == 2\n", "[[NSObject new] fly]\n", "1;\n//! boom\n", "[[NSObject new] fly]\n//! swim\n"] {
        let script = format!("puts(\"a\");\n//> old\n{failure}");
        let folder = Folder::with(&[("a.objcrt", &script)]);
        assert_eq!((folder.run(&["test", "--bless"]).code, folder.read("a.objcrt").unwrap()), (1, script));
    }
}

#[test]
fn a_file_that_cannot_be_rewritten_fails_alone() {
    let script = "puts(\"a\");\n";
    let folder = Folder::with(&[("b.objcrt", "puts(\"a\");\r//> old\rexpect 1\r"), ("c.objcrt", script)]);
    let wide: Vec<u8> = format!("\u{feff}{script}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    folder.write("a.objcrt", &wide);
    let run = folder.run(&["test", "--bless"]);
    let said = ["save it as UTF-8", "LF or CRLF", "0 passed, 2 failed, 1 blessed"];
    assert!(run.code == 1 && said.iter().all(|words| run.out.contains(words)), "{run:?}");
}

#[test]
fn blesses_every_fence_of_a_file() {
    let fence = "```objcrt\nputs(\"a\");\n```\n";
    let folder = Folder::with(&[("a.md", &fence.repeat(3))]);
    assert_eq!(folder.run(&["test", "--bless"]).code, 0);
    assert_eq!(folder.read("a.md").unwrap(), fence.replace(";\n", ";\n//> a\n").repeat(3));
}

#[test]
fn writes_an_out_file_for_each_profile_that_differs() {
    let folder = Folder::with(&[("a.m", "int main(void) { puts(@encode(BOOL)); }\n")]);
    folder.run(&["test", "--bless", "a.m"]);
    folder.run(&["test", "--bless", "--profile", "680-x86_64"]);
    assert_eq!((folder.read("a.out").unwrap(), folder.read("a.680-x86_64.out").unwrap()), ("B\n".into(), "c\n".into()));
    folder.run(&["test", "--bless", "--profile", "all"]).is(2, "").says("one profile");
}

#[cfg(unix)]
#[test]
fn keeps_a_link_and_the_permissions() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let folder = Folder::with(&[("real.objcrt", "puts(\"a\");\n")]);
    let [real, link] = ["real.objcrt", "link.objcrt"].map(|name| folder.0.path().join(name));
    std::fs::set_permissions(&real, PermissionsExt::from_mode(0o750)).unwrap();
    symlink(&real, &link).unwrap();
    folder.run(&["test", "--bless", "link.objcrt"]);
    assert_eq!(folder.read("real.objcrt").unwrap(), "puts(\"a\");\n//> a\n");
    assert!(link.is_symlink() && real.metadata().unwrap().permissions().mode() & 0o777 == 0o750);
}
