//! Answers a guess at a verb or a view with the form that was meant, in place of the C parser's complaint.
//!
//! Only an input that has been rejected is looked at, so no rule here can change what valid input means.

use super::send::is_word;
use super::table;
use crate::compile::Compiler;
use crate::did_you_mean::nearest;
use crate::report::Kind;
use crate::runtime::Runtime;
use crate::session::Report;
use crate::session::state::State;
use crate::syntax::{Diagnostic, Highlight, Span, highlight};

/// Nobody types a longer guess.
const MAX_LINE: usize = 400;

const SEND_WORDS: &str = "call msg message invoke perform tell ask run exec dispatch sendmsg msgsend send";
const NEW_WORDS: &str = "new alloc create make init instantiate instance object obj";
const FREE_WORDS: &str = "release free delete del destroy kill drop dispose deallocate deinit remove rm";
const CLASS_WORDS: &str = "class defclass interface subclass define def newclass";
const CATEGORY_WORDS: &str = "category extend extension cat";
const ASSOC_WORDS: &str = "assoc assocs associate associated association associations attach";
const SHOW_WORDS: &str = "show list ls view draw dump get display inspect info describe";

/// Other names for a command: those of other tools, and the singular or plural.
const SYNONYMS: [(&str, &str); 17] = [
    ("isa", "chain hierarchy metaclass meta superclass super type typeof classof"),
    ("cache", "caches buckets methodcache"),
    ("methods", "method selectors dir"),
    ("props", "prop property properties"),
    ("ivars", "ivar fields members"),
    ("objects", "heap instances"),
    ("owners", "owner retaincount refcount rc refs why"),
    ("leaks", "leak cycle cycles"),
    ("vars", "variables locals ls list env"),
    ("dump", "show inspect info describe view"),
    ("help", "man doc docs commands usage h"),
    ("learn", "lesson lessons tutorial tour"),
    ("reset", "clear restart"),
    ("quit", "q bye"),
    ("po", "echo log println"),
    ("bt", "backtrace stack where"),
    ("bytes", "memory layout hexdump"),
];

fn is_among(word: &str, words: &str) -> bool {
    words.split(' ').any(|known| known.eq_ignore_ascii_case(word))
}

/// Puts a correction, if there is one, in place of the first error of the input at `span`.
pub fn correct(state: &mut State, span: Span, error: &mut Report) {
    let text = state.engine.sources.text(span);
    // A word by itself may as well be a slip for a variable, which the compiler has looked for.
    let is_lone_word =
        is_word(text) && text != "category" && SYNONYMS.iter().all(|(_, others)| !is_among(text, others));
    if !matches!(error.kind, Kind::Error | Kind::Unmodelled) || (is_lone_word && error.help.is_some()) {
        return;
    }
    match correction(state, span) {
        Some(correction) => {
            *error = state.report(&correction);
            // The correction is the whole answer, and a quotation of the guess would only bury it.
            error.place.iter_mut().for_each(|place| (place.excerpt, place.range) = Default::default());
        }
        None if is_lone_word => error.help = Some("`help` lists the commands".into()),
        None => {}
    }
}

/// Whether an unfinished input can never be finished, so that a prompt should answer it and not wait.
pub fn is_hopeless(state: &mut State, span: Span) -> bool {
    let text = state.engine.sources.text(span).trim_end();
    let may_go_on = text.contains(['\n', '{', '['])
        || text.ends_with([',', '('])
        || text.matches('(').count() != text.matches(')').count();
    // A category's brace may come on the next line.
    let awaits_brace = text.starts_with("category") && text.ends_with(')');
    !may_go_on && !awaits_brace && correction(state, span).is_some()
}

pub fn correction(state: &mut State, span: Span) -> Option<Diagnostic> {
    let text = state.engine.sources.text(span);
    let line = text.lines().next()?.trim_end().to_string();
    let is_whole = line.len() == text.trim_end().len();
    if line.len() > MAX_LINE {
        return None;
    }
    let advice = state.engine.look(|machine, scene| {
        let guess = Guess::new(&line, scene.compiler, machine.rt);
        guess.class().or_else(|| guess.category()).or_else(|| is_whole.then(|| guess.of_one_line())?)
    })?;
    Some(Diagnostic::error(Span { end: span.start + line.len() as u32, ..span }, advice))
}

/// `Class Fox` is valid, but is seldom meant as the variable that it declares.
pub fn remark(text: &str, span: Span) -> Option<Diagnostic> {
    let name = text.strip_prefix("Class ")?.trim();
    (is_word(name) && name.starts_with(char::is_uppercase)).then(|| {
        Diagnostic::note(
            span,
            format!("`Class {name}` declares a variable that is Nil; `class {name}` defines a class"),
        )
    })
}

struct Guess<'a> {
    /// Without its comment and its semicolon.
    line: &'a str,
    /// Its words, and each other character alone.
    pieces: Vec<&'a str>,
    compiler: &'a Compiler,
    rt: &'a Runtime,
}

impl<'a> Guess<'a> {
    fn new(line: &'a str, compiler: &'a Compiler, rt: &'a Runtime) -> Self {
        let line = line.split(" //").next().unwrap_or(line).trim().trim_end_matches(';').trim_end();
        let (mut pieces, mut rest) = (Vec::new(), line);
        while let Some(first) = rest.chars().next() {
            let word_end = rest.find(|c| !unicode_ident::is_xid_continue(c)).unwrap_or(rest.len());
            let (piece, after) = rest.split_at(word_end.max(first.len_utf8()));
            pieces.push(piece);
            rest = after.trim_start();
        }
        Self { line, pieces, compiler, rt }
    }

    fn is_variable(&self, word: &str) -> bool {
        self.compiler.is_variable(word)
    }

    fn is_object(&self, word: &str) -> bool {
        self.compiler.global(word).is_some_and(|variable| variable.ty.as_object().is_some())
    }

    fn is_class(&self, word: &str) -> bool {
        self.compiler.is_class(word)
    }

    fn is_declared(&self, word: &str) -> bool {
        self.compiler.names().iter().any(|name| &**name == word)
    }

    fn is_selector(&self, word: &str) -> bool {
        self.rt.find_selector(word).is_some()
    }

    fn is_receiver(&self, word: &str) -> bool {
        self.is_object(word) || self.is_class(word)
    }

    /// Whether the word is one of these, and is not the user's own name for something.
    fn means(&self, word: &str, words: &str) -> bool {
        is_among(word, words) && !self.is_variable(word) && !self.is_class(word)
    }

    /// The text from the piece at `index` on.
    fn text_from(&self, index: usize) -> &'a str {
        let start = self.pieces.get(index).map(|piece| piece.as_ptr().addr() - self.line.as_ptr().addr());
        &self.line[start.unwrap_or(self.line.len())..]
    }

    fn of_one_line(&self) -> Option<String> {
        (self.association())
            .or_else(|| self.variable())
            .or_else(|| self.creation())
            .or_else(|| self.release())
            .or_else(|| self.command_form())
            .or_else(|| self.message())
            .or_else(|| self.command_word())
    }

    fn class(&self) -> Option<String> {
        let pieces = match self.pieces[..] {
            ["@", "class", _, ":" | "{", ..] | ["new" | "create" | "define" | "make" | "def", "class", ..] => 1,
            _ => 0,
        };
        let (word, rest) = self.pieces[pieces..].split_first().filter(|(word, _)| self.means(word, CLASS_WORDS))?;
        let is_exact = *word == "class" && pieces == 0;
        let form = match *rest {
            [] if is_exact => "NAME [: SUPER] [{ MEMBERS }]".into(),
            [name, ..] if !is_word(name) => return None,
            [_, "<", _, ">" | ",", ..] => return None,
            [name, "<", parent, ..] if self.is_class(parent) => format!("{name} : {parent}"),
            [name, "extends" | "inherits" | "from" | "is" | "of" | "super", parent, ..] => format!("{name} : {parent}"),
            [name, "(", parent, ")", ..] if self.is_class(parent) => format!("{name} : {parent}"),
            [name, parent] if self.is_class(parent) => format!("{name} : {parent}"),
            [name, "implements", protocol, ..] => format!("{name} <{protocol}>"),
            [name, ":"] | [name, "(", ")", ..] => name.into(),
            [name] | [name, "{", ..] if !is_exact => name.into(),
            [name, ":", parent, ..] if !is_exact => format!("{name} : {parent}"),
            _ => return None,
        };
        Some(format!("a class is defined as `class {form}`"))
    }

    fn category(&self) -> Option<String> {
        let (word, rest) = self.pieces.split_first().filter(|(word, _)| self.means(word, CATEGORY_WORDS))?;
        let (class, name) = match *rest {
            [] if *word == "category" => ("CLASS", "NAME"),
            [name, "on" | "for" | "of" | "to", class, ..] => (class, name),
            [class, "+" | ":" | ".", name, ..] if self.is_class(class) => (class, name),
            [class, name, ..] if self.is_class(class) && is_word(name) => (class, name),
            [class] if self.is_class(class) => (class, "Name"),
            [class, "(", name, ")"] if self.is_class(class) => (class, name),
            [class, ..] if *word != "category" && self.is_class(class) => (class, "Name"),
            _ => return None,
        };
        Some(format!("a category is written `category {class} ({name}) {{ @property id tag; }}`"))
    }

    fn association(&self) -> Option<String> {
        let line = self.line.replace(['(', ')', ',', '='], " ");
        let mut words: Vec<_> = line.split_whitespace().collect();
        let joined = words.first()?.to_lowercase();
        let joined = joined.split_once("assoc").filter(|_| !self.is_declared(words[0]));
        let joined_verb = joined.and_then(|(before, after)| {
            [before, after].into_iter().find_map(|part| assoc_verb(part.trim_matches(['_', '-', '.'])))
        });
        let at = words.iter().take(2).position(|word| self.means(word, ASSOC_WORDS)).or(joined_verb.map(|_| 0))?;
        let is_exact = words.remove(at) == "assoc" && at == 0;
        let written = words.first().copied().filter(|word| !self.is_variable(word));
        let verb = written.and_then(assoc_verb).inspect(|_| drop(words.drain(..1))).or(joined_verb);
        if verb.is_none() && words.first().is_some_and(|&owner| at > 0 || !self.is_receiver(owner)) {
            let verb = nearest(words[0], ["set", "get", "remove"]).filter(|_| is_exact)?;
            return Some(format!("did you mean `assoc {verb} {}`?", words[1..].join(" ")));
        }
        let verb = verb.unwrap_or(["", "", "get", "set"][words.len().min(3)]);
        let (form, least) = match verb {
            "set" => ("set OBJ KEY VALUE [POLICY]", 3),
            "get" => ("get OBJ KEY", 2),
            "remove" => ("remove OBJ [KEY]", 1),
            _ => ("", 0),
        };
        // A command that has the right words has some other fault, which its own error tells better.
        let has_punctuation = self.line.contains([',', '=']) && !self.line.contains(['"', '[', '{', '(']);
        let has_equals = self.line.split_whitespace().any(|word| word == "=");
        let is_written_right = is_exact
            && (written == Some(verb) || (verb.is_empty() && words.len() + 1 == line.split_whitespace().count()));
        if is_written_right && !has_punctuation && !has_equals {
            return None;
        }
        let meant = if words.len() < least { form.into() } else { format!("{verb} {}", words.join(" ")) };
        Some(format!("write `{}`", format!("assoc {}", meant.trim()).trim_end()))
    }

    fn variable(&self) -> Option<String> {
        let [word, name, "=" | ":", ..] = self.pieces[..] else { return None };
        let is_keyword = self.means(word, "let var val set def local") && !self.is_declared(word);
        let value = self.line.split_once('=').filter(|_| is_keyword && is_word(name))?.1.trim();
        let first = self.pieces.iter().position(|piece| *piece == "=")? + 1;
        let value = self.made_class(&self.pieces[first..]).map_or(value.into(), |class| format!("[{class} new]"));
        Some(format!("a variable needs no `{word}`: write `{name} = {value}`"))
    }

    /// The class in `new Dog`, `new Dog()`, `Dog()` or `Dog.new()`.
    fn made_class(&self, pieces: &[&'a str]) -> Option<&'a str> {
        let class = match *pieces {
            [word, class] | [word, class, _] | [word, class, "(", ..] if self.means(word, NEW_WORDS) => class,
            [class, "(", ")"] | [class, ".", "new" | "init" | "alloc", "(", ..] | [class, "new" | "alloc"] => class,
            _ => return None,
        };
        self.is_class(class).then_some(class)
    }

    fn creation(&self) -> Option<String> {
        let (name, class) = match self.pieces[..] {
            [name, "=", ref value @ ..] | [name, ":", "=", ref value @ ..] | [_, "*", name, "=", ref value @ ..] => {
                (Some(name), self.made_class(value)?)
            }
            [word, class, name] if is_word(name) && self.means(word, NEW_WORDS) => {
                (Some(name), self.made_class(&[word, class])?)
            }
            ref pieces => (None, self.made_class(pieces)?),
        };
        let initial = || class.trim_start_matches("NS").chars().take(1).flat_map(char::to_lowercase).collect();
        Some(format!("an object is made with `{} = [{class} new]`", name.map_or_else(initial, String::from)))
    }

    fn release(&self) -> Option<String> {
        let (word, name) = match self.pieces[..] {
            [word, name] | [word, "(", name, ")"] | [name, ".", word, "(", ")"] if self.is_object(name) => (word, name),
            [name, word] if self.is_object(name) => (word, name),
            _ => return None,
        };
        if self.means(word, "retain autorelease") {
            return Some(format!("ARC retains for you; after `arc off`, write `[{name} {word}]`"));
        }
        (self.means(word, FREE_WORDS) || (word == "dealloc" && self.pieces[0] == name))
            .then(|| format!("`dealloc {name}` frees it and shows how; `{name} = nil` only lets go of it"))
    }

    /// A real command, written as a call, as a method, back to front, or with the brackets of a usage line.
    fn command_form(&self) -> Option<String> {
        let is_command = |word: &str| super::is_command(word) && !self.is_variable(word);
        let is_view = |word: &str| table::VIEWS.iter().any(|row| row.word == word) && word.len() > 2;
        let meant = match self.pieces[..] {
            ["send", ..] => return None,
            [word, "(", .., ")"] if is_command(word) && self.line[word.len()..].starts_with('(') => {
                let inside = self.text_from(2);
                format!("{word} {}", inside[..inside.len() - 1].replace(", ", " "))
            }
            [word, "[", name, "]"] | [word, "of" | "for", name] if is_command(word) && self.is_receiver(name) => {
                format!("{word} {name}")
            }
            [name, word] | [name, ".", word] | [name, ".", word, "(", ")"]
                if is_view(word) && self.is_receiver(name) =>
            {
                format!("{word} {name}")
            }
            [show, word, ..] if self.means(show, SHOW_WORDS) && is_view(word) && !self.is_variable(word) => {
                self.text_from(1).replace(" of ", " ")
            }
            [word, "show" | "list" | "dump", ..] if is_view(word) && !self.is_variable(self.pieces[1]) => {
                format!("{word} {}", self.text_from(2))
            }
            ["?", ..] | ["-", "h"] | ["-", "-", "help"] => "help".into(),
            _ => return None,
        };
        Some(format!("write `{}`", meant.trim_end()))
    }

    fn message(&self) -> Option<String> {
        let is_mark =
            |piece: &&str| ["[", "(", ",", ".", "-", ">", "<", ":", "=", "!", "\"", "@", "selector"].contains(piece);
        let first = *self.pieces.first()?;
        let has_verb = self.means(first, SEND_WORDS);
        let start = usize::from(has_verb)
            + self.pieces[usize::from(has_verb)..].iter().take_while(|it| matches!(**it, "[" | "(")).count();
        let (receiver, at) = match self.pieces[start..] {
            [_, "to" | "on", receiver] if has_verb && first != "send" && self.is_receiver(receiver) => {
                (receiver, start)
            }
            [receiver, "to", _] if has_verb && self.is_receiver(receiver) => (receiver, start + 2),
            [selector, receiver]
                if self.is_selector(selector) && !self.is_declared(selector) && self.is_object(receiver) =>
            {
                (receiver, start)
            }
            [receiver, ref rest @ ..] if self.is_receiver(receiver) => {
                (receiver, start + 1 + rest.iter().take_while(|piece| is_mark(piece)).count())
            }
            [_, "(", receiver, ")"]
                if self.is_selector(first) && !self.is_declared(first) && self.is_receiver(receiver) =>
            {
                (receiver, start)
            }
            _ => return None,
        };
        let selector = *self.pieces.get(at).filter(|selector| is_word(selector))?;
        let marks = self.pieces.get(start + 1..at).unwrap_or_default().concat();
        let after = if at == start { "" } else { self.text_from(at + 1) };
        let after = if first == "[" { after.strip_suffix(']')? } else { after };
        let is_call = after.starts_with('(');
        let is_valid_shape = match (first, &*marks) {
            ("[" | "send", "") => !is_call,
            // A property and an ivar are reached so, and an assignment or a comparison is no message.
            ("[" | "send", "." | "->") => !after.is_empty() && !is_call,
            (_, "." | "->") => {
                !has_verb
                    && !is_call
                    && !after.starts_with([':', '"', '@'])
                    && !after.starts_with(char::is_alphanumeric)
            }
            (_, "[" | "!=" | "-" | "<" | ">" | "<=" | ">=") => true,
            // This is a declaration that lacks its star, or has protocols or a block's parentheses.
            (_, "" | "(") => !has_verb && self.is_class(receiver) && (marks == "(" || !self.is_selector(selector)),
            _ => marks.starts_with('=') && marks != "=>",
        };
        if is_valid_shape {
            return None;
        }
        let arguments = after.trim_start_matches([':', '(', ',', '"', ' ']).trim_end_matches([')', ' ']);
        let message = match arguments {
            "" => selector.into(),
            _ if after.starts_with(':') => format!("{selector}{after}"),
            _ if arguments.contains([',', ' ']) && !arguments.contains('"') => format!("{selector}:ARG keyword:ARG"),
            _ => format!("{selector}:{}", after.strip_prefix('(').and_then(|it| it.strip_suffix(')')).unwrap_or(after)),
        };
        Some(format!("a message is written `[{receiver} {message}]`, or `send {receiver} {message}`"))
    }

    /// A first word that nobody knows, which is another name for a command or a slip for one.
    fn command_word(&self) -> Option<String> {
        let word = *self.pieces.first()?;
        let is_keyword = highlight(word).iter().any(|(_, kind)| *kind == Highlight::Keyword);
        let words = || table::rows().map(|row| row.word).chain(["class", "category"]);
        let is_alone = self.line[word.len()..].chars().next().is_none_or(|next| next == ' ');
        if !is_word(word) || !is_alone || is_keyword || words().any(|it| it == word) || self.line.contains('=') {
            return None;
        }
        if self.is_variable(word) || self.is_class(word) {
            return None;
        }
        let synonym = SYNONYMS.iter().find(|(_, others)| is_among(word, others)).map(|(command, _)| *command);
        let slip = || nearest(word, words().filter(|it| it.len() > 2)).filter(|_| !self.is_declared(word));
        let meant = format!("{} {}", synonym.or_else(slip)?, self.text_from(1));
        Some(format!("there is no command `{word}`: did you mean `{}`?", meant.trim_end()))
    }
}

/// The verb of `assoc` that a word means. The view has none.
fn assoc_verb(word: &str) -> Option<&'static str> {
    let verbs = [
        ("set", "set add put store"),
        ("get", "get read fetch"),
        ("remove", "remove delete del rm clear unset drop"),
        ("", "list show ls all table dump view"),
    ];
    verbs.into_iter().find(|(_, words)| is_among(word, words)).map(|(verb, _)| verb)
}
