//! Finds a method, property, ivar or protocol among very many, without reading them all.
//!
//! An index gives the answer that a scan of the bytes would. It catches up with lists that have been attached and
//! entries that have been appended. Every word that it has read is guarded, and a store to one discards every index.

use rustc_hash::FxHashMap;

use super::lists::{IVAR_SIZE, Lists, METHOD_SIZE, PROPERTY_SIZE};
use super::{Address, Flow, Runtime, Sel};

/// No more lists than this, of no more entries than this, are simply scanned.
pub(super) const FEW_LISTS: u64 = 16;
pub(super) const FEW_ENTRIES: u64 = 32;

/// What an entry is known by. The variant also says what kind of list it is in.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Key {
    Method(Sel),
    Property(String),
    Ivar(String),
    /// An entry goes by its protocol's name, and by those of all that the protocol inherits.
    Protocol(String),
}

impl Key {
    fn entry_size(&self) -> u64 {
        match self {
            Self::Method(_) => METHOD_SIZE,
            Self::Property(_) => PROPERTY_SIZE,
            Self::Ivar(_) => IVAR_SIZE,
            Self::Protocol(_) => 8,
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Found {
    pub entry: Address,
    pub list: Address,
}

#[derive(Clone, Default)]
pub(super) struct ListIndex {
    found: FxHashMap<Key, Found>,
    /// [`Lists::anchor`] and the memory's count of guarded stores. If either changes, the index starts again.
    basis: (Address, u64),
    /// It has read up to this entry of this list, counting lists from the oldest.
    next: (u64, u64),
}

impl Runtime {
    /// The first entry with this key, in the order of a lookup.
    pub(super) fn search_lists(&self, lists: Lists, key: &Key) -> Flow<Option<Found>> {
        if lists.count() > FEW_LISTS {
            return self.search_index(lists, key);
        }
        for place in (0..lists.count()).rev() {
            let list = self.list_at(lists, place)?;
            if let Some(entry) = self.search_list(list, key)? {
                return Ok(Some(Found { entry, list }));
            }
        }
        Ok(None)
    }

    /// The first entry of one list that has this key.
    pub(super) fn search_list(&self, list: Address, key: &Key) -> Flow<Option<Address>> {
        let count = self.count_for(list, key)?;
        if count > FEW_ENTRIES {
            return Ok(self.search_index(Lists::only(list), key)?.map(|found| found.entry));
        }
        for entry in (0..count).map(|index| list + 8 + index * key.entry_size()) {
            let mut has_key = false;
            self.read_keys(entry, key, &mut |own, _| has_key |= own == *key)?;
            if has_key {
                return Ok(Some(entry));
            }
        }
        Ok(None)
    }

    fn count_for(&self, list: Address, key: &Key) -> Flow<u64> {
        match key {
            Key::Protocol(_) => self.pointer_count(list),
            _ => self.entry_count(list, key.entry_size()),
        }
    }

    fn search_index(&self, lists: Lists, key: &Key) -> Flow<Option<Found>> {
        let mut index = self.classes.write().list_indexes.remove(&lists.owner).unwrap_or_default();
        let (basis, (place, entries)) = ((lists.anchor(), self.memory.guarded_stores()), index.next);
        if index.basis != basis
            || place >= lists.count()
            || entries > self.count_for(self.list_at(lists, place)?, key)?
        {
            index = ListIndex { basis, ..ListIndex::default() };
        }
        self.catch_up(&mut index, lists, key)?;
        let found = index.found.get(key).copied();
        self.classes.write().list_indexes.insert(lists.owner, index);
        Ok(found)
    }

    /// A newer list hides an older one, and within a list the first entry wins.
    fn catch_up(&self, index: &mut ListIndex, lists: Lists, kind: &Key) -> Flow<()> {
        loop {
            let (place, first) = index.next;
            let list = self.list_at(lists, place)?;
            let count = self.count_for(list, kind)?;
            for entry in (first..count).map(|number| list + 8 + number * kind.entry_size()) {
                self.read_keys(entry, kind, &mut |key, sources| {
                    sources.iter().for_each(|&source| self.memory.guard(source));
                    let found = index.found.entry(key).or_insert(Found { entry, list });
                    if found.list != list {
                        *found = Found { entry, list };
                    }
                })?;
            }
            lists.slot(place).inspect(|&slot| self.memory.guard(slot));
            if place + 1 == lists.count() {
                index.next = (place, count);
                return Ok(());
            }
            self.memory.guard(list);
            index.next = (place + 1, 0);
        }
    }

    /// Shows `visit` each of the entry's keys, with the words that it comes from.
    fn read_keys(&self, entry: Address, kind: &Key, visit: &mut dyn FnMut(Key, &[Address])) -> Flow<()> {
        match kind {
            Key::Method(_) => visit(Key::Method(self.memory.load_as(entry)?), &[entry]),
            Key::Property(_) => visit(Key::Property(self.text_field(entry)?.1), &[entry]),
            Key::Ivar(_) => visit(Key::Ivar(self.text_field(entry + 8)?.1), &[entry + 8]),
            Key::Protocol(_) => {
                for protocol in self.with_inherited(vec![self.memory.load_as(entry)?])? {
                    let sources = [entry, protocol + super::protocol::NAME, protocol + super::protocol::PROTOCOLS];
                    visit(Key::Protocol(self.protocol_name(protocol)?), &sources);
                }
            }
        }
        Ok(())
    }
}
