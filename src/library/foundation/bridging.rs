//! Core Foundation's view of objects: its retain calls, its types, and the casts that move ownership.

use super::number::boolean;
use super::string;
use crate::library::entry::{Module, declare, function, variable};
use crate::library::support::{alloc_init, are_equal, class_named};
use crate::runtime::{Address, Fault, Flow, Host, Id};
use crate::vm::{Machine, Reply};

pub const MODULE: Module = Module {
    title: "Core Foundation",
    entries: &[
        declare("typedef const void *CFTypeRef;", ""),
        declare("typedef long CFIndex;", ""),
        declare("typedef const struct __CFString *CFStringRef;", ""),
        declare("typedef struct __CFString *CFMutableStringRef;", ""),
        declare("typedef const struct __CFArray *CFArrayRef;", ""),
        declare("typedef struct __CFArray *CFMutableArrayRef;", ""),
        declare("typedef const struct __CFDictionary *CFDictionaryRef;", ""),
        declare("typedef struct __CFDictionary *CFMutableDictionaryRef;", ""),
        declare("typedef const struct __CFNumber *CFNumberRef;", ""),
        declare("typedef const struct __CFBoolean *CFBooleanRef;", ""),
        declare("typedef const struct __CFNull *CFNullRef;", ""),
        declare("typedef const struct __CFAllocator *CFAllocatorRef;", ""),
        declare(
            "typedef enum CFStringEncoding : unsigned { kCFStringEncodingUTF8 = 0x08000100 } CFStringEncoding;",
            "",
        ),
        variable("const CFAllocatorRef kCFAllocatorDefault", |_| Ok(0)),
        variable("const CFBooleanRef kCFBooleanTrue", |m| Ok(boolean(m, true)?.0)),
        variable("const CFBooleanRef kCFBooleanFalse", |m| Ok(boolean(m, false)?.0)),
        variable("const CFNullRef kCFNull", |m| Ok(super::null(m)?.0)),
        function!("CFTypeRef CFRetain(CFTypeRef object)", "", async |m, object: Id| {
            retain_by_hand(m, present(object, "CFRetain")?).await
        }),
        function!("void CFRelease(CFTypeRef object)", "", async |m, object: Id| {
            m.rt.forget_manual_retain(object);
            m.release(present(object, "CFRelease")?).await
        }),
        function!("CFTypeRef CFAutorelease(CFTypeRef object)", "", async |m, object: Id| {
            m.rt.forget_manual_retain(object);
            m.autorelease(present(object, "CFAutorelease")?).await
        }),
        function!(
            "CFIndex CFGetRetainCount(CFTypeRef object)",
            "The retain count, under ARC too.",
            async |m, object: Id| Ok(retain_count(m, present(object, "CFGetRetainCount")?).await? as i64)
        )
        .with_example("CFGetRetainCount((__bridge CFTypeRef)[NSObject new])"),
        function!("Boolean CFEqual(CFTypeRef one, CFTypeRef other)", "", async |m, one: Id, other: Id| {
            are_equal(m, present(one, "CFEqual")?, present(other, "CFEqual")?).await
        }),
        function!("NSUInteger CFHash(CFTypeRef object)", "", async |m, object: Id| {
            m.send_for::<u64>(present(object, "CFHash")?, "hash", ()).await
        }),
        function!("CFTypeRef CFBridgingRetain(id object)", "`__bridge_retained`.", retain_by_hand),
        function!(
            "id CFBridgingRelease(CFTypeRef object) __attribute__((ns_returns_retained))",
            "`__bridge_transfer`.",
            |m, object: Id| {
                m.rt.forget_manual_retain(object);
                Ok(object)
            },
        ),
        function!(
            "CFStringRef CFStringCreateWithCString(CFAllocatorRef allocator, const char *text, CFStringEncoding \
             encoding)",
            "",
            async |m, _allocator: Address, text: Address| {
                let class = class_named(m, "NSString")?;
                alloc_init(m, class, "initWithUTF8String:", text).await
            },
        ),
        function!(
            "CFStringRef CFURLCreateStringByAddingPercentEscapes(CFAllocatorRef allocator, CFStringRef text, \
             CFStringRef leftAlone, CFStringRef alsoEscaped, CFStringEncoding encoding)",
            "For UTF-8.",
            percent_escaped,
        ),
        function!("CFIndex CFStringGetLength(CFStringRef string)", "", |m, string: Id| {
            m.send_for::<i64>(string, "length", ())
        }),
        function!("CFIndex CFArrayGetCount(CFArrayRef array)", "", |m, array: Id| {
            m.send_for::<i64>(array, "count", ())
        }),
        function!(
            "const void *CFArrayGetValueAtIndex(CFArrayRef array, CFIndex index)",
            "",
            |m, array: Id, index: i64| m.send_for::<Address>(array, "objectAtIndex:", index)
        ),
        function!("CFAllocatorRef CFAllocatorGetDefault(void)", "NULL: allocators are ignored.", |_| Ok(Address::NULL)),
        function!(
            "void CFShow(CFTypeRef object)",
            "Writes the description to standard error.",
            async |m, object: Id| {
                let text = super::describe(m, object).await?;
                m.log(&text);
                Ok(())
            }
        ),
    ],
};

async fn percent_escaped(
    m: &mut Machine<'_>,
    _allocator: Address,
    text: Id,
    left_alone: Id,
    also_escaped: Id,
) -> Flow<Id> {
    let (left_alone, also_escaped) = (string::text(m, left_alone).await?, string::text(m, also_escaped).await?);
    let is_legal = |c: char| c.is_ascii_alphanumeric() || "!$&'()*+,-./:;=?@_~".contains(c);
    let spelled = |c: char| match if is_legal(c) { !also_escaped.contains(c) } else { left_alone.contains(c) } {
        true => c.to_string(),
        false => c.to_string().bytes().map(|byte| format!("%{byte:02X}")).collect(),
    };
    let escaped: String = string::text(m, text).await?.chars().map(spelled).collect();
    let escaped = string::new(m, &escaped).await?;
    m.retain(escaped).await
}

fn present(object: Id, function: &str) -> Flow<Id> {
    if object.is_nil() {
        Err(Fault::Fatal(format!("*** {function}() called with NULL ***")).into())
    } else {
        Ok(object)
    }
}

/// The figures for a tagged pointer and for a constant are Core Foundation's.
async fn retain_count(m: &mut Machine<'_>, object: Id) -> Flow<u64> {
    if m.rt.is_tagged(object) {
        return Ok(i64::MAX as u64);
    }
    let count = m.send_for::<u64>(object, "retainCount", ()).await?;
    Ok(if count == u64::MAX && !m.rt.is_class(object) { u64::MAX >> 4 } else { count })
}

fn retain_by_hand(m: &mut Machine<'_>, object: Id) -> Reply<Id> {
    m.rt.remember_manual_retain(object, m.site());
    m.retain(object)
}
