//! One-line notes on the things that are legal, and rarely what was meant.

use super::inspector;
use crate::session::engine::Engine;
use crate::syntax::Diagnostic;

/// The notes that the last input has earned.
pub fn notes(engine: &mut Engine) -> Vec<Diagnostic> {
    let stored = engine.rt().take_recent_associations();
    let mut cycles: Vec<_> = engine.look(|machine, scene| {
        let inspector = inspector(machine, scene);
        stored.iter().filter_map(|&(site, owner, key)| Some((site, inspector.association_cycle(owner, key)?))).collect()
    });
    // A loop would otherwise say the same of each object that it makes.
    cycles.dedup_by_key(|(site, _)| *site);
    let traps = engine.rt().take_traps().into_iter().map(|(site, trap)| (site, engine.rt().describe_trap(&trap)));
    traps.chain(cycles).map(|(site, text)| Diagnostic::note(site, text)).collect()
}
