//! What a landing pad means for ARC's calls, as clang compiles them at -O0.
//!
//! ARC's own calls are taken never to throw, so they have no pad. Any other call that has one saves its result before
//! claiming it, which hides the claim from the return-value handshake.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::code::{Callee, Constant, Function, Instruction, ResultUse, Target};
use crate::runtime::Obstacle;

const NEVER_THROWING: [&str; 17] = [
    "objc_retain",
    "objc_release",
    "objc_autorelease",
    "objc_retainAutorelease",
    "objc_retainBlock",
    "objc_autoreleaseReturnValue",
    "objc_retainAutoreleaseReturnValue",
    "objc_retainAutoreleasedReturnValue",
    "objc_unsafeClaimAutoreleasedReturnValue",
    "objc_storeStrong",
    "objc_initWeak",
    "objc_storeWeak",
    "objc_loadWeak",
    "objc_loadWeakRetained",
    "objc_copyWeak",
    "objc_destroyWeak",
    "_Block_object_dispose",
];

/// `obstacles` has each pad that clang would make too, by its label.
pub fn settle_calls_under_pads(function: &mut Function, obstacles: &FxHashMap<Target, Obstacle>) {
    let never_throwing: FxHashSet<_> = (function.constants.iter())
        .filter(|(_, constant)| matches!(constant, Constant::Runtime(name) if NEVER_THROWING.contains(name)))
        .map(|(register, _)| *register)
        .collect();
    for (instruction, (_, pad)) in function.instructions.iter().zip(&mut function.origins) {
        let Instruction::Call { call, .. } = *instruction else { continue };
        let call = &mut function.calls[call as usize];
        if matches!(call.callee, Callee::Function(callee) if never_throwing.contains(&callee)) {
            *pad = None;
        }
        if let (ResultUse::Claimed, Some(&obstacle)) = (call.result, pad.and_then(|pad| obstacles.get(&pad))) {
            call.result = ResultUse::ClaimedLate(obstacle);
        }
    }
}
