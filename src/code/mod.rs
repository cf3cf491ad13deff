//! Lowered code: what the compiler hands to the interpreter.
//!
//! A function is a list of instructions over numbered registers. Nothing is implicit: every retain, release and
//! cleanup is a call. Registers start as zero or as a constant, and a function never gives one a second meaning.

mod arithmetic;
mod literal;
mod signature;
mod unit;
mod unseen;
mod weak;

use std::any::Any;
use std::rc::Rc;

pub use arithmetic::{Operator, Scalar};
pub use literal::Literal;
pub use signature::{Signature, Slot};
pub use unit::{ClassDefinition, Constant, Extension, Symbol, Unit, Variable};
pub use unseen::{Lacking, Unseen};
pub use weak::drop_overridden_weak_definitions;

use crate::runtime::Obstacle;
use crate::span::Span;
use crate::syntax::ast::Name;

pub type Register = u32;
/// The index of an instruction.
pub type Target = u32;

#[derive(Clone, Copy, Debug)]
pub enum Instruction {
    Move {
        to: Register,
        from: Register,
    },
    Binary {
        operator: Operator,
        scalar: Scalar,
        to: Register,
        left: Register,
        right: Register,
    },
    Convert {
        source: Scalar,
        target: Scalar,
        to: Register,
        from: Register,
    },
    Load {
        scalar: Scalar,
        to: Register,
        base: Register,
        offset: u32,
    },
    Store {
        scalar: Scalar,
        base: Register,
        offset: u32,
        from: Register,
    },
    Copy {
        to: Register,
        from: Register,
        size: u32,
    },
    Clear {
        at: Register,
        size: Register,
    },
    /// Copies out a struct that a call returned. A message to nil returns no address, and gives zeros.
    TakeStruct {
        to: Register,
        from: Register,
        size: u32,
    },
    /// Takes stack space for a variable-length array, keeping the old stack pointer in `saved`.
    Reserve {
        to: Register,
        size: Register,
        saved: Register,
    },
    Unreserve {
        saved: Register,
    },
    Jump {
        target: Target,
    },
    JumpIf {
        operator: Operator,
        left: Register,
        right: Register,
        target: Target,
    },
    JumpUnless {
        operator: Operator,
        left: Register,
        right: Register,
        target: Target,
    },
    /// Enters an `@finally` body, keeping the way back in `link`.
    Visit {
        link: Register,
        target: Target,
    },
    Resume {
        link: Register,
    },
    /// `call` indexes [`Function::calls`].
    Call {
        to: Register,
        call: u32,
    },
    Return {
        value: Register,
    },
    ReturnStruct {
        address: Register,
        size: u32,
    },
    /// The end of a function that should have returned a value.
    FallOff,
    /// Shows a value to the session.
    Observe {
        value: Register,
    },
    /// Opens a landing pad.
    Land {
        exception: Register,
    },
    /// An `@catch` has taken the exception.
    Caught,
    /// Closes a landing pad, and goes on unwinding.
    Unwind {
        exception: Register,
    },
}

impl Instruction {
    /// Whether the next instruction may follow this one.
    pub fn goes_on(&self) -> bool {
        use Instruction::{FallOff, Jump, Resume, Return, ReturnStruct, Unwind};
        !matches!(self, Jump { .. } | Return { .. } | ReturnStruct { .. } | Resume { .. } | Unwind { .. } | FallOff)
    }
}

#[derive(Clone, Debug)]
pub struct Call {
    pub callee: Callee,
    pub arguments: Vec<Register>,
    /// `None` for the compiler's own calls to the runtime, which need no checking.
    pub signature: Option<Rc<Signature>>,
    pub result: ResultUse,
    pub site: Span,
}

#[derive(Clone, Copy, Debug)]
pub enum Callee {
    Function(Register),
    /// `objc_msgSend`: the receiver and the selector are the first two arguments.
    Message,
    /// `objc_msgSendSuper2`: the search starts above the class in this register.
    Super(Register),
}

/// What follows a call. objc4 reads this from the machine code at the return address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ResultUse {
    Ignored,
    Used,
    /// `objc_retainAutoreleasedReturnValue` or its unsafe twin comes next.
    Claimed,
    /// The claim comes next in this code, but not in the machine code of a call that has a landing pad.
    ClaimedLate(Obstacle),
    /// A tail call: the callee returns straight to this function's caller.
    Tail,
}

/// A local that lives in simulated memory. Its register holds its address.
#[derive(Clone, Copy, Debug)]
pub struct StackSlot {
    pub register: Register,
    pub size: u32,
    pub alignment: u32,
}

#[derive(Clone, Debug, Default)]
pub struct Function {
    /// As a backtrace shows it: `main`, `-[User(Add) name]`, `__main_block_invoke`.
    pub name: Name,
    /// The parameters arrive in the first registers. A struct arrives as an address.
    pub signature: Rc<Signature>,
    /// For each parameter, whether the body mentions it: garbage in one that is never read is harmless.
    pub reads: Vec<bool>,
    /// Given the address of the variadic arguments.
    pub variadic: Option<Register>,
    pub registers: u32,
    pub constants: Vec<(Register, Constant)>,
    pub slots: Vec<StackSlot>,
    pub instructions: Vec<Instruction>,
    /// For each instruction, its source, and the landing pad for an exception out of it.
    pub origins: Vec<(Span, Option<Target>)>,
    pub calls: Vec<Call>,
    /// The stores that replace a strong reference's value, in order. Each follows the load of the old value.
    pub strong_stores: Vec<usize>,
    /// It is a synthesized accessor of an atomic property, so its loads and stores are whole ones.
    pub is_atomic_accessor: bool,
    /// What the source calls each register and each place, for listings.
    pub register_names: Vec<(Register, Name)>,
    pub place_names: Vec<((Register, u32), Name)>,
    /// The first instruction and the source of each statement that has code, in order. A debugger stops at these.
    pub statements: Vec<(usize, Span)>,
    /// The names that its code can see, in a form that only the compiler reads.
    pub scope: Option<Rc<dyn Any>>,
    /// For an input at a stop: so many of its first registers are those of the selected frame.
    pub borrowed_registers: usize,
}

impl Function {
    /// The last statement that starts at or before `pc`.
    pub fn statement_before(&self, pc: usize) -> Option<(usize, Span)> {
        self.statements[..self.statements.partition_point(|(start, _)| *start <= pc)].last().copied()
    }
}
