//! Sends and method bodies that many library classes share.

use super::class_named;
use crate::runtime::{Address, CallArguments, CallResult, Class, Flow, Id, NIL, WordValue, Words};
use crate::vm::{Machine, Reply};

pub fn itself(_: &mut Machine<'_>, this: Id) -> Flow<Id> {
    Ok(this)
}

pub fn nothing(_: &mut Machine<'_>) -> Flow<()> {
    Ok(())
}

pub fn nil(_: &mut Machine<'_>) -> Flow<Id> {
    Ok(NIL)
}

pub fn yes(_: &mut Machine<'_>) -> Flow<bool> {
    Ok(true)
}

pub fn no(_: &mut Machine<'_>) -> Flow<bool> {
    Ok(false)
}

/// `-copyWithZone:` of an object that cannot change.
pub fn retained_self(m: &mut Machine<'_>, this: Id) -> Reply<Id> {
    m.retain(this)
}

/// `[super selector…]`, written in an instance method of the library's `class`.
pub fn send_super<T: CallResult>(
    m: &mut Machine<'_>,
    class: &'static str,
    receiver: Id,
    selector: &str,
    arguments: impl CallArguments,
) -> Reply<T> {
    Reply::attempt(|| {
        let superclass = m.rt.superclass(class_named(m, class)?)?;
        Ok(m.send_from(superclass, receiver, m.rt.selector(selector)?, arguments))
    })
}

/// Sends with the lookup starting at the library's `class`, for a method that several subclasses share.
pub fn send_from<T: CallResult>(
    m: &mut Machine<'_>,
    receiver: Id,
    class: &'static str,
    selector: &str,
    arguments: impl CallArguments,
) -> Reply<T> {
    Reply::attempt(|| {
        let class = class_named(m, class)?;
        Ok(m.send_from(class, receiver, m.rt.selector(selector)?, arguments))
    })
}

/// `[[class alloc] initializer…]`.
pub async fn alloc_init(
    m: &mut Machine<'_>,
    class: Class,
    initializer: &str,
    arguments: impl CallArguments,
) -> Flow<Id> {
    let object = m.alloc(class).await?;
    m.send(object, initializer, arguments).await
}

/// A convenience constructor: hands its arguments to `initializer`, and autoreleases the result.
pub fn convenience(
    m: &mut Machine<'_>,
    class: Class,
    initializer: &'static str,
    arguments: impl CallArguments,
) -> Reply<Id> {
    construct_autoreleased(m, class, initializer, arguments.after([]))
}

fn construct_autoreleased(m: &mut Machine<'_>, class: Class, initializer: &'static str, words: Words) -> Reply<Id> {
    m.task(async move |m| {
        let object = alloc_init(m, class, initializer, &words[..]).await?;
        m.autorelease(object).await
    })
}

/// `-isEqual:` as collections ask it: identical objects are equal without being asked.
pub fn are_equal(m: &mut Machine<'_>, one: Id, other: Id) -> Reply<bool> {
    if one == other { m.check_interrupt().map(|()| true).into() } else { m.send_for(one, "isEqual:", other) }
}

/// Stores through an out-parameter that may be NULL.
pub fn store_out(m: &Machine<'_>, address: Address, value: impl WordValue) -> Flow<()> {
    if address.is_null() { Ok(()) } else { m.rt.memory.store_word(address, value) }
}
