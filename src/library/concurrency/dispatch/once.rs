//! `dispatch_once`. The token is 0, then the number of the thread that runs the block, and at last -1.

use super::wait_in_time;
use crate::library::concurrency::work::{Work, uncatchable};
use crate::library::entry::{Module, declare, function};
use crate::runtime::{Address, Fault, Flow, Id, Imp, ThreadId, Word};
use crate::vm::{Machine, Reply, Wait};

const DONE: Word = Word::MAX;
/// libdispatch keeps a token's two lowest bits for flags.
const OWNER_SHIFT: u32 = 8;

pub const MODULE: Module = Module {
    title: "Dispatch once",
    entries: &[
        declare("typedef long dispatch_once_t;", "Zero until `dispatch_once` has run, then -1."),
        function!(
            "void dispatch_once(dispatch_once_t *token, dispatch_block_t block)",
            "Runs the block the first time. Other threads wait until it has ended.",
            |m, token: Address, block: Id| once(m, token, Work::Block(block)),
        )
        .with_example(
            "static dispatch_once_t token;\n\
             for (int i = 0; i < 2; i++) dispatch_once(&token, ^{ NSLog(@\"once\"); });",
        ),
        function!(
            "void dispatch_once_f(dispatch_once_t *token, void *context, dispatch_function_t work)",
            "Calls the function the first time.",
            |m, token: Address, context: Address, work: Imp| {
                once(m, token, Work::Function { function: work, context })
            },
        ),
    ],
};

fn once(m: &mut Machine<'_>, token: Address, work: Work) -> Reply<()> {
    if m.rt.memory.peek_word(token) == Some(DONE) {
        m.acquire_at(token);
        return Reply::ready(());
    }
    m.task(async move |m| run_or_wait(m, token, work).await)
}

async fn run_or_wait(m: &mut Machine<'_>, token: Address, work: Work) -> Flow<()> {
    let own_mark = Word::from(m.current_thread().0) << OWNER_SHIFT;
    if m.rt.memory.load_word(token)? == own_mark {
        let text = "deadlock: dispatch_once is called again from its own block (BUG IN CLIENT OF LIBDISPATCH: trying to lock recursively)";
        return Err(Fault::Fatal(text.into()).into());
    }
    wait_in_time(m, wait_for_owner(token)).await?;
    if m.rt.memory.load_word(token)? == DONE {
        m.acquire_at(token);
        return Ok(());
    }
    m.rt.memory.store_word(token, own_mark)?;
    let result = work.call(m).await;
    m.release_at(token);
    m.rt.memory.store_word(token, if result.is_ok() { DONE } else { 0 })?;
    uncatchable(m, result).await
}

fn wait_for_owner(token: Address) -> Wait {
    let mark = move |m: &Machine<'_>| m.rt.memory.peek_word(token).filter(|mark| ![0, DONE].contains(mark));
    let owner =
        move |m: &Machine<'_>| Some(ThreadId((mark(m)? >> OWNER_SHIFT) as u32)).filter(|owner| m.is_alive(*owner));
    Wait::until("in dispatch_once, on a token that is neither 0 nor -1", move |m| mark(m).is_none()).held_by(owner)
}
