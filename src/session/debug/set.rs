//! Setting, listing and deleting breakpoints and watchpoints, which share one list and one numbering.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::armed::count_places;
use super::breakpoint::{Breakpoint, EventKind, Target, Watched};
use super::{End, refusal};
use crate::compile::{FunctionScope, Residence, Type};
use crate::library::index::index;
use crate::runtime::{Address, Id};
use crate::session::Session;
use crate::session::commands::{misuse, words};
use crate::session::engine::{Engine, Failure, Value};
use crate::session::journal::Journal;
use crate::session::state::{Recorder, State, Stop};
use crate::syntax::ast::{Command, Expr, ExprKind, Ident, Operand, UnaryOp};
use crate::syntax::{Diagnostic, Span};
use crate::text::visible;

/// A watchpoint compares its bytes after every step.
const MAX_WATCHED_BYTES: u64 = 4096;

/// The operands of `set`, without its options.
#[derive(Default)]
struct Wanted<'a> {
    operands: Vec<&'a Operand>,
    condition: Option<Span>,
    is_temporary: bool,
    name: Option<String>,
    file: Option<String>,
    line: Option<String>,
}

fn span_of(operands: &[&Operand]) -> Option<Span> {
    operands.iter().map(|operand| operand.span).reduce(Span::to)
}

/// The text and the span of an operand, inside its quotes if it has any.
fn unquoted(Operand { text, span }: &Operand) -> (&str, Span) {
    let inside = ['"', '\''].iter().find_map(|quote| text.strip_prefix(*quote)?.strip_suffix(*quote));
    inside.map_or((text, *span), |inside| (inside, Span { start: span.start + 1, end: span.end - 1 }))
}

impl<'a> Wanted<'a> {
    fn read(command: &'a Command) -> Result<Self, Stop> {
        let (mut wanted, mut operands) = (Self::default(), command.operands.iter().skip(1));
        while let Some(operand) = operands.next() {
            let mut value = || operands.next().map(unquoted).ok_or_else(|| misuse(command));
            match operand.text.as_str() {
                "if" => {
                    wanted.condition =
                        Some(span_of(&operands.by_ref().collect::<Vec<_>>()).ok_or_else(|| misuse(command))?)
                }
                "-c" | "--condition" => wanted.condition = Some(value()?.1),
                "-o" | "--one-shot" => wanted.is_temporary = true,
                "true" if wanted.is_temporary => {}
                "-n" | "--name" | "-F" | "--fullname" | "-S" | "--selector" | "-M" | "--method" | "-b" => {
                    wanted.name = Some(value()?.0.into());
                }
                "-E" | "--language-exception" => wanted.name = value().map(|_| Some("objc_exception_throw".into()))?,
                "-f" | "--file" => wanted.file = Some(value()?.0.into()),
                "-l" | "--line" => wanted.line = Some(value()?.0.into()),
                "--" => {}
                option if option.starts_with('-') && !option.starts_with("-[") => {
                    let refusal = Diagnostic::unmodelled(operand.span, format!("the option `{option}`"));
                    return Err(refusal.with_help(format!("`help {}` has what is accepted", command.word.name)).into());
                }
                _ => wanted.operands.push(operand),
            }
        }
        Ok(wanted)
    }

    /// Leaves the breakpoint in the recorder, since the list is the journal's, and a replay must not add to it.
    fn make(self, target: Target, label: String, state: &mut State, recorder: &mut Recorder<'_>) -> Result<(), Stop> {
        let condition = self.condition.map(|span| state.engine.expression(span)).transpose()?;
        let breakpoint = Breakpoint { number: 0, target, condition, is_temporary: self.is_temporary, label };
        let line = breakpoint.described(&state.engine) + whereabouts(&breakpoint, &mut state.engine).as_str();
        recorder.breakpoint = Some((breakpoint, line));
        Ok(())
    }
}

pub fn set_breakpoint(state: &mut State, command: &Command, recorder: &mut Recorder<'_>) -> Result<(), Stop> {
    let wanted = Wanted::read(command)?;
    let written = wanted.operands.iter().map(|operand| unquoted(operand).0).collect::<Vec<_>>().join(" ");
    let label = match (&wanted.name, &wanted.line, written.is_empty()) {
        _ if command.operands.first().is_none_or(|verb| verb.text != "set") => return Err(misuse(command)),
        (Some(name), None, true) => name.clone(),
        (None, Some(line), true) => wanted.file.iter().map(|file| format!("{file}:")).collect::<String>() + line,
        (None, None, false) => written,
        _ => return Err(misuse(command)),
    };
    let target = match wanted.operands[..] {
        [on, kind, ref subject @ ..] if on.text == "on" => event(kind, subject, &mut state.engine, recorder)?,
        _ => place(&label, command, &state.engine)?,
    };
    wanted.make(target, label, state, recorder)
}

fn place(label: &str, command: &Command, engine: &Engine) -> Result<Target, Stop> {
    let (file, line) = label.rsplit_once(':').unwrap_or(("", label));
    if let Ok(line) = line.parse() {
        let selected =
            engine.look(|machine, scene| Some(scene.sources.locate(machine.selected_frame()?.call.site)?.name.into()));
        let file = Some(file.to_owned()).filter(|file| !file.is_empty()).or(selected);
        let file =
            file.ok_or_else(|| refusal(command, "a line needs its file", &format!("write `b main.m:{line}`")))?;
        return Ok(Target::Line { file, line });
    }
    let glob =
        label.strip_prefix("@selector(").and_then(|it| it.strip_suffix(')')).unwrap_or(label).trim_end_matches("()");
    if glob.contains(char::is_whitespace) && !glob.ends_with([']', '*']) {
        return Err(misuse(command));
    }
    Ok(match glob {
        "objc_exception_throw" => Target::Event(EventKind::Throw, None),
        "objc_msgSend" => Target::Event(EventKind::Send, None),
        "_objc_msgForward" => Target::Event(EventKind::Forward, None),
        _ => Target::Named { glob: glob.into(), reaches_library: is_in_library(glob) },
    })
}

/// Only a function's own name, or a method with one of the library's classes spelled out, reaches into the library.
fn is_in_library(glob: &str) -> bool {
    let Some((class, selector)) = glob.split_once('[').and_then(|(_, rest)| rest.split_once(' ')) else {
        return index().functions.contains_key(glob);
    };
    let selector = selector.trim_end_matches(']');
    index().classes.contains_key(class) && (selector.contains('*') || index().selectors.contains_key(selector))
}

fn event(
    kind: &Operand,
    subject: &[&Operand],
    engine: &mut Engine,
    recorder: &mut Recorder<'_>,
) -> Result<Target, Stop> {
    let unknown = || {
        let error = Diagnostic::error(kind.span, format!("there is no event `{}`", kind.text));
        error.with_help(format!("the events are {}", EventKind::WORDS.join(", ")))
    };
    let kind = EventKind::named(&kind.text).ok_or_else(unknown)?;
    let Some(span) = span_of(subject) else { return Ok(Target::Event(kind, None)) };
    let expr = engine.expression(span)?;
    let object = Id(value_of(expr, engine, recorder)?.word);
    let is_object = engine.look(|machine, _| {
        let rt = machine.rt;
        rt.is_class(object) || rt.peek_class(object).is_some() || rt.memory.is_freed(object)
    });
    match is_object {
        true => Ok(Target::Event(kind, Some(object))),
        false => Err(Diagnostic::error(span, "this is neither an object nor a class").into()),
    }
}

fn value_of(expr: Expr, engine: &mut Engine, recorder: &mut Recorder<'_>) -> Result<Value, Failure> {
    let span = expr.span;
    let value = engine.read_values(&[expr], recorder, async |_, _, values| Ok(values.first().cloned()))?;
    value.ok_or_else(|| vec![Diagnostic::error(span, "this has no value")].into())
}

pub fn set_watchpoint(state: &mut State, command: &Command, recorder: &mut Recorder<'_>) -> Result<(), Stop> {
    let wanted = Wanted::read(command)?;
    let (form, operands) = wanted.operands.split_first().ok_or_else(|| misuse(command))?;
    let span = span_of(operands).filter(|_| command.operands[0].text == "set").ok_or_else(|| misuse(command))?;
    let (engine, is_form) = (&mut state.engine, |word: &str| word.starts_with(&form.text));
    let expr = engine.expression(span)?;
    let (watched, ty) = match in_register(&expr, engine) {
        Some(local) if is_form("variable") => local,
        _ if is_form("variable") => in_memory(address_of(expr, engine), engine, recorder)?,
        _ if is_form("expression") => in_memory(expr, engine, recorder)?,
        _ => return Err(misuse(command)),
    };
    let label = engine.sources.text(span).to_owned();
    wanted.make(Target::Watch(watched, ty), label, state, recorder)
}

/// A local of the selected frame that has no address.
fn in_register(expr: &Expr, engine: &Engine) -> Option<(Watched, Type)> {
    let ExprKind::Name(name) = &expr.kind else { return None };
    let variable = engine.compiler().frame_variables().into_iter().rfind(|variable| variable.name == *name)?;
    let Residence::Register(register) = variable.residence else { return None };
    let frame = engine.look(|machine, _| machine.selected_frame())?;
    let body = engine.sources.fingerprint(FunctionScope::of(&frame.call.code.as_ref()?.0)?.body);
    Some((Watched::Register { thread: frame.thread, depth: frame.depth, body, register }, variable.ty))
}

/// A property stands for the ivar that backs it, if that has the usual name.
fn address_of(expr: Expr, engine: &mut Engine) -> Expr {
    let of = |kind| Expr {
        kind: ExprKind::Unary(UnaryOp::AddressOf, Box::new(Expr { kind, span: expr.span })),
        span: expr.span,
    };
    let as_written = of(expr.kind.clone());
    let ExprKind::Dot(object, Ident { name, span }) = &expr.kind else { return as_written };
    let ivar = of(ExprKind::Arrow(object.clone(), Ident { name: format!("_{name}").into(), span: *span }));
    if engine.type_of(&as_written).is_err() && engine.type_of(&ivar).is_ok() { ivar } else { as_written }
}

fn in_memory(pointer: Expr, engine: &mut Engine, recorder: &mut Recorder<'_>) -> Result<(Watched, Type), Stop> {
    let span = pointer.span;
    let Value { word, ty } = value_of(pointer, engine, recorder)?;
    let ty = ty.pointee().filter(|ty| !ty.is_void() && ty.size() > 0).cloned().unwrap_or(Type::SIZE);
    if ty.size() > MAX_WATCHED_BYTES {
        let message = format!("a watchpoint covers at most {MAX_WATCHED_BYTES} bytes: watch one element or field");
        return Err(Diagnostic::new(crate::syntax::Kind::Limit, span, message).into());
    }
    let memory = &engine.rt().memory;
    // Memory that has been freed can still be watched on the way back.
    if memory.peek(Address(word), 1).is_none() && !memory.is_freed(Address(word)) {
        return Err(
            Diagnostic::error(span, format!("there is no memory at {word:#x} to watch: is the object nil?")).into()
        );
    }
    Ok((Watched::Memory(Address(word)), ty))
}

/// What follows a new breakpoint's description, if no code has it, or more than one function does.
fn whereabouts(breakpoint: &Breakpoint, engine: &mut Engine) -> String {
    let is_in_library = matches!(breakpoint.target, Target::Named { reaches_library: true, .. });
    if !breakpoint.stands_on_code() || is_in_library || breakpoint.is_entry() || engine.compiler().has_unbuilt_code() {
        return String::new();
    }
    match engine.look(|machine, scene| count_places(breakpoint, machine, scene.sources)) {
        0 => " (none of your code matches yet)".into(),
        1 => String::new(),
        count => format!(" ({count} places)"),
    }
}

impl Breakpoint {
    fn described(&self, engine: &Engine) -> String {
        let condition = self.condition.as_ref().map(|it| format!(" if {}", engine.sources.text(it.span)));
        [self.label.as_str(), &condition.unwrap_or_default(), if self.is_temporary { ", once" } else { "" }].concat()
    }

    fn heading(&self) -> String {
        format!(
            "{} {}",
            if matches!(self.target, Target::Watch(..)) { "Watchpoint" } else { "Breakpoint" },
            self.number
        )
    }
}

impl Journal {
    /// Gives a new breakpoint its number, and says so.
    pub(super) fn numbered(
        &mut self,
        (breakpoint, line): (Breakpoint, String),
        recorder: &mut Recorder<'_>,
    ) -> Rc<Breakpoint> {
        if breakpoint.is_entry() {
            return Rc::new(breakpoint);
        }
        self.breakpoints_made += 1;
        let breakpoint = Breakpoint { number: self.breakpoints_made, ..breakpoint };
        recorder.say(&format!("{}: {}\n", breakpoint.heading(), visible(&line)));
        Rc::new(breakpoint)
    }
}

impl Session {
    /// `breakpoint list` and `breakpoint delete`.
    pub(in crate::session) fn manage_breakpoints(
        &mut self,
        command: &Command,
        recorder: &mut Recorder<'_>,
    ) -> Result<(), Stop> {
        match words(command)[..] {
            ["list"] => self.list_breakpoints(recorder),
            ["delete"] | ["delete", "-f" | "--force"] => {
                // `watchpoint delete` leaves the breakpoints.
                let is_kept = |it: &&Rc<Breakpoint>| {
                    &*command.word.name == "watchpoint" && !matches!(it.target, Target::Watch(..))
                };
                self.journal.breakpoints = self.journal.breakpoints.iter().filter(is_kept).cloned().collect();
            }
            ["delete", ref numbers @ ..] => {
                let breakpoints = &mut self.journal.breakpoints;
                let is_known = |number: &str| number.parse().is_ok_and(|number| breakpoints.get(number).is_some());
                if let Some(unknown) = numbers.iter().find(|number| !is_known(number)) {
                    return Err(refusal(
                        command,
                        format!("there is no breakpoint {unknown}"),
                        "`breakpoint list` has their numbers",
                    ));
                }
                numbers.iter().flat_map(|number| number.parse()).for_each(|number| breakpoints.remove(number));
            }
            _ => return Err(misuse(command)),
        }
        Ok(())
    }

    fn list_breakpoints(&self, recorder: &mut Recorder<'_>) {
        if self.journal.breakpoints.is_empty() {
            recorder.say("There are no breakpoints or watchpoints.\n");
        }
        let mut stops = FxHashMap::<u32, usize>::default();
        for entry in &self.journal.timeline {
            if let Some(End::Hit { number, .. }) = entry.debugging.leg.end {
                *stops.entry(number).or_default() += 1;
            }
        }
        for breakpoint in self.journal.breakpoints.iter() {
            let stops = crate::inspect::counted(stops.get(&breakpoint.number).copied().unwrap_or(0), "stop");
            let described = breakpoint.described(&self.state.engine);
            recorder.say(&format!("{}: {} ({stops})\n", breakpoint.heading(), visible(&described)));
        }
    }
}
