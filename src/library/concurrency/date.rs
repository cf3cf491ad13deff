//! NSDate, and the C functions that read the clock.

use super::clock::{self, Instant};
use crate::library::entry::{Module, class, declare, function, method};
use crate::library::foundation::cluster::{Cluster, IMMORTAL, abstract_method, tagged_pointer};
use crate::library::foundation::string;
use crate::library::objc::CoreMessage;
use crate::library::support::{Field, field, instantiate, private_class, retained_self, store_out};
use crate::library::system_class;
use crate::runtime::{Address, Class, Flow, Id, Tagged};
use crate::vm::{Machine, Reply};

const TAGGED: &str = "__NSTaggedDate";
const HEAP: &str = "__NSDate";
const TIME: Field<f64> = field!(HEAP, "_time");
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
                method!("+ (instancetype)allocWithZone:(NSZone *)zone", |m, class: Class| CLUSTER.allocate(m, class)),
                method!("+ (instancetype)date", |m| from_now(m, 0.0)),
                method!("+ (NSDate *)now", |m| from_now(m, 0.0)),
                method!(
                    "+ (instancetype)dateWithTimeIntervalSinceNow:(NSTimeInterval)seconds",
                    |m, _class: Class, seconds: f64| from_now(m, seconds)
                ),
                method!(
                    "+ (instancetype)dateWithTimeIntervalSince1970:(NSTimeInterval)seconds",
                    |m, _class: Class, seconds: f64| new(m, seconds - SINCE_1970)
                ),
                method!(
                    "+ (instancetype)dateWithTimeIntervalSinceReferenceDate:(NSTimeInterval)seconds",
                    |m, _class: Class, seconds: f64| new(m, seconds)
                ),
                method!(
                    "+ (instancetype)dateWithTimeInterval:(NSTimeInterval)seconds sinceDate:(NSDate *)date",
                    async |m, _class: Class, seconds: f64, date: Id| later(m, date, seconds).await,
                ),
                method!("+ (NSDate *)distantFuture", |m| new(m, DISTANT_FUTURE)),
                method!("+ (NSDate *)distantPast", |m| new(m, DISTANT_PAST)),
                method!("+ (NSTimeInterval)timeIntervalSinceReferenceDate", |m| Ok(current(m))),
                method!("- (instancetype)init", |m, this: Id| init_from_now(m, this, 0.0)),
                method!(
                    "- (instancetype)initWithTimeIntervalSinceNow:(NSTimeInterval)seconds",
                    |m, this: Id, seconds: f64| init_from_now(m, this, seconds)
                ),
                method!(
                    "- (instancetype)initWithTimeIntervalSince1970:(NSTimeInterval)seconds",
                    |m, this: Id, seconds: f64| init(m, this, seconds - SINCE_1970)
                ),
                method!(
                    "- (instancetype)initWithTimeIntervalSinceReferenceDate:(NSTimeInterval)seconds",
                    |m, this: Id, seconds: f64| init(m, this, seconds)
                ),
                method!("- (NSTimeInterval)timeIntervalSinceReferenceDate", |m, this: Id| match peek(m, this) {
                    Some(time) => Ok(time),
                    None => abstract_method(m, this, "NSDate timeIntervalSinceReferenceDate"),
                }),
                method!("- (NSTimeInterval)timeIntervalSince1970", async |m, this: Id| {
                    Ok(time(m, this).await? + SINCE_1970)
                }),
                method!("- (NSTimeInterval)timeIntervalSinceNow", async |m, this: Id| {
                    Ok(time(m, this).await? - current(m))
                }),
                method!("- (NSTimeInterval)timeIntervalSinceDate:(NSDate *)date", async |m, this: Id, date: Id| {
                    between(m, this, date).await
                }),
                method!(
                    "- (instancetype)dateByAddingTimeInterval:(NSTimeInterval)seconds",
                    async |m, this: Id, seconds: f64| later(m, this, seconds).await
                ),
                method!("- (NSDate *)earlierDate:(NSDate *)date", async |m, this: Id, date: Id| {
                    Ok(if between(m, this, date).await? > 0.0 { date } else { this })
                }),
                method!("- (NSDate *)laterDate:(NSDate *)date", async |m, this: Id, date: Id| {
                    Ok(if between(m, this, date).await? < 0.0 { date } else { this })
                }),
                method!("- (NSComparisonResult)compare:(NSDate *)date", async |m, this: Id, date: Id| {
                    Ok(between(m, this, date).await?.partial_cmp(&0.0).map_or(0, |order| order as i64))
                }),
                method!("- (BOOL)isEqualToDate:(NSDate *)date", async |m, this: Id, date: Id| {
                    Ok(between(m, this, date).await? == 0.0)
                }),
                method!("- (BOOL)isEqual:(id)object", async |m, this: Id, object: Id| {
                    let class = system_class(m, "NSDate")?;
                    Ok(CoreMessage::IsKindOf(class).send::<bool>(m, object).await?
                        && between(m, this, object).await? == 0.0)
                }),
                method!("- (NSUInteger)hash", async |m, this: Id| Ok(time(m, this).await? as i64 as u64)),
                method!("- (id)copyWithZone:(NSZone *)zone", retained_self),
                method!("- (NSString *)description", async |m, this: Id| {
                    let text = utc(time(m, this).await?);
                    string::new(m, &text).await
                }),
            ],
        )
        .with_summary(|m, date| peek(m, date).map(utc))
        .with_example("po [NSDate dateWithTimeIntervalSinceNow:90]"),
        class("@interface __NSPlaceholderDate : NSDate", "", IMMORTAL),
        class("@interface __NSTaggedDate : NSDate", "", IMMORTAL),
        class("@interface __NSDate : NSDate { NSTimeInterval _time; }", "", &[]),
        function!("CFAbsoluteTime CFAbsoluteTimeGetCurrent(void)", "The virtual clock's date.", |m| Ok(current(m))),
        function!("CFTimeInterval CACurrentMediaTime(void)", "Virtual seconds since the machine started.", |m| {
            Ok(uptime(m))
        }),
        function!("uint64_t mach_absolute_time(void)", "Virtual nanoseconds since the machine started.", |m| {
            Ok(m.poll_clock())
        }),
        declare(
            "typedef struct mach_timebase_info { uint32_t numer; uint32_t denom; } mach_timebase_info_data_t;",
            "Nanoseconds per tick, as a fraction.",
        ),
        function!(
            "int mach_timebase_info(mach_timebase_info_data_t *info)",
            "Gives one nanosecond per tick.",
            |m, info: Address| m.rt.memory.store_word(info, 1_u64 << 32 | 1).map(|()| 0_i32),
        ),
        function!("clock_t clock(void)", "Virtual microseconds since the machine started.", |m| {
            Ok(m.poll_clock() / 1000)
        }),
        function!(
            "time_t time(time_t *result)",
            "Whole seconds since 1970, by the virtual clock.",
            |m, result: Address| {
                let seconds = ((current(m) + SINCE_1970) as u64).cast_signed();
                store_out(m, result, seconds).map(|()| seconds)
            }
        ),
    ],
};

pub fn at(m: &mut Machine<'_>, instant: Instant) -> Reply<Id> {
    new(m, if instant == clock::FOREVER { DISTANT_FUTURE } else { clock::date_of(instant) })
}

/// A nil date is long past.
pub async fn instant(m: &mut Machine<'_>, date: Id) -> Flow<Instant> {
    m.send_for(date, "timeIntervalSinceReferenceDate", ()).await.map(clock::instant_of)
}

pub fn uptime(m: &mut Machine<'_>) -> f64 {
    clock::seconds(m.poll_clock())
}

fn current(m: &mut Machine<'_>) -> f64 {
    clock::date_of(m.poll_clock())
}

fn new(m: &mut Machine<'_>, time: f64) -> Reply<Id> {
    Reply::attempt(|| create(m, time).map(|date| m.autorelease(date)))
}

async fn later(m: &mut Machine<'_>, date: Id, seconds: f64) -> Flow<Id> {
    let time = time(m, date).await? + seconds;
    new(m, time).await
}

fn create(m: &mut Machine<'_>, time: f64) -> Flow<Id> {
    let bits = time.to_bits();
    let exponent = (bits >> 52 & 0x7ff).wrapping_sub(EXPONENT_BIAS as u64) & 0x7f;
    let payload = if bits == 0 { 0 } else { bits >> 63 << 59 | exponent << 52 | bits & FRACTION };
    if unpack(payload).to_bits() == bits {
        tagged_pointer(m, TAGGED, Tagged::NS_DATE, payload)
    } else {
        let date = instantiate(m, HEAP)?;
        TIME.set(m, date, time).map(|()| date)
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
        HEAP => TIME.get(m, date).ok(),
        _ => None,
    }
}

fn from_now(m: &mut Machine<'_>, seconds: f64) -> Reply<Id> {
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

fn time(m: &mut Machine<'_>, date: Id) -> Reply<f64> {
    if date.is_nil() { Reply::ready(f64::NAN) } else { m.send_for(date, "timeIntervalSinceReferenceDate", ()) }
}

async fn between(m: &mut Machine<'_>, date: Id, other: Id) -> Flow<f64> {
    Ok(time(m, date).await? - time(m, other).await?)
}

fn utc(time: f64) -> String {
    let Ok(moment) = ::time::UtcDateTime::from_unix_timestamp((time + SINCE_1970).floor() as i64) else {
        return String::new();
    };
    let (hour, minute, second) = moment.as_hms();
    format!("{} {hour:02}:{minute:02}:{second:02} +0000", moment.date())
}
