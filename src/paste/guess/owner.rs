//! Guesses at the class that bare methods join, and that `self` is an instance of.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::Paste;
use super::declarations::never_shown;
use super::piece::{Origin, Piece, Word, first_word};
use crate::compile::SCRATCH;
use crate::compile::lookup::is_system_name;
use crate::paste::unseen::is_slip;
use crate::syntax::ast::{Item, Name};
use crate::syntax::scan::{Lexeme, lexemes};
use crate::syntax::{Diagnostic, Span, Step};

const CONTROLLER: &str = "UIViewController";
const CONTROLLER_METHODS: [&str; 5] =
    ["viewDidLoad", "viewWillAppear", "viewDidAppear", "viewWillDisappear", "viewDidDisappear"];

/// `// Person.m`, or `// Person+Greeting.h`.
#[derive(Clone)]
struct FileComment {
    class: Name,
    category: Option<Name>,
    is_header: bool,
    span: Span,
}

fn file_comment(comment: &str, span: Span) -> Option<FileComment> {
    let text = comment.trim_matches(|c: char| c.is_whitespace() || "/*-=".contains(c));
    let (stem, extension) = text.split_once('.')?;
    let after =
        extension.strip_prefix(['m', 'h']).filter(|after| !after.starts_with(|c: char| c.is_ascii_alphanumeric()))?;
    let (class, category) = stem.split_once('+').map_or((stem, None), |(class, category)| (class, Some(category)));
    let is_name = |name: &str| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let is_file = class.starts_with(char::is_uppercase) && is_name(class) && category.is_none_or(is_name);
    (is_file && after.split_whitespace().count() <= 1).then(|| FileComment {
        class: class.into(),
        category: category.map(Name::from),
        is_header: extension.starts_with('h'),
        span,
    })
}

impl Paste<'_> {
    /// The file comments of the paste that are outside all braces.
    fn file_comments(&self) -> Vec<FileComment> {
        let (text, mut depth, mut comments) = (self.parser.text(self.whole), 0, Vec::new());
        for (lexeme, range) in lexemes(text) {
            let span = Span { start: self.whole.start + range.start as u32, end: self.whole.start + range.end as u32 };
            match lexeme {
                Lexeme::Punctuator("{") => depth += 1,
                Lexeme::Punctuator("}") => depth -= 1,
                Lexeme::Comment if depth <= 0 => {
                    comments.extend(
                        file_comment(&text[range.clone()], span).or_else(|| self.class_comment(&text[range], span)),
                    );
                }
                _ => {}
            }
        }
        comments
    }

    /// `// Person`, where the paste sends messages to a class of that name and never shows it.
    fn class_comment(&self, comment: &str, span: Span) -> Option<FileComment> {
        let class: Name = comment.strip_prefix("//")?.trim().into();
        let is_receiver = |words: &[Word]| &*words[0].text == "[" && words[1].text == class;
        let is_unseen = class.starts_with(char::is_uppercase) && !is_system_name(&class) && !self.is_class(&class);
        (is_unseen && self.pieces.iter().any(|piece| piece.words.windows(2).any(is_receiver))).then_some(FileComment {
            class,
            category: None,
            is_header: false,
            span,
        })
    }

    /// Gives bare methods to the class or the category that the comment above them names.
    pub(super) fn follow_file_comments(&mut self) {
        let (mut comments, mut above, mut index) = (self.file_comments().into_iter().peekable(), None, 0);
        while let Some(piece) = self.pieces.get(index) {
            let (span, is_bare, is_container) = (piece.step.span, piece.is_bare(), piece.container().is_some());
            above = std::iter::from_fn(|| comments.next_if(|it| it.span.start < span.start)).last().or(above);
            let within: Vec<_> = std::iter::from_fn(|| comments.next_if(|it| it.span.start < span.end)).collect();
            if !is_bare || (above.is_none() && within.is_empty()) {
                above = above.filter(|_| !is_container);
                index += 1;
                continue;
            }
            let piece = self.remove(index);
            self.parser.go_to(span.start);
            if within.is_empty() {
                index = self.insert_file(index, above.take(), vec![piece.step]);
                continue;
            }
            let mut start = span.start;
            for next in within {
                let steps = self.parser.part(Span { start, end: next.span.start });
                index = self.insert_file(index, above.replace(next.clone()), steps);
                start = next.span.end;
            }
            let steps = self.parser.part(Span { start, end: span.end });
            index = self.insert_file(index, above.take(), steps);
        }
        self.parser.go_to(self.whole.start);
    }

    /// Puts the bare members of `steps` into their file's class, and gives the index after them.
    fn insert_file(&mut self, mut index: usize, file: Option<FileComment>, mut steps: Vec<Step>) -> usize {
        steps.retain(|step| !step.inputs.is_empty());
        let is_meant =
            |file: &FileComment| self.is_class(&file.class) || !is_slip(&file.class, self.classes().into_iter());
        if let Some(FileComment { class, category, is_header, span }) =
            file.filter(|it| !steps.is_empty() && is_meant(it))
        {
            let note =
                |owner: &str| Some(Diagnostic::note(span, format!("the methods under this comment join `{owner}`")));
            if let Some(category) = category {
                let code: Vec<&str> = steps.iter().map(|step| &*step.clean_text).collect();
                let (keyword, owner) =
                    (if is_header { "interface" } else { "implementation" }, format!("{class} ({category})"));
                return index
                    + self.insert(index, &format!("@{keyword} {owner}\n{}\n@end", code.join("\n")), note(&owner));
            }
            if !self.is_class(&class) && self.pieces[..index].iter().any(|earlier| earlier.names(&class)) {
                index += self.insert(0, &never_shown(&class), None);
            }
            index += self.insert(index, &self.choosing(index, &class), note(&class));
        }
        let count = steps.len();
        self.pieces
            .splice(index..index, steps.into_iter().map(|it| Piece { origin: Origin::Moved, ..Piece::pasted(it) }));
        index + count
    }

    /// The text that makes `class` the class of `self` before the piece at `index`.
    pub(super) fn choosing(&self, index: usize, class: &str) -> String {
        let is_named = |piece: &Piece| piece.container().is_some_and(|it| &*it.name.name == class);
        let exists = class == SCRATCH || self.compiler.is_class(class) || self.pieces[..index].iter().any(is_named);
        if exists { format!("in {class}") } else { format!("@interface {class} ()\n@end") }
    }

    /// The class of `self` before the piece at `index`.
    pub(super) fn class_of_self(&self, index: usize) -> Name {
        self.pieces[..index].iter().rev().find_map(Piece::chosen_class).unwrap_or_else(|| self.compiler.class_of_self())
    }

    /// The user's classes: the session's, then the paste's.
    pub(super) fn classes(&self) -> Vec<Name> {
        let pasted = self.pieces.iter().filter_map(Piece::container).map(|it| it.name.name.clone());
        self.compiler.script_classes().cloned().chain(pasted.filter(|name| !is_system_name(name))).collect()
    }

    fn is_class(&self, name: &Name) -> bool {
        self.compiler.is_class(name) || self.classes().contains(name)
    }

    fn parts_of<'p>(&'p self, class: &'p str) -> impl Iterator<Item = &'p Piece> {
        self.pieces.iter().filter(move |piece| piece.container().is_some_and(|it| &*it.name.name == class))
    }

    /// A class, then its superclasses.
    pub(super) fn ancestry(&self, class: &Name) -> Vec<Name> {
        const MAX_DEPTH: usize = 64;
        let superclass = |class: &Name| {
            let written = self.parts_of(class).find_map(|piece| piece.container()?.superclass.as_ref());
            written.map(|it| it.name.clone()).or_else(|| self.compiler.superclass(class))
        };
        std::iter::successors(Some(class.clone()), superclass).take(MAX_DEPTH).collect()
    }

    pub(super) fn is_controller(&self, class: &Name) -> bool {
        self.ancestry(class).last().is_some_and(|root| root.ends_with("ViewController") || &**root == SCRATCH)
            || self.ancestry(class).iter().any(|it| &**it == CONTROLLER)
    }

    fn has_member(&self, class: &Name, member: &Name) -> bool {
        self.ancestry(class).iter().any(|class| {
            self.compiler.declares_member(class, member)
                || self.parts_of(class).any(|piece| piece.member_names().contains(member))
        })
    }

    /// Chooses a class for each stretch of bare methods and statements between two containers.
    pub(super) fn choose_class_of_self(&mut self) {
        let mut end = if self.has_command(&["in"]) { 0 } else { self.pieces.len() };
        while end > 0 {
            let is_boundary = |it: &Piece| it.container().is_some() || it.origin == Origin::MadeUp;
            let start = self.pieces[..end].iter().rposition(is_boundary).map_or(0, |at| at + 1);
            let is_chosen = start > 0 && self.pieces[start - 1].origin == Origin::MadeUp;
            let first = (start..end).find(|at| self.pieces[*at].is_bare() || self.pieces[*at].runs_on_self());
            let first = first.filter(|first| !(is_chosen && self.pieces[*first].is_bare()));
            if let Some((first, (class, why))) = first.and_then(|first| Some((first, self.better_class(first..end)?))) {
                let note = Diagnostic::note(self.pieces[first].step.span, format!("`self` is a `{class}`, {why}"));
                self.insert(first, &self.choosing(first, &class), Some(note));
            }
            end = start.saturating_sub(1);
        }
    }

    /// The class that suits these pieces better than the one that they would get, and why.
    fn better_class(&self, stretch: Range<usize>) -> Option<(Name, String)> {
        let current = self.class_of_self(stretch.start);
        let pieces: Vec<_> =
            self.pieces[stretch.clone()].iter().filter(|it| it.is_bare() || it.runs_on_self()).collect();
        let own: FxHashSet<Name> = pieces.iter().flat_map(|piece| piece.member_names()).collect();
        let used = pieces.iter().flat_map(|piece| piece.members_used()).map(|word| &word.text);
        let lacking: Vec<_> = used.clone().filter(|it| !own.contains(*it) && !self.has_member(&current, it)).collect();
        let count = |class: &Name| used.clone().filter(|member| self.has_member(class, member)).count();
        let rivals = if lacking.is_empty() { Vec::new() } else { self.classes() };
        let best = rivals.into_iter().max_by_key(count).filter(|best| count(best) > count(&current));
        if let Some((best, member)) =
            best.and_then(|best| Some((best.clone(), lacking.iter().find(|it| self.has_member(&best, it))?)))
        {
            return Some((best, format!("which has `{member}`")));
        }
        let selectors = || pieces.iter().flat_map(|piece| piece.methods()).map(|it| first_word(&it.selector.name));
        let is_controller_code = selectors().any(|it| CONTROLLER_METHODS.contains(&it));
        let is_its_own = |it: &str| self.has_member(&current, &it.into()) || self.is_sent_elsewhere(it);
        let is_its_client = pieces.iter().any(|piece| piece.instantiates(&current))
            && !selectors().any(is_its_own)
            && !used
                .clone()
                .any(|member| self.has_member(&current, member) && !self.has_member(&"NSObject".into(), member))
            && !pieces.iter().flat_map(|piece| piece.methods()).any(|method| method.is_class);
        let is_scratch = &*current == SCRATCH || (is_controller_code && !self.is_controller(&current));
        if let Some(logged) = is_scratch.then(|| self.class_in_log(&pieces)).flatten() {
            return Some((logged, "as its log says".into()));
        }
        if self.is_controller(&current) || !(is_controller_code || is_its_client) {
            return None;
        }
        let controller = self.classes().into_iter().rfind(|class| self.is_controller(class));
        Some((controller.unwrap_or(SCRATCH.into()), format!("as this does not look like part of `{current}`")))
    }

    /// The view controller that a pasted log names as the owner of one of these methods, as `__func__` prints it.
    fn class_in_log(&self, pieces: &[&Piece]) -> Option<Name> {
        let is_own =
            |selector: &str| pieces.iter().flat_map(|it| it.methods()).any(|it| &*it.selector.name == selector);
        self.parser.text(self.whole).split("-[").skip(1).find_map(|rest| {
            let (class, selector) = rest.split_once(']')?.0.split_once(' ')?;
            let is_name = class.chars().all(|c| c.is_ascii_alphanumeric()) && !is_system_name(class);
            (is_name && class.ends_with("ViewController") && is_own(selector)).then(|| class.into())
        })
    }

    /// Whether a statement sends this to some receiver other than `self`.
    fn is_sent_elsewhere(&self, selector: &str) -> bool {
        let statements = self.pieces.iter().filter(|piece| piece.is_statement());
        statements.flat_map(|it| it.words.windows(2)).any(|it| &*it[1].text == selector && &*it[0].text != "self")
    }

    /// A class with no `@interface` is a view controller if it has `viewDidLoad`, whatever its name.
    pub(super) fn supply_superclasses(&mut self) {
        for index in (0..self.pieces.len()).rev() {
            let piece = &self.pieces[index];
            let Some(Item::Implementation(container)) = piece.item() else { continue };
            let class = &container.name;
            let has_view = piece.methods().any(|method| &*method.selector.name == "viewDidLoad");
            let is_unknown = || self.ancestry(&class.name).len() == 1 && !self.is_controller(&class.name);
            if has_view && is_unknown() && container.category.is_none() {
                let why =
                    format!("`{}` has no @interface, so it is taken to be a subclass of {CONTROLLER}", class.name);
                let is_part = |it: &Piece| it.container().is_some_and(|it| it.name.name == class.name);
                let first = self.pieces.iter().position(is_part).unwrap_or(index);
                let (text, note) =
                    (format!("@interface {} : {CONTROLLER}\n@end", class.name), Diagnostic::note(class.span, why));
                self.insert(first, &text, Some(note));
            }
        }
    }
}
