//! Retain counts. The count lives in the isa; half of it moves to a side table when it overflows.
//!
//! The common case is one compare-and-swap. Every other case, and so every change to `has_sidetable_rc` or the side
//! count, takes the stripe's lock.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{AcqRel, Acquire};

use super::host::inform;
use super::isa::{HAS_SIDETABLE_RC, NONPOINTER, RC_HALF, RC_MASK, RC_ONE, RC_SHIFT};
use super::side_table::SideTable;
use super::{Address, ClassFlag, Event, Flow, Host, Id, NIL, Runtime, Sel, Topic, Word};

/// What a strong reference holds between the two stores of `objc_storeStrong`, in the releases that mark it.
pub const STORE_MARKER: Id = Id(0x4000_0000_0000_bad0);

/// Where an object's count is kept.
#[derive(Clone, Copy, Debug)]
pub struct RetainCount {
    /// What `-retainCount` says for a class that does not override it.
    pub total: u64,
    /// `extra_rc`; `None` for a raw isa.
    pub inline: Option<u64>,
    pub side_table: u64,
    pub deallocating: bool,
}

/// What is left of an `objc_release` once everything that takes no call is done.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Released {
    Done,
    /// The class overrides `release` or one of its kin, so nothing has been done.
    NeedsMessage,
    /// The count has reached zero, and `-dealloc` has yet to be sent.
    NeedsDealloc,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum CountedDown {
    Alive,
    Last,
    /// It was deallocating already, in a release that counts that as an error.
    Surplus,
}

impl Runtime {
    /// Whether a retain means anything to it: it is neither nil nor a tagged pointer.
    #[inline(always)]
    pub(super) fn is_counted(&self, object: Id) -> bool {
        object != NIL && !self.is_tagged(object)
    }

    /// Whether the object's class lets `selector`, one of retain and its kin, be done without a message.
    #[inline(always)]
    pub fn has_default_rr(&self, object: Id, selector: Sel) -> Flow<bool> {
        Ok(self.has_flag(self.profile.isa.class_in(self.isa_of(object, Some(selector))?), ClassFlag::DefaultRR))
    }

    /// Whether the isa is packed, its class has default retain and release, and no trace wants to know.
    #[inline(always)]
    fn is_plain(&self, isa: Word) -> bool {
        let layout = &self.profile.isa;
        isa & (NONPOINTER | layout.deallocating) == NONPOINTER
            && self.has_flag(layout.class_in(isa), ClassFlag::DefaultRR)
            && !self.is_listening(Topic::Counts)
    }

    /// The isa and its value, if that is plain.
    #[inline(always)]
    pub(super) fn plain_isa(&self, object: Id) -> Option<(&AtomicU64, Word)> {
        let cell = self.memory.writable(object)?;
        let isa = cell.load(Acquire);
        self.is_plain(isa).then_some((cell, isa))
    }

    /// Does `objc_retain` and gives true, if that takes no more than a change to the isa.
    #[inline(always)]
    pub fn retain_quickly(&self, object: Id) -> bool {
        !self.is_counted(object)
            || self.plain_isa(object).is_some_and(|(cell, isa)| {
                isa & RC_MASK != RC_MASK && !self.profile.isa.is_deallocating(isa) && swap(cell, isa, isa + RC_ONE)
            })
    }

    /// The same for an `objc_release` that is not the last.
    #[inline(always)]
    pub fn release_quickly(&self, object: Id) -> bool {
        !self.is_counted(object)
            || self.memory.writable(object).is_some_and(|cell| {
                let isa = cell.load(Acquire);
                isa >> RC_SHIFT > 1 && self.is_plain(isa) && swap(cell, isa, isa - RC_ONE)
            })
    }

    /// `objc_retain`.
    pub async fn retain(&self, host: &mut impl Host, object: Id) -> Flow<Id> {
        let selector = self.known().retain;
        if self.retain_quickly(object) {
            Ok(object)
        } else if self.has_default_rr(object, selector)? {
            self.root_retain(host, object)
        } else {
            self.send(host, object, selector, ()).await
        }
    }

    /// `objc_release`.
    pub async fn release(&self, host: &mut impl Host, object: Id) -> Flow<()> {
        match self.release_without_calling(host, object)? {
            Released::Done => Ok(()),
            Released::NeedsMessage => self.send(host, object, self.known().release, ()).await,
            Released::NeedsDealloc => self.perform_dealloc(host, object).await,
        }
    }

    /// As much of `objc_release` as takes no call. For a plain object, that includes its deallocation.
    #[inline]
    pub fn release_without_calling(&self, host: &mut impl Host, object: Id) -> Flow<Released> {
        host.note_release(object);
        let isa = match self.count_down_quickly(object) {
            Some(isa) if self.profile.isa.is_deallocating(isa) => isa,
            Some(_) => return Ok(Released::Done),
            None if !self.is_counted(object) => return Ok(Released::Done),
            None if !self.has_default_rr(object, self.known().release)? => return Ok(Released::NeedsMessage),
            None if self.root_release_was_zero(host, object)? => self.isa_of(object, None)?,
            None => return Ok(Released::Done),
        };
        Ok(if self.dealloc_quickly(host, object, isa)? { Released::Done } else { Released::NeedsDealloc })
    }

    /// Takes one from the count in a plain isa, if that has one to give, and gives the new isa.
    #[inline(always)]
    fn count_down_quickly(&self, object: Id) -> Option<Word> {
        let (cell, isa) = self.plain_isa(object)?;
        (isa & RC_MASK != 0 && swap(cell, isa, isa - RC_ONE)).then(|| isa - RC_ONE)
    }

    /// `objc_storeStrong`.
    pub async fn store_strong(&self, host: &mut impl Host, location: Address, new: Id) -> Flow<()> {
        let old = self.memory.load_as(location)?;
        if old == new {
            return Ok(());
        }
        self.emit(host, Topic::Counts, || Event::StoreStrong { location, old, new });
        self.retain(host, new).await?;
        self.overwrite_strong(location, old, new)?;
        self.release(host, old).await
    }

    /// Does `objc_storeStrong` up to its release, if the retain is quick, and gives the object to release.
    #[inline]
    pub fn store_strong_quickly(&self, location: Address, new: Id) -> Flow<Option<Id>> {
        let old = self.memory.load_as(location)?;
        if old == new {
            return Ok(Some(NIL));
        }
        if self.is_listening(Topic::Counts) || !self.retain_quickly(new) {
            return Ok(None);
        }
        self.overwrite_strong(location, old, new).map(|()| Some(old))
    }

    #[inline]
    fn overwrite_strong(&self, location: Address, old: Id, new: Id) -> Flow<()> {
        self.memory.store_word(location, new)?;
        if new.is_nil() {
            self.remember_cleared(location, old);
        }
        Ok(())
    }

    /// `-[NSObject retain]`.
    pub fn root_retain(&self, host: &mut impl Host, object: Id) -> Flow<Id> {
        self.count_up(host, object, false).map(|_| object)
    }

    /// `-[NSObject _tryRetain]`: false once the object is deallocating.
    pub fn root_try_retain(&self, host: &mut impl Host, object: Id) -> Flow<bool> {
        self.count_up(host, object, true)
    }

    fn count_up(&self, host: &mut impl Host, object: Id, trying: bool) -> Flow<bool> {
        if !self.is_counted(object) {
            return Ok(true);
        }
        self.locate(host);
        let is_retained = self.count_up_locked(&mut self.side_tables.of(object).lock(), object, trying)?;
        if is_retained {
            self.emit_retain(object);
        }
        Ok(is_retained)
    }

    #[inline]
    pub(super) fn emit_retain(&self, object: Id) {
        self.emit_here(Topic::Counts, || Event::Retain {
            object,
            class: self.class_or_nil(object),
            count: self.total(object),
        });
    }

    fn total(&self, object: Id) -> u64 {
        self.retain_count(object).map_or(0, |count| count.total)
    }

    /// Every case of a retain, under the stripe's lock. With `trying`, gives false for an object that is deallocating.
    pub(super) fn count_up_locked(&self, table: &mut SideTable, object: Id, trying: bool) -> Flow<bool> {
        let (layout, cell) = (&self.profile.isa, self.memory.atomic(object)?);
        loop {
            let isa = cell.load(Acquire);
            if isa & NONPOINTER == 0 {
                return self.count_up_raw(table, object, trying);
            }
            if layout.is_deallocating(isa) && (trying || layout.deallocating == 0) {
                return Ok(false);
            }
            let spills = isa & RC_MASK == RC_MASK;
            if swap(
                cell,
                isa,
                if spills { isa & !RC_MASK | RC_HALF << RC_SHIFT | HAS_SIDETABLE_RC } else { isa + RC_ONE },
            ) {
                if spills {
                    table.counts.entry(object).or_default().count += RC_HALF;
                    self.emit_here(Topic::Counts, || Event::SideTableTransfer { spilled: true });
                }
                return Ok(true);
            }
        }
    }

    fn count_up_raw(&self, table: &mut SideTable, object: Id, trying: bool) -> Flow<bool> {
        if self.is_metaclass(self.class_of(object)?)? {
            return Ok(true);
        }
        let entry = table.counts.entry(object).or_default();
        let is_refused = trying && entry.deallocating;
        entry.count += u64::from(!is_refused);
        Ok(!is_refused)
    }

    /// `-[NSObject release]`.
    pub async fn root_release(&self, host: &mut impl Host, object: Id) -> Flow<()> {
        if self.root_release_was_zero(host, object)? { self.perform_dealloc(host, object).await } else { Ok(()) }
    }

    /// Releases, but leaves it to the caller to send `-dealloc`.
    pub fn root_release_was_zero(&self, host: &mut impl Host, object: Id) -> Flow<bool> {
        if !self.is_counted(object) {
            return Ok(false);
        }
        host.note_release(object);
        let released = self.count_down_locked(host, object)?;
        self.emit(host, Topic::Counts, || {
            let count = if released == CountedDown::Last { 0 } else { self.total(object) };
            Event::Release { object, class: self.class_or_nil(object), count }
        });
        if released == CountedDown::Surplus {
            self.report_overrelease(host, object);
        }
        Ok(released == CountedDown::Last)
    }

    /// Every case of a release, under the stripe's lock.
    fn count_down_locked(&self, host: &mut impl Host, object: Id) -> Flow<CountedDown> {
        let (layout, cell) = (&self.profile.isa, self.memory.atomic(object)?);
        let table = &mut *self.side_tables.of(object).lock();
        loop {
            let isa = cell.load(Acquire);
            if isa & NONPOINTER == 0 {
                return self.count_down_raw(table, object);
            }
            let side = table.counts.get(&object).map_or(0, |entry| entry.count);
            let borrowed = if isa & RC_MASK == 0 { side.min(RC_HALF) } else { 0 };
            let new = match isa & RC_MASK {
                0 if borrowed == 0 && layout.deallocating == 0 => return Ok(CountedDown::Alive),
                0 if borrowed == 0 && layout.is_deallocating(isa) => return Ok(CountedDown::Surplus),
                0 if borrowed == 0 => isa | layout.deallocating,
                // Where the count itself says "deallocating", the flag must go with the side table's last share.
                0 if borrowed == side && layout.deallocating == 0 => {
                    isa & !HAS_SIDETABLE_RC | (borrowed - 1) << RC_SHIFT
                }
                0 => isa | (borrowed - 1) << RC_SHIFT,
                _ => isa - RC_ONE,
            };
            if !swap(cell, isa, new) {
                continue;
            }
            if borrowed > 0 {
                table.counts.entry(object).or_default().count -= borrowed;
                if new & HAS_SIDETABLE_RC == 0 {
                    table.counts.remove(&object);
                }
                self.emit(host, Topic::Counts, || Event::SideTableTransfer { spilled: false });
            }
            return Ok(if layout.is_deallocating(new) && !layout.is_deallocating(isa) {
                CountedDown::Last
            } else {
                CountedDown::Alive
            });
        }
    }

    fn count_down_raw(&self, table: &mut SideTable, object: Id) -> Flow<CountedDown> {
        if self.is_metaclass(self.class_of(object)?)? {
            return Ok(CountedDown::Alive);
        }
        let entry = table.counts.entry(object).or_default();
        let is_last = entry.count == 0 && !entry.deallocating;
        entry.count = entry.count.saturating_sub(1);
        entry.deallocating |= is_last;
        Ok(if is_last { CountedDown::Last } else { CountedDown::Alive })
    }

    #[cold]
    fn report_overrelease(&self, host: &mut impl Host, object: Id) {
        let (name, advice) =
            (self.class_name(self.class_or_nil(object)), "break on objc_overrelease_during_dealloc_error to debug");
        inform(host, format_args!("{name} object {object:#x} overreleased while already deallocating; {advice}"));
    }

    /// Marks an object as deallocating whatever its count.
    pub(super) fn drop_count(&self, object: Id) -> Flow<()> {
        let table = &mut *self.side_tables.of(object).lock();
        let (cell, deallocating) = (self.memory.atomic(object)?, self.profile.isa.deallocating);
        table.counts.remove(&object);
        if cell.load(Acquire) & NONPOINTER == 0 {
            table.counts.entry(object).or_default().deallocating = true;
        } else {
            cell.update(AcqRel, Acquire, |isa| isa & !(RC_MASK | HAS_SIDETABLE_RC) | deallocating);
        }
        Ok(())
    }

    /// Sends nothing. A tagged pointer's total is its own bits, as in objc4.
    pub fn retain_count(&self, object: Id) -> Flow<RetainCount> {
        if !self.is_counted(object) {
            return Ok(RetainCount { total: object.0, inline: None, side_table: 0, deallocating: false });
        }
        self.retain_count_locked(&self.side_tables.of(object).lock(), object)
    }

    /// Whether its last release has happened.
    #[inline]
    pub(super) fn is_deallocating_locked(&self, table: &SideTable, object: Id) -> Flow<bool> {
        Ok(match self.memory.load_word(object)? {
            isa if isa & NONPOINTER != 0 => self.profile.isa.is_deallocating(isa),
            _ => table.counts.get(&object).is_some_and(|side| side.deallocating),
        })
    }

    fn retain_count_locked(&self, table: &SideTable, object: Id) -> Flow<RetainCount> {
        let (layout, isa) = (&self.profile.isa, self.memory.load_word(object)?);
        let side = table.counts.get(&object).copied().unwrap_or_default();
        Ok(if isa & NONPOINTER == 0 {
            RetainCount { total: 1 + side.count, inline: None, side_table: side.count, deallocating: side.deallocating }
        } else {
            let (inline, deallocating) = (isa >> RC_SHIFT, layout.is_deallocating(isa));
            RetainCount {
                total: layout.implied_count() + inline + side.count,
                inline: Some(inline),
                side_table: side.count,
                deallocating,
            }
        })
    }
}

#[inline(always)]
pub(super) fn swap(cell: &AtomicU64, old: Word, new: Word) -> bool {
    cell.compare_exchange(old, new, AcqRel, Acquire).is_ok()
}
