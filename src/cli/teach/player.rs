//! Plays a script one visible input at a time, forwards or backwards.
//!
//! Runs are deterministic, so going back is a new session and the same steps again, silently. The state at a step
//! is therefore the script's own, whatever was typed at a live prompt in between.

use std::mem;

use crate::front_end::narration::{self, Paragraph};
use crate::front_end::{Listener, Options, Outcome, Report, Script, Session, Source, Step};

const HIDE_MARK: &str = "// demo: hide";
const SHOW_MARK: &str = "// demo: show";

pub struct Player<'a> {
    source: &'a Source,
    options: Options,
    pub session: Session,
    script: Script,
    is_hidden: bool,
    /// How many cues have been given.
    given: usize,
    /// Narration that stood above hidden inputs. It is told before the next visible one.
    narration: Vec<String>,
    /// Hidden inputs that failed, for the caller to take and report.
    pub hidden_failures: Vec<Outcome>,
}

/// An input that is about to be shown, with what is said before it.
pub struct Cue {
    pub narration: Vec<Paragraph>,
    pub step: Step,
}

impl Cue {
    /// Whether the audience is asked what the input will do.
    pub fn asks(&self) -> bool {
        self.narration.iter().any(|paragraph| matches!(paragraph, Paragraph::Question(_)))
    }

    pub fn is_expectation(&self) -> bool {
        self.step.text.split_whitespace().next() == Some("expect")
    }

    pub fn went_wrong(&self, outcome: &Outcome) -> bool {
        went_wrong(&self.step, outcome)
    }
}

fn went_wrong(step: &Step, outcome: &Outcome) -> bool {
    (!outcome.succeeded() && !step.expected.announces(outcome)) || !contradictions(outcome).is_empty()
}

/// An error for each marker that the input did not bear out.
pub fn contradictions(outcome: &Outcome) -> Vec<Report> {
    let findings = outcome.review.findings.iter().filter(|finding| finding.is_contradiction());
    findings.map(|finding| Report::error(finding.to_string()).with_help("`objcrt test` shows the difference")).collect()
}

impl<'a> Player<'a> {
    pub fn new(source: &'a Source, options: Options) -> Result<Self, Box<Report>> {
        let mut session = Session::new(options.clone())?;
        session.start_checking();
        let script = session.open(source)?;
        let (narration, hidden_failures) = Default::default();
        Ok(Self { source, options, session, script, is_hidden: false, given: 0, narration, hidden_failures })
    }

    /// Runs any hidden set-up on the way. The cue must be run before the next is asked for.
    pub fn next_cue(&mut self) -> Option<Cue> {
        while let Some(step) = self.session.next_step(&mut self.script) {
            let comments = self.source.text[step.lead_in.clone()].lines().map(str::trim);
            let mark = comments.rev().find(|line| [HIDE_MARK, SHOW_MARK].contains(line));
            self.is_hidden = mark.map_or(self.is_hidden, |mark| mark == HIDE_MARK);
            self.narration.extend(step.narration.iter().cloned().chain([String::new()]));
            if !self.is_hidden {
                self.given += 1;
                return Some(Cue { narration: narration::parse(&mem::take(&mut self.narration)), step });
            }
            let outcome = self.session.run_step(&step, &mut ());
            if went_wrong(&step, &outcome) {
                self.hidden_failures.push(outcome);
            }
        }
        None
    }

    pub fn run(&mut self, cue: &Cue, listener: &mut dyn Listener) -> Outcome {
        self.session.run_step(&cue.step, listener)
    }

    /// What is said after the last input.
    pub fn closing(&self) -> Vec<Paragraph> {
        narration::parse(&[self.narration.as_slice(), &self.script.closing_narration].concat())
    }

    /// How many cues have been given since the start.
    pub fn position(&self) -> usize {
        self.given
    }

    /// Goes to just after the cue at `position`. Those in `skipped` were interrupted, and so are left out again.
    pub fn rewind(&mut self, position: usize, skipped: &[usize]) -> Result<(), Box<Report>> {
        *self = Self::new(self.source, self.options.clone())?;
        while self.given < position
            && let Some(cue) = self.next_cue()
        {
            if !skipped.contains(&self.given) {
                self.run(&cue, &mut ());
            }
        }
        self.hidden_failures.clear();
        Ok(())
    }
}
