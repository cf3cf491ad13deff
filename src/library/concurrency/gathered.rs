//! The pasts of many blocks, which something will later come after.
//!
//! Joining two pasts costs as much as they differ. Blocks that end close together differ little, while the sum of many
//! differs from each of them a lot. So pasts are joined in pairs, then pairs of pairs, and never one by one to a sum.

use crate::vm::Past;

/// Each part has how many pasts went into it. Those counts descend.
#[derive(Clone, Default)]
pub struct Gathered(Vec<(u64, Past)>);

impl Gathered {
    pub fn add(&mut self, mut past: Past) {
        let mut count = 1;
        while let Some((older_count, older)) = self.0.pop_if(|(older_count, _)| *older_count <= count) {
            past.join(&older);
            count += older_count;
        }
        self.0.push((count, past));
    }

    pub fn all(&mut self) -> Past {
        let (mut count, mut all) = (0, Past::default());
        while let Some((part_count, part)) = self.0.pop() {
            all.join(&part);
            count += part_count;
        }
        self.0.push((count, all.clone()));
        all
    }
}
