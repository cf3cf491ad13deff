//! The handle through which library code reaches the runtime, the process and the console.
//!
//! Whatever can change the process takes `&mut Machine`. Views get `&Machine`, so they can only look.

use std::any::Any;
use std::cell::{Ref, RefCell, RefMut};
use std::rc::Rc;
use std::sync::atomic::Ordering;

use super::order::Meeting;
use super::process::{Output, Process};
use super::request::Request;
use super::{Halt, LibraryCall, Reply, Stream, Table, Wait};
use crate::code::Literal;
use crate::runtime::{
    Address, Class, Flow, Host, Id, Imp, Raised, Runtime, RuntimeLock, Sel, ThreadId, ThreadLocals, Unwind, Word, Words,
};
use crate::syntax::{Diagnostic, Span};

/// What programs link against. Everything in it is set up on first use, and setting up runs no code of the user's.
pub trait System: Sync {
    /// Whether it has a function, variable or class of this name. Sets nothing up.
    fn exports(&self, name: &str) -> bool;
    fn function(&self, machine: &mut Machine<'_>, name: &str) -> Flow<Option<Imp>>;
    fn variable(&self, machine: &mut Machine<'_>, name: &str) -> Flow<Option<Address>>;
    fn class(&self, machine: &mut Machine<'_>, name: &str) -> Flow<Option<Class>>;
    fn protocol(&self, machine: &mut Machine<'_>, name: &str) -> Flow<Option<Address>>;
    /// Adds the method that a lookup has missed, if the system's class is known to have it.
    fn supply_method(&self, machine: &mut Machine<'_>, class: Class, selector: Sel) -> Flow<Option<(Class, Imp)>>;
    /// Whether a Mac has, or may well have, a function of this name that is not modelled.
    fn may_lack(&self, function: &str) -> bool;
    /// The object for a string literal.
    fn constant_string(&self, machine: &mut Machine<'_>, text: &str) -> Flow<Id>;
    /// The object for any other literal that is known at compile time.
    fn constant_object(&self, machine: &mut Machine<'_>, literal: &Literal) -> Flow<Id>;
    /// Makes the exception object that library code has asked for, and throws it.
    fn throw(&self, machine: &mut Machine<'_>, raised: Raised) -> Reply<()>;
    /// Looks for races and misuse in a call of the library. It is asked only once a second thread exists.
    fn check_call(&self, machine: &mut Machine<'_>, call: &LibraryCall<'_>) -> Flow<()>;
    /// Where `holder` took the lock that the description of a wait names.
    fn where_taken(&self, machine: &Machine<'_>, holder: ThreadId, wait: &str) -> Option<Span>;
}

pub struct Machine<'a> {
    pub rt: &'a Runtime,
    pub(super) process: &'a Process,
}

/// Keeps the process alive for a future, which cannot borrow it.
pub struct Handle(Rc<Process>);

impl Handle {
    #[inline(always)]
    pub fn machine(&self) -> Machine<'_> {
        Machine::new(&self.0)
    }
}

impl<'a> Machine<'a> {
    #[inline(always)]
    pub(super) fn new(process: &'a Process) -> Self {
        Self { rt: &process.rt, process }
    }

    pub fn handle(&mut self) -> Handle {
        Handle(self.process.itself.upgrade().expect("the process outlives a machine that borrows it"))
    }

    /// The user's code that is running.
    #[inline]
    pub fn site(&self) -> Span {
        self.process.running.site.get()
    }

    pub fn write(&mut self, stream: Stream, bytes: impl Into<Vec<u8>>) {
        let bytes = bytes.into();
        if self.is_threaded() && bytes.ends_with(b"\n") {
            self.process.scheduler.borrow_mut().schedule.note_logged_line();
        }
        self.process.writes.update(|count| count + 1);
        self.say(Output::Bytes(stream, bytes));
    }

    pub fn write_count(&self) -> u64 {
        self.process.writes.get()
    }

    /// A remark to the user about the code that is running.
    pub fn note(&mut self, message: impl Into<String>) {
        self.say(Output::Note(Diagnostic::note(self.site(), message)));
    }

    /// The code that is running is wrong, but goes on.
    pub fn warn(&mut self, message: String, help: String) {
        self.say(Output::Note(Diagnostic::warning(self.site(), message).with_help(help)));
    }

    /// Using up the fuel takes the loop back to the driver, which has the console.
    fn say(&mut self, output: Output) {
        self.process.output.borrow_mut().push(output);
        self.process.refuel(0);
    }

    /// A loop that calls nothing, and that the user's data can make long, must call this.
    #[inline(always)]
    pub fn check_interrupt(&self) -> Flow<()> {
        if self.is_interrupted() { Err(interrupted()) } else { Ok(()) }
    }

    #[inline(always)]
    pub(super) fn is_interrupted(&self) -> bool {
        self.process.interrupt.load(Ordering::Relaxed)
    }

    /// The process's one value of type `T`, made on first use. Each part of the library keeps its tables in one.
    #[inline]
    pub fn state<T: Table>(&mut self) -> RefMut<'_, T> {
        self.process.tables.get_or_default().borrow_mut()
    }

    /// Looks at [`Self::state`] without making it.
    #[inline]
    pub fn peek_state<T: Any>(&self) -> Option<Ref<'_, T>> {
        self.process.tables.get().map(RefCell::borrow)
    }

    pub fn peek_thread_locals(&self) -> Ref<'_, ThreadLocals> {
        self.process.running.locals.borrow()
    }
}

#[cold]
fn interrupted() -> Box<Unwind> {
    Box::new(Unwind::Interrupted)
}

impl Host for Machine<'_> {
    #[inline]
    fn thread(&self) -> ThreadId {
        self.current_thread()
    }

    fn wait_for(&mut self, lock: RuntimeLock) -> impl Future<Output = Flow<()>> {
        let holder = move |m: &Machine<'_>| m.rt.holder_of(lock);
        if holder(self).is_none() {
            return self.yield_turn().into_future();
        }
        let wait = Wait::until(format!("for {}", self.rt.name_of_lock(lock)), move |m| holder(m).is_none());
        self.wait(wait.held_by(holder)).cast().into_future()
    }

    #[inline]
    fn release_at(&mut self, place: Address) {
        Machine::release_at(self, place);
    }

    #[inline]
    fn acquire_at(&mut self, place: Address) {
        Machine::acquire_at(self, place);
    }

    #[inline]
    fn thread_locals(&mut self) -> RefMut<'_, ThreadLocals> {
        self.process.running.locals.borrow_mut()
    }

    #[inline]
    fn site(&self) -> Span {
        Machine::site(self)
    }

    fn depth(&self) -> usize {
        self.process.running.depth.get()
    }

    #[inline]
    fn call(&mut self, imp: Imp, words: Words) -> impl Future<Output = Flow<Word>> {
        self.call_with_words(imp, words).into_future()
    }

    fn pause(&mut self) -> impl Future<Output = Flow<()>> {
        self.request(Request::Halt(Halt::Turn)).into_future()
    }

    #[inline]
    fn note_release(&mut self, object: Id) {
        if self.is_threaded() && self.is_mortal(object) {
            self.release_to(Meeting::Dealloc, object);
        }
    }

    #[inline]
    fn note_dealloc(&mut self, object: Id) {
        self.acquire_from(Meeting::Dealloc, object);
    }

    fn log(&mut self, line: &str) {
        // The line may quote a class's name, which the user chose.
        let spelled = |c: char| if c.is_control() && c != '\n' { c.escape_default().to_string() } else { c.into() };
        self.write(Stream::Err, line.chars().map(spelled).collect::<String>() + "\n");
    }

    fn load_system_class(&mut self, name: &str) -> Flow<Option<Class>> {
        self.process.system.class(self, name)
    }

    fn supply_system_method(&mut self, class: Class, selector: Sel) -> Flow<Option<(Class, Imp)>> {
        self.process.system.supply_method(self, class, selector)
    }

    fn load_system_protocol(&mut self, name: &str) -> Flow<Option<Address>> {
        self.process.system.protocol(self, name)
    }
}
