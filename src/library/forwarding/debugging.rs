//! What a debugger prints for a signature and for an invocation.
//!
//! Hooking libraries search the first for `is special struct return? YES`, to choose a forwarding IMP.

use super::invocation::Invocation;
use super::signature::{self, ValueType};
use crate::code::{Scalar, Slot};
use crate::library::entry::{Module, class, method};
use crate::library::foundation::string;
use crate::runtime::{Flow, Id, Sel, Word};
use crate::vm::Machine;

const RULE: &str = "-------- -------- -------- --------";

pub const MODULE: Module = Module {
    title: "Describing invocations",
    entries: &[
        class(
            "@interface NSMethodSignature (Debugging)",
            "Apple's text, less the lines on modifiers and on where each value lies in the frame.",
            &[method!("- (NSString *)debugDescription", describe_signature)],
        ),
        class(
            "@interface NSInvocation (Debugging)",
            "",
            &[method!("- (NSString *)debugDescription", describe_invocation)],
        ),
    ],
};

async fn describe_signature(m: &mut Machine<'_>, this: Id) -> Flow<Id> {
    let (types, profile) = (signature::types(m, this)?, m.rt.profile);
    let is_special = profile.abi.needs_stret(types.result.slot.size());
    let mut text = format!(
        "<NSMethodSignature: {this:#x}>\n    number of arguments = {}\n    frame size = {}\n    is special struct return? \
         {}\n",
        types.arguments.len(),
        types.frame_length(profile),
        if is_special { "YES" } else { "NO" }
    );
    for (index, ty) in (-1..).zip(types.all()) {
        let role = if index < 0 { "return value".into() } else { format!("argument {index}") };
        let (letter, size) = (ty.encoding.chars().next().unwrap_or('?'), ty.slot.size());
        text += &format!("    {role}: {RULE}\n        type encoding ({letter}) '{}'\n", ty.encoding);
        text += &format!("        flags {{{}}}\n        memory {{offset = 0, size = {size}}}\n", flags(ty, letter));
    }
    string::new(m, &text).await
}

fn flags(ty: &ValueType, letter: char) -> &'static str {
    match letter {
        _ if ty.is_block() => "isObject, isBlock",
        '@' | '#' => "isObject",
        'c' | 's' | 'i' | 'l' | 'q' => "isSigned",
        'f' | 'd' => "isFloat",
        '^' | '*' => "isPointer",
        '{' => "isStruct",
        _ => "",
    }
}

async fn describe_invocation(m: &mut Machine<'_>, this: Id) -> Flow<Id> {
    let invocation = Invocation::at(m, this)?;
    let mut text = format!("<NSInvocation: {this:#x}>\n");
    for (index, ty) in (-1..).zip(invocation.types.all()) {
        let role = match index {
            -1 => "return value".into(),
            0 => "target".into(),
            1 if ty.encoding == ":" => "selector".into(),
            _ => format!("argument {index}"),
        };
        let word = invocation.load::<Word>(m, index)?;
        text += &format!("{role}: {{{}}} {}\n", ty.encoding, value_text(m, ty, word));
    }
    string::new(m, &text).await
}

fn value_text(m: &Machine<'_>, ty: &ValueType, word: Word) -> String {
    match ty.slot {
        Slot::Void => "void".into(),
        Slot::Struct { .. } => "a struct".into(),
        _ if ty.encoding == ":" && word == 0 => "null".into(),
        _ if ty.encoding == ":" => m.rt.selector_name(Sel(word)),
        _ if ty.encoding.starts_with(['@', '#', '^', '*']) => format!("{word:#x}"),
        Slot::Scalar(scalar) if scalar.is_float() => format!("{:.6}", f64::from_bits(word)),
        Slot::Scalar(Scalar::U64) => word.to_string(),
        Slot::Scalar(_) => (word as i64).to_string(),
    }
}
