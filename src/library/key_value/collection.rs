//! Key-value coding on arrays, sets and dictionaries, and the `@` operators.

use std::cmp::Ordering;

use super::coding::{self, identify, invalid, or_null};
use crate::interp::{Arguments, Machine};
use crate::library::entry::{Module, class, method};
use crate::library::foundation::number;
use crate::library::foundation::{array, null, set, string};
use crate::library::support::{is_kind_of, itself};
use crate::runtime::{Flow, Id, NIL, Word};

pub const MODULE: Module = Module {
    title: "Key-value coding on collections",
    entries: &[
        class(
            "@interface NSArray (NSKeyValueCoding)",
            "A key is read from every element. A key path may use `@count`, `@sum`, `@avg`, `@min`, `@max`, and \
             `@unionOf` or `@distinctUnionOf` with `Objects`, `Arrays` or `Sets`.",
            &[
                method("- (id)valueForKey:(NSString *)key", |m, a| Collection::Array.value_for_key(m, a[0], a[2])),
                method("- (id)valueForKeyPath:(NSString *)keyPath", |m, a| {
                    Collection::Array.value_for_path(m, a[0], a[2])
                }),
                method("- (void)setValue:(id)value forKey:(NSString *)key", |m, a| Collection::Array.set_value(m, a)),
            ],
        )
        .with_example("po [@[@\"a\", @\"bcd\"] valueForKeyPath:@\"@sum.length\"]"),
        class(
            "@interface NSSet (NSKeyValueCoding)",
            "As for arrays, but results are sets, and leave out nil.",
            &[
                method("- (id)valueForKey:(NSString *)key", |m, a| Collection::Set.value_for_key(m, a[0], a[2])),
                method("- (id)valueForKeyPath:(NSString *)keyPath", |m, a| {
                    Collection::Set.value_for_path(m, a[0], a[2])
                }),
                method("- (void)setValue:(id)value forKey:(NSString *)key", |m, a| Collection::Set.set_value(m, a)),
            ],
        ),
        class(
            "@interface NSDictionary (NSKeyValueCoding)",
            "A key is looked up in the dictionary, unless it starts with `@`.",
            &[method("- (id)valueForKey:(NSString *)key", |m, a| match own_key(m, a[2])? {
                Some(key) => coding::value_for_key(m, a[0], key),
                None => m.send(a[0], "objectForKey:", &[a[2]]),
            })],
        ),
        class(
            "@interface NSNull (NSKeyValueCoding)",
            "Any key gives NSNull again, so a key path passes through it.",
            &[method("- (id)valueForUndefinedKey:(NSString *)key", itself)],
        ),
        class(
            "@interface NSMutableDictionary (NSKeyValueCoding)",
            "Setting nil removes the key.",
            &[method("- (void)setValue:(id)value forKey:(NSString *)key", |m, a| match a[2] {
                NIL => m.send(a[0], "removeObjectForKey:", &[a[3]]),
                value => m.send(a[0], "setObject:forKey:", &[value, a[3]]),
            })],
        ),
    ],
};

#[derive(Clone, Copy, PartialEq)]
pub enum Collection {
    Array,
    Set,
}

/// For `@key`, the key: it asks about the collection itself.
fn own_key(m: &mut Machine<'_>, key: Id) -> Flow<Option<Id>> {
    if !is_kind_of(m, key, "NSString")? {
        return Ok(None);
    }
    string::text(m, key)?.strip_prefix('@').map(|own| string::new(m, own)).transpose()
}

impl Collection {
    pub fn elements(self, m: &mut Machine<'_>, collection: Id) -> Flow<Vec<Id>> {
        match self {
            _ if collection == NIL => Ok(Vec::new()),
            Self::Array => array::elements(m, collection),
            Self::Set => set::elements(m, collection),
        }
    }

    pub fn of(self, m: &mut Machine<'_>, elements: &[Id]) -> Flow<Id> {
        if self == Self::Array { array::new(m, elements) } else { set::new(m, elements) }
    }

    /// What each element answers. The answers last as long as the pool.
    fn ask_each(self, m: &mut Machine<'_>, collection: Id, selector: &str, key: Id) -> Flow<Vec<Id>> {
        let elements = self.elements(m, collection)?;
        elements
            .into_iter()
            .map(|element| m.check_interrupt().and_then(|()| m.send(element, selector, &[key])))
            .collect()
    }

    fn value_for_key(self, m: &mut Machine<'_>, collection: Id, key: Id) -> Flow<Id> {
        if let Some(key) = own_key(m, key)? {
            return coding::value_for_key(m, collection, key);
        }
        let mut values = self.ask_each(m, collection, "valueForKey:", key)?;
        values.retain(|value| self == Self::Array || *value != NIL);
        let values = values.into_iter().map(|value| or_null(m, value)).collect::<Flow<Vec<_>>>()?;
        self.of(m, &values)
    }

    fn set_value(self, m: &mut Machine<'_>, a: &Arguments<'_>) -> Flow<Word> {
        let elements = self.elements(m, a[0])?;
        elements.into_iter().try_fold(0, |_, element| m.send(element, "setValue:forKey:", a.rest(2)))
    }

    fn value_for_path(self, m: &mut Machine<'_>, collection: Id, path: Id) -> Flow<Id> {
        let text = if path == NIL { String::new() } else { string::text(m, path)? };
        let Some((operator, rest)) = text.strip_prefix('@').and_then(|text| text.split_once('.')) else {
            return coding::value_for_path(m, collection, path);
        };
        if operator == "count" {
            let count = m.send(collection, "count", &[])?;
            return number::unsigned(m, count);
        }
        let Some(operate) = operation(operator) else {
            let collection = identify(m, collection)?;
            return invalid(
                m,
                &format!("[{collection} valueForKeyPath:]: this class does not implement the {operator} operation."),
            );
        };
        let rest = string::new(m, rest)?;
        let values = self.ask_each(m, collection, "valueForKeyPath:", rest)?;
        operate(m, self, &values)
    }
}

/// Given the kind of collection, and each element's value for the rest of the path.
type Operation = fn(&mut Machine<'_>, Collection, &[Id]) -> Flow<Id>;

fn operation(name: &str) -> Option<Operation> {
    Some(match name {
        "sum" => |m, _, values| sum(m, values, 1),
        "avg" => |m, _, values| if values.is_empty() { Ok(NIL) } else { sum(m, values, values.len()) },
        "min" => |m, _, values| extreme(m, values, Ordering::Greater),
        "max" => |m, _, values| extreme(m, values, Ordering::Less),
        "unionOfObjects" => |m, kind, values| kind.of(m, &present(values).collect::<Vec<_>>()),
        "distinctUnionOfObjects" => |m, kind, values| distinct(m, kind, &present(values).collect::<Vec<_>>()),
        "unionOfArrays" => |m, kind, values| flatten(m, Collection::Array, values).and_then(|all| kind.of(m, &all)),
        "unionOfSets" => |m, kind, values| flatten(m, Collection::Set, values).and_then(|all| kind.of(m, &all)),
        "distinctUnionOfArrays" => {
            |m, kind, values| flatten(m, Collection::Array, values).and_then(|all| distinct(m, kind, &all))
        }
        "distinctUnionOfSets" => {
            |m, kind, values| flatten(m, Collection::Set, values).and_then(|all| distinct(m, kind, &all))
        }
        _ => return None,
    })
}

fn present(values: &[Id]) -> impl Iterator<Item = Id> {
    values.iter().copied().filter(|value| *value != NIL)
}

/// Apple adds in decimal, so that 0.1 and 0.2 make 0.3.
fn sum(m: &mut Machine<'_>, values: &[Id], divisor: usize) -> Flow<Id> {
    number::decimal::sum(m, &present(values).collect::<Vec<_>>(), divisor)
}

fn extreme(m: &mut Machine<'_>, values: &[Id], gives_way_when: Ordering) -> Flow<Id> {
    let null = null(m)?;
    present(values).filter(|value| *value != null).try_fold(NIL, |best, value| {
        let gives_way = best == NIL || (m.send(best, "compare:", &[value])? as i64).cmp(&0) == gives_way_when;
        Ok(if gives_way { value } else { best })
    })
}

fn flatten(m: &mut Machine<'_>, kind: Collection, collections: &[Id]) -> Flow<Vec<Id>> {
    Ok(collections.iter().map(|collection| kind.elements(m, *collection)).collect::<Flow<Vec<_>>>()?.concat())
}

fn distinct(m: &mut Machine<'_>, kind: Collection, values: &[Id]) -> Flow<Id> {
    let set = set::new(m, values)?;
    if kind == Collection::Set { Ok(set) } else { m.send(set, "allObjects", &[]) }
}
