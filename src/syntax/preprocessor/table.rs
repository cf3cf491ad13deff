//! The user's macros by name, in a table that is cheap to clone and that Ctrl-C need not wait to see freed.

use std::ops::Deref;
use std::rc::Rc;

use rustc_hash::FxBuildHasher;

use super::definition::Macro;
use crate::syntax::ast::Name;
use crate::watchdog::discard;

/// `None` after an `#undef`, which hides a system macro too.
type Map = imbl::GenericHashMap<Name, Option<Rc<Macro>>, FxBuildHasher, imbl::shared_ptr::RcK>;

/// Fewer macros than this are freed in no time.
const MANY: usize = 4096;

#[derive(Default)]
pub struct MacroTable {
    map: Map,
    /// How many were defined in this clone. Most of the others are shared, and are not freed with it.
    own: usize,
}

impl MacroTable {
    pub fn insert(&mut self, name: Name, definition: Option<Rc<Macro>>) {
        self.own += 1;
        self.map.insert(name, definition);
    }
}

impl Clone for MacroTable {
    fn clone(&self) -> Self {
        Self { map: self.map.clone(), own: 0 }
    }
}

impl Drop for MacroTable {
    fn drop(&mut self) {
        if self.own >= MANY {
            discard(std::mem::take(&mut self.map));
        }
    }
}

impl Deref for MacroTable {
    type Target = Map;

    fn deref(&self) -> &Map {
        &self.map
    }
}
