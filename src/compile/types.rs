//! C's and Objective-C's types, with their sizes on a 64-bit Apple platform.
//!
//! Classes are named, never pointed to, so a type stays true when its class is defined again.

use std::cell::OnceCell;
use std::rc::Rc;

use crate::code::{Scalar, Signature, Slot};
use crate::syntax::ast::{Name, Ownership, Rank};

#[derive(Clone, Debug)]
pub struct Type {
    pub kind: TypeKind,
    pub constant: bool,
    /// Only `_Generic` tells it apart, as nothing is optimized.
    pub is_volatile: bool,
    /// As written. Under ARC an object with none is strong.
    pub ownership: Option<Ownership>,
    /// The typedef or enum that it was named by.
    pub alias: Option<Name>,
    pub variety: Variety,
    /// Which enum it is: its tag, or else its first constant.
    pub enum_name: Option<Name>,
    /// `_Atomic`.
    pub is_atomic: bool,
    /// What `aligned` on a typedef or a variable puts in place of its natural alignment.
    pub aligned: Option<u16>,
}

/// What sets an integer type apart from another of the same rank and sign.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Variety {
    Ordinary,
    /// `signed char`, which is not `char`.
    SignedChar,
    /// An enum with no fixed type. Whatever integer it is, it is encoded as an `int`.
    PlainEnum,
    FixedEnum,
}

#[derive(Clone, Debug)]
pub enum TypeKind {
    Void,
    Bool,
    /// Enums too.
    Integer {
        rank: Rank,
        signed: bool,
    },
    Float,
    Double,
    /// Computed as a double, whatever its size.
    LongDouble {
        size: u8,
    },
    Pointer(Rc<Type>),
    /// With no length, it is incomplete or of variable length.
    Array(Rc<Type>, Option<u64>),
    Record(Rc<Record>),
    Function(Rc<FunctionType>),
    Block(Rc<FunctionType>),
    /// `id`, `Class` and `NSString *`.
    Object(Rc<ObjectType>),
    /// `NSString` before its star.
    Interface(Rc<ObjectType>),
    Selector,
}

#[derive(Clone, Debug, Default)]
pub struct ObjectType {
    pub base: ObjectBase,
    pub protocols: Vec<Name>,
    pub arguments: Vec<Type>,
    /// `__kindof`: it may be sent what only a subclass declares.
    pub is_kindof: bool,
    /// Its class and protocols as an encoding gives them, if `objc_runtime_name` renames any.
    pub runtime_spelling: Option<Name>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum ObjectBase {
    #[default]
    Id,
    Class,
    Instance(Name),
    InstanceType,
    /// A generic class's type parameter: its position, and the class that bounds it.
    Parameter(usize, Option<Name>),
}

#[derive(Clone, Debug)]
pub struct FunctionType {
    pub result: Type,
    pub parameters: Vec<Type>,
    pub variadic: bool,
    /// False for `()`, which takes whatever it is given.
    pub prototyped: bool,
    pub returns_retained: bool,
    /// A call needs no landing pad.
    pub never_throws: bool,
    /// Whether a Core Foundation result comes with a retain, where an attribute says.
    pub returns_cf_retained: Option<bool>,
    /// The positions of the `ns_consumed` parameters.
    pub consumed: Vec<usize>,
    /// The positions of the `noescape` parameters.
    pub noescape: Vec<usize>,
    /// The positions of a method's `out` parameters.
    pub out: Vec<usize>,
}

#[derive(Debug)]
pub struct Record {
    pub is_union: bool,
    pub tag: Option<Name>,
    /// Empty until the fields are declared.
    pub layout: OnceCell<Layout>,
    /// `transparent_union`: a parameter of this type takes a value of any of its members' types.
    pub is_transparent: std::cell::Cell<bool>,
}

#[derive(Clone, Debug, Default)]
pub struct Layout {
    pub fields: Vec<Field>,
    pub size: u64,
    pub alignment: u64,
    /// Whether ARC would own something in it, at any depth.
    pub has_strong: bool,
    pub has_weak: bool,
    /// See [`Type::weight`].
    pub weight: u64,
}

#[derive(Clone, Debug)]
pub struct Field {
    pub name: Option<Name>,
    pub ty: Type,
    pub offset: u64,
    pub bits: Option<Bits>,
}

/// A bit-field's place, counted from the byte at the field's offset.
#[derive(Clone, Copy, Debug)]
pub struct Bits {
    pub shift: u32,
    pub width: u32,
}

impl From<TypeKind> for Type {
    fn from(kind: TypeKind) -> Self {
        Self::new(kind)
    }
}

impl ObjectType {
    pub fn class_name(&self) -> Option<&Name> {
        if let ObjectBase::Instance(name) | ObjectBase::Parameter(_, Some(name)) = &self.base {
            Some(name)
        } else {
            None
        }
    }
}

impl FunctionType {
    pub fn new(result: Type, parameters: Vec<Type>) -> Self {
        Self {
            result,
            parameters,
            variadic: false,
            prototyped: true,
            returns_retained: false,
            never_throws: false,
            returns_cf_retained: None,
            consumed: Vec::new(),
            noescape: Vec::new(),
            out: Vec::new(),
        }
    }

    /// With `hidden` pointers in front: `self` and `_cmd`, or a block.
    pub fn signature(&self, hidden: usize) -> Signature {
        let slots: Vec<_> =
            std::iter::repeat_n(Slot::POINTER, hidden).chain(self.parameters.iter().map(Type::slot)).collect();
        let fixed = self.variadic.then_some(slots.len());
        Signature::new(self.result.slot(), slots, fixed)
    }

    fn weight(&self) -> u64 {
        self.parameters.iter().fold(self.result.weight(), |sum, parameter| sum.saturating_add(parameter.weight()))
    }
}

impl Record {
    pub fn fields(&self) -> &[Field] {
        self.layout.get().map_or(&[], |layout| &layout.fields)
    }

    /// Looks through unnamed structs and unions too. The offset is from the start of this record.
    pub fn field(&self, name: &str) -> Option<Field> {
        self.fields().iter().find_map(|field| match (&field.name, &field.ty.kind) {
            (Some(own), _) => (&**own == name).then(|| field.clone()),
            (None, TypeKind::Record(inner)) => {
                inner.field(name).map(|it| Field { offset: it.offset + field.offset, ..it })
            }
            _ => None,
        })
    }
}

impl Type {
    pub const VOID: Self = Self::new(TypeKind::Void);
    pub const CHAR: Self = Self::integer(Rank::Char, true);
    pub const SIGNED_CHAR: Self = {
        let mut ty = Self::CHAR;
        ty.variety = Variety::SignedChar;
        ty
    };
    pub const INT: Self = Self::integer(Rank::Int, true);
    pub const LONG: Self = Self::integer(Rank::Long, true);
    pub const SIZE: Self = Self::integer(Rank::Long, false);
    pub const DOUBLE: Self = Self::new(TypeKind::Double);
    pub const SELECTOR: Self = Self::new(TypeKind::Selector);

    const fn new(kind: TypeKind) -> Self {
        Self {
            kind,
            constant: false,
            is_volatile: false,
            enum_name: None,
            ownership: None,
            alias: None,
            variety: Variety::Ordinary,
            is_atomic: false,
            aligned: None,
        }
    }

    pub const fn integer(rank: Rank, signed: bool) -> Self {
        Self::new(TypeKind::Integer { rank, signed })
    }

    pub fn object(base: ObjectBase) -> Self {
        TypeKind::Object(Rc::new(ObjectType { base, ..ObjectType::default() })).into()
    }

    pub fn id() -> Self {
        Self::object(ObjectBase::Id)
    }

    pub fn class() -> Self {
        Self::object(ObjectBase::Class)
    }

    pub fn instance_of(class: impl Into<Name>) -> Self {
        Self::object(ObjectBase::Instance(class.into()))
    }

    pub fn pointer(self) -> Self {
        match self.kind {
            TypeKind::Interface(object) => Self { ownership: self.ownership, ..TypeKind::Object(object).into() },
            _ => TypeKind::Pointer(Rc::new(self)).into(),
        }
    }

    pub fn array(self, length: u64) -> Self {
        TypeKind::Array(Rc::new(self), Some(length)).into()
    }

    pub fn named(self, alias: impl Into<Name>) -> Self {
        Self { alias: Some(alias.into()), ..self }
    }

    pub fn owned_as(self, ownership: Ownership) -> Self {
        Self { ownership: Some(ownership), ..self }
    }

    pub fn unqualified(&self) -> Self {
        Self { constant: false, is_volatile: false, ownership: None, is_atomic: false, ..self.clone() }
    }

    /// As `__typeof_unqual__` gives it: an array's elements lose their qualifiers too.
    pub fn unqualified_throughout(&self) -> Self {
        let mut ty = self.unqualified();
        if let TypeKind::Array(element, _) = &mut ty.kind {
            *element = Rc::new(element.unqualified_throughout());
        }
        ty
    }

    /// What an array or a function becomes when it is used as a value.
    pub fn decayed(&self) -> Self {
        match &self.kind {
            TypeKind::Array(element, _) => TypeKind::Pointer(element.clone()).into(),
            TypeKind::Function(_) => self.clone().pointer(),
            _ => self.clone(),
        }
    }

    pub fn is_void(&self) -> bool {
        matches!(self.kind, TypeKind::Void)
    }

    pub fn is_integer(&self) -> bool {
        matches!(self.kind, TypeKind::Bool | TypeKind::Integer { .. })
    }

    pub fn is_float(&self) -> bool {
        matches!(self.kind, TypeKind::Float | TypeKind::Double | TypeKind::LongDouble { .. })
    }

    pub fn is_arithmetic(&self) -> bool {
        self.is_integer() || self.is_float()
    }

    /// Of any sort: objects, blocks and selectors too.
    pub fn is_pointer(&self) -> bool {
        self.is_retainable() || matches!(self.kind, TypeKind::Pointer(_) | TypeKind::Selector)
    }

    pub fn is_retainable(&self) -> bool {
        matches!(self.kind, TypeKind::Object(_) | TypeKind::Block(_))
    }

    /// What ARC takes for a Core Foundation type: a pointer to a struct or to `void`.
    pub fn is_bridgeable(&self) -> bool {
        self.pointee().is_some_and(|to| matches!(to.kind, TypeKind::Void | TypeKind::Record(_)))
    }

    pub fn is_block(&self) -> bool {
        matches!(self.kind, TypeKind::Block(_))
    }

    pub fn is_class(&self) -> bool {
        self.as_object().is_some_and(|object| object.base == ObjectBase::Class)
    }

    pub fn is_aggregate(&self) -> bool {
        matches!(self.kind, TypeKind::Array(..) | TypeKind::Record(_))
    }

    pub fn is_complete(&self) -> bool {
        match &self.kind {
            TypeKind::Void | TypeKind::Array(_, None) | TypeKind::Function(_) | TypeKind::Interface(_) => false,
            TypeKind::Record(record) => record.layout.get().is_some(),
            _ => true,
        }
    }

    pub fn as_object(&self) -> Option<&ObjectType> {
        if let TypeKind::Object(object) = &self.kind { Some(object) } else { None }
    }

    /// `NSString` for `NSString *`.
    pub fn class_name(&self) -> Option<&Name> {
        self.as_object()?.class_name()
    }

    pub fn pointee(&self) -> Option<&Self> {
        if let TypeKind::Pointer(pointee) = &self.kind { Some(pointee) } else { None }
    }

    pub fn layout(&self) -> Option<&Layout> {
        if let TypeKind::Record(record) = &self.kind { record.layout.get() } else { None }
    }

    /// Itself, or what its arrays are made of.
    pub fn element(&self) -> &Self {
        if let TypeKind::Array(element, _) = &self.kind { element.element() } else { self }
    }

    /// Zero for an incomplete type.
    pub fn size(&self) -> u64 {
        match &self.kind {
            TypeKind::LongDouble { size } => (*size).into(),
            TypeKind::Array(element, length) => element.size().saturating_mul(length.unwrap_or(0)),
            TypeKind::Record(record) => record.layout.get().map_or(0, |layout| layout.size),
            _ => self.scalar().map_or(0, Scalar::size),
        }
    }

    pub fn alignment(&self) -> u64 {
        match (self.aligned, &self.kind) {
            (Some(alignment), _) => alignment.into(),
            (None, TypeKind::Array(element, _)) => element.alignment(),
            (None, _) => self.layout().map_or_else(|| self.size(), |layout| layout.alignment).max(1),
        }
    }

    pub fn scalar(&self) -> Option<Scalar> {
        Some(match self.kind {
            TypeKind::Bool => Scalar::U8,
            TypeKind::Integer { rank: Rank::Char, signed } => Scalar::integer(1, signed),
            TypeKind::Integer { rank: Rank::Short, signed } => Scalar::integer(2, signed),
            TypeKind::Integer { rank: Rank::Int, signed } => Scalar::integer(4, signed),
            TypeKind::Integer { signed, .. } => Scalar::integer(8, signed),
            TypeKind::Float => Scalar::F32,
            TypeKind::Double | TypeKind::LongDouble { .. } => Scalar::F64,
            _ if self.is_pointer() => Scalar::U64,
            _ => return None,
        })
    }

    pub fn slot(&self) -> Slot {
        match self.kind {
            TypeKind::Record(_) => Slot::Struct { size: self.size() as u32 },
            _ => self.scalar().map_or(Slot::Void, Slot::Scalar),
        }
    }

    /// What ARC makes of a variable of this type.
    pub fn arc_ownership(&self) -> Ownership {
        match self.ownership {
            _ if !self.is_retainable() => Ownership::Unretained,
            Some(ownership) => ownership,
            None if self.is_class() => Ownership::Unretained,
            None => Ownership::Strong,
        }
    }

    pub fn has_strong(&self) -> bool {
        let element = self.element();
        element.layout().map_or_else(|| element.arc_ownership() == Ownership::Strong, |layout| layout.has_strong)
    }

    pub fn has_weak(&self) -> bool {
        let element = self.element();
        element.layout().map_or_else(|| element.arc_ownership() == Ownership::Weak, |layout| layout.has_weak)
    }

    /// How many types it is made of when written out in full. Bounding this bounds every walk over a type.
    pub fn weight(&self) -> u64 {
        let parts = match &self.kind {
            TypeKind::Pointer(inner) if matches!(inner.kind, TypeKind::Record(_)) => 1,
            TypeKind::Pointer(inner) | TypeKind::Array(inner, _) => inner.weight(),
            TypeKind::Record(record) => record.layout.get().map_or(0, |layout| layout.weight),
            TypeKind::Function(function) | TypeKind::Block(function) => function.weight(),
            TypeKind::Object(object) | TypeKind::Interface(object) => object.arguments.iter().map(Self::weight).sum(),
            _ => 0,
        };
        parts.saturating_add(1)
    }

    /// As `_Generic` judges it: what a pointer points to must agree in `const` and `volatile`, an enum goes with its
    /// integer but with no other enum, and `id` goes with any object.
    pub fn is_compatible_with(&self, other: &Self) -> bool {
        let is_id = |object: &ObjectType| object.base == ObjectBase::Id;
        let is_char = |ty: &Self| ty.matches(&Self::CHAR) && ty.variety == Variety::Ordinary;
        match (&self.kind, &other.kind) {
            (TypeKind::Pointer(left), TypeKind::Pointer(right)) => {
                let qualifiers = |ty: &Self| (ty.element().constant, ty.element().is_volatile);
                qualifiers(left) == qualifiers(right) && left.is_compatible_with(right)
            }
            _ if self.enum_name.as_ref().zip(other.enum_name.as_ref()).is_some_and(|(left, right)| left != right) => {
                false
            }
            (TypeKind::Array(left, length), TypeKind::Array(right, its_length)) => {
                left.is_compatible_with(right) && length.zip(*its_length).is_none_or(|(left, right)| left == right)
            }
            (TypeKind::Object(left), TypeKind::Object(right)) if is_id(left) || is_id(right) => true,
            _ => self.matches(other) && is_char(self) == is_char(other),
        }
    }

    /// The same type but for qualifiers, typedef names, protocols and type arguments.
    pub fn matches(&self, other: &Self) -> bool {
        use TypeKind as Kind;
        match (&self.kind, &other.kind) {
            (Kind::Integer { rank, signed }, Kind::Integer { rank: its_rank, signed: its_sign }) => {
                (rank, signed) == (its_rank, its_sign)
            }
            (Kind::Pointer(left), Kind::Pointer(right)) => left.matches(right),
            (Kind::Array(left, length), Kind::Array(right, its_length)) => left.matches(right) && length == its_length,
            (Kind::Record(left), Kind::Record(right)) => Rc::ptr_eq(left, right),
            (Kind::Function(left), Kind::Function(right)) | (Kind::Block(left), Kind::Block(right)) => {
                let mut pairs = left.parameters.iter().zip(&right.parameters);
                left.result.matches(&right.result)
                    && left.parameters.len() == right.parameters.len()
                    && pairs.all(|(left, right)| left.matches(right))
            }
            (Kind::Object(left), Kind::Object(right)) => left.base == right.base,
            (left, right) => std::mem::discriminant(left) == std::mem::discriminant(right),
        }
    }
}
