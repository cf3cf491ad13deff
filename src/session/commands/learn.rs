//! `learn`, and the lessons of `scripts/lessons`, built in in the order that they are best taken.
//!
//! The session only lists and finds them. A lesson waits for keys, so the command line gives it.

use super::{concepts, rest, words};
use crate::did_you_mean::nearest;
use crate::session::state::{Recorder, Stop};
use crate::session::{Session, Source, teach};
use crate::syntax::Diagnostic;
use crate::syntax::ast::Command;
use crate::text::Locale;

const TRANSLATOR: &str = "///\n/// > 本课的中文由模型从英文翻译而来，代码和断言与英文版相同。\n";

pub struct Lesson {
    pub name: &'static str,
    /// With its narration in every language.
    text: &'static str,
}

macro_rules! lessons {
    ($($name:literal),* $(,)?) => {
        &[$(Lesson { name: $name, text: include_str!(concat!("../../../scripts/lessons/", $name, ".objcrt")) }),*]
    };
}

pub const LESSONS: &[Lesson] = lessons![
    "isa",
    "realization",
    "members",
    "cache",
    "categories",
    "associations",
    "dealloc",
    "weak",
    "blocks",
    "swizzling",
    "forwarding",
    "kvo",
    "myths",
    "atomic",
    "queues",
    "runloops",
    "timers",
];

/// By its name, by its number from 1, or by an idea that it teaches.
pub fn find(wanted: &str) -> Option<&'static Lesson> {
    let by_number = || LESSONS.get(wanted.parse::<usize>().ok()?.checked_sub(1)?);
    let named = |name: &str| LESSONS.iter().find(|lesson| lesson.name.eq_ignore_ascii_case(name));
    named(wanted).or_else(by_number).or_else(|| named(concepts::find(wanted)?.lesson?))
}

impl Lesson {
    /// Its first heading.
    pub fn title(&self, locale: Locale) -> &'static str {
        let heading = |line: &'static str| line.strip_prefix(locale.pick("/// # ", "//zh # "));
        self.text.lines().find_map(heading).unwrap_or(self.name)
    }

    /// A script with the narration of one language. A translation says below its title that a model made it.
    pub fn source(&self, locale: Locale) -> Source {
        let whole = Source::new(format!("{}.objcrt", self.name), self.text.replace("\r\n", "\n"));
        let text = teach::without_translations(&teach::translated(&whole, locale).text);
        let title = format!("/// # {}\n", self.title(locale));
        Source::new(whole.name, text.replacen(&title, &(title.clone() + locale.pick("", TRANSLATOR)), 1))
    }
}

/// `command` is what starts one: `learn`, or `objcrt learn`.
pub fn list(command: &str, locale: Locale) -> String {
    let width = LESSONS.iter().map(|lesson| lesson.name.len()).max().unwrap_or_default();
    let row =
        |(lesson, number): (&Lesson, usize)| format!("{number:>3}  {:width$}  {}\n", lesson.name, lesson.title(locale));
    let rows: String = LESSONS.iter().zip(1..).map(row).collect();
    let first = LESSONS[0].name;
    locale.pick(
        format!("Lessons, of about five minutes each:\n\n{rows}\nStart one by name or number: {command} {first}\n"),
        format!("课程，每课约五分钟（中文由模型翻译）：\n\n{rows}\n按名字或编号开始：{command} {first}\n"),
    )
}

/// What to try after asking for a lesson that does not exist.
pub fn advice(wanted: &str, command: &str) -> String {
    if wanted.contains('.') {
        return format!("for a lesson in a file, run `objcrt learn {wanted}`");
    }
    let ideas = concepts::CONCEPTS.iter().flat_map(|concept| concept.names.iter().copied());
    let near = nearest(wanted, LESSONS.iter().map(|lesson| lesson.name).chain(ideas)).and_then(find);
    near.map_or_else(|| format!("`{command}` lists them"), |lesson| format!("did you mean `{}`?", lesson.name))
}

/// The prompt takes `learn LESSON` for itself, so one that arrives here is in a script or a paste.
pub(super) fn learn(_: &mut Session, command: &Command, recorder: &mut Recorder<'_>) -> Result<(), Stop> {
    if command.operands.is_empty() {
        recorder.say(&list("learn", Locale::English));
        return Ok(());
    }
    let (wanted, span) = (words(command).join(" "), rest(command)?);
    Err(match find(&wanted) {
        Some(Lesson { name, .. }) => {
            Diagnostic::error(span, format!("type `learn {name}` alone at the prompt, or run `objcrt learn {name}`"))
        }
        None => Diagnostic::error(span, format!("there is no lesson `{wanted}`")).with_help(advice(&wanted, "learn")),
    }
    .into())
}
