//! C lets a program pass anything for anything. Whatever it passes, the runtime's API must answer or fault.

use crate::library::index::index;
use crate::library::reference::with_machine;
use crate::library::{Library, system_class};
use crate::runtime::{Flow, Imp, Profile, Word, words};
use crate::vm::{Machine, System};

const SEEDS: u64 = 12;
const CALLS: usize = 1500;
/// These load every class of the library, which takes long and shows nothing here.
const SLOW: [&str; 3] = ["objc_getClassList", "objc_copyClassList", "objc_copyClassNamesForImage"];

#[test]
fn random_arguments_never_cause_a_panic() {
    let (mut answers, mut faults) = (0, 0);
    for (seed, profile) in (0..SEEDS).zip(Profile::ALL.into_iter().cycle()) {
        with_machine(profile, 50, async |m| {
            let (rt, mut random) = (m.rt, fastrand::Rng::with_seed(seed));
            rt.memory.set_limit(4 << 20);
            let (functions, mut values) = (functions(m), starting_values(m).await.unwrap());
            let starting = values.len();
            for _ in 0..CALLS {
                let imp = functions[random.usize(..functions.len())];
                let range = if random.bool() { starting } else { values.len() };
                let arguments = [(); 6].map(|()| values[random.usize(..range)]);
                match m.call::<Word>(imp, &arguments[..]).await {
                    Ok(result) => {
                        answers += 1;
                        values.extend((!values.contains(&result)).then_some(result));
                    }
                    Err(_) => {
                        faults += 1;
                        rt.recover(m);
                    }
                }
            }
        });
    }
    assert!(answers > faults / 4 && faults > answers / 4, "{answers} answers and {faults} faults are no fair trial");
}

/// Every function of these modules.
fn functions(m: &mut Machine<'_>) -> Vec<Imp> {
    let is_ours = |declaration| {
        super::MODULES.iter().flat_map(|module| module.entries).any(|entry| entry.declaration == declaration)
    };
    let names =
        index().functions.iter().filter(|(name, (entry, _))| is_ours(entry.declaration) && !SLOW.contains(name));
    names.map(|(&name, _)| Library.function(m, name).unwrap().unwrap()).collect()
}

async fn starting_values(m: &mut Machine<'_>) -> Flow<Vec<Word>> {
    let (rt, root) = (m.rt, system_class(m, "NSObject")?);
    let (object, freed) = (rt.create_instance(m, root, 64)?, rt.create_instance(m, root, 0)?);
    m.release(freed).await?;
    let (selector, unfinished) = (rt.selector("hash")?, rt.allocate_class_pair(m, root, "Unfinished", 0)?);
    let method = rt.instance_method(m, root, selector).await?.unwrap();
    let numbers = [0, 1, 8, 1 << 31, 1 << 62, Word::MAX, Word::MAX - 7];
    let classes = words![
        root,
        rt.class_of(root)?,
        unfinished,
        rt.look_up_protocol(m, "NSObject")?.unwrap(),
        rt.allocate_protocol(m, "Open")?,
    ];
    let members = words![selector, method.address, method.imp, rt.ivars(root)?[0].address];
    let memory = words![object, freed, rt.memory.allocate(64)?, rt.memory.constant(b"isa\0")?, rt.pool_push(m)?];
    Ok([&numbers[..], &classes, &members, &memory].concat())
}
