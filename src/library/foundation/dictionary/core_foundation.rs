//! CFDictionary: what model libraries cache classes in, since it need not copy, or even retain, its keys.

use super::concrete::{PRIMITIVES, summary};
use crate::library::entry::{Module, class, declare, function, method, variable};
use crate::library::foundation::cf_collections::{options, standard_callbacks};
use crate::library::foundation::table::{Table, with_table};
use crate::library::support::{instantiate, private_class};
use crate::runtime::{Address, Flow, Id, Imp};
use crate::vm::Machine;

const CLASS: &str = "__NSCFDictionary";

pub const MODULE: Module = Module {
    title: "Core Foundation dictionaries",
    entries: &[
        declare(
            "typedef struct { CFIndex version; void *retain; void *release; void *copyDescription; void *equal; void \
             *hash; } CFDictionaryKeyCallBacks;",
            "Each callback is NULL, or the standard one.",
        ),
        declare(
            "typedef struct { CFIndex version; void *retain; void *release; void *copyDescription; void *equal; } \
             CFDictionaryValueCallBacks;",
            "",
        ),
        variable("const CFDictionaryKeyCallBacks kCFTypeDictionaryKeyCallBacks", standard_callbacks),
        variable("const CFDictionaryValueCallBacks kCFTypeDictionaryValueCallBacks", standard_callbacks),
        class(with_table!("@interface __NSCFDictionary : NSMutableDictionary"), "", PRIMITIVES)
            .with_summary(summary)
            .with_holds(Table::holds),
        class(
            "@interface __NSCFDictionary (Changing)",
            "",
            &[
                method!("- (void)setObject:(id)object forKey:(id)key", async |m, this: Id, object: Id, key: Id| {
                    let key = m.send(key, "copyWithZone:", Address::NULL).await?;
                    Table(this).insert(m, key, object, true).await?;
                    m.release(key).await
                }),
                method!("- (void)removeObjectForKey:(id)key", async |m, this: Id, key: Id| {
                    Table(this).remove(m, key).await
                }),
            ],
        ),
        function!(
            "CFMutableDictionaryRef CFDictionaryCreateMutable(CFAllocatorRef allocator, CFIndex capacity, const \
             CFDictionaryKeyCallBacks *keys, const CFDictionaryValueCallBacks *values)",
            "With NULL callbacks it retains nothing, and compares addresses.",
            |m, _allocator: Id, _capacity: i64, keys: Address, values: Address| {
                let (keys, values) = (options(m, keys, "CFDictionary")?, options(m, values, "CFDictionary")?);
                let dictionary = instantiate(m, CLASS)?;
                Table(dictionary).set_options(m, keys, values).map(|()| dictionary)
            },
        ),
        function!(
            "void CFDictionarySetValue(CFMutableDictionaryRef dictionary, const void *key, const void *value)",
            "",
            set_value,
        ),
        function!(
            "void CFDictionaryRemoveValue(CFMutableDictionaryRef dictionary, const void *key)",
            "",
            |m, dictionary: Id, key: Address| m.send_for::<()>(dictionary, "removeObjectForKey:", key)
        ),
        function!(
            "const void *CFDictionaryGetValue(CFDictionaryRef dictionary, const void *key)",
            "",
            |m, dictionary: Id, key: Address| m.send_for::<Address>(dictionary, "objectForKey:", key)
        ),
        function!("CFIndex CFDictionaryGetCount(CFDictionaryRef dictionary)", "", |m, dictionary: Id| {
            m.send_for::<i64>(dictionary, "count", ())
        }),
        function!(
            "void CFDictionaryApplyFunction(CFDictionaryRef dictionary, void (*applier)(const void *, const void *, \
             void *), void *context)",
            "",
            async |m, dictionary: Id, applier: Imp, context: Address| {
                for (key, value) in super::entries(m, dictionary).await? {
                    m.call_ignoring_result(applier, (key, value, context)).await?;
                }
                Ok(())
            }
        ),
    ],
};

async fn set_value(m: &mut Machine<'_>, dictionary: Id, key: Address, value: Address) -> Flow<()> {
    if private_class(m, dictionary) == CLASS {
        Table(dictionary).insert(m, key.as_object(), value.as_object(), true).await
    } else {
        m.send_for::<()>(dictionary, "setObject:forKey:", (value, key)).await
    }
}
