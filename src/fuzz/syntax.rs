//! The lexer, the preprocessor and the parsers. Every span that they give is whole characters of one text.

use super::reading::Texts;
use crate::syntax::ast::InputKind;
use crate::syntax::scan::lexemes;
use crate::syntax::{Step, highlight};

/// Reads the text as a `.m` file, as an operand and as a script. What follows a form feed is the header `a.h`.
pub fn syntax(input: &str) {
    let (text, header) = super::parts(input);
    check_lexemes(text);
    let (mut texts, whole) = Texts::new(text, header);
    texts.file(whole);
    texts.operand(whole);
    let steps = texts.script(whole);
    let running: Vec<&Step> = steps.iter().filter(|step| !step.inputs.is_empty()).collect();
    assert!(running.is_sorted_by(|above, below| above.span.end <= below.span.start), "some text would run twice");
    for step in running {
        assert!(whole.start <= step.span.start && step.span.end <= whole.end, "a step lies outside its script");
        assert!(step.clean_text.len() >= (step.span.end - step.span.start) as usize, "a step has lost its text");
        if let InputKind::Command(command) = &step.inputs[0].kind {
            command.operands.iter().for_each(|operand| texts.check_span(operand.span));
            assert!(command.operands.is_sorted_by_key(|operand| operand.span.start), "operands are out of order");
        }
    }
}

fn check_lexemes(text: &str) {
    let end = lexemes(text).fold(0, |_, (_, range)| {
        assert!(!range.is_empty() && text.is_char_boundary(range.end), "a lexeme is not whole characters");
        range.end
    });
    assert_eq!(end, text.len(), "the lexemes do not cover the text");
    assert!(highlight(text).is_sorted_by(|(a, _), (b, _)| a.end <= b.start), "highlights overlap");
}
