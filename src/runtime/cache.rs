//! The method cache: an open hash table of buckets in memory, which drops its entries whenever it grows.
//!
//! Reading takes no lock. A bucket is written once, IMP first, and a table is replaced whole, never emptied.

use std::sync::atomic::{AtomicU64, Ordering::Acquire};

use super::fault::corrupt;
use super::profile::CacheLayout;
use super::recent_hits::Hit;
use super::{Address, Class, EndMarker, Event, Flow, Imp, Runtime, Sel, Span, Topic, Word, words};

pub(super) const BUCKET_SIZE: u64 = 16;
const CACHE: u64 = 16;
const MASK: u64 = 24;
const OCCUPIED: u64 = 28;
const MASK_SHIFT: u32 = 48;
const END_MARKER: Sel = Sel(1);

#[derive(Clone, Debug)]
pub struct Cache {
    pub buckets_address: Address,
    pub mask: u64,
    pub capacity: u64,
    pub occupied: u64,
    /// The most entries that it holds at this capacity. A miss when it has that many grows it.
    pub limit: u64,
    /// What the capacity will be after the next miss.
    pub next_capacity: u64,
    /// With the end marker, where there is one. Cut short where a scribbled cache runs out of memory.
    pub buckets: Vec<Bucket>,
    pub last_change: Option<CacheChange>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bucket {
    Empty,
    /// `imp` is decoded. It collided if `home`, where its hash points, is not where it is.
    Entry {
        selector: Sel,
        imp: Imp,
        home: u64,
    },
    EndMarker,
}

#[derive(Clone, Debug)]
pub struct CacheChange {
    pub cause: CacheChangeCause,
    pub old_capacity: u64,
    pub new_capacity: u64,
    pub dropped: Vec<Sel>,
    pub site: Span,
}

#[derive(Clone, Debug)]
pub enum CacheChangeCause {
    /// To make room for this selector.
    Grew(Sel),
    Flushed(FlushReason),
}

#[derive(Clone, Debug)]
pub enum FlushReason {
    MethodAdded(Sel),
    MethodChanged(Sel),
    Category(String),
    SuperclassChanged,
    /// `_objc_flush_caches` or `instrumentObjcMessageSends`.
    Requested,
}

/// The fields of a `cache_t`.
#[derive(Clone, Copy)]
pub struct Header {
    pub buckets: Address,
    pub mask: u64,
    pub occupied: u64,
}

impl Header {
    pub fn capacity(self) -> u64 {
        if self.mask == 0 { 0 } else { self.mask + 1 }
    }

    #[inline(always)]
    fn bucket(self, index: u64) -> Address {
        self.buckets + index * BUCKET_SIZE
    }
}

impl CacheLayout {
    #[inline(always)]
    fn decode(&self, first: Word, second: Word) -> Header {
        let occupied = second >> 32 & !(Word::MAX << (self.occupied_size * 8));
        if self.mask_in_buckets {
            Header { buckets: Address(first & !(Word::MAX << MASK_SHIFT)), mask: first >> MASK_SHIFT, occupied }
        } else {
            Header { buckets: Address(first), mask: second & Word::from(u32::MAX), occupied }
        }
    }

    #[inline(always)]
    fn home(&self, Sel(selector): Sel, mask: u64) -> u64 {
        (if self.folds_hash { selector ^ selector >> 7 } else { selector }) & mask
    }

    #[inline(always)]
    fn next(&self, index: u64, mask: u64) -> u64 {
        (if self.probes_down { index.wrapping_sub(1) } else { index + 1 }) & mask
    }

    /// Encoding and decoding are the same.
    #[inline(always)]
    pub fn code(&self, imp: Imp, class: Class) -> Imp {
        if self.imp_xor_class { Imp(imp.0 ^ class.0) } else { imp }
    }

    /// The offsets in a bucket of its selector and its IMP.
    pub fn offsets(&self) -> (u64, u64) {
        if self.imp_first { (8, 0) } else { (0, 8) }
    }

    fn limit(&self, capacity: u64) -> u64 {
        let room = if capacity <= self.full_up_to { capacity } else { capacity * self.fill_eighths / 8 };
        room.saturating_sub(u64::from(self.end_marker == EndMarker::LastBucket))
    }

    fn grown(&self, capacity: u64) -> u64 {
        (capacity * 2).clamp(self.first_capacity, self.max_capacity)
    }

    fn bucket_count(&self, capacity: u64) -> u64 {
        capacity + u64::from(self.end_marker == EndMarker::PastTheEnd && capacity > 0)
    }
}

impl Runtime {
    /// What `objc_msgSend` does: the cached IMP and its bucket. Anything unreadable is a miss.
    pub fn cached(&self, class: Class, selector: Sel) -> Option<(Imp, u64)> {
        self.probe(class, selector).map(|hit| (hit.imp, hit.bucket))
    }

    /// Whether [`Self::cached`] gives this IMP. A selector in its home bucket, as most are, takes no loop and no call.
    #[inline(always)]
    pub(super) fn has_cached(&self, class: Class, selector: Sel, imp: Imp) -> bool {
        let layout = &self.profile.cache;
        let at_home = || {
            let load = |pair: [&AtomicU64; 2]| (pair[0].load(Acquire), pair[1].load(Acquire));
            let (first, second) = load(self.memory.near_pair(class + CACHE)?);
            let header = layout.decode(first, second);
            let (low, high) = load(self.memory.near_pair(header.bucket(layout.home(selector, header.mask)))?);
            Some(if layout.imp_first { (high, low) } else { (low, high) })
        };
        at_home() == Some((selector.0, layout.code(imp, class).0))
            || self.cached(class, selector).is_some_and(|(found, _)| found == imp)
    }

    #[inline(always)]
    pub(super) fn probe(&self, class: Class, selector: Sel) -> Option<Hit<'_>> {
        let layout = &self.profile.cache;
        let [first, second] = self.memory.readable_pair(class + CACHE)?;
        let (buckets_word, mask_word) = (first.load(Acquire), second.load(Acquire));
        let header = layout.decode(buckets_word, mask_word);
        let mut index = layout.home(selector, header.mask);
        for _ in 0..=header.mask {
            let [low, high] = self.memory.readable_pair(header.bucket(index))?;
            let (key, imp) = if layout.imp_first { (high, low) } else { (low, high) };
            match key.load(Acquire) {
                0 => return None,
                found if found == selector.0 => {
                    let stored = imp.load(Acquire);
                    let words = [(first, buckets_word), (second, mask_word), (key, selector.0), (imp, stored)];
                    let hit = Hit { class, selector, imp: layout.code(Imp(stored), class), bucket: index, words };
                    // Another thread may have replaced the table, and its page may be serving something else by now.
                    return (first.load(Acquire) == buckets_word).then_some(hit);
                }
                // A scribbled mask could send the probe round a few buckets billions of times.
                _ if !(header.mask + 1).is_power_of_two() => return None,
                _ => index = layout.next(index, header.mask),
            }
        }
        None
    }

    pub(super) fn cache_header(&self, class: Class) -> Flow<Header> {
        self.cache_header_at(class + CACHE)
    }

    pub fn cache_header_at(&self, cache: Address) -> Flow<Header> {
        let first = self.memory.load_word(cache)?;
        Ok(self.profile.cache.decode(first, self.memory.load_word(cache + MASK - CACHE)?))
    }

    pub fn cache(&self, class: Class) -> Flow<Cache> {
        let (layout, header) = (&self.profile.cache, self.cache_header(class)?);
        let (capacity, limit) = (header.capacity(), layout.limit(header.capacity()));
        Ok(Cache {
            buckets_address: header.buckets,
            mask: header.mask,
            capacity,
            occupied: header.occupied,
            limit,
            next_capacity: if header.occupied < limit { capacity } else { layout.grown(capacity) },
            buckets: self.buckets(class, header).collect(),
            last_change: self.classes.read().records.get(&class).and_then(|record| record.last_cache_change.clone()),
        })
    }

    pub(super) fn buckets(&self, class: Class, header: Header) -> impl Iterator<Item = Bucket> {
        let layout = &self.profile.cache;
        let (selector_at, imp_at) = layout.offsets();
        (0..layout.bucket_count(header.capacity())).map_while(move |index| {
            let word = |offset| self.memory.peek_word(header.bucket(index) + offset);
            Some(match Sel(word(selector_at)?) {
                Sel::NULL => Bucket::Empty,
                END_MARKER => Bucket::EndMarker,
                selector => Bucket::Entry {
                    selector,
                    imp: layout.code(Imp(word(imp_at)?), class),
                    home: layout.home(selector, header.mask),
                },
            })
        })
    }

    /// `cache_t::insert`. The caller holds the runtime lock.
    ///
    /// A full cache grows before it is searched, so it grows even for a selector that it has.
    pub(super) fn cache_insert(&self, class: Class, selector: Sel, imp: Imp) -> Flow<()> {
        if !self.is_initialized(class)? {
            self.emit_here(Topic::Messages, || Event::NotCached { class, selector });
            return Ok(());
        }
        let (layout, mut header) = (&self.profile.cache, self.checked_cache_header(class)?);
        if header.occupied >= layout.limit(header.capacity()) {
            header =
                self.reallocate(class, header, layout.grown(header.capacity()), CacheChangeCause::Grew(selector))?;
        }
        let (selector_at, imp_at) = layout.offsets();
        let mut bucket = layout.home(selector, header.mask);
        for collisions in 0..=header.mask {
            let key = self.memory.load_word(header.bucket(bucket) + selector_at)?;
            if key == selector.0 {
                return Ok(());
            }
            if key == 0 {
                self.memory.store_word(header.bucket(bucket) + imp_at, layout.code(imp, class))?;
                self.memory.store_word(header.bucket(bucket) + selector_at, selector)?;
                self.note_cache_fill(class, selector, imp);
                self.emit_here(Topic::Messages, || Event::CacheFill { class, selector, imp, bucket, collisions });
                return self.memory.store(class + OCCUPIED, layout.occupied_size, header.occupied + 1);
            }
            bucket = layout.next(bucket, header.mask);
        }
        Err(self.corrupt_cache(class))
    }

    pub(super) fn checked_cache_header(&self, class: Class) -> Flow<Header> {
        let header = self.cache_header(class)?;
        let size = self.profile.cache.bucket_count(header.capacity()) * BUCKET_SIZE;
        let is_sound = match self.memory.allocation(header.buckets) {
            Some(allocation) => allocation.size == size,
            None => header.buckets == self.empty_cache && size == 0,
        };
        if is_sound { Ok(header) } else { Err(self.corrupt_cache(class)) }
    }

    #[cold]
    fn corrupt_cache(&self, class: Class) -> Box<super::Unwind> {
        corrupt(format_args!("the method cache of {} is corrupt", self.class_name(class)))
    }

    /// Replaces the table with an empty one, and remembers what was dropped.
    pub(super) fn reallocate(&self, class: Class, old: Header, capacity: u64, cause: CacheChangeCause) -> Flow<Header> {
        let layout = &self.profile.cache;
        let count = layout.bucket_count(capacity);
        let new =
            Header { buckets: self.memory.allocate_internal(count * BUCKET_SIZE)?, mask: capacity - 1, occupied: 0 };
        if layout.end_marker != EndMarker::None {
            self.memory.store_words(new.bucket(count - 1), &words![END_MARKER, new.buckets])?;
        }
        if layout.mask_in_buckets {
            self.memory.store_word(class + CACHE, new.mask << MASK_SHIFT | new.buckets.0)?;
        } else {
            self.memory.store_word(class + CACHE, new.buckets)?;
            self.memory.store(class + MASK, 4, new.mask)?;
        }
        self.memory.store(class + OCCUPIED, layout.occupied_size, 0)?;
        if old.capacity() == 0 {
            return Ok(new);
        }
        let selector = |bucket| if let Bucket::Entry { selector, .. } = bucket { Some(selector) } else { None };
        let dropped = self.buckets(class, old).filter_map(selector).collect();
        let change = CacheChange {
            cause,
            old_capacity: old.capacity(),
            new_capacity: capacity,
            dropped,
            site: self.located_site(),
        };
        self.emit_here(Topic::Messages, || Event::CacheChanged { class, change: change.clone() });
        self.classes.write().records.entry(class).and_modify(|record| record.last_cache_change = Some(change));
        self.memory.free(old.buckets).map(|()| new)
    }

    pub(super) fn delete_cache(&self, class: Class) -> Flow<()> {
        let header = self.checked_cache_header(class)?;
        if header.capacity() == 0 { Ok(()) } else { self.memory.free(header.buckets) }
    }
}
