//! NSConstantDictionary, in the compiler's layout: string keys in ascending order, beside their values.

use std::cmp::Ordering;

use super::EMPTY;
use crate::interp::Machine;
use crate::library::entry::{Module, class, method};
use crate::library::foundation::buffer::read_words;
use crate::library::foundation::cluster::{IMMORTAL, UNCHANGING, immortal, shared};
use crate::library::foundation::description::counted;
use crate::library::foundation::enumeration::{FAST_ENUMERATION, enumerate_fast, enumerator_over};
use crate::library::foundation::literal::constant_list;
use crate::library::foundation::string;
use crate::library::support::{field, is_kind_of, nothing};
use crate::runtime::{Flow, Id, NIL, Word};

pub const CLASS: &str = "NSConstantDictionary";
const COUNT: u64 = 1;
const KEYS: u64 = 2;
const OBJECTS: u64 = 3;
/// The `_hashOptions` that say that the keys are sorted.
const SORTED: Word = 1;

pub const MODULE: Module = Module {
    title: "Constant dictionaries",
    entries: &[
        class(
            "@interface NSConstantDictionary : NSDictionary \
             { NSUInteger _hashOptions; NSUInteger _count; void *_keys; void *_objects; }",
            "A literal whose keys are string literals and whose values are constant literals.",
            &[
                method("+ (BOOL)automaticallyNotifiesObserversForKey:(NSString *)key", nothing),
                method("- (NSUInteger)count", |m, a| field(m, a[0], COUNT)),
                method("- (id)objectForKey:(id)key", |m, a| object_for_key(m, a[0], a[2])),
                method("- (NSEnumerator *)keyEnumerator", |m, a| enumerator_over(m, a[0], &column(m, a[0], KEYS)?)),
                method(FAST_ENUMERATION, |m, a| {
                    enumerate_fast(m, a, |m| Ok((field(m, a[0], KEYS)?, field(m, a[0], COUNT)?)))
                }),
            ],
        )
        .with_summary(|m, dictionary| Some(counted(field(m, dictionary, COUNT).ok()?, "entry", "entries"))),
        class("@interface NSConstantDictionary (Unchanging)", "", UNCHANGING),
        class("@interface NSConstantDictionary (Immortal)", "", IMMORTAL),
    ],
};

/// Of two equal keys, the first one's value is kept.
pub fn new(m: &mut Machine<'_>, mut entries: Vec<(&str, Id)>) -> Flow<Id> {
    if entries.is_empty() {
        return shared(m, EMPTY, 0);
    }
    entries.sort_by_cached_key(|(key, _)| string::utf16(key));
    entries.dedup_by_key(|(key, _)| *key);
    let keys = entries.iter().map(|(key, _)| m.string_literal(key)).collect::<Flow<Vec<_>>>()?;
    let objects: Vec<Id> = entries.iter().map(|&(_, object)| object).collect();
    immortal(m, CLASS, &[SORTED, keys.len() as Word, constant_list(m, &keys)?, constant_list(m, &objects)?])
}

pub fn entries(m: &Machine<'_>, dictionary: Id) -> Flow<Vec<(Id, Id)>> {
    Ok(column(m, dictionary, KEYS)?.into_iter().zip(column(m, dictionary, OBJECTS)?).collect())
}

fn column(m: &Machine<'_>, dictionary: Id, column: u64) -> Flow<Vec<Id>> {
    read_words(m, field(m, dictionary, column)?, field(m, dictionary, COUNT)?)
}

fn cell(m: &Machine<'_>, dictionary: Id, column: u64, index: u64) -> Flow<Id> {
    m.rt.memory.load_word(field(m, dictionary, column)?.wrapping_add(index.wrapping_mul(8)))
}

fn object_for_key(m: &mut Machine<'_>, dictionary: Id, key: Id) -> Flow<Id> {
    if !is_kind_of(m, key, "NSString")? {
        return Ok(NIL);
    }
    let (wanted, mut low, mut high) = (string::units(m, key)?, 0_u64, field(m, dictionary, COUNT)?);
    while low < high {
        let middle = low.midpoint(high);
        match wanted.cmp(&string::units(m, cell(m, dictionary, KEYS, middle)?)?) {
            Ordering::Equal => return cell(m, dictionary, OBJECTS, middle),
            Ordering::Less => high = middle,
            Ordering::Greater => low = middle + 1,
        }
    }
    Ok(NIL)
}
