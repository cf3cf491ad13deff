//! Each of the project's scripts must fail its test once one expectation is falsified or damaged.
//!
//! `OBJCRT_FALSIFY=SEED` chooses other expectations and other damage.

use std::path::Path;

use fastrand::Rng;
use walkdir::WalkDir;

use super::Folder;
use super::runner::json_lines;

const PLACES: [&str; 2] = ["scripts", "tests/scripts"];
const DAMAGED_COMMANDS: [&str; 6] = ["Expect", "EXPECT", "expcet", "expects", "expect:", "xpect"];
/// `?` stands for the marker's own sign.
const DAMAGED_MARKERS: [&str; 6] = ["// ?", "///?", "//  ?", "/?", "//\u{a0}?", "／／?"];

fn negated(condition: &str) -> String {
    match condition.split_once(' ').unwrap_or((condition, "")) {
        ("not" | "no", rest) => rest.into(),
        ("leaks", "") => "no leaks".into(),
        ("freed" | "alive" | "cached", rest) if !rest.starts_with('=') => format!("not {condition}"),
        _ => format!("!(\n  {condition}\n)"),
    }
}

/// `None` for a line that is no expectation. An `expect` that is announced to fail may fail alike when negated.
fn mutated(rng: &mut Rng, line: &str, next_line: &str) -> Option<String> {
    let is_falsified = rng.bool();
    if let Some(condition) = line.strip_prefix("expect ").filter(|_| !next_line.starts_with("//!")) {
        return Some(match is_falsified {
            true => format!("expect {}", negated(condition)),
            false => format!("{} {condition}", rng.choice(DAMAGED_COMMANDS)?),
        });
    }
    let (sign, text) = line.strip_prefix("//")?.split_at_checked(1).filter(|(sign, _)| ">!~".contains(sign))?;
    Some(match is_falsified {
        true => format!("//{sign} never said"),
        false => rng.choice(DAMAGED_MARKERS)?.replace('?', sign) + text,
    })
}

/// The script with one line changed, and that line. Conditionals are left alone, as they may be for other profiles.
fn mutant(rng: &mut Rng, script: &str) -> Option<(String, String)> {
    let mut lines: Vec<&str> = script.lines().collect();
    let (mut candidates, mut depth) = (Vec::new(), 0);
    for (index, line) in lines.iter().enumerate() {
        depth += i32::from(line.starts_with("#if")) - i32::from(line.starts_with("#endif"));
        let changed = mutated(rng, line, lines.get(index + 1).unwrap_or(&""));
        candidates.extend(changed.filter(|_| depth == 0).map(|changed| (index, changed)));
    }
    let (index, changed) = rng.choice(candidates)?;
    lines[index] = &changed;
    Some((lines.join("\n"), format!("line {}: {changed}", index + 1)))
}

#[test]
fn no_falsified_script_passes() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let seed = std::env::var("OBJCRT_FALSIFY").map_or(12, |seed| seed.parse().unwrap());
    let (folder, mut rng, mut mutants) = (Folder::with(&[]), Rng::with_seed(seed), Vec::new());
    let entries = PLACES.into_iter().flat_map(|place| WalkDir::new(root.join(place)).sort_by_file_name());
    for file in entries.map(|entry| entry.unwrap().into_path()).filter(|path| path.is_file()) {
        // The originals are copied too, for the scripts that load them.
        let name = file.strip_prefix(root).unwrap().to_str().unwrap().replace('\\', "/");
        folder.write(&name, &std::fs::read(&file).unwrap());
        let Some(stem) = name.strip_suffix(".objcrt") else { continue };
        if let Some((script, change)) = mutant(&mut rng, &String::from_utf8_lossy(&std::fs::read(&file).unwrap())) {
            let name = format!("{stem}.mutant.objcrt");
            folder.write(&name, script.as_bytes());
            mutants.push((name, change));
        }
    }
    let results = json_lines(&folder.run(&["test", "--filter", ".mutant.", "--format", "json"]));
    let has_failed = |name: &str| results.iter().any(|it| it["file"] == name && it["status"] == "failed");
    let survivors: Vec<_> = mutants.iter().filter(|(name, _)| !has_failed(name)).collect();
    assert!(mutants.len() > 200 && survivors.is_empty(), "of {}: {survivors:#?}", mutants.len());
}
