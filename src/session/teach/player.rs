//! Plays a script, a post or a program one visible cue at a time, forwards or backwards.
//!
//! Runs are deterministic, so going back is a new session and the same cues again, silently. The state at a cue is
//! therefore the text's own, whatever was typed at a live prompt in between.

use std::cell::OnceCell;
use std::collections::VecDeque;
use std::mem::take;

use super::cue::Action;
use super::post::{Post, Snippet};
use super::walk::Walk;
use super::{Cue, Direction, Exercise, Played, Stride, exercises};
use crate::render::narration;
use crate::render::pictures::Panel;
use crate::session::script::narration_in;
use crate::session::{Language, Listener, OnError, Options, Outcome, Report, Script, Session, Source, Status, Step};

pub struct Player {
    pub(super) source: Source,
    /// Its lines, once a walk has needed them.
    pub(super) lines: OnceCell<Vec<String>>,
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
    stride: Stride,
    pub(super) walk: Option<Walk>,
    /// For each cue that has been given, how far it went. `None` if it was interrupted.
    history: Vec<Option<Stride>>,
    pub(super) is_replaying: bool,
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

impl Player {
    pub fn new(source: Source, options: Options) -> Result<Self, Box<Report>> {
        let session = Session::new(options.clone())?;
        source.flags().map_err(|why| Report::error(format!("{}: {why}", source.name)))?;
        if let Some((line, words)) = Direction::unknown_in(&source.text).next() {
            let error = Report::error(format!("{}:{line}: there is no direction `{words}`", source.name));
            return Err(error
                .with_help("write `picture isa`, `cache`, `assoc` or `owners` and perhaps one name, or `picture auto`")
                .into());
        }
        let exercises =
            if source.language() == Language::Script { exercises(&source)?.into() } else { VecDeque::new() };
        let (script, held, is_hidden, narration, picture, history, start, hidden_errors) = Default::default();
        let (stride, walk, is_replaying) = Default::default();
        let parts = parts(&source)?;
        Ok(Self {
            source,
            lines: OnceCell::new(),
            options,
            session,
            parts,
            script,
            exercises,
            held,
            is_hidden,
            narration,
            picture,
            stride,
            walk,
            history,
            is_replaying,
            start,
            hidden_errors,
        })
    }

    /// Runs any hidden set-up on the way. The cue must be run before the next is asked for.
    pub fn next_cue(&mut self) -> Option<Cue> {
        loop {
            let cue = if let Some(cue) = self.next_move() {
                Some(cue)
            } else if let Some(step) = self.next_step() {
                self.cue_of_step(step)
            } else {
                let part = self.parts.pop_front()?;
                self.cue_of_part(part)
            };
            if let Some(mut cue) = cue {
                cue.narration = self.past_start(cue.narration);
                self.history.push(None);
                return Some(cue);
            }
        }
    }

    pub fn run(&mut self, cue: &Cue, listener: &mut dyn Listener) -> Played {
        self.run_by(cue, cue.stride, listener)
    }

    pub fn run_by(&mut self, cue: &Cue, stride: Stride, listener: &mut dyn Listener) -> Played {
        let played = match &cue.exercise {
            Some(exercise) => self.run_exercise(exercise),
            None if cue.is_move() => self.go_on(stride, listener),
            None if stride == Stride::Into && !self.session.is_stopped() => self.start_walk(&cue.action, listener),
            None => self.perform(&cue.action, listener),
        };
        // A replay must end a walk at the same cue, even if a live prompt has done some of the walking.
        let stride = if self.walk.is_none() || !self.session.is_stopped() { Stride::Whole } else { stride };
        let went = (played.status != Status::Interrupted).then_some(stride);
        self.history.last_mut().into_iter().for_each(|last| *last = went);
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
        self.is_replaying = true;
        for at in 0..position {
            let Some(cue) = self.next_cue() else { break };
            if let Some(stride) = history.get(at).copied().unwrap_or(Some(cue.stride)) {
                self.run_by(&cue, stride, &mut ());
            }
        }
        self.is_replaying = false;
        self.hidden_errors.clear();
        Ok(())
    }

    fn next_step(&mut self) -> Option<Step> {
        if let Some(step) = self.held.take() {
            return Some(step);
        }
        let (script, _) = self.script.as_mut()?;
        let step = self.session.checking(|session| session.next_step(script));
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
        self.hear(&comments);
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
                let action = Action::Snippet(snippet.alone(&self.source.name));
                return self.offer(snippet.fence.code.trim_end().into(), snippet.fence.line, action);
            }
            Part::Program => {
                let is_opening = |line: &&str| line.trim().is_empty() || line.trim_start().starts_with("//");
                self.hear(&self.source.text.lines().take_while(is_opening).collect::<Vec<_>>().join("\n"));
                self.stride = Stride::Into;
                return self.offer(String::new(), 1, Action::Program(self.source.clone()));
            }
        }
        None
    }

    /// Takes in the narration and the directions among some comments.
    pub(super) fn hear(&mut self, comments: &str) {
        self.tell(narration_in(comments));
        self.obey(comments);
    }

    fn tell(&mut self, lines: Vec<String>) {
        let lines = trimmed(lines);
        if !lines.is_empty() {
            self.narration.extend(lines.into_iter().chain([String::new()]));
        }
    }

    fn obey(&mut self, comments: &str) {
        for direction in Direction::all_in(comments) {
            match direction {
                Direction::Hide => self.is_hidden = true,
                Direction::Show => self.is_hidden = false,
                Direction::Step => self.stride = Stride::Into,
                Direction::AnyPicture => self.picture = None,
                Direction::Picture(panel, subject) => self.picture = Some((panel, subject)),
            }
        }
    }

    /// Gives the cue for an input or, if it is hidden, runs it.
    fn offer(&mut self, input: String, line: usize, action: Action) -> Option<Cue> {
        if self.is_hidden {
            self.stride = Stride::Whole;
            self.perform_unseen(&action);
            return None;
        }
        Some(self.cue(input, line, action))
    }

    pub(super) fn cue(&mut self, input: String, line: usize, action: Action) -> Cue {
        let (narration, picture) = (trimmed(take(&mut self.narration)), self.picture.clone());
        Cue { narration, input, line, picture, exercise: None, stride: take(&mut self.stride), action }
    }

    pub(super) fn perform(&mut self, action: &Action, listener: &mut dyn Listener) -> Played {
        match action {
            Action::Nothing | Action::Move => Played::default(),
            Action::Step(step) => Played::of(step, &self.session.checking(|it| it.run_step(step, listener))),
            Action::Snippet(source) | Action::Program(source) => {
                Played::of_tally(self.session.run_sources(std::slice::from_ref(source), OnError::KeepGoing, listener))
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

impl Session {
    /// Only the script's own steps are checked. A session that checks runs on from any stop at which a text ends, and
    /// so would do that after each line of a live prompt.
    fn checking<T>(&mut self, act: impl FnOnce(&mut Self) -> T) -> T {
        self.is_checking = true;
        let result = act(self);
        self.is_checking = false;
        result
    }
}

fn parts(source: &Source) -> Result<VecDeque<Part>, Box<Report>> {
    match source.language() {
        Language::Script => return Ok([Part::Script(source.clone())].into()),
        Language::ObjectiveC | Language::Foreign(_) => return Ok([Part::Program].into()),
        Language::Markdown => {}
    }
    let Post { snippets, closing } = Post::read(source);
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
