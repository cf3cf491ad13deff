//! Tagged pointers: objects that are all in their pointer.
//!
//! They are never obfuscated, as under `OBJC_DISABLE_TAG_OBFUSCATION=YES`, so that every run prints the same bits.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::fork::fork_by_field;
use super::{Class, Id, Runtime};

const TAG_COUNT: u64 = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tagged {
    pub tag: u64,
    pub payload: u64,
}

impl Tagged {
    pub const NS_STRING: u64 = 2;
    pub const NS_NUMBER: u64 = 3;
    pub const NS_DATE: u64 = 6;
    pub const PAYLOAD_BITS: u32 = 60;
    const PAYLOAD_MASK: u64 = (1 << Self::PAYLOAD_BITS) - 1;
}

#[derive(Default)]
pub(super) struct TaggedClasses([AtomicU64; TAG_COUNT as usize]);

fork_by_field!(TaggedClasses: 0);

impl Runtime {
    #[inline(always)]
    pub fn is_tagged(&self, object: Id) -> bool {
        object.0 & self.profile.tagged.marker != 0
    }

    /// Keeps the payload's low 60 bits.
    pub fn make_tagged(&self, tag: u64, payload: u64) -> Id {
        let layout = &self.profile.tagged;
        let payload = (payload & Tagged::PAYLOAD_MASK) << layout.payload_shift;
        Id(layout.marker | (tag % TAG_COUNT) << layout.tag_shift | payload)
    }

    pub fn tagged(&self, object: Id) -> Option<Tagged> {
        let layout = &self.profile.tagged;
        self.is_tagged(object).then(|| Tagged {
            tag: (object.0 >> layout.tag_shift) % TAG_COUNT,
            payload: object.0 >> layout.payload_shift & Tagged::PAYLOAD_MASK,
        })
    }

    pub fn register_tagged_class(&self, tag: u64, class: Class) {
        self.tagged_classes.0[(tag % TAG_COUNT) as usize].store(class.0, Relaxed);
    }

    pub(super) fn tagged_class(&self, object: Id) -> Option<Class> {
        Some(Class(self.tagged_classes.0[self.tagged(object)?.tag as usize].load(Relaxed)))
            .filter(|class| !class.is_nil())
    }
}
