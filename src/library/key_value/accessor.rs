//! Finds the method or the ivar behind a key, and moves values through it, boxed.

use std::cell::RefMut;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::code::{Signature, Slot};
use crate::compile::decode::{Encoded, Form};
use crate::library::foundation::value;
use crate::library::system_function;
use crate::runtime::{Address, Class, Flow, Id, Imp, Ivar, Method, Sel, Word};
use crate::sentence::Sentence;
use crate::vm::{Action, Machine};

/// In these, `<key>` stands for the key and `<Key>` for the key with a capital.
pub const GETTERS: &[&str] = &["get<Key>", "<key>", "is<Key>", "_get<Key>", "_<key>"];
pub const SETTERS: &[&str] = &["set<Key>:", "_set<Key>:", "setIs<Key>:"];
const IVARS: &[&str] = &["_<key>", "_is<Key>", "<key>", "is<Key>"];

pub struct FoundMethod {
    pub selector: Sel,
    pub imp: Imp,
    pub types: String,
}

/// A search on behalf of one object, among the members of `class`.
#[derive(Clone, Copy)]
pub struct Search<'a> {
    pub object: Id,
    pub class: Class,
    pub key: &'a str,
    /// Given if the class's first answer for this use of the key stands, whatever is added to the class later.
    remembered_as: Option<&'static str>,
}

type Entry = (Class, &'static str, String);

/// What `valueForKey:` and `setValue:forKey:` have found, or not found, for each class and key.
#[derive(Clone, Default)]
struct Remembered {
    /// Beside its key, an entry has the first pattern of the search, or for an ivar the use of the key.
    methods: FxHashMap<Entry, Option<Sel>>,
    ivars: FxHashMap<Entry, Option<Ivar>>,
    linked_functions: usize,
}

/// Code that arrives at the prompt would have been there from the launch on a Mac, so it starts the searches afresh.
fn remembered<'m>(m: &'m mut Machine<'_>) -> RefMut<'m, Remembered> {
    let linked_functions = m.linked_function_count();
    let mut remembered = m.state::<Remembered>();
    if remembered.linked_functions != linked_functions {
        *remembered = Remembered { linked_functions, ..Remembered::default() };
    }
    remembered
}

impl FoundMethod {
    fn new(m: &Machine<'_>, method: &Method) -> Flow<Self> {
        let types = if method.types.is_null() { String::new() } else { m.rt.memory.text(method.types)? };
        Ok(Self { selector: method.selector, imp: method.imp, types })
    }
}

impl<'a> Search<'a> {
    pub fn new(m: &Machine<'_>, object: Id, key: &'a str) -> Flow<Self> {
        Ok(Self::in_class(object, m.rt.class_of(object)?, key))
    }

    pub fn in_class(object: Id, class: Class, key: &'a str) -> Self {
        Self { object, class, key, remembered_as: None }
    }

    pub fn remembered_as(self, use_of_key: &'static str) -> Self {
        Self { remembered_as: Some(use_of_key), ..self }
    }

    pub fn name(self, pattern: &str) -> String {
        let mut capitalized = self.key.to_owned();
        if let Some(first) = capitalized.get_mut(..1) {
            first.make_ascii_uppercase();
        }
        if pattern.contains("<key>") {
            pattern.replace("<key>", self.key)
        } else {
            pattern.replace("<Key>", &capitalized)
        }
    }

    pub async fn method(self, m: &mut Machine<'_>, patterns: &[&'static str]) -> Flow<Option<FoundMethod>> {
        let Some(&first) = patterns.first().filter(|_| self.remembered_as.is_some()) else {
            return self.find_method(m, patterns).await;
        };
        let entry = (self.class, first, self.key.to_owned());
        let Some(known) = remembered(m).methods.get(&entry).copied() else {
            let found = self.find_method(m, patterns).await?;
            remembered(m).methods.insert(entry, found.as_ref().map(|method| method.selector));
            return Ok(found);
        };
        let Some(selector) = known else { return Ok(None) };
        let rt = m.rt;
        self.report_remembered(m, || format!("the method {}", rt.selector_name(selector)));
        m.rt.find_method(self.class, selector)?.map(|(_, method)| FoundMethod::new(m, &method)).transpose()
    }

    pub async fn ivar(self, m: &mut Machine<'_>) -> Flow<Option<Ivar>> {
        let Some(use_of_key) = self.remembered_as else { return self.find_ivar(m).await };
        let entry = (self.class, use_of_key, self.key.to_owned());
        let Some(known) = remembered(m).ivars.get(&entry).cloned() else {
            let found = self.find_ivar(m).await?;
            remembered(m).ivars.insert(entry, found.clone());
            return Ok(found);
        };
        self.report_remembered(m, || known.as_ref().map_or("nothing".into(), |ivar| format!("the ivar {}", ivar.name)));
        Ok(known)
    }

    fn report_remembered(self, m: &mut Machine<'_>, found: impl FnOnce() -> String) {
        m.rt.tell(m, "KVC", || {
            Sentence::new("key ").quoted(self.key).words(format!(": an earlier search found {}", found()))
        });
    }

    async fn find_method(self, m: &mut Machine<'_>, patterns: &[&str]) -> Flow<Option<FoundMethod>> {
        for pattern in patterns {
            let name = self.name(pattern);
            let found = look_up_untraced(m, self.class, &name).await?;
            self.report(m, "method", &name, found.is_some());
            if let Some(method) = found {
                return FoundMethod::new(m, &method).map(Some);
            }
        }
        Ok(None)
    }

    async fn find_ivar(self, m: &mut Machine<'_>) -> Flow<Option<Ivar>> {
        let class = if m.rt.is_metaclass(self.class)? { self.object } else { self.class.into() };
        if !m.send_for::<bool>(class, "accessInstanceVariablesDirectly", ()).await? {
            m.rt.tell(m, "KVC", || {
                Sentence::new("key ").quoted(self.key).words(": the class keeps its ivars out of the search")
            });
            return Ok(None);
        }
        for pattern in IVARS {
            let name = self.name(pattern);
            let found = m.rt.find_ivar(self.class, &name)?.map(|(_, ivar)| ivar);
            self.report(m, "ivar", &name, found.is_some());
            if found.is_some() {
                return Ok(found);
            }
        }
        Ok(None)
    }

    fn report(self, m: &mut Machine<'_>, kind: &str, name: &str, is_found: bool) {
        m.rt.tell(m, "KVC", || {
            Sentence::new("key ")
                .quoted(self.key)
                .words(format!(": {} {kind} {name}", if is_found { "found the" } else { "no" }))
        });
    }
}

/// Each name tried would take a dozen lines of a trace, and hide the search itself.
async fn look_up_untraced(m: &mut Machine<'_>, class: Class, name: &str) -> Flow<Option<Method>> {
    let rt = m.rt;
    let topics = rt.listen(&[]);
    let found = async { rt.instance_method(m, class, rt.selector(name)?).await }.await;
    rt.listen(&topics);
    found
}

/// A type that key-value coding can carry: not a pointer, a selector or a union.
pub enum Carried<'a> {
    Object,
    Boxed(Encoded<'a>),
}

impl<'a> Carried<'a> {
    /// The type at `position` in an encoding: 0 for an ivar or a result, 3 for a method's first argument.
    pub fn at(types: &'a str, position: usize) -> Option<Self> {
        let encoded = Encoded::list(types)?.into_iter().nth(position)?;
        match encoded.form {
            Form::Object(_) | Form::Block | Form::Simple('#') => Some(Self::Object),
            Form::Simple('v' | '*' | ':' | '?') => None,
            Form::Simple(_) | Form::Record { is_union: false, .. } => Some(Self::Boxed(encoded)),
            _ => None,
        }
    }

    fn slot(&self, m: &Machine<'_>) -> Slot {
        match self {
            Self::Object => Slot::POINTER,
            Self::Boxed(encoded) => encoded.slot(m.rt.profile),
        }
    }

    pub async fn call_getter(&self, m: &mut Machine<'_>, object: Id, getter: &FoundMethod) -> Flow<Id> {
        let signature = Rc::new(Signature::new(self.slot(m), vec![Slot::POINTER; 2], None));
        let word: Word = m.call_as(getter.imp, signature, (object, getter.selector)).await?;
        let Self::Boxed(encoded) = self else { return Ok(Id(word)) };
        let (size, _) = encoded.size_and_alignment(m.rt.profile);
        let scratch = m.scratch(size)?;
        match encoded.scalar() {
            Some(scalar) => m.rt.memory.store(scratch.address, scalar.size(), scalar.stored(word))?,
            None => m.rt.memory.copy(scratch.address, Address(word), size)?,
        }
        value::box_bytes(m, &without_field_names(encoded), scratch.address).await
    }

    pub async fn call_setter(&self, m: &mut Machine<'_>, object: Id, setter: &FoundMethod, value: Id) -> Flow<()> {
        let signature = Rc::new(Signature::new(Slot::Void, vec![Slot::POINTER, Slot::POINTER, self.slot(m)], None));
        let Self::Boxed(encoded) = self else {
            return m.call_as(setter.imp, signature, (object, setter.selector, value)).await;
        };
        let scratch = m.scratch(encoded.size_and_alignment(m.rt.profile).0)?;
        value::unbox_into(m, value, &without_field_names(encoded), scratch.address).await?;
        let unboxed = match encoded.scalar() {
            Some(scalar) => scalar.loaded(m.rt.memory.load(scratch.address, scalar.size())?),
            None => scratch.address.0,
        };
        m.call_as(setter.imp, signature, (object, setter.selector, unboxed)).await
    }

    pub async fn read_ivar(&self, m: &mut Machine<'_>, object: Id, ivar: &Ivar) -> Flow<Id> {
        match self {
            // The isa word holds more than the class.
            Self::Object if ivar.offset == 0 => m.rt.class_of(object).map(Id::from),
            Self::Object => {
                let get = system_function(m, "object_getIvar")?;
                m.call(get, (object, ivar.address)).await
            }
            Self::Boxed(encoded) => {
                m.check_bytes(object + ivar.offset, ivar.size, Action::Read)?;
                value::box_bytes(m, &without_field_names(encoded), object + ivar.offset).await
            }
        }
    }

    pub async fn write_ivar(&self, m: &mut Machine<'_>, object: Id, ivar: &Ivar, value: Id) -> Flow<()> {
        match self {
            Self::Object => {
                let set = system_function(m, "object_setIvarWithStrongDefault")?;
                m.call_ignoring_result(set, (object, ivar.address, value)).await
            }
            Self::Boxed(encoded) => {
                m.check_bytes(object + ivar.offset, ivar.size, Action::Write)?;
                value::unbox_into(m, value, &without_field_names(encoded), object + ivar.offset).await
            }
        }
    }
}

/// An ivar's encoding quotes its fields' names, and an NSValue's does not.
fn without_field_names(encoded: &Encoded<'_>) -> String {
    encoded.text.split('"').step_by(2).collect()
}
