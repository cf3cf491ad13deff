//! Files as people really save them.

use super::Folder;

const GBK: &[u8] = b"\xd6\xd0\xce\xc4";

#[test]
fn other_encodings_are_fine_in_comments_and_placed_elsewhere() {
    let folder = Folder::with(&[]);
    let with_gbk = |text: &str| text.split('%').map(str::as_bytes).collect::<Vec<_>>().join(GBK);
    folder.write("a.h", &with_gbk("/* % */\n#pragma mark - %\n#if 0\n% \"%\"\n#endif\n#define N \"ok\" // %\n"));
    folder.write("a.m", &with_gbk("// %\n#import \"a.h\"\nint main(void) { puts(N); } // %"));
    folder.run(&["a.m"]).is(0, "ok\n");
    for (name, text) in [("b.m", "// %\nchar *s = \"%\";"), ("c.m", "\nint a% = 1;"), ("d.objcrt", "// %\npo @\"%\"")] {
        folder.write(name, &with_gbk(text));
        folder.run(&[name]).is(1, "").says("not UTF-8").says(&format!("{name}:2"));
    }
}

#[test]
fn a_replacement_character_in_a_valid_file_is_text() {
    Folder::with(&[("a.objcrt", "po @\"\u{fffd}\"")]).run(&["a.objcrt"]).is(0, "\u{fffd}\n");
}

#[test]
fn a_post_has_code_in_more_than_fences() {
    let post = "Indented:\n\n    puts(\"1\");\n\n{% highlight objc linenos %}\nputs(\"2\");\n{% endhighlight %}\n\
                <details>\n<summary>Answer</summary>\n```objc\nputs(\"3\");\n```\n</details>\n\n\
                <pre><code>if (1 &lt; 2) puts(&quot;4&quot;);\n</code></pre>\n\n\
                {% codeblock A title lang:objc %}\nputs(\"5\");\n{% endcodeblock %}\n\n\
                <!--\n```objc\nputs(\"hidden\");\n```\n-->\n\n\
                ```liquid\n{% highlight objc %}\nputs(\"quoted\");\n{% endhighlight %}\n```\n\n    nope();\n";
    Folder::with(&[("p.md", post)]).run(&["p.md"]).is(1, "1\n2\n3\n4\n5\n").says("p.md:34");
}

#[test]
fn a_paste_of_html_is_read_as_its_code() {
    let paste = "<pre><code class=\"objc\">#import &lt;Foundation/Foundation.h&gt;\n\
                 id&lt;NSCopying&gt; key = @&quot;a &amp; b&quot;;\nNSLog(@\"%@\", key);</code></pre>";
    Folder::with(&[]).pipe(&[], paste).is(0, "a & b\n").says("HTML");
    Folder::with(&[]).pipe(&[], "puts(\"<pre>&lt;\");").is(0, "<pre>&lt;\n");
}

#[test]
fn load_takes_a_name_as_a_terminal_drops_it() {
    let folder = Folder::with(&[("my folder (2)/Bob's p.objcrt", "po 1")]);
    folder.run(&["-e", r"load my\ folder\ \(2\)/Bob\'s\ p.objcrt ", "-e", r"save my\ copy"]).is(0, "1\n");
    assert!(folder.read("my copy.objcrt").is_some());
}

#[cfg(unix)]
#[test]
fn a_broken_link_fails_only_if_it_is_named_as_a_test() {
    let folder = Folder::with(&[("a.objcrt", "expect 1 == 1")]);
    let link = |target: &str, name: &str| std::os::unix::fs::symlink(target, folder.0.path().join(name)).unwrap();
    for (target, name) in [("gone", "latest"), ("gone", ".#a.objcrt"), (".", "again"), ("itself", "itself")] {
        link(target, name);
    }
    folder.run(&["test"]).is(0, "ok      a.objcrt\n\n1 passed, 0 failed\n");
    link("gone", "b.objcrt");
    let run = folder.run(&["test"]);
    assert!(
        run.code == 1 && run.out.contains("cannot read b.objcrt") && run.out.contains("1 passed, 1 failed"),
        "{run:?}"
    );
}

#[cfg(unix)]
#[test]
fn the_released_history_opens_and_outlives_a_stray_byte() {
    const HISTORY: &str = ".local/state/objcrt/history";
    let home = Folder::with(&[]);
    home.write(HISTORY, &[b"#V2\npo \xff\n", &include_bytes!("../released/history")[4..]].concat());
    let mut terminal = super::terminal::Terminal::open(&home, &[]);
    terminal.types("\x1b[A\x1b[A\r").sees("return 0; }").types("po 6 * 7\r").answers("42");
    terminal.types("\x12(111\r").answers(" 222").leaves();
    assert!(home.read(HISTORY).unwrap().ends_with("po 6 * 7\ntwice(111)\n"));
}
