//! Makes up the classes, properties and ivars that a paste uses and never shows.
//!
//! The paste is rehearsed, what it lacks is declared, and it is rehearsed again, since one gap can hide the next.

use super::Paste;
use super::piece::{Piece, Word};
use crate::compile::lookup::is_system_name;
use crate::compile::{Rehearsal, Type};
use crate::paste::unseen::{UnseenMember, is_slip};
use crate::syntax::ast::{Item, Name};
use crate::syntax::{Diagnostic, Span};

/// What is still missing after this many rehearsals is reported as an error.
const MAX_REHEARSALS: usize = 16;

const CLASS_LOOKUPS: [&str; 4] = ["NSClassFromString", "objc_getClass", "objc_getMetaClass", "objc_lookUpClass"];
/// How a method that changes a string or a collection starts.
const CHANGING_VERBS: [&str; 7] = ["add", "append", "delete", "insert", "remove", "replace", "set"];

/// A category declares the class, and yet does not make it the one that bare methods join.
pub(super) fn never_shown(class: &str) -> String {
    format!("@interface {class} (NeverShown)\n@end")
}

impl Paste<'_> {
    /// Gives the last rehearsal.
    pub(super) fn supply_declarations(&mut self) -> Rehearsal {
        let (mut rehearsal, mut supplied) = (self.rehearse(), Vec::new());
        for _ in 1..MAX_REHEARSALS {
            let has_supplied = self.supply_classes(&rehearsal.errors)
                || self.supply_members(&rehearsal.unseen, &mut supplied, |_, it| it.assigned.clone())
                || self.supply_members(&rehearsal.unseen, &mut supplied, Self::property_by_look);
            if !has_supplied {
                break;
            }
            rehearsal = self.rehearse();
        }
        rehearsal
    }

    fn supply_classes(&mut self, errors: &[Span]) -> bool {
        let count = self.pieces.len();
        for &span in errors {
            let Some(index) = self.pieces.iter().position(|piece| piece.contains(span)) else { continue };
            if let Some(name) = self.unseen_block_type(&self.pieces[index].words, span) {
                let text = format!("typedef void (^{name})(void);");
                let note = format!("`{name}` is never shown, so it is given `{text}`");
                self.insert(index, &text, Some(Diagnostic::note(span, note)));
                return true;
            }
            let Some(class) = self.unseen_class(&self.pieces[index].words, span) else { continue };
            self.supply_class(index, &class, span);
        }
        self.pieces.len() > count
    }

    fn supply_class(&mut self, index: usize, class: &str, span: Span) {
        let note = format!(
            "`{class}` is never shown, so an empty class stands in. Whatever its own code would log or keep is missing \
             from this output: paste the class too"
        );
        self.insert(index, &never_shown(class), Some(Diagnostic::note(span, note)));
    }

    /// A class that is looked up by name would be nil, and every message to it would pass in silence. A paste that only
    /// looks, or that makes classes itself, may well mean it to be nil.
    pub(super) fn supply_classes_named_in_strings(&mut self) {
        let words = || self.pieces.iter().flat_map(|piece| &piece.words).map(|word| &*word.text);
        let uses_a_class = words().any(|word| matches!(word, "alloc" | "new") || word.starts_with("class_"));
        if !uses_a_class || words().any(|word| word == "objc_allocateClassPair") {
            return;
        }
        let named = |words: &[Word]| {
            let literal = words[2..].iter().find(|word| &*word.text != "@")?;
            let name = literal.text.trim_start_matches('@').strip_prefix('"')?.strip_suffix('"')?;
            let is_name = name.starts_with(char::is_uppercase) && name.chars().all(|c| c.is_ascii_alphanumeric());
            (CLASS_LOOKUPS.contains(&&*words[0].text) && is_name).then(|| (Name::from(name), literal.span))
        };
        let names: Vec<_> = self.pieces.iter().flat_map(|piece| piece.words.windows(4)).filter_map(named).collect();
        for (class, span) in names {
            if !is_system_name(&class) && !self.compiler.is_type(&class) && !self.classes().contains(&class) {
                self.supply_class(0, &class, span);
            }
        }
    }

    /// The word at `span`, if it is the unknown type of a variable that is given `^{ … }`, a literal that takes and
    /// returns nothing.
    fn unseen_block_type(&self, words: &[Word], span: Span) -> Option<Name> {
        let at = words.iter().position(|word| word.span == span)?;
        let (name, variable) = (&words[at].text, &words.get(at + 1)?.text);
        let later = self.pieces.iter().flat_map(|piece| &piece.words).skip_while(|word| word.span != span);
        let later: Vec<&str> = later.map(|word| &*word.text).collect();
        let after = &later[later.windows(3).position(|words| words == [&**variable, "=", "^"])?..];
        let is_declared = |piece: &Piece| piece.names("typedef") && piece.names(name);
        let is_plain_literal = matches!(
            after[..],
            [_, "=", "^", "{", ..] | [_, "=", "^", "(", ")", "{", ..] | [_, "=", "^", "(", "void", ")", "{", ..]
        );
        let mut depth = 0;
        let is_inside = |pair: &&[&str]| {
            depth += i32::from(pair[0] == "{") - i32::from(pair[0] == "}");
            depth > 0 || pair[0] != "}"
        };
        let returns_value = after.windows(2).take_while(is_inside).any(|pair| pair[0] == "return" && pair[1] != ";");
        (is_plain_literal && !returns_value && !self.compiler.is_type(name) && !self.pieces.iter().any(is_declared))
            .then(|| name.clone())
    }

    /// The word at `span`, if it is used as a class and can be made one.
    fn unseen_class(&self, words: &[Word], span: Span) -> Option<Name> {
        let at = words.iter().position(|word| word.span == span)?;
        let text = |at: Option<usize>| at.and_then(|at| words.get(at)).map_or("", |word| &word.text);
        let (before, name, after) = (text(at.checked_sub(1)), &words[at].text, text(Some(at + 1)));
        let is_receiver = before == "[" && after.starts_with(char::is_alphabetic);
        let is_used_as_class = is_receiver
            || (after == "*" && !text(Some(at + 2)).starts_with(|c: char| c.is_ascii_digit()))
            || (after == "." && matches!(text(Some(at + 2)), "class" | "new" | "alloc"));
        let classes = || self.compiler.names().into_iter().filter(|it| self.compiler.is_type(it)).chain(self.classes());
        let is_unseen = is_used_as_class
            && name.starts_with(char::is_uppercase)
            && !name.contains('_')
            && !is_system_name(name)
            && !classes().any(|known| known == *name && !self.compiler.is_only_forward(name))
            && !is_slip(name, classes().filter(|known| without_prefix(known) != without_prefix(name)));
        is_unseen.then(|| name.clone())
    }

    /// Declares each member that `typed` can give a type to, from the first use for which it can.
    fn supply_members(
        &mut self,
        unseen: &[UnseenMember],
        supplied: &mut Vec<(Name, Name)>,
        typed: impl Fn(&Self, &UnseenMember) -> Option<Type>,
    ) -> bool {
        let count = supplied.len();
        for member in unseen {
            let plain: Name = member.name.name[usize::from(member.is_ivar)..].into();
            let key = (member.class.clone(), plain.clone());
            let Some(ty) = typed(self, member).filter(|_| !supplied.contains(&key)) else { continue };
            let Some(policy) = self.policy_of(member, &ty) else { continue };
            let ty = Type { ownership: None, ..ty };
            let is_property = unseen.iter().any(|it| !it.is_ivar && it.class == member.class && it.name.name == plain);
            let declaration = match is_property {
                true => format!("@property (nonatomic{policy}) {};", ty.declaring(&plain)),
                false if policy == ", weak" && self.compiler.arc => {
                    format!("__weak {};", ty.declaring(&member.name.name))
                }
                false => format!("{};", ty.declaring(&member.name.name)),
            };
            let note = format!("`{}` is never shown, so `{}` is given `{declaration}`", member.name.name, member.class);
            let text = if is_property { declaration } else { format!("{{ @protected {declaration} }}") };
            self.supply_member(member, &text, Diagnostic::note(member.name.span, note));
            supplied.push(key);
        }
        supplied.len() > count
    }

    /// A member goes in before its class is built, or the class would have to be replaced.
    fn supply_member(&mut self, member: &UnseenMember, text: &str, note: Diagnostic) {
        let class = &member.class;
        let builds = |(index, piece): (usize, &Piece)| {
            matches!(piece.item(), Some(Item::Implementation(it)) if it.name.name == *class)
                || ((piece.is_bare() || piece.runs_on_self()) && self.class_of_self(index) == *class)
                || piece.contains(member.name.span)
        };
        let last = self.pieces.iter().enumerate().position(builds).unwrap_or(0);
        let is_declaration = |it: &Piece| matches!(it.item(), Some(Item::Interface(it)) if it.name.name == *class);
        let declared = self.pieces[..last].iter().rposition(is_declaration).map(|at| at + 1);
        let runs = |at: &usize| self.pieces[*at].runs() && (declared.is_some() || self.pieces[*at].names(class));
        let index = (declared.unwrap_or(0)..last).find(runs).unwrap_or(last);
        let current = self.class_of_self(index);
        let text = match current == *class {
            true => text.to_owned(),
            false => format!("{}\n{text}\nin {current}", self.choosing(index, class)),
        };
        self.insert(index, &text, Some(note));
    }

    /// For a member whose first assignment the rehearsal could not type, the type that the text suggests.
    fn property_by_look(&self, member: &UnseenMember) -> Option<Type> {
        let is_use = |words: &&[Word]| words[0].text == member.name.name;
        let mut uses = self.pieces.iter().flat_map(|piece| piece.words.windows(3)).filter(is_use);
        let is_number = |text: &str| text.starts_with(|c: char| c.is_ascii_digit());
        uses.find_map(|words| match (&*words[1].text, &*words[2].text) {
            ("=" | "+=" | "-=", value) if is_number(value) && value.contains('.') => Some(Type::DOUBLE),
            ("=", value) if !is_number(value) && !matches!(value, "YES" | "NO" | "!") => Some(Type::id()),
            ("=" | "+=" | "-=" | "++" | "--", _) => Some(Type::INT),
            _ => None,
        })
    }

    /// The attribute after `nonatomic` that the member's name or type suggests. `None` if the answer turns on it.
    fn policy_of(&self, member: &UnseenMember, ty: &Type) -> Option<&'static str> {
        let name = member.name.name.to_lowercase();
        let says = |words: &[&str]| words.iter().any(|word| name.contains(word));
        Some(match () {
            _ if !ty.is_retainable() => "",
            _ if says(&["strong", "retain"]) => ", strong",
            _ if says(&["weak", "delegate"]) => ", weak",
            _ if says(&["assign", "unsafe"]) => ", assign",
            _ if says(&["copy", "copied"]) || ty.is_block() => ", copy",
            _ if !member.is_ivar && self.is_changed_after_assignment(member) => return None,
            _ => ", strong",
        })
    }

    /// Whether the property is given a variable that is then mutated, which is how a post tells `copy` from `strong`.
    fn is_changed_after_assignment(&self, member: &UnseenMember) -> bool {
        let words: Vec<&str> = self.pieces.iter().flat_map(|piece| &piece.words).map(|word| &*word.text).collect();
        words.windows(4).enumerate().any(|(at, assignment)| {
            let [name, "=", variable, ";"] = *assignment else { return false };
            let is_mutable = |words: &[&str]| words[0].starts_with("NSMutable") && words[1..] == ["*", variable];
            let changes = |words: &[&str]| {
                words[..2] == ["[", variable] && CHANGING_VERBS.iter().any(|verb| words[2].starts_with(verb))
            };
            name == &*member.name.name && words.windows(3).any(is_mutable) && words[at..].windows(3).any(changes)
        })
    }
}

/// `ViewController`, for `UIViewController` or `ZZViewController`.
fn without_prefix(class: &str) -> &str {
    let capitals = class.bytes().take_while(u8::is_ascii_uppercase).count();
    &class[capitals.saturating_sub(1)..]
}
