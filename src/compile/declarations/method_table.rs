//! The methods that one class declares. Those of the library stay text until their selector is first looked up.
//!
//! Copies of a table share what has been parsed. A method that is inserted hides the library's of the same name.

use std::cell::OnceCell;
use std::rc::{Rc, Weak};

use imbl::OrdMap;

use super::{Method, MethodKey};
use crate::compile::Headers;
use crate::compile::lowering::Outcome;
use crate::syntax::ast::Name;

#[derive(Clone, Default)]
pub struct MethodTable {
    inserted: OrdMap<MethodKey, Rc<Method>>,
    library: Option<Rc<LibraryMethods>>,
}

struct LibraryMethods {
    /// Weak because the headers own the class.
    headers: Weak<Headers>,
    class: Name,
    methods: Vec<LibraryMethod>,
}

struct LibraryMethod {
    selector: &'static str,
    declaration: &'static str,
    parsed: OnceCell<Rc<Method>>,
}

impl MethodTable {
    pub fn of_library_class(headers: &Rc<Headers>, class: &Name) -> Self {
        let unparsed = |(selector, declaration)| LibraryMethod { selector, declaration, parsed: OnceCell::new() };
        let methods = headers.text.methods(class).into_iter().map(unparsed).collect();
        let library = LibraryMethods { headers: Rc::downgrade(headers), class: class.clone(), methods };
        Self { inserted: OrdMap::default(), library: Some(Rc::new(library)) }
    }

    pub fn is_of_library_class(&self) -> bool {
        self.library.is_some()
    }

    pub fn get(&self, key: &MethodKey) -> Option<&Rc<Method>> {
        self.inserted.get(key).or_else(|| {
            let method = self.find_in_library(key)?;
            // A test parses every declaration of the library, so there is no error to report.
            self.library.as_ref()?.parse(std::slice::from_ref(method)).ok()?;
            method.parsed.get()
        })
    }

    pub fn contains_key(&self, key: &MethodKey) -> bool {
        self.inserted.contains_key(key) || self.find_in_library(key).is_some()
    }

    /// A key may come twice.
    pub fn keys(&self) -> impl Iterator<Item = MethodKey> {
        let in_library = self.in_library().iter().map(|method| (method.is_class(), method.selector.into()));
        self.inserted.keys().cloned().chain(in_library)
    }

    pub fn insert(&mut self, method: Rc<Method>) {
        self.inserted.insert(method.key(), method);
    }

    /// In the library's order. They are parsed together, which is cheaper than one by one.
    pub fn all_in_library(&self) -> Outcome<Vec<Rc<Method>>> {
        self.library.iter().try_for_each(|library| library.parse(&library.methods))?;
        Ok(self.in_library().iter().filter_map(|method| method.parsed.get().cloned()).collect())
    }

    fn in_library(&self) -> &[LibraryMethod] {
        self.library.as_ref().map_or(&[], |library| &library.methods)
    }

    fn find_in_library(&self, (is_class, selector): &MethodKey) -> Option<&LibraryMethod> {
        self.in_library().iter().find(|method| method.selector == &**selector && method.is_class() == *is_class)
    }
}

impl LibraryMethods {
    fn parse(&self, methods: &[LibraryMethod]) -> Outcome<()> {
        let unparsed: Vec<_> = methods.iter().filter(|method| method.parsed.get().is_none()).collect();
        let Some(headers) = self.headers.upgrade().filter(|_| !unparsed.is_empty()) else { return Ok(()) };
        let declarations: Vec<_> = unparsed.iter().map(|method| method.declaration).collect();
        for (method, parsed) in unparsed.iter().zip(headers.read_methods(&self.class, &declarations)?) {
            method.parsed.get_or_init(|| parsed);
        }
        Ok(())
    }
}

impl LibraryMethod {
    fn is_class(&self) -> bool {
        self.declaration.starts_with('+')
    }
}
