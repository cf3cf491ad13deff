//! A view command's flags and operands, and the moment at which the snapshot is taken.

use super::{class_for, error, inspector};
use crate::inspect::Inspector;
use crate::runtime::{Class, Id};
use crate::session::commands::literals::object_or_address;
use crate::session::commands::{table, usage_error};
use crate::session::engine::{Engine, Failure, Value};
use crate::syntax::Span;
use crate::syntax::ast::{Command, Operand};
use crate::vm::Console;

const FLAGS: [&str; 4] = ["--all", "--calls", "--force", "--retains"];

/// `expect` is not a view, but these forms of it read their operands as views do.
const EXPECT_USAGE: &str = "expect [not] freed X | [not] alive X | [not] cached X SELECTOR | [no] leaks";

pub struct Request<'a> {
    pub engine: &'a mut Engine,
    pub console: &'a mut dyn Console,
    pub command: &'a Command,
    /// A literal operand is an address or a C string, and is not to be taken for an object.
    pub takes_address: bool,
    /// A snapshot is being taken with no code running, so that giving it up would leave nothing half done.
    pub is_only_looking: bool,
    flags: Vec<&'a str>,
    /// Those that are not flags, and have not been taken yet.
    operands: Vec<&'a Operand>,
}

impl<'a> Request<'a> {
    pub fn new(engine: &'a mut Engine, console: &'a mut dyn Console, command: &'a Command) -> Result<Self, Failure> {
        let (flags, operands): (Vec<_>, _) =
            command.operands.iter().partition(|operand| FLAGS.contains(&&*operand.text));
        let request = Self {
            engine,
            console,
            command,
            takes_address: false,
            is_only_looking: false,
            flags: flags.iter().map(|flag| &*flag.text).collect(),
            operands,
        };
        let is_own = |flag: &&str| *flag == "--all" || request.usage().contains(flag);
        let is_formatted = command.format.is_some() && !request.usage().contains("[/");
        if is_formatted || !request.flags.iter().all(is_own) { Err(request.misuse()) } else { Ok(request) }
    }

    fn usage(&self) -> &'static str {
        let row = table::VIEWS.iter().find(|row| row.word == &*self.command.word.name);
        row.map_or(EXPECT_USAGE, |row| row.usage)
    }

    pub fn misuse(&self) -> Failure {
        Failure::Rejected(vec![usage_error(self.command, self.usage())])
    }

    pub fn has(&self, flag: &str) -> bool {
        self.flags.contains(&flag)
    }

    pub fn is_bare(&self) -> bool {
        self.operands.is_empty()
    }

    pub fn first_word(&self) -> Option<&'a str> {
        self.operands.first().map(|operand| &*operand.text)
    }

    pub fn take_word(&mut self) -> Option<&'a str> {
        self.first_word().inspect(|_| drop(self.operands.drain(..1)))
    }

    /// The operand after `name`.
    pub fn take_option(&mut self, name: &str) -> Result<Option<&'a Operand>, Failure> {
        match self.operands.iter().position(|operand| operand.text == name) {
            Some(position) if position + 1 == self.operands.len() => Err(self.misuse()),
            position => Ok(position.and_then(|position| self.operands.drain(position..position + 2).next_back())),
        }
    }

    /// The last operand, bare or in `@selector()`. It is never interned.
    pub fn take_selector(&mut self) -> Result<String, Failure> {
        let text = &self.operands.pop().ok_or_else(|| self.misuse())?.text;
        Ok(text.strip_prefix("@selector(").and_then(|rest| rest.strip_suffix(')')).unwrap_or(text).trim().into())
    }

    pub fn take_words(&mut self) -> Vec<&'a Operand> {
        std::mem::take(&mut self.operands)
    }

    /// All that is left of the line.
    pub fn span(&self) -> Result<Span, Failure> {
        let ends = self.operands.first().zip(self.operands.last());
        ends.map(|(first, last)| first.span.to(last.span)).ok_or_else(|| self.misuse())
    }

    pub fn look<T>(&mut self, view: impl FnOnce(&Inspector<'_, '_>) -> T) -> T {
        let all = self.has("--all");
        self.is_only_looking = true;
        let seen = self.engine.look(|machine, scene| view(&inspector(machine, scene).showing_all(all)));
        self.is_only_looking = false;
        seen
    }

    /// For a view that takes no operand.
    pub fn look_without_operand<T>(&mut self, view: impl FnOnce(&Inspector<'_, '_>) -> T) -> Result<T, Failure> {
        if self.is_bare() { Ok(self.look(view)) } else { Err(self.misuse()) }
    }

    /// Looks while the operand's temporaries still live.
    pub fn evaluated<T>(&mut self, view: impl FnOnce(&Inspector<'_, '_>, &Value) -> T) -> Result<T, Failure> {
        self.evaluate(self.span()?, view)
    }

    fn evaluate<T>(&mut self, span: Span, view: impl FnOnce(&Inspector<'_, '_>, &Value) -> T) -> Result<T, Failure> {
        let (expr, all) = (self.engine.expression(span)?, self.has("--all"));
        let expr = if self.takes_address { expr } else { object_or_address(expr) };
        let seen = self.engine.read_values(&[expr], self.console, async |machine, scene, values| {
            Ok(values.first().map(|value| view(&inspector(machine, scene).showing_all(all), value)))
        })?;
        seen.ok_or_else(|| error(span, "this has no value"))
    }

    /// Looks at what the operand points at, while its temporaries still live. `+User` is the metaclass.
    pub fn look_with_temporaries<T>(&mut self, view: impl FnOnce(&Inspector<'_, '_>, Id) -> T) -> Result<T, Failure> {
        let whole = self.span()?;
        let is_meta =
            self.first_word().and_then(|word| word.strip_prefix('+')).is_some_and(|rest| !rest.starts_with('+'));
        let span = Span { start: whole.start + u32::from(is_meta), ..whole };
        self.evaluate(span, |inspector, Value { word, ty }| {
            if ty.is_void() || ty.is_float() {
                return Err(error(span, format!("an object, a class or an address is needed, and this is a {ty}")));
            }
            let object =
                if is_meta { inspector.isa_link(class_for(inspector, Id(*word), span)?).into() } else { Id(*word) };
            Ok(view(inspector, object))
        })?
    }

    pub fn of_class<T>(&mut self, view: impl FnOnce(&Inspector<'_, '_>, Class) -> Option<T>) -> Result<T, Failure> {
        let span = self.span()?;
        self.look_with_temporaries(|inspector, object| {
            view(inspector, class_for(inspector, object, span)?).ok_or_else(|| error(span, "this class cannot be read"))
        })?
    }

    /// What the operand points at, once its temporaries have gone and no longer count as owners.
    pub fn object(&mut self) -> Result<Id, Failure> {
        self.look_with_temporaries(|_, object| object)
    }

    /// Looks once the operand's temporaries no longer add to its count; or before, if it goes with them.
    pub fn look_after_temporaries<T>(&mut self, view: impl Fn(&Inspector<'_, '_>, Id) -> T) -> Result<T, Failure> {
        let (object, earlier) = self.look_with_temporaries(|inspector, object| (object, view(inspector, object)))?;
        let has_gone = self.engine.look(|machine, _| machine.rt.memory.peek_word(object).is_none());
        Ok(if has_gone { earlier } else { self.look(|inspector| view(inspector, object)) })
    }

    /// Looks once the operand's temporaries have gone. There need be no operand.
    pub fn after<T>(&mut self, view: impl FnOnce(&Inspector<'_, '_>, Option<Id>) -> T) -> Result<T, Failure> {
        let object = if self.is_bare() { None } else { Some(self.object()?) };
        Ok(self.look(|inspector| view(inspector, object)))
    }
}
