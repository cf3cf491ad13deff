//! Tells the page what a session shows, as it happens. Views and reports are the terminal's own, colours included.

use objcrt::front_end::{Listener, Locale, Outcome, Report, ReportKind, Status, Style};
use serde_json::{Value, json};
use wasm_bindgen::prelude::wasm_bindgen;

use crate::protocol::TextFile;

#[wasm_bindgen]
extern "C" {
    pub type Page;

    #[wasm_bindgen(method)]
    fn write(this: &Page, stream: &str, bytes: &[u8]);

    /// `event` is JSON.
    #[wasm_bindgen(method)]
    fn hear(this: &Page, event: &str);
}

pub struct Output<'a> {
    pub page: &'a Page,
    pub columns: usize,
    pub report_columns: usize,
    pub locale: Locale,
    /// Otherwise a stop is left for the editor to show.
    pub shows_stops: bool,
}

fn style(columns: usize) -> Style {
    Style { width: columns, colour: true, ..Style::PLAIN }
}

impl Output<'_> {
    pub fn report(&self, report: &Report) {
        self.tell(json!({ "kind": "report", "text": report.draw(&style(self.report_columns)), "mark": mark(report) }));
    }

    /// Tells of a `//>` line or another marker that was not borne out.
    pub fn contradict(&self, report: &Report) {
        self.say("contradiction", report.message());
    }

    pub fn offer(&self, file: TextFile) {
        self.tell(json!({ "kind": "file", "name": file.name, "text": file.text }));
    }

    fn tell(&self, event: Value) {
        self.page.hear(&event.to_string());
    }

    fn say(&self, kind: &str, text: &str) {
        if !text.is_empty() {
            self.tell(json!({ "kind": kind, "text": text }));
        }
    }
}

impl Listener for Output<'_> {
    fn stdout(&mut self, bytes: &[u8]) {
        self.page.write("stdout", bytes);
    }

    fn stderr(&mut self, bytes: &[u8]) {
        self.page.write("stderr", bytes);
    }

    fn note(&mut self, report: &Report) {
        self.report(report);
    }

    fn finished(&mut self, outcome: &Outcome) {
        match outcome.picture(self.locale) {
            Some(html) => self.tell(json!({ "kind": "picture", "html": html })),
            None if outcome.stop.is_some() && !self.shows_stops => {
                let mut unstopped = outcome.clone();
                unstopped.stop = None;
                self.say("drawn", &unstopped.drawn(&style(self.columns)));
            }
            None => self.say("drawn", &outcome.drawn(&style(self.columns))),
        }
        outcome.errors().skip(outcome.relayed_errors).for_each(|error| self.report(error));
        match outcome.status {
            Status::Exit(code) => self.say("remark", &format!("the program exited with {code}")),
            _ => self.say("remark", outcome.remark.as_deref().unwrap_or_default()),
        }
    }
}

/// Where the editor underlines `report`.
fn mark(report: &Report) -> Option<Value> {
    let place = report.place.as_ref()?;
    let severity = match report.kind {
        _ if report.is_error() => "error",
        ReportKind::Note => "info",
        _ => "warning",
    };
    let (spanned, message) = (place.excerpt.get(place.range.clone()).unwrap_or_default(), report.words());
    Some(json!({
        "file": place.file, "line": place.line, "column": place.column,
        "spanned": spanned, "severity": severity, "message": message,
    }))
}

/// A view as data and as text, or else why there is none.
pub fn look(outcome: &Outcome, columns: usize) -> Value {
    let errors: String = outcome.errors().map(|error| error.words() + "\n").collect();
    json!({ "view": json!(outcome)["view"], "text": outcome.drawn(&style(columns)) + &errors })
}
