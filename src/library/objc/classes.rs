//! Finding classes, and asking about them.

use rustc_hash::FxHashSet;

use super::objects::class_name;
use super::{copy_list, located, static_text, unless_null};
use crate::library::entry::{Module, function};
use crate::library::index::index;
use crate::library::support::{Part, check_ancestry_is_shown, note_missing_class};
use crate::library::system_class;
use crate::runtime::{Address, Class, ClassOrigin, Fault, Flow, Host, Id, Imp, Runtime, words};
use crate::vm::Machine;

const LIBOBJC: &str = "/usr/lib/libobjc.A.dylib";
const FOUNDATION: &str = "/System/Library/Frameworks/Foundation.framework/Versions/C/Foundation";
const UIKIT: &str = "/System/Library/PrivateFrameworks/UIKitCore.framework/UIKitCore";
const PROGRAM: &str = "main";
const RUNTIME_PREFIXES: [&str; 8] = ["objc_", "_objc_", "object_", "class_", "method_", "ivar_", "protocol_", "sel_"];
/// `OBJC_DYNAMIC_CLASSES`.
const DYNAMIC_CLASSES: Address = Address(u64::MAX);

pub const MODULE: Module = Module {
    title: "Classes",
    entries: &[
        function!("Class objc_getClass(const char *name)", "The class of this name, realized, or nil.", named)
            .with_example("objc_getClass(\"NSObject\")"),
        function!("Class objc_lookUpClass(const char *name)", "The same as `objc_getClass`.", named),
        function!(
            "Class objc_getRequiredClass(const char *name)",
            "Like `objc_getClass`, but stops the program if there is none.",
            |m, name: Address| match named(m, name)? {
                Class::NIL => {
                    Err(Fault::Fatal(format!("link error: class '{}' not found.", super::text_or_empty(m, name)?))
                        .into())
                }
                class => Ok(class),
            },
        ),
        function!(
            "Class objc_getMetaClass(const char *name)",
            "The metaclass of the class of this name, or nil.",
            |m, name: Address| {
                let class = named(m, name)?;
                if class.is_nil() && !name.is_null() {
                    m.log(&format!("objc: class `{}' not linked into application", m.rt.memory.text(name)?));
                }
                m.rt.class_of(class)
            },
        )
        .with_example("class_isMetaClass(objc_getMetaClass(\"NSObject\"))"),
        function!(
            "int objc_getClassList(Class *buffer, int bufferCount)",
            "Fills the buffer with classes, and gives how many there are. Realizes them all.",
            |m, buffer: Address, buffer_count: i64| {
                let (classes, room) = (all_classes(m)?, if buffer.is_null() { 0 } else { buffer_count });
                classes
                    .iter()
                    .zip(0..room)
                    .try_for_each(|(&class, index)| m.rt.memory.store_word(buffer + index as u64 * 8, class))?;
                Ok(classes.len() as i64)
            },
        ),
        function!(
            "Class *objc_copyClassList(unsigned int *outCount)",
            "Every class, in an array to `free`. Realizes them all.",
            |m, out_count: Address| {
                let classes = all_classes(m)?;
                copy_list(m, classes, out_count)
            },
        ),
        function!(
            "void objc_enumerateClasses(const void *image, const char *namePrefix, Protocol *conformingTo, Class \
             subclassing, void (^block)(Class cls, BOOL *stop))",
            "Calls the block for each matching class of the program, or with an image of -1 for each one made at run \
             time.",
            enumerate,
        ),
        function!(
            "const char *class_getName(Class cls)",
            "The class's name, which its metaclass shares. `nil` for nil.",
            |m, class: Class| class_name(m, class),
        )
        .with_example("class_getName([NSObject class])"),
        function!("BOOL class_isMetaClass(Class cls)", "Whether it is a metaclass.", |m, class: Class| {
            unless_null(&words![class], || m.rt.is_metaclass(class))
        }),
        function!(
            "Class class_getSuperclass(Class cls)",
            "Nil for a root class. A root metaclass's superclass is its root class.",
            super::ns_object::shown_superclass,
        )
        .with_example("class_getSuperclass(objc_getMetaClass(\"NSObject\"))"),
        function!(
            "Class class_setSuperclass(Class cls, Class newSuper)",
            "Moves a class under another, and gives the old superclass. Ivars do not move.",
            |m, class: Class, new_super: Class| located(m).set_superclass(class, new_super),
        ),
        function!(
            "int class_getVersion(Class cls)",
            "0 for a class and 7 for a metaclass, until it is set.",
            |m, class: Class| unless_null(&words![class], || m.rt.class_version(class))
        ),
        function!(
            "void class_setVersion(Class cls, int version)",
            "Sets the number that old archivers read.",
            |m, class: Class, version: i64| {
                unless_null(&words![class], || m.rt.set_class_version(class, version.cast_unsigned()))
            },
        ),
        function!(
            "size_t class_getInstanceSize(Class cls)",
            "The size of the ivars, rounded up to 8. The allocation is at least 16 bytes.",
            |m, class: Class| {
                check_ancestry_is_shown(m, class, Part::Layout, || "the instance size".into())?;
                unless_null(&words![class], || realized(m, class)?.instance_size(class))
            },
        )
        .with_example("class_getInstanceSize([NSObject class])"),
        function!(
            "const char *class_getImageName(Class cls)",
            "libobjc, Foundation or `main`. NULL for a class made at run time.",
            |m, class: Class| image_of(m.rt, class).map_or(Ok(Address::NULL), |image| static_text(m, image)),
        ),
        function!(
            "int dladdr(const void *address, Dl_info *info)",
            "Only for a function or a method of the program, or a function of the runtime. `dli_fbase` is NULL.",
            describe_function,
        ),
        function!(
            "const char **objc_copyImageNames(unsigned int *outCount)",
            "The four images that the model has.",
            |m, out_count: Address| {
                let names = [LIBOBJC, FOUNDATION, UIKIT, PROGRAM]
                    .into_iter()
                    .map(|image| static_text(m, image))
                    .collect::<Flow<Vec<_>>>()?;
                copy_list(m, names, out_count)
            },
        ),
        function!(
            "const char **objc_copyClassNamesForImage(const char *image, unsigned int *outCount)",
            "The names of the classes in one image.",
            |m, image: Address, out_count: Address| {
                let (rt, image) = (m.rt, super::text_or_empty(m, image)?);
                let classes = if image == PROGRAM { registered_classes(rt) } else { all_classes(m)? };
                let names = classes
                    .into_iter()
                    .filter(|&class| image_of(rt, class) == Some(&image))
                    .map(|class| rt.demangled_name(class));
                copy_list(m, names.collect::<Flow<Vec<_>>>()?, out_count)
            },
        ),
        function!(
            "Class objc_getFutureClass(const char *name)",
            "Not modelled: it is for CoreFoundation's bridging alone.",
            |_| -> Flow<Class> { Err(Fault::Unmodelled("future classes (objc_getFutureClass)".into()).into()) },
        ),
        function!(
            "void objc_setHook_getClass(void *newValue, void *outOldValue)",
            "Not modelled: it is for the Swift runtime.",
            refuse_hook,
        ),
        function!(
            "void objc_setHook_getImageName(void *newValue, void *outOldValue)",
            "Not modelled: it is for the Swift runtime.",
            refuse_hook,
        ),
        function!(
            "void objc_setHook_lazyClassNamer(void *newValue, void *outOldValue)",
            "Not modelled: it is for the Swift runtime.",
            refuse_hook,
        ),
        function!(
            "void objc_addLoadImageFunc(void *func)",
            "Not modelled: there are no Mach-O headers to hand it.",
            refuse_hook,
        ),
    ],
};

/// The runtime, once the class has been realized.
pub(super) fn realized<'a>(m: &mut Machine<'a>, class: Class) -> Flow<&'a Runtime> {
    located(m).realize(class).map(|()| m.rt)
}

fn named(m: &mut Machine<'_>, name: Address) -> Flow<Class> {
    unless_null(&words![name], || {
        let name = m.rt.memory.text(name)?;
        let class = m.rt.look_up_class(m, &name)?;
        if class.is_none() {
            note_missing_class(m, &name);
        }
        Ok(class.unwrap_or_default())
    })
}

fn refuse_hook(_: &mut Machine<'_>) -> Flow<()> {
    Err(Fault::Unmodelled("the runtime's image and class hooks".into()).into())
}

/// Leaves out those under construction, and those whose name a later definition has taken.
fn registered_classes(rt: &Runtime) -> Vec<Class> {
    rt.classes().into_iter().filter(|&class| rt.find_class(&rt.class_name(class)) == Some(class)).collect()
}

fn all_classes(m: &mut Machine<'_>) -> Flow<Vec<Class>> {
    index().classes.keys().try_for_each(|name| system_class(m, name).map(drop))?;
    let classes = registered_classes(located(m));
    classes.iter().try_for_each(|&class| m.rt.realize(class))?;
    if m.rt.profile.release.lists_classes_by_tree { classes_by_tree(m.rt, &classes) } else { Ok(classes) }
}

/// Each class before its subclasses, and of those the last to be realized first.
fn classes_by_tree(rt: &Runtime, registered: &[Class]) -> Flow<Vec<Class>> {
    let mut unlisted: FxHashSet<Class> = registered.iter().copied().collect();
    let (mut waiting, mut seen, mut list) = (Vec::new(), FxHashSet::default(), Vec::new());
    for class in rt.classes() {
        if rt.is_under_construction(class)? {
            unlisted.insert(class);
        }
        if rt.superclass(class)?.is_nil() {
            waiting.push(class);
        }
    }
    while let Some(class) = waiting.pop() {
        if seen.insert(class) && !rt.is_metaclass(class)? {
            list.extend(unlisted.take(&class));
            waiting.extend(rt.subclasses(class)?.into_iter().rev());
        }
    }
    Ok(list)
}

fn describe_function(m: &mut Machine<'_>, function: Imp, info: Address) -> Flow<i32> {
    let (image, name) = match m.function_name(function) {
        Some(name) if m.function_at(function).is_some() => (PROGRAM, name),
        Some(name) if RUNTIME_PREFIXES.iter().any(|prefix| name.starts_with(prefix)) => (LIBOBJC, name),
        _ => return Err(Fault::Unmodelled("`dladdr` of what is not the program's code or the runtime's".into()).into()),
    };
    let fields = [static_text(m, image)?.0, 0, m.c_string_literal(name.as_bytes())?.0, function.0];
    m.rt.memory.write(info, fields.map(u64::to_le_bytes).as_flattened()).map(|()| 1)
}

fn image_of(rt: &Runtime, class: Class) -> Option<&'static str> {
    match rt.class_origin(class)? {
        ClassOrigin::System if matches!(&*rt.class_name(class), "NSObject" | "Protocol" | "__IncompleteProtocol") => {
            Some(LIBOBJC)
        }
        ClassOrigin::System if rt.class_name(class).trim_start_matches('_').starts_with("UI") => Some(UIKIT),
        ClassOrigin::System => Some(FOUNDATION),
        ClassOrigin::Compiled => Some(PROGRAM),
        ClassOrigin::Constructed => None,
    }
}

fn conforms_by_inheritance(rt: &Runtime, class: Class, protocol: Id) -> Flow<bool> {
    rt.ancestry(class)?
        .into_iter()
        .try_fold(false, |found, class| Ok(found || rt.class_conforms(class, protocol.into())?))
}

async fn enumerate(
    m: &mut Machine<'_>,
    image: Address,
    name_prefix: Address,
    protocol: Id,
    ancestor: Class,
    block: Id,
) -> Flow<()> {
    let (rt, prefix) = (located(m), super::text_or_empty(m, name_prefix)?);
    let origin = if image == DYNAMIC_CLASSES { ClassOrigin::Constructed } else { ClassOrigin::Compiled };
    let stop = m.scratch(1)?;
    for class in registered_classes(rt).into_iter().filter(|&class| rt.class_origin(class) == Some(origin)) {
        let is_match = rt.class_name(class).starts_with(&prefix)
            && (protocol.is_nil() || conforms_by_inheritance(rt, class, protocol)?)
            && (ancestor.is_nil() || rt.inherits_from(rt.superclass(class)?, ancestor)?);
        if is_match && rt.memory.load(stop.address, 1)? == 0 {
            rt.realize(class)?;
            m.call_block::<()>(block, (class, stop.address)).await?;
        }
    }
    Ok(())
}
