//! Seeded property tests: what must hold after any sequence of runtime operations.

use super::{FORWARD, World, methods, now};
use crate::runtime::image::{CategoryImage, Members};
use crate::runtime::{Address, Bucket, Claim, Class, Id, IfDeallocating, Imp, NIL, Policy, Profile};

const SEEDS: u64 = 12;

fn each_world(mut check: impl FnMut(&World, fastrand::Rng)) {
    for profile in Profile::ALL {
        (0..SEEDS).for_each(|seed| check(&World::new(profile), fastrand::Rng::with_seed(seed)));
    }
}

#[test]
fn a_cached_send_equals_an_uncached_lookup_after_any_changes() {
    each_world(|world, mut random| {
        let (rt, host) = (&world.rt, &mut world.host());
        let mut classes = vec![world.root];
        for index in 0..6 {
            classes.push(world.subclass(&format!("C{index}"), classes[random.usize(..classes.len())]));
        }
        let objects: Vec<_> = classes.iter().map(|&class| host.new_object(class)).collect();
        let names: Vec<_> = (0..20).map(|index| format!("m{index}")).collect();
        for imp in (0x1000..).step_by(16).take(1500).map(Imp) {
            let (index, is_meta, name) =
                (random.usize(..classes.len()), random.bool(), &names[random.usize(..names.len())]);
            let (receiver, selector) =
                (if is_meta { classes[index].into() } else { objects[index] }, rt.selector(name).unwrap());
            let (class, other) = (rt.class_of(receiver).unwrap(), classes[random.usize(..classes.len())]);
            let method = |class: Class| rt.find_method(class, selector).unwrap().map(|(_, method)| method);
            match (random.u8(..100), method(class), method(other)) {
                (0, ..) => _ = rt.add_method(class, selector, imp, "v@:").unwrap(),
                (1, ..) => _ = rt.replace_method(class, selector, imp, "v@:").unwrap(),
                (2, Some(first), _) => _ = rt.set_implementation(first.address, imp).unwrap(),
                (3, Some(first), Some(second)) => rt.exchange_implementations(first.address, second.address).unwrap(),
                (4, ..) => {
                    let members = Members {
                        instance_methods: methods(&[(name, imp)]),
                        class_methods: methods(&[(name, Imp(imp.0 + 8))]),
                        ..Members::default()
                    };
                    rt.load_category(other, &CategoryImage { name: "Added".into(), members }).unwrap();
                }
                (5, ..) if !rt.inherits_from(other, classes[index]).unwrap() => {
                    _ = rt.set_superclass(classes[index], other).unwrap()
                }
                (_, expected, _) => {
                    assert_eq!(
                        now(rt.lookup_for_send(host, receiver, selector)).unwrap(),
                        expected.map_or(FORWARD, |method| method.imp)
                    );
                    let cache = rt.cache(class).unwrap();
                    let entries = cache.buckets.iter().filter(|bucket| matches!(bucket, Bucket::Entry { .. })).count();
                    assert!(entries as u64 == cache.occupied && cache.occupied <= cache.limit);
                }
            }
        }
    });
}

#[test]
fn a_retain_count_equals_its_owners() {
    each_world(|world, mut random| {
        let (rt, host) = (&world.rt, &mut world.host());
        let (holder, object) = (host.new_object(world.root), host.new_object(world.root));
        let (variables, weak) = (rt.memory.allocate_static(32).unwrap(), rt.memory.allocate_static(8).unwrap());
        now(rt.store_weak(host, weak, object, IfDeallocating::Crash)).unwrap();
        let (mut by_hand, mut pooled, mut pool) = (1, 0, rt.pool_push(host).unwrap());
        for _ in 0..200 {
            let (value, place, many) = (if random.bool() { object } else { NIL }, random.u64(..4), random.u64(..400));
            let some = many.min(by_hand - 1);
            match random.u8(..6) {
                0 => {
                    by_hand +=
                        (0..many).map(|_| now(rt.retain(host, object)).unwrap()).filter(|&it| it == object).count()
                            as u64
                }
                1 => by_hand -= (0..some).filter(|_| now(rt.release(host, object)).is_ok()).count() as u64,
                2 => {
                    (0..some).for_each(|_| {
                        assert_eq!(now(rt.autorelease_for(host, object, Claim::Absent)).unwrap(), object)
                    });
                    (by_hand, pooled) = (by_hand - some, pooled + some);
                }
                3 => {
                    now(rt.pool_pop(host, pool)).unwrap();
                    (pooled, pool) = (0, rt.pool_push(host).unwrap());
                }
                4 => now(rt.store_strong(host, variables + place * 8, value)).unwrap(),
                _ => now(rt.set_association(
                    host,
                    holder,
                    place,
                    value,
                    [Policy::ASSIGN, Policy::RETAIN][random.usize(..2)],
                ))
                .unwrap(),
            }
            let in_variables =
                (0..4).filter(|place| rt.memory.load_word(variables + place * 8).unwrap() == object.0).count();
            let associated = rt.associations_of(holder).iter().flatten().filter(|entry| entry.policy.owns()).count();
            assert_eq!(rt.retain_count(object).unwrap().total, by_hand + pooled + (in_variables + associated) as u64);
        }
        now(rt.pool_pop(host, pool)).unwrap();
        now(rt.release(host, holder)).unwrap();
        (0..4).for_each(|place| now(rt.store_strong(host, variables + place * 8, NIL)).unwrap());
        (1..by_hand).for_each(|_| now(rt.release(host, object)).unwrap());
        assert_eq!(rt.memory.load_as::<Id>(weak).unwrap(), object);
        now(rt.release(host, object)).unwrap();
        assert_eq!((rt.memory.load_as::<Id>(weak).unwrap(), &*world.deallocated.lock()), (NIL, &vec![holder, object]));
    });
}

#[test]
fn nested_pools_release_newest_first_across_pages() {
    each_world(|world, mut random| {
        let (rt, host) = (&world.rt, &mut world.host());
        let (mut pools, mut expected) = (Vec::<(Address, Vec<Id>)>::new(), Vec::new());
        for step in 0.. {
            if step < 12 && (pools.is_empty() || random.bool()) {
                let (token, objects): (_, Vec<_>) = (
                    rt.pool_push(host).unwrap(),
                    (0..random.usize(..700)).map(|_| host.new_object(world.root)).collect(),
                );
                objects.iter().for_each(|&object| {
                    assert_eq!(now(rt.autorelease_for(host, object, Claim::Absent)).unwrap(), object)
                });
                pools.push((token, objects));
            } else {
                let Some((token, objects)) = pools.pop() else { break };
                now(rt.pool_pop(host, token)).unwrap();
                expected.extend(objects.into_iter().rev());
            }
        }
        assert_eq!(*world.deallocated.lock(), expected);
    });
}
