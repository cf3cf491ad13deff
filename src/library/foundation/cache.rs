//! NSCache. Memory never runs low here, so only its two limits evict anything.

use super::array;
use super::describe;
use super::exception::{INVALID_ARGUMENT, raise};
use super::table::Table;
use crate::interp::Machine;
use crate::library::entry::{Module, class, declare, method};
use crate::library::objc::CoreMessage;
use crate::library::support::{Field, dealloc, instantiate, is_yes, release};
use crate::runtime::{Flow, Id, NIL, Word};

const CLASS: &str = "NSCache";
/// A map table from keys to entries.
const ENTRIES: Field = Field(CLASS, "_entries");
const NAME: Field = Field(CLASS, "_cacheName");
const DELEGATE: Field = Field(CLASS, "_cacheDelegate");
const COUNT_LIMIT: Field = Field(CLASS, "_countLimit");
const COST_LIMIT: Field = Field(CLASS, "_totalCostLimit");
const TOTAL_COST: Field = Field(CLASS, "_totalCost");
const USES: Field = Field(CLASS, "_uses");
const ENTRY: &str = "_NSCacheEntry";
const OBJECT: Field = Field(ENTRY, "_object");
const COST: Field = Field(ENTRY, "_cost");
const LAST_USE: Field = Field(ENTRY, "_lastUse");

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
                method("- (ObjectType)objectForKey:(KeyType)key", |m, a| match entry(m, a[0], a[2])? {
                    NIL => Ok(NIL),
                    entry => touch(m, a[0], entry).and_then(|_| OBJECT.get(m, entry)),
                }),
                method("- (void)setObject:(ObjectType)object forKey:(KeyType)key", |m, a| {
                    m.send(a[0], "setObject:forKey:cost:", &[a[2], a[3], 0])
                }),
                method("- (void)setObject:(ObjectType)object forKey:(KeyType)key cost:(NSUInteger)cost", |m, a| {
                    insert(m, a[0], a[2], a[3], a[4])
                }),
                method("- (void)removeObjectForKey:(KeyType)key", |m, a| evict(m, a[0], a[2])),
                method("- (void)removeAllObjects", |m, a| {
                    keys(m, a[0])?.into_iter().try_fold(0, |_, key| evict(m, a[0], key))
                }),
                method("- (NSUInteger)countLimit", |m, a| COUNT_LIMIT.get(m, a[0])),
                method("- (void)setCountLimit:(NSUInteger)limit", |m, a| {
                    COUNT_LIMIT.set(m, a[0], a[2]).and_then(|_| trim(m, a[0]))
                }),
                method("- (NSUInteger)totalCostLimit", |m, a| COST_LIMIT.get(m, a[0])),
                method("- (void)setTotalCostLimit:(NSUInteger)limit", |m, a| {
                    COST_LIMIT.set(m, a[0], a[2]).and_then(|_| trim(m, a[0]))
                }),
                method("- (id<NSCacheDelegate>)delegate", |m, a| DELEGATE.get(m, a[0])),
                method("- (void)setDelegate:(id<NSCacheDelegate>)delegate", |m, a| DELEGATE.set(m, a[0], a[2])),
                method("- (NSString *)name", |m, a| NAME.get(m, a[0])),
                method("- (void)setName:(NSString *)name", |m, a| NAME.set_copied(m, a[0], a[2])),
                method("- (void)dealloc", |m, a| dealloc(m, CLASS, a[0], &[ENTRIES, NAME])),
            ],
        ),
        class(
            "@interface _NSCacheEntry : NSObject { id _object; NSUInteger _cost; NSUInteger _lastUse; }",
            "",
            &[method("- (void)dealloc", |m, a| dealloc(m, ENTRY, a[0], &[OBJECT]))],
        ),
    ],
};

fn entry(m: &mut Machine<'_>, cache: Id, key: Id) -> Flow<Id> {
    m.send(ENTRIES.get(m, cache)?, "objectForKey:", &[key])
}

fn keys(m: &mut Machine<'_>, cache: Id) -> Flow<Vec<Id>> {
    let keys = m.send(ENTRIES.get(m, cache)?, "keyEnumerator", &[])?;
    m.send(keys, "allObjects", &[]).and_then(|keys| array::elements(m, keys))
}

fn touch(m: &Machine<'_>, cache: Id, entry: Id) -> Flow<Word> {
    USES.set(m, cache, USES.get(m, cache)?.wrapping_add(1))?;
    LAST_USE.set(m, entry, USES.get(m, cache)?)
}

fn insert(m: &mut Machine<'_>, cache: Id, object: Id, key: Id, cost: Word) -> Flow<Word> {
    if object == NIL {
        let problem =
            format!("-[NSCache setObject:forKey:cost:]: attempt to insert nil value (key: {})", describe(m, key)?);
        return raise(m, INVALID_ARGUMENT, &problem);
    }
    if key == NIL {
        return Ok(0);
    }
    let (entries, new) = (ENTRIES.get_or_new(m, cache, "NSMapTable")?, instantiate(m, ENTRY, &[NIL, cost])?);
    OBJECT.set_retained(m, new, object)?;
    evict(m, cache, key)?;
    touch(m, cache, new)?;
    m.send(entries, "setObject:forKey:", &[new, key])?;
    release(m, new)?;
    TOTAL_COST.set(m, cache, TOTAL_COST.get(m, cache)?.saturating_add(cost))?;
    trim(m, cache)
}

fn evict(m: &mut Machine<'_>, cache: Id, key: Id) -> Flow<Word> {
    let (entry @ 1.., delegate) = (entry(m, cache, key)?, DELEGATE.get(m, cache)?) else { return Ok(0) };
    TOTAL_COST.set(m, cache, TOTAL_COST.get(m, cache)?.saturating_sub(COST.get(m, entry)?))?;
    let warning = m.rt.selector("cache:willEvictObject:")?;
    if is_yes(CoreMessage::RespondsTo(warning).send(m, delegate)?) {
        m.send_selector(delegate, warning, &[cache, OBJECT.get(m, entry)?])?;
    }
    m.send(ENTRIES.get(m, cache)?, "removeObjectForKey:", &[key])
}

fn trim(m: &mut Machine<'_>, cache: Id) -> Flow<Word> {
    let exceeds = |amount: Word, limit: Word| limit != 0 && amount > limit;
    loop {
        m.check_interrupt()?;
        let entries = ENTRIES.get(m, cache)?;
        let count = m.send(entries, "count", &[])?;
        if count == 0
            || !(exceeds(count, COUNT_LIMIT.get(m, cache)?)
                || exceeds(TOTAL_COST.get(m, cache)?, COST_LIMIT.get(m, cache)?))
        {
            return Ok(0);
        }
        let oldest = Table(entries).entries(m)?.into_iter().min_by_key(|&(_, entry)| LAST_USE.get(m, entry).ok());
        evict(m, cache, oldest.map_or(NIL, |(key, _)| key))?;
    }
}
