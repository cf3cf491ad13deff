//! What the front end has to say about source text.

use super::Span;

const REFUSAL: &str = "objcrt does not model ";

/// "Your program is wrong" and "objcrt does not model this" are different messages, and never pass for each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// The code is wrong, and clang would reject it too.
    Error,
    /// The code may be right, but uses something that objcrt does not model.
    Unmodelled,
    /// The code is past one of objcrt's stated limits.
    Limit,
    /// A repair or a remark. The code still runs.
    Note,
    /// The running code is wrong, but goes on.
    Warning,
}

/// What an error finds lacking, where other code might have supplied it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Missing {
    /// The declaration of a name in an expression.
    Value,
    /// The declaration of a type, a class or a protocol.
    Type,
    /// The definition of something that is declared.
    Definition,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub kind: Kind,
    pub message: String,
    pub span: Span,
    /// What to do about it.
    pub help: Option<String>,
    pub missing: Option<Missing>,
}

impl Diagnostic {
    pub fn new(kind: Kind, span: Span, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), span, help: None, missing: None }
    }

    pub fn error(span: Span, message: impl Into<String>) -> Self {
        Self::new(Kind::Error, span, message)
    }

    pub fn lacking(missing: Missing, span: Span, message: String) -> Self {
        Self { missing: Some(missing), ..Self::error(span, message) }
    }

    pub fn note(span: Span, message: impl Into<String>) -> Self {
        Self::new(Kind::Note, span, message)
    }

    pub fn warning(span: Span, message: impl Into<String>) -> Self {
        Self::new(Kind::Warning, span, message)
    }

    /// Refuses `what` by name.
    pub fn unmodelled(span: Span, what: impl std::fmt::Display) -> Self {
        Self::new(Kind::Unmodelled, span, format!("{REFUSAL}{what}"))
    }

    /// What a refusal says is not modelled.
    pub fn subject(&self) -> &str {
        self.message.strip_prefix(REFUSAL).unwrap_or(&self.message)
    }

    pub fn with_help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }
}
