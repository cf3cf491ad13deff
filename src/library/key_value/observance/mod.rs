//! Who observes what, and what they are told.
//!
//! An observance watches every (object, key) that its value depends on: each link of its path, and the keys that
//! affect those. The list is worked out again whenever one of them changes. Neither party is retained.

mod table;

use std::rc::Rc;

use rustc_hash::FxHashSet;

use table::Observances;
pub use table::{newest, observances, of_object};

use super::coding::{UNDEFINED_KEY, identify, invalid, or_null, undefined_key_of};
use super::collection::Collection;
use super::notifying;
use crate::library::entry::Hold;
use crate::library::foundation::number;
use crate::library::foundation::{array, dictionary, exception, index_set, set, string};
use crate::library::support::{holds, in_pool, is_kind_of, release_all, retain_all};
use crate::runtime::{Address, Fault, Flow, Id, NIL, ThreadId, Unwind, Word};
use crate::sentence::Sentence;
use crate::vm::Machine;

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

const MAX_WATCHES: usize = if cfg!(test) { 500 } else { 10_000 };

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
    pub context: Address,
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
#[derive(Clone)]
struct Notice {
    number: u64,
    kind: Word,
    /// These three are retained, or nil where the change dictionary leaves them out.
    old: Id,
    new: Id,
    indexes: Id,
}

#[derive(Clone)]
struct Pending {
    thread: ThreadId,
    object: Id,
    key: String,
    notices: Vec<Notice>,
    /// An observance whose path had already changed at this key, unannounced.
    broken: Option<u64>,
}

/// The caller comes after the registration from now on.
fn find(m: &mut Machine<'_>, number: u64) -> Option<Observance> {
    if m.is_threaded() {
        let past = m.state::<Observances>().registered_after.get(&number).cloned()?;
        m.learn(&past);
    }
    m.state::<Observances>().by_number.get(&number).map(|(observance, _)| observance.clone())
}

/// The initial notice comes before the observer is registered, as in Apple's.
pub async fn add(m: &mut Machine<'_>, observance: Observance) -> Flow<()> {
    refuse_collection(m, observance.object, &observance.path)?;
    if observance.options & OPTION_INITIAL != 0 {
        let new = match observance.value_if(m, OPTION_NEW).await {
            Ok(new) => new,
            Err(unwind) => return observance.fail_to_add(m, unwind).await,
        };
        observance.tell(m, &Notice { number: 0, kind: SETTING, old: NIL, new, indexes: NIL }, false).await?;
    }
    let watches = match gather(m, &observance).await {
        Ok(watches) => watches,
        Err(unwind) => return observance.fail_to_add(m, unwind).await,
    };
    let past = m.publish();
    let number = m.state::<Observances>().register(observance, past);
    rewatch(m, number, watches).await
}

/// `removeObserver:…`, which follows the path again, and raises if that no longer leads to what is watched.
pub async fn unregister(m: &mut Machine<'_>, number: u64, observance: &Observance) -> Flow<()> {
    let broken = broken_link(m, number, None).await?;
    remove(m, number).await?;
    broken.map_or(Ok(()), |link| observance.report_broken_link(m, "remove an", link.object, &link.key))
}

/// The first link of the path, or else the link `only`, that now leads to an object that is not watched.
async fn broken_link(m: &mut Machine<'_>, number: u64, only: Option<(Id, &str)>) -> Flow<Option<Watch>> {
    let is_wanted =
        |watch: &&Watch| watch.leads_to.is_some() && only.is_none_or(|only| only == (watch.object, &watch.key));
    let links: Vec<_> = m.state::<Observances>().watches(number).iter().filter(is_wanted).cloned().collect();
    for link in links {
        let key = m.string_literal(&link.key)?;
        let current = m.send(link.object, "valueForKey:", key).await?;
        if link.leads_to != Some(current) {
            // The later links belong to the old object, which may have died.
            return Ok((!current.is_nil() && notifying::can_be_swizzled(m, current)?).then_some(link));
        }
    }
    Ok(None)
}

async fn remove(m: &mut Machine<'_>, number: u64) -> Flow<()> {
    rewatch(m, number, Vec::new()).await?;
    m.state::<Observances>().forget(number);
    Ok(())
}

/// Since macOS 10.13, an object may die while it is observed.
pub async fn forget_object(m: &mut Machine<'_>, object: Id) -> Flow<()> {
    for (number, _) in of_object(m, object) {
        remove(m, number).await?;
    }
    Ok(())
}

async fn gather(m: &mut Machine<'_>, observance: &Observance) -> Flow<Vec<Watch>> {
    let (mut watches, mut seen) = (Vec::new(), FxHashSet::default());
    let mut paths = vec![(observance.object, observance.path.to_string(), true)];
    while let Some((object, path, is_main)) = paths.pop() {
        if watches.len() >= MAX_WATCHES {
            return Err(Fault::Limit(format!("one observed key path may depend on {MAX_WATCHES} keys")).into());
        }
        if object.is_nil() || seen.contains(&(object, path.clone())) {
            continue;
        }
        refuse_collection(m, object, &path)?;
        let (key, rest) = path.split_once('.').map_or((&*path, None), |(key, rest)| (key, Some(rest)));
        let key: Rc<str> = key.into();
        paths.extend(affecting(m, object, &key).await?.iter().map(|path| (object, path.clone(), false)));
        let mut leads_to = None;
        if let Some(rest) = rest {
            let literal = m.string_literal(&key)?;
            let next = m.send(object, "valueForKey:", literal).await?;
            leads_to = (is_main && !key.starts_with('@')).then_some(next);
            paths.push((next, rest.into(), is_main));
        }
        watches.push(Watch { object, key, is_value: is_main && rest.is_none(), leads_to });
        seen.insert((object, path));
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

async fn affecting(m: &mut Machine<'_>, object: Id, key: &Rc<str>) -> Flow<Rc<[String]>> {
    let entry = (notifying::original_class(m, m.rt.class_of(object)?), Rc::clone(key));
    if let Some(paths) = m.state::<Observances>().affecting.get(&entry) {
        return Ok(Rc::clone(paths));
    }
    let key = m.string_literal(key)?;
    let paths = m.send(entry.0, "keyPathsForValuesAffectingValueForKey:", key).await?;
    let mut texts = Vec::new();
    for path in Collection::Set.elements(m, paths).await? {
        texts.push(string::text(m, path).await?);
    }
    let paths: Rc<[String]> = texts.into();
    m.state::<Observances>().affecting.insert(entry, Rc::clone(&paths));
    Ok(paths)
}

/// Replaces what an observance watches, swizzling the objects that come in and restoring those that go out.
async fn rewatch(m: &mut Machine<'_>, number: u64, watches: Vec<Watch>) -> Flow<()> {
    for watch in watches.iter().filter(|watch| !watch.key.starts_with('@')) {
        notifying::start(m, watch.object, &watch.key).await?;
    }
    let old = m.state::<Observances>().replace_watches(number, watches);
    for Watch { object, .. } in old {
        if m.state::<Observances>().forget_if_unwatched(object) {
            notifying::stop(m, object).await?;
        }
    }
    Ok(())
}

pub async fn will_change(m: &mut Machine<'_>, object: Id, key: Id, change: Change) -> Flow<()> {
    if key.is_nil() || !m.state::<Observances>().watchers.contains_key(&object) {
        return Ok(());
    }
    let key = string::text(m, key).await?;
    let concerned = m.state::<Observances>().watching_key(object, &key);
    let (mut notices, mut broken) = (Vec::new(), None);
    for (number, is_value) in concerned {
        let Some(observance) = find(m, number) else { continue };
        if !is_value && broken_link(m, number, Some((object, &key))).await?.is_some() {
            broken = Some(number);
        }
        let notice = observance.notice(m, number, if is_value { change } else { Change::Setting }).await?;
        retain_all(m, &notice.objects()).await?;
        if observance.options & OPTION_PRIOR != 0 {
            observance.tell(m, &Notice { new: NIL, ..notice }, true).await?;
        }
        notices.push(notice);
    }
    let thread = m.current_thread();
    m.state::<Observances>().add_pending(Pending { thread, object, key, notices, broken });
    Ok(())
}

/// Answers the latest `will_change` of the same key, and does nothing if there was none. The newest observer is first.
pub async fn did_change(m: &mut Machine<'_>, object: Id, key: Id) -> Flow<()> {
    if key.is_nil() || m.state::<Observances>().pending.is_empty() {
        return Ok(());
    }
    let (key, thread) = (string::text(m, key).await?, m.current_thread());
    let Some(Pending { notices, broken, .. }) = m.state::<Observances>().take_pending(thread, object, &key) else {
        return Ok(());
    };
    for notice in notices.into_iter().rev() {
        if let Some(observance) = find(m, notice.number) {
            if broken == Some(notice.number) {
                return observance.report_broken_link(m, "update for", object, &key);
            }
            observance.follow_change(m, notice.number, object, &key).await?;
            let new = observance.new_value(m, &notice).await?;
            observance.tell(m, &Notice { new, ..notice }, false).await?;
        }
        release_all(m, notice.objects()).await?;
    }
    Ok(())
}

impl Notice {
    fn objects(&self) -> [Id; 3] {
        [self.old, self.new, self.indexes]
    }

    async fn dictionary(&self, m: &mut Machine<'_>, is_prior: bool) -> Flow<Id> {
        let kind = number::unsigned(m, self.kind).await?;
        let prior = if is_prior { number::boolean(m, true)? } else { NIL };
        let mut entries = Vec::new();
        for (name, value) in [
            ("kind", kind),
            ("new", self.new),
            ("old", self.old),
            ("indexes", self.indexes),
            ("notificationIsPrior", prior),
        ] {
            if !value.is_nil() {
                entries.push((m.string_literal(name)?, value));
            }
        }
        dictionary::new(m, &entries).await
    }
}

impl Observance {
    /// Passes on the failure of a read of the path. An undefined key is raised again in the words of `addObserver:…`.
    async fn fail_to_add(&self, m: &mut Machine<'_>, unwind: Box<Unwind>) -> Flow<()> {
        let Some(key) = undefined_key_of(m, &unwind).await? else { return Err(unwind) };
        m.take_backtrace();
        let (object, observer) = (identify(m, self.object)?, identify(m, self.observer)?);
        let Self { path, options, context, .. } = self;
        let reason = format!(
            "[{object} addObserver:{observer} forKeyPath:@\"{path}\" options:{options} context:{context:#x}] was sent \
             to an object that is not KVC-compliant for the \"{key}\" property."
        );
        exception::raise(m, UNDEFINED_KEY, &reason)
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

    async fn follow_change(&self, m: &mut Machine<'_>, number: u64, object: Id, key: &str) -> Flow<()> {
        let is_link = |watch: &Watch| watch.object == object && *watch.key == *key && !watch.is_value;
        if m.state::<Observances>().watches(number).iter().any(is_link) {
            let watches = gather(m, self).await?;
            rewatch(m, number, watches).await?;
        }
        Ok(())
    }

    async fn value(&self, m: &mut Machine<'_>) -> Flow<Id> {
        let path = m.string_literal(&self.path)?;
        m.send(self.object, "valueForKeyPath:", path).await
    }

    /// The value, with NSNull for nil, if the observer asked for it.
    async fn value_if(&self, m: &mut Machine<'_>, option: Word) -> Flow<Id> {
        if self.options & option == 0 { Ok(NIL) } else { self.value(m).await.and_then(|value| or_null(m, value)) }
    }

    async fn elements_if(&self, m: &mut Machine<'_>, option: Word, indexes: Id) -> Flow<Id> {
        if self.options & option == 0 {
            return Ok(NIL);
        }
        let value = self.value(m).await?;
        let mut elements = Vec::new();
        for index in index_set::indexes(m, indexes)? {
            let element = m.send(value, "objectAtIndex:", index).await?;
            elements.push(or_null(m, element)?);
        }
        array::new(m, &elements).await
    }

    /// Those of `members` that `set` has, or lacks.
    async fn members_if(&self, m: &mut Machine<'_>, option: Word, members: Id, set: Id, has: bool) -> Flow<Id> {
        if self.options & option == 0 {
            return Ok(NIL);
        }
        if has && let Some(shared) = set::shared_with_smaller(m, members, set).await? {
            return Collection::Set.of(m, &shared).await;
        }
        let mut chosen = Vec::new();
        for member in Collection::Set.elements(m, members).await? {
            if m.send_for::<bool>(set, "containsObject:", member).await? == has {
                chosen.push(member);
            }
        }
        Collection::Set.of(m, &chosen).await
    }

    async fn notice(&self, m: &mut Machine<'_>, number: u64, change: Change) -> Flow<Notice> {
        let blank = Notice { number, kind: SETTING, old: NIL, new: NIL, indexes: NIL };
        Ok(match change {
            Change::Setting => Notice { old: self.value_if(m, OPTION_OLD).await?, ..blank },
            Change::Indexed { kind: INSERTION, indexes } => Notice { kind: INSERTION, indexes, ..blank },
            Change::Indexed { kind, indexes } => {
                Notice { kind, indexes, old: self.elements_if(m, OPTION_OLD, indexes).await?, ..blank }
            }
            Change::Set { mutation, members } => {
                let current = self.value(m).await?;
                let added = async |m: &mut Machine<'_>| self.members_if(m, OPTION_NEW, members, current, false).await;
                let removed =
                    async |m: &mut Machine<'_>, has| self.members_if(m, OPTION_OLD, current, members, has).await;
                match mutation {
                    UNION => Notice { kind: INSERTION, new: added(m).await?, ..blank },
                    MINUS | INTERSECT => Notice { kind: REMOVAL, old: removed(m, mutation == MINUS).await?, ..blank },
                    _ => Notice { kind: REPLACEMENT, old: removed(m, false).await?, new: added(m).await?, ..blank },
                }
            }
        })
    }

    async fn new_value(&self, m: &mut Machine<'_>, notice: &Notice) -> Flow<Id> {
        match notice.kind {
            SETTING => self.value_if(m, OPTION_NEW).await,
            INSERTION | REPLACEMENT if !notice.indexes.is_nil() => {
                self.elements_if(m, OPTION_NEW, notice.indexes).await
            }
            _ => Ok(notice.new),
        }
    }

    async fn tell(&self, m: &mut Machine<'_>, notice: &Notice, is_prior: bool) -> Flow<()> {
        // Kept out of the caller's pool, where it would keep the old value alive.
        let change = in_pool(m, async |m| {
            let change = notice.dictionary(m, is_prior).await?;
            m.retain(change).await
        })
        .await?;
        let arguments = (m.string_literal(&self.path)?, self.object, change, self.context);
        let moment = if is_prior { "is about to change" } else { "has changed" };
        m.rt.tell(m, "KVO", || {
            Sentence::default()
                .quoted(&self.path)
                .words(format!(" {moment}: the observer "))
                .object(self.observer)
                .words(" is told")
        });
        let result =
            m.send_for::<()>(self.observer, "observeValueForKeyPath:ofObject:change:context:", arguments).await;
        result.and(m.release(change).await)
    }
}

pub fn roots(m: &Machine<'_>) -> Vec<Hold> {
    let Some(all) = m.peek_state::<Observances>() else { return Vec::new() };
    let objects = all.pending.values().flat_map(|change| &change.notices).flat_map(Notice::objects);
    holds(objects.map(|object| ("a willChangeValueForKey: with no didChangeValueForKey: yet", object)))
}
