//! Core Graphics' points, sizes and rectangles, under their Foundation names too.

use fish_printf::Arg;

use super::buffer::{bytes_of, read_words};
use super::string;
use crate::library::entry::{Module, declare, function, variable};
use crate::library::libc::format::number_text;
use crate::runtime::{Address, Flow, Id};
use crate::vm::Machine;

pub const MODULE: Module = Module {
    title: "Geometry",
    entries: &[
        declare("typedef double CGFloat;", ""),
        declare("typedef struct CGPoint { CGFloat x; CGFloat y; } CGPoint;", ""),
        declare("typedef struct CGSize { CGFloat width; CGFloat height; } CGSize;", ""),
        declare("typedef struct CGRect { CGPoint origin; CGSize size; } CGRect;", ""),
        declare("typedef CGPoint NSPoint;", ""),
        declare("typedef CGSize NSSize;", ""),
        declare("typedef CGRect NSRect;", ""),
        variable("const CGPoint CGPointZero", |_| Ok(0)),
        variable("const CGSize CGSizeZero", |_| Ok(0)),
        variable("const CGRect CGRectZero", |_| Ok(0)),
        variable("const NSPoint NSZeroPoint", |_| Ok(0)),
        variable("const NSSize NSZeroSize", |_| Ok(0)),
        variable("const NSRect NSZeroRect", |_| Ok(0)),
        function!("CGPoint CGPointMake(CGFloat x, CGFloat y)", "", make_pair),
        function!("CGSize CGSizeMake(CGFloat width, CGFloat height)", "", make_pair),
        function!("CGRect CGRectMake(CGFloat x, CGFloat y, CGFloat width, CGFloat height)", "", make_rect),
        function!("NSPoint NSMakePoint(CGFloat x, CGFloat y)", "", make_pair),
        function!("NSSize NSMakeSize(CGFloat width, CGFloat height)", "", make_pair),
        function!("NSRect NSMakeRect(CGFloat x, CGFloat y, CGFloat width, CGFloat height)", "", make_rect),
        function!("bool CGPointEqualToPoint(CGPoint one, CGPoint other)", "", pairs_are_equal),
        function!("bool CGSizeEqualToSize(CGSize one, CGSize other)", "", pairs_are_equal),
        function!("bool CGRectEqualToRect(CGRect one, CGRect other)", "", |m, one: Address, other: Address| {
            Ok(axes(m, one)? == axes(m, other)?)
        }),
        function!("BOOL NSEqualPoints(NSPoint one, NSPoint other)", "", pairs_are_equal),
        function!("BOOL NSEqualSizes(NSSize one, NSSize other)", "", pairs_are_equal),
        function!("BOOL NSEqualRects(NSRect one, NSRect other)", "", |m, one: Address, other: Address| {
            Ok(read_words::<f64>(m, one, 4)? == read_words::<f64>(m, other, 4)?)
        }),
        function!("CGFloat CGRectGetMinX(CGRect rect)", "", |m, rect: Address| Ok(axes(m, rect)?[0].along(0.0))),
        function!("CGFloat CGRectGetMidX(CGRect rect)", "", |m, rect: Address| Ok(axes(m, rect)?[0].along(0.5))),
        function!("CGFloat CGRectGetMaxX(CGRect rect)", "", |m, rect: Address| Ok(axes(m, rect)?[0].along(1.0))),
        function!("CGFloat CGRectGetMinY(CGRect rect)", "", |m, rect: Address| Ok(axes(m, rect)?[1].along(0.0))),
        function!("CGFloat CGRectGetMidY(CGRect rect)", "", |m, rect: Address| Ok(axes(m, rect)?[1].along(0.5))),
        function!("CGFloat CGRectGetMaxY(CGRect rect)", "", |m, rect: Address| Ok(axes(m, rect)?[1].along(1.0))),
        function!("CGFloat CGRectGetWidth(CGRect rect)", "", |m, rect: Address| Ok(axes(m, rect)?[0].length)),
        function!("CGFloat CGRectGetHeight(CGRect rect)", "", |m, rect: Address| Ok(axes(m, rect)?[1].length)),
        function!("bool CGRectIsEmpty(CGRect rect)", "", |m, rect: Address| {
            Ok(axes(m, rect)?.iter().any(|axis| axis.length == 0.0))
        }),
        function!("bool CGRectContainsPoint(CGRect rect, CGPoint point)", "", |m, rect: Address, point: Address| {
            let mut pairs = axes(m, rect)?.into_iter().zip(read_words::<f64>(m, point, 2)?);
            Ok(pairs.all(|(axis, at)| (axis.start..axis.start + axis.length).contains(&at)))
        }),
        function!(
            "CGRect CGRectOffset(CGRect rect, CGFloat dx, CGFloat dy)",
            "",
            |m, rect: Address, dx: f64, dy: f64| moved(m, rect, dx, dy, 0.0)
        ),
        function!(
            "CGRect CGRectInset(CGRect rect, CGFloat dx, CGFloat dy)",
            "",
            |m, rect: Address, dx: f64, dy: f64| moved(m, rect, dx, dy, 2.0)
        ),
        function!("NSString *NSStringFromCGPoint(CGPoint point)", "", string_from_pair),
        function!("NSString *NSStringFromCGSize(CGSize size)", "", string_from_pair),
        function!("NSString *NSStringFromCGRect(CGRect rect)", "", string_from_rect),
        function!("NSString *NSStringFromPoint(NSPoint point)", "", string_from_pair),
        function!("NSString *NSStringFromSize(NSSize size)", "", string_from_pair),
        function!("NSString *NSStringFromRect(NSRect rect)", "", string_from_rect),
    ],
};

/// A rectangle's extent in one direction, with a length that is not negative.
#[derive(PartialEq)]
struct Axis {
    start: f64,
    length: f64,
}

impl Axis {
    fn along(&self, fraction: f64) -> f64 {
        self.start + self.length * fraction
    }
}

fn axes(m: &Machine<'_>, rect: Address) -> Flow<[Axis; 2]> {
    let rect = read_words::<f64>(m, rect, 4)?;
    Ok([0, 1].map(|axis| Axis { start: rect[axis] + rect[axis + 2].min(0.0), length: rect[axis + 2].abs() }))
}

fn make_pair(m: &mut Machine<'_>, first: f64, second: f64) -> Flow<Address> {
    m.return_struct(&bytes_of(&[first, second]))
}

fn make_rect(m: &mut Machine<'_>, x: f64, y: f64, width: f64, height: f64) -> Flow<Address> {
    m.return_struct(&bytes_of(&[x, y, width, height]))
}

fn pairs_are_equal(m: &mut Machine<'_>, one: Address, other: Address) -> Flow<bool> {
    Ok(read_words::<f64>(m, one, 2)? == read_words::<f64>(m, other, 2)?)
}

/// Moves the origin by (dx, dy), and takes `shrink` times as much off the size.
fn moved(m: &mut Machine<'_>, rect: Address, dx: f64, dy: f64, shrink: f64) -> Flow<Address> {
    let [x, y] = axes(m, rect)?;
    let rect = [x.start + dx, y.start + dy, x.length - shrink * dx, y.length - shrink * dy];
    let null = [f64::INFINITY, f64::INFINITY, 0.0, 0.0];
    m.return_struct(&bytes_of(&if rect[2] < 0.0 || rect[3] < 0.0 { null } else { rect }))
}

pub fn pair_text(m: &Machine<'_>, pair: Address) -> Flow<String> {
    let numbers: Vec<_> =
        read_words::<f64>(m, pair, 2)?.into_iter().map(|number| number_text("%.17g", Arg::Float(number))).collect();
    Ok(format!("{{{}}}", numbers.join(", ")))
}

pub fn rect_text(m: &Machine<'_>, rect: Address) -> Flow<String> {
    Ok(format!("{{{}, {}}}", pair_text(m, rect)?, pair_text(m, rect + 16)?))
}

async fn string_from_pair(m: &mut Machine<'_>, point: Address) -> Flow<Id> {
    string::new(m, &pair_text(m, point)?).await
}

async fn string_from_rect(m: &mut Machine<'_>, rect: Address) -> Flow<Id> {
    string::new(m, &rect_text(m, rect)?).await
}
