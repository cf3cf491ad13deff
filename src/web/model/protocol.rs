//! What the page may ask. `page/protocol.ts` is the other side, and describes each field.

use objcrt::front_end::teach;
use serde::Deserialize;

#[derive(Deserialize)]
pub struct Envelope {
    pub locale: String,
    #[serde(flatten)]
    pub request: Request,
}

#[derive(Deserialize)]
#[serde(tag = "ask", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Request {
    Act { action: Action, columns: usize, is_piped: Option<bool> },
    Baseline { is_now: bool },
    Pictures { focus: Option<String> },
    Look { command: String, columns: usize },
    Complete { line: String },
    IsWhole { text: String },
    Exercises { script: String },
    Catalogue,
}

#[derive(Deserialize)]
#[serde(tag = "do", rename_all = "camelCase")]
pub enum Action {
    Open(Opening),
    Step { stride: Stride },
    Enter { text: String },
    Break { lines: Vec<usize> },
    Check,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Opening {
    pub source: TextFile,
    pub files: Vec<TextFile>,
    pub profile: Option<String>,
    pub schedule: Option<String>,
    pub task: Option<Task>,
    pub is_presented: bool,
}

#[derive(Deserialize)]
pub struct Task {
    pub script: String,
    pub number: usize,
}

#[derive(Deserialize)]
pub struct TextFile {
    pub name: String,
    pub text: String,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Stride {
    Over,
    Into,
    Out,
    Runtime,
    Continue,
}

impl Stride {
    /// What makes it from a stop.
    pub fn command(self) -> &'static str {
        [":next", ":step", ":finish", ":step --runtime", ":continue"][self as usize]
    }

    /// What completes it from a stop before an input's first line.
    pub fn past_a_line(self) -> &'static str {
        if self == Self::Over { Self::Continue.command() } else { self.command() }
    }

    /// `None` for those that only the debugger has.
    pub fn of_player(self) -> Option<teach::Stride> {
        match self {
            Self::Over => Some(teach::Stride::Over),
            Self::Into => Some(teach::Stride::Into),
            Self::Continue => Some(teach::Stride::Whole),
            Self::Out | Self::Runtime => None,
        }
    }
}
