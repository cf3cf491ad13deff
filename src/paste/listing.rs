//! Recognizes listings of Apple's own source and of `clang -rewrite-objc`, which posts print for reading.
//!
//! Only an input that has already been rejected is judged, so a program that borrows one of these names still runs.

use crate::syntax::lexer::Lexer;
use crate::syntax::token::Token;
use crate::syntax::{Diagnostic, Kind, Reader, Span};

/// One part of the system, the names that give its source away, and what shows it at work.
struct Part {
    origin: &'static str,
    /// A `*` at either end matches anything. One that ends in `(` counts only where it is called.
    names: &'static str,
    view: &'static str,
}

const OBJC4: &str = "objc4's own source";

const PARTS: &[Part] = &[
    Part {
        origin: "the output of `clang -rewrite-objc`",
        names: "*_block_impl_0 *_block_impl_1 *_block_func_0 *_block_desc_0 __block_impl __Block_byref_* __cself \
                __AtAutoreleasePool __NSConstantStringImpl* __rw_objc_super _OBJC_* OBJC_CLASS_$* _objc_method \
                _category_t _class_ro_t _method_list_t _prop_list_t _ivar_t __OFFSETOFIVAR__",
        view: "`lower EXPR` shows what an expression compiles to, and `dump X` a block or a class",
    },
    Part {
        origin: "the source of Apple's blocks runtime",
        names: "BLOCK_EXPORT latching_* _Block_copy_internal _Block_byref_* _Block_call_* _Block_descriptor_* \
                _Block_deallocator",
        view: "`dump BLOCK` shows a block's layout and captures",
    },
    Part {
        origin: "the source of Core Foundation",
        names: "__CFRunLoop* __CFRUNLOOP_* __CFPort* __CFBasicHash* CFBasicHash* CFRuntimeBase _CFRuntime* \
                CHECK_FOR_FORK CF_EXPORT CF_IS_OBJC CF_OBJC_FUNCDISPATCH* CFRunLoopRunSpecific CFRunLoopModeRef \
                _CFRunLoopGet* __CFLock __CFUnlock __CFSpinLock* __CFTSD* _CFGetTSD",
        view: "`wait` runs the main run loop",
    },
    Part {
        origin: "the source of libdispatch",
        names: "_dispatch_* dispatch_continuation_* dispatch_queue_s dispatch_object_s dispatch_semaphore_s \
                dispatch_group_s dispatch_lane_* dispatch_atomic_* dispatch_once_gate_t os_atomic_* dx_push dx_wakeup \
                dx_invoke dx_type DISPATCH_NOINLINE DISPATCH_ALWAYS_INLINE* DISPATCH_DECL* DISPATCH_OBJECT_* \
                DISPATCH_STRUCT_HEADER DISPATCH_VTABLE DISPATCH_CLIENT_CRASH DLOCK_*",
        view: "`wait` runs the work that is queued",
    },
    Part {
        origin: OBJC4,
        names: "AssociationsManager* AssociationsHashMap ObjectAssociationMap ObjcAssociation old_association \
                acquireValue ReleaseValue disguised_ptr_t DISGUISE *_associative_reference _object_remove_asso* \
                OBJC_ASSOCIATION_SETTER_* OBJC_ASSOCIATION_GETTER_* *_non_gc hasAssociatedObjects( \
                setHasAssociatedObjects(",
        view: "`assoc` shows the association table",
    },
    Part {
        origin: OBJC4,
        names: "AutoreleasePoolPage* autoreleaseFast autoreleaseFullPage autoreleaseNoPage hotPage coldPage \
                POOL_SENTINEL POOL_BOUNDARY EMPTY_POOL_PLACEHOLDER rootAutorelease* magic_t releaseUntil \
                lessThanHalfFull(",
        view: "`pool` shows the autorelease pool's stack",
    },
    Part {
        origin: OBJC4,
        names: "SideTable* StripedMap RefcountMap weak_table_t weak_entry_* weak_referrer_t DisguisedPtr storeWeak \
                *_no_lock sidetable_* SIDE_TABLE_* spinlock_t rootRetain* rootRelease* rootTryRetain",
        view: "`weak` shows the weak table, and `owners OBJ` what makes up a retain count",
    },
    Part {
        origin: OBJC4,
        names: "rootDealloc object_cxxDestruct* clearDeallocating* objc_clear_deallocating hasCxxDtor( \
                *hasCxxStructors SEL_cxx_* lookupMethodInClassAndLoadCache",
        view: "`dealloc OBJ` shows a teardown, step by step",
    },
    Part {
        origin: OBJC4,
        names: "cache_fill* cache_getImp cache_hash cache_next cache_key_t cacheUpdateLock log_and_fill_cache \
                INIT_CACHE_SIZE* cache_collect*",
        view: "`cache X` shows a method cache",
    },
    Part {
        origin: "objc4's assembly",
        names: "END_ENTRY STATIC_ENTRY CacheLookup CacheHit CheckMiss JumpMiss MethodTableLookup GetClassFromIsa_p16 \
                TailCall* LReturnZero endmacro __objc_msg*",
        view: "`trace EXPR` shows each step of a send",
    },
    Part {
        origin: OBJC4,
        names: "lookUpImpOr* _class_lookupMethodAndLoadCache* getMethodNoSuper_nolock search_method_list* \
                findMethodInSortedMethodList _class_resolve* resolveMethod_locked triedResolver ignoreSelector \
                _objc_msgForward_impcache _objc_msgForward_internal _objc_forward_handler *_inst( LOOKUP_* \
                _class_initialize callInitialize initializeNonMetaClass classInitLock PendingInitialize* \
                _finishInitializing* _thisThreadIsInitializingClass SEL_initialize isInitialized( isInitializing(",
        view: "`trace EXPR` shows each step of a send",
    },
    Part {
        origin: OBJC4,
        names: "loadMethodLock loadable_* hasLoadMethods prepare_load_methods schedule_class_load call_load_methods \
                call_class_loads call_category_loads add_class_to_loadable_list SEL_load isLoadable( environ_init \
                map_images* map_2_images load_images* _read_images dyld_register_image_state_change_handler \
                _dyld_objc_notify_register header_info headerType EACH_HEADER GETSECT _getObjc2* classref_t",
        view: "after `trace on`, defining a class shows it being loaded",
    },
    Part {
        origin: OBJC4,
        names: "initIsa initInstanceIsa getIsa( ISA( changeIsa getMeta( isMetaClass( isTaggedPointer( ISA_BITFIELD \
                callAlloc _class_createInstanceFromZone",
        view: "`isa X` shows the isa word and its chain",
    },
    Part {
        origin: OBJC4,
        names: "runtimeLock *_nolock *_locker_t rwlock_writer_t rwlock_reader_t _objc_fatal _objc_inform fastpath \
                slowpath realizeClass* methodizeClass remethodizeClass attachCategories attachLists isRealized( \
                list_array_tt entsize_list_tt explicit_atomic flushCaches method_array_t smallMethodListFlag RW_* UseGC",
        view: "`dump CLASS` and `methods CLASS` show a class's data",
    },
];

impl Reader<'_> {
    /// If the input at `span` is a listing, puts one refusal in place of the errors that rejected it.
    pub fn refuse_listing(&self, span: Span, diagnostics: &mut Vec<Diagnostic>) {
        let Some(error) = diagnostics.iter().find(|it| it.kind != Kind::Note) else { return };
        if error.kind == Kind::Limit {
            return;
        }
        let Some((token, part)) = self.evidence(span) else { return };
        let what = format!("{}, which `{}` comes from", part.origin, token.text());
        let mut help = format!("a listing is for reading; {}", part.view);
        if error.kind == Kind::Error && error.span != token.span {
            help += &format!(". If this is your own code, its error is: {}", error.message);
        }
        *diagnostics = vec![Diagnostic::unmodelled(token.span, what).with_help(help)];
    }

    /// The first of a part's names that the session does not declare.
    fn evidence(&self, span: Span) -> Option<(Token, &'static Part)> {
        let mut lexer = Lexer::lenient(self.sources.text(span).into(), span.start);
        let is_declared = |word: &str| self.environment.is_type(word) || self.environment.is_variable(word);
        loop {
            let token = Some(lexer.token()).filter(|token| !token.is_end())?;
            let Some(word) = token.word().filter(|word| !is_declared(word)) else { continue };
            let is_named = |name| matches(name, word, lexer.rest().starts_with('('));
            if let Some(part) = PARTS.iter().find(|part| part.names.split(' ').any(is_named)) {
                return Some((token, part));
            }
        }
    }
}

fn matches(pattern: &str, word: &str, is_called: bool) -> bool {
    if let Some(function) = pattern.strip_suffix('(') {
        return is_called && matches(function, word, false);
    }
    match (pattern.strip_prefix('*'), pattern.strip_suffix('*')) {
        (Some(suffix), _) => word.ends_with(suffix),
        (_, Some(prefix)) => word.starts_with(prefix),
        _ => word == pattern,
    }
}
