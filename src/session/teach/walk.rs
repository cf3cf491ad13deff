//! Runs one input line by line. It is stopped before its first line, and each further cue is a move of the debugger.
//!
//! The output then comes in pieces, which no marker describes. So the input's markers are held against a second
//! player, which runs it whole.

use rustc_hash::FxHashSet;

use super::cue::Action;
use super::{Cue, Played, Player};
use crate::session::debug::Later;
use crate::session::{Listener, Reading, Step};

/// Unless a presenter chooses each stride, a walk runs on after this many lines, since a loop may have millions.
const LONGEST_WALK: usize = 200;

/// How far one cue goes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Stride {
    /// To the end of the input.
    #[default]
    Whole,
    /// To the next line, into any call.
    Into,
    /// To the next line, over any call.
    Over,
}

#[derive(Default)]
pub(super) struct Walk {
    /// The input, if it has markers.
    marked: Option<Box<Step>>,
    moves: usize,
    /// The lines whose narration has been told.
    told: FxHashSet<usize>,
}

impl Player {
    /// The move from where the walk is stopped, with any narration that stands directly above that line.
    pub(super) fn next_move(&mut self) -> Option<Cue> {
        let stop = self.session.stop();
        // The input may have been run to its end at a live prompt.
        self.walk.take_if(|_| stop.is_none());
        let (walk, place) = (self.walk.as_mut()?, stop?.place.filter(|place| place.file == self.source.name));
        let line = place.map_or(0, |place| place.line);
        let stride = if walk.moves < LONGEST_WALK { Stride::Into } else { Stride::Whole };
        if walk.told.insert(line) {
            let lines = self.lines.get_or_init(|| self.source.text.lines().map(String::from).collect());
            let above = &lines[..line.saturating_sub(1).min(lines.len())];
            let comments = above.iter().rev().take_while(|line| line.trim_start().starts_with("//")).count();
            self.hear(&above[above.len() - comments..].join("\n"));
        }
        Some(Cue { stride, ..self.cue(String::new(), line.max(1), Action::Move) })
    }

    /// Runs `action` up to its first line. An input that runs no code simply ends.
    pub(super) fn start_walk(&mut self, action: &Action, listener: &mut dyn Listener) -> Played {
        self.session.stop_at_next_line();
        let played = match action {
            Action::Step(step) => Played::of(step, &self.session.run_step(step, listener)),
            _ => self.perform(action, listener),
        };
        let marked = if let Action::Step(step) = action { Some(step.clone()) } else { None };
        let marked = marked
            .filter(|it| [&it.expected.output, &it.expected.error, &it.expected.notes].iter().any(|it| !it.is_empty()));
        self.walk = Some(Walk { marked, ..Walk::default() });
        self.end_stride(played)
    }

    pub(super) fn go_on(&mut self, stride: Stride, listener: &mut dyn Listener) -> Played {
        let Some(walk) = self.walk.as_mut().filter(|_| self.session.is_stopped()) else { return Played::default() };
        walk.moves += 1;
        // A snippet is several inputs. The rest of it is held back, to be stopped afresh once this one has ended.
        let rest =
            self.session.journal.later.front().filter(|it| matches!(it, Later::Rest(_)) && stride != Stride::Whole);
        let rest = rest.is_some().then(|| self.session.journal.later.pop_front()).flatten();
        let command = [":continue", ":step", ":next"][stride as usize];
        let mut tally = self.session.enter(command, Reading::Typed, listener);
        if let Some(rest) = rest {
            self.session.journal.later.push_front(rest);
            if !self.session.is_stopped() && tally.stopped.is_none() {
                self.session.stop_at_next_line();
                tally.add(self.session.run_later_texts(listener));
            }
        }
        self.end_stride(Played::of_tally(tally))
    }

    fn end_stride(&mut self, played: Played) -> Played {
        // The stop at the next line is breakpoint 0. If no line has run, it must not wait for a later input.
        self.session.journal.breakpoints.remove(0);
        match self.walk.take_if(|_| !self.session.is_stopped()).and_then(|walk| walk.marked) {
            Some(step) if !self.is_replaying => {
                Played { status: played.status, ..self.run_whole_apart(&step).unwrap_or_default() }
            }
            _ => played,
        }
    }

    fn run_whole_apart(&self, wanted: &Step) -> Option<Played> {
        let mut twin = Self::new(self.source.clone(), self.options()).ok()?;
        twin.session.is_rehearsal = true;
        loop {
            let cue = twin.next_cue()?;
            let played = twin.run_by(&cue, Stride::Whole, &mut ());
            if matches!(&cue.action, Action::Step(step) if (step.line, &step.range) == (wanted.line, &wanted.range)) {
                return Some(played);
            }
        }
    }
}
