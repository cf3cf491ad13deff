//! NSObject's key-value observing: the methods and constants that programs use.

use super::accessor::Search;
use super::coding::identify;
use super::observance::{self, Change, OPTION_NEW, OPTION_OLD, OPTION_PRIOR, Observance, did_change, will_change};
use crate::interp::{Arguments, Machine};
use crate::library::entry::{Module, class, declare, method, roots, string_constant};
use crate::library::foundation::{array, describe, exception, set, string};
use crate::library::support::{Field, create_autoreleased, dealloc};
use crate::runtime::{Flow, Id, NIL, Word};

const OBSERVANCES: Field = Field("NSKeyValueObservationInfo", "_observances");
const OBSERVER: Field = Field("NSKeyValueObservance", "_observer");
const PROPERTY: Field = Field("NSKeyValueObservance", "_property");
const CONTEXT: Field = Field("NSKeyValueObservance", "_context");
const OPTIONS: Field = Field("NSKeyValueObservance", "_options");
const KEY_PATH: Field = Field("NSKeyValueProperty", "_keyPath");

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
                method(
                    "- (void)addObserver:(NSObject *)observer forKeyPath:(NSString *)keyPath \
                     options:(NSKeyValueObservingOptions)options context:(void *)context",
                    |m, a| {
                        let path = string::text(m, a[3])?.into();
                        observance::add(
                            m,
                            Observance { object: a[0], observer: a[2], path, options: a[4], context: a[5] },
                        )
                        .map(|()| 0)
                    },
                ),
                method("- (void)removeObserver:(NSObject *)observer forKeyPath:(NSString *)keyPath", |m, a| {
                    remove(m, a, None)
                }),
                method(
                    "- (void)removeObserver:(NSObject *)observer forKeyPath:(NSString *)keyPath context:(void \
                     *)context",
                    |m, a| remove(m, a, Some(a[4])),
                ),
                method(
                    "- (void)observeValueForKeyPath:(NSString *)keyPath ofObject:(id)object \
                     change:(NSDictionary<NSKeyValueChangeKey, id> *)change context:(void *)context",
                    not_handled,
                ),
                method("- (void)willChangeValueForKey:(NSString *)key", |m, a| {
                    will_change(m, a[0], a[2], Change::Setting)
                }),
                method("- (void)didChangeValueForKey:(NSString *)key", |m, a| did_change(m, a[0], a[2])),
                method(
                    "- (void)willChange:(NSKeyValueChange)kind valuesAtIndexes:(NSIndexSet *)indexes \
                     forKey:(NSString *)key",
                    |m, a| will_change(m, a[0], a[4], Change::Indexed { kind: a[2], indexes: a[3] }),
                ),
                method(
                    "- (void)didChange:(NSKeyValueChange)kind valuesAtIndexes:(NSIndexSet *)indexes forKey:(NSString \
                     *)key",
                    |m, a| did_change(m, a[0], a[4]),
                ),
                method(
                    "- (void)willChangeValueForKey:(NSString *)key withSetMutation:(NSKeyValueSetMutationKind)kind \
                     usingObjects:(NSSet *)objects",
                    |m, a| will_change(m, a[0], a[2], Change::Set { mutation: a[3], members: a[4] }),
                ),
                method(
                    "- (void)didChangeValueForKey:(NSString *)key withSetMutation:(NSKeyValueSetMutationKind)kind \
                     usingObjects:(NSSet *)objects",
                    |m, a| did_change(m, a[0], a[2]),
                ),
                method("+ (BOOL)automaticallyNotifiesObserversForKey:(NSString *)key", |m, a| {
                    Ok(ask_per_key(m, a, "automaticallyNotifiesObserversOf<Key>")?.unwrap_or(1))
                }),
                method("+ (NSSet<NSString *> *)keyPathsForValuesAffectingValueForKey:(NSString *)key", |m, a| {
                    ask_per_key(m, a, "keyPathsForValuesAffecting<Key>")?.map_or_else(|| set::new(m, &[]), Ok)
                }),
                method("- (void *)observationInfo", |m, a| observation_info(m, a[0])),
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
                method(
                    "- (void)addObserver:(NSObject *)observer toObjectsAtIndexes:(NSIndexSet *)indexes \
                     forKeyPath:(NSString *)keyPath options:(NSKeyValueObservingOptions)options context:(void \
                     *)context",
                    |m, a| tell_elements(m, a, "addObserver:forKeyPath:options:context:"),
                ),
                method(
                    "- (void)removeObserver:(NSObject *)observer fromObjectsAtIndexes:(NSIndexSet *)indexes \
                     forKeyPath:(NSString *)keyPath",
                    |m, a| tell_elements(m, a, "removeObserver:forKeyPath:"),
                ),
            ],
        ),
        class(
            "@interface NSKeyValueObservationInfo : NSObject { NSArray *_observances; }",
            "What `observationInfo` points to: a snapshot, which lasts as long as the pool.",
            &[
                method("- (NSString *)description", describe_info),
                method("- (void)dealloc", |m, a| dealloc(m, OBSERVANCES.0, a[0], &[OBSERVANCES])),
            ],
        ),
        class(
            "@interface NSKeyValueObservance : NSObject { __unsafe_unretained NSObject *_observer; id _property; \
             void *_context; NSUInteger _options; }",
            "One observer of one key path.",
            &[
                method("- (NSString *)description", describe_observance),
                method("- (void)dealloc", |m, a| dealloc(m, PROPERTY.0, a[0], &[PROPERTY])),
            ],
        ),
        class(
            "@interface NSKeyValueProperty : NSObject { NSString *_keyPath; }",
            "An observed key path.",
            &[method("- (void)dealloc", |m, a| dealloc(m, KEY_PATH.0, a[0], &[KEY_PATH]))],
        ),
        roots(observance::roots),
    ],
};

/// Passes on every argument but the second, which picks the elements.
fn tell_elements(m: &mut Machine<'_>, a: &Arguments<'_>, selector: &str) -> Flow<Word> {
    let (chosen, arguments) = (m.send(a[0], "objectsAtIndexes:", &[a[3]])?, [&[a[2]], a.rest(4)].concat());
    array::elements(m, chosen)?.into_iter().try_fold(0, |_, element| m.send(element, selector, &arguments))
}

fn ask_per_key(m: &mut Machine<'_>, a: &Arguments<'_>, pattern: &'static str) -> Flow<Option<Word>> {
    let key = string::text(m, a[2])?;
    let found = Search::new(m, a[0], &key)?.method(m, &[pattern])?;
    found.map(|method| m.send_selector(a[0], method.selector, &[])).transpose()
}

/// Removes the newest registration that matches.
fn remove(m: &mut Machine<'_>, a: &Arguments<'_>, context: Option<Word>) -> Flow<Word> {
    let path = string::text(m, a[3])?;
    let matches = |own: &Observance| {
        own.observer == a[2] && *own.path == path && context.is_none_or(|context| context == own.context)
    };
    if let Some((number, found)) = observance::of_object(m, a[0]).into_iter().rfind(|(_, own)| matches(own)) {
        return observance::unregister(m, number, &found).map(|()| 0);
    }
    let observer = identify(m, a[2])?;
    let reason = format!(
        "Cannot remove an observer {observer} for the key path \"{path}\" from {} because it is not registered as an \
         observer.",
        identify(m, a[0])?
    );
    exception::raise(m, exception::RANGE, &reason)
}

fn not_handled(m: &mut Machine<'_>, a: &Arguments<'_>) -> Flow<Word> {
    let reason = format!(
        "{}: An -observeValueForKeyPath:ofObject:change:context: message was received but not handled.\n\
         Key path: {}\n\
         Observed object: {}\n\
         Change: {}\n\
         Context: {:#x}",
        describe(m, a[0])?,
        describe(m, a[2])?,
        describe(m, a[3])?,
        describe(m, a[4])?,
        a[5]
    );
    exception::raise(m, exception::INCONSISTENCY, &reason)
}

fn observation_info(m: &mut Machine<'_>, object: Id) -> Flow<Id> {
    let mut entries = Vec::new();
    for (_, observance) in observance::of_object(m, object) {
        let (entry, property) = (create_autoreleased(m, PROPERTY.0)?, create_autoreleased(m, KEY_PATH.0)?);
        let path = m.string_literal(&observance.path)?;
        KEY_PATH.set_retained(m, property, path)?;
        PROPERTY.set_retained(m, entry, property)?;
        OBSERVER.set(m, entry, observance.observer)?;
        CONTEXT.set(m, entry, observance.context)?;
        OPTIONS.set(m, entry, observance.options)?;
        entries.push(entry);
    }
    if entries.is_empty() {
        return Ok(NIL);
    }
    let (info, entries) = (create_autoreleased(m, OBSERVANCES.0)?, array::new(m, &entries)?);
    OBSERVANCES.set_retained(m, info, entries).map(|_| info)
}

fn describe_info(m: &mut Machine<'_>, a: &Arguments<'_>) -> Flow<Id> {
    let mut text = format!("<NSKeyValueObservationInfo {:#x}> (\n", a[0]);
    for observance in array::elements(m, OBSERVANCES.get(m, a[0])?)? {
        text += &(describe(m, observance)? + "\n");
    }
    string::new(m, &(text + ")"))
}

fn describe_observance(m: &mut Machine<'_>, a: &Arguments<'_>) -> Flow<Id> {
    let (observer, property, context) = (OBSERVER.get(m, a[0])?, PROPERTY.get(m, a[0])?, CONTEXT.get(m, a[0])?);
    let (path, options) = (string::text(m, KEY_PATH.get(m, property)?)?, OPTIONS.get(m, a[0])?);
    let [new, old, prior] =
        [OPTION_NEW, OPTION_OLD, OPTION_PRIOR].map(|option| if options & option == 0 { "NO" } else { "YES" });
    let text = format!(
        "<NSKeyValueObservance {:#x}: Observer: {observer:#x}, Key path: {path}, Options: <New: {new}, Old: {old}, \
         Prior: {prior}> Context: {context:#x}, Property: {property:#x}>",
        a[0]
    );
    string::new(m, &text)
}
