//! Tokens, as the lexer makes them and the preprocessor passes them on.

use std::rc::Rc;

use super::ast::Name;
use super::{Diagnostic, Span};

#[derive(Clone, Debug, Default)]
pub struct Token {
    pub kind: TokenKind,
    /// Where it was written. A token from a macro's body has the span of the macro's use.
    pub span: Span,
    /// What stands for it in the outermost text: itself, the outermost use of a macro, or an `#import` line.
    pub origin: Span,
    pub starts_line: bool,
    /// The column of a token that is the first on its line.
    pub indent: u16,
    /// White space or a comment comes before it.
    pub spaced: bool,
    pub in_header: bool,
    /// A macro's name met inside its own expansion, which is never expanded again.
    pub painted: bool,
    /// The `#pragma pack` in force.
    pub pack: Option<u8>,
}

#[derive(Clone, Debug, Default)]
pub enum TokenKind {
    /// An identifier or a keyword.
    Word(Name),
    Number(Name),
    /// With its prefix and quotes, and its escapes as written. Likewise `Character`.
    String(Name),
    Character(Name),
    Punctuator(&'static str),
    /// Text that could not be read. It is an error only if a parser comes to need it.
    Invalid(Rc<Problem>),
    #[default]
    End,
}

/// Why reading stopped.
#[derive(Clone, Debug)]
pub struct Problem {
    pub diagnostic: Diagnostic,
    /// More text could put it right.
    pub incomplete: bool,
}

impl From<Diagnostic> for Problem {
    fn from(diagnostic: Diagnostic) -> Self {
        Self { diagnostic, incomplete: false }
    }
}

impl Problem {
    pub fn incomplete(diagnostic: Diagnostic) -> Self {
        Self { diagnostic, incomplete: true }
    }
}

impl Token {
    /// Its spelling, after any repair. Empty for an invalid token and for the end.
    pub fn text(&self) -> &str {
        match &self.kind {
            TokenKind::Word(text) | TokenKind::Number(text) | TokenKind::String(text) | TokenKind::Character(text) => {
                text
            }
            TokenKind::Punctuator(text) => text,
            TokenKind::Invalid(_) | TokenKind::End => "",
        }
    }

    pub fn is(&self, text: &str) -> bool {
        self.text() == text
    }

    pub fn word(&self) -> Option<&Name> {
        match &self.kind {
            TokenKind::Word(name) => Some(name),
            _ => None,
        }
    }

    pub fn is_end(&self) -> bool {
        matches!(self.kind, TokenKind::End)
    }

    pub fn is_string(&self) -> bool {
        matches!(self.kind, TokenKind::String(_))
    }

    pub fn starts_directive(&self) -> bool {
        self.starts_line && self.is("#")
    }

    /// 1 for an opening bracket of any shape, -1 for a closing one.
    pub fn bracket(&self) -> isize {
        match self.kind {
            TokenKind::Punctuator("(" | "[" | "{") => 1,
            TokenKind::Punctuator(")" | "]" | "}") => -1,
            _ => 0,
        }
    }

    /// Another token in this one's place.
    pub fn replaced(&self, kind: TokenKind) -> Self {
        Self { kind, ..self.clone() }
    }
}

/// The words of C and its extensions that can never name anything.
#[rustfmt::skip]
pub fn is_keyword(word: &str) -> bool {
    is_specifier_keyword(word) || matches!(word,
        "break" | "case" | "continue" | "default" | "do" | "else" | "for" | "goto" | "if" | "return" | "sizeof"
        | "switch" | "while" | "_Alignof" | "__alignof" | "__alignof__" | "_Generic" | "_Static_assert" | "asm"
        | "__asm" | "__asm__" | "__bridge" | "__bridge_retained" | "__bridge_transfer" | "__extension__")
}

/// The keywords that can start a declaration.
#[rustfmt::skip]
pub fn is_specifier_keyword(word: &str) -> bool {
    is_ignored_qualifier(word) || matches!(word,
        "void" | "char" | "short" | "int" | "long" | "float" | "double" | "signed" | "__signed" | "__signed__"
        | "unsigned" | "_Bool" | "_Complex" | "__int128" | "struct" | "union" | "enum" | "typeof" | "__typeof"
        | "__typeof__" | "__auto_type" | "typedef" | "static" | "extern" | "auto" | "const" | "__const" | "__const__"
        | "_Atomic" | "_Alignas" | "__attribute" | "__attribute__" | "__block" | "__strong" | "__weak"
        | "__autoreleasing" | "__unsafe_unretained" | "__private_extern__" | "__typeof_unqual" | "__typeof_unqual__"
        | "_Thread_local" | "__thread")
}

/// Keywords that change nothing in a model with no optimizer.
#[rustfmt::skip]
pub fn is_ignored_qualifier(word: &str) -> bool {
    matches!(word,
        "volatile" | "__volatile" | "__volatile__" | "restrict" | "__restrict" | "__restrict__" | "register" | "inline"
        | "__inline" | "__inline__" | "_Noreturn" | "__kindof" | "_Nullable"
        | "_Nonnull" | "_Null_unspecified" | "_Nullable_result" | "__nullable" | "__nonnull" | "__null_unspecified")
}
