//! The objc4 model, a file per mechanism. Knows nothing of syntax, the interpreter or the terminal.
//!
//! Objects, classes, lists, caches and pool pages are bytes in [`Memory`], laid out as objc4 lays them out. What objc4
//! keeps in hash tables is kept in host tables, each behind its own lock. No lock is held while user code runs.
//!
//! Only an `async` method can run user code. Those that only read (`class_of`, `method_lists`, `cache`,
//! `associations` and so on) change nothing at all, so views may call them freely.

mod address_map;
mod association;
pub mod block_abi;
mod cache;
mod class;
mod class_pair;
mod class_table;
mod conflict;
mod dealloc;
mod event;
mod fast_path;
mod fault;
mod flush;
mod fork;
mod handshake;
mod history;
mod host;
pub mod image;
mod initialize;
mod inner_table;
mod instance;
mod isa;
mod list_index;
mod lists;
mod load;
mod lookup;
mod memory;
mod mutation;
mod overrides;
mod pointer;
mod pool;
mod profile;
mod protocol;
mod realize;
mod recent_hits;
mod retain;
mod selector;
mod side_table;
mod sync;
mod tagged;
mod tap;
#[cfg(test)]
mod tests;
mod weak;
mod weak_rows;

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use parking_lot::{Mutex, ReentrantMutex, RwLock};

pub use association::{Association, Policy};
pub use cache::{Bucket, Cache, CacheChange, CacheChangeCause, FlushReason};
pub use class::{ClassRo, ClassRw, RW_FLAG_NAMES};
pub use class_pair::MAX_CLASS_DEPTH;
pub use class_table::{ClassOrigin, ListOrigin};
pub use conflict::{Deadlock, Hazard, Race, RaceSubject, RacingAccess, Waiter};
pub use event::{Event, Leaving, Record, SlowPath, Topic, Trace, Trap};
pub use fast_path::FastPath;
pub use fault::{Access, Fault, Flow, Raised, Unrecognized, Unwind, UseAfterFree};
pub use handshake::{Claim, Obstacle};
pub use host::{Host, ThreadId, ThreadLocals};
pub use isa::IsaField;
pub use lists::{Ivar, Method, MethodList, Property};
pub use load::Placement;
pub use memory::{
    Allocation, AllocationKind, DEFAULT_MAX_HEAP, FreeCause, Freed, MAX_THREADS, Memory, Region, STACK_SIZE, STACK_TOP,
    WordState, is_in_address_space, stack_bottom_of, stack_top_of,
};
pub(crate) use pointer::words;
pub use pointer::{Address, CallArguments, CallResult, Class, Id, Imp, NIL, Sel, Word, WordValue, Words};
pub use pool::{PoolEntry, PoolPage};
pub use profile::{Arch, ClassFlag, EndMarker, Profile};
pub use protocol::MethodKind;
pub use recent_hits::RecentHits;
pub use retain::{Released, STORE_MARKER};
pub use selector::SharedSelectors;
pub use sync::RuntimeLock;
pub use tagged::Tagged;
pub use tap::Listening;
pub use weak::IfDeallocating;

use crate::span::Span;
use fork::Fork;

pub struct Runtime {
    pub profile: &'static Profile,
    pub memory: Memory,
    /// objc4's `runtimeLock`: held while classes, lists or caches change, and while a lookup walks them.
    runtime_lock: ReentrantMutex<()>,
    classes: RwLock<class_table::ClassTable>,
    selectors: selector::Selectors,
    tagged_classes: tagged::TaggedClasses,
    associations: Mutex<association::AssociationsTable>,
    side_tables: side_table::SideTables,
    weak_rows: weak_rows::WeakRows,
    initializing: initialize::Initializing,
    monitors: sync::Monitors,
    events: event::Events,
    history: history::History,
    messaging: lookup::Messaging,
    skipped_messages: fast_path::SkippedMessages,
    /// `_objc_empty_cache`, shared by every class that has cached nothing yet.
    empty_cache: Address,
    ns_object: AtomicU64,
    stock: fast_path::StockMethods,
}

impl Runtime {
    pub fn new(profile: &'static Profile) -> Self {
        let memory = Memory::default();
        Self {
            profile,
            runtime_lock: ReentrantMutex::default(),
            classes: RwLock::default(),
            selectors: selector::Selectors::new(&memory),
            tagged_classes: tagged::TaggedClasses::default(),
            associations: Mutex::default(),
            side_tables: side_table::SideTables::default(),
            weak_rows: weak_rows::WeakRows::default(),
            initializing: initialize::Initializing::default(),
            monitors: sync::Monitors::default(),
            events: event::Events::default(),
            history: history::History::default(),
            messaging: lookup::Messaging::default(),
            skipped_messages: fast_path::SkippedMessages::default(),
            empty_cache: memory.constant(&[0; cache::BUCKET_SIZE as usize]).expect("a new memory has room"),
            ns_object: AtomicU64::default(),
            stock: fast_path::StockMethods::default(),
            memory,
        }
    }

    /// A copy that shares nothing with this one. No other thread of the host may be using this one meanwhile.
    pub fn fork(&self) -> Self {
        Self {
            profile: self.profile,
            memory: self.memory.fork(),
            runtime_lock: ReentrantMutex::default(),
            classes: self.classes.fork(),
            selectors: self.selectors.fork(),
            tagged_classes: self.tagged_classes.fork(),
            associations: self.associations.fork(),
            side_tables: self.side_tables.fork(),
            weak_rows: self.weak_rows.fork(),
            initializing: self.initializing.fork(),
            monitors: self.monitors.fork(),
            events: self.events.fork(),
            history: self.history.fork(),
            messaging: self.messaging.fork(),
            skipped_messages: self.skipped_messages.fork(),
            empty_cache: self.empty_cache,
            ns_object: self.ns_object.fork(),
            stock: self.stock.fork(),
        }
    }

    /// The root class whose methods count as the default ones. Nil until it is loaded.
    fn ns_object(&self) -> Class {
        Class(self.ns_object.load(Relaxed))
    }

    /// Forgets what this thread left half done when a fault cut its stack short.
    pub fn recover(&self, host: &mut impl Host) {
        host.thread_locals().dying.clear();
        host.thread_locals().draining = None;
        self.forget_dead_referrers();
        let thread = host.thread();
        self.abandon_monitors(host, thread);
    }
}
