//! The runtime on its own, driven by a host whose methods are a few lines of Rust.

mod corruption;
mod memory;
mod properties;
mod threads;

use std::cell::{RefCell, RefMut};
use std::pin::pin;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::task::{Context, Poll, Waker};

use parking_lot::Mutex;

use super::image::{ClassImage, Members, MethodImage, RO_ROOT};
use super::{
    Address, Class, Flow, Host, Id, Imp, Placement, Profile, Runtime, RuntimeLock, Span, ThreadId, ThreadLocals,
    Unwind, Word, Words,
};

const NOTHING: Imp = Imp(0x10);
const RETAIN: Imp = Imp(0x20);
const RELEASE: Imp = Imp(0x30);
const AUTORELEASE: Imp = Imp(0x40);
const DEALLOC: Imp = Imp(0x50);
const FORWARD: Imp = Imp(0x60);

struct World {
    rt: Runtime,
    root: Class,
    deallocated: Mutex<Vec<Id>>,
    next_thread: AtomicU32,
}

impl World {
    fn new(profile: &'static Profile) -> Self {
        let rt = Runtime::new(profile);
        let members = Members {
            instance_methods: methods(&[
                ("retain", RETAIN),
                ("release", RELEASE),
                ("autorelease", AUTORELEASE),
                ("dealloc", DEALLOC),
            ]),
            class_methods: methods(&[("initialize", NOTHING)]),
            ..Members::default()
        };
        let image =
            ClassImage { name: "NSObject".into(), flags: RO_ROOT, instance_size: 8, members, ..ClassImage::default() };
        let root = rt.load_class(&image, Class::NIL, Placement::System(0)).unwrap();
        rt.set_forward_imp(FORWARD);
        Self { rt, root, deallocated: Mutex::default(), next_thread: ThreadId::MAIN.0.into() }
    }

    fn host(&self) -> TestHost<'_> {
        TestHost { world: self, thread: ThreadId(self.next_thread.fetch_add(1, Relaxed)), locals: RefCell::default() }
    }

    fn subclass(&self, name: &str, superclass: Class) -> Class {
        let image = ClassImage { name: name.into(), instance_start: 8, instance_size: 8, ..ClassImage::default() };
        self.rt.load_class(&image, superclass, Placement::User).unwrap()
    }
}

fn methods(list: &[(&str, Imp)]) -> Vec<MethodImage> {
    list.iter().map(|&(selector, code)| MethodImage { selector: selector.into(), types: "v@:".into(), code }).collect()
}

fn message<T: std::fmt::Debug>(outcome: Flow<T>) -> String {
    match *outcome.unwrap_err() {
        Unwind::Fault(fault) => fault.to_string(),
        other => panic!("not a fault: {other:?}"),
    }
}

/// The test host makes every call on the spot, so no future of the runtime's ever waits.
fn now<T>(future: impl Future<Output = T>) -> T {
    let Poll::Ready(result) = pin!(future).poll(&mut Context::from_waker(Waker::noop())) else { panic!("it waited") };
    result
}

struct TestHost<'a> {
    world: &'a World,
    thread: ThreadId,
    locals: RefCell<ThreadLocals>,
}

impl TestHost<'_> {
    fn new_object(&mut self, class: Class) -> Id {
        self.world.rt.create_instance(self, class, 0).unwrap()
    }

    fn run_method(&mut self, imp: Imp, object: Id) -> Flow<Id> {
        let rt = &self.world.rt;
        match imp {
            RETAIN => rt.root_retain(self, object),
            RELEASE => now(rt.root_release(self, object)).map(|()| object),
            AUTORELEASE => rt.root_autorelease(self, object, super::Claim::Absent),
            DEALLOC => {
                self.world.deallocated.lock().push(object);
                now(rt.root_dealloc(self, object)).map(|()| object)
            }
            _ => Ok(super::NIL),
        }
    }
}

impl Host for TestHost<'_> {
    fn thread(&self) -> ThreadId {
        self.thread
    }

    fn wait_for(&mut self, lock: RuntimeLock) -> impl Future<Output = Flow<()>> {
        while self.world.rt.holder_of(lock).is_some() {
            std::thread::yield_now();
        }
        std::future::ready(Ok(()))
    }

    fn release_at(&mut self, _: Address) {}

    fn acquire_at(&mut self, _: Address) {}

    fn thread_locals(&mut self) -> RefMut<'_, ThreadLocals> {
        self.locals.borrow_mut()
    }

    fn site(&self) -> Span {
        Span::default()
    }

    fn depth(&self) -> usize {
        0
    }

    fn call(&mut self, imp: Imp, words: Words) -> impl Future<Output = Flow<Word>> {
        std::future::ready(self.run_method(imp, Id(words[0])).map(|result| result.0))
    }

    fn log(&mut self, line: &str) {
        panic!("the runtime logged: {line}");
    }

    fn load_system_class(&mut self, _: &str) -> Flow<Option<Class>> {
        Ok(None)
    }

    fn load_system_protocol(&mut self, _: &str) -> Flow<Option<Address>> {
        Ok(None)
    }
}
