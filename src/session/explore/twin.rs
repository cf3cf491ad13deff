//! A session as plain data, from which another thread of the host makes one that replays just as the original does.
//!
//! Parsed inputs cannot leave their thread. So the twin reads each input's text again, and takes the rest of every
//! entry from the original.

use std::rc::Rc;

use crate::files::{Files, Moment};
use crate::session::engine::{Ending, SourceFile};
use crate::session::journal::{Action, Effect, Entry, Journal};
use crate::session::{Options, Session};
use crate::syntax::{Macros, SourceMap, Span};

pub(super) struct Twin {
    options: Options,
    files: Files,
    sources: SourceMap,
    arc: bool,
    entries: Vec<Unparsed>,
}

/// An [`Entry`], less what the parser made.
struct Unparsed {
    action: UnparsedAction,
    arc: bool,
    effect: Effect,
    moment: Moment,
}

enum UnparsedAction {
    Step { span: Span, after: u32, ends_scope: bool },
    Finish(Ending),
    Program(Vec<SourceFile>),
}

impl Unparsed {
    fn of(entry: &Entry) -> Self {
        let action = match &entry.action {
            &Action::Step { span, after, ends_scope, .. } => UnparsedAction::Step { span, after, ends_scope },
            Action::Finish(ending) => UnparsedAction::Finish(*ending),
            Action::Program(files) => UnparsedAction::Program(files.to_vec()),
        };
        Self { action, arc: entry.arc, effect: entry.effect, moment: entry.moment }
    }

    /// With the inputs and macros of `read`, if that is given. `None` if `read` is some other stretch of text.
    fn entry(&self, read: Option<&Entry>) -> Option<Rc<Entry>> {
        let action = match &self.action {
            &UnparsedAction::Step { span, after, ends_scope } => {
                let (text, inputs) = match read.map(|read| &read.action) {
                    None => Default::default(),
                    Some(Action::Step { span: own, text, inputs, .. }) if *own == span => {
                        (text.clone(), inputs.clone())
                    }
                    Some(_) => return None,
                };
                Action::Step { span, after, text, inputs, ends_scope }
            }
            UnparsedAction::Finish(ending) => Action::Finish(*ending),
            UnparsedAction::Program(files) => Action::Program(files.as_slice().into()),
        };
        let macros = read.map_or_else(Macros::default, |read| read.macros.clone());
        let Self { arc, effect, moment, .. } = *self;
        let (aftermath, loaded_by, debugging) = Default::default();
        Some(Rc::new(Entry { action, arc, macros, effect, aftermath, moment, loaded_by, debugging }))
    }
}

impl Twin {
    /// A twin has no record of breakpoints or stops.
    pub fn can_copy(session: &Session) -> bool {
        session.journal.breakpoints_made == 0
            && !session.journal.entries.iter().any(|it| it.debugging.leg.has_stopped())
    }

    pub fn of(session: &Session) -> Self {
        let journal = &session.journal;
        Self {
            options: Options { profile: Some(journal.profile), ..session.options.clone() },
            files: Files::clone(&journal.files),
            sources: session.state.engine.sources.clone(),
            arc: journal.arc,
            entries: journal.entries.iter().map(|entry| Unparsed::of(entry)).collect(),
        }
    }

    /// The session is good only for replaying its journal. `None` if the text does not divide into the same inputs.
    pub fn session(self) -> Option<Session> {
        let mut session = Session::with_files(self.options, Rc::new(self.files)).ok()?;
        (session.state.engine.sources, session.is_rehearsal) = (self.sources, true);
        let entries = self.entries.iter().map(|entry| entry.entry(None)).collect::<Option<_>>()?;
        session.read_again(&Journal { arc: self.arc, entries, ..session.journal.clone() }).ok()?;
        let read = std::mem::take(&mut session.journal.entries);
        let entries = self.entries.iter().zip(&read).map(|(entry, read)| entry.entry(Some(read)));
        session.journal.entries = entries.collect::<Option<_>>()?;
        let is_replayed = |entry: &&Rc<Entry>| entry.effect != Effect::Looked;
        session.journal.timeline = session.journal.entries.iter().filter(is_replayed).cloned().collect();
        (read.len() == self.entries.len()).then_some(session)
    }
}
