//! `watch VIEW`: a view that is drawn again after each input that may have changed it.

use super::{only_looks, rest, table, view_of, words};
use crate::inspect::View;
use crate::session::outcome::Watched;
use crate::session::state::{Recorder, Stop};
use crate::session::{Session, catch_panic};
use crate::syntax::Diagnostic;
use crate::syntax::ast::{Command, Ident, Operand};
use crate::vm::Console;

#[derive(Default)]
pub struct Watches {
    list: Vec<Watch>,
    are_stale: bool,
}

struct Watch {
    text: String,
    command: Command,
    /// `None` while it cannot be drawn.
    last: Option<View>,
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
        if !only_looks(&mut self.state, &command) {
            let error =
                Diagnostic::error(span, "`watch` takes a variable, or a view that changes nothing: `watch cache User`");
            return Err(error
                .with_help("give it a variable, a class or an address: a message would be sent each time")
                .into());
        }
        let view = view_of(&mut self.state, &command, recorder)?;
        recorder.outcome.watches.push(Watched { command: text.clone(), view: view.clone(), before: None });
        self.watches.list.retain(|watch| watch.text != text);
        self.watches.list.push(Watch { text, command, last: Some(view) });
        Ok(())
    }

    /// `watch w` is `watch vars w`, unless `w` is a view that needs no operand.
    fn as_variables(&mut self, command: &Command) -> Option<Command> {
        let Ident { name, span } = &command.word;
        let is_whole_view = table::row_of(command).is_some_and(|row| {
            !command.operands.is_empty() || row.usage.strip_prefix(row.word).is_some_and(|rest| rest.starts_with(" ["))
        });
        (!is_whole_view && command.format.is_none() && self.has_variable(name)).then(|| {
            let operands = [vec![Operand { text: name.to_string(), span: *span }], command.operands.clone()].concat();
            Command { word: Ident { name: "vars".into(), span: *span }, format: None, operands }
        })
    }

    pub(in crate::session) fn redraw_watches(&mut self, recorder: &mut Recorder<'_>) {
        if !std::mem::take(&mut self.watches.are_stale) {
            return;
        }
        for Watch { text, command, last } in &mut self.watches.list {
            let state = &mut self.state;
            let drawn = catch_panic(|| view_of(state, command, &mut Recorder::new("", &mut ())));
            match (drawn, last.take()) {
                (Ok(Ok(view)), before) => {
                    *last = Some(view.clone());
                    recorder.outcome.watches.push(Watched { command: text.clone(), view, before });
                }
                (_, Some(_)) => {
                    recorder
                        .note(Diagnostic::note(command.word.span, format!("`watch {text}` has nothing to draw now")));
                }
                (_, None) => {}
            }
        }
        self.conclude(Ok(()), recorder);
    }
}
