//! The lowering of Objective-C: classes to metadata and functions, and messages, ARC and blocks to calls.

pub mod accessor_call;
pub mod apple;
pub mod arc;
pub mod block;
mod block_layout;
mod direct;
mod implementation;
mod interface;
mod ivar;
pub mod landing_pads;
mod literal;
pub mod message;
mod metadata;
pub mod method;
mod ownership_context;
pub mod property;
mod stack_object;
mod statement;
mod synthesis;
mod unknown_header;
mod unmodelled;
