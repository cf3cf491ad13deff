//! NSObject's key-value observing: the methods and constants that programs use.

use super::accessor::Search;
use super::coding::identify;
use super::observance::{self, Change, OPTION_NEW, OPTION_OLD, OPTION_PRIOR, Observance, did_change, will_change};
use crate::library::entry::{Module, class, declare, method, roots, string_constant};
use crate::library::foundation::{array, describe, exception, set, string};
use crate::library::support::{Field, Part, check_ancestry_is_shown, create_autoreleased, dealloc, field};
use crate::runtime::{Address, CallArguments, Class, Flow, Id, Sel, Words};
use crate::vm::Machine;

const INFO_CLASS: &str = "NSKeyValueObservationInfo";
const OBSERVANCE_CLASS: &str = "NSKeyValueObservance";
const PROPERTY_CLASS: &str = "NSKeyValueProperty";

const OBSERVANCES: Field<Id> = field!(INFO_CLASS, "_observances");
const OBSERVER: Field<Id> = field!(OBSERVANCE_CLASS, "_observer");
const PROPERTY: Field<Id> = field!(OBSERVANCE_CLASS, "_property");
const CONTEXT: Field<Address> = field!(OBSERVANCE_CLASS, "_context");
const OPTIONS: Field<u64> = field!(OBSERVANCE_CLASS, "_options");
const KEY_PATH: Field<Id> = field!(PROPERTY_CLASS, "_keyPath");

pub const MODULE: Module = Module {
    title: "Key-value observing",
    entries: &[
        declare(
            "typedef enum : NSUInteger { NSKeyValueObservingOptionNew = 1, NSKeyValueObservingOptionOld = 2, \
             NSKeyValueObservingOptionInitial = 4, NSKeyValueObservingOptionPrior = 8 } NSKeyValueObservingOptions;",
            "What an observer is told, and when.",
        ),
        declare(
            "typedef enum : NSUInteger { NSKeyValueChangeSetting = 1, NSKeyValueChangeInsertion, \
             NSKeyValueChangeRemoval, NSKeyValueChangeReplacement } NSKeyValueChange;",
            "The kind of a change.",
        ),
        declare(
            "typedef enum : NSUInteger { NSKeyValueUnionSetMutation = 1, NSKeyValueMinusSetMutation, \
             NSKeyValueIntersectSetMutation, NSKeyValueSetSetMutation } NSKeyValueSetMutationKind;",
            "The kind of a change to a set.",
        ),
        declare("typedef NSString *NSKeyValueChangeKey;", "A key of the change dictionary."),
        string_constant("NSString *const NSKeyValueChangeKindKey", "kind"),
        string_constant("NSString *const NSKeyValueChangeNewKey", "new"),
        string_constant("NSString *const NSKeyValueChangeOldKey", "old"),
        string_constant("NSString *const NSKeyValueChangeIndexesKey", "indexes"),
        string_constant("NSString *const NSKeyValueChangeNotificationIsPriorKey", "notificationIsPrior"),
        class(
            "@interface NSObject (NSKeyValueObserving)",
            "Observing moves the object to the subclass `NSKVONotifying_X`, whose setters call \
             `willChangeValueForKey:` and `didChangeValueForKey:` around the original. The observer is not retained.",
            &[
                method!(
                    "- (void)addObserver:(NSObject *)observer forKeyPath:(NSString *)keyPath \
                     options:(NSKeyValueObservingOptions)options context:(void *)context",
                    add_observer
                ),
                method!(
                    "- (void)removeObserver:(NSObject *)observer forKeyPath:(NSString *)keyPath",
                    async |m, this: Id, observer: Id, key_path: Id| {
                        remove_observer(m, this, observer, key_path, None).await
                    }
                ),
                method!(
                    "- (void)removeObserver:(NSObject *)observer forKeyPath:(NSString *)keyPath context:(void \
                     *)context",
                    async |m, this: Id, observer: Id, key_path: Id, context: Address| {
                        remove_observer(m, this, observer, key_path, Some(context)).await
                    },
                ),
                method!(
                    "- (void)observeValueForKeyPath:(NSString *)keyPath ofObject:(id)object \
                     change:(NSDictionary<NSKeyValueChangeKey, id> *)change context:(void *)context",
                    not_handled,
                ),
                method!("- (void)willChangeValueForKey:(NSString *)key", async |m, this: Id, key: Id| {
                    will_change(m, this, key, Change::Setting).await
                }),
                method!("- (void)didChangeValueForKey:(NSString *)key", did_change),
                method!(
                    "- (void)willChange:(NSKeyValueChange)kind valuesAtIndexes:(NSIndexSet *)indexes \
                     forKey:(NSString *)key",
                    async |m, this: Id, kind: u64, indexes: Id, key: Id| {
                        will_change(m, this, key, Change::Indexed { kind, indexes }).await
                    },
                ),
                method!(
                    "- (void)didChange:(NSKeyValueChange)kind valuesAtIndexes:(NSIndexSet *)indexes forKey:(NSString \
                     *)key",
                    async |m, this: Id, _kind: u64, _indexes: Id, key: Id| did_change(m, this, key).await,
                ),
                method!(
                    "- (void)willChangeValueForKey:(NSString *)key withSetMutation:(NSKeyValueSetMutationKind)kind \
                     usingObjects:(NSSet *)objects",
                    async |m, this: Id, key: Id, kind: u64, objects: Id| {
                        will_change(m, this, key, Change::Set { mutation: kind, members: objects }).await
                    },
                ),
                method!(
                    "- (void)didChangeValueForKey:(NSString *)key withSetMutation:(NSKeyValueSetMutationKind)kind \
                     usingObjects:(NSSet *)objects",
                    did_change
                ),
                method!("+ (BOOL)automaticallyNotifiesObserversForKey:(NSString *)key", notifies_automatically),
                method!(
                    "+ (NSSet<NSString *> *)keyPathsForValuesAffectingValueForKey:(NSString *)key",
                    affecting_key_paths
                ),
                method!("- (void *)observationInfo", observation_info),
            ],
        )
        .with_example(
            "class Lamp { @property int level; }\n\
             lamp = [Lamp new]\n\
             watcher = [NSObject new]\n\
             [lamp addObserver:watcher forKeyPath:@\"level\" options:0 context:NULL];\n\
             isa lamp",
        ),
        class(
            "@interface NSArray (NSKeyValueObserverRegistration)",
            "An array cannot be observed, but its elements can.",
            &[
                method!(
                    "- (void)addObserver:(NSObject *)observer toObjectsAtIndexes:(NSIndexSet *)indexes \
                     forKeyPath:(NSString *)keyPath options:(NSKeyValueObservingOptions)options context:(void \
                     *)context",
                    async |m, this: Id, observer: Id, indexes: Id, key_path: Id, options: u64, context: Address| {
                        let arguments = (observer, key_path, options, context).after([]);
                        tell_elements(m, this, indexes, "addObserver:forKeyPath:options:context:", arguments).await
                    },
                ),
                method!(
                    "- (void)removeObserver:(NSObject *)observer fromObjectsAtIndexes:(NSIndexSet *)indexes \
                     forKeyPath:(NSString *)keyPath",
                    async |m, this: Id, observer: Id, indexes: Id, key_path: Id| {
                        let arguments = (observer, key_path).after([]);
                        tell_elements(m, this, indexes, "removeObserver:forKeyPath:", arguments).await
                    },
                ),
                method!(
                    "- (void)removeObserver:(NSObject *)observer fromObjectsAtIndexes:(NSIndexSet *)indexes \
                     forKeyPath:(NSString *)keyPath context:(void *)context",
                    async |m, this: Id, observer: Id, indexes: Id, key_path: Id, context: Address| {
                        let arguments = (observer, key_path, context).after([]);
                        tell_elements(m, this, indexes, "removeObserver:forKeyPath:context:", arguments).await
                    },
                ),
            ],
        ),
        class(
            "@interface NSKeyValueObservationInfo : NSObject { NSArray *_observances; }",
            "What `observationInfo` points to: a snapshot, which lasts as long as the pool.",
            &[
                method!("- (NSString *)description", describe_info),
                method!("- (void)dealloc", async |m, this: Id| dealloc(m, INFO_CLASS, this, &[OBSERVANCES]).await),
            ],
        ),
        class(
            "@interface NSKeyValueObservance : NSObject { __unsafe_unretained NSObject *_observer; id _property; \
             void *_context; NSUInteger _options; }",
            "One observer of one key path.",
            &[
                method!("- (NSString *)description", describe_observance),
                method!("- (void)dealloc", async |m, this: Id| dealloc(m, OBSERVANCE_CLASS, this, &[PROPERTY]).await),
            ],
        ),
        class(
            "@interface NSKeyValueProperty : NSObject { NSString *_keyPath; }",
            "An observed key path.",
            &[method!("- (void)dealloc", async |m, this: Id| dealloc(m, PROPERTY_CLASS, this, &[KEY_PATH]).await)],
        ),
        roots(observance::roots),
    ],
};

async fn tell_elements(m: &mut Machine<'_>, array: Id, indexes: Id, selector: &str, arguments: Words) -> Flow<()> {
    let chosen = m.send(array, "objectsAtIndexes:", indexes).await?;
    for element in array::elements(m, chosen).await? {
        m.send_for::<()>(element, selector, &arguments[..]).await?;
    }
    Ok(())
}

/// The class method that answers for this one key, if the class has it.
async fn selector_for_key(m: &mut Machine<'_>, class: Class, key: Id, pattern: &'static str) -> Flow<Option<Sel>> {
    let key = string::text(m, key).await?;
    let found = Search::new(m, class.into(), &key)?.method(m, &[pattern]).await?;
    Ok(found.map(|method| method.selector))
}

async fn notifies_automatically(m: &mut Machine<'_>, class: Class, key: Id) -> Flow<bool> {
    match selector_for_key(m, class, key, "automaticallyNotifiesObserversOf<Key>").await? {
        Some(selector) => m.send_selector(class, selector, ()).await,
        None => Ok(true),
    }
}

async fn affecting_key_paths(m: &mut Machine<'_>, class: Class, key: Id) -> Flow<Id> {
    match selector_for_key(m, class, key, "keyPathsForValuesAffecting<Key>").await? {
        Some(selector) => m.send_selector(class, selector, ()).await,
        None => set::new(m, &[]).await,
    }
}

async fn add_observer(
    m: &mut Machine<'_>,
    this: Id,
    observer: Id,
    key_path: Id,
    options: u64,
    context: Address,
) -> Flow<()> {
    let path = string::text(m, key_path).await?.into();
    observance::add(m, Observance { object: this, observer, path, options, context }).await
}

/// Removes the newest registration that matches.
async fn remove_observer(
    m: &mut Machine<'_>,
    this: Id,
    observer: Id,
    key_path: Id,
    context: Option<Address>,
) -> Flow<()> {
    let path = string::text(m, key_path).await?;
    if let Some((number, found)) = observance::newest(m, this, observer, &path, context) {
        return observance::unregister(m, number, &found).await;
    }
    let observer = identify(m, observer)?;
    let reason = format!(
        "Cannot remove an observer {observer} for the key path \"{path}\" from {} because it is not registered as an \
         observer.",
        identify(m, this)?
    );
    exception::raise(m, exception::RANGE, &reason)
}

async fn not_handled(
    m: &mut Machine<'_>,
    this: Id,
    key_path: Id,
    object: Id,
    change: Id,
    context: Address,
) -> Flow<()> {
    check_ancestry_is_shown(m, m.rt.class_of(this)?, Part::Methods, || "the `observeValueForKeyPath:…`".into())?;
    let reason = format!(
        "{}: An -observeValueForKeyPath:ofObject:change:context: message was received but not handled.\n\
         Key path: {}\n\
         Observed object: {}\n\
         Change: {}\n\
         Context: {context:#x}",
        describe(m, this).await?,
        describe(m, key_path).await?,
        describe(m, object).await?,
        describe(m, change).await?
    );
    exception::raise(m, exception::INCONSISTENCY, &reason)
}

async fn observation_info(m: &mut Machine<'_>, object: Id) -> Flow<Address> {
    let mut entries = Vec::new();
    for (_, observance) in observance::of_object(m, object) {
        let (entry, property) =
            (create_autoreleased(m, OBSERVANCE_CLASS).await?, create_autoreleased(m, PROPERTY_CLASS).await?);
        let path = m.string_literal(&observance.path)?;
        KEY_PATH.set_retained(m, property, path).await?;
        PROPERTY.set_retained(m, entry, property).await?;
        OBSERVER.set(m, entry, observance.observer)?;
        CONTEXT.set(m, entry, observance.context)?;
        OPTIONS.set(m, entry, observance.options)?;
        entries.push(entry);
    }
    if entries.is_empty() {
        return Ok(Address::NULL);
    }
    let (info, entries) = (create_autoreleased(m, INFO_CLASS).await?, array::new(m, &entries).await?);
    OBSERVANCES.set_retained(m, info, entries).await.map(|()| info.into())
}

async fn describe_info(m: &mut Machine<'_>, this: Id) -> Flow<Id> {
    let mut text = format!("<NSKeyValueObservationInfo {this:#x}> (\n");
    for observance in array::elements(m, OBSERVANCES.get(m, this)?).await? {
        text += &(describe(m, observance).await? + "\n");
    }
    string::new(m, &(text + ")")).await
}

async fn describe_observance(m: &mut Machine<'_>, this: Id) -> Flow<Id> {
    let (observer, property, context) = (OBSERVER.get(m, this)?, PROPERTY.get(m, this)?, CONTEXT.get(m, this)?);
    let (path, options) = (string::text(m, KEY_PATH.get(m, property)?).await?, OPTIONS.get(m, this)?);
    let [new, old, prior] =
        [OPTION_NEW, OPTION_OLD, OPTION_PRIOR].map(|option| if options & option == 0 { "NO" } else { "YES" });
    let text = format!(
        "<NSKeyValueObservance {this:#x}: Observer: {observer:#x}, Key path: {path}, Options: <New: {new}, Old: {old}, \
         Prior: {prior}> Context: {context:#x}, Property: {property:#x}>"
    );
    string::new(m, &text).await
}
