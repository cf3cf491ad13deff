//! libobjc and libclosure as a program sees them: the C API over the runtime model, NSObject, and blocks.

mod arc;
mod associations;
pub mod blocks;
mod classes;
mod construction;
mod debugging;
mod fast_paths;
mod gaps;
mod member_functions;
mod members;
mod messaging;
mod methods;
mod ns_object;
mod objects;
mod protocols;
mod slots;
mod structures;
#[cfg(test)]
mod tests;

pub use fast_paths::CoreMessage;

use super::entry::Module;
use crate::runtime::{Address, AllocationKind, Flow, Runtime, Word, WordValue};
use crate::vm::Machine;

pub const MODULES: &[&Module] = &[
    &ns_object::MODULE,
    &objects::MODULE,
    &associations::MODULE,
    &classes::MODULE,
    &construction::MODULE,
    &methods::MODULE,
    &members::MODULE,
    &protocols::MODULE,
    &messaging::MODULE,
    &arc::MODULE,
    &fast_paths::MODULE,
    &blocks::MODULE,
    &debugging::MODULE,
    &structures::MODULE,
    &member_functions::MODULE,
    &gaps::MODULE,
];

/// The runtime, told where the program is so that the events of a change have a place.
fn located<'a>(m: &mut Machine<'a>) -> &'a Runtime {
    m.rt.locate(m);
    m.rt
}

/// Runs `body` unless one of `required` is null. Most of the API then does nothing and gives zero.
fn unless_null<T: Default>(required: &[Word], body: impl FnOnce() -> Flow<T>) -> Flow<T> {
    if required.contains(&0) { Ok(T::default()) } else { body() }
}

/// A C string argument for which NULL means empty.
fn text_or_empty(m: &Machine<'_>, address: Address) -> Flow<String> {
    if address.is_null() { Ok(String::new()) } else { m.rt.memory.text(address) }
}

/// Memory that the program must `free`.
fn copy_bytes(m: &Machine<'_>, bytes: &[u8]) -> Flow<Address> {
    let address = m.rt.memory.allocate_as(AllocationKind::Bytes, bytes.len() as u64, m.site())?;
    m.rt.memory.write(address, bytes).map(|()| address)
}

fn copy_text(m: &Machine<'_>, text: &str) -> Flow<Address> {
    copy_bytes(m, &[text.as_bytes(), &[0]].concat())
}

/// The result of a `copy…List` function: the entries and a null one, or NULL if there are none.
fn copy_entries<const N: usize>(m: &Machine<'_>, entries: &[[Word; N]], out_count: Address) -> Flow<Address> {
    store_count(m, out_count, entries.len())?;
    let bytes: Vec<u8> = entries.iter().chain([&[0; N]]).flatten().flat_map(|word| word.to_le_bytes()).collect();
    if entries.is_empty() { Ok(Address::NULL) } else { copy_bytes(m, &bytes) }
}

fn copy_list(m: &Machine<'_>, pointers: impl IntoIterator<Item = impl WordValue>, out_count: Address) -> Flow<Address> {
    copy_entries(m, &pointers.into_iter().map(|pointer| [pointer.to_word()]).collect::<Vec<_>>(), out_count)
}

fn store_count(m: &Machine<'_>, out_count: Address, count: usize) -> Flow<()> {
    if out_count.is_null() { Ok(()) } else { m.rt.memory.store(out_count, 4, count as Word) }
}

/// What `read` finds in a class or protocol, or nothing for nil.
fn list_of<T>(owner: impl Into<Address>, read: impl FnOnce() -> Flow<Vec<T>>) -> Flow<Vec<T>> {
    if owner.into().is_null() { Ok(Vec::new()) } else { read() }
}

/// A C string that lasts for ever, made once.
fn static_text(m: &mut Machine<'_>, text: &'static str) -> Flow<Address> {
    #[derive(Clone, Default)]
    struct Texts(rustc_hash::FxHashMap<&'static str, Address>);

    if let Some(&address) = m.state::<Texts>().0.get(text) {
        return Ok(address);
    }
    let address = m.rt.memory.constant(&[text.as_bytes(), &[0]].concat())?;
    m.state::<Texts>().0.insert(text, address);
    Ok(address)
}
