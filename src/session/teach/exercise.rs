//! Exercises: starter code, a solution and a goal, set off in a script by `// exercise:` lines.
//!
//! The solution and the goal are live code, so any run of the script checks them. An attempt is marked in a new session,
//! which runs the script up to the exercise, then the attempt, and then the goal. The goal is a text of its own, so
//! nothing in an attempt can delete it, comment it out or redefine its words.

use std::ops::Range;

use super::Played;
use crate::render::narration;
use crate::session::check::{Finding, FindingKind};
use crate::session::script::narration_in;
use crate::session::{Listener, OnError, Options, Report, Session, Source, Status};

const PARTS: [&str; 4] = ["starter", "solution", "goal", "end"];
/// What diagnostics call the learner's code.
const ATTEMPT: &str = "answer.objcrt";

#[derive(Clone, Debug)]
pub struct Exercise {
    /// In the script, from its task to its end.
    pub range: Range<usize>,
    /// Of its `// exercise: starter`, from 1.
    pub line: usize,
    /// Narration: from the last heading above the starter, and then from `Hint:` on.
    pub task: Vec<String>,
    pub hint: Vec<String>,
    pub starter: String,
    pub solution: String,
    pub goal: String,
    /// The script up to the exercise, and the goal on the lines that it has there.
    given: Source,
    placed_goal: Source,
}

pub struct Marking {
    pub passed: bool,
    /// What the goal's markers found wrong. The listener has heard of all other errors.
    pub contradictions: Vec<Report>,
    /// As the attempt and the goal left it.
    pub session: Session,
}

/// One `// exercise:` line.
struct Mark {
    part: &'static str,
    line: usize,
    range: Range<usize>,
}

/// Fails if the parts of one are missing or out of order.
pub fn exercises(source: &Source) -> Result<Vec<Exercise>, Box<Report>> {
    read(source).map_err(|(line, problem)| Report::error(format!("{}:{line}: {problem}", source.name)).into())
}

fn read(source: &Source) -> Result<Vec<Exercise>, (usize, &'static str)> {
    const ORDER: &str = "an exercise needs `// exercise: starter`, then `solution`, then `goal`, and may have an `end`";
    let (text, marks) = (&source.text, marks(&source.text, source.first_line));
    let groups: Vec<&[Mark]> = marks.chunk_by(|_, next| next.part != "starter").collect();
    let part = |range: Range<usize>, first_line| Source { first_line, ..Source::new(&source.name, &text[range]) };
    let exercise = |(at, group): (usize, &&[Mark])| {
        let is_in_order = group.len() <= PARTS.len() && group.iter().zip(PARTS).all(|(mark, part)| mark.part == part);
        let ([starter, solution, goal, end @ ..], true) = (*group, is_in_order) else {
            return Err((group[0].line, ORDER));
        };
        let next = groups.get(at + 1).map_or(text.len(), |next| next[0].range.start);
        let goal_end =
            end.first().map_or_else(|| comments_start(text, next).max(goal.range.end), |end| end.range.start);
        let commented = text[starter.range.end..solution.range.start].lines().map(uncommented);
        let code: Option<Vec<&str>> = commented.collect();
        let code = code.ok_or((starter.line, "each line of the starter code must begin with `//`"))?;
        let start = task_start(text, starter.range.start);
        let mut task = narration_in(&text[start..starter.range.start]);
        Ok(Exercise {
            range: start..end.first().map_or(goal_end, |end| end.range.end),
            line: starter.line,
            hint: task.split_off(task.iter().position(|line| narration::is_hint(line)).unwrap_or(task.len())),
            task,
            starter: code.join("\n").trim().into(),
            solution: text[solution.range.end..goal.range.start].trim().replace('\r', ""),
            goal: text[goal.range.end..goal_end].trim().replace('\r', ""),
            given: part(0..start, source.first_line),
            placed_goal: part(goal.range.end..goal_end, goal.line + 1),
        })
    };
    groups.iter().enumerate().map(exercise).collect()
}

/// Each line with its offset.
fn placed_lines(text: &str) -> impl DoubleEndedIterator<Item = (usize, &str)> {
    text.split_inclusive('\n').map(|line| (line.as_ptr().addr() - text.as_ptr().addr(), line))
}

fn marks(text: &str, first_line: usize) -> Vec<Mark> {
    let mark = |((start, line), number): ((usize, &str), usize)| {
        let words = line.trim().strip_prefix("//")?.trim_start().strip_prefix("exercise")?.strip_prefix([':', '：'])?;
        let part = PARTS.into_iter().find(|part| *part == words.trim())?;
        Some(Mark { part, line: number, range: start..start + line.len() })
    };
    placed_lines(text).zip(first_line..).filter_map(mark).collect()
}

/// The line that would end the script's last exercise, if only the end of the text does.
pub(in crate::session) fn missing_end(text: &str) -> &'static str {
    if marks(text, 1).last().is_some_and(|mark| mark.part == "goal") { "// exercise: end\n" } else { "" }
}

fn uncommented(line: &str) -> Option<&str> {
    let code = line.trim_start().strip_prefix("//").or_else(|| line.trim().is_empty().then_some(""))?;
    Some(code.strip_prefix(' ').unwrap_or(code))
}

/// Where the narration starts that stands between the last input's markers and `end`.
fn comments_start(text: &str, end: usize) -> usize {
    let is_prose = |line: &str| {
        line.trim().is_empty() || ["///", "//zh", "//en"].iter().any(|it| line.trim_start().starts_with(it))
    };
    placed_lines(&text[..end]).rev().take_while(|(_, line)| is_prose(line)).last().map_or(end, |(start, _)| start)
}

fn task_start(text: &str, starter: usize) -> usize {
    let start = comments_start(text, starter);
    let heading = placed_lines(&text[start..starter]).rfind(|(_, line)| line.trim_start().starts_with("/// #"));
    start + heading.map_or(0, |(offset, _)| offset)
}

impl Exercise {
    /// It passes if the attempt runs to its end without an error, and then every line of the goal is borne out.
    pub fn mark(&self, attempt: &str, options: Options, listener: &mut dyn Listener) -> Result<Marking, Box<Report>> {
        let mut session = Session::new(options)?;
        session.is_rehearsal = true;
        session.run_sources(std::slice::from_ref(&self.given), OnError::KeepGoing, &mut ());
        let macros = session.state.engine.macros.clone();
        let tally = session.run_sources(&[Source::new(ATTEMPT, attempt)], OnError::Stop, listener);
        if tally.stopped.is_some() || session.is_stopped() {
            return Ok(Marking { passed: false, contradictions: Vec::new(), session });
        }
        session.state.engine.macros = macros;
        session.start_checking();
        let mut goal = session.open(&self.placed_goal)?;
        while let Some(step) = session.next_step(&mut goal) {
            let played = Played::of(&step, &session.run_step(&step, listener));
            if played.went_wrong || !matches!(played.status, Status::Done | Status::Failed) {
                return Ok(Marking { passed: false, contradictions: played.contradictions, session });
            }
        }
        Ok(Marking { passed: true, contradictions: Vec::new(), session })
    }
}

impl Session {
    /// What is wrong with a script's exercises: each solution must pass, and each starter must fail.
    #[doc(hidden)]
    pub fn check_exercises(&self, source: &Source) -> Vec<Finding> {
        let finding =
            |line, problem: &str| Finding { kind: FindingKind::Unchecked, file: None, line, message: problem.into() };
        let check = |exercise: &Exercise| {
            let passes = |code| exercise.mark(code, self.options.clone(), &mut ()).is_ok_and(|marking| marking.passed);
            let problem = match passes(&exercise.solution) {
                false => "this exercise's solution does not meet its goal",
                true if passes(&exercise.starter) => "this exercise's starter code already meets its goal",
                true if passes("") => "this exercise's goal is met by deleting all the code",
                true => return None,
            };
            Some(finding(exercise.line, problem))
        };
        match read(source) {
            Ok(exercises) => exercises.iter().filter_map(check).collect(),
            Err((line, problem)) => vec![finding(line, problem)],
        }
    }
}
