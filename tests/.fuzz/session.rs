//! Gives a session arbitrary text, which goes through the preprocessor, the parser, the compiler and the evaluator.
//!
//! A program may rightly run for ever, so a watchdog presses Ctrl-C. One that still does not stop is a timeout.
#![no_main]

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use objcrt::{Options, Session};

const TICK: Duration = Duration::from_millis(50);
const TICKS_ALLOWED: u32 = 4;
const PROFILES: [&str; 3] = ["951-arm64", "951-x86_64", "680-x86_64"];
const VIEWS: &str = "leaks\nassoc\nweak\npool\nclasses\nobjects\nvars\ngraph owners\n";

static TICKS: AtomicU32 = AtomicU32::new(0);
static INTERRUPT: LazyLock<Arc<AtomicBool>> = LazyLock::new(|| {
    std::thread::spawn(|| {
        loop {
            std::thread::sleep(TICK);
            INTERRUPT.fetch_or(TICKS.fetch_add(1, Relaxed) >= TICKS_ALLOWED, Relaxed);
        }
    });
    Arc::default()
});

libfuzzer_sys::fuzz_target!(|text: &str| {
    TICKS.store(0, Relaxed);
    INTERRUPT.store(false, Relaxed);
    let options = Options::default().profile(PROFILES[text.len() % PROFILES.len()]).unwrap();
    let mut session = Session::new(options.interrupt(Arc::clone(&INTERRUPT))).unwrap();
    session.run(text);
    session.run(VIEWS);
});
