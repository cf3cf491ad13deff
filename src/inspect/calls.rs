//! `trace --calls`: the calls alone, each with its arguments and its result.
//!
//! An argument may be freed or changed before the story is told, so the log keeps what each value was at the time.

use std::cell::Cell;

use rustc_hash::FxHashMap;

use super::names::{function_label, is_method};
use super::story::glob_matches;
use super::{Cut, Inspector, Step, StepKind, Thing, ThingKind};
use crate::code::{Scalar, Signature, Slot};
use crate::compile::Type;
use crate::compile::decode::{Encoded, Form};
use crate::library::index::index;
use crate::runtime::{Address, Class, Id, Sel, ThreadId, Word};
use crate::text::{Meaning, Text, text};
use crate::vm::{CallEvent, Counterparts, Machine, Table};

/// How many calls one log keeps. Later ones are only counted.
const MAX_CALLS: usize = 20_000;
/// A longer C string is shown by its address.
const MAX_TEXT: usize = 80;
/// How many members of a struct are shown.
const MAX_MEMBERS: usize = 16;
/// The library's functions that the compiler calls unasked, for ARC, blocks and accessors.
const IMPLICIT_PREFIXES: [&str; 3] = ["objc_", "objcrt_", "_"];
/// Those among them that stand for something that the user wrote.
const WRITTEN_PARTS: [&str; 4] = ["objc_opt_", "objc_alloc", "Associated", "ByHand"];
/// The runtime sends these for itself, and the library's own versions tell nothing.
const ROUTINE_METHODS: [&str; 4] = [" dealloc]", " initialize]", " resolveInstanceMethod:]", " resolveClassMethod:]"];

#[derive(Default)]
pub struct CallLog {
    calls: Vec<Call>,
    /// Each thread's calls in progress, the innermost last.
    open: FxHashMap<ThreadId, Vec<OpenCall>>,
    dropped: usize,
}

struct Call {
    thread: ThreadId,
    depth: usize,
    name: String,
    /// For a method, the receiver and the selector that reached it.
    message: Option<(Value, Word)>,
    arguments: Vec<Value>,
    ending: Ending,
}

enum Ending {
    Nothing,
    Returned(Value),
    Unwound,
    SentToNil,
}

struct OpenCall {
    /// Its place in the log, unless it is not shown.
    index: Option<usize>,
    is_library: bool,
    /// How many shown calls enclose whatever it calls.
    inner_depth: usize,
    result: Slot,
    result_encoding: Option<String>,
}

enum Value {
    Text(Text),
    Object { word: Word, class: Class, summary: Option<String> },
    Pointer(Word),
}

/// The log of the input that is running. It is empty between inputs.
#[derive(Default)]
struct OpenLog(Cell<CallLog>);

impl Table for OpenLog {
    fn fork(&self, _: &mut Counterparts) -> Option<Self> {
        Some(Self::default())
    }
}

impl CallLog {
    pub fn start(machine: &Machine<'_>) {
        machine.set_call_observer(Some(observe));
    }

    pub fn finish(machine: &Machine<'_>) -> Self {
        machine.set_call_observer(None);
        machine.peek_state::<OpenLog>().map(|log| log.0.take()).unwrap_or_default()
    }

    fn add(&mut self, call: impl FnOnce() -> Call) -> Option<usize> {
        if self.calls.len() == MAX_CALLS {
            self.dropped += 1;
            return None;
        }
        self.calls.push(call());
        Some(self.calls.len() - 1)
    }
}

fn observe(machine: &mut Machine<'_>, event: &CallEvent<'_>) {
    let mut log = machine.state::<OpenLog>().0.take();
    let thread = machine.current_thread();
    let mut open = log.open.remove(&thread).unwrap_or_default();
    let (depth, caller_is_library) = open.last().map_or((0, false), |open| (open.inner_depth, open.is_library));
    match *event {
        CallEvent::Entered { name, signature, words, is_library } => {
            let is_shown = signature.is_some() && is_worth_showing(name, is_library, caller_is_library);
            let encodings = if is_shown && is_method(name) { method_encodings(machine, words) } else { Vec::new() };
            let shown = signature.filter(|_| is_shown);
            let index = shown.and_then(|it| log.add(|| entered(machine, depth, name, it, words, &encodings)));
            open.push(OpenCall {
                index,
                // `objc_msgSend` only passes a call on, so its callee belongs to its caller.
                is_library: if signature.is_some() { is_library } else { caller_is_library },
                inner_depth: depth + usize::from(is_shown),
                result: signature.map(|it| it.result).unwrap_or_default(),
                result_encoding: encodings.into_iter().next(),
            });
        }
        CallEvent::Left(word) => {
            if let Some(OpenCall { index: Some(index), result, result_encoding, .. }) = open.pop() {
                log.calls[index].ending = match word {
                    None => Ending::Unwound,
                    Some(_) if result == Slot::Void => Ending::Nothing,
                    Some(word) => Ending::Returned(value(machine, word, result, result_encoding.as_deref())),
                };
            }
        }
        CallEvent::SentToNil(selector) => {
            let name = format!("[nil {}]", machine.rt.selector_name(selector));
            log.add(|| Call { thread, depth, name, message: None, arguments: Vec::new(), ending: Ending::SentToNil });
        }
    }
    log.open.insert(thread, open);
    machine.state::<OpenLog>().0.set(log);
}

/// The user's own code, and what it asks of the library in so many words.
fn is_worth_showing(name: &str, is_library: bool, caller_is_library: bool) -> bool {
    if !is_library {
        let is_generated =
            name.contains(" .cxx_") || name.contains("_helper_block_") || name.starts_with("__Block_byref_");
        return !is_generated && name != "input";
    }
    let is_implicit = IMPLICIT_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
        && !WRITTEN_PARTS.iter().any(|part| name.contains(part))
        && !name.starts_with("_NSSet");
    !caller_is_library && !is_implicit && !ROUTINE_METHODS.iter().any(|ending| name.ends_with(ending))
}

/// The encodings of a method's result and then of each parameter. Empty if the receiver has no such method.
fn method_encodings(machine: &Machine<'_>, words: &[Word]) -> Vec<String> {
    let rt = machine.rt;
    let find = || {
        let (_, method) = rt.find_method(rt.peek_class(Id(*words.first()?))?, Sel(*words.get(1)?)).ok()??;
        let types = rt.memory.text(method.types).ok()?;
        Some(Encoded::list(&types)?.iter().map(|encoded| encoded.text.to_string()).collect())
    };
    find().unwrap_or_default()
}

fn entered(
    machine: &Machine<'_>,
    depth: usize,
    name: &str,
    signature: &Signature,
    words: &[Word],
    encodings: &[String],
) -> Call {
    let parameters = signature.parameters.iter().zip(words).enumerate();
    let mut values = parameters
        .map(|(index, (&slot, &word))| value(machine, word, slot, encodings.get(index + 1).map(String::as_str)));
    let message = words.get(1).filter(|_| is_method(name)).and_then(|&selector| {
        let receiver = values.next()?;
        values.next().map(|_| (receiver, selector))
    });
    // A block's first parameter is the block itself.
    let mut arguments: Vec<_> = values.skip(usize::from(name.contains("_block_invoke"))).collect();
    arguments.extend(signature.fixed.map(|_| Value::Text("…".into())));
    let (thread, name) = (machine.current_thread(), super::names::plain_function_name(name));
    Call { thread, depth, name, message, arguments, ending: Ending::Nothing }
}

/// The slot says how the word was passed. A method's encoding, if it agrees, says more.
fn value(machine: &Machine<'_>, word: Word, slot: Slot, encoding: Option<&str>) -> Value {
    let encoded =
        encoding.and_then(Encoded::first).map(|(encoded, _)| encoded).filter(|it| it.slot(machine.rt.profile) == slot);
    let class = machine.rt.peek_class(Id(word));
    let is_address = word > u32::MAX.into();
    match (slot, encoded.as_ref().map(|encoded| &encoded.form)) {
        (Slot::Struct { .. }, _) => {
            Value::Text(encoded.and_then(|it| stored(machine, word, &it)).unwrap_or_else(|| "{…}".into()).into())
        }
        (_, Some(Form::Object(_) | Form::Block | Form::Simple('#'))) => object(machine, word, class),
        (_, Some(Form::Pointer(_) | Form::Simple('*' | ':'))) => pointer(machine, word),
        (Slot::POINTER, None) if is_address && class.is_some() => object(machine, word, class),
        (Slot::POINTER, None) if is_address => pointer(machine, word),
        (_, Some(Form::Simple('B'))) => Value::Text(if word as u8 == 0 { "NO" } else { "YES" }.into()),
        (Slot::Scalar(scalar), _) => Value::Text(number(scalar, word).into()),
        (Slot::Void, _) => Value::Text(Text::default()),
    }
}

fn pointer(machine: &Machine<'_>, word: Word) -> Value {
    let is_readable =
        |text: &String| text.len() > 1 && text.len() <= MAX_TEXT && !text.trim().contains(char::is_control);
    match machine.rt.memory.c_string(Address(word)).ok().and_then(|bytes| String::from_utf8(bytes).ok()) {
        _ if machine.rt.is_selector(Sel(word)) => {
            Value::Text(text!("@selector({})", machine.rt.selector_name(Sel(word))))
        }
        Some(text) if is_readable(&text) => Value::Text(Meaning::Literal.tag(format_args!("{text:?}"))),
        _ => Value::Pointer(word),
    }
}

fn object(machine: &Machine<'_>, word: Word, class: Option<Class>) -> Value {
    let rt = machine.rt;
    let class = class.filter(|_| !rt.is_class(Address(word))).unwrap_or(Class::NIL);
    let ancestry = if class.is_nil() { Default::default() } else { rt.ancestry(class).unwrap_or_default() };
    let is_system = |class: &Class| rt.class_origin(*class) == Some(crate::runtime::ClassOrigin::System);
    let entries = ancestry.into_iter().filter(is_system).filter_map(|it| index().classes.get(&*rt.class_name(it)));
    let summary = entries.flat_map(|it| &it.parts).find_map(|entry| entry.summary?(machine, Id(word)));
    Value::Object { word, class, summary }
}

fn number(scalar: Scalar, word: Word) -> String {
    match scalar {
        Scalar::F32 => (f64::from_bits(word) as f32).to_string(),
        Scalar::F64 => super::values::float(f64::from_bits(word)),
        _ if scalar.is_signed() => (scalar.narrow(word) as i64).to_string(),
        _ => scalar.narrow(word).to_string(),
    }
}

/// A struct of numbers, as `{1, 2}`. An encoding is nested only to a fixed depth.
fn stored(machine: &Machine<'_>, address: Word, encoded: &Encoded<'_>) -> Option<String> {
    let Form::Record { is_union: false, fields, .. } = &encoded.form else {
        let scalar = encoded.scalar()?;
        return Some(number(scalar, scalar.loaded(machine.rt.memory.peek(Address(address), scalar.size())?)));
    };
    let (mut offset, mut members) = (0_u64, Vec::new());
    for (_, field) in fields.iter().take(MAX_MEMBERS) {
        let (size, alignment) = field.size_and_alignment(machine.rt.profile);
        offset = offset.checked_next_multiple_of(alignment)?;
        members.push(stored(machine, address.wrapping_add(offset), field)?);
        offset = offset.checked_add(size)?;
    }
    members.extend((fields.len() > MAX_MEMBERS).then(|| "…".into()));
    Some(format!("{{{}}}", members.join(", ")))
}

impl Inspector<'_, '_> {
    /// With a glob, only the calls that match it, and those inside them.
    pub fn calls(&self, log: &CallLog, glob: Option<&str>) -> Cut<Step> {
        let mut matched_depths: FxHashMap<ThreadId, Option<usize>> = FxHashMap::default();
        let selected = log.calls.iter().filter_map(|call| {
            let matched_depth = matched_depths.entry(call.thread).or_default();
            matched_depth.take_if(|depth| call.depth <= *depth);
            if matched_depth.is_none() && glob.is_none_or(|glob| self.call_matches(call, glob)) {
                *matched_depth = Some(call.depth);
            }
            Some((call.depth - (*matched_depth)?, call))
        });
        let mut steps = Cut::of(selected, self.long_limit(), |(depth, call)| {
            let kind = if matches!(call.ending, Ending::SentToNil) { StepKind::Miss } else { StepKind::Call };
            Step { depth, kind, text: self.call_text(call), thread: Some(call.thread.0) }
        });
        if log.dropped > 0 {
            let text = text!("{} later calls were not recorded", log.dropped);
            steps.items.push(Step::new(0, StepKind::Miss, text));
        }
        steps.without_lone_lane()
    }

    fn call_matches(&self, call: &Call, glob: &str) -> bool {
        glob_matches(glob, &call.name)
            || call.message.as_ref().is_some_and(|(receiver, selector)| {
                let Value::Object { word, class, .. } = *receiver else { return false };
                let class = if class.is_nil() { self.isa_link(Id(word)) } else { class };
                self.message_matches(glob, class, &self.rt.selector_name(Sel(*selector)))
            })
    }

    /// `[d add:1 to:2] → 3`, with the method that ran if that is not the one that the message seems to name.
    fn call_text(&self, call: &Call) -> Text {
        let arguments: Vec<_> = call.arguments.iter().map(|value| self.value_text(value)).collect();
        let (written, method) = match (&call.message, &call.ending) {
            (_, Ending::SentToNil) => (function_label(&call.name), None),
            (None, _) => (text!("{}({})", function_label(&call.name), Text::join(&arguments, ", ")), None),
            (Some((receiver, selector)), _) => {
                let selector = self.rt.selector_name(Sel(*selector));
                let expected = match *receiver {
                    Value::Object { word, class: Class::NIL, .. } => {
                        self.send_label(self.isa_link(Id(word)), &selector)
                    }
                    Value::Object { class, .. } if !self.is_system(class) => self.send_label(class, &selector),
                    _ if call.name.ends_with(&format!(" {selector}]")) && !call.name.contains('(') => {
                        Text::of(&call.name)
                    }
                    _ => Text::default(),
                };
                let written = text!("[{} {}]", self.value_text(receiver), with_arguments(&selector, &arguments));
                (written, (*expected != call.name).then(|| text!("  (runs {})", function_label(&call.name))))
            }
        };
        let ending = match &call.ending {
            Ending::Nothing => Text::default(),
            Ending::Returned(value) => text!(" → {}", self.value_text(value)),
            Ending::Unwound => " did not return".into(),
            Ending::SentToNil => " does nothing".into(),
        };
        written + &ending + &method.unwrap_or_default()
    }

    fn value_text(&self, value: &Value) -> Text {
        match value {
            Value::Text(text) => text.clone(),
            Value::Object { word, class: Class::NIL, .. } => self.thing(*word).brief(),
            Value::Object { word, class, summary } => {
                let (summary, now) = (summary.as_ref().map(|it| self.excerpt(it)), self.thing_of_class(*word, *class));
                Thing { kind: ThingKind::Instance, summary, ..now }.brief()
            }
            Value::Pointer(word) => self.scalar(*word, &Type::VOID.pointer(), None),
        }
    }
}

/// `add:to:` and its arguments as `add:1 to:2`.
fn with_arguments(selector: &str, arguments: &[Text]) -> Text {
    let mut arguments = arguments.iter();
    let part = |keyword: &str| {
        let argument = if keyword.ends_with(':') { arguments.next() } else { None };
        text!("{keyword}{}", argument.cloned().unwrap_or_default())
    };
    let written = Text::join(selector.split_inclusive(':').map(part), " ");
    arguments.fold(written, |written, extra| text!("{written}, {extra}"))
}
