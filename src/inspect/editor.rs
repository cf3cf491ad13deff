//! Which events are worth telling.
//!
//! The user's own sends are told in full. What the runtime or the library sends for itself is told by its call alone,
//! and only if it concerns the user's classes. `--all` tells the rest.

use rustc_hash::FxHashSet;

use super::Inspector;
use super::story::{Kind, Scope, Telling};
use crate::runtime::{Class, Event, Id, Imp, Region, Sel};

/// Judges the next event of a story.
pub(super) struct Editor<'a, 'i, 'm> {
    pub inspector: &'a Inspector<'i, 'm>,
    pub telling: &'a Telling,
    /// Those that the event is inside of, the innermost last.
    pub scopes: &'a [Scope],
    pub unseen: &'a FxHashSet<Id>,
    pub in_library: bool,
}

impl Editor<'_, '_, '_> {
    pub fn tells(&self, event: &Event) -> bool {
        let verdict = self.tells_count(event).or_else(|| self.tells_teardown(event));
        verdict.unwrap_or_else(|| match *event {
            Event::Dispatch { imp, selector, .. } if self.telling.teardown || !self.outer_is_told() => {
                self.tells_call(imp, selector)
            }
            _ => !self.telling.teardown && (self.inspector.shows_all() || self.tells_message(event)),
        })
    }

    fn outer(&self) -> Option<Kind> {
        self.scopes.last().map(|scope| scope.kind)
    }

    fn outer_is_told(&self) -> bool {
        self.scopes.last().is_none_or(|scope| scope.told)
    }

    /// Where the lookup of the enclosing send began.
    fn sent_to(&self) -> Option<Class> {
        if let Some(Kind::Send { class, .. }) = self.outer() { Some(class) } else { None }
    }

    /// The story has just said that an owner lets go of it.
    fn is_dropping(&self, object: Id) -> bool {
        let scope = self.scopes.iter().rev().take(2).find(|scope| !matches!(scope.kind, Kind::Send { .. }));
        scope.is_some_and(|scope| scope.told && scope.kind == Kind::Drop(object))
    }

    /// Anything but the library's dealings with its own classes.
    fn concerns_user(&self, class: Class) -> bool {
        self.inspector.shows_all() || !self.in_library || !self.inspector.is_system(class)
    }

    fn is_users(&self, imp: Imp) -> bool {
        self.inspector.machine.native_at(imp).is_none()
    }

    fn is_resolver(&self, selector: Sel) -> bool {
        let known = self.inspector.rt.known();
        [known.resolve_instance_method, known.resolve_class_method].contains(&selector)
    }

    fn is_counting(&self, selector: Sel) -> bool {
        let known = self.inspector.rt.known();
        [known.retain, known.release, known.autorelease].contains(&selector)
    }

    fn tells_count(&self, event: &Event) -> Option<bool> {
        let retains = self.telling.retains;
        Some(match *event {
            Event::StoreStrong { .. } | Event::WeakDestroyed { .. }
                if matches!(self.outer(), Some(Kind::Destruct { .. })) =>
            {
                self.outer_is_told()
            }
            Event::StoreStrong { .. }
            | Event::StoreWeak { .. }
            | Event::WeakDestroyed { .. }
            | Event::PoolPush
            | Event::PoolPop => retains && (self.inspector.shows_all() || !self.in_library),
            Event::Release { object, count, .. } if self.is_dropping(object) => retains || count > 0,
            // A -dealloc written by hand releases what ARC's .cxx_destruct would.
            Event::Release { .. } if self.telling.teardown => {
                matches!(self.outer(), Some(Kind::Dealloc { class, .. }) if !self.inspector.is_arc(class))
            }
            Event::Retain { object, class, .. }
            | Event::Release { object, class, .. }
            | Event::Autorelease { object, class } => {
                retains && (self.outer_is_told() || self.concerns_user(class)) && !self.unseen.contains(&object)
            }
            Event::PropertyLock { slot, .. } | Event::SlotLoaded { slot, .. } | Event::SlotStored { slot, .. } => {
                let is_shareable =
                    Region::of(slot) != Region::Stack && !matches!(self.outer(), Some(Kind::Destruct { .. }));
                is_shareable
                    && (retains || self.inspector.machine.is_threaded())
                    && !self.telling.teardown
                    && self.outer_is_told()
            }
            Event::ReturnClaimed { .. } | Event::SideTableTransfer { .. } => retains && self.outer_is_told(),
            _ => return None,
        })
    }

    fn tells_teardown(&self, event: &Event) -> Option<bool> {
        let dealloc = || self.scopes.iter().rfind(|scope| matches!(scope.kind, Kind::Dealloc { .. }));
        Some(match *event {
            Event::DeallocBegan { object, class } => {
                self.telling.teardown
                    || self.is_dropping(object)
                    || (self.concerns_user(class) && !self.unseen.contains(&object))
            }
            Event::RootDealloc { .. }
            | Event::CxxDestruct { .. }
            | Event::WeakCleared { .. }
            | Event::SideTableErased
            | Event::Freed { .. } => dealloc().is_none_or(|scope| scope.told),
            Event::AssociationSet { .. } | Event::AssociationsRemoved { .. } | Event::AssociationReleased { .. } => {
                true
            }
            Event::DeallocEnded { .. } => false,
            _ => return None,
        })
    }

    /// For a send that was not told itself.
    fn tells_call(&self, imp: Imp, selector: Sel) -> bool {
        let known = self.inspector.rt.known();
        let is_routine = self.is_resolver(selector)
            || self.is_counting(selector)
            || [known.dealloc, known.initialize].contains(&selector);
        self.inspector.shows_all()
            || self.is_users(imp)
            || (!is_routine && self.sent_to().is_some_and(|class| self.concerns_user(class)))
    }

    fn tells_message(&self, event: &Event) -> bool {
        let inspector = self.inspector;
        match *event {
            Event::Send { class, selector, .. } => {
                let by_runtime = matches!(
                    self.outer(),
                    Some(Kind::Errand { .. } | Kind::Dealloc { .. } | Kind::Set { .. } | Kind::Drop(_))
                );
                let is_forwarded = matches!(self.scopes.last(), Some(Scope { forwarding, told: true, .. }) if *forwarding == Some(selector));
                is_forwarded
                    || !(by_runtime || self.in_library || (self.is_counting(selector) && inspector.is_system(class)))
            }
            Event::SentToNil { .. } | Event::Skipped { .. } => !self.in_library,
            Event::Lookup { selector, .. } => (!self.in_library || self.is_asking()) && !self.is_resolver(selector),
            // A later miss would make no sense without it.
            Event::CacheChanged { class, .. } => self.outer_is_told() || !inspector.is_system(class),
            Event::Resolve { class, resolver, .. } => self.outer_is_told() || self.has_own_resolver(class, resolver),
            Event::Searched { .. } | Event::CacheHit { .. }
                if self.scopes.last().is_some_and(|scope| scope.resolved) =>
            {
                false
            }
            Event::CacheMiss { class, .. } => self.outer_is_told() && self.sent_to() == Some(class),
            Event::Realize { class } => !inspector.is_system(class) && !inspector.is_metaclass(class),
            Event::Initialize { class } => !inspector.is_system(class),
            Event::Allocated { class, .. } => {
                self.concerns_user(class) || (self.outer_is_told() && self.sent_to() == Some(inspector.isa_link(class)))
            }
            Event::MethodAdded { .. }
            | Event::MethodChanged { .. }
            | Event::ClassChanged { .. }
            | Event::CategoryAttached { .. }
            | Event::AssociationGet { .. } => true,
            _ => self.outer_is_told(),
        }
    }

    /// The user's own send is one whose whole job is a lookup.
    fn is_asking(&self) -> bool {
        let responds = self.inspector.rt.known().responds_to_selector;
        let mut scopes = self.scopes.iter().rev();
        scopes.next().is_some_and(|scope| {
            scope.told && matches!(scope.kind, Kind::Send { selector, .. } if selector == responds)
        }) && scopes.next().is_none_or(|scope| !scope.in_library)
    }

    fn has_own_resolver(&self, class: Class, resolver: Sel) -> bool {
        let rt = self.inspector.rt;
        let metaclass =
            if resolver == rt.known().resolve_class_method { class } else { self.inspector.isa_link(class) };
        matches!(rt.find_method(metaclass, resolver), Ok(Some((_, method))) if self.is_users(method.imp))
    }
}
