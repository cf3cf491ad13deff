//! The engine's part in a stop: a second engine on the same process, and the conditions of breakpoints.

use std::rc::Rc;

use super::environment::Live;
use super::{Engine, Failure, Scene};
use crate::code::{Constant, Function, Instruction};
use crate::session::debug::Original;
use crate::session::state::State;
use crate::syntax::Span;
use crate::syntax::ast::{Expr, ExprKind, UnaryOp};
use crate::vm::{Console, Machine, Prepared, Vm};

/// A condition, compiled for one place.
#[derive(Clone)]
pub struct Condition {
    negation: Prepared,
    site: Span,
    /// Neither linking nor running it changes anything, so a replay can do without it.
    pub only_reads: bool,
}

impl Condition {
    /// Whether it holds in the halted frame, if that takes no stop to tell.
    pub fn holds_quickly(&self, machine: &Machine<'_>) -> Option<bool> {
        self.only_reads.then(|| machine.read_prepared(&self.negation))?.map(|negation| negation == 0)
    }
}

fn only_reads(function: &Function) -> bool {
    use Instruction::{Binary, Convert, FallOff, Jump, JumpIf, JumpUnless, Load, Move, Observe, Return};
    let is_plain =
        |constant: &Constant| matches!(constant, Constant::Word(_) | Constant::Float(_) | Constant::Variable(_));
    function.slots.is_empty()
        && function.constants.iter().all(|(_, constant)| is_plain(constant))
        && function.instructions.iter().all(|instruction| match *instruction {
            Move { to, .. } | Binary { to, .. } | Convert { to, .. } | Load { to, .. } => {
                to as usize >= function.borrowed_registers
            }
            other => matches!(
                other,
                Jump { .. } | JumpIf { .. } | JumpUnless { .. } | Observe { .. } | Return { .. } | FallOff
            ),
        })
}

impl Engine {
    pub fn is_stopped(&self) -> bool {
        self.vm.look(|machine| machine.is_stopped())
    }

    pub fn scene(&self) -> Scene<'_> {
        Scene { sources: &self.sources, compiler: &self.compiler }
    }

    /// An engine for code at a stop of `machine`, which starts with all that the original knows.
    pub fn second(Original { scene, macros, settings }: &Original<'_>, machine: &Machine<'_>) -> Self {
        let vm = Vm::sharing(machine).with_slice(settings.slice);
        let mut second = Self::assemble(scene.compiler.for_stop(), vm, (*settings).clone());
        (second.sources, second.macros) = (scene.sources.clone(), (*macros).clone());
        second
    }

    pub fn second_vm(&self) -> Vm {
        self.vm.look(|machine| Vm::sharing(machine).with_slice(self.settings.slice))
    }

    /// Takes over what was declared at the stops that a run has passed, and notes the failure that it ended in.
    pub(super) fn end_drive(&mut self, second: Option<Box<State>>, fatal_failure: Option<u64>) {
        fatal_failure.into_iter().for_each(|number| self.course.note_fatal_failure(number));
        if let Some(second) = second {
            self.compiler = self.compiler.after_stop(second.engine.compiler);
            self.sources = second.engine.sources;
        }
    }

    /// Takes the place of the engine whose input has stopped.
    pub fn succeed(&mut self, first: &mut Self) {
        self.aftermath = first.take_aftermath();
    }

    pub fn select_frame(&mut self, frame: Option<(Rc<Function>, usize)>) {
        self.compiler.select_frame(frame);
    }

    pub fn prepare_condition(&mut self, expr: &Expr, console: &mut dyn Console) -> Result<Condition, Failure> {
        let (site, mut compiler) = (expr.span, self.compiler.clone());
        let negation = [Expr { kind: ExprKind::Unary(UnaryOp::Not, Box::new(expr.clone())), span: site }];
        let compiled = self.vm.look(|machine| compiler.observation(&negation, &Live(machine, &self.sources)))?;
        let only_reads = compiled.unit.functions.is_empty() && only_reads(&compiled.result.1);
        let (_, function) = if only_reads {
            compiled.result
        } else {
            self.compiler = compiler;
            self.load(Ok(compiled), site, console)?
        };
        let negation = self.drive(site, console, async |machine, _| machine.prepare(function))?;
        Ok(Condition { negation, site, only_reads })
    }

    pub fn holds(&mut self, condition: Condition, console: &mut dyn Console) -> Result<bool, Failure> {
        let Condition { negation, site, only_reads } = condition;
        let run = async |machine: &mut Machine<'_>, _: &Scene<'_>| machine.run_prepared(negation).await;
        Ok(if only_reads { self.drive(site, console, run) } else { self.act(site, console, run) }? == Some(0))
    }
}
