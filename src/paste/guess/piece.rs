//! One step of a paste, and the questions that guesses ask of it.

use crate::compile::lookup::is_system_name;
use crate::syntax::ast::{Command, Container, InputKind, Item, Member, Method, Name};
use crate::syntax::scan::{Lexeme, lexemes};
use crate::syntax::{Diagnostic, Span, Step};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    InTurn,
    Moved,
    MadeUp,
}

/// Any lexeme but white space and comments.
pub struct Word {
    pub text: Name,
    pub span: Span,
}

pub struct Piece {
    pub step: Step,
    pub origin: Origin,
    pub note: Option<Diagnostic>,
    pub words: Vec<Word>,
}

impl Piece {
    pub fn pasted(step: Step) -> Self {
        let word = |(lexeme, range): (Lexeme, std::ops::Range<usize>)| {
            let span = Span { start: step.span.start + range.start as u32, end: step.span.start + range.end as u32 };
            match lexeme {
                Lexeme::Punctuator(plain) => Some(Word { text: plain.into(), span }),
                Lexeme::Word | Lexeme::Number | Lexeme::Quoted(_) => {
                    Some(Word { text: step.clean_text[range].into(), span })
                }
                _ => None,
            }
        };
        let words = lexemes(&step.clean_text).filter_map(word).collect();
        Self { step, origin: Origin::InTurn, note: None, words }
    }

    pub fn made_up(step: Step, note: Option<Diagnostic>) -> Self {
        Self { origin: Origin::MadeUp, note, ..Self::pasted(step) }
    }

    fn kind(&self) -> Option<&InputKind> {
        self.step.inputs.first().map(|input| &input.kind)
    }

    pub fn item(&self) -> Option<&Item> {
        if let InputKind::Item(item) = self.kind()? { Some(item) } else { None }
    }

    pub fn command(&self) -> Option<&Command> {
        if let InputKind::Command(command) = self.kind()? { Some(command) } else { None }
    }

    pub fn container(&self) -> Option<&Container> {
        match self.item()? {
            Item::Interface(container) | Item::Implementation(container) | Item::Shorthand(container) => {
                Some(container)
            }
            _ => None,
        }
    }

    /// The class that it makes the class of `self`.
    pub fn chosen_class(&self) -> Option<Name> {
        match (self.container(), self.command()) {
            (Some(it), _) if it.category.as_ref().is_none_or(|category| category.name.is_empty()) => {
                Some(it.name.name.clone()).filter(|name| !is_system_name(name))
            }
            (_, Some(command)) if &*command.word.name == "in" => {
                command.operands.first().map(|it| Name::from(&*it.text))
            }
            _ => None,
        }
    }

    /// Its members are outside any class.
    pub fn is_bare(&self) -> bool {
        matches!(self.item(), Some(Item::Bare(..)))
    }

    /// It is the user's, and would stand inside a method: a statement, a command or a local variable.
    pub fn is_statement(&self) -> bool {
        let is_local = |item: &Item| match item {
            Item::Declaration(declaration) => {
                declaration.specifiers.storage.is_none()
                    && declaration.declarators.iter().any(|it| !it.derived.last().is_some_and(is_function))
            }
            _ => false,
        };
        self.origin != Origin::MadeUp && self.kind().is_some() && self.item().is_none_or(is_local)
    }

    /// It is a statement that runs code, which `int count = 0;` does not.
    pub fn runs(&self) -> bool {
        self.is_statement() && self.kind().is_some_and(crate::compile::Compiler::executes)
    }

    /// It is a statement that needs a `self`.
    pub fn runs_on_self(&self) -> bool {
        self.is_statement() && (self.names("self") || self.names("super") || self.ivars_named().next().is_some())
    }

    pub fn is_main(&self) -> bool {
        matches!(self.item(), Some(Item::Function(function)) if function.is_main())
    }

    pub fn members(&self) -> &[Member] {
        match self.item() {
            Some(Item::Bare(members, _)) => members,
            _ => self.container().map_or(&[], |container| &container.members),
        }
    }

    /// Those with bodies.
    pub fn methods(&self) -> impl Iterator<Item = &Method> {
        self.members().iter().filter_map(|member| match member {
            Member::Method(method) if method.body.is_some() => Some(method),
            _ => None,
        })
    }

    /// Its properties, their ivars, its other ivars, and the first word of each selector.
    pub fn member_names(&self) -> Vec<Name> {
        let names = |member: &Member| match member {
            Member::Method(method) => vec![first_word(&method.selector.name).into()],
            Member::Ivars(_, declaration) | Member::Property(crate::syntax::ast::Property { declaration, .. }) => {
                let declared = declaration.declarators.iter().filter_map(|it| it.name.as_ref());
                declared.flat_map(|it| [it.name.clone(), format!("_{}", it.name).into()]).collect()
            }
            _ => Vec::new(),
        };
        self.members().iter().flat_map(names).collect()
    }

    /// The members that it reaches through `self`.
    pub fn members_used(&self) -> impl Iterator<Item = &Word> + Clone {
        let is_through_self = |words: &&[Word]| {
            matches!([&*words[0].text, &*words[1].text], ["self", "." | "->"] | ["[", "self"])
                && words[2].text.starts_with(|c: char| c.is_alphabetic() || c == '_')
        };
        self.words.windows(3).filter(is_through_self).map(|words| &words[2]).chain(self.ivars_named())
    }

    fn ivars_named(&self) -> impl Iterator<Item = &Word> + Clone {
        let is_ivar =
            |text: &str| text != "_cmd" && text.strip_prefix('_').is_some_and(|it| it.starts_with(char::is_lowercase));
        let is_member = |at: usize| at > 0 && matches!(&*self.words[at - 1].text, "->" | ".");
        self.words.iter().enumerate().filter(move |(at, word)| is_ivar(&word.text) && !is_member(*at)).map(|it| it.1)
    }

    pub fn names(&self, text: &str) -> bool {
        self.words.iter().any(|word| &*word.text == text)
    }

    pub fn instantiates(&self, class: &str) -> bool {
        let is_sent = |words: &[Word]| &*words[0].text == class && matches!(&*words[1].text, "alloc" | "new");
        self.words.windows(2).any(is_sent)
    }

    pub fn contains(&self, span: Span) -> bool {
        self.words.first().zip(self.words.last()).is_some_and(|(a, b)| (a.span.start..b.span.end).contains(&span.start))
    }
}

fn is_function(derived: &crate::syntax::ast::Derived) -> bool {
    matches!(derived, crate::syntax::ast::Derived::Function(_))
}

pub fn first_word(selector: &str) -> &str {
    selector.split(':').next().unwrap_or(selector)
}
