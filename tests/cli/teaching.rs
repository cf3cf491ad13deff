//! `objcrt demo`, `learn` and `export`.

use objcrt::front_end::{Locale, learn, teach};

use super::{Folder, objcrt};

const COUNTING: &str = "\
// demo: hide
int n = 40;
// demo: show
/// First words.
printf(\"n is %d\\n\", ++n);
/// Predict: what now?
printf(\"n is %d\\n\", ++n);
[[NSObject new] fly]
printf(\"n ends as %d\\n\", n);
/// Last words.
";

#[test]
fn unattended_a_demo_plays_through_its_errors() {
    let transcript = "\nFirst words.\n\nobjcrt> printf(\"n is %d\\n\", ++n);\nn is 41\n\
                      \n? Predict: what now?\n\nobjcrt> printf(\"n is %d\\n\", ++n);\nn is 42\n\
                      objcrt> [[NSObject new] fly]\nobjcrt> printf(\"n ends as %d\\n\", n);\nn ends as 42\n\nLast words.\n\n";
    Folder::with(&[("a.objcrt", COUNTING)]).run(&["demo", "a.objcrt"]).is(1, transcript).says("unrecognized selector");
}

#[test]
fn every_lesson_is_listed_asks_for_predictions_and_plays() {
    let list = objcrt(&["learn"]).out;
    for file in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/lessons")).unwrap() {
        let path = file.unwrap().path();
        let name = path.file_stem().unwrap().to_str().unwrap();
        let [english, chinese] = ["en", "zh"].map(|language| objcrt(&["learn", name, "--lang", language]));
        let questions = english.out.matches("? Predict:").count();
        assert!(list.contains(&format!("  {name} ")), "{name} is not in:\n{list}");
        assert!(english.code == 0 && questions >= 2 && english.out.contains("── Exercise"), "{name}: {english:?}");
        assert!(chinese.code == 0 && chinese.out.matches("? 预测：").count() == questions, "{name}: {chinese:?}");
        assert!(chinese.out.contains("由模型从英文翻译"), "{name}");
    }
}

#[test]
fn every_lesson_is_wholly_translated_fits_the_screen_and_ends_with_an_exercise() {
    for lesson in learn::LESSONS {
        let (name, [english, chinese]) = (lesson.name, [Locale::English, Locale::Chinese].map(|it| lesson.source(it)));
        let lines = |text: &str, is_said| -> Vec<String> {
            text.lines().filter(|line| line.starts_with("///") == is_said).map(String::from).collect()
        };
        assert_eq!(lines(&english.text, false), lines(&chinese.text, false), "{name}");
        let untranslated = lines(&english.text, true).into_iter().find(|it| it.len() > 20 && chinese.text.contains(it));
        assert_eq!(untranslated, None, "{name}");
        let too_wide = |line: &&str| !line.starts_with("//") && "objcrt> ".len() + line.len() >= 80;
        assert_eq!(english.text.lines().find(too_wide), None, "{name}");
        for source in [english, chinese] {
            let exercise = teach::exercises(&source).unwrap().pop().expect(name);
            assert!(exercise.range.end == source.text.len() && !exercise.hint.is_empty(), "{name}");
        }
    }
}

const COURSE: &str = "\
int base = 40;
/// ## Add two
/// Hint: it is more than one.
// exercise: starter
// int answer = base + 1;
// exercise: solution
int answer = base + 2;
// exercise: goal
expect answer == 42
printf(\"%d\\n\", answer);
//> 42
// exercise: end
/// Afterwards.
printf(\"then %d\\n\", answer);
";

#[test]
fn an_answer_passes_only_by_meeting_the_goal() {
    let mark = |answer: &str| {
        Folder::with(&[("a.objcrt", COURSE), ("mine", answer)]).run(&["learn", "a.objcrt", "--answer", "mine"]).code
    };
    assert_eq!(mark("int answer = 84 / 2;"), 0);
    let dodges =
        ["", "quit", "exit(0);", "/*", "#if 0", "#define answer 42", "#define expect (void)", "//! answer", "\\"];
    for dodge in dodges {
        assert_eq!(mark(&format!("int answer = 1;\n{dodge}")), 1, "{dodge}");
    }
}

#[test]
fn a_test_holds_an_exercise_to_its_word() {
    let test =
        |from: &str, to: &str| Folder::with(&[("a.objcrt", &COURSE.replace(from, to))]).run(&["test", "a.objcrt"]);
    assert_eq!(test("base", "base").code, 0);
    for (from, to, complaint) in [
        ("base + 1", "42", "starter code already meets its goal"),
        ("base + 2", "41", "does not hold"),
        ("// exercise: goal\n", "", "then `goal`"),
        ("// int answer = base + 1;", "int other;", "must begin with `//`"),
    ] {
        let run = test(from, to);
        assert!(run.code == 1 && run.out.contains(complaint), "{run:?}");
    }
}

#[test]
fn a_lesson_keeps_its_solution_and_its_hint_back_and_goes_on_from_the_solution() {
    let run = Folder::with(&[("a.objcrt", COURSE)]).run(&["learn", "a.objcrt"]);
    assert!(run.code == 0 && run.out.contains("base + 1") && run.out.ends_with("then 42\n"), "{run:?}");
    assert!(!run.out.contains("base + 2") && !run.out.contains("more than one"), "{run:?}");
}

const POST: &str = "\
---
title: \"A post\"
---
One **bold** word.
```objc
NSString *name = @\"名字\";
```
```text
a log
```
## Second
<!-- demo: picture assoc -->
```objcrt
assoc set NSObject 键 name copy
graph assoc
assoc
//> ...
```
The end.
";

#[test]
fn a_demo_takes_a_post_and_starts_at_a_heading() {
    let folder = Folder::with(&[("a.md", POST)]);
    let whole = folder.run(&["demo", "a.md"]);
    assert!(whole.out.starts_with("\n━━ A post\n\nOne bold word.\n\nobjcrt> NSString *name"), "{whole:?}");
    let later = folder.run(&["demo", "a.md", "--from", "second"]);
    assert!(later.out.starts_with("\n── Second\n\nobjcrt> assoc set") && later.out.contains("名字"), "{later:?}");
    folder.run(&["demo", "a.md", "--from", "third"]).is(2, "").says("choose from `A post`, `Second`");
}

#[test]
fn a_long_input_wraps_between_words() {
    let script = format!("printf(\"%d\\n\", {}1);", "1000000 + ".repeat(7));
    let run = Folder::with(&[("a.objcrt", &script)]).run(&["demo", "a.objcrt"]);
    assert!(run.out.ends_with("1000000\n            + 1000000 + 1);\n7000001\n"), "{run:?}");
}

#[test]
fn a_page_of_a_post_has_its_source_the_chosen_picture_and_no_dot() {
    let folder =
        Folder::with(&[("a.md", POST), ("b.md", "```objc\nnope();\n```\n"), ("c.objcrt", "// demo: picture cash\n1")]);
    folder.run(&["export", "a.md"]).is(0, "");
    let page = folder.read("a.html").unwrap();
    let wanted = ["<title>A post</title>", "<strong>bold</strong>", "One **bold** word.", "picture graph", "<i>键</i>"];
    assert!(wanted.iter().all(|it| page.contains(it)) && !page.contains("digraph"), "{page}");
    assert_eq!(page.matches("data-front=\"2\"").count(), 3);
    folder.run(&["export", "b.md"]).is(1, "").says("--keep-going");
    folder.run(&["export", "b.md", "--keep-going"]).is(0, "");
    folder.run(&["export", "c.objcrt"]).is(2, "").says("c.objcrt:1: there is no direction `picture cash`");
}

#[test]
fn a_lesson_is_chosen_by_name_or_number() {
    let english = teach::without_translations(include_str!("../../scripts/lessons/isa.objcrt"));
    objcrt(&["learn", "1", "--source", "--lang", "en"]).is(0, &english);
    objcrt(&["learn", "swizle"]).is(2, "").says("did you mean `swizzling`?");
    objcrt(&["learn", "0"]).is(2, "").says("`objcrt learn` lists them");
}

#[test]
fn a_page_has_a_slide_for_each_input_and_needs_nothing_else() {
    let script = "/// # Title\n// demo: hide\nclass Secret\n// demo: show\nclass User\nu = [User new]\nexpect u\n[u fly]\n//! fly\n";
    let folder = Folder::with(&[("a.objcrt", script)]);
    folder.run(&["export", "a.objcrt"]).is(0, "").says("wrote a.html");
    let page = folder.read("a.html").unwrap();
    assert_eq!(page.matches("<section").count(), 3);
    for wanted in ["<title>Title</title>", "<svg", "input holds", "unrecognized selector"] {
        assert!(page.contains(wanted), "{wanted} is not in:\n{page}");
    }
    assert!(!["src=", "href=", "url(", "\x1b"].iter().any(|unwanted| page.contains(unwanted)), "{page}");
}

#[test]
fn markup_stays_text_in_a_page() {
    let script =
        "/// # </title><img>\n/// `</script>` <img> ]]>\ns = @\"</script><img>]]>\"\nputs(\"<img>\\e[31m\");\ns\n";
    let folder = Folder::with(&[("a.objcrt", script)]);
    folder.run(&["export", "a.objcrt", "-o", "out/page.html"]).is(0, "");
    let page = folder.read("out/page.html").unwrap();
    assert_eq!(["</script>", "</title><img", "<img", "]]>"].map(|markup| page.matches(markup).count()), [1, 0, 0, 0]);
    assert!(page.contains("&lt;/script&gt;&lt;img&gt;]]&gt;") && page.contains("&lt;img&gt;\\u{1b}[31m"), "{page}");
}

#[test]
fn a_script_that_goes_wrong_gives_no_page() {
    let folder = Folder::with(&[("a.objcrt", COUNTING), ("b.objcrt", "// demo: hide\nexpect 0\n")]);
    folder.run(&["export", "a.objcrt"]).is(1, "").says("unrecognized selector").says("no page was written");
    folder.run(&["export", "b.objcrt"]).is(1, "").says("expectation failed");
    folder.run(&["export", "a.objcrt", "-o", "./a.objcrt"]).is(2, "").says("is the script itself");
    assert_eq!([folder.read("a.html"), folder.read("b.html")], [None, None]);
}

const PROGRAM: &str = "\
/// # Doubling
#import <Foundation/Foundation.h>
static int twice(int n) {
    return 2 * n;
}
int main(void) {
    int first = twice(1);
    /// ## The second call
    int second = twice(first);
    printf(\"got %d\\n\", second);
}
";

/// The number of each line that a transcript stops at.
fn stops(transcript: &str) -> Vec<usize> {
    transcript.lines().filter_map(|line| line.strip_prefix('→')?.split_whitespace().next()?.parse().ok()).collect()
}

#[test]
fn a_demo_of_a_program_goes_line_by_line_and_tells_its_narration() {
    let folder = Folder::with(&[("a.m", PROGRAM)]);
    let whole = folder.run(&["demo", "a.m"]);
    assert!(whole.code == 0 && whole.out.starts_with("\n━━ Doubling") && whole.out.contains("got 4\n"), "{whole:?}");
    assert!(stops(&whole.out).starts_with(&[7, 4]) && stops(&whole.out).contains(&10), "{whole:?}");
    let later = folder.run(&["demo", "a.m", "--from", "second call"]);
    assert!(later.out.starts_with("\n── The second call") && !stops(&later.out).contains(&7), "{later:?}");
}

#[test]
fn a_walk_through_a_long_loop_runs_on() {
    let folder = Folder::with(&[("a.m", "int main(void) {\nint n = 0;\nwhile (n < 100000)\nn++;\nreturn n % 7;\n}\n")]);
    let run = folder.run(&["demo", "a.m"]);
    assert!(run.code == 1 && stops(&run.out).len() < 300 && run.err.contains("exited with 5"), "{:?}", run.err);
}

#[test]
fn an_input_that_is_stepped_is_still_held_to_its_markers() {
    let script = "void two(void) {\nputs(\"a\");\nputs(\"b\");\n}\n// demo: step\nclass A\n// demo: step\ntwo();\n//> a\n//> b\ntwo();";
    let run = Folder::with(&[("a.objcrt", script)]).run(&["demo", "a.objcrt"]);
    assert!(run.code == 0 && stops(&run.out).starts_with(&[8, 2, 3]) && run.out.ends_with("two();\na\nb\n"), "{run:?}");
    let wrong = Folder::with(&[("a.objcrt", &script.replace("//> b", "//> c"))]);
    wrong.run(&["export", "a.objcrt"]).is(1, "").says("differs");
}

#[test]
fn a_page_of_a_program_draws_the_locals_at_each_line() {
    let program =
        "@import Foundation;\nint main(void) {\nid list = [NSMutableArray new];\n[list addObject:list];\nreturn 0;\n}";
    let folder = Folder::with(&[("a.m", program)]);
    folder.run(&["export", "a.m"]).is(0, "");
    let page = folder.read("a.html").unwrap();
    assert!(
        page.matches("<section").count() >= 3 && page.contains("call in progress") && page.contains(">list</text>")
    );
}

#[cfg(unix)]
mod at_a_terminal {
    use super::{COUNTING, COURSE, Folder, PROGRAM};
    use crate::terminal::Terminal;

    const HINT: &str = "q quit";
    const CLEAR: &str = "\x1b[H\x1b[J";

    #[test]
    fn a_demo_steps_goes_back_and_takes_a_question() {
        let folder = Folder::with(&[("a.objcrt", COUNTING)]);
        let mut demo = Terminal::start(&folder, &["demo", "a.objcrt", "--lang", "en"]);
        demo.sees("First words.").sees(HINT).types(" ").sees("n is 41");
        demo.sees(HINT).types(" ").sees("what will it do?").types(" ").sees("n is 42");
        let redrawn = demo.sees(HINT).types("b").sees(CLEAR).0.exp_string(HINT).unwrap();
        assert!(redrawn.contains("n is 41") && redrawn.contains("what now?") && !redrawn.contains("42"), "{redrawn}");
        demo.types("p").sees("live> ").types("n * 100\r").sees("= 4100");
        demo.sees("live> ").types("n = 70\r").sees("\n").sees("live> ").types("resume\r");
        demo.sees(HINT).types(" ").sees("what will it do?").types(" ").sees("n is 71");
        demo.sees(HINT).types(" ").sees("unrecognized selector");
        demo.sees(HINT)
            .types(" ")
            .sees("n ends as 71")
            .sees("Last words.")
            .sees("the end")
            .types("q")
            .0
            .exp_eof()
            .unwrap();
    }

    #[test]
    fn a_lesson_waits_for_a_guess_before_its_answer() {
        let folder = Folder::with(&[]);
        let mut lesson = Terminal::start(&folder, &["learn", "blocks", "--lang", "en"]);
        lesson.sees("Predict:").sees("Your guess").types("no idea\r").sees("plain 1, shared 2");
        lesson.sees(HINT).types("b").sees(CLEAR).sees("Your guess").types("q\r");
        assert!(!lesson.0.exp_string("Next: objcrt learn swizzling").unwrap().contains("plain 1"));
    }

    #[test]
    fn a_key_that_is_pressed_while_a_demo_types_is_not_shown() {
        let input = format!("puts(\"{}\");", "a".repeat(50));
        let folder = Folder::with(&[("a.objcrt", &format!("{input}\n6 * 7"))]);
        let mut command = std::process::Command::new("sh");
        // The test's terminal starts with no echo, unlike a user's.
        command.args([
            "-c",
            "stty echo; exec \"$0\" demo a.objcrt --lang en --color never",
            env!("CARGO_BIN_EXE_objcrt"),
        ]);
        command.current_dir(folder.0.path());
        let mut demo = Terminal(rexpect::session::spawn_command(command, Some(60_000)).unwrap());
        let shown = demo.sees(HINT).types(" ").sees("objcrt> p").types("z").0.exp_string("= 42").unwrap();
        assert!(shown.contains(&input[1..]) && !shown.contains('z'), "{shown}");
    }

    #[test]
    fn a_lesson_waits_before_anything_unread_scrolls_away() {
        let folder =
            Folder::with(&[("a.objcrt", "/// Read me.\nfor (int i = 1; i <= 30; i++) printf(\"row %d\\n\", i);")]);
        let mut lesson = Terminal::start(&folder, &["learn", "a.objcrt", "--lang", "en"]);
        let first = lesson.0.exp_string("[more]").unwrap();
        assert!(first.contains("Read me.") && first.lines().count() <= 24, "{first}");
        lesson.sees(HINT).types(" ").sees("row 30");
    }

    #[test]
    fn a_presenter_steps_into_over_and_back_and_looks_around() {
        let folder = Folder::with(&[("a.m", PROGRAM)]);
        let mut demo = Terminal::start(&folder, &["demo", "a.m", "--lang", "en"]);
        demo.sees("main at a.m:7").sees(HINT).types("n").sees("main at a.m:9").sees("The second call");
        demo.sees(HINT).types(" ").sees("twice at a.m:4").sees(HINT).types("v").sees(" int ");
        demo.sees(HINT).types("p").sees("live (twice:4)> ").types("n = 50\r").sees("\n").sees(")> ").types("resume\r");
        demo.sees(HINT).types("c").sees("got 100").sees(HINT).types("b").sees(CLEAR).sees("twice at a.m:4");
        demo.sees(HINT).types("c").sees("got 4").sees("the end");
    }

    #[test]
    fn stepping_over_a_statement_of_a_post_stops_at_the_next() {
        let post = "```objc\nvoid hi(void) { puts(\"hello\"); }\nhi();\nhi();\nputs(\"last\");\n```\n";
        let folder = Folder::with(&[("a.md", post)]);
        let mut demo = Terminal::start(&folder, &["demo", "a.md", "--lang", "en"]);
        demo.sees(HINT).types("s").sees("at a.md:3").sees(HINT).types("n").sees("hello").sees("at a.md:4");
        demo.sees(HINT).types(" ").sees("hi at a.md:2").sees(HINT).types("c").sees("last").sees("the end");
    }

    #[test]
    fn an_exercise_is_edited_in_place_and_marked() {
        let folder = Folder::with(&[("a.objcrt", COURSE)]);
        let mut lesson = Terminal::start(&folder, &["learn", "a.objcrt", "--from", "add", "--lang", "en"]);
        lesson.sees(HINT).types(" ").sees("gives up").sees("base + 1").types("\x04").sees("not met yet");
        lesson.sees(HINT).types("p").sees("live> ").types("answer\r").sees("= 41").sees("live> ").types("resume\r");
        lesson.sees(HINT).types("h").sees("more than one");
        lesson.sees(HINT).types(" ").sees("gives up").sees("base + 1").types("\x05\ranswer++;\x04");
        lesson.sees("meets the goal").sees(HINT).types(" ").sees("then 42");
    }
}
