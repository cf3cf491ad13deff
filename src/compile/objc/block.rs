//! Block literals and `__block` variables, with libclosure's layouts and clang's copy and dispose helpers.

use std::cmp::Reverse;
use std::rc::Rc;

use super::block_layout::{Holding, extended_layout};
use crate::code::{Constant, Function, Operator, Register, Scalar, Symbol};
use crate::compile::c::attribute::Attributes;
use crate::compile::c::expression::Value;
use crate::compile::c::function::parameter_names;
use crate::compile::c::place::Place;
use crate::compile::declarations::{Home, Local};
use crate::compile::lowering::{Lowering, Outcome, Role};
use crate::compile::types::{FunctionType, Type, TypeKind};
use crate::compile::{Capture, encode};
use crate::runtime::block_abi::*;
use crate::syntax::ast::{BlockLiteral, Derived, Ownership, Parameters};

/// In order of first use, each with the register that is given its offset once the layout is known.
pub type Captures = Vec<(Rc<Local>, Register)>;

/// How a capture gets to the heap. Among captures of one alignment, this is also their order in the block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Copying {
    Object,
    Block,
    Byref,
    Weak,
    Plain,
}

struct Slot {
    local: Rc<Local>,
    /// Of the field: a `__block` variable is captured as a pointer to its box.
    ty: Type,
    copying: Copying,
    offset: u32,
}

impl Lowering<'_> {
    fn capture_address(&mut self, local: &Rc<Local>) -> Register {
        let known =
            self.routine.captures.iter().find(|(captured, _)| Rc::ptr_eq(captured, local)).map(|(_, offset)| *offset);
        let offset = known.unwrap_or_else(|| {
            let offset = self.code.register();
            self.routine.captures.push((Rc::clone(local), offset));
            offset
        });
        let address = self.code.binary(Operator::Add, Scalar::U64, 0, offset);
        self.code.function.place_names.push(((address, 0), format!("block->{}", local.name).into()));
        address
    }

    pub fn captured_place(&mut self, local: &Rc<Local>) -> Outcome<Place> {
        match local.home {
            Home::Byref(_, offset) => {
                let address = self.byref_address(local);
                Ok(self.byref_place(address, offset, local.ty.clone()))
            }
            _ if let (Some(copy), TypeKind::Record(_)) = (&local.initial, &local.ty.kind) => {
                Ok(Place::memory(self.code.constant(copy.clone()), 0, local.ty.clone()))
            }
            _ if let Some(constant) = &local.initial => {
                let copy = self.code.slot(8, 8);
                self.code.store_constant(local.ty.scalar().unwrap_or(Scalar::U64), copy, 0, constant.clone());
                Ok(Place::memory(copy, 0, local.ty.clone()))
            }
            _ if matches!(local.ty.kind, TypeKind::Array(..)) => {
                self.fail(format!("a block cannot capture the array `{}`", local.name))
            }
            _ => {
                let frozen = Some("a block has only a copy of this variable: declare it `__block` to assign it");
                Ok(Place { frozen, ..Place::memory(self.capture_address(local), 0, local.ty.clone()) })
            }
        }
    }

    fn byref_address(&mut self, local: &Rc<Local>) -> Register {
        match local.home {
            _ if let Some(address) = self.session_box(local) => address,
            Home::Byref(address, _) if local.depth == self.routine.depth => address,
            _ => {
                let field = self.capture_address(local);
                self.code.load(Scalar::U64, field, 0)
            }
        }
    }

    pub fn block_literal(&mut self, literal: &BlockLiteral, may_escape: bool) -> Outcome<Value> {
        let written = literal.result.as_ref().map(|result| self.type_name(result)).transpose()?;
        let no_parameters = Parameters { list: Some(Vec::new()), variadic: false };
        let parameters = literal.parameters.as_ref().filter(|it| it.list.is_some()).unwrap_or(&no_parameters);
        let mut ty = self.function_type(written.clone().unwrap_or(Type::VOID), parameters)?;
        ty.apply_result_attributes(Attributes(&literal.attributes, &[]));
        self.enclosing.blocks += 1;
        let name = self.block_name();
        let (slots, function) = self.nested(Role::Block, |this| {
            this.reveal_surroundings();
            this.enter(&ty, 1, literal.body.span)?;
            this.routine.infers_result = written.is_none();
            this.routine.block = Some(this.enclosing.blocks);
            this.block_number();
            (this.code.function.name, this.code.function.reads[0], this.routine.result) =
                (name.as_str().into(), true, written);
            this.code.name_variable(0, &"block".into());
            this.bind_parameters(&ty, 1, parameter_names(parameters))?;
            this.finish_body(&literal.body)?;
            if let (None, Some(gap)) = (&this.routine.result, this.routine.unknown_result.take()) {
                return Err(gap);
            }
            ty.result = this.routine.result.clone().unwrap_or(Type::VOID);
            Ok(this.lay_out_captures())
        })?;
        let ty = Rc::new(ty);
        if self.routine.role == Role::Unevaluated {
            return Ok(Value::new(self.code.register(), TypeKind::Block(ty).into()));
        }
        let invoke = self.fresh_symbol(name);
        self.unit.functions.push((invoke.clone(), Function { signature: Rc::new(ty.signature(1)), ..function }));
        let as_written = self.with_array_parameters(&ty, parameters);
        let address = if slots.is_empty() {
            self.global_block(invoke, &as_written)?
        } else {
            self.stack_block(invoke, &as_written, &slots, may_escape)?
        };
        Ok(Value::new(address, TypeKind::Block(ty).into()))
    }

    /// A block's signature shows `int v[3]` as an array, though the parameter is a pointer.
    fn with_array_parameters(&mut self, ty: &FunctionType, parameters: &Parameters) -> FunctionType {
        let mut ty = ty.clone();
        for (adjusted, parameter) in ty.parameters.iter_mut().zip(parameters.list.iter().flatten()) {
            if let Some(Derived::Array(Some(length))) = parameter.declarator.derived.last()
                && let (Ok(Some(length)), Some(element)) = (self.try_constant(length), adjusted.pointee())
            {
                *adjusted = element.clone().array(length);
            }
        }
        ty
    }

    /// `__main_block_invoke_2`, or `__14-[User sleep]_block_invoke`.
    fn block_name(&self) -> String {
        let function = &self.enclosing.function;
        let length = if self.enclosing.method.is_some() { function.len().to_string() } else { String::new() };
        let number = if self.enclosing.blocks > 1 { format!("_{}", self.enclosing.blocks) } else { String::new() };
        format!("__{length}{function}_block_invoke{number}")
    }

    /// Gives the captures in order of first use.
    fn lay_out_captures(&mut self) -> Vec<Slot> {
        let captures = std::mem::take(&mut self.routine.captures);
        let mut slots: Vec<Slot> = captures.iter().map(|(local, _)| self.slot_for(local)).collect();
        let mut by_place: Vec<&mut Slot> = slots.iter_mut().collect();
        by_place.sort_by_key(|slot| (Reverse(slot.ty.alignment()), slot.copying));
        by_place.into_iter().fold(BLOCK_HEADER_SIZE, |end, slot| {
            slot.offset = end.next_multiple_of(slot.ty.alignment()) as u32;
            u64::from(slot.offset) + slot.ty.size()
        });
        let offsets =
            captures.iter().zip(&slots).map(|((_, register), slot)| (*register, Constant::Word(slot.offset.into())));
        self.code.function.constants.extend(offsets);
        self.routine.scope.captures = slots.iter().map(|slot| (Rc::clone(&slot.local), slot.offset)).collect();
        slots
    }

    fn slot_for(&self, local: &Rc<Local>) -> Slot {
        let ty = &local.ty;
        let is_retained = if self.arc() {
            ty.arc_ownership() == Ownership::Strong
        } else {
            ty.is_retainable() && matches!(ty.ownership, None | Some(Ownership::Strong))
        };
        let copying = match local.home {
            Home::Byref(..) => Copying::Byref,
            _ if ty.is_retainable() && ty.has_weak() => Copying::Weak,
            _ if is_retained && ty.is_block() => Copying::Block,
            _ if is_retained => Copying::Object,
            _ => Copying::Plain,
        };
        Slot {
            local: Rc::clone(local),
            ty: if copying == Copying::Byref { Type::VOID.pointer() } else { ty.clone() },
            copying,
            offset: 0,
        }
    }

    fn capture_layout(&self, slots: &[Slot]) -> Constant {
        let mut words = Vec::new();
        for slot in slots {
            let offset = u64::from(slot.offset) - BLOCK_HEADER_SIZE;
            match slot.copying {
                Copying::Byref => words.push((offset, Holding::Byref)),
                Copying::Object | Copying::Block => words.push((offset, Holding::Strong)),
                Copying::Weak | Copying::Plain => self.held_words(offset, &slot.ty, &mut words),
            }
        }
        extended_layout(words)
    }

    fn descriptor(&mut self, ty: &FunctionType, size: u64, helpers: &[Symbol], slots: &[Slot]) -> Outcome<Constant> {
        let layout = self.capture_layout(slots);
        let helpers = helpers.iter().cloned().map(Constant::Function);
        let signature = Constant::CString(encode::block(ty).as_bytes().into());
        let words: Vec<_> =
            [Constant::Word(0), Constant::Word(size)].into_iter().chain(helpers).chain([signature, layout]).collect();
        let descriptor = self.static_data("__block_descriptor", words.len() as u64 * 8, |code, address| {
            words
                .into_iter()
                .zip(0..)
                .for_each(|(word, index)| code.store_constant(Scalar::U64, address, index * 8, word));
        })?;
        Ok(Constant::Variable(descriptor))
    }

    fn global_block(&mut self, invoke: Symbol, ty: &FunctionType) -> Outcome<Register> {
        let (descriptor, flags) =
            (self.descriptor(ty, BLOCK_HEADER_SIZE, &[], &[])?, BLOCK_IS_GLOBAL | self.result_flags(ty));
        let block = self.static_data("__block_literal_global", BLOCK_HEADER_SIZE, |code, address| {
            write_header(code, address, "_NSConcreteGlobalBlock", flags, invoke, descriptor);
        })?;
        Ok(self.code.constant(Constant::Variable(block)))
    }

    /// x86_64 returns a large struct through a hidden argument, and a block says so.
    fn result_flags(&self, ty: &FunctionType) -> u64 {
        let abi = &self.compiler.headers.profile.abi;
        let is_stret = abi.has_stret
            && ty.result.layout().is_some()
            && (abi.needs_stret(ty.result.size()) || ty.result.has_weak());
        if is_stret { BLOCK_USE_STRET } else { 0 }
    }

    /// One that is passed as `noescape` poses as a global block, so that copying it does nothing.
    fn stack_block(
        &mut self,
        invoke: Symbol,
        ty: &FunctionType,
        slots: &[Slot],
        may_escape: bool,
    ) -> Outcome<Register> {
        let size = slots.iter().map(|slot| u64::from(slot.offset) + slot.ty.size()).max().unwrap_or(BLOCK_HEADER_SIZE);
        let (class, kind, helpers) = match may_escape {
            true => ("_NSConcreteStackBlock", 0, self.block_helpers(slots)?),
            false => ("_NSConcreteGlobalBlock", BLOCK_IS_GLOBAL | BLOCK_IS_NOESCAPE, Vec::new()),
        };
        let flags = kind
            | self.result_flags(ty)
            | BLOCK_HAS_EXTENDED_LAYOUT
            | if helpers.is_empty() { 0 } else { BLOCK_HAS_COPY_DISPOSE };
        let (descriptor, lasting) = (self.descriptor(ty, size, &helpers, slots)?, self.lasting_literal(size));
        let block = match lasting.clone() {
            Some(symbol) => self.code.constant(Constant::Variable(symbol)),
            None => self.code.slot(size, 16),
        };
        self.compiler.captures.insert(invoke.name.clone(), slots.iter().map(Slot::capture).collect());
        write_header(&mut self.code, block, class, flags, invoke, descriptor);
        for slot in slots {
            if let (true, Home::Byref(address, _)) =
                (may_escape && slot.local.depth == self.routine.depth, slot.local.home)
            {
                self.routine.cleanups.escaping_byrefs.insert(address);
            }
            let field = Place::memory(block, slot.offset, slot.ty.clone());
            let source = match slot.copying {
                Copying::Byref => Place::register(self.byref_address(&slot.local), slot.ty.clone()),
                _ => self.local_place(&slot.local, false)?,
            };
            match (self.is_managed(&slot.ty), slot.copying) {
                (true, Copying::Weak | Copying::Plain) => {
                    let source = self.memory_address(&source);
                    self.copy_from(&field, source);
                }
                (is_managed, _) => {
                    let value = self.load(&source);
                    let value = if is_managed { self.code.runtime("objc_retain", &[value]) } else { value };
                    self.store(&field, value);
                }
            }
            if self.is_managed(&slot.ty) {
                self.end_capture_with_scope(lasting.as_ref(), slot.offset, field)?;
            }
        }
        Ok(block)
    }

    /// The copy helper and the dispose helper, if the block needs them.
    fn block_helpers(&mut self, slots: &[Slot]) -> Outcome<Vec<Symbol>> {
        let mut owning: Vec<_> =
            slots.iter().filter(|slot| slot.copying != Copying::Plain || self.is_managed(&slot.ty)).collect();
        if owning.is_empty() {
            return Ok(Vec::new());
        }
        owning.sort_by_key(|slot| slot.offset);
        let parts = owning.iter().map(|slot| format!("{} {:?} {}", slot.offset, slot.copying, helper_kind(&slot.ty)));
        self.number_blocks_afresh(parts.collect());
        let copy = self.generate("__copy_helper_block".into(), 2, |this| {
            for slot in &owning {
                let (to, from) =
                    (Place::memory(0, slot.offset, slot.ty.clone()), Place::memory(1, slot.offset, slot.ty.clone()));
                match slot.field_flags().filter(|_| !(this.arc() && slot.copying == Copying::Object)) {
                    Some(flags) => this.block_object_assign(&to, &from, flags),
                    None => {
                        let source = this.memory_address(&from);
                        this.copy_from(&to, source);
                    }
                }
            }
            Ok(())
        })?;
        let dispose = self.generate("__destroy_helper_block".into(), 1, |this| {
            for slot in owning.iter().rev() {
                let field = Place::memory(0, slot.offset, slot.ty.clone());
                match slot.field_flags().filter(|_| !this.is_managed(&slot.ty)) {
                    Some(flags) => this.block_object_dispose(&field, flags),
                    None => this.destroy(&field),
                }
            }
            Ok(())
        })?;
        Ok(vec![copy, dispose])
    }

    fn block_object_assign(&mut self, to: &Place, from: &Place, flags: u64) {
        let arguments = [self.memory_address(to), self.load(from), self.code.word(flags)];
        self.code.runtime("_Block_object_assign", &arguments);
    }

    fn block_object_dispose(&mut self, field: &Place, flags: u64) {
        let arguments = [self.load(field), self.code.word(flags)];
        self.code.runtime("_Block_object_dispose", &arguments);
    }

    /// Sets up a `__block` variable's box, where `reserve` finds room for that many bytes.
    /// Gives the box's address, and the variable's offset in it.
    pub fn byref_box(
        &mut self,
        ty: &Type,
        reserve: impl FnOnce(&mut Self, u64) -> Register,
    ) -> Outcome<(Register, u32)> {
        let has_helpers = self.is_managed(ty) || (!self.arc() && ty.is_retainable());
        // A struct's box says which of its words hold objects, after the helpers.
        let (is_record, layout_at) = (ty.layout().is_some(), BYREF_HEADER_SIZE + if has_helpers { 16 } else { 0 });
        let offset = (layout_at + if is_record { 8 } else { 0 }).next_multiple_of(ty.alignment()) as u32;
        let size = (u64::from(offset) + ty.size()).next_multiple_of(8);
        let layout = match self.ownership(ty) {
            _ if is_record => BLOCK_BYREF_LAYOUT_EXTENDED,
            _ if !ty.is_retainable() => BLOCK_BYREF_LAYOUT_NON_OBJECT,
            Ownership::Strong => BLOCK_BYREF_LAYOUT_STRONG,
            Ownership::Weak => BLOCK_BYREF_LAYOUT_WEAK,
            _ => BLOCK_BYREF_LAYOUT_UNRETAINED,
        };
        let address = reserve(self, size);
        self.code.clear(address, size);
        self.code.store(Scalar::U64, address, 8, address);
        self.code.store_constant(
            Scalar::U32,
            address,
            16,
            Constant::Word(layout | if has_helpers { BLOCK_HAS_COPY_DISPOSE } else { 0 }),
        );
        self.code.store_constant(Scalar::U32, address, 20, Constant::Word(size));
        if is_record {
            let mut words = Vec::new();
            self.held_words(0, ty, &mut words);
            self.code.store_constant(Scalar::U64, address, layout_at as u32, extended_layout(words));
        }
        if has_helpers {
            let [keep, destroy] = self.byref_helpers(ty, offset)?;
            self.number_blocks_afresh(format!("byref {:?} {}", self.ownership(ty), helper_kind(ty)));
            self.code.store_constant(Scalar::U64, address, 24, Constant::Function(keep));
            self.code.store_constant(Scalar::U64, address, 32, Constant::Function(destroy));
        }
        Ok((address, offset))
    }

    fn byref_helpers(&mut self, ty: &Type, offset: u32) -> Outcome<[Symbol; 2]> {
        let [first, second] = [0, 1].map(|parameter| Place::memory(parameter, offset, ty.clone()));
        let flags = BLOCK_BYREF_CALLER | if ty.is_block() { BLOCK_FIELD_IS_BLOCK } else { BLOCK_FIELD_IS_OBJECT };
        let keep = self.generate("__Block_byref_object_copy_".into(), 2, |this| {
            let source = this.memory_address(&second);
            match this.is_managed(ty) {
                true if ty.is_block() && !ty.has_weak() => this.copy_from(&first, source),
                // At -O0 even a move is a retain and a release.
                true if ty.is_retainable() && !ty.has_weak() => {
                    this.copy_from(&first, source);
                    this.destroy(&second);
                }
                true => this.move_from(&first, source),
                false => this.block_object_assign(&first, &second, flags),
            }
            Ok(())
        })?;
        let destroy = self.generate("__Block_byref_object_dispose_".into(), 1, |this| {
            if this.is_managed(ty) {
                this.destroy(&first)
            } else {
                this.block_object_dispose(&first, flags)
            }
            Ok(())
        })?;
        Ok([keep, destroy])
    }
}

impl Slot {
    fn field_flags(&self) -> Option<u64> {
        match self.copying {
            Copying::Object => Some(BLOCK_FIELD_IS_OBJECT),
            Copying::Block => Some(BLOCK_FIELD_IS_BLOCK),
            Copying::Byref => Some(BLOCK_FIELD_IS_BYREF),
            Copying::Weak | Copying::Plain => None,
        }
    }

    fn capture(&self) -> Capture {
        (self.local.name.clone(), self.offset.into(), self.local.ty.clone(), self.copying == Copying::Byref)
    }
}

/// What tells one helper from another, besides how the value is owned.
fn helper_kind(ty: &Type) -> String {
    if ty.is_aggregate() { ty.to_string() } else { ty.is_block().to_string() }
}

fn write_header(
    code: &mut crate::compile::builder::Builder,
    block: Register,
    class: &str,
    flags: u64,
    invoke: Symbol,
    descriptor: Constant,
) {
    let class = code.constant(Constant::Variable(Symbol::external(class)));

    code.store(Scalar::U64, block, 0, class);
    code.store_constant(Scalar::U64, block, BLOCK_FLAGS as u32, Constant::Word(flags | BLOCK_HAS_SIGNATURE));
    code.store_constant(Scalar::U64, block, BLOCK_INVOKE as u32, Constant::Function(invoke));
    code.store_constant(Scalar::U64, block, 24, descriptor);
}
