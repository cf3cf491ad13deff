//! One event as one sentence.

use rustc_hash::FxHashMap;

use super::story::Kind;
use super::tables::policy_name;
use super::{Hex, Inspector, StepKind, Thing, ThingKind, counted};
use crate::runtime::{Address, Class, Event, Id, Imp, ListOrigin, MethodList, Sel, SlowPath};
use crate::sentence::Phrase;
use crate::text::{Meaning, Text, text};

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

    fn brief(&self, object: Id) -> Text {
        self.thing(object).brief()
    }

    fn class(&self, class: Class) -> Text {
        self.inspector.class_label(class)
    }

    fn selector(&self, selector: Sel) -> String {
        self.inspector.rt.selector_name(selector)
    }

    fn function(&self, imp: Imp) -> Text {
        self.inspector.function(imp)
    }

    fn phrase(&self, phrase: &Phrase) -> Text {
        match *phrase {
            Phrase::Words(ref words) => words.as_str().into(),
            Phrase::Quoted(ref name) => Meaning::Literal.tag(format_args!("\"{name}\"")),
            Phrase::Object(object) if self.thing(object).kind == ThingKind::Invalid => Text::of(Hex::of(object)),
            Phrase::Object(object) => self.brief(object),
        }
    }

    /// Why this `+load` has had to wait, if it has.
    fn turn_to_load(&self, class: Class, imp: Imp) -> &'static str {
        let (rt, load) = (self.inspector.rt, self.inspector.rt.known().load);
        let lists = |class: Class| rt.method_lists(self.inspector.isa_link(class)).unwrap_or_default().into_iter();
        let is_own = |list: &MethodList| list.methods.iter().any(|method| method.imp == imp);
        let loads =
            |list: MethodList| list.origin == ListOrigin::Base && list.methods.iter().any(|it| it.selector == load);
        let mut above = self.inspector.ancestry(class).into_iter().skip(1).filter(|&it| !self.inspector.is_system(it));
        if lists(class).any(|list| list.origin.category().is_some() && is_own(&list)) {
            "; categories come after classes"
        } else if above.any(|class| lists(class).any(loads)) {
            "; a subclass comes after its superclass"
        } else {
            ""
        }
    }

    /// `inside` is the scope that it happens in.
    pub fn tell(&self, event: &Event, inside: Option<Kind>) -> (StepKind, Text) {
        let told = self.inspector.threading(event, |object| self.brief(object));
        let told = told
            .or_else(|| self.message(event, inside))
            .or_else(|| self.change(event))
            .or_else(|| self.association(event));
        told.or_else(|| self.lifetime(event))
            .or_else(|| self.count(event, inside))
            .unwrap_or((StepKind::Detail, Text::default()))
    }

    fn message(&self, event: &Event, inside: Option<Kind>) -> Option<(StepKind, Text)> {
        let label = |class, selector| self.inspector.send_label(class, &self.selector(selector));
        let is_own = |class| matches!(inside, Some(Kind::Send { class: own, .. }) if own == class);
        Some(match *event {
            Event::Send { receiver, class, selector, is_super: true } => {
                let (name, class) = (self.selector(selector), self.class(class));
                (StepKind::Send, text!("[super {name}] to {}, starting at {class}", self.brief(receiver)))
            }
            Event::Send { receiver, class, selector, .. }
                if self.inspector.is_metaclass(class) && self.inspector.rt.is_class(receiver) =>
            {
                (StepKind::Send, label(class, selector))
            }
            Event::Send { receiver, class, selector, .. } => {
                (StepKind::Send, text!("{} to {}", label(class, selector), self.brief(receiver)))
            }
            Event::Skipped { receiver, class, path } => {
                let target = if self.inspector.is_metaclass(class) {
                    Text::default()
                } else {
                    text!(" to {}", self.brief(receiver))
                };
                let (message, function) = (label(class, path.selector), path.function);
                (StepKind::Send, text!("{message}{target} is not sent: {function} finds no override"))
            }
            Event::SentToNil { selector } => {
                (StepKind::Miss, text!("{} to nil: nothing runs, and the result is zero", self.selector(selector)))
            }
            Event::Lookup { class, selector } => {
                (StepKind::Send, text!("look up {}, without sending it", label(class, selector)))
            }
            Event::CacheHit { class, bucket, imp, .. } => {
                let failure =
                    if imp == self.inspector.rt.forward_imp() { ", which holds _objc_msgForward" } else { "" };
                (StepKind::Hit, text!("cache hit in {}, bucket {bucket}{failure}", self.class(class)))
            }
            Event::CacheMiss { class, .. } if is_own(class) => {
                (StepKind::Miss, text!("cache miss in {}", self.class(class)))
            }
            Event::CacheMiss { class, .. } => (StepKind::Detail, text!("not in the cache of {}", self.class(class))),
            Event::Searched { class, found: None, .. } => (StepKind::Detail, text!("not in {}", self.class(class))),
            Event::Searched { class, .. } => (StepKind::Hit, text!("found in {}", self.class(class))),
            Event::Dispatch { forwarded: true, .. } => (StepKind::Miss, "call _objc_msgForward".into()),
            Event::Dispatch { imp, .. } => (StepKind::Call, text!("call {}", self.function(imp))),
            Event::Initialize { class } => {
                (StepKind::Change, text!("initialize {}, on its first use", self.inspector.rt.class_name(class)))
            }
            Event::Load { class, imp } => {
                let (function, turn) = (self.function(imp), self.turn_to_load(class, imp));
                (StepKind::Call, text!("call {function} directly, with no message{turn}"))
            }
            Event::Resolve { class, selector, resolver }
                if self.inspector.is_metaclass(class)
                    && resolver == self.inspector.rt.known().resolve_instance_method =>
            {
                let name = self.selector(selector);
                (StepKind::Miss, text!("ask the root class's +resolveInstanceMethod: for {name} too"))
            }
            Event::Resolve { selector, .. } => {
                (StepKind::Miss, text!("ask the resolver for {}", self.selector(selector)))
            }
            Event::Resolved { answer, found, .. } => {
                let outcome =
                    found.map_or("there is still no method".into(), |imp| text!("there is now {}", self.function(imp)));
                let kind = if found.is_some() { StepKind::Hit } else { StepKind::Miss };
                (kind, text!("the resolver said {}; {outcome}", if answer { "YES" } else { "NO" }))
            }
            Event::Step { subject, ref text } => (
                StepKind::Detail,
                text!("{subject}: {}", Text::join(text.phrases().iter().map(|it| self.phrase(it)), "")),
            ),
            _ => return None,
        })
    }

    fn change(&self, event: &Event) -> Option<(StepKind, Text)> {
        let label = |class, selector| self.inspector.send_label(class, &self.selector(selector));
        let text = match *event {
            Event::CacheFill { class, selector, imp, bucket, collisions } => {
                let what = if imp == self.inspector.rt.forward_imp() {
                    text!("_objc_msgForward for {}", self.selector(selector))
                } else {
                    self.selector(selector).into()
                };
                let collided = if collisions > 0 {
                    text!(", after {}", counted(collisions as usize, "collision"))
                } else {
                    Text::default()
                };
                text!("cache {what} in {}, bucket {bucket}{collided}", self.class(class))
            }
            Event::NotCached { class, .. } => {
                return Some((
                    StepKind::Detail,
                    text!("not cached, as {} was not yet initialized", self.inspector.rt.class_name(class)),
                ));
            }
            Event::CacheChanged { class, ref change } => {
                let dropped = self.inspector.cut(&change.dropped, |&selector| self.selector(selector));
                let what = self.inspector.cache_change(change, "was flushed");
                return Some((StepKind::Miss, text!("the cache of {} {what}; dropped: {dropped}", self.class(class))));
            }
            Event::Realize { class } => text!("realize {}", self.class(class)),
            Event::MethodAdded { class, selector, imp } => {
                text!("add {}, with the IMP {}", label(class, selector), self.function(imp))
            }
            Event::MethodChanged { class, selector, old, new } => {
                text!("{} now has the IMP {}, not {}", label(class, selector), self.function(new), self.function(old))
            }
            Event::CategoryAttached { class, ref name } => {
                text!("attach the category {name} to {}", self.class(class))
            }
            Event::ClassChanged { object, old, new } => {
                text!("change the isa of {} from {} to {}", self.brief(object), self.class(old), self.class(new))
            }
            _ => return None,
        };
        Some((StepKind::Change, text))
    }

    fn association(&self, event: &Event) -> Option<(StepKind, Text)> {
        let key_name = |key| self.inspector.key_name(key);
        Some(match *event {
            Event::AssociationSet { object, key, value, policy, .. } => {
                let (key, object, value) = (key_name(key), self.brief(object), self.brief(value));
                (StepKind::Send, text!("associate {value} with {object} under {key}, {}", policy_name(policy)))
            }
            Event::AssociationAcquired { value, policy } => {
                let value = self.brief(value);
                (
                    StepKind::Detail,
                    match policy.owns() {
                        true if policy.copies() => text!("acquire the copy, {value}"),
                        true => text!("acquire {value} by retaining it"),
                        false => text!("acquire nothing: {value} is not retained"),
                    },
                )
            }
            Event::AssociationsLocked => (StepKind::Detail, "lock the association table".into()),
            Event::AssociationsUnlocked => (StepKind::Detail, "unlock".into()),
            Event::AssociationTable { object, created } => (
                StepKind::Change,
                text!("outer table: {} the entry for {}", if created { "make" } else { "erase" }, self.brief(object)),
            ),
            Event::AssociationStored { key, old, new, .. } => (
                StepKind::Change,
                match (old, new) {
                    (_, None) => text!("inner table: erase {}", key_name(key)),
                    (None, Some(_)) => text!("inner table: insert {}", key_name(key)),
                    (Some(_), Some(_)) => text!("inner table: replace {}", key_name(key)),
                },
            ),
            Event::HasAssocSet { object } => {
                (StepKind::Change, text!("set has_assoc in the isa of {}", self.brief(object)))
            }
            Event::AssociationGet { object, key, found, .. } => {
                let value = found.map_or("there is none".into(), |(value, _)| self.brief(value));
                (StepKind::Send, text!("get the association {} of {}: {value}", key_name(key), self.brief(object)))
            }
            Event::AssociationsRemoved { count, .. } => {
                let order = if count > 1 { "; their order is unspecified" } else { "" };
                (StepKind::Change, text!("take {} out of the table{order}", counted(count, "association")))
            }
            Event::AssociationReleased { key, value, policy, .. } => {
                let verb = if policy.owns() { "release" } else { "forget the unretained" };
                (StepKind::Detail, text!("{verb} association {}: {}", key_name(key), self.brief(value)))
            }
            _ => return None,
        })
    }

    fn lifetime(&self, event: &Event) -> Option<(StepKind, Text)> {
        Some(match *event {
            Event::Allocated { object, size, .. } => {
                (StepKind::Change, text!("allocate {}, {size} bytes", self.thing(object).identity()))
            }
            Event::DeallocBegan { object, .. } => (StepKind::Send, text!("dealloc {}", self.thing(object))),
            Event::RootDealloc { slow_path, .. } => match slow_reasons(slow_path) {
                reasons if reasons.is_empty() => (StepKind::Hit, "fast path: nothing to clean up".into()),
                reasons => (StepKind::Miss, text!("slow path, because of {}", reasons.join(", "))),
            },
            Event::CxxDestruct { class, .. } => {
                (StepKind::Call, text!("call {}", self.inspector.send_label(class, ".cxx_destruct")))
            }
            Event::WeakCleared { ref referrers, .. } => {
                let names = self.inspector.cut(referrers, |&location| self.inspector.location_name(location));
                (StepKind::Change, text!("clear its weak references: {names}"))
            }
            Event::SideTableErased => (StepKind::Change, "erase its count from the side table".into()),
            Event::Freed { object, .. } => (StepKind::Free, text!("free {}", Hex::of(object))),
            _ => return None,
        })
    }

    fn count(&self, event: &Event, inside: Option<Kind>) -> Option<(StepKind, Text)> {
        let ivar = |location: Address| match inside {
            Some(Kind::Destruct { object, class }) => self.inspector.ivar_name(class, location - Address::from(object)),
            _ => None,
        };
        let text = match *event {
            Event::Retain { object, count, .. } => text!("retain {}: count {count}", self.brief(object)),
            Event::Release { object, count, .. } if inside == Some(Kind::Drop(object)) && count > 0 => {
                text!("it lives on, with count {count}")
            }
            Event::Release { object, count, .. } => text!("release {}: count {count}", self.brief(object)),
            Event::SideTableTransfer { spilled: true, .. } => {
                "extra_rc is full: half of it moves to the side table".into()
            }
            Event::SideTableTransfer { .. } => "extra_rc is empty: it borrows from the side table".into(),
            Event::Autorelease { object, .. } => text!("autorelease {}", self.brief(object)),
            Event::ReturnClaimed { object, .. } => {
                text!("the caller claims {}, so it skips the pool", self.brief(object))
            }
            Event::StoreStrong { location, old, new, .. } => match ivar(location) {
                Some(ivar) => text!("release ivar {ivar}: {}", self.brief(old)),
                None => text!("store {} in {}", self.brief(new), self.inspector.location_name(location)),
            },
            Event::StoreWeak { location, new, .. } => {
                text!("store {} weakly in {}", self.brief(new), self.inspector.location_name(location))
            }
            Event::WeakDestroyed { location } => match ivar(location) {
                Some(ivar) => text!("unregister the weak ivar {ivar}"),
                None => text!("unregister the weak variable in {}", self.inspector.location_name(location)),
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
