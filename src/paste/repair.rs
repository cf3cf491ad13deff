//! The repairs made to pasted text, and their notes. Each kind is reported once in a text, where it is first made.

use crate::syntax::{Diagnostic, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Repair {
    Fence,
    Quoting,
    Gutter,
    Prompt,
    DebuggerOutput,
    CopyButton,
    LogLine,
    Prose,
    Ellipsis,
    EmptyImport,
    OddSpace,
    Punctuation,
    SmartQuotes,
    MissingEnd,
    StrayEnd,
    MissingBrace,
    StrayBrace,
    MissingSemicolon,
    Signature,
    DebuggerCommand,
    Prototype,
    Restatement,
    CallTree,
}

impl Repair {
    /// Whether the repair leaves out some of the text, which therefore never runs.
    pub fn skips(self) -> bool {
        use Repair::{MissingBrace, MissingEnd, MissingSemicolon, OddSpace, Prototype, Punctuation, SmartQuotes};
        !matches!(self, OddSpace | Punctuation | SmartQuotes | MissingEnd | MissingBrace | MissingSemicolon | Prototype)
    }

    pub fn note(self, span: Span) -> Diagnostic {
        let message = match self {
            Self::Fence => "skipped Markdown code fences",
            Self::Quoting => "skipped `>` quoting",
            Self::Gutter => "skipped line numbers",
            Self::Prompt => "skipped `(lldb)` prompts",
            Self::DebuggerOutput => "skipped pasted debugger output",
            Self::CopyButton => "skipped the label of a \"copy code\" button",
            Self::LogLine => "skipped pasted log lines",
            Self::Prose => "skipped a heading or a line of prose",
            Self::Ellipsis => "skipped `...`, which stands for code that was left out",
            Self::EmptyImport => "skipped an import with no name; system headers need no import",
            Self::OddSpace => "read non-breaking, wide and zero-width spaces as plain white space",
            Self::Punctuation => "read full-width or typographic punctuation as ASCII",
            Self::SmartQuotes => "read curly quotes as straight ones",
            Self::MissingEnd => "added the missing `@end`",
            Self::StrayEnd => "skipped an `@end` that closes nothing",
            Self::MissingBrace => "added a missing `}`, going by the indentation",
            Self::StrayBrace => "skipped a `}` that closes nothing",
            Self::MissingSemicolon => "added a missing `;` at the end of a line",
            Self::Signature => "skipped a selector that stands alone on its line",
            Self::DebuggerCommand => "skipped debugger commands that stop, step or inspect a real process",
            Self::Prototype => "read a function's head with no `;` and no body as its declaration",
            Self::Restatement => "skipped a declaration from Apple's headers; the built-in one stays",
            Self::CallTree => "skipped a drawing of a call tree",
        };
        Diagnostic::note(span, message)
    }
}

/// The first place where each kind of repair was made.
#[derive(Clone, Debug, Default)]
pub struct Repairs(Vec<(Repair, Span)>);

impl Repairs {
    pub fn add(&mut self, repair: Repair, span: Span) {
        if self.0.iter().all(|(made, _)| *made != repair) {
            self.0.push((repair, span));
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (Repair, Span)> {
        self.0.iter().copied()
    }
}

/// The ASCII that an input method or a blog engine replaced with this character.
pub fn plain_punctuation(character: char) -> Option<u8> {
    match character {
        '\u{ff01}'..='\u{ff5e}' => u8::try_from(character as u32 - 0xfee0).ok().filter(u8::is_ascii_punctuation),
        '【' => Some(b'['),
        '】' => Some(b']'),
        '《' => Some(b'<'),
        '》' => Some(b'>'),
        '。' => Some(b'.'),
        '、' => Some(b','),
        '‐' | '‑' | '–' | '—' | '−' => Some(b'-'),
        '∗' => Some(b'*'),
        _ => None,
    }
}

pub fn is_zero_width(character: char) -> bool {
    matches!(character, '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}' | '\u{feff}')
}

/// White space of any kind, visible or not.
pub fn is_blank(character: char) -> bool {
    character.is_whitespace() || is_zero_width(character)
}
