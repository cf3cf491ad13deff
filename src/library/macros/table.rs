//! Makes a table of macros from the lists in which they are written, while objcrt is compiled.

use crate::name_map::NameMap;

/// What follows each name in its `#define`.
pub type MacroTable<const ROOM: usize> = NameMap<&'static str, ROOM>;

/// A definition, and the names of the macros that have it, with spaces between them.
type Alike = (&'static str, &'static str);

/// Each line of `written` is a `#define` without that word. Of two definitions of a name, the later one stands.
pub const fn table_of<const ROOM: usize>(mut written: &[&[&'static str]], mut alike: &[&[Alike]]) -> MacroTable<ROOM> {
    let mut table = NameMap::new();
    while let [lines, later @ ..] = written {
        add_written(&mut table, lines);
        written = later;
    }
    while let [groups, later @ ..] = alike {
        add_alike(&mut table, groups);
        alike = later;
    }
    table
}

const fn add_written<const ROOM: usize>(table: &mut MacroTable<ROOM>, mut lines: &[&'static str]) {
    while let [line, later @ ..] = lines {
        let (name, definition) = split_after_name(line);
        table.insert(name, definition);
        lines = later;
    }
}

const fn add_alike<const ROOM: usize>(table: &mut MacroTable<ROOM>, mut groups: &[Alike]) {
    while let [(definition, names), later @ ..] = groups {
        let mut names = *names;
        while !names.is_empty() {
            let (name, rest) = split_after_name(names);
            table.insert(name, definition);
            names = rest.trim_ascii_start();
        }
        groups = later;
    }
}

const fn split_after_name(text: &str) -> (&str, &str) {
    let mut rest = text.as_bytes();
    while let [b'A'..=b'Z' | b'_' | b'a'..=b'z' | b'0'..=b'9', later @ ..] = rest {
        rest = later;
    }
    text.split_at(text.len() - rest.len())
}
