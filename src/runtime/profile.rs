//! Everything that differs between objc4 releases and architectures, as data.

use super::class::{BITS, CACHE_FLAGS};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arch {
    Arm64,
    X86_64,
}

#[derive(Debug)]
pub struct Profile {
    pub name: &'static str,
    pub arch: Arch,
    pub abi: Abi,
    pub release: &'static Release,
    pub isa: IsaLayout,
    pub cache: CacheLayout,
    pub tagged: TaggedLayout,
    /// Where a class notes that its instances have a `.cxx_destruct`.
    pub(super) cxx_dtor_flag: FlagHome,
    /// How a metaclass says, outside its `class_ro_t`, that it is one and that its instance has a raw isa.
    pub(super) meta_flag: Option<FlagHome>,
    /// An autoreleased object waits in thread-local storage, where its caller may claim it, before it reaches a page.
    pub parks_autoreleased: bool,
    /// The linker gives a program's method lists a form that the runtime never sorts.
    pub(super) keeps_written_method_order: bool,
}

/// How an architecture's compiler lays out values and passes them.
#[derive(Debug)]
pub struct Abi {
    /// `BOOL` is C's `bool`, not `signed char`.
    pub objc_bool_is_bool: bool,
    pub long_double_size: u8,
    /// The compiler fuses `a * b + c` into one instruction, which rounds once.
    pub fuses_multiply_add: bool,
    /// How many integer arguments are passed in registers.
    pub integer_registers: u64,
    /// Variadic arguments go on the stack, even while registers are free.
    pub passes_variadics_on_stack: bool,
    /// A struct that is too large for registers is copied to the stack, not passed by its address.
    pub passes_large_structs_on_stack: bool,
    /// It has `objc_msgSend_stret` and `objc_msgSend_fpret`, since a large struct is returned through a hidden first
    /// argument, and a `long double` on the floating-point stack.
    pub has_stret: bool,
}

impl Abi {
    const LARGEST_STRUCT_IN_REGISTERS: u64 = 16;

    /// Whether a result of this size needs the `_stret` functions.
    pub fn needs_stret(&self, size: u64) -> bool {
        self.has_stret && size > Self::LARGEST_STRUCT_IN_REGISTERS
    }
}

/// What one release of objc4 does on every architecture.
#[derive(Debug)]
pub struct Release {
    /// `FAST_DATA_MASK`: the part of `objc_class.bits` that points at its data.
    pub data_mask: u64,
    /// Set in `bits` once it points at a `class_rw_t`.
    pub(super) rw_pointer_flag: u64,
    /// The method, property and protocol arrays are in an optional `class_rw_ext_t`, not in `class_rw_t`.
    pub has_rw_ext: bool,
    /// It exports `objc_alloc_init`, so the compiler calls that for `[[X alloc] init]`.
    pub has_alloc_init: bool,
    /// It exports `objc_opt_new` and its kin, so the compiler calls those for the five core messages.
    pub has_core_entry_points: bool,
    /// Its Foundation has `NSConstantArray` and kin, so the compiler lays out literals that it knows in static data.
    pub has_constant_literals: bool,
    /// Its NSURL escapes the characters that a URL may not hold, where it used to give nil.
    pub escapes_urls: bool,
    /// The major and minor version of the macOS that ships it, and of the oldest that programs are built for.
    pub macos_version: (u32, u32),
    pub deployment_target: (u32, u32),
    pub(super) rw_size: u64,
    pub(super) first_subclass_offset: u64,
    /// A realized class object's own isa is a packed one.
    pub(super) classes_have_nonpointer_isa: bool,
    /// A metaclass can have default retain and release, so that retaining a class sends nothing.
    pub(super) metaclasses_have_default_rr: bool,
    /// A category gives the metaclass its class properties. Before there were any, it gave it its protocols.
    pub(super) has_class_properties: bool,
    /// Instance sizes up to this are kept in the cache's flags, and rounded up to 16.
    pub(super) fast_alloc_limit: u64,
    /// The lookup that sets off `+initialize` is cached.
    pub(super) caches_first_lookup: bool,
    /// A slow lookup always reads the class's own cache again.
    pub(super) lookup_rereads_cache: bool,
    /// A change to a method flushes only the caches that could hold it.
    pub(super) flushes_selectively: bool,
    /// A class whose `+initialize` throws counts as initialized.
    pub(super) initialized_after_throw: bool,
    /// Associated values are retained, released and autoreleased by real messages.
    pub(super) associations_send_messages: bool,
    /// Removing an object's last association removes its inner table, and a nil copy is stored like any value.
    pub(super) erases_empty_associations: bool,
    /// `has_assoc` is set before the association table is unlocked.
    pub(super) marks_associated_under_lock: bool,
    /// A pool slot counts repeats, and the first pool is a placeholder until it is used.
    pub coalesces_autoreleases: bool,
    /// A weak load from a slot that the weak table does not know gives nil.
    pub(super) weak_load_checks_table: bool,
    /// An object with its own retain and release is told `_setWeaklyReferenced`, if it has that method.
    pub(super) announces_weak_references: bool,
    /// `objc_storeStrong` leaves a bad pointer in the slot while it retains, so that a race crashes recognizably.
    pub marks_strong_stores: bool,
    /// A class that lacks `allowsWeakReference` has it forwarded, where the weak variable used to become nil.
    pub(super) forwards_weak_questions: bool,
    /// An association whose policy marks it as the system's outlasts all the others.
    pub(super) has_system_associations: bool,
    /// A protocol with no extended method types of its own still gives those that it inherits.
    pub(super) inherits_extended_types: bool,
    /// `object_setIvar` and `object_copy` know the weak ivars of a class that is compiled without ARC.
    pub knows_weak_ivars_without_arc: bool,
    /// `objc_moveWeak` hands the table entry over, where it used to load and store.
    pub(super) moves_weak_in_place: bool,
    /// `objc_disposeClassPair` releases what is associated with the class and its metaclass.
    pub(super) disposes_class_associations: bool,
    /// The class list is a walk of the subclass tree, which has classes under construction too.
    pub lists_classes_by_tree: bool,
    /// `object_getIvar` knows a weak ivar that the object's class inherits.
    pub loads_inherited_weak_ivars: bool,
    /// A class, and not only its metaclass, has the default alloc flag.
    pub(super) scans_both_sides_for_alloc: bool,
    pub(super) default_rr: FlagHome,
    pub(super) default_awz: FlagHome,
    pub(super) default_core: Option<FlagHome>,
    pub(super) cxx_ctor: FlagHome,
}

/// The fields of a packed isa, as masks. A field that the profile lacks is 0.
#[derive(Debug)]
pub struct IsaLayout {
    /// `ISA_MASK`.
    pub class_mask: u64,
    pub magic_mask: u64,
    /// `ISA_MAGIC_VALUE`, with the nonpointer bit.
    pub magic_value: u64,
    pub has_cxx_dtor: u64,
    pub weakly_referenced: u64,
    /// Without this bit, `extra_rc` holds the whole count, and a count of 0 means deallocating.
    pub deallocating: u64,
}

#[derive(Debug)]
pub struct CacheLayout {
    /// The mask is in the top 16 bits of the buckets word, not in a field of its own.
    pub mask_in_buckets: bool,
    pub occupied_size: u64,
    /// A bucket is IMP then SEL, not SEL then IMP.
    pub imp_first: bool,
    /// The stored IMP is xored with the class.
    pub imp_xor_class: bool,
    /// The hash is `sel ^ (sel >> 7)`, not `sel`.
    pub folds_hash: bool,
    pub probes_down: bool,
    pub end_marker: EndMarker,
    pub first_capacity: u64,
    pub max_capacity: u64,
    /// A cache of up to this many buckets may fill completely.
    pub full_up_to: u64,
    /// How many eighths of a larger one may fill.
    pub fill_eighths: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EndMarker {
    None,
    LastBucket,
    PastTheEnd,
}

#[derive(Debug)]
pub struct TaggedLayout {
    pub marker: u64,
    pub tag_shift: u32,
    pub payload_shift: u32,
}

/// A fact about a class that the runtime keeps as one bit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClassFlag {
    /// No override of `retain`, `release` and their kin.
    DefaultRR,
    /// No override of `+alloc` or `+allocWithZone:`. Read from the metaclass.
    DefaultAWZ,
    /// No override of `new`, `self`, `class`, `isKindOfClass:` or `respondsToSelector:`.
    DefaultCore,
    CxxCtor,
    CxxDtor,
}

/// Which bit of which field.
#[derive(Clone, Copy, Debug)]
pub(super) enum FlagHome {
    /// In the word at this offset of the `objc_class`.
    Class {
        offset: u64,
        mask: u64,
    },
    RwFlags(u64),
}

impl FlagHome {
    const fn bits(mask: u64) -> Self {
        Self::Class { offset: BITS, mask }
    }

    const fn cache_flags(mask: u64) -> Self {
        Self::Class { offset: CACHE_FLAGS / 8 * 8, mask: mask << (CACHE_FLAGS % 8 * 8) }
    }
}

const OBJC4_951: Release = Release {
    data_mask: 0x0f00_7fff_ffff_fff8,
    rw_pointer_flag: 1 << 63,
    has_rw_ext: true,
    has_alloc_init: true,
    has_core_entry_points: true,
    has_constant_literals: true,
    escapes_urls: true,
    macos_version: (26, 3),
    deployment_target: (11, 0),
    rw_size: 32,
    first_subclass_offset: 16,
    classes_have_nonpointer_isa: false,
    metaclasses_have_default_rr: true,
    has_class_properties: true,
    fast_alloc_limit: 4080,
    caches_first_lookup: false,
    lookup_rereads_cache: false,
    flushes_selectively: true,
    initialized_after_throw: true,
    associations_send_messages: false,
    erases_empty_associations: true,
    marks_associated_under_lock: false,
    coalesces_autoreleases: true,
    weak_load_checks_table: false,
    announces_weak_references: true,
    marks_strong_stores: true,
    forwards_weak_questions: true,
    has_system_associations: true,
    inherits_extended_types: true,
    knows_weak_ivars_without_arc: true,
    moves_weak_in_place: true,
    disposes_class_associations: true,
    lists_classes_by_tree: true,
    loads_inherited_weak_ivars: true,
    scans_both_sides_for_alloc: true,
    default_rr: FlagHome::bits(1 << 2),
    default_awz: FlagHome::cache_flags(1 << 14),
    default_core: Some(FlagHome::cache_flags(1 << 15)),
    cxx_ctor: FlagHome::cache_flags(1 << 1),
};

const OBJC4_680: Release = Release {
    data_mask: 0x0000_7fff_ffff_fff8,
    rw_pointer_flag: 0,
    has_rw_ext: false,
    has_alloc_init: false,
    has_core_entry_points: false,
    has_constant_literals: false,
    escapes_urls: false,
    macos_version: (10, 11),
    deployment_target: (10, 11),
    rw_size: 64,
    first_subclass_offset: 40,
    classes_have_nonpointer_isa: true,
    metaclasses_have_default_rr: false,
    has_class_properties: false,
    fast_alloc_limit: 0,
    caches_first_lookup: true,
    lookup_rereads_cache: true,
    flushes_selectively: false,
    initialized_after_throw: false,
    associations_send_messages: true,
    erases_empty_associations: false,
    marks_associated_under_lock: true,
    coalesces_autoreleases: false,
    weak_load_checks_table: true,
    announces_weak_references: false,
    marks_strong_stores: false,
    forwards_weak_questions: false,
    has_system_associations: false,
    inherits_extended_types: false,
    knows_weak_ivars_without_arc: false,
    moves_weak_in_place: false,
    disposes_class_associations: false,
    lists_classes_by_tree: false,
    loads_inherited_weak_ivars: false,
    scans_both_sides_for_alloc: false,
    default_rr: FlagHome::bits(1 << 1),
    default_awz: FlagHome::RwFlags(1 << 16),
    default_core: None,
    cxx_ctor: FlagHome::RwFlags(1 << 18),
};

const ARM64_ABI: Abi = Abi {
    objc_bool_is_bool: true,
    long_double_size: 8,
    fuses_multiply_add: true,
    integer_registers: 8,
    passes_variadics_on_stack: true,
    passes_large_structs_on_stack: false,
    has_stret: false,
};

const X86_64_ABI: Abi = Abi {
    objc_bool_is_bool: false,
    long_double_size: 16,
    fuses_multiply_add: false,
    integer_registers: 6,
    passes_variadics_on_stack: false,
    passes_large_structs_on_stack: true,
    has_stret: true,
};

const X86_64_ISA: IsaLayout = IsaLayout {
    class_mask: 0x0000_7fff_ffff_fff8,
    magic_mask: 0x001f_8000_0000_0001,
    magic_value: 0x001d_8000_0000_0001,
    has_cxx_dtor: 1 << 2,
    weakly_referenced: 1 << 53,
    deallocating: 0,
};

const X86_64_CACHE: CacheLayout = CacheLayout {
    mask_in_buckets: false,
    occupied_size: 2,
    imp_first: false,
    imp_xor_class: true,
    folds_hash: false,
    probes_down: false,
    end_marker: EndMarker::LastBucket,
    first_capacity: 4,
    max_capacity: 1 << 16,
    full_up_to: 0,
    fill_eighths: 6,
};

const X86_64_TAGGED: TaggedLayout = TaggedLayout { marker: 1, tag_shift: 1, payload_shift: 4 };

static ARM64_951: Profile = Profile {
    name: "951-arm64",
    arch: Arch::Arm64,
    abi: ARM64_ABI,
    release: &OBJC4_951,
    isa: IsaLayout {
        class_mask: 0x007f_ffff_ffff_fff8,
        magic_mask: 1,
        magic_value: 1,
        has_cxx_dtor: 0,
        weakly_referenced: 1 << 2,
        deallocating: 0,
    },
    cache: CacheLayout {
        mask_in_buckets: true,
        imp_first: true,
        folds_hash: true,
        probes_down: true,
        end_marker: EndMarker::None,
        first_capacity: 2,
        full_up_to: 8,
        fill_eighths: 7,
        ..X86_64_CACHE
    },
    tagged: TaggedLayout { marker: 1 << 63, tag_shift: 0, payload_shift: 3 },
    cxx_dtor_flag: FlagHome::cache_flags(1 << 0),
    meta_flag: Some(FlagHome::cache_flags(1 << 2 | 1 << 13)),
    parks_autoreleased: true,
    keeps_written_method_order: true,
};

static X86_64_951: Profile = Profile {
    name: "951-x86_64",
    arch: Arch::X86_64,
    abi: X86_64_ABI,
    release: &OBJC4_951,
    isa: X86_64_ISA,
    cache: X86_64_CACHE,
    tagged: X86_64_TAGGED,
    cxx_dtor_flag: FlagHome::cache_flags(1 << 2),
    meta_flag: Some(FlagHome::cache_flags(1 << 0 | 1 << 13)),
    parks_autoreleased: false,
    keeps_written_method_order: false,
};

static X86_64_680: Profile = Profile {
    name: "680-x86_64",
    arch: Arch::X86_64,
    abi: X86_64_ABI,
    release: &OBJC4_680,
    isa: IsaLayout { deallocating: 1 << 54, ..X86_64_ISA },
    cache: CacheLayout {
        occupied_size: 4,
        imp_xor_class: false,
        end_marker: EndMarker::PastTheEnd,
        max_capacity: 1 << 31,
        ..X86_64_CACHE
    },
    tagged: X86_64_TAGGED,
    cxx_dtor_flag: FlagHome::RwFlags(1 << 17),
    meta_flag: None,
    parks_autoreleased: false,
    keeps_written_method_order: false,
};

impl Profile {
    pub const DEFAULT: &'static Self = &ARM64_951;
    pub const ALL: [&'static Self; 3] = [&ARM64_951, &X86_64_951, &X86_64_680];

    pub fn named(name: &str) -> Option<&'static Self> {
        Self::ALL.into_iter().find(|profile| profile.name == name)
    }

    #[inline]
    pub(super) fn home_of(&self, flag: ClassFlag) -> Option<FlagHome> {
        match flag {
            ClassFlag::DefaultRR => Some(self.release.default_rr),
            ClassFlag::DefaultAWZ => Some(self.release.default_awz),
            ClassFlag::DefaultCore => self.release.default_core,
            ClassFlag::CxxCtor => Some(self.release.cxx_ctor),
            ClassFlag::CxxDtor => Some(self.cxx_dtor_flag),
        }
    }
}

impl PartialEq for Profile {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for Profile {}
