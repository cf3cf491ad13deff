//! The binary as scripts and CI call it: streams, exit codes, files and flags.
#![cfg(feature = "cli")]

mod bless;
mod falsified;
mod keeping;
mod limits;
mod macros;
mod projects;
mod reading;
mod runner;
mod schedules;
mod teaching;
#[cfg(unix)]
mod terminal;
mod unchecked;
mod verdicts;
mod xctest;

use std::fs;
use std::io::{Read, Write};
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

struct Folder(TempDir);

#[derive(Debug)]
struct Run {
    code: i32,
    out: String,
    err: String,
}

impl Folder {
    fn with(files: &[(&str, &str)]) -> Self {
        let folder = Self(TempDir::new().unwrap());
        files.iter().for_each(|(name, text)| folder.write(name, text.as_bytes()));
        folder
    }

    fn write(&self, name: &str, bytes: &[u8]) {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }

    fn read(&self, name: &str) -> Option<String> {
        fs::read_to_string(self.0.path().join(name)).ok()
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_objcrt"));
        command.args(arguments).current_dir(self.0.path()).env_remove("NO_COLOR").env_remove("CLICOLOR_FORCE");
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    fn pipe(&self, arguments: &[&str], input: &str) -> Run {
        let mut child = self.command(arguments).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        let output = child.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Run { code: output.status.code().unwrap(), out: text(output.stdout), err: text(output.stderr) }
    }

    fn run(&self, arguments: &[&str]) -> Run {
        self.pipe(arguments, "")
    }
}

fn objcrt(arguments: &[&str]) -> Run {
    Folder::with(&[]).run(arguments)
}

impl Run {
    #[track_caller]
    fn is(&self, code: i32, out: &str) -> &Self {
        assert_eq!((self.code, self.out.as_str()), (code, out), "{}", self.err);
        self
    }

    #[track_caller]
    fn says(&self, text: &str) -> &Self {
        assert!(self.err.contains(text), "`{text}` is not in:\n{}", self.err);
        self
    }
}

#[test]
fn files_options_and_pipes_all_run_scripts() {
    let folder = Folder::with(&[("a.objcrt", "n = 2\npo n")]);
    folder.run(&["a.objcrt"]).is(0, "2\n");
    folder.run(&["run", "a.objcrt", "-e", "n++;", "-e", "po n"]).is(0, "2\n3\n");
    folder.pipe(&[], "po 1\nquit\npo 2").is(0, "1\n");
    folder.pipe(&["-i", "a.objcrt"], "po n + 1").is(0, "2\n3\n");
    folder.run(&[]).is(0, "");
    folder.run(&["-e", "po n + 1", "run", "a.objcrt"]).is(0, "2\n3\n");
    folder.run(&["--keep-going", "test", "a.objcrt"]).is(2, "");
    folder.run(&["-e", "int main() { puts(\"ran\"); }", "-e", "quit"]).is(0, "ran\n");
}

#[test]
fn an_error_stops_the_run_and_points_at_its_source() {
    let folder = Folder::with(&[("a.objcrt", "count = 1\npo count\npo cuont\npo 3\n")]);
    folder.run(&["a.objcrt"]).is(1, "1\n").says("a.objcrt:3:4").says("3 | po cuont\n  |    ^^^^^").says("`count`");
    folder.run(&["--keep-going", "a.objcrt"]).is(1, "1\n3\n").says("3 of 4 inputs ran without error");
}

#[test]
fn only_the_announced_error_lets_a_run_go_on() {
    let script = |announced| format!("[[NSObject new] fly]\n//! {announced}\npo 1");
    objcrt(&["-e", &script("unrecognized selector sent to instance [..]")]).is(0, "1\n").says("-[NSObject fly]");
    objcrt(&["-e", &script("something else")]).is(1, "");
}

#[test]
fn wrong_unmodelled_and_too_much_have_different_headlines() {
    let recursion = "int f(int n) { return f(n + 1) + 1; }\nf(0)";
    assert!(objcrt(&["-e", "1 +* ;"]).err.starts_with("error: "));
    assert!(objcrt(&["-e", "abort();"]).err.starts_with("error (crash): "));
    assert!(
        objcrt(&["--max-call-depth", "50", "-e", recursion])
            .says("--max-call-depth")
            .err
            .starts_with("limit reached: ")
    );
    assert!(Folder::with(&[("a.mm", "")]).run(&["a.mm"]).is(1, "").err.starts_with("not modelled: "));
}

#[test]
fn exit_codes() {
    let folder = Folder::with(&[("seven.m", "int main(void) { return 7; }")]);
    folder.run(&["seven.m"]).is(7, "");
    folder.run(&["-e", "exit(3);", "-e", "po 1"]).is(3, "");
    folder.run(&["-e", "expect 1 == 2"]).is(1, "");
    folder.run(&["missing.m"]).is(2, "").says("cannot read missing.m");
    for misuse in [&["--bogus"][..], &["--profile", "1"], &["--profile", "all"], &["--max-heap", "x"], &["-I", "none"]]
    {
        folder.run(misuse).is(2, "");
    }
}

#[test]
fn files_as_editors_save_them() {
    let (folder, text) = (Folder::with(&[]), "\u{feff}// objcrt: --no-arc\r\narc\r\npo @\"名\"");
    folder.write("utf8.objcrt", text.as_bytes());
    folder.write("utf16.objcrt", &text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>());
    folder.write("latin1.objcrt", b"po @\"caf\xe9\"");
    folder.run(&["utf8.objcrt"]).is(0, "arc off\n名\n");
    folder.run(&["utf16.objcrt"]).is(0, "arc off\n名\n");
    folder.run(&["latin1.objcrt"]).is(1, "").says("not UTF-8").says("latin1.objcrt:1");
}

#[test]
fn a_flags_line_yields_to_the_command_line() {
    let folder = Folder::with(&[("a", "// objcrt: --profile 680-x86_64\nprofile"), ("b", "// objcrt: --fast\n")]);
    folder.run(&["a"]).is(0, "680-x86_64\n");
    folder.run(&["--profile", "951-x86_64", "a"]).is(0, "951-x86_64\n");
    folder.run(&["b"]).is(1, "").says("`--fast`");
}

#[test]
fn each_file_of_a_program_has_its_own_arc_mode() {
    let folder = Folder::with(&[
        ("headers/count.h", "long count(id object);"),
        ("count.m", "// objcrt: --no-arc\nlong count(id object) { return [object retainCount]; }"),
        (
            "main.m",
            "#import \"count.h\"\nint main(void) { id o = [NSObject new]; id p = o; printf(\"%ld\", count(p)); }",
        ),
    ]);
    folder.run(&["-I", "headers", "main.m", "count.m"]).is(0, "2");
}

#[test]
fn a_note_about_a_program_names_its_file_and_line() {
    let folder = Folder::with(&[("a.m", "int main(void) { return 0; }"), ("b.m", "\n#import \"Missing.h\"\n")]);
    folder.run(&["a.m", "b.m"]).is(0, "").says("Missing.h").says("(b.m:2)");
}

#[test]
fn a_post_runs_its_objective_c_fences() {
    let post = "# Post\n```objc\nint n = 1;\n```\n```sh\nls\n```\n> ```objc\n> n = 5; n +* ;\n> ```\n```\nNSLog(@\"%d\", n);\n```\n";
    let folder = Folder::with(&[("post.md", post)]);
    folder.run(&["post.md"]).is(1, "").says("post.md:9");
    folder.run(&["--keep-going", "post.md"]).is(1, "1\n").says("1 of 3 snippets had errors, at line 9");
}

#[test]
fn a_fence_is_judged_by_what_it_holds() {
    let post =
        "```\nint n = 1; // one\n```\n```\nchange - {\n    kind = 1;\n}\n```\n```ruby\nNSLog(@\"%d\", n);\n```\n";
    Folder::with(&[("post.md", post)]).run(&["post.md"]).is(0, "1\n").says("not Objective-C, at line 5");
}

#[test]
fn a_small_heap_limit_is_given_in_bytes() {
    Folder::with(&[]).run(&["--max-heap", "1", "-e", "malloc(8)"]).is(1, "").says("its limit of 1 byte (--max-heap)");
}

#[test]
fn json_is_one_line_for_each_input() {
    let run = objcrt(&["--format", "json", "--keep-going", "-e", "6 * 7\nputs(\"\\\"hi\\\"\");\nisa NSObject\nnope"]);
    let lines: Vec<Value> = run.out.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!((run.code, lines.len(), run.err.as_str()), (1, 4, ""));
    assert!(include_str!("../../docs/json.md").contains(run.out.lines().next().unwrap()));
    assert_eq!(lines[1]["stdout"], "\"hi\"\n");
    assert_eq!(lines[2]["view"]["kind"], "isa");
    assert_eq!(lines[3]["ok"], false);
    assert_eq!(lines[3]["diagnostics"][0]["place"], json!({"file": "<-e>", "line": 4, "column": 1}));
}

#[test]
fn colour_is_for_terminals_or_for_asking() {
    let script = ["-e", "isa NSObject", "-e", "nope"];
    let (plain, coloured) = (objcrt(&script), objcrt(&[&script[..], &["--color", "always"]].concat()));
    assert!(!plain.out.contains('\x1b') && !plain.err.contains('\x1b'));
    assert!(coloured.out.contains('\x1b') && coloured.err.contains('\x1b'));
}

#[test]
fn control_characters_cannot_drive_the_terminal() {
    let script = "po @\"\\e[2J\"\n[NSException raise:@\"\\e[2J\" format:@\"\\a\"]; // \x1b[2J\nhelp \x1b[2J";
    let run = objcrt(&["--keep-going", "-e", script]);
    assert_eq!(run.code, 1);
    assert!(!(run.out + &run.err).contains(['\x1b', '\x07']));
}

#[test]
fn the_two_streams_stay_in_order() {
    let (mut reader, writer) = std::io::pipe().unwrap();
    let folder = Folder::with(&[]);
    let script = ["-e", "puts(\"1\"); fprintf(stderr, \"2\\n\"); puts(\"3\");"];
    folder.command(&script).stdout(writer.try_clone().unwrap()).stderr(writer).status().unwrap();
    let mut both = String::new();
    reader.read_to_string(&mut both).unwrap();
    assert_eq!(both, "1\n2\n3\n");
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let folder = Folder::with(&[]);
    let mut child = folder.command(&["-e", "for (;;) puts(\"y\");"]).spawn().unwrap();
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}

#[test]
fn save_writes_a_test_of_what_was_kept() {
    let folder = Folder::with(&[]);
    let session = "o = [NSObject new]\nnope\npo 1\nundo\npo o\n[o fly]\nsave kept";
    folder.run(&["--keep-going", "--profile", "680-x86_64", "-e", session]);
    let saved = folder.read("kept.objcrt").unwrap();
    let start = "// objcrt: --profile 680-x86_64\no = [NSObject new]\npo o\n//> <NSObject: [..]>\n[o fly]\n//! ";
    assert!(saved.starts_with(start) && saved.ends_with("sent to instance [..]'\n"), "{saved}");
    assert_eq!(folder.run(&["kept.objcrt"]).code, 0);
    folder.run(&["-e", "save kept.objcrt"]).is(1, "").says("already exists");
    assert_eq!(folder.read("kept.objcrt").unwrap(), saved);
    folder.run(&["-e", "save --force kept.objcrt"]).is(0, "");
    assert_ne!(folder.read("kept.objcrt").unwrap(), saved);
}

#[test]
fn a_saved_session_keeps_its_programs_and_arc_modes() {
    let folder = Folder::with(&[
        ("twice.m", "int twice(int n) { return 2 * n; }"),
        ("manual.objcrt", "// objcrt: --no-arc\no = [[NSObject new] retain]"),
    ]);
    folder.run(&["-e", "load twice.m manual.objcrt\n__weak id w = o;\npo twice(2)\nsave kept"]).is(0, "4\n");
    let saved =
        "load \"twice.m\"\n:arc off\no = [[NSObject new] retain]\n:arc on\n__weak id w = o;\npo twice(2)\n//> 4\n";
    assert_eq!(folder.read("kept.objcrt").unwrap(), format!("// objcrt: --profile 951-arm64\n{saved}"));
}

#[test]
fn commands_write_only_under_the_out_folder() {
    let folder = Folder::with(&[]);
    folder.run(&["--out", "out", "-e", "save deep/a.objcrt"]).is(0, "");
    assert_eq!(folder.run(&["--out", "out", "-e", "graph isa NSObject -o a.svg"]).code, 0);
    assert!(folder.read("out/deep/a.objcrt").is_some() && folder.read("out/a.svg").unwrap().contains("<svg"));
    let absolute = format!("save \"{}\"", folder.0.path().join("b.objcrt").display());
    for escape in ["save ../b.objcrt", "save new/../../b.objcrt", &absolute, "graph isa NSObject -o ../b.svg"] {
        folder.run(&["--out", "out", "-e", escape]).is(1, "").says("--out");
    }
    assert_eq!((folder.read("b.objcrt"), folder.read("b.svg")), (None, None));
}

#[test]
fn a_script_loads_only_from_readable_folders() {
    let folder = Folder::with(&[
        ("scripts/a.objcrt", "n = 1\nload more/b.objcrt\npo n\nundo\nundo\npo n\nload ../c.objcrt"),
        ("scripts/more/b.objcrt", "n++;\nn++;"),
        ("c.objcrt", "po 9"),
        ("again.objcrt", "load again.objcrt"),
    ]);
    folder.run(&["scripts/a.objcrt"]).is(1, "3\n1\n").says("-I DIR");
    folder.run(&["-I", ".", "scripts/a.objcrt"]).is(0, "3\n1\n9\n");
    folder.run(&["again.objcrt"]).is(1, "").says("load itself");
}

#[test]
fn version_and_completions() {
    objcrt(&["--version"]).is(0, concat!("objcrt ", env!("CARGO_PKG_VERSION"), "\n"));
    assert!(objcrt(&["completions", "zsh"]).out.contains("--keep-going"));
}
