//! One runtime shared by real threads, which puts its locks to work.

use super::{World, now};
use crate::runtime::{Address, AllocationKind, Class, Flow, Id, IfDeallocating, NIL, Policy, Profile};

const THREADS: u64 = 8;
const STEPS: usize = 3000;
const SHARED: u64 = 4;

#[test]
fn eight_threads_free_every_object_exactly_once() {
    for profile in Profile::ALL {
        let world = World::new(profile);
        let (rt, mut host) = (&world.rt, world.host());
        // The class is left for the threads to race to initialize.
        let class = world.subclass("Value", world.root);
        let owners: Vec<_> = (0..SHARED).map(|_| host.new_object(world.root)).collect();
        let weak = rt.memory.allocate_static(SHARED * 8).unwrap();
        let mut made = owners.clone();
        std::thread::scope(|scope| {
            let (world, owners) = (&world, &owners);
            let workers: Vec<_> =
                (0..THREADS).map(|seed| scope.spawn(move || work(world, seed, class, owners, weak))).collect();
            made.extend(workers.into_iter().flat_map(|worker| worker.join().unwrap().unwrap()));
        });
        owners.iter().for_each(|&owner| now(rt.release(&mut host, owner)).unwrap());

        let mut deallocated = world.deallocated.lock().clone();
        deallocated.sort_unstable();
        made.sort_unstable();
        assert_eq!(deallocated, made, "{}", profile.name);
        assert!(rt.memory.allocations().all(|allocation| allocation.kind != AllocationKind::Object));
        assert!(rt.associations().is_empty() && rt.weak_entries().is_empty());
        assert_eq!(rt.memory.read(weak, SHARED * 8).unwrap(), [0; SHARED as usize * 8]);
    }
}

/// Gives the objects that it made.
fn work(world: &World, seed: u64, class: Class, owners: &[Id], weak: Address) -> Flow<Vec<Id>> {
    let (rt, host, mut random, mut made) = (&world.rt, &mut world.host(), fastrand::Rng::with_seed(seed), Vec::new());
    for _ in 0..STEPS {
        let (owner, key, variable) =
            (owners[random.usize(..owners.len())], random.u64(..2), weak + random.u64(..SHARED) * 8);
        let pool = rt.pool_push(host)?;
        match random.u8(..20) {
            0..8 => {
                let value = host.new_object(class);
                made.push(value);
                now(rt.set_association(host, owner, key, value, Policy::RETAIN))?;
                now(rt.store_weak(host, variable, value, IfDeallocating::Crash))?;
                now(rt.release(host, value))?;
            }
            8..12 => {
                let value = now(rt.get_association(host, owner, key, crate::runtime::Claim::Absent))?;
                assert!(value == NIL || rt.class_of(value)? == class);
            }
            12..17 => {
                let value = now(rt.load_weak_retained(host, variable))?;
                assert!(value == NIL || !rt.retain_count(value)?.deallocating);
                now(rt.release(host, value))?;
            }
            17 => now(rt.set_association(host, owner, key, NIL, Policy::RETAIN))?,
            18 => now(rt.remove_associations(host, owner))?,
            // Enough for a few threads together to spill into the side table and borrow back.
            _ => {
                (0..random.usize(..300))
                    .map(|_| now(rt.retain(host, owner)))
                    .collect::<Flow<Vec<_>>>()?
                    .into_iter()
                    .try_for_each(|owner| now(rt.release(host, owner)))?;
            }
        }
        now(rt.pool_pop(host, pool))?;
    }
    Ok(made)
}
