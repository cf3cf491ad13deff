//! The project's own scripts, programs and documents, each a named test that goes through `objcrt test`.

use std::fs;
use std::path::Path;
use std::process::{Command, ExitCode};

use libtest_mimic::{Arguments, Failed, Trial};
use walkdir::{DirEntry, WalkDir};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const PLACES: [&str; 9] = [
    "README.md",
    "README.zh-CN.md",
    "docs",
    "scripts",
    "tests/scripts",
    "tests/programs",
    "tests/posts",
    "tests/conformance",
    "tests/released/checked",
];
const RECORDED_PER_PROFILE: [&str; 2] = ["tests/conformance/runtime", "tests/conformance/generated"];
const RECORDED_ON_951: &str = "tests/conformance/corners";
/// Scripts that check nothing, or something false, in a way that is easy to miss.
const MUST_FAIL: &str = "tests/conformance/false-passes";
/// `objcrt explore` must fail each program here whose name ends in `-race`, and pass the others.
const EXPLORED: &str = "tests/conformance/races";
/// It races on purpose, which `objcrt test` would not pass, so it is only run.
const RACES_ON_PURPOSE: &str = "tests/conformance/threads/loop-until-workers-count-up.m";
/// Each script here is also saved, with views after it, and the saved test must pass.
const SAVED: [&str; 2] = ["scripts/", "tests/scripts/"];

fn main() -> ExitCode {
    let walk = |place| WalkDir::new(Path::new(ROOT).join(place)).sort_by_file_name();
    // A place that cannot be searched is kept, and so becomes a test that fails and says why.
    let files = PLACES.into_iter().flat_map(walk).filter_map(|entry| match entry {
        Ok(entry) => holds_tests(entry.path()).then(|| entry.into_path()),
        Err(error) => error.path().map(Path::to_owned),
    });
    let trial = |file: &Path| {
        let name = file.strip_prefix(ROOT).unwrap().to_str().unwrap().replace('\\', "/");
        Trial::test(name.clone(), move || check(&name))
    };
    let mut trials: Vec<Trial> = files.map(|file| trial(&file)).collect();
    let is_saved = |name: &String| name.ends_with(".objcrt") && SAVED.iter().any(|place| name.starts_with(place));
    let saved: Vec<String> = trials.iter().map(|trial| trial.name().to_owned()).filter(is_saved).collect();
    trials.extend(saved.into_iter().map(|name| Trial::test(format!("saved {name}"), move || check_saved(&name))));
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn check_saved(file: &str) -> Result<(), Failed> {
    let folder = tempfile::tempdir()?;
    let objcrt =
        |arguments: &[&str]| Command::new(env!("CARGO_BIN_EXE_objcrt")).args(arguments).current_dir(&folder).output();
    let views = ":objects\n:bt\n:assoc\n:leaks\n:cache NSObject\n:save deep/saved";
    let saving = objcrt(&["--keep-going", &format!("{ROOT}/{file}"), "-e", views])?;
    let run = objcrt(&["test", "deep/saved.objcrt"])?;
    let said = [saving.stderr, run.stdout, run.stderr].concat();
    if run.status.success() { Ok(()) } else { Err(String::from_utf8_lossy(&said).into()) }
}

fn holds_tests(file: &Path) -> bool {
    match file.extension().and_then(|extension| extension.to_str()) {
        Some("objcrt") => true,
        Some("m") if file.parent().is_some_and(|folder| folder.ends_with(EXPLORED)) => true,
        Some("m") => ["out", "err"].iter().any(|extension| file.with_extension(extension).exists()),
        Some("md") if file.with_extension("out").exists() => true,
        Some("md") => fs::read_to_string(file).unwrap().lines().any(|line| line.trim_start().starts_with("```objcrt")),
        None => file.is_dir() && file.with_extension("out").exists(),
        _ => false,
    }
}

/// With an `.out` beside it, a script or a post is a paste as people find it, and a folder is one program of several
/// files. Each is run as it stands.
fn check_run(file: &Path, profile: Option<&str>) -> Result<(), Failed> {
    let sources = WalkDir::new(file).sort_by_file_name().into_iter().flatten().map(DirEntry::into_path);
    let sources = sources.filter(|source| source.is_file());
    let run = Command::new(env!("CARGO_BIN_EXE_objcrt")).arg("run").args(sources).args(profile).output()?;
    let [printed, said] = [&run.stdout, &run.stderr].map(|stream| String::from_utf8_lossy(stream));
    let error = fs::read_to_string(file.with_extension("err")).ok();
    let is_right = run.stdout == fs::read(file.with_extension("out"))?
        && run.status.code() == Some(error.is_some().into())
        && error.is_none_or(|error| said.contains(error.trim()));
    if is_right { Ok(()) } else { Err(format!("{printed}{said}").into()) }
}

fn check_explored(file: &str) -> Result<(), Failed> {
    let run =
        Command::new(env!("CARGO_BIN_EXE_objcrt")).args(["explore", "--runs=40", file]).current_dir(ROOT).output()?;
    let is_explored = run.stdout.starts_with(b"40 schedules");
    if is_explored && run.status.code() == Some(file.ends_with("-race.m").into()) {
        Ok(())
    } else {
        Err(String::from_utf8_lossy(&[run.stdout, run.stderr].concat()).into())
    }
}

fn check(file: &str) -> Result<(), Failed> {
    if file.starts_with(EXPLORED) {
        return check_explored(file);
    }
    if file.starts_with(RECORDED_ON_951) {
        return ["--profile=951-arm64", "--profile=951-x86_64"].into_iter().try_for_each(|it| check_in(file, Some(it)));
    }
    check_in(file, RECORDED_PER_PROFILE.iter().any(|suite| file.starts_with(suite)).then_some("--profile=all"))
}

fn check_in(file: &str, profile: Option<&str>) -> Result<(), Failed> {
    let path = Path::new(ROOT).join(file);
    if (!file.ends_with(".m") || file == RACES_ON_PURPOSE) && path.with_extension("out").exists() {
        return check_run(&path, profile);
    }
    let run =
        Command::new(env!("CARGO_BIN_EXE_objcrt")).args(["test", file]).args(profile).current_dir(ROOT).output()?;
    let wanted = i32::from(file.starts_with(MUST_FAIL));
    if run.status.code() == Some(wanted) {
        Ok(())
    } else {
        Err(String::from_utf8_lossy(&[run.stdout, run.stderr].concat()).into())
    }
}
