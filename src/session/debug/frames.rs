//! The commands that look at the frames of a stop, and choose among them.

use super::{Focus, refusal};
use crate::compile::INPUT;
use crate::inspect::View;
use crate::runtime::ThreadId;
use crate::session::Session;
use crate::session::commands::{misuse, words};
use crate::session::engine::Failure;
use crate::session::state::{Recorder, Stop};
use crate::session::views::Request;
use crate::syntax::Span;
use crate::syntax::ast::Command;
use crate::vm::LiveFrame;

/// The selected thread's frames. `None` unless a run is stopped.
pub fn backtrace(request: &mut Request<'_>) -> Option<Result<View, Failure>> {
    let (frames, selected) = request.engine.look(|machine, _| {
        let (thread, selected) = machine.selected_place()?;
        Some((machine.frames(thread, usize::MAX, |_, _| true), selected))
    })?;
    let calls: Vec<_> = frames.into_iter().map(|frame| frame.call).collect();
    Some(request.look_without_operand(|it| View::Backtrace { frames: it.backtrace(&calls), selected: Some(selected) }))
}

/// The top level's variables are the session's.
pub fn frame_variables(request: &mut Request<'_>) -> Result<View, Failure> {
    request.take_word();
    let frame = request.engine.look(|machine, _| machine.selected_frame());
    request.look_without_operand(|it| {
        let mut variables = frame.as_ref().map(|frame| it.frame_variables(frame, |_| true)).unwrap_or_default();
        if frame.is_none_or(|frame| &*frame.call.function == INPUT) {
            let of_session = it.variables(None);
            variables.items.splice(..0, of_session.items);
            variables.omitted += of_session.omitted;
        }
        View::Vars { variables }
    })
}

impl Session {
    fn frames_in_focus(&self, command: &Command) -> Result<(Vec<LiveFrame>, usize), Stop> {
        let frames = self.state.engine.look(|machine, _| {
            let (thread, selected) = machine.selected_place()?;
            Some((machine.frames(thread, usize::MAX, |_, _| true), selected))
        });
        frames.ok_or_else(|| self.nothing_is_stopped(command))
    }

    fn show_focus(&mut self, focus: Focus, recorder: &mut Recorder<'_>) -> Result<(), Stop> {
        self.journal.focus = focus;
        self.state.engine.focus(focus);
        self.watches.invalidate();
        recorder.outcome.stop = self.state.engine.stopped(focus, true);
        Ok(())
    }

    /// `up` and `down` pass over the frames that have no source.
    pub(in crate::session) fn climb(&mut self, command: &Command, recorder: &mut Recorder<'_>) -> Result<(), Stop> {
        let count = match words(command)[..] {
            [] => 1,
            [count] => count.parse().ok().filter(|count| *count > 0).ok_or_else(|| misuse(command))?,
            _ => return Err(misuse(command)),
        };
        let ((frames, selected), is_up) = (self.frames_in_focus(command)?, &*command.word.name == "up");
        let is_shown = |it: &&LiveFrame| it.call.site != Span::default() || (it.number == 0 && it.call.code.is_some());
        let numbers = frames.iter().filter(is_shown).map(|frame| frame.number);
        let reached = match is_up {
            true => numbers.filter(|number| *number > selected).take(count).last(),
            false => numbers.rev().filter(|number| *number < selected).take(count).last(),
        };
        let end = if is_up { "outermost" } else { "innermost" };
        let message = format!("this is the {end} frame of your code");
        let frame = Some(reached.ok_or_else(|| refusal(command, message, "`bt` lists the frames"))?);
        self.show_focus(Focus { frame, ..self.journal.focus }, recorder)
    }

    /// `frame select [N]`.
    pub(in crate::session) fn select_frame(
        &mut self,
        command: &Command,
        recorder: &mut Recorder<'_>,
    ) -> Result<(), Stop> {
        let (frames, selected) = self.frames_in_focus(command)?;
        let number = match words(command)[..] {
            [_] => return self.show_focus(Focus { frame: Some(selected), ..self.journal.focus }, recorder),
            [_, number] => number.parse().map_err(|_| misuse(command))?,
            _ => return Err(misuse(command)),
        };
        if number >= frames.len() {
            return Err(refusal(command, format!("there is no frame #{number}"), "`bt` lists the frames"));
        }
        self.show_focus(Focus { frame: Some(number), ..self.journal.focus }, recorder)
    }

    /// `thread select N`.
    pub(in crate::session) fn select_thread(
        &mut self,
        command: &Command,
        recorder: &mut Recorder<'_>,
    ) -> Result<(), Stop> {
        let ["select", number] = words(command)[..] else { return Err(misuse(command)) };
        let thread = ThreadId(number.parse().map_err(|_| misuse(command))?);
        self.frames_in_focus(command)?;
        if !self.state.engine.look(|machine, _| machine.is_alive(thread)) {
            return Err(refusal(command, format!("there is no thread {number}"), "`threads` lists them"));
        }
        recorder.outcome.remark = Some(format!("steps now move only {thread}; `continue` lets all of them run"));
        self.show_focus(Focus { thread: Some(thread), frame: None, is_alone: true }, recorder)
    }
}
