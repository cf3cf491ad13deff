//! What the views show. These field names are the JSON format, which docs/json.md lists and later releases keep.

mod classes;
mod graph;
mod objects;
mod panels;
mod stop;
mod threads;
mod values;

use std::fmt;

pub use classes::*;
pub use graph::*;
pub use objects::*;
pub use panels::*;
use serde::{Serialize, Serializer};
pub use stop::*;
pub use threads::*;
pub use values::*;

use crate::syntax::Span;
use crate::text::{Meaning, Text, text};

/// The answer to one view command.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum View {
    Isa(Isa),
    Cache(Cache),
    Assoc(Associations),
    Dealloc(Dealloc),
    Trace(Trace),
    Dump(Box<Dump>),
    Ivars(Ivars),
    Props(Properties),
    Methods(Methods),
    Lookup(Lookup),
    Classes {
        classes: Cut<ClassRow>,
    },
    Loads {
        loads: Cut<LoadRow>,
    },
    Objects {
        objects: Cut<LiveObject>,
    },
    Bytes(Bytes),
    Owners(Owners),
    Leaks(Leaks),
    Weak {
        /// The object that was asked about, if not the whole table.
        object: Option<Thing>,
        entries: Cut<WeakEntry>,
    },
    Pool(Pool),
    Decode(Decoded),
    Lower {
        lines: Cut<Text>,
    },
    /// With a `path`, the session writes the picture there.
    Graph {
        graph: Graph,
        path: Option<String>,
    },
    Print(Echo),
    Memory {
        lines: Cut<MemoryLine>,
    },
    Backtrace {
        frames: Cut<Frame>,
        /// At a stop, the number of the selected frame.
        selected: Option<usize>,
    },
    Vars {
        variables: Cut<Variable>,
    },
    Threads(Threads),
    Explore(Exploration),
}

/// An address or a word of bits. A string in JSON, whose numbers cannot hold 64 bits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Hex(pub u64);

impl Hex {
    pub fn of(value: impl crate::runtime::WordValue) -> Self {
        Self(value.to_word())
    }
}

impl fmt::Display for Hex {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Meaning::Address.tag(format_args!("{:#x}", self.0)).fmt(f)
    }
}

impl Serialize for Hex {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

fn null_if_empty<S: Serializer>(text: &str, serializer: S) -> Result<S::Ok, S::Error> {
    Some(text).filter(|text| !text.is_empty()).serialize(serializer)
}

/// A field of a struct, or an element of an array.
#[derive(Clone, Debug, Serialize)]
pub struct Named<T> {
    pub name: String,
    pub value: T,
}

/// The start of a list that may be long.
#[derive(Clone, Debug, Serialize)]
pub struct Cut<T> {
    pub items: Vec<T>,
    /// How many more `--all` would show.
    pub omitted: usize,
}

impl<T> Cut<T> {
    /// Describes the first `limit` of `all`, and only counts the rest.
    pub fn of<U>(all: impl IntoIterator<Item = U>, limit: usize, describe: impl FnMut(U) -> T) -> Self {
        let mut all = all.into_iter().fuse();
        let items = all.by_ref().take(limit).inspect(|_| crate::watchdog::check()).map(describe).collect();
        Self { items, omitted: all.count() }
    }

    pub fn total(&self) -> usize {
        self.items.len() + self.omitted
    }
}

impl<T: fmt::Display> fmt::Display for Cut<T> {
    /// `a, b and 3 more`.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (Text::join(&self.items, ", "), self.omitted) {
            (all, 0) if all.is_empty() => f.write_str("nothing"),
            (all, 0) => all.fmt(f),
            (some, more) => write!(f, "{some} and {more} more"),
        }
    }
}

impl<T> Default for Cut<T> {
    fn default() -> Self {
        Self { items: Vec::new(), omitted: 0 }
    }
}

/// Whatever an `id` points at.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Thing {
    pub address: Hex,
    pub kind: ThingKind,
    /// An instance's class, or a class's own name. Empty where it is not known.
    #[serde(rename = "class_name", serialize_with = "null_if_empty")]
    pub class: String,
    /// The session's variable that holds it.
    pub variable: Option<String>,
    /// Its contents as a literal, such as `@"Ann"`.
    pub summary: Option<String>,
    /// The class has been defined again since, and its name means the newer one.
    pub replaced: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ThingKind {
    Nil,
    Instance,
    Tagged,
    Class,
    Metaclass,
    Freed,
    /// Not an object, or one whose isa leads to no class.
    Invalid,
}

impl Thing {
    /// The class's name, marked if it is no longer the class of that name.
    pub fn class_label(&self) -> String {
        if self.replaced { format!("{} (replaced)", self.class) } else { self.class.clone() }
    }

    /// Its summary, if that is source and not a remark such as `3 elements`.
    pub fn literal(&self) -> Option<Text> {
        self.summary.as_ref().filter(|summary| summary.starts_with('@')).map(|literal| Meaning::Literal.tag(literal))
    }

    /// The shortest way to tell it from others.
    pub fn brief(&self) -> Text {
        match self.variable.as_deref().map(Text::from).or_else(|| self.literal()) {
            Some(name) if self.kind == ThingKind::Freed => text!("{name} (freed)"),
            Some(name) => name,
            None => self.identity(),
        }
    }

    /// What it is, without its variable or contents.
    pub fn identity(&self) -> Text {
        let (class, address) = (self.class_label(), self.address);
        match self.kind {
            ThingKind::Nil => "nil".into(),
            ThingKind::Instance | ThingKind::Tagged => Meaning::Object.tag(format_args!("<{class}: {address}>")),
            ThingKind::Class => class.into(),
            ThingKind::Metaclass => text!("{class} (metaclass)"),
            ThingKind::Freed if class.is_empty() => Meaning::Object.tag(format_args!("<freed: {address}>")),
            ThingKind::Freed => Meaning::Object.tag(format_args!("<freed {class}: {address}>")),
            ThingKind::Invalid => Meaning::Object.tag(format_args!("<not an object: {address}>")),
        }
    }
}

impl fmt::Display for Thing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for name in self.variable.iter().map(Text::of).chain(self.literal()) {
            write!(f, "{name} ")?;
        }
        self.identity().fmt(f)?;
        self.summary.iter().filter(|_| self.literal().is_none()).try_for_each(|summary| write!(f, " ({summary})"))
    }
}

/// A line of the user's source.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Place {
    pub file: String,
    pub line: usize,
    pub column: usize,
    /// The code there, shortened if it is long.
    pub code: String,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let file = self.file.rsplit(['/', '\\']).next().unwrap_or_default();
        write!(f, "{file}:{} {}", self.line, Meaning::Code.tag(format_args!("`{}`", self.code)))
    }
}

/// One line of a story: a trace, a lookup or a teardown.
#[derive(Clone, Debug, Serialize)]
pub struct Step {
    /// How many steps it happens inside of.
    pub depth: usize,
    pub kind: StepKind,
    pub text: Text,
    /// Its thread's number, if more than the main thread takes part.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub thread: Option<u32>,
}

impl Step {
    pub fn new(depth: usize, kind: StepKind, text: impl Into<Text>) -> Self {
        Self { depth, kind, text: text.into(), thread: None }
    }
}

impl Cut<Step> {
    /// A story of the main thread alone needs no lanes.
    pub(super) fn without_lone_lane(mut self) -> Self {
        if self.items.iter().all(|step| step.thread.is_none_or(|thread| thread == crate::runtime::ThreadId::MAIN.0)) {
            self.items.iter_mut().for_each(|step| step.thread = None);
        }
        self
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum StepKind {
    Send,
    /// Something was found.
    Hit,
    /// Something was not found, or was dropped.
    Miss,
    /// A table or a class was changed.
    Change,
    Call,
    Free,
    /// A thread's turn ends.
    Switch,
    Detail,
}

#[derive(Clone, Debug, Serialize)]
pub struct Trace {
    pub steps: Cut<Step>,
    pub value: Option<Echo>,
}

/// A fault's history, to go with its message.
#[derive(Clone, Debug, Default)]
pub struct Explanation {
    pub labels: Vec<(Span, String)>,
    pub notes: Vec<String>,
    pub help: Option<String>,
}

/// The outcome of `expect freed`, `alive`, `cached` or `no leaks`.
#[derive(Clone, Debug)]
pub struct Verdict {
    pub holds: bool,
    /// What is so, whichever was expected.
    pub fact: String,
}

/// `1 object`, `2 objects`.
pub fn counted(count: usize, noun: &str) -> String {
    match (count, noun.strip_suffix('y').filter(|stem| stem.ends_with(['r', 't']))) {
        (1, _) => format!("1 {noun}"),
        (_, Some(stem)) => format!("{count} {stem}ies"),
        _ if noun.ends_with('s') => format!("{count} {noun}es"),
        _ => format!("{count} {noun}s"),
    }
}
