//! How the rest of the library reads and makes arrays. Each slot of a concrete array holds one retain.

pub(super) mod concrete;
pub(super) mod immutable;
pub(super) mod mutable;

pub use concrete::{insert_privately, remove as remove_privately};

use super::buffer::{Buffer, bytes_of, words_of};
use super::cluster::{complain, complain_as, immortal, require_collection, shared};
use super::exception::RANGE;
use super::literal::constant_list;
use super::range::Range;
use crate::library::libc::checked_length;
use crate::library::support::{instantiate, private_class, retain_all};
use crate::runtime::{Address, Fault, Flow, Id, NIL, Word};
use crate::vm::{Machine, Reply};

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

pub fn count(m: &mut Machine<'_>, array: Id) -> Reply<u64> {
    if is_concrete(m, array) { buffer(array).count(m).into() } else { m.send_for(array, "count", ()) }
}

/// The element at an index that is known to be in bounds.
pub fn element(m: &mut Machine<'_>, array: Id, index: u64) -> Reply<Id> {
    if is_concrete(m, array) { buffer(array).get(m, index).into() } else { m.send(array, "objectAtIndex:", index) }
}

/// Where this very object is in a concrete array. The search starts at both ends, where most changes are made.
pub fn position(m: &Machine<'_>, array: Id, object: Id) -> Flow<Option<u64>> {
    let count = buffer(array).count(m)?;
    let mut indexes = (0..count.div_ceil(2)).flat_map(|index| [index, count - 1 - index]);
    let test = |index| buffer(array).get(m, index).map(|element: Id| (element == object).then_some(index));
    indexes.find_map(|index| test(index).transpose()).transpose()
}

/// Where a concrete array keeps its elements, and how many they are.
pub fn slots(m: &Machine<'_>, array: Id) -> Flow<(Address, u64)> {
    Ok((buffer(array).address(m, 0)?, buffer(array).count(m)?))
}

/// Not retained. Nil reads as empty.
pub async fn elements(m: &mut Machine<'_>, array: Id) -> Flow<Vec<Id>> {
    if is_concrete(m, array) {
        return Ok(words_of(&buffer(array).all_bytes(m)?));
    }
    let count = checked_length(count(m, array).await?)?;
    elements_at(m, array, 0..count as u64).await
}

async fn elements_at(m: &mut Machine<'_>, array: Id, indexes: impl IntoIterator<Item = u64>) -> Flow<Vec<Id>> {
    let mut elements = Vec::new();
    for index in indexes {
        elements.push(element(m, array, index).await?);
    }
    Ok(elements)
}

pub async fn new(m: &mut Machine<'_>, elements: &[Id]) -> Flow<Id> {
    let array = create(m, elements, false).await?;
    m.autorelease(array).await
}

/// An array that the caller owns.
pub async fn create(m: &mut Machine<'_>, elements: &[Id], is_mutable: bool) -> Flow<Id> {
    match elements.len() {
        _ if is_mutable => create_as(m, MUTABLE, elements).await,
        0 => shared(m, EMPTY, 0),
        1 => create_as(m, SINGLE, elements).await,
        _ => create_as(m, IMMUTABLE, elements).await,
    }
}

/// The object for a literal whose elements are all constant.
pub(super) fn constant(m: &mut Machine<'_>, elements: &[Id]) -> Flow<Id> {
    if elements.is_empty() {
        return shared(m, EMPTY, 0);
    }
    let list = constant_list(m, elements)?;
    let array = immortal(m, CONSTANT)?;
    buffer(array).describe_constant(m, list, elements.len() as u64).map(|()| array)
}

async fn create_as(m: &mut Machine<'_>, class: &'static str, elements: &[Id]) -> Flow<Id> {
    let array = instantiate(m, class)?;
    let retained = retain_all(m, elements).await?;
    buffer(array).splice(m, 0, 0, &bytes_of(&retained)).map(|()| array)
}

/// These objects as a C array that lasts as long as the current pool, and its length.
pub async fn snapshot(m: &mut Machine<'_>, objects: &[Id]) -> Flow<(Address, u64)> {
    Ok((buffer(new(m, objects).await?).address(m, 0)?, objects.len() as u64))
}

/// The objects of a list like `a, b, nil`.
pub fn until_nil(first: Id, rest: &[Word]) -> Flow<Vec<Id>> {
    let mut objects: Vec<Id> = std::iter::once(first).chain(rest.iter().copied().map(Id)).collect();
    let end = objects.iter().position(|object| object.is_nil());
    objects.truncate(end.ok_or_else(|| Fault::Undefined("a list of objects does not end with nil".into()))?);
    Ok(objects)
}

fn bounds(m: &Machine<'_>, array: Id, count: u64) -> String {
    match count {
        0 if private_class(m, array) == EMPTY => "bounds for empty NSArray".into(),
        0 => "bounds for empty array".into(),
        _ => format!("bounds [0 .. {}]", count - 1),
    }
}

/// Raises unless `index` is below the count plus `slack`.
pub(super) async fn check_index(m: &mut Machine<'_>, array: Id, selector: &str, index: u64, slack: u64) -> Flow<()> {
    let count = count(m, array).await?;
    if index < count.saturating_add(slack) { Ok(()) } else { beyond_bounds(m, array, selector, index, count) }
}

fn beyond_bounds<T>(m: &mut Machine<'_>, array: Id, selector: &str, index: u64, count: u64) -> Flow<T> {
    complain(m, RANGE, array, selector, &format!("index {index} beyond {}", bounds(m, array, count)))
}

/// Raises unless the last of these ascending indexes is in bounds. `method` is like `NSArray count`.
pub(super) async fn check_indexes(m: &mut Machine<'_>, array: Id, method: &str, indexes: &[u64]) -> Flow<()> {
    let count = count(m, array).await?;
    let Some(last) = indexes.last().filter(|&&last| last >= count) else { return Ok(()) };
    complain_as(m, RANGE, method, &format!("index {last} in index set beyond {}", bounds(m, NIL, count)))
}

/// `method` is like `NSArray subarrayWithRange:`.
async fn check_range(m: &mut Machine<'_>, array: Id, method: &str, range: Range) -> Flow<()> {
    let count = count(m, array).await?;
    if range.fits(count) {
        return Ok(());
    }
    complain_as(m, RANGE, method, &format!("range {range} extends beyond {}", bounds(m, NIL, count)))
}

/// The elements of an argument that must be an array or nil.
pub(super) async fn argument(m: &mut Machine<'_>, method: &str, array: Id) -> Flow<Vec<Id>> {
    require_collection(m, method, array, "NSArray")?;
    elements(m, array).await
}
