//! The library's own tables: one value of each type, made on first use and found by that type in constant time.

use std::any::{Any, TypeId};
use std::cell::{OnceCell, RefCell};
use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

/// The library has far fewer tables than this, so a search nearly always ends at its first slot.
const SLOTS: usize = 256;

type Slot = OnceCell<Box<dyn Any>>;

pub(super) struct Tables(Box<[Slot; SLOTS]>);

impl Default for Tables {
    fn default() -> Self {
        Self(Box::new([const { Slot::new() }; SLOTS]))
    }
}

impl Tables {
    pub fn get<T: Any>(&self) -> Option<&RefCell<T>> {
        self.slots_for::<T>().map_while(Slot::get).find_map(|table| table.downcast_ref())
    }

    pub fn get_or_default<T: Any + Default>(&self) -> &RefCell<T> {
        let found = self.slots_for::<T>().find_map(|slot| slot.get_or_init(new_table::<T>).downcast_ref());
        found.expect("there are more slots than the library has tables")
    }

    /// Every slot, starting from the one that the type's hash picks.
    fn slots_for<T: Any>(&self) -> impl Iterator<Item = &Slot> {
        let home = FxBuildHasher.hash_one(TypeId::of::<T>()) as usize % SLOTS;
        (home..home + SLOTS).map(|index| &self.0[index % SLOTS])
    }
}

#[cold]
fn new_table<T: Any + Default>() -> Box<dyn Any> {
    Box::new(RefCell::new(T::default()))
}
