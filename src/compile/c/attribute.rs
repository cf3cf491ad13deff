//! Reading the attributes that take effect. `syntax::attributes` says which those are.

use std::rc::Rc;

use crate::code::Symbol;
use crate::compile::layout::Placement;
use crate::compile::lowering::{Lowering, Outcome};
use crate::compile::types::{FunctionType, Type, TypeKind};
use crate::syntax::Diagnostic;
use crate::syntax::ast::{Attribute, Declarator, ExprKind, Name, Specifiers};

const MAX_ALIGNMENT: u64 = 4096;
const DEFAULT_PRIORITY: u64 = 65535;

/// Those of one declaration, wherever in it they are written.
#[derive(Clone, Copy)]
pub struct Attributes<'a>(pub &'a [Attribute], pub &'a [Attribute]);

impl<'a> Attributes<'a> {
    pub fn of(specifiers: &'a Specifiers, declarator: &'a Declarator) -> Self {
        Self(&specifiers.attributes, &declarator.attributes)
    }

    pub fn find(self, name: &str) -> Option<&'a Attribute> {
        self.all(name).next()
    }

    fn all(self, name: &str) -> impl Iterator<Item = &'a Attribute> {
        self.0.iter().chain(self.1).filter(move |attribute| &*attribute.name.name == name)
    }

    /// The first argument, where that is a string.
    pub fn text(self, name: &str) -> Option<Name> {
        let ExprKind::CString(bytes) = &self.find(name)?.arguments.first()?.kind else { return None };
        Some(String::from_utf8_lossy(bytes).into())
    }

    pub fn has(self, name: &str) -> bool {
        self.find(name).is_some()
    }

    /// The first argument, where that is a word.
    pub fn word(self, name: &str) -> Option<&'a str> {
        if let ExprKind::Name(word) = &self.find(name)?.arguments.first()?.kind { Some(word) } else { None }
    }
}

impl Type {
    /// clang puts the attribute on the union itself, even where it is written on a typedef.
    pub fn note_transparency(&self, attributes: Attributes<'_>) {
        if let TypeKind::Record(record) = &self.kind
            && attributes.has("transparent_union")
        {
            record.is_transparent.set(record.is_union);
        }
    }

    /// What is said of a result holds for the function or block that a variable, a field or a typedef leads to.
    pub fn with_result_attributes(mut self, attributes: Attributes<'_>) -> Self {
        if attributes.0.is_empty() && attributes.1.is_empty() {
            return self;
        }
        match &mut self.kind {
            TypeKind::Function(function) | TypeKind::Block(function) => {
                Rc::make_mut(function).apply_result_attributes(attributes);
            }
            TypeKind::Pointer(inner) | TypeKind::Array(inner, _) => {
                *inner = Rc::new(Self::clone(inner).with_result_attributes(attributes));
            }
            _ => {}
        }
        self
    }
}

impl FunctionType {
    pub fn apply_result_attributes(&mut self, attributes: Attributes<'_>) {
        self.returns_retained |= attributes.has("ns_returns_retained");
        self.returns_retained &=
            !attributes.has("ns_returns_not_retained") && !attributes.has("ns_returns_autoreleased");
        if attributes.has("cf_returns_retained") || attributes.has("cf_returns_not_retained") {
            self.returns_cf_retained = Some(attributes.has("cf_returns_retained"));
        }
    }

    /// A later declaration need not repeat what an earlier one said of its parameters.
    pub fn inherit_parameter_attributes(&mut self, earlier: &Self) {
        for (own, inherited) in [(&mut self.consumed, &earlier.consumed), (&mut self.noescape, &earlier.noescape)] {
            own.extend(inherited);
            own.sort_unstable();
            own.dedup();
        }
    }

    pub fn apply_parameter_attributes(&mut self, position: usize, attributes: Attributes<'_>) {
        self.consumed.extend(attributes.has("ns_consumed").then_some(position));
        self.noescape.extend(attributes.has("noescape").then_some(position));
    }
}

impl Lowering<'_> {
    pub fn placement(&mut self, attributes: Attributes<'_>) -> Outcome<Placement> {
        Ok(Placement { packed: attributes.has("packed"), aligned: self.aligned(attributes)? })
    }

    /// The greatest alignment that an `aligned` asks for, or 0.
    pub fn aligned(&mut self, attributes: Attributes<'_>) -> Outcome<u64> {
        attributes.all("aligned").try_fold(0, |greatest: u64, attribute| {
            let alignment = attribute.arguments.first().map_or(Ok(16), |argument| self.integer_constant(argument))?;
            if alignment.count_ones() > 1 || alignment > MAX_ALIGNMENT {
                let message = format!("an alignment must be a power of two, up to {MAX_ALIGNMENT}");
                return Err(Diagnostic::error(attribute.name.span, message));
            }
            Ok(greatest.max(alignment))
        })
    }

    /// The type of a variable or a typedef with these attributes.
    pub fn attributed_type(&mut self, ty: Type, attributes: Attributes<'_>) -> Outcome<Type> {
        let aligned = u16::try_from(self.aligned(attributes)?).ok().filter(|alignment| *alignment > 0);
        Ok(Type { aligned: aligned.or(ty.aligned), ..ty.with_result_attributes(attributes) })
    }

    /// Records what a function's or a global variable's attributes say of its symbol.
    pub fn apply_symbol_attributes(&mut self, symbol: &Symbol, attributes: Attributes<'_>) {
        if attributes.has("weak") {
            self.unit.weak.entry(symbol.clone()).or_default();
        }
        if attributes.has("unavailable") || attributes.has("error") {
            self.compiler.declarations.unavailable.insert(symbol.name.clone());
        }
    }

    pub fn check_available(&self, name: &Name) -> Outcome<()> {
        if self.compiler.declarations.unavailable.contains(name) {
            return self.fail(format!("`{name}` is marked unavailable"));
        }
        Ok(())
    }

    /// The priority of a `constructor` or a `destructor`.
    pub fn priority(&mut self, attributes: Attributes<'_>, name: &str) -> Outcome<Option<u64>> {
        let Some(attribute) = attributes.find(name) else { return Ok(None) };
        attribute.arguments.first().map_or(Ok(DEFAULT_PRIORITY), |argument| self.integer_constant(argument)).map(Some)
    }
}
