//! Autorelease pools: a thread's stack of pages in memory, and the handshake that keeps a returned object out of them.

use super::fault::corrupt;
use super::{
    Address, AllocationKind, Claim, Event, Fault, Flow, Host, Id, NIL, Runtime, Span, ThreadId, ThreadLocals, Topic,
    Word,
};

const PAGE_SIZE: u64 = 4096;
/// `0xA1A1A1A1`, then `AUTORELEASE!`.
const MAGIC: [Word; 2] = [Word::from_le_bytes(*b"\xA1\xA1\xA1\xA1AUTO"), Word::from_le_bytes(*b"RELEASE!")];
const NEXT: u64 = 16;
/// The `pthread_t` that owns the page.
const THREAD: u64 = 24;
const PARENT: u64 = 32;
const CHILD: u64 = 40;
const DEPTH: u64 = 48;
const HEADER_SIZE: u64 = 56;
const BOUNDARY: Id = NIL;
/// The token of a first pool that has no page yet.
const PLACEHOLDER: Address = Address(1);
const SCRIBBLE: Word = 0xA3A3_A3A3_A3A3_A3A3;
/// A slot's top 16 bits count the repeats of its object.
const REPEAT: Word = 1 << 48;
const COALESCING_WINDOW: u64 = 4;

#[derive(Clone, Default)]
pub(super) struct Pools {
    /// `None` for the main thread.
    thread: Option<ThreadId>,
    /// Null until there is a page.
    hot_page: Address,
    has_placeholder: bool,
    returned: Option<Returned>,
    /// What was waiting there when each pool of code at a stop was pushed.
    returned_before_stop: Vec<Option<Returned>>,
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
        if slot == BOUNDARY.0 {
            Self::Boundary
        } else {
            Self::Object { object: Id(slot % REPEAT), releases: slot / REPEAT + 1 }
        }
    }
}

impl Pools {
    fn owner(&self) -> Word {
        self.thread.unwrap_or(ThreadId::MAIN).0.into()
    }
}

impl ThreadLocals {
    /// Says whose they are, before a new thread runs any code.
    pub fn belong_to(&mut self, thread: ThreadId) {
        self.pools.thread = Some(thread);
    }

    /// An object that has been autoreleased, and will reach a page with the next one or the next pool.
    pub fn parked_autorelease(&self) -> Option<Id> {
        self.pools.returned.map(|returned| returned.object)
    }

    /// Whether the outermost pool is pushed but has no boundary yet.
    pub fn has_pool_placeholder(&self) -> bool {
        self.pools.has_placeholder
    }
}

impl ThreadLocals {
    /// Keeps a returned object from the pool of code at a stop, whose drain would release it under its caller.
    pub fn set_aside_returned(&mut self) {
        self.pools.returned_before_stop.push(self.pools.returned.take());
    }

    pub fn restore_returned(&mut self) {
        self.pools.returned = self.pools.returned_before_stop.pop().flatten();
    }

    /// Whether no returned object is waiting, so that a claim is a plain retain.
    #[inline]
    pub fn has_nothing_to_claim(&self) -> bool {
        self.pools.returned.is_none()
    }
}

impl Runtime {
    /// `objc_autorelease` as a tail call, which the caller's `claim` follows.
    pub async fn autorelease_for(&self, host: &mut impl Host, object: Id, claim: Claim) -> Flow<Id> {
        match self.autorelease_quickly(host, object, claim)? {
            true => Ok(object),
            false => self.send(host, object, self.known().autorelease, ()).await,
        }
    }

    /// Does [`Self::autorelease_for`] and gives true, unless the object's class needs the message.
    pub fn autorelease_quickly(&self, host: &mut impl Host, object: Id, claim: Claim) -> Flow<bool> {
        if self.is_counted(object) && !self.has_default_rr(object, self.known().autorelease)? {
            return Ok(false);
        }
        self.root_autorelease(host, object, claim).map(|_| true)
    }

    /// `-[NSObject autorelease]`.
    pub fn root_autorelease(&self, host: &mut impl Host, object: Id, claim: Claim) -> Flow<Id> {
        if !self.is_counted(object) {
            return Ok(object);
        }
        let (layout, isa) = (&self.profile.isa, self.memory.load_word(object)?);
        let is_ignored = match isa & super::isa::NONPOINTER {
            0 => self.is_metaclass(layout.class_in(isa))?,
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
            self.park(&mut host.thread_locals(), Some(Returned { object, is_claimed }))?;
        } else {
            self.add_to_pool(&mut host.thread_locals(), object)?;
        }
        Ok(object)
    }

    /// The first half of the handshake. A claimed object is handed over without a message, whatever its class. False
    /// means that the object must be autoreleased after all.
    #[inline]
    pub fn hand_over(&self, host: &mut impl Host, object: Id, claim: Claim) -> Flow<bool> {
        let is_claimed = self.is_handed_over(host, object, claim);
        if !is_claimed && self.is_counted(object) {
            return Ok(false);
        }
        let returned = self.is_counted(object).then_some(Returned { object, is_claimed });
        self.park(&mut host.thread_locals(), returned).map(|()| true)
    }

    /// On x86_64, `objc_retainAutoreleaseReturnValue` leaves the retain to a caller that claims, and may not need it.
    pub fn leaves_retain_to_caller(&self, claim: Claim) -> bool {
        claim == Claim::Immediate && !self.profile.parks_autoreleased
    }

    /// The second half of the handshake: whether the object was handed over, so that the caller now owns it.
    #[inline]
    pub fn claim(&self, host: &mut impl Host, object: Id) -> Flow<bool> {
        let is_mine = |returned: &mut Returned| returned.is_claimed && returned.object == object;
        if host.thread_locals().pools.returned.take_if(is_mine).is_none() {
            return self.park(&mut host.thread_locals(), None).map(|()| false);
        }
        self.emit(host, Topic::Counts, || Event::ReturnClaimed { object });
        Ok(true)
    }

    /// Whatever was waiting moves to the pool.
    #[inline]
    fn park(&self, thread: &mut ThreadLocals, next: Option<Returned>) -> Flow<()> {
        std::mem::replace(&mut thread.pools.returned, next)
            .map_or(Ok(()), |waiting| self.add_to_pool(thread, waiting.object).map(drop))
    }

    /// `objc_autoreleasePoolPush`: gives the token to pop.
    pub fn pool_push(&self, host: &mut impl Host) -> Flow<Address> {
        let token = self.push_boundary(&mut host.thread_locals())?;
        self.emit(host, Topic::Counts, || Event::PoolPush);
        Ok(token)
    }

    fn push_boundary(&self, thread: &mut ThreadLocals) -> Flow<Address> {
        self.park(thread, None)?;
        let pools = &mut thread.pools;
        if self.profile.release.coalesces_autoreleases && pools.hot_page.is_null() && !pools.has_placeholder {
            pools.has_placeholder = true;
            return Ok(PLACEHOLDER);
        }
        self.add_to_pool(thread, BOUNDARY)
    }

    /// Gives the slot.
    fn add_to_pool(&self, thread: &mut ThreadLocals, object: Id) -> Flow<Address> {
        if thread.pools.hot_page.is_null() {
            thread.pools.hot_page = self.new_page(&thread.pools, Address::NULL)?;
            let coalesces = self.profile.release.coalesces_autoreleases;
            if std::mem::take(&mut thread.pools.has_placeholder) || (!coalesces && object != BOUNDARY) {
                self.add_to_pool(thread, BOUNDARY)?;
            }
        }
        let mut page = thread.pools.hot_page;
        if self.next_slot(page)? == page + PAGE_SIZE {
            page = self.child_page(page)?.map_or_else(|| self.new_page(&thread.pools, page), Ok)?;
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
            if entry == BOUNDARY.0 {
                break;
            }
            if let Some(repeated) = entry.checked_add(REPEAT).filter(|_| entry % REPEAT == object.0) {
                self.memory.copy(slot, slot + 8, next - slot - 8)?;
                return self.memory.store_word(next - 8, repeated).map(|()| true);
            }
        }
        Ok(false)
    }

    fn new_page(&self, pools: &Pools, parent: Address) -> Flow<Address> {
        let page = self.memory.allocate_aligned(AllocationKind::Runtime, PAGE_SIZE, PAGE_SIZE, Span::default())?;
        let depth = if parent.is_null() { 0 } else { self.memory.load(parent + DEPTH, 4)? + 1 };
        self.memory
            .store_words(page, &[MAGIC[0], MAGIC[1], page.0 + HEADER_SIZE, pools.owner(), parent.0, 0, depth])?;
        if !parent.is_null() {
            self.memory.store_word(parent + CHILD, page)?;
        }
        Ok(page)
    }

    fn next_slot(&self, page: Address) -> Flow<Address> {
        let is_page = self.memory.peek_word(page) == Some(MAGIC[0]);
        let next = self.memory.peek_as::<Address>(page + NEXT).filter(|next| is_page && next.0.is_multiple_of(8));
        next.filter(|next| (page + HEADER_SIZE..=page + PAGE_SIZE).contains(next)).ok_or_else(|| corrupt_page(page))
    }

    /// A child is always made after its parent, so a link that says otherwise is corrupt, and no chain can loop.
    fn child_page(&self, page: Address) -> Flow<Option<Address>> {
        match self.memory.load_as(page + CHILD)? {
            Address::NULL => Ok(None),
            child if child > page => self.next_slot(child).map(|_| Some(child)),
            _ => Err(corrupt_page(page)),
        }
    }

    fn parent_page(&self, page: Address) -> Flow<Option<Address>> {
        match self.memory.load_as(page + PARENT)? {
            Address::NULL => Ok(None),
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
    pub async fn pool_pop(&self, host: &mut impl Host, token: Address) -> Flow<()> {
        self.emit(host, Topic::Counts, || Event::PoolPop);
        while self.release_parked(host).await? {}
        let hot_page = host.thread_locals().pools.hot_page;
        let stop = match (token, hot_page) {
            (PLACEHOLDER, Address::NULL) => {
                host.thread_locals().pools.has_placeholder = false;
                return Ok(());
            }
            (PLACEHOLDER, hot) => self.cold_page(hot)? + HEADER_SIZE,
            _ => token,
        };
        let page = stop - stop.0 % PAGE_SIZE;
        let is_live = self.next_slot(page).is_ok_and(|next| (page + HEADER_SIZE..next).contains(&stop));
        if token != PLACEHOLDER && !(is_live && self.memory.peek_as(stop) == Some(BOUNDARY)) {
            return Err(invalid_pool(token).into());
        }
        if self.memory.load_word(page + THREAD)? != host.thread_locals().pools.owner() {
            let text =
                format!("autorelease pool page {page:#x} corrupted: a pool is popped on another thread than its own");
            return Err(Fault::Fatal(text).into());
        }
        while self.release_top(host, page, stop).await? || self.release_parked(host).await? {}
        host.thread_locals().pools.hot_page = page;
        // A page that is at least half full keeps one empty child.
        let keeps_child = stop - page - HEADER_SIZE >= (PAGE_SIZE - HEADER_SIZE) / 16 * 8;
        self.free_children(self.child_page(page)?.filter(|_| keeps_child).unwrap_or(page))
    }

    /// objc4's `HotPageDealloc`: a thread that ends releases all that its pools still hold, and frees their pages.
    pub async fn drain_pools_of_thread(&self, host: &mut impl Host) -> Flow<()> {
        while self.release_parked(host).await? {}
        let hot_page = host.thread_locals().pools.hot_page;
        if hot_page.is_null() {
            return Ok(());
        }
        let page = self.cold_page(hot_page)?;
        while self.release_top(host, page, page + HEADER_SIZE).await? || self.release_parked(host).await? {}
        host.thread_locals().pools.hot_page = Address::NULL;
        self.free_children(page)?;
        self.memory.free(page)
    }

    /// Gives false once nothing is left above `stop`.
    async fn release_top(&self, host: &mut impl Host, stop_page: Address, stop: Address) -> Flow<bool> {
        if self.next_slot(stop_page)? <= stop {
            return Ok(false);
        }
        let entry = self.take_top(&mut host.thread_locals().pools)?;
        if let PoolEntry::Object { object, releases } = entry {
            for _ in 0..releases {
                self.drain(host, object).await?;
            }
        }
        Ok(true)
    }

    fn take_top(&self, pools: &mut Pools) -> Flow<PoolEntry> {
        while self.next_slot(pools.hot_page)? == pools.hot_page + HEADER_SIZE {
            pools.hot_page = self.parent_page(pools.hot_page)?.ok_or_else(|| corrupt_page(pools.hot_page))?;
        }
        let slot = self.next_slot(pools.hot_page)? - 8;
        let entry = PoolEntry::decode(self.memory.load_word(slot)?);
        self.memory.store_word(slot, SCRIBBLE)?;
        self.memory.store_word(pools.hot_page + NEXT, slot).map(|()| entry)
    }

    async fn release_parked(&self, host: &mut impl Host) -> Flow<bool> {
        let Some(Returned { object, .. }) = host.thread_locals().pools.returned.take() else { return Ok(false) };
        self.drain(host, object).await.map(|()| true)
    }

    async fn drain(&self, host: &mut impl Host, object: Id) -> Flow<()> {
        host.thread_locals().missed_handshakes.retain(|missed| missed.object != object);
        let outer = host.thread_locals().draining.replace(object);
        let outcome = self.release(host, object).await;
        host.thread_locals().draining = outer;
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

    /// The thread's pages, coldest first. See also [`ThreadLocals::parked_autorelease`].
    pub fn pool_pages(&self, thread: &ThreadLocals) -> Flow<Vec<PoolPage>> {
        let (hot, mut pages) = (thread.pools.hot_page, Vec::new());
        let mut next = if hot.is_null() { None } else { Some(self.cold_page(hot)?) };
        while let Some(address) = next {
            let end = self.next_slot(address)?;
            let entry = |slot| Ok((slot, PoolEntry::decode(self.memory.load_word(slot)?)));
            let entries = (address.0 + HEADER_SIZE..end.0).step_by(8).map(Address).map(entry).collect::<Flow<_>>()?;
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
