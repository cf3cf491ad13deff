//! A session's breakpoints, filed so that a function finds its own, and a new one its functions, without a search.
//!
//! A breakpoint on one name or one line has a key, and so does each function that it may stand on. Keys are hashes, so
//! they only choose candidates: [`Breakpoint::sites`] decides.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::rc::Rc;

use imbl::OrdMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::breakpoint::{Breakpoint, Target};
use crate::code::Function;
use crate::compile::FunctionScope;
use crate::runtime::Imp;
use crate::syntax::{SourceMap, Span};
use crate::vm::Machine;

type Key = u64;
/// Counts breakpoints in the order that they were added.
type Serial = u32;
type Index = OrdMap<(Key, Serial), Rc<Breakpoint>>;

/// The key of the breakpoints that any function, turn or event may concern.
const UNFILED: Key = 0;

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

fn key_of(breakpoint: &Breakpoint) -> Key {
    match &breakpoint.target {
        Target::Named { glob, reaches_library: false } if !glob.contains('*') => {
            key(split_method(glob).unwrap_or(("", glob)))
        }
        Target::Line { file, line } => line_key(file, *line),
        _ => UNFILED,
    }
}

/// One for each spelling of its name, and for each of its lines, from the one above its body.
fn keys_of(function: &Function, sources: &SourceMap) -> Vec<Key> {
    let mut keys = match split_method(&function.name) {
        Some((class, selector)) => vec![key((class, selector)), key(("", selector))],
        None => vec![key(("", &*function.name))],
    };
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
    signature: u64,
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

    /// Stands for the set of those that stand on code. Zero if there are none.
    pub fn signature(&self) -> u64 {
        self.signature
    }

    fn toggle_in_signature(&mut self, breakpoint: &Rc<Breakpoint>) {
        if breakpoint.stands_on_code() {
            self.signature ^= BuildHasherDefault::<DefaultHasher>::new().hash_one(Rc::as_ptr(breakpoint));
        }
    }

    pub fn add(&mut self, breakpoint: Rc<Breakpoint>) {
        self.added += 1;
        self.toggle_in_signature(&breakpoint);
        self.by_key.insert((key_of(&breakpoint), self.added), Rc::clone(&breakpoint));
        self.by_number.insert((breakpoint.number.into(), self.added), breakpoint);
    }

    /// Removes all that have this number.
    pub fn remove(&mut self, number: u32) {
        for (serial, breakpoint) in under(&self.by_number.clone(), number.into()) {
            self.toggle_in_signature(breakpoint);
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
        if self.signature == 0 {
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

/// The program's functions by their keys. It reads them only when a breakpoint is set.
#[derive(Default)]
pub struct FunctionIndex {
    definitions_read: usize,
    by_key: FxHashMap<Key, Vec<Imp>>,
}

impl FunctionIndex {
    /// How many functions the breakpoint stands on.
    pub fn count_places(&mut self, breakpoint: &Breakpoint, machine: &Machine<'_>, sources: &SourceMap) -> usize {
        let has_sites = |function: &Rc<Function>| !breakpoint.sites(function, sources).is_empty();
        if key_of(breakpoint) == UNFILED {
            return machine.functions().filter(|(_, function)| has_sites(function)).count();
        }
        for imp in machine.definitions_from(self.definitions_read) {
            self.definitions_read += 1;
            let keys = machine.function_at(imp).map(|function| keys_of(&function, sources));
            keys.into_iter().flatten().for_each(|key| self.by_key.entry(key).or_default().push(imp));
        }
        let candidates = self.by_key.entry(key_of(breakpoint)).or_default();
        candidates.sort_unstable_by_key(|imp| imp.0);
        candidates.dedup();
        candidates.iter().filter_map(|&imp| machine.function_at(imp)).filter(has_sites).count()
    }
}
