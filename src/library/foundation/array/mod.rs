//! How the rest of the library reads and makes arrays. Each slot of a concrete array holds one retain.

pub(super) mod concrete;
pub(super) mod immutable;
pub(super) mod mutable;

use super::buffer::{Buffer, bytes_of, words_of};
use super::cluster::{complain, complain_as, immortal, require_collection, shared};
use super::exception::RANGE;
use super::literal::constant_list;
use super::range::Range;
use crate::interp::Machine;
use crate::library::libc::checked_length;
use crate::library::support::{autorelease, instantiate, private_class, retain};
use crate::runtime::{Address, Fault, Flow, Id, NIL, Word};

const EMPTY: &str = "__NSArray0";
const SINGLE: &str = "__NSSingleObjectArrayI";
const IMMUTABLE: &str = "__NSArrayI";
const FROZEN: &str = "__NSFrozenArrayM";
const CONSTANT: &str = "NSConstantArray";
const MUTABLE: &str = "__NSArrayM";

fn buffer(owner: Id) -> Buffer {
    Buffer { owner, size: 8 }
}

fn is_concrete(m: &Machine<'_>, array: Id) -> bool {
    matches!(private_class(m, array), EMPTY | SINGLE | IMMUTABLE | FROZEN | CONSTANT | MUTABLE)
}

pub fn count(m: &mut Machine<'_>, array: Id) -> Flow<u64> {
    if is_concrete(m, array) { buffer(array).count(m) } else { m.send(array, "count", &[]) }
}

/// The element at an index that is known to be in bounds.
pub fn element(m: &mut Machine<'_>, array: Id, index: u64) -> Flow<Id> {
    if is_concrete(m, array) { buffer(array).get(m, index) } else { m.send(array, "objectAtIndex:", &[index]) }
}

/// Not retained. Nil reads as empty.
pub fn elements(m: &mut Machine<'_>, array: Id) -> Flow<Vec<Id>> {
    if is_concrete(m, array) {
        return Ok(words_of(&buffer(array).all_bytes(m)?));
    }
    (0..checked_length(count(m, array)?)? as u64).map(|index| element(m, array, index)).collect()
}

pub fn new(m: &mut Machine<'_>, elements: &[Id]) -> Flow<Id> {
    let array = create(m, elements, false)?;
    autorelease(m, array)
}

/// An array that the caller owns.
pub fn create(m: &mut Machine<'_>, elements: &[Id], is_mutable: bool) -> Flow<Id> {
    match elements.len() {
        _ if is_mutable => create_as(m, MUTABLE, elements),
        0 => shared(m, EMPTY, 0),
        1 => create_as(m, SINGLE, elements),
        _ => create_as(m, IMMUTABLE, elements),
    }
}

/// The object for a literal whose elements are all constant.
pub(super) fn constant(m: &mut Machine<'_>, elements: &[Id]) -> Flow<Id> {
    if elements.is_empty() {
        return shared(m, EMPTY, 0);
    }
    immortal(m, CONSTANT, &[constant_list(m, elements)?, elements.len() as Word])
}

fn create_as(m: &mut Machine<'_>, class: &'static str, elements: &[Id]) -> Flow<Id> {
    let array = instantiate(m, class, &[])?;
    let retained = elements.iter().map(|&element| retain(m, element)).collect::<Flow<Vec<_>>>()?;
    buffer(array).splice(m, 0, 0, &bytes_of(&retained)).map(|()| array)
}

/// These objects as a C array that lasts as long as the current pool, and its length.
pub fn snapshot(m: &mut Machine<'_>, objects: &[Id]) -> Flow<(Address, u64)> {
    Ok((buffer(new(m, objects)?).address(m, 0)?, objects.len() as u64))
}

/// The objects of a list like `a, b, nil`.
pub fn until_nil(words: &[Word]) -> Flow<&[Id]> {
    let end = words.iter().position(|&word| word == NIL);
    let problem = || Fault::Undefined("a list of objects does not end with nil".into()).into();
    end.map(|end| &words[..end]).ok_or_else(problem)
}

fn bounds(m: &Machine<'_>, array: Id, count: u64) -> String {
    match count {
        0 if private_class(m, array) == EMPTY => "bounds for empty NSArray".into(),
        0 => "bounds for empty array".into(),
        _ => format!("bounds [0 .. {}]", count - 1),
    }
}

/// Raises unless `index` is below the count plus `slack`.
pub(super) fn check_index(m: &mut Machine<'_>, array: Id, selector: &str, index: u64, slack: u64) -> Flow<()> {
    let count = count(m, array)?;
    if index < count.saturating_add(slack) {
        return Ok(());
    }
    complain(m, RANGE, array, selector, &format!("index {index} beyond {}", bounds(m, array, count)))
}

/// Raises unless the last of these ascending indexes is in bounds. `method` is like `NSArray count`.
fn check_indexes(m: &mut Machine<'_>, array: Id, method: &str, indexes: &[u64]) -> Flow<()> {
    let count = count(m, array)?;
    let Some(last) = indexes.last().filter(|&&last| last >= count) else { return Ok(()) };
    complain_as(m, RANGE, method, &format!("index {last} in index set beyond {}", bounds(m, NIL, count)))
}

/// `method` is like `NSArray subarrayWithRange:`.
fn check_range(m: &mut Machine<'_>, array: Id, method: &str, range: Address) -> Flow<Range> {
    let (range, count) = (Range::at(m, range)?, count(m, array)?);
    if range.fits(count) {
        return Ok(range);
    }
    complain_as(m, RANGE, method, &format!("range {range} extends beyond {}", bounds(m, NIL, count)))
}

/// The elements of an argument that must be an array or nil.
pub(super) fn argument(m: &mut Machine<'_>, method: &str, array: Id) -> Flow<Vec<Id>> {
    require_collection(m, method, array, "NSArray").and_then(|array| elements(m, array))
}
