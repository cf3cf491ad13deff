//! Verdicts as text, as JSON and as JUnit XML. Only the XML carries times, so the other two are the same on every run.

use std::time::Duration;

use owo_colors::{OwoColorize, Style as Ink};
use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};
use serde::Serialize;
use serde_json::json;

use super::case::Case;
use super::verdict::{Failure, FailureKind, Standing, Verdict};
use crate::front_end::writer::diff::Line;
use crate::front_end::{JSON_VERSION, Report, Style, visible};

/// Unchanged lines shown on each side of a change.
const CONTEXT: usize = 3;
const MAX_DIFF_LINES: usize = 200;
const MAX_OUTPUT_LINES: usize = 20;
const PLAIN: Style = Style { width: 100, ..Style::PLAIN };

#[derive(Default, Serialize)]
pub struct Summary {
    pub passed: usize,
    pub failed: usize,
    pub blessed: usize,
    pub skipped: usize,
    #[serde(skip_serializing_if = "is_zero")]
    pub unmodelled: usize,
}

/// A test that `--fail-fast` left out has no verdict.
pub struct Entry<'a> {
    pub case: &'a Case,
    pub verdict: Option<&'a Verdict>,
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

fn paint(text: &str, ink: Ink, style: &Style) -> String {
    if style.colour { text.style(ink).to_string() } else { text.into() }
}

impl Summary {
    pub fn of(entries: &[Entry<'_>]) -> Self {
        let count = |standing| entries.iter().filter(|entry| entry.standing() == standing).count();
        let [passed, failed, blessed, skipped, unmodelled] =
            [Standing::Passed, Standing::Failed, Standing::Blessed, Standing::Skipped, Standing::Unmodelled].map(count);
        Self { passed, failed, blessed, skipped, unmodelled }
    }

    pub fn is_success(&self) -> bool {
        self.failed + self.unmodelled == 0
    }

    pub fn text(&self, style: &Style) -> String {
        let optional = [(self.unmodelled, "not modelled"), (self.blessed, "blessed"), (self.skipped, "skipped")]
            .into_iter()
            .filter(|(count, _)| *count > 0);
        let counts = [(self.passed, "passed"), (self.failed, "failed")].into_iter().chain(optional);
        let counts: Vec<String> = counts.map(|(count, what)| format!("{count} {what}")).collect();
        let ink = if self.is_success() { Ink::new().green() } else { Ink::new().red() };
        format!("\n{}\n", paint(&counts.join(", "), ink.bold(), style))
    }

    pub fn json(&self) -> String {
        format!("{}\n", json!({ "version": JSON_VERSION, "summary": self }))
    }
}

impl Case {
    /// The fields that say which test it is.
    fn identity(&self) -> serde_json::Value {
        let (test, file, profile) = (self.name(), self.file(), self.effective_profile().name);
        let mut fields = json!({ "version": JSON_VERSION, "test": test, "file": file, "profile": profile });
        if let Some(method) = self.method() {
            (fields["class"], fields["method"]) = (json!(method.class), json!(method.method));
            fields["line"] = method.line.into();
        }
        fields
    }

    /// Its line of `--list`.
    pub fn json(&self) -> String {
        format!("{}\n", self.identity())
    }
}

impl Entry<'_> {
    fn standing(&self) -> Standing {
        self.verdict.map_or(Standing::Skipped, Verdict::standing)
    }

    fn failures(&self) -> &[Failure] {
        self.verdict.map_or(&[], |verdict| &verdict.failures)
    }

    pub fn text(&self, style: &Style) -> String {
        let (word, ink) = match self.standing() {
            Standing::Passed => ("ok     ", Ink::new().green()),
            Standing::Failed => ("FAILED ", Ink::new().red().bold()),
            Standing::Blessed => ("blessed", Ink::new().yellow()),
            Standing::Unmodelled => ("NOT MODELLED", Ink::new().yellow().bold()),
            Standing::Skipped if self.verdict.is_some() => ("skipped", Ink::new().yellow()),
            Standing::Skipped => return String::new(),
        };
        let (name, remarks, notes) = (visible(&self.case.title()), self.remarks(), self.drawn_notes(style));
        format!("{} {name}\n{remarks}{notes}{}", paint(word, ink, style), self.details(style))
    }

    /// Why an XCTest case was skipped, the failures that it expected, and the end of its output if it failed.
    fn remarks(&self) -> String {
        let Some(Verdict { skip, expected_failures, output, failures, .. }) = self.verdict else {
            return String::new();
        };
        let printed: Vec<&str> = output.lines().filter(|_| !failures.is_empty()).collect();
        let omitted = printed.len().saturating_sub(MAX_OUTPUT_LINES);
        (skip.iter().filter(|reason| !reason.is_empty()).cloned())
            .chain(expected_failures.iter().map(|failure| format!("expected failure: {failure}")))
            .chain((omitted > 0).then(|| format!("| ({omitted} earlier lines)")))
            .chain(printed[omitted..].iter().map(|line| format!("| {line}")))
            .map(|remark| format!("        {}\n", visible(&remark)))
            .collect()
    }

    fn leaks(&self) -> &[Report] {
        self.verdict.map_or(&[], |verdict| &verdict.leaks)
    }

    fn file_of(&self, failure: &Failure) -> String {
        failure.file.as_ref().map_or_else(|| self.case.file(), |file| file.replace(std::path::MAIN_SEPARATOR, "/"))
    }

    fn notes(&self) -> &[Report] {
        self.verdict.map_or(&[], |verdict| &verdict.notes)
    }

    fn drawn_notes(&self, style: &Style) -> String {
        self.notes().iter().chain(self.leaks()).map(|note| note.draw(style)).collect()
    }

    fn details(&self, style: &Style) -> String {
        let detail = |failure: &Failure| {
            let line = failure.line.map(|line| format!(":{line}")).unwrap_or_default();
            let headline = format!("{}{line}: {}", self.file_of(failure), failure.message);
            let errors: String = failure.diagnostics.iter().map(|error| error.draw(style)).collect();
            format!(
                "{}\n{}{errors}\n",
                paint(&visible(&headline), Ink::new().bold(), style),
                diff(&failure.diff, style)
            )
        };
        self.failures().iter().map(detail).collect()
    }

    pub fn json(&self) -> String {
        let failure = |failure: &Failure| {
            let mut fields = json!({
                "kind": failure.kind,
                "line": failure.line,
                "message": failure.message,
                "diff": failure.diff.iter().map(marked).collect::<Vec<_>>(),
                "diagnostics": failure.diagnostics,
            });
            if failure.file.is_some() {
                fields["file"] = self.file_of(failure).into();
            }
            fields
        };
        let mut line = self.case.identity();
        line["status"] = json!(self.standing());
        line["failures"] = self.failures().iter().map(failure).collect();
        line["notes"] = json!(self.notes());
        if self.case.method().is_some() || !self.leaks().is_empty() {
            line["leaks"] = json!(self.leaks());
        }
        if let Some(verdict) = self.verdict.filter(|_| self.case.method().is_some()) {
            line["skip_reason"] = json!(verdict.skip);
            line["expected_failures"] = json!(verdict.expected_failures);
            line["output"] = json!(verdict.output);
        }
        format!("{line}\n")
    }

    fn junit(&self) -> TestCase {
        let status = match (self.verdict, self.failures().first()) {
            (None, _) => TestCaseStatus::skipped(),
            (Some(Verdict { skip: Some(reason), .. }), None) => {
                let mut status = TestCaseStatus::skipped();
                status.set_message(xml_text(reason));
                status
            }
            (_, None) => TestCaseStatus::success(),
            (_, Some(first)) => {
                let is_invalid = matches!(first.kind, FailureKind::Invalid | FailureKind::Unmodelled);
                let kind = if is_invalid { NonSuccessKind::Error } else { NonSuccessKind::Failure };
                let mut status = TestCaseStatus::non_success(kind);
                status.set_message(xml_text(&first.message)).set_description(xml_text(&self.details(&PLAIN)));
                if first.kind == FailureKind::Unmodelled {
                    status.set_type("unmodelled");
                }
                status
            }
        };
        let (class, name) = match self.case.method().filter(|it| !it.method.is_empty()) {
            Some(method) => (method.class.clone(), self.case.under_profile(&method.method)),
            None => (self.case.file(), self.case.name()),
        };
        let mut test = TestCase::new(xml_text(&name), status);
        test.set_classname(xml_text(&class)).set_time(self.time());
        let in_own_file = self.failures().iter().filter(|failure| failure.file.is_none());
        let line = in_own_file.filter_map(|failure| failure.line).chain(self.case.line).next().unwrap_or(1);
        if let Some(verdict) = self.verdict.filter(|verdict| !verdict.output.is_empty()) {
            test.set_system_out(xml_text(&verdict.output));
        }
        test.extra.insert("file".into(), xml_text(&self.case.file()).into());
        test.extra.insert("line".into(), line.to_string().into());
        if !(self.notes().is_empty() && self.leaks().is_empty()) {
            test.set_system_err(xml_text(&self.drawn_notes(&PLAIN)));
        }
        test
    }

    fn time(&self) -> Duration {
        self.verdict.map(|verdict| verdict.time).unwrap_or_default()
    }
}

pub fn junit(entries: &[Entry<'_>]) -> Result<String, quick_junit::SerializeError> {
    let time = entries.iter().map(Entry::time).sum();
    let mut suite = TestSuite::new("objcrt");
    suite.set_time(time).add_test_cases(entries.iter().map(Entry::junit));
    let mut report = quick_junit::Report::new("objcrt");
    report.set_time(time).add_test_suite(suite).to_string()
}

/// XML has no way at all to write these two characters.
fn xml_text(text: &str) -> String {
    visible(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}

fn marked(line: &Line) -> String {
    match line {
        Line::Kept(text) => format!("  {text}"),
        Line::Removed(text) => format!("- {text}"),
        Line::Added(text) => format!("+ {text}"),
    }
}

fn diff(lines: &[Line], style: &Style) -> String {
    if lines.is_empty() {
        return String::new();
    }
    let (red, green, faint) = (Ink::new().red(), Ink::new().green(), Ink::new().dimmed());
    let is_near_change = |index: usize| {
        let mut near = lines.iter().take(index + CONTEXT + 1).skip(index.saturating_sub(CONTEXT));
        near.any(|line| !matches!(line, Line::Kept(_)))
    };
    let shown: Vec<usize> = (0..lines.len()).filter(|&index| is_near_change(index)).collect();
    let mut drawn = vec![format!("({}, {})", paint("- expected", red, style), paint("+ printed", green, style))];
    let mut next = 0;
    for &index in shown.iter().take(MAX_DIFF_LINES) {
        if index > next {
            drawn.push(paint(&format!("@@ {} unchanged", index - next), faint, style));
        }
        let ink = match lines[index] {
            Line::Kept(_) => Ink::new(),
            Line::Removed(_) => red,
            Line::Added(_) => green,
        };
        drawn.push(paint(visible(&marked(&lines[index])).trim_end(), ink, style));
        next = index + 1;
    }
    if shown.len() > MAX_DIFF_LINES {
        drawn.push(paint(&format!("@@ and {} more lines", lines.len() - next), faint, style));
    }
    drawn.iter().map(|line| format!("  {line}\n")).collect()
}
