//! Sends and method bodies that many library classes share.

use super::{autorelease, class_named, retain};
use crate::interp::{Arguments, Machine};
use crate::library::system_class;
use crate::runtime::{Class, Flow, Id, Word};

pub fn itself(_: &mut Machine<'_>, a: &Arguments<'_>) -> Flow<Word> {
    Ok(a[0])
}

pub fn nothing(_: &mut Machine<'_>, _: &Arguments<'_>) -> Flow<Word> {
    Ok(0)
}

/// `-copyWithZone:` of an object that cannot change.
pub fn retained_self(m: &mut Machine<'_>, a: &Arguments<'_>) -> Flow<Word> {
    retain(m, a[0])
}

/// Sends with the lookup starting at a library class, as a send to `super` does.
pub fn send_from(
    m: &mut Machine<'_>,
    receiver: Id,
    class: &'static str,
    selector: &str,
    arguments: &[Word],
) -> Flow<Word> {
    let class = class_named(m, class)?;
    send_from_class(m, class, receiver, selector, arguments)
}

/// `[super selector…]`, written in a method of `class`.
pub fn send_super(m: &mut Machine<'_>, class: &str, receiver: Id, selector: &str, arguments: &[Word]) -> Flow<Word> {
    let superclass = m.rt.superclass(system_class(m, class)?)?;
    send_from_class(m, superclass, receiver, selector, arguments)
}

fn send_from_class(m: &mut Machine<'_>, class: Class, receiver: Id, selector: &str, arguments: &[Word]) -> Flow<Word> {
    let selector = m.rt.selector(selector)?;
    let imp = m.rt.lookup_from(m, receiver, class, selector)?;
    m.call(imp, &[&[receiver, selector], arguments].concat())
}

/// `[[class alloc] initializer…]`.
pub fn alloc_init(m: &mut Machine<'_>, class: Class, initializer: &str, arguments: &[Word]) -> Flow<Id> {
    let object = m.rt.alloc(m, class)?;
    m.send(object, initializer, arguments)
}

/// A convenience constructor: hands its arguments to `initializer`, and autoreleases the result.
pub fn convenience(m: &mut Machine<'_>, a: &Arguments<'_>, initializer: &str) -> Flow<Id> {
    let object = alloc_init(m, a[0], initializer, a.rest(2))?;
    autorelease(m, object)
}

/// `-isEqual:` as collections ask it: identical objects are equal without being asked.
pub fn are_equal(m: &mut Machine<'_>, one: Id, other: Id) -> Flow<bool> {
    m.check_interrupt()?;
    Ok(one == other || is_yes(m.send(one, "isEqual:", &[other])?))
}

pub fn is_yes(word: Word) -> bool {
    word as u8 != 0
}

/// Stores through an out-parameter that may be NULL.
pub fn store_out(m: &Machine<'_>, address: Word, value: Word) -> Flow<()> {
    if address == 0 { Ok(()) } else { m.rt.memory.store_word(address, value) }
}
