//! The collections that stand for a to-many key: they hold no elements, and go to their container for everything.

use super::accessor::{Carried, FoundMethod, SETTERS, Search};
use super::coding::invalid;
use super::collection::Collection;
use super::notifying::{self, around};
use super::observance::{Change, INSERTION, MINUS, REMOVAL, REPLACEMENT, UNION};
use crate::interp::Machine;
use crate::library::entry::{Module, class, method};
use crate::library::foundation::{array, index_set, set, string};
use crate::library::objc::CoreMessage;
use crate::library::support::{Field, create_autoreleased, dealloc};
use crate::library::system_class;
use crate::runtime::{Flow, Id, NIL, Word};

const ARRAY: Proxy = Proxy("NSKeyValueArray");
const MUTABLE_ARRAY: Proxy = Proxy("NSKeyValueMutableArray");
const MUTABLE_SET: Proxy = Proxy("NSKeyValueMutableSet");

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
                method("- (NSUInteger)count", |m, a| {
                    let (container, key) = ARRAY.parts(m, a[0])?;
                    m.send(container, &Search::new(m, container, &key)?.name("countOf<Key>"), &[])
                }),
                method("- (id)objectAtIndex:(NSUInteger)index", |m, a| element_from_accessors(m, a[0], a[2])),
                method("- (void)dealloc", |m, a| ARRAY.dealloc(m, a[0])),
            ],
        ),
        class(
            "@interface NSKeyValueMutableArray : NSMutableArray { id _container; NSString *_key; }",
            "What `mutableArrayValueForKey:` gives. A change goes to the container's indexed accessors, or else sets \
             a changed copy, or else changes the ivar's array; observers are told which indexes changed.",
            &[
                method("- (NSUInteger)count", |m, a| MUTABLE_ARRAY.ask(m, a[0], "count", &[])),
                method("- (id)objectAtIndex:(NSUInteger)index", |m, a| {
                    MUTABLE_ARRAY.ask(m, a[0], "objectAtIndex:", &[a[2]])
                }),
                method("- (void)insertObject:(id)object atIndex:(NSUInteger)index", |m, a| {
                    change_array(m, a[0], INSERTION, &[a[3]], &[a[2]])
                }),
                method("- (void)removeObjectAtIndex:(NSUInteger)index", |m, a| {
                    change_array(m, a[0], REMOVAL, &[a[2]], &[])
                }),
                method("- (void)replaceObjectAtIndex:(NSUInteger)index withObject:(id)object", |m, a| {
                    change_array(m, a[0], REPLACEMENT, &[a[2]], &[a[3]])
                }),
                method("- (void)addObject:(id)object", |m, a| {
                    let count = m.send(a[0], "count", &[])?;
                    change_array(m, a[0], INSERTION, &[count], &[a[2]])
                }),
                method("- (void)removeLastObject", |m, a| match m.send(a[0], "count", &[])? {
                    0 => Ok(0),
                    count => change_array(m, a[0], REMOVAL, &[count - 1], &[]),
                }),
                method("- (void)insertObjects:(NSArray *)objects atIndexes:(NSIndexSet *)indexes", |m, a| {
                    change_several(m, a[0], INSERTION, a[3], a[2])
                }),
                method("- (void)removeObjectsAtIndexes:(NSIndexSet *)indexes", |m, a| {
                    change_several(m, a[0], REMOVAL, a[2], NIL)
                }),
                method(
                    "- (void)replaceObjectsAtIndexes:(NSIndexSet *)indexes withObjects:(NSArray *)objects",
                    |m, a| change_several(m, a[0], REPLACEMENT, a[2], a[3]),
                ),
                method("- (void)dealloc", |m, a| MUTABLE_ARRAY.dealloc(m, a[0])),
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
                method("- (NSUInteger)count", |m, a| MUTABLE_SET.ask(m, a[0], "count", &[])),
                method("- (id)member:(id)object", |m, a| MUTABLE_SET.ask(m, a[0], "member:", &[a[2]])),
                method("- (NSEnumerator *)objectEnumerator", |m, a| MUTABLE_SET.ask(m, a[0], "objectEnumerator", &[])),
                method("- (void)addObject:(id)object", |m, a| change_set(m, a[0], UNION, &[a[2]])),
                method("- (void)unionSet:(NSSet *)other", |m, a| {
                    set::elements(m, a[2]).and_then(|members| change_set(m, a[0], UNION, &members))
                }),
                method("- (void)minusSet:(NSSet *)other", |m, a| {
                    set::elements(m, a[2]).and_then(|members| change_set(m, a[0], MINUS, &members))
                }),
                method("- (void)removeObject:(id)object", |m, a| change_set(m, a[0], MINUS, &[a[2]])),
                method("- (void)dealloc", |m, a| MUTABLE_SET.dealloc(m, a[0])),
            ],
        ),
    ],
};

/// One of the three classes, by name.
#[derive(Clone, Copy)]
struct Proxy(&'static str);

impl Proxy {
    fn fields(self) -> [Field; 2] {
        [Field(self.0, "_container"), Field(self.0, "_key")]
    }

    fn make(self, m: &mut Machine<'_>, class: &'static str, container: Id, key: Id) -> Flow<Id> {
        let ([container_field, key_field], proxy) = (self.fields(), create_autoreleased(m, class)?);
        container_field.set_retained(m, proxy, container)?;
        key_field.set_copied(m, proxy, key).map(|_| proxy)
    }

    fn objects(self, m: &Machine<'_>, proxy: Id) -> Flow<(Id, Id)> {
        let [container, key] = self.fields();
        Ok((container.get(m, proxy)?, key.get(m, proxy)?))
    }

    fn parts(self, m: &mut Machine<'_>, proxy: Id) -> Flow<(Id, String)> {
        let (container, key) = self.objects(m, proxy)?;
        Ok((container, string::text(m, key)?))
    }

    /// Sends a message to the key's current value.
    fn ask(self, m: &mut Machine<'_>, proxy: Id, selector: &str, arguments: &[Word]) -> Flow<Word> {
        let (container, key) = self.objects(m, proxy)?;
        let value = m.send(container, "valueForKey:", &[key])?;
        m.send(value, selector, arguments)
    }

    fn dealloc(self, m: &mut Machine<'_>, proxy: Id) -> Flow<Word> {
        dealloc(m, self.0, proxy, &self.fields())
    }
}

/// The proxy's class tells how its changes will be made.
pub fn mutable_array(m: &mut Machine<'_>, container: Id, key: Id) -> Flow<Id> {
    let text = string::text(m, key)?;
    let search = quiet_search(m, container, &text)?;
    let class = if notifying::is_automatic(m, container, key)? {
        "NSKeyValueNotifyingMutableArray"
    } else if element_mutators(m, search)?.is_some() {
        "NSKeyValueFastMutableArray"
    } else if search.method(m, SETTERS)?.is_none() && search.ivar(m)?.is_some() {
        "NSKeyValueIvarMutableArray"
    } else {
        "NSKeyValueSlowMutableArray"
    };
    MUTABLE_ARRAY.make(m, class, container, key)
}

pub fn mutable_set(m: &mut Machine<'_>, container: Id, key: Id) -> Flow<Id> {
    MUTABLE_SET.make(m, MUTABLE_SET.0, container, key)
}

/// The value of a key that has collection accessors and no getter. A set is read out at once.
pub fn from_accessors(m: &mut Machine<'_>, search: Search<'_>, key: Id) -> Flow<Option<Id>> {
    if search.method(m, &["countOf<Key>"])?.is_none() {
        return Ok(None);
    }
    if search.method(m, &["objectIn<Key>AtIndex:", "<key>AtIndexes:"])?.is_some() {
        return ARRAY.make(m, ARRAY.0, search.object, key).map(Some);
    }
    let (Some(enumerator), Some(_)) =
        (search.method(m, &["enumeratorOf<Key>"])?, search.method(m, &["memberOf<Key>:"])?)
    else {
        return Ok(None);
    };
    let enumerator = m.send_selector(search.object, enumerator.selector, &[])?;
    let members = m.send(enumerator, "allObjects", &[])?;
    Collection::Array.elements(m, members).and_then(|members| set::new(m, &members)).map(Some)
}

fn element_from_accessors(m: &mut Machine<'_>, proxy: Id, index: Word) -> Flow<Id> {
    let (container, key) = ARRAY.parts(m, proxy)?;
    let search = Search::new(m, container, &key)?;
    if let Some(getter) = search.method(m, &["objectIn<Key>AtIndex:"])? {
        return m.send_selector(container, getter.selector, &[index]);
    }
    let indexes = index_set::new(m, &[index])?;
    let elements = m.send(container, &search.name("<key>AtIndexes:"), &[indexes])?;
    m.send(elements, "objectAtIndex:", &[0])
}

/// Searches the original class, whose methods tell observers nothing: the proxy tells them, once.
fn quiet_search<'a>(m: &Machine<'_>, container: Id, key: &'a str) -> Flow<Search<'a>> {
    Ok(Search::in_class(container, notifying::original_class(m, m.rt.class_of(container)?), key))
}

/// One of the container's methods, and whether it takes several elements.
type Mutator = (FoundMethod, bool);

fn mutator(
    m: &mut Machine<'_>,
    search: Search<'_>,
    table: &[(Word, [&'static str; 2])],
    kind: Word,
) -> Flow<Option<Mutator>> {
    for (_, [one, several]) in table.iter().filter(|(own, _)| *own == kind) {
        for (pattern, takes_several) in [(one, false), (several, true)] {
            if let Some(found) = search.method(m, &[pattern])? {
                return Ok(Some((found, takes_several)));
            }
        }
    }
    Ok(None)
}

fn call(m: &mut Machine<'_>, container: Id, method: &FoundMethod, arguments: &[Word]) -> Flow<Word> {
    m.call_ignoring_result(method.imp, &[&[container, method.selector], arguments].concat()).map(|()| 0)
}

/// The methods that insert and remove, if the container has both.
fn element_mutators(m: &mut Machine<'_>, search: Search<'_>) -> Flow<Option<(Mutator, Mutator)>> {
    Ok(mutator(m, search, &INDEXED_MUTATORS, INSERTION)?.zip(mutator(m, search, &INDEXED_MUTATORS, REMOVAL)?))
}

fn change_several(m: &mut Machine<'_>, proxy: Id, kind: Word, indexes: Id, elements: Id) -> Flow<Word> {
    let (indexes, elements) = (index_set::indexes(m, indexes)?, array::elements(m, elements)?);
    change_array(m, proxy, kind, &indexes, &elements)
}

/// One change, as observers hear it. The indexes ascend, and a removal has no elements.
fn change_array(m: &mut Machine<'_>, proxy: Id, kind: Word, places: &[Word], elements: &[Id]) -> Flow<Word> {
    if elements.contains(&NIL) {
        return invalid(m, "*** -[__NSArrayM insertObject:atIndex:]: object cannot be nil");
    }
    let ((container, key), indexes) = (MUTABLE_ARRAY.objects(m, proxy)?, index_set::new(m, places)?);
    let (text, objects) = (string::text(m, key)?, array::new(m, elements)?);
    let search = quiet_search(m, container, &text)?;
    let arguments = |kind, at, what| if kind == INSERTION { [what, at] } else { [at, what] };
    around(m, container, key, Change::Indexed { kind, indexes }, |m| {
        let Some((insert, remove)) = element_mutators(m, search)? else {
            let (selector, at, what) = match (kind, places, elements) {
                (INSERTION, &[at], &[what]) => ("insertObject:atIndex:", at, what),
                (INSERTION, ..) => ("insertObjects:atIndexes:", indexes, objects),
                (REMOVAL, ..) => ("removeObjectsAtIndexes:", indexes, NIL),
                _ => ("replaceObjectsAtIndexes:withObjects:", indexes, objects),
            };
            return change_value(m, search, key, "NSMutableArray", selector, &arguments(kind, at, what));
        };
        let steps = match mutator(m, search, &INDEXED_MUTATORS, kind)? {
            Some(own) => vec![(kind, own)],
            None => vec![(REMOVAL, remove), (INSERTION, insert)],
        };
        for (kind, (method, takes_several)) in steps {
            let pairs: Vec<_> = match kind {
                _ if takes_several => vec![(indexes, objects)],
                REMOVAL => places.iter().rev().map(|&at| (at, NIL)).collect(),
                _ => places.iter().copied().zip(elements.iter().copied()).collect(),
            };
            pairs.into_iter().try_fold(0, |_, (at, what)| call(m, container, &method, &arguments(kind, at, what)))?;
        }
        Ok(0)
    })
}

fn change_set(m: &mut Machine<'_>, proxy: Id, mutation: Word, each: &[Id]) -> Flow<Word> {
    let ((container, key), members) = (MUTABLE_SET.objects(m, proxy)?, set::new(m, each)?);
    let text = string::text(m, key)?;
    let search = quiet_search(m, container, &text)?;
    around(m, container, key, Change::Set { mutation, members }, |m| {
        let Some((add, remove)) =
            mutator(m, search, &SET_MUTATORS, UNION)?.zip(mutator(m, search, &SET_MUTATORS, MINUS)?)
        else {
            let selector = if mutation == UNION { "unionSet:" } else { "minusSet:" };
            return change_value(m, search, key, "NSMutableSet", selector, &[members]);
        };
        match if mutation == UNION { add } else { remove } {
            (method, true) => call(m, container, &method, &[members]),
            (method, false) => each.iter().try_fold(0, |_, &member| call(m, container, &method, &[member])),
        }
    })
}

/// With no accessors for elements: sets a changed copy if there is a setter, and otherwise changes the ivar's own.
fn change_value(
    m: &mut Machine<'_>,
    search: Search<'_>,
    key: Id,
    class: &str,
    selector: &str,
    arguments: &[Word],
) -> Flow<Word> {
    let container = search.object;
    let setter = search.method(m, SETTERS)?;
    let ivar = if setter.is_none() { search.ivar(m)? } else { None };
    let current = match &ivar {
        Some(ivar) if ivar.types.starts_with('@') => Carried::Object.read_ivar(m, container, ivar)?,
        _ => m.send(container, "valueForKey:", &[key])?,
    };
    if ivar.is_some() && current != NIL {
        return m.send(current, selector, arguments);
    }
    let changed = match current {
        NIL => system_class(m, class).and_then(|class| CoreMessage::New.send(m, class))?,
        _ => m.send(current, "mutableCopy", &[])?,
    };
    m.rt.autorelease(m, changed)?;
    m.send(changed, selector, arguments)?;
    match (setter, ivar) {
        (Some(setter), _) => Carried::Object.call_setter(m, container, &setter, changed),
        (_, Some(ivar)) => Carried::Object.write_ivar(m, container, &ivar, changed).map(|()| 0),
        _ => m.send(container, "setValue:forUndefinedKey:", &[changed, key]),
    }
}
