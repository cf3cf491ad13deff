//! `NSKVONotifying_X`: the hidden subclass whose setters tell observers.
//!
//! There is one for each class, made when an instance is first observed and never disposed of. Its overrides share
//! their IMPs, and find the key and the original method from `self` and `_cmd`.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::accessor::{Carried, FoundMethod, SETTERS, Search};
use super::observance::{self, Change, INSERTION};
use super::to_many::{INDEXED_MUTATORS, SET_MUTATORS};
use crate::compile::decode::Form;
use crate::library::entry::{Body, Rest, body};
use crate::library::foundation::{index_set, set, string};
use crate::library::objc::CoreMessage;
use crate::library::support::{is_kind_of, yes};
use crate::runtime::{Address, CallArguments, Class, Fault, Flow, Host, Id, Imp, Sel, Word};
use crate::sentence::Sentence;
use crate::vm::{Machine, Reply};

/// The hidden subclass has this many extra bytes, which start with the original class.
const EXTRA_BYTES: u64 = 0x68;

/// What an overridden method does to its key.
#[derive(Clone, Copy)]
enum Role {
    Setter,
    Indexed {
        kind: Word,
        takes_several: bool,
    },
    Set {
        mutation: Word,
        takes_several: bool,
    },
    /// A dictionary's: the key is this argument, counting from the one after `_cmd`.
    Entry {
        key_position: usize,
    },
}

#[derive(Clone, Default)]
struct Notifying {
    /// By original class. Nil where the subclass's name was taken.
    subclasses: FxHashMap<Class, Class>,
    originals: FxHashMap<Class, Class>,
    /// Each original class's answer to `automaticallyNotifiesObserversForKey:`, which is asked once.
    automatic: FxHashMap<(Class, Rc<str>), bool>,
    /// By original class. The key is a constant string.
    overrides: FxHashMap<(Class, Sel), (Id, Role)>,
    imps: FxHashMap<String, Imp>,
    swizzled: FxHashSet<Id>,
}

pub fn original_class(m: &Machine<'_>, class: Class) -> Class {
    m.peek_state::<Notifying>().and_then(|all| all.originals.get(&class).copied()).unwrap_or(class)
}

/// The class that was there before observing, even if someone has since subclassed the hidden one.
fn original_class_of(m: &Machine<'_>, object: Id) -> Flow<Class> {
    let class = m.rt.class_of(object)?;
    let all = m.peek_state::<Notifying>();
    Ok(m.rt
        .ancestry(class)?
        .iter()
        .find_map(|ancestor| all.as_ref()?.originals.get(ancestor).copied())
        .unwrap_or(class))
}

/// Makes changes to `key` on `object` announce themselves, unless its class does that by hand.
pub async fn start(m: &mut Machine<'_>, object: Id, key: &Rc<str>) -> Flow<()> {
    let original = original_class_of(m, object)?;
    if !can_be_swizzled(m, object)? || !prepare(m, Search::in_class(object, original, key), key).await? {
        return Ok(());
    }
    let subclass = subclass(m, original)?;
    if !subclass.is_nil() && m.rt.class_of(object)? == original {
        m.rt.set_class(m, object, subclass).await?;
        m.state::<Notifying>().swizzled.insert(object);
    }
    Ok(())
}

/// Puts the isa back, now that nothing about `object` is observed.
pub async fn stop(m: &mut Machine<'_>, object: Id) -> Flow<()> {
    if m.state::<Notifying>().swizzled.remove(&object) {
        let original = original_class(m, m.rt.class_of(object)?);
        m.rt.set_class(m, object, original).await?;
    }
    Ok(())
}

/// Values never change, and may have no isa to change.
pub fn can_be_swizzled(m: &mut Machine<'_>, object: Id) -> Flow<bool> {
    for class in ["NSString", "NSValue", "NSNull", "NSDate"] {
        if is_kind_of(m, object, class)? {
            return Ok(false);
        }
    }
    Ok(!m.rt.is_metaclass(m.rt.class_of(object)?)?)
}

/// Overrides the key's mutators the first time. Says whether the key notifies automatically.
async fn prepare(m: &mut Machine<'_>, search: Search<'_>, key: &Rc<str>) -> Flow<bool> {
    let entry = (search.class, Rc::clone(key));
    if let Some(&is_automatic) = m.state::<Notifying>().automatic.get(&entry) {
        return Ok(is_automatic);
    }
    let key = m.string_literal(key)?;
    let is_automatic = m.send_for::<bool>(search.class, "automaticallyNotifiesObserversForKey:", key).await?;
    m.state::<Notifying>().automatic.insert(entry, is_automatic);
    if is_automatic && !subclass(m, search.class)?.is_nil() {
        override_mutators(m, search, key).await?;
    }
    Ok(is_automatic)
}

fn subclass(m: &mut Machine<'_>, original: Class) -> Flow<Class> {
    if let Some(&subclass) = m.state::<Notifying>().subclasses.get(&original) {
        return Ok(subclass);
    }
    let name = format!("NSKVONotifying_{}", m.rt.class_name(original));
    let subclass = m.rt.allocate_class_pair(m, original, &name, EXTRA_BYTES)?;
    m.state::<Notifying>().subclasses.insert(original, subclass);
    if subclass.is_nil() {
        let line = format!(
            "KVO failed to allocate class pair for name {name}, automatic key-value observing will not work for this \
             class"
        );
        m.log(&line);
        return Ok(Class::NIL);
    }
    m.rt.register_class_pair(m, subclass)?;
    m.rt.memory.store_word(extra_bytes_of(m, subclass)?, original)?;
    m.state::<Notifying>().originals.insert(subclass, original);
    let flag = if m.rt.profile.abi.objc_bool_is_bool { "B16@0:8" } else { "c16@0:8" };
    let fixed = [
        ("_isKVOA", flag, "NSKVOIsAutonotifying", body!(false, yes)),
        ("dealloc", "v16@0:8", "NSKVODeallocate", body!(false, deallocate)),
        ("class", "#16@0:8", "NSKVOClass", body!(false, apparent_class)),
    ];
    for (selector, types, name, body) in fixed {
        let imp = shared_imp(m, name, body)?;
        m.rt.add_method(subclass, m.rt.selector(selector)?, imp, types)?;
    }
    Ok(subclass)
}

/// `object_getIndexedIvars(class)`.
fn extra_bytes_of(m: &Machine<'_>, class: Class) -> Flow<Address> {
    Ok(class + m.rt.instance_size(m.rt.class_of(class)?)?)
}

/// Apple's overrides find their tables in the extra bytes of the object's own class, so a subclass must copy those.
fn check_extra_bytes(m: &Machine<'_>, object: Id, original: Class) -> Flow<()> {
    let class = m.rt.class_of(object)?;
    if class == original || m.rt.memory.peek_as(extra_bytes_of(m, class)?) == Some(original) {
        return Ok(());
    }
    let (class, original) = (m.rt.class_name(class), m.rt.class_name(original));
    let problem = format!(
        "KVO's setter crashes: it reads its tables from the extra bytes of the object's class, and `{class}` \
         subclasses `NSKVONotifying_{original}` without a copy of them"
    );
    Err(Fault::Undefined(problem).into())
}

fn shared_imp(m: &mut Machine<'_>, name: &str, body: Body) -> Flow<Imp> {
    if let Some(&imp) = m.state::<Notifying>().imps.get(name) {
        return Ok(imp);
    }
    let imp = m.add_native(body.named(name.into(), None))?;
    m.state::<Notifying>().imps.insert(name.into(), imp);
    Ok(imp)
}

async fn override_mutators(m: &mut Machine<'_>, search: Search<'_>, key: Id) -> Flow<()> {
    if let Some(setter) = search.method(m, SETTERS).await?
        && let Some(carried) = Carried::at(&setter.types, 3)
    {
        add_override(m, search, &setter, &setter_name(&carried), key, Role::Setter)?;
    }
    let mut mutators = Vec::new();
    for (takes_several, position) in [(false, 0), (true, 1)] {
        mutators.extend(INDEXED_MUTATORS.map(|(kind, names)| (names[position], Role::Indexed { kind, takes_several })));
        mutators.extend(SET_MUTATORS.map(|(mutation, names)| (names[position], Role::Set { mutation, takes_several })));
    }
    if is_kind_of(m, search.object, "NSMutableDictionary")? {
        let entries = [("setObject:forKey:", 1), ("setObject:forKeyedSubscript:", 1), ("removeObjectForKey:", 0)];
        mutators.extend(entries.map(|(name, key_position)| (name, Role::Entry { key_position })));
    }
    for (pattern, role) in mutators {
        // Asking only about selectors that exist keeps a dozen misses out of every trace.
        if m.rt.find_selector(&search.name(pattern)).is_some()
            && let Some(method) = search.method(m, &[pattern]).await?
        {
            add_override(m, search, &method, "NSKVOMutateAndNotify", key, role)?;
        }
    }
    Ok(())
}

fn add_override(
    m: &mut Machine<'_>,
    search: Search<'_>,
    method: &FoundMethod,
    name: &str,
    key: Id,
    role: Role,
) -> Flow<()> {
    let (subclass, imp) = (subclass(m, search.class)?, shared_imp(m, name, body!(false, mutate_and_notify))?);
    m.state::<Notifying>().overrides.insert((search.class, method.selector), (key, role));
    m.rt.tell(m, "KVO", || {
        Sentence::new("key ").quoted(search.key).words(format!(": the hidden subclass overrides it with {name}"))
    });
    m.rt.add_method(subclass, method.selector, imp, &method.types).map(drop)
}

fn setter_name(carried: &Carried<'_>) -> String {
    let Carried::Boxed(encoded) = carried else { return "_NSSetObjectValueAndNotify".into() };
    let kind = match encoded.form {
        Form::Simple('B') => "Bool",
        Form::Simple('c') => "Char",
        Form::Simple('C') => "UnsignedChar",
        Form::Simple('s') => "Short",
        Form::Simple('S') => "UnsignedShort",
        Form::Simple('i') => "Int",
        Form::Simple('I') => "UnsignedInt",
        Form::Simple('l') => "Long",
        Form::Simple('L') => "UnsignedLong",
        Form::Simple('q') => "LongLong",
        Form::Simple('Q') => "UnsignedLongLong",
        Form::Simple('f') => "Float",
        Form::Simple('d') => "Double",
        Form::Record { name: "CGPoint", .. } => "Point",
        Form::Record { name: "CGSize", .. } => "Size",
        Form::Record { name: "CGRect", .. } => "Rect",
        Form::Record { name: "_NSRange", .. } => "Range",
        _ => return "NSKVOForwardInvocation".into(),
    };
    format!("_NSSet{kind}ValueAndNotify")
}

/// Calls the method that the original class has now, so that later swizzling is honoured.
async fn call_original(m: &mut Machine<'_>, this: Id, selector: Sel, rest: &Rest, original: Class) -> Flow<Word> {
    let imp = m.rt.lookup_from(m, this, original, selector).await?;
    match &rest.signature {
        Some(signature) => m.call_as(imp, Rc::clone(signature), rest.whole_call()).await,
        None => m.call(imp, rest.whole_call()).await,
    }
}

async fn apparent_class(m: &mut Machine<'_>, this: Id, selector: Sel, rest: Rest) -> Flow<Class> {
    let class = m.rt.class_of(this)?;
    match original_class(m, class) {
        original if original != class => CoreMessage::Class.send(m, original).await,
        _ => call_original(m, this, selector, &rest, original_class_of(m, this)?).await.map(Class),
    }
}

async fn deallocate(m: &mut Machine<'_>, this: Id, selector: Sel, rest: Rest) -> Flow<()> {
    call_original(m, this, selector, &rest, original_class_of(m, this)?).await?;
    m.state::<Notifying>().swizzled.remove(&this);
    observance::forget_object(m, this).await
}

async fn mutate_and_notify(m: &mut Machine<'_>, this: Id, selector: Sel, rest: Rest) -> Flow<Word> {
    let original = original_class_of(m, this)?;
    check_extra_bytes(m, this, original)?;
    let Some((key, change)) = intended_change(m, original, selector, &rest).await? else {
        return call_original(m, this, selector, &rest, original).await;
    };
    announce(m, "will", this, key, change).await?;
    let result = call_original(m, this, selector, &rest, original).await?;
    announce(m, "did", this, key, change).await?;
    Ok(result)
}

/// The key that an override's call is about to change, and how. It is `None` if there is nothing to announce.
async fn intended_change(
    m: &mut Machine<'_>,
    original: Class,
    selector: Sel,
    arguments: &[Word],
) -> Flow<Option<(Id, Change)>> {
    let Some((key, role)) = m.state::<Notifying>().overrides.get(&(original, selector)).copied() else {
        return Ok(None);
    };
    let argument = |position: usize| arguments.get(position).copied().unwrap_or(0);
    Ok(match role {
        Role::Setter => Some((key, Change::Setting)),
        Role::Entry { key_position } => {
            let key = Id(argument(key_position));
            is_kind_of(m, key, "NSString")?.then_some((key, Change::Setting))
        }
        Role::Indexed { kind, takes_several } => {
            let place = argument(if kind == INSERTION { 1 } else { 0 });
            let indexes = if takes_several { Id(place) } else { index_set::new(m, &[place]).await? };
            Some((key, Change::Indexed { kind, indexes }))
        }
        Role::Set { mutation, takes_several } => {
            let given = Id(argument(0));
            let members = if takes_several { given } else { set::new(m, &[given]).await? };
            Some((key, Change::Set { mutation, members }))
        }
    })
}

/// Makes a change that no override will see, and announces it if the key is observed and notifies automatically.
pub async fn around(
    m: &mut Machine<'_>,
    object: Id,
    key: Id,
    change: Change,
    make_change: impl AsyncFnOnce(&mut Machine<'_>) -> Flow<()>,
) -> Flow<()> {
    if !is_automatic(m, object, key).await? {
        return make_change(m).await;
    }
    announce(m, "will", object, key, change).await?;
    make_change(m).await?;
    announce(m, "did", object, key, change).await
}

/// Whether the object is observed, and changes to this key announce themselves.
pub async fn is_automatic(m: &mut Machine<'_>, object: Id, key: Id) -> Flow<bool> {
    if !m.state::<Notifying>().swizzled.contains(&object) {
        return Ok(false);
    }
    let entry = (original_class_of(m, object)?, string::text(m, key).await?.into());
    Ok(m.state::<Notifying>().automatic.get(&entry) == Some(&true))
}

/// Sends the `willChange…` or `didChange…` message that fits the change. The `tense` is its first word.
fn announce(m: &mut Machine<'_>, tense: &str, object: Id, key: Id, change: Change) -> Reply<()> {
    let (rest, arguments) = match change {
        Change::Setting => ("ChangeValueForKey:", key.after([])),
        Change::Indexed { kind, indexes } => ("Change:valuesAtIndexes:forKey:", (kind, indexes, key).after([])),
        Change::Set { mutation, members } => {
            ("ChangeValueForKey:withSetMutation:usingObjects:", (key, mutation, members).after([]))
        }
    };
    m.send_for(object, &format!("{tense}{rest}"), &arguments[..])
}
