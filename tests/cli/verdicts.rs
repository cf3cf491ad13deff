//! What clang rejects in a `.m` file, and what it accepts though it looks much the same.

use super::Folder;

fn run(source: &str) -> super::Run {
    Folder::with(&[("a.m", source)]).run(&["a.m"])
}

#[test]
fn clashing_declarations_are_errors() {
    run("enum { A, A };").is(1, "").says("`A` is declared twice");
    run("struct S { int a; int a; };").is(1, "").says("the field `a` is declared twice");
    run("struct S { int a[]; int b; };").is(1, "").says("must be the last field");
    run("typedef int A; typedef long A;").is(1, "").says("declared before as `int`");
    run("int x; long x;").is(1, "").says("declared before as `int`");
    run("int f(int); long f(int a) { return a; }").is(1, "").says("`f` was declared before");
    run("typedef int A; typedef int A; extern int x[]; int x[2]; int f(); int f(int a) { return a; }").is(0, "");
}

#[test]
fn blocks_and_functions_must_have_the_wanted_type() {
    run("int (^b)(void) = ^{};").is(1, "").says("a block of type");
    run("void (^b)(int) = ^(double d) {};").is(1, "").says("a block of type");
    run("void (*f)(int) = abort;").is(1, "").says("a function of type");
    run("void f(int x) { ^{ if (x) return 1; return 2.0; }; }").is(1, "").says("returns both `int` and `double`");
    run("void (^b)(NSString *) = ^(id object) {};").is(0, "");
}

#[test]
fn ownership_must_be_clear() {
    run("void f(id o) { id *p = &o; }").is(1, "").says("must say how its object is owned");
    run("void f(__weak id w) { __strong id *p = &w; }").is(1, "").says("would change how the object is owned");
    run("__autoreleasing id g;").is(1, "").says("cannot be `__autoreleasing`");
    run("@interface A : NSObject @property (strong) __weak id x; @end").is(1, "").says("cannot be `__weak`");
    run("@interface A : NSObject { id _x; } @property (assign) id x; @end @implementation A @end")
        .is(1, "")
        .says("must be `__unsafe_unretained`");
    run("void f(id o, id *out) { __auto_type p = &o; const id *q = &o; Class *classes; }").is(0, "");
}

#[test]
fn a_class_must_agree_with_its_interface() {
    let class = "@interface A : NSObject @property int x; @property (readonly) int y; @end";
    run(&format!("{class} @interface A () @property int x; @end")).is(1, "").says("has it `readonly`");
    run(&format!("{class} @interface A () @property long y; @end")).is(1, "").says("declares `y` as `int`");
    run(&format!("{class} @implementation A : NSProxy @end")).is(1, "").says("another superclass");
    run(&format!("{class} @implementation A @end @interface A () @end")).is(1, "").says("must come before");
    run("@protocol P; void f(void) { @protocol(P); }").is(1, "").says("only a forward declaration");
}

#[test]
fn an_attribute_that_is_not_modelled_says_so() {
    run("typedef float V __attribute__((vector_size(16)));").is(1, "").says("the `vector_size` attribute");
    run("__attribute__((objc_nonlazy_class)) @interface A : NSObject @end").is(1, "").says("`objc_nonlazy_class`");
    run(r#"int x __attribute__((section("__DATA,__interpose")));"#).is(1, "").says("__interpose");
}
