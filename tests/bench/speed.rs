//! `cargo bench` prints each of objcrt's speed and memory targets beside what this machine measures.
//!
//! It needs valgrind, GNU `time` and the system's `python3`. Words after `--` choose rows by name.

use std::error::Error;
use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use comfy_table::Table;
use objcrt::{Options, Session};
use tempfile::TempDir;

const OBJCRT: &str = env!("CARGO_BIN_EXE_objcrt");
const HERE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/bench");
const CASE: &str = "../conformance/runtime/assoc-category-property.m";
/// The system's own build is optimized, and has no version manager's wrapper to add its time.
const PYTHON: &str = "/usr/bin/python3";

const LATENCY_RUNS: usize = 5;
const VIEWS: [&str; 9] =
    ["isa u1", "cache u1", "assoc", "dump User0", "owners u1", "leaks", "classes", "objects", "graph owners"];
const QUEUE: &str = "a = [NSMutableArray new]
    for (int i = 0; i < COUNT; i++) { [a insertObject:@(i) atIndex:0]; [a containsObject:@(i)]; }";
const SCAN: &str = r#"s = [NSMutableString new]
    for (int i = 0; i < COUNT; i++) { [s appendString:@"12, "]; [s hasSuffix:@" "]; }
    scanner = [NSScanner scannerWithString:s]
    while ([scanner scanInt:NULL]) [scanner scanString:@"," intoString:NULL];"#;

type Fallible<T> = Result<T, Box<dyn Error>>;
/// What was measured, the figure that the target is about, and the target.
type Row = [String; 3];
type Measure = fn() -> Fallible<Row>;

const ROWS: [(&str, Measure); 17] = [
    ("start-up", start_up),
    ("send", || iteration(include_str!("send.m"), "10000000", 320)),
    ("churn", || iteration(include_str!("churn.m"), "2000000", 5_300)),
    ("send time", || against_python("send")),
    ("churn time", || against_python("churn")),
    ("churn memory", || memory("churn.m", 64)),
    ("hold memory", || memory("hold.m", 245)),
    ("hold", || scaling("m", 1_000_000, |count| include_str!("hold.m").replace("1000000", &count.to_string()))),
    ("classes", || scaling("objcrt", 5_000, classes)),
    ("inputs", || scaling("objcrt", 10_000, |count| (0..count).map(ordinary_input).collect())),
    ("leaks", || scaling("objcrt", 100_000, leaks)),
    ("queue", || scaling("objcrt", 200_000, |count| QUEUE.replace("COUNT", &count.to_string()))),
    ("scan", || scaling("objcrt", 100_000, |count| SCAN.replace("COUNT", &count.to_string()))),
    ("view", slowest_view),
    ("completion", completion),
    ("undo", || Ok(delay("undo", input_time(&mut busy_session()?, "undo")?))),
    ("back", step_back),
];

fn main() {
    let chosen: Vec<_> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let mut table = Table::new();
    table.set_header(["work", "measured", "result", "target"]);
    for (name, measure) in ROWS.into_iter().filter(|(name, _)| chosen.is_empty() || chosen.iter().any(|it| it == name))
    {
        let row = measure().unwrap_or_else(|error| [format!("not measured: {error}"), String::new(), String::new()]);
        table.add_row(std::iter::once(name.to_owned()).chain(row));
    }
    println!("{table}");
}

fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}

fn seconds(run: impl FnOnce() -> Fallible<()>) -> Fallible<f64> {
    let start = Instant::now();
    run().map(|()| start.elapsed().as_secs_f64())
}

/// The median times of two commands. They take turns, so that both meet the same load.
fn side_by_side(runs: usize, commands: [&[&str]; 2]) -> Fallible<[f64; 2]> {
    let mut times = [Vec::new(), Vec::new()];
    for turn in 0..2 * runs {
        let command = commands[turn % 2];
        times[turn % 2].push(seconds(|| {
            let status =
                Command::new(command[0]).args(&command[1..]).current_dir(HERE).stdout(Stdio::null()).status()?;
            if status.success() { Ok(()) } else { Err(format!("{} failed", command[0]).into()) }
        })?);
    }
    Ok(times.map(median))
}

fn output(program: &str, arguments: &[&str]) -> Fallible<String> {
    Ok(String::from_utf8(Command::new(program).args(arguments).current_dir(HERE).output()?.stdout)?.trim().into())
}

/// What a whole run of the program takes. Unlike a time, it does not change with the machine's load.
fn instructions(program: &str) -> Fallible<u64> {
    let folder = TempDir::new()?;
    let counts = folder.path().join("counts");
    let destination = format!("--cachegrind-out-file={}", counts.display());
    output("valgrind", &["--tool=cachegrind", "--cache-sim=no", &destination, OBJCRT, program])?;
    let counts = fs::read_to_string(counts)?;
    Ok(counts.lines().find_map(|line| line.strip_prefix("summary:")).ok_or("no summary")?.trim().parse()?)
}

fn start_up() -> Fallible<Row> {
    let millions = instructions(CASE)? as f64 / 1e6;
    Ok(["instructions".into(), format!("{millions:.2} million"), "at most 5.3 million".into()])
}

/// The difference between two runs leaves out all but the loop, whose bound is `full_count` in the source.
fn iteration(source: &str, full_count: &str, target: u64) -> Fallible<Row> {
    const COUNT: u64 = 100_000;
    let folder = TempDir::new()?;
    let run = |count: u64| {
        let path = folder.path().join("loop.m");
        fs::write(&path, source.replace(full_count, &count.to_string()))?;
        instructions(&path.display().to_string())
    };
    let each = (run(2 * COUNT)? - run(COUNT)?) / COUNT;
    Ok(["instructions an iteration".into(), each.to_string(), format!("at most {target}")])
}

fn against_python(name: &str) -> Fallible<Row> {
    let (program, twin) = (format!("{name}.m"), format!("{name}.py"));
    if output(OBJCRT, &[&program])? != fs::read_to_string(Path::new(HERE).join(format!("{name}.out")))?.trim() {
        return Err("the output is wrong".into());
    }
    let [ours, theirs] = side_by_side(7, [&[OBJCRT, &program], &[PYTHON, &twin]])?;
    Ok([format!("{ours:.2} s; CPython {theirs:.2} s"), format!("{:.2} of CPython", ours / theirs), String::new()])
}

fn memory(file: &str, target: u64) -> Fallible<Row> {
    let report = Command::new("time").args(["-f", "%M", OBJCRT, file]).current_dir(HERE).output()?;
    let kibibytes: u64 = String::from_utf8(report.stderr)?.trim().parse()?;
    Ok(["peak resident".into(), format!("{} MiB", kibibytes / 1024), format!("under {target}")])
}

fn scaling(extension: &str, size: usize, program: fn(usize) -> String) -> Fallible<Row> {
    let folder = TempDir::new()?;
    let write = |count: usize| {
        let path = folder.path().join(format!("{count}.{extension}"));
        fs::write(&path, program(count)).map(|()| path.display().to_string())
    };
    let [small, large] = side_by_side(7, [&[OBJCRT, &write(size / 10)?], &[OBJCRT, &write(size)?]])?;
    let measured = format!("{}: {small:.3} s; {size}: {large:.3} s", size / 10);
    Ok([measured, format!("{:.1} times", large / small), "at most 13".into()])
}

fn classes(count: usize) -> String {
    let methods: String = (0..20).map(|index| format!("  - (int)method{index} {{ return {index}; }}\n")).collect();
    (0..count).map(|index| format!("class Class{index} {{\n{methods}}}\n[[Class{index} new] method7];\n")).collect()
}

/// Five inputs make a class, an object, a property, an association and a string.
fn ordinary_input(index: usize) -> String {
    let (class, object) = (index - index % 5, index - index % 5 + 1);
    match index % 5 {
        0 => format!("class User{class} {{ @property (copy) NSString *name; - (int)age {{ return {index}; }} }}\n"),
        1 => format!("u{object} = [User{class} new]\n"),
        2 => format!("u{object}.name = [NSString stringWithFormat:@\"user number %d\", [u{object} age]]\n"),
        3 => format!("assoc set u{object} badge [NSObject new] retain\n"),
        _ => format!("[u{object} name]\n"),
    }
}

fn leaks(count: usize) -> String {
    let pair = "Node *a = [Node new], *b = [Node new]; a.next = b; b.next = a;";
    format!("class Node {{ @property Node *next; }}\nfor (int i = 0; i < {count}; i += 2) {{ {pair} }}\nleaks\n")
}

/// A session that still has 500 inputs after each run of `undo`.
fn busy_session() -> Fallible<Session> {
    let mut session = Session::new(Options::default())?;
    (0..500 + LATENCY_RUNS).try_for_each(|index| run(&mut session, &ordinary_input(index)))?;
    Ok(session)
}

fn run(session: &mut Session, input: &str) -> Fallible<()> {
    if session.run(input).iter().all(objcrt::Outcome::succeeded) {
        Ok(())
    } else {
        Err(format!("`{input}` failed").into())
    }
}

fn latency(mut act: impl FnMut() -> Fallible<()>) -> Fallible<f64> {
    (0..LATENCY_RUNS).map(|_| seconds(&mut act)).collect::<Fallible<_>>().map(median)
}

fn input_time(session: &mut Session, input: &str) -> Fallible<f64> {
    latency(|| run(session, input))
}

fn delay(input: &str, time: f64) -> Row {
    [format!("`{input}` after 500 inputs"), format!("{:.1} ms", time * 1e3), "under 50".into()]
}

fn slowest_view() -> Fallible<Row> {
    let (mut session, mut slowest) = (busy_session()?, ("", 0.0));
    for view in VIEWS {
        let time = input_time(&mut session, view)?;
        slowest = if time > slowest.1 { (view, time) } else { slowest };
    }
    Ok(delay(slowest.0, slowest.1))
}

fn completion() -> Fallible<Row> {
    let (mut session, line) = (busy_session()?, "[u1 ");
    let time = latency(|| if session.complete(line).1.is_empty() { Err("nothing completes".into()) } else { Ok(()) })?;
    Ok(delay(line, time))
}

/// The breakpoint is passed a million times before its condition holds.
fn step_back() -> Fallible<Row> {
    let mut session = Session::new(Options::default())?;
    run(&mut session, "class Clock { long sum; - (void)tick:(long)i {\n sum += i;\n } }\nb tick: if i == 999999")?;
    run(&mut session, "{ Clock *clock = [Clock new]; for (long i = 0; i < 1000000; i++) [clock tick:i]; }")?;
    let time = latency(|| run(&mut session, "next").and_then(|()| run(&mut session, "back")))?;
    Ok(["`next` and `back` after a million sends".into(), format!("{:.0} ms", time * 1e3), String::new()])
}
