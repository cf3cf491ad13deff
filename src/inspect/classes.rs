//! How classes stand to each other: the isa chain and the class tree.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{ClassLinks, ClassRow, Cut, Hex, Inspector, Isa, IsaLevel, LiveObject, ThingKind};
use crate::library::key_value;
use crate::runtime::{Address, Class, Id};
use crate::text::{Text, text};

impl Inspector<'_, '_> {
    pub fn isa(&self, object: Id) -> Isa {
        let subject = self.thing(object);
        let start = self.class_for(object).unwrap_or(Class::NIL);
        let chain = self.ancestry(self.rt.nonmeta_class(start).unwrap_or(Class::NIL));
        let (isa, superclass) = (|class: Class| self.isa_link(class), |class| self.superclass_link(class));
        let links = |class| ClassLinks {
            object: self.thing(class),
            isa: self.thing(isa(class)),
            superclass: self.thing(superclass(class)),
        };
        let root = chain.last().copied().unwrap_or(Class::NIL);
        let is_regular = |&class: &Class| {
            let above = if class == root { root } else { isa(superclass(class)) };
            self.rt.nonmeta_class(isa(class)).is_ok_and(|own| own == class && own != isa(class))
                && isa(isa(class)) == isa(root)
                && superclass(isa(class)) == above
        };
        let regular = !root.is_nil() && superclass(root) == Class::NIL && chain.iter().all(is_regular);
        let mut notes = Vec::new();
        if chain.is_empty() {
            notes.push(self.why_no_class(object));
        } else if !regular {
            let vague = || "these are not the links that the runtime made: something has overwritten one".into();
            notes.push(self.damage_above(start).unwrap_or_else(vague));
        }
        if subject.kind == ThingKind::Tagged {
            notes.push("a tagged pointer has no isa word: its tag picks the class".into());
        }
        notes.extend(self.class_override(object, start));
        notes.extend(self.observers_note(object));
        let levels = self.cut(chain, |class| IsaLevel { class: links(class), metaclass: links(isa(class)) });
        Isa { object: subject, levels, regular, notes }
    }

    pub fn isa_link(&self, object: impl Into<Address>) -> Class {
        self.rt.class_of(object.into().as_object()).unwrap_or(Class::NIL)
    }

    pub(super) fn superclass_link(&self, class: Class) -> Class {
        self.rt.superclass(class).unwrap_or(Class::NIL)
    }

    pub fn why_no_class(&self, object: Id) -> Text {
        let thing = self.thing(object);
        match (thing.kind, self.word(object.into())) {
            (ThingKind::Nil, _) => "nil is no object, and has no class".into(),
            (ThingKind::Freed, _) => {
                let at = self.rt.memory.freed(object).and_then(|freed| self.place(freed.site));
                text!("{thing} is gone{}", at.map(|place| text!(": it was freed at {place}")).unwrap_or_default())
            }
            (_, Some(isa)) => {
                text!("the first word at {} is {}, which leads to no class", Hex::of(object), Hex::of(isa))
            }
            (_, None) => text!("there is no object at {}", Hex::of(object)),
        }
    }

    /// `-class` can hide the real class, as KVO's subclasses do.
    fn class_override(&self, object: Id, class: Class) -> Option<Text> {
        let (owner, method) = self.rt.find_method(class, self.rt.known().class).ok()??;
        (object != class.into() && self.superclass_link(owner) != Class::NIL).then(|| {
            let (name, real) = (self.thing(object).variable.unwrap_or_else(|| "it".into()), self.class_label(class));
            let (function, above) = (self.function(method.imp), self.class_label(self.superclass_link(owner)));
            text!("object_getClass({name}) is {real}, but [{name} class] runs {function}, and may name another, such as {above}")
        })
    }

    fn observers_note(&self, object: Id) -> Option<Text> {
        let own = key_value::observances(self.machine).into_iter().filter(|it| it.object == object);
        let observers = self.cut(own, |it| text!("{} for {}", self.thing(it.observer).brief(), it.path));
        (observers.total() > 0).then(|| text!("KVO tells {observers}; it does not retain an observer"))
    }

    /// Live instances and heap blocks, oldest first.
    pub(super) fn live_objects(&self) -> impl Iterator<Item = Id> {
        self.rt.memory.allocations().filter(|it| it.kind.is_object()).map(|it| it.address.as_object())
    }

    pub fn objects(&self, of: Option<Class>) -> Cut<LiveObject> {
        let mut inherits = FxHashMap::default();
        let wanted = |&object: &Id| {
            let class = self.isa_link(object);
            of.is_none_or(|of| *inherits.entry(class).or_insert_with(|| self.ancestry(class).contains(&of)))
        };
        let row = |object: Id| LiveObject {
            object: self.thing(object),
            retain_count: self.retain_count(object.into()),
            made_at: self.made_at(object),
        };
        if of.is_some() {
            return self.cut(self.live_objects().filter(wanted), row);
        }
        let count = self.rt.memory.live_object_count();
        let items: Vec<_> = self.live_objects().take(self.limit.min(count)).map(row).collect();
        Cut { omitted: count - items.len(), items }
    }

    /// The user's classes, those that the user has added to, and their ancestors: in preorder, each with its depth.
    pub(super) fn class_tree(&self, also: &[Class]) -> Vec<(usize, Class)> {
        let all = self.rt.classes();
        let is_wanted =
            |&class: &Class| self.shows_all() || !self.is_system(class) || !self.categories(class).is_empty();
        let mut shown = FxHashSet::default();
        for mut class in all.iter().copied().filter(is_wanted).chain(also.iter().copied()).chain(all.first().copied()) {
            while self.rt.is_class(class) && shown.insert(class) {
                class = self.superclass_link(class);
            }
        }
        let mut subclasses = FxHashMap::<Class, Vec<Class>>::default();
        for &class in all.iter().filter(|class| shown.contains(class)) {
            let superclass = Some(self.superclass_link(class)).filter(|above| shown.contains(above));
            subclasses.entry(superclass.unwrap_or(Class::NIL)).or_default().push(class);
        }
        let mut below =
            |class, depth| subclasses.remove(&class).into_iter().flatten().rev().map(move |class| (depth, class));
        let (mut pending, mut tree): (Vec<_>, _) = (below(Class::NIL, 0).collect(), Vec::new());
        while let Some((depth, class)) = pending.pop() {
            tree.push((depth, class));
            shown.remove(&class);
            pending.extend(below(class, depth + 1));
        }
        // Those whose superclasses have been made to loop.
        tree.extend(all.iter().filter(|class| shown.contains(class)).map(|&class| (0, class)));
        tree
    }

    fn categories(&self, class: Class) -> Vec<String> {
        let sides = [class, self.isa_link(class)];
        let methods =
            sides.iter().flat_map(|&side| self.rt.method_lists(side).unwrap_or_default()).map(|list| list.origin);
        let properties = self.rt.properties(class).unwrap_or_default().into_iter().map(|(origin, _)| origin);
        let names = methods.chain(properties).filter_map(|origin| origin.category().map(str::to_string));
        names.collect::<indexmap::IndexSet<_>>().into_iter().rev().collect()
    }

    pub fn classes(&self) -> Cut<ClassRow> {
        let mut instances = FxHashMap::<Class, usize>::default();
        self.live_objects().for_each(|object| *instances.entry(self.isa_link(object)).or_default() += 1);
        self.cut(self.class_tree(&[]), |(depth, class)| ClassRow {
            depth,
            class: self.thing(class),
            library: self.is_system(class),
            realized: self.rt.is_realized(class).unwrap_or(false),
            initialized: self.rt.is_initialized(class).unwrap_or(false),
            instance_count: instances.get(&class).copied().unwrap_or(0),
            categories: self.categories(class),
        })
    }
}
