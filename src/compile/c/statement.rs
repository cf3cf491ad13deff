//! C's statements. Every loop closes with an unconditional jump, which is where the interpreter checks for Ctrl-C.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use rustc_hash::FxHashSet;

use super::cleanup::{Mark, is_inside};
use super::convert::promoted;
use super::mentions::Mentions;
use crate::code::{Operator, Register, Scalar};
use crate::compile::builder::Label;
use crate::compile::lowering::{Lowering, Outcome};
use crate::runtime::Word;
use crate::syntax::ast::{Expr, Ident, Name, Stmt, StmtKind};
use crate::syntax::{Diagnostic, Span};

/// Somewhere to jump to, with the cleanups in force there.
type Destination = (Label, Mark);

#[derive(Default)]
pub struct Jumps {
    breaks: Option<Destination>,
    continues: Option<Destination>,
    switch: Option<Switch>,
    labels: IndexMap<Name, Destination>,
    /// Each jumps first to a stub, which is written once every label is known.
    gotos: Vec<(Ident, Destination)>,
}

/// Where `break` and `continue` lead, and how many `goto`s there have been.
pub struct Targets(Option<Destination>, Option<Destination>, usize);

impl Jumps {
    pub fn targets(&self) -> Targets {
        Targets(self.breaks.clone(), self.continues.clone(), self.gotos.len())
    }

    pub fn go_back_to(&mut self, Targets(breaks, continues, gotos): Targets) {
        (self.breaks, self.continues) = (breaks, continues);
        self.gotos.truncate(gotos);
    }
}

/// Its lowest value, its highest, and its code.
type Case = (Word, Word, Label);

/// No more cases than this are tried one by one, as they are written.
const FEW_CASES: usize = 12;

struct Switch {
    scalar: Scalar,
    mark: Mark,
    cases: Vec<Case>,
    values: FxHashSet<Word>,
    default: Option<Label>,
    /// A case whose value is not modelled. Any value that matches no other case may be that one.
    gap: Option<Diagnostic>,
}

const BYPASSED: &str =
    "this jump would bypass the start of something that must be cleaned up, such as a strong variable";

fn is_empty_range(scalar: Scalar, low: Word, high: Word) -> bool {
    if scalar.is_signed() { (high as i64) < low as i64 } else { high < low }
}

/// The cases by ascending value, if they are many and no two ranges overlap.
fn in_order(cases: &[Case], scalar: Scalar) -> Option<Vec<Case>> {
    let rank = |value: Word| value ^ Word::from(scalar.is_signed()) << 63;
    let places: BTreeMap<Word, Word> = cases.iter().zip(0..).map(|(case, place)| (rank(case.0), place)).collect();
    let ordered: Vec<Case> = places.into_values().map(|place| cases[place as usize]).collect();
    let are_apart = ordered.windows(2).all(|pair| rank(pair[0].1) < rank(pair[1].0));
    (cases.len() > FEW_CASES && are_apart).then_some(ordered)
}

/// The source that a debugger shows when the statement begins. `None` if it begins with some other statement.
fn head_of(statement: &Stmt) -> Option<Span> {
    use StmtKind::{Break, Continue, Declaration, Expr, ForIn, Goto, If, Return, Switch, Synchronized, Throw};
    match &statement.kind {
        Expr(_) | Declaration(_) | Goto(_) | Break | Continue | Return(_) | Throw(_) => Some(statement.span),
        If(head, ..) | Switch(head, _) | Synchronized(head, _) | ForIn { collection: head, .. } => {
            Some(Span { end: head.span.end.max(statement.span.start), ..statement.span })
        }
        _ => None,
    }
}

impl Lowering<'_> {
    pub fn statements(&mut self, statements: &[Stmt]) -> Outcome<()> {
        statements.iter().try_for_each(|statement| self.statement(statement))
    }

    /// A statement in a scope of its own.
    pub fn body(&mut self, statement: &Stmt) -> Outcome<()> {
        self.scoped(statement.span, |this| this.statement(statement))
    }

    /// A gap in objcrt is an error here. [`Self::statement`] puts it off until the statement runs.
    pub fn modelled_statement(&mut self, statement: &Stmt) -> Outcome<()> {
        head_of(statement).into_iter().for_each(|head| self.code.begin_statement(head));
        self.statement_by_kind(statement).inspect(|()| self.code.end_statement())
    }

    fn statement_by_kind(&mut self, statement: &Stmt) -> Outcome<()> {
        let span = statement.span;
        self.at(span, |this| match &statement.kind {
            StmtKind::Empty => Ok(()),
            StmtKind::Expr(expr) if this.find_unseen_assignment(expr) => Ok(()),
            StmtKind::Expr(expr) => this.full_expression(|this| this.discard(expr)),
            StmtKind::Declaration(declaration) => this.declaration(declaration),
            StmtKind::StaticAssert(condition, message) => this.static_assert(condition, message.as_deref()),
            StmtKind::Compound(statements) => this.scoped(span, |this| this.statements(statements)),
            StmtKind::If(condition, then, otherwise) => {
                this.scoped(span, |this| this.if_statement(condition, then, otherwise.as_deref()))
            }
            StmtKind::While(condition, body) => this.for_statement(Some(condition), None, body),
            StmtKind::DoWhile(body, condition) => this.do_statement(body, condition),
            StmtKind::For { start, condition, step, body } => this.scoped(span, |this| {
                this.statement(start)?;
                this.for_statement(condition.as_deref(), step.as_deref(), body)
            }),
            StmtKind::ForIn { element, collection, body } => {
                this.scoped(span, |this| this.for_in(element, collection, body))
            }
            StmtKind::Switch(value, body) => this.scoped(span, |this| this.switch(value, body)),
            StmtKind::Case(low, high, rest) => {
                this.case(Some((low, high.as_deref()))).and_then(|()| this.statement(rest))
            }
            StmtKind::Default(rest) => this.case(None).and_then(|()| this.statement(rest)),
            StmtKind::Label(name, rest) => this.label(name).and_then(|()| this.statement(rest)),
            StmtKind::Goto(name) => {
                let stub = (this.code.label(), this.mark());
                this.code.jump(stub.0);
                this.routine.jumps.gotos.push((name.clone(), stub));
                Ok(())
            }
            StmtKind::Break => {
                this.jump_to(this.routine.jumps.breaks.clone(), "`break` must be inside a loop or a `switch`")
            }
            StmtKind::Continue => {
                this.jump_to(this.routine.jumps.continues.clone(), "`continue` must be inside a loop")
            }
            StmtKind::Return(value) => this.return_statement(value.as_ref()),
            StmtKind::AutoreleasePool(body) => this.scoped(span, |this| this.autorelease_pool(body)),
            StmtKind::Synchronized(object, body) => this.scoped(span, |this| this.synchronized(object, body)),
            StmtKind::Try { body, catches, finally } => this.try_statement(body, catches, finally.as_deref()),
            StmtKind::Throw(exception) => this.throw(exception.as_ref()),
        })
    }

    pub fn static_assert(&mut self, condition: &Expr, message: Option<&str>) -> Outcome<()> {
        match self.integer_constant(condition)? {
            0 => Err(Diagnostic::error(
                condition.span,
                format!("static assertion failed: {}", message.unwrap_or("it is false")),
            )),
            _ => Ok(()),
        }
    }

    /// A block in a condition keeps its captures to the end of the statement, or of the loop's turn.
    fn condition(&mut self, condition: &Expr) -> Outcome<Register> {
        self.truth_unless_refused(condition, |this| {
            this.full_expression(|this| {
                this.value(condition).and_then(|value| this.at(condition.span, |this| this.truth(&value)))
            })
        })
    }

    fn leave_loop_unless(&mut self, condition: &Expr, label: Label) -> Outcome<()> {
        let outside = self.mark();
        self.code.begin_statement(condition.span);
        let truth = self.condition(condition)?;
        if is_inside(&outside, &self.mark()) {
            self.code.branch(truth, false, label);
            return Ok(());
        }
        let holds = self.code.label();
        self.code.branch(truth, true, holds);
        self.run_cleanups(&outside);
        self.code.jump(label);
        self.code.bind(holds);
        Ok(())
    }

    fn if_statement(&mut self, condition: &Expr, then: &Stmt, otherwise: Option<&Stmt>) -> Outcome<()> {
        let [second_side, done] = self.labels();
        let truth = self.condition(condition)?;
        self.code.branch(truth, false, second_side);
        self.body(then)?;
        if otherwise.is_some() {
            self.code.jump(done);
        }
        self.code.bind(second_side);
        otherwise.map_or(Ok(()), |otherwise| self.body(otherwise))?;
        self.code.bind(done);
        Ok(())
    }

    /// Lowers a loop's body, and binds `next` after it.
    pub fn loop_around(
        &mut self,
        next: Label,
        done: Label,
        body: impl FnOnce(&mut Self) -> Outcome<()>,
    ) -> Outcome<()> {
        let mark = self.mark();
        let jumps = &mut self.routine.jumps;
        let outer = (jumps.breaks.replace((done, mark.clone())), jumps.continues.replace((next, mark)));
        body(self)?;
        (self.routine.jumps.breaks, self.routine.jumps.continues) = outer;
        self.code.bind(next);
        Ok(())
    }

    fn for_statement(&mut self, condition: Option<&Expr>, step: Option<&Expr>, body: &Stmt) -> Outcome<()> {
        let [top, next, done] = self.labels();
        self.code.bind_entry(top);
        self.loop_around(next, done, |this| {
            this.scoped(body.span, |this| {
                condition.map_or(Ok(()), |condition| this.leave_loop_unless(condition, done))?;
                this.body(body)
            })
        })?;
        if let Some(step) = step {
            self.code.begin_statement(step.span);
            let lower =
                |this: &mut Self| this.scoped(step.span, |this| this.full_expression(|this| this.discard(step)));
            self.unless_refused(step, lower)?;
        }
        self.code.jump(top);
        self.code.bind(done);
        Ok(())
    }

    fn do_statement(&mut self, body: &Stmt, condition: &Expr) -> Outcome<()> {
        let [top, next, done] = self.labels();
        self.code.bind_entry(top);
        self.loop_around(next, done, |this| this.body(body))?;
        self.scoped(condition.span, |this| this.leave_loop_unless(condition, done))?;
        self.code.jump(top);
        self.code.bind(done);
        Ok(())
    }

    fn jump_to(&mut self, destination: Option<Destination>, otherwise: &str) -> Outcome<()> {
        let Some((label, mark)) = destination else { return self.fail(otherwise) };
        self.run_cleanups(&mark);
        self.code.jump(label);
        Ok(())
    }

    /// The comparisons are written after the body, when the cases are known.
    fn switch(&mut self, value: &Expr, body: &Stmt) -> Outcome<()> {
        let value = self.full_expression(|this| this.value(value))?;
        let Some(scalar) = promoted(&value.ty).scalar().filter(|_| value.ty.is_integer()) else {
            return self.fail(format!("`switch` needs an integer, and this is `{}`", value.ty));
        };
        let ([choose, done], mark) = (self.labels(), self.mark());
        self.code.jump(choose);
        let (cases, values) = Default::default();
        let switch = Switch { scalar, mark: mark.clone(), cases, values, default: None, gap: None };
        let outer = (self.routine.jumps.switch.replace(switch), self.routine.jumps.breaks.replace((done, mark)));
        self.body(body)?;
        self.code.jump(done);
        self.routine.jumps.breaks = outer.1;
        let Some(switch) = std::mem::replace(&mut self.routine.jumps.switch, outer.0) else { return Ok(()) };
        self.code.bind(choose);
        let otherwise = if switch.gap.is_some() { self.code.label() } else { switch.default.unwrap_or(done) };
        match in_order(&switch.cases, scalar) {
            Some(cases) => self.bisect_cases(value.register, scalar, &cases, otherwise),
            None => self.try_cases(value.register, &switch.cases),
        }
        if let Some(gap) = &switch.gap {
            self.code.bind(otherwise);
            self.refuse(gap, Mentions::default());
        }
        self.code.jump(switch.default.unwrap_or(done));
        self.code.bind(done);
        Ok(())
    }

    fn try_cases(&mut self, value: Register, cases: &[Case]) {
        for &(low, high, label) in cases {
            let above = self.code.with_word(Operator::Subtract, value, low);
            let range = self.code.word(high.wrapping_sub(low));
            self.code.jump_if(Operator::LessOrEqualUnsigned, above, range, label);
        }
    }

    /// Halves the ordered cases until few are left. If none matches, the code goes on or jumps to `otherwise`.
    fn bisect_cases(&mut self, value: Register, scalar: Scalar, cases: &[Case], otherwise: Label) {
        if cases.len() <= FEW_CASES {
            return self.try_cases(value, cases);
        }
        let ((lower, upper), upper_half) = (cases.split_at(cases.len() / 2), self.code.label());
        let at_most = if scalar.is_signed() { Operator::LessOrEqual } else { Operator::LessOrEqualUnsigned };
        let middle = self.code.word(upper[0].0);
        self.code.jump_if(at_most, middle, value, upper_half);
        self.bisect_cases(value, scalar, lower, otherwise);
        self.code.jump(otherwise);
        self.code.bind(upper_half);
        self.bisect_cases(value, scalar, upper, otherwise);
    }

    /// `None` is `default`.
    fn case(&mut self, range: Option<(&Expr, Option<&Expr>)>) -> Outcome<()> {
        let bounds = self.attempt(|this| {
            range
                .map(|(low, high)| Ok((this.integer_constant(low)?, this.integer_constant(high.unwrap_or(low))?)))
                .transpose()
        })?;
        let (label, here) = (self.code.label(), self.mark());
        let Some(switch) = &mut self.routine.jumps.switch else { return self.fail("a case must be inside a `switch`") };
        let Ok(bounds) = bounds.map_err(|gap| switch.gap = Some(gap)) else { return Ok(()) };
        if !is_inside(&switch.mark, &here) {
            return Err(Diagnostic::error(self.span(), BYPASSED)
                .with_help("put braces around the body of the case before this one"));
        }
        let is_new = match bounds.map(|(low, high)| (switch.scalar.narrow(low), switch.scalar.narrow(high))) {
            Some((low, high)) if is_empty_range(switch.scalar, low, high) => true,
            Some((low, high)) => {
                switch.cases.push((low, high, label));
                switch.values.insert(low)
            }
            None => switch.default.replace(label).is_none(),
        };
        self.code.bind_entry(label);
        if is_new { Ok(()) } else { self.fail("this `switch` has that case already") }
    }

    pub fn label(&mut self, name: &Ident) -> Outcome<()> {
        let destination = (self.code.label(), self.mark());
        self.code.bind_entry(destination.0);
        match self.routine.jumps.labels.insert(name.name.clone(), destination) {
            Some(_) => Err(Diagnostic::error(name.span, format!("the label `{}` is defined twice", name.name))),
            None => Ok(()),
        }
    }

    pub fn write_gotos(&mut self) -> Outcome<()> {
        for (name, (stub, from)) in std::mem::take(&mut self.routine.jumps.gotos) {
            self.at(name.span, |this| {
                let destination = this.routine.jumps.labels.get(&name.name).cloned();
                if destination.as_ref().is_some_and(|(_, mark)| !is_inside(&from, mark)) {
                    return this.fail(BYPASSED);
                }
                this.code.bind_entry(stub);
                this.restore(from);
                this.jump_to(destination, &format!("undeclared label `{}`", name.name))
            })?;
        }
        Ok(())
    }
}
