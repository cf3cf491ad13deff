//! Writes one function's instructions, folding constants as it goes. Knows registers and labels, but no types.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::code::{
    Call, Callee, Constant, Function, Instruction, Operator, Register, ResultUse, Scalar, StackSlot, Target,
};
use crate::runtime::Word;
use crate::span::Span;
use crate::syntax::ast::Name;

/// Stands in an instruction's target until [`Builder::finish`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Label(pub Target);

#[derive(Default)]
pub struct Builder {
    pub function: Function,
    /// The source and the landing pad of what is written next.
    pub site: Span,
    pub pad: Option<Label>,
    /// Nothing can reach the next instruction.
    pub is_dead: bool,
    /// Where each label is, and whether anything jumps to it.
    labels: Vec<(Target, bool)>,
    /// Instructions before this may not be merged with later ones, since a jump lands between.
    last_label: usize,
    constants: FxHashMap<Constant, Register>,
    /// Where each of those registers is among the function's constants.
    constant_places: FxHashMap<Register, usize>,
    words: FxHashMap<Register, Word>,
    variables: FxHashSet<Register>,
}

impl Builder {
    pub fn register(&mut self) -> Register {
        self.function.registers += 1;
        self.function.registers - 1
    }

    /// Marks a register as a variable's, whose value may change after it is read.
    pub fn name_variable(&mut self, register: Register, name: &Name) {
        self.variables.insert(register);
        self.function.register_names.push((register, name.clone()));
    }

    /// Keeps a temporary that is read again later from being merged away.
    pub fn pin(&mut self, register: Register) {
        self.variables.insert(register);
    }

    pub fn constant(&mut self, constant: Constant) -> Register {
        if let Some(&register) = self.constants.get(&constant) {
            return register;
        }
        let register = self.register();
        if let Constant::Word(word) | Constant::Float(word) = constant {
            self.words.insert(register, word);
        }
        self.constant_places.insert(register, self.function.constants.len());
        self.function.constants.push((register, constant.clone()));
        self.constants.insert(constant, register);
        register
    }

    pub fn word(&mut self, word: Word) -> Register {
        self.constant(Constant::Word(word))
    }

    pub fn number(&mut self, scalar: Scalar, word: Word) -> Register {
        self.constant(if scalar.is_float() { Constant::Float(word) } else { Constant::Word(word) })
    }

    /// The value of a register that holds a number known now.
    pub fn known(&self, register: Register) -> Option<Word> {
        self.words.get(&register).copied()
    }

    pub fn constant_in(&self, register: Register) -> Option<Constant> {
        let &place = self.constant_places.get(&register)?;
        self.function.constants.get(place).map(|(_, constant)| constant.clone())
    }

    /// A register that holds the address of new stack space.
    pub fn slot(&mut self, size: u64, alignment: u64) -> Register {
        let register = self.register();
        self.function.slots.push(StackSlot { register, size: size as u32, alignment: alignment as u32 });
        register
    }

    pub fn position(&self) -> usize {
        self.function.instructions.len()
    }

    pub fn emit(&mut self, instruction: Instruction) {
        use Instruction::{Jump, JumpIf, JumpUnless, Visit};
        if let Jump { target } | JumpIf { target, .. } | JumpUnless { target, .. } | Visit { target, .. } = instruction
        {
            self.labels[target as usize].1 |= !self.is_dead;
        }
        self.is_dead |= !instruction.goes_on();
        self.function.instructions.push(instruction);
        self.function.origins.push((self.site, self.pad.map(|label| label.0)));
    }

    /// Notes that the next instruction begins the statement at `span`.
    pub fn begin_statement(&mut self, span: Span) {
        self.end_statement();
        if !self.is_dead && span != Span::default() {
            self.function.statements.push((self.position(), span));
        }
    }

    /// Forgets a statement that has turned out to have no code.
    pub fn end_statement(&mut self) {
        let here = self.position();
        self.function.statements.pop_if(|(start, _)| *start == here);
    }

    pub fn label(&mut self) -> Label {
        self.labels.push((0, false));
        Label(self.labels.len() as Target - 1)
    }

    pub fn bind(&mut self, label: Label) {
        self.last_label = self.position();
        let (target, is_used) = &mut self.labels[label.0 as usize];
        *target = self.last_label as Target;
        self.is_dead &= !*is_used;
    }

    /// Binds a label that is jumped to from code not yet written.
    pub fn bind_entry(&mut self, label: Label) {
        self.bind(label);
        self.is_dead = false;
    }

    pub fn jump(&mut self, label: Label) {
        self.emit(Instruction::Jump { target: label.0 });
    }

    pub fn jump_if(&mut self, operator: Operator, left: Register, right: Register, label: Label) {
        self.emit(Instruction::JumpIf { operator, left, right, target: label.0 });
    }

    /// Jumps if the truth of `condition`, an integer, is `when`. The condition's register may be left unwritten.
    pub fn branch(&mut self, condition: Register, when: bool, label: Label) {
        if let Some(word) = self.known(condition) {
            return if (word != 0) == when {
                self.jump(label)
            };
        }
        let (operator, left, right) = match self.last_writing(condition) {
            Some(&mut Instruction::Binary { operator, left, right, .. }) if operator.is_comparison() => {
                self.function.instructions.pop();
                self.function.origins.pop();
                (operator, left, right)
            }
            _ => (Operator::NotEqual, condition, self.word(0)),
        };
        match when {
            true => self.jump_if(operator, left, right, label),
            false => self.emit(Instruction::JumpUnless { operator, left, right, target: label.0 }),
        }
    }

    /// The last instruction, if all it is for is to compute this temporary.
    fn last_writing(&mut self, temporary: Register) -> Option<&mut Instruction> {
        let is_mergeable = self.position() > self.last_label && !self.variables.contains(&temporary);
        let last = self.function.instructions.last_mut().filter(|_| is_mergeable)?;
        (result_of(last).is_some_and(|to| *to == temporary)).then_some(last)
    }

    pub fn assign(&mut self, to: Register, from: Register) {
        self.emit(Instruction::Move { to, from });
    }

    /// Like [`Self::assign`], for a `from` that nothing reads afterwards.
    pub fn assign_last_use(&mut self, variable: Register, from: Register) {
        match self.last_writing(from).and_then(result_of) {
            Some(to) => *to = variable,
            None => self.assign(variable, from),
        }
    }

    /// The register's value as it is now, safe from later assignments.
    pub fn snapshot(&mut self, from: Register) -> Register {
        if !self.variables.contains(&from) || self.known(from).is_some() {
            return from;
        }
        let to = self.register();
        self.assign(to, from);
        to
    }

    pub fn binary(&mut self, operator: Operator, scalar: Scalar, left: Register, right: Register) -> Register {
        if let Some(word) =
            self.known(left).zip(self.known(right)).and_then(|(left, right)| operator.apply(scalar, left, right))
        {
            return if operator.is_comparison() { self.word(word) } else { self.number(scalar, word) };
        }
        let to = self.register();
        self.emit(Instruction::Binary { operator, scalar, to, left, right });
        to
    }

    /// 64-bit unsigned arithmetic with a number.
    pub fn with_word(&mut self, operator: Operator, left: Register, word: Word) -> Register {
        let right = self.word(word);
        self.binary(operator, Scalar::U64, left, right)
    }

    pub fn offset(&mut self, base: Register, offset: u64) -> Register {
        if offset == 0 { base } else { self.with_word(Operator::Add, base, offset) }
    }

    pub fn convert(&mut self, source: Scalar, target: Scalar, from: Register) -> Register {
        if let Some(word) = self.known(from) {
            return self.number(target, source.convert(target, word));
        }
        let widens = source.size() < target.size() && (target.is_signed() || !source.is_signed());
        if source == target || (source.is_float() == target.is_float() && (target.size() == 8 || widens)) {
            return from;
        }
        let to = self.register();
        self.emit(Instruction::Convert { source, target, to, from });
        to
    }

    pub fn load(&mut self, scalar: Scalar, base: Register, offset: u32) -> Register {
        let to = self.register();
        self.emit(Instruction::Load { scalar, to, base, offset });
        to
    }

    pub fn store(&mut self, scalar: Scalar, base: Register, offset: u32, from: Register) {
        self.emit(Instruction::Store { scalar, base, offset, from });
    }

    pub fn store_constant(&mut self, scalar: Scalar, base: Register, offset: u32, constant: Constant) {
        let from = self.constant(constant);
        self.store(scalar, base, offset, from);
    }

    pub fn copy(&mut self, to: Register, from: Register, size: u64) {
        self.emit(Instruction::Copy { to, from, size: size as u32 });
    }

    pub fn clear(&mut self, at: Register, size: u64) {
        let size = self.word(size);
        self.emit(Instruction::Clear { at, size });
    }

    pub fn call(&mut self, call: Call) -> Register {
        let to = self.register();
        self.emit(Instruction::Call { to, call: self.function.calls.len() as u32 });
        self.function.calls.push(call);
        to
    }

    /// Calls one of the library's entry points.
    pub fn runtime(&mut self, name: &'static str, arguments: &[Register]) -> Register {
        let callee = Callee::Function(self.constant(Constant::Runtime(name)));
        self.call(Call {
            callee,
            arguments: arguments.into(),
            signature: None,
            result: ResultUse::Used,
            site: self.site,
        })
    }

    /// Says what becomes of `result`, if it is what the last instruction's call returned.
    pub fn mark_result(&mut self, result: Register, usage: ResultUse) {
        if let Some(&mut Instruction::Call { call, .. }) = self.last_writing(result) {
            self.function.calls[call as usize].result = usage;
        }
    }

    /// Whether nothing has run since the call that gave this result.
    pub fn is_fresh_result(&mut self, result: Register) -> bool {
        matches!(self.last_writing(result), Some(Instruction::Call { .. }))
    }

    pub fn finish(mut self) -> Function {
        use Instruction::{Jump, JumpIf, JumpUnless, Visit};
        let place = |label: &mut Target| *label = self.labels[*label as usize].0;
        for instruction in &mut self.function.instructions {
            if let Jump { target } | JumpIf { target, .. } | JumpUnless { target, .. } | Visit { target, .. } =
                instruction
            {
                place(target);
            }
        }
        self.function.origins.iter_mut().filter_map(|(_, pad)| pad.as_mut()).for_each(place);
        self.function
    }
}

fn result_of(instruction: &mut Instruction) -> Option<&mut Register> {
    use Instruction::{Binary, Call, Convert, Load};
    if let Binary { to, .. } | Convert { to, .. } | Load { to, .. } | Call { to, .. } = instruction {
        Some(to)
    } else {
        None
    }
}
