//! The simulated address space: its accesses and their checks.

use super::message;
use crate::runtime::{Address, Memory, STACK_TOP};

#[test]
fn each_kind_of_bad_access_has_its_own_message() {
    let memory = Memory::default();
    let (block, constant, local) = (memory.allocate(5).unwrap(), memory.constant(b"abc").unwrap(), STACK_TOP - 64);
    memory.open_stack(local, 8).unwrap();
    memory.close_stack(local, 8);
    assert!(message(memory.load(Address(8), 8)).starts_with("a null pointer is dereferenced"));
    assert!(message(memory.load(block + 4, 2)).contains("is read, at offset 5 of the 5 bytes"));
    assert!(message(memory.store(block - 1, 1, 0)).contains("1 bytes before the allocation"));
    assert!(message(memory.store(constant, 1, 0)).contains("read-only"));
    assert!(message(memory.load(local, 8)).starts_with("out-of-bounds stack access"));
    assert!(message(memory.free(block + 1)).ends_with("pointer being freed was not allocated"));
    memory.free(block).unwrap();
    assert!(message(memory.load(block, 1)).starts_with("use after free"));
    assert!(message(memory.free(block)).starts_with("double free"));
}

#[test]
fn bytes_read_back_as_written_at_any_offset() {
    let (memory, mut random) = (Memory::default(), fastrand::Rng::with_seed(1));
    let mut model = vec![0; 9001];
    let block = memory.allocate(model.len() as u64).unwrap();
    for _ in 0..5000 {
        let (size, value) = (1 << random.u32(..4), random.u64(..));
        let at = random.usize(..=model.len() - size);
        memory.store(block + at as u64, size as u64, value).unwrap();
        model[at..at + size].copy_from_slice(&value.to_le_bytes()[..size]);
        assert_eq!(memory.load(block + at as u64, size as u64).unwrap().to_le_bytes()[..size], model[at..at + size]);
    }
    memory.copy(block + 3, block, 5000).unwrap();
    model.copy_within(..5000, 3);
    assert_eq!(memory.read(block, model.len() as u64).unwrap(), model);
}

#[test]
fn empty_pages_are_reused_but_addresses_are_not() {
    let memory = Memory::default();
    memory.set_limit(64 << 10);
    let (kept, mut last) = (memory.allocate(16).unwrap(), Address::NULL);
    for size in (0..6000).step_by(3) {
        let block = memory.allocate(size).unwrap();
        assert!(block > last && memory.read(block, size).unwrap().iter().all(|&byte| byte == 0));
        memory.fill(block, 0xff, size).unwrap();
        memory.free(block).unwrap();
        assert!(memory.is_freed(block));
        last = block;
    }
    assert_eq!(memory.allocations().map(|allocation| allocation.address).collect::<Vec<_>>(), [kept]);
    assert!(message(memory.allocate(1 << 20)).contains("--max-heap"));
}
