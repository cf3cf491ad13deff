//! Initializers. A braced list is first flattened to expressions at offsets, which also settles an array's length.

use std::iter::Peekable;
use std::slice::Iter;

use super::cleanup::Action;
use super::expression::{Hold, Value};
use super::place::{Operand, Place};
use super::type_name::MAX_TYPE_SIZE;
use crate::code::{Constant, Register};
use crate::compile::lowering::{Lowering, Outcome, Role, Scope};
use crate::compile::types::{Field, Type, TypeKind};
use crate::syntax::ast::{Designator, Expr, ExprKind, Initializer, TypeName};
use crate::syntax::{Diagnostic, Kind};

/// `[a ... b]` is written out element by element.
const MAX_RANGE: u64 = 1 << 16;

type Entries<'e> = Peekable<Iter<'e, (Vec<Designator>, Initializer)>>;

#[derive(Default)]
pub struct Plan<'e> {
    parts: Vec<(Field, &'e Expr)>,
    /// Whatever the parts leave out is zero.
    is_list: bool,
    /// No part starts at or after this offset.
    end: u64,
    /// The end of the last part, which a flexible array member may put past the end of its struct.
    size: u64,
}

impl<'e> Plan<'e> {
    fn add(&mut self, part: Field, expr: &'e Expr) {
        self.end = self.end.max(part.offset + 1);
        self.size = self.size.max(part.offset + if part.bits.is_some() { 1 } else { part.ty.size() });
        self.parts.push((part, expr));
        crate::watchdog::check_at(self.parts.len() as u64);
    }

    /// Drops what earlier entries gave to `member`, which a designator now gives a value as a whole.
    fn forget(&mut self, member: &Field) {
        if member.offset < self.end {
            let bytes = member.offset..member.offset + member.ty.size();
            self.parts.retain(|(part, _)| !bytes.contains(&part.offset));
        }
    }
}

impl Lowering<'_> {
    /// Gives the type too, with an array's length filled in.
    pub fn plan<'e>(&mut self, ty: &Type, initializer: &'e Initializer) -> Outcome<(Type, Plan<'e>)> {
        let mut plan =
            Plan { is_list: ty.is_aggregate() || matches!(initializer, Initializer::List(..)), ..Plan::default() };
        let whole = Field { name: None, ty: ty.clone(), offset: 0, bits: None };
        let length = self.plan_one(&mut plan, &whole, initializer)?;
        plan.is_list &= !matches!((&ty.kind, initializer), (TypeKind::Record(_), Initializer::Expr(_)));
        match &ty.kind {
            TypeKind::Array(element, None) => Ok((self.within_limits(Type::clone(element).array(length))?, plan)),
            _ => Ok((ty.clone(), plan)),
        }
    }

    /// Gives the number of elements that it reaches.
    fn plan_one<'e>(&mut self, plan: &mut Plan<'e>, target: &Field, initializer: &'e Initializer) -> Outcome<u64> {
        match initializer {
            Initializer::Expr(expr) if let TypeKind::Array(element, length) = &target.ty.kind => {
                if let Some(text) = self.text_for(&target.ty, initializer)? {
                    let length = length.unwrap_or(text.len() as u64 + 1);
                    plan.add(Field { ty: Type::clone(element).array(length), ..target.clone() }, expr);
                    return Ok(length);
                }
                if let ExprKind::CompoundLiteral(name, list) = &expr.kind
                    && let literal = self.type_name(name)?
                    && let TypeKind::Array(_, written) = literal.kind
                    && literal.is_compatible_with(&target.ty)
                {
                    let reached = self.plan_one(plan, &Field { ty: literal, ..target.clone() }, list)?;
                    if length.is_none_or(|length| written.unwrap_or(reached) == length) {
                        return Ok(written.unwrap_or(reached));
                    }
                }
                Err(Diagnostic::error(expr.span, "an array's initializer must be a list in braces"))
            }
            Initializer::Expr(expr) => {
                plan.add(target.clone(), expr);
                Ok(0)
            }
            Initializer::List(entries, span) => match &entries[..] {
                [(path, only), ..]
                    if path.is_empty() && (!target.ty.is_aggregate() || self.text_for(&target.ty, only)?.is_some()) =>
                {
                    self.plan_one(plan, target, only)
                }
                _ => self.at(*span, |this| this.plan_members(plan, target, &mut entries.iter().peekable(), 0, true)),
            },
        }
    }

    /// The bytes of a string literal that initializes an array of characters.
    fn text_for(&mut self, ty: &Type, initializer: &Initializer) -> Outcome<Option<Vec<u8>>> {
        match (&ty.kind, initializer) {
            (TypeKind::Array(element, _), Initializer::Expr(expr)) if element.is_integer() && element.size() == 1 => {
                self.literal_text(expr)
            }
            _ => Ok(None),
        }
    }

    fn literal_text(&mut self, expr: &Expr) -> Outcome<Option<Vec<u8>>> {
        match &expr.kind {
            ExprKind::CString(bytes) => Ok(Some(bytes.clone())),
            // The encoding is asked for more than once, so a struct that it defines must not be declared here.
            ExprKind::Encode(name) => self.unevaluated(|this| {
                this.scopes.push(Scope::default());
                this.type_name(name).map(|ty| Some(this.written_encoding(&ty).into_bytes()))
            }),
            ExprKind::Generic(control, choices) => self.choose(control, choices).and_then(|it| self.literal_text(it)),
            _ => Ok(None),
        }
    }

    /// Takes entries for the members of `target` from `position` on. Without braces of its own, it stops when full.
    fn plan_members<'e>(
        &mut self,
        plan: &mut Plan<'e>,
        target: &Field,
        entries: &mut Entries<'e>,
        mut position: u64,
        braced: bool,
    ) -> Outcome<u64> {
        let mut length = 0;
        while let Some((path, _)) = entries.peek() {
            let member = member_at(target, position).filter(|_| position == 0 || !is_union(&target.ty));
            if !braced && (!path.is_empty() || member.is_none()) {
                break;
            }
            position = match member {
                _ if !path.is_empty() => self.plan_designated(plan, target, path, entries)?,
                Some(member) => self.plan_next(plan, &member, entries).map(|()| position)?,
                // Excess elements are only a warning.
                None => entries.next().map_or(position, |_| position),
            } + 1;
            length = length.max(position);
        }
        Ok(length)
    }

    /// Gives the position in `target` that the path starts with.
    fn plan_designated<'e>(
        &mut self,
        plan: &mut Plan<'e>,
        target: &Field,
        path: &[Designator],
        entries: &mut Entries<'e>,
    ) -> Outcome<u64> {
        let (first, last, rest) = match (path, &target.ty.kind) {
            ([Designator::Field(name), rest @ ..], _) => {
                self.field(&target.ty, name)?;
                let holds = |member: &Field| match (&member.name, &member.ty.kind) {
                    (None, TypeKind::Record(inner)) => inner.field(&name.name).is_some(),
                    (own, _) => own.as_ref() == Some(&name.name),
                };
                let found = (0..).zip(initialized_fields(&target.ty)).find(|(_, member)| holds(member));
                found.map_or((0, 0, rest), |(at, member)| (at, at, if member.name.is_some() { rest } else { path }))
            }
            ([Designator::Index(first, last), rest @ ..], TypeKind::Array(..)) => {
                (self.integer_constant(first)?, self.integer_constant(last.as_ref().unwrap_or(first))?, rest)
            }
            _ => return self.fail(format!("`{}` has no elements to index", target.ty)),
        };
        if last < first {
            return Err(Diagnostic::unmodelled(self.span(), "a range that is empty"));
        }
        if last - first >= MAX_RANGE {
            let message = format!("this range is past the limit of {MAX_RANGE} elements");
            return Err(Diagnostic::new(Kind::Limit, self.span(), message));
        }
        let start = entries.clone();
        for position in first..=last {
            let Some(member) = member_at(target, position) else { return self.fail("this index is outside the array") };
            *entries = start.clone();
            if rest.is_empty() {
                if is_union(&target.ty) {
                    plan.forget(target);
                } else if member.ty.is_aggregate() {
                    plan.forget(&member);
                }
                self.plan_next(plan, &member, entries)?;
            } else {
                let inner = self.plan_designated(plan, &member, rest, entries)?;
                self.plan_members(plan, &member, entries, inner + 1, false)?;
            }
        }
        Ok(last)
    }

    /// Gives the next entry to `member`, and those after it too if its braces are left out.
    fn plan_next<'e>(&mut self, plan: &mut Plan<'e>, member: &Field, entries: &mut Entries<'e>) -> Outcome<()> {
        let Some((_, initializer)) = entries.peek() else { return Ok(()) };
        let is_whole = match initializer {
            Initializer::Expr(expr) if member.ty.is_aggregate() => {
                self.text_for(&member.ty, initializer)?.is_some() || self.type_of(expr)?.matches(&member.ty)
            }
            _ => true,
        };
        match member_at(member, 0).filter(|_| !is_whole) {
            Some(first) => {
                self.plan_next(plan, &first, entries)?;
                self.plan_members(plan, member, entries, 1, false).map(drop)
            }
            None => entries.next().map_or(Ok(0), |(_, initializer)| self.plan_one(plan, member, initializer)).map(drop),
        }
    }

    /// Initializes `place`, which holds nothing yet. Gives the value, if it is one number known now.
    pub fn carry_out(&mut self, place: &Place, plan: &Plan<'_>) -> Outcome<Option<u64>> {
        if let (false, [(_, expr)]) = (plan.is_list, &plan.parts[..]) {
            return self.initialize_from(place, expr);
        }
        self.zero(place);
        let base = self.memory_address(place);
        if plan.size > place.ty.size() {
            self.make_room(base, plan.size)?;
        }
        for (field, expr) in &plan.parts {
            match &field.ty.kind {
                TypeKind::Array(_, length) if let Some(bytes) = self.literal_text(expr)? => {
                    let (text, to) =
                        (self.code.constant(Constant::CString(bytes[..].into())), self.code.offset(base, field.offset));
                    self.code.copy(to, text, length.unwrap_or(u64::MAX).min(bytes.len() as u64));
                }
                _ if place.ty.is_aggregate() => self.initialize_from(&Place::field(base, field), expr).map(drop)?,
                _ => self.initialize_from(place, expr).map(drop)?,
            }
        }
        Ok(None)
    }

    /// A variable with static storage grows to hold the initializer of its flexible array member.
    fn make_room(&mut self, address: Register, size: u64) -> Outcome<()> {
        let Some(Constant::Variable(symbol)) = self.code.constant_in(address) else {
            return self.fail("only a global or static variable can initialize a flexible array member");
        };
        self.within_limits(Type::CHAR.array(size))?;
        self.unit.grow_variable(&symbol, size);
        Ok(())
    }

    fn initialize_from(&mut self, place: &Place, expr: &Expr) -> Outcome<Option<u64>> {
        let operand = match expr.kind {
            ExprKind::CompoundLiteral(..) => Operand::Value(self.initial_value(expr)?),
            ExprKind::Comma(..) if place.ty.is_aggregate() => Operand::Value(self.initial_value(expr)?),
            _ => self.kept_value(expr, &place.ty)?.map_or_else(|| self.operand(expr), |it| Ok(Operand::Value(it)))?,
        };
        if let Operand::Place(source) = &operand
            && [place, source].iter().all(|it| it.ty.is_retainable() && it.ty.has_weak())
        {
            let source = self.memory_address(source);
            self.copy_from(place, source);
            return Ok(None);
        }
        let value = self.at(expr.span, |this| this.read(operand).and_then(|value| this.convert(value, &place.ty)))?;
        let known = self.code.known(value.register).filter(|_| place.ty.is_arithmetic());
        self.initialize(place, value);
        Ok(known)
    }

    pub fn zero(&mut self, place: &Place) {
        if place.ty.is_aggregate() {
            let address = self.memory_address(place);
            self.code.clear(address, place.ty.size());
        } else {
            let zero = self.code.word(0);
            self.store(place, zero);
        }
    }

    pub fn compound_literal(&mut self, name: &TypeName, initializer: &Initializer) -> Outcome<Place> {
        let (place, needs_cleanup) = self.build_literal(name, initializer)?;
        if needs_cleanup {
            self.after_scope(Action::Destroy(place.clone()));
        }
        Ok(place)
    }

    /// A struct literal that hands what it owns to whoever takes its value.
    pub fn moved_literal(&mut self, name: &TypeName, initializer: &Initializer) -> Outcome<Value> {
        let (place, needs_cleanup) = self.build_literal(name, initializer)?;
        let is_moved = needs_cleanup && place.ty.layout().is_some();
        if needs_cleanup && !is_moved {
            self.after_scope(Action::Destroy(place.clone()));
        }
        let value = self.read(Operand::Place(place))?;
        Ok(if is_moved { Value { hold: Hold::Owned, ..value } } else { value })
    }

    /// Also gives whether the literal owns something that must be released.
    fn build_literal(&mut self, name: &TypeName, initializer: &Initializer) -> Outcome<(Place, bool)> {
        let written = self.type_name(name)?;
        let (ty, plan) = self.plan(&written, initializer)?;
        self.require_complete(&ty, self.span())?;
        // At file scope, or at the top of a script, it lasts for ever.
        let is_static =
            self.routine.role == Role::Static || (self.routine.role == Role::Input && self.scopes.is_empty());
        let address = if is_static {
            let symbol = self.fresh_symbol(".compoundliteral");
            self.define_variable(&symbol, ty.size());
            self.code.constant(Constant::Variable(symbol))
        } else {
            self.code.slot(ty.size(), ty.alignment())
        };
        let place = Place::memory(address, 0, ty);
        self.carry_out(&place, &plan)?;
        let needs_cleanup = self.is_managed(&place.ty) && !is_static;
        Ok((place, needs_cleanup))
    }
}

fn is_union(ty: &Type) -> bool {
    matches!(&ty.kind, TypeKind::Record(record) if record.is_union)
}

/// Unnamed bit-fields take no initializer.
fn initialized_fields(ty: &Type) -> impl Iterator<Item = &Field> {
    ty.layout()
        .into_iter()
        .flat_map(|layout| &layout.fields)
        .filter(|field| field.name.is_some() || field.bits.is_none())
}

/// With its offset from the start of the whole variable.
fn member_at(target: &Field, position: u64) -> Option<Field> {
    let member = match &target.ty.kind {
        TypeKind::Array(element, length) if position < length.unwrap_or(MAX_TYPE_SIZE) => {
            Field { name: None, ty: Type::clone(element), offset: position * element.size(), bits: None }
        }
        _ => initialized_fields(&target.ty).nth(position as usize)?.clone(),
    };
    Some(Field { offset: target.offset + member.offset, ..member })
}
