//! The library's own tables: one value of each type, made on first use and found by that type in constant time.

use std::any::{Any, TypeId};
use std::cell::{OnceCell, RefCell};
use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use super::{Counterparts, Table};

/// The library has far fewer tables than this, so a search nearly always ends at its first slot.
const SLOTS: usize = 256;

type Slot = OnceCell<Stored>;

struct Stored {
    table: Box<dyn Any>,
    fork: fn(&dyn Any, &mut Counterparts) -> Option<Box<dyn Any>>,
}

pub(super) struct Tables(Box<[Slot; SLOTS]>);

impl Default for Tables {
    fn default() -> Self {
        Self(Box::new([const { Slot::new() }; SLOTS]))
    }
}

impl Tables {
    pub fn get<T: Any>(&self) -> Option<&RefCell<T>> {
        self.slots_for::<T>().map_while(Slot::get).find_map(|stored| stored.table.downcast_ref())
    }

    pub fn get_or_default<T: Table>(&self) -> &RefCell<T> {
        let found = self.slots_for::<T>().find_map(|slot| slot.get_or_init(new_table::<T>).table.downcast_ref());
        found.expect("there are more slots than the library has tables")
    }

    pub fn fork(&self) -> Option<Self> {
        let (tables, counterparts) = (Self::default(), &mut Counterparts::default());
        for (from, to) in self.0.iter().zip(&*tables.0) {
            if let Some(&Stored { ref table, fork }) = from.get() {
                to.set(Stored { table: fork(&**table, counterparts)?, fork }).ok();
            }
        }
        Some(tables)
    }

    /// Every slot, starting from the one that the type's hash picks.
    fn slots_for<T: Any>(&self) -> impl Iterator<Item = &Slot> {
        let home = FxBuildHasher.hash_one(TypeId::of::<T>()) as usize % SLOTS;
        (home..home + SLOTS).map(|index| &self.0[index % SLOTS])
    }
}

#[cold]
fn new_table<T: Table>() -> Stored {
    let fork = |table: &dyn Any, counterparts: &mut Counterparts| {
        let fork = table.downcast_ref::<RefCell<T>>()?.borrow().fork(counterparts)?;
        Some(Box::new(RefCell::new(fork)) as Box<dyn Any>)
    };
    Stored { table: Box::new(RefCell::new(T::default())), fork }
}
