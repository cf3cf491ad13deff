//! Method, ivar, property and protocol lists, and the arrays of lists that categories make.
//!
//! A list is a header word and its entries. A method list is sorted by selector address if its header says so.

use super::class::ro;
use super::fault::corrupt;
use super::list_index::{FEW_ENTRIES, FEW_LISTS, Key};
use super::{Address, Class, Flow, Imp, ListOrigin, Runtime, Sel, Word};

pub(super) const METHOD_SIZE: u64 = 24;
pub(super) const METHOD_IMP: u64 = 16;
pub(super) const IVAR_SIZE: u64 = 32;
pub(super) const PROPERTY_SIZE: u64 = 16;
/// In the low bits of the entry size of a method list that is sorted.
pub(super) const FIXED_UP: u64 = 3;

/// In the order of the arrays in `class_rw_ext_t`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ListKind {
    Methods,
    Properties,
    Protocols,
}

impl ListKind {
    pub const ALL: [Self; 3] = [Self::Methods, Self::Properties, Self::Protocols];

    fn base_offset(self) -> u64 {
        match self {
            Self::Methods => ro::METHODS,
            Self::Properties => ro::PROPERTIES,
            Self::Protocols => ro::PROTOCOLS,
        }
    }

    fn array_offset(self) -> u64 {
        8 + self as u64 * 8
    }
}

/// The lists of one kind that a class has, or a single list. A place among them is counted from the oldest.
#[derive(Clone, Copy)]
pub(super) struct Lists {
    /// The class's field that leads to them, or else the single list.
    pub owner: Address,
    /// A list, which may be null, or with its low bit set an array of them.
    pointer: Address,
    attached: u64,
    /// The unrealized class whose categories have more, their kind, and how many.
    waiting: (Class, ListKind, u64),
}

impl Lists {
    pub fn only(list: Address) -> Self {
        Self { owner: list, pointer: list, attached: 1, waiting: (Class::NIL, ListKind::Methods, 0) }
    }

    pub fn count(self) -> u64 {
        self.attached + self.waiting.2
    }

    /// The word of the array that points at the list in this place.
    pub fn slot(self, place: u64) -> Option<Address> {
        (self.pointer.0 & 1 != 0 && place < self.attached).then(|| self.pointer - 1 + (self.attached - place) * 8)
    }

    /// An address that stays the same for as long as lists are only added, and their array does not move.
    pub fn anchor(self) -> Address {
        self.slot(0).unwrap_or(self.pointer)
    }
}

/// How many entries a list or an array of `count` has room for. A long one doubles, so that it seldom moves.
fn capacity(count: u64, few: u64) -> u64 {
    if count <= few { count } else { count.next_power_of_two() }
}

/// A `method_t`. Its address is the `Method`.
#[derive(Clone, Copy, Debug)]
pub struct Method {
    pub address: Address,
    pub selector: Sel,
    /// A C string.
    pub types: Address,
    pub imp: Imp,
}

#[derive(Clone, Debug)]
pub struct MethodList {
    pub origin: ListOrigin,
    pub methods: Vec<Method>,
}

#[derive(Clone, Debug)]
pub struct Ivar {
    pub address: Address,
    pub name: String,
    pub name_address: Address,
    pub types: String,
    pub types_address: Address,
    pub offset: u64,
    pub size: u64,
    pub alignment: u64,
}

#[derive(Clone, Debug)]
pub struct Property {
    pub address: Address,
    pub name: String,
    pub name_address: Address,
    pub attributes: String,
    pub attributes_address: Address,
}

/// The header of a list whose entries are `entry_size` bytes each.
pub(super) fn list_header(entry_size: u64, count: usize) -> Word {
    (count as u64) << 32 | entry_size
}

impl Runtime {
    /// The address of each entry. A null list has none.
    pub(super) fn entries(&self, list: Address, entry_size: u64) -> Flow<impl Iterator<Item = Address> + use<>> {
        Ok((0..self.entry_count(list, entry_size)?).map(move |index| list + 8 + index * entry_size))
    }

    pub(super) fn entry_count(&self, list: Address, entry_size: u64) -> Flow<u64> {
        if list.is_null() {
            return Ok(0);
        }
        let count = self.memory.load_word(list)? >> 32;
        self.check_list_end(list, count, entry_size).map(|()| count)
    }

    fn check_list_end(&self, list: Address, count: u64, entry_size: u64) -> Flow<()> {
        let last_word = self.memory.readable(list + count.saturating_mul(entry_size));
        last_word.map(drop).ok_or_else(|| corrupt(format_args!("the list at {list:#x} cannot have {count} entries")))
    }

    /// A protocol list or an array of lists: a count, then that many pointers.
    pub(super) fn pointer_list(&self, list: Address) -> Flow<Vec<Address>> {
        (1..=self.pointer_count(list)?).map(|index| self.memory.load_as(list + index * 8)).collect()
    }

    pub(super) fn pointer_count(&self, list: Address) -> Flow<u64> {
        let count = if list.is_null() { return Ok(0) } else { self.memory.load_word(list)? };
        self.check_list_end(list, count, 8).map(|()| count)
    }

    pub(super) fn new_pointer_list(&self, pointers: &[Address]) -> Flow<Address> {
        self.new_words(
            &[pointers.len() as Word].into_iter().chain(pointers.iter().map(|pointer| pointer.0)).collect::<Vec<_>>(),
        )
    }

    /// The words, on the heap.
    pub(super) fn new_words(&self, words: &[Word]) -> Flow<Address> {
        let address = self.memory.allocate_internal(words.len() as u64 * 8)?;
        self.memory.store_words(address, words).map(|()| address)
    }

    /// Makes the list that `field` points at an entry longer, which may move it.
    pub(super) fn append_entry(&self, field: Address, size_and_flags: u64, entry: &[Word]) -> Flow<()> {
        let (old, entry_size) = (self.memory.load_as(field)?, entry.len() as u64 * 8);
        let (count, mut list) = (self.entry_count(old, entry_size)?, old);
        if self.memory.allocation(old).is_none_or(|block| block.size < 8 + (count + 1) * entry_size) {
            list = self.memory.allocate_internal(8 + capacity(count + 1, FEW_ENTRIES) * entry_size)?;
            self.memory.copy(list + 8, old + 8, count * entry_size)?;
            self.memory.store_word(field, list)?;
            self.memory.free(old)?;
        }
        self.memory.store_words(list + 8 + count * entry_size, entry)?;
        self.memory.store_word(list, list_header(size_and_flags, count as usize + 1))
    }

    /// A constant C string.
    pub(super) fn new_text(&self, text: &str) -> Flow<Address> {
        self.memory.constant(&[text.as_bytes(), &[0]].concat())
    }

    /// A class's own lists. An unrealized class gives those that it will have once it is realized.
    pub(super) fn lists_of(&self, class: Class, kind: ListKind) -> Flow<Lists> {
        let owner = match self.list_arrays(class)? {
            Some(arrays) => arrays + kind.array_offset(),
            None => self.ro_address(class)? + kind.base_offset(),
        };
        let unattached = || self.classes.read().records.get(&class).map_or(0, |record| record.unattached.len() as u64);
        let waiting = if self.is_realized(class)? { 0 } else { unattached() };
        let pointer: Address = self.memory.load_as(owner)?;
        let attached = if pointer.0 & 1 != 0 { self.pointer_count(pointer - 1)? } else { 1 };
        Ok(Lists { owner, pointer, attached, waiting: (class, kind, waiting) })
    }

    /// It may be null.
    pub(super) fn list_at(&self, lists: Lists, place: u64) -> Flow<Address> {
        let (class, kind, _) = lists.waiting;
        let Some(place) = place.checked_sub(lists.attached) else {
            return lists.slot(place).map_or(Ok(lists.pointer), |slot| self.memory.load_as(slot));
        };
        let table = self.classes.read();
        let category = table.records.get(&class).and_then(|record| record.unattached.get(place as usize));
        Ok(category.map_or(Address::NULL, |category| category.lists[kind as usize]))
    }

    /// Those of [`Self::lists_of`] that are not null, front to back.
    pub(super) fn lists(&self, class: Class, kind: ListKind) -> Flow<Vec<Address>> {
        let lists = self.lists_of(class, kind)?;
        let all = (0..lists.count()).rev().map(|place| self.list_at(lists, place));
        all.filter(|list| !matches!(list, Ok(Address::NULL))).collect()
    }

    /// objc4's `attachLists`: puts a list in front of all that the class has. An array's spare room is in front of it.
    pub(super) fn attach_list(&self, class: Class, kind: ListKind, list: Address) -> Flow<()> {
        self.make_list_arrays(class)?;
        let Lists { owner: field, pointer: old, attached: count, .. } = self.lists_of(class, kind)?;
        let (is_array, room) = (old.0 & 1 != 0, |count| (capacity(count, FEW_LISTS) - count) * 8);
        if old.is_null() {
            return self.memory.store_word(field, list);
        }
        let array = if is_array && room(count) > 0 {
            old - 9
        } else {
            let array = self.memory.allocate_internal(room(count + 1) + (count + 2) * 8)? + room(count + 1);
            self.memory.copy(array + 16, if is_array { old + 7 } else { field }, count * 8)?;
            self.memory.free(if is_array { old - 1 } else { Address::NULL })?;
            array
        };
        self.memory.store_words(array, &[count + 1, list.0])?;
        self.memory.store_word(field, array + 1)
    }

    pub fn list_origin(&self, list: Address) -> ListOrigin {
        self.classes.read().list_origins.get(&list).cloned().unwrap_or(ListOrigin::Base)
    }

    pub fn method(&self, address: Address) -> Flow<Method> {
        let selector = self.memory.load_as(address)?;
        let (types, imp) = (self.memory.load_as(address + 8)?, self.memory.load_as(address + METHOD_IMP)?);
        Ok(Method { address, selector, types, imp })
    }

    pub(super) fn methods_in(&self, list: Address) -> Flow<Vec<Method>> {
        self.entries(list, METHOD_SIZE)?.map(|method| self.method(method)).collect()
    }

    /// The class's own, in the order that a lookup searches them.
    pub fn method_lists(&self, class: Class) -> Flow<Vec<MethodList>> {
        let read = |address| Ok(MethodList { origin: self.list_origin(address), methods: self.methods_in(address)? });
        self.lists(class, ListKind::Methods)?.into_iter().map(read).collect()
    }

    /// The IMP that a `Method` had at first, if it has another now.
    pub fn original_imp(&self, method: &Method) -> Option<Imp> {
        self.classes.read().original_imps.get(&method.address).copied().filter(|&imp| imp != method.imp)
    }

    /// The first of equal selectors wins.
    pub(super) fn search_method_list(&self, list: Address, selector: Sel) -> Flow<Option<Method>> {
        let count = self.entry_count(list, METHOD_SIZE)?;
        let entry = |index| list + 8 + index * METHOD_SIZE;
        if count > 0 && self.memory.load_word(list)? & FIXED_UP != FIXED_UP {
            return self.search_list(list, &Key::Method(selector))?.map(|method| self.method(method)).transpose();
        }
        let (mut low, mut high) = (0, count);
        while low < high {
            let middle = low.midpoint(high);
            if self.memory.load_word(entry(middle))? < selector.0 { low = middle + 1 } else { high = middle }
        }
        Ok((low < count).then(|| self.method(entry(low))).transpose()?.filter(|method| method.selector == selector))
    }

    /// objc4's `getMethodNoSuper_nolock`, with the list that the method is in.
    pub(super) fn own_method_and_list(&self, class: Class, selector: Sel) -> Flow<Option<(Method, Address)>> {
        let lists = self.lists_of(class, ListKind::Methods)?;
        if lists.count() > FEW_LISTS {
            let found = self.search_lists(lists, &Key::Method(selector))?;
            return found.map(|found| Ok((self.method(found.entry)?, found.list))).transpose();
        }
        for place in (0..lists.count()).rev() {
            let list = self.list_at(lists, place)?;
            if let Some(method) = self.search_method_list(list, selector)? {
                return Ok(Some((method, list)));
            }
        }
        Ok(None)
    }

    pub fn own_method(&self, class: Class, selector: Sel) -> Flow<Option<Method>> {
        Ok(self.own_method_and_list(class, selector)?.map(|(method, _)| method))
    }

    /// The method that the lists give for a selector, and the class that has it. Reads no cache and asks no resolver.
    pub fn find_method(&self, class: Class, selector: Sel) -> Flow<Option<(Class, Method)>> {
        for class in self.ancestry(class)? {
            if let Some(method) = self.own_method(class, selector)? {
                return Ok(Some((class, method)));
            }
        }
        Ok(None)
    }

    /// An `ivar_t` is a pointer to its offset, its name, its type, the log of its alignment, and its size.
    pub fn ivar(&self, address: Address) -> Flow<Ivar> {
        let offset = self.memory.load(self.memory.load_as::<Address>(address)?, 4)?;
        let ((name_address, name), (types_address, types)) =
            (self.text_field(address + 8)?, self.text_field(address + 16)?);
        Ok(Ivar {
            address,
            name,
            name_address,
            types,
            types_address,
            offset,
            size: self.memory.load(address + 28, 4)?,
            alignment: 1 << self.memory.load(address + 24, 4)?.min(31),
        })
    }

    /// The class's own. Until it is realized, their offsets have not slid.
    pub fn ivars(&self, class: Class) -> Flow<Vec<Ivar>> {
        self.entries(self.class_ro(class)?.ivars, IVAR_SIZE)?.map(|ivar| self.ivar(ivar)).collect()
    }

    pub(super) fn own_ivar(&self, class: Class, name: &str) -> Flow<Option<Ivar>> {
        let found = self.search_list(self.class_ro(class)?.ivars, &Key::Ivar(name.into()))?;
        found.map(|ivar| self.ivar(ivar)).transpose()
    }

    /// In the class or a superclass, with the class that declares it.
    pub fn find_ivar(&self, class: Class, name: &str) -> Flow<Option<(Class, Ivar)>> {
        for class in self.ancestry(class)? {
            if let Some(ivar) = self.own_ivar(class, name)? {
                return Ok(Some((class, ivar)));
            }
        }
        Ok(None)
    }

    /// The offsets of the class's own words that its strong layout marks, or its weak one.
    pub fn layout_offsets(&self, class: Class, weak: bool) -> Flow<Vec<u64>> {
        let ro = self.class_ro(class)?;
        let layout = if weak { ro.weak_ivar_layout } else { ro.ivar_layout };
        let (mut offsets, mut word) = (Vec::new(), u64::from(ro.instance_start).div_ceil(8));
        for byte in if layout.is_null() { Vec::new() } else { self.memory.c_string(layout)? } {
            let (skip, run) = (u64::from(byte >> 4), u64::from(byte & 15));
            offsets.extend((word + skip..word + skip + run).map(|word| word * 8));
            word += skip + run;
        }
        Ok(offsets)
    }

    pub fn property(&self, address: Address) -> Flow<Property> {
        let (name_address, name) = self.text_field(address)?;
        let (attributes_address, attributes) = self.text_field(address + 8)?;
        Ok(Property { address, name, name_address, attributes, attributes_address })
    }

    pub(super) fn properties_in(&self, list: Address) -> Flow<Vec<Property>> {
        self.entries(list, PROPERTY_SIZE)?.map(|property| self.property(property)).collect()
    }

    /// The class's own, front to back, each with where it came from.
    pub fn properties(&self, class: Class) -> Flow<Vec<(ListOrigin, Property)>> {
        let mut all = Vec::new();
        for list in self.lists(class, ListKind::Properties)? {
            all.extend(self.properties_in(list)?.into_iter().map(|property| (self.list_origin(list), property)));
        }
        Ok(all)
    }

    /// In the class or a superclass.
    pub fn find_property(&self, class: Class, name: &str) -> Flow<Option<Property>> {
        for class in self.ancestry(class)? {
            if let Some(found) =
                self.search_lists(self.lists_of(class, ListKind::Properties)?, &Key::Property(name.into()))?
            {
                return self.property(found.entry).map(Some);
            }
        }
        Ok(None)
    }

    /// Those that the class and its categories adopt themselves.
    pub fn class_protocols(&self, class: Class) -> Flow<Vec<Address>> {
        let lists = self.lists(class, ListKind::Protocols)?.into_iter().map(|list| self.pointer_list(list));
        Ok(lists.collect::<Flow<Vec<_>>>()?.concat())
    }

    /// The pointer in `field`, and the C string there; empty for NULL.
    pub(super) fn text_field(&self, field: Address) -> Flow<(Address, String)> {
        let address: Address = self.memory.load_as(field)?;
        Ok((address, if address.is_null() { String::new() } else { self.memory.text(address)? }))
    }
}
