//! Weak references. A weak variable changes only under the locks of the objects that it leaves and comes to name.
//!
//! objc4 asks a class with its own retain and release while it holds that lock. Here it is asked outside it.

use std::collections::BTreeSet;
use std::collections::hash_map::Entry;
use std::sync::atomic::Ordering::{AcqRel, Acquire};

use super::host::inform;
use super::side_table::{SideTable, SideTables};
use super::{Address, CallArguments, Event, Fault, Flow, Host, Id, NIL, Runtime, Sel, Topic};

const INLINE_REFERRERS: usize = 4;

#[derive(Clone)]
pub(super) enum Referrers {
    /// Null marks a free place.
    Inline([Address; INLINE_REFERRERS]),
    OutOfLine(BTreeSet<Address>),
}

impl Referrers {
    fn only(referrer: Address) -> Self {
        let mut places = [Address::NULL; INLINE_REFERRERS];
        places[0] = referrer;
        Self::Inline(places)
    }

    fn add(&mut self, referrer: Address) {
        match self {
            Self::Inline(places) => match places.iter_mut().find(|place| **place == Address::NULL) {
                Some(place) => *place = referrer,
                None => *self = Self::OutOfLine(places.iter().copied().chain([referrer]).collect()),
            },
            Self::OutOfLine(set) => drop(set.insert(referrer)),
        }
    }

    /// Gives whether any are left.
    fn remove(&mut self, referrer: Address) -> bool {
        match self {
            Self::Inline(places) => {
                places.iter_mut().filter(|place| **place == referrer).for_each(|place| *place = Address::NULL);
                *places != [Address::NULL; INLINE_REFERRERS]
            }
            Self::OutOfLine(set) => {
                set.remove(&referrer);
                !set.is_empty()
            }
        }
    }

    #[inline(always)]
    fn for_each(&self, visit: impl FnMut(Address)) {
        match self {
            Self::Inline(places) => places.iter().copied().filter(|place| !place.is_null()).for_each(visit),
            Self::OutOfLine(set) => set.iter().copied().for_each(visit),
        }
    }

    fn iter(&self) -> impl Iterator<Item = Address> {
        let (inline, out_of_line) = match self {
            Self::Inline(places) => (&places[..], None),
            Self::OutOfLine(set) => (&[][..], Some(set)),
        };
        inline.iter().chain(out_of_line.into_iter().flatten()).copied().filter(|&referrer| !referrer.is_null())
    }
}

#[derive(Clone, Debug)]
pub struct WeakEntry {
    pub referent: Id,
    /// Which side table has it.
    pub stripe: usize,
    /// The addresses of the weak variables.
    pub referrers: Vec<Address>,
    /// A fifth referrer has moved them to a hash set.
    pub out_of_line: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IfDeallocating {
    Crash,
    StoreNil,
}

/// What comes of `allowsWeakReference` or `retainWeakReference`.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Answer {
    /// The class has the default retain and release, so the runtime knows the answer itself.
    NotAsked,
    Yes,
    No,
    NoSuchMethod,
}

/// How far a load of a weak variable gets without a message.
enum WeakLoad {
    /// The load is done, and gives this object or nil.
    Retained(Id),
    Unregistered(Id),
    /// The object's class has its own retain and release.
    MustAsk(Id),
}

impl SideTable {
    #[inline]
    fn unregister(&mut self, referent: Id, referrer: Address) {
        if referent != NIL && self.weak.get_mut(&referent).is_some_and(|referrers| !referrers.remove(referrer)) {
            self.weak.remove(&referent);
        }
    }

    #[inline(always)]
    fn register(&mut self, referent: Id, referrer: Address) {
        match self.weak.entry(referent) {
            Entry::Occupied(referrers) => referrers.into_mut().add(referrer),
            Entry::Vacant(place) => _ = place.insert(Referrers::only(referrer)),
        }
    }
}

impl WeakEntry {
    fn of(referent: Id, referrers: &Referrers) -> Self {
        let out_of_line = matches!(referrers, Referrers::OutOfLine(_));
        Self { referent, stripe: SideTables::stripe(referent), referrers: referrers.iter().collect(), out_of_line }
    }
}

impl Runtime {
    /// `objc_storeWeak`. Gives what was stored.
    pub async fn store_weak(
        &self,
        host: &mut impl Host,
        location: Address,
        new: Id,
        policy: IfDeallocating,
    ) -> Flow<Id> {
        if let Some(stored) = self.store_weak_quickly(host, location, new, policy)? {
            return Ok(stored);
        }
        let answer = self.ask_about_weak(host, new, self.known().allows_weak_reference).await?;
        let stored = self.move_referrer(host, location, new, policy, answer)?;
        if answer != Answer::NotAsked && !stored.is_nil() {
            self.announce_weak_reference(host, stored).await?;
        }
        Ok(stored)
    }

    /// Does [`Self::store_weak`], unless the new object's class has to be asked or initialized first.
    #[inline(always)]
    pub fn store_weak_quickly(
        &self,
        host: &mut impl Host,
        location: Address,
        new: Id,
        policy: IfDeallocating,
    ) -> Flow<Option<Id>> {
        if self.is_counted(new) && !self.has_default_rr(new, self.known().allows_weak_reference)? {
            return self.memory.atomic(location).map(|_| None);
        }
        self.move_referrer(host, location, new, policy, Answer::NotAsked).map(Some)
    }

    /// The part of a store that takes the locks: moves the variable from its old object's entry to the new one's.
    fn move_referrer(
        &self,
        host: &mut impl Host,
        location: Address,
        new: Id,
        policy: IfDeallocating,
        answer: Answer,
    ) -> Flow<Id> {
        let cell = self.memory.atomic(location)?;
        loop {
            let old = Id(cell.load(Acquire));
            // Two stripes are always locked in the order of their numbers. Nil needs no lock of its own.
            let (from, to) = (if old == NIL { new } else { old }, if new == NIL { old } else { new });
            let old_is_first = SideTables::stripe(from) <= SideTables::stripe(to);
            let (low, high) = if old_is_first { (from, to) } else { (to, from) };
            let mut first = self.side_tables.of(low).lock();
            let mut second =
                (SideTables::stripe(low) != SideTables::stripe(high)).then(|| self.side_tables.of(high).lock());
            let new_table = second.as_deref().filter(|_| old_is_first).unwrap_or(&first);
            let is_refused = match answer {
                Answer::Yes => false,
                Answer::No | Answer::NoSuchMethod => true,
                Answer::NotAsked => self.is_counted(new) && self.is_deallocating_locked(new_table, new)?,
            };
            if is_refused && answer != Answer::NoSuchMethod && policy == IfDeallocating::Crash {
                return Err(self.cannot_form_weak(new).into());
            }
            let stored = if is_refused { NIL } else { new };
            // Two threads that both found nil hold different locks.
            if cell.compare_exchange(old.0, stored.0, AcqRel, Acquire).is_err() {
                continue;
            }
            second.as_deref_mut().filter(|_| !old_is_first).unwrap_or(&mut first).unregister(old, location);
            if self.is_counted(stored) {
                second.as_deref_mut().filter(|_| old_is_first).unwrap_or(&mut first).register(stored, location);
                self.set_isa_flag(stored, self.profile.isa.weakly_referenced);
            }
            if stored == NIL && old != NIL {
                self.remember_cleared(location, old);
            }
            self.emit(host, Topic::Counts, || Event::StoreWeak { location, new: stored });
            return Ok(stored);
        }
    }

    /// objc4's `callSetWeaklyReferenced`. The lookup shows in the cache, and to a resolver.
    #[cold]
    async fn announce_weak_reference(&self, host: &mut impl Host, object: Id) -> Flow<()> {
        if !self.profile.release.announces_weak_references || self.is_class(object) {
            return Ok(());
        }
        let selector = self.selector("_setWeaklyReferenced")?;
        let imp = self.method_implementation(host, self.class_of(object)?, selector).await?;
        if imp == self.forward_imp() { Ok(()) } else { host.call(imp, (object, selector).after([])).await.map(drop) }
    }

    /// Initializes the object's class, and puts the question to it if it has its own retain and release.
    async fn ask_about_weak(&self, host: &mut impl Host, object: Id, question: Sel) -> Flow<Answer> {
        if self.has_default_rr(object, question)? {
            return Ok(Answer::NotAsked);
        }
        let class = self.class_of(object)?;
        self.initialize(host, if self.is_class(object) { object.as_class() } else { class }).await?;
        if self.has_default_rr(object, question)? {
            return Ok(Answer::NotAsked);
        }
        let imp = match self.imp_or_nil(host, class, question).await? {
            Some(imp) => imp,
            None if self.profile.release.forwards_weak_questions => self.forward_imp(),
            None => return Ok(Answer::NoSuchMethod),
        };
        Ok(if host.call(imp, (object, question).after([])).await? as u8 != 0 { Answer::Yes } else { Answer::No })
    }

    #[cold]
    fn cannot_form_weak(&self, object: Id) -> Fault {
        Fault::Fatal(format!(
            "Cannot form weak reference to instance ({object:#x}) of class {}. It is possible that this object was \
             over-released, or is in the process of deallocation.",
            self.class_name(self.class_or_nil(object))
        ))
    }

    /// `objc_loadWeakRetained`: nil from the moment that the object is deallocating.
    pub async fn load_weak_retained(&self, host: &mut impl Host, location: Address) -> Flow<Id> {
        loop {
            let object = match self.try_to_load_weak(host, location)? {
                WeakLoad::Retained(object) => return Ok(object),
                WeakLoad::Unregistered(object) => return self.load_unregistered(host, location, object).await,
                WeakLoad::MustAsk(object) => object,
            };
            match self.ask_about_weak(host, object, self.known().retain_weak_reference).await? {
                Answer::Yes => return Ok(object),
                Answer::No | Answer::NoSuchMethod => return Ok(NIL),
                Answer::NotAsked => {}
            }
        }
    }

    /// Does [`Self::load_weak_retained`], if that sends no message.
    #[inline(always)]
    pub fn load_weak_quickly(&self, host: &mut impl Host, location: Address) -> Flow<Option<Id>> {
        Ok(if let WeakLoad::Retained(object) = self.try_to_load_weak(host, location)? { Some(object) } else { None })
    }

    /// The part of a load that takes the lock.
    #[inline(always)]
    fn try_to_load_weak(&self, host: &mut impl Host, location: Address) -> Flow<WeakLoad> {
        loop {
            let object = self.memory.load_as(location)?;
            if !self.is_counted(object) {
                return Ok(WeakLoad::Retained(object));
            }
            let mut table = self.side_tables.of(object).lock();
            if self.memory.load_word(location)? != object.0 {
                continue;
            }
            if !table.weak.contains_key(&object) {
                return Ok(WeakLoad::Unregistered(object));
            }
            if !self.has_default_rr(object, self.known().retain_weak_reference)? {
                return Ok(WeakLoad::MustAsk(object));
            }
            if !self.count_up_locked(&mut table, object, true)? {
                return Ok(WeakLoad::Retained(NIL));
            }
            drop(table);
            if self.is_listening(Topic::Counts) {
                self.locate(host);
                self.emit_retain(object);
            }
            return Ok(WeakLoad::Retained(object));
        }
    }

    #[cold]
    async fn load_unregistered(&self, host: &mut impl Host, location: Address, object: Id) -> Flow<Id> {
        if self.profile.release.weak_load_checks_table {
            return Ok(NIL);
        }
        inform(
            host,
            format_args!(
                "Weak reference loaded from {location:#x} contains {object:#x} which is not in the weak references \
                 table"
            ),
        );
        self.retain(host, object).await
    }

    /// `objc_destroyWeak`: unregisters the variable, and leaves its bits as they are.
    pub fn destroy_weak(&self, host: &mut impl Host, location: Address) -> Flow<()> {
        loop {
            let object = self.memory.load_as(location)?;
            let mut table = self.side_tables.of(object).lock();
            if self.memory.load_word(location)? == object.0 {
                table.unregister(object, location);
                self.emit(host, Topic::Counts, || Event::WeakDestroyed { location });
                return Ok(());
            }
        }
    }

    /// `objc_copyWeak`.
    pub async fn copy_weak(&self, host: &mut impl Host, to: Address, from: Address) -> Flow<()> {
        let object = self.load_weak_retained(host, from).await?;
        self.memory.store_word(to, NIL)?;
        self.store_weak(host, to, object, IfDeallocating::Crash).await?;
        self.release(host, object).await
    }

    /// `objc_moveWeak`.
    pub async fn move_weak(&self, host: &mut impl Host, to: Address, from: Address) -> Flow<()> {
        if !self.profile.release.moves_weak_in_place {
            self.copy_weak(host, to, from).await?;
            return self.store_weak(host, from, NIL, IfDeallocating::StoreNil).await.map(drop);
        }
        loop {
            let object = self.memory.load_as(from)?;
            let table = &mut *self.side_tables.of(object).lock();
            if self.memory.load_word(from)? != object.0 {
                continue;
            }
            self.memory.store_word(to, object)?;
            self.memory.store_word(from, NIL)?;
            if self.is_counted(object) {
                table.unregister(object, from);
                table.register(object, to);
            }
            self.emit(host, Topic::Counts, || Event::StoreWeak { location: to, new: object });
            return Ok(());
        }
    }

    /// `clearDeallocating`: sets the object's weak variables to nil, then erases its side count.
    pub(super) fn clear_deallocating(&self, host: &mut impl Host, object: Id) -> Flow<()> {
        let table = &mut *self.side_tables.of(object).lock();
        if let Some(referrers) = table.weak.remove(&object) {
            self.emit(host, Topic::Lifetimes, || Event::WeakCleared { referrers: referrers.iter().collect() });
            // One bad variable must not leave the others dangling.
            let mut first_failure = None;
            referrers.for_each(|referrer| {
                if let Err(failure) = self.clear_referrer(host, referrer, object) {
                    first_failure.get_or_insert(failure);
                }
            });
            first_failure.map_or(Ok(()), Err)?;
        }
        if !table.counts.is_empty() && table.counts.remove(&object).is_some() {
            self.emit(host, Topic::Lifetimes, || Event::SideTableErased);
        }
        Ok(())
    }

    #[inline(always)]
    fn clear_referrer(&self, host: &mut impl Host, referrer: Address, object: Id) -> Flow<()> {
        match self.memory.load_quickly(referrer, 8).map(Id).or_else(|| self.memory.peek_as(referrer)) {
            Some(held) if held == object => {
                self.remember_cleared(referrer, object);
                if self.has_weak_rows() {
                    self.end_weak_row(referrer);
                }
                return self.memory.store_word(referrer, NIL);
            }
            Some(NIL) => {}
            Some(held) => {
                let cause = "This is probably incorrect use of objc_storeWeak() and objc_loadWeak().";
                inform(
                    host,
                    format_args!("__weak variable at {referrer:#x} holds {held:#x} instead of {object:#x}. {cause}"),
                );
            }
            None => {
                let problem = "is to be set to nil, but its memory went without objc_destroyWeak";
                return Err(
                    Fault::Undefined(format!("use after free: the weak variable at {referrer:#x} {problem}")).into()
                );
            }
        }
        Ok(())
    }

    pub(super) fn forget_dead_referrers(&self) {
        for table in self.side_tables.all() {
            table.lock().weak.retain(|_, referrers| {
                let dead: Vec<_> =
                    referrers.iter().filter(|&referrer| self.memory.peek_word(referrer).is_none()).collect();
                dead.into_iter().all(|referrer| referrers.remove(referrer))
            });
        }
    }

    pub fn weak_entry(&self, referent: Id) -> Option<WeakEntry> {
        self.side_tables.of(referent).lock().weak.get(&referent).map(|referrers| WeakEntry::of(referent, referrers))
    }

    /// The whole weak table, by the referents' addresses.
    pub fn weak_entries(&self) -> Vec<WeakEntry> {
        let mut entries = Vec::new();
        for table in self.side_tables.all() {
            entries.extend(table.lock().weak.iter().map(|(&referent, referrers)| WeakEntry::of(referent, referrers)));
        }
        entries.sort_by_key(|entry| entry.referent);
        entries
    }
}
