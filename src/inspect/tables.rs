//! The runtime's side tables: associations, weak references and autorelease pools.

use super::{
    Association, AssociationTable, Associations, Cut, Hex, Inspector, Pool, PoolPage, PoolSlot, ThingKind, WeakEntry,
};
use crate::runtime::{self, Id, Policy, PoolEntry, Word};
use crate::text::text;

impl Inspector<'_, '_> {
    pub fn associations(&self, subject: Option<Id>) -> Associations {
        let tables = match subject {
            Some(owner) => self.rt.associations_of(owner).map(|entries| (owner, entries)).into_iter().collect(),
            None => self.rt.associations(),
        };
        let owners = self.cut(tables, |(owner, entries)| AssociationTable {
            object: self.thing(owner),
            entries: self.cut(&entries, |entry| self.association(entry)),
        });
        let tables = &owners.items;
        let notes = [
            (
                tables.iter().flat_map(|table| &table.entries.items).any(|entry| entry.dangling),
                "ASSIGN is not weak: the value was freed, but its address stays",
            ),
            (
                tables.iter().any(|table| table.object.kind == ThingKind::Freed),
                "dealloc removes associations in one pass, so any that is set during it stays for ever",
            ),
            (
                tables.iter().any(|table| table.entries.total() == 0),
                "this release keeps an inner table once it is empty",
            ),
        ];
        let notes = notes.into_iter().filter(|(applies, _)| *applies).map(|(_, note)| note.into()).collect();
        Associations { object: subject.map(|subject| self.thing(subject)), tables: owners, notes }
    }

    fn association(&self, entry: &runtime::Association) -> Association {
        let value = self.thing(entry.value);
        Association {
            key: Hex(entry.key),
            key_name: self.key_name(entry.key),
            policy: policy_name(entry.policy),
            dangling: value.kind == ThingKind::Freed,
            value,
        }
    }

    /// A note, if this association makes its owner own itself.
    pub fn association_cycle(&self, owner: Id, key: Word) -> Option<String> {
        let entry = self.rt.association(owner, key).filter(|entry| entry.policy.owns())?;
        let way = self.way_back(entry.value, owner)?;
        let (owner, key) = (self.thing(owner).brief(), self.key_name(entry.key));
        let way: String = way.iter().map(|step| format!("{step} → ")).collect();
        Some(format!(
            "the association {key} closes a retain cycle, {owner} → {key} → {way}{owner}, so {owner} cannot be freed"
        ))
    }

    pub fn weak_table(&self, subject: Option<Id>) -> Cut<WeakEntry> {
        let entries = subject.map_or_else(|| self.rt.weak_entries(), |it| self.rt.weak_entry(it).into_iter().collect());
        self.cut(entries, |entry| WeakEntry {
            object: self.thing(entry.referent),
            stripe: entry.stripe,
            out_of_line: entry.out_of_line,
            referrers: self.cut(entry.referrers, |location| self.location_name(location)),
        })
    }

    fn pool_pages(&self) -> Vec<runtime::PoolPage> {
        self.rt.pool_pages(&self.machine.peek_thread_locals()).unwrap_or_default()
    }

    /// Once for each release that it is owed.
    pub(super) fn pooled_objects(&self) -> Vec<Id> {
        let owed = |(_, entry)| match entry {
            PoolEntry::Object { object, releases } => std::iter::repeat_n(object, releases as usize),
            PoolEntry::Boundary => std::iter::repeat_n(Id::default(), 0),
        };
        let paged = self.pool_pages().into_iter().flat_map(|page| page.entries).flat_map(owed);
        paged.chain(self.machine.peek_thread_locals().parked_autorelease()).collect()
    }

    pub fn pool(&self) -> Pool {
        let slot = |(address, entry): (crate::runtime::Address, _)| match entry {
            PoolEntry::Object { object, releases } => {
                PoolSlot { address: Hex::of(address), object: Some(self.thing(object)), releases }
            }
            PoolEntry::Boundary => PoolSlot { address: Hex::of(address), object: None, releases: 0 },
        };
        let page = |page: runtime::PoolPage| PoolPage {
            address: Hex::of(page.address),
            hot: page.is_hot,
            slots: self.cut(page.entries, slot),
        };
        let parked = self.machine.peek_thread_locals().parked_autorelease().map(|object| {
            text!(
                "{} is autoreleased too: it waits in thread-local storage, in case its caller claims it",
                self.thing(object)
            )
        });
        let locals = self.machine.peek_thread_locals();
        let missed = locals.missed_handshakes().iter().map(|missed| {
            text!("{} is here as it missed the return handshake: {}", self.thing(missed.object), missed.obstacle)
        });
        Pool { pages: self.cut(self.pool_pages(), page), notes: parked.into_iter().chain(missed).collect() }
    }
}

pub(super) fn policy_name(policy: Policy) -> String {
    policy.name().map_or_else(|| format!("policy {:#x}", policy.0), str::to_string)
}
