//! The runtime's names as strings, and back.

use super::exception::{INVALID_ARGUMENT, raise};
use super::string;
use crate::compile::decode::Encoded;
use crate::library::entry::{Module, function};
use crate::library::support::store_out;
use crate::library::system_function;
use crate::runtime::{Address, Class, Fault, Flow, Id, NIL, Sel, Word};
use crate::vm::Machine;

pub const MODULE: Module = Module {
    title: "Runtime names",
    entries: &[
        function!("NSString *NSStringFromClass(Class cls)", "", async |m, class: Class| {
            name_by(m, "class_getName", class.into()).await
        })
        .with_example("NSStringFromClass([@[] class])"),
        function!("NSString *NSStringFromSelector(SEL selector)", "", async |m, selector: Sel| {
            name_by(m, "sel_getName", selector.into()).await
        }),
        function!("NSString *NSStringFromProtocol(Protocol *protocol)", "", async |m, protocol: Id| {
            name_by(m, "protocol_getName", protocol.into()).await
        }),
        function!("Class NSClassFromString(NSString *name)", "", async |m, name: Id| {
            find_by(m, "objc_lookUpClass", name).await.map(Class)
        }),
        function!("SEL NSSelectorFromString(NSString *name)", "", async |m, name: Id| {
            find_by(m, "sel_registerName", name).await.map(Sel)
        }),
        function!("Protocol *NSProtocolFromString(NSString *name)", "", async |m, name: Id| {
            find_by(m, "objc_getProtocol", name).await.map(Id)
        }),
        function!(
            "const char *NSGetSizeAndAlignment(const char *encoding, NSUInteger *size, NSUInteger *alignment)",
            "Measures the first type of an encoding, and gives what follows it.",
            measure,
        ),
    ],
};

/// Asks one of the runtime's functions for the name of a class, a selector or a protocol.
async fn name_by(m: &mut Machine<'_>, function: &str, named: Address) -> Flow<Id> {
    if named.is_null() {
        return Ok(NIL);
    }
    let function = system_function(m, function)?;
    let name = m.call(function, named).await?;
    string::new(m, &m.rt.memory.text(name)?).await
}

/// Asks one of the runtime's functions for the class, the selector or the protocol with this name.
async fn find_by(m: &mut Machine<'_>, function: &str, name: Id) -> Flow<Word> {
    if name.is_nil() {
        return Ok(0);
    }
    let (function, name) = (system_function(m, function)?, string::text(m, name).await?);
    let c_string = m.scratch(name.len() as u64 + 1)?;
    m.rt.memory.write(c_string.address, name.as_bytes())?;
    m.call(function, c_string.address).await
}

/// The size and alignment of the first type in `encoding`, and the length of its text.
pub fn first_type(m: &mut Machine<'_>, encoding: &str) -> Flow<(u64, u64, usize)> {
    let Some((first, rest)) = Encoded::first(encoding) else {
        let reason = format!("NSGetSizeAndAlignment(): unsupported type encoding spec in '{encoding}'");
        return raise(m, INVALID_ARGUMENT, &reason);
    };
    let (size, alignment) = first.size_and_alignment(m.rt.profile);
    if size == u64::MAX {
        return Err(Fault::Limit(format!("the size of '{encoding}' is past the limit of 64 bits")).into());
    }
    Ok((size, alignment, encoding.len() - rest.len()))
}

fn measure(m: &mut Machine<'_>, encoding: Address, size_out: Address, alignment_out: Address) -> Flow<Address> {
    let (size, alignment, length) = first_type(m, &m.rt.memory.text(encoding)?)?;
    store_out(m, size_out, size)?;
    store_out(m, alignment_out, alignment)?;
    Ok(encoding + length as u64)
}
