//! The inspector, and how it names what it finds.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use rustc_hash::FxHashMap;
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use super::names::{function_label, plain_class_name, plain_function_name};
use super::references::Shape;
use super::variables::{ByValue, Global};
use super::{Cut, Hex, Place, Thing, ThingKind};
use crate::compile::Compiler;
use crate::library::entry::Entry;
use crate::library::index::index;
use crate::runtime::{
    Address, Allocation, AllocationKind, Class, ClassOrigin, Id, Imp, NIL, Runtime, Sel, Word, WordValue,
};
use crate::syntax::{Highlight, SourceMap, Span, highlight};
use crate::text::{Meaning, Text, text};
use crate::vm::Machine;

/// How many rows a list shows without `--all`.
const ROWS: usize = 40;
/// How many columns of a string, or of a line of code, stands for the whole.
const EXCERPT: usize = 48;

pub struct Inspector<'a, 'm> {
    pub(super) machine: &'a Machine<'m>,
    pub(super) rt: &'a Runtime,
    pub(super) sources: &'a SourceMap,
    pub(super) compiler: &'a Compiler,
    pub(super) globals: OnceCell<Vec<Global>>,
    pub(super) boxed: OnceCell<ByValue>,
    /// What was in scope when a story began, and the values that its variables have lost since.
    pub(super) earlier: Option<(Compiler, ByValue)>,
    /// How many rows a list may have.
    pub(super) limit: usize,
    pub(super) shapes: RefCell<FxHashMap<Class, Rc<Shape>>>,
    keepers: OnceCell<FxHashMap<Address, Address>>,
}

impl<'a, 'm> Inspector<'a, 'm> {
    pub fn new(machine: &'a Machine<'m>, sources: &'a SourceMap, compiler: &'a Compiler) -> Self {
        let (globals, boxed, earlier, shapes, keepers) = Default::default();
        Self { machine, rt: machine.rt, sources, compiler, globals, boxed, earlier, limit: ROWS, shapes, keepers }
    }

    /// With `all`, nothing is cut.
    pub fn showing_all(self, all: bool) -> Self {
        Self { limit: if all { usize::MAX } else { ROWS }, ..self }
    }

    pub fn limit(&self) -> usize {
        self.limit
    }

    pub(super) fn shows_all(&self) -> bool {
        self.limit == usize::MAX
    }

    pub fn cut<T, U>(&self, all: impl IntoIterator<Item = U>, describe: impl FnMut(U) -> T) -> Cut<T> {
        Cut::of(all, self.limit, describe)
    }

    /// A story or a listing is allowed more lines than a table.
    pub(super) fn long_limit(&self) -> usize {
        self.limit.saturating_mul(3)
    }

    /// Lines of code, in which the lexer finds the literals.
    pub fn listing(&self, lines: Vec<String>) -> Cut<Text> {
        Cut::of(lines, self.long_limit(), |line| {
            let (mut text, mut end) = (Text::default(), 0);
            for (range, _) in highlight(&line).into_iter().filter(|(_, kind)| *kind == Highlight::String) {
                text = text + &line[end..range.start] + Meaning::Literal.tag(&line[range.clone()]);
                end = range.end;
            }
            text + &line[end..]
        })
    }

    pub(super) fn word(&self, address: Address) -> Option<Word> {
        self.rt.memory.peek_word(address)
    }

    /// What any word would be, taken for an object.
    pub fn thing(&self, object: impl WordValue) -> Thing {
        self.thing_of_class(object, Class::NIL)
    }

    /// `class` is what it was known to be, in case it is gone.
    pub(super) fn thing_of_class(&self, object: impl WordValue, class: Class) -> Thing {
        let object = Id(object.to_word());
        let (kind, class) = match self.rt.peek_class(object) {
            _ if object == NIL => (ThingKind::Nil, Class::NIL),
            _ if self.rt.is_class(object) => match self.rt.nonmeta_class(object.as_class()) {
                Ok(class) if class != object.as_class() => (ThingKind::Metaclass, class),
                _ => (ThingKind::Class, object.as_class()),
            },
            Some(class) if self.rt.is_tagged(object) => (ThingKind::Tagged, class),
            Some(class) => (ThingKind::Instance, class),
            None if !class.is_nil() => (ThingKind::Freed, class),
            None if self.rt.memory.is_freed(object) => {
                (ThingKind::Freed, self.rt.memory.freed(object).map_or(Class::NIL, |freed| freed.class))
            }
            None => (ThingKind::Invalid, Class::NIL),
        };
        let name = if class.is_nil() { String::new() } else { self.rt.class_name(class) };
        let is_value = matches!(kind, ThingKind::Instance | ThingKind::Tagged);
        let is_named = match kind {
            ThingKind::Invalid => self.rt.memory.allocation(object).is_some(),
            _ => is_value || kind == ThingKind::Freed,
        };
        Thing {
            address: Hex::of(object),
            kind,
            variable: is_named.then(|| self.variable_for(object)).flatten(),
            summary: is_value.then(|| self.summary(object, class)).flatten().map(|summary| self.excerpt(&summary)),
            replaced: self.rt.class_origin(class) == Some(ClassOrigin::Compiled)
                && self.rt.find_class(&name).is_some_and(|newest| newest != class),
            class: plain_class_name(name),
        }
    }

    /// What a library object holds, as a literal.
    pub(super) fn summary(&self, object: Id, class: Class) -> Option<String> {
        self.library_entries(class).find_map(|entry| entry.summary?(self.machine, object))
    }

    /// The library's descriptions of a class and its ancestors, nearest first.
    pub(super) fn library_entries(&self, class: Class) -> impl Iterator<Item = &'static Entry> {
        let system = self.ancestry(class).into_iter().filter(|&class| self.is_system(class));
        system
            .filter_map(|class| index().classes.get(&*self.rt.class_name(class)))
            .flat_map(|it| it.parts.iter().copied())
    }

    /// The class and its superclasses, as far as they are classes that have not come up before.
    pub(super) fn ancestry(&self, class: Class) -> Vec<Class> {
        let mut seen = rustc_hash::FxHashSet::default();
        let chain = std::iter::successors(Some(class), |&class| self.rt.superclass(class).ok());
        chain.take_while(|&class| self.rt.is_class(class) && seen.insert(class)).collect()
    }

    pub(super) fn is_system(&self, class: Class) -> bool {
        self.rt.class_origin(class) == Some(ClassOrigin::System)
    }

    pub(super) fn is_metaclass(&self, class: Class) -> bool {
        self.rt.nonmeta_class(class).is_ok_and(|nonmeta| nonmeta != class)
    }

    /// A class itself, or an instance's class.
    pub fn class_for(&self, object: Id) -> Option<Class> {
        if self.rt.is_class(object) { Some(object.as_class()) } else { self.rt.peek_class(object) }
    }

    pub(super) fn class_label(&self, class: Class) -> Text {
        self.thing(class).identity()
    }

    pub(super) fn function(&self, imp: Imp) -> Text {
        let not_code = || text!("{} (not code)", Hex::of(imp));
        self.machine.function_name(imp).map_or_else(not_code, |name| function_label(&plain_function_name(&name)))
    }

    /// An association's key, as `assoc set` would spell it.
    pub(super) fn key_name(&self, key: Word) -> Text {
        if self.rt.is_selector(Sel(key)) {
            return self.rt.selector_name(Sel(key)).into();
        }
        match (self.machine.variable_at(Address(key)), self.rt.peek_class(Id(key))) {
            (Some((name, 0)), _) => text!("&{name}"),
            (Some((name, offset)), _) => text!("&{name}+{offset}"),
            (None, Some(_)) => self.thing(key).brief(),
            (None, None) if key == 0 => "NULL".into(),
            (None, None) => {
                self.c_string(Address(key)).map_or_else(|| Text::of(Hex(key)), |text| text.map(|it| self.excerpt(it)))
            }
        }
    }

    pub fn text_at(&self, address: Address) -> Option<String> {
        String::from_utf8(self.rt.memory.c_string(address).ok()?).ok()
    }

    /// The text at `address` in quotes, if it is text.
    pub(super) fn c_string(&self, address: Address) -> Option<Text> {
        let text = self.text_at(address)?;
        Some(Meaning::Literal.tag(format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))))
    }

    /// What the program calls the word at `address`: `w`, or `a->_delegate`.
    pub(super) fn location_name(&self, address: Address) -> Text {
        match (self.machine.variable_at(address), self.rt.memory.allocation_containing(address)) {
            (Some((name, 0)), _) => Text::of(name),
            (Some((name, offset)), _) => text!("{name}+{offset}"),
            (None, Some(allocation)) => {
                let (holder, offset) = (allocation.address, address - allocation.address);
                let capture = || self.captures(holder.as_object()).into_iter().find(|capture| capture.offset == offset);
                let name = match allocation.kind {
                    AllocationKind::Object => {
                        self.rt.peek_class(holder.as_object()).and_then(|class| self.ivar_name(class, offset))
                    }
                    AllocationKind::Block => capture().map(|capture| capture.name.to_string()),
                    AllocationKind::Byref => return text!("a __block variable at {}", Hex::of(address)),
                    _ if let Some(keeper) = self.keeper_of(holder) => {
                        return text!("a slot of {}", self.thing(keeper).brief());
                    }
                    _ => None,
                };
                name.map_or_else(|| Text::of(Hex::of(address)), |name| text!("{}->{name}", self.thing(holder).brief()))
            }
            (None, None) if crate::runtime::Region::of(address) == crate::runtime::Region::Stack => {
                self.local_at(address).unwrap_or_else(|| "a local".into())
            }
            (None, None) => Text::of(Hex::of(address)),
        }
    }

    /// An object that leads to this memory, as a map table does to the cell of a weak entry.
    fn keeper_of(&self, memory: Address) -> Option<Id> {
        let keepers = self.keepers.get_or_init(|| {
            let words = |it: Allocation| (0..it.size).step_by(8).map(move |offset| (it.address, offset));
            let pointer = |(holder, offset)| {
                Some((self.rt.memory.allocation(Address(self.word(holder + offset)?))?.address, holder))
            };
            self.rt.memory.allocations().flat_map(words).filter_map(pointer).filter(|(to, from)| to != from).collect()
        });
        let holders = std::iter::successors(keepers.get(&memory), |holder| keepers.get(holder));
        holders.take(3).map(|holder| holder.as_object()).find(|&holder| self.rt.peek_class(holder).is_some())
    }

    pub(super) fn ivar_name(&self, class: Class, offset: u64) -> Option<String> {
        let ivar = self.all_ivars(class).into_iter().map(|(_, ivar)| ivar).rfind(|ivar| ivar.offset <= offset)?;
        (offset - ivar.offset < ivar.size).then_some(ivar.name)
    }

    pub(super) fn place(&self, span: Span) -> Option<Place> {
        let location = self.sources.locate(span)?;
        let code = self.sources.text(span).lines().next().unwrap_or_default().trim();
        Some(Place {
            file: location.name.to_string(),
            line: location.line,
            column: location.column,
            code: self.excerpt(code),
        })
    }

    pub(super) fn made_at(&self, object: impl Into<Address>) -> Option<Place> {
        self.place(self.rt.memory.allocation(object)?.site)
    }

    /// Cuts a long text between words, or else between tokens, and keeps its closing quote.
    pub(super) fn excerpt(&self, text: &str) -> String {
        let mut columns = 0;
        let past = text.grapheme_indices(true).find(|(_, grapheme)| {
            columns += grapheme.width().max(1);
            columns > EXCERPT
        });
        let Some((end, _)) = past.filter(|_| !self.shows_all()) else { return text.into() };
        let space = text[..end].rfind(' ').filter(|&space| space > end / 2);
        let token = || text[..end].rfind(|c: char| c.is_ascii_punctuation() && c != '_').filter(|&at| at > end / 4);
        let end = space.or_else(|| Some(token()? + 1)).unwrap_or(end);
        format!("{}…{}", &text[..end], if text.ends_with('"') { "\"" } else { "" })
    }
}
