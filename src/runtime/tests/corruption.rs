//! Overwritten runtime structures must give diagnostics.

use super::{World, message, now};
use crate::runtime::{Address, Claim, Class, Flow, Imp, Policy, Profile, Sel};

#[test]
fn a_scribbled_isa_or_superclass_is_diagnosed() {
    let world = World::new(Profile::DEFAULT);
    let (rt, host) = (&world.rt, &mut world.host());
    let (class, selector) = (world.subclass("Looped", world.root), rt.selector("missing").unwrap());
    let (object, other) = (host.new_object(class), host.new_object(class));
    rt.memory.store_word(object, other).unwrap();
    assert!(message(now(rt.lookup_for_send(host, object, selector))).starts_with("Attempt to use unknown class"));
    rt.memory.store_word(class + 8, class).unwrap();
    assert_eq!(message(now(rt.lookup_for_send(host, other, selector))), "Memory corruption in class list.");
}

#[test]
fn a_message_to_a_freed_object_names_its_class() {
    let world = World::new(Profile::DEFAULT);
    let (rt, host) = (&world.rt, &mut world.host());
    let object = host.new_object(world.subclass("Ghost", world.root));
    now(rt.release(host, object)).unwrap();
    let expected = format!("use after free: -[Ghost release]: message sent to deallocated instance {object:#x}");
    assert_eq!(message(now(rt.release(host, object))), expected);
}

/// Passes by ending: a panic or an endless loop is the failure.
#[test]
fn no_scribble_over_the_runtimes_memory_makes_it_panic() {
    let mut faults = 0;
    for (profile, seed) in Profile::ALL.into_iter().flat_map(|profile| (0..400).map(move |seed| (profile, seed))) {
        let (world, mut random) = (World::new(profile), fastrand::Rng::with_seed(seed));
        let (rt, class) = (&world.rt, world.subclass("Victim", world.root));
        rt.memory.set_limit(1 << 20);
        let selectors: Vec<_> = (0..6).map(|index| rt.selector(&format!("m{index}")).unwrap()).collect();
        assert_eq!(exercise(&world, class, &selectors[..3]), 0);
        let blocks = rt.memory.allocations().map(|block| (block.address.0, block.size.min(64)));
        let classes = rt.classes().into_iter().flat_map(|class| [class, rt.class_of(class).unwrap()]);
        let data = classes.flat_map(|class| [(class.0, 40), (rt.class_ro(class).unwrap().address.0, 72)]);
        let words: Vec<_> = blocks.chain(data).flat_map(|(start, size)| (start..start + size).step_by(8)).collect();
        for _ in 0..3 {
            let (target, source) = (words[random.usize(..words.len())], words[random.usize(..words.len())]);
            let values = [
                0,
                1,
                u64::MAX,
                u64::MAX - 7,
                random.u64(..),
                source,
                source | 1,
                rt.memory.load_word(Address(source)).unwrap(),
            ];
            rt.memory.store_word(Address(target), values[random.usize(..values.len())]).unwrap();
        }
        faults += exercise(&world, class, &selectors);
    }
    assert!(faults > 100, "only {faults} scribbles were noticed");
}

/// Gives how many of its steps fault.
fn exercise(world: &World, class: Class, selectors: &[Sel]) -> usize {
    let (rt, host) = (&world.rt, &mut world.host());
    let mut live = || -> Flow<()> {
        let (object, pool) = (rt.create_instance(host, class, 0)?, rt.pool_push(host)?);
        selectors.iter().try_for_each(|&selector| now(rt.lookup_for_send(host, object, selector)).map(drop))?;
        now(rt.set_association(host, class.into(), 0, object, Policy::RETAIN))?;
        now(rt.autorelease_for(host, object, Claim::Absent))?;
        now(rt.pool_pop(host, pool))
    };
    let change = |&selector: &Sel| rt.replace_method(class, selector, Imp(0x1000), "v@:").map(drop);
    let outcomes = [
        live(),
        selectors.iter().try_for_each(change),
        live(),
        rt.cache(class).map(drop),
        rt.method_lists(class).map(drop),
        rt.ivars(class).map(drop),
        rt.properties(class).map(drop),
        rt.class_protocols(class).map(drop),
        rt.subclasses(world.root).map(drop),
        rt.layout_offsets(class, false).map(drop),
    ];
    outcomes.iter().filter(|outcome| outcome.is_err()).count()
}
