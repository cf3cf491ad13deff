//! Lays compiled classes and categories out in memory, as an image on disk has them. Nothing here realizes a class.

use super::class::{CLASS_SIZE, RW_LOADED, ro};
use super::class_table::CategoryLists;
use super::image::{CategoryImage, ClassImage, IvarImage, Members, MethodImage, PropertyImage, RO_EXCEPTION, RO_META};
use super::list_index::Key;
use super::lists::{FIXED_UP, IVAR_SIZE, ListKind, METHOD_SIZE, PROPERTY_SIZE, list_header};
use super::memory::{SYSTEM_CLASSES, Window};
use super::{Address, Class, ClassOrigin, Fault, Flow, Imp, ListOrigin, Runtime, Trap, Word, WordValue, words};

/// An odd number of pages, so that neighbours do not compete for one slot of the page map.
const SYSTEM_CLASS_ROOM: u64 = 0x2_1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Placement {
    User,
    /// Its addresses are fixed by this number, so loading it moves nothing else.
    System(u32),
}

/// Writes one class, category or protocol.
pub(super) struct Writer<'a> {
    rt: &'a Runtime,
    window: Option<Window>,
}

impl<'a> Writer<'a> {
    pub fn new(rt: &'a Runtime, placement: Placement, base: Address, room: u64) -> Self {
        let window = match placement {
            Placement::User => None,
            Placement::System(number) => Some(Window::new(base + u64::from(number) * room, room)),
        };
        Self { rt, window }
    }

    pub fn reserve(&mut self, size: u64) -> Flow<Address> {
        self.rt.memory.static_in(self.window.as_mut(), size)
    }

    pub fn words(&mut self, words: &[impl WordValue]) -> Flow<Address> {
        let address = self.reserve(words.len() as u64 * 8)?;
        self.rt.memory.store_words(address, words).map(|()| address)
    }

    pub fn text(&mut self, text: impl AsRef<[u8]>) -> Flow<Address> {
        self.rt.memory.constant_in(self.window.as_mut(), &[text.as_ref(), &[0]].concat())
    }

    fn layout(&mut self, nibbles: &[u8]) -> Flow<Address> {
        if nibbles.is_empty() { Ok(Address::NULL) } else { self.text(nibbles) }
    }

    fn list<const N: usize>(&mut self, header: Word, entries: &[[Word; N]]) -> Flow<Address> {
        if entries.is_empty() { Ok(Address::NULL) } else { self.words(&[&[header], entries.as_flattened()].concat()) }
    }

    pub fn methods<Code>(&mut self, methods: &[MethodImage<Code>], imp: impl Fn(&Code) -> Imp) -> Flow<Address> {
        let entry = |method: &MethodImage<Code>| {
            Ok(words![self.rt.selector(&method.selector)?, self.text(&method.types)?, imp(&method.code)])
        };
        let mut entries = methods.iter().map(entry).collect::<Flow<Vec<_>>>()?;
        // The system's lists are sorted when its shared cache is built.
        if self.rt.profile.keeps_written_method_order && self.window.is_none() {
            return self.list(list_header(METHOD_SIZE, entries.len()), &entries);
        }
        entries.sort_by_key(|[selector, ..]| *selector);
        self.list(list_header(METHOD_SIZE | FIXED_UP, entries.len()), &entries)
    }

    pub fn properties(&mut self, properties: &[PropertyImage]) -> Flow<Address> {
        let entry = |property: &PropertyImage| Ok(words![self.text(&property.name)?, self.text(&property.attributes)?]);
        let entries = properties.iter().map(entry).collect::<Flow<Vec<_>>>()?;
        self.list(list_header(PROPERTY_SIZE, entries.len()), &entries)
    }

    pub fn protocols(&mut self, names: &[String]) -> Flow<Address> {
        let missing = |name| Fault::Undefined(format!("the protocol {name} is adopted, but is not defined"));
        let entry = |name: &String| Ok(words![self.rt.find_protocol(name).ok_or_else(|| missing(name.clone()))?]);
        let entries = names.iter().map(entry).collect::<Flow<Vec<_>>>()?;
        self.list(entries.len() as Word, &entries)
    }

    fn ivars(&mut self, ivars: &[IvarImage]) -> Flow<Address> {
        let entry = |ivar: &IvarImage| {
            let offset = if ivar.offset_variable.is_null() { self.reserve(8)? } else { ivar.offset_variable };
            self.rt.memory.store_word(offset, ivar.offset)?;
            let shape = Word::from(ivar.size) << 32 | Word::from(ivar.alignment.max(1).ilog2());
            Ok(words![offset, self.text(&ivar.name)?, self.text(&ivar.types)?, shape])
        };
        let entries = ivars.iter().map(entry).collect::<Flow<Vec<_>>>()?;
        self.list(list_header(IVAR_SIZE, entries.len()), &entries)
    }

    /// The `class_ro_t` of the class, and of its metaclass.
    fn class_data(&mut self, image: &ClassImage) -> Flow<[Address; 2]> {
        let members = &image.members;
        let (name, protocols) = (self.text(&image.name)?, self.protocols(&members.protocols)?);
        let class: [Word; ro::SIZE as usize / 8] = words![
            Word::from(image.instance_start) << 32 | Word::from(image.flags),
            image.instance_size,
            self.layout(&image.ivar_layout)?,
            name,
            self.methods(&members.instance_methods, |imp| *imp)?,
            protocols,
            self.ivars(&image.ivars)?,
            self.layout(&image.weak_ivar_layout)?,
            self.properties(&members.instance_properties)?,
        ];
        let (methods, properties) =
            (self.methods(&members.class_methods, |imp| *imp)?, self.properties(&members.class_properties)?);
        let meta = words![
            CLASS_SIZE << 32 | Word::from(image.flags & !RO_EXCEPTION | RO_META),
            CLASS_SIZE,
            0,
            name,
            methods,
            protocols,
            0,
            0,
            properties,
        ];
        Ok([self.words(&class)?, self.words(&meta)?])
    }
}

impl Runtime {
    /// `superclass` is nil for a root. A user's class takes its name over from any that had it.
    pub fn load_class(&self, image: &ClassImage, superclass: Class, placement: Placement) -> Flow<Class> {
        let _lock = self.runtime_lock.lock();
        let mut writer = Writer::new(self, placement, SYSTEM_CLASSES, SYSTEM_CLASS_ROOM);
        let (metaclass, class) = (writer.reserve(CLASS_SIZE)?.as_class(), writer.reserve(CLASS_SIZE)?.as_class());
        self.write_class_pair(class, metaclass, superclass, writer.class_data(image)?)?;
        let table = &mut *self.classes.write();
        let is_user = placement == Placement::User;
        table.add_pair(class, metaclass, if is_user { ClassOrigin::Compiled } else { ClassOrigin::System });
        if is_user || !table.by_name.contains_key(&image.name) {
            table.by_name.insert(image.name.clone(), class);
        }
        if !is_user && image.name == "NSObject" {
            self.ns_object.store(class.0, std::sync::atomic::Ordering::Relaxed);
        }
        if !is_user && image.name == "Protocol" {
            table.protocol_class = class;
            table.protocols.values().try_for_each(|&protocol| self.memory.store_word(protocol, class))?;
        }
        Ok(class)
    }

    /// Fills in two `objc_class` structures, with the isa and superclass links that make the well-known diagram.
    pub(super) fn write_class_pair(
        &self,
        class: Class,
        metaclass: Class,
        superclass: Class,
        data: [Address; 2],
    ) -> Flow<()> {
        let (root_metaclass, super_metaclass) = match self.class_of(superclass)? {
            Class::NIL => (metaclass, class),
            super_metaclass => (self.class_of(super_metaclass)?, super_metaclass),
        };
        self.memory.store_words(class.into(), &words![metaclass, superclass, self.empty_cache, 0, data[0]])?;
        self.memory
            .store_words(metaclass.into(), &words![root_metaclass, super_metaclass, self.empty_cache, 0, data[1]])
    }

    /// Attaches at once to a realized class, and otherwise when the class is realized.
    pub fn load_category(&self, class: Class, image: &CategoryImage) -> Flow<()> {
        let _lock = self.runtime_lock.lock();
        self.check_is_known_class(class)?;
        let Members { instance_methods, class_methods, instance_properties, class_properties, protocols } =
            &image.members;
        let mut writer = Writer::new(self, Placement::User, Address::NULL, 0);
        let protocols = writer.protocols(protocols)?;
        let instance_properties = &self.redeclare_properties(class, &image.name, instance_properties)?;
        let class_properties = &self.redeclare_properties(self.class_of(class)?, &image.name, class_properties)?;
        let instance_side =
            [writer.methods(instance_methods, |imp| *imp)?, writer.properties(instance_properties)?, protocols];
        let class_methods = writer.methods(class_methods, |imp| *imp)?;
        let class_side = if self.profile.release.has_class_properties {
            [class_methods, writer.properties(class_properties)?, Address::NULL]
        } else {
            [class_methods, Address::NULL, protocols]
        };
        for (class, lists) in [(class, instance_side), (self.class_of(class)?, class_side)] {
            if lists != [Address::NULL; 3] {
                self.add_category(class, CategoryLists { name: image.name.clone(), lists })?;
            }
        }
        Ok(())
    }

    /// A script may give a category again. Its earlier properties get their new attributes, and the rest are given back.
    fn redeclare_properties(&self, class: Class, category: &str, images: &[PropertyImage]) -> Flow<Vec<PropertyImage>> {
        if images.is_empty() || self.classes.write().property_categories.insert((class, category.into())) {
            return Ok(images.to_vec());
        }
        let (mut earlier, mut is_any_known) = (Vec::new(), false);
        for image in images {
            let key = Key::Property(image.name.clone());
            is_any_known |= self.search_lists(self.lists_of(class, ListKind::Properties)?, &key)?.is_some();
        }
        for list in if is_any_known { self.lists(class, ListKind::Properties)? } else { Vec::new() } {
            if self.list_origin(list).category() == Some(category) {
                earlier.extend(self.properties_in(list)?);
            }
        }
        let mut new = Vec::new();
        for image in images {
            match earlier.iter().find(|property| property.name == image.name) {
                Some(property) => self.memory.store_word(property.address + 8, self.new_text(&image.attributes)?)?,
                None => new.push(image.clone()),
            }
        }
        Ok(new)
    }

    fn add_category(&self, class: Class, category: CategoryLists) -> Flow<()> {
        for method in
            self.methods_in(category.lists[0])?.into_iter().filter(|method| method.selector != self.known().load)
        {
            if let Some((_, list)) = self.own_method_and_list(class, method.selector)? {
                let (category, shadowed) = (category.name.clone(), self.list_origin(list));
                self.trap(Trap::CategoryShadows { class, category, selector: method.selector, shadowed });
            }
        }
        let origin = |&list| (list, ListOrigin::Category(category.name.clone()));
        self.classes.write().list_origins.extend(category.lists.iter().filter(|&&list| !list.is_null()).map(origin));
        if self.is_realized(class)? {
            return self.attach_category(class, &category);
        }
        self.classes.write().records.entry(class).and_modify(|record| record.unattached.push(category));
        Ok(())
    }

    /// Realizes a class whose own `+load` is about to run, and marks it and its ancestors as loaded.
    pub fn prepare_load(&self, class: Class) -> Flow<()> {
        self.realize(class)?;
        self.ancestry(class)?.into_iter().try_for_each(|class| self.change_rw_flags(class, RW_LOADED, 0))
    }
}
