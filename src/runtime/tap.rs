//! A second reader of the event stream, for a debugger, and the places between steps at which that can stop.
//!
//! The tap and the trace choose their topics apart, and neither sees what only the other asked for.

use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use super::{Event, Flow, Host, Runtime, Topic, Trace};

/// Who was listening to what, while nobody is.
#[derive(Clone)]
pub struct Listening {
    recorded: u8,
    tapped: u8,
    trace: Trace,
    place: (u64, usize),
}

impl Runtime {
    /// Keeps the events of these topics for [`Self::take_tapped`], from now on.
    pub fn tap(&self, topics: &[Topic]) {
        self.events.tapped.store(Topic::bits(topics), Relaxed);
        self.events.unite_topics();
    }

    #[inline(always)]
    pub fn is_tapped(&self) -> bool {
        self.events.tapped.load(Relaxed) != 0
    }

    pub fn take_tapped(&self) -> Vec<(Topic, Event)> {
        std::mem::take(&mut self.events.tap.lock())
    }

    /// Lets a debugger stop between two steps. No lock may be held.
    #[inline(always)]
    pub async fn pause(&self, host: &mut impl Host) -> Flow<()> {
        if self.is_tapped() { host.pause().await } else { Ok(()) }
    }

    /// Does `act` with only the debugger listening. It previews steps that [`Self::untapped`] then takes under a lock.
    pub(super) fn unrecorded<T>(&self, act: impl FnOnce() -> T) -> T {
        muting(&self.events.recorded, act)
    }

    #[inline]
    pub(super) fn untapped<T>(&self, act: impl FnOnce() -> T) -> T {
        if self.is_tapped() { muting(&self.events.tapped, act) } else { act() }
    }

    pub fn pause_listening(&self) -> Listening {
        let events = &self.events;
        let (recorded, tapped) = (events.recorded.swap(0, Relaxed), events.tapped.swap(0, Relaxed));
        events.unite_topics();
        let place = (events.site.load(Relaxed), events.depth.load(Relaxed));
        Listening { recorded, tapped, trace: self.take_trace(), place }
    }

    pub fn resume_listening(&self, Listening { recorded, tapped, trace, place }: Listening) {
        let events = &self.events;
        events.recorded.store(recorded, Relaxed);
        events.tapped.store(tapped, Relaxed);
        events.unite_topics();
        events.site.store(place.0, Relaxed);
        events.depth.store(place.1, Relaxed);
        *events.trace.lock() = trace;
    }
}

fn muting<T>(listener: &AtomicU8, act: impl FnOnce() -> T) -> T {
    let topics = listener.swap(0, Relaxed);
    let result = act();
    listener.store(topics, Relaxed);
    result
}
