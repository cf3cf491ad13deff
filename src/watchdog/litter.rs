//! Puts off freeing what an interrupted input leaves behind, since a large file's tree and code take too long to free.
//!
//! Litter is never read again. It stays on its thread until the next [`sweep`], which Ctrl-C can interrupt in its turn.

use std::cell::RefCell;
use std::ops::{Deref, DerefMut};

use super::is_interrupted;

/// Each piece is freed by stepping to it.
type Pieces = Box<dyn Iterator<Item = ()>>;

/// So many pieces are freed between two looks at the interrupt.
const STRIDE: usize = 256;

thread_local! {
    static LITTER: RefCell<Vec<Pieces>> = const { RefCell::new(Vec::new()) };
}

/// Frees the pieces one after another. Those that are left when the work is interrupted become litter.
pub fn discard(pieces: impl IntoIterator + 'static) {
    let mut pieces = pieces.into_iter();
    while !is_interrupted() {
        if pieces.by_ref().take(STRIDE).count() < STRIDE {
            return;
        }
        // glibc merges small freed blocks only when it is asked for a large one. Left to the end, that takes seconds.
        drop(std::hint::black_box(Vec::<u8>::with_capacity(4096)));
    }
    if pieces.size_hint().1 != Some(0) {
        LITTER.with_borrow_mut(|litter| litter.push(Box::new(pieces.map(drop))));
    }
}

pub fn has_litter() -> bool {
    LITTER.with_borrow(|litter| !litter.is_empty())
}

/// Frees this thread's litter.
pub fn sweep() {
    LITTER.take().into_iter().for_each(discard);
}

/// A list that may grow with the size of a file. However it is dropped, its elements are [discarded](discard).
#[derive(Clone, Debug)]
pub struct Bulky<T: 'static>(Vec<T>);

impl<T> Bulky<T> {
    pub fn into_vec(mut self) -> Vec<T> {
        std::mem::take(&mut self.0)
    }
}

impl<T> Drop for Bulky<T> {
    fn drop(&mut self) {
        if !self.0.is_empty() {
            discard(std::mem::take(&mut self.0));
        }
    }
}

impl<T> Default for Bulky<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> FromIterator<T> for Bulky<T> {
    fn from_iter<I: IntoIterator<Item = T>>(elements: I) -> Self {
        // The list exists before the first element is made, since making any of them may unwind.
        let mut list = Self::default();
        list.0.extend(elements);
        list
    }
}

impl<T> Deref for Bulky<T> {
    type Target = Vec<T>;

    fn deref(&self) -> &Vec<T> {
        &self.0
    }
}

impl<T> DerefMut for Bulky<T> {
    fn deref_mut(&mut self) -> &mut Vec<T> {
        &mut self.0
    }
}

impl<'a, T> IntoIterator for &'a Bulky<T> {
    type Item = &'a T;
    type IntoIter = std::slice::Iter<'a, T>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.iter()
    }
}

#[cfg(test)]
mod tests {
    use std::rc::Rc;
    use std::sync::Arc;
    use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

    use super::*;
    use crate::watchdog::{Watch, check};

    /// Presses Ctrl-C as it is freed.
    struct Tripwire(Arc<AtomicBool>);

    impl Drop for Tripwire {
        fn drop(&mut self) {
            self.0.store(true, Relaxed);
        }
    }

    fn watch(interrupt: &Arc<AtomicBool>) -> Watch {
        Watch { interrupt: Arc::clone(interrupt), baseline: 0, limit: u64::MAX, allowance: u64::MAX }
    }

    #[test]
    fn what_an_interrupt_unwinds_past_is_freed_by_the_next_sweep() {
        let (piece, interrupt) = (Rc::new(()), Arc::new(AtomicBool::new(true)));
        let overrun = watch(&interrupt).over(|| {
            let _list = Bulky::from_iter(vec![Rc::clone(&piece); 1000]);
            check();
        });
        assert!(overrun.is_err());
        assert_eq!(Rc::strong_count(&piece), 1001);
        watch(&interrupt).over(sweep).unwrap();
        assert_eq!(Rc::strong_count(&piece), 1001);
        interrupt.store(false, Relaxed);
        watch(&interrupt).over(sweep).unwrap();
        assert_eq!(Rc::strong_count(&piece), 1);
    }

    #[test]
    fn an_interrupt_ends_freeing_that_has_begun() {
        let (piece, interrupt) = (Rc::new(()), Arc::<AtomicBool>::default());
        let pieces: Vec<_> = (0..1000).map(|_| (Rc::clone(&piece), Tripwire(Arc::clone(&interrupt)))).collect();
        watch(&interrupt).over(|| discard(pieces)).unwrap();
        assert_eq!(Rc::strong_count(&piece), 1001 - STRIDE);
        sweep();
        assert_eq!(Rc::strong_count(&piece), 1);
    }
}
