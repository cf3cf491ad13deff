//! `watch VIEW`: a view that is drawn again after each input that may have changed it.
//!
//! Watching changes nothing. What would send a message, as `watch d.name` does, is worked out on a replay of the session.

use super::table::Function;
use super::{only_looks, rest, table, view_of, words};
use crate::inspect::{Cut, Echo, Variable, View};
use crate::session::engine::Failure;
use crate::session::outcome::Watched;
use crate::session::state::{Recorder, State, Stop};
use crate::session::{Report, Session, views};
use crate::syntax::ast::{Command, Ident, Operand};
use crate::syntax::{Diagnostic, Span};
use crate::vm::Console;

#[derive(Default)]
pub struct Watches {
    list: Vec<Watch>,
    are_stale: bool,
}

struct Watch {
    text: String,
    subject: Subject,
    span: Span,
    /// `None` while it cannot be drawn.
    last: Option<View>,
}

enum Subject {
    /// A view that changes nothing.
    Inert(Command),
    /// A view whose operands run code.
    View(Command),
    Expression(Span),
}

impl Subject {
    fn draw(&self, state: &mut State) -> Result<View, Stop> {
        let mut unheard = ();
        let recorder = &mut Recorder::new("", &mut unheard);
        match self {
            Self::Inert(command) | Self::View(command) => view_of(state, command, recorder),
            Self::Expression(span) => {
                let expr = state.engine.expression(*span)?;
                let echo = views::echo(&mut state.engine, &expr, recorder)?;
                let Echo { ty, value, .. } = echo.ok_or(Diagnostic::error(*span, "this has no value to watch"))?;
                let variable = Variable { name: state.engine.sources.text(*span).into(), ty, value };
                Ok(View::Vars { variables: Cut { items: vec![variable], omitted: 0 } })
            }
        }
    }
}

impl Watches {
    pub fn invalidate(&mut self) {
        self.are_stale = true;
    }

    pub fn clear(&mut self) {
        self.list.clear();
    }
}

impl Session {
    pub(super) fn watch(&mut self, command: &Command, recorder: &mut Recorder<'_>) -> Result<(), Stop> {
        let Some((word, operands)) = command.operands.split_first() else {
            self.watches.list.iter().for_each(|watch| recorder.say(&format!("watch {}\n", watch.text)));
            recorder.outcome.remark =
                self.watches.list.is_empty().then(|| "nothing is watched: try `watch assoc`".into());
            return Ok(());
        };
        if words(command) == ["off"] {
            self.watches.clear();
            return Ok(());
        }
        let (span, text) = (rest(command)?, words(command).join(" "));
        let (name, format) =
            word.text.split_once('/').map_or((&*word.text, None), |(name, it)| (name, Some(it.into())));
        let command = Command { word: Ident { name: name.into(), span: word.span }, format, operands: operands.into() };
        let command = self.as_variables(&command).unwrap_or(command);
        let subject = match table::row_of(&command).map(|row| row.function) {
            _ if only_looks(&mut self.state, &command) => Subject::Inert(command),
            Some(Function::Looks(_)) => Subject::View(command),
            Some(_) => {
                let message = "`watch` takes an expression, or a view that changes nothing: `watch cache User`";
                return Err(Diagnostic::error(span, message).into());
            }
            None => Subject::Expression(span),
        };
        let view = self.draw_watched(&subject)?;
        recorder.outcome.watches.push(Watched { command: text.clone(), view: view.clone(), before: None });
        self.watches.list.retain(|watch| watch.text != text);
        self.watches.list.push(Watch { text, subject, span, last: Some(view) });
        Ok(())
    }

    fn draw_watched(&mut self, subject: &Subject) -> Result<View, Stop> {
        if let Subject::Inert(_) = subject {
            let addresses_taken = |state: &State| state.engine.rt().memory.addresses_taken();
            let (before, view) =
                self.watched_reading(|it| (addresses_taken(&it.state), subject.draw(&mut it.state)))?;
            // An operand such as `self` is made on first use, and the journal knows nothing of a watch.
            if addresses_taken(&self.state) != before {
                self.restore(self.journal.clone())?;
            }
            return view;
        }
        // A fault is explained by the state in which it happened, which is about to go.
        let draw = |state: &mut State| {
            subject.draw(state).map_err(|stop| match stop {
                Stop::Engine(fault @ Failure::Fault { .. }) => {
                    state.report_failure(&fault).into_iter().next().map_or(fault.into(), |it| Box::new(it).into())
                }
                Stop::Engine(Failure::Exit(_)) => Box::new(Report::error("this ends the program")).into(),
                other => other,
            })
        };
        self.replay(&self.journal.clone(), draw)?.1
    }

    /// `watch w` is `watch vars w`, unless `w` is a view that needs no operand.
    fn as_variables(&mut self, command: &Command) -> Option<Command> {
        let Ident { name, span } = &command.word;
        let is_whole_view = table::row_of(command).is_some_and(|row| {
            !command.operands.is_empty() || row.usage.strip_prefix(row.word).is_some_and(|rest| rest.starts_with(" ["))
        });
        let are_all_variables =
            self.has_variable(name) && command.operands.iter().all(|it| self.has_variable(&it.text));
        (!is_whole_view && command.format.is_none() && are_all_variables).then(|| {
            let operands = [vec![Operand { text: name.to_string(), span: *span }], command.operands.clone()].concat();
            Command { word: Ident { name: "vars".into(), span: *span }, format: None, operands }
        })
    }

    pub(in crate::session) fn redraw_watches(&mut self, recorder: &mut Recorder<'_>) {
        if !std::mem::take(&mut self.watches.are_stale) {
            return;
        }
        let mut list = std::mem::take(&mut self.watches.list);
        for Watch { text, subject, span, last } in &mut list {
            match (self.draw_watched(subject), last.take()) {
                (Ok(view), before) => {
                    *last = Some(view.clone());
                    recorder.outcome.watches.push(Watched { command: text.clone(), view, before });
                }
                (_, Some(_)) => {
                    recorder.note(Diagnostic::note(*span, format!("`watch {text}` has nothing to draw now")));
                }
                (_, None) => {}
            }
        }
        self.watches.list = list;
        self.conclude(Ok(()), recorder);
    }
}
