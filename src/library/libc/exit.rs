//! Ending the process.

use crate::library::entry::{Module, function};
use crate::runtime::{Address, Fault, Flow, Imp, Unwind};
use crate::vm::Machine;

pub const MODULE: Module = Module {
    title: "Ending the process",
    entries: &[
        function!("void exit(int status)", "", exit),
        function!("void abort(void)", "", |_| stop(Fault::Fatal("abort() called".into()))),
        function!(
            "void __assert_rtn(const char *function, const char *file, int line, const char *condition)",
            "What a failed `assert` calls.",
            assertion_failed,
        ),
        function!(
            "int atexit(void (*handler)(void))",
            "Runs when a program, a script or a paste ends.",
            |m, handler: Imp| {
                m.state::<Handlers>().0.push(handler);
                Ok(0)
            }
        ),
        function!("void __builtin_trap(void)", "", |_| stop(Fault::Fatal("__builtin_trap() called".into()))),
        function!("void __builtin_debugtrap(void)", "Stops here, as at a breakpoint.", |m| m.debug_trap()),
        function!("void __builtin_unreachable(void)", "", |_| {
            stop(Fault::Undefined("__builtin_unreachable() was reached".into()))
        }),
    ],
};

#[derive(Clone, Default)]
struct Handlers(Vec<Imp>);

async fn exit(m: &mut Machine<'_>, status: i32) -> Flow<()> {
    run_handlers(m).await?;
    Err(Box::new(Unwind::Exit(status)))
}

pub fn has_handlers(m: &Machine<'_>) -> bool {
    m.peek_state::<Handlers>().is_some_and(|handlers| !handlers.0.is_empty())
}

/// Runs what `atexit` registered, newest first.
pub async fn run_handlers(m: &mut Machine<'_>) -> Flow<()> {
    loop {
        let Some(handler) = m.state::<Handlers>().0.pop() else { return Ok(()) };
        m.call_ignoring_result(handler, ()).await?;
    }
}

fn stop(fault: Fault) -> Flow<()> {
    Err(fault.into())
}

fn assertion_failed(m: &mut Machine<'_>, function: Address, file: Address, line: i64, condition: Address) -> Flow<()> {
    let memory = &m.rt.memory;
    let (condition, function, file) = (memory.text(condition)?, memory.text(function)?, memory.text(file)?);
    stop(Fault::Fatal(format!("Assertion failed: ({condition}), function {function}, file {file}, line {line}.")))
}
