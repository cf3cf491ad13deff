//! NSCache. Memory never runs low here, so only its two limits evict anything.

use std::collections::BTreeMap;

use super::array;
use super::describe;
use super::exception::{INVALID_ARGUMENT, raise};
use super::table::Table;
use crate::library::entry::{Module, class, declare, method};
use crate::library::objc::CoreMessage;
use crate::library::support::{Field, dealloc, field, instantiate};
use crate::runtime::{Flow, Id, NIL};
use crate::vm::Machine;

const CLASS: &str = "NSCache";
/// A map table from keys to entries.
const ENTRIES: Field<Id> = field!(CLASS, "_entries");
const NAME: Field<Id> = field!(CLASS, "_cacheName");
const DELEGATE: Field<Id> = field!(CLASS, "_cacheDelegate");
const COUNT_LIMIT: Field<u64> = field!(CLASS, "_countLimit");
const COST_LIMIT: Field<u64> = field!(CLASS, "_totalCostLimit");
const TOTAL_COST: Field<u64> = field!(CLASS, "_totalCost");
const USES: Field<u64> = field!(CLASS, "_uses");
const ENTRY: &str = "_NSCacheEntry";
const OBJECT: Field<Id> = field!(ENTRY, "_object");
const COST: Field<u64> = field!(ENTRY, "_cost");
const LAST_USE: Field<u64> = field!(ENTRY, "_lastUse");

/// Each entry and its key, by its cache and its last use.
#[derive(Clone, Default)]
struct Uses(BTreeMap<(Id, u64), (Id, Id)>);

pub const MODULE: Module = Module {
    title: "Caches",
    entries: &[
        declare(
            "@protocol NSCacheDelegate <NSObject> @optional - (void)cache:(NSCache *)cache \
             willEvictObject:(id)object; @end",
            "",
        ),
        class(
            "@interface NSCache<KeyType, ObjectType> : NSObject { @private id _entries; NSString *_cacheName; \
             __unsafe_unretained id _cacheDelegate; NSUInteger _countLimit; NSUInteger _totalCostLimit; NSUInteger \
             _totalCost; NSUInteger _uses; }",
            "Retains its keys, where a dictionary copies them. Past a limit it evicts what was used longest ago; \
             Apple leaves that choice unspecified.",
            &[
                method!("- (ObjectType)objectForKey:(KeyType)key", object_for_key),
                method!(
                    "- (void)setObject:(ObjectType)object forKey:(KeyType)key",
                    |m, this: Id, object: Id, key: Id| {
                        m.send_for::<()>(this, "setObject:forKey:cost:", (object, key, 0_u64))
                    }
                ),
                method!("- (void)setObject:(ObjectType)object forKey:(KeyType)key cost:(NSUInteger)cost", insert),
                method!("- (void)removeObjectForKey:(KeyType)key", evict),
                method!("- (void)removeAllObjects", async |m, this: Id| {
                    for key in keys(m, this).await? {
                        evict(m, this, key).await?;
                    }
                    Ok(())
                }),
                method!("- (NSUInteger)countLimit", |m, this: Id| COUNT_LIMIT.get(m, this)),
                method!("- (void)setCountLimit:(NSUInteger)limit", async |m, this: Id, limit: u64| {
                    COUNT_LIMIT.set(m, this, limit)?;
                    trim(m, this).await
                }),
                method!("- (NSUInteger)totalCostLimit", |m, this: Id| COST_LIMIT.get(m, this)),
                method!("- (void)setTotalCostLimit:(NSUInteger)limit", async |m, this: Id, limit: u64| {
                    COST_LIMIT.set(m, this, limit)?;
                    trim(m, this).await
                }),
                method!("- (id<NSCacheDelegate>)delegate", |m, this: Id| DELEGATE.get(m, this)),
                method!("- (void)setDelegate:(id<NSCacheDelegate>)delegate", |m, this: Id, delegate: Id| {
                    DELEGATE.set(m, this, delegate)
                }),
                method!("- (NSString *)name", |m, this: Id| NAME.get(m, this)),
                method!("- (void)setName:(NSString *)name", async |m, this: Id, name: Id| {
                    NAME.set_copied(m, this, name).await
                }),
                method!("- (void)dealloc", async |m, this: Id| {
                    while let Some((last_use, ..)) = oldest(m, this) {
                        m.state::<Uses>().0.remove(&(this, last_use));
                    }
                    dealloc(m, CLASS, this, &[ENTRIES, NAME]).await
                }),
            ],
        ),
        class(
            "@interface _NSCacheEntry : NSObject { id _object; NSUInteger _cost; NSUInteger _lastUse; }",
            "",
            &[method!("- (void)dealloc", async |m, this: Id| dealloc(m, ENTRY, this, &[OBJECT]).await)],
        ),
    ],
};

async fn entry(m: &mut Machine<'_>, cache: Id, key: Id) -> Flow<Id> {
    m.send(ENTRIES.get(m, cache)?, "objectForKey:", key).await
}

async fn object_for_key(m: &mut Machine<'_>, this: Id, key: Id) -> Flow<Id> {
    let entry = entry(m, this, key).await?;
    if entry.is_nil() {
        return Ok(NIL);
    }
    let stored_key = forget_use(m, this, entry)?;
    stored_key.map_or(Ok(()), |key| note_use(m, this, entry, key))?;
    OBJECT.get(m, entry)
}

async fn keys(m: &mut Machine<'_>, cache: Id) -> Flow<Vec<Id>> {
    let keys = m.send(ENTRIES.get(m, cache)?, "keyEnumerator", ()).await?;
    let keys = m.send(keys, "allObjects", ()).await?;
    array::elements(m, keys).await
}

fn note_use(m: &mut Machine<'_>, cache: Id, entry: Id, key: Id) -> Flow<()> {
    let number = USES.get(m, cache)?.wrapping_add(1);
    m.state::<Uses>().0.insert((cache, number), (entry, key));
    USES.set(m, cache, number)?;
    LAST_USE.set(m, entry, number)
}

/// Gives the entry's key.
fn forget_use(m: &mut Machine<'_>, cache: Id, entry: Id) -> Flow<Option<Id>> {
    let last_use = LAST_USE.get(m, entry)?;
    Ok(m.state::<Uses>().0.remove(&(cache, last_use)).map(|(_, key)| key))
}

/// The last use, the entry and the key of what was used longest ago.
fn oldest(m: &mut Machine<'_>, cache: Id) -> Option<(u64, Id, Id)> {
    let uses = m.state::<Uses>();
    uses.0.range((cache, 0)..=(cache, u64::MAX)).next().map(|(&(_, last_use), &(entry, key))| (last_use, entry, key))
}

async fn insert(m: &mut Machine<'_>, cache: Id, object: Id, key: Id, cost: u64) -> Flow<()> {
    if object == NIL {
        let problem = format!(
            "-[NSCache setObject:forKey:cost:]: attempt to insert nil value (key: {})",
            describe(m, key).await?
        );
        return raise(m, INVALID_ARGUMENT, &problem);
    }
    if key == NIL {
        return Ok(());
    }
    let (entries, new) = (ENTRIES.get_or_new(m, cache, "NSMapTable").await?, instantiate(m, ENTRY)?);
    COST.set(m, new, cost)?;
    OBJECT.set_retained(m, new, object).await?;
    evict(m, cache, key).await?;
    m.send_for::<()>(entries, "setObject:forKey:", (new, key)).await?;
    note_use(m, cache, new, key)?;
    m.release(new).await?;
    TOTAL_COST.set(m, cache, TOTAL_COST.get(m, cache)?.saturating_add(cost))?;
    trim(m, cache).await
}

async fn evict(m: &mut Machine<'_>, cache: Id, key: Id) -> Flow<()> {
    match entry(m, cache, key).await? {
        NIL => Ok(()),
        entry => evict_entry(m, cache, entry, key).await,
    }
}

async fn evict_entry(m: &mut Machine<'_>, cache: Id, entry: Id, key: Id) -> Flow<()> {
    TOTAL_COST.set(m, cache, TOTAL_COST.get(m, cache)?.saturating_sub(COST.get(m, entry)?))?;
    forget_use(m, cache, entry)?;
    let (delegate, warning) = (DELEGATE.get(m, cache)?, m.rt.selector("cache:willEvictObject:")?);
    if CoreMessage::RespondsTo(warning).send::<bool>(m, delegate).await? {
        m.send_selector::<()>(delegate, warning, (cache, OBJECT.get(m, entry)?)).await?;
    }
    let entries = ENTRIES.get(m, cache)?;
    m.send_for::<()>(entries, "removeObjectForKey:", key).await?;
    // A key that has been changed since it was stored no longer finds its entry.
    if is_live(m, entry) { Table(entries).remove_value(m, entry).await } else { Ok(()) }
}

fn is_live(m: &Machine<'_>, object: Id) -> bool {
    m.rt.is_tagged(object) || m.rt.memory.peek_word(object).is_some()
}

async fn trim(m: &mut Machine<'_>, cache: Id) -> Flow<()> {
    let exceeds = |amount: u64, limit: u64| limit != 0 && amount > limit;
    loop {
        m.check_interrupt()?;
        let entries = ENTRIES.get(m, cache)?;
        let count = m.send_for::<u64>(entries, "count", ()).await?;
        if count == 0
            || !(exceeds(count, COUNT_LIMIT.get(m, cache)?)
                || exceeds(TOTAL_COST.get(m, cache)?, COST_LIMIT.get(m, cache)?))
        {
            return Ok(());
        }
        let Some((last_use, entry, key)) = oldest(m, cache) else { return Ok(()) };
        // A delegate or a `-dealloc` that uses the cache during an eviction can replace an entry, or its key.
        if is_live(m, entry) {
            evict_entry(m, cache, entry, if is_live(m, key) { key } else { NIL }).await?;
        }
        m.state::<Uses>().0.remove(&(cache, last_use));
    }
}
