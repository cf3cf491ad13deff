//! The text in the editor, played one input at a time.
//!
//! The next cue is read as soon as an input ends, so that the page can show it. At a stop of the user's it has not.

use std::sync::Arc;

use objcrt::front_end::teach::{self, Cue, Exercise, Played, Player};
use objcrt::front_end::{
    Locale, OnError, Options, Panel, Panels, Plan, Report, Session, Source, Status, StopReason, narration,
};
use serde_json::{Value, json};

use crate::Answer;
use crate::files::Files;
use crate::output::Output;
use crate::protocol::{Opening, Stride};
use crate::stops::Stops;

/// A tab has less memory to give than a process.
const MAX_HEAP: u64 = 128 << 20;
/// What a backtrace calls the code that is in no function.
const TOP_LEVEL: &str = "input";
const LESSON_NAME: &str = "lesson.objcrt";

pub struct Run {
    source: Source,
    player: Player,
    files: Arc<Files>,
    /// The text is an attempt at this.
    exercise: Option<Exercise>,
    /// The author chooses how far each cue goes, and the editor is out of sight.
    is_presented: bool,
    stops: Stops,
    /// The input that is being run line by line has yet to end.
    is_walking: bool,
    next: Option<Cue>,
    has_ended: bool,
    exercises_passed: usize,
    /// What the author wants drawn after the last input.
    picture: Option<(Panel, Option<String>)>,
}

pub fn exercises(script: &str, locale: Locale) -> Answer<Vec<Exercise>> {
    teach::exercises(&teach::translated(&Source::new(LESSON_NAME, script), locale))
}

/// The flags line's seed and limits are taken here, since a breakpoint may be set before the text runs.
fn options(opening: &Opening, source: &Source, files: Arc<Files>) -> Answer<Options> {
    let mut options = Options::default().files(files, ".");
    if let Some(name) = &opening.profile {
        options = options.profile(name)?;
    }
    let seed = opening.schedule.as_deref().map(str::parse).transpose();
    let seed = seed.map_err(|_| Report::error("a schedule's seed is a whole number"))?;
    let flags = source.flags().unwrap_or_default();
    options.schedule = seed.or(flags.schedule.filter(|seed| *seed != 0)).map(Plan::Seed);
    options.max_heap = flags.max_heap.unwrap_or(MAX_HEAP);
    options.max_call_depth = flags.max_call_depth.unwrap_or(options.max_call_depth);
    Ok(options)
}

impl Run {
    pub fn open(mut opening: Opening, output: &mut Output<'_>) -> Answer<Self> {
        let files = Arc::new(Files::new(std::mem::take(&mut opening.files)));
        let source = Source::new(&opening.source.name, &opening.source.text).without_html(output);
        let source = teach::translated(&source, output.locale);
        let mut player = Player::new(source.clone(), options(&opening, &source, files.clone())?)?;
        player.session.reads_after_programs = true;
        let mut exercise = None;
        if let Some(task) = &opening.task {
            let found = exercises(&task.script, Locale::English)?.into_iter().nth(task.number.wrapping_sub(1));
            let found = exercise.insert(found.ok_or_else(|| Report::error("the script has no such exercise"))?);
            let given = Source::new(LESSON_NAME, &task.script[..found.range.start]);
            player.session.run_sources(&[given], OnError::KeepGoing, &mut ());
        }
        let (stops, is_walking, next, has_ended, exercises_passed, picture) = Default::default();
        let is_presented = opening.is_presented;
        Ok(Self {
            source,
            player,
            files,
            exercise,
            is_presented,
            stops,
            is_walking,
            next,
            has_ended,
            exercises_passed,
            picture,
        })
    }

    pub fn session(&mut self) -> &mut Session {
        &mut self.player.session
    }

    pub fn panels(&self, focus: Option<u64>) -> Panels {
        match (focus, &self.picture) {
            (None, Some((_, Some(subject)))) => self.player.session.panels_about(subject),
            _ => self.player.session.panels(focus),
        }
    }

    /// This and the other moves say whether they failed.
    pub fn step(&mut self, stride: Stride, output: &mut Output<'_>) -> bool {
        output.shows_stops = self.is_presented;
        let is_held = self.is_held();
        let is_playable = |cue: &mut Cue| if is_held { cue.is_move() && stride.of_player().is_some() } else { true };
        match self.next.take_if(is_playable) {
            Some(cue) => self.play(cue, stride, output),
            None if is_held => self.enter(stride.command(), output),
            None => false,
        }
    }

    fn play(&mut self, cue: Cue, stride: Stride, output: &mut Output<'_>) -> bool {
        let length = match stride {
            Stride::Over if self.is_presented => cue.stride,
            Stride::Over if !cue.is_move() => teach::Stride::Whole,
            _ => stride.of_player().unwrap_or_default(),
        };
        self.is_walking |= length == teach::Stride::Into && self.session().stop().is_none();
        let Played { status, went_wrong, contradictions } = self.player.run_by(&cue, length, output);
        contradictions.iter().for_each(|report| output.contradict(report));
        self.exercises_passed += usize::from(cue.exercise.is_some());
        self.has_ended = matches!(status, Status::Quit | Status::Exit(_));
        // The page has already stood before this line, so a stop there is passed.
        let has_failed = !self.is_presented && self.is_before(&cue) && self.enter(stride.past_a_line(), output);
        self.picture = cue.picture;
        has_failed || (went_wrong && status != Status::Done)
    }

    fn is_before(&mut self, cue: &Cue) -> bool {
        let stop = self.session().stop().filter(|stop| stop.cause.reason == StopReason::Breakpoint);
        let place = stop.filter(|stop| &*stop.function == TOP_LEVEL).and_then(|stop| stop.place);
        !cue.is_move() && place.is_some_and(|place| place.line == cue.line) && self.is_held()
    }

    fn is_held(&mut self) -> bool {
        let stop = self.player.session.stop();
        self.is_walking &= stop.is_some();
        self.stops.settle(stop.as_ref()) || self.is_walking || (self.has_ended && stop.is_some())
    }

    pub fn enter(&mut self, text: &str, output: &mut Output<'_>) -> bool {
        self.picture = None;
        self.next.take_if(|cue| cue.is_move());
        self.stops.enter(&mut self.player.session, text, output).failed > 0
    }

    pub fn set_breakpoints(&mut self, lines: &[usize]) -> bool {
        self.stops.set_gutter(&mut self.player.session, &self.source.name, lines);
        false
    }

    /// Marks the text as an attempt, and goes on in the session that the marking leaves.
    pub fn check(&mut self, output: &mut Output<'_>) -> Answer<bool> {
        let exercise = self.exercise.as_ref().ok_or_else(|| Report::error("no exercise is open"))?;
        let marking = exercise.mark(&self.source.text, self.player.options(), output)?;
        marking.contradictions.iter().for_each(|report| output.contradict(report));
        (self.player.session, self.next, self.has_ended) = (marking.session, None, true);
        Ok(!marking.passed)
    }

    /// Ends a move, and says where it has left the session.
    pub fn moment(&mut self, failed: bool, output: &mut Output<'_>) -> Value {
        if self.next.is_none() && !self.has_ended && (!self.is_held() || self.is_walking) {
            self.next = self.player.next_cue();
            self.has_ended = self.next.is_none();
        }
        // A script that has no input left to read at its own stop would run on unheard.
        if self.next.as_ref().is_some_and(|cue| cue.input.is_empty() && !cue.is_move()) {
            self.stops.take_over();
        }
        let is_held = self.is_held();
        self.player.hidden_errors.drain(..).for_each(|error| output.report(&error));
        self.files.take_written().into_iter().for_each(|file| output.offer(file));
        json!({
            "next": self.next.as_ref().filter(|cue| !is_held || cue.is_move()).map(|cue| self.describe(cue)),
            "stop": self.player.session.stop(),
            "isHeld": is_held,
            "failed": failed,
            "closing": if self.has_ended { narration::html(&self.player.closing()) } else { String::new() },
            "profile": self.player.session.profile().name,
            "panel": self.picture.as_ref().map(|(panel, _)| panel.name()),
        })
    }

    fn describe(&self, cue: &Cue) -> Value {
        json!({
            "text": cue.input,
            "line": cue.line,
            "lastLine": cue.line + cue.input.matches('\n').count(),
            "narration": narration::html(&cue.narration),
            "asks": cue.asks(),
            "isMove": cue.is_move(),
            "exercise": cue.exercise.as_ref().map(|_| self.exercises_passed + 1),
        })
    }
}
