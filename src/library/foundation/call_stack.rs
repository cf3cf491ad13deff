//! Call stacks as arrays, for NSThread and NSException.
//!
//! A function has one address here and no length, so a frame's return address is its function's, at offset 0.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::exception::is_exception;
use super::{array, number, string};
use crate::library::entry::{Entry, Kind};
use crate::library::index::index;
use crate::library::objc;
use crate::runtime::{Fault, Flow, Id, Imp, NIL};
use crate::vm::{BacktraceFrame, Machine};

const PROGRAM: &str = "objcrt";
const FOUNDATION: &str = "Foundation";
const RUNTIME: &str = "libobjc.A.dylib";
/// Where an executable starts. It stands for code with no address of its own, such as a line typed at the prompt.
const PROGRAM_START: Imp = Imp(0x1_0000_0000);

/// The stack that each live exception was first thrown from.
///
/// It is kept outside the simulated memory, so that throwing sends no more messages and moves no address.
#[derive(Clone, Default)]
struct RecordedStacks(FxHashMap<Id, Rc<[BacktraceFrame]>>);

/// Where a frame's code lies.
struct Location {
    image: &'static str,
    address: Imp,
}

/// `+[NSThread callStackSymbols]`, which leaves out its own frame.
pub async fn call_stack(m: &mut Machine<'_>) -> Flow<Id> {
    let frames = m.call_stack().await?;
    symbols(m, frames.get(1..).unwrap_or_default()).await
}

/// `+[NSThread callStackReturnAddresses]`, which leaves out its own frame.
pub async fn call_stack_return_addresses(m: &mut Machine<'_>) -> Flow<Id> {
    let frames = m.call_stack().await?;
    return_addresses(m, frames.get(1..).unwrap_or_default()).await
}

/// Remembers the live frames for an object that is being thrown, if it is an NSException and has none yet.
pub async fn record_call_stack(m: &mut Machine<'_>, exception: Id) -> Flow<()> {
    if is_exception(m, exception) && thrown_from(m, exception).is_none() {
        let frames = m.call_stack().await?;
        m.state::<RecordedStacks>().0.insert(exception, frames.into());
    }
    Ok(())
}

pub fn forget_call_stack(m: &mut Machine<'_>, exception: Id) {
    m.state::<RecordedStacks>().0.remove(&exception);
}

/// `-[NSException callStackSymbols]`, which is nil until the exception is thrown.
pub async fn recorded_symbols(m: &mut Machine<'_>, exception: Id) -> Flow<Id> {
    let Some(frames) = thrown_from(m, exception) else { return Ok(NIL) };
    symbols(m, &frames).await
}

/// `-[NSException callStackReturnAddresses]`, which is nil until the exception is thrown.
pub async fn recorded_return_addresses(m: &mut Machine<'_>, exception: Id) -> Flow<Id> {
    let Some(frames) = thrown_from(m, exception) else { return Ok(NIL) };
    return_addresses(m, &frames).await
}

/// The frames that were live when an exception was first thrown.
pub fn thrown_from(m: &Machine<'_>, exception: Id) -> Option<Rc<[BacktraceFrame]>> {
    m.peek_state::<RecordedStacks>()?.0.get(&exception).cloned()
}

/// The frames in the columns of `backtrace_symbols`.
async fn symbols(m: &mut Machine<'_>, frames: &[BacktraceFrame]) -> Flow<Id> {
    let mut lines = Vec::with_capacity(frames.len());
    for (depth, BacktraceFrame { function, .. }) in frames.iter().enumerate() {
        let Location { image, address } = locate(m, function);
        lines.push(string::new(m, &format!("{depth:<4}{image:<36}{address:#018x} {function} + 0")).await?);
    }
    array::new(m, &lines).await
}

async fn return_addresses(m: &mut Machine<'_>, frames: &[BacktraceFrame]) -> Flow<Id> {
    let mut addresses = Vec::with_capacity(frames.len());
    for frame in frames {
        let address = locate(m, &frame.function).address;
        addresses.push(number::unsigned(m, address.0).await?);
    }
    array::new(m, &addresses).await
}

fn locate(m: &mut Machine<'_>, name: &str) -> Location {
    if let Some((address, _)) = m.functions().filter(|(_, function)| &*function.name == name).last() {
        return Location { image: PROGRAM, address };
    }
    locate_in_library(m, name).unwrap_or(Location { image: PROGRAM, address: PROGRAM_START })
}

fn locate_in_library(m: &mut Machine<'_>, name: &str) -> Option<Location> {
    let (entry, number) = index().functions.get(name).copied().or_else(|| library_method(name))?;
    // A function that has had a frame is linked already, so there is never one to make.
    let address =
        m.library_function(number, || Err(Fault::Undefined(format!("`{name}` is not linked")).into())).ok()?;
    let mut runtime_entries = objc::MODULES.iter().flat_map(|module| module.entries);
    let is_runtime = runtime_entries.any(|other| other.declaration == entry.declaration);
    Some(Location { image: if is_runtime { RUNTIME } else { FOUNDATION }, address })
}

/// The interface or category that has a method like `-[NSArray count]`, and the number that places the method's code.
fn library_method(name: &str) -> Option<(&'static Entry, u32)> {
    let (sign, bracketed) = name.strip_suffix(']')?.split_once('[')?;
    let (class, selector) = bracketed.split_once(' ')?;
    let class = index().classes.get(class)?;
    let found = class.methods.iter().find(|it| it.selector == selector && it.is_class_method() == (sign == "+"))?;
    let has_method = |part: &&Entry| match part.kind {
        Kind::Class(methods) => methods.iter().any(|method| method.declaration == found.method.declaration),
        _ => false,
    };
    Some((class.parts.iter().copied().find(has_method)?, found.number))
}
