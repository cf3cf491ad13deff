//! What can be stopped for, and which instructions of a function each breakpoint stands on.
//!
//! A breakpoint is matched against code as that is linked, so it may be set before its code exists.

use std::rc::Rc;

use rustc_hash::FxHashSet;

use crate::code::{Function, Instruction, Register};
use crate::compile::{FunctionScope, INPUT, Type};
use crate::inspect::glob_matches;
use crate::runtime::{Address, Id, ThreadId, Topic};
use crate::syntax::ast::Expr;
use crate::syntax::{Fingerprint, SourceMap};

/// As a temporary breakpoint, this glob is the first line that runs, at the top of a script too.
pub const ANYWHERE: &str = "*";

#[derive(Clone)]
pub struct Breakpoint {
    /// From 1. Zero is for the entry breakpoint, and for those that going back makes.
    pub number: u32,
    pub target: Target,
    pub condition: Option<Expr>,
    pub is_temporary: bool,
    /// What it is on, as it was written.
    pub label: String,
}

#[derive(Clone)]
pub enum Target {
    /// A function, a method or a selector, with `*` for any text.
    Named {
        glob: String,
        reaches_library: bool,
    },
    Line {
        file: String,
        line: usize,
    },
    /// With an object or a class, only what happens to that.
    Event(EventKind, Option<Id>),
    Watch(Watched, Type),
    /// Any of the statements at these places.
    Statements(FxHashSet<Fingerprint>),
    /// The freeing of memory that no last release ends.
    Freed(Address),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum EventKind {
    Dealloc,
    Retain,
    Release,
    Weak,
    Assoc,
    Cache,
    Initialize,
    Forward,
    Throw,
    Send,
}

#[derive(Clone)]
pub enum Watched {
    Memory(Address),
    /// A local whose address is never taken, in the call of this function at this depth.
    Register {
        thread: ThreadId,
        depth: usize,
        body: Fingerprint,
        register: Register,
    },
}

/// An instruction that a breakpoint needs to see.
#[derive(Clone, Copy)]
pub struct Site {
    pub pc: usize,
    /// It jumps back to the function's first statement, so the arrival that follows is no new call.
    pub is_loop_end: bool,
}

impl EventKind {
    pub const WORDS: &[&str] =
        &["dealloc", "retain", "release", "weak", "assoc", "cache", "initialize", "forward", "throw", "send"];

    pub fn named(word: &str) -> Option<Self> {
        Some(match word.trim_start_matches(['+', '-']) {
            "dealloc" => Self::Dealloc,
            "retain" => Self::Retain,
            "release" => Self::Release,
            "weak" => Self::Weak,
            "assoc" | "association" => Self::Assoc,
            "cache" => Self::Cache,
            "initialize" => Self::Initialize,
            "forward" | "forwarding" => Self::Forward,
            "throw" | "exception" => Self::Throw,
            "send" => Self::Send,
            _ => return None,
        })
    }

    pub fn topic(self) -> Option<Topic> {
        match self {
            Self::Dealloc | Self::Weak => Some(Topic::Lifetimes),
            Self::Retain | Self::Release => Some(Topic::Counts),
            Self::Assoc => Some(Topic::Associations),
            Self::Cache | Self::Initialize | Self::Forward | Self::Send => Some(Topic::Messages),
            Self::Throw => None,
        }
    }
}

/// A glob may name the whole method, the method without its category, or only its selector.
pub fn name_matches(glob: &str, name: &str) -> bool {
    let method = name.strip_suffix(']').filter(|_| name.starts_with(['-', '+'])).and_then(|it| it.split_once(' '));
    let Some((owner, selector)) = method else { return glob_matches(glob, name) };
    let class = owner.split('(').next().unwrap_or(owner);
    [name, selector, &format!("{class} {selector}]"), &format!("{} {selector}]", &class[1..])]
        .iter()
        .any(|spelling| glob_matches(glob, spelling))
}

impl Breakpoint {
    pub fn probe(target: Target) -> Rc<Self> {
        Rc::new(Self { number: 0, target, condition: None, is_temporary: false, label: String::new() })
    }

    pub fn is_entry(&self) -> bool {
        self.is_temporary && matches!(&self.target, Target::Named { glob, .. } if glob == ANYWHERE)
    }

    pub fn stands_on_code(&self) -> bool {
        matches!(self.target, Target::Named { .. } | Target::Line { .. } | Target::Statements(_))
    }

    /// Whether it has to look after every turn. The runtime pauses by itself at each stage of a deallocation.
    pub fn needs_every_turn(&self) -> bool {
        match self.target {
            Target::Named { reaches_library, .. } => reaches_library,
            Target::Event(kind, _) => !matches!(kind, EventKind::Dealloc | EventKind::Weak | EventKind::Throw),
            Target::Watch(..) | Target::Freed(_) => true,
            Target::Line { .. } | Target::Statements(_) => false,
        }
    }

    /// A library's method that a short cut would skip is called after all while any topic is on.
    pub fn topic(&self) -> Option<Topic> {
        match self.target {
            Target::Event(kind, _) => kind.topic(),
            Target::Named { reaches_library: true, .. } => Some(Topic::Messages),
            _ => None,
        }
    }

    pub fn sites(&self, function: &Function, sources: &SourceMap) -> Vec<Site> {
        let at = |pc| Site { pc, is_loop_end: false };
        match &self.target {
            Target::Named { .. } if self.is_entry() && function.statements.is_empty() => Vec::new(),
            Target::Named { .. } if &*function.name == INPUT && !self.is_entry() => Vec::new(),
            Target::Named { glob, .. } if function.scope.is_some() && name_matches(glob, &function.name) => {
                entry_sites(function)
            }
            Target::Line { file, line } => statement_on(function, sources, file, *line).map(at).into_iter().collect(),
            Target::Statements(places) => {
                let statements = function.statements.iter();
                statements
                    .filter(|(_, span)| places.contains(&sources.fingerprint(*span)))
                    .map(|(pc, _)| at(*pc))
                    .collect()
            }
            _ => Vec::new(),
        }
    }
}

/// The first statement, by which the parameters are in place, and each jump back to that.
fn entry_sites(function: &Function) -> Vec<Site> {
    let entry = function.statements.first().map_or(0, |(pc, _)| *pc);
    let is_loop_end =
        |pc: &usize| matches!(function.instructions[*pc], Instruction::Jump { target } if target as usize == entry);
    let loop_ends =
        (entry + 1..function.instructions.len()).filter(is_loop_end).map(|pc| Site { pc, is_loop_end: true });
    [Site { pc: entry, is_loop_end: false }].into_iter().chain(loop_ends).collect()
}

pub fn is_file(name: &str, wanted: &str) -> bool {
    let (name, wanted) = (name.replace('\\', "/"), wanted.trim_start_matches("./").replace('\\', "/"));
    name.strip_suffix(&wanted).is_some_and(|folder| folder.is_empty() || folder.ends_with('/'))
}

/// The first statement that starts on the line. If none does, the one that spans it, or else the next in the function.
fn statement_on(function: &Function, sources: &SourceMap, file: &str, line: usize) -> Option<usize> {
    let first = function.statements.first()?.1;
    let first_line = sources.locate(first).filter(|it| is_file(it.name, file))?.line;
    let here = sources.line_beside(first, line)?;
    let statements = || function.statements.iter().copied();
    if let Some((pc, _)) = statements().find(|(_, span)| (here.start..=here.end).contains(&span.start)) {
        return Some(pc);
    }
    if let Some((pc, span)) = statements().find(|(_, span)| (span.start..=span.end).contains(&here.start)) {
        // A line inside a block literal is the block's own.
        return (!sources.text(span).contains('^')).then_some(pc);
    }
    let opening = FunctionScope::of(function).and_then(|scope| sources.locate(scope.body));
    // Where the brace starts a line, the line above names the function.
    let heading = opening.map_or(first_line, |opening| opening.line - usize::from(opening.column == 1));
    let later = statements().filter(|(_, span)| heading <= line && span.start > here.end);
    later.min_by_key(|(_, span)| span.start).map(|(pc, _)| pc)
}
