//! dlfcn.h: finding a symbol by name. The program and the library are one image, and no other can be loaded.

use crate::code::Symbol;
use crate::library::Library;
use crate::library::entry::{Module, declare, function, variable};
use crate::runtime::{Address, Fault, Flow};
use crate::vm::{Machine, System};

const NEXT: Address = Address(u64::MAX);
const DEFAULT: Address = Address(u64::MAX - 1);
/// The handle of any of the system's libraries.
const SYSTEM: Address = Address(u64::MAX - 7);
const SYSTEM_LIBRARIES: [&str; 4] = ["libobjc", "libSystem", "Foundation.framework", "libdispatch"];

pub const MODULE: Module = Module {
    title: "dlfcn.h",
    entries: &[
        declare("enum { RTLD_LAZY = 1, RTLD_NOW = 2, RTLD_LOCAL = 4, RTLD_GLOBAL = 8, RTLD_NOLOAD = 16 };", ""),
        variable("void *const RTLD_NEXT", |_| Ok(NEXT.0)),
        variable("void *const RTLD_DEFAULT", |_| Ok(DEFAULT.0)),
        function!(
            "void *dlopen(const char *path, int mode)",
            "Only for NULL, libobjc, libSystem and Foundation.",
            open
        ),
        function!("int dlclose(void *handle)", "", |_| Ok(0)),
        function!(
            "void *dlsym(void *handle, const char *name)",
            "A function or a variable of the program or of the library. One of Apple's that is not modelled is refused.",
            find,
        ),
    ],
};

fn open(m: &mut Machine<'_>, path: Address) -> Flow<Address> {
    if path.is_null() {
        return Ok(DEFAULT);
    }
    match m.rt.memory.text(path)? {
        path if SYSTEM_LIBRARIES.iter().any(|library| path.contains(library)) => Ok(SYSTEM),
        path => Err(Fault::Unmodelled(format!("loading `{path}`")).into()),
    }
}

fn find(m: &mut Machine<'_>, handle: Address, name: Address) -> Flow<Address> {
    let name = m.rt.memory.text(name)?;
    let symbol = Symbol::external(name.as_str());
    let function = m.function_address(&symbol).filter(|&imp| m.function_at(imp).is_some()).map(|imp| Address(imp.0));
    if let Some(own) = function.or_else(|| m.variable_address(&symbol)).filter(|_| ![NEXT, SYSTEM].contains(&handle)) {
        return Ok(own);
    }
    let function = Library.function(m, &name)?.map(|imp| Address(imp.0));
    match function.map_or_else(|| Library.variable(m, &name), |function| Ok(Some(function)))? {
        None if Library.may_lack(&name) => Err(Fault::Unmodelled(format!("`{name}`")).into()),
        found => Ok(found.unwrap_or(Address::NULL)),
    }
}
