//! The repairs and guesses. No repair moves any text, and none changes a valid program.

use super::reading::{Texts, compiler, first_error};
use crate::paste::guess::guess;
use crate::paste::repair::Repair;
use crate::paste::{debris, html};
use crate::session::{Source, markdown};
use crate::syntax::ast::Item;
use crate::syntax::{Span, Step};

/// How each tag or entity starts that may end a line.
const LINE_ENDING_MARKUP: [&str; 5] = ["<br", "</br", "</div", "&#", "&newline"];

/// Takes the text as HTML, as a Markdown post and as a paste.
pub fn paste(text: &str) {
    check_html(text);
    check_fences(text);
    let (mut texts, whole) = Texts::new(text, "");
    let (cleaned, steps) = (check_debris(text, whole), texts.script(whole));
    if let Some(items) = texts.file(whole).filter(|items| compiler().translation_unit(items, true, false).is_ok()) {
        check_valid_program(text, &items, &cleaned, &steps);
    }
    if steps.iter().all(|step| first_error(&step.diagnostics).is_none()) {
        check_guesses(&mut texts, whole, &steps);
    }
}

fn line_count(text: &str) -> usize {
    text.split('\n').count()
}

fn check_html(text: &str) {
    if let Some(code) = html::as_code(text) {
        let markup = text.to_ascii_lowercase();
        let line_ends: usize = LINE_ENDING_MARKUP.iter().map(|start| markup.matches(start).count()).sum();
        let lines = line_count(text)..=line_count(text) + line_ends;
        assert!(lines.contains(&line_count(&code)), "reading HTML has renumbered the lines");
    }
    let page = format!("<pre>{}</pre>", html_escape::encode_double_quoted_attribute(text));
    for page in [page.replace('\n', "<br>"), page] {
        assert_eq!(html::as_code(&page), Some(text.replace('\u{a0}', " ")), "escaped code does not come back");
    }
}

fn check_fences(text: &str) {
    let lines: Vec<usize> = markdown::fences(&Source::new("fuzzed.md", text)).iter().map(|fence| fence.line).collect();
    assert!(lines.is_sorted() && lines.iter().all(|line| *line <= line_count(text) + 1), "fences at lines {lines:?}");
}

/// Gives the text with its debris blanked out.
fn check_debris(text: &str, whole: Span) -> String {
    let (cleaned, repairs) = debris::blank_out(text, whole.start);
    assert_eq!(cleaned.len(), text.len(), "blanking has moved text");
    let is_kept_or_blank = |(before, after)| before == after || (after == b' ' && before != b'\n');
    assert!(text.bytes().zip(cleaned.bytes()).all(is_kept_or_blank), "blanking has changed code or a line end");
    assert!(repairs.is_sorted_by(|(_, a), (_, b)| a.end <= b.start), "repairs overlap");
    for (repair, span) in repairs {
        let range = (span.start - whole.start) as usize..(span.end - whole.start) as usize;
        assert!(text.get(range.clone()).is_some() && cleaned[range].trim().is_empty(), "{repair:?} is misplaced");
    }
    cleaned
}

/// Trees are compared, since text that the preprocessor drops may be blanked without harm.
fn check_valid_program(text: &str, items: &[Item], cleaned: &str, steps: &[Step]) {
    if cleaned != text {
        let (mut texts, whole) = Texts::new(cleaned, "");
        let is_same = format!("{:?}", texts.file(whole)) == format!("{:?}", Some(items));
        assert!(is_same, "blanking has changed a valid program into {cleaned:?}");
    }
    if text.lines().any(is_odd_import) {
        return;
    }
    for step in steps {
        assert_eq!(first_error(&step.diagnostics), None, "a valid program cannot be pasted");
        let is_prose = cleaned == text && step.repairs.iter().any(|(repair, _)| *repair == Repair::Prose);
        assert!(!is_prose, "a line of a valid program is taken for prose");
    }
}

/// A file ignores whatever else is on the line of an import, and a paste takes that for code.
fn is_odd_import(line: &str) -> bool {
    let Some((_, name)) = line.split_once("import").or_else(|| line.split_once("include")) else { return false };
    let name = name.trim();
    let path = name.strip_prefix(['<', '"']).and_then(|name| name.strip_suffix(['>', '"']));
    !path.is_some_and(|path| path.chars().all(|c| c.is_ascii_alphanumeric() || "/._+".contains(c)))
}

fn check_guesses(texts: &mut Texts<'_>, whole: Span, steps: &[Step]) {
    let (guesses, _) = guess(whole, steps, &compiler(), texts);
    assert!(guesses.inserted.is_sorted_by_key(|it| it.before), "guesses are out of order");
    assert!(guesses.moved.iter().all(|moved| steps.iter().any(|step| step.span == *moved)), "no such step to move");
    for inserted in &guesses.inserted {
        inserted.note.iter().for_each(|note| texts.check_span(note.span));
    }
}
