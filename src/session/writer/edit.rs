//! Changes to a script's markers. Edits name lines, so they apply to the file as it was saved: its byte-order mark, its
//! line ends, the indentation or `>` around a fence, and every other byte stay as they are.

use rustc_hash::FxHashMap;

use crate::session::Step;
use crate::session::expected::Pattern;
use crate::text::encoding::marked_utf16;

/// A change to one line of a file.
#[derive(Clone)]
pub struct Edit {
    /// From 1.
    line: usize,
    /// What the line ends with now, and what takes its place. A line left with nothing is removed.
    old: String,
    new: String,
    /// New lines to follow it, indented as the line `indent_as` is.
    below: Vec<String>,
    indent_as: usize,
}

#[derive(Debug, thiserror::Error)]
pub enum EditError {
    #[error("save it as UTF-8")]
    NotUtf8,
    #[error("save it with LF or CRLF line ends")]
    LoneCarriageReturn,
    #[error("its output changes each time that it is recorded")]
    Unsettled,
}

/// The new patterns go, in order, where the old ones were. Any more follow the last.
pub fn rewrite(script: &str, step: &Step, mark: &str, old: &[Pattern], new: Vec<String>) -> Vec<Edit> {
    let comment = |pattern: String| format!("{mark} {pattern}").trim_end().to_owned();
    let (mut line, mut counted) = (step.line, step.range.start);
    let mut edit_at = |offset: usize, old: &str, new: String| {
        line += script[std::mem::replace(&mut counted, offset)..offset].matches('\n').count();
        Edit { line, old: old.into(), new, below: Vec::new(), indent_as: step.line }
    };
    let (mut edits, mut new) = (Vec::new(), new.into_iter().peekable());
    for pattern in old {
        let written = &script[pattern.range.clone()];
        let replacement = new.next().map(|new| if new == pattern.text { written.into() } else { comment(new) });
        edits.push(edit_at(pattern.range.start, written, replacement.unwrap_or_default()));
    }
    if old.is_empty() && new.peek().is_some() && ends_its_line(script, step) {
        edits.push(edit_at(step.range.start + step.text.trim_end().len(), "", String::new()));
    }
    if let Some(last) = edits.last_mut() {
        last.below = new.map(comment).collect();
    }
    edits
}

/// Comments below `a; b` belong to `b`, so there is nowhere to record the output of `a`.
fn ends_its_line(script: &str, step: &Step) -> bool {
    let rest = script[step.range.end..].lines().next().unwrap_or_default().trim();
    !step.text.is_empty() && (rest.is_empty() || rest.starts_with("//"))
}

/// Works on bytes, since a comment need not be UTF-8.
pub fn apply(file: &[u8], edits: &[Edit]) -> Result<Vec<u8>, EditError> {
    if marked_utf16(file).is_some() {
        return Err(EditError::NotUtf8);
    }
    let lines: Vec<&[u8]> = file.split_inclusive(|byte| *byte == b'\n').collect();
    let mut by_line = FxHashMap::<usize, Vec<&Edit>>::default();
    edits.iter().for_each(|edit| by_line.entry(edit.line).or_default().push(edit));
    let (mut edited, mut newline) = (Vec::new(), &b"\n"[..]);
    for (line, number) in lines.iter().zip(1..) {
        let content = line.strip_suffix(b"\r\n").or(line.strip_suffix(b"\n")).unwrap_or(line);
        if content.contains(&b'\r') {
            return Err(EditError::LoneCarriageReturn);
        }
        let (ending, edits) = (&line[content.len()..], by_line.remove(&number).unwrap_or_default());
        newline = if ending.is_empty() { newline } else { ending };
        let mut written = Vec::from_iter(edited_line(content, edits.iter().find(|edit| !edit.old.is_empty()))?);
        for edit in edits {
            let indent = margin(lines.get(edit.indent_as - 1).unwrap_or(line));
            written.extend(edit.below.iter().map(|comment| [indent, comment.as_bytes()].concat()));
        }
        if !written.is_empty() {
            edited.extend(written.join(newline).iter().chain(ending));
        }
    }
    Ok(edited)
}

/// `None` if nothing is left of the line.
fn edited_line(content: &[u8], edit: Option<&&Edit>) -> Result<Option<Vec<u8>>, EditError> {
    let Some(edit) = edit else { return Ok(Some(content.into())) };
    let kept = content.strip_suffix(edit.old.as_bytes()).ok_or(EditError::NotUtf8)?;
    Ok(match edit.new.is_empty() {
        true => (margin(kept) != kept).then(|| kept.trim_ascii_end().into()),
        false => Some([kept, edit.new.as_bytes()].concat()),
    })
}

/// The indentation of a line, with the `>` of any Markdown quote.
fn margin(line: &[u8]) -> &[u8] {
    &line[..line.iter().take_while(|byte| b" \t>".contains(byte)).count()]
}
