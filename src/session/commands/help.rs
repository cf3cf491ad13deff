//! `help`: one screen of commands, or one topic with an example that runs.

use indexmap::IndexSet;

use super::concepts::{self, CONCEPTS, Concept};
use super::table::{self, Row};
use super::{rest, words};
use crate::did_you_mean::nearest;
use crate::library::entry::{Entry, Kind};
use crate::library::index::index;
use crate::runtime::Profile;
use crate::session::Session;
use crate::session::state::{Recorder, Stop};
use crate::syntax::ast::Command;
use crate::syntax::{Diagnostic, long_form};

const WIDTH: usize = 79;
const MAX_SUGGESTIONS: usize = 5;
/// What an example may take for granted. Each line is shown only if the example needs it.
const SET_UP: [(&str, &str); 2] =
    [("User", "class User { @property (copy) NSString *name; }"), ("u", "u = [User new]")];

const OVERVIEW: &str = "\
Type Objective-C, or paste it from a post. An expression with no `;` is printed.
  class User { @property int age; }         an @interface and @implementation
  category User (Add) { @property id tag; } properties backed by associations
  u = [User new]                            a variable
  send u setAge:3                           a message, as is [u setAge:3]
  assoc set u KEY VALUE [POLICY]            and assoc get, assoc remove
See inside
  isa u       the class and metaclass chain   cache u     the method cache
  assoc u     the association table           dealloc u   free it, step by step
";

const INTRODUCED: [&str; 6] = ["send", "learn", "isa", "cache", "assoc", "dealloc"];

const STOPPING: &str =
    "Stop inside\n  b watchpoint step next finish continue back reverse-continue kill\n  frame up down thread\n";

const CLOSING: &str = "\
help TOPIC explains a command, an idea, a function or a type. learn has lessons.
  help cache  help kvo  help retain cycle  help class_addMethod  help NSString
Tab completes, Ctrl-R searches history, Ctrl-C pauses an input, Ctrl-D leaves.
";

/// What `help` says of a command or of a form of the language.
#[derive(Clone, Copy)]
struct Page {
    word: &'static str,
    usage: &'static str,
    help: &'static str,
    example: &'static str,
}

const fn form(word: &'static str, usage: &'static str, help: &'static str, example: &'static str) -> Page {
    Page { word, usage, help, example }
}

fn pages() -> impl Iterator<Item = Page> {
    table::rows().map(|row| form(row.word, row.usage, row.help, row.example)).chain(FORMS.iter().copied())
}

/// Forms of the language: those that read like commands, and the words that no library entry declares.
const FORMS: &[Page] = &[
    form(
        "class",
        "class NAME [: SUPER] [<PROTOCOLS>] [{ MEMBERS }]",
        "An @interface and its @implementation in one. Members are ivars, @property lines and methods. SUPER is \
         NSObject unless given.",
        "class Dog { @property int age; - (void)bark { NSLog(@\"woof\"); } }\n[[Dog new] bark]",
    ),
    form(
        "category",
        "category CLASS [(NAME)] { MEMBERS }",
        "A category. A @property with no written accessors gets ones that are backed by an association.",
        "category User (Tag) { @property (copy) NSString *tag; }\nu.tag = @\"new\"\nassoc u",
    ),
    form(
        "id",
        "id",
        "A pointer to any object. Its first word is the isa, which leads to its class.",
        "id thing = [NSObject new];\nbytes thing",
    ),
    form(
        "Class",
        "Class",
        "A pointer to a class, which is itself an object: an instance of its metaclass.",
        "Class kind = [NSObject class];\nisa kind",
    ),
    form(
        "SEL",
        "SEL | @selector(NAME)",
        "A method's name, kept once for the whole process, so two are equal if their addresses are. It has no types \
         and belongs to no class.",
        "@selector(init) == sel_registerName(\"init\")",
    ),
    form(
        "self",
        "self | super | _cmd",
        "Every method is given its receiver as self and its selector as _cmd. A message to super goes to self too, but \
         the search starts in the superclass. Outside a method, self is a scratch instance of the class last defined.",
        "class Dog\ntrace [super description]",
    ),
    form(
        "@property",
        "@property (ATTRIBUTES) TYPE NAME;",
        "Declares a getter and a setter. A class also gets the ivar _NAME and the accessors that it does not write; a \
         category gets neither. On its own, the line joins the class last defined.",
        "class Dog\n@property (nonatomic, copy) NSString *name;\nlower -[Dog setName:]",
    ),
];

impl Session {
    pub(super) fn help(&mut self, command: &Command, recorder: &mut Recorder<'_>) -> Result<(), Stop> {
        let text = match words(command)[..] {
            [] => overview(),
            ref topic => {
                let topic = match topic {
                    ["struct", topic] | [topic @ "assoc", _] => topic.to_string(),
                    words => words.join(" "),
                };
                let span = rest(command)?;
                explain(topic.trim_end_matches("()"), self.profile()).ok_or_else(|| unknown_topic(&topic, span))?
            }
        };
        recorder.say(&text);
        Ok(())
    }
}

pub fn topics() -> impl Iterator<Item = &'static str> {
    pages()
        .map(|command| command.word)
        .chain(CONCEPTS.iter().map(|it| it.names[0]))
        .chain(index().names())
        .chain(index().tags.keys().copied())
}

fn unknown_topic(topic: &str, span: crate::syntax::Span) -> Diagnostic {
    // Without its ending, so that `swizzle` finds `swizzling`.
    let lower = topic.to_lowercase();
    let stem = lower.trim_start_matches('@').trim_end_matches("ing").trim_end_matches(['e', 's']);
    let mentions = |text: &str| text.to_lowercase().contains(stem);
    let by_name = topics().filter(|name| mentions(name));
    let commands = pages().filter(|command| mentions(command.help)).map(|command| command.word);
    let library = index().names().filter(|name| index().entry(name).is_some_and(|entry| mentions(entry.help)));
    let related: IndexSet<&str> =
        nearest(topic, topics()).into_iter().chain(commands).chain(by_name).chain(library).collect();
    let related: Vec<&str> = related.into_iter().take(MAX_SUGGESTIONS).collect();
    let help =
        if related.is_empty() { "`help` lists the commands".into() } else { format!("try {}", related.join(", ")) };
    Diagnostic::error(span, format!("there is no help on `{topic}`")).with_help(help)
}

fn overview() -> String {
    let list = |commands: &[Row]| {
        let others =
            commands.iter().map(|command| command.word).filter(|word| !INTRODUCED.contains(word) && *word != "exit");
        wrap(&others.collect::<Vec<_>>().join(" "), "  ")
    };
    let (views, actions) = (list(table::VIEWS), list(table::ACTIONS));
    format!("{OVERVIEW}More views\n{views}Run, check and keep\n{actions}{STOPPING}\n{CLOSING}")
}

fn explain(topic: &str, profile: &Profile) -> Option<String> {
    let topic = match topic {
        "@selector" => "SEL",
        "super" | "_cmd" => "self",
        "b" | "break" | "tbreak" | "br" | "s" | "si" | "n" | "c" | "rc" | "v" | "f" => long_form(topic)?,
        other => other,
    };
    let commands = pages().filter(|command| command.word == topic);
    let pages: Vec<String> = commands.map(|it| page(&it.usage.replace(" | ", "\n"), it.help, it.example)).collect();
    let concept = concepts::find(topic);
    if !pages.is_empty() {
        return Some(pages.join("\n") + &concept.map(lesson_line).unwrap_or_default());
    }
    if let Some(entry) = index().entry(topic) {
        return Some(library_page(topic, entry, profile));
    }
    let concept = concept.map(|it| page(it.names[0], it.help, it.example) + &lesson_line(it));
    // A selector such as `copy` is an idea too. One that many classes have would push the idea off the screen.
    let methods = method_page(topic).filter(|methods| concept.is_none() || methods.lines().count() <= MAX_SUGGESTIONS);
    [concept, methods].into_iter().flatten().reduce(|concept, methods| format!("{concept}\n{methods}"))
}

fn lesson_line(concept: &Concept) -> String {
    concept.lesson.map(|lesson| format!("Lesson: learn {lesson}\n")).unwrap_or_default()
}

fn library_page(name: &str, entry: &Entry, profile: &Profile) -> String {
    let Some(class) = index().classes.get(name).filter(|_| matches!(entry.kind, Kind::Class(_))) else {
        return page(&one_member_a_line(entry.text(profile)), entry.help, entry.example);
    };
    let selectors =
        class.methods.iter().map(|it| format!("{}{}", if it.is_class_method() { '+' } else { '-' }, it.selector));
    let head = entry.declaration.split(['{', '\n']).next().unwrap_or_default();
    page(head, entry.help, entry.example) + "Methods:\n" + &wrap(&selectors.collect::<Vec<_>>().join(" "), "  ")
}

/// For a struct or an enum. The library keeps each on one line.
fn one_member_a_line(declaration: &str) -> String {
    let parts = declaration.split_once('{').and_then(|(head, rest)| Some((head, rest.rsplit_once('}')?)));
    let Some((head, (body, tail))) = parts.filter(|_| declaration.len() > WIDTH) else { return declaration.into() };
    let members = body.split_inclusive(if body.contains(';') { ';' } else { ',' }).map(str::trim);
    let members: String = members.filter(|member| !member.is_empty()).map(|member| format!("    {member}\n")).collect();
    format!("{head}{{\n{members}}}{tail}")
}

fn method_page(selector: &str) -> Option<String> {
    let mut classes = index().selectors.get(selector)?.clone();
    classes.dedup();
    let declarations = |class: &&'static str| {
        let methods = index().classes.get(class).into_iter().flat_map(|entry| &entry.methods);
        let named = methods.filter(|method| method.selector == selector);
        named.map(|method| format!("{class}: {}\n", method.method.declaration)).collect::<String>()
    };
    Some(classes.iter().map(declarations).collect())
}

fn page(usage: &str, help: &str, example: &str) -> String {
    let example: String = runnable(example).lines().map(|line| format!("  {line}\n")).collect();
    format!("{}\n{}{}{example}", usage.trim(), wrap(help, "  "), if example.is_empty() { "" } else { "Example:\n" })
}

/// The example, after whatever it uses and does not define.
fn runnable(example: &str) -> String {
    let uses = |name: &str| example.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word == name);
    let defines_class = example.contains("class User") || example.contains("@interface User :");
    let needed = match (defines_class, uses(SET_UP[0].0), uses(SET_UP[1].0) && !example.contains("u = ")) {
        (false, _, true) => 2,
        (false, true, false) => 1,
        _ => 0,
    };
    SET_UP[..needed].iter().map(|(_, line)| *line).chain([example]).collect::<Vec<_>>().join("\n")
}

fn wrap(text: &str, indent: &str) -> String {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split_whitespace() {
        match lines.last_mut().filter(|line| line.chars().count() + 1 + word.chars().count() <= WIDTH) {
            Some(line) => line.extend([" ", word]),
            None => lines.push(format!("{indent}{word}")),
        }
    }
    lines.into_iter().map(|line| line + "\n").collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::session::Options;

    #[test]
    fn the_overview_fits_one_screen_and_names_every_command() {
        let overview = overview();
        assert!(overview.lines().count() <= 22 && overview.lines().all(|line| line.len() <= 80), "{overview}");
        let named: Vec<&str> = overview.split_whitespace().collect();
        assert!(
            table::rows()
                .all(|command| ["exit", "breakpoint"].contains(&command.word) || named.contains(&command.word))
        );
    }

    #[test]
    fn every_lesson_that_a_concept_names_exists() {
        let lessons = crate::session::learn::LESSONS;
        assert!(CONCEPTS.iter().filter_map(|it| it.lesson).all(|name| lessons.iter().any(|it| it.name == name)));
    }

    #[test]
    fn every_example_runs() {
        let commands = pages().map(|command| command.example).chain(CONCEPTS.iter().map(|it| it.example));
        let library = index().names().filter_map(|name| index().entry(name)).map(|entry| entry.example);
        let mut failures = Vec::new();
        for example in commands.chain(library).filter(|example| !example.is_empty()) {
            let files = std::sync::Arc::new(crate::files::Memory::default());
            let mut session = Session::new(Options::default().files(files, "/")).unwrap();
            let source = crate::session::Source::new("/example", runnable(example));
            let mut outcomes = Vec::new();
            if session.run_sources(&[source], crate::session::OnError::Stop, &mut outcomes).failed > 0 {
                failures
                    .extend(outcomes.iter().flat_map(|it| it.errors()).map(|error| format!("{example}\n{error}\n")));
            }
        }
        assert!(failures.is_empty(), "{}", failures.join("\n"));
    }
}
