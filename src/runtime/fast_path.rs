//! The messages that compiled code makes by calling the runtime, which sends them only to a class that overrides them.
//!
//! A skipped message fills no cache. Each is told to a trace, and remembered for the cache view.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;
use rustc_hash::FxHashSet;

use super::fork::fork_by_field;
use super::{Class, ClassFlag, Event, Flow, Host, Id, Imp, NIL, Runtime, Sel, Topic};

#[derive(Default)]
pub(super) struct SkippedMessages {
    all: Mutex<FxHashSet<(Class, Sel)>>,
    /// The class and selector that were skipped last, which spares a loop the set.
    latest: [AtomicU64; 2],
}

fork_by_field!(SkippedMessages: all, latest);

/// The IMPs that the root class had before any program could change them. objcrt knows what these do, and need not
/// call them.
#[derive(Default)]
pub(super) struct StockMethods {
    init: AtomicU64,
    dealloc: AtomicU64,
}

fork_by_field!(StockMethods: init, dealloc);

/// One of the runtime's entry points that stands for a message.
#[derive(Clone, Copy, Debug)]
pub struct FastPath {
    pub function: &'static str,
    pub selector: Sel,
    /// The receiver's class has this flag while the message can be skipped.
    pub flag: ClassFlag,
}

impl Runtime {
    /// The receiver's class, if the fast path skips the message to this receiver. Nil has no class to ask.
    #[inline(always)]
    pub fn take_fast_path(&self, host: &mut impl Host, receiver: Id, path: FastPath) -> Flow<Option<Class>> {
        let class = self.class_of(receiver).map_err(|_| self.not_an_object(receiver, Some(path.selector)))?;
        if receiver == NIL || !self.has_flag(class, path.flag) {
            return Ok(None);
        }
        let [latest_class, latest_selector] = &self.skipped_messages.latest;
        if (latest_class.load(Relaxed), latest_selector.load(Relaxed)) != (class.0, path.selector.0) {
            self.remember_skipped(class, path.selector);
        }
        self.emit(host, Topic::Messages, || Event::Skipped { receiver, class, path });
        Ok(Some(class))
    }

    #[inline(never)]
    fn remember_skipped(&self, class: Class, selector: Sel) {
        let SkippedMessages { all, latest } = &self.skipped_messages;
        let mut all = all.lock();
        all.insert((class, selector));
        latest[0].store(class.0, Relaxed);
        latest[1].store(selector.0, Relaxed);
    }

    /// Realizes the root class, and notes its stock methods.
    pub fn adopt_root_class(&self, class: Class) -> Flow<()> {
        self.realize(class)?;
        for (stock, selector) in [(&self.stock.init, self.known().init), (&self.stock.dealloc, self.known().dealloc)] {
            stock.store(self.own_method(class, selector)?.map_or(0, |method| method.imp.0), Relaxed);
        }
        Ok(())
    }

    /// Whether `-init` would hit this class's cache, and do nothing.
    #[inline(always)]
    pub fn has_cached_stock_init(&self, class: Class) -> bool {
        self.has_cached(class, self.known().init, Imp(self.stock.init.load(Relaxed)))
    }

    /// Whether `-dealloc` would hit this class's cache, and reach NSObject's own.
    #[inline(always)]
    pub(super) fn has_cached_stock_dealloc(&self, class: Class) -> bool {
        self.has_cached(class, self.known().dealloc, Imp(self.stock.dealloc.load(Relaxed)))
    }

    /// The selectors that would have been looked up in this class's cache, but for a fast path.
    pub fn skipped_selectors(&self, class: Class) -> Vec<Sel> {
        let skipped = self.skipped_messages.all.lock();
        let mut selectors: Vec<_> = skipped.iter().filter(|it| it.0 == class).map(|it| it.1).collect();
        selectors.sort_unstable();
        selectors
    }
}
