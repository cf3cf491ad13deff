//! Method caches, and where a message would land.

use super::{Bucket, Cache, CacheChange, Hex, Inspector, Lookup, Step, StepKind, Verdict, counted};
use crate::runtime::{self, CacheChangeCause, Class, FlushReason, Id, Imp, NIL, Sel};
use crate::text::{Meaning, Text, text};

impl Inspector<'_, '_> {
    /// `None` if the class's own memory cannot be read.
    pub fn cache(&self, class: Class) -> Option<Cache> {
        let cache = self.rt.cache(class).ok()?;
        let used = (0..).zip(&cache.buckets).filter(|(_, bucket)| **bucket != runtime::Bucket::Empty);
        let buckets = self.cut(used, |(index, bucket)| match *bucket {
            runtime::Bucket::Entry { selector, imp, home } => Bucket {
                index,
                selector: Some(self.rt.selector_name(selector)),
                imp: Hex::of(imp),
                function: Some(self.function(imp)),
                hashes_to: (home != index).then_some(home),
            },
            _ => Bucket { index, selector: None, imp: Hex::of(cache.buckets_address), function: None, hashes_to: None },
        });
        let order = || "buckets follow selector addresses, so their order is unspecified".into();
        let note = self.cache_damage(class).or_else(|| self.damage_above(class));
        let notes = note
            .or_else(|| (cache.occupied > 0).then(order))
            .into_iter()
            .chain(self.skipped_messages(class))
            .chain(self.why_empty(class, &cache))
            .collect();
        Some(Cache {
            class: self.thing(class),
            mask: cache.mask,
            capacity: cache.capacity,
            occupied: cache.occupied,
            limit: cache.limit,
            buckets,
            last_change: cache.last_change.as_ref().map(|change| CacheChange {
                text: self.cache_change(change, "flushed"),
                dropped: self.cut(&change.dropped, |&selector| self.rt.selector_name(selector)),
                place: self.place(change.site),
            }),
            next_miss: self.next_miss(class, &cache),
            notes,
        })
    }

    /// A class is initialized by its first message, so one that is not has plainly had none.
    fn why_empty(&self, class: Class, cache: &runtime::Cache) -> Option<Text> {
        let name = self.rt.class_name(class);
        let is_unexplained =
            cache.occupied == 0 && cache.last_change.is_none() && self.rt.is_initialized(class).ok()?;
        is_unexplained.then(|| match self.is_metaclass(class) {
            true => Text::from_markdown(&format!(
                "a class's first message waits for +initialize, and is not cached; messages to instances are in \
                 `cache {name}`"
            )),
            false => Text::from_markdown(&format!(
                "only messages to instances are cached here; class messages go to `cache +{name}`"
            )),
        })
    }

    /// Why messages that the program wrote are not in the cache.
    fn skipped_messages(&self, class: Class) -> Option<Text> {
        let uncached = self.rt.skipped_selectors(class).into_iter().filter(|&it| self.rt.cached(class, it).is_none());
        let names: Vec<_> = uncached.map(|selector| self.rt.selector_name(selector)).collect();
        (!names.is_empty()).then(|| text!("skipped by a fast path, and so not cached: {}", names.join(", ")))
    }

    /// `flushed` is that verb in the form that the sentence needs.
    pub(super) fn cache_change(&self, change: &runtime::CacheChange, flushed: &str) -> String {
        let name = |selector: &Sel| self.rt.selector_name(*selector);
        let reason = match &change.cause {
            CacheChangeCause::Grew(selector) => {
                return format!(
                    "grew from {} to {} buckets, for {}",
                    change.old_capacity,
                    change.new_capacity,
                    name(selector)
                );
            }
            CacheChangeCause::Flushed(reason) => reason,
        };
        match reason {
            FlushReason::MethodAdded(selector) => format!("{flushed}, as {} was added", name(selector)),
            FlushReason::MethodChanged(selector) => format!("{flushed}, as {} got another IMP", name(selector)),
            FlushReason::Category(category) => format!("{flushed}, as the category {category} was attached"),
            FlushReason::SuperclassChanged => format!("{flushed}, as a superclass changed"),
            FlushReason::Requested => format!("{flushed} on request"),
        }
    }

    fn next_miss(&self, class: Class, cache: &runtime::Cache) -> String {
        let &runtime::Cache { capacity, occupied, limit, next_capacity, .. } = cache;
        match self.rt.is_initialized(class).unwrap_or(false) {
            false => "runs +initialize; nothing is cached until that has finished".into(),
            true if capacity == 0 => format!("allocates {next_capacity} buckets, and fills one"),
            true if occupied < limit => format!("fills a bucket; {} more will fit before it grows", limit - occupied),
            true => format!(
                "grows it to {next_capacity} buckets, and drops the {} here",
                counted(occupied as usize, "entry")
            ),
        }
    }

    /// `-[User run]`, or with `+` if `class` is a metaclass.
    pub(super) fn send_label(&self, class: Class, selector: &str) -> Text {
        let name = super::names::plain_class_name(self.rt.class_name(class));
        Meaning::Method.tag(format!("{}[{name} {selector}]", if self.is_metaclass(class) { '+' } else { '-' }))
    }

    /// Walks as `lookUpImpOrForward` would.
    pub fn lookup(&self, receiver: Id, name: &str) -> Lookup {
        let class = self.rt.peek_class(receiver).unwrap_or(Class::NIL);
        let mut steps = Vec::new();
        let mut say = |depth, kind, text| steps.push(Step::new(depth, kind, text));
        let mut found = None;
        if class.is_nil() {
            let is_nil = receiver == NIL;
            say(
                0,
                StepKind::Miss,
                if is_nil {
                    "a message to nil does nothing, and gives zero".into()
                } else {
                    self.why_no_class(receiver)
                },
            );
        } else {
            say(0, StepKind::Send, text!("{} to {}", self.send_label(class, name), self.thing(receiver)));
            found = self.walk(class, self.rt.find_selector(name), &mut |kind, text| say(1, kind, text));
            match found {
                Some(imp) => say(1, StepKind::Call, text!("would call {}", self.function(imp))),
                None if let Some(damage) = self.damage_above(class) => say(1, StepKind::Miss, damage),
                None => {
                    self.last_chances(class).into_iter().for_each(|text| say(1, StepKind::Miss, text));
                    self.advice(receiver, class, name).into_iter().for_each(|text| say(1, StepKind::Detail, text));
                }
            }
        }
        let function = found.map(|imp| self.function(imp));
        Lookup { object: self.thing(receiver), selector: name.into(), steps: self.cut(steps, |step| step), function }
    }

    fn walk(&self, start: Class, selector: Option<Sel>, say: &mut dyn FnMut(StepKind, Text)) -> Option<Imp> {
        for class in self.ancestry(start) {
            let label = self.class_label(class);
            if let Some((imp, bucket)) = selector.and_then(|selector| self.rt.cached(class, selector)) {
                let is_forward = imp == self.rt.forward_imp();
                let failure = if is_forward { ", which holds _objc_msgForward" } else { "" };
                say(StepKind::Hit, text!("cache hit in {label}, bucket {bucket}{failure}"));
                return Some(imp).filter(|_| !is_forward);
            }
            if class == start && !self.rt.is_initialized(class).unwrap_or(true) {
                say(
                    StepKind::Change,
                    text!("{} is not initialized, so +initialize would run first", self.rt.class_name(class)),
                );
            }
            let lists = self.rt.method_lists(class).unwrap_or_default();
            let methods = lists.iter().flat_map(|list| list.methods.iter().map(move |method| (list, method)));
            let mut methods = methods.filter(|(_, method)| Some(method.selector) == selector);
            let Some((list, method)) = methods.next() else {
                say(StepKind::Detail, text!("{label}: not in its cache or its methods"));
                continue;
            };
            let category = list.origin.category().map(|name| text!(", from the category {name}")).unwrap_or_default();
            say(StepKind::Hit, text!("{label}: found in its methods{category}"));
            if let Some(original) = self.rt.original_imp(method) {
                say(StepKind::Change, text!("swizzled: it was {}", self.function(original)));
            }
            methods.for_each(|(_, hidden)| say(StepKind::Miss, text!("shadows {}", self.function(hidden.imp))));
            return Some(method.imp);
        }
        None
    }

    /// What would be tried once no method is found.
    fn last_chances(&self, class: Class) -> Vec<Text> {
        let (resolver, metaclass) = match self.is_metaclass(class) {
            true => ("resolveClassMethod:", class),
            false => ("resolveInstanceMethod:", self.isa_link(class)),
        };
        let stages = [(metaclass, resolver), (class, "forwardingTargetForSelector:"), (class, "forwardInvocation:")];
        let overridden = |(class, name): (Class, &str)| {
            let (owner, method) = self.rt.find_method(class, self.rt.find_selector(name)?).ok()??;
            let is_default = self.machine.native_at(method.imp).is_some()
                && self.ancestry(self.rt.nonmeta_class(owner).ok()?).len() == 1;
            (!is_default).then(|| text!("{} would have its chance", self.function(method.imp)))
        };
        let chances: Vec<_> = stages.into_iter().filter_map(overridden).collect();
        if chances.is_empty() {
            vec!["no resolver or forwarding would take it: unrecognized selector".into()]
        } else {
            chances
        }
    }

    /// Whether `class`'s own cache has the selector.
    pub fn is_cached(&self, class: Class, name: &str) -> Verdict {
        let found = self.rt.find_selector(name).and_then(|selector| self.rt.cached(class, selector));
        let place = found.map_or("not in".into(), |(_, bucket)| format!("in bucket {bucket} of"));
        let is_skipped = self.rt.find_selector(name).is_some_and(|it| self.rt.skipped_selectors(class).contains(&it));
        let why = if found.is_none() && is_skipped { ", as a fast path skipped the message" } else { "" };
        let fact = format!("{name} is {place} the cache of {}{why}", self.class_label(class));
        Verdict { holds: found.is_some(), fact }
    }
}
