//! The C++ member functions of objc4's structures that LLDB tutorials call.
//!
//! The compiler turns `cls->data()` into `objcrt_objc_class_data(cls)`. Each only reads.

use crate::library::entry::{Module, Rest, function};
use crate::runtime::{Address, Class, Fault, Flow, Imp, Sel, Word};
use crate::vm::Machine;

pub const MODULE: Module = Module {
    title: "Member functions of the runtime's structures",
    entries: &[
        function!("class_rw_t *objcrt_objc_class_data(const objc_class *cls)", "`cls->data()`.", |m, class: Class| {
            data(m, class + 32)
        }),
        function!("Class objcrt_objc_class_ISA(const objc_class *cls)", "`cls->ISA()`.", |m, class: Class| {
            Ok(m.rt.profile.isa.class_in(m.rt.memory.load_word(class)?))
        }),
        function!(
            "Class objcrt_objc_class_getSuperclass(const objc_class *cls)",
            "`cls->getSuperclass()`.",
            |m, class: Class| m.rt.superclass(class)
        ),
        function!(
            "bool objcrt_objc_class_isMetaClass(const objc_class *cls)",
            "`cls->isMetaClass()`.",
            |m, class: Class| m.rt.is_metaclass(class)
        ),
        function!(
            "bool objcrt_objc_class_isRealized(const objc_class *cls)",
            "`cls->isRealized()`.",
            |m, class: Class| m.rt.is_realized(class)
        ),
        function!(
            "bool objcrt_objc_class_isInitialized(const objc_class *cls)",
            "`cls->isInitialized()`.",
            |m, class: Class| m.rt.is_initialized(class)
        ),
        function!(
            "class_rw_t *objcrt_class_data_bits_t_data(const class_data_bits_t *bits)",
            "`bits.data()`. Until the class is realized, what lies there is its `class_ro_t`.",
            |m, bits: Address| data(m, bits),
        ),
        function!(
            "const class_ro_t *objcrt_class_data_bits_t_safe_ro(const class_data_bits_t *bits)",
            "`bits.safe_ro()`.",
            |m, bits: Address| m.rt.ro_of_data(data(m, bits)?),
        ),
        function!("const class_ro_t *objcrt_class_rw_t_ro(const class_rw_t *rw)", "`rw->ro()`.", |m, rw: Address| {
            m.rt.ro_of_data(rw)
        }),
        function!("class_rw_ext_t *objcrt_class_rw_t_ext(const class_rw_t *rw)", "`rw->ext()`.", |m, rw: Address| {
            extension(m, rw)
        }),
        function!(
            "method_array_t objcrt_class_rw_t_methods(const class_rw_t *rw)",
            "`rw->methods()`.",
            |m, rw: Address| list_array(m, rw, 8, 32)
        ),
        function!(
            "property_array_t objcrt_class_rw_t_properties(const class_rw_t *rw)",
            "`rw->properties()`.",
            |m, rw: Address| list_array(m, rw, 16, 64),
        ),
        function!(
            "protocol_array_t objcrt_class_rw_t_protocols(const class_rw_t *rw)",
            "`rw->protocols()`.",
            |m, rw: Address| list_array(m, rw, 24, 40)
        ),
        function!(
            "method_list_t *objcrt_class_ro_t_baseMethods(const class_ro_t *ro)",
            "`ro->baseMethods()`.",
            |m, ro: Address| m.rt.memory.load_as::<Address>(ro + 32),
        ),
        function!(
            "method_list_t **objcrt_method_array_t_beginLists(const method_array_t *array)",
            "`methods.beginLists()`: the lists in the order of search, categories first.",
            begin_lists,
        ),
        function!(
            "property_list_t **objcrt_property_array_t_beginLists(const property_array_t *array)",
            "`properties.beginLists()`.",
            begin_lists,
        ),
        function!(
            "uint32_t objcrt_method_array_t_countLists(const method_array_t *array)",
            "`methods.countLists()`.",
            count_lists,
        ),
        function!(
            "uint32_t objcrt_property_array_t_countLists(const property_array_t *array)",
            "`properties.countLists()`.",
            count_lists,
        ),
        function!("method_t objcrt_method_list_t_get(const method_list_t *list, uint32_t i)", "`list.get(i)`.", get),
        function!("ivar_t objcrt_ivar_list_t_get(const ivar_list_t *list, uint32_t i)", "`list.get(i)`.", get),
        function!(
            "property_t objcrt_property_list_t_get(const property_list_t *list, uint32_t i)",
            "`list.get(i)`.",
            get,
        ),
        function!("method_t objcrt_method_t_big(const method_t *method)", "`method.big()`.", |_, method: Address| {
            Ok(method)
        }),
        function!("SEL objcrt_method_t_name(const method_t *method)", "`method.name()`.", |m, method: Address| {
            Ok(m.rt.method(method)?.selector)
        }),
        function!(
            "const char *objcrt_method_t_types(const method_t *method)",
            "`method.types()`.",
            |m, method: Address| Ok(m.rt.method(method)?.types)
        ),
        function!(
            "IMP objcrt_method_t_imp(const method_t *method, ...)",
            "`method.imp(false)`.",
            |m, method: Address| Ok(m.rt.method(method)?.imp)
        ),
        function!(
            "bucket_t *objcrt_cache_t_buckets(const cache_t *cache)",
            "`cache.buckets()`.",
            |m, cache: Address| Ok(m.rt.cache_header_at(cache)?.buckets)
        ),
        function!("uint32_t objcrt_cache_t_mask(const cache_t *cache)", "`cache.mask()`.", |m, cache: Address| {
            Ok(m.rt.cache_header_at(cache)?.mask)
        }),
        function!(
            "uint32_t objcrt_cache_t_capacity(const cache_t *cache)",
            "`cache.capacity()`.",
            |m, cache: Address| Ok(m.rt.cache_header_at(cache)?.capacity())
        ),
        function!(
            "uint32_t objcrt_cache_t_occupied(const cache_t *cache)",
            "`cache.occupied()`.",
            |m, cache: Address| Ok(m.rt.cache_header_at(cache)?.occupied)
        ),
        function!("SEL objcrt_bucket_t_sel(const bucket_t *bucket)", "`bucket.sel()`.", |m, bucket: Address| {
            m.rt.memory.load_as::<Sel>(bucket + m.rt.profile.cache.offsets().0)
        }),
        function!(
            "IMP objcrt_bucket_t_imp(const bucket_t *bucket, ...)",
            "`bucket.imp(nil, cls)`. The last argument is the class, which decodes the IMP.",
            bucket_imp,
        ),
    ],
};

fn load(m: &Machine<'_>, base: Address, offset: u64) -> Flow<Word> {
    m.rt.memory.load_word(base + offset)
}

fn data(m: &Machine<'_>, bits: Address) -> Flow<Address> {
    Ok(Address(load(m, bits, 0)? & m.rt.profile.release.data_mask))
}

fn extension(m: &Machine<'_>, rw: Address) -> Flow<Option<Address>> {
    Ok(Some(load(m, rw, 8)?).filter(|ext| m.rt.profile.release.has_rw_ext && ext & 1 != 0).map(|ext| Address(ext - 1)))
}

/// The address of the array: `in_ext` bytes after the `ro` field, or with no such array the base list, `in_ro`.
fn list_array(m: &Machine<'_>, rw: Address, in_ext: u64, in_ro: u64) -> Flow<Address> {
    Ok(match extension(m, rw)? {
        Some(ext) => ext + in_ext,
        None if m.rt.profile.release.has_rw_ext => m.rt.ro_of_data(rw)? + in_ro,
        None => rw + 8 + in_ext,
    })
}

fn begin_lists(m: &mut Machine<'_>, array: Address) -> Flow<Address> {
    let lists = load(m, array, 0)?;
    if lists & 1 != 0 {
        return Ok(Address(lists) + 7);
    }
    // An array of one list is that pointer itself, and this array may be a temporary.
    let lasting = m.rt.memory.allocate_static(8)?;
    m.rt.memory.store_word(lasting, lists).map(|()| lasting)
}

fn count_lists(m: &mut Machine<'_>, array: Address) -> Flow<u64> {
    let lists = load(m, array, 0)?;
    if lists & 1 != 0 { load(m, Address(lists - 1), 0) } else { Ok((lists != 0).into()) }
}

fn get(m: &mut Machine<'_>, list: Address, i: u64) -> Flow<Address> {
    if list.0 & 1 != 0 {
        let advice = "its low bit says that it is an array of lists: `beginLists()[0]` is the first";
        return Err(Fault::Undefined(format!("{list:#x} is not a list: {advice}")).into());
    }
    let header = load(m, list, 0)?;
    let (entry_size, count) = (header & 0xfffc, header >> 32);
    if i >= count {
        return Err(Fault::Fatal(format!("Assertion failed: (i < count): i is {i}, and count is {count}")).into());
    }
    Ok(list + 8 + i * entry_size)
}

fn bucket_imp(m: &mut Machine<'_>, bucket: Address, rest: Rest) -> Flow<Imp> {
    let layout = &m.rt.profile.cache;
    match (load(m, bucket, layout.offsets().1)?, rest.last()) {
        (0, _) => Ok(Imp::NULL),
        (_, None) if layout.imp_xor_class => {
            Err(Fault::Undefined("this IMP is xored with its class, so `imp` needs it: `imp(nil, cls)`".into()).into())
        }
        (stored, class) => Ok(layout.code(Imp(stored), Class(class.copied().unwrap_or(0)))),
    }
}
