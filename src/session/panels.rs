//! The pictures that a page shows beside each step. Drawing them leaves no trace.

use super::journal::{Action, Effect};
use super::{Outcome, Session, views};
use crate::inspect::{Inspector, Panels, View};
use crate::render::pictures;
use crate::runtime::Id;
use crate::syntax::{Highlight, highlight};
use crate::text::Locale;

/// How many of the latest inputs are searched for something to focus on.
const RECENT_INPUTS: usize = 12;
/// Drawing the whole session at every step costs the square of its length, so a crowded one is given only so many.
const INPUTS_DRAWN_WHOLE: usize = 80;
/// These search the heap themselves, so their steps can afford to.
const VIEWS_OF_THE_HEAP: [&str; 4] = ["leaks", "objects", "owners", "graph"];

impl Session {
    /// The runtime as it is now. With no `focus`, that is `self` at a stop, or else what was last named.
    #[doc(hidden)]
    pub fn panels(&self, focus: Option<u64>) -> Panels {
        self.panels_of(|it| focus.map(Id).filter(|&object| it.class_for(object).is_some()))
    }

    /// Like [`Self::panels`], focused on what `text` names: a variable, a class, or `+User` for a metaclass.
    #[doc(hidden)]
    pub fn panels_about(&self, text: &str) -> Panels {
        self.panels_of(|it| subjects(it, text).into_iter().next())
    }

    fn panels_of(&self, focus: impl FnOnce(&Inspector<'_, '_>) -> Option<Id>) -> Panels {
        let draw = |it: &Inspector<'_, '_>| {
            let focus = focus(it).or_else(|| self.named_at_stop(it)).or_else(|| self.last_named(it));
            if it.is_crowded() && !self.can_afford_whole_pictures() {
                it.nearby_panels(focus)
            } else {
                it.panels(focus)
            }
        };
        let look = || self.state.engine.look(|machine, scene| draw(&views::inspector(machine, scene)));
        self.within_memory(look).unwrap_or_default()
    }

    fn can_afford_whole_pictures(&self) -> bool {
        let entries = &self.journal.entries;
        let command =
            entries.iter().rfind(|it| !matches!(it.action, Action::Finish(_))).and_then(|it| it.action.command());
        entries.len() <= INPUTS_DRAWN_WHOLE || command.is_some_and(|it| VIEWS_OF_THE_HEAP.contains(&&*it.word.name))
    }

    /// Outside a method, it is what the line names or, failing that, the nearest line above.
    fn named_at_stop(&self, inspector: &Inspector<'_, '_>) -> Option<Id> {
        let stop = self.stop()?;
        let (line, lines) = (stop.place.map_or(0, |place| place.line), stop.lines.iter().rev());
        let mut named = lines.filter(|it| it.number <= line).flat_map(|it| subjects(inspector, &it.text));
        inspector.object_named("self").or_else(|| named.find(|&object| inspector.is_users_object(object)))
    }

    /// Within one input, the user's own objects and classes come before the library's.
    fn last_named(&self, inspector: &Inspector<'_, '_>) -> Option<Id> {
        let entries = self.journal.entries.iter().rev().filter(|entry| entry.effect != Effect::Rejected);
        let mut texts = entries.take(RECENT_INPUTS).filter_map(|entry| match &entry.action {
            Action::Step { text, .. } => Some(text),
            _ => None,
        });
        texts.find_map(|text| {
            subjects(inspector, text).into_iter().min_by_key(|&object| !inspector.is_users_object(object))
        })
    }
}

/// The objects and classes that `text` names, in order. A class that is sent a message stands for its metaclass, whose
/// cache the send uses. The library's classes count only as receivers and as a command's last word, since elsewhere they
/// are mostly types.
fn subjects(inspector: &Inspector<'_, '_>, text: &str) -> Vec<Id> {
    let names = highlight(text).into_iter().filter(|(_, kind)| *kind == Highlight::Name);
    let subject = |range: std::ops::Range<usize>| {
        let object = inspector.object_named(&text[range.clone()])?;
        let (before, is_last) = (text[..range.start].trim_end(), text[range.end..].trim().is_empty());
        match inspector.class_for(object).filter(|&class| Id::from(class) == object) {
            Some(class) if before.ends_with(['[', '+']) => Some(inspector.isa_link(class).into()),
            Some(_) if !is_last && !inspector.is_users_object(object) => None,
            _ => Some(object),
        }
    };
    names.filter_map(|(range, _)| subject(range)).collect()
}

impl Outcome {
    /// What a page shows in place of the DOT that `graph` prints.
    #[doc(hidden)]
    pub fn picture(&self, locale: Locale) -> Option<String> {
        match &self.view {
            Some(View::Graph { graph, path: None }) => Some(pictures::graph_html(graph, locale)),
            _ => None,
        }
    }
}
