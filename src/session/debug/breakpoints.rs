//! A session's breakpoints, filed so that a function finds its own, and a new one its functions, without a search.
//!
//! A breakpoint on one name or one line has a key, and so does each function that it may stand on. Keys are hashes, so
//! they only choose candidates: [`Breakpoint::sites`] decides.

use std::hash::{BuildHasher, Hash};
use std::rc::Rc;

use imbl::ordset::DiffItem;
use imbl::{OrdMap, OrdSet};
use rustc_hash::FxBuildHasher;

use super::breakpoint::{Breakpoint, Target};
use crate::code::Function;
use crate::compile::FunctionScope;
use crate::syntax::{SourceMap, Span};

pub type Key = u64;
/// Counts breakpoints in the order that they were added.
type Serial = u32;
type Index = OrdMap<(Key, Serial), Rc<Breakpoint>>;

/// The key of the breakpoints that any function, turn or event may concern.
pub const UNFILED: Key = 0;

fn key(of: impl Hash) -> Key {
    FxBuildHasher.hash_one(of) | 1
}

/// The class and the selector of `-[User(Add) name]` or `[User name]`.
fn split_method(name: &str) -> Option<(&str, &str)> {
    let (owner, selector) =
        name.trim_start_matches(['-', '+']).strip_prefix('[')?.strip_suffix(']')?.split_once(' ')?;
    Some((owner.split('(').next()?, selector))
}

fn line_key(file: &str, line: usize) -> Key {
    key((file.rsplit(['/', '\\']).next(), line))
}

pub fn key_of(breakpoint: &Breakpoint) -> Key {
    match &breakpoint.target {
        Target::Named { glob, reaches_library: false } if !glob.contains('*') => {
            key(split_method(glob).unwrap_or(("", glob)))
        }
        Target::Line { file, line } => line_key(file, *line),
        _ => UNFILED,
    }
}

/// One for each spelling of its name, the fullest first.
pub fn name_keys(function: &Function) -> Vec<Key> {
    match split_method(&function.name) {
        Some((class, selector)) => vec![key((class, selector)), key(("", selector))],
        None => vec![key(("", &*function.name))],
    }
}

/// Those of its name, and one for each of its lines, from the one above its body.
pub fn keys_of(function: &Function, sources: &SourceMap) -> Vec<Key> {
    let mut keys = name_keys(function);
    if let Some(first) = function.statements.first().and_then(|(_, span)| sources.locate(*span)) {
        let spans =
            function.statements.iter().map(|(_, span)| *span).chain(FunctionScope::of(function).map(|it| it.body));
        let text = sources.text_around(function.statements[0].1);
        let extent =
            spans.filter(|span| text.start <= span.start && span.end <= text.end).reduce(Span::to).unwrap_or(text);
        let line_at = |at: u32| sources.locate(Span { start: at, end: at }).map_or(first.line, |it| it.line);
        keys.extend((line_at(extent.start) - 1..=line_at(extent.end)).map(|line| line_key(first.name, line)));
    }
    keys
}

fn under(index: &Index, key: Key) -> impl Iterator<Item = (Serial, &Rc<Breakpoint>)> {
    index.range((key, 0)..=(key, Serial::MAX)).map(|((_, serial), breakpoint)| (*serial, breakpoint))
}

/// Cheap to clone.
#[derive(Clone, Default)]
pub struct Breakpoints {
    by_number: Index,
    by_key: Index,
    added: Serial,
    /// The key and the address of each that stands on code.
    on_code: OrdSet<(Key, *const Breakpoint)>,
}

impl Breakpoints {
    pub fn len(&self) -> usize {
        self.by_number.len()
    }

    pub fn is_empty(&self) -> bool {
        self.by_number.is_empty()
    }

    /// By number.
    pub fn iter(&self) -> impl Iterator<Item = &Rc<Breakpoint>> {
        self.by_number.values()
    }

    pub fn get(&self, number: u32) -> Option<&Rc<Breakpoint>> {
        under(&self.by_number, number.into()).next().map(|(_, breakpoint)| breakpoint)
    }

    pub fn stand_on_code(&self) -> bool {
        !self.on_code.is_empty()
    }

    /// The key of each breakpoint on code that only one of the two has. What they share as clones is not looked at.
    pub fn keys_that_differ<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = Key> {
        self.on_code.diff(&other.on_code).map(|(DiffItem::Add((key, _)) | DiffItem::Remove((key, _)))| *key)
    }

    pub fn add(&mut self, breakpoint: Rc<Breakpoint>) {
        self.added += 1;
        self.on_code.extend(breakpoint.stands_on_code().then(|| (key_of(&breakpoint), Rc::as_ptr(&breakpoint))));
        self.by_key.insert((key_of(&breakpoint), self.added), Rc::clone(&breakpoint));
        self.by_number.insert((breakpoint.number.into(), self.added), breakpoint);
    }

    /// Removes all that have this number.
    pub fn remove(&mut self, number: u32) {
        for (serial, breakpoint) in under(&self.by_number.clone(), number.into()) {
            self.on_code.remove(&(key_of(breakpoint), Rc::as_ptr(breakpoint)));
            self.by_key.remove(&(key_of(breakpoint), serial));
            self.by_number.remove(&(number.into(), serial));
        }
    }

    /// Those that are not on one name or one line, oldest first.
    pub fn unfiled(&self) -> impl Iterator<Item = &Rc<Breakpoint>> {
        under(&self.by_key, UNFILED).map(|(_, breakpoint)| breakpoint)
    }

    /// Those that may stand on `function`, in no order.
    pub fn candidates(&self, function: &Function, sources: &SourceMap) -> Vec<(Serial, &Rc<Breakpoint>)> {
        if !self.stand_on_code() {
            return Vec::new();
        }
        keys_of(function, sources).into_iter().chain([UNFILED]).flat_map(|key| under(&self.by_key, key)).collect()
    }
}

impl FromIterator<Rc<Breakpoint>> for Breakpoints {
    fn from_iter<I: IntoIterator<Item = Rc<Breakpoint>>>(all: I) -> Self {
        let mut breakpoints = Self::default();
        all.into_iter().for_each(|breakpoint| breakpoints.add(breakpoint));
        breakpoints
    }
}
