//! Tests of the whole library: every entry compiles and loads, and the generated files say what the entries say.

use std::collections::HashSet;
use std::fmt::Write;

use indexmap::{IndexMap, IndexSet};

use super::entry::{Entry, Kind};
use super::index::{MethodEntry, generator, index};
use super::{Library, modules};
use crate::runtime::{Flow, Profile, Runtime};
use crate::syntax::{Diagnostic, Span};
use crate::vm::{Console, DEFAULT_MAX_CALL_DEPTH, Machine, Stream, System, Vm};

const INTRODUCTION: &str = "# Library reference

Everything that programs can call, with no import needed. At the prompt, `help NAME` gives the full declaration.
The private classes behind the class clusters are listed by name, since programs meet them in `isa` and swizzle them.

This page is generated from the entries in `src/library`: `OBJCRT_BLESS=1 cargo test --lib reference` rewrites it.
";

struct Silent;

impl Console for Silent {
    fn write(&mut self, _: Stream, _: &[u8]) {}
    fn note(&mut self, _: Diagnostic) {}
}

/// Lends `body` a machine on which the library has started.
pub fn with_machine(profile: &'static Profile, max_depth: usize, body: impl AsyncFnOnce(&mut Machine<'_>)) {
    let mut vm = Vm::new(Runtime::new(profile), &Library, Default::default(), max_depth);
    let ran = vm.run(Span::default(), &mut Silent, &mut (), async |m| {
        Library::start(m).unwrap();
        body(m).await
    });
    ran.unwrap()
}

fn found<T>(result: Flow<Option<T>>) -> Result<bool, String> {
    result.map(|found| found.is_some()).map_err(|error| format!("{error:?}"))
}

#[test]
fn every_entry_compiles_and_loads_in_every_profile() {
    let index = index();
    let mut problems = Vec::new();
    for profile in Profile::ALL {
        let mut check = |name: &str, found: Result<bool, String>| match found {
            Ok(true) => {}
            other => problems.push(format!("{name} in {}: {other:?}", profile.name)),
        };
        with_machine(profile, DEFAULT_MAX_CALL_DEPTH, async |m| {
            index.functions.keys().for_each(|name| check(name, found(Library.function(m, name))));
            index.variables.keys().for_each(|name| check(name, found(Library.variable(m, name))));
            index.protocols.keys().for_each(|name| check(name, found(Library.protocol(m, name))));
            index.classes.keys().for_each(|name| check(name, found(Library.class(m, name))));
        });
        for (name, class) in &index.classes {
            let is_named = |it: &MethodEntry| {
                Library::headers(profile).method_type(name, it.is_class_method(), it.selector).is_some()
            };
            check(name, Ok(class.methods.iter().all(is_named)));
        }
        for name in index.typedefs.keys().chain(index.constants.keys()) {
            check(name, Ok(Library::headers(profile).declares(name)));
        }
    }
    assert!(problems.is_empty(), "{}", problems.join("\n"));
}

#[test]
fn nothing_is_declared_twice() {
    let is_hidden = |entry: &&Entry| names_of(entry).is_empty() && !matches!(entry.kind, Kind::Roots(_));
    let hidden: Vec<_> =
        modules().flat_map(|module| module.entries).filter(is_hidden).map(|entry| entry.declaration).collect();
    assert!(hidden.is_empty(), "later entries hide these: {hidden:#?}");
    for (name, class) in &index().classes {
        let mut seen = HashSet::new();
        let repeated: Vec<_> = class.methods.iter().map(label).filter(|label| !seen.insert(label.clone())).collect();
        assert!(repeated.is_empty(), "{name} has these twice: {repeated:?}");
    }
}

#[test]
fn the_reference_page_is_current() {
    assert_file_is("docs/api.md", &page());
}

#[test]
fn the_table_of_names_is_current() {
    assert_file_is("src/library/index/generated/names.in", &generator::names_file());
}

#[test]
fn the_table_of_method_types_is_current() {
    assert_file_is("src/library/index/generated/method_types.in", &generator::method_types_file());
}

#[test]
fn the_table_of_protocol_members_is_current() {
    assert_file_is("src/library/index/generated/protocol_members.in", &generator::protocol_members_file());
}

/// The compiler relies on this to leave the protocol unread.
#[test]
fn the_root_class_declares_all_that_its_protocol_does() {
    let headers = Library::headers(Profile::DEFAULT);
    let (protocol, (class, _)) =
        (headers.protocol_image("NSObject").unwrap(), headers.class_image("NSObject").unwrap());
    for (is_class, selector) in protocol.extended_types.keys() {
        assert!(headers.method_type("NSObject", *is_class, selector).is_some(), "{selector}");
    }
    for property in &protocol.required.instance_properties {
        assert!(class.members.instance_properties.iter().any(|own| own.name == property.name), "{property:?}");
    }
}

#[test]
fn the_table_of_function_slots_is_current() {
    assert_file_is("src/library/index/generated/function_slots.in", &generator::function_slots_file());
}

fn assert_file_is(file: &str, text: &str) {
    let path = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join(file);
    if std::env::var_os("OBJCRT_BLESS").is_some() {
        std::fs::write(&path, text).unwrap();
    }
    assert!(std::fs::read_to_string(path).unwrap() == text, "{file} is stale: its first lines say how to rewrite it");
}

/// The names by which the index finds an entry.
fn names_of(entry: &Entry) -> Vec<&'static str> {
    let index = index();
    let functions = index.functions.iter().map(|(name, (entry, _))| (name, entry));
    let classes = index.classes.iter().flat_map(|(name, class)| class.parts.iter().map(move |part| (name, part)));
    let others =
        [index.typedefs, index.constants, index.variables, index.protocols].into_iter().flat_map(|it| it.iter());
    let is_it = |(name, found): (&&'static str, &&Entry)| std::ptr::eq(*found, entry).then_some(*name);
    let names: Vec<_> = functions.chain(classes).chain(others).filter_map(is_it).collect();
    if names.is_empty() { index.tags.iter().filter_map(is_it).collect() } else { names }
}

fn label(method: &MethodEntry) -> String {
    format!("{}{}", if method.is_class_method() { '+' } else { '-' }, method.selector)
}

fn is_private(class: &str) -> bool {
    ["_", "NSConcrete", "NSPlaceholder", "NSTagged", "NSBuiltin"].iter().any(|prefix| class.starts_with(prefix))
}

fn code_list(names: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    names.into_iter().map(|name| format!("`{}`", name.as_ref())).collect::<Vec<_>>().join(" ")
}

/// A line for each class and for each entry that has something to say; the rest share one.
fn page() -> String {
    let mut page = String::from(INTRODUCTION);
    for module in modules() {
        let (mut lines, mut plain) = (IndexMap::<String, (Vec<&str>, Vec<String>)>::new(), IndexSet::new());
        for entry in module.entries {
            let names = names_of(entry);
            let methods = match (&entry.kind, names.first()) {
                (Kind::Class(methods), Some(class)) if !is_private(class) => {
                    let is_here =
                        |known: &&MethodEntry| methods.iter().any(|method| std::ptr::eq(method, known.method));
                    index().classes[class].methods.iter().filter(is_here).map(label).collect()
                }
                _ => Vec::new(),
            };
            if methods.is_empty() && entry.help.is_empty() {
                plain.extend(names);
                continue;
            }
            let line = lines.entry(code_list(names)).or_default();
            line.0.push(entry.help);
            line.1.extend(methods);
        }
        let plain = if plain.is_empty() { String::new() } else { format!("- {}\n", code_list(plain)) };
        write!(page, "\n## {}\n\n{plain}", module.title).unwrap();
        for (names, (help, methods)) in lines {
            let text = format!("{} {}", help.join(" ").trim(), code_list(methods));
            writeln!(page, "- {names}: {}", text.trim()).unwrap();
        }
    }
    page
}
