//! Autorelease pools: a thread's stack of pages in memory, and the handshake that keeps a returned object out of them.

use super::fault::corrupt;
use super::{Address, AllocationKind, Claim, Event, Fault, Flow, Host, Id, NIL, Runtime, Site, Thread, Topic, Word};

const PAGE_SIZE: u64 = 4096;
/// `0xA1A1A1A1`, then `AUTORELEASE!`.
const MAGIC: [Word; 2] = [Word::from_le_bytes(*b"\xA1\xA1\xA1\xA1AUTO"), Word::from_le_bytes(*b"RELEASE!")];
const NEXT: u64 = 16;
const PARENT: u64 = 32;
const CHILD: u64 = 40;
const DEPTH: u64 = 48;
const HEADER_SIZE: u64 = 56;
/// Stands for the `pthread_t` that owns a page.
const THREAD: Word = 1;
const BOUNDARY: Word = NIL;
/// The token of a first pool that has no page yet.
const PLACEHOLDER: Address = 1;
const SCRIBBLE: Word = 0xA3A3_A3A3_A3A3_A3A3;
/// A slot's top 16 bits count the repeats of its object.
const REPEAT: Word = 1 << 48;
const COALESCING_WINDOW: u64 = 4;

#[derive(Default)]
pub(super) struct Pools {
    /// 0 until there is a page.
    hot_page: Address,
    has_placeholder: bool,
    returned: Option<Returned>,
}

/// An autoreleased object that waits in thread-local storage.
#[derive(Clone, Copy)]
struct Returned {
    object: Id,
    /// The caller's next step is to claim it.
    is_claimed: bool,
}

#[derive(Clone, Debug)]
pub struct PoolPage {
    pub address: Address,
    pub is_hot: bool,
    pub is_full: bool,
    /// Oldest first, each with the address of its slot.
    pub entries: Vec<(Address, PoolEntry)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PoolEntry {
    Boundary,
    Object { object: Id, releases: u64 },
}

impl PoolEntry {
    fn decode(slot: Word) -> Self {
        if slot == BOUNDARY {
            Self::Boundary
        } else {
            Self::Object { object: slot % REPEAT, releases: slot / REPEAT + 1 }
        }
    }
}

impl Thread {
    /// An object that has been autoreleased, and will reach a page with the next one or the next pool.
    pub fn parked_autorelease(&self) -> Option<Id> {
        self.pools.returned.map(|returned| returned.object)
    }

    /// Whether the outermost pool is pushed but has no boundary yet.
    pub fn has_pool_placeholder(&self) -> bool {
        self.pools.has_placeholder
    }
}

impl Runtime {
    /// `objc_autorelease`, where no claim can follow.
    #[inline]
    pub fn autorelease(&self, host: &mut impl Host, object: Id) -> Flow<Id> {
        self.autorelease_for(host, object, Claim::Absent)
    }

    /// `objc_autorelease` as a tail call, which the caller's `claim` follows.
    pub fn autorelease_for(&self, host: &mut impl Host, object: Id, claim: Claim) -> Flow<Id> {
        if !self.is_counted(object) {
            return Ok(object);
        }
        let selector = self.known().autorelease;
        if self.has_default_rr(object, selector)? {
            self.root_autorelease(host, object, claim)
        } else {
            self.send(host, object, selector, &[])
        }
    }

    /// `-[NSObject autorelease]`.
    pub fn root_autorelease(&self, host: &mut impl Host, object: Id, claim: Claim) -> Flow<Id> {
        if !self.is_counted(object) {
            return Ok(object);
        }
        let (layout, isa) = (&self.profile.isa, self.memory.load_word(object)?);
        let is_ignored = match isa & super::isa::NONPOINTER {
            0 => self.is_metaclass(isa & layout.class_mask)?,
            _ => layout.deallocating == 0 && layout.is_deallocating(isa),
        };
        if is_ignored {
            return Ok(object);
        }
        let is_claimed = self.is_handed_over(host, object, claim);
        if !is_claimed {
            self.emit(host, Topic::Counts, || Event::Autorelease { object, class: self.class_or_nil(object) });
        }
        if is_claimed || self.profile.parks_autoreleased {
            self.park(host.thread(), Some(Returned { object, is_claimed }))?;
        } else {
            self.add_to_pool(host.thread(), object)?;
        }
        Ok(object)
    }

    /// `objc_autoreleaseReturnValue`. A claimed object is handed over without a message, whatever its class.
    #[inline]
    pub fn autorelease_return_value(&self, host: &mut impl Host, object: Id, claim: Claim) -> Flow<Id> {
        let is_claimed = self.is_handed_over(host, object, claim);
        if !is_claimed && self.is_counted(object) {
            return self.autorelease(host, object);
        }
        self.park(host.thread(), self.is_counted(object).then_some(Returned { object, is_claimed })).map(|()| object)
    }

    /// `objc_retainAutoreleaseReturnValue`. x86_64 leaves the retain to a caller that claims, and may not need it.
    pub fn retain_autorelease_return_value(&self, host: &mut impl Host, object: Id, claim: Claim) -> Flow<Id> {
        if claim == Claim::Immediate && !self.profile.parks_autoreleased {
            return Ok(object);
        }
        let object = self.retain(host, object)?;
        self.autorelease_return_value(host, object, claim)
    }

    /// `objc_retainAutoreleasedReturnValue`.
    #[inline]
    pub fn retain_autoreleased_return_value(&self, host: &mut impl Host, object: Id) -> Flow<Id> {
        if self.claim(host, object)? { Ok(object) } else { self.retain(host, object) }
    }

    /// `objc_unsafeClaimAutoreleasedReturnValue`.
    pub fn unsafe_claim_autoreleased_return_value(&self, host: &mut impl Host, object: Id) -> Flow<Id> {
        if self.claim(host, object)? {
            self.release(host, object)?;
        }
        Ok(object)
    }

    #[inline]
    fn claim(&self, host: &mut impl Host, object: Id) -> Flow<bool> {
        let thread = host.thread();
        if thread.pools.returned.take_if(|returned| returned.is_claimed && returned.object == object).is_none() {
            return self.park(thread, None).map(|()| false);
        }
        self.emit(host, Topic::Counts, || Event::ReturnClaimed { object });
        Ok(true)
    }

    /// Whatever was waiting moves to the pool.
    #[inline]
    fn park(&self, thread: &mut Thread, next: Option<Returned>) -> Flow<()> {
        std::mem::replace(&mut thread.pools.returned, next)
            .map_or(Ok(()), |waiting| self.add_to_pool(thread, waiting.object).map(drop))
    }

    /// `objc_autoreleasePoolPush`: gives the token to pop.
    pub fn pool_push(&self, host: &mut impl Host) -> Flow<Address> {
        let thread = host.thread();
        self.park(thread, None)?;
        let pools = &mut thread.pools;
        let token = if self.profile.release.coalesces_autoreleases && pools.hot_page == 0 && !pools.has_placeholder {
            pools.has_placeholder = true;
            PLACEHOLDER
        } else {
            self.add_to_pool(thread, BOUNDARY)?
        };
        self.emit(host, Topic::Counts, || Event::PoolPush);
        Ok(token)
    }

    /// Gives the slot.
    fn add_to_pool(&self, thread: &mut Thread, object: Id) -> Flow<Address> {
        if thread.pools.hot_page == 0 {
            thread.pools.hot_page = self.new_page(0)?;
            let coalesces = self.profile.release.coalesces_autoreleases;
            if std::mem::take(&mut thread.pools.has_placeholder) || (!coalesces && object != BOUNDARY) {
                self.add_to_pool(thread, BOUNDARY)?;
            }
        }
        let mut page = thread.pools.hot_page;
        if self.next_slot(page)? == page + PAGE_SIZE {
            page = self.child_page(page)?.map_or_else(|| self.new_page(page), Ok)?;
            thread.pools.hot_page = page;
        }
        let slot = self.next_slot(page)?;
        if object != BOUNDARY && self.profile.release.coalesces_autoreleases && self.coalesce(page, slot, object)? {
            return Ok(slot - 8);
        }
        self.memory.store_word(slot, object)?;
        self.memory.store_word(page + NEXT, slot + 8).map(|()| slot)
    }

    /// If one of the top few slots has the object, counts a repeat there and moves that slot to the top.
    fn coalesce(&self, page: Address, next: Address, object: Id) -> Flow<bool> {
        for slot in (1..=COALESCING_WINDOW).map(|back| next - back * 8).take_while(|&slot| slot > page + HEADER_SIZE) {
            let entry = self.memory.load_word(slot)?;
            if entry == BOUNDARY {
                break;
            }
            if let Some(repeated) = entry.checked_add(REPEAT).filter(|_| entry % REPEAT == object) {
                self.memory.copy(slot, slot + 8, next - slot - 8)?;
                return self.memory.store_word(next - 8, repeated).map(|()| true);
            }
        }
        Ok(false)
    }

    fn new_page(&self, parent: Address) -> Flow<Address> {
        let page = self.memory.allocate_aligned(AllocationKind::Runtime, PAGE_SIZE, PAGE_SIZE, Site::default())?;
        let depth = if parent == 0 { 0 } else { self.memory.load(parent + DEPTH, 4)? + 1 };
        self.memory.store_words(page, &[MAGIC[0], MAGIC[1], page + HEADER_SIZE, THREAD, parent, 0, depth])?;
        if parent != 0 {
            self.memory.store_word(parent + CHILD, page)?;
        }
        Ok(page)
    }

    fn next_slot(&self, page: Address) -> Flow<Address> {
        let is_page = self.memory.peek_word(page) == Some(MAGIC[0]);
        let next = self.memory.peek_word(page.wrapping_add(NEXT)).filter(|next| is_page && next.is_multiple_of(8));
        next.filter(|next| (page + HEADER_SIZE..=page + PAGE_SIZE).contains(next)).ok_or_else(|| corrupt_page(page))
    }

    /// A child is always made after its parent, so a link that says otherwise is corrupt, and no chain can loop.
    fn child_page(&self, page: Address) -> Flow<Option<Address>> {
        match self.memory.load_word(page + CHILD)? {
            0 => Ok(None),
            child if child > page => self.next_slot(child).map(|_| Some(child)),
            _ => Err(corrupt_page(page)),
        }
    }

    fn parent_page(&self, page: Address) -> Flow<Option<Address>> {
        match self.memory.load_word(page + PARENT)? {
            0 => Ok(None),
            parent if parent < page => self.next_slot(parent).map(|_| Some(parent)),
            _ => Err(corrupt_page(page)),
        }
    }

    fn cold_page(&self, mut page: Address) -> Flow<Address> {
        while let Some(parent) = self.parent_page(page)? {
            page = parent;
        }
        Ok(page)
    }

    /// `objc_autoreleasePoolPop`: releases all that came after the token, newest first, and all that comes meanwhile.
    pub fn pool_pop(&self, host: &mut impl Host, token: Address) -> Flow<()> {
        self.emit(host, Topic::Counts, || Event::PoolPop);
        while self.release_parked(host)? {}
        let pools = &mut host.thread().pools;
        let stop = match (token, pools.hot_page) {
            (PLACEHOLDER, 0) => {
                pools.has_placeholder = false;
                return Ok(());
            }
            (PLACEHOLDER, hot) => self.cold_page(hot)? + HEADER_SIZE,
            _ => token,
        };
        let page = stop - stop % PAGE_SIZE;
        let is_live = self.next_slot(page).is_ok_and(|next| (page + HEADER_SIZE..next).contains(&stop));
        if token != PLACEHOLDER && !(is_live && self.memory.peek_word(stop) == Some(BOUNDARY)) {
            return Err(invalid_pool(token).into());
        }
        while self.release_top(host, page, stop)? || self.release_parked(host)? {}
        host.thread().pools.hot_page = page;
        // A page that is at least half full keeps one empty child.
        let keeps_child = stop - page - HEADER_SIZE >= (PAGE_SIZE - HEADER_SIZE) / 16 * 8;
        self.free_children(self.child_page(page)?.filter(|_| keeps_child).unwrap_or(page))
    }

    /// Gives false once nothing is left above `stop`.
    fn release_top(&self, host: &mut impl Host, stop_page: Address, stop: Address) -> Flow<bool> {
        if self.next_slot(stop_page)? <= stop {
            return Ok(false);
        }
        let pools = &mut host.thread().pools;
        while self.next_slot(pools.hot_page)? == pools.hot_page + HEADER_SIZE {
            pools.hot_page = self.parent_page(pools.hot_page)?.ok_or_else(|| corrupt_page(pools.hot_page))?;
        }
        let slot = self.next_slot(pools.hot_page)? - 8;
        let entry = PoolEntry::decode(self.memory.load_word(slot)?);
        self.memory.store_word(slot, SCRIBBLE)?;
        self.memory.store_word(pools.hot_page + NEXT, slot)?;
        if let PoolEntry::Object { object, releases } = entry {
            (0..releases).try_for_each(|_| self.drain(host, object))?;
        }
        Ok(true)
    }

    fn release_parked(&self, host: &mut impl Host) -> Flow<bool> {
        let Some(Returned { object, .. }) = host.thread().pools.returned.take() else { return Ok(false) };
        self.drain(host, object).map(|()| true)
    }

    fn drain(&self, host: &mut impl Host, object: Id) -> Flow<()> {
        host.thread().missed_handshakes.retain(|missed| missed.object != object);
        let outer = host.thread().draining.replace(object);
        let outcome = self.release(host, object);
        host.thread().draining = outer;
        outcome
    }

    fn free_children(&self, page: Address) -> Flow<()> {
        let mut next = self.child_page(page)?;
        self.memory.store_word(page + CHILD, 0)?;
        while let Some(child) = next {
            next = self.child_page(child)?;
            self.memory.free(child)?;
        }
        Ok(())
    }

    /// The thread's pages, coldest first. See also [`Thread::parked_autorelease`].
    pub fn pool_pages(&self, thread: &Thread) -> Flow<Vec<PoolPage>> {
        let (hot, mut pages) = (thread.pools.hot_page, Vec::new());
        let mut next = if hot == 0 { None } else { Some(self.cold_page(hot)?) };
        while let Some(address) = next {
            let end = self.next_slot(address)?;
            let entry = |slot| Ok((slot, PoolEntry::decode(self.memory.load_word(slot)?)));
            let entries = (address + HEADER_SIZE..end).step_by(8).map(entry).collect::<Flow<_>>()?;
            pages.push(PoolPage { address, is_hot: address == hot, is_full: end == address + PAGE_SIZE, entries });
            next = self.child_page(address)?;
        }
        Ok(pages)
    }
}

#[cold]
fn corrupt_page(page: Address) -> Box<super::Unwind> {
    corrupt(format_args!("autorelease pool page {page:#x} is corrupt"))
}

#[cold]
fn invalid_pool(token: Address) -> Fault {
    Fault::Fatal(format!(
        "Invalid or prematurely-freed autorelease pool {token:#x}. Set a breakpoint on objc_autoreleasePoolInvalid to \
         debug. Invalid autorelease pools are a fatal error"
    ))
}
