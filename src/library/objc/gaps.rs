//! What stands where a program needs something that objcrt does not model.

use crate::library::entry::{Module, function};
use crate::runtime::{Address, Fault, Flow, Id, Sel};
use crate::vm::Machine;

pub const MODULE: Module = Module {
    title: "Refusals",
    entries: &[
        function!(
            "void objcrt_refuse(const char *what)",
            "What a statement becomes that needs something unmodelled. It stops the program, and cannot be caught.",
            |m, what: Address| -> Flow<()> { Err(Fault::Unmodelled(m.rt.memory.text(what)?).into()) },
        ),
        function!(
            "void objcrt_refuseMethod(void)",
            "The IMP of a method that a class would inherit wrongly, where the class is known by name only.",
            refuse_method,
        ),
    ],
};

fn refuse_method(m: &mut Machine<'_>, receiver: Id, selector: Sel) -> Flow<()> {
    let class = m.rt.class_of(receiver)?;
    let what = match m.rt.is_metaclass(class)? {
        true => format!("instances of `{}`", m.rt.class_name(class)),
        false => format!("`{}`", m.rt.method_label(class, None, selector)),
    };
    Err(Fault::Unmodelled(what).into())
}
