//! Ivars and properties.

use super::classes::realized;
use super::{copy_bytes, copy_list, copy_text, list_of, located, store_count, unless_null};
use crate::library::entry::{Module, declare, function};
use crate::library::support::{Part, check_ancestry_is_shown, check_list_is_shown};
use crate::runtime::{Address, Class, Flow, words};
use crate::vm::Machine;

const ATTRIBUTE_SIZE: u64 = 16;

pub const MODULE: Module = Module {
    title: "Ivars and properties",
    entries: &[
        declare("typedef struct objc_ivar *Ivar;", "One instance variable of a class: its name, type and offset."),
        declare(
            "typedef struct objc_property *objc_property_t;",
            "One declared property: a name and an attribute string, with no code or storage of its own.",
        ),
        declare("typedef struct objc_category *Category;", "A category. No function takes or gives one."),
        declare(
            "typedef struct { const char *name; const char *value; } objc_property_attribute_t;",
            "One item of an attribute string, such as `V` and `_name`.",
        ),
        function!(
            "Ivar *class_copyIvarList(Class cls, unsigned int *outCount)",
            "The class's own ivars in layout order, in an array to `free`.",
            |m, class: Class, out_count: Address| {
                check_list_is_shown(m, class, Part::Layout, "ivars")?;
                let ivars = list_of(class, || realized(m, class)?.ivars(class))?;
                copy_list(m, ivars.iter().map(|ivar| ivar.address), out_count)
            },
        )
        .with_example(
            "class Pet : NSObject { @property id name; @property int age; }\nunsigned count;\nIvar *list = \
             class_copyIvarList([Pet class], &count);\nfor (unsigned i = 0; i < count; i++) \
             puts(ivar_getName(list[i]));\nfree(list);",
        ),
        function!(
            "Ivar class_getInstanceVariable(Class cls, const char *name)",
            "The ivar of this name, in the class or a superclass.",
            |m, class: Class, name: Address| find_ivar(m, class, name),
        ),
        function!(
            "Ivar class_getClassVariable(Class cls, const char *name)",
            "`class_getInstanceVariable` of the metaclass, which has no ivars of its own.",
            |m, class: Class, name: Address| find_ivar(m, m.rt.class_of(class)?, name),
        ),
        function!("const char *ivar_getName(Ivar v)", "The ivar's name.", |m, ivar: Address| {
            unless_null(&words![ivar], || Ok(m.rt.ivar(ivar)?.name_address))
        }),
        function!(
            "const char *ivar_getTypeEncoding(Ivar v)",
            "Its type, such as `i` or `@\"NSString\"`.",
            |m, ivar: Address| unless_null(&words![ivar], || Ok(m.rt.ivar(ivar)?.types_address))
        ),
        function!(
            "ptrdiff_t ivar_getOffset(Ivar v)",
            "Its distance in bytes from the start of an instance.",
            |m, ivar: Address| unless_null(&words![ivar], || Ok(m.rt.ivar(ivar)?.offset))
        ),
        function!(
            "const uint8_t *class_getIvarLayout(Class cls)",
            "Which of the class's own words are strong: each byte is words to skip, then words to count.",
            |m, class: Class| unless_null(&words![class], || Ok(m.rt.class_ro(class)?.ivar_layout)),
        ),
        function!(
            "const uint8_t *class_getWeakIvarLayout(Class cls)",
            "Which of the class's own words are weak, in the same form.",
            |m, class: Class| unless_null(&words![class], || Ok(m.rt.class_ro(class)?.weak_ivar_layout)),
        ),
        function!(
            "objc_property_t *class_copyPropertyList(Class cls, unsigned int *outCount)",
            "The class's own properties, categories first, in an array to `free`.",
            |m, class: Class, out_count: Address| {
                check_list_is_shown(m, class, Part::Layout, "properties")?;
                let properties = list_of(class, || realized(m, class)?.properties(class))?;
                copy_list(m, properties.iter().map(|(_, property)| property.address), out_count)
            },
        ),
        function!(
            "objc_property_t class_getProperty(Class cls, const char *name)",
            "The property of this name, in the class or a superclass.",
            |m, class: Class, name: Address| {
                unless_null(&words![class, name], || {
                    let name = m.rt.memory.text(name)?;
                    let property = realized(m, class)?.find_property(class, &name)?;
                    if property.is_none() {
                        check_ancestry_is_shown(m, class, Part::Layout, || format!("the property `{name}`"))?;
                    }
                    Ok(property.map(|property| property.address))
                })
            },
        ),
        function!(
            "BOOL class_addProperty(Class cls, const char *name, const objc_property_attribute_t *attributes, \
             unsigned int attributeCount)",
            "Adds metadata only: no ivar and no accessors. NO if the class has or inherits the property.",
            add_property::<false>,
        ),
        function!(
            "void class_replaceProperty(Class cls, const char *name, const objc_property_attribute_t *attributes, \
             unsigned int attributeCount)",
            "Changes a property's attributes, or adds it.",
            |m, class: Class, name: Address, attributes: Address, count: u64| {
                add_property::<true>(m, class, name, attributes, count).map(drop)
            },
        ),
        function!(
            "const char *property_getName(objc_property_t property)",
            "The property's name.",
            |m, property: Address| Ok(m.rt.property(property)?.name_address)
        ),
        function!(
            "const char *property_getAttributes(objc_property_t property)",
            "Its attribute string, such as `T@\"NSString\",C,N,V_name`. `decode` explains one.",
            |m, property: Address| Ok(m.rt.property(property)?.attributes_address),
        )
        .with_example(
            "class Pet : NSObject { @property (nonatomic, copy) NSString *name; \
             }\nproperty_getAttributes(class_getProperty([Pet class], \"name\"))",
        ),
        function!(
            "objc_property_attribute_t *property_copyAttributeList(objc_property_t property, unsigned int *outCount)",
            "The attribute string item by item, in one block to `free`.",
            copy_attribute_list,
        ),
        function!(
            "char *property_copyAttributeValue(objc_property_t property, const char *attributeName)",
            "One attribute's value as a string to `free`, or NULL if it is absent.",
            |m, property: Address, attribute_name: Address| {
                unless_null(&words![property, attribute_name], || {
                    let (text, wanted) = (m.rt.property(property)?.attributes, m.rt.memory.text(attribute_name)?);
                    attributes(&text)
                        .find(|(name, _)| *name == wanted)
                        .map(|(_, value)| copy_text(m, value))
                        .transpose()
                })
            },
        ),
    ],
};

fn find_ivar(m: &mut Machine<'_>, class: Class, name: Address) -> Flow<Option<Address>> {
    unless_null(&words![class, name], || {
        let name = m.rt.memory.text(name)?;
        let ivar = realized(m, class)?.find_ivar(class, &name)?;
        if ivar.is_none() {
            check_ancestry_is_shown(m, class, Part::Layout, || format!("the ivar `{name}`"))?;
        }
        Ok(ivar.map(|(_, ivar)| ivar.address))
    })
}

fn add_property<const REPLACE: bool>(
    m: &mut Machine<'_>,
    class: Class,
    name: Address,
    attributes: Address,
    attribute_count: u64,
) -> Flow<bool> {
    unless_null(&words![class, name], || {
        let (name, attributes) = (m.rt.memory.text(name)?, attribute_string(m, attributes, attribute_count)?);
        located(m).add_property(class, &name, &attributes, REPLACE)
    })
}

/// Joins an array of `objc_property_attribute_t`. One with a null value is left out, and a long name is quoted.
pub(super) fn attribute_string(m: &Machine<'_>, array: Address, count: u64) -> Flow<String> {
    let (memory, mut items) = (&m.rt.memory, Vec::new());
    for entry in (0..count).map(|index| array + index * ATTRIBUTE_SIZE) {
        let (name, value): (Address, Address) = (memory.load_as(entry)?, memory.load_as(entry + 8)?);
        if !value.is_null() {
            let (name, value) = (memory.text(name)?, memory.text(value)?);
            items.push(if name.len() > 1 { format!("\"{name}\"{value}") } else { name + &value });
        }
    }
    Ok(items.join(","))
}

/// Each name with its value.
fn attributes(text: &str) -> impl Iterator<Item = (&str, &str)> {
    text.split(',').filter_map(|item| match item.strip_prefix('"') {
        Some(quoted) => quoted.split_once('"').or(Some((quoted, ""))),
        None => item.split_at_checked(item.chars().next()?.len_utf8()),
    })
}

/// The pairs and a null pair, then the strings that they point at.
fn copy_attribute_list(m: &mut Machine<'_>, property: Address, out_count: Address) -> Flow<Address> {
    let text = if property.is_null() { String::new() } else { m.rt.property(property)?.attributes };
    let strings: Vec<&str> = attributes(&text).flat_map(<[&str; 2]>::from).collect();
    store_count(m, out_count, strings.len() / 2)?;
    if strings.is_empty() {
        return Ok(Address::NULL);
    }
    let (mut bytes, mut offsets) = (vec![0; strings.len() * 8 + ATTRIBUTE_SIZE as usize], Vec::new());
    for string in strings {
        offsets.push(bytes.len() as u64);
        bytes.extend(string.bytes().chain([0]));
    }
    let list = copy_bytes(m, &bytes)?;
    offsets.iter().zip(0..).try_for_each(|(&offset, index)| m.rt.memory.store_word(list + index * 8, list + offset))?;
    Ok(list)
}
