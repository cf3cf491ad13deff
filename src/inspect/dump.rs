//! `objc_class`, `class_rw_t` and `class_ro_t`, with their flags decoded.

use super::{Dump, Hex, Inspector, Ivars, Methods, Named, Properties, Structure, counted};
use crate::runtime::image::{
    RO_EXCEPTION, RO_HAS_CXX_DTOR_ONLY, RO_HAS_CXX_STRUCTORS, RO_HAS_WEAK_WITHOUT_ARC, RO_HIDDEN, RO_IS_ARC, RO_META,
    RO_ROOT,
};
use crate::runtime::{Address, Class, ClassFlag, ClassRo, ClassRw, RW_FLAG_NAMES};
use crate::text::{Text, text};

const RO_FLAG_NAMES: &[(u64, &str)] = &[
    (RO_META as u64, "RO_META"),
    (RO_ROOT as u64, "RO_ROOT"),
    (RO_HAS_CXX_STRUCTORS as u64, "RO_HAS_CXX_STRUCTORS"),
    (RO_HIDDEN as u64, "RO_HIDDEN"),
    (RO_EXCEPTION as u64, "RO_EXCEPTION"),
    (RO_IS_ARC as u64, "RO_IS_ARC"),
    (RO_HAS_CXX_DTOR_ONLY as u64, "RO_HAS_CXX_DTOR_ONLY"),
    (RO_HAS_WEAK_WITHOUT_ARC as u64, "RO_HAS_WEAK_WITHOUT_ARC"),
];

const FAST_FLAG_NAMES: [(ClassFlag, &str); 5] = [
    (ClassFlag::DefaultRR, "default retain/release"),
    (ClassFlag::DefaultAWZ, "default alloc"),
    (ClassFlag::DefaultCore, "default core"),
    (ClassFlag::CxxCtor, "has .cxx_construct"),
    (ClassFlag::CxxDtor, "has .cxx_destruct"),
];

const BITS_OFFSET: u64 = 32;

impl Inspector<'_, '_> {
    pub fn dump(&self, class: Class) -> Dump {
        let rw = self.rt.class_rw(class).ok().flatten();
        let ro = self.rt.class_ro(class).ok();
        let protocols = self.rt.class_protocols(class).unwrap_or_default();
        let ivars = self.ivars(class);
        Dump {
            class: self.thing(class),
            realized: rw.is_some(),
            initialized: self.rt.is_initialized(class).unwrap_or(false),
            structures: std::iter::once(self.objc_class(class, rw.is_some(), ro.is_some()))
                .chain(rw.map(|rw| self.class_rw(&rw)))
                .chain(ro.map(|ro| self.class_ro(&ro)))
                .collect(),
            protocols: protocols.iter().map(|&protocol| self.rt.protocol_name(protocol).unwrap_or_default()).collect(),
            ivars: Ivars { notes: Vec::new(), ..ivars },
            properties: Properties { notes: Vec::new(), ..self.properties(class) },
            methods: Methods { notes: Vec::new(), ..self.methods(class) },
            notes: ivars.notes,
        }
    }

    fn objc_class(&self, class: Class, realized: bool, readable: bool) -> Structure {
        let cache = self.rt.cache(class).map(|cache| text!("capacity {}, occupied {}", cache.capacity, cache.occupied));
        let data = match (readable, realized) {
            (false, _) => "leads nowhere: something has overwritten it",
            (true, true) => "leads to class_rw_t",
            (true, false) => "leads to class_ro_t, until the class is realized",
        };
        let fast = FAST_FLAG_NAMES.iter().filter(|(flag, _)| self.rt.has_flag(class, *flag));
        let fast: Vec<_> = fast.map(|(_, name)| *name).collect();
        let fields = [
            ("isa", self.class_label(self.isa_link(class))),
            ("superclass", self.class_label(self.superclass_link(class))),
            ("cache", cache.unwrap_or_else(|_| "unreadable".into())),
            ("bits", text!("{} {data}", Hex(self.word(class + BITS_OFFSET).unwrap_or(0)))),
            ("fast flags", if fast.is_empty() { "none".into() } else { Text::join(fast, ", ") }),
        ];
        structure("objc_class", class.into(), fields)
    }

    fn class_rw(&self, rw: &ClassRw) -> Structure {
        let ext = match rw.ext {
            Some(ext) => text!("{} holds the method, property and protocol lists", Hex::of(ext)),
            None => "none: nothing has been added, so the lists are class_ro_t's".into(),
        };
        let fields = [
            Some(("flags", flags(rw.flags, RW_FLAG_NAMES))),
            self.rt.profile.release.has_rw_ext.then_some(("class_rw_ext_t", ext)),
            Some(("firstSubclass", self.class_label(rw.first_subclass))),
            Some(("nextSiblingClass", self.class_label(rw.next_sibling_class))),
        ];
        structure("class_rw_t", rw.address, fields.into_iter().flatten())
    }

    fn class_ro(&self, ro: &ClassRo) -> Structure {
        let layout = |address| match self.rt.memory.c_string(address) {
            Ok(bytes) if bytes.is_empty() => "empty".into(),
            Ok(bytes) => Text::join(bytes.iter().map(|byte| format!("{byte:02x}")), " "),
            Err(_) => "NULL".into(),
        };
        let count = |list: Address, noun| counted(self.rt.memory.peek(list + 4, 4).unwrap_or(0) as usize, noun);
        let lists = [count(ro.base_methods, "method"), count(ro.ivars, "ivar"), count(ro.base_properties, "property")];
        let fields = [
            ("flags", flags(ro.flags.into(), RO_FLAG_NAMES)),
            ("instanceStart", Text::of(ro.instance_start)),
            ("instanceSize", Text::of(ro.instance_size)),
            ("ivarLayout", layout(ro.ivar_layout)),
            ("weakIvarLayout", layout(ro.weak_ivar_layout)),
            ("base lists", Text::join(lists, ", ")),
        ];
        structure("class_ro_t", ro.address, fields)
    }
}

fn structure(name: &str, address: Address, fields: impl IntoIterator<Item = (&'static str, Text)>) -> Structure {
    let fields = fields.into_iter().map(|(name, value)| Named { name: name.into(), value }).collect();
    Structure { name: name.into(), address: Hex::of(address), fields }
}

/// `0x84 RO_HAS_CXX_STRUCTORS RO_IS_ARC`.
pub(super) fn flags(bits: u64, names: &[(u64, &str)]) -> Text {
    names.iter().filter(|(bit, _)| bits & bit != 0).fold(Text::of(Hex(bits)), |text, (_, name)| text + " " + name)
}
