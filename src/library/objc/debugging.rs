//! The private calls that posts declare for themselves in order to look inside the runtime.

use super::{copy_entries, located};
use crate::library::entry::{Module, declare, function, variable};
use crate::runtime::{Address, Bucket, Claim, Class, Flow, Host, Id, PoolEntry, PoolPage, Runtime, Word, words};
use crate::vm::Machine;

/// A Mac's address space. The bits of `ISA_MASK` above it are room for a signature.
const ADDRESS_BITS: Word = (1 << 47) - 1;

pub const MODULE: Module = Module {
    title: "Debugging calls",
    entries: &[
        function!(
            "uintptr_t _objc_rootRetainCount(id obj)",
            "The count in the isa and the side table. ARC allows this where it forbids `retainCount`.",
            |m, object: Id| {
                m.rt.class_of(object)?;
                Ok(m.rt.retain_count(object)?.total)
            },
        )
        .with_example("thing = [NSObject new]\n_objc_rootRetainCount(thing)"),
        function!("id _objc_rootRetain(id obj)", "What `-[NSObject retain]` does.", |m, object: Id| {
            m.rt.root_retain(m, object)
        }),
        function!("void _objc_rootRelease(id obj)", "What `-[NSObject release]` does.", async |m, object: Id| {
            m.rt.root_release(m, object).await
        }),
        function!(
            "bool _objc_rootReleaseWasZero(id obj)",
            "Releases, and leaves it to the caller to send `dealloc` at zero.",
            |m, object: Id| m.rt.root_release_was_zero(m, object),
        ),
        function!("id _objc_rootAutorelease(id obj)", "What `-[NSObject autorelease]` does.", |m, object: Id| {
            m.rt.root_autorelease(m, object, Claim::Absent)
        }),
        function!(
            "bool _objc_rootTryRetain(id obj)",
            "Retains, unless the object is deallocating.",
            |m, object: Id| m.rt.root_try_retain(m, object)
        ),
        function!(
            "bool _objc_rootIsDeallocating(id obj)",
            "Whether the last release has happened.",
            |m, object: Id| Ok(m.rt.retain_count(object)?.deallocating)
        ),
        function!(
            "id _objc_rootAlloc(Class cls) __attribute__((ns_returns_retained))",
            "What `+[NSObject alloc]` does.",
            |m, class: Class| m.alloc_with_zone(class),
        ),
        function!("void _objc_rootDealloc(id obj)", "What `-[NSObject dealloc]` does.", |m, object: Id| {
            m.root_dealloc(object)
        }),
        function!(
            "void _objc_autoreleasePoolPrint(void)",
            "Logs the pool's pages. The `pool` command shows the same, with names.",
            print_pools,
        ),
        function!(
            "void _objc_flush_caches(Class cls)",
            "Empties the caches of a class and its subclasses, or with nil all caches.",
            |m, class: Class| located(m).flush_caches(class),
        ),
        declare("typedef struct objc_imp_cache_entry { SEL sel; IMP imp; } objc_imp_cache_entry;", ""),
        function!(
            "objc_imp_cache_entry *class_copyImpCache(Class cls, int *outCount)",
            "The entries of the class's cache, in the order of their buckets, in an array to `free`.",
            |m, class: Class, out_count: Address| {
                let entries = m.rt.cache(class)?.buckets.into_iter().filter_map(|bucket| match bucket {
                    Bucket::Entry { selector, imp, .. } => Some(words![selector, imp]),
                    _ => None,
                });
                copy_entries(m, &entries.collect::<Vec<_>>(), out_count)
            },
        ),
        function!(
            "void instrumentObjcMessageSends(BOOL flag)",
            "Logs every message to standard error, where a Mac writes /tmp/msgSends-PID. Nothing is cached meanwhile.",
            |m, flag: bool| located(m).log_message_sends(flag),
        ),
        function!(
            "bool _objc_isTaggedPointer(const void *pointer)",
            "Whether the object is all in its pointer.",
            |m, pointer: Id| Ok(m.rt.is_tagged(pointer)),
        ),
        function!(
            "uintptr_t _objc_getTaggedPointerTag(const void *pointer)",
            "2 for a string, 3 for a number.",
            |m, pointer: Id| Ok(m.rt.tagged(pointer).map_or(0, |tagged| tagged.tag)),
        ),
        function!(
            "uintptr_t _objc_getTaggedPointerValue(const void *pointer)",
            "The 60 bits of payload.",
            |m, pointer: Id| Ok(m.rt.tagged(pointer).map_or(0, |tagged| tagged.payload))
        ),
        variable("uintptr_t objc_debug_taggedpointer_obfuscator", |_| Ok(0)),
        variable("uintptr_t objc_debug_taggedpointer_mask", |m| Ok(m.rt.profile.tagged.marker)),
        variable("const uintptr_t objc_debug_isa_class_mask", |m| Ok(m.rt.profile.isa.class_mask & ADDRESS_BITS)),
        variable("const uintptr_t objc_debug_isa_magic_mask", |m| Ok(m.rt.profile.isa.magic_mask)),
        variable("const uintptr_t objc_debug_isa_magic_value", |m| Ok(m.rt.profile.isa.magic_value)),
    ],
};

fn print_pools(m: &mut Machine<'_>) -> Flow<()> {
    const RULE: &str = "##############";
    let rt = m.rt;
    let pages = rt.pool_pages(&m.peek_thread_locals())?;
    let pending: usize = pages.iter().map(|page| page.entries.len()).sum();
    let mut lines =
        vec![RULE.into(), "AUTORELEASE POOLS for thread 0x1".into(), format!("{pending} releases pending.")];
    if m.peek_thread_locals().has_pool_placeholder() {
        lines.extend([
            "[0x1]  ................  PAGE (placeholder)".into(),
            "[0x1]  ################  POOL (placeholder)".into(),
        ]);
    }
    lines.extend(pages.iter().enumerate().flat_map(|(index, page)| page_lines(rt, page, index == 0)));
    lines.iter().map(String::as_str).chain([RULE]).for_each(|line| m.log(&format!("objc: {line}")));
    Ok(())
}

fn page_lines(rt: &Runtime, page: &PoolPage, is_cold: bool) -> impl Iterator<Item = String> {
    let marks = [(page.is_full, "(full)"), (page.is_hot, "(hot)"), (is_cold, "(cold)")]
        .map(|(is, mark)| if is { mark } else { "" });
    let entries = page.entries.iter().map(|&(slot, entry)| match entry {
        PoolEntry::Boundary => format!("[{slot:#x}]  ################  POOL {slot:#x}"),
        PoolEntry::Object { object, releases } => {
            let class = rt.peek_class(object).map_or("(freed)".into(), |class| rt.class_name(class));
            let repeats = if releases > 1 { format!("  autorelease count {releases}") } else { String::new() };
            format!("[{slot:#x}]  {object:#16x}  {class}{repeats}")
        }
    });
    std::iter::once(format!("[{:#x}]  ................  PAGE {}", page.address, marks.join(" "))).chain(entries)
}
