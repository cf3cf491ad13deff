//! NSDate, and the C functions that read the clock.

use super::clock::{self, Instant};
use crate::interp::Machine;
use crate::library::entry::{Module, class, declare, function, method};
use crate::library::foundation::cluster::{Cluster, IMMORTAL, abstract_method, tagged_pointer};
use crate::library::foundation::string;
use crate::library::objc::CoreMessage;
use crate::library::support::{autorelease, field, instantiate, private_class};
use crate::library::system_class;
use crate::runtime::{Flow, Id, NIL, Tagged, Word};

const TAGGED: &str = "__NSTaggedDate";
const HEAP: &str = "__NSDate";
const CLUSTER: Cluster =
    Cluster { immutable: &["NSDate", TAGGED, HEAP], mutable: &[], placeholders: ["__NSPlaceholderDate"; 2] };
/// A tagged date is a double whose exponent is cut to seven signed bits, counted from this one.
const EXPONENT_BIAS: i64 = 0x3ef;
const FRACTION: u64 = (1 << 52) - 1;
/// Seconds from 1970 to the reference date, the start of 2001.
const SINCE_1970: f64 = 978_307_200.0;
const DISTANT_FUTURE: f64 = 63_113_904_000.0;
const DISTANT_PAST: f64 = -63_114_076_800.0;

pub const MODULE: Module = Module {
    title: "Dates and the clock",
    entries: &[
        declare("typedef double NSTimeInterval;", "Seconds."),
        declare("typedef long time_t;", "Whole seconds since 1970."),
        declare("typedef unsigned long clock_t;", "Microseconds."),
        declare("typedef double CFTimeInterval;", "Seconds."),
        declare("typedef double CFAbsoluteTime;", "Seconds since the start of 2001."),
        class(
            "@interface NSDate : NSObject <NSCopying, NSSecureCoding>",
            "A moment. The virtual clock starts at 2025-01-01 00:00:00 UTC and moves only while code waits.",
            &[
                method("+ (instancetype)allocWithZone:(NSZone *)zone", |m, a| CLUSTER.allocate(m, a[0])),
                method("+ (instancetype)date", |m, _| from_now(m, 0.0)),
                method("+ (NSDate *)now", |m, _| from_now(m, 0.0)),
                method("+ (instancetype)dateWithTimeIntervalSinceNow:(NSTimeInterval)seconds", |m, a| {
                    from_now(m, a.float(2))
                }),
                method("+ (instancetype)dateWithTimeIntervalSince1970:(NSTimeInterval)seconds", |m, a| {
                    new(m, a.float(2) - SINCE_1970)
                }),
                method("+ (instancetype)dateWithTimeIntervalSinceReferenceDate:(NSTimeInterval)seconds", |m, a| {
                    new(m, a.float(2))
                }),
                method(
                    "+ (instancetype)dateWithTimeInterval:(NSTimeInterval)seconds sinceDate:(NSDate *)date",
                    |m, a| later(m, a[3], a.float(2)),
                ),
                method("+ (NSDate *)distantFuture", |m, _| new(m, DISTANT_FUTURE)),
                method("+ (NSDate *)distantPast", |m, _| new(m, DISTANT_PAST)),
                method("+ (NSTimeInterval)timeIntervalSinceReferenceDate", |m, _| Ok(current(m).to_bits())),
                method("- (instancetype)init", |m, a| init_from_now(m, a[0], 0.0)),
                method("- (instancetype)initWithTimeIntervalSinceNow:(NSTimeInterval)seconds", |m, a| {
                    init_from_now(m, a[0], a.float(2))
                }),
                method("- (instancetype)initWithTimeIntervalSince1970:(NSTimeInterval)seconds", |m, a| {
                    init(m, a[0], a.float(2) - SINCE_1970)
                }),
                method("- (instancetype)initWithTimeIntervalSinceReferenceDate:(NSTimeInterval)seconds", |m, a| {
                    init(m, a[0], a.float(2))
                }),
                method("- (NSTimeInterval)timeIntervalSinceReferenceDate", |m, a| match peek(m, a[0]) {
                    Some(time) => Ok(time.to_bits()),
                    None => abstract_method(m, a[0], "NSDate timeIntervalSinceReferenceDate"),
                }),
                method("- (NSTimeInterval)timeIntervalSince1970", |m, a| Ok((time(m, a[0])? + SINCE_1970).to_bits())),
                method("- (NSTimeInterval)timeIntervalSinceNow", |m, a| Ok((time(m, a[0])? - current(m)).to_bits())),
                method("- (NSTimeInterval)timeIntervalSinceDate:(NSDate *)date", |m, a| {
                    Ok(between(m, a[0], a[2])?.to_bits())
                }),
                method("- (instancetype)dateByAddingTimeInterval:(NSTimeInterval)seconds", |m, a| {
                    later(m, a[0], a.float(2))
                }),
                method("- (NSDate *)earlierDate:(NSDate *)date", |m, a| {
                    Ok(if between(m, a[0], a[2])? > 0.0 { a[2] } else { a[0] })
                }),
                method("- (NSDate *)laterDate:(NSDate *)date", |m, a| {
                    Ok(if between(m, a[0], a[2])? < 0.0 { a[2] } else { a[0] })
                }),
                method("- (NSComparisonResult)compare:(NSDate *)date", |m, a| {
                    Ok(between(m, a[0], a[2])?.partial_cmp(&0.0).map_or(0, |order| order as i64 as Word))
                }),
                method("- (BOOL)isEqualToDate:(NSDate *)date", |m, a| Ok((between(m, a[0], a[2])? == 0.0).into())),
                method("- (BOOL)isEqual:(id)object", |m, a| {
                    let class = system_class(m, "NSDate")?;
                    Ok((CoreMessage::IsKindOf(class).send(m, a[2])? != 0 && between(m, a[0], a[2])? == 0.0).into())
                }),
                method("- (NSUInteger)hash", |m, a| Ok(time(m, a[0])? as i64 as Word)),
                method("- (id)copyWithZone:(NSZone *)zone", |m, a| m.rt.retain(m, a[0])),
                method("- (NSString *)description", |m, a| time(m, a[0]).and_then(|time| string::new(m, &utc(time)))),
            ],
        )
        .with_summary(|m, date| peek(m, date).map(utc))
        .with_example("po [NSDate dateWithTimeIntervalSinceNow:90]"),
        class("@interface __NSPlaceholderDate : NSDate", "", IMMORTAL),
        class("@interface __NSTaggedDate : NSDate", "", IMMORTAL),
        class("@interface __NSDate : NSDate { NSTimeInterval _time; }", "", &[]),
        function("CFAbsoluteTime CFAbsoluteTimeGetCurrent(void)", "The virtual clock's date.", |m, _| {
            Ok(current(m).to_bits())
        }),
        function("CFTimeInterval CACurrentMediaTime(void)", "Virtual seconds since the machine started.", |m, _| {
            Ok(uptime(m).to_bits())
        }),
        function("uint64_t mach_absolute_time(void)", "Virtual nanoseconds since the machine started.", |m, _| {
            Ok(clock::poll(m))
        }),
        declare(
            "typedef struct mach_timebase_info { uint32_t numer; uint32_t denom; } mach_timebase_info_data_t;",
            "Nanoseconds per tick, as a fraction.",
        ),
        function(
            "int mach_timebase_info(mach_timebase_info_data_t *info)",
            "Gives one nanosecond per tick.",
            |m, a| m.rt.memory.store_word(a[0], 1 << 32 | 1).map(|()| 0),
        ),
        function("clock_t clock(void)", "Virtual microseconds since the machine started.", |m, _| {
            Ok(clock::poll(m) / 1000)
        }),
        function("time_t time(time_t *result)", "Whole seconds since 1970, by the virtual clock.", |m, a| {
            let seconds = (current(m) + SINCE_1970) as u64;
            if a[0] != 0 {
                m.rt.memory.store_word(a[0], seconds)?;
            }
            Ok(seconds)
        }),
    ],
};

pub fn at(m: &mut Machine<'_>, instant: Instant) -> Flow<Id> {
    new(m, if instant == clock::FOREVER { DISTANT_FUTURE } else { clock::date_of(instant) })
}

/// A nil date is long past.
pub fn instant(m: &mut Machine<'_>, date: Id) -> Flow<Instant> {
    Ok(clock::instant_of(f64::from_bits(m.send(date, "timeIntervalSinceReferenceDate", &[])?)))
}

pub fn uptime(m: &mut Machine<'_>) -> f64 {
    clock::seconds(clock::poll(m))
}

fn current(m: &mut Machine<'_>) -> f64 {
    clock::date_of(clock::poll(m))
}

fn new(m: &mut Machine<'_>, time: f64) -> Flow<Id> {
    create(m, time).and_then(|date| autorelease(m, date))
}

fn later(m: &mut Machine<'_>, date: Id, seconds: f64) -> Flow<Id> {
    let time = time(m, date)? + seconds;
    new(m, time)
}

fn create(m: &mut Machine<'_>, time: f64) -> Flow<Id> {
    let bits = time.to_bits();
    let exponent = (bits >> 52 & 0x7ff).wrapping_sub(EXPONENT_BIAS as u64) & 0x7f;
    let payload = if bits == 0 { 0 } else { bits >> 63 << 59 | exponent << 52 | bits & FRACTION };
    if unpack(payload).to_bits() == bits {
        tagged_pointer(m, TAGGED, Tagged::NS_DATE, payload)
    } else {
        instantiate(m, HEAP, &[bits])
    }
}

fn unpack(payload: u64) -> f64 {
    let exponent = ((payload << 5) as i64 >> 57) + EXPONENT_BIAS;
    if payload == 0 { 0.0 } else { f64::from_bits(payload >> 59 << 63 | (exponent as u64) << 52 | payload & FRACTION) }
}

/// One of the library's dates, read without a message.
fn peek(m: &Machine<'_>, date: Id) -> Option<f64> {
    match private_class(m, date) {
        TAGGED => m.rt.tagged(date).map(|tagged| unpack(tagged.payload)),
        HEAP => field(m, date, 0).ok().map(f64::from_bits),
        _ => None,
    }
}

fn from_now(m: &mut Machine<'_>, seconds: f64) -> Flow<Id> {
    let time = current(m) + seconds;
    new(m, time)
}

/// A subclass keeps its own time.
fn init(m: &mut Machine<'_>, date: Id, time: f64) -> Flow<Id> {
    if private_class(m, date) == CLUSTER.placeholders[0] { create(m, time) } else { Ok(date) }
}

fn init_from_now(m: &mut Machine<'_>, date: Id, seconds: f64) -> Flow<Id> {
    let time = current(m) + seconds;
    init(m, date, time)
}

fn time(m: &mut Machine<'_>, date: Id) -> Flow<f64> {
    if date == NIL { Ok(f64::NAN) } else { m.send(date, "timeIntervalSinceReferenceDate", &[]).map(f64::from_bits) }
}

fn between(m: &mut Machine<'_>, date: Id, other: Id) -> Flow<f64> {
    Ok(time(m, date)? - time(m, other)?)
}

fn utc(time: f64) -> String {
    let Ok(moment) = ::time::UtcDateTime::from_unix_timestamp((time + SINCE_1970).floor() as i64) else {
        return String::new();
    };
    let (hour, minute, second) = moment.as_hms();
    format!("{} {hour:02}:{minute:02}:{second:02} +0000", moment.date())
}
