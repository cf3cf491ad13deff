//! The private classes behind NSDictionary and NSMutableDictionary, and their primitive methods.

use super::{EMPTY, FROZEN, IMMUTABLE, MUTABLE, SINGLE, create, create_as};
use crate::library::entry::{Method, Module, class, method};
use crate::library::foundation::array::concrete::refuse_nil;
use crate::library::foundation::buffer::read_words;
use crate::library::foundation::cluster::{Cluster, IMMORTAL, UNCHANGING, complain};
use crate::library::foundation::describe;
use crate::library::foundation::description::counted;
use crate::library::foundation::enumeration::{FAST_ENUMERATION, enumerate_in_place, table_enumerator};
use crate::library::foundation::exception::INVALID_ARGUMENT;
use crate::library::foundation::table::{Table, with_table};
use crate::library::support::{Field, field, send_from};
use crate::runtime::{Address, Flow, Id, NIL};
use crate::vm::Machine;

pub const CLUSTER: Cluster = Cluster {
    immutable: &["NSDictionary", EMPTY, SINGLE, IMMUTABLE, FROZEN],
    mutable: &["NSMutableDictionary", MUTABLE],
    placeholders: ["__NSPlaceholderDictionary"; 2],
};

const IS_MUTABLE: Field<bool> = field!("__NSPlaceholderDictionary", "_isMutable");

pub const PRIMITIVES: &[Method] = &[
    method!("- (NSUInteger)count", |m, this: Id| Table(this).count(m)),
    method!("- (id)objectForKey:(id)key", async |m, this: Id, key: Id| Ok(Table(this).get(m, key).await?.1)),
    method!("- (NSEnumerator *)keyEnumerator", async |m, this: Id| { table_enumerator(m, Table(this), false).await }),
    method!(FAST_ENUMERATION, |m, this: Id, state: Address| {
        enumerate_in_place(m, this, state, Table(this).key_column(m)?)
    }),
    method!("- (void)dealloc", async |m, this: Id| {
        Table(this).clear(m).await?;
        send_from::<()>(m, this, "NSDictionary", "dealloc", ()).await
    }),
];

macro_rules! concrete {
    ($head:literal) => {
        class(with_table!($head), "", PRIMITIVES).with_summary(summary).with_holds(Table::holds)
    };
}

pub const MODULE: Module = Module {
    title: "The dictionary cluster",
    entries: &[
        class(
            "@interface __NSPlaceholderDictionary : NSMutableDictionary { NSUInteger _isMutable; }",
            "",
            &[
                method!("- (instancetype)init", async |m, this: Id| initialize(m, this, &[], &[]).await),
                method!("- (instancetype)initWithCapacity:(NSUInteger)capacity", async |m, this: Id| {
                    initialize(m, this, &[], &[]).await
                }),
                method!(
                    "- (instancetype)initWithObjects:(const id __unsafe_unretained *)objects \
                     forKeys:(const id __unsafe_unretained *)keys count:(NSUInteger)count",
                    async |m, this: Id, objects: Address, keys: Address, count: u64| {
                        initialize(m, this, &read_words(m, keys, count)?, &read_words(m, objects, count)?).await
                    },
                ),
            ],
        ),
        class("@interface __NSPlaceholderDictionary (Immortal)", "", IMMORTAL),
        concrete!("@interface __NSDictionary0 : NSDictionary"),
        class("@interface __NSDictionary0 (Unchanging)", "", UNCHANGING),
        class("@interface __NSDictionary0 (Immortal)", "", IMMORTAL),
        concrete!("@interface __NSSingleEntryDictionaryI : NSDictionary"),
        class("@interface __NSSingleEntryDictionaryI (Unchanging)", "", UNCHANGING),
        concrete!("@interface __NSDictionaryI : NSDictionary"),
        class("@interface __NSDictionaryI (Unchanging)", "", UNCHANGING),
        concrete!("@interface __NSFrozenDictionaryM : NSDictionary"),
        class("@interface __NSFrozenDictionaryM (Unchanging)", "", UNCHANGING),
        concrete!("@interface __NSDictionaryM : NSMutableDictionary"),
        class(
            "@interface __NSDictionaryM (Changing)",
            "",
            &[
                method!("- (void)setObject:(id)object forKey:(id)key", set_object),
                method!(
                    "- (void)setObject:(id)object forKeyedSubscript:(id)key",
                    async |m, this: Id, object: Id, key: Id| {
                        refuse_nil_key(m, this, "setObject:forKeyedSubscript:", key)?;
                        if object == NIL {
                            Table(this).remove(m, key).await
                        } else {
                            Table(this).insert(m, key, object, true).await
                        }
                    }
                ),
                method!("- (void)removeObjectForKey:(id)key", async |m, this: Id, key: Id| {
                    refuse_nil_key(m, this, "removeObjectForKey:", key)?;
                    Table(this).remove(m, key).await
                }),
                method!("- (void)removeAllObjects", async |m, this: Id| Table(this).clear(m).await),
                method!("- (id)copyWithZone:(NSZone *)zone", async |m, this: Id| {
                    let entries = Table(this).entries(m).await?;
                    create_as(m, FROZEN, &entries).await
                }),
            ],
        ),
    ],
};

pub fn summary(m: &Machine<'_>, owner: Id) -> Option<String> {
    Some(counted(Table(owner).count(m).ok()?, "entry", "entries"))
}

async fn initialize(m: &mut Machine<'_>, placeholder: Id, keys: &[Id], values: &[Id]) -> Flow<Id> {
    let entries: Vec<_> = keys.iter().copied().zip(values.iter().copied()).collect();
    // The lesser of a key and its value is nil if either is.
    let either: Vec<_> = entries.iter().map(|&(key, value)| key.min(value)).collect();
    refuse_nil(m, placeholder, "initWithObjects:forKeys:count:", &either)?;
    create(m, &entries, IS_MUTABLE.get(m, placeholder)?).await
}

fn refuse_nil_key(m: &mut Machine<'_>, dictionary: Id, selector: &str, key: Id) -> Flow<()> {
    if key == NIL { complain(m, INVALID_ARGUMENT, dictionary, selector, "key cannot be nil") } else { Ok(()) }
}

async fn set_object(m: &mut Machine<'_>, this: Id, object: Id, key: Id) -> Flow<()> {
    let selector = "setObject:forKey:";
    refuse_nil_key(m, this, selector, key)?;
    if object == NIL {
        let problem = format!("object cannot be nil (key: {})", describe(m, key).await?);
        return complain(m, INVALID_ARGUMENT, this, selector, &problem);
    }
    Table(this).insert(m, key, object, true).await
}
