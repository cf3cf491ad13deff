//! Joins an entry's Rust function to the loop: reads its parameters from words, and turns its result into one.
//!
//! A body has one of three forms, and the cheapest that will do is the right one:
//! - One that gives a `Flow` is a leaf. It calls nothing, and is itself called on the spot.
//! - One that gives a `Reply` ends with its only call, and needs no future.
//! - An `async` one may call whatever it likes, and costs a boxed future.

use std::marker::PhantomData;
use std::rc::Rc;

use super::value::{Parameter, Position, Rest, Returned, ValueKind};
use crate::code::Signature;
use crate::runtime::{CallResult, Flow, Word};
use crate::syntax::ast::Name;
use crate::vm::{Arguments, Machine, NativeCode, NativeFunction, Reply};

/// An entry's Rust function, with what is known of its type.
#[derive(Clone, Copy)]
pub struct Body {
    code: &'static dyn NativeCode,
    is_leaf: bool,
    #[cfg(test)]
    pub shape: Shape,
}

/// The Rust types of a body, which a test holds against the entry's declaration.
#[derive(Clone, Copy)]
#[cfg_attr(not(test), expect(dead_code, reason = "a test reads it"))]
pub struct Shape {
    pub parameters: &'static [ValueKind],
    pub result: ValueKind,
}

impl Body {
    pub const fn new<F: Callable<Form>, Form, const IS_METHOD: bool>(
        typed: &'static Typed<F, Form, IS_METHOD>,
    ) -> Self {
        Self {
            code: typed,
            is_leaf: F::IS_LEAF,
            #[cfg(test)]
            shape: F::SHAPE,
        }
    }

    /// Runs it in place of the entry that was given `call`.
    pub fn take_over(self, machine: &mut Machine<'_>, call: &Rest) -> Reply<Word> {
        self.code.start(machine, &Arguments { words: call.whole_call(), signature: call.signature.as_ref(), data: 0 })
    }

    /// The function that the loop calls.
    pub fn named(self, name: Name, signature: Option<Rc<Signature>>) -> NativeFunction {
        NativeFunction { name, signature, code: self.code, is_leaf: self.is_leaf, data: 0 }
    }
}

/// A Rust function of some form. A method's body has no parameter for `_cmd`.
pub struct Typed<F, Form, const IS_METHOD: bool>(pub F, pub PhantomData<fn() -> Form>);

impl<F: Callable<Form>, Form, const IS_METHOD: bool> NativeCode for Typed<F, Form, IS_METHOD> {
    fn start(&self, machine: &mut Machine<'_>, arguments: &Arguments<'_>) -> Reply<Word> {
        Reply::attempt(|| self.0.start(machine, Position::first(arguments, IS_METHOD)))
    }
}

/// `Form` tells the implementations apart, since one function could in principle fit several.
pub trait Callable<Form>: Copy + Sync + 'static {
    const IS_LEAF: bool;
    #[cfg_attr(not(test), expect(dead_code, reason = "a test reads it"))]
    const SHAPE: Shape;

    fn start(self, machine: &mut Machine<'_>, position: Position<'_>) -> Flow<Reply<Word>>;
}

pub struct Leaf;
pub struct EndsWithCall;
pub struct Awaits;

macro_rules! callables {
    ($(($($value:ident: $Type:ident),*))*) => {$(
        impl<F, R: Returned, $($Type: Parameter),*> Callable<(Leaf, R, $($Type,)*)> for F
        where
            F: Fn(&mut Machine<'_>, $($Type),*) -> Flow<R> + Copy + Sync + 'static,
        {
            const IS_LEAF: bool = true;
            const SHAPE: Shape = Shape { parameters: &[$($Type::KIND),*], result: R::KIND };

            #[inline(always)]
            fn start(self, m: &mut Machine<'_>, mut _position: Position<'_>) -> Flow<Reply<Word>> {
                $(let $value = $Type::read(m, &mut _position)?;)*
                self(m, $($value),*)?.into_word(m).map(Reply::ready)
            }
        }

        impl<F, R: Returned + CallResult, $($Type: Parameter),*> Callable<(EndsWithCall, R, $($Type,)*)> for F
        where
            F: Fn(&mut Machine<'_>, $($Type),*) -> Reply<R> + Copy + Sync + 'static,
        {
            const IS_LEAF: bool = false;
            const SHAPE: Shape = Shape { parameters: &[$($Type::KIND),*], result: R::KIND };

            #[inline(always)]
            fn start(self, m: &mut Machine<'_>, mut _position: Position<'_>) -> Flow<Reply<Word>> {
                $(let $value = $Type::read(m, &mut _position)?;)*
                Ok(self(m, $($value),*).cast())
            }
        }

        impl<F, R: Returned, $($Type: Parameter),*> Callable<(Awaits, R, $($Type,)*)> for F
        where
            F: AsyncFnOnce(&mut Machine<'_>, $($Type),*) -> Flow<R> + Copy + Sync + 'static,
        {
            const IS_LEAF: bool = false;
            const SHAPE: Shape = Shape { parameters: &[$($Type::KIND),*], result: R::KIND };

            #[inline(always)]
            fn start(self, m: &mut Machine<'_>, mut _position: Position<'_>) -> Flow<Reply<Word>> {
                $(let $value = $Type::read(m, &mut _position)?;)*
                let handle = m.handle();
                Ok(m.run_future(Box::pin(async move {
                    let m = &mut handle.machine();
                    self(m, $($value),*).await?.into_word(m)
                })))
            }
        }
    )*};
}

callables! {
    ()
    (a: A)
    (a: A, b: B)
    (a: A, b: B, c: C)
    (a: A, b: B, c: C, d: D)
    (a: A, b: B, c: C, d: D, e: E)
    (a: A, b: B, c: C, d: D, e: E, g: G)
    (a: A, b: B, c: C, d: D, e: E, g: G, h: H)
    (a: A, b: B, c: C, d: D, e: E, g: G, h: H, i: I)
}

/// Makes a [`Body`] of a function's name or of a closure, and spares a closure the type of its machine.
macro_rules! body {
    ($is_method:literal, async |$m:tt $(, $name:tt: $Type:ty)* $(,)?| $(-> $Result:ty)? { $($body:tt)* } $(,)?) => {
        $crate::library::entry::body!($is_method, (async |$m: &mut $crate::vm::Machine<'_> $(, $name: $Type)*| $(-> $Result)? { $($body)* }))
    };
    ($is_method:literal, async |$m:tt $(, $name:tt: $Type:ty)* $(,)?| $body:expr $(,)?) => {
        $crate::library::entry::body!($is_method, (async |$m: &mut $crate::vm::Machine<'_> $(, $name: $Type)*| $body))
    };
    ($is_method:literal, |$m:tt $(, $name:tt: $Type:ty)* $(,)?| $(-> $Result:ty)? { $($body:tt)* } $(,)?) => {
        $crate::library::entry::body!($is_method, (|$m: &mut $crate::vm::Machine<'_> $(, $name: $Type)*| $(-> $Result)? { $($body)* }))
    };
    ($is_method:literal, |$m:tt $(, $name:tt: $Type:ty)* $(,)?| $body:expr $(,)?) => {
        $crate::library::entry::body!($is_method, (|$m: &mut $crate::vm::Machine<'_> $(, $name: $Type)*| $body))
    };
    ($is_method:literal, $function:expr $(,)?) => {
        $crate::library::entry::Body::new(&$crate::library::entry::Typed::<_, _, $is_method>($function, std::marker::PhantomData))
    };
}

pub(crate) use body;
