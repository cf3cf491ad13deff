//! Turns a printed line into the pattern that expects it, in any folder and under later releases.

use std::collections::BTreeSet;
use std::path::Path;

use crate::runtime::is_in_address_space;
use crate::session::expected::{ANY_LINES, ANY_TEXT, NO_OUTPUT};
use crate::syntax::SourceMap;

pub struct Generalizer<'a> {
    /// The paths of sources that the output mentions, as `__FILE__` does, longest first.
    paths: Vec<&'a str>,
}

impl<'a> Generalizer<'a> {
    pub fn new(sources: &'a SourceMap, output: &str) -> Self {
        let paths: BTreeSet<&str> = sources.names().filter(|name| Path::new(name).extension().is_some()).collect();
        let mut paths: Vec<&str> = paths.into_iter().filter(|path| output.contains(path)).collect();
        paths.sort_by_key(|path| std::cmp::Reverse(path.len()));
        Self { paths }
    }

    pub fn pattern(&self, line: &str) -> String {
        // Control characters cannot stand in a comment.
        let pattern =
            without_addresses(&self.without_folders(line)).replace(|c: char| c.is_control() && c != '\t', ANY_TEXT);
        match pattern.trim_end() {
            reserved @ (ANY_LINES | NO_OUTPUT) => format!("{reserved}{ANY_TEXT}"),
            // A last backslash would join the next line to the comment.
            spliced if spliced.ends_with('\\') => format!("{spliced}{ANY_TEXT}"),
            pattern => pattern.into(),
        }
    }

    /// The folder in a source's path depends on where objcrt was started.
    fn without_folders(&self, mut line: &str) -> String {
        let mut pattern = String::new();
        while let Some(next) = line.chars().next() {
            let starts_word = !pattern.ends_with(char::is_alphanumeric);
            let path = self.paths.iter().find(|path| starts_word && line.starts_with(**path));
            let (taken, rest) = line.split_at(path.map_or(next.len_utf8(), |path| path.len()));
            match path.and_then(|path| Path::new(path).file_name()?.to_str()) {
                Some(name) if name != taken || !is_place_in_a_view(rest) => pattern.extend([ANY_TEXT, name]),
                _ => pattern += taken,
            }
            line = rest;
        }
        pattern
    }
}

/// A view gives a place as ``name:12 `code` ``, and never with its folder.
fn is_place_in_a_view(after_name: &str) -> bool {
    after_name.strip_prefix(':').is_some_and(|it| it.trim_start_matches(|c: char| c.is_ascii_digit()).starts_with(" `"))
}

/// Addresses may change between releases. A mask or any other number stays.
fn without_addresses(line: &str) -> String {
    let mut pieces = line.split("0x");
    let mut pattern = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let rest = piece.trim_start_matches(|c: char| c.is_ascii_hexdigit());
        let word = u64::from_str_radix(&piece[..piece.len() - rest.len()], 16);
        pattern.extend(if word.is_ok_and(holds_an_address) { [ANY_TEXT, rest] } else { ["0x", piece] });
    }
    pattern
}

/// A cache keeps its mask above 48 bits of address, and a packed isa, whose low bit is set, keeps flags above 36.
fn holds_an_address(word: u64) -> bool {
    let low_bits = |count: u32| word & ((1 << count) - 1);
    is_in_address_space(low_bits(48)) || (word & 1 == 1 && is_in_address_space(low_bits(36) & !7))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_addresses_become_wildcards() {
        assert_eq!(
            without_addresses("0x600000100010 0x104000040 0x011d800104000041 mask 0x3"),
            "[..] [..] [..] mask 0x3"
        );
        for number in ["0x0000000ffffffff8", "0x00007ffffffffff8", "0x001d800000000001", "0x100000000", "0x1ffffffff"] {
            assert_eq!(without_addresses(number), number);
        }
    }
}
