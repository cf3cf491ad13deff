//! A folder as a project: its sources, its headers, its build flags, `reload` and `loads`.

use super::*;

const MAIN: &str = "int answer(void);\nint main() { printf(\"%d\\n\", answer()); }\n";

#[test]
fn a_header_is_found_anywhere_under_the_folder_in_every_spelling() {
    for import in ["#import \"Answer.h\"", "#import <Answer.h>", "#import <Kit/answer.h>", "@import Kit;"] {
        let source =
            format!("{import}\n#if __has_include(<Kit/Answer.h>)\nint answer(void) {{ return ANSWER; }}\n#endif\n");
        let folder = Folder::with(&[
            ("S/a/Answer.m", &source),
            ("S/b/c/Answer.h", "#define ANSWER 42\n"),
            ("S/b/Kit.h", "#import <Kit/Answer.h>\n"),
            ("S/.build/Old.m", "not code"),
            ("main.m", MAIN),
        ]);
        let run = folder.run(&["S", "main.m"]);
        assert_eq!((&*run.out, &*run.err), ("42\n", ""), "{import}");
    }
}

#[test]
fn of_two_headers_the_one_in_the_named_kit_wins_and_then_the_nearest() {
    let folder = Folder::with(&[
        ("S/One/include/Config.h", "#define ANSWER 1\n"),
        ("S/Two/include/Config.h", "#define ANSWER 2\n"),
        ("S/Two/a.m", "#import \"Config.h\"\nint near(void) { return ANSWER; }\n"),
        ("S/Two/b.m", "#import <One/Config.h>\nint near(void);\nint answer(void) { return 10 * ANSWER + near(); }\n"),
        ("S/main.m", MAIN),
    ]);
    assert_eq!(folder.run(&["S"]).out, "12\n");
}

#[test]
fn an_include_folder_serves_angle_imports_but_never_the_systems() {
    let main = "#import <Kit/A.h>\n#import <stdio.h>\nint main() { return ANSWER; }\n";
    let folder = Folder::with(&[("I/Kit/A.h", "#define ANSWER 7\n"), ("I/stdio.h", "#error no\n"), ("p/main.m", main)]);
    assert_eq!(folder.run(&["-I", "I", "p/main.m"]).code, 7);
}

#[test]
fn load_takes_folders_and_globs_and_the_saved_session_keeps_the_flags() {
    let folder = Folder::with(&[
        (
            "S/Old/One.m",
            "#import \"Two.h\"\nint one(void) { return (int)[[[NSObject new] autorelease] retainCount]; }\n",
        ),
        ("S/New/Two.h", "int two(void);\n"),
        ("S/New/Two.m", "int two(void) { return __has_feature(objc_arc) + FIRST; }\n"),
        ("P/Prefix.pch", "#define FIRST 1\n"),
    ]);
    for operand in ["S", "S/**/*.m", "S/*/*", "\"S/*\""] {
        let flags = "// objcrt: --no-arc-for Old --prefix-header P/Prefix.pch";
        folder.write(
            "a.objcrt",
            format!("{flags}\nload {operand}\nprintf(\"%d%d\", one(), two());\n//> 12\n").as_bytes(),
        );
        assert_eq!(folder.run(&["test", "a.objcrt", "--deny=notes"]).code, 0, "{operand}");
    }
    assert_eq!(folder.run(&["a.objcrt", "-e", "save kept/b"]).code, 0);
    assert_eq!(folder.run(&["test", "kept"]).code, 0);
    assert!(folder.run(&["-e", "load S/*.c"]).err.contains("no file matches S/*.c"));
}

#[test]
fn a_flags_line_opens_a_folders_code_and_nothing_else() {
    let script = "// objcrt: -I ../S\n#import \"A.h\"\nexpect ANSWER == 1\n\
                  expect ![NSString stringWithContentsOfFile:@\"../S/A.h\" encoding:NSUTF8StringEncoding error:NULL]\n\
                  #include \"key.txt\"\n//! outside\n";
    let folder = Folder::with(&[("S/A.h", "#define ANSWER 1\n"), ("S/key.txt", "int key;"), ("T/a.objcrt", script)]);
    assert_eq!(folder.run(&["test", "T"]).code, 0);
    folder.write("T/a.objcrt", b"load ../S/*\n");
    assert!(folder.run(&["T/a.objcrt"]).err.contains("outside the script's folder"));
}

#[test]
fn arc_exceptions_release_locals_and_temporaries() {
    let main = "@interface A : NSObject @end\n@implementation A - (void)dealloc { putchar('d'); } - (void)fail:(id)x { @throw @1; } @end\n\
                int main(int n) { @try { A *a = [A new]; switch (n) { case 1: [a fail:n ? [A new] : nil]; case 2: break; } } \
                @catch (id thrown) { puts(\"caught\"); } }\n";
    let folder = Folder::with(&[("main.m", main)]);
    assert_eq!(folder.run(&["main.m"]).out, "caught\n");
    assert_eq!(folder.run(&["main.m", "-fobjc-arc-exceptions"]).out, "ddcaught\n");
}

#[test]
fn an_app_runs_for_a_bounded_time() {
    let timer = "[NSTimer scheduledTimerWithTimeInterval:1 repeats:YES block:^(NSTimer *timer) { putchar('t'); }];";
    let folder =
        Folder::with(&[("main.m", &format!("int main() {{ {timer} [NSRunLoop.mainRunLoop run]; return 9; }}"))]);
    let run = folder.run(&["main.m", "--for", "3.5"]);
    assert!(run.code == 0 && run.out == "ttt" && run.err.contains("stopped after 3.5 s"), "{run:?}");
    assert_eq!(folder.run(&["--for", "2", "-e", timer]).out, "tt");
}

#[test]
fn loads_gives_the_order_with_its_reasons() {
    let header = "@interface Base : NSObject @end\n@interface Sub : Base @end\n";
    let folder = Folder::with(&[
        ("S/Classes.h", header),
        (
            "S/1.m",
            "#import \"Classes.h\"\n__attribute__((constructor)) void early(void) {}\n@implementation Sub (More) + (void)load {} @end",
        ),
        ("S/2.m", "#import \"Classes.h\"\n@implementation Sub + (void)load {} @end"),
        ("S/3.m", "#import \"Classes.h\"\n@implementation Base + (void)load {} @end"),
    ]);
    let run = folder.run(&["S", "-e", "loads", "--format=json"]);
    let view: Value = serde_json::from_str(run.out.lines().last().unwrap()).unwrap();
    let rows = view["view"]["loads"]["items"].as_array().unwrap().iter();
    let told: Vec<_> =
        rows.map(|row| format!("{} {} {}", row["function"], row["place"]["file"], row["reason"])).collect();
    assert_eq!(
        told.join("\n").replace('"', ""),
        "+[Base load] S/3.m ahead of link order, since a superclass goes before Sub\n\
         +[Sub load] S/2.m after its superclass Base, in link order\n\
         +[Sub(More) load] S/1.m categories go after all classes, in link order\n\
         early S/1.m constructors go after every +load, by priority and then in link order"
    );
}
