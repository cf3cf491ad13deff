//! Guesses at the order of a paste. A post shows its parts in the order that reads best, and an app loads them all
//! before any statement runs.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Paste;
use super::piece::Piece;
use crate::compile::lookup::is_system_name;
use crate::syntax::Diagnostic;
use crate::syntax::ast::{Container, Item, Name};

/// The classes, members and functions that a piece gives a statement to use.
fn defined_names(piece: &Piece) -> Vec<Name> {
    let own = match piece.item() {
        Some(Item::Function(function)) if !function.is_main() => function.declarator.name.as_ref(),
        Some(Item::Interface(it) | Item::Implementation(it)) if !is_system_name(&it.name.name) => Some(&it.name),
        _ => None,
    };
    piece.member_names().into_iter().chain(own.map(|name| name.name.clone())).collect()
}

/// What a piece defines that a later one could define again: each class, function and method, with its class.
fn definitions(piece: &Piece) -> Vec<(Option<Name>, Name)> {
    let class = piece.container().map(|container| container.name.name.clone());
    let own = match piece.item() {
        Some(Item::Function(function)) => function.declarator.name.as_ref().map(|name| name.name.clone()),
        Some(Item::Implementation(it)) => {
            Some(it.category.as_ref().map_or("".into(), |it| format!("({})", it.name).into()))
        }
        _ => None,
    };
    let methods = piece.methods().filter(|_| piece.is_bare()).map(|method| method.selector.name.clone());
    own.into_iter().chain(methods).map(|name| (class.clone(), name)).collect()
}

impl Paste<'_> {
    /// Moves the definitions that follow a statement to above it, if it needs any of them.
    pub(super) fn define_before_use(&mut self) {
        let mut seen = FxHashSet::default();
        let has_versions = !self.pieces.iter().flat_map(definitions).all(|definition| seen.insert(definition));
        let has_commands = self.pieces.iter().any(|it| it.is_statement() && it.command().is_some());
        // Such a paste tells a story, in which order matters.
        if has_versions || has_commands || self.pieces.iter().any(Piece::is_main) {
            return;
        }
        let Some(first) = self.first_early_statement() else { return };
        let is_definition = |piece: &Piece| !piece.is_statement() && !piece.step.inputs.is_empty();
        let (definitions, rest): (Vec<_>, Vec<_>) = self.pieces.drain(first..).partition(is_definition);
        for piece in definitions {
            let mut piece = self.take_out_of_turn(piece);
            let note = Diagnostic::note(piece.step.span, "the definitions below a statement are read before it");
            piece.note = piece.note.or((self.pieces.len() == first).then_some(note));
            self.pieces.push(piece);
        }
        self.pieces.extend(rest);
    }

    /// The first statement that runs, if it or a later one comes above code that it needs.
    fn first_early_statement(&self) -> Option<usize> {
        let first = self.pieces.iter().position(Piece::runs)?;
        let (mut below, mut has_method_below, mut is_early) = (FxHashSet::default(), false, false);
        for piece in self.pieces[first..].iter().rev() {
            // `self` may be handed over as an observer or a delegate, whose methods no statement names.
            is_early |= piece.is_statement()
                && (piece.words.iter().any(|word| below.contains(&word.text))
                    || (has_method_below && piece.names("self")));
            has_method_below |= piece.is_bare();
            below.extend(defined_names(piece));
        }
        is_early.then_some(first)
    }

    /// In an app, every class gets `+load` before any category does.
    pub(super) fn load_categories_last(&mut self) {
        let loads = |piece: &Piece, is_category: bool| {
            piece.container().is_some_and(|it| it.category.is_some() == is_category)
                && piece.methods().any(|method| method.is_class && &*method.selector.name == "load")
        };
        let end = self.pieces.iter().position(|piece| piece.runs() || piece.is_main()).unwrap_or(self.pieces.len());
        let is_class = |piece: &Piece| {
            matches!(piece.item(), Some(Item::Implementation(it)) if it.category.is_none()) || piece.is_bare()
        };
        let has_load = |piece: &Piece| piece.methods().any(|method| &*method.selector.name == "load");
        let Some(last) = self.pieces[..end].iter().rposition(|it| is_class(it) && has_load(it)) else { return };
        let (mut at, mut remaining) = (0, last);
        while at < remaining {
            if loads(&self.pieces[at], true) {
                let mut piece = self.remove(at);
                let note = Diagnostic::note(piece.step.span, "categories are loaded after the classes, as in an app");
                piece.note = piece.note.or((remaining == last).then_some(note));
                self.pieces.insert(last, piece);
                remaining -= 1;
            } else {
                at += 1;
            }
        }
    }

    /// Owns up if the answer depends on the order of the app's files, which a post seldom shows in that order.
    pub(super) fn note_link_order(&mut self) {
        let (mut seen, mut clash) = (FxHashMap::default(), None::<Diagnostic>);
        for piece in &self.pieces {
            let Some(Item::Implementation(Container { name: class, category, .. })) = piece.item() else { continue };
            let own = category.as_ref().map_or(class.name.to_string(), |it| format!("{} ({})", class.name, it.name));
            for method in piece.methods() {
                let is_load = method.is_class && &*method.selector.name == "load";
                // Every `+load` runs: the classes' in one order, and then the categories'.
                let key =
                    ((!is_load).then_some(&class.name), category.is_some(), method.is_class, &method.selector.name);
                let is_rival = |other: &String| *other != own && !self.are_related(other, &own);
                if let Some(other) = seen.insert(key, own.clone()).filter(|other| clash.is_none() && is_rival(other)) {
                    let effect = match is_load {
                        true => "whose `+load` runs first".to_owned(),
                        false => format!("whose `{}` is used", method.selector.name),
                    };
                    let note = format!(
                        "`{other}` and `{own}` are linked in the order of this paste. In an app, the order in Compile \
                         Sources decides {effect}, so the post's output may differ"
                    );
                    clash = Some(Diagnostic::note(class.span, note));
                }
            }
        }
        if clash.is_some() {
            self.insert(0, "", clash);
        }
    }

    /// A superclass is loaded before its subclasses, whatever the order of their files.
    fn are_related(&self, one: &str, other: &str) -> bool {
        let inherits = |below: &str, above: &str| self.ancestry(&below.into()).iter().any(|it| &**it == above);
        inherits(one, other) || inherits(other, one)
    }
}
