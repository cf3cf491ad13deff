//! A fault's history: what led up to it, and what to do about it.

use indexmap::IndexSet;

use super::encoding::Attributes;
use super::references::{Link, Strength, Via};
use super::{Explanation, Inspector, ThingKind};
use crate::did_you_mean;
use crate::library::index::index;
use crate::runtime::{Class, Fault, FreeCause, Id, Property, Unrecognized, UseAfterFree};
use crate::span::Span;
use crate::text::{Text, text};

/// How many dangling pointers, and how many near misses, are named.
const NAMED: usize = 3;

impl Inspector<'_, '_> {
    pub fn explain(&self, fault: &Fault) -> Explanation {
        match fault {
            Fault::UseAfterFree(fault) => self.use_after_free(fault),
            Fault::Unrecognized(message) => self.unrecognized(message),
            // Foundation turns an unrecognized selector into an exception, whose reason has the same text.
            Fault::Fatal(text) => {
                let message = self.rt.last_unrecognized().filter(|message| text.contains(&message.text));
                message.map_or_else(|| self.damage_note(), |message| self.unrecognized(&message))
            }
            Fault::Undefined(_) => self.damage_note(),
            _ => Explanation::default(),
        }
    }

    fn damage_note(&self) -> Explanation {
        Explanation { notes: self.any_damage().into_iter().map(String::from).collect(), ..Explanation::default() }
    }

    fn use_after_free(&self, fault: &UseAfterFree) -> Explanation {
        let Some(freed) = fault.freed else {
            return Explanation {
                notes: vec!["it was freed too long ago for its history to be kept".into()],
                ..Explanation::default()
            };
        };
        let how = match freed.cause {
            FreeCause::Explicit => "freed here".into(),
            FreeCause::LastRelease => "its last release was here".into(),
            FreeCause::PoolDrained => "freed here, when the autorelease pool drained".into(),
            FreeCause::OwnerDied { owner, class } => {
                format!("freed here, with its last owner, {}", self.thing_of_class(owner, class).identity())
            }
        };
        let labels = [(freed.allocation.site, "allocated here".into()), (freed.site, how)];
        let labels = labels.into_iter().filter(|(site, _)| *site != Span::default());
        let heap = self.heap();
        let dangling: Vec<_> =
            heap.others.iter().filter(|(_, link)| link.target == freed.allocation.address).take(NAMED).collect();
        let note = |(from, link): &&(usize, Link)| {
            format!("{} still points at it: {}", self.describe_link(&heap, *from, link), why_dangling(link))
        };
        let help =
            dangling.first().filter(|_| !freed.class.is_nil()).and_then(|(_, link)| match (link.via, link.strength) {
                (Via::Association, Strength::Unretained) => Some("use a RETAIN policy, or a box with a __weak ivar"),
                (_, Strength::Unretained) => {
                    Some("a weak reference would have become nil; a strong one would have kept it alive")
                }
                _ => None,
            });
        Explanation {
            labels: labels.collect(),
            notes: dangling.iter().map(note).collect(),
            help: help.map(str::to_string),
        }
    }

    fn unrecognized(&self, message: &Unrecognized) -> Explanation {
        let (chain, name) = (self.ancestry(message.class), self.rt.selector_name(message.selector));
        let searched = self.cut(&chain, |&class| self.class_label(class));
        let help = self.advice(message.receiver, message.class, &name).map(String::from);
        Explanation {
            labels: Vec::new(),
            notes: vec![format!("searched {searched}; no resolver or forwarding took it")],
            help,
        }
    }

    /// What to do about a selector that `class`, where the lookup for `receiver` began, does not have.
    pub(super) fn advice(&self, receiver: Id, class: Class, selector: &str) -> Option<Text> {
        let chain = self.ancestry(class);
        (self.missing_accessor(&chain, selector))
            .or_else(|| self.copied_by_property(receiver, selector))
            .map(|advice| Text::from_markdown(&advice))
            .or_else(|| self.wrong_side(receiver, class, selector))
            .or_else(|| self.near_misses(&chain, selector).map(|advice| Text::from_markdown(&advice)))
    }

    fn missing_accessor(&self, chain: &[Class], selector: &str) -> Option<String> {
        let own = |&class: &Class| self.rt.properties(class).unwrap_or_default().into_iter().map(move |it| (class, it));
        chain.iter().flat_map(own).find_map(|(class, (origin, property))| {
            let (attributes, name) = (Attributes::parse(&property.attributes), &property.name);
            let is_setter = attributes.get('S').map_or_else(|| selector.eq_ignore_ascii_case(&format!("set{name}:")), |it| it == selector);
            if !is_setter && attributes.get('G').unwrap_or(name) != selector {
                return None;
            }
            let class = self.rt.class_name(class);
            Some(match origin.category() {
                _ if is_setter && attributes.get('R').is_some() => format!("the property {name} is readonly, so it has no setter"),
                _ if attributes.get('D').is_some() => format!("the property {name} is @dynamic, so its accessors are yours to add"),
                Some(category) => format!(
                    "{name} is a property of the category {class} ({category}), and a category gets no ivar and no accessors. \
                     Write them with objc_getAssociatedObject and objc_setAssociatedObject, or let \
                     `category {class} ({category}) {{ @property {}; }}` write them",
                    attributes.declaration(name, false),
                ),
                None => format!("the property {name} has no accessors: @synthesize it"),
            })
        })
    }

    /// A `copy` property keeps an immutable copy, whatever its type says, so a mutating message to it fails.
    fn copied_by_property(&self, receiver: Id, selector: &str) -> Option<String> {
        let classes = index().selectors.get(selector)?;
        let immutable = |class: &&str| class.replace("Mutable", "");
        let mutable = classes.iter().find(|class| {
            class.contains("Mutable") && self.has_library_ancestor(self.isa_link(receiver), &immutable(class))
        })?;
        let copies = |property: &Property| Attributes::parse(&property.attributes).get('C').is_some();
        let heap = self.heap();
        let owning = heap.owning.iter().zip(&heap.graph.ends).map(|(link, (from, _))| (*from, link));
        let links = owning.chain(heap.others.iter().map(|(from, link)| (*from, link)));
        let what = links.filter(|(_, link)| link.target == receiver.into()).find_map(|(from, link)| {
            let holder = heap.nodes[from];
            if link.via == Via::Association {
                let mut associations = self.rt.associations_of(holder.as_object())?.into_iter();
                let is_copy = associations.any(|it| it.value == receiver && it.policy.copies());
                return is_copy.then(|| format!("the association {} has a `copy` policy", link.label));
            }
            let ancestry = self.ancestry(self.rt.peek_class(holder.as_object()).filter(|_| link.via == Via::Ivar)?);
            let property = ancestry.into_iter().find_map(|class| self.backed_properties(class).remove(&*link.label));
            property.filter(copies).map(|property| format!("the property {} is `copy`", property.name))
        })?;
        Some(format!("{what}, so it holds an immutable copy of an {mutable}: make it `strong`, or use -mutableCopy"))
    }

    fn wrong_side(&self, receiver: Id, class: Class, selector: &str) -> Option<Text> {
        let to_class = self.is_metaclass(class);
        let other = if to_class { receiver } else { self.isa_link(class).into() };
        let (_, method) = self.rt.find_method(other.as_class(), self.rt.find_selector(selector)?).ok()??;
        let advice = if self.is_metaclass(receiver.as_class()) {
            "a class method, which this metaclass holds: send it to the class, with no +"
        } else if to_class {
            "an instance method: send it to an instance"
        } else {
            "a class method: send it to the class"
        };
        Some(text!("{} is {advice}", self.function(method.imp)))
    }

    fn near_misses(&self, chain: &[Class], selector: &str) -> Option<String> {
        let lists = chain.iter().flat_map(|&class| self.rt.method_lists(class).unwrap_or_default());
        let names = lists.flat_map(|list| list.methods).map(|method| self.rt.selector_name(method.selector));
        let names: Vec<_> = names.collect();
        let lacks_keywords = |name: &&String| {
            name.strip_prefix(selector).is_some_and(|rest| rest.starts_with(':') || selector.ends_with(':'))
        };
        let near = did_you_mean::ranked(selector, &names).into_iter().chain(names.iter().filter(lacks_keywords));
        let near: IndexSet<_> = near.collect();
        let near: Vec<_> = near.iter().take(NAMED).map(|name| format!("`{name}`")).collect();
        (!near.is_empty()).then(|| format!("did you mean {}?", near.join(" or ")))
    }

    /// Whether it is a live object, and if so what owns it.
    pub fn is_alive(&self, object: Id) -> bool {
        !matches!(self.thing(object).kind, ThingKind::Nil | ThingKind::Freed | ThingKind::Invalid)
    }

    /// Who owns it, or why nothing does.
    pub fn state_of_life(&self, object: Id) -> String {
        self.why_never_freed(object).map(String::from).unwrap_or_else(|| {
            let owners = self.owners(object).owners.items;
            format!("{} is alive: {}", self.thing(object), self.cut(owners, |owner| owner.holder))
        })
    }
}

fn why_dangling(link: &Link) -> &'static str {
    match (link.via, link.strength) {
        (_, Strength::Strong) => {
            "it is a strong reference, so the object was released once too often, or freed by force"
        }
        (Via::Association, _) => "OBJC_ASSOCIATION_ASSIGN neither retains nor becomes nil",
        (_, Strength::Manual) => "nothing sets such a pointer to nil",
        _ => "an unretained (assign) reference neither owns nor becomes nil",
    }
}
