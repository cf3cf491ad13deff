//! Who observes what, and what they are told.
//!
//! An observance watches every (object, key) that its value depends on: each link of its path, and the keys that
//! affect those. The list is worked out again whenever one of them changes. Neither party is retained.

use std::collections::BTreeMap;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::coding::{UNDEFINED_KEY, identify, invalid, or_null, undefined_key_of};
use super::collection::Collection;
use super::notifying;
use crate::interp::Machine;
use crate::library::entry::Hold;
use crate::library::foundation::number;
use crate::library::foundation::{array, dictionary, exception, index_set, string};
use crate::library::support::{holds, in_pool, is_kind_of, release_all};
use crate::runtime::{Class, Fault, Flow, Id, NIL, Word};

pub const OPTION_NEW: Word = 1;
pub const OPTION_OLD: Word = 2;
const OPTION_INITIAL: Word = 4;
pub const OPTION_PRIOR: Word = 8;

const SETTING: Word = 1;
pub const INSERTION: Word = 2;
pub const REMOVAL: Word = 3;
pub const REPLACEMENT: Word = 4;

pub const UNION: Word = 1;
pub const MINUS: Word = 2;
const INTERSECT: Word = 3;

const MAX_WATCHES: usize = 10_000;

#[derive(Clone, Copy)]
pub enum Change {
    Setting,
    Indexed { kind: Word, indexes: Id },
    Set { mutation: Word, members: Id },
}

#[derive(Clone)]
pub struct Observance {
    pub object: Id,
    pub observer: Id,
    pub path: Rc<str>,
    pub options: Word,
    pub context: Word,
}

#[derive(Clone)]
struct Watch {
    object: Id,
    key: Rc<str>,
    /// Whether this key's value is the observed value itself, so that a change to its elements can be passed on.
    is_value: bool,
    /// For a link of the observed path: the object that it led to when it was last read.
    leads_to: Option<Id>,
}

/// What one observer will be told, gathered before the change.
struct Notice {
    number: u64,
    kind: Word,
    /// These three are retained, or nil where the change dictionary leaves them out.
    old: Id,
    new: Id,
    indexes: Id,
}

struct Pending {
    object: Id,
    key: String,
    notices: Vec<Notice>,
    /// An observance whose path had already changed at this key, unannounced.
    broken: Option<u64>,
}

#[derive(Default)]
struct Observances {
    by_number: FxHashMap<u64, (Observance, Vec<Watch>)>,
    /// For each watched object, the observances that watch it, oldest first.
    watchers: FxHashMap<Id, BTreeMap<u64, Vec<Watch>>>,
    /// Each class's answer to `keyPathsForValuesAffectingValueForKey:`, which is asked once.
    affecting: FxHashMap<(Class, Rc<str>), Rc<[String]>>,
    pending: Vec<Pending>,
    added: u64,
}

/// The observances of `object` itself, oldest first, each with its number.
pub fn of_object(m: &mut Machine<'_>, object: Id) -> Vec<(u64, Observance)> {
    let all = &*m.state::<Observances>();
    let numbers = all.watchers.get(&object).into_iter().flat_map(BTreeMap::keys);
    let observances = numbers.filter_map(|number| Some((*number, all.by_number.get(number)?.0.clone())));
    observances.filter(|(_, observance)| observance.object == object).collect()
}

/// Every observance, oldest first, for views.
pub fn observances(m: &Machine<'_>) -> Vec<Observance> {
    let all: BTreeMap<_, _> = m.peek_state::<Observances>().into_iter().flat_map(|all| &all.by_number).collect();
    all.into_values().map(|(observance, _)| observance.clone()).collect()
}

fn find(m: &mut Machine<'_>, number: u64) -> Option<Observance> {
    m.state::<Observances>().by_number.get(&number).map(|(observance, _)| observance.clone())
}

/// The initial notice comes before the observer is registered, as in Apple's.
pub fn add(m: &mut Machine<'_>, observance: Observance) -> Flow<()> {
    refuse_collection(m, observance.object, &observance.path)?;
    if observance.options & OPTION_INITIAL != 0 {
        let new = observance.while_adding(m, |m| observance.value_if(m, OPTION_NEW))?;
        observance.tell(m, &Notice { number: 0, kind: SETTING, old: NIL, new, indexes: NIL }, false)?;
    }
    let watches = observance.while_adding(m, |m| gather(m, &observance))?;
    let all = m.state::<Observances>();
    all.added += 1;
    let number = all.added;
    all.by_number.insert(number, (observance, Vec::new()));
    m.rt.memory.afford_entries(m.state::<Observances>().by_number.len())?;
    rewatch(m, number, watches)
}

/// `removeObserver:…`, which follows the path again, and raises if that no longer leads to what is watched.
pub fn unregister(m: &mut Machine<'_>, number: u64, observance: &Observance) -> Flow<()> {
    let broken = broken_link(m, number, None)?;
    remove(m, number)?;
    broken.map_or(Ok(()), |link| observance.report_broken_link(m, "remove an", link.object, &link.key))
}

/// The first link of the path, or else the link `only`, that now leads to an object that is not watched.
fn broken_link(m: &mut Machine<'_>, number: u64, only: Option<(Id, &str)>) -> Flow<Option<Watch>> {
    let watches = m.state::<Observances>().by_number.get(&number).into_iter().flat_map(|(_, watches)| watches);
    let is_wanted =
        |watch: &&Watch| watch.leads_to.is_some() && only.is_none_or(|only| only == (watch.object, &watch.key));
    for link in watches.filter(is_wanted).cloned().collect::<Vec<_>>() {
        let key = m.string_literal(&link.key)?;
        let current = m.send(link.object, "valueForKey:", &[key])?;
        if link.leads_to != Some(current) {
            // The later links belong to the old object, which may have died.
            return Ok((current != NIL && notifying::can_be_swizzled(m, current)?).then_some(link));
        }
    }
    Ok(None)
}

fn remove(m: &mut Machine<'_>, number: u64) -> Flow<()> {
    rewatch(m, number, Vec::new())?;
    m.state::<Observances>().by_number.remove(&number);
    Ok(())
}

/// Since macOS 10.13, an object may die while it is observed.
pub fn forget_object(m: &mut Machine<'_>, object: Id) -> Flow<()> {
    of_object(m, object).into_iter().try_for_each(|(number, _)| remove(m, number))
}

fn gather(m: &mut Machine<'_>, observance: &Observance) -> Flow<Vec<Watch>> {
    let (mut watches, mut seen) = (Vec::new(), Vec::new());
    let mut paths = vec![(observance.object, observance.path.to_string(), true)];
    while let Some((object, path, is_main)) = paths.pop() {
        if watches.len() >= MAX_WATCHES {
            return Err(Fault::Limit(format!("one observed key path may depend on {MAX_WATCHES} keys")).into());
        }
        if object == NIL || seen.contains(&(object, path.clone())) {
            continue;
        }
        refuse_collection(m, object, &path)?;
        let (key, rest) = path.split_once('.').map_or((&*path, None), |(key, rest)| (key, Some(rest)));
        let key: Rc<str> = key.into();
        paths.extend(affecting(m, object, &key)?.iter().map(|path| (object, path.clone(), false)));
        let mut leads_to = None;
        if let Some(rest) = rest {
            let literal = m.string_literal(&key)?;
            let next = m.send(object, "valueForKey:", &[literal])?;
            leads_to = (is_main && !key.starts_with('@')).then_some(next);
            paths.push((next, rest.into(), is_main));
        }
        watches.push(Watch { object, key, is_value: is_main && rest.is_none(), leads_to });
        seen.push((object, path));
    }
    Ok(watches)
}

fn refuse_collection(m: &mut Machine<'_>, object: Id, path: &str) -> Flow<()> {
    if path.starts_with('@') || !(is_kind_of(m, object, "NSArray")? || is_kind_of(m, object, "NSSet")?) {
        return Ok(());
    }
    let object = identify(m, object)?;
    invalid(m, &format!("[{object} addObserver:forKeyPath:options:context:] is not supported. Key path: {path}"))
}

fn affecting(m: &mut Machine<'_>, object: Id, key: &Rc<str>) -> Flow<Rc<[String]>> {
    let entry = (notifying::original_class(m, m.rt.class_of(object)?), Rc::clone(key));
    if let Some(paths) = m.state::<Observances>().affecting.get(&entry) {
        return Ok(Rc::clone(paths));
    }
    let key = m.string_literal(key)?;
    let paths = m.send(entry.0, "keyPathsForValuesAffectingValueForKey:", &[key])?;
    let paths: Rc<[String]> =
        Collection::Set.elements(m, paths)?.into_iter().map(|path| string::text(m, path)).collect::<Flow<_>>()?;
    m.state::<Observances>().affecting.insert(entry, Rc::clone(&paths));
    Ok(paths)
}

/// Replaces what an observance watches, swizzling the objects that come in and restoring those that go out.
fn rewatch(m: &mut Machine<'_>, number: u64, watches: Vec<Watch>) -> Flow<()> {
    watches
        .iter()
        .filter(|watch| !watch.key.starts_with('@'))
        .try_for_each(|watch| notifying::start(m, watch.object, &watch.key))?;
    let all = m.state::<Observances>();
    let Some((_, current)) = all.by_number.get_mut(&number) else { return Ok(()) };
    let old = std::mem::replace(current, watches.clone());
    for watch in &old {
        all.watchers.entry(watch.object).or_default().remove(&number);
    }
    for watch in watches {
        all.watchers.entry(watch.object).or_default().entry(number).or_default().push(watch);
    }
    for Watch { object, .. } in old {
        let watchers = &mut m.state::<Observances>().watchers;
        if watchers.get(&object).is_some_and(BTreeMap::is_empty) {
            watchers.remove(&object);
            notifying::stop(m, object)?;
        }
    }
    Ok(())
}

pub fn will_change(m: &mut Machine<'_>, object: Id, key: Id, change: Change) -> Flow<Word> {
    if key == NIL || !m.state::<Observances>().watchers.contains_key(&object) {
        return Ok(0);
    }
    let key = string::text(m, key)?;
    let watchers = m.state::<Observances>().watchers.get(&object).into_iter().flatten();
    let concerned = watchers
        .filter_map(|(number, watches)| Some((*number, watches.iter().find(|watch| *watch.key == key)?.is_value)));
    let (mut notices, mut broken) = (Vec::new(), None);
    for (number, is_value) in concerned.collect::<Vec<_>>() {
        let Some(observance) = find(m, number) else { continue };
        if !is_value && broken_link(m, number, Some((object, &key)))?.is_some() {
            broken = Some(number);
        }
        let notice = observance.notice(m, number, if is_value { change } else { Change::Setting })?;
        notice.objects().into_iter().try_for_each(|held| m.rt.retain(m, held).map(drop))?;
        if observance.options & OPTION_PRIOR != 0 {
            observance.tell(m, &Notice { new: NIL, ..notice }, true)?;
        }
        notices.push(notice);
    }
    m.state::<Observances>().pending.push(Pending { object, key, notices, broken });
    Ok(0)
}

/// Answers the latest `will_change` of the same key, and does nothing if there was none. The newest observer is first.
pub fn did_change(m: &mut Machine<'_>, object: Id, key: Id) -> Flow<Word> {
    if key == NIL || m.state::<Observances>().pending.is_empty() {
        return Ok(0);
    }
    let key = string::text(m, key)?;
    let pending = &mut m.state::<Observances>().pending;
    let Some(position) = pending.iter().rposition(|change| change.object == object && change.key == key) else {
        return Ok(0);
    };
    let Pending { notices, broken, .. } = pending.remove(position);
    for notice in notices.into_iter().rev() {
        if let Some(observance) = find(m, notice.number) {
            if broken == Some(notice.number) {
                return observance.report_broken_link(m, "update for", object, &key);
            }
            observance.follow_change(m, notice.number, object, &key)?;
            let new = observance.new_value(m, &notice)?;
            observance.tell(m, &Notice { new, ..notice }, false)?;
        }
        release_all(m, notice.objects())?;
    }
    Ok(0)
}

impl Notice {
    fn objects(&self) -> [Id; 3] {
        [self.old, self.new, self.indexes]
    }

    fn dictionary(&self, m: &mut Machine<'_>, is_prior: bool) -> Flow<Id> {
        let kind = number::unsigned(m, self.kind)?;
        let prior = if is_prior { number::boolean(m, true)? } else { NIL };
        let mut entries = Vec::new();
        for (name, value) in [
            ("kind", kind),
            ("new", self.new),
            ("old", self.old),
            ("indexes", self.indexes),
            ("notificationIsPrior", prior),
        ] {
            if value != NIL {
                entries.push((m.string_literal(name)?, value));
            }
        }
        dictionary::new(m, &entries)
    }
}

impl Observance {
    /// Runs a read of the path, and raises for an undefined key in the words of `addObserver:…`.
    fn while_adding<T>(&self, m: &mut Machine<'_>, read: impl FnOnce(&mut Machine<'_>) -> Flow<T>) -> Flow<T> {
        read(m).or_else(|unwind| {
            let Some(key) = undefined_key_of(m, &unwind)? else { return Err(unwind) };
            m.process.take_backtrace();
            let (object, observer) = (identify(m, self.object)?, identify(m, self.observer)?);
            let Self { path, options, context, .. } = self;
            let reason = format!(
                "[{object} addObserver:{observer} forKeyPath:@\"{path}\" options:{options} context:{context:#x}] was sent \
                 to an object that is not KVC-compliant for the \"{key}\" property."
            );
            exception::raise(m, UNDEFINED_KEY, &reason)
        })
    }

    fn report_broken_link<T>(&self, m: &mut Machine<'_>, action: &str, owner: Id, key: &str) -> Flow<T> {
        let class = m.rt.class_name(notifying::original_class(m, m.rt.class_of(owner)?));
        let reason = format!(
            "Cannot {action} observer {} for the key path \"{}\" from {}, most likely because the value for the key \
             \"{key}\" has changed without an appropriate KVO notification being sent. Check the KVO-compliance of the \
             {class} class.",
            identify(m, self.observer)?,
            self.path,
            identify(m, self.object)?
        );
        exception::raise(m, exception::INCONSISTENCY, &reason)
    }

    fn follow_change(&self, m: &mut Machine<'_>, number: u64, object: Id, key: &str) -> Flow<()> {
        let watches = m.state::<Observances>().by_number.get(&number).map(|(_, watches)| watches);
        let is_link = |watch: &Watch| watch.object == object && *watch.key == *key && !watch.is_value;
        if watches.is_some_and(|watches| watches.iter().any(is_link)) {
            let watches = gather(m, self)?;
            rewatch(m, number, watches)?;
        }
        Ok(())
    }

    fn value(&self, m: &mut Machine<'_>) -> Flow<Id> {
        let path = m.string_literal(&self.path)?;
        m.send(self.object, "valueForKeyPath:", &[path])
    }

    /// The value, with NSNull for nil, if the observer asked for it.
    fn value_if(&self, m: &mut Machine<'_>, option: Word) -> Flow<Id> {
        if self.options & option == 0 { Ok(NIL) } else { self.value(m).and_then(|value| or_null(m, value)) }
    }

    fn elements_if(&self, m: &mut Machine<'_>, option: Word, indexes: Id) -> Flow<Id> {
        if self.options & option == 0 {
            return Ok(NIL);
        }
        let value = self.value(m)?;
        let elements = index_set::indexes(m, indexes)?
            .into_iter()
            .map(|index| m.send(value, "objectAtIndex:", &[index]).and_then(|element| or_null(m, element)));
        elements.collect::<Flow<Vec<_>>>().and_then(|elements| array::new(m, &elements))
    }

    /// Those of `members` that `set` has, or lacks.
    fn members_if(&self, m: &mut Machine<'_>, option: Word, members: Id, set: Id, has: bool) -> Flow<Id> {
        if self.options & option == 0 {
            return Ok(NIL);
        }
        let mut chosen = Vec::new();
        for member in Collection::Set.elements(m, members)? {
            if (m.send(set, "containsObject:", &[member])? != 0) == has {
                chosen.push(member);
            }
        }
        Collection::Set.of(m, &chosen)
    }

    fn notice(&self, m: &mut Machine<'_>, number: u64, change: Change) -> Flow<Notice> {
        let blank = Notice { number, kind: SETTING, old: NIL, new: NIL, indexes: NIL };
        Ok(match change {
            Change::Setting => Notice { old: self.value_if(m, OPTION_OLD)?, ..blank },
            Change::Indexed { kind: INSERTION, indexes } => Notice { kind: INSERTION, indexes, ..blank },
            Change::Indexed { kind, indexes } => {
                Notice { kind, indexes, old: self.elements_if(m, OPTION_OLD, indexes)?, ..blank }
            }
            Change::Set { mutation, members } => {
                let current = self.value(m)?;
                let added = |m: &mut Machine<'_>| self.members_if(m, OPTION_NEW, members, current, false);
                let removed = |m: &mut Machine<'_>, has| self.members_if(m, OPTION_OLD, current, members, has);
                match mutation {
                    UNION => Notice { kind: INSERTION, new: added(m)?, ..blank },
                    MINUS | INTERSECT => Notice { kind: REMOVAL, old: removed(m, mutation == MINUS)?, ..blank },
                    _ => Notice { kind: REPLACEMENT, old: removed(m, false)?, new: added(m)?, ..blank },
                }
            }
        })
    }

    fn new_value(&self, m: &mut Machine<'_>, notice: &Notice) -> Flow<Id> {
        match notice.kind {
            SETTING => self.value_if(m, OPTION_NEW),
            INSERTION | REPLACEMENT if notice.indexes != NIL => self.elements_if(m, OPTION_NEW, notice.indexes),
            _ => Ok(notice.new),
        }
    }

    fn tell(&self, m: &mut Machine<'_>, notice: &Notice, is_prior: bool) -> Flow<()> {
        // Kept out of the caller's pool, where it would keep the old value alive.
        let change = in_pool(m, |m| notice.dictionary(m, is_prior).and_then(|change| m.rt.retain(m, change)))?;
        let arguments = [m.string_literal(&self.path)?, self.object, change, self.context];
        let moment = if is_prior { "is about to change" } else { "has changed" };
        m.rt.step(m, "KVO", || format!("\"{}\" {moment}: the observer {:#x} is told", self.path, self.observer));
        let result = m.send(self.observer, "observeValueForKeyPath:ofObject:change:context:", &arguments);
        result.and(m.rt.release(m, change))
    }
}

pub fn roots(m: &Machine<'_>) -> Vec<Hold> {
    let pending = m.peek_state::<Observances>().into_iter().flat_map(|all| &all.pending);
    let objects = pending.flat_map(|change| &change.notices).flat_map(Notice::objects);
    holds(objects.map(|object| ("a willChangeValueForKey: with no didChangeValueForKey: yet", object)))
}
