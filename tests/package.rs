//! The published package holds every file that a build reads, and none of the tests or the playground.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// The files of the checkout that `cargo package` would take.
fn packaged() -> BTreeSet<PathBuf> {
    let arguments = ["package", "--list", "--allow-dirty", "--offline"];
    let run = Command::new(env!("CARGO")).args(arguments).current_dir(ROOT).output().unwrap();
    assert!(run.status.success(), "{}", String::from_utf8_lossy(&run.stderr));
    String::from_utf8(run.stdout)
        .unwrap()
        .lines()
        .filter_map(|name| Path::new(ROOT).join(name).canonicalize().ok())
        .collect()
}

/// What a source file embeds. Where a macro builds the name, that is each file in the folder that the name starts with.
fn embedded_by(source: &Path) -> Vec<PathBuf> {
    let text = fs::read_to_string(source).unwrap();
    let calls = ["include!(", "include_str!(", "include_bytes!("].into_iter().flat_map(|call| text.split(call).skip(1));
    let named = calls.map(|rest| source.with_file_name(rest.split('"').nth(1).unwrap()).canonicalize().unwrap());
    let files_at = |path: PathBuf| match fs::read_dir(&path) {
        Ok(folder) => folder.map(|entry| entry.unwrap().path()).collect(),
        Err(_) => vec![path],
    };
    named.flat_map(files_at).collect()
}

#[test]
fn the_package_has_what_a_build_reads_and_no_bulk() {
    let (packaged, root) = (packaged(), Path::new(ROOT).canonicalize().unwrap());
    let sources = packaged.iter().filter(|file| file.extension().is_some_and(|extension| extension == "rs"));
    let embedded: BTreeSet<PathBuf> = sources.flat_map(|source| embedded_by(source)).collect();
    for file in ["scripts/lessons/isa.objcrt", "src/library/xctest/framework/XCTest.m", "src/render/handout/page.js"] {
        assert!(embedded.contains(&root.join(file)), "{file}");
    }
    assert_eq!(embedded.difference(&packaged).next(), None);
    let is_bulk = |file: &&PathBuf| ["tests", "src/web", "target"].iter().any(|it| file.starts_with(root.join(it)));
    assert_eq!(packaged.iter().find(is_bulk), None);
}
