//! How the rest of the library reads and makes dictionaries. A concrete one copies its keys and retains its values.

pub(super) mod concrete;
pub(super) mod constant;
pub(super) mod core_foundation;
pub(super) mod interface;

use super::cluster::shared;
use super::enumeration::drain;
use super::table::{Options, Table};
use crate::library::support::{instantiate, private_class};
use crate::runtime::{Flow, Id};
use crate::vm::Machine;

const EMPTY: &str = "__NSDictionary0";
const SINGLE: &str = "__NSSingleEntryDictionaryI";
const IMMUTABLE: &str = "__NSDictionaryI";
const FROZEN: &str = "__NSFrozenDictionaryM";
const MUTABLE: &str = "__NSDictionaryM";

fn is_concrete(m: &Machine<'_>, dictionary: Id) -> bool {
    matches!(private_class(m, dictionary), EMPTY | SINGLE | IMMUTABLE | FROZEN | MUTABLE | "__NSCFDictionary")
}

/// Keys with their values, not retained. Nil reads as empty.
pub async fn entries(m: &mut Machine<'_>, dictionary: Id) -> Flow<Vec<(Id, Id)>> {
    if is_concrete(m, dictionary) {
        return Table(dictionary).entries(m).await;
    }
    if private_class(m, dictionary) == constant::CLASS {
        return constant::entries(m, dictionary);
    }
    let keys = m.send(dictionary, "keyEnumerator", ()).await?;
    let mut entries = Vec::new();
    for key in drain(m, keys).await? {
        entries.push((key, m.send(dictionary, "objectForKey:", key).await?));
    }
    Ok(entries)
}

/// From keys with their values.
pub async fn new(m: &mut Machine<'_>, entries: &[(Id, Id)]) -> Flow<Id> {
    let dictionary = create(m, entries, false).await?;
    m.autorelease(dictionary).await
}

/// A dictionary that the caller owns.
pub(super) async fn create(m: &mut Machine<'_>, entries: &[(Id, Id)], is_mutable: bool) -> Flow<Id> {
    match entries.len() {
        _ if is_mutable => create_as(m, MUTABLE, entries).await,
        0 => shared(m, EMPTY, 0),
        1 => create_as(m, SINGLE, entries).await,
        _ => create_as(m, IMMUTABLE, entries).await,
    }
}

/// Of two equal keys, an immutable dictionary keeps the first one's value, and a mutable one the last's.
async fn create_as(m: &mut Machine<'_>, class: &'static str, entries: &[(Id, Id)]) -> Flow<Id> {
    let table = Table(instantiate(m, class)?);
    table.set_options(m, Options::COPY, Options::STRONG)?;
    for &(key, value) in entries {
        table.insert(m, key, value, class == MUTABLE).await?;
    }
    Ok(table.0)
}
