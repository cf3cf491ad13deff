//! Selectors and methods: finding, adding and swizzling them, and reading their type encodings.

use super::{copy_list, copy_text, list_of, located, static_text, text_or_empty, unless_null};

use crate::library::Library;
use crate::library::entry::{Module, declare, function};
use crate::library::support::{Part, check_ancestry_is_shown, check_list_is_shown, note_missing_method};
use crate::library::support::{UNKNOWN_TYPES, check_types_are_known, is_known_by_name_only, supply_method};
use crate::runtime::{Address, Class, ClassOrigin, Flow, Id, Imp, Sel, words};
use crate::vm::{Machine, System};

pub const MODULE: Module = Module {
    title: "Selectors and methods",
    entries: &[
        declare(
            "typedef void (*IMP)(void);",
            "A method's code. Cast it to its real type to call it: it takes `self` and `_cmd` first.",
        ),
        declare(
            "typedef struct objc_method *Method;",
            "One entry of a method list: a selector, a type encoding and an IMP.",
        ),
        declare(
            "struct objc_method_description { SEL name; char *types; };",
            "A method without its IMP, as protocols have them.",
        ),
        function!(
            "SEL sel_registerName(const char *name)",
            "The one selector with this name, made if need be.",
            register,
        )
        .with_example("sel_registerName(\"init\") == @selector(init)"),
        function!("SEL sel_getUid(const char *name)", "The same as `sel_registerName`.", register),
        function!(
            "const char *sel_getName(SEL sel)",
            "A selector is its name: this gives the same address back.",
            |m, selector: Sel| {
                if selector.is_null() { static_text(m, "<null selector>") } else { Ok(selector.into()) }
            },
        ),
        function!(
            "SEL sel_lookUpByName(const char *name)",
            "The selector with this name if it has been registered, or NULL.",
            |m, name: Address| unless_null(&words![name], || Ok(m.rt.find_selector(&m.rt.memory.text(name)?))),
        ),
        function!("BOOL sel_isEqual(SEL lhs, SEL rhs)", "The same as `==`.", |_, lhs: Sel, rhs: Sel| Ok(lhs == rhs)),
        function!(
            "BOOL sel_isMapped(SEL sel)",
            "Whether this address is a registered selector.",
            |m, selector: Sel| Ok(m.rt.is_selector(selector))
        ),
        function!(
            "Method class_getInstanceMethod(Class cls, SEL name)",
            "The method that instances would run, inherited ones included. Runs the resolver if there is none.",
            find,
        )
        .with_example("method_getTypeEncoding(class_getInstanceMethod([NSObject class], @selector(isEqual:)))"),
        function!(
            "Method class_getClassMethod(Class cls, SEL name)",
            "`class_getInstanceMethod` of the metaclass.",
            async |m, class: Class, name: Sel| {
                if class.is_nil() { Ok(None) } else { find(m, m.rt.metaclass(class)?, name).await }
            },
        ),
        function!(
            "IMP class_getMethodImplementation(Class cls, SEL name)",
            "The IMP that a send would call, or `_objc_msgForward`. Initializes, resolves and caches.",
            implementation,
        ),
        function!(
            "IMP class_getMethodImplementation_stret(Class cls, SEL name)",
            "`class_getMethodImplementation`, for a method that returns a struct.",
            async |m, class: Class, name: Sel| match implementation(m, class, name).await? {
                imp if imp == m.rt.forward_imp() => Ok(Library.function(m, "_objc_msgForward_stret")?.unwrap_or(imp)),
                imp => Ok(imp),
            },
        ),
        function!(
            "IMP object_getMethodImplementation(id obj, SEL name)",
            "`class_getMethodImplementation` of the object's isa.",
            async |m, object: Id, name: Sel| implementation(m, m.rt.class_of(object)?, name).await,
        ),
        function!(
            "IMP class_lookupMethod(Class cls, SEL sel)",
            "An old name for `class_getMethodImplementation`.",
            implementation,
        ),
        function!(
            "BOOL class_respondsToSelector(Class cls, SEL sel)",
            "Whether instances have the method. Runs the resolver, and caches the answer.",
            responds,
        ),
        function!(
            "BOOL class_respondsToMethod(Class cls, SEL sel)",
            "An old name for `class_respondsToSelector`.",
            responds,
        ),
        function!(
            "Method *class_copyMethodList(Class cls, unsigned int *outCount)",
            "The class's own methods, categories first, in an array to `free`. Pass the metaclass for class methods.",
            |m, class: Class, out_count: Address| {
                check_list_is_shown(m, class, Part::Methods, "methods")?;
                let methods = list_of(class, || located(m).hand_out_methods(class))?;
                copy_list(m, methods, out_count)
            },
        )
        .with_example(
            "class Pet : NSObject { @property id name; }\nunsigned count;\nMethod *list = class_copyMethodList([Pet \
             class], &count);\nfor (unsigned i = 0; i < count; i++) \
             puts(sel_getName(method_getName(list[i])));\nfree(list);",
        ),
        function!(
            "BOOL class_addMethod(Class cls, SEL name, IMP imp, const char *types)",
            "Adds a method in front of the others. NO if the class itself has one; an inherited one does not count.",
            |m, class: Class, name: Sel, imp: Imp, types: Address| {
                unless_null(&words![class], || {
                    let types = prepare_to_add(m, class, name, types)?;
                    located(m).add_method(class, name, imp, &types)
                })
            },
        )
        .with_example(
            "class Pet : NSObject\nvoid bark(id self, SEL _cmd) { puts(\"woof\"); }\nclass_addMethod([Pet class], \
             @selector(bark), (IMP)bark, \"v@:\")\n[[Pet new] bark]",
        ),
        function!(
            "IMP class_replaceMethod(Class cls, SEL name, IMP imp, const char *types)",
            "Changes the class's own method and gives the old IMP, or adds one and gives NULL.",
            |m, class: Class, name: Sel, imp: Imp, types: Address| {
                unless_null(&words![class], || {
                    let types = prepare_to_add(m, class, name, types)?;
                    located(m).replace_method(class, name, imp, &types)
                })
            },
        ),
        function!("SEL method_getName(Method m)", "The method's selector.", |m, method: Address| {
            unless_null(&words![method], || Ok(m.rt.method(method)?.selector))
        }),
        function!("IMP method_getImplementation(Method m)", "The method's IMP.", |m, method: Address| {
            unless_null(&words![method], || Ok(m.rt.method(method)?.imp))
        }),
        function!(
            "const char *method_getTypeEncoding(Method m)",
            "Its result and argument types, such as `v16@0:8`. `decode` explains one.",
            |m, method: Address| unless_null(&words![method], || {
                let method = m.rt.method(method)?;
                Ok(if is_known_by_name_only(m, &method) { Address::OF_UNKNOWN_TYPES } else { method.types })
            }),
        ),
        function!(
            "struct objc_method_description *method_getDescription(Method m)",
            "The method's selector and types.",
            |_, method: Address| Ok(method),
        ),
        function!(
            "IMP method_setImplementation(Method m, IMP imp)",
            "Changes the IMP, in whichever class has the method, and gives the old one.",
            |m, method: Address, imp: Imp| {
                unless_null(&words![method, imp], || located(m).set_implementation(method, imp))
            },
        ),
        function!(
            "void method_exchangeImplementations(Method m1, Method m2)",
            "Swizzles: swaps two IMPs. If one method is inherited, the superclass is what changes.",
            |m, one: Address, other: Address| {
                unless_null(&words![one, other], || located(m).exchange_implementations(one, other))
            },
        )
        .with_example(
            "class Coin : NSObject { - (int)heads { return 1; } - (int)tails { return 2; } \
             }\nmethod_exchangeImplementations(class_getInstanceMethod([Coin class], @selector(heads)), \
             class_getInstanceMethod([Coin class], @selector(tails)));\n[[Coin new] heads]",
        ),
        function!(
            "unsigned int method_getNumberOfArguments(Method m)",
            "Counts `self` and `_cmd` too.",
            |m, method: Address| Ok(types(m, method)?.len().saturating_sub(1) as u64)
        ),
        function!(
            "char *method_copyReturnType(Method m)",
            "The encoding of the result, as a string to `free`.",
            |m, method: Address| {
                unless_null(&words![method], || copy_text(m, &type_at(m, method, 0)?.unwrap_or_default()))
            },
        ),
        function!(
            "char *method_copyArgumentType(Method m, unsigned int index)",
            "The encoding of one argument, as a string to `free`, or NULL. `self` is 0.",
            |m, method: Address, index: u64| {
                type_at(m, method, index.saturating_add(1))?.map_or(Ok(Address::NULL), |text| copy_text(m, &text))
            },
        ),
        function!(
            "void method_getReturnType(Method m, char *dst, size_t dst_len)",
            "Copies the encoding of the result as `strncpy` would.",
            |m, method: Address, buffer: Address, size: u64| write_type(m, type_at(m, method, 0)?, buffer, size),
        ),
        function!(
            "void method_getArgumentType(Method m, unsigned int index, char *dst, size_t dst_len)",
            "Copies the encoding of one argument as `strncpy` would.",
            |m, method: Address, index: u64, buffer: Address, size: u64| {
                write_type(m, type_at(m, method, index.saturating_add(1))?, buffer, size)
            },
        ),
    ],
};

fn register(m: &mut Machine<'_>, name: Address) -> Flow<Sel> {
    unless_null(&words![name], || m.rt.selector(&m.rt.memory.text(name)?))
}

async fn find(m: &mut Machine<'_>, class: Class, selector: Sel) -> Flow<Option<Address>> {
    if class.is_nil() || selector.is_null() {
        return Ok(None);
    }
    let method = m.rt.instance_method(m, class, selector).await?;
    if method.is_none() {
        check_ancestry_is_shown(m, class, Part::Methods, || format!("the method `{}`", m.rt.selector_name(selector)))?;
        note_missing_method(m, class, selector);
    }
    Ok(method.map(|method| method.address))
}

/// Gives the new method's encoding. Apple's class may have the method already, though nothing has looked it up yet.
fn prepare_to_add(m: &mut Machine<'_>, class: Class, selector: Sel, types: Address) -> Flow<String> {
    if m.rt.class_origin(class) == Some(ClassOrigin::System) && !selector.is_null() {
        located(m).realize(class)?;
        if m.rt.find_method(class, selector)?.is_none() {
            supply_method(m, class, selector)?;
        }
    }
    if types == Address::OF_UNKNOWN_TYPES { Ok(UNKNOWN_TYPES.into()) } else { text_or_empty(m, types) }
}

async fn implementation(m: &mut Machine<'_>, class: Class, name: Sel) -> Flow<Imp> {
    if class.is_nil() || name.is_null() { Ok(Imp::NULL) } else { m.rt.method_implementation(m, class, name).await }
}

async fn responds(m: &mut Machine<'_>, class: Class, selector: Sel) -> Flow<bool> {
    m.rt.responds(m, class, selector).await
}

/// The encodings of a method's result and of each argument.
fn types(m: &Machine<'_>, method: Address) -> Flow<Vec<String>> {
    if method.is_null() {
        return Ok(Vec::new());
    }
    let method = m.rt.method(method)?;
    let encoding = text_or_empty(m, method.types)?;
    check_types_are_known(m, method.selector, &encoding)?;
    let (mut types, mut rest) = (Vec::new(), encoding.as_str());
    while !rest.is_empty() {
        let (first, after) = split_type(rest);
        types.push(first.to_owned());
        rest = after.trim_start_matches(|c: char| c.is_ascii_digit() || c == '+' || c == '-');
    }
    Ok(types)
}

/// objc4's `SkipFirstType`. It knows neither class names nor `byref`, so each of their characters is a type.
fn split_type(encoding: &str) -> (&str, &str) {
    let bare = encoding.trim_start_matches(['O', 'n', 'o', 'N', 'r', 'V', '^']);
    let mut depth = 0;
    let last = bare.char_indices().find(|&(_, c)| {
        depth += i32::from("[{(".contains(c)) - i32::from("]})".contains(c));
        depth <= 0
    });
    let length = if bare.starts_with("@?") { 2 } else { last.map_or(bare.len(), |(at, c)| at + c.len_utf8()) };
    encoding.split_at(encoding.len() - bare.len() + length)
}

fn type_at(m: &Machine<'_>, method: Address, position: u64) -> Flow<Option<String>> {
    Ok(types(m, method)?.into_iter().nth(position as usize))
}

fn write_type(m: &Machine<'_>, text: Option<String>, buffer: Address, size: u64) -> Flow<()> {
    let text = text.unwrap_or_default();
    unless_null(&words![buffer], || {
        m.rt.memory.fill(buffer, 0, size)?;
        m.rt.memory.write(buffer, &text.as_bytes()[..text.len().min(size as usize)])
    })
}
