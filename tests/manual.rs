//! The manual's links lead somewhere, and its counts are those of the cases. `tests/scripts.rs` runs its examples.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use pulldown_cmark::{Event, Options, Parser, Tag};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn read(page: impl AsRef<Path>) -> String {
    fs::read_to_string(Path::new(ROOT).join(page)).unwrap()
}

fn files_in(folder: &str) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(Path::new(ROOT).join(folder)).unwrap().map(|entry| entry.unwrap().path())
}

fn pages_in(folder: &str) -> impl Iterator<Item = PathBuf> + use<> {
    files_in(folder).filter(|file| file.extension().is_some_and(|extension| extension == "md"))
}

fn links(page: &str) -> Vec<String> {
    let target = |event| match event {
        Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => Some(dest_url.into_string()),
        _ => None,
    };
    Parser::new_ext(page, Options::ENABLE_TABLES).filter_map(target).collect()
}

/// The names that GitHub gives a page's headings.
fn anchors(page: &str) -> Vec<String> {
    let events = Parser::new(page).into_offset_iter();
    let headings = events.filter(|(event, _)| matches!(event, Event::Start(Tag::Heading { .. })));
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
    };
    headings.map(|(_, range)| anchor(&page[range])).collect()
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    for page in pages_in(".").chain(pages_in("docs")) {
        for link in links(&read(&page)).iter().filter(|link| !link.contains("://")) {
            let (name, anchor) = link.split_once('#').unwrap_or((link, ""));
            let file = if name.is_empty() { page.clone() } else { page.with_file_name(name) };
            let resolves = file.exists() && (anchor.is_empty() || anchors(&read(&file)).iter().any(|it| it == anchor));
            assert!(resolves, "{link} in {}", page.display());
        }
    }
}

#[test]
fn the_readme_lists_every_page() {
    let listed = links(&read("README.md"));
    for page in pages_in("docs") {
        assert!(listed.contains(&format!("docs/{}", page.file_name().unwrap().display())), "{}", page.display());
    }
}

#[test]
fn the_counts_of_conformance_cases_are_true() {
    let (fidelity, mut total) = (read("docs/fidelity.md"), 0);
    let suites = files_in("tests/conformance").map(|folder| folder.file_name().unwrap().display().to_string());
    // The false passes test the runner, and say nothing of Apple's runtime.
    for suite in suites.filter(|suite| suite != "false-passes") {
        let files = files_in(&format!("tests/conformance/{suite}"));
        let count = files.map(|file| file.file_prefix().unwrap().to_owned()).collect::<BTreeSet<_>>().len();
        let row = fidelity.lines().find(|line| line.starts_with(&format!("| `{suite}` |")));
        assert!(row.is_some_and(|row| row.ends_with(&format!("| {count} of {count} |"))), "{suite} has {count}");
        total += count;
    }
    assert!(read("README.md").contains(&format!("All {total} conformance cases")), "there are {total}");
}
