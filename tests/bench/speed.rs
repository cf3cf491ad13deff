//! `cargo bench` prints objcrt's speed, memory and growth on this machine, as Markdown tables.
//!
//! It needs valgrind, GNU `time` and the system's `python3`. Words after `--` choose rows by name, and `growth` chooses
//! all the growth rows.

mod growth;

use std::error::Error;
use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Mutex;
use std::thread;
use std::time::Instant;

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
const SLOW_INPUT: &str = "class Clock { long sum; - (void)tick:(long)i { sum += i; } }
    c = [Clock new]
    for (long i = 0; i < 10000000; i++) [c tick:i];";

type Fallible<T> = Result<T, Box<dyn Error>>;
type Measure = fn() -> Fallible<String>;

/// Each with its name and its work.
const ROWS: [(&str, &str, Measure); 13] = [
    ("start-up", "Start, run a conformance case and exit", start_up),
    ("send", "One turn of a loop that sends a message", || iteration(include_str!("send.m"), "10000000")),
    ("churn", "One short-lived object, with an association and a weak reference", || {
        iteration(include_str!("churn.m"), "2000000")
    }),
    ("send time", "Ten million sends", || against_python("send")),
    ("churn time", "Two million such objects", || against_python("churn")),
    ("churn memory", "The same", || memory("churn.m")),
    ("hold memory", "A million live objects", || memory("hold.m")),
    ("view", "The slowest of nine views, after 500 inputs", slowest_view),
    ("completion", "Completing a selector, after 500 inputs", completion),
    ("undo", "`undo`, after 500 inputs", || input_time(&mut busy_session()?, "undo").map(milliseconds)),
    ("back", "`next` and `back`, at a conditional breakpoint that a million sends have passed", step_back),
    ("slow undo", "`undo` of a short input, after one of ten million sends", || {
        after_slow_input("[c tick:1];", "undo")
    }),
    ("slow back", "`back` in a short input, after one of ten million sends", || {
        after_slow_input("b tick:\n[c tick:1];\nstep --instruction", "back")
    }),
];

fn main() -> Fallible<()> {
    let words: Vec<_> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    if let [first, script] = &words[..]
        && first == growth::PLAY
    {
        return growth::play(Path::new(script));
    }
    let is_chosen = |name: &str| words.is_empty() || words.iter().any(|word| word == name);
    println!("| Row | Work | Result |\n|---|---|---|");
    for (name, work, measure) in ROWS.into_iter().filter(|(name, ..)| is_chosen(name)) {
        println!("| `{name}` | {work} | {} |", measure().unwrap_or_else(|error| not_measured(&*error)));
    }
    println!("\n| Row | n counts | n | At n | At 10n | Ratio |\n|---|---|---|---|---|---|");
    let workloads = growth::workloads().filter(|it| is_chosen("growth") || is_chosen(it.name)).collect();
    growth_rows(workloads).iter().for_each(|row| println!("{row}"));
    Ok(())
}

fn not_measured(error: &dyn Error) -> String {
    format!("not measured: {error}")
}

/// Load does not change a count of instructions, so every core takes a share.
fn growth_rows(workloads: Vec<growth::Workload>) -> Vec<String> {
    let mut rows = vec![String::new(); workloads.len()];
    let waiting = Mutex::new(workloads.iter().zip(&mut rows));
    let next = || waiting.lock().ok()?.next();
    let work = || {
        while let Some((workload, row)) = next() {
            let figures = workload.measure().map_or_else(|error| not_measured(&*error), |it| it.join(" | "));
            *row = format!("| `{}` | {} | {figures} |", workload.name, workload.counted);
        }
    };
    thread::scope(|scope| {
        (0..thread::available_parallelism().map_or(1, usize::from)).for_each(|_| _ = scope.spawn(work))
    });
    rows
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
fn instructions(program: &Path, arguments: &[&str], folder: &Path, must_fail: bool) -> Fallible<u64> {
    let counts = tempfile::NamedTempFile::new()?;
    let destination = format!("--cachegrind-out-file={}", counts.path().display());
    let mut valgrind = Command::new("valgrind");
    valgrind.args(["--tool=cachegrind", "--cache-sim=no", &destination]).arg(program).args(arguments);
    let status = valgrind.current_dir(folder).output()?.status;
    if status.code() != Some(must_fail.into()) {
        return Err(format!("it ended with {status}").into());
    }
    let counts = fs::read_to_string(counts)?;
    Ok(counts.lines().find_map(|line| line.strip_prefix("summary:")).ok_or("no summary")?.trim().parse()?)
}

fn start_up() -> Fallible<String> {
    let millions = instructions(OBJCRT.as_ref(), &[CASE], HERE.as_ref(), false)? as f64 / 1e6;
    Ok(format!("{millions:.2} million instructions"))
}

/// The difference between two runs leaves out all but the loop, whose bound is `full_count` in the source.
fn iteration(source: &str, full_count: &str) -> Fallible<String> {
    const COUNT: u64 = 100_000;
    let folder = TempDir::new()?;
    let run = |count: u64| {
        fs::write(folder.path().join("loop.m"), source.replace(full_count, &count.to_string()))?;
        instructions(OBJCRT.as_ref(), &["loop.m"], folder.path(), false)
    };
    Ok(format!("{} instructions", (run(2 * COUNT)? - run(COUNT)?) / COUNT))
}

fn against_python(name: &str) -> Fallible<String> {
    let (program, twin) = (format!("{name}.m"), format!("{name}.py"));
    if output(OBJCRT, &[&program])? != fs::read_to_string(Path::new(HERE).join(format!("{name}.out")))?.trim() {
        return Err("the output is wrong".into());
    }
    let [ours, theirs] = side_by_side(7, [&[OBJCRT, &program], &[PYTHON, &twin]])?;
    Ok(format!("{ours:.2} s; CPython {theirs:.2} s"))
}

fn memory(file: &str) -> Fallible<String> {
    let report = Command::new("time").args(["-f", "%M", OBJCRT, file]).current_dir(HERE).output()?;
    let kibibytes: u64 = String::from_utf8(report.stderr)?.trim().parse()?;
    Ok(format!("{} MiB", kibibytes / 1024))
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

fn milliseconds(seconds: f64) -> String {
    format!("{:.1} ms", seconds * 1e3)
}

fn slowest_view() -> Fallible<String> {
    let mut session = busy_session()?;
    let times = VIEWS.map(|view| input_time(&mut session, view));
    times.into_iter().try_fold(0.0, |slowest, time| Ok(time?.max(slowest))).map(milliseconds)
}

fn completion() -> Fallible<String> {
    let mut session = busy_session()?;
    let complete = || if session.complete("[u1 ").1.is_empty() { Err("nothing completes".into()) } else { Ok(()) };
    latency(complete).map(milliseconds)
}

/// The breakpoint is passed a million times before its condition holds.
fn step_back() -> Fallible<String> {
    let mut session = Session::new(Options::default())?;
    run(&mut session, "class Clock { long sum; - (void)tick:(long)i {\n sum += i;\n } }\nb tick: if i == 999999")?;
    run(&mut session, "{ Clock *clock = [Clock new]; for (long i = 0; i < 1000000; i++) [clock tick:i]; }")?;
    latency(|| run(&mut session, "next").and_then(|()| run(&mut session, "back"))).map(milliseconds)
}

/// Each run has a session of its own, so that what is timed is the first time that it goes back.
fn after_slow_input(short_inputs: &str, going_back: &str) -> Fallible<String> {
    let time = |_| {
        let mut session = Session::new(Options::default())?;
        SLOW_INPUT.lines().chain(short_inputs.lines()).try_for_each(|input| run(&mut session, input))?;
        seconds(|| run(&mut session, going_back))
    };
    (0..LATENCY_RUNS).map(time).collect::<Fallible<_>>().map(median).map(milliseconds)
}
