//! The ways to order objects: by selector, by block and by NSSortDescriptor. Every sort is stable.

use super::array;
use crate::library::entry::{Module, class, declare, method};
use crate::library::libc::sort::sorted;
use crate::library::support::{Field, convenience, dealloc, field, retained_self};
use crate::runtime::{Address, Class, Flow, Id, Imp, NIL, Sel};
use crate::vm::{Machine, Reply};

const CLASS: &str = "NSSortDescriptor";
const KEY: Field<Id> = field!(CLASS, "_key");
const COMPARATOR: Field<Id> = field!(CLASS, "_comparator");
const SELECTOR: Field<Sel> = field!(CLASS, "_selector");
const IS_ASCENDING: Field<bool> = field!(CLASS, "_isAscending");

pub const MODULE: Module = Module {
    title: "Sorting",
    entries: &[
        declare("typedef NSComparisonResult (^NSComparator)(id one, id other);", ""),
        declare(
            "typedef enum NSSortOptions : unsigned long { NSSortConcurrent = 1, NSSortStable = 16 } NSSortOptions;",
            "Every sort is stable.",
        ),
        class(
            "@interface NSSortDescriptor : NSObject <NSCopying> \
             { NSString *_key; id _comparator; SEL _selector; NSUInteger _isAscending; }",
            "Orders objects by the value at a key path.",
            &[
                method!(
                    "+ (instancetype)sortDescriptorWithKey:(NSString *)key ascending:(BOOL)ascending",
                    |m, class: Class, key: Id, ascending: bool| {
                        convenience(m, class, "initWithKey:ascending:", (key, ascending))
                    }
                ),
                method!(
                    "+ (instancetype)sortDescriptorWithKey:(NSString *)key ascending:(BOOL)ascending \
                     selector:(SEL)selector",
                    |m, class: Class, key: Id, ascending: bool, selector: Sel| {
                        convenience(m, class, "initWithKey:ascending:selector:", (key, ascending, selector))
                    },
                ),
                method!(
                    "+ (instancetype)sortDescriptorWithKey:(NSString *)key ascending:(BOOL)ascending \
                     comparator:(NSComparator)comparator",
                    |m, class: Class, key: Id, ascending: bool, comparator: Id| {
                        convenience(m, class, "initWithKey:ascending:comparator:", (key, ascending, comparator))
                    },
                ),
                method!(
                    "- (instancetype)initWithKey:(NSString *)key ascending:(BOOL)ascending",
                    async |m, this: Id, key: Id, ascending: bool| {
                        initialize(m, this, key, ascending, m.rt.selector("compare:")?, NIL).await
                    }
                ),
                method!(
                    "- (instancetype)initWithKey:(NSString *)key ascending:(BOOL)ascending selector:(SEL)selector",
                    async |m, this: Id, key: Id, ascending: bool, selector: Sel| {
                        initialize(m, this, key, ascending, selector, NIL).await
                    },
                ),
                method!(
                    "- (instancetype)initWithKey:(NSString *)key ascending:(BOOL)ascending \
                     comparator:(NSComparator)comparator",
                    async |m, this: Id, key: Id, ascending: bool, comparator: Id| {
                        initialize(m, this, key, ascending, Sel::NULL, comparator).await
                    },
                ),
                method!("- (NSString *)key", |m, this: Id| KEY.get(m, this)),
                method!("- (BOOL)ascending", |m, this: Id| IS_ASCENDING.get(m, this)),
                method!("- (SEL)selector", |m, this: Id| SELECTOR.get(m, this)),
                method!("- (id)reversedSortDescriptor", reversed),
                method!("- (NSComparisonResult)compareObject:(id)one toObject:(id)other", compare_objects),
                method!("- (id)copyWithZone:(NSZone *)zone", retained_self),
                method!("- (void)dealloc", async |m, this: Id| dealloc(m, CLASS, this, &[KEY, COMPARATOR]).await),
            ],
        ),
    ],
};

#[derive(Clone, Copy)]
pub enum Order {
    Selector(Sel),
    Block(Id),
    /// A function, and the context to pass to it.
    Function(Imp, Address),
    /// An array of sort descriptors.
    Descriptors(Id),
}

impl Order {
    pub fn compare(self, m: &mut Machine<'_>, one: Id, other: Id) -> Reply<i64> {
        match self {
            Self::Selector(selector) => m.send_selector(one, selector, other),
            Self::Block(block) => m.call_block(block, (one, other)),
            Self::Function(function, context) => m.call(function, (one, other, context)),
            Self::Descriptors(descriptors) => m.task(async move |m| compare_by_each(m, descriptors, one, other).await),
        }
    }

    pub async fn sort(self, m: &mut Machine<'_>, objects: &[Id]) -> Flow<Vec<Id>> {
        sorted(m, objects, &mut async |m, one, other| self.compare(m, one, other).await).await
    }
}

/// The first descriptor that tells the objects apart decides.
async fn compare_by_each(m: &mut Machine<'_>, descriptors: Id, one: Id, other: Id) -> Flow<i64> {
    for descriptor in array::elements(m, descriptors).await? {
        let result = m.send_for(descriptor, "compareObject:toObject:", (one, other)).await?;
        if result != 0 {
            return Ok(result);
        }
    }
    Ok(0)
}

async fn initialize(
    m: &mut Machine<'_>,
    this: Id,
    key: Id,
    ascending: bool,
    selector: Sel,
    comparator: Id,
) -> Flow<Id> {
    let (key, comparator) = (m.send(key, "copy", ()).await?, m.send(comparator, "copy", ()).await?);
    KEY.set(m, this, key)?;
    COMPARATOR.set(m, this, comparator)?;
    SELECTOR.set(m, this, selector)?;
    IS_ASCENDING.set(m, this, ascending).map(|()| this)
}

fn reversed(m: &mut Machine<'_>, this: Id) -> Reply<Id> {
    Reply::attempt(|| {
        let (class, key, ascending) = (m.rt.class_of(this)?, KEY.get(m, this)?, !IS_ASCENDING.get(m, this)?);
        Ok(match COMPARATOR.get(m, this)? {
            NIL => convenience(m, class, "initWithKey:ascending:selector:", (key, ascending, SELECTOR.get(m, this)?)),
            comparator => convenience(m, class, "initWithKey:ascending:comparator:", (key, ascending, comparator)),
        })
    })
}

/// A descriptor without a key compares the objects themselves.
fn value_at(m: &mut Machine<'_>, object: Id, key: Id) -> Reply<Id> {
    if key.is_nil() { Reply::ready(object) } else { m.send(object, "valueForKeyPath:", key) }
}

/// A nil value comes before any other.
async fn compare_objects(m: &mut Machine<'_>, this: Id, one: Id, other: Id) -> Flow<i64> {
    let key = KEY.get(m, this)?;
    let (one, other) = (value_at(m, one, key).await?, value_at(m, other, key).await?);
    let result = match COMPARATOR.get(m, this)? {
        _ if one.is_nil() || other.is_nil() => i64::from(other.is_nil()) - i64::from(one.is_nil()),
        NIL => Order::Selector(SELECTOR.get(m, this)?).compare(m, one, other).await?,
        comparator => Order::Block(comparator).compare(m, one, other).await?,
    };
    Ok(if IS_ASCENDING.get(m, this)? { result } else { result.wrapping_neg() })
}
