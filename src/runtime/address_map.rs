//! A hash table keyed by address, in which neighbouring objects are neighbours too.
//!
//! Objects are made and freed in runs. Scattered over a table of millions, each would cost the host a cache miss.

use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, Hasher};

use rustc_hash::FxBuildHasher;

use super::Id;

const RUN_BYTES: u64 = 2048;
/// No two allocations start closer than this.
const SPACING: u64 = 32;
/// The table picks a bucket with a hash's low bits, and tells keys apart with its high ones.
const BUCKET_BITS: u64 = u32::MAX as u64;

pub(super) type AddressMap<T> = HashMap<Id, T, BuildHasherDefault<AddressHasher>>;

#[derive(Default)]
pub(super) struct AddressHasher(u64);

impl Hasher for AddressHasher {
    fn write(&mut self, bytes: &[u8]) {
        self.0 = FxBuildHasher.hash_one((self.0, bytes));
    }

    #[inline]
    fn write_u64(&mut self, address: u64) {
        self.0 = address;
    }

    #[inline]
    fn finish(&self) -> u64 {
        let bucket = FxBuildHasher.hash_one(self.0 / RUN_BYTES).wrapping_add(self.0 % RUN_BYTES / SPACING);
        bucket & BUCKET_BITS | FxBuildHasher.hash_one(self.0) & !BUCKET_BITS
    }
}
