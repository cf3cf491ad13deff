//! The linker's choice among definitions of one name: a strong one, or else the first weak one.

use rustc_hash::FxHashSet;

use super::{Symbol, Unit};

impl Unit {
    fn external_definitions(&self) -> impl Iterator<Item = &Symbol> {
        let functions = self.functions.iter().map(|(symbol, _)| symbol);
        functions.chain(self.variables.iter().map(|variable| &variable.symbol)).filter(|symbol| symbol.serial == 0)
    }

    fn drop_definition(&mut self, symbol: &Symbol) {
        let initializer = self.weak.remove(symbol).flatten();
        self.functions.retain(|(defined, _)| defined != symbol);
        self.variables.retain(|variable| variable.symbol != *symbol);
        self.initializers.retain(|listed| Some(listed) != initializer.as_ref());
    }
}

pub fn drop_overridden_weak_definitions(units: &mut [Unit]) {
    let strong = units.iter().flat_map(|unit| unit.external_definitions().filter(|it| !unit.weak.contains_key(it)));
    let mut chosen: FxHashSet<Symbol> = strong.cloned().collect();
    for unit in units {
        let weak: FxHashSet<Symbol> =
            unit.external_definitions().filter(|symbol| unit.weak.contains_key(symbol)).cloned().collect();
        for symbol in weak {
            if !chosen.insert(symbol.clone()) {
                unit.drop_definition(&symbol);
            }
        }
    }
}
