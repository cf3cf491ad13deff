//! C's sleeps and time structures, on the virtual clock.

use super::clock::{self, Instant, SECOND};
use super::pthread::EINVAL;
use super::{thread, thread_storage};
use crate::library::entry::{Module, declare, function};
use crate::runtime::{Address, Flow, Id};
use crate::vm::{Machine, START};

const MICROSECOND: u64 = 1000;
const CLOCK_REALTIME: u32 = 0;
/// The monotonic and uptime clocks, and those of processor time, which all give the time since the machine started.
const OTHER_CLOCKS: [u32; 7] = [4, 5, 6, 8, 9, 12, 16];

pub const MODULE: Module = Module {
    title: "Sleeping, and time structures",
    entries: &[
        declare("struct timespec { time_t tv_sec; long tv_nsec; };", "Seconds and nanoseconds."),
        declare("struct timeval { time_t tv_sec; int32_t tv_usec; };", "Seconds and microseconds."),
        declare("typedef unsigned int useconds_t;", "Microseconds."),
        declare(
            "typedef enum { CLOCK_REALTIME = 0, CLOCK_MONOTONIC_RAW = 4, CLOCK_MONOTONIC_RAW_APPROX = 5, \
             CLOCK_MONOTONIC = 6, CLOCK_UPTIME_RAW = 8, CLOCK_UPTIME_RAW_APPROX = 9, CLOCK_PROCESS_CPUTIME_ID = 12, \
             CLOCK_THREAD_CPUTIME_ID = 16 } clockid_t;",
            "The first counts from 1970, and the others from the machine's start.",
        ),
        function!(
            "unsigned int sleep(unsigned int seconds)",
            "Lets other threads run, and moves the virtual clock.",
            async |m, seconds: u32| thread::sleep_for(m, u64::from(seconds) * SECOND).await.map(|()| 0_u32),
        ),
        function!(
            "int usleep(unsigned int microseconds)",
            "As `sleep`, in microseconds.",
            async |m, microseconds: u32| {
                thread::sleep_for(m, u64::from(microseconds) * MICROSECOND).await.map(|()| 0_i32)
            }
        ),
        function!(
            "uint64_t dispatch_benchmark(size_t count, dispatch_block_t block)",
            "Calls the block that often, and gives the mean of the nanoseconds that passed on the virtual clock.",
            async |m, count: u64, block: Id| {
                let start = m.now();
                for _ in 0..count {
                    m.call_block::<()>(block, ()).await?;
                }
                Ok((m.now() - start) / count.max(1))
            },
        ),
        function!(
            "int nanosleep(const struct timespec *duration, struct timespec *remaining)",
            "As `sleep`, in nanoseconds.",
            async |m, duration: Address| match duration_at(m, duration)? {
                Some(duration) => thread::sleep_for(m, duration).await.map(|()| 0),
                None => refuse(m),
            }
        ),
        function!(
            "int gettimeofday(struct timeval *date, void *zone)",
            "The virtual clock's date, counted from 1970.",
            |m, date: Address| {
                let now = since_1970(m.poll_clock());
                if !date.is_null() {
                    m.rt.memory.store_words(date, &[now / SECOND, now % SECOND / MICROSECOND])?;
                }
                Ok(0_i32)
            }
        ),
        function!(
            "int clock_gettime(clockid_t clock, struct timespec *time)",
            "Reads the virtual clock.",
            |m, clock: u32, time: Address| match read_clock(m, clock) {
                Some(now) => m.rt.memory.store_words(time, &[now / SECOND, now % SECOND]).map(|()| 0),
                None => refuse(m),
            }
        ),
        function!("uint64_t clock_gettime_nsec_np(clockid_t clock)", "The same, in nanoseconds.", |m, clock: u32| {
            Ok(read_clock(m, clock))
        }),
    ],
};

/// The nanoseconds in a `struct timespec`, unless it is not a valid one.
pub(super) fn duration_at(m: &Machine<'_>, timespec: Address) -> Flow<Option<u64>> {
    let (seconds, nanoseconds) = (m.rt.memory.load_as::<i64>(timespec)?, m.rt.memory.load_word(timespec + 8)?);
    let seconds = u64::try_from(seconds).ok().filter(|_| nanoseconds < SECOND);
    Ok(seconds.map(|seconds| seconds.saturating_mul(SECOND).saturating_add(nanoseconds)))
}

/// The same for one that is a date.
pub(super) fn instant_at(m: &Machine<'_>, timespec: Address) -> Flow<Option<Instant>> {
    Ok(duration_at(m, timespec)?.map(|date| START + date.saturating_sub(since_1970(START))))
}

fn since_1970(instant: Instant) -> u64 {
    (clock::START_SINCE_1970 * SECOND).saturating_add(instant - START)
}

fn read_clock(m: &mut Machine<'_>, clock: u32) -> Option<u64> {
    let now = m.poll_clock();
    if clock == CLOCK_REALTIME { Some(since_1970(now)) } else { OTHER_CLOCKS.contains(&clock).then_some(now) }
}

fn refuse(m: &mut Machine<'_>) -> Flow<i32> {
    let errno = thread_storage::errno(m)?;
    m.rt.memory.store(errno, 4, EINVAL as u64).map(|()| -1)
}
