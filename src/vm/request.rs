//! How library code asks the loop for something, and waits for the answer.
//!
//! Only the top frame runs, and the loop takes its one request before any other thread runs. So one mailbox serves the whole process.

use std::cell::Cell;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll};

use super::linked::Linked;
use super::{Halt, NativeFunction, Wait};
use crate::code::{ResultUse, Signature};
use crate::runtime::{CallResult, Flow, Imp, Unwind, Word, Words};

/// Library code that may have to wait, with everything that it needs inside it.
pub type Task = Pin<Box<dyn Future<Output = Flow<Word>>>>;

pub(super) enum Request {
    Call(CallRequest),
    /// Runs a future in a frame of its own, which backtraces do not show.
    Task(Task),
    /// Runs a function that has no address.
    Run(Rc<Linked>),
    /// Lets code that stopped at an `Observe` instruction go on, or fail there.
    Resume(Flow<()>),
    /// A leaf that was called on the spot has failed. The loop gives it a frame, so that the backtrace has it.
    Fail(Rc<NativeFunction>, Box<Unwind>),
    /// Ends the thread's turn, and keeps it from running until the wait, if there is one, has ended.
    Park(Option<Rc<Wait>>),
    /// Records the frames that are live.
    Backtrace,
    /// Lets a debugger stop here.
    Halt(Halt),
    /// Copies so many registers of the input that has just run back to the selected frame.
    GiveBack(usize),
}

#[derive(Clone)]
pub(super) struct CallRequest {
    pub imp: Imp,
    pub words: Words,
    /// How the caller passes the words. `None` when it is the runtime or the library, which vouch for the call.
    pub signature: Option<Rc<Signature>>,
    pub usage: ResultUse,
}

#[derive(Default)]
pub(super) struct Mailbox {
    pub request: Cell<Option<Request>>,
    pub reply: Cell<Option<Flow<Word>>>,
}

/// The result of a call that has been started. Await it at once, or return it from a library entry.
///
/// Many calls are over by the time that they give one of these, and cost no future and no frame.
#[must_use = "the call may not have run yet"]
pub struct Reply<T>(pub(super) State<T>);

pub(super) enum State<T> {
    Ready(Flow<T>),
    Requested(Rc<Mailbox>),
}

impl<T> Reply<T> {
    #[inline(always)]
    pub fn ready(value: T) -> Self {
        Self(State::Ready(Ok(value)))
    }

    /// Lets the steps before a call use `?`.
    #[inline(always)]
    pub fn attempt(start: impl FnOnce() -> Flow<Self>) -> Self {
        start().unwrap_or_else(|unwind| Err(unwind).into())
    }

    /// The value of a call that is over, and has succeeded. Any other reply comes back as it is.
    #[inline(always)]
    pub(super) fn into_success(self) -> Result<T, Self> {
        match self.0 {
            State::Ready(Ok(value)) => Ok(value),
            State::Ready(Err(unwind)) => Err(Err(unwind).into()),
            State::Requested(mailbox) => Err(Self(State::Requested(mailbox))),
        }
    }

    #[inline]
    pub(super) fn requested(mailbox: &Rc<Mailbox>, request: Request) -> Self {
        mailbox.request.set(Some(request));
        Self(State::Requested(Rc::clone(mailbox)))
    }
}

impl<T: CallResult> Reply<T> {
    /// The same result, read as another type.
    #[inline(always)]
    pub fn cast<U: CallResult>(self) -> Reply<U> {
        Reply(match self.0 {
            State::Ready(result) => State::Ready(result.map(|value| U::from_result(value.to_result()))),
            State::Requested(mailbox) => State::Requested(mailbox),
        })
    }
}

impl<T> From<Flow<T>> for Reply<T> {
    #[inline(always)]
    fn from(result: Flow<T>) -> Self {
        Self(State::Ready(result))
    }
}

/// A reply is no future itself, so that a function which returns one is not taken for an `async fn`.
impl<T: CallResult + Unpin> IntoFuture for Reply<T> {
    type Output = Flow<T>;
    type IntoFuture = AwaitedReply<T>;

    #[inline(always)]
    fn into_future(self) -> AwaitedReply<T> {
        AwaitedReply(Some(self.0))
    }
}

pub struct AwaitedReply<T>(Option<State<T>>);

impl<T: CallResult + Unpin> Future for AwaitedReply<T> {
    type Output = Flow<T>;

    /// The library awaits in thousands of places, and a copy of this in each makes the build longer.
    #[inline(never)]
    fn poll(mut self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<Flow<T>> {
        if let Some(State::Requested(mailbox)) = &self.0 {
            return mailbox.reply.take().map_or(Poll::Pending, |reply| Poll::Ready(reply.map(T::from_result)));
        }
        match self.0.take() {
            Some(State::Ready(result)) => Poll::Ready(result),
            _ => Poll::Pending,
        }
    }
}
