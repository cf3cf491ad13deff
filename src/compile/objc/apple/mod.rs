//! The names in Apple's frameworks, whether or not the library models what they name.
//!
//! With them, a gap in objcrt can be told from a mistake in the program. The tables hold no behaviour and no values.
//! Each is sorted text that is searched where it lies, so nothing is set up before its first use.
//!
//! | Table | A row |
//! |---|---|
//! | `classes.txt` | A line: the name, `:Superclass`, each `<Protocol`, and each `-selector` and `+selector` |
//! | `protocols.txt` | The same, with no superclass |
//! | `types.txt` | A line: the name and the type that it stands for, with `@` for the name if that does not come last |
//! | `symbols.txt` | A word: a function, a constant, a type with no row above, `struct.tag`, or `header.Name` |
//!
//! A rare class or protocol has `?` in place of its selectors.

use std::cmp::Ordering;

const CLASSES: &str = include_str!("classes.txt");
const PROTOCOLS: &str = include_str!("protocols.txt");
const TYPES: &str = include_str!("types.txt");
const SYMBOLS: &str = include_str!("symbols.txt");

/// A class or a protocol.
#[derive(Clone, Copy)]
pub struct Container {
    table: &'static str,
    /// Where its line starts in the table.
    start: usize,
    line: &'static str,
}

/// A method that a class has.
#[derive(Clone, Copy)]
pub struct Method {
    /// Where its word starts in the table of classes, which is all that [`Method::at`] needs.
    pub position: usize,
    pub is_class: bool,
    pub selector: &'static str,
}

pub fn class(name: &str) -> Option<Container> {
    container(CLASSES, name)
}

pub fn protocol(name: &str) -> Option<Container> {
    container(PROTOCOLS, name)
}

pub fn is_type(name: &str) -> bool {
    find_row(TYPES, name, line_start).is_some()
}

/// The `typedef` of this name.
pub fn type_declaration(name: &str) -> Option<String> {
    let (_, ty) = line_at(TYPES, find_row(TYPES, name, line_start)?).split_once(' ')?;
    Some(if ty.contains('@') { format!("typedef {};", ty.replace('@', name)) } else { format!("typedef {ty} {name};") })
}

/// Whether it is a function, a constant, or a type whose layout is not known.
pub fn is_symbol(name: &str) -> bool {
    find_row(SYMBOLS, name, word_start).is_some()
}

pub fn is_struct(tag: &str) -> bool {
    is_symbol(&format!("struct.{tag}"))
}

/// Whether it is a header of the system's, or in a framework or folder of the system's, with names that no table has.
pub fn is_partly_known_header(path: &str) -> bool {
    is_symbol(&format!("header.{}", path.split('/').next().unwrap_or_default()))
}

/// The methods that Apple's headers declare on NSObject for other classes to implement.
pub fn informal_protocols() -> Option<Container> {
    protocol("(informal)")
}

/// Whether any class or protocol has a method of this name.
pub fn is_selector(selector: &str) -> bool {
    [CLASSES, PROTOCOLS].iter().any(|table| methods_named(table, selector).next().is_some())
}

impl Container {
    pub fn name(self) -> &'static str {
        first_word(self.line)
    }

    pub fn superclass(self) -> Option<&'static str> {
        self.line.split(' ').nth(1)?.strip_prefix(':')
    }

    pub fn protocols(self) -> impl Iterator<Item = &'static str> {
        let heading = self.line.split(' ').take_while(|word| !word.starts_with(['-', '+']));
        heading.filter_map(|word| word.strip_prefix('<'))
    }

    pub fn lists_methods(self) -> bool {
        !self.line.ends_with('?')
    }

    /// One of its own methods, not an inherited one.
    pub fn method(self, is_class: bool, selector: &str) -> Option<Method> {
        let mut found = methods_named(self.line, selector).map(|start| method_in(self.table, self.start + start));
        found.find(|method| method.is_class == is_class)
    }

    /// Its place among the rows of its table.
    pub fn number(self) -> usize {
        self.table[..self.start].bytes().filter(|&byte| byte == b'\n').count()
    }

    /// `<NSCopying, NSCoding>`, or nothing.
    pub fn protocol_list(self) -> String {
        let protocols: Vec<_> = self.protocols().collect();
        if protocols.is_empty() { String::new() } else { format!("<{}>", protocols.join(", ")) }
    }
}

impl Method {
    /// The method at this position, with the name of its class.
    pub fn at(position: usize) -> (&'static str, Self) {
        (first_word(&CLASSES[line_start(&CLASSES[..position])..]), method_in(CLASSES, position))
    }

    /// Its place among the words of the table, which no other method shares.
    pub fn number(self) -> usize {
        CLASSES[..self.position].bytes().filter(u8::is_ascii_whitespace).count()
    }
}

fn container(table: &'static str, name: &str) -> Option<Container> {
    // The parser asks about every name, and one that starts in lower case sorts after the last row.
    if compare_first_word(&table[line_start(table.trim_ascii_end())..], name).is_lt() {
        return None;
    }
    find_row(table, name, line_start).map(|start| Container { table, start, line: line_at(table, start) })
}

fn method_in(table: &'static str, position: usize) -> Method {
    let (sign, selector) = first_word(&table[position..]).split_at(1);
    Method { position, is_class: sign == "+", selector }
}

/// Where each word starts that is a sign and then `selector`.
fn methods_named(text: &str, selector: &str) -> impl Iterator<Item = usize> {
    let starts = text.match_indices(selector).map(|(start, _)| start);
    let is_whole = move |start: &usize| text[..*start].ends_with(['-', '+']) && first_word(&text[*start..]) == selector;
    starts.filter(is_whole).map(|start| start - 1)
}

/// Where the row whose first word is `name` starts. `row_start` finds the start of the row that its text ends in.
fn find_row(table: &str, name: &str, row_start: fn(&str) -> usize) -> Option<usize> {
    let (mut low, mut high) = (0, table.len());
    while low < high {
        let middle = low.midpoint(high);
        let start = row_start(&table[..middle]);
        match compare_first_word(&table[start..], name) {
            Ordering::Equal => return Some(start),
            Ordering::Less => low = middle + 1,
            Ordering::Greater => high = start,
        }
    }
    None
}

/// Reads no further than the first byte that differs.
fn compare_first_word(row: &str, name: &str) -> Ordering {
    row.bytes().take_while(|byte| !byte.is_ascii_whitespace()).cmp(name.bytes())
}

/// A class's line can have thousands of bytes, which `rfind` searches far more slowly.
fn line_start(before: &str) -> usize {
    memchr::memrchr(b'\n', before.as_bytes()).map_or(0, |newline| newline + 1)
}

fn word_start(before: &str) -> usize {
    before.bytes().rposition(|byte| byte.is_ascii_whitespace()).map_or(0, |space| space + 1)
}

fn line_at(table: &str, start: usize) -> &str {
    table[start..].lines().next().unwrap_or_default()
}

fn first_word(text: &str) -> &str {
    text.split_ascii_whitespace().next().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::library::Library;
    use crate::runtime::Profile;

    #[test]
    fn every_row_is_found_by_its_name() {
        for table in [CLASSES, PROTOCOLS, TYPES] {
            for line in table.lines() {
                let found = find_row(table, first_word(line), line_start).map(|start| line_at(table, start));
                assert_eq!(found, Some(line));
            }
        }
        assert!(SYMBOLS.split_ascii_whitespace().all(is_symbol));
        assert!(["", "NSUUI", "NSUUIDs", "名", "NSUUID :NSObject"].iter().all(|name| class(name).is_none()));
    }

    #[test]
    fn a_selector_is_found_only_whole_and_on_its_own_side() {
        let uuid = class("NSUUID").unwrap();
        assert!(uuid.method(true, "UUID").is_some() && uuid.method(false, "UUID").is_none());
        assert!(["String", "getUUIDBytes", ""].iter().all(|part| uuid.method(false, part).is_none()));
        let (class, method) = Method::at(uuid.method(false, "UUIDString").unwrap().position);
        assert_eq!((class, method.selector), ("NSUUID", "UUIDString"));
    }

    #[test]
    fn every_class_protocol_and_type_compiles() {
        let headers = Library::headers(Profile::DEFAULT);
        let names = |table: &'static str| table.lines().map(first_word);
        names(CLASSES).for_each(|name| assert!(headers.class_image(name).is_ok(), "{name}"));
        names(PROTOCOLS).skip(1).for_each(|name| assert!(headers.protocol_image(name).is_ok(), "{name}"));
        names(TYPES).for_each(|name| assert!(headers.declares(name), "{name}"));
    }
}
