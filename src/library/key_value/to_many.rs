//! The collections that stand for a to-many key: they hold no elements, and go to their container for everything.

use super::accessor::{Carried, FoundMethod, SETTERS, Search};
use super::coding::invalid;
use super::collection::Collection;
use super::notifying::{self, around};
use super::observance::{Change, INSERTION, MINUS, REMOVAL, REPLACEMENT, UNION};
use crate::library::entry::{Module, class, method};
use crate::library::foundation::{array, index_set, set, string};
use crate::library::objc::CoreMessage;
use crate::library::support::{Field, create_autoreleased, dealloc, field};
use crate::library::system_class;
use crate::runtime::{CallArguments, Flow, Id, NIL, Word};
use crate::vm::{Machine, Reply};

const ARRAY: Proxy = Proxy {
    class: "NSKeyValueArray",
    container: field!("NSKeyValueArray", "_container"),
    key: field!("NSKeyValueArray", "_key"),
};
const MUTABLE_ARRAY: Proxy = Proxy {
    class: "NSKeyValueMutableArray",
    container: field!("NSKeyValueMutableArray", "_container"),
    key: field!("NSKeyValueMutableArray", "_key"),
};
const MUTABLE_SET: Proxy = Proxy {
    class: "NSKeyValueMutableSet",
    container: field!("NSKeyValueMutableSet", "_container"),
    key: field!("NSKeyValueMutableSet", "_key"),
};

/// The container's own methods for each kind of change: for one element, and for several.
pub const INDEXED_MUTATORS: [(Word, [&str; 2]); 3] = [
    (INSERTION, ["insertObject:in<Key>AtIndex:", "insert<Key>:atIndexes:"]),
    (REMOVAL, ["removeObjectFrom<Key>AtIndex:", "remove<Key>AtIndexes:"]),
    (REPLACEMENT, ["replaceObjectIn<Key>AtIndex:withObject:", "replace<Key>AtIndexes:with<Key>:"]),
];
pub const SET_MUTATORS: [(Word, [&str; 2]); 2] =
    [(UNION, ["add<Key>Object:", "add<Key>:"]), (MINUS, ["remove<Key>Object:", "remove<Key>:"])];

pub const MODULE: Module = Module {
    title: "To-many keys",
    entries: &[
        class(
            "@interface NSKeyValueArray : NSArray { id _container; NSString *_key; }",
            "What `valueForKey:` gives for `countOfKey` with `objectInKeyAtIndex:` or `keyAtIndexes:`.",
            &[
                method!("- (NSUInteger)count", async |m, this: Id| {
                    let (container, key) = ARRAY.container_and_key_text(m, this).await?;
                    let selector = Search::new(m, container, &key)?.name("countOf<Key>");
                    m.send_for::<u64>(container, &selector, ()).await
                }),
                method!("- (id)objectAtIndex:(NSUInteger)index", element_from_accessors),
                method!("- (void)dealloc", async |m, this: Id| ARRAY.dealloc(m, this).await),
            ],
        ),
        class(
            "@interface NSKeyValueMutableArray : NSMutableArray { id _container; NSString *_key; }",
            "What `mutableArrayValueForKey:` gives. A change goes to the container's indexed accessors, or else sets \
             a changed copy, or else changes the ivar's array; observers are told which indexes changed.",
            &[
                method!("- (NSUInteger)count", async |m, this: Id| {
                    let value = MUTABLE_ARRAY.current_value(m, this).await?;
                    m.send_for::<u64>(value, "count", ()).await
                }),
                method!("- (id)objectAtIndex:(NSUInteger)index", async |m, this: Id, index: u64| {
                    let value = MUTABLE_ARRAY.current_value(m, this).await?;
                    m.send(value, "objectAtIndex:", index).await
                }),
                method!(
                    "- (void)insertObject:(id)object atIndex:(NSUInteger)index",
                    async |m, this: Id, object: Id, index: u64| {
                        change_array(m, this, INSERTION, &[index], &[object]).await
                    }
                ),
                method!("- (void)removeObjectAtIndex:(NSUInteger)index", async |m, this: Id, index: u64| {
                    change_array(m, this, REMOVAL, &[index], &[]).await
                }),
                method!(
                    "- (void)replaceObjectAtIndex:(NSUInteger)index withObject:(id)object",
                    async |m, this: Id, index: u64, object: Id| {
                        change_array(m, this, REPLACEMENT, &[index], &[object]).await
                    }
                ),
                method!("- (void)addObject:(id)object", async |m, this: Id, object: Id| {
                    let count = m.send_for::<u64>(this, "count", ()).await?;
                    change_array(m, this, INSERTION, &[count], &[object]).await
                }),
                method!("- (void)removeLastObject", async |m, this: Id| {
                    match m.send_for::<u64>(this, "count", ()).await? {
                        0 => Ok(()),
                        count => change_array(m, this, REMOVAL, &[count - 1], &[]).await,
                    }
                }),
                method!(
                    "- (void)insertObjects:(NSArray *)objects atIndexes:(NSIndexSet *)indexes",
                    async |m, this: Id, objects: Id, indexes: Id| {
                        change_several(m, this, INSERTION, indexes, objects).await
                    }
                ),
                method!("- (void)removeObjectsAtIndexes:(NSIndexSet *)indexes", async |m, this: Id, indexes: Id| {
                    change_several(m, this, REMOVAL, indexes, NIL).await
                }),
                method!(
                    "- (void)replaceObjectsAtIndexes:(NSIndexSet *)indexes withObjects:(NSArray *)objects",
                    async |m, this: Id, indexes: Id, objects: Id| {
                        change_several(m, this, REPLACEMENT, indexes, objects).await
                    },
                ),
                method!("- (void)dealloc", async |m, this: Id| MUTABLE_ARRAY.dealloc(m, this).await),
            ],
        ),
        class("@interface NSKeyValueNotifyingMutableArray : NSKeyValueMutableArray", "", &[]),
        class("@interface NSKeyValueFastMutableArray : NSKeyValueMutableArray", "", &[]),
        class("@interface NSKeyValueSlowMutableArray : NSKeyValueMutableArray", "", &[]),
        class("@interface NSKeyValueIvarMutableArray : NSKeyValueMutableArray", "", &[]),
        class(
            "@interface NSKeyValueMutableSet : NSMutableSet { id _container; NSString *_key; }",
            "What `mutableSetValueForKey:` gives.",
            &[
                method!("- (NSUInteger)count", async |m, this: Id| {
                    let value = MUTABLE_SET.current_value(m, this).await?;
                    m.send_for::<u64>(value, "count", ()).await
                }),
                method!("- (id)member:(id)object", async |m, this: Id, object: Id| {
                    let value = MUTABLE_SET.current_value(m, this).await?;
                    m.send(value, "member:", object).await
                }),
                method!("- (NSEnumerator *)objectEnumerator", async |m, this: Id| {
                    let value = MUTABLE_SET.current_value(m, this).await?;
                    m.send(value, "objectEnumerator", ()).await
                }),
                method!("- (void)addObject:(id)object", async |m, this: Id, object: Id| {
                    change_set(m, this, UNION, &[object]).await
                }),
                method!("- (void)unionSet:(NSSet *)other", async |m, this: Id, other: Id| {
                    let members = set::elements(m, other).await?;
                    change_set(m, this, UNION, &members).await
                }),
                method!("- (void)minusSet:(NSSet *)other", async |m, this: Id, other: Id| {
                    let members = set::elements(m, other).await?;
                    change_set(m, this, MINUS, &members).await
                }),
                method!("- (void)removeObject:(id)object", async |m, this: Id, object: Id| {
                    change_set(m, this, MINUS, &[object]).await
                }),
                method!("- (void)dealloc", async |m, this: Id| MUTABLE_SET.dealloc(m, this).await),
            ],
        ),
    ],
};

/// One of the three classes, with its ivars.
#[derive(Clone, Copy)]
struct Proxy {
    class: &'static str,
    container: Field<Id>,
    key: Field<Id>,
}

impl Proxy {
    async fn make(&self, m: &mut Machine<'_>, class: &'static str, container: Id, key: Id) -> Flow<Id> {
        let proxy = create_autoreleased(m, class).await?;
        self.container.set_retained(m, proxy, container).await?;
        self.key.set_copied(m, proxy, key).await.map(|()| proxy)
    }

    fn container_and_key(&self, m: &Machine<'_>, proxy: Id) -> Flow<(Id, Id)> {
        Ok((self.container.get(m, proxy)?, self.key.get(m, proxy)?))
    }

    async fn container_and_key_text(&self, m: &mut Machine<'_>, proxy: Id) -> Flow<(Id, String)> {
        let (container, key) = self.container_and_key(m, proxy)?;
        Ok((container, string::text(m, key).await?))
    }

    /// The collection that the container has for the key now.
    fn current_value(&self, m: &mut Machine<'_>, proxy: Id) -> Reply<Id> {
        Reply::attempt(|| {
            self.container_and_key(m, proxy).map(|(container, key)| m.send(container, "valueForKey:", key))
        })
    }

    async fn dealloc(&self, m: &mut Machine<'_>, proxy: Id) -> Flow<()> {
        dealloc(m, self.class, proxy, &[self.container, self.key]).await
    }
}

/// The proxy's class tells how its changes will be made.
pub async fn mutable_array(m: &mut Machine<'_>, container: Id, key: Id) -> Flow<Id> {
    let text = string::text(m, key).await?;
    let search = quiet_search(m, container, &text)?;
    let class = if notifying::is_automatic(m, container, key).await? {
        "NSKeyValueNotifyingMutableArray"
    } else if element_mutators(m, search).await?.is_some() {
        "NSKeyValueFastMutableArray"
    } else if search.method(m, SETTERS).await?.is_none() && search.ivar(m).await?.is_some() {
        "NSKeyValueIvarMutableArray"
    } else {
        "NSKeyValueSlowMutableArray"
    };
    MUTABLE_ARRAY.make(m, class, container, key).await
}

pub async fn mutable_set(m: &mut Machine<'_>, container: Id, key: Id) -> Flow<Id> {
    MUTABLE_SET.make(m, MUTABLE_SET.class, container, key).await
}

/// The value of a key that has collection accessors and no getter. A set is read out at once.
pub async fn from_accessors(m: &mut Machine<'_>, search: Search<'_>, key: Id) -> Flow<Option<Id>> {
    if search.method(m, &["countOf<Key>"]).await?.is_none() {
        return Ok(None);
    }
    if search.method(m, &["objectIn<Key>AtIndex:", "<key>AtIndexes:"]).await?.is_some() {
        return ARRAY.make(m, ARRAY.class, search.object, key).await.map(Some);
    }
    let (Some(enumerator), Some(_)) =
        (search.method(m, &["enumeratorOf<Key>"]).await?, search.method(m, &["memberOf<Key>:"]).await?)
    else {
        return Ok(None);
    };
    let enumerator: Id = m.send_selector(search.object, enumerator.selector, ()).await?;
    let members = m.send(enumerator, "allObjects", ()).await?;
    let members = Collection::Array.elements(m, members).await?;
    set::new(m, &members).await.map(Some)
}

async fn element_from_accessors(m: &mut Machine<'_>, proxy: Id, index: u64) -> Flow<Id> {
    let (container, key) = ARRAY.container_and_key_text(m, proxy).await?;
    let search = Search::new(m, container, &key)?;
    if let Some(getter) = search.method(m, &["objectIn<Key>AtIndex:"]).await? {
        return m.send_selector(container, getter.selector, index).await;
    }
    let indexes = index_set::new(m, &[index]).await?;
    let elements = m.send(container, &search.name("<key>AtIndexes:"), indexes).await?;
    m.send(elements, "objectAtIndex:", 0_u64).await
}

/// Searches the original class, whose methods tell observers nothing: the proxy tells them, once.
fn quiet_search<'a>(m: &Machine<'_>, container: Id, key: &'a str) -> Flow<Search<'a>> {
    Ok(Search::in_class(container, notifying::original_class(m, m.rt.class_of(container)?), key))
}

/// One of the container's methods, and whether it takes several elements.
type Mutator = (FoundMethod, bool);

async fn mutator(
    m: &mut Machine<'_>,
    search: Search<'_>,
    table: &[(Word, [&'static str; 2])],
    kind: Word,
) -> Flow<Option<Mutator>> {
    for (_, [one, several]) in table.iter().filter(|(own, _)| *own == kind) {
        for (pattern, takes_several) in [(one, false), (several, true)] {
            if let Some(found) = search.method(m, &[pattern]).await? {
                return Ok(Some((found, takes_several)));
            }
        }
    }
    Ok(None)
}

fn call(m: &mut Machine<'_>, container: Id, method: &FoundMethod, arguments: impl CallArguments) -> Reply<()> {
    m.call_ignoring_result(method.imp, &arguments.after([container.0, method.selector.0])[..])
}

/// An insertion's methods take the elements first, and the others take the place first: an index or an index set.
fn in_argument_order(kind: Word, place: Word, elements: Id) -> (Word, Word) {
    if kind == INSERTION { (elements.0, place) } else { (place, elements.0) }
}

/// The methods that insert and remove, if the container has both.
async fn element_mutators(m: &mut Machine<'_>, search: Search<'_>) -> Flow<Option<(Mutator, Mutator)>> {
    Ok(mutator(m, search, &INDEXED_MUTATORS, INSERTION)
        .await?
        .zip(mutator(m, search, &INDEXED_MUTATORS, REMOVAL).await?))
}

async fn change_several(m: &mut Machine<'_>, proxy: Id, kind: Word, indexes: Id, elements: Id) -> Flow<()> {
    let (indexes, elements) = (index_set::indexes(m, indexes)?, array::elements(m, elements).await?);
    change_array(m, proxy, kind, &indexes, &elements).await
}

/// One change, as observers hear it. The indexes ascend, and a removal has no elements.
async fn change_array(m: &mut Machine<'_>, proxy: Id, kind: Word, places: &[u64], elements: &[Id]) -> Flow<()> {
    if elements.contains(&NIL) {
        return invalid(m, "*** -[__NSArrayM insertObject:atIndex:]: object cannot be nil");
    }
    let ((container, key), indexes) = (MUTABLE_ARRAY.container_and_key(m, proxy)?, index_set::new(m, places).await?);
    let (text, objects) = (string::text(m, key).await?, array::new(m, elements).await?);
    let search = quiet_search(m, container, &text)?;
    around(m, container, key, Change::Indexed { kind, indexes }, async |m| {
        let Some((insert, remove)) = element_mutators(m, search).await? else {
            let (selector, at, what) = match (kind, places, elements) {
                (INSERTION, &[at], &[what]) => ("insertObject:atIndex:", at, what),
                (INSERTION, ..) => ("insertObjects:atIndexes:", indexes.0, objects),
                (REMOVAL, ..) => ("removeObjectsAtIndexes:", indexes.0, NIL),
                _ => ("replaceObjectsAtIndexes:withObjects:", indexes.0, objects),
            };
            let arguments = in_argument_order(kind, at, what).after([]);
            return change_value(m, search, key, "NSMutableArray", selector, &arguments).await;
        };
        let steps = match mutator(m, search, &INDEXED_MUTATORS, kind).await? {
            Some(own) => vec![(kind, own)],
            None => vec![(REMOVAL, remove), (INSERTION, insert)],
        };
        for (kind, (method, takes_several)) in steps {
            let pairs: Vec<_> = match kind {
                _ if takes_several => vec![(indexes.0, objects)],
                REMOVAL => places.iter().rev().map(|&at| (at, NIL)).collect(),
                _ => places.iter().copied().zip(elements.iter().copied()).collect(),
            };
            for (at, what) in pairs {
                call(m, container, &method, in_argument_order(kind, at, what)).await?;
            }
        }
        Ok(())
    })
    .await
}

async fn change_set(m: &mut Machine<'_>, proxy: Id, mutation: Word, each: &[Id]) -> Flow<()> {
    let ((container, key), members) = (MUTABLE_SET.container_and_key(m, proxy)?, set::new(m, each).await?);
    let text = string::text(m, key).await?;
    let search = quiet_search(m, container, &text)?;
    around(m, container, key, Change::Set { mutation, members }, async |m| {
        let Some((add, remove)) =
            mutator(m, search, &SET_MUTATORS, UNION).await?.zip(mutator(m, search, &SET_MUTATORS, MINUS).await?)
        else {
            let selector = if mutation == UNION { "unionSet:" } else { "minusSet:" };
            return change_value(m, search, key, "NSMutableSet", selector, &[members.0]).await;
        };
        match if mutation == UNION { add } else { remove } {
            (method, true) => call(m, container, &method, members).await,
            (method, false) => {
                for &member in each {
                    call(m, container, &method, member).await?;
                }
                Ok(())
            }
        }
    })
    .await
}

/// With no accessors for elements: sets a changed copy if there is a setter, and otherwise changes the ivar's own.
async fn change_value(
    m: &mut Machine<'_>,
    search: Search<'_>,
    key: Id,
    class: &str,
    selector: &str,
    arguments: &[Word],
) -> Flow<()> {
    let container = search.object;
    let setter = search.method(m, SETTERS).await?;
    let ivar = if setter.is_none() { search.ivar(m).await? } else { None };
    let current = match &ivar {
        Some(ivar) if ivar.types.starts_with('@') => Carried::Object.read_ivar(m, container, ivar).await?,
        _ => m.send(container, "valueForKey:", key).await?,
    };
    if ivar.is_some() && !current.is_nil() {
        return m.send_for(current, selector, arguments).await;
    }
    let changed = match current {
        NIL => {
            let class = system_class(m, class)?;
            CoreMessage::New.send(m, class).await?
        }
        _ => m.send(current, "mutableCopy", ()).await?,
    };
    m.autorelease(changed).await?;
    m.send_for::<()>(changed, selector, arguments).await?;
    match (setter, ivar) {
        (Some(setter), _) => Carried::Object.call_setter(m, container, &setter, changed).await,
        (_, Some(ivar)) => Carried::Object.write_ivar(m, container, &ivar, changed).await,
        _ => m.send_for::<()>(container, "setValue:forUndefinedKey:", (changed, key)).await,
    }
}
