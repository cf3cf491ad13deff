//! The lowering of C.

mod atomic;
pub mod attribute;
mod builtin;
pub mod call;
pub mod cleanup;
mod constant_capture;
mod contraction;
pub mod convert;
pub mod expression;
pub mod function;
mod function_name;
mod global;
pub mod initializer;
mod local;
mod mentions;
mod operator;
mod overload;
pub mod place;
mod refusal;
pub mod statement;
mod strict;
pub mod type_name;
