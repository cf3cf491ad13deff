//! Which functions must have their traps set again, so that a new breakpoint or step costs only the functions it concerns.
//!
//! Both tables here are the process's, and so are forked with the code that they describe.

use std::rc::Rc;

use imbl::OrdSet;

use super::aim::Aim;
use super::breakpoint::Breakpoint;
use super::breakpoints::{Breakpoints, Key, UNFILED, key_of, keys_of, name_keys};
use crate::code::Function;
use crate::runtime::{Imp, Word};
use crate::syntax::SourceMap;
use crate::vm::Machine;

/// The program's functions by their keys. It reads them only when it is asked.
#[derive(Clone, Default)]
struct FunctionIndex {
    definitions_read: usize,
    by_key: OrdSet<(Key, Word)>,
}

/// The functions on which a breakpoint with this key may stand.
fn functions_under(key: Key, machine: &Machine<'_>, sources: &SourceMap) -> Vec<Imp> {
    if key == UNFILED {
        return machine.definitions_from(0);
    }
    let index = &mut *machine.debugger_state::<FunctionIndex>();
    for imp in machine.definitions_from(index.definitions_read) {
        index.definitions_read += 1;
        let keys = machine.function_at(imp).map(|function| keys_of(&function, sources));
        index.by_key.extend(keys.into_iter().flatten().map(|key| (key, imp.0)));
    }
    index.by_key.range((key, 0)..=(key, Word::MAX)).map(|&(_, address)| Imp(address)).collect()
}

/// How many functions the breakpoint stands on.
pub fn count_places(breakpoint: &Breakpoint, machine: &Machine<'_>, sources: &SourceMap) -> usize {
    let has_sites = |function: &Rc<Function>| !breakpoint.sites(function, sources).is_empty();
    let candidates = distinct(functions_under(key_of(breakpoint), machine, sources));
    candidates.into_iter().filter_map(|imp| machine.function_at(imp)).filter(has_sites).count()
}

fn distinct(mut imps: Vec<Imp>) -> Vec<Imp> {
    imps.sort_unstable_by_key(|imp| imp.0);
    imps.dedup();
    imps
}

/// What the traps are set for.
#[derive(Clone, Default)]
pub struct Armed {
    breakpoints: [Breakpoints; 3],
    step: Option<u64>,
    /// The keys of the functions that the step has traps in.
    stepped: Vec<Key>,
    /// How many functions had been defined.
    definitions: usize,
}

impl Armed {
    pub fn new(breakpoints: [Breakpoints; 3], aim: &Aim, machine: &Machine<'_>) -> Self {
        let stepped = aim.trapped_functions().iter().map(|function| name_keys(function)[0]).collect();
        Self { breakpoints, step: aim.signature(), stepped, definitions: machine.definition_count() }
    }

    pub fn has_traps(&self) -> bool {
        self.step.is_some() || self.breakpoints.iter().any(Breakpoints::stand_on_code)
    }

    /// Takes the place of what the traps were last set for, and gives the functions whose traps may now be wrong.
    /// `None` if no code at all needs others, in a frame or waiting to run.
    pub fn take_over(self, machine: &Machine<'_>, sources: &SourceMap) -> Option<Vec<Imp>> {
        let (earlier, has_new_code) = (machine.debugger_state::<Self>().clone(), machine.take_has_new_code());
        let both = self.breakpoints.iter().zip(&earlier.breakpoints);
        let mut keys: Vec<_> = both.flat_map(|(now, before)| now.keys_that_differ(before)).collect();
        let is_same = keys.is_empty() && self.step == earlier.step;
        if !is_same {
            keys.extend(self.stepped.iter().chain(&earlier.stepped));
        }
        keys.sort_unstable();
        keys.dedup();
        let new = if self.has_traps() { machine.definitions_from(earlier.definitions) } else { Vec::new() };
        let stale = keys.into_iter().flat_map(|key| functions_under(key, machine, sources)).chain(new).collect();
        let is_settled = is_same && !(has_new_code && self.has_traps());
        *machine.debugger_state() = self;
        (!is_settled).then(|| distinct(stale))
    }
}
