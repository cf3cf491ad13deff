//! Copies a whole runtime, for a checkpoint. Locks and atomics are not `Clone`, so their owners are copied by field.
//!
//! A fork shares nothing changeable with its original, and nobody may be changing the original meanwhile.

use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64, AtomicUsize, Ordering::Relaxed};

use parking_lot::{Mutex, RwLock};

pub(super) trait Fork {
    fn fork(&self) -> Self;
}

/// Implements [`Fork`] for a struct. The compiler refuses a list that leaves a field out.
macro_rules! fork_by_field {
    ($owner:ty: $($field:tt),+) => {
        impl $crate::runtime::fork::Fork for $owner {
            fn fork(&self) -> Self {
                Self { $($field: $crate::runtime::fork::Fork::fork(&self.$field)),+ }
            }
        }
    };
}
pub(super) use fork_by_field;

macro_rules! fork_atomics {
    ($($atomic:ty),+) => {$(
        impl Fork for $atomic {
            fn fork(&self) -> Self {
                Self::new(self.load(Relaxed))
            }
        }
    )+};
}
fork_atomics!(AtomicBool, AtomicU8, AtomicU64, AtomicUsize);

impl<T: Clone> Fork for Mutex<T> {
    fn fork(&self) -> Self {
        Self::new(self.lock().clone())
    }
}

impl<T: Clone> Fork for RwLock<T> {
    fn fork(&self) -> Self {
        Self::new(self.read().clone())
    }
}

impl<T: Fork, const N: usize> Fork for [T; N] {
    fn fork(&self) -> Self {
        self.each_ref().map(Fork::fork)
    }
}

impl<T: Fork> Fork for Box<T> {
    fn fork(&self) -> Self {
        Self::new(T::fork(self))
    }
}
