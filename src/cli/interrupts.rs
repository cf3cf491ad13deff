//! Ctrl-C. At a prompt it asks for a pause, and anywhere else it interrupts the input.
//!
//! Only running code can pause. If it comes to no statement in a moment, the input is interrupted after all.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use parking_lot::Mutex;

use crate::front_end::Session;

/// Running code looks about once a millisecond.
const PATIENCE: Duration = Duration::from_millis(150);
const UNDOING_TIME: Duration = Duration::from_millis(100);

/// How many runs of [`pausing`] have ended.
static RUNS: Mutex<u64> = Mutex::new(0);
static CAN_PAUSE: AtomicBool = AtomicBool::new(false);
static IS_PAUSE_WANTED: AtomicBool = AtomicBool::new(false);

/// From now on Ctrl-C stops the running input, not the process. Works once, so sessions that follow must share the flag.
pub fn catch_interrupts(session: &Session) {
    let flag = session.interrupt_flag();
    // Without the handler, Ctrl-C ends the process as it does any other.
    let _ = ctrlc::set_handler(move || {
        let run = *RUNS.lock();
        if CAN_PAUSE.load(Relaxed) {
            IS_PAUSE_WANTED.store(true, Relaxed);
            std::thread::sleep(PATIENCE);
            if !take_pause() {
                return;
            }
        }
        flag.store(true, Relaxed);
        // The session lowers the flag to undo the input. Raised again, it leaves a slow replay for the next input.
        loop {
            std::thread::sleep(UNDOING_TIME);
            let now = RUNS.lock();
            if *now != run || !CAN_PAUSE.load(Relaxed) {
                return;
            }
            flag.store(true, Relaxed);
        }
    });
}

/// Runs `act` with Ctrl-C asking for a pause, if `can_pause`.
pub fn pausing<T>(can_pause: bool, act: impl FnOnce() -> T) -> T {
    CAN_PAUSE.store(can_pause, Relaxed);
    let result = act();
    *RUNS.lock() += 1;
    CAN_PAUSE.store(false, Relaxed);
    take_pause();
    result
}

pub fn is_pause_wanted() -> bool {
    IS_PAUSE_WANTED.load(Relaxed)
}

/// Whether a pause has been asked for since this was last called.
pub fn take_pause() -> bool {
    IS_PAUSE_WANTED.swap(false, Relaxed)
}
