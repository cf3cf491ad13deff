//! `-D` and `-U`, on the command line and on a flags line.

use super::{Folder, objcrt};

const SHOW_DEBUG: &str = "#ifdef DEBUG\npo DEBUG\n#else\npo 0\n#endif";

#[test]
fn a_macro_takes_a_value_or_parameters() {
    objcrt(&["-D", "ONE", "-DTWO=1+1", "-D", "HALF(x)=(x) / 2", "-e", "po ONE + TWO + HALF(8)"]).is(0, "7\n");
    objcrt(&["-DNOTHING=", "-e", "po NOTHING 1"]).is(0, "1\n");
}

#[test]
fn the_last_flag_for_a_name_wins() {
    objcrt(&["-e", SHOW_DEBUG]).is(0, "1\n");
    objcrt(&["-DDEBUG=2", "-UDEBUG", "-e", SHOW_DEBUG]).is(0, "0\n");
    objcrt(&["run", "-UDEBUG", "-DDEBUG=2", "-e", SHOW_DEBUG]).is(0, "2\n");
}

#[test]
fn a_malformed_flag_is_refused() {
    objcrt(&["-D", "1A", "-e", "1"]).is(2, "").says("-D takes NAME");
    objcrt(&["-D", "F(a,)=1", "-e", "1"]).is(2, "").says("parameters are names");
    objcrt(&["-U", "A=1", "-e", "1"]).is(2, "").says("-U takes the name");
}

#[test]
fn a_programs_flags_line_holds_for_its_own_file_and_yields_to_the_command_line() {
    let first = "// objcrt: -D N=1\nint other(void);\nint main(void) { printf(\"%d %d\\n\", N, other()); }";
    let second = "#ifndef N\n#define N 2\n#endif\nint other(void) { return N; }";
    let folder = Folder::with(&[("a.m", first), ("b.m", second)]);
    folder.run(&["run", "a.m", "b.m"]).is(0, "1 2\n");
    folder.run(&["run", "-DN=3", "a.m", "b.m"]).is(0, "3 3\n");
}

#[test]
fn a_saved_session_keeps_its_macros() {
    let folder = Folder::with(&[]);
    let flags = ["-D", r#"GREET(who)=@"it's " who"#, "-U", "DEBUG"];
    let inputs = ["-e", r#"po GREET(@"me")"#, "-e", "int DEBUG = 4;", "-e", "save kept"];
    assert_eq!(folder.run(&[&flags[..], &inputs].concat()).code, 0);
    folder.run(&["kept.objcrt"]).is(0, "it's me\n");
}

#[test]
fn assertions_can_be_turned_off() {
    objcrt(&["-DNDEBUG", "-DNS_BLOCK_ASSERTIONS", "-e", "assert(0); NSCAssert(0, @\"no\");", "-e", "po 1"])
        .is(0, "1\n");
}

#[test]
fn a_test_of_another_systems_version_says_that_it_counts_as_zero() {
    let script = "#if __IPHONE_OS_VERSION_MAX_ALLOWED >= __IPHONE_8_0\npo 1\n#endif";
    objcrt(&["-e", script]).is(0, "").says("counts as 0");
    objcrt(&["-D__IPHONE_OS_VERSION_MAX_ALLOWED=170000", "-e", script]).is(0, "1\n");
}
