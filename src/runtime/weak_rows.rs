//! Counts the living rows of each weak collection as their objects die, so that `count` reads none of them.
//!
//! A row is one weak variable, or two. It lives until the first of them is cleared, or until it is removed.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::fork::fork_by_field;
use super::{Address, Id, Runtime};

#[derive(Default)]
pub(super) struct WeakRows {
    /// Until there has been a row, a dealloc takes no lock for them.
    is_in_use: AtomicBool,
    rows: Mutex<Rows>,
}

fork_by_field!(WeakRows: is_in_use, rows);

#[derive(Clone, Default)]
struct Rows {
    /// For each variable of a living row: the collection, and the row's other variable or else itself.
    by_variable: FxHashMap<Address, (Id, Address)>,
    counts: FxHashMap<Id, u64>,
}

impl Runtime {
    /// A row of one variable gives it twice.
    pub fn add_weak_row(&self, collection: Id, [first, second]: [Address; 2]) {
        self.weak_rows.is_in_use.store(true, Relaxed);
        let rows = &mut *self.weak_rows.rows.lock();
        rows.by_variable.insert(first, (collection, second));
        rows.by_variable.insert(second, (collection, first));
        *rows.counts.entry(collection).or_default() += 1;
    }

    #[inline(always)]
    pub(super) fn has_weak_rows(&self) -> bool {
        self.weak_rows.is_in_use.load(Relaxed)
    }

    /// Does nothing unless the variable is in a living row.
    #[inline(never)]
    pub fn end_weak_row(&self, variable: Address) {
        let rows = &mut *self.weak_rows.rows.lock();
        let Some((collection, other)) = rows.by_variable.remove(&variable) else { return };
        rows.by_variable.remove(&other);
        match rows.counts.get_mut(&collection) {
            Some(count @ 2..) => *count -= 1,
            _ => _ = rows.counts.remove(&collection),
        }
    }

    pub fn weak_row_count(&self, collection: Id) -> u64 {
        self.weak_rows.rows.lock().counts.get(&collection).copied().unwrap_or(0)
    }
}
