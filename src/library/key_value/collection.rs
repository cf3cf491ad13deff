//! Key-value coding on arrays, sets and dictionaries, and the `@` operators.

use std::cmp::Ordering;

use super::coding::{self, identify, invalid, or_null};
use crate::library::entry::{Module, class, method};
use crate::library::foundation::number;
use crate::library::foundation::{array, null, set, string};
use crate::library::support::{is_kind_of, itself};
use crate::runtime::{Flow, Id, NIL};
use crate::vm::{Machine, Reply};

pub const MODULE: Module = Module {
    title: "Key-value coding on collections",
    entries: &[
        class(
            "@interface NSArray (NSKeyValueCoding)",
            "A key is read from every element. A key path may use `@count`, `@sum`, `@avg`, `@min`, `@max`, and \
             `@unionOf` or `@distinctUnionOf` with `Objects`, `Arrays` or `Sets`.",
            &[
                method!("- (id)valueForKey:(NSString *)key", async |m, this: Id, key: Id| {
                    Collection::Array.value_for_key(m, this, key).await
                }),
                method!("- (id)valueForKeyPath:(NSString *)keyPath", async |m, this: Id, key_path: Id| {
                    Collection::Array.value_for_path(m, this, key_path).await
                }),
                method!(
                    "- (void)setValue:(id)value forKey:(NSString *)key",
                    async |m, this: Id, value: Id, key: Id| Collection::Array.set_value(m, this, value, key).await
                ),
            ],
        )
        .with_example("po [@[@\"a\", @\"bcd\"] valueForKeyPath:@\"@sum.length\"]"),
        class(
            "@interface NSSet (NSKeyValueCoding)",
            "As for arrays, but results are sets, and leave out nil.",
            &[
                method!("- (id)valueForKey:(NSString *)key", async |m, this: Id, key: Id| {
                    Collection::Set.value_for_key(m, this, key).await
                }),
                method!("- (id)valueForKeyPath:(NSString *)keyPath", async |m, this: Id, key_path: Id| {
                    Collection::Set.value_for_path(m, this, key_path).await
                }),
                method!(
                    "- (void)setValue:(id)value forKey:(NSString *)key",
                    async |m, this: Id, value: Id, key: Id| Collection::Set.set_value(m, this, value, key).await
                ),
            ],
        ),
        class(
            "@interface NSDictionary (NSKeyValueCoding)",
            "A key is looked up in the dictionary, unless it starts with `@`.",
            &[method!("- (id)valueForKey:(NSString *)key", dictionary_value_for_key)],
        ),
        class(
            "@interface NSNull (NSKeyValueCoding)",
            "Any key gives NSNull again, so a key path passes through it.",
            &[method!("- (id)valueForUndefinedKey:(NSString *)key", itself)],
        ),
        class(
            "@interface NSMutableDictionary (NSKeyValueCoding)",
            "Setting nil removes the key.",
            &[method!("- (void)setValue:(id)value forKey:(NSString *)key", set_dictionary_value)],
        ),
    ],
};

#[derive(Clone, Copy, PartialEq)]
pub enum Collection {
    Array,
    Set,
}

/// For `@key`, the key: it asks about the collection itself.
async fn own_key(m: &mut Machine<'_>, key: Id) -> Flow<Option<Id>> {
    if !is_kind_of(m, key, "NSString")? {
        return Ok(None);
    }
    match string::text(m, key).await?.strip_prefix('@') {
        Some(own) => string::new(m, own).await.map(Some),
        None => Ok(None),
    }
}

async fn dictionary_value_for_key(m: &mut Machine<'_>, this: Id, key: Id) -> Flow<Id> {
    match own_key(m, key).await? {
        Some(own) => coding::value_for_key(m, this, own).await,
        None => m.send(this, "objectForKey:", key).await,
    }
}

fn set_dictionary_value(m: &mut Machine<'_>, this: Id, value: Id, key: Id) -> Reply<()> {
    match value {
        NIL => m.send_for(this, "removeObjectForKey:", key),
        _ => m.send_for(this, "setObject:forKey:", (value, key)),
    }
}

impl Collection {
    pub async fn elements(self, m: &mut Machine<'_>, collection: Id) -> Flow<Vec<Id>> {
        match self {
            _ if collection.is_nil() => Ok(Vec::new()),
            Self::Array => array::elements(m, collection).await,
            Self::Set => set::elements(m, collection).await,
        }
    }

    pub async fn of(self, m: &mut Machine<'_>, elements: &[Id]) -> Flow<Id> {
        if self == Self::Array { array::new(m, elements).await } else { set::new(m, elements).await }
    }

    /// What each element answers. The answers last as long as the pool.
    async fn ask_each(self, m: &mut Machine<'_>, collection: Id, selector: &str, key: Id) -> Flow<Vec<Id>> {
        let mut answers = Vec::new();
        for element in self.elements(m, collection).await? {
            m.check_interrupt()?;
            answers.push(m.send(element, selector, key).await?);
        }
        Ok(answers)
    }

    async fn value_for_key(self, m: &mut Machine<'_>, collection: Id, key: Id) -> Flow<Id> {
        if let Some(key) = own_key(m, key).await? {
            return coding::value_for_key(m, collection, key).await;
        }
        let mut values = self.ask_each(m, collection, "valueForKey:", key).await?;
        values.retain(|value| self == Self::Array || !value.is_nil());
        let values = values.into_iter().map(|value| or_null(m, value)).collect::<Flow<Vec<_>>>()?;
        self.of(m, &values).await
    }

    async fn set_value(self, m: &mut Machine<'_>, collection: Id, value: Id, key: Id) -> Flow<()> {
        for element in self.elements(m, collection).await? {
            m.send_for::<()>(element, "setValue:forKey:", (value, key)).await?;
        }
        Ok(())
    }

    async fn value_for_path(self, m: &mut Machine<'_>, collection: Id, path: Id) -> Flow<Id> {
        let text = if path.is_nil() { String::new() } else { string::text(m, path).await? };
        let Some((operator, rest)) = text.strip_prefix('@').and_then(|text| text.split_once('.')) else {
            return coding::value_for_path(m, collection, path).await;
        };
        if operator == "count" {
            let count = m.send_for::<u64>(collection, "count", ()).await?;
            return number::unsigned(m, count).await;
        }
        let Some(operation) = Operation::named(operator) else {
            let collection = identify(m, collection)?;
            return invalid(
                m,
                &format!("[{collection} valueForKeyPath:]: this class does not implement the {operator} operation."),
            );
        };
        let rest = string::new(m, rest).await?;
        let values = self.ask_each(m, collection, "valueForKeyPath:", rest).await?;
        operation.apply(m, self, &values).await
    }
}

/// What an `@` operator does with each element's value for the rest of the path.
#[derive(Clone, Copy)]
enum Operation {
    Sum,
    Average,
    Minimum,
    Maximum,
    /// A union of the values themselves, or of their elements if they are collections of the given kind.
    Union(Option<Collection>),
    DistinctUnion(Option<Collection>),
}

impl Operation {
    fn named(name: &str) -> Option<Self> {
        Some(match name {
            "sum" => Self::Sum,
            "avg" => Self::Average,
            "min" => Self::Minimum,
            "max" => Self::Maximum,
            "unionOfObjects" => Self::Union(None),
            "unionOfArrays" => Self::Union(Some(Collection::Array)),
            "unionOfSets" => Self::Union(Some(Collection::Set)),
            "distinctUnionOfObjects" => Self::DistinctUnion(None),
            "distinctUnionOfArrays" => Self::DistinctUnion(Some(Collection::Array)),
            "distinctUnionOfSets" => Self::DistinctUnion(Some(Collection::Set)),
            _ => return None,
        })
    }

    /// A union is a collection of the same `kind` as the one that was asked.
    async fn apply(self, m: &mut Machine<'_>, kind: Collection, values: &[Id]) -> Flow<Id> {
        match self {
            Self::Sum => sum(m, values, 1).await,
            Self::Average if values.is_empty() => Ok(NIL),
            Self::Average => sum(m, values, values.len()).await,
            Self::Minimum => extreme(m, values, Ordering::Greater).await,
            Self::Maximum => extreme(m, values, Ordering::Less).await,
            Self::Union(nested) => {
                let all = flatten(m, nested, values).await?;
                kind.of(m, &all).await
            }
            Self::DistinctUnion(nested) => {
                let all = flatten(m, nested, values).await?;
                distinct(m, kind, &all).await
            }
        }
    }
}

fn without_nil(values: &[Id]) -> Vec<Id> {
    values.iter().copied().filter(|value| !value.is_nil()).collect()
}

/// Apple adds in decimal, so that 0.1 and 0.2 make 0.3.
async fn sum(m: &mut Machine<'_>, values: &[Id], divisor: usize) -> Flow<Id> {
    number::decimal::sum(m, &without_nil(values), divisor).await
}

async fn extreme(m: &mut Machine<'_>, values: &[Id], gives_way_when: Ordering) -> Flow<Id> {
    let (null, mut best) = (null(m)?, NIL);
    for &value in values.iter().filter(|&&value| !value.is_nil() && value != null) {
        if best.is_nil() || m.send_for::<i64>(best, "compare:", value).await?.cmp(&0) == gives_way_when {
            best = value;
        }
    }
    Ok(best)
}

async fn flatten(m: &mut Machine<'_>, nested: Option<Collection>, values: &[Id]) -> Flow<Vec<Id>> {
    let Some(kind) = nested else { return Ok(without_nil(values)) };
    let mut elements = Vec::new();
    for &collection in values {
        elements.extend(kind.elements(m, collection).await?);
    }
    Ok(elements)
}

async fn distinct(m: &mut Machine<'_>, kind: Collection, values: &[Id]) -> Flow<Id> {
    let set = set::new(m, values).await?;
    if kind == Collection::Set { Ok(set) } else { m.send(set, "allObjects", ()).await }
}
