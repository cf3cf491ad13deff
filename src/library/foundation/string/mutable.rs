//! NSMutableString. Every change is one replacement of a range.

use super::creation::initialize;
use super::derived::replaced;
use super::{CONSTANT, HEAP, IS_UNICODE, argument, buffer, bytes_of, from_units, is_mutable, length, refuse};
use crate::interp::{Arguments, Machine};
use crate::library::entry::{Module, class, method};
use crate::library::foundation::cluster::abstract_method;
use crate::library::foundation::exception::{INVALID_ARGUMENT, RANGE, raise};
use crate::library::foundation::format::formatted;
use crate::library::foundation::range::Range;
use crate::library::libc::format::Values;
use crate::library::support::{convenience, private_class};
use crate::runtime::{Flow, Id, Word};

const PRIMITIVE: &str = "replaceCharactersInRange:withString:";

pub const MODULE: Module = Module {
    title: "Mutable strings",
    entries: &[class(
        "@interface NSMutableString : NSString",
        "A subclass also supplies `replaceCharactersInRange:withString:`.",
        &[
            method("+ (NSMutableString *)stringWithCapacity:(NSUInteger)capacity", |m, a| {
                convenience(m, a, "initWithCapacity:")
            }),
            method("- (NSMutableString *)initWithCapacity:(NSUInteger)capacity", |m, a| initialize(m, a[0], &[])),
            method("- (void)replaceCharactersInRange:(NSRange)range withString:(NSString *)string", |m, a| {
                if !is_concrete(m, a[0]) {
                    return abstract_method(m, a[0], "NSMutableString replaceCharactersInRange:withString:");
                }
                replace_with(m, a[0], PRIMITIVE, Range::at(m, a[2])?, a[3])
            }),
            method("- (void)appendString:(NSString *)string", |m, a| {
                let end = Range::new(length(m, a[0])?, 0);
                replace_with(m, a[0], "appendString:", end, a[2])
            }),
            method("- (void)appendFormat:(NSString *)format, ...", |m, a| {
                let (units, end) = (formatted(m, a[2], Values::from(a, 3))?, Range::new(length(m, a[0])?, 0));
                replace(m, a[0], "appendFormat:", end, &units)
            }),
            method("- (void)insertString:(NSString *)string atIndex:(NSUInteger)index", |m, a| {
                replace_with(m, a[0], "insertString:atIndex:", Range::new(a[3], 0), a[2])
            }),
            method("- (void)deleteCharactersInRange:(NSRange)range", |m, a| {
                replace(m, a[0], "deleteCharactersInRange:", Range::at(m, a[2])?, &[])
            }),
            method("- (void)setString:(NSString *)string", |m, a| {
                let whole = Range::new(0, length(m, a[0])?);
                replace_with(m, a[0], "setString:", whole, a[2])
            }),
            method(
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

fn replace_with(m: &mut Machine<'_>, string: Id, selector: &str, range: Range, new: Id) -> Flow<Word> {
    let units = argument(m, string, selector, new)?;
    replace(m, string, selector, range, &units)
}

fn replace(m: &mut Machine<'_>, string: Id, selector: &str, range: Range, units: &[u16]) -> Flow<Word> {
    if !is_concrete(m, string) {
        let new = from_units(m, units)?;
        return range.send(m, string, PRIMITIVE, &[new]);
    }
    if !is_mutable(m, string)? {
        return raise(m, INVALID_ARGUMENT, &format!("Attempt to mutate immutable object with {selector}"));
    }
    if !range.fits(length(m, string)?) {
        return refuse(m, RANGE, string, selector, "Range or index out of bounds");
    }
    buffer(string, IS_UNICODE).splice(m, range.location, range.length, &bytes_of(units)).map(|()| 0)
}

fn replace_occurrences(m: &mut Machine<'_>, a: &Arguments<'_>) -> Flow<Word> {
    let (selector, range) = ("replaceOccurrencesOfString:withString:options:range:", Range::at(m, a[5])?);
    let (units, count) = replaced(m, a, selector, a[4], range)?;
    replace(m, a[0], selector, range, &units).map(|_| count)
}
