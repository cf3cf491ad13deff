//! The `objcrt` binary. All of its work is in the library's `cli` module.

use std::alloc::System;

use alloc_metrics::MetricAlloc;

/// Counts each thread's memory, which a session's limit on the host's memory needs.
#[global_allocator]
static ALLOCATOR: MetricAlloc<System> = MetricAlloc::new(System);

fn main() -> std::process::ExitCode {
    objcrt::main()
}
