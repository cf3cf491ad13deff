//! The library as the compiler and the linker see it: headers for one, and symbols for the other.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::entry::Kind;
use super::index::tables::{self, MethodTypes, STALE};
use super::index::{ClassEntry, MethodEntry, index, shared_selectors};
use super::support::{declaration_by_name, hide_inherited_methods, supply_method};
use super::upcalls;
use crate::code::{Literal, Signature, Slot};
use crate::compile::lookup::may_be_system_function;
use crate::compile::objc::apple;
use crate::compile::{HeaderText, Headers, Namespace};
use crate::runtime::image::{ClassImage, MethodImage};
use crate::runtime::{Address, Class, Fault, Flow, Id, Imp, Placement, Profile, Raised, Sel, ThreadId};
use crate::syntax::{Diagnostic, Span};
use crate::vm::{LibraryCall, Machine, Reply, System};

pub struct Library;

/// The classes that every process has. The types of their methods are in a generated table.
pub(super) const START_UP_CLASSES: [&str; 2] = ["NSObject", "Protocol"];

/// The classes and protocols that are known by name only lie after all that are modelled.
const FIRST_PLACE_BY_NAME: usize = 1024;

/// What has been set up in one process, by place in the index.
#[derive(Clone, Default)]
struct Loaded {
    classes: Vec<Option<Class>>,
    classes_by_name: FxHashMap<&'static str, Class>,
    protocols: FxHashMap<usize, Address>,
    variables: FxHashMap<usize, Address>,
}

impl Library {
    /// What the system does before any of the user's code runs.
    pub fn start(machine: &mut Machine<'_>) -> Flow<()> {
        // As in the shared cache, these have their addresses whichever classes come to be used.
        machine.rt.preload_selectors(shared_selectors())?;
        if let Some(forward) = Self.function(machine, "_objc_msgForward")? {
            machine.rt.set_forward_imp(forward);
        }
        machine.rt.adopt_root_class(system_class(machine, "NSObject")?)?;
        START_UP_CLASSES.iter().try_for_each(|class| system_class(machine, class).map(drop))
    }

    pub fn headers(profile: &'static Profile) -> Rc<Headers> {
        Headers::shared(profile, &Self)
    }
}

/// The library's class of this name, even if the user has defined another.
pub fn system_class(machine: &mut Machine<'_>, name: &str) -> Flow<Class> {
    Library.class(machine, name)?.ok_or_else(|| Fault::Unmodelled(format!("the class {name}")).into())
}

pub fn system_function(machine: &mut Machine<'_>, name: &str) -> Flow<Imp> {
    Library.function(machine, name)?.ok_or_else(|| Fault::Unmodelled(format!("the function {name}")).into())
}

/// Where an ivar of a library class lies.
pub fn ivar_offset(machine: &Machine<'_>, class: &str, ivar: &str) -> Flow<u64> {
    declared(Library::headers(machine.rt.profile).ivar_offset(class, ivar))
}

fn declared<T>(result: Result<T, Diagnostic>) -> Flow<T> {
    result.map_err(|error| Fault::Unmodelled(format!("this part of the library: {}", error.message)).into())
}

impl HeaderText for Library {
    fn declaration(&self, namespace: Namespace, name: &str, profile: &Profile) -> Option<String> {
        let index = index();
        let entry = match namespace {
            Namespace::Class if let Some(class) = index.classes.get(name) => return Some(interface_text(class)),
            Namespace::Class => None,
            Namespace::Tag => index.tags.get(name),
            Namespace::Protocol => index.protocols.get(name),
            Namespace::Ordinary => {
                let function = index.functions.get(name).map(|(entry, _)| entry);
                if let Some(entry) = function.or_else(|| index.variables.get(name)) {
                    return Some(format!("extern {};", entry.declaration));
                }
                index.typedefs.get(name).or_else(|| index.constants.get(name))
            }
        };
        entry.map(|entry| entry.text(profile).into()).or_else(|| declaration_by_name(namespace, name))
    }

    fn methods(&self, class: &str) -> Vec<(&'static str, &'static str)> {
        let methods = index().classes.get(class).map_or(&[][..], |class| &class.methods);
        methods.iter().map(|entry| (entry.selector, entry.method.declaration)).collect()
    }

    fn is_class(&self, name: &str) -> bool {
        index().classes.contains_key(name) || apple::class(name).is_some()
    }

    fn is_typedef(&self, name: &str) -> bool {
        index().typedefs.contains_key(name) || apple::is_type(name)
    }

    fn classes_declaring(&self, selector: &str) -> &'static [&'static str] {
        index().selectors.get(selector).map_or(&[], |classes| classes)
    }

    fn names(&self) -> Vec<&'static str> {
        index().names().collect()
    }
}

/// The main interface, then each category for its protocols and properties. None has its methods.
fn interface_text(class: &ClassEntry) -> String {
    let is_bare_category = |declaration: &str| declaration.ends_with(')') && !declaration.contains("@property");
    let parts = class.parts.iter().map(|part| part.declaration).enumerate();
    let needed = parts.filter(|&(position, declaration)| position == 0 || !is_bare_category(declaration));
    needed.flat_map(|(_, declaration)| [declaration, "\n@end\n"]).collect()
}

impl System for Library {
    fn exports(&self, name: &str) -> bool {
        let index = index();
        index.functions.contains_key(name) || index.variables.contains_key(name) || self.is_class(name)
    }

    fn may_lack(&self, function: &str) -> bool {
        may_be_system_function(function)
    }

    fn supply_method(&self, machine: &mut Machine<'_>, class: Class, selector: Sel) -> Flow<Option<(Class, Imp)>> {
        supply_method(machine, class, selector)
    }

    fn function(&self, machine: &mut Machine<'_>, name: &str) -> Flow<Option<Imp>> {
        let Some(&(entry, number)) = index().functions.get(name) else { return Ok(None) };
        let Kind::Function(body) = entry.kind else { return Ok(None) };
        let profile = machine.rt.profile;
        let make = || {
            let signature = match tables::function_slots(name) {
                Some(slots) => Some(Rc::new(slots.signature())),
                None => declared(Self::headers(profile).function_signature(name))?,
            };
            Ok(body.named(name.into(), signature))
        };
        machine.library_function(number, make).map(Some)
    }

    fn variable(&self, machine: &mut Machine<'_>, name: &str) -> Flow<Option<Address>> {
        let Some((place, entry)) = index().variables.get_with_place(name) else { return Ok(None) };
        if let Some(&address) = machine.state::<Loaded>().variables.get(&place) {
            return Ok(Some(address));
        }
        let slot = declared(Self::headers(machine.rt.profile).variable_slot(name))?;
        let value = match entry.kind {
            Kind::Variable(make) => make(machine)?,
            Kind::ClassSymbol(class) => return Ok(self.class(machine, class)?.map(Address::from)),
            Kind::StringConstant(text) => machine.string_literal(text)?.0,
            _ => return Ok(None),
        };
        let memory = &machine.rt.memory;
        let address = memory.allocate_static(slot.size())?;
        match slot {
            Slot::Scalar(scalar) => memory.store(address, scalar.size(), scalar.stored(value))?,
            Slot::Struct { size } if value != 0 => memory.copy(address, Address(value), size.into())?,
            _ => {}
        }
        machine.state::<Loaded>().variables.insert(place, address);
        Ok(Some(address))
    }

    fn class(&self, machine: &mut Machine<'_>, name: &str) -> Flow<Option<Class>> {
        let Some((place, _, entry)) = index().classes.get_full(name) else { return class_by_name(machine, name) };
        if let Some(&Some(class)) = machine.state::<Loaded>().classes.get(place) {
            return Ok(Some(class));
        }
        let class = load_class(machine, name, entry, place)?;
        let classes = &mut machine.state::<Loaded>().classes;
        classes.resize(index().classes.len(), None);
        classes[place] = Some(class);
        Ok(Some(class))
    }

    fn protocol(&self, machine: &mut Machine<'_>, name: &str) -> Flow<Option<Address>> {
        let modelled = index().protocols.get_with_place(name).map(|(place, _)| place);
        let by_name = || Some(FIRST_PLACE_BY_NAME + apple::protocol(name)?.number());
        let Some(place) = modelled.or_else(by_name) else { return Ok(None) };
        if let Some(&protocol) = machine.state::<Loaded>().protocols.get(&place) {
            return Ok(Some(protocol));
        }
        let image = match tables::protocol_members(name, machine.rt.profile) {
            Some(members) => tables::protocol_image(name, members),
            None => declared(Self::headers(machine.rt.profile).protocol_image(name))?,
        };
        image.required.protocols.iter().try_for_each(|inherited| self.protocol(machine, inherited).map(drop))?;
        let protocol = machine.rt.load_protocol(machine, &image, Placement::System(place as u32))?;
        machine.state::<Loaded>().protocols.insert(place, protocol);
        Ok(Some(protocol))
    }

    fn constant_string(&self, machine: &mut Machine<'_>, text: &str) -> Flow<Id> {
        upcalls::constant_string(machine, text)
    }

    fn constant_object(&self, machine: &mut Machine<'_>, literal: &Literal) -> Flow<Id> {
        upcalls::constant_object(machine, literal)
    }

    fn throw(&self, machine: &mut Machine<'_>, raised: Raised) -> Reply<()> {
        machine.task(async move |m| upcalls::throw_raised(m, raised).await)
    }

    fn check_call(&self, machine: &mut Machine<'_>, call: &LibraryCall<'_>) -> Flow<()> {
        super::thread_safety::check_call(machine, call)
    }

    fn where_taken(&self, machine: &Machine<'_>, holder: ThreadId, wait: &str) -> Option<Span> {
        let mut locks = super::concurrency::held_locks(machine).into_iter();
        locks.find(|lock| lock.holder == holder && wait.ends_with(&lock.name)).map(|lock| lock.site)
    }
}

/// Also loads the superclass, which it gives, and the protocols.
fn image_without_methods(machine: &mut Machine<'_>, name: &str) -> Flow<(ClassImage, Class)> {
    let (image, superclass) = declared(Library::headers(machine.rt.profile).class_image(name))?;
    let superclass = superclass.map_or(Ok(Class::NIL), |superclass| system_class(machine, &superclass))?;
    image.members.protocols.iter().try_for_each(|protocol| Library.protocol(machine, protocol).map(drop))?;
    Ok((image, superclass))
}

/// One of Apple's classes that is not modelled.
fn class_by_name(machine: &mut Machine<'_>, name: &str) -> Flow<Option<Class>> {
    let Some(known) = apple::class(name) else { return Ok(None) };
    if let Some(&class) = machine.state::<Loaded>().classes_by_name.get(name) {
        return Ok(Some(class));
    }
    let (mut image, superclass) = image_without_methods(machine, name)?;
    hide_inherited_methods(machine, known, &mut image.members)?;
    let place = Placement::System((FIRST_PLACE_BY_NAME + known.number()) as u32);
    let class = machine.rt.load_class(&image, superclass, place)?;
    machine.state::<Loaded>().classes_by_name.insert(known.name(), class);
    Ok(Some(class))
}

fn load_class(machine: &mut Machine<'_>, name: &str, entry: &ClassEntry, place: usize) -> Flow<Class> {
    let (mut image, superclass) = image_without_methods(machine, name)?;
    let types = method_types(name, &entry.methods, machine.rt.profile)?;
    for (method, (types, signature)) in entry.methods.iter().zip(types) {
        let (is_class_method, selector) = (method.is_class_method(), method.selector);
        let name = [if is_class_method { "+[" } else { "-[" }, name, " ", selector, "]"].concat().into();
        let native = method.method.body.named(name, Some(signature));
        let code = machine.library_function(method.number, || Ok(native))?;
        let members = &mut image.members;
        let list = if is_class_method { &mut members.class_methods } else { &mut members.instance_methods };
        list.push(MethodImage { selector: selector.into(), types, code });
    }
    machine.rt.load_class(&image, superclass, Placement::System(place as u32))
}

/// The encoding and the signature of each method of a class.
fn method_types(class: &str, methods: &[MethodEntry], profile: &'static Profile) -> Flow<Vec<(String, Rc<Signature>)>> {
    let Some(rows) = tables::method_types(class, profile) else {
        return declared(Library::headers(profile).method_types(class));
    };
    assert!(rows.iter().map(|row| row.0).eq(methods.iter().map(|method| method.selector)), "{STALE}");
    let mut signatures = FxHashMap::default();
    let types = |&MethodTypes(_, encoding, slots): &MethodTypes| {
        (encoding.into(), Rc::clone(signatures.entry(slots).or_insert_with(|| Rc::new(slots.signature()))))
    };
    Ok(rows.iter().map(types).collect())
}
