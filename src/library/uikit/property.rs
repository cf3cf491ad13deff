//! `@synthesize` for the stage's classes, which are mostly properties.

use crate::library::support::{Field, Weak, send_super};
use crate::runtime::{Address, Flow, Id, NIL};
use crate::vm::{Machine, Reply};

/// A `__weak` ivar.
#[derive(Clone, Copy)]
pub struct WeakField(pub Field<Id>);

impl WeakField {
    /// Whether it holds `value`. Reading it so retains nothing.
    pub fn names(self, m: &Machine<'_>, object: Id, value: Id) -> Flow<bool> {
        Ok(m.rt.memory.load_as::<Id>(self.0.address(m, object)?)? == value)
    }

    pub async fn get(self, m: &mut Machine<'_>, object: Id) -> Flow<Id> {
        Weak(self.0.address(m, object)?).peek(m).await
    }

    pub fn set(self, m: &mut Machine<'_>, object: Id, value: Id) -> Reply<()> {
        Reply::attempt(|| Ok(Weak(self.0.address(m, object)?).store(m, value)))
    }
}

/// A `BOOL` ivar, which is one byte wide.
#[derive(Clone, Copy)]
pub struct FlagField(pub Field<bool>);

impl FlagField {
    pub fn get(self, m: &Machine<'_>, object: Id) -> Flow<bool> {
        Ok(m.rt.memory.load(self.0.address(m, object)?, 1)? != 0)
    }

    pub fn set(self, m: &Machine<'_>, object: Id, value: bool) -> Flow<()> {
        m.rt.memory.store(self.0.address(m, object)?, 1, value.into())
    }
}

/// An ivar that is a struct of `N` CGFloats.
#[derive(Clone, Copy)]
pub struct StructField<const N: usize>(pub Field<f64>);

impl<const N: usize> StructField<N> {
    pub fn address(self, m: &Machine<'_>, object: Id) -> Flow<Address> {
        self.0.address(m, object)
    }

    pub fn copy_from(self, m: &Machine<'_>, object: Id, source: Address) -> Flow<()> {
        m.rt.memory.copy(self.address(m, object)?, source, 8 * N as u64)
    }
}

/// An ivar that refers to an object, with how it does so.
#[derive(Clone, Copy)]
pub enum Reference {
    Strong(Field<Id>),
    Copied(Field<Id>),
    Zeroing(Field<Id>),
}

impl Reference {
    pub async fn set(self, m: &mut Machine<'_>, object: Id, value: Id) -> Flow<()> {
        match self {
            Self::Strong(field) => field.set_retained(m, object, value).await,
            Self::Copied(field) => field.set_copied(m, object, value).await,
            Self::Zeroing(field) => WeakField(field).set(m, object, value).await,
        }
    }
}

/// The whole `-dealloc` of a stage class. An ivar that holds no object is `None`.
pub async fn dealloc(m: &mut Machine<'_>, class: &'static str, object: Id, ivars: &[Option<Reference>]) -> Flow<()> {
    for reference in ivars.iter().flatten() {
        reference.set(m, object, NIL).await?;
    }
    send_super(m, class, object, "dealloc", ()).await
}

/// How a kind of storage is written: before an ivar, and among a property's attributes.
#[rustfmt::skip]
macro_rules! spelling {
    (ivar Zeroing) => { "__weak " };
    (ivar $other:ident) => { "" };
    (property Strong) => { ", strong" };
    (property Copied) => { ", copy" };
    (property Zeroing) => { ", weak" };
    (property $other:ident) => { "" };
    (getter $name:literal) => { $name };
    (getter $name:literal $getter:literal) => { $getter };
}

/// The [`Reference`] for an ivar with this kind of storage, if it holds an object.
#[rustfmt::skip]
macro_rules! reference {
    (Strong $field:expr) => { Some(property::Reference::Strong($field)) };
    (Copied $field:expr) => { Some(property::Reference::Copied($field)) };
    (Zeroing $field:expr) => { Some(property::Reference::Zeroing($field)) };
    ($other:ident $field:expr) => { None };
}

/// The getter of a property with this kind of storage.
#[rustfmt::skip]
macro_rules! getter {
    (Zeroing $declaration:expr, $field:expr) => {
        method!($declaration, async |m, this: Id| property::WeakField($field).get(m, this).await)
    };
    (Flag $declaration:expr, $field:expr) => {
        method!($declaration, |m, this: Id| property::FlagField($field).get(m, this))
    };
    (Pair $declaration:expr, $field:expr) => {
        method!($declaration, |m, this: Id| property::StructField::<2>($field).address(m, this))
    };
    (Integer $declaration:expr, $field:expr) => {
        method!($declaration, |m, this: Id| $crate::library::support::Field::<i64>::get($field, m, this))
    };
    (Float $declaration:expr, $field:expr) => {
        method!($declaration, |m, this: Id| $crate::library::support::Field::<f64>::get($field, m, this))
    };
    ($owned:ident $declaration:expr, $field:expr) => {
        method!($declaration, |m, this: Id| $crate::library::support::Field::<Id>::get($field, m, this))
    };
}

/// The setter of a property with this kind of storage.
#[rustfmt::skip]
macro_rules! setter {
    (Flag $declaration:expr, $field:expr) => {
        method!($declaration, |m, this: Id, value: bool| property::FlagField($field).set(m, this, value))
    };
    (Pair $declaration:expr, $field:expr) => {
        method!($declaration, |m, this: Id, value: $crate::runtime::Address| {
            property::StructField::<2>($field).copy_from(m, this, value)
        })
    };
    (Integer $declaration:expr, $field:expr) => {
        method!($declaration, |m, this: Id, value: i64| $field.set(m, this, value))
    };
    (Float $declaration:expr, $field:expr) => {
        method!($declaration, |m, this: Id, value: f64| $field.set(m, this, value))
    };
    ($reference:ident $declaration:expr, $field:expr) => {
        method!($declaration, async |m, this: Id, value: Id| {
            property::Reference::$reference($field).set(m, this, value).await
        })
    };
}

/// The ivar behind a property: its name with an underscore before it.
macro_rules! backing_field {
    ($class:literal, $property:literal) => {
        $crate::library::support::field!($class, concat!("_", $property))
    };
}

/// A class entry with ivars, properties and `-dealloc` written for it.
///
/// An ivar is `STORAGE "type" "_name"`. A property is `STORAGE "type" "name" "setName"`, then any other getter.
/// The storage is `Strong`, `Copied`, `Zeroing`, `Integer`, `Float`, `Flag`, `Pair` (a CGPoint or a CGSize) or, for an
/// ivar only, `Rect`.
macro_rules! stage_class {
    (
        $class:literal : $superclass:literal, $help:literal,
        ivars: [$($ivar_storage:ident $ivar_type:literal $ivar:literal),* $(,)?],
        properties: [$($storage:ident $type:literal $name:literal $setter:literal $($getter:literal)?),* $(,)?],
        methods: [$($method:expr),* $(,)?] $(,)?
    ) => {{
        use $crate::library::entry::{class, method};
        use $crate::library::uikit::property::{self, spelling};
        use $crate::runtime::Id;
        class(
            concat!(
                "@interface ", $class, " : ", $superclass, " { ",
                $(spelling!(ivar $ivar_storage), $ivar_type, " ", $ivar, "; ",)*
                $(spelling!(ivar $storage), $type, " _", $name, "; ",)*
                "}",
                $(
                    " @property (nonatomic", spelling!(property $storage), $(", getter=", $getter,)? ") ",
                    $type, " ", $name, ";",
                )*
            ),
            $help,
            &[
                $($method,)*
                $(
                    property::getter!(
                        $storage concat!("- (", $type, ")", spelling!(getter $name $($getter)?)),
                        property::backing_field!($class, $name)
                    ),
                    property::setter!(
                        $storage concat!("- (void)", $setter, ":(", $type, ")", $name),
                        property::backing_field!($class, $name)
                    ),
                )*
                method!("- (void)dealloc", async |m, this: Id| {
                    let ivars = [
                        $(property::reference!($ivar_storage $crate::library::support::field!($class, $ivar)),)*
                        $(property::reference!($storage property::backing_field!($class, $name)),)*
                    ];
                    property::dealloc(m, $class, this, &ivars).await
                }),
            ],
        )
    }};
}

pub(super) use {backing_field, getter, reference, setter, spelling, stage_class};
