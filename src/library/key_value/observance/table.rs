//! The table of observances, and of the changes that have begun. Every search in it costs only what it finds.

use std::collections::BTreeMap;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::{Observance, Pending, Watch};
use crate::library::support::Finder;
use crate::runtime::{Address, Class, Id, ThreadId};
use crate::vm::{Machine, Past};

#[derive(Clone, Default)]
pub(super) struct Observances {
    pub by_number: FxHashMap<u64, (Observance, Vec<Watch>)>,
    /// What had been done when each was registered. Foundation's lock puts that before every notice.
    pub registered_after: FxHashMap<u64, Past>,
    /// For each watched object, the observances that watch it, oldest first.
    pub watchers: FxHashMap<Id, BTreeMap<u64, Vec<Watch>>>,
    /// Each class's answer to `keyPathsForValuesAffectingValueForKey:`, which is asked once.
    pub affecting: FxHashMap<(Class, Rc<str>), Rc<[String]>>,
    /// The changes that have begun and not ended, by their numbers.
    pub pending: BTreeMap<u64, Pending>,
    pending_by_key: Finder,
    added: u64,
    /// By each watched object and key.
    by_key: Finder,
    /// By what `removeObserver:…` names, with the context and without.
    by_observer: Finder,
}

impl Observances {
    /// Gives the observance's number. It watches nothing yet.
    pub fn register(&mut self, observance: Observance, past: Past) -> u64 {
        self.added += 1;
        self.registered_after.insert(self.added, past);
        self.list_by_observer(self.added, &observance, true);
        self.by_number.insert(self.added, (observance, Vec::new()));
        self.added
    }

    pub fn forget(&mut self, number: u64) {
        self.registered_after.remove(&number);
        self.by_number.remove(&number).inspect(|(observance, _)| self.list_by_observer(number, observance, false));
    }

    fn list_by_observer(&mut self, number: u64, observance: &Observance, is_present: bool) {
        let Observance { object, observer, path, context, .. } = observance;
        for context in [None, Some(*context)] {
            self.by_observer.set((*object, *observer, &**path, context), number, is_present);
        }
    }

    pub fn watches(&self, number: u64) -> &[Watch] {
        self.by_number.get(&number).map_or(&[], |(_, watches)| watches)
    }

    /// Gives the old watches.
    pub fn replace_watches(&mut self, number: u64, watches: Vec<Watch>) -> Vec<Watch> {
        let Some((_, current)) = self.by_number.get_mut(&number) else { return Vec::new() };
        let old = std::mem::replace(current, watches.clone());
        for watch in &old {
            self.watchers.entry(watch.object).or_default().remove(&number);
            self.by_key.set((watch.object, &*watch.key), number, false);
        }
        for watch in watches {
            self.by_key.set((watch.object, &*watch.key), number, true);
            self.watchers.entry(watch.object).or_default().entry(number).or_default().push(watch);
        }
        old
    }

    /// Says whether the object had lost its last watcher.
    pub fn forget_if_unwatched(&mut self, object: Id) -> bool {
        self.watchers.get(&object).is_some_and(BTreeMap::is_empty) && self.watchers.remove(&object).is_some()
    }

    /// The number of each observance that watches this key, with its watch's [`Watch::is_value`].
    pub fn watching_key(&self, object: Id, key: &str) -> Vec<(u64, bool)> {
        let is_value = |watches: &[Watch]| Some(watches.iter().find(|watch| *watch.key == *key)?.is_value);
        let watch_of = |number| Some((number, is_value(self.watchers.get(&object)?.get(&number)?)?));
        self.by_key.find((object, key)).filter_map(watch_of).collect()
    }

    pub fn add_pending(&mut self, change: Pending) {
        let number = self.pending.last_key_value().map_or(0, |(last, _)| last + 1);
        self.pending_by_key.set((change.thread, change.object, &*change.key), number, true);
        self.pending.insert(number, change);
    }

    /// Takes the latest change of this key that `thread` has begun and not ended.
    pub fn take_pending(&mut self, thread: ThreadId, object: Id, key: &str) -> Option<Pending> {
        let is_it = |change: &Pending| change.thread == thread && change.object == object && change.key == key;
        let is_its_number = |number: &u64| self.pending.get(number).is_some_and(is_it);
        let number = self.pending_by_key.find((thread, object, key)).rfind(is_its_number)?;
        self.pending_by_key.set((thread, object, key), number, false);
        self.pending.remove(&number)
    }
}

/// The observances of `object` itself, oldest first, each with its number.
pub fn of_object(m: &mut Machine<'_>, object: Id) -> Vec<(u64, Observance)> {
    let all = m.state::<Observances>();
    let numbers = all.watchers.get(&object).into_iter().flat_map(BTreeMap::keys);
    let observances = numbers.filter_map(|number| Some((*number, all.by_number.get(number)?.0.clone())));
    observances.filter(|(_, observance)| observance.object == object).collect()
}

/// The newest observance of this path by this observer, with this context if one is given.
pub fn newest(
    m: &mut Machine<'_>,
    object: Id,
    observer: Id,
    path: &str,
    context: Option<Address>,
) -> Option<(u64, Observance)> {
    let all = m.state::<Observances>();
    all.by_observer.find((object, observer, path, context)).rev().find_map(|number| {
        let (own, _) = all.by_number.get(&number)?;
        let matches = (own.object, own.observer, &*own.path) == (object, observer, path);
        (matches && context.is_none_or(|context| context == own.context)).then(|| (number, own.clone()))
    })
}

/// Every observance, oldest first, for views.
pub fn observances(m: &Machine<'_>) -> Vec<Observance> {
    let Some(all) = m.peek_state::<Observances>() else { return Vec::new() };
    let in_order: BTreeMap<_, _> = all.by_number.iter().collect();
    in_order.into_values().map(|(observance, _)| observance.clone()).collect()
}
