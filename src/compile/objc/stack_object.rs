//! A local that holds a class, and whose address is taken, can pass for an instance of that class: `id cls = [Sark class]`
//! and then `[(__bridge id)&cls speak]`. Its "ivars" are whatever lies above it in the frame.
//!
//! Most locals are registers here, so such a local gets a copy of the words that clang at `-O0` puts above it, as they
//! are when it is declared. Where those are not certain it gets none, and reading them is out of bounds as usual.

use crate::code::{Callee, Instruction, Register, Scalar};
use crate::compile::Type;
use crate::compile::declarations::{Entity, Home};
use crate::compile::lowering::{Lowering, Role};
use crate::syntax::ast::{Declarator, ExprKind, Ident, Initializer};

const WORD: u32 = 8;
/// A method's first two parameters arrive in these.
const SELF: Register = 0;
const HIDDEN_PARAMETERS: usize = 2;

/// One word of a frame.
#[derive(Clone, Copy)]
enum Cell {
    In(Register),
    At(Register),
}

impl Lowering<'_> {
    /// The home of a local that may be used as an object, if this is one.
    pub fn stack_object_home(&mut self, name: &Ident, ty: &Type, declarator: &Declarator) -> Option<Home> {
        let Some(Initializer::Expr(source)) = &declarator.initializer else { return None };
        let holds_class = matches!(&source.kind, ExprKind::Message { selector, .. } if &*selector.name == "class");
        let is_in_method = self.enclosing.method.is_some() && self.routine.role == Role::Function;
        if !(holds_class && is_in_method && ty.is_retainable() && self.addressed.contains(&name.name)) {
            return None;
        }
        let cells = self.frame_so_far()?;
        let address = self.code.slot(u64::from(WORD) * (cells.len() as u64 + 1), WORD.into());
        for (index, cell) in (1..).zip(cells.into_iter().rev()) {
            let word = match cell {
                Cell::In(register) => register,
                Cell::At(place) => self.code.load(Scalar::U64, place, 0),
            };
            self.code.store(Scalar::U64, address, index * WORD, word);
        }
        Some(Home::Stack(address))
    }

    /// From the top down: the parameters, then each local and each send to `super` in the order that they were written.
    fn frame_so_far(&self) -> Option<Vec<Cell>> {
        let (function, mut cells, mut own) = (&self.code.function, Vec::new(), None);
        let parameters = function.signature.parameters.len();
        // `self` is in scope under a second name too.
        let locals = self.scopes.iter().flat_map(|scope| &scope.names).filter_map(|(name, entity)| match entity {
            Entity::Local(local) if local.name == *name => Some(local),
            _ => None,
        });
        for local in locals {
            local.ty.scalar().filter(|scalar| scalar.size() == u64::from(WORD) && !scalar.is_float())?;
            // Registers are numbered in the order of the source, except that a parameter's slot comes after them all.
            let (order, cell) = match local.home {
                Home::Register(register) => (register, Cell::In(register)),
                Home::Stack(place) if &*local.name == "self" => (SELF, Cell::At(place)),
                Home::Stack(place) if parameters == HIDDEN_PARAMETERS && &*local.name != "_cmd" => {
                    (place, Cell::At(place))
                }
                _ => return None,
            };
            own = own.or((order == SELF).then_some(cell));
            cells.push((order, cell));
        }
        // Anything more is a local whose scope has ended, a block or some other temporary.
        if cells.len() != function.register_names.len() + function.slots.len() {
            return None;
        }
        for instruction in &function.instructions {
            if let Instruction::Call { to, call } = *instruction
                && let Callee::Super(class) = function.calls[call as usize].callee
            {
                // A result that goes straight into a parameter says nothing of when the send was written.
                let order = Some(to).filter(|to| *to as usize >= parameters)?;
                cells.extend([(order, Cell::In(class)), (order, own?)]);
            }
        }
        cells.sort_by_key(|(order, _)| *order);
        Some(cells.into_iter().map(|(_, cell)| cell).collect())
    }
}
