//! The private calls that posts declare for themselves in order to look inside the runtime.

use super::{located, word};
use crate::interp::{Arguments, Machine};
use crate::library::entry::{Module, function, variable};
use crate::runtime::{Claim, Flow, Host, PoolEntry, PoolPage, Runtime, Word};

/// A Mac's address space. The bits of `ISA_MASK` above it are room for a signature.
const ADDRESS_BITS: Word = (1 << 47) - 1;

pub const MODULE: Module = Module {
    title: "Debugging calls",
    entries: &[
        function(
            "uintptr_t _objc_rootRetainCount(id obj)",
            "The count in the isa and the side table. ARC allows this where it forbids `retainCount`.",
            |m, a| {
                m.rt.class_of(a[0])?;
                Ok(m.rt.retain_count(a[0])?.total)
            },
        )
        .with_example("thing = [NSObject new]\n_objc_rootRetainCount(thing)"),
        function("id _objc_rootRetain(id obj)", "What `-[NSObject retain]` does.", |m, a| m.rt.root_retain(m, a[0])),
        function("void _objc_rootRelease(id obj)", "What `-[NSObject release]` does.", |m, a| {
            word(m.rt.root_release(m, a[0]))
        }),
        function(
            "bool _objc_rootReleaseWasZero(id obj)",
            "Releases, and leaves it to the caller to send `dealloc` at zero.",
            |m, a| word(m.rt.root_release_was_zero(m, a[0])),
        ),
        function("id _objc_rootAutorelease(id obj)", "What `-[NSObject autorelease]` does.", |m, a| {
            m.rt.root_autorelease(m, a[0], Claim::Absent)
        }),
        function("bool _objc_rootTryRetain(id obj)", "Retains, unless the object is deallocating.", |m, a| {
            word(m.rt.root_try_retain(m, a[0]))
        }),
        function("bool _objc_rootIsDeallocating(id obj)", "Whether the last release has happened.", |m, a| {
            Ok(m.rt.retain_count(a[0])?.deallocating.into())
        }),
        function(
            "id _objc_rootAlloc(Class cls) __attribute__((ns_returns_retained))",
            "What `+[NSObject alloc]` does.",
            |m, a| m.rt.alloc_with_zone(m, a[0]),
        ),
        function("void _objc_rootDealloc(id obj)", "What `-[NSObject dealloc]` does.", |m, a| {
            word(m.rt.root_dealloc(m, a[0]))
        }),
        function(
            "void _objc_autoreleasePoolPrint(void)",
            "Logs the pool's pages. The `pool` command shows the same, with names.",
            print_pools,
        ),
        function(
            "void _objc_flush_caches(Class cls)",
            "Empties the caches of a class and its subclasses, or with nil all caches.",
            |m, a| word(located(m).flush_caches(a[0])),
        ),
        function(
            "void instrumentObjcMessageSends(BOOL flag)",
            "Logs every message to standard error, where a Mac writes /tmp/msgSends-PID. Nothing is cached meanwhile.",
            |m, a| word(located(m).log_message_sends(a.flag(0))),
        ),
        function(
            "bool _objc_isTaggedPointer(const void *pointer)",
            "Whether the object is all in its pointer.",
            |m, a| Ok(m.rt.is_tagged(a[0]).into()),
        ),
        function(
            "uintptr_t _objc_getTaggedPointerTag(const void *pointer)",
            "2 for a string, 3 for a number.",
            |m, a| Ok(m.rt.tagged(a[0]).map_or(0, |tagged| tagged.tag)),
        ),
        function("uintptr_t _objc_getTaggedPointerValue(const void *pointer)", "The 60 bits of payload.", |m, a| {
            Ok(m.rt.tagged(a[0]).map_or(0, |tagged| tagged.payload))
        }),
        variable("uintptr_t objc_debug_taggedpointer_obfuscator", |_| Ok(0)),
        variable("uintptr_t objc_debug_taggedpointer_mask", |m| Ok(m.rt.profile.tagged.marker)),
        variable("const uintptr_t objc_debug_isa_class_mask", |m| Ok(m.rt.profile.isa.class_mask & ADDRESS_BITS)),
        variable("const uintptr_t objc_debug_isa_magic_mask", |m| Ok(m.rt.profile.isa.magic_mask)),
        variable("const uintptr_t objc_debug_isa_magic_value", |m| Ok(m.rt.profile.isa.magic_value)),
    ],
};

fn print_pools(m: &mut Machine<'_>, _: &Arguments<'_>) -> Flow<Word> {
    const RULE: &str = "##############";
    let rt = m.rt;
    let pages = rt.pool_pages(m.thread())?;
    let pending: usize = pages.iter().map(|page| page.entries.len()).sum();
    let mut lines =
        vec![RULE.into(), "AUTORELEASE POOLS for thread 0x1".into(), format!("{pending} releases pending.")];
    if m.thread().has_pool_placeholder() {
        lines.extend([
            "[0x1]  ................  PAGE (placeholder)".into(),
            "[0x1]  ################  POOL (placeholder)".into(),
        ]);
    }
    lines.extend(pages.iter().enumerate().flat_map(|(index, page)| page_lines(rt, page, index == 0)));
    lines.iter().map(String::as_str).chain([RULE]).for_each(|line| m.log(&format!("objc: {line}")));
    Ok(0)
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
