//! Plays a script, a post or a program one visible cue at a time, forwards or backwards.
//!
//! Runs are deterministic, so going back is a new session and the same cues again, silently. The state at a cue is
//! therefore the text's own, whatever was typed at a live prompt in between.

use std::collections::VecDeque;
use std::mem::take;

use super::post::{Post, Snippet};
use super::{Direction, Exercise, exercises};
use crate::render::narration;
use crate::render::pictures::Panel;
use crate::session::check::{Finding, FindingKind};
use crate::session::script::narration_in;
use crate::session::{Language, Listener, OnError, Options, Outcome, Report, Script, Session, Source, Status, Step};

pub struct Player {
    source: Source,
    options: Options,
    pub session: Session,
    /// What is still to be played, after the script that is open.
    parts: VecDeque<Part>,
    script: Option<(Script, Source)>,
    exercises: VecDeque<Exercise>,
    /// The first step of an exercise, which waits while the narration above it is told.
    held: Option<Step>,
    is_hidden: bool,
    /// What has been said and directed since the last cue.
    narration: Vec<String>,
    picture: Option<(Panel, Option<String>)>,
    /// For each cue that has been given, whether it ran to its end.
    history: Vec<bool>,
    /// The position at which the show starts, and how many lines of narration stand above its heading there.
    start: (usize, usize),
    /// The errors of inputs that ran unseen and went wrong, for the caller to take and report.
    pub hidden_errors: Vec<Report>,
}

enum Part {
    Script(Source),
    Program,
    Snippet(Snippet),
    Prose(Vec<String>),
}

/// An input that is about to be shown, with what is said before it.
pub struct Cue {
    pub narration: Vec<String>,
    /// As written. Empty if there is nothing to type.
    pub input: String,
    /// From 1.
    pub line: usize,
    /// The author's choice, which lasts for the passage.
    pub picture: Option<(Panel, Option<String>)>,
    /// Running the cue runs its solution and its goal, unseen.
    pub exercise: Option<Exercise>,
    action: Action,
}

enum Action {
    Nothing,
    Step(Box<Step>),
    Whole(Source),
}

/// How a cue went.
#[derive(Default)]
pub struct Played {
    pub status: Status,
    /// It failed in a way that no `//!` line announced, or it has contradictions.
    pub went_wrong: bool,
    /// An error for each marker that it did not bear out.
    pub contradictions: Vec<Report>,
}

impl Played {
    pub(super) fn of(step: &Step, outcome: &Outcome) -> Self {
        let findings = outcome.review.findings.iter().filter(|finding| finding.is_contradiction());
        let contradictions: Vec<_> = findings.map(contradiction).collect();
        let has_failed = !outcome.succeeded() && !step.expected.announces(outcome);
        Self { status: outcome.status, went_wrong: has_failed || !contradictions.is_empty(), contradictions }
    }
}

fn contradiction(finding: &Finding) -> Report {
    const QUOTED_LINES: usize = 6;
    let mut error = Report::error(finding.to_string());
    if let FindingKind::Output { patterns, .. } = &finding.kind {
        error.notes.extend(patterns.iter().take(QUOTED_LINES).map(|line| format!("expected: {line}")));
    }
    error
}

impl Cue {
    /// Whether the audience is asked what the input will do.
    pub fn asks(&self) -> bool {
        !matches!(self.action, Action::Nothing) && narration::asks(&self.narration)
    }

    pub fn is_expectation(&self) -> bool {
        self.input.split_whitespace().next() == Some("expect")
    }
}

impl Player {
    pub fn new(source: Source, options: Options) -> Result<Self, Box<Report>> {
        let mut session = Session::new(options.clone())?;
        session.start_checking();
        source.flags().map_err(|why| Report::error(format!("{}: {why}", source.name)))?;
        if let Some((line, words)) = Direction::unknown_in(&source.text).next() {
            let error = Report::error(format!("{}:{line}: there is no direction `{words}`", source.name));
            return Err(error
                .with_help("write `picture isa`, `cache`, `assoc` or `owners`, and perhaps one name")
                .into());
        }
        let exercises =
            if source.language() == Language::Script { exercises(&source)?.into() } else { VecDeque::new() };
        let (script, held, is_hidden, narration, picture, history, start, hidden_errors) = Default::default();
        let parts = parts(&source)?;
        Ok(Self {
            source,
            options,
            session,
            parts,
            script,
            exercises,
            held,
            is_hidden,
            narration,
            picture,
            history,
            start,
            hidden_errors,
        })
    }

    /// Runs any hidden set-up on the way. The cue must be run before the next is asked for.
    pub fn next_cue(&mut self) -> Option<Cue> {
        loop {
            let cue = match self.next_step() {
                Some(step) => self.cue_of_step(step),
                None => {
                    let part = self.parts.pop_front()?;
                    self.cue_of_part(part)
                }
            };
            if let Some(mut cue) = cue {
                cue.narration = self.past_start(cue.narration);
                self.history.push(false);
                return Some(cue);
            }
        }
    }

    pub fn run(&mut self, cue: &Cue, listener: &mut dyn Listener) -> Played {
        let played = match &cue.exercise {
            Some(exercise) => self.run_exercise(exercise),
            None => self.perform(&cue.action, listener),
        };
        self.history.last_mut().into_iter().for_each(|has_run| *has_run = played.status != Status::Interrupted);
        played
    }

    /// What is said after the last input.
    pub fn closing(&self) -> Vec<String> {
        self.past_start(trimmed(self.narration.clone()))
    }

    fn past_start(&self, mut narration: Vec<String>) -> Vec<String> {
        let (position, above) = self.start;
        narration.split_off(if position == self.position() { above.min(narration.len()) } else { 0 })
    }

    /// Runs silently up to the first heading that has `words` in it.
    pub fn start_at(&mut self, words: &str) -> Result<(), Box<Report>> {
        let mut passed = Vec::new();
        loop {
            let (position, cue) = (self.position(), self.next_cue());
            let headings =
                narration::headings(&cue.as_ref().map_or_else(|| self.closing(), |cue| cue.narration.clone()));
            let wanted = words.trim_start_matches('#').trim().to_lowercase();
            if let Some((line, _)) = headings.iter().find(|(_, heading)| heading.to_lowercase().contains(&wanted)) {
                self.start = (position, *line);
                return self.rewind(position);
            }
            passed.extend(headings.into_iter().map(|(_, heading)| format!("`{heading}`")));
            let Some(cue) = cue else { break };
            self.run(&cue, &mut ());
        }
        let help =
            if passed.is_empty() { "it has no headings".into() } else { format!("choose from {}", passed.join(", ")) };
        Err(Report::error(format!("no heading of {} has `{words}` in it", self.source.name)).with_help(help).into())
    }

    /// How many cues have been given since the start.
    pub fn position(&self) -> usize {
        self.history.len()
    }

    pub fn options(&self) -> Options {
        self.options.clone()
    }

    /// Goes to just after the cue at `position`. One that was interrupted is left out again.
    pub fn rewind(&mut self, position: usize) -> Result<(), Box<Report>> {
        let history = take(&mut self.history);
        *self = Self { start: self.start, ..Self::new(self.source.clone(), self.options.clone())? };
        for at in 0..position {
            if let Some(cue) = self.next_cue().filter(|_| history.get(at) != Some(&false)) {
                self.run(&cue, &mut ());
            }
        }
        self.hidden_errors.clear();
        Ok(())
    }

    fn next_step(&mut self) -> Option<Step> {
        if let Some(step) = self.held.take() {
            return Some(step);
        }
        let (script, _) = self.script.as_mut()?;
        let step = self.session.next_step(script);
        if step.is_none() {
            let closing = take(&mut script.closing_narration);
            self.tell(closing);
            self.script = None;
        }
        step
    }

    fn cue_of_step(&mut self, step: Step) -> Option<Cue> {
        let due = self.exercises.front().filter(|exercise| step.range.start >= exercise.range.start);
        let end = due.map_or(step.lead_in.end, |exercise| exercise.range.start.max(step.lead_in.start));
        let (is_due, comments) = (due.is_some(), self.script.as_ref()?.1.text[step.lead_in.start..end].to_owned());
        self.tell(narration_in(&comments));
        self.obey(&comments);
        if !is_due {
            return self.offer(step.text.clone(), step.line, Action::Step(step.into()));
        }
        let line = step.line;
        self.held = Some(Step { lead_in: end..end, ..step });
        if !self.narration.is_empty() {
            return Some(self.cue(String::new(), line, Action::Nothing));
        }
        let exercise = self.exercises.pop_front()?;
        self.tell(exercise.task.clone());
        Some(Cue { exercise: Some(exercise), ..self.cue(String::new(), line, Action::Nothing) })
    }

    fn cue_of_part(&mut self, part: Part) -> Option<Cue> {
        match part {
            Part::Prose(prose) => {
                let comments = prose.join("\n");
                self.tell(prose);
                self.obey(&comments);
            }
            Part::Script(source) => match self.session.open(&source) {
                Ok(script) => self.script = Some((script, source)),
                Err(error) => self.hidden_errors.push(*error),
            },
            Part::Snippet(snippet) => {
                let action = Action::Whole(snippet.alone(&self.source.name));
                return self.offer(snippet.fence.code.trim_end().into(), snippet.fence.line, action);
            }
            Part::Program => return self.offer(String::new(), 1, Action::Whole(self.source.clone())),
        }
        None
    }

    fn tell(&mut self, lines: Vec<String>) {
        let lines = trimmed(lines);
        if !lines.is_empty() {
            // A new passage ends the author's choice, unless it is the passage that the choice was made for.
            self.picture.take_if(|_| self.narration.is_empty());
            self.narration.extend(lines.into_iter().chain([String::new()]));
        }
    }

    fn obey(&mut self, comments: &str) {
        for direction in Direction::all_in(comments) {
            match direction {
                Direction::Hide => self.is_hidden = true,
                Direction::Show => self.is_hidden = false,
                Direction::Step => {}
                Direction::Picture(panel, subject) => self.picture = Some((panel, subject)),
            }
        }
    }

    /// Gives the cue for an input or, if it is hidden, runs it.
    fn offer(&mut self, input: String, line: usize, action: Action) -> Option<Cue> {
        if self.is_hidden {
            self.perform_unseen(&action);
            return None;
        }
        Some(self.cue(input, line, action))
    }

    fn cue(&mut self, input: String, line: usize, action: Action) -> Cue {
        let (narration, picture) = (trimmed(take(&mut self.narration)), self.picture.clone());
        Cue { narration, input, line, picture, exercise: None, action }
    }

    fn perform(&mut self, action: &Action, listener: &mut dyn Listener) -> Played {
        match action {
            Action::Nothing => Played::default(),
            Action::Step(step) => Played::of(step, &self.session.run_step(step, listener)),
            Action::Whole(source) => {
                let tally = self.session.run_sources(std::slice::from_ref(source), OnError::KeepGoing, listener);
                let status = tally.stopped.unwrap_or(if tally.failed > 0 { Status::Failed } else { Status::Done });
                let went_wrong = tally.failed > 0 || !matches!(status, Status::Done | Status::Quit | Status::Exit(0));
                Played { status, went_wrong, contradictions: Vec::new() }
            }
        }
    }

    fn perform_unseen(&mut self, action: &Action) {
        let mut outcomes = Vec::new();
        let played = self.perform(action, &mut outcomes);
        if played.went_wrong {
            let known = self.hidden_errors.len();
            self.hidden_errors.extend(outcomes.iter().flat_map(Outcome::errors).cloned().chain(played.contradictions));
            let silent = (self.hidden_errors.len() == known).then(|| Report::error("a hidden input did not finish"));
            self.hidden_errors.extend(silent);
        }
    }

    /// The script goes on from the author's solution, whatever the learner wrote.
    fn run_exercise(&mut self, exercise: &Exercise) -> Played {
        while let Some(step) = self.next_step() {
            if step.range.start >= exercise.range.end {
                self.held = Some(step);
                break;
            }
            self.perform_unseen(&Action::Step(step.into()));
        }
        Played::default()
    }
}

fn parts(source: &Source) -> Result<VecDeque<Part>, Box<Report>> {
    match source.language() {
        Language::Script => return Ok([Part::Script(source.clone())].into()),
        Language::ObjectiveC | Language::Cpp => return Ok([Part::Program].into()),
        Language::Markdown => {}
    }
    let Post { snippets, closing } = Post::read(&source.text);
    if snippets.is_empty() {
        let error = Report::error(format!("{} has no Objective-C code fence", source.name));
        return Err(error.with_help("open a fence with ```objc").into());
    }
    let of_snippet = |mut snippet: Snippet| {
        let prose = Part::Prose(take(&mut snippet.prose));
        let is_script = snippet.fence.language == "objcrt";
        [prose, if is_script { Part::Script(snippet.fence.source(&source.name)) } else { Part::Snippet(snippet) }]
    };
    Ok(snippets.into_iter().flat_map(of_snippet).chain([Part::Prose(closing)]).collect())
}

/// Without the empty lines at either end.
fn trimmed(mut lines: Vec<String>) -> Vec<String> {
    lines.truncate(lines.iter().rposition(|line| !line.trim().is_empty()).map_or(0, |last| last + 1));
    lines.split_off(lines.iter().position(|line| !line.trim().is_empty()).unwrap_or(0))
}
