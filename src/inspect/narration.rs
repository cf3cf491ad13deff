//! One event as one sentence.

use rustc_hash::FxHashMap;

use super::story::Kind;
use super::tables::policy_name;
use super::{Inspector, StepKind, Thing, ThingKind, counted};
use crate::runtime::{Address, Class, Event, Id, Imp, ListOrigin, MethodList, Sel, SlowPath};

pub(super) struct Narrator<'a, 'i, 'm> {
    pub inspector: &'a Inspector<'i, 'm>,
    /// The classes of the objects that were made or freed in the story.
    pub classes: FxHashMap<Id, Class>,
}

impl Narrator<'_, '_, '_> {
    /// As it was at the time: an object that the story itself frees is not called freed.
    fn thing(&self, object: Id) -> Thing {
        let class = self.classes.get(&object).copied().unwrap_or(Class::NIL);
        let thing = self.inspector.thing_of_class(object, class);
        if !class.is_nil() { Thing { kind: ThingKind::Instance, ..thing } } else { thing }
    }

    fn brief(&self, object: Id) -> String {
        self.thing(object).brief()
    }

    fn class(&self, class: Class) -> String {
        self.inspector.class_label(class)
    }

    fn selector(&self, selector: Sel) -> String {
        self.inspector.rt.selector_name(selector)
    }

    fn function(&self, imp: Imp) -> String {
        self.inspector.function(imp)
    }

    /// Names each object that the library has written as an address.
    fn with_names(&self, text: &str) -> String {
        let named = |word: &str| {
            let thing = self.thing(Id(u64::from_str_radix(word.strip_prefix("0x")?, 16).ok()?));
            (thing.kind != ThingKind::Invalid).then(|| thing.brief())
        };
        text.split(' ').map(|word| named(word).unwrap_or_else(|| word.into())).collect::<Vec<_>>().join(" ")
    }

    /// Why this `+load` has had to wait, if it has.
    fn turn_to_load(&self, class: Class, imp: Imp) -> &'static str {
        let (rt, load) = (self.inspector.rt, self.inspector.rt.known().load);
        let lists = |class: Class| rt.method_lists(self.inspector.isa_link(class)).unwrap_or_default().into_iter();
        let is_own = |list: &MethodList| list.methods.iter().any(|method| method.imp == imp);
        let loads =
            |list: MethodList| list.origin == ListOrigin::Base && list.methods.iter().any(|it| it.selector == load);
        let mut above = self.inspector.ancestry(class).into_iter().skip(1).filter(|&it| !self.inspector.is_system(it));
        if lists(class.into()).any(|list| list.origin.category().is_some() && is_own(&list)) {
            "; categories come after classes"
        } else if above.any(|class| lists(class.into()).any(loads)) {
            "; a subclass comes after its superclass"
        } else {
            ""
        }
    }

    /// `inside` is the scope that it happens in.
    pub fn tell(&self, event: &Event, inside: Option<Kind>) -> (StepKind, String) {
        let told = self.message(event, inside).or_else(|| self.change(event)).or_else(|| self.association(event));
        told.or_else(|| self.lifetime(event))
            .or_else(|| self.count(event, inside))
            .unwrap_or((StepKind::Detail, String::new()))
    }

    fn message(&self, event: &Event, inside: Option<Kind>) -> Option<(StepKind, String)> {
        let label = |class, selector| self.inspector.send_label(class, &self.selector(selector));
        let is_own = |class| matches!(inside, Some(Kind::Send { class: own, .. }) if own == class);
        Some(match *event {
            Event::Send { receiver, class, selector, is_super: true } => {
                let (name, class) = (self.selector(selector), self.class(class));
                (StepKind::Send, format!("[super {name}] to {}, starting at {class}", self.brief(receiver)))
            }
            Event::Send { receiver, class, selector, .. }
                if self.inspector.is_metaclass(class) && self.inspector.rt.is_class(receiver) =>
            {
                (StepKind::Send, label(class, selector))
            }
            Event::Send { receiver, class, selector, .. } => {
                (StepKind::Send, format!("{} to {}", label(class, selector), self.brief(receiver)))
            }
            Event::Skipped { receiver, class, path } => {
                let target = if self.inspector.is_metaclass(class) {
                    String::new()
                } else {
                    format!(" to {}", self.brief(receiver))
                };
                let (message, function) = (label(class, path.selector), path.function);
                (StepKind::Send, format!("{message}{target} is not sent: {function} finds no override"))
            }
            Event::SentToNil { selector } => {
                (StepKind::Miss, format!("{} to nil: nothing runs, and the result is zero", self.selector(selector)))
            }
            Event::Lookup { class, selector } => {
                (StepKind::Send, format!("look up {}, without sending it", label(class, selector)))
            }
            Event::CacheHit { class, bucket, imp, .. } => {
                let failure =
                    if imp == self.inspector.rt.forward_imp() { ", which holds _objc_msgForward" } else { "" };
                (StepKind::Hit, format!("cache hit in {}, bucket {bucket}{failure}", self.class(class)))
            }
            Event::CacheMiss { class, .. } if is_own(class) => {
                (StepKind::Miss, format!("cache miss in {}", self.class(class)))
            }
            Event::CacheMiss { class, .. } => (StepKind::Detail, format!("not in the cache of {}", self.class(class))),
            Event::Searched { class, found: None, .. } => (StepKind::Detail, format!("not in {}", self.class(class))),
            Event::Searched { class, .. } => (StepKind::Hit, format!("found in {}", self.class(class))),
            Event::Dispatch { forwarded: true, .. } => (StepKind::Miss, "call _objc_msgForward".into()),
            Event::Dispatch { imp, .. } => (StepKind::Call, format!("call {}", self.function(imp))),
            Event::Initialize { class } => {
                (StepKind::Change, format!("initialize {}, on its first use", self.inspector.rt.class_name(class)))
            }
            Event::Load { class, imp } => {
                let (function, turn) = (self.function(imp), self.turn_to_load(class, imp));
                (StepKind::Call, format!("call {function} directly, with no message{turn}"))
            }
            Event::Resolve { class, selector, resolver }
                if self.inspector.is_metaclass(class)
                    && resolver == self.inspector.rt.known().resolve_instance_method =>
            {
                let name = self.selector(selector);
                (StepKind::Miss, format!("ask the root class's +resolveInstanceMethod: for {name} too"))
            }
            Event::Resolve { selector, .. } => {
                (StepKind::Miss, format!("ask the resolver for {}", self.selector(selector)))
            }
            Event::Resolved { answer, found, .. } => {
                let outcome = found
                    .map_or("there is still no method".into(), |imp| format!("there is now {}", self.function(imp)));
                let kind = if found.is_some() { StepKind::Hit } else { StepKind::Miss };
                (kind, format!("the resolver said {}; {outcome}", if answer { "YES" } else { "NO" }))
            }
            Event::Step { subject, ref text } => (StepKind::Detail, format!("{subject}: {}", self.with_names(text))),
            _ => return None,
        })
    }

    fn change(&self, event: &Event) -> Option<(StepKind, String)> {
        let label = |class, selector| self.inspector.send_label(class, &self.selector(selector));
        let text = match *event {
            Event::CacheFill { class, selector, imp, bucket, collisions } => {
                let what = if imp == self.inspector.rt.forward_imp() {
                    format!("_objc_msgForward for {}", self.selector(selector))
                } else {
                    self.selector(selector)
                };
                let collided = if collisions > 0 {
                    format!(", after {}", counted(collisions as usize, "collision"))
                } else {
                    String::new()
                };
                format!("cache {what} in {}, bucket {bucket}{collided}", self.class(class))
            }
            Event::NotCached { class, .. } => {
                return Some((
                    StepKind::Detail,
                    format!("not cached, as {} was not yet initialized", self.inspector.rt.class_name(class)),
                ));
            }
            Event::CacheChanged { class, ref change } => {
                let dropped = self.inspector.cut(&change.dropped, |&selector| self.selector(selector));
                let what = self.inspector.cache_change(change).replace("flushed", "was flushed");
                return Some((
                    StepKind::Miss,
                    format!("the cache of {} {what}; dropped: {dropped}", self.class(class)),
                ));
            }
            Event::Realize { class } => format!("realize {}", self.class(class)),
            Event::MethodAdded { class, selector, imp } => {
                format!("add {}, with the IMP {}", label(class, selector), self.function(imp))
            }
            Event::MethodChanged { class, selector, old, new } => {
                format!("{} now has the IMP {}, not {}", label(class, selector), self.function(new), self.function(old))
            }
            Event::CategoryAttached { class, ref name } => {
                format!("attach the category {name} to {}", self.class(class))
            }
            Event::ClassChanged { object, old, new } => {
                format!("change the isa of {} from {} to {}", self.brief(object), self.class(old), self.class(new))
            }
            _ => return None,
        };
        Some((StepKind::Change, text))
    }

    fn association(&self, event: &Event) -> Option<(StepKind, String)> {
        let key_name = |key| self.inspector.key_name(key);
        Some(match *event {
            Event::AssociationSet { object, key, value, policy, .. } => {
                let (key, object, value) = (key_name(key), self.brief(object), self.brief(value));
                (StepKind::Send, format!("associate {value} with {object} under {key}, {}", policy_name(policy)))
            }
            Event::AssociationAcquired { value, policy } => {
                let value = self.brief(value);
                (
                    StepKind::Detail,
                    match policy.owns() {
                        true if policy.copies() => format!("acquire the copy, {value}"),
                        true => format!("acquire {value} by retaining it"),
                        false => format!("acquire nothing: {value} is not retained"),
                    },
                )
            }
            Event::AssociationsLocked => (StepKind::Detail, "lock the association table".into()),
            Event::AssociationsUnlocked => (StepKind::Detail, "unlock".into()),
            Event::AssociationTable { object, created } => (
                StepKind::Change,
                format!("outer table: {} the entry for {}", if created { "make" } else { "erase" }, self.brief(object)),
            ),
            Event::AssociationStored { key, old, new, .. } => (
                StepKind::Change,
                match (old, new) {
                    (_, None) => format!("inner table: erase {}", key_name(key)),
                    (None, Some(_)) => format!("inner table: insert {}", key_name(key)),
                    (Some(_), Some(_)) => format!("inner table: replace {}", key_name(key)),
                },
            ),
            Event::HasAssocSet { object } => {
                (StepKind::Change, format!("set has_assoc in the isa of {}", self.brief(object)))
            }
            Event::AssociationGet { object, key, found, .. } => {
                let value = found.map_or("there is none".into(), |(value, _)| self.brief(value));
                (StepKind::Send, format!("get the association {} of {}: {value}", key_name(key), self.brief(object)))
            }
            Event::AssociationsRemoved { count, .. } => {
                let order = if count > 1 { "; their order is unspecified" } else { "" };
                (StepKind::Change, format!("take {} out of the table{order}", counted(count, "association")))
            }
            Event::AssociationReleased { key, value, policy, .. } => {
                let verb = if policy.owns() { "release" } else { "forget the unretained" };
                (StepKind::Detail, format!("{verb} association {}: {}", key_name(key), self.brief(value)))
            }
            _ => return None,
        })
    }

    fn lifetime(&self, event: &Event) -> Option<(StepKind, String)> {
        Some(match *event {
            Event::Allocated { object, size, .. } => {
                (StepKind::Change, format!("allocate {}, {size} bytes", self.thing(object).identity()))
            }
            Event::DeallocBegan { object, .. } => (StepKind::Send, format!("dealloc {}", self.thing(object))),
            Event::RootDealloc { slow_path, .. } => match slow_reasons(slow_path) {
                reasons if reasons.is_empty() => (StepKind::Hit, "fast path: nothing to clean up".into()),
                reasons => (StepKind::Miss, format!("slow path, because of {}", reasons.join(", "))),
            },
            Event::CxxDestruct { class, .. } => {
                (StepKind::Call, format!("call {}", self.inspector.send_label(class, ".cxx_destruct")))
            }
            Event::WeakCleared { ref referrers, .. } => {
                let names = self.inspector.cut(referrers, |&location| self.inspector.location_name(location));
                (StepKind::Change, format!("clear its weak references: {names}"))
            }
            Event::SideTableErased => (StepKind::Change, "erase its count from the side table".into()),
            Event::Freed { object, .. } => (StepKind::Free, format!("free {object:#x}")),
            _ => return None,
        })
    }

    fn count(&self, event: &Event, inside: Option<Kind>) -> Option<(StepKind, String)> {
        let ivar = |location: Address| match inside {
            Some(Kind::Destruct { object, class }) => self.inspector.ivar_name(class, location - Address::from(object)),
            _ => None,
        };
        let text = match *event {
            Event::Retain { object, count, .. } => format!("retain {}: count {count}", self.brief(object)),
            Event::Release { object, count, .. } if inside == Some(Kind::Drop(object)) && count > 0 => {
                format!("it lives on, with count {count}")
            }
            Event::Release { object, count, .. } => format!("release {}: count {count}", self.brief(object)),
            Event::SideTableTransfer { spilled: true, .. } => {
                "extra_rc is full: half of it moves to the side table".into()
            }
            Event::SideTableTransfer { .. } => "extra_rc is empty: it borrows from the side table".into(),
            Event::Autorelease { object, .. } => format!("autorelease {}", self.brief(object)),
            Event::ReturnClaimed { object, .. } => {
                format!("the caller claims {}, so it skips the pool", self.brief(object))
            }
            Event::StoreStrong { location, old, new, .. } => match ivar(location) {
                Some(ivar) => format!("release ivar {ivar}: {}", self.brief(old)),
                None => format!("store {} in {}", self.brief(new), self.inspector.location_name(location)),
            },
            Event::StoreWeak { location, new, .. } => {
                format!("store {} weakly in {}", self.brief(new), self.inspector.location_name(location))
            }
            Event::WeakDestroyed { location } => match ivar(location) {
                Some(ivar) => format!("unregister the weak ivar {ivar}"),
                None => format!("unregister the weak variable in {}", self.inspector.location_name(location)),
            },
            Event::PoolPush => "push an autorelease pool".into(),
            Event::PoolPop => "pop the autorelease pool".into(),
            _ => return None,
        };
        Some((StepKind::Detail, text))
    }
}

fn slow_reasons(
    SlowPath { raw_isa, weakly_referenced, has_assoc, has_cxx_dtor, has_sidetable_rc }: SlowPath,
) -> Vec<&'static str> {
    let reasons = [
        (raw_isa, "its raw isa"),
        (has_cxx_dtor, "has_cxx_dtor"),
        (has_assoc, "has_assoc"),
        (weakly_referenced, "weakly_referenced"),
        (has_sidetable_rc, "has_sidetable_rc"),
    ];
    reasons.into_iter().filter(|(is_set, _)| *is_set).map(|(_, name)| name).collect()
}
