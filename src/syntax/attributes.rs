//! clang's attributes, by what objcrt does with each. None that changes what a program does is ignored.

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Treatment {
    Obeyed,
    /// It would change what a type, a symbol or a call means, and objcrt does not model that.
    Refused,
    /// It speaks only to warnings, the optimizer, the analyzer, Swift or another platform.
    Advisory,
}

const OBEYED: &str = "\
    aligned blocks cf_returns_not_retained cf_returns_retained cleanup const constructor destructor error noescape \
    nothrow ns_consumed ns_consumes_self ns_returns_autoreleased ns_returns_not_retained ns_returns_retained \
    objc_arc_weak_reference_unavailable objc_direct objc_direct_members objc_exception objc_method_family \
    objc_non_runtime_protocol objc_ownership objc_precise_lifetime objc_requires_property_definitions \
    objc_returns_inner_pointer objc_runtime_name objc_subclassing_restricted overloadable packed pure unavailable \
    transparent_union visibility weak";

const REFUSED: &str = "\
    NSObject address_space alias common cpu_dispatch cpu_specific diagnose_if enable_if ext_vector_type ifunc \
    internal_linkage interrupt loader_uninitialized matrix_type mode ms_abi ms_struct musttail naked \
    neon_polyvector_type neon_vector_type objc_class_stub objc_externally_retained objc_gc objc_nonlazy_class \
    objc_runtime_visible regcall selectany swift_context swift_error_result swift_indirect_result \
    swiftasynccall swiftcall target_clones target_version vector_size vectorcall weakref";

const ADVISORY: &str = "\
    abi_tag acquire_capability acquire_handle acquired_after acquired_before align_value alloc_align alloc_size \
    allocating always_destroy always_inline analyzer_noreturn annotate argument_with_type_tag artificial assume \
    assume_aligned availability blocking btf_decl_tag btf_type_tag callable_when callback called_once capability \
    carries_dependency cdecl cf_audited_transfer cf_consumed cf_unknown_transfer code_align cold consumable \
    convergent counted_by deprecated diagnose_as_builtin disable_sanitizer_instrumentation disable_tail_calls \
    enforce_tcb enum_extensibility exclusive_locks_required external_source_symbol fallthrough fastcall flag_enum \
    flatten format format_arg gnu_inline guarded_by hot ibaction iboutlet iboutletcollection init_priority leaf \
    lifetimebound lockable malloc may_alias min_vector_width minsize no_builtin no_destroy no_instrument_function \
    no_sanitize no_sanitize_address no_sanitize_thread no_split_stack no_stack_protector no_thread_safety_analysis \
    nocommon nodebug noderef noduplicate noinline nomerge nonblocking nonnull noreturn not_tail_called \
    ns_error_domain objc_boxable objc_bridge objc_bridge_mutable objc_bridge_related objc_designated_initializer \
    objc_independent_class objc_protocol_requires_explicit_implementation objc_requires_super objc_root_class \
    optnone os_consumed os_returns_retained ownership_holds ownership_returns ownership_takes \
    pass_dynamic_object_size pass_object_size patchable_function_entry preserve_all preserve_most preserve_none \
    randomize_layout regparm release_capability requires_capability retain returns_nonnull returns_twice section \
    sentinel sized_by stdcall swift_async swift_async_name swift_attr swift_bridge swift_bridged_typedef swift_error \
    swift_name swift_newtype swift_objc_members swift_private swift_wrapper sysv_abi target tls_model trivial_abi \
    type_visibility uninitialized unused used warn_unused warn_unused_result warning weak_import zero_call_used_regs";

/// `None` for a name that clang does not know, and so ignores. The name may be written between double underscores.
pub fn treatment(name: &str) -> Option<Treatment> {
    let lists = [(OBEYED, Treatment::Obeyed), (REFUSED, Treatment::Refused), (ADVISORY, Treatment::Advisory)];
    let name = bare_name(name);
    lists.into_iter().find(|(names, _)| names.split(' ').any(|known| known == name)).map(|(_, treatment)| treatment)
}

pub fn bare_name(written: &str) -> &str {
    written.strip_prefix("__").and_then(|name| name.strip_suffix("__")).unwrap_or(written)
}

/// Whether the loader or the runtime acts on what it finds in a section of this name.
pub fn is_active_section(name: &str) -> bool {
    ["__mod_init_func", "__mod_term_func", "__init_offsets", "__interpose", "__objc_"]
        .iter()
        .any(|it| name.contains(it))
}
