//! Selectors: interned C strings, compared and hashed by address.

use std::borrow::Cow;
use std::sync::OnceLock;

use parking_lot::RwLock;
use rustc_hash::FxHashMap;

use super::fork::Fork;
use super::{Flow, Memory, Runtime, Sel};
use crate::name_map::NameMap;

macro_rules! known_selectors {
    ($($field:ident = $name:literal,)*) => {
        /// The selectors that the runtime itself sends or watches for.
        #[derive(Clone)]
        pub struct Known { $(pub $field: Sel,)* }

        impl Known {
            const NAMES: &[&str] = &[$($name,)*];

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

/// The system's selectors, laid out ahead of time as in the shared cache. The known ones come first.
pub struct SharedSelectors {
    /// Where each name starts in `text`.
    offsets: NameMap<u32, 4096>,
    /// Each name, and a zero after it.
    text: [u8; 64 << 10],
    size: usize,
}

impl SharedSelectors {
    pub const fn new() -> Self {
        let mut shared = Self { offsets: NameMap::new(), text: [0; _], size: 0 };
        shared.add(Known::NAMES);
        shared
    }

    /// A name may come more than once.
    pub const fn add(&mut self, mut names: &[&'static str]) {
        while let [name, later_names @ ..] = names {
            if self.offsets.insert_if_new(name, self.size as u32) {
                let (_, unused) = self.text.split_at_mut(self.size);
                unused.split_at_mut(name.len()).0.copy_from_slice(name.as_bytes());
                self.size += name.len() + 1;
            }
            names = later_names;
        }
    }
}

pub(super) struct Selectors {
    shared: OnceLock<&'static SharedSelectors>,
    table: RwLock<FxHashMap<Cow<'static, str>, Sel>>,
    known: Known,
}

impl Fork for Selectors {
    fn fork(&self) -> Self {
        Self { shared: self.shared.clone(), table: self.table.fork(), known: self.known.clone() }
    }
}

impl Selectors {
    pub fn new(memory: &Memory) -> Self {
        let mut table = FxHashMap::default();
        let known = Known::new(|name| {
            let selector = memory.selector_text(name).expect("a new memory has room");
            table.insert(name.into(), selector);
            selector
        });
        Self { shared: OnceLock::new(), table: RwLock::new(table), known }
    }

    /// The address of the first name.
    fn start(&self) -> u64 {
        self.known.load.0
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
        let selector = self.memory.selector_text(name)?;
        table.insert(name.to_owned().into(), selector);
        Ok(selector)
    }

    /// Maps the system's selectors into memory. No name may have been registered yet.
    pub fn preload_selectors(&self, shared: &'static SharedSelectors) -> Flow<()> {
        debug_assert_eq!(self.selectors.table.read().len(), Known::NAMES.len());
        let known_size = (self.memory.next_selector().0 - self.selectors.start()) as usize;
        if let Some(text) = shared.text.get(known_size..shared.size - 1) {
            self.memory.selector_text(str::from_utf8(text).expect("names are text"))?;
        }
        self.selectors.shared.get_or_init(|| shared);
        Ok(())
    }

    /// Interns nothing.
    pub fn find_selector(&self, name: &str) -> Option<Sel> {
        match self.selectors.shared.get().and_then(|shared| shared.offsets.get(name)) {
            Some(&offset) => Some(Sel(self.selectors.start() + u64::from(offset))),
            None => self.selectors.table.read().get(name).copied(),
        }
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
