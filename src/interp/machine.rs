//! What running code can reach: the runtime, the process, the system library and a console.

use std::any::Any;
use std::sync::atomic::Ordering;

use super::Process;
use crate::compile::code::Literal;
use crate::runtime::{Address, Class, Flow, Host, Id, Imp, RecentHits, Runtime, Sel, Site, Thread, Unwind, Word};
use crate::syntax::{Diagnostic, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    Out,
    Err,
}

/// Where a program's output and objcrt's notes go, as they happen.
pub trait Console {
    fn write(&mut self, stream: Stream, bytes: &[u8]);
    fn note(&mut self, note: Diagnostic);
}

/// What programs link against. Everything in it is set up on first use.
pub trait System: Sync {
    /// Whether it has a function, variable or class of this name. Sets nothing up.
    fn exports(&self, name: &str) -> bool;
    fn function(&self, machine: &mut Machine<'_>, name: &str) -> Flow<Option<Imp>>;
    fn variable(&self, machine: &mut Machine<'_>, name: &str) -> Flow<Option<Address>>;
    fn class(&self, machine: &mut Machine<'_>, name: &str) -> Flow<Option<Class>>;
    fn protocol(&self, machine: &mut Machine<'_>, name: &str) -> Flow<Option<Address>>;
    /// The object for a string literal.
    fn constant_string(&self, machine: &mut Machine<'_>, text: &str) -> Flow<Id>;
    /// The object for any other literal that is known at compile time.
    fn constant_object(&self, machine: &mut Machine<'_>, literal: &Literal) -> Flow<Id>;
}

/// Shown a value while the temporaries of its expression are still alive.
pub type Observer<'a> = &'a mut dyn FnMut(&mut Machine<'_>, Word) -> Flow<()>;

pub struct Machine<'a> {
    pub rt: &'a Runtime,
    pub process: &'a mut Process,
    pub console: &'a mut dyn Console,
    pub(super) observer: Option<Observer<'a>>,
    hits: RecentHits<'a>,
}

impl<'a> Machine<'a> {
    pub fn new(rt: &'a Runtime, process: &'a mut Process, console: &'a mut dyn Console) -> Self {
        Self { rt, process, console, observer: None, hits: RecentHits::default() }
    }

    /// The same machine, with someone to show observed values to.
    pub fn observed_by<'b>(&'b mut self, observer: Observer<'b>) -> Machine<'b> {
        Machine { observer: Some(observer), ..Machine::new(self.rt, self.process, self.console) }
    }

    /// The user's code that is running.
    pub fn site(&self) -> Site {
        self.process.thread.site
    }

    /// A remark to the user about the code that is running.
    pub fn note(&mut self, message: impl Into<String>) {
        let Site { start, end } = self.site();
        self.console.note(Diagnostic::note(Span { start, end }, message));
    }

    /// Any loop that the user's data can make long must call this.
    #[inline(always)]
    pub fn check_interrupt(&self) -> Flow<()> {
        if self.process.interrupt.load(Ordering::Relaxed) { Err(interrupted()) } else { Ok(()) }
    }

    /// The process's one value of type `T`, made on first use. Each part of the library keeps its tables in one.
    pub fn state<T: Any + Default>(&mut self) -> &mut T {
        let states = &mut self.process.states;
        let index = states.iter().position(|state| state.is::<T>()).unwrap_or_else(|| {
            states.push(Box::new(T::default()));
            states.len() - 1
        });
        states[index].downcast_mut().expect("the state was found by its type")
    }

    /// Looks at [`Self::state`] without making it.
    pub fn peek_state<T: Any>(&self) -> Option<&T> {
        self.process.states.iter().find_map(|state| state.downcast_ref())
    }
}

#[cold]
fn interrupted() -> Box<Unwind> {
    Box::new(Unwind::Interrupted)
}

impl Host for Machine<'_> {
    #[inline]
    fn thread(&mut self) -> &mut Thread {
        &mut self.process.thread
    }

    #[inline]
    fn call(&mut self, imp: Imp, arguments: &[Word]) -> Flow<Word> {
        Machine::call(self, imp, arguments)
    }

    #[inline(always)]
    fn cached_imp(&mut self, receiver: Id, selector: Sel) -> Option<Imp> {
        self.hits.imp(self.rt, receiver, selector)
    }

    fn depth(&self) -> usize {
        self.process.depth
    }

    fn log(&mut self, line: &str) {
        // The line may quote a class's name, which the user chose.
        let spelled = |c: char| if c.is_control() && c != '\n' { c.escape_default().to_string() } else { c.into() };
        self.console.write(Stream::Err, (line.chars().map(spelled).collect::<String>() + "\n").as_bytes());
    }

    fn load_system_class(&mut self, name: &str) -> Flow<Option<Class>> {
        self.process.system.class(self, name)
    }

    fn load_system_protocol(&mut self, name: &str) -> Flow<Option<Address>> {
        self.process.system.protocol(self, name)
    }
}
