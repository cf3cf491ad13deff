//! Draws what differs: a watched view against its last drawing, and one input's output across profiles.
//!
//! A line that differs is marked in the margin, so nothing is lost without colour.

use owo_colors::OwoColorize;
use rustc_hash::FxHashSet;

use super::Style;
use crate::inspect::View;
use crate::text::visible;

const MARGIN: usize = 2;

/// How to draw what will be marked.
pub fn inside_margin(style: &Style) -> Style {
    Style { width: style.width.saturating_sub(MARGIN), colour: false, ..*style }
}

pub fn watch(command: &str, before: Option<&View>, now: &View, style: &Style) -> String {
    let plain = inside_margin(style);
    let now = super::text(now, &plain);
    let before = before.map_or_else(|| now.clone(), |view| super::text(view, &plain));
    heading(&format!("watch {}", visible(command)), style) + &mark_changes(&before, &now, str::to_string, style)
}

/// Profiles that agree are drawn once. Each later answer is marked where it differs from the first. Where an object
/// happens to lie is no difference.
pub fn comparison(outputs: Vec<(&str, String)>, style: &Style) -> String {
    let mut answers: Vec<(Vec<&str>, String)> = Vec::new();
    for (profile, output) in outputs {
        let output = if output.is_empty() { "(no output)".into() } else { visible(&output) };
        match answers.iter_mut().find(|(_, other)| without_addresses(other) == without_addresses(&output)) {
            Some((profiles, _)) => profiles.push(profile),
            None => answers.push((vec![profile], output)),
        }
    }
    let draw = |(profiles, output): &(Vec<&str>, String)| {
        heading(&profiles.join(", "), style) + &mark_changes(&answers[0].1, output, without_addresses, style)
    };
    answers.iter().map(draw).collect()
}

/// Drops the low digits of each heap address.
fn without_addresses(text: &str) -> String {
    const HEAP: &str = "0x6000";
    const LOW_DIGITS: usize = 8;
    let mut parts = text.split(HEAP);
    let first = parts.next().unwrap_or_default().to_string();
    parts.fold(first, |text, part| {
        let rest = part.trim_start_matches(|c: char| c.is_ascii_hexdigit());
        text + HEAP + if part.len() - rest.len() == LOW_DIGITS { rest } else { part }
    })
}

fn heading(text: &str, style: &Style) -> String {
    let line = format!("── {text} ──");
    if style.colour { format!("{}\n", line.bold()) } else { line + "\n" }
}

/// Borders and padding are not compared: a table that only grew wider has not changed.
fn mark_changes(before: &str, now: &str, essence: fn(&str) -> String, style: &Style) -> String {
    let content =
        |line: &str| essence(line).replace(|c: char| c.is_whitespace() || ('\u{2500}'..='\u{257f}').contains(&c), "");
    let known: FxHashSet<String> = before.lines().chain([""]).map(content).collect();
    let draw = |line: &str| match (known.contains(&content(line)), style.colour) {
        (true, _) => format!("  {line}").trim_end().to_owned() + "\n",
        (false, true) => format!("{}\n", format!("* {line}").yellow().bold()),
        (false, false) => format!("* {line}\n"),
    };
    now.lines().map(draw).collect()
}
