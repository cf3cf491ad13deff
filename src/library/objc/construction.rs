//! Making classes at run time.

use super::{located, text_or_empty, unless_null};
use crate::library::entry::{Module, function};
use crate::runtime::{Address, Class, Flow, words};
use crate::vm::Machine;

pub const MODULE: Module = Module {
    title: "Making classes",
    entries: &[
        function!(
            "Class objc_allocateClassPair(Class superclass, const char *name, size_t extraBytes)",
            "A new class and its metaclass, to fill in and then register. Nil if the name is taken.",
            |m, superclass: Class, name: Address, extra_bytes: u64| {
                m.rt.allocate_class_pair(m, superclass, &m.rt.memory.text(name)?, extra_bytes)
            },
        )
        .with_example(
            "made = objc_allocateClassPair([NSObject class], \"Made\", 0)\nclass_addIvar(made, \"_n\", sizeof(int), \
             2, \"i\")\nobjc_registerClassPair(made);\nivars made",
        ),
        function!(
            "void objc_registerClassPair(Class cls)",
            "Makes the class known by name. No ivar can be added afterwards.",
            |m, class: Class| m.rt.register_class_pair(m, class),
        ),
        function!(
            "void objc_disposeClassPair(Class cls)",
            "Frees a class that was made at run time. It must have no instances or subclasses left.",
            async |m, class: Class| m.rt.dispose_class_pair(m, class).await,
        ),
        function!(
            "Class objc_duplicateClass(Class original, const char *name, size_t extraBytes)",
            "A registered copy with its own method lists, which shares the original's metaclass.",
            |m, original: Class, name: Address, extra_bytes: u64| {
                located(m).duplicate_class(original, &m.rt.memory.text(name)?, extra_bytes)
            },
        ),
        function!(
            "BOOL class_addIvar(Class cls, const char *name, size_t size, uint8_t alignment, const char *types)",
            "Works only between allocating and registering the class. `alignment` is a power of two's exponent. \
             Nothing releases such an ivar.",
            |m, class: Class, name: Address, size: u64, alignment: u64, types: Address| {
                unless_null(&words![class], || {
                    let (name, types) = (text_or_empty(m, name)?, text_or_empty(m, types)?);
                    located(m).add_ivar(class, &name, size, alignment as u8, &types)
                })
            },
        ),
        function!(
            "void class_setIvarLayout(Class cls, const uint8_t *layout)",
            "Sets which words are strong, in a class under construction.",
            set_layout::<false>,
        ),
        function!(
            "void class_setWeakIvarLayout(Class cls, const uint8_t *layout)",
            "Sets which words are weak, in a class under construction.",
            set_layout::<true>,
        ),
    ],
};

fn set_layout<const WEAK: bool>(m: &mut Machine<'_>, class: Class, layout: Address) -> Flow<()> {
    let layout = (!layout.is_null()).then(|| m.rt.memory.c_string(layout)).transpose()?;
    unless_null(&words![class], || m.rt.set_ivar_layout(m, class, WEAK, layout.as_deref()))
}
