//! Selectors: interned C strings, compared and hashed by address.

use std::borrow::Cow;

use parking_lot::RwLock;
use rustc_hash::FxHashMap;

use super::{Flow, Memory, Runtime, Sel};

macro_rules! known_selectors {
    ($($field:ident = $name:literal,)*) => {
        /// The selectors that the runtime itself sends or watches for.
        pub struct Known { $(pub $field: Sel,)* }

        impl Known {
            fn new(mut intern: impl FnMut(&'static str) -> Sel) -> Self {
                Self { $($field: intern($name),)* }
            }
        }
    };
}

known_selectors! {
    load = "load",
    initialize = "initialize",
    resolve_instance_method = "resolveInstanceMethod:",
    resolve_class_method = "resolveClassMethod:",
    cxx_destruct = ".cxx_destruct",
    retain = "retain",
    release = "release",
    autorelease = "autorelease",
    retain_count = "retainCount",
    try_retain = "_tryRetain",
    is_deallocating = "_isDeallocating",
    allows_weak_reference = "allowsWeakReference",
    retain_weak_reference = "retainWeakReference",
    alloc = "alloc",
    alloc_with_zone = "allocWithZone:",
    init = "init",
    dealloc = "dealloc",
    copy = "copy",
    new = "new",
    itself = "self",
    class = "class",
    is_kind_of_class = "isKindOfClass:",
    responds_to_selector = "respondsToSelector:",
}

pub(super) struct Selectors {
    table: RwLock<FxHashMap<Cow<'static, str>, Sel>>,
    known: Known,
}

impl Selectors {
    pub fn new(memory: &Memory) -> Self {
        let mut table = FxHashMap::default();
        let known = Known::new(|name| {
            let selector = memory.selector_text(name).expect("a new memory has room");
            table.insert(name.into(), selector);
            selector
        });
        Self { table: RwLock::new(table), known }
    }
}

impl Runtime {
    /// `sel_registerName`.
    pub fn selector(&self, name: &str) -> Flow<Sel> {
        if let Some(selector) = self.find_selector(name) {
            return Ok(selector);
        }
        let mut table = self.selectors.table.write();
        if let Some(&selector) = table.get(name) {
            return Ok(selector);
        }
        self.memory.afford_entries(table.len())?;
        let selector = self.memory.selector_text(name)?;
        table.insert(name.to_owned().into(), selector);
        Ok(selector)
    }

    /// Registers names in one step, as the shared cache brings the system's. A name may come more than once.
    pub fn preload_selectors(&self, names: impl Iterator<Item = &'static str> + Clone) -> Flow<()> {
        // The table's lock keeps any other name from taking these addresses meanwhile.
        let mut table = self.selectors.table.write();
        let (Sel(first), mut text) = (self.memory.next_selector(), String::new());
        table.reserve(names.clone().count());
        names.for_each(|name| {
            table.entry(name.into()).or_insert_with(|| {
                let selector = Sel(first + text.len() as u64);
                text.push_str(name);
                text.push('\0');
                selector
            });
        });
        text.strip_suffix('\0').map_or(Ok(()), |text| self.memory.selector_text(text).map(drop))
    }

    /// Interns nothing.
    pub fn find_selector(&self, name: &str) -> Option<Sel> {
        self.selectors.table.read().get(name).copied()
    }

    /// Whether this very address is an interned selector.
    pub fn is_selector(&self, address: Sel) -> bool {
        super::Region::of(address) == super::Region::Selectors
            && self.find_selector(&self.selector_name(address)) == Some(address)
    }

    /// Never fails: what cannot be read is shown as an address.
    pub fn selector_name(&self, selector: Sel) -> String {
        match selector {
            Sel::NULL => "<null selector>".into(),
            _ => self.memory.text(selector.into()).unwrap_or_else(|_| format!("{selector:#x}")),
        }
    }

    #[inline]
    pub fn known(&self) -> &Known {
        &self.selectors.known
    }
}
