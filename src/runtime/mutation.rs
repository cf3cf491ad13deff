//! Changing a class while the program runs. Each change flushes the caches that objc4 flushes for it.

use super::class::SUPERCLASS;
use super::lists::{FIXED_UP, ListKind, METHOD_IMP, METHOD_SIZE, PROPERTY_SIZE, list_header};
use super::{
    Address, Class, Event, Flow, FlushReason, Imp, ListOrigin, Method, Runtime, Sel, Topic, Trap, Word, words,
};

impl Runtime {
    /// `class_addMethod`: false if the class itself, with its categories, has the selector.
    pub fn add_method(&self, class: Class, selector: Sel, imp: Imp, types: &str) -> Flow<bool> {
        let _lock = self.runtime_lock.lock();
        self.realize(class)?;
        if let Some(existing) = self.own_method(class, selector)? {
            self.refuse("class_addMethod", "NO, as the class itself has the selector");
            // objc4 answers by whether it found an IMP, though it adds nothing.
            return Ok(existing.imp.is_null());
        }
        let list = words![list_header(METHOD_SIZE | FIXED_UP, 1), selector, self.new_text(types)?, imp];
        self.add_list(class, ListKind::Methods, &list)?;
        self.emit_here(Topic::Messages, || Event::MethodAdded { class, selector, imp });
        self.note_override(class, selector)?;
        self.flush_for_method(class, None, &FlushReason::MethodAdded(selector)).map(|()| true)
    }

    /// Adds a method that the system's class is taken to have had all along, so there is no event and nothing to flush.
    pub fn supply_method(&self, class: Class, selector: Sel, imp: Imp, types: &str) -> Flow<()> {
        let _lock = self.runtime_lock.lock();
        let list = words![list_header(METHOD_SIZE | FIXED_UP, 1), selector, self.new_text(types)?, imp];
        self.attach_list(class, ListKind::Methods, self.new_words(&list)?)
    }

    /// `class_replaceMethod`: gives the old IMP, or 0 if the method had to be added.
    pub fn replace_method(&self, class: Class, selector: Sel, imp: Imp, types: &str) -> Flow<Imp> {
        let _lock = self.runtime_lock.lock();
        self.realize(class)?;
        let Some(method) = self.own_method(class, selector)? else {
            return self.add_method(class, selector, imp, types).map(|_| Imp::NULL);
        };
        if imp.is_null() {
            return Ok(Imp::NULL);
        }
        self.store_imp(class, &method, imp)?;
        self.flush_for_method(class, Some(&[(selector, method.imp)]), &FlushReason::MethodChanged(selector))?;
        Ok(method.imp)
    }

    /// `method_setImplementation`: gives the old IMP.
    pub fn set_implementation(&self, method: Address, imp: Imp) -> Flow<Imp> {
        let _lock = self.runtime_lock.lock();
        let method = self.method(method)?;
        self.swizzle(&method, imp)?;
        self.flush_everywhere(Some(&[(method.selector, method.imp)]), &FlushReason::MethodChanged(method.selector))?;
        Ok(method.imp)
    }

    pub fn exchange_implementations(&self, first: Address, second: Address) -> Flow<()> {
        let _lock = self.runtime_lock.lock();
        let (first, second) = (self.method(first)?, self.method(second)?);
        self.swizzle(&first, second.imp)?;
        self.swizzle(&second, first.imp)?;
        let stale = [(first.selector, first.imp), (second.selector, second.imp)];
        self.flush_everywhere(Some(&stale), &FlushReason::MethodChanged(first.selector))
    }

    /// A `Method` does not know its class, so the class comes from how the program got hold of it.
    fn swizzle(&self, method: &Method, imp: Imp) -> Flow<()> {
        let (asked, owner) = self.classes.read().handed_out.get(&method.address).copied().unwrap_or_default();
        if asked != owner {
            self.trap(Trap::SwizzledInherited { asked, owner, selector: method.selector });
        }
        self.store_imp(owner, method, imp)
    }

    fn store_imp(&self, class: Class, method: &Method, imp: Imp) -> Flow<()> {
        self.memory.store_word(method.address + METHOD_IMP, imp)?;
        self.classes.write().original_imps.entry(method.address).or_insert(method.imp);
        self.emit_here(Topic::Messages, || Event::MethodChanged {
            class,
            selector: method.selector,
            old: method.imp,
            new: imp,
        });
        self.note_swizzle(method.address, method.selector)
    }

    /// `class_copyMethodList`: the class's own, front to back, shadowed ones included.
    pub fn hand_out_methods(&self, class: Class) -> Flow<Vec<Address>> {
        self.realize(class)?;
        let methods: Vec<_> =
            self.method_lists(class)?.iter().flat_map(|list| &list.methods).map(|it| it.address).collect();
        self.classes.write().handed_out.extend(methods.iter().map(|&method| (method, (class, class))));
        Ok(methods)
    }

    /// `class_addProperty`, or with `replace` `class_replaceProperty`. An inherited property counts as present.
    pub fn add_property(&self, class: Class, name: &str, attributes: &str, replace: bool) -> Flow<bool> {
        let _lock = self.runtime_lock.lock();
        self.realize(class)?;
        match self.find_property(class, name)? {
            Some(_) if !replace => return Ok(false),
            Some(property) => self.memory.store_word(property.address + 8, self.new_text(attributes)?)?,
            None => {
                let list = words![list_header(PROPERTY_SIZE, 1), self.new_text(name)?, self.new_text(attributes)?];
                self.add_list(class, ListKind::Properties, &list)?;
            }
        }
        Ok(true)
    }

    /// `class_addProtocol`: false if the class itself conforms already.
    pub fn add_protocol(&self, class: Class, protocol: Address) -> Flow<bool> {
        let _lock = self.runtime_lock.lock();
        self.realize(class)?;
        if self.class_conforms(class, protocol)? {
            return Ok(false);
        }
        self.add_list(class, ListKind::Protocols, &words![1, protocol]).map(|()| true)
    }

    fn add_list(&self, class: Class, kind: ListKind, words: &[Word]) -> Flow<()> {
        let list = self.new_words(words)?;
        self.classes.write().list_origins.insert(list, ListOrigin::Added);
        self.attach_list(class, kind, list)
    }

    /// `class_setSuperclass`: gives the old superclass.
    pub fn set_superclass(&self, class: Class, superclass: Class) -> Flow<Class> {
        let _lock = self.runtime_lock.lock();
        self.realize(class)?;
        self.realize(superclass)?;
        // objc4 would tie the loop and die of it in the flush. Refusing leaves the session with classes that work.
        if self.inherits_from(superclass, class)? {
            return Err(super::class::corrupt_class_list());
        }
        self.check_depth_below(superclass)?;
        let old = self.superclass(class)?;
        for (side, superclass) in [(class, superclass), (self.class_of(class)?, self.class_of(superclass)?)] {
            self.remove_subclass(side)?;
            self.memory.store_word(side + SUPERCLASS, superclass)?;
            self.add_subclass(side)?;
            self.note_new_superclass(side)?;
        }
        self.flush_both_sides(class, &FlushReason::SuperclassChanged).map(|()| old)
    }
}
