//! Gives each fuzz target the project's own scripts and programs, mutated a word at a time.
//!
//! `OBJCRT_MUTANTS=FIRST..LAST` tries other seeds.

use std::ops::Range;

use fastrand::Rng;
use unicode_segmentation::UnicodeSegmentation;

const PLACES: [&str; 4] = ["scripts", "tests/scripts", "tests/programs", "tests/conformance"];
const ODDITIES: [&str; 10] = ["nil", "0", "-1", "0x7fffffffffffffff", "(id)8", "self", "__weak", "*", "&", "@\"é\""];

fn originals() -> Vec<String> {
    let root = glob::Pattern::escape(env!("CARGO_MANIFEST_DIR"));
    let files = PLACES.into_iter().flat_map(|place| glob::glob(&format!("{root}/{place}/**/*")).unwrap().flatten());
    let sources = files.filter(|file| file.extension().is_some_and(|it| it == "m" || it == "objcrt"));
    sources.map(|file| std::fs::read_to_string(file).unwrap()).collect()
}

fn mutant(rng: &mut Rng, originals: &[String]) -> String {
    let mut words: Vec<&str> = rng.choice(originals).unwrap().split_word_bounds().collect();
    let donor: Vec<&str> = rng.choice(originals).unwrap().split_inclusive('\n').collect();
    let is_word = |word: &str| word.starts_with(char::is_alphanumeric);
    for _ in 0..rng.usize(1..4) {
        let at = rng.usize(..words.len());
        let name = (at..words.len()).find(|&at| is_word(words[at])).unwrap_or(at);
        let line = (at..words.len()).find(|&at| words[at] == "\n").map_or(at, |end| end + 1);
        match rng.u8(..8) {
            0 => words[at] = "",
            1 | 2 => words[name] = rng.choice(ODDITIES).unwrap(),
            3 => words.insert(line, rng.choice(&donor).unwrap()),
            _ => words[name] = words[rng.usize(..=name)..].iter().find(|word| is_word(word)).unwrap_or(&""),
        }
    }
    words.concat()
}

fn seeds() -> Range<u64> {
    let Ok(range) = std::env::var("OBJCRT_MUTANTS") else { return 0..200 };
    range.split_once("..").map(|(first, last)| first.parse().unwrap()..last.parse().unwrap()).unwrap()
}

#[track_caller]
fn assert_passes(target: fn(&str), input_from: impl Fn(&mut Rng) -> String) {
    let inputs = seeds().map(|seed| (seed, input_from(&mut Rng::with_seed(seed))));
    let failures: Vec<_> = inputs.filter(|(_, input)| std::panic::catch_unwind(|| target(input)).is_err()).collect();
    assert!(failures.is_empty(), "{failures:#?}");
}

#[test]
fn mutants_are_read_soundly() {
    let originals = originals();
    assert_passes(super::syntax, |rng| mutant(rng, &originals));
}

#[test]
fn mutants_are_repaired_soundly() {
    let originals = originals();
    assert_passes(super::paste, |rng| mutant(rng, &originals));
}

#[test]
fn mutants_run_stop_and_go_back_soundly() {
    let originals = originals();
    assert_passes(super::session, |rng| {
        let choices: String = (0..8).map(|_| rng.char('\0'..='\x7f')).collect();
        format!("{}\x0c{choices}", mutant(rng, &originals))
    });
}

#[test]
fn the_readers_of_encodings_agree() {
    const PIECES: [&str; 14] =
        ["v16@0:8", "i", "d", "@?", "@\"A\"", "^", "r", "[3", "]", "{P=", "}", "(?=qc)", "b3", "{R=\"x\"@\"y\"f}"];
    assert_passes(super::encoding, |rng| (0..rng.usize(..6)).map(|_| *rng.choice(&PIECES).unwrap()).collect());
}
