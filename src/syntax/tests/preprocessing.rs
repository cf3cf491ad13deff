//! What the preprocessor makes of a text.

use super::super::lexer::Lexer;
use super::super::preprocessor::{File, Preprocessor};
use super::super::token::TokenKind;
use super::with_reader;

/// The tokens with a space between each two, or the error.
fn expand(text: &str) -> String {
    with_reader(text, |reader, span| {
        let mut file = File::new(Lexer::strict(text.into(), span.start));
        let mut preprocessor = Preprocessor::new(reader, &mut file);
        let tokens = std::iter::repeat_with(|| preprocessor.token()).take_while(|token| !token.is_end());
        let spelled = tokens.map(|token| match &token.kind {
            TokenKind::Invalid(problem) => format!("error: {}", problem.diagnostic.message),
            _ => token.text().into(),
        });
        spelled.collect::<Vec<_>>().join(" ")
    })
}

#[track_caller]
fn check(cases: &[(&str, &str)]) {
    for (text, expected) in cases {
        assert_eq!(expand(text), *expected, "{text}");
    }
}

#[test]
fn macros_are_rescanned_but_never_inside_themselves() {
    check(&[
        ("#define A A B\n#define B A\nA", "A A"),
        ("#define F(x) x + F(x)\nF(F(1))", "1 + F ( 1 ) + F ( 1 + F ( 1 ) )"),
        ("#define F(x) [x]\n#define G F\nG(1) G", "[ 1 ] F"),
        ("#define F(a) a * G\n#define G(a) F(a)\nF(2)(9)", "2 * 9 * G"),
        ("#define F (x)\nF(1)", "( x ) ( 1 )"),
        ("#define F(a, b) b a\nF((1, 2),\n 3)", "3 ( 1 , 2 )"),
        ("#define LONG 1 \\\r\n + 2\nLONG\n#undef LONG\nLONG", "1 + 2 LONG"),
        ("#undef YES\nYES NO", "YES __objc_no"),
    ]);
}

#[test]
fn operands_of_hash_and_paste_are_not_expanded() {
    check(&[
        ("#define S(x) #x\n#define T(x) S(x)\n#define N 1+ 2\nS(N) T(N) T(-N)", r#""N" "1+ 2" "-1+ 2""#),
        ("#define S(...) #__VA_ARGS__\nS( [a  b:\"c\\n\"], d ) S()", r#""[a b:\"c\\n\"], d" """#),
        (
            "#define J(a, b, c) a ## b ## c\n#define N 1\nJ(N, 2, x) J(, y,) J(,,) J(<, <, =) J(a b,,c d)",
            "N2x y <<= a bc d",
        ),
        ("#define KEY(x) @#x\nKEY(name)", "@ \"name\""),
        ("#define J(a, b) a ## b\nJ(+, /)", "error: `##` makes `+/`, which is not one token"),
    ]);
}

#[test]
fn variadic_macros_can_drop_their_comma() {
    check(&[
        ("#define L(f, ...) g(f, ##__VA_ARGS__)\nL(1) L(1, 2, 3)", "g ( 1 ) g ( 1 , 2 , 3 )"),
        ("#define L(f, rest...) g(f, ## rest)\nL(1) L(1, 2)", "g ( 1 ) g ( 1 , 2 )"),
        ("#define L(f, ...) g(f __VA_OPT__(,) __VA_ARGS__)\nL(1) L(1, 2)", "g ( 1 ) g ( 1 , 2 )"),
        ("#define L(a, b, ...) a\nL(1)", "error: the macro `L` takes at least 2 arguments, not 1"),
    ]);
}

#[test]
fn conditionals_choose_one_branch() {
    check(&[
        ("#if 0\n#if 1\na\n#else\nb\n#endif\ndon't\n#elif defined YES && !defined(MAYBE)\nc\n#else\nd\n#endif", "c"),
        ("#if -1 < 0u || UNKNOWN\na\n#elif 0xffffffff > -1 && 7 / -2 == -3 && 'a' == 97\nb\n#endif", "b"),
        ("#if 0 && 1 / 0\n#elif 1 ? 2 : 1 / 0\na\n#elif 1 / 0\n#endif", "a"),
        ("#if __has_feature(objc_arc) && __has_attribute(__cleanup__) && !__has_feature(cxx_rtti)\na\n#endif", "a"),
        (
            "#if __has_include(<objc/runtime.h>) && __has_include(\"Point.h\") && !__has_include(<YY/YY.h>)\na\n#endif",
            "a",
        ),
        ("#if 1 / 0\n#endif", "error: division by zero in `#if`"),
        ("#endif", "error: `#endif` has no `#if`"),
        ("#ifdef X\n", "error: this conditional has no `#endif`"),
    ]);
}

#[test]
fn built_in_macros_know_their_place() {
    check(&[
        ("#define HERE __LINE__\n__LINE__\nHERE __FILE__ __COUNTER__ __COUNTER__", "2 3 \"test\" 0 1"),
        ("#pragma mark - don't\n_Pragma(\"clang diagnostic push\") a", "a"),
        ("#define A 1\n#pragma push_macro(\"A\")\n#undef A\nA\n#pragma pop_macro(\"A\")\nA", "A 1"),
        ("#pragma weak a", "error: objcrt does not model `#pragma weak`"),
    ]);
}

#[test]
fn a_header_is_imported_once() {
    let text = "#import <Foundation/Foundation.h>\n#import \"Point.h\"\n#include \"Point.h\"\nORIGIN";
    check(&[(text, "typedef int Coordinate ; @ class Point ; 0")]);
}
