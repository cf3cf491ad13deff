//! Owns up to the settings that decide a paste's answer, and that a post gives only in its prose.
//!
//! These are notes and no more: the answer is the right one for the code as it stands, on the session's system.

use super::Paste;
use crate::syntax::Diagnostic;

/// A post that speaks of these, in lower case, is likely to count references by hand.
const SIGNS_OF_MANUAL_COUNTING: [&str; 6] = ["exc_bad_access", "stackblock", "rc = ", "野指针", "不持有", "dangling"];

impl Paste<'_> {
    pub(super) fn note_settings(&mut self) {
        let text = self.parser.text(self.whole).to_lowercase();
        let notes = [self.arc_note(&text), self.tagged_pointer_note(&text), self.block_class_note(), self.frame_note()];
        let Some(span) = self.pieces.first().map(|piece| piece.step.span) else { return };
        for note in notes.into_iter().flatten() {
            self.insert(0, "", Some(Diagnostic::note(span, note)));
        }
    }

    fn names(&self, word: &str) -> bool {
        self.pieces.iter().any(|piece| piece.names(word))
    }

    fn arc_note(&self, text: &str) -> Option<String> {
        let says_arc = text.split(|c: char| !c.is_ascii_alphabetic()).any(|word| word == "arc");
        let is_open = self.compiler.arc && !says_arc && !self.is_written_for_arc();
        (is_open && SIGNS_OF_MANUAL_COUNTING.iter().any(|sign| text.contains(sign))).then(|| {
            "ARC is on, and this answer may depend on that; if the post has it off, type `arc off` and paste again"
                .into()
        })
    }

    fn tagged_pointer_note(&self, text: &str) -> Option<String> {
        let is_number = |rest: &str| rest.trim_start_matches('(').starts_with(|c: char| c.is_ascii_digit());
        let looks_inside = ["tagged", "%p", " class]", "getclass"].iter().any(|sign| text.contains(sign));
        let has_literal = text.split('@').skip(1).any(is_number);
        (looks_inside && has_literal && self.compiler.has_constant_literals()).then(|| {
            "since Xcode 13 a number literal is a constant object, and no tagged pointer; `profile 680-x86_64` gives \
             what older posts print"
                .into()
        })
    }

    fn frame_note(&self) -> Option<String> {
        let words: Vec<&str> = self.pieces.iter().flat_map(|piece| &piece.words).map(|word| &*word.text).collect();
        let holds_class =
            |name| words.windows(6).any(|it| matches!(*it, [own, "=", "[", _, "class", "]"] if own == name));
        let name = words.windows(2).find(|pair| pair[0] == "&" && holds_class(pair[1]))?[1];
        Some(format!(
            "as an object, `&{name}` has for ivars whatever lies above it on the stack. That is undefined; inside a \
             method, objcrt follows a Debug build"
        ))
    }

    fn block_class_note(&self) -> Option<String> {
        (self.names("^") && self.names("superclass") && self.names("class")).then(|| {
            "a block's class inherits straight from NSBlock; older posts show another between them, such as \
             `__NSGlobalBlock`"
                .into()
        })
    }
}
