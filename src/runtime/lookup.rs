//! Finding the IMP for a message: the cache, then `lookUpImpOrForward` with its resolvers, then forwarding.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;

use super::fork::fork_by_field;
use super::{
    CallArguments, CallResult, Class, Event, Fault, Flow, Host, Id, Imp, Method, Runtime, Sel, Topic, Unrecognized,
};

/// Stands for `_objc_msgForward` until there is one.
pub(super) const NO_FORWARD_HANDLER: Imp = Imp(2);

pub(super) struct Messaging {
    forward_imp: AtomicU64,
    /// `instrumentObjcMessageSends`.
    is_logging: AtomicBool,
    last_unrecognized: Mutex<Option<Unrecognized>>,
}

fork_by_field!(Messaging: forward_imp, is_logging, last_unrecognized);

impl Default for Messaging {
    fn default() -> Self {
        Self { forward_imp: NO_FORWARD_HANDLER.0.into(), is_logging: false.into(), last_unrecognized: Mutex::default() }
    }
}

/// objc4's `LOOKUP_` flags.
#[derive(Clone, Copy)]
struct Behavior {
    initialize: bool,
    resolver: bool,
    no_cache: bool,
}

impl Behavior {
    const PLAIN: Self = Self { initialize: false, resolver: false, no_cache: false };
    const RESOLVING: Self = Self { resolver: true, ..Self::PLAIN };
    const SEND: Self = Self { initialize: true, ..Self::RESOLVING };
}

impl Runtime {
    pub fn set_forward_imp(&self, imp: Imp) {
        self.messaging.forward_imp.store(imp.0, Relaxed);
    }

    /// `_objc_msgForward`: what a failed lookup gives, and caches.
    pub fn forward_imp(&self) -> Imp {
        Imp(self.messaging.forward_imp.load(Relaxed))
    }

    /// The IMP for a send, if the cache has it and no trace wants to know. `start` is the class for a send to `super`.
    #[inline]
    pub fn lookup_quickly(&self, receiver: Id, start: Option<Class>, selector: Sel) -> Option<Imp> {
        let class = start.or_else(|| self.class_of(receiver).ok()).filter(|_| !self.is_listening(Topic::Messages))?;
        self.cached(class, selector).map(|(imp, _)| imp).filter(|&imp| imp != NO_FORWARD_HANDLER)
    }

    /// The IMP that `objc_msgSend` jumps to. The receiver is not nil.
    pub async fn lookup_for_send(&self, host: &mut impl Host, receiver: Id, selector: Sel) -> Flow<Imp> {
        let class = self.class_of(receiver).map_err(|_| self.not_an_object(receiver, Some(selector)))?;
        self.dispatch(host, receiver, class, selector, false).await
    }

    /// The IMP that `objc_msgSendSuper` jumps to: the lookup begins at `class`.
    pub async fn lookup_from(&self, host: &mut impl Host, receiver: Id, class: Class, selector: Sel) -> Flow<Imp> {
        self.dispatch(host, receiver, class, selector, true).await
    }

    async fn dispatch(
        &self,
        host: &mut impl Host,
        receiver: Id,
        class: Class,
        selector: Sel,
        is_super: bool,
    ) -> Flow<Imp> {
        self.emit(host, Topic::Messages, || Event::Send { receiver, class, selector, is_super });
        let imp = match self.read_cache(class, selector) {
            Some(imp) => imp,
            None if !self.is_class(class) => return Err(self.no_class(receiver, class, selector, is_super).into()),
            None => {
                self.pause(host).await?;
                self.look_up_imp_or_forward(host, class, selector, Behavior::SEND).await?
            }
        };
        if imp == NO_FORWARD_HANDLER {
            return Err(Fault::Unrecognized(self.unrecognized(receiver, selector)).into());
        }
        self.emit(host, Topic::Messages, || Event::Dispatch { selector, imp, forwarded: imp == self.forward_imp() });
        Ok(imp)
    }

    #[cold]
    fn no_class(&self, receiver: Id, class: Class, selector: Sel, is_super: bool) -> Fault {
        let (selector, role) = (self.selector_name(selector), if is_super { "the superclass" } else { "its isa" });
        Fault::Fatal(format!(
            "Attempt to use unknown class {class:#x}. `{selector}` is sent to {receiver:#x}, but {role} is not a class"
        ))
    }

    /// Sends a message whose arguments and result are integers or pointers. The receiver is not nil.
    #[inline]
    pub async fn send<T: CallResult>(
        &self,
        host: &mut impl Host,
        receiver: Id,
        selector: Sel,
        arguments: impl CallArguments,
    ) -> Flow<T> {
        let imp = match self.lookup_quickly(receiver, None, selector) {
            Some(imp) => imp,
            // The slow lookup sends messages itself, and its state would make every sender's future large.
            None => Box::pin(self.lookup_for_send(host, receiver, selector)).await?,
        };
        host.call(imp, arguments.after([receiver.0, selector.0])).await.map(T::from_result)
    }

    #[inline]
    pub fn sent_to_nil(&self, host: &mut impl Host, selector: Sel) {
        self.emit(host, Topic::Messages, || Event::SentToNil { selector });
    }

    /// Describes a message that nothing took, and keeps the description for [`Self::last_unrecognized`].
    pub fn unrecognized(&self, receiver: Id, selector: Sel) -> Unrecognized {
        self.unrecognized_as(receiver, self.class_or_nil(receiver), selector)
    }

    /// The same, with the class that the text is to name.
    pub fn unrecognized_as(&self, receiver: Id, named: Class, selector: Sel) -> Unrecognized {
        let class = self.class_or_nil(receiver);
        let kind = if self.is_metaclass(class).unwrap_or(false) { "class" } else { "instance" };
        let text =
            format!("{}: unrecognized selector sent to {kind} {receiver:#x}", self.method_label(named, None, selector));
        self.messaging.last_unrecognized.lock().insert(Unrecognized { receiver, class, selector, text }).clone()
    }

    pub fn last_unrecognized(&self) -> Option<Unrecognized> {
        self.messaging.last_unrecognized.lock().clone()
    }

    /// `class_getMethodImplementation`: initializes, resolves and caches. A null IMP counts as no method.
    pub async fn method_implementation(&self, host: &mut impl Host, class: Class, selector: Sel) -> Flow<Imp> {
        self.try_cache(host, class, selector, Behavior::SEND)
            .await
            .map(|imp| if imp.is_null() { self.forward_imp() } else { imp })
    }

    /// `class_respondsToSelector`: resolves and caches, but does not initialize.
    pub async fn responds(&self, host: &mut impl Host, class: Class, selector: Sel) -> Flow<bool> {
        if class.is_nil() || selector.is_null() {
            return Ok(false);
        }
        let imp = self.try_cache(host, class, selector, Behavior::RESOLVING).await?;
        Ok(!imp.is_null() && self.is_method(class, selector, imp)?)
    }

    /// objc4 marks a failed lookup with a twin of `_objc_msgForward`, so a method that has the real one counts.
    fn is_method(&self, class: Class, selector: Sel, imp: Imp) -> Flow<bool> {
        Ok(imp != self.forward_imp() || self.find_method(class, selector)?.is_some_and(|(_, it)| it.imp == imp))
    }

    /// `class_getInstanceMethod`: gives the resolver its chance, then searches the lists.
    pub async fn instance_method(&self, host: &mut impl Host, class: Class, selector: Sel) -> Flow<Option<Method>> {
        self.look_up_imp_or_forward(host, class, selector, Behavior::RESOLVING).await?;
        let Some((owner, method)) = self.find_method(class, selector)? else { return Ok(None) };
        self.classes.write().handed_out.insert(method.address, (class, owner));
        Ok(Some(method))
    }

    /// The IMP, unless the message would be forwarded. Asks no resolver.
    pub(super) async fn imp_or_nil(&self, host: &mut impl Host, class: Class, selector: Sel) -> Flow<Option<Imp>> {
        Ok(Some(self.try_cache(host, class, selector, Behavior::PLAIN).await?)
            .filter(|&imp| !imp.is_null() && imp != self.forward_imp()))
    }

    /// While it is on, every lookup that finds a method is logged instead of cached.
    pub fn log_message_sends(&self, on: bool) -> Flow<()> {
        let was_on = self.messaging.is_logging.swap(on, Relaxed);
        if on && !was_on { self.flush_caches(Class::NIL) } else { Ok(()) }
    }

    #[inline]
    fn read_cache(&self, class: Class, selector: Sel) -> Option<Imp> {
        let found = self.cached(class, selector);
        self.emit_here(Topic::Messages, || match found {
            Some((imp, bucket)) => Event::CacheHit { class, selector, imp, bucket },
            None => Event::CacheMiss { class, selector },
        });
        found.map(|(imp, _)| imp)
    }

    async fn try_cache(&self, host: &mut impl Host, class: Class, selector: Sel, behavior: Behavior) -> Flow<Imp> {
        let Some((imp, bucket)) = self.cached(class, selector) else {
            return self.look_up_imp_or_forward(host, class, selector, behavior).await;
        };
        self.emit(host, Topic::Messages, || Event::Lookup { class, selector });
        self.emit_here(Topic::Messages, || Event::CacheHit { class, selector, imp, bucket });
        Ok(imp)
    }

    async fn look_up_imp_or_forward(
        &self,
        host: &mut impl Host,
        class: Class,
        selector: Sel,
        mut behavior: Behavior,
    ) -> Flow<Imp> {
        if selector.0 <= 1 {
            return Err(Fault::Undefined(format!("a null selector is sent to a {}", self.class_name(class))).into());
        }
        self.locate(host);
        self.emit_here(Topic::Messages, || Event::Lookup { class, selector });
        self.realize(class)?;
        if !self.is_initialized(class)? {
            behavior.no_cache |= !self.profile.release.caches_first_lookup;
            if behavior.initialize {
                self.initialize(host, class).await?;
                self.locate(host);
            }
        }
        // The search and the fill are one step under the lock, so a debugger is shown the search beforehand.
        if self.is_tapped() {
            self.unrecorded(|| self.search(class, selector)).ok();
            host.pause().await?;
        }
        if let Some(imp) = self.search_and_fill(host, class, selector, behavior)? {
            return Ok(imp);
        }
        // The lookups that resolving makes ask no resolver, so this recursion goes one level deep.
        Box::pin(async {
            self.resolve(host, class, selector).await?;
            self.try_cache(host, class, selector, Behavior { resolver: false, ..behavior }).await
        })
        .await
    }

    /// The part of a slow lookup that holds the runtime lock. `None` if the resolver is to be asked first.
    fn search_and_fill(
        &self,
        host: &mut impl Host,
        class: Class,
        selector: Sel,
        behavior: Behavior,
    ) -> Flow<Option<Imp>> {
        let _lock = self.runtime_lock.lock();
        if let Some((imp, _)) = self.cached(class, selector).filter(|_| self.profile.release.lookup_rereads_cache) {
            return Ok(Some(imp));
        }
        let found = match self.untapped(|| self.search(class, selector))? {
            None => host.supply_system_method(class, selector)?,
            found => found,
        };
        if found.is_none() && behavior.resolver {
            return Ok(None);
        }
        let imp = found.map_or(self.forward_imp(), |(_, imp)| imp);
        match found {
            _ if behavior.no_cache => self.emit_here(Topic::Messages, || Event::NotCached { class, selector }),
            Some((owner, _)) if self.messaging.is_logging.load(Relaxed) => {
                self.log_send(host, class, owner, selector)?
            }
            _ => self.cache_insert(class, selector, imp)?,
        }
        Ok(Some(imp))
    }

    /// The class's own lists; then, for each superclass, its cache and its lists.
    fn search(&self, class: Class, selector: Sel) -> Flow<Option<(Class, Imp)>> {
        for current in self.ancestry(class)? {
            if current != class {
                self.check_is_known_class(current)?;
                if let Some(imp) = self.read_cache(current, selector) {
                    return Ok(self.is_method(current, selector, imp)?.then_some((current, imp)));
                }
            }
            let found = self.own_method(current, selector)?.map(|method| method.imp);
            self.emit_here(Topic::Messages, || Event::Searched { class: current, selector, found });
            if let Some(imp) = found {
                return Ok(Some((current, imp)));
            }
        }
        Ok(None)
    }

    async fn resolve(&self, host: &mut impl Host, class: Class, selector: Sel) -> Flow<()> {
        let known = self.known();
        if self.is_metaclass(class)? {
            self.ask_resolver(host, self.nonmeta_class(class)?, known.resolve_class_method, class, selector).await?;
            if self.imp_or_nil(host, class, selector).await?.is_some() {
                return Ok(());
            }
        }
        self.ask_resolver(host, class, known.resolve_instance_method, class, selector).await
    }

    async fn ask_resolver(
        &self,
        host: &mut impl Host,
        receiver: Class,
        resolver: Sel,
        class: Class,
        selector: Sel,
    ) -> Flow<()> {
        if self.imp_or_nil(host, self.class_of(receiver)?, resolver).await?.is_none() {
            return Ok(());
        }
        self.emit(host, Topic::Messages, || Event::Resolve { class, selector, resolver });
        let answer = self.send(host, receiver.into(), resolver, selector).await?;
        // This caches the outcome, good or bad, so that the resolver is not asked again.
        let found = self.imp_or_nil(host, class, selector).await?;
        self.emit(host, Topic::Messages, || Event::Resolved { selector, answer, found });
        Ok(())
    }

    fn log_send(&self, host: &mut impl Host, class: Class, owner: Class, selector: Sel) -> Flow<()> {
        let sign = if self.is_metaclass(owner)? { '+' } else { '-' };
        host.log(&format!(
            "{sign} {} {} {}",
            self.class_name(class),
            self.class_name(owner),
            self.selector_name(selector)
        ));
        Ok(())
    }

    /// `lookupMethodInClassAndLoadCache`: searches no superclass, and caches a failure too.
    pub(super) fn own_imp_cached(&self, host: &mut impl Host, class: Class, selector: Sel) -> Flow<Option<Imp>> {
        let imp = match self.cached(class, selector) {
            Some((imp, _)) => imp,
            None => {
                let _lock = self.runtime_lock.lock();
                self.locate(host);
                let imp = self.own_method(class, selector)?.map_or(self.forward_imp(), |method| method.imp);
                self.cache_insert(class, selector, imp)?;
                imp
            }
        };
        Ok((imp != self.forward_imp()).then_some(imp))
    }
}
