//! The one stream of everything that the runtime does. A topic that is off costs a branch.
//!
//! Events name classes as well as objects, because an object may be gone by the time that they are read.

use std::sync::atomic::{AtomicU8, AtomicU64, AtomicUsize, Ordering::Relaxed};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::fork::fork_by_field;
use super::{
    Address, CacheChange, Class, FastPath, Host, Id, Imp, ListOrigin, Policy, Runtime, Sel, Span, ThreadId, Word,
};
use crate::sentence::Sentence;

/// How many events one trace keeps. Later ones are only counted.
const MAX_RECORDS: usize = 200_000;
const MAX_TRAPS: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Topic {
    /// Sends, lookups, caches, resolvers, `+initialize`, changes to classes, and the library's steps.
    Messages,
    Associations,
    /// Allocation and the steps of deallocation.
    Lifetimes,
    /// Retains, releases, strong and weak stores, and pools.
    Counts,
}

impl Topic {
    pub const ALL: [Self; 4] = [Self::Messages, Self::Associations, Self::Lifetimes, Self::Counts];

    const fn bit(self) -> u8 {
        1 << self as u8
    }

    pub(super) fn bits(topics: &[Self]) -> u8 {
        topics.iter().fold(0, |bits, topic| bits | topic.bit())
    }
}

#[derive(Clone, Debug)]
pub struct Record {
    pub event: Event,
    /// [`Host::depth`] at the time. What a method's body does is deeper than the send that reached it.
    pub depth: usize,
}

#[derive(Clone, Debug)]
pub enum Event {
    // Messages
    /// `class` is where the lookup begins. A `CacheHit` or `CacheMiss` follows, and at last a `Dispatch`.
    Send {
        receiver: Id,
        class: Class,
        selector: Sel,
        is_super: bool,
    },
    /// A call that stands for a message does the message's work itself. `class` is where the lookup would have begun.
    Skipped {
        receiver: Id,
        class: Class,
        path: FastPath,
    },
    SentToNil {
        selector: Sel,
    },
    /// In the class's own cache, or, during a walk, in a superclass's.
    CacheHit {
        class: Class,
        selector: Sel,
        imp: Imp,
        bucket: u64,
    },
    CacheMiss {
        class: Class,
        selector: Sel,
    },
    /// A slow lookup begins: for a send, a resolver, or a call such as `class_respondsToSelector`.
    Lookup {
        class: Class,
        selector: Sel,
    },
    /// One class's own method lists were searched.
    Searched {
        class: Class,
        selector: Sel,
        found: Option<Imp>,
    },
    CacheFill {
        class: Class,
        selector: Sel,
        imp: Imp,
        bucket: u64,
        collisions: u64,
    },
    /// Nothing is cached for a class that is not initialized, or was not when the lookup began.
    NotCached {
        class: Class,
        selector: Sel,
    },
    /// A cache grew or was flushed.
    CacheChanged {
        class: Class,
        change: CacheChange,
    },
    /// The send goes to `imp`. `forwarded` if that is `_objc_msgForward`.
    Dispatch {
        selector: Sel,
        imp: Imp,
        forwarded: bool,
    },
    /// A call has returned to this depth, so what follows is no longer inside the send that made it.
    Returned,
    /// `+load` is called through its IMP: no message is sent.
    Load {
        class: Class,
        imp: Imp,
    },
    Realize {
        class: Class,
    },
    /// The send of `+initialize` follows.
    Initialize {
        class: Class,
    },
    /// The send of `resolver` follows, and then `Resolved`.
    Resolve {
        class: Class,
        selector: Sel,
        resolver: Sel,
    },
    Resolved {
        selector: Sel,
        answer: bool,
        found: Option<Imp>,
    },
    MethodAdded {
        class: Class,
        selector: Sel,
        imp: Imp,
    },
    MethodChanged {
        class: Class,
        selector: Sel,
        old: Imp,
        new: Imp,
    },
    CategoryAttached {
        class: Class,
        name: String,
    },
    ClassChanged {
        object: Id,
        old: Class,
        new: Class,
    },
    /// A step that the library takes, in a sentence: a stage of forwarding, a name that KVC tries.
    Step {
        subject: &'static str,
        text: Sentence,
    },
    /// A turn ends. The events that follow are those of `to`, which is `from` again if only time has passed.
    Switch {
        from: ThreadId,
        to: ThreadId,
        leaving: Leaving,
    },

    // Associations
    /// A set begins: the value is acquired next, outside the lock. Its steps follow at the same depth.
    AssociationSet {
        object: Id,
        key: Word,
        value: Id,
        policy: Policy,
    },
    /// After the retain or copy. `value` is what will be stored.
    AssociationAcquired {
        value: Id,
        policy: Policy,
    },
    AssociationsLocked,
    /// The outer table's entry for `object` was made, or erased.
    AssociationTable {
        object: Id,
        created: bool,
    },
    /// `new` is `None` for a removal.
    AssociationStored {
        key: Word,
        old: Option<Id>,
        new: Option<Id>,
    },
    AssociationsUnlocked,
    HasAssocSet {
        object: Id,
    },
    AssociationGet {
        object: Id,
        key: Word,
        found: Option<(Id, Policy)>,
    },
    /// The whole inner table was taken out. An `AssociationReleased` follows for each entry.
    AssociationsRemoved {
        count: usize,
    },
    /// An old value is let go, outside the lock: released if its policy retained it.
    AssociationReleased {
        key: Word,
        value: Id,
        policy: Policy,
    },

    // Lifetimes
    Allocated {
        object: Id,
        class: Class,
        size: u64,
    },
    /// The count reached zero, and `-dealloc` is sent next. Closed by `DeallocEnded`.
    DeallocBegan {
        object: Id,
        class: Class,
    },
    /// `-[NSObject dealloc]` is reached. It frees at once unless something in `slow_path` is set.
    RootDealloc {
        slow_path: SlowPath,
    },
    /// One class's `.cxx_destruct` runs. Its `StoreStrong` and `StoreWeak` events give each ivar's address.
    CxxDestruct {
        object: Id,
        class: Class,
    },
    WeakCleared {
        referrers: Vec<Address>,
    },
    SideTableErased,
    Freed {
        object: Id,
        class: Class,
    },
    DeallocEnded {
        object: Id,
        class: Class,
    },

    // Counts
    /// `count` is the count afterwards, the side table's share included.
    Retain {
        object: Id,
        class: Class,
        count: u64,
    },
    Release {
        object: Id,
        class: Class,
        count: u64,
    },
    /// Half of the inline count moved to the side table, or came back.
    SideTableTransfer {
        spilled: bool,
    },
    Autorelease {
        object: Id,
        class: Class,
    },
    /// The caller took a returned object over, so it never reached the pool.
    ReturnClaimed {
        object: Id,
    },
    StoreStrong {
        location: Address,
        old: Id,
        new: Id,
    },
    /// An atomic accessor takes or drops the lock of its slot.
    PropertyLock {
        slot: Address,
        is_taken: bool,
    },
    /// The steps of a setter, between which another thread may run.
    SlotLoaded {
        slot: Address,
        old: Id,
    },
    SlotStored {
        slot: Address,
        new: Id,
    },
    StoreWeak {
        location: Address,
        new: Id,
    },
    WeakDestroyed {
        location: Address,
    },
    PoolPush,
    PoolPop,
}

/// Why a thread's turn ends.
#[derive(Clone, Debug)]
pub enum Leaving {
    /// It could have gone on.
    Preempted,
    /// Completes "the thread waits …".
    Waits(String),
    Ended,
}

/// Why a deallocation cannot go straight to `free`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SlowPath {
    pub raw_isa: bool,
    pub weakly_referenced: bool,
    pub has_assoc: bool,
    pub has_cxx_dtor: bool,
    pub has_sidetable_rc: bool,
}

/// A legal thing to do that rarely does what was meant. Traps are kept whatever topics are on.
#[derive(Clone, Debug)]
pub enum Trap {
    /// A method that was asked of `asked` is really its ancestor's, and its IMP was changed there.
    SwizzledInherited {
        asked: Class,
        owner: Class,
        selector: Sel,
    },
    CategoryShadows {
        class: Class,
        category: String,
        selector: Sel,
        shadowed: ListOrigin,
    },
}

#[derive(Clone, Debug, Default)]
pub struct Trace {
    pub records: Vec<Record>,
    /// How many more there were.
    pub dropped: u64,
}

#[derive(Default)]
pub(super) struct Events {
    /// Those that a trace records, those that a debugger taps, and both together.
    pub recorded: AtomicU8,
    pub tapped: AtomicU8,
    topics: AtomicU8,
    pub tap: Mutex<Vec<(Topic, Event)>>,
    /// Where the host last was, for the events of code that has no host at hand.
    pub site: AtomicU64,
    pub depth: AtomicUsize,
    /// The same, for the threads that are not running.
    parked_depths: Mutex<FxHashMap<ThreadId, usize>>,
    pub trace: Mutex<Trace>,
    traps: Mutex<Vec<(Span, Trap)>>,
}

fork_by_field!(Events: recorded, tapped, topics, tap, site, depth, parked_depths, trace, traps);

impl Events {
    pub fn unite_topics(&self) {
        self.topics.store(self.recorded.load(Relaxed) | self.tapped.load(Relaxed), Relaxed);
    }
}

impl Runtime {
    /// Records these topics from now on, and gives those that were on before. None turns recording off.
    pub fn listen(&self, topics: &[Topic]) -> Vec<Topic> {
        let before = self.events.recorded.swap(Topic::bits(topics), Relaxed);
        self.events.unite_topics();
        Topic::ALL.into_iter().filter(|topic| before & topic.bit() != 0).collect()
    }

    #[inline(always)]
    pub fn is_listening(&self, topic: Topic) -> bool {
        self.events.topics.load(Relaxed) & topic.bit() != 0
    }

    #[inline(always)]
    pub(super) fn is_tracing(&self) -> bool {
        self.events.topics.load(Relaxed) != 0
    }

    pub fn take_trace(&self) -> Trace {
        std::mem::take(&mut self.events.trace.lock())
    }

    pub fn take_traps(&self) -> Vec<(Span, Trap)> {
        std::mem::take(&mut self.events.traps.lock())
    }

    /// Tells a trace of a step that the library takes. `subject` is `forwarding`, `KVC` or the like.
    #[inline]
    pub fn tell(&self, host: &mut impl Host, subject: &'static str, sentence: impl FnOnce() -> Sentence) {
        self.emit(host, Topic::Messages, || Event::Step { subject, text: sentence() });
    }

    /// Like [`Self::tell`], for a sentence in which any object is written as its address.
    #[inline]
    pub fn step(&self, host: &mut impl Host, subject: &'static str, text: impl FnOnce() -> String) {
        self.tell(host, subject, || Sentence::from_prose(&text()));
    }

    /// Tells a trace why a call of `function` fails, which its result does not say.
    pub(super) fn refuse(&self, function: &'static str, why: &str) {
        self.emit_here(Topic::Messages, || Event::Step { subject: function, text: Sentence::new(why) });
    }

    #[inline(always)]
    pub fn emit(&self, host: &mut impl Host, topic: Topic, event: impl FnOnce() -> Event) {
        if self.is_listening(topic) {
            self.locate(host);
            self.record(topic, event);
        }
    }

    pub fn emit_switch(&self, from: ThreadId, to: ThreadId, leaving: Leaving) {
        self.record(Topic::Messages, || Event::Switch { from, to, leaving });
        let mut depths = self.events.parked_depths.lock();
        depths.insert(from, self.events.depth.load(Relaxed));
        self.events.depth.store(depths.remove(&to).unwrap_or(0), Relaxed);
    }

    /// Notes where the host is. Call it before a change that takes no host, so that its events and traps have a place.
    pub fn locate(&self, host: &mut impl Host) {
        self.events.site.store(host.site().to_bits(), Relaxed);
        self.events.depth.store(host.depth(), Relaxed);
    }

    pub(super) fn located_site(&self) -> Span {
        Span::from_bits(self.events.site.load(Relaxed))
    }

    /// Emits at the place last given to [`Self::locate`].
    #[inline(always)]
    pub(super) fn emit_here(&self, topic: Topic, event: impl FnOnce() -> Event) {
        if self.is_listening(topic) {
            self.record(topic, event);
        }
    }

    #[cold]
    fn record(&self, topic: Topic, event: impl FnOnce() -> Event) {
        let record = Record { event: event(), depth: self.events.depth.load(Relaxed) };
        // The call follows, and the library may emit from inside it before anything locates the host again.
        if matches!(record.event, Event::Dispatch { .. }) {
            self.events.depth.store(record.depth + 1, Relaxed);
        }
        if self.events.tapped.load(Relaxed) & topic.bit() != 0 {
            self.events.tap.lock().push((topic, record.event.clone()));
        }
        if self.events.recorded.load(Relaxed) & topic.bit() == 0 {
            return;
        }
        let mut trace = self.events.trace.lock();
        if trace.records.len() < MAX_RECORDS {
            trace.records.push(record);
        } else {
            trace.dropped += 1;
        }
    }

    pub(super) fn trap(&self, trap: Trap) {
        let mut traps = self.events.traps.lock();
        if traps.len() < MAX_TRAPS {
            traps.push((self.located_site(), trap));
        }
    }

    /// A trap in one line.
    pub fn describe_trap(&self, trap: &Trap) -> String {
        match trap {
            Trap::SwizzledInherited { asked, owner, selector } => format!(
                "{} inherits {}, so this changes it for {} and all its subclasses; add it with class_addMethod first",
                self.class_name(*asked),
                self.method_label(*owner, None, *selector),
                self.class_name(*owner),
            ),
            Trap::CategoryShadows { class, category, selector, shadowed } => format!(
                "{} shadows {}, which stays in the method list but is no longer reached",
                self.method_label(*class, Some(category), *selector),
                self.method_label(*class, shadowed.category(), *selector),
            ),
        }
    }
}
