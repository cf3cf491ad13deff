//! NSConstantDictionary, in the compiler's layout: string keys in ascending order, beside their values.

use std::cmp::Ordering;

use super::EMPTY;
use crate::library::entry::{Module, class, method};
use crate::library::foundation::buffer::read_words;
use crate::library::foundation::cluster::{IMMORTAL, UNCHANGING, immortal, shared};
use crate::library::foundation::description::counted;
use crate::library::foundation::enumeration::{FAST_ENUMERATION, enumerate_in_place, enumerator_over};
use crate::library::foundation::literal::constant_list;
use crate::library::foundation::string;
use crate::library::support::{Field, field, is_kind_of, no};
use crate::runtime::{Address, Flow, Id, NIL};
use crate::vm::Machine;

pub const CLASS: &str = "NSConstantDictionary";
const HASH_OPTIONS: Field<u64> = field!(CLASS, "_hashOptions");
const COUNT: Field<u64> = field!(CLASS, "_count");
const KEYS: Field<Address> = field!(CLASS, "_keys");
const OBJECTS: Field<Address> = field!(CLASS, "_objects");
/// The `_hashOptions` that say that the keys are sorted.
const SORTED: u64 = 1;

pub const MODULE: Module = Module {
    title: "Constant dictionaries",
    entries: &[
        class(
            "@interface NSConstantDictionary : NSDictionary \
             { NSUInteger _hashOptions; NSUInteger _count; void *_keys; void *_objects; }",
            "A literal whose keys are string literals and whose values are constant literals.",
            &[
                method!("+ (BOOL)automaticallyNotifiesObserversForKey:(NSString *)key", no),
                method!("- (NSUInteger)count", |m, this: Id| COUNT.get(m, this)),
                method!("- (id)objectForKey:(id)key", object_for_key),
                method!("- (NSEnumerator *)keyEnumerator", async |m, this: Id| {
                    enumerator_over(m, this, &column(m, this, KEYS)?).await
                }),
                method!(FAST_ENUMERATION, |m, this: Id, state: Address| {
                    enumerate_in_place(m, this, state, (KEYS.get(m, this)?, COUNT.get(m, this)?))
                }),
            ],
        )
        .with_summary(|m, dictionary| Some(counted(COUNT.get(m, dictionary).ok()?, "entry", "entries"))),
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
    let (key_list, object_list) = (constant_list(m, &keys)?, constant_list(m, &objects)?);
    let dictionary = immortal(m, CLASS)?;
    HASH_OPTIONS.set(m, dictionary, SORTED)?;
    COUNT.set(m, dictionary, keys.len() as u64)?;
    KEYS.set(m, dictionary, key_list)?;
    OBJECTS.set(m, dictionary, object_list).map(|()| dictionary)
}

pub fn entries(m: &Machine<'_>, dictionary: Id) -> Flow<Vec<(Id, Id)>> {
    Ok(column(m, dictionary, KEYS)?.into_iter().zip(column(m, dictionary, OBJECTS)?).collect())
}

fn column(m: &Machine<'_>, dictionary: Id, column: Field<Address>) -> Flow<Vec<Id>> {
    read_words(m, column.get(m, dictionary)?, COUNT.get(m, dictionary)?)
}

fn cell(m: &Machine<'_>, dictionary: Id, column: Field<Address>, index: u64) -> Flow<Id> {
    m.rt.memory.load_as(column.get(m, dictionary)? + index.wrapping_mul(8))
}

async fn object_for_key(m: &mut Machine<'_>, dictionary: Id, key: Id) -> Flow<Id> {
    if !is_kind_of(m, key, "NSString")? {
        return Ok(NIL);
    }
    let (wanted, mut low, mut high) = (string::units(m, key).await?, 0_u64, COUNT.get(m, dictionary)?);
    while low < high {
        let middle = low.midpoint(high);
        match wanted.cmp(&string::units(m, cell(m, dictionary, KEYS, middle)?).await?) {
            Ordering::Equal => return cell(m, dictionary, OBJECTS, middle),
            Ordering::Less => high = middle,
            Ordering::Greater => low = middle + 1,
        }
    }
    Ok(NIL)
}
