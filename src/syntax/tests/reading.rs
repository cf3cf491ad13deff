//! How a script is cut into inputs, what is repaired in it, and what is said when it is wrong.

use super::{file, outline, steps};
use crate::syntax::ast::{ExprKind, InputKind, Rank};
use crate::syntax::{Highlight, Kind, highlight};

#[track_caller]
fn check(cases: &[(&str, &str)]) {
    let wrong: Vec<_> = cases.iter().filter(|(text, expected)| outline(text) != *expected).collect();
    let shown: Vec<_> = wrong.iter().map(|(text, _)| format!("{text:?}\n  gave {}", outline(text))).collect();
    assert!(wrong.is_empty(), "{}", shown.join("\n"));
}

#[test]
fn a_command_word_is_a_command_unless_it_is_used_as_a_name() {
    check(&[
        (
            "isa +User\nassoc set u key [NSObject new] retain // why",
            "isa(+User) assoc(set|u|key|[NSObject new]|retain)",
        ),
        ("x/4gx u\np/x 10; cache", "x/4gx(u) p/x(10) cache()"),
        ("cache = 1\ncache\n:cache\ncache u", "statement echo cache() cache(u)"),
        ("p.name\np->isa\np[0]\np(1)\np++\np;\np += 1", "echo echo echo echo echo statement statement"),
        ("int p, x;\np * 2\np *x\np - 1\np -1\nx/2\nx/2gx p", "item echo p(*x) echo p(-1) echo x/2gx(p)"),
        ("po [a b:1\n      c:@\"] \"]\npo 'x", "po([a b:1\n      c:@\"] \"]) po('x)"),
        ("NS_ASSUME_NONNULL_END\nisa u", "isa(u)"),
        ("Class class = 0;\nclass\nclass A\n:cache A", "item echo item cache(A)"),
    ]);
}

#[test]
fn a_newline_ends_a_complete_input() {
    check(&[
        ("a = 1\n[a b]\n-2\n(3)\n*a\n@\"s\"\n@\"t\"", "statement echo echo echo echo echo echo"),
        ("a = 1 +\n 2\nb = a\n  ? 1\n  : 2;", "statement statement"),
        (
            "if (a) b()\nelse c()\ndo {}\nwhile (0);\n@try {}\n@catch (id e) {}\n@finally {}",
            "statement statement statement",
        ),
        ("class A : NSObject\n{ int n; }\nA\nA.new\nA *a", "item echo echo item"),
        ("int\nf(void)\n{ return 1; }\nstruct S { int n; }\nf()", "item item echo"),
        ("id s = @\"a\"\n  @\"b\";", "item"),
        ("#define TWICE(x) x; x\nTWICE(f())\n#define SET a = 1\nSET", "statement echo statement"),
        ("#import \"Point.h\"\nCoordinate * c\nORIGIN", "item item item echo"),
        ("typedef NS_ENUM(int, E) { A };\n(E)-1", "item item echo"),
    ]);
}

#[test]
fn an_unfinished_input_asks_for_more() {
    let unfinished = [
        "[a b",
        "a +",
        "class A {",
        "void f()",
        "- (void)m",
        "/* a",
        "#if 0",
        "#if 1\na",
        "po [a",
        "@try {}",
        "else {",
    ];
    for text in
        unfinished.into_iter().chain(["@interface A : NSObject", "#define A \\", "NSAssert(a,", "typedef struct {}"])
    {
        assert!(steps(text).last().unwrap().incomplete, "{text}");
    }
    for text in ["class A", "if (a) b", "a ]", "\"a", "int n", "@property int n", "#define A", "po )"] {
        assert!(!steps(text).last().unwrap().incomplete, "{text}");
    }
}

#[test]
fn looking_ahead_does_not_obey_a_directive_early() {
    let all = steps("#define N 1\n0\n#undef N\n#warning once\n__COUNTER__\n__COUNTER__");
    assert_eq!(all.iter().map(|step| step.diagnostics.len()).collect::<Vec<_>>(), [0, 0, 0, 1, 0, 0]);
    assert!(
        matches!(&all[5].inputs[0].kind, InputKind::Echo(e) if matches!(e.kind, ExprKind::Integer { value: 1, .. }))
    );
}

#[test]
fn debris_is_skipped_with_one_note_of_each_kind() {
    check(&[
        ("```objc\nf();\n```\n```\ng();```", "note statement statement"),
        ("> if (a\n>     > b) f();\n>\n> g();", "note statement statement"),
        ("if (a\n    > b) f();", "statement"),
        (" 9 int n;\n10\n11 n++;", "note item statement"),
        ("1 | f();\n2 | g();", "note statement statement"),
        ("1\n2\n3\nf();", "note statement"),
        ("1 f();\n\n3 g();", "note statement statement"),
        ("@interface A : NSObject <\nB,\nC\n>\n@end", "item"),
        ("```objc f(); ```\nf() // gives:", "note statement echo"),
        ("(lldb) po a\nAnn Lee\n(lldb) po b\n{\n    k = v;\n}\n(lldb) po c\n[c d]", "note po(a) note po(b) po(c) echo"),
        ("void f() {\n  <#statements#>\n}", "note item"),
        ("1 + 1\n2 + 2", "echo echo"),
        ("(lldb) po a\n<A: 0x10>\n(lldb) p 1\n(int) $0 = 1\n(lldb) call f()", "note po(a) note p(1) echo"),
        ("f();复制代码\nobjc复制代码\nCopy the code", "statement note"),
        ("2019-03-04 10:15:02.1+0800 Demo[48:19] (\n    a,\n    b\n)\nDemo[1:2] x\n10:15:02 y\nf();", "note statement"),
        ("/*\n```\n2019-03-04 10:15:02 */ f();", "statement"),
        ("Person.h\n.m文件\n输出结果：\nOutput:\n这样就可以了。\nf();", "note statement"),
        ("#import\n#include <>\nf();", "note statement"),
        ("void f(int n, ...) { ...\n switch (n) { case 1 ... 3: …… } }\n......\n...省略", "note item"),
        ("=== 1 ===\n------\n0   CoreFoundation   0x18ee41c0 __exceptionPreprocess + 124\nf();", "note note statement"),
        ("void f() {\n  此处省略 3 行\n  g();\n}\n这里，用了 [weak self]", "note item"),
        ("@[@1, ..., @9]", "note echo"),
        ("名字\u{a0}=\u{3000}f（1，2）；\u{200b}\n名字", "note note statement echo"),
        ("– (void)m {}", "note item"),
    ]);
}

#[test]
fn what_a_page_or_a_console_adds_is_skipped() {
    check(&[
        ("01.int n;\n02.f();", "note item statement"),
        ("1) int n;\n2) f();", "note item statement"),
        ("1 f();", "note statement"),
        ("1\n2", "echo echo"),
        ("{% highlight objc %}\n1\nf();\n2\ng();", "note note statement statement"),
        ("f(\n1.f,\n2.f);", "statement"),
        ("objectivec\n代码解读\n复制代码f();\nobjc 复制代码g();\nCOPY CODE", "note statement statement"),
        ("My App[12:34] it's {\n    a = 1;\n}\nf(); 10:15:02 Demo[1:2] x", "note statement"),
        ("f(@\"Demo[1:2]\"); // Demo[1:2]", "statement"),
        (
            "*** First throw call stack:\n(\n\t0   ???   0x0000000000000001 0x0 + 1\n\t1   Demo   0x0000000100000f00 main + 8\n)\nlibc++abi: ending\nf();",
            "note statement",
        ),
        ("(lldb) b main\nBreakpoint 1: where = a\n(lldb) expr -l objc -O -- f()", "note note po(f())"),
        ("#import @interface A\n@end", "note item"),
        ("#import <a.h> #import <b.h> f();", "statement"),
        ("#import &lt;a.h&gt;\n#import <a.h> 导入", "note"),
    ]);
}

#[test]
fn sentences_are_skipped_and_names_in_any_script_are_not() {
    check(&[
        (".h\nmain.m\n## Usage\n**Note**\nThen call it like this\nNSObject is the root.\nf();", "note statement"),
        (
            "1. 创建对象\n（2）调用\n- 调用方法\nNSObject的分类 有 三个\nobjc 指针，指向类\nf(); 输出：一",
            "note note statement",
        ),
        // A line that starts with a command word is never prose.
        ("isa 指针，指向类", "note isa(指针，指向类)"),
        (
            "for (id 元素 in global)\n{}\nf(甲，乙，\n丙)\n:po 名字 年龄\n-名字",
            "statement note echo po(名字|年龄) echo",
        ),
        ("NSString *名字\nstruct 人 张三\n名字", "item item echo"),
    ]);
}

#[test]
fn a_missing_brace_is_added_where_the_indentation_puts_it() {
    check(&[
        ("void f() {\n  g();", "note item"),
        ("void f() {\n  if (a) {\n    g();\n}\nf()\nisa a", "note item echo isa(a)"),
        ("- (void)m {\n  g();\nf()\nf()", "note item echo echo"),
        ("@implementation A\n- (void)m { f();\n- (void)n { f();\n@end\nf()", "note item echo"),
        ("- (void)a:(id)a\n       b:(id)b {\n  g();\nf()", "note item echo"),
        ("class A {\n  - (void)m {\n    f();", "note item"),
        ("void f() {\n  g();\ng();\n}", "item"),
        ("  f();\n}\n@implementation A\n- (void)m {}\n}\n@end", "statement note item"),
    ]);
}

#[test]
fn a_literal_is_never_repaired() {
    for (text, inside) in [
        ("@\"a；\u{a0}“b”...\"", "a；\u{a0}“b”..."),
        ("@“a，b”", "a，b"),
        ("@\"a”", "a"),
        ("@\"a;复制代码\"", "a;复制代码"),
    ] {
        let all = steps(text);
        let InputKind::Echo(literal) = &all[0].inputs[0].kind else { panic!("{text}") };
        assert!(matches!(&literal.kind, ExprKind::ObjcString(found) if found == inside), "{text}");
        assert_eq!((literal.span.end - literal.span.start) as usize, text.len());
    }
}

#[test]
fn fragments_of_classes_are_items() {
    check(&[
        (
            "@interface A : NSObject\n- (void)m;\n@implementation A\n- (void)m {}\nA *a = [A new];\nisa a",
            "note item item item isa(a)",
        ),
        ("@implementation A\nstatic int n;\nvoid f(void) {}\n- (void)m {}\nf();", "note item statement"),
        ("@implementation A\nA *shared;\n@end@implementation B @end", "item item"),
        ("@property int n;\n- (void)a {}\n...\n+ (id)b:(int)n;\n{}\n@end\n-(int)global", "note item note echo"),
    ]);
}

#[test]
fn reading_goes_on_after_an_error() {
    check(&[
        ("a = = 1\nisa a", "error isa(a)"),
        ("[a b\nisa a", "error isa(a)"),
        ("po [a b\nisa a", "error isa(a)"),
        ("void f() {\n  g(;\n  h();\n}\nf()", "error echo"),
        ("@implementation A\n- (void)m { f( \n- (void)n {}\n@end\nf()", "error echo"),
        ("@interface A : 3\n- (void)m;\n@interface B @end", "error item"),
        (")\n#bad\n\"open\nf()", "error error error echo"),
        ("f()\n#error stop\ng()", "echo error echo"),
    ]);
}

#[test]
fn errors_in_a_file_name_their_cause() {
    for (text, kind, message) in [
        ("void f() { int a = 1\n int b; }", Kind::Error, "expected `;` after this"),
        ("void f() { if (1) {\n", Kind::Error, "this `{` is never closed"),
        ("@interface A", Kind::Error, "this `@interface` has no `@end`"),
        ("int a；", Kind::Error, "stray `；` (U+FF1B)"),
        ("id a = @“b”;", Kind::Error, "stray `”`"),
        ("NSLog(@\"a\");", Kind::Error, "a statement must be inside a function"),
        ("int a = 09;", Kind::Error, "`09` is not a valid number"),
        ("short long a;", Kind::Error, "do not make a type"),
        ("@interfce A @end", Kind::Error, "not a keyword"),
        ("template <class T> T f();", Kind::Unmodelled, "C++ (`template`)"),
        ("class A { };", Kind::Unmodelled, "C++ (`class`)"),
        ("using namespace std;", Kind::Unmodelled, "C++ (`using`)"),
        ("void f() { A::b(); }", Kind::Unmodelled, "C++ (`::`)"),
        ("void f(int &a);", Kind::Unmodelled, "C++"),
        ("struct objc_class : objc_object { };", Kind::Unmodelled, "C++"),
        ("#include <vector>", Kind::Unmodelled, "C++ (`<vector>`)"),
    ] {
        let found = file(text).diagnostics.pop().unwrap_or_else(|| panic!("{text}"));
        assert!(found.kind == kind && found.message.contains(message), "{text}: {found:?}");
    }
}

#[test]
fn an_integer_literal_has_the_first_type_that_holds_it() {
    for (text, expected) in [
        ("2147483647", (Rank::Int, true)),
        ("2147483648", (Rank::Long, true)),
        ("0x80000000", (Rank::Int, false)),
        ("4294967296u", (Rank::Long, false)),
        ("0xffffffffffffffff", (Rank::Long, false)),
        ("1llu", (Rank::LongLong, false)),
    ] {
        let InputKind::Echo(literal) = steps(text).remove(0).inputs.remove(0).kind else { panic!("{text}") };
        assert!(matches!(literal.kind, ExprKind::Integer { rank, signed, .. } if (rank, signed) == expected), "{text}");
    }
}

#[test]
fn highlighting_covers_unfinished_lines() {
    let line = "@try [名 @\"open";
    let found: Vec<_> = highlight(line).into_iter().map(|(range, kind)| (&line[range], kind)).collect();
    use Highlight::*;
    assert_eq!(found, [("@try", Keyword), ("[", Bracket), ("名", Name), ("@\"open", String)]);
}
