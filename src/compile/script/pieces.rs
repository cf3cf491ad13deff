//! The pieces of source that a class has been given, in a list that is cheap both to copy and to add to.
//!
//! Every input copies the compiler, so adding a piece must not touch those before it. One that replaces earlier pieces
//! only says so, and they are left out when the list is read.

use std::rc::Rc;

use rustc_hash::FxHashSet;

use crate::syntax::ast::{Container, Name};

#[derive(Clone)]
pub(super) struct Piece {
    pub container: Rc<Container>,
    pub arc: bool,
    /// For the `category` shorthand, the properties that this piece keeps in associations.
    pub associated: Option<Rc<[Name]>>,
}

impl Piece {
    pub fn category(&self) -> Option<&Name> {
        self.container.category.as_ref().map(|category| &category.name)
    }

    pub fn is_extension(&self) -> bool {
        self.category().is_some_and(|name| name.is_empty())
    }
}

#[derive(Clone, Default)]
pub(super) struct Pieces(Option<Rc<Link>>);

struct Link {
    piece: Piece,
    replaces: bool,
    earlier: Pieces,
}

impl Pieces {
    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// If it `replaces`, it takes the place of all earlier pieces of its category.
    pub fn push(&mut self, piece: Piece, replaces: bool) {
        let earlier = std::mem::take(self);
        self.0 = Some(Rc::new(Link { piece, replaces, earlier }));
    }

    pub fn newest_first(&self) -> impl Iterator<Item = &Piece> {
        let mut replaced = FxHashSet::default();
        std::iter::successors(self.0.as_deref(), |link| link.earlier.0.as_deref()).filter_map(move |link| {
            let is_kept = !replaced.contains(&link.piece.category());
            replaced.extend(link.replaces.then(|| link.piece.category()));
            is_kept.then_some(&link.piece)
        })
    }

    pub fn oldest_first(&self) -> impl Iterator<Item = &Piece> {
        self.newest_first().collect::<Vec<_>>().into_iter().rev()
    }

    pub fn without_extensions(&self) -> Self {
        let mut kept = Self::default();
        self.oldest_first().filter(|it| !it.is_extension()).for_each(|piece| kept.push(piece.clone(), false));
        kept
    }
}

/// A long list must not be dropped by recursion.
impl Drop for Pieces {
    fn drop(&mut self) {
        while let Some(mut link) = self.0.take().and_then(Rc::into_inner) {
            self.0 = link.earlier.0.take();
        }
    }
}
