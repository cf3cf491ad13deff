//! The runtime on its own, driven by a host whose methods are a few lines of Rust.

mod corruption;
mod memory;
mod properties;
mod threads;

use parking_lot::Mutex;

use super::image::{ClassImage, Members, MethodImage, RO_ROOT};
use super::{Address, Class, Flow, Host, Id, Imp, NIL, Placement, Profile, Runtime, Thread, Unwind, Word};

const NOTHING: Imp = 0x10;
const RETAIN: Imp = 0x20;
const RELEASE: Imp = 0x30;
const AUTORELEASE: Imp = 0x40;
const DEALLOC: Imp = 0x50;
const FORWARD: Imp = 0x60;

struct World {
    rt: Runtime,
    root: Class,
    deallocated: Mutex<Vec<Id>>,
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
        let root = rt.load_class(&image, NIL, Placement::System(0)).unwrap();
        rt.set_forward_imp(FORWARD);
        Self { rt, root, deallocated: Mutex::default() }
    }

    fn host(&self) -> TestHost<'_> {
        TestHost { world: self, thread: Thread::default() }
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

struct TestHost<'a> {
    world: &'a World,
    thread: Thread,
}

impl TestHost<'_> {
    fn new_object(&mut self, class: Class) -> Id {
        self.world.rt.create_instance(self, class, 0).unwrap()
    }
}

impl Host for TestHost<'_> {
    fn thread(&mut self) -> &mut Thread {
        &mut self.thread
    }

    fn depth(&self) -> usize {
        0
    }

    fn call(&mut self, imp: Imp, arguments: &[Word]) -> Flow<Word> {
        let (rt, object) = (&self.world.rt, arguments[0]);
        match imp {
            RETAIN => rt.root_retain(self, object),
            RELEASE => rt.root_release(self, object).map(|()| 0),
            AUTORELEASE => rt.root_autorelease(self, object, super::Claim::Absent),
            DEALLOC => {
                self.world.deallocated.lock().push(object);
                rt.root_dealloc(self, object).map(|()| 0)
            }
            _ => Ok(0),
        }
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
