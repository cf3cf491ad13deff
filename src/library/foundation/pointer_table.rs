//! NSMapTable and NSHashTable: a dictionary and a set that can hold their objects weakly, or go by address.

use super::cluster::allocate_behind;
use super::enumeration::{FAST_ENUMERATION, enumerate_fast, enumerator_over};
use super::exception::{INVALID_ARGUMENT, raise};
use super::format::format;
use super::table::{Options, Table, with_table};
use super::{array, dictionary, set, string};
use crate::library::entry::{Method, Module, class, declare, function, method};
use crate::library::support::{Field, convenience, create_autoreleased, field, send_from};
use crate::runtime::{Address, Class, Fault, Flow, Id, Imp, NIL, words};
use crate::vm::{Machine, Reply};

const OPTIONS: Field<u64> = field!("NSPointerFunctions", "_options");

const COMMON: &[Method] = &[
    method!("- (NSUInteger)count", |m, this: Id| Table(this).count(m)),
    method!("- (void)removeAllObjects", async |m, this: Id| Table(this).clear(m).await),
    method!(FAST_ENUMERATION, async |m, this: Id, state: Address| {
        enumerate_fast(m, this, state, async |m| {
            let keys = Table(this).keys(m).await?;
            array::snapshot(m, &keys).await
        })
        .await
    }),
    method!("- (id)copyWithZone:(NSZone *)zone", copy),
    method!("- (void)dealloc", async |m, this: Id| {
        Table(this).clear(m).await?;
        send_from::<()>(m, this, "NSObject", "dealloc", ()).await
    }),
];

pub const MODULE: Module = Module {
    title: "Weak collections",
    entries: &[
        declare(
            "typedef enum NSPointerFunctionsOptions : unsigned long { NSPointerFunctionsStrongMemory = 0, \
             NSPointerFunctionsZeroingWeakMemory = 1, NSMapTableZeroingWeakMemory = 1, NSHashTableZeroingWeakMemory = 1, \
             NSPointerFunctionsMallocMemory = 3, NSPointerFunctionsStructPersonality = 0x400, \
             NSPointerFunctionsOpaqueMemory = 2, NSPointerFunctionsWeakMemory = 5, \
             NSPointerFunctionsObjectPersonality = 0, NSPointerFunctionsOpaquePersonality = 0x100, \
             NSPointerFunctionsObjectPointerPersonality = 0x200, NSPointerFunctionsCopyIn = 0x10000, \
             NSMapTableStrongMemory = 0, NSMapTableWeakMemory = 5, NSMapTableObjectPointerPersonality = 0x200, \
             NSMapTableCopyIn = 0x10000, NSHashTableStrongMemory = 0, NSHashTableWeakMemory = 5, \
             NSHashTableObjectPointerPersonality = 0x200, NSHashTableCopyIn = 0x10000 } NSPointerFunctionsOptions;",
            "Zeroing weak memory was for garbage collection. Without that, it neither retains nor zeroes.",
        ),
        class(
            "@interface NSPointerFunctions : NSObject <NSCopying> { NSUInteger _options; }",
            "Its options, how keys are compared, and the size of the structs that a table copies in as values.",
            &[
                method!(
                    "+ (NSPointerFunctions *)pointerFunctionsWithOptions:(NSPointerFunctionsOptions)options",
                    |m, class: Class, options: u64| convenience(m, class, "initWithOptions:", options)
                ),
                method!(
                    "- (instancetype)initWithOptions:(NSPointerFunctionsOptions)options",
                    |m, this: Id, options: u64| { OPTIONS.set(m, this, options).map(|()| this) }
                ),
                method!(
                    "- (void)setSizeFunction:(NSUInteger (*)(const void *))function",
                    |m, this: Id, function: Imp| set_function(m, this, function, true)
                ),
                method!(
                    "- (void)setIsEqualFunction:(BOOL (*)(const void *, const void *, NSUInteger (*)(const void *)))function",
                    |m, this: Id, function: Imp| set_function(m, this, function, false)
                ),
                method!("- (void)setDescriptionFunction:(NSString *(*)(const void *))function", |m, this: Id| {
                    // A table of anything but objects refuses to describe itself, so the function is never due.
                    if options_of(m, this)?.holds_objects() { Err(undescribable().into()) } else { Ok(()) }
                }),
                method!("- (id)copyWithZone:(NSZone *)zone", async |m, this: Id| {
                    let copy = functions(m, options_of(m, this)?).await?;
                    m.retain(copy).await
                }),
            ],
        ),
        class(
            with_table!("@interface NSMapTable<KeyType, ObjectType> : NSObject <NSCopying, NSFastEnumeration>"),
            "`count` leaves out dead weak entries at once; Apple's may go on counting them for a while.",
            &[
                method!("+ (instancetype)allocWithZone:(NSZone *)zone", |m, class: Class| {
                    allocate_behind(m, class, "NSMapTable", "NSConcreteMapTable")
                }),
                method!("+ (instancetype)strongToStrongObjectsMapTable", |m, class: Class| {
                    new_map_table(m, class, Options::STRONG, Options::STRONG)
                }),
                method!("+ (instancetype)strongToWeakObjectsMapTable", |m, class: Class| {
                    new_map_table(m, class, Options::STRONG, Options::WEAK)
                }),
                method!("+ (instancetype)weakToStrongObjectsMapTable", |m, class: Class| {
                    new_map_table(m, class, Options::WEAK, Options::STRONG)
                }),
                method!("+ (instancetype)weakToWeakObjectsMapTable", |m, class: Class| {
                    new_map_table(m, class, Options::WEAK, Options::WEAK)
                }),
                method!(
                    "+ (instancetype)mapTableWithKeyOptions:(NSPointerFunctionsOptions)keys \
                     valueOptions:(NSPointerFunctionsOptions)values",
                    |m, class: Class, keys: u64, values: u64| new_map_table(m, class, Options(keys), Options(values))
                ),
                method!(
                    "- (instancetype)initWithKeyOptions:(NSPointerFunctionsOptions)keys \
                     valueOptions:(NSPointerFunctionsOptions)values capacity:(NSUInteger)capacity",
                    |m, this: Id, keys: u64, values: u64| {
                        Table(this).set_options(m, Options(keys), Options(values)).map(|()| this)
                    },
                ),
                method!(
                    "- (instancetype)initWithKeyPointerFunctions:(NSPointerFunctions *)keys \
                     valuePointerFunctions:(NSPointerFunctions *)values capacity:(NSUInteger)capacity",
                    |m, this: Id, keys: Id, values: Id| {
                        Table(this).set_options(m, options_of(m, keys)?, options_of(m, values)?).map(|()| this)
                    },
                ),
                method!("- (NSPointerFunctions *)keyPointerFunctions", key_functions),
                method!("- (NSPointerFunctions *)valuePointerFunctions", async |m, this: Id| {
                    functions(m, Table(this).options(m)?.1).await
                }),
                method!("- (ObjectType)objectForKey:(KeyType)key", async |m, this: Id, key: Id| {
                    Ok(Table(this).get(m, key).await?.1)
                }),
                method!(
                    "- (void)setObject:(ObjectType)object forKey:(KeyType)key",
                    async |m, this: Id, object: Id, key: Id| {
                        if object == NIL || key == NIL {
                            Ok(())
                        } else {
                            Table(this).insert(m, key, object, true).await
                        }
                    }
                ),
                method!("- (void)removeObjectForKey:(KeyType)key", remove),
                method!("- (NSEnumerator<KeyType> *)keyEnumerator", key_enumerator),
                method!("- (NSEnumerator<ObjectType> *)objectEnumerator", async |m, this: Id| {
                    let values: Vec<_> = Table(this).entries(m).await?.into_iter().map(|(_, value)| value).collect();
                    enumerator_over(m, this, &values).await
                }),
                method!("- (NSDictionary<KeyType, ObjectType> *)dictionaryRepresentation", async |m, this: Id| {
                    let entries = Table(this).entries(m).await?;
                    dictionary::new(m, &entries).await
                }),
                method!("- (NSString *)description", async |m, this: Id| {
                    description(m, this, "NSMapTable", "[%lu] %@ -> %@\n").await
                }),
            ],
        ),
        class("@interface NSMapTable (Table)", "", COMMON),
        class("@interface NSConcreteMapTable : NSMapTable", "", &[])
            .with_summary(dictionary::concrete::summary)
            .with_holds(Table::holds),
        class(
            with_table!("@interface NSHashTable<ObjectType> : NSObject <NSCopying, NSFastEnumeration>"),
            "`count` leaves out dead weak members at once; Apple's may go on counting them for a while.",
            &[
                method!("+ (instancetype)allocWithZone:(NSZone *)zone", |m, class: Class| {
                    let table = allocate_behind(m, class, "NSHashTable", "NSConcreteHashTable")?;
                    Table(table).set_options(m, Options::STRONG, Options::UNRETAINED).map(|()| table)
                }),
                method!("+ (instancetype)weakObjectsHashTable", |m, class: Class| {
                    new_hash_table(m, class, Options::WEAK)
                }),
                method!(
                    "+ (instancetype)hashTableWithOptions:(NSPointerFunctionsOptions)options",
                    |m, class: Class, options: u64| new_hash_table(m, class, Options(options))
                ),
                method!(
                    "- (instancetype)initWithOptions:(NSPointerFunctionsOptions)options capacity:(NSUInteger)capacity",
                    |m, this: Id, options: u64| {
                        Table(this).set_options(m, Options(options), Options::UNRETAINED).map(|()| this)
                    },
                ),
                method!(
                    "- (instancetype)initWithPointerFunctions:(NSPointerFunctions *)functions capacity:(NSUInteger)capacity",
                    |m, this: Id, functions: Id| {
                        Table(this).set_options(m, options_of(m, functions)?, Options::UNRETAINED).map(|()| this)
                    },
                ),
                method!("- (NSPointerFunctions *)pointerFunctions", key_functions),
                method!("- (ObjectType)member:(ObjectType)object", async |m, this: Id, object: Id| {
                    Ok(Table(this).get(m, object).await?.0)
                }),
                method!("- (BOOL)containsObject:(ObjectType)object", set::contains),
                method!("- (void)addObject:(ObjectType)object", async |m, this: Id, object: Id| {
                    if object == NIL { Ok(()) } else { Table(this).insert(m, object, NIL, false).await }
                }),
                method!("- (void)removeObject:(ObjectType)object", remove),
                method!("- (ObjectType)anyObject", async |m, this: Id| Table(this).first_key(m).await),
                method!("- (NSArray<ObjectType> *)allObjects", async |m, this: Id| {
                    let members = Table(this).keys(m).await?;
                    array::new(m, &members).await
                }),
                method!("- (NSSet<ObjectType> *)setRepresentation", async |m, this: Id| {
                    let members = Table(this).keys(m).await?;
                    set::new(m, &members).await
                }),
                method!("- (NSEnumerator<ObjectType> *)objectEnumerator", key_enumerator),
                method!("- (BOOL)isSubsetOfHashTable:(NSHashTable<ObjectType> *)other", set::is_subset),
                method!("- (BOOL)intersectsHashTable:(NSHashTable<ObjectType> *)other", set::intersects),
                method!("- (BOOL)isEqualToHashTable:(NSHashTable<ObjectType> *)other", set::is_equal),
                method!("- (void)unionHashTable:(NSHashTable<ObjectType> *)other", set::union),
                method!("- (void)minusHashTable:(NSHashTable<ObjectType> *)other", set::minus),
                method!("- (void)intersectHashTable:(NSHashTable<ObjectType> *)other", set::intersect),
                method!("- (NSString *)description", async |m, this: Id| {
                    description(m, this, "NSHashTable", "[%lu] %@\n").await
                }),
            ],
        ),
        class("@interface NSHashTable (Table)", "", COMMON),
        class("@interface NSConcreteHashTable : NSHashTable", "", &[])
            .with_summary(set::summary)
            .with_holds(Table::holds),
        function!("void *NSHashGet(NSHashTable *table, const void *pointer)", "", async |m, table: Id, pointer: Id| {
            Ok(Table(table).get(m, pointer).await?.0)
        }),
        function!(
            "void NSHashInsertKnownAbsent(NSHashTable *table, const void *pointer)",
            "",
            async |m, table: Id, pointer: Id| {
                if pointer == NIL || Table(table).get(m, pointer).await?.0 != NIL {
                    return raise(
                        m,
                        INVALID_ARGUMENT,
                        "*** NSHashInsertKnownAbsent(): the item is NULL, or already in the table",
                    );
                }
                Table(table).insert(m, pointer, NIL, false).await
            }
        ),
        function!("void NSHashRemove(NSHashTable *table, const void *pointer)", "", remove),
    ],
};

fn set_function(m: &Machine<'_>, functions: Id, function: Imp, is_for_structs: bool) -> Flow<()> {
    let options = options_of(m, functions)?;
    if options.holds_structs() != is_for_structs {
        return Err(Fault::Unmodelled("comparing structs, or a `sizeFunction` for anything else".into()).into());
    }
    OPTIONS.set(m, functions, options.with_function(function).0)
}

fn undescribable() -> Fault {
    Fault::Unmodelled("the description of a table of pointers, or by a `descriptionFunction`".into())
}

fn options_of(m: &Machine<'_>, functions: Id) -> Flow<Options> {
    OPTIONS.get(m, functions).map(Options)
}

async fn functions(m: &mut Machine<'_>, Options(options): Options) -> Flow<Id> {
    let functions = create_autoreleased(m, "NSPointerFunctions").await?;
    OPTIONS.set(m, functions, options).map(|()| functions)
}

async fn key_functions(m: &mut Machine<'_>, this: Id) -> Flow<Id> {
    functions(m, Table(this).options(m)?.0).await
}

fn new_map_table(m: &mut Machine<'_>, class: Class, keys: Options, values: Options) -> Reply<Id> {
    convenience(m, class, "initWithKeyOptions:valueOptions:capacity:", (keys.0, values.0, 0_u64))
}

fn new_hash_table(m: &mut Machine<'_>, class: Class, options: Options) -> Reply<Id> {
    convenience(m, class, "initWithOptions:capacity:", (options.0, 0_u64))
}

async fn remove(m: &mut Machine<'_>, this: Id, key: Id) -> Flow<()> {
    Table(this).remove(m, key).await
}

async fn key_enumerator(m: &mut Machine<'_>, this: Id) -> Flow<Id> {
    let keys = Table(this).keys(m).await?;
    enumerator_over(m, this, &keys).await
}

async fn copy(m: &mut Machine<'_>, this: Id) -> Flow<Id> {
    let (class, (keys, values)) = (m.rt.class_of(this)?, Table(this).options(m)?);
    let copy = Table(m.rt.create_instance(m, class, 0)?);
    copy.set_options(m, keys, values)?;
    copy.insert_all_from(m, Table(this)).await.map(|()| copy.0)
}

async fn description(m: &mut Machine<'_>, table: Id, name: &str, line: &str) -> Flow<Id> {
    let (keys, values) = Table(table).options(m)?;
    if !keys.holds_objects() || !values.holds_objects() {
        return Err(undescribable().into());
    }
    let mut text = format!("{name} {{\n");
    for (index, (key, value)) in (0_u64..).zip(Table(table).entries(m).await?) {
        text += &format(m, line, &words![index, key, value]).await?;
    }
    string::new(m, &(text + "}\n")).await
}
