//! NSMutableString. Every change is one replacement of a range.

use super::creation::initialize;
use super::derived::replaced;
use super::{CONSTANT, HEAP, IS_UNICODE, argument, buffer, bytes_of, from_units, is_mutable, length, refuse};
use crate::library::entry::{Module, Rest, class, method};
use crate::library::foundation::cluster::abstract_method;
use crate::library::foundation::exception::{INVALID_ARGUMENT, RANGE, raise};
use crate::library::foundation::format::formatted;
use crate::library::foundation::range::Range;
use crate::library::libc::format::Values;
use crate::library::support::{convenience, private_class};
use crate::runtime::{Class, Flow, Id};
use crate::vm::Machine;

const PRIMITIVE: &str = "replaceCharactersInRange:withString:";

pub const MODULE: Module = Module {
    title: "Mutable strings",
    entries: &[class(
        "@interface NSMutableString : NSString",
        "A subclass also supplies `replaceCharactersInRange:withString:`.",
        &[
            method!(
                "+ (NSMutableString *)stringWithCapacity:(NSUInteger)capacity",
                |m, class: Class, capacity: u64| convenience(m, class, "initWithCapacity:", capacity)
            ),
            method!("- (NSMutableString *)initWithCapacity:(NSUInteger)capacity", |m, this: Id| {
                initialize(m, this, &[])
            }),
            method!(
                "- (void)replaceCharactersInRange:(NSRange)range withString:(NSString *)string",
                async |m, this: Id, range: Range, string: Id| {
                    if !is_concrete(m, this) {
                        return abstract_method(m, this, "NSMutableString replaceCharactersInRange:withString:");
                    }
                    replace_with(m, this, PRIMITIVE, range, string).await
                }
            ),
            method!("- (void)appendString:(NSString *)string", async |m, this: Id, string: Id| {
                let end = Range::new(length(m, this).await?, 0);
                replace_with(m, this, "appendString:", end, string).await
            }),
            method!("- (void)appendFormat:(NSString *)format, ...", async |m, this: Id, format: Id, rest: Rest| {
                let units = formatted(m, format, Values::from(&rest)).await?;
                let end = Range::new(length(m, this).await?, 0);
                replace(m, this, "appendFormat:", end, &units).await
            }),
            method!(
                "- (void)insertString:(NSString *)string atIndex:(NSUInteger)index",
                async |m, this: Id, string: Id, index: u64| {
                    replace_with(m, this, "insertString:atIndex:", Range::new(index, 0), string).await
                }
            ),
            method!("- (void)deleteCharactersInRange:(NSRange)range", async |m, this: Id, range: Range| {
                replace(m, this, "deleteCharactersInRange:", range, &[]).await
            }),
            method!("- (void)setString:(NSString *)string", async |m, this: Id, string: Id| {
                let whole = Range::new(0, length(m, this).await?);
                replace_with(m, this, "setString:", whole, string).await
            }),
            method!(
                "- (NSUInteger)replaceOccurrencesOfString:(NSString *)old withString:(NSString *)new \
                 options:(NSStringCompareOptions)options range:(NSRange)range",
                replace_occurrences,
            ),
        ],
    )],
};

fn is_concrete(m: &Machine<'_>, string: Id) -> bool {
    matches!(private_class(m, string), HEAP | CONSTANT)
}

async fn replace_with(m: &mut Machine<'_>, string: Id, selector: &str, range: Range, new: Id) -> Flow<()> {
    let units = argument(m, string, selector, new).await?;
    replace(m, string, selector, range, &units).await
}

async fn replace(m: &mut Machine<'_>, string: Id, selector: &str, range: Range, units: &[u16]) -> Flow<()> {
    if !is_concrete(m, string) {
        let new = from_units(m, units).await?;
        return range.send(m, string, PRIMITIVE, new).await;
    }
    if !is_mutable(m, string)? {
        return raise(m, INVALID_ARGUMENT, &format!("Attempt to mutate immutable object with {selector}"));
    }
    if !range.fits(length(m, string).await?) {
        return refuse(m, RANGE, string, selector, "Range or index out of bounds");
    }
    buffer(string, IS_UNICODE).splice(m, range.location, range.length, &bytes_of(units))
}

async fn replace_occurrences(m: &mut Machine<'_>, this: Id, old: Id, new: Id, options: u64, range: Range) -> Flow<u64> {
    let selector = "replaceOccurrencesOfString:withString:options:range:";
    let (units, count) = replaced(m, this, selector, old, new, options, range).await?;
    replace(m, this, selector, range, &units).await.map(|()| count)
}
