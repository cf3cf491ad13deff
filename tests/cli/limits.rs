//! Each row of docs/limits.md, just within its figure and just past it. Those that are too slow at their real size are
//! tested in the library, with smaller ones.

use serde_json::Value;

use super::{Folder, Run, objcrt};

const MIB: usize = 1 << 20;
const NESTED: &str = "collections are nested past the limit of 256";

/// The first size must run, and the second must reach the limit that has these `words`. Either way the session goes on.
#[track_caller]
fn holds_in(sizes: [usize; 2], words: &str, flags: &[&str], files: impl Fn(usize) -> Vec<(String, String)>) {
    let [within, past] = sizes.map(|size| {
        let (folder, files) = (Folder::with(&[]), files(size));
        files.iter().for_each(|(name, text)| folder.write(name, text.as_bytes()));
        folder.run(&[flags, &["--keep-going", &files[0].0, "-e", "puts(\"goes on\");"]].concat())
    });
    assert!(within.code == 0 && within.out.ends_with("goes on\n"), "{}", within.err);
    assert!(past.code == 1 && past.out.ends_with("goes on\n"), "{}", past.err);
    past.reaches(words);
}

#[track_caller]
fn holds(sizes: [usize; 2], words: &str, script: impl Fn(usize) -> String) {
    holds_in(sizes, words, &[], |size| one("a.objcrt", script(size)));
}

fn one(name: &str, text: String) -> Vec<(String, String)> {
    vec![(name.into(), text)]
}

fn each(count: usize, piece: impl Fn(usize) -> String) -> String {
    (0..count).map(piece).collect()
}

fn last_outcome(script: &str) -> Value {
    serde_json::from_str(objcrt(&["--format", "json", "-e", script]).out.lines().last().unwrap()).unwrap()
}

impl Run {
    #[track_caller]
    fn reaches(&self, words: &str) -> &Self {
        let is_it = |line: &str| line.starts_with("limit reached: ") && line.contains(words);
        assert!(self.err.lines().any(is_it), "no limit has `{words}`:\n{}", self.err);
        self
    }
}

#[test]
fn the_size_of_a_file() {
    let folder = Folder::with(&[]);
    folder.write("full.m", format!("/*{}*/", " ".repeat(32 * MIB - 4)).as_bytes());
    folder.write("over.h", &vec![b' '; 32 * MIB + 1]);
    folder.run(&["full.m", "-e", "po 7"]).is(0, "7\n");
    folder.run(&["over.h"]).is(2, "").reaches("32 MiB");
    for reader in ["load over.h", "#import \"over.h\"", "[NSData dataWithContentsOfFile:@\"over.h\"]"] {
        folder.run(&["--keep-going", "-e", reader, "-e", "po 7"]).is(1, "7\n").reaches("32 MiB");
    }
}

#[test]
fn nesting_in_source() {
    holds([1000, 1001], "1000 levels", |count| "{".repeat(count) + &"}".repeat(count));
    holds([998, 999], "1000 levels", |count| format!("1{}", " + 1".repeat(count)));
    holds([999, 1000], "1000 levels", |count| format!("int {}p;", "*".repeat(count)));
    holds([499, 500], "1000 levels", |count| format!("{}1{}", "(".repeat(count), ")".repeat(count)));
}

#[test]
fn headers_and_scripts_inside_one_another() {
    let chain = |extension: &'static str, verb: &'static str| {
        move |depth| {
            let text = |at| if at < depth { format!("{verb} \"{}.{extension}\"", at + 1) } else { String::new() };
            (0..=depth).map(|at| (format!("{at}.{extension}"), text(at))).collect()
        }
    };
    holds_in([64, 65], "64 levels", &[], chain("h", "#import"));
    holds_in([16, 17], "more than 16 deep", &[], chain("objcrt", "load"));
}

#[test]
fn macros_inside_one_another() {
    holds([200, 201], "200 levels", |count| {
        each(count, |at| format!("#define M{at} M{}\n", at + 1)) + &format!("int M{count};\nM0")
    });
}

/// A token counts once more for each 32 bytes, so `THOUSAND` adds 1,000. `DROP` counts it three times as it passes it on.
#[test]
fn what_macros_add() {
    let macros =
        format!("#define THOUSAND \"{}\"\n#define NOTHING(x)\n#define DROP(x) NOTHING(x)\n", " ".repeat(31_970));
    holds([83, 84], "250000 tokens", |count| format!("{macros}int a DROP({});", "THOUSAND ".repeat(count)));
    holds([2650, 2667], "8000000 tokens", |count| format!("{macros}int a {};", "DROP(THOUSAND) ".repeat(count)));
}

#[test]
fn the_size_and_the_parts_of_a_type() {
    holds([256 * MIB, 256 * MIB + 1], "256 MiB", |size| format!("typedef char T[{size}];"));
    holds([1999, 2000], "2000 parts", |count| format!("struct S {{ {} }};", each(count, |at| format!("int a{at};"))));
}

#[test]
fn superclasses_however_they_are_made() {
    let declared = each(1000, |at| format!("@interface C{} : C{at} @end\n", at + 1));
    let run = objcrt(&["-e", "@interface C0 : NSObject @end", "-e", &declared]);
    run.is(1, "").reaches("1000 superclasses").says("@interface C1000 ");
    let made = "int n;\nClass below(Class c) { c = objc_allocateClassPair(c, @(n).stringValue.UTF8String, 0); \
                objc_registerClassPair(c); n++; return c; }\nClass c = [NSObject class];\nfor (;;) c = below(c);\npo n\n\
                Class low = below([NSObject class]);\nclass_setSuperclass(low, [c superclass]);\nclass_setSuperclass(low, c);";
    let run = objcrt(&["--keep-going", "-e", made]);
    run.is(1, "1000\n").reaches("1000 superclasses").says("class_setSuperclass(low, c)").says("6 of 8 inputs");
}

#[test]
fn a_range_in_an_initializer() {
    holds([65_536, 65_537], "65536 elements", |count| format!("int a[] = {{[1 ... {count}] = 1}};"));
}

#[test]
fn the_values_of_a_method_signature() {
    let script = |size| format!("[NSMethodSignature signatureWithObjCTypes:\"v{{S=[{size}c]}}\"];");
    holds([MIB, MIB + 1], "1048576 bytes", script);
}

#[test]
fn what_a_watchpoint_covers() {
    holds([4096, 4097], "4096 bytes", |size| format!("static char a[{size}];\nwatchpoint set variable a"));
}

/// The input itself is one call.
#[test]
fn call_depth() {
    let script = |depth| format!("int f(int n) {{ return n == 1 ? 1 : f(n - 1) + 1; }}\nf({depth});");
    holds([499_999, 500_000], "500000 (--max-call-depth)", script);
    holds_in([49, 50], "50 (--max-call-depth)", &["--max-call-depth", "50"], |depth| one("a.objcrt", script(depth)));
}

#[test]
fn the_simulated_stack() {
    holds([32 * MIB - 4096, 32 * MIB + 1], "32 MiB", |size| format!("void f(void) {{ char a[{size}]; }}\nf();"));
}

#[test]
fn the_simulated_heap() {
    let script = |size| one("a.objcrt", format!("malloc({size});"));
    holds_in([8 * MIB - 256 * 1024, 8 * MIB], "8 MiB (--max-heap)", &["--max-heap", "8M"], script);
    objcrt(&["-e", "malloc(512 << 20);"]).is(1, "").reaches("512 MiB (--max-heap)");
}

/// Each thread sleeps under about 1.4 MiB of frames, which are outside the simulated heap.
const HOARD: &str = "int down(int n) { return n ? down(n - 1) + 1 : sleep(1000000); }\n\
                     void hoard(int count) { while (count--) { [NSThread detachNewThreadWithBlock:^{ down(8000); }]; \
                     sleep(1); } }\n";

#[test]
fn the_hosts_memory() {
    let script = |size| one("a.objcrt", format!("{HOARD}hoard({size});"));
    holds_in([39, 46], "64 MiB, which grows with --max-heap", &["--max-heap", "2M"], script);
    objcrt(&["--max-heap", "33M", "-e", &format!("{HOARD}hoard(48);")]).reaches("66 MiB");
}

#[test]
fn an_input_that_fills_memory_is_undone_and_gives_it_all_back() {
    for filler in ["for (;; n++) malloc(1000);", "for (;; n++) hoard(1);"] {
        let script = format!("{HOARD}int n = 7;\n{filler}\nhoard(4);\npo n");
        objcrt(&["--max-heap", "2M", "--keep-going", "-e", &script])
            .is(1, "7\n")
            .reaches("--max-heap")
            .says("the input was undone")
            .says("5 of 6 inputs ran without error");
    }
}

#[test]
fn code_that_is_too_large_to_read_or_to_compile_costs_only_its_own_input() {
    let literal = format!("int a[] = {{{}}};", "1,".repeat(300_000));
    for large in [&literal, "int a[8000][8000] = {[0 ... 7999] = {[0 ... 7999] = 1}};"] {
        Folder::with(&[("a.objcrt", &format!("int n = 7;\n{large}\npo n"))])
            .run(&["--max-heap", "2M", "--keep-going", "a.objcrt"])
            .is(1, "7\n")
            .reaches("own memory");
    }
}

#[test]
fn a_view_that_is_too_large_changes_nothing() {
    let array = "void **slots = calloc(8, 600000);\nfor (int i = 0; i < 600000; i++) slots[i] = (__bridge void *)@1;\n\
                 a = [NSArray arrayWithObjects:(__unsafe_unretained id *)(void *)slots count:600000];\n";
    let run = objcrt(&["--max-heap", "16M", "--keep-going", "-e", &format!("{array}leaks\npo a.count")]);
    assert!(!run.is(1, "600000\n").reaches("own memory").err.contains("undone"));
}

/// The state that is left is large too, and is rebuilt once the full one has been given up.
#[cfg(target_os = "linux")]
#[test]
fn the_systems_own_limit_is_met_before_an_allocation_fails() {
    let script = "malloc(60 << 20);\nint n = 7;\nfor (;; n++) malloc(1 << 20);\npo n";
    let limited = "ulimit -v 409600 && exec \"$0\" --keep-going -e \"$1\"";
    let shell = std::process::Command::new("sh").args(["-c", limited, env!("CARGO_BIN_EXE_objcrt"), script]).output();
    let (output, text) = (shell.unwrap(), |bytes| String::from_utf8(bytes).unwrap());
    let run = Run { code: output.status.code().unwrap(), out: text(output.stdout), err: text(output.stderr) };
    run.is(1, "7\n").reaches("the system's limit on memory");
}

/// The main thread is one.
#[test]
fn threads() {
    holds([511, 512], "512 threads", |count| {
        format!("for (int i = 0; i < {count}; i++) [NSThread detachNewThreadWithBlock:^{{}}];")
    });
}

#[test]
fn a_width_in_a_format_and_the_length_of_data() {
    holds([MIB, MIB + 1], "limit of 1048576", |width| format!("snprintf(0, 0, \"%{width}d\", 1);"));
    holds([16 * MIB, 16 * MIB + 1], "limit of 16777216", |length| format!("[NSMutableData dataWithLength:{length}];"));
}

#[test]
fn collections_inside_one_another() {
    let nest = |depth| format!("id a = @1;\nfor (int i = 0; i < {depth}; i++) a = @[a];\n");
    holds([256, 257], NESTED, |depth| nest(depth) + "[NSJSONSerialization dataWithJSONObject:a options:0 error:0];");
    holds([256, 257], NESTED, |depth| nest(depth) + "[a writeToFile:@\"/a\" atomically:NO];");
    holds([256, 257], NESTED, |depth| format!("[@[] descriptionWithLocale:nil indent:{depth} - 1];"));
    for (open, leaf, close) in [("(", "a", ")"), ("<array>", "<true/>", "</array>")] {
        holds_in([256, 257], NESTED, &[], |depth| {
            let read = one("a.objcrt", "expect [NSArray arrayWithContentsOfFile:@\"a.plist\"].count == 1".into());
            [read, one("a.plist", open.repeat(depth) + leaf + &close.repeat(depth))].concat()
        });
    }
}

#[test]
fn json_is_nil_past_its_depth() {
    for (depth, is_read) in [(512, "1\n"), (513, "0\n")] {
        let data = format!("[@\"{}{}\" dataUsingEncoding:4]", "[".repeat(depth), "]".repeat(depth));
        objcrt(&["-e", &format!("po [[NSJSONSerialization JSONObjectWithData:{data} options:0 error:0] count]")])
            .is(0, is_read);
    }
}

#[test]
fn work_that_queues_more_work() {
    let chain = "void again(int left, double delay) { if (!left) { puts(\"done\"); return; } \
                 dispatch_after(dispatch_time(0, delay * 1e9), dispatch_get_main_queue(), ^{ again(left - 1, delay); }); }";
    let run = |count: usize| objcrt(&["-e", chain, "-e", &format!("again({count}, 1);")]);
    run(301).is(0, "done\n");
    run(302).is(0, "").says("still to run");
}

#[test]
fn timers_that_print() {
    let run = |count: usize| {
        let block =
            format!("^(NSTimer *timer) {{ static int n; puts(\"\"); if (++n == {count}) [timer invalidate]; }}");
        let timer = format!("[NSTimer scheduledTimerWithTimeInterval:1 repeats:YES block:{block}];");
        objcrt(&["-e", &timer, "-e", "[NSRunLoop.mainRunLoop run];"])
    };
    run(1000).is(0, &"\n".repeat(1000));
    run(1001).is(1, &"\n".repeat(1000)).reaches("1000 firings that print");
}

#[test]
fn the_targets_of_a_queue() {
    holds([1000, 1001], "1000 targets", |count| {
        let again = "q = dispatch_queue_create_with_target(0, 0, q);";
        format!("id q = dispatch_queue_create(0, 0);\nfor (int i = 0; i < {count}; i++) {again}")
    });
}

#[test]
fn the_events_of_a_trace() {
    let shown = |count: usize| {
        let script = format!("u = [NSObject new]\ntrace {{ for (int i = 0; i < {count}; i++) [u self]; }}");
        let steps = &last_outcome(&script)["view"]["steps"];
        steps["items"].as_array().unwrap().len() + steps["omitted"].as_u64().unwrap() as usize
    };
    // Each turn is three events and one line. One more line counts the events that were not recorded.
    assert_eq!([shown(66_660), shown(66_670)], [66_660, 66_668]);
}

#[test]
fn notes_that_are_kept() {
    let script = "for (int i = 0; i < 10001; i++) [NSData dataWithContentsOfFile:@(i).stringValue];";
    let outcome = last_outcome(script);
    let notes = outcome["diagnostics"].as_array().unwrap();
    assert_eq!(notes.len(), 10_000);
    assert!(notes[9998].to_string().contains("`9998`") && notes[9999].to_string().contains("`10000`"));
}

#[test]
fn for_ends_code_that_never_waits() {
    let run = |lines: usize| objcrt(&["--for", "0.1", "-e", &format!("for (int i = 0; i < {lines}; i++) puts(\"\");")]);
    assert_eq!(run(54_000).is(0, &"\n".repeat(54_000)).err, "");
    let stopped = run(56_000);
    assert!(stopped.says("stopped after 0.1 s").code == 0 && stopped.out.len() < 56_000);
}

/// A write counts for 2,000 steps.
#[test]
fn the_steps_of_a_fence() {
    let post = |lines| format!("```objc\nfor (int i = 0; i < {lines}; i++) puts(\"\");\n```\n");
    holds_in([99_900, 100_100], "200000000 steps", &[], |lines| one("a.md", post(lines)));
    let endless = "```objc\nwhile (1) puts(\"\");\nputs(\"never\");\n```\n```objc\nputs(\"next\");\n```\n";
    let run = Folder::with(&[("a.md", endless)]).run(&["--keep-going", "a.md"]);
    assert_eq!(run.reaches("--for").out.trim(), "next");
}

#[test]
fn the_count_of_x() {
    holds([MIB, MIB + 1], "limit of 1048576", |count| format!("x/{count}bx 0"));
}

#[test]
fn only_the_last_frees_have_a_history() {
    let run = |later: usize| {
        let frees = format!("for (int i = 0; i < {later}; i++) free(malloc(1));");
        objcrt(&["-e", &format!("{{ char *p = malloc(1); free(p); {frees} *p = 1; }}")])
    };
    assert!(run(16_383).says("use after free").err.contains("freed here"));
    assert!(!run(16_384).says("use after free").err.contains("freed here"));
}

#[test]
fn output_that_is_kept() {
    let outcome =
        |extra| last_outcome(&format!("{{ for (int i = 0; i < 16; i++) printf(\"%1048576d\", 1); {extra} }}"));
    let (whole, cut) = (outcome(""), outcome("putchar('a');"));
    assert_eq!([&whole, &cut].map(|it| it["stdout"].as_str().unwrap().len()), [16 * MIB; 2]);
    assert_eq!([&whole, &cut].map(|it| it["truncated"].as_bool()), [None, Some(true)]);
}

#[cfg(unix)]
#[test]
fn the_prompts_history() {
    let earlier = "#V2\n".to_owned() + &each(1999, |at| format!("po {at}\n"));
    let home = Folder::with(&[(".local/state/objcrt/history", &earlier)]);
    let mut terminal = super::terminal::Terminal::open(&home, &[]);
    let mut enter = |input: &str, length: usize| {
        // A short answer could be found in one of the terminal's escapes, before the input has been read.
        terminal.pastes(&format!("{input} //{}", "x".repeat(length - input.len() - 3))).answers("600000");
        home.read(".local/state/objcrt/history").unwrap()
    };
    let history = enter("po 200 * 3000", 16 << 10);
    assert!(history.contains("po 200 * 3000") && history.contains("po 0\n"));
    assert_eq!(enter("po 300 * 2000", (16 << 10) + 1), history);
    let history = enter("po 100 * 6000", 20);
    assert!(history.contains("po 100 * 6000") && !history.contains("po 0\n") && history.contains("po 1\n"));
}
