//! The playground's model: one session of objcrt, behind requests and replies in JSON.
//!
//! It uses only `objcrt::front_end`. It never goes back and is never interrupted: the page does both by opening a new
//! session and making the same moves again. WebAssembly cannot unwind, so a panic ends the module.

#![cfg(target_family = "wasm")]

mod files;
mod output;
mod protocol;
mod run;
mod stops;

use std::alloc::System;

use alloc_metrics::MetricAlloc;
use objcrt::front_end::{Locale, Options, Panel, Panels, Report, Session, Wanting};
use objcrt::front_end::{learn, narration, profile_names, teach};
use serde_json::{Value, json};
use wasm_bindgen::prelude::wasm_bindgen;

use output::{Output, Page};
use protocol::{Action, Envelope, Request};
use run::Run;

type Answer<T = Value> = Result<T, Box<Report>>;

/// Counts each thread's memory, which a session's limit on the host's memory needs.
#[global_allocator]
static ALLOCATOR: MetricAlloc<System> = MetricAlloc::new(System);

#[wasm_bindgen]
#[derive(Default)]
pub struct Model {
    run: Option<Run>,
    /// What the pictures' changes are highlighted against.
    baseline: Option<Panels>,
}

#[wasm_bindgen]
impl Model {
    #[wasm_bindgen(constructor)]
    pub fn new() -> Self {
        std::panic::set_hook(Box::new(|panic| wasm_bindgen::throw_str(&panic.to_string())));
        Self::default()
    }

    /// Gives `{"answer": …}` or `{"refusal": …}`. Meanwhile `page` is told of whatever there is to show.
    pub fn ask(&mut self, request: &str, page: &Page) -> String {
        let envelope = serde_json::from_str(request).map_err(|error| Box::new(Report::error(error.to_string())));
        match envelope.and_then(|envelope| self.answer(envelope, page)) {
            Ok(answer) => json!({ "answer": answer }),
            Err(refusal) => json!({ "refusal": refusal.words() }),
        }
        .to_string()
    }
}

impl Model {
    fn answer(&mut self, Envelope { locale, request }: Envelope, page: &Page) -> Answer {
        let locale = Locale::named(&locale).unwrap_or_default();
        Ok(match request {
            Request::Act { action, columns, is_piped } => {
                let report_columns = if is_piped == Some(true) { usize::MAX } else { columns };
                self.act(action, &mut Output { page, columns, report_columns, locale, shows_stops: true })?
            }
            Request::Baseline { is_now } => {
                self.baseline = self.run.as_ref().filter(|_| is_now).map(|run| run.panels(None));
                Value::Null
            }
            Request::Pictures { focus } => self.pictures(focus.as_deref(), locale)?,
            Request::Look { command, columns } => output::look(&self.run()?.session().look(&command), columns),
            Request::Complete { line } => {
                let (start, words) = self.run()?.session().complete(&line);
                json!({ "typed": line[start..], "words": words })
            }
            Request::IsWhole { text } => json!(self.wanting(&text)? == Wanting::Nothing),
            Request::Exercises { script } => exercises(&script, locale)?,
            Request::Catalogue => catalogue(locale),
        })
    }

    fn run(&mut self) -> Answer<&mut Run> {
        Ok(self.run.as_mut().ok_or_else(|| Report::error("no session is open"))?)
    }

    fn act(&mut self, action: Action, output: &mut Output<'_>) -> Answer {
        let failed = match action {
            Action::Open(opening) => {
                // The old session goes first, since there may be no room for two.
                *self = Self::default();
                self.run = Some(Run::open(opening, output)?);
                false
            }
            Action::Step { stride } => self.run()?.step(stride, output),
            Action::Enter { text } => self.run()?.enter(&text, output),
            Action::Break { lines } => self.run()?.set_breakpoints(&lines),
            Action::Check => self.run()?.check(output)?,
        };
        Ok(self.run()?.moment(failed, output))
    }

    fn pictures(&mut self, focus: Option<&str>, locale: Locale) -> Answer {
        let address = focus.and_then(|focus| u64::from_str_radix(focus.strip_prefix("0x")?, 16).ok());
        let (panels, before) = (self.run()?.panels(address), self.baseline.as_ref());
        let picture = |panel: Panel| {
            let (html, has_changed) = (panels.html(panel, before, locale), panels.has_changed(panel, before));
            json!({ "name": panel.name(), "html": html, "hasChanged": has_changed })
        };
        Ok(Panel::ALL.map(picture).into())
    }

    /// After Stop the page may ask this before it has opened a session again.
    fn wanting(&mut self, text: &str) -> Answer<Wanting> {
        Ok(match &mut self.run {
            Some(run) => run.session().wanting(text),
            None => Session::new(Options::default())?.wanting(text),
        })
    }
}

fn exercises(script: &str, locale: Locale) -> Answer {
    let described = |it: teach::Exercise| {
        let (task, hint) = (narration::html(&it.task), narration::html(&it.hint));
        json!({ "task": task, "hint": hint, "starter": it.starter, "solution": it.solution, "goal": it.goal })
    };
    Ok(run::exercises(script, locale)?.into_iter().map(described).collect())
}

fn catalogue(locale: Locale) -> Value {
    let lesson =
        |it: &learn::Lesson| json!({ "name": it.name, "title": it.title(locale), "text": it.source(locale).text });
    let lessons: Value = learn::LESSONS.iter().map(lesson).collect();
    json!({ "lessons": lessons, "profiles": profile_names(), "commands": Session::command_words() })
}
