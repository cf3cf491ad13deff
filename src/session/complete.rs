//! Completion, from the live runtime. Like a view it only looks: nothing is evaluated, loaded or realized.

use super::commands::table::{self, Completion};
use super::engine::Scene;
use super::{Session, commands, profile_names};
use crate::library::index::index;
use crate::library::macros;
use crate::runtime::{Class, Id, Sel};
use crate::syntax::Macros;
use crate::vm::Machine;

const DIRECTIVES: &[&str] = &[
    "autoreleasepool",
    "catch",
    "class",
    "dynamic",
    "encode(",
    "end",
    "finally",
    "implementation",
    "interface",
    "property",
    "protocol",
    "selector(",
    "synchronized",
    "synthesize",
    "throw",
    "try",
];

/// What a message or a dot is aimed at.
#[derive(Clone, Copy)]
enum Receiver<'a> {
    /// The class whose methods apply: for a class object, its metaclass.
    Live(Class),
    /// A class of the library that has not been loaded.
    Unloaded { name: &'a str, is_class: bool },
}

struct Lookout<'a, 'm> {
    machine: &'a Machine<'m>,
    scene: &'a Scene<'a>,
    macros: &'a Macros,
}

impl Session {
    /// Where the last word of `line` starts, and what it might become, in order.
    pub fn complete(&mut self, line: &str) -> (usize, Vec<String>) {
        let before = line.trim_end_matches(is_word_character);
        let word = &line[before.len()..];
        let macros = &self.state.engine.macros.clone();
        let mut found =
            self.state.engine.look(|machine, scene| Lookout { machine, scene, macros }.candidates(before, word));
        found.retain(|it| it.starts_with(word) && (word.starts_with('_') || !it.starts_with(['_', '.'])));
        found.retain(|it| !it.starts_with("objcrt_"));
        found.sort_unstable();
        found.dedup();
        (before.len(), found)
    }
}

impl Lookout<'_, '_> {
    fn candidates(&self, before: &str, word: &str) -> Vec<String> {
        if let Some(target) = before.strip_suffix('.') {
            let getters = self.receiver(last_operand(target)).map(|receiver| self.selectors(receiver));
            return getters.into_iter().flatten().filter(|selector| !selector.contains(':')).collect();
        }
        if before.ends_with("@selector(") {
            let classes = self.machine.rt.classes().into_iter().flat_map(|class| self.own_selectors(class));
            return classes.chain(index().selectors.keys().map(|it| it.to_string())).collect();
        }
        if before.ends_with('@') {
            return owned(DIRECTIVES.iter().copied());
        }
        if let Some(selectors) = self.in_message(before) {
            return selectors;
        }
        let operands: Vec<&str> = before.trim_start().trim_start_matches(':').split_whitespace().collect();
        let is_new_operand = before.is_empty() || before.ends_with([' ', ':']);
        let (words, takes_names) = if is_new_operand { self.in_command(&operands) } else { (Vec::new(), true) };
        let names = self.scene.compiler.names();
        let system_macros = macros::names().filter(|_| !word.is_empty());
        // With nothing typed, the library's thousand names would hide the user's few.
        let names = names.iter().map(|name| &**name).filter(|name| !word.is_empty() || index().entry(name).is_none());
        [
            words,
            owned(
                names.chain(self.macros.names()).chain(system_macros.map(|name| name as &str)).filter(|_| takes_names),
            ),
        ]
        .concat()
    }

    /// The words that can follow `operands`, and whether a name can too.
    fn in_command(&self, operands: &[&str]) -> (Vec<String>, bool) {
        let only = |words: &[&str]| (owned(words.iter().copied()), false);
        let also = |words: &[&str]| (owned(words.iter().copied()), true);
        let Some((word, typed)) = operands.split_first() else {
            return (owned(table::rows().map(|row| row.word).chain(["class", "category"])), true);
        };
        match table::find(word, typed.first().copied()).map_or(Completion::Names, |row| (row.completion)(typed)) {
            Completion::Names => also(&[]),
            Completion::Words(words) => only(words),
            Completion::WordsOrNames(words) => also(words),
            Completion::SelectorsOf(index) => {
                (self.receiver(typed[index]).map(|receiver| self.selectors(receiver)).unwrap_or_default(), false)
            }
            Completion::KeysOf(index) => (self.association_keys(typed[index]), false),
            Completion::Input => self.in_command(typed),
            Completion::ViewsOrOff => {
                let variables = self.scene.compiler.globals().filter(|it| it.in_scope).map(|it| &*it.symbol.name);
                (owned(table::VIEWS.iter().map(|row| row.word).chain(["off"]).chain(variables)), false)
            }
            Completion::HelpTopics => (owned(commands::topics()), false),
            Completion::Lessons => (owned(commands::learn::LESSONS.iter().map(|lesson| lesson.name)), false),
            Completion::Profiles => only(&profile_names()),
        }
    }

    /// After `[receiver `, its selectors; after `[receiver key:value `, the next keyword of those that fit.
    fn in_message(&self, before: &str) -> Option<Vec<String>> {
        let inside = &before[unclosed_bracket(before).filter(|at| before[*at..].starts_with('['))? + 1..];
        let parts = split_outside_brackets(inside);
        let (target, arguments) =
            parts.split_first().filter(|_| inside.ends_with(' ') && !inside.trim_end().ends_with(':'))?;
        let keyword = |part: &&str| part.split_once(':').map(|(word, _)| format!("{word}:"));
        let is_keyword = |word: &String| word.trim_end_matches(':').chars().all(is_word_character);
        let typed: String = arguments.iter().filter_map(keyword).filter(is_keyword).collect();
        let selectors = self.selectors(self.receiver(target)?);
        let next = selectors.iter().filter_map(|selector| selector.strip_prefix(&typed)?.split_inclusive(':').next());
        Some(owned(next)).filter(|next| !next.is_empty())
    }

    fn variable(&self, name: &str) -> Option<Id> {
        super::views::inspector(self.machine, self.scene).object_in(name)
    }

    /// For a variable, a class, `[Class new]` and its kin, a string literal, or a property of any of these.
    fn receiver<'t>(&self, text: &'t str) -> Option<Receiver<'t>> {
        let rt = self.machine.rt;
        if text.starts_with("@\"") {
            return self.instance_of("NSString");
        }
        if let Some(inside) = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
            return match split_outside_brackets(inside)[..] {
                [class, "new" | "alloc"] => self.instance_of(class),
                [target, message, ..] if message.starts_with("init") => self.receiver(target),
                [target, getter] => self.property_of(target, getter),
                _ => None,
            };
        }
        if let Some((target, property)) = text.rsplit_once('.') {
            return self.property_of(target, property);
        }
        match (self.variable(text), rt.find_class(text)) {
            _ if text == "self" => self.instance_of(self.scene.compiler.current_class()?),
            (Some(object), _) => rt.class_of(object).ok().map(Receiver::Live),
            (None, Some(class)) => rt.metaclass(class).ok().map(Receiver::Live),
            (None, None) => {
                index().classes.contains_key(text).then_some(Receiver::Unloaded { name: text, is_class: true })
            }
        }
    }

    fn instance_of<'t>(&self, name: &str) -> Option<Receiver<'t>> {
        let unloaded =
            || index().classes.get_key_value(name).map(|(name, _)| Receiver::Unloaded { name, is_class: false });
        self.machine.rt.find_class(name).map(Receiver::Live).or_else(unloaded)
    }

    /// By its declared type, since only a message could tell what it holds.
    fn property_of<'t>(&self, target: &str, name: &str) -> Option<Receiver<'t>> {
        let Receiver::Live(class) = self.receiver(target)? else { return None };
        let property = self.machine.rt.find_property(class, name).ok()??;
        self.instance_of(property.attributes.strip_prefix("T@\"")?.split(['"', '<']).next()?)
    }

    fn selectors(&self, receiver: Receiver<'_>) -> Vec<String> {
        match receiver {
            Receiver::Live(class) => {
                let ancestry = self.machine.rt.ancestry(class).unwrap_or_default();
                ancestry.into_iter().flat_map(|class| self.own_selectors(class)).collect()
            }
            Receiver::Unloaded { name, is_class } => {
                let classes = std::iter::successors(index().classes.get(name), |class| {
                    let head = class.parts.first()?.declaration.split(['{', '\n']).next()?;
                    index().classes.get(head.rsplit_once(" : ")?.1.split([' ', '<']).next()?)
                });
                let methods = classes.flat_map(|class| &class.methods).filter(|it| it.is_class_method() == is_class);
                methods.map(|method| method.selector.into()).collect()
            }
        }
    }

    fn own_selectors(&self, class: Class) -> Vec<String> {
        let rt = self.machine.rt;
        let methods = rt.method_lists(class).unwrap_or_default().into_iter().flat_map(|list| list.methods);
        methods.map(|method| rt.selector_name(method.selector)).collect()
    }

    /// Those that a bare word can name.
    fn association_keys(&self, owner: &str) -> Vec<String> {
        let rt = self.machine.rt;
        let owner = self.variable(owner).or_else(|| rt.find_class(owner).map(Id::from));
        let keys =
            owner.and_then(|owner| rt.associations_of(owner)).into_iter().flatten().map(|association| association.key);
        keys.filter(|key| rt.is_selector(Sel(*key))).map(|key| rt.selector_name(Sel(key))).collect()
    }
}

fn owned<'a>(words: impl Iterator<Item = &'a str>) -> Vec<String> {
    words.map(String::from).collect()
}

fn is_word_character(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '$')
}

/// Each character outside string literals, with where it is and how many brackets are open before it.
fn depths(text: &str) -> impl Iterator<Item = (usize, char, isize)> {
    let (mut depth, mut is_quoted, mut previous) = (0, false, ' ');
    text.char_indices().filter_map(move |(at, c)| {
        is_quoted ^= c == '"' && std::mem::replace(&mut previous, c) != '\\';
        previous = c;
        let before = depth;
        if !is_quoted {
            depth += isize::from(matches!(c, '(' | '[' | '{')) - isize::from(matches!(c, ')' | ']' | '}'));
        }
        (!is_quoted).then_some((at, c, before))
    })
}

fn unclosed_bracket(text: &str) -> Option<usize> {
    let mut open = Vec::new();
    for (at, c, _) in depths(text) {
        match c {
            '(' | '[' | '{' => open.push(at),
            ')' | ']' | '}' => drop(open.pop()),
            _ => {}
        }
    }
    open.pop()
}

fn split_outside_brackets(text: &str) -> Vec<&str> {
    let spaces = depths(text).filter(|(_, c, depth)| *c == ' ' && *depth == 0).map(|(at, ..)| at);
    let mut start = 0;
    let parts = spaces.chain([text.len()]).map(|end| text[std::mem::replace(&mut start, end)..end].trim());
    parts.filter(|part| !part.is_empty()).collect()
}

/// The expression that ends `text`: `u.friend` in `NSLog(@"%@", u.friend`.
fn last_operand(text: &str) -> &str {
    let inside = &text[unclosed_bracket(text).map_or(0, |at| at + 1)..];
    let is_break = |c: char| !is_word_character(c) && !matches!(c, '.' | '[' | '@' | '"');
    let breaks = depths(inside).filter(|(_, c, depth)| *depth == 0 && is_break(*c));
    &inside[breaks.last().map_or(0, |(at, c, _)| at + c.len_utf8())..]
}

#[cfg(test)]
mod tests {
    use crate::session::{Options, Session};

    fn session() -> Session {
        let mut session = Session::new(Options::default()).unwrap();
        let outcomes = session.run(
            "class User { @property (copy) NSString *name; - (void)moveX:(int)x y:(int)y {} + (void)census {} }\n\
             class Admin : User { - (void)banish {} }\n\
             id someone = [Admin new];\n\
             assoc set someone badge @1\n\
             int twice(int n) { return 2 * n; }",
        );
        assert!(outcomes.iter().all(|outcome| outcome.succeeded()));
        session
    }

    #[test]
    fn completes_from_what_is_alive() {
        let mut session = session();
        for (line, expected) in [
            ("deall", "dealloc"),
            ("isa Adm", "Admin"),
            ("po some", "someone"),
            ("1 + twi", "twice"),
            ("objc_setAssoc", "objc_setAssociatedObject"),
            ("[someone ban", "banish"),
            ("NSLog(@\"[%@\", [someone mov", "moveX:"),
            ("[someone moveX:twice(1) ", "y:"),
            ("[User cen", "census"),
            ("[[Admin alloc] ban", "banish"),
            ("x = someone.na", "name"),
            ("someone.name.uppercaseS", "uppercaseString"),
            ("[NSMutableArray arrayWithCap", "arrayWithCapacity:"),
            ("assoc get someone ", "badge"),
            ("watch cach", "cache"),
            ("@selector(bani", "banish"),
            ("@implem", "implementation"),
        ] {
            assert_eq!(session.complete(line).1, [expected], "after `{line}`");
        }
        assert!(session.complete("[User ban").1.iter().all(|word| word != "banish"));
    }

    #[test]
    fn self_is_an_instance_of_the_class_last_defined() {
        let mut session = session();
        session.enter("class Bell { - (void)ringTwice {} }", crate::session::Reading::Typed, &mut ());
        assert_eq!(session.complete("[self ring").1, ["ringTwice"]);
    }

    #[test]
    fn completing_changes_nothing() {
        let mut session = session();
        let views = |session: &mut Session| -> String {
            session.run("cache someone\nclasses --all\nobjects").iter().map(|outcome| outcome.output()).collect()
        };
        let before = views(&mut session);
        let line = "[[someone.name 名:\"é\\\"\"] ) } @selector(x [NSArray a";
        (0..=line.len()).filter_map(|end| line.get(..end)).for_each(|start| drop(session.complete(start)));
        assert_eq!(views(&mut session), before);
    }
}
