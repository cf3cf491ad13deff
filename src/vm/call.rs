//! Calls and sends, as the library makes them.
//!
//! Each gives a [`Reply`]. A call that reaches a leaf is made on the spot, and any other is left to the loop.

use std::rc::Rc;

use super::linked::Linked;
use super::request::{CallRequest, Request, State, Task};
use super::text::Code;
use super::{Arguments, BacktraceFrame, Machine, NativeFunction, Reply};
use crate::code::{ResultUse, Signature};
use crate::runtime::block_abi::BLOCK_INVOKE;
use crate::runtime::{CallArguments, CallResult, Claim, Class, Fault, Flow, Id, Imp, Sel, Unwind, Word, Words};

/// What a function gives when it ends without a `return`, and its caller has said that it can do without.
/// It reads as a tagged pointer in every profile, so a caller that only releases it comes to no harm.
pub const NO_RESULT: Word = 0xDEAD_FA11_0FF0_DEAD;

impl Machine<'_> {
    /// Sends a message as Objective-C without ARC would, and takes the result for an object.
    #[inline]
    pub fn send(&mut self, receiver: impl Into<Id>, selector: &str, arguments: impl CallArguments) -> Reply<Id> {
        self.send_for(receiver, selector, arguments)
    }

    /// [`Self::send`] for a method with another type of result, or with none.
    #[inline]
    pub fn send_for<T: CallResult>(
        &mut self,
        receiver: impl Into<Id>,
        selector: &str,
        arguments: impl CallArguments,
    ) -> Reply<T> {
        self.send_by_name(selector, arguments.after([receiver.into().0, 0])).cast()
    }

    fn send_by_name(&mut self, selector: &str, mut words: Words) -> Reply<Word> {
        match self.rt.selector(selector) {
            Ok(selector) => words[1] = selector.0,
            Err(unwind) => return Err(unwind).into(),
        }
        self.send_words(words)
    }

    #[inline]
    pub fn send_selector<T: CallResult>(
        &mut self,
        receiver: impl Into<Id>,
        selector: Sel,
        arguments: impl CallArguments,
    ) -> Reply<T> {
        self.send_words(arguments.after([receiver.into().0, selector.0])).cast()
    }

    fn send_words(&mut self, words: Words) -> Reply<Word> {
        if words[0] == 0 { Reply::ready(0) } else { self.look_up_and_call(None, words, None, ResultUse::Used) }
    }

    /// Sends with the lookup starting at `class`, as a send to `super` does.
    pub fn send_from<T: CallResult>(
        &mut self,
        class: Class,
        receiver: Id,
        selector: Sel,
        arguments: impl CallArguments,
    ) -> Reply<T> {
        self.look_up_and_call(Some(class), arguments.after([receiver.0, selector.0]), None, ResultUse::Used).cast()
    }

    /// `objc_msgSend`, or with a class to start from, `objc_msgSendSuper`. The words begin with `self` and `_cmd`.
    pub(super) fn look_up_and_call(
        &mut self,
        start: Option<Class>,
        words: Words,
        signature: Option<Rc<Signature>>,
        usage: ResultUse,
    ) -> Reply<Word> {
        let (receiver, selector) = (Id(words[0]), Sel(words[1]));
        if let Some(imp) = self.rt.lookup_quickly(receiver, start, selector) {
            return self.start_call(CallRequest { imp, words, signature, usage });
        }
        self.task(async move |m| {
            let imp = match start {
                Some(class) => m.rt.lookup_from(m, receiver, class, selector).await?,
                None => m.rt.lookup_for_send(m, receiver, selector).await?,
            };
            m.start_call(CallRequest { imp, words, signature, usage }).await
        })
    }

    /// Calls a function with values that the caller knows to be of the right types.
    #[inline]
    pub fn call<T: CallResult>(&mut self, imp: Imp, arguments: impl CallArguments) -> Reply<T> {
        self.call_with_words(imp, arguments.after([])).cast()
    }

    pub(super) fn call_with_words(&mut self, imp: Imp, words: Words) -> Reply<Word> {
        self.start_call(CallRequest { imp, words, signature: None, usage: ResultUse::Used })
    }

    /// Unlike `call::<()>`, this is no fault if the function ends without the `return` that it should have.
    pub fn call_ignoring_result(&mut self, imp: Imp, arguments: impl CallArguments) -> Reply<()> {
        self.call_for_result_if_any(imp, arguments).cast()
    }

    /// The same, but gives the result, or [`NO_RESULT`].
    pub fn call_for_result_if_any(&mut self, imp: Imp, arguments: impl CallArguments) -> Reply<Word> {
        self.start_call(CallRequest { imp, words: arguments.after([]), signature: None, usage: ResultUse::Ignored })
    }

    /// Calls a function as if it had this signature, and faults where the real machine would pass garbage.
    pub fn call_as<T: CallResult>(
        &mut self,
        imp: Imp,
        signature: Rc<Signature>,
        arguments: impl CallArguments,
    ) -> Reply<T> {
        let (words, signature) = (arguments.after([]), Some(signature));
        self.start_call(CallRequest { imp, words, signature, usage: ResultUse::Used }).cast()
    }

    /// Jumps to a function: its result, and any claim of that result, are the running library function's own.
    pub fn tail_call<T: CallResult>(
        &mut self,
        imp: Imp,
        signature: Option<Rc<Signature>>,
        arguments: impl CallArguments,
    ) -> Reply<T> {
        let (words, usage) = (arguments.after([]), self.process.running.result_use.get());
        self.start_call(CallRequest { imp, words, signature, usage }).cast()
    }

    /// [`Self::tail_call`] to what a lookup finds. The words begin with a receiver that is not nil, and a selector.
    pub fn tail_send(&mut self, start: Option<Class>, signature: Option<Rc<Signature>>, words: Words) -> Reply<Word> {
        self.look_up_and_call(start, words, signature, self.process.running.result_use.get())
    }

    pub fn call_block<T: CallResult>(&mut self, block: Id, arguments: impl CallArguments) -> Reply<T> {
        match self.rt.memory.load_as(block + BLOCK_INVOKE) {
            Ok(invoke) => self.call_with_words(invoke, arguments.after([block.0])).cast(),
            Err(unwind) => Err(unwind).into(),
        }
    }

    /// Whether the running library function returns to a claim of its autoreleased result.
    #[inline]
    pub fn callers_claim(&self) -> Claim {
        match self.process.running.result_use.get() {
            ResultUse::Claimed => Claim::Immediate,
            ResultUse::ClaimedLate(obstacle) => Claim::Delayed(obstacle),
            _ => Claim::Absent,
        }
    }

    /// Runs `body` in a frame of its own. It is how a plain function, or one that recurses, gets to `.await`.
    #[inline]
    pub fn task<T: CallResult>(&mut self, body: impl AsyncFnOnce(&mut Machine<'_>) -> Flow<T> + 'static) -> Reply<T> {
        let task = self.new_task(body);
        self.run_future(task).cast()
    }

    /// [`Self::task`] for a future that has its own [`Handle`](super::machine::Handle).
    pub fn run_future(&mut self, future: Task) -> Reply<Word> {
        self.request(Request::Task(future))
    }

    /// The calls that are in progress, innermost first.
    pub async fn call_stack(&mut self) -> Flow<Vec<BacktraceFrame>> {
        self.request::<()>(Request::Backtrace).await.map(|()| self.take_backtrace())
    }

    /// The calls that were in progress when the last fault or exception began, innermost first.
    pub fn take_backtrace(&mut self) -> Vec<BacktraceFrame> {
        self.process.backtrace.take()
    }

    /// Runs a function that has no address, and shows `observer` each value that it observes.
    ///
    /// The function's frame stays live meanwhile, and the observer's own calls go on top of it. The loop returns to
    /// the driver to show a value, so only the driver's own future may call this.
    pub(super) async fn run_linked(
        &mut self,
        code: Rc<Linked>,
        mut observer: impl AsyncFnMut(&mut Machine<'_>, Word) -> Flow<()>,
    ) -> Flow<()> {
        let borrowed = code.function.borrowed_registers;
        self.request::<()>(Request::Run(code)).await?;
        while let Some(value) = self.process.observed.take() {
            let outcome = observer(self, value).await;
            self.request::<()>(Request::Resume(outcome)).await?;
        }
        if borrowed > 0 { self.request(Request::GiveBack(borrowed)).await } else { Ok(()) }
    }

    #[inline]
    pub(super) fn request<T>(&mut self, request: Request) -> Reply<T> {
        Reply::requested(&self.process.mailbox, request)
    }

    fn start_call(&mut self, call: CallRequest) -> Reply<Word> {
        let Some(leaf) = self.leaf_for(&call) else { return self.request(Request::Call(call)) };
        let outer = self.process.running.result_use.get();
        let reply = self.enter_native(&leaf, &call.words, call.signature.as_ref(), call.usage);
        self.process.running.result_use.set(outer);
        match reply.0 {
            State::Ready(Ok(result)) => {
                self.leave();
                Reply::ready(leaf.settle(result))
            }
            State::Ready(Err(unwind)) => self.request(Request::Fail(leaf, unwind)),
            requested => Reply(requested),
        }
    }

    /// The leaf that the call reaches, if it can be made on the spot.
    #[inline]
    fn leaf_for(&self, call: &CallRequest) -> Option<Rc<NativeFunction>> {
        let text = self.process.text.borrow();
        let Code::Native(native) = text.at(call.imp)? else { return None };
        let is_quick = native.is_leaf && native.accepts(call.signature.as_deref(), call.words.len());
        (is_quick && !self.is_watched() && self.has_room_for_call() && self.process.spend_fuel())
            .then(|| Rc::clone(native))
    }

    #[inline(always)]
    pub(super) fn has_room_for_call(&self) -> bool {
        self.process.running.depth.get() < self.process.max_depth
    }

    /// Begins a call whose arguments the function accepts as they are. [`Self::leave`] ends it.
    #[inline(always)]
    pub(super) fn enter_native(
        &mut self,
        native: &NativeFunction,
        words: &[Word],
        signature: Option<&Rc<Signature>>,
        usage: ResultUse,
    ) -> Reply<Word> {
        self.process.running.depth.update(|depth| depth + 1);
        self.process.running.result_use.set(usage);
        native.code.start(self, &Arguments { words, signature, data: native.data })
    }

    /// Ends the innermost call.
    #[inline(always)]
    pub(super) fn leave(&mut self) {
        self.process.running.depth.update(|depth| depth - 1);
    }

    #[cold]
    pub(super) fn too_deep(&self) -> Box<Unwind> {
        let limit = self.process.max_depth;
        Fault::Limit(format!(
            "calls are nested past the limit of {limit} (--max-call-depth): is the recursion endless?"
        ))
        .into()
    }
}
