//! What a saved script carries at its end, so that it needs no file from outside its own folder.
//!
//! ```text
//! // Headers are also in ".."
//! // Copy of "../Dog.h"
//! //   "@interface Dog : NSObject\n"
//! //   "@end\n"
//! ```
//!
//! Paths start from the script's folder, and everything quoted is JSON. An attachment lets no real file be read.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Language, Session, Source};
use crate::files::paths::normalized;
use crate::files::{Access, Copies};

const HEADER_FOLDER: &str = "// Headers are also in ";
const COPY: &str = "// Copy of ";
const LINE_OF_COPY: &str = "//   ";

#[derive(Default)]
pub struct Attachments {
    pub header_folders: Vec<String>,
    pub copies: BTreeMap<String, Vec<u8>>,
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Line {
    Text(String),
    Bytes(Vec<u8>),
}

fn json_after<T: serde::de::DeserializeOwned>(start: &str, line: &str) -> Option<T> {
    serde_json::from_str(line.strip_prefix(start)?).ok()
}

/// Whether a comment is a line of an attachment.
pub fn is_attached(comment: &str) -> bool {
    [HEADER_FOLDER, COPY].iter().any(|start| json_after::<String>(start, comment).is_some())
        || json_after::<Line>(LINE_OF_COPY, comment).is_some()
}

impl Attachments {
    fn of(script: &str) -> Self {
        let (mut attachments, mut lines) = (Self::default(), script.lines().peekable());
        while let Some(line) = lines.next() {
            attachments.header_folders.extend(json_after(HEADER_FOLDER, line));
            let Some(name) = json_after(COPY, line) else { continue };
            // An ordinary comment may start with the same words, but has no quoted lines below it.
            while let Some(copied) = lines.peek().and_then(|next| json_after(LINE_OF_COPY, next)) {
                let bytes = attachments.copies.entry(String::clone(&name)).or_default();
                bytes.extend(match copied {
                    Line::Text(text) => text.into_bytes(),
                    Line::Bytes(bytes) => bytes,
                });
                lines.next();
            }
        }
        attachments
    }
}

impl fmt::Display for Attachments {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for folder in &self.header_folders {
            writeln!(f, "{HEADER_FOLDER}{}", serde_json::json!(folder))?;
        }
        for (name, bytes) in &self.copies {
            writeln!(f, "{COPY}{}", serde_json::json!(name))?;
            for line in bytes.split_inclusive(|byte| *byte == b'\n').chain(bytes.is_empty().then_some(&[][..])) {
                let line = String::from_utf8(line.into()).map_or_else(|_| Line::Bytes(line.into()), Line::Text);
                writeln!(f, "{LINE_OF_COPY}{}", serde_json::json!(line))?;
            }
        }
        Ok(())
    }
}

impl Session {
    /// The copies stand in for the files until the `load` or the run that opened `script` ends.
    pub(super) fn attach_files_of(&self, script: &Source) {
        if script.is_entered() || script.language() != Language::Script {
            return;
        }
        let (files, attachments, folder) = (&self.journal.files, Attachments::of(&script.text), script.folder());
        let real_folder = files.real_path(&folder).unwrap_or_else(|| folder.clone());
        for name in &attachments.header_folders {
            files.add_folder(normalized(&real_folder.join(name)), Access::Nothing);
        }
        let mut copies = Copies::new();
        for (name, bytes) in attachments.copies {
            let path_from = |folder: &Path| normalized(&folder.join(&name));
            let copy = (path_from(&real_folder), Arc::from(bytes));
            copies.extend([(path_from(&folder), copy.clone()), (path_from(&real_folder), copy)]);
        }
        files.add_copies(copies);
    }
}
