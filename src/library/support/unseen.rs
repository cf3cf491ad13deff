//! Refuses the questions that only the code which a fragment leaves out could answer.
//!
//! A stand-in class is empty, and so would give a confident wrong answer. A refusal is a fault and no exception, so the
//! program cannot catch it and report it as its own.

use super::gap::{is_partial, is_unknown};
use crate::code::{Lacking, Unseen};
use crate::compile::SCRATCH;
use crate::library::index::index;
use crate::runtime::{Class, ClassOrigin, Fault, Flow, Id, Sel};
use crate::vm::Machine;

/// The part of a class that a question is about.
#[derive(Clone, Copy)]
pub enum Part {
    Methods,
    /// Its ivars and properties.
    Layout,
    Superclass,
    Implementation,
}

impl Part {
    fn is_among(self, lacking: &Lacking) -> bool {
        match self {
            Self::Methods => lacking.methods,
            Self::Layout => lacking.layout,
            Self::Superclass => lacking.superclass,
            Self::Implementation => lacking.implementation,
        }
    }
}

/// The name of the first class that lacks `part`, among the first `depth` of `class` and its ancestors.
fn first_lacking(m: &Machine<'_>, class: Class, depth: usize, part: Part) -> Option<String> {
    let unseen = m.peek_state::<Unseen>().filter(|unseen| !unseen.classes.is_empty())?;
    let ancestry = m.rt.ancestry(m.rt.nonmeta_class(class).ok()?).ok()?;
    let mut names = ancestry.into_iter().take(depth).map(|class| m.rt.class_name(class));
    names.find(|name| unseen.classes.get(name.as_str()).is_some_and(|lacking| part.is_among(lacking)))
}

fn refuse(what: &str, class: &str) -> Flow<()> {
    let class = if class == SCRATCH { "the class of `self`".into() } else { format!("all of `{class}`") };
    Err(Fault::Unmodelled(format!("{what}, because the code never shows {class}: paste that too")).into())
}

/// The library's version of a class whose name has this `prefix` is not Apple's inside. A script that looks there wants
/// Apple's answer, while a program, such as a model mapper, only passes through on its way up from its own classes.
fn check_not_apples(m: &Machine<'_>, class: Class, prefix: &str, what: impl FnOnce() -> String) -> Flow<()> {
    let is_script = m.peek_state::<Unseen>().is_some_and(|unseen| !unseen.has_program);
    if !is_script || !m.rt.nonmeta_class(class).is_ok_and(|class| is_partial(m, class)) {
        return Ok(());
    }
    let name = m.rt.class_name(class);
    let refusal = || Fault::Unmodelled(format!("{} of Apple's `{name}`: it has only part of that class", what()));
    if name.starts_with(prefix) { Err(refusal().into()) } else { Ok(()) }
}

/// Before the class's own `members`, or its superclass, are given.
pub fn check_list_is_shown(m: &Machine<'_>, class: Class, part: Part, members: &str) -> Flow<()> {
    if !matches!(part, Part::Superclass) {
        check_not_apples(m, class, "", || format!("the {members}"))?;
    }
    first_lacking(m, class, 1, part).map_or(Ok(()), |class| refuse(&format!("the {members} of `{class}`"), &class))
}

/// Before an answer is given that the class's ancestors have a share in. `what` names the thing asked for.
pub fn check_ancestry_is_shown(m: &Machine<'_>, class: Class, part: Part, what: impl Fn() -> String) -> Flow<()> {
    if matches!(part, Part::Layout) {
        check_not_apples(m, class, "UI", &what)?;
    }
    let Some(lacking) = first_lacking(m, class, usize::MAX, part) else { return Ok(()) };
    refuse(&format!("{} of `{}`", what(), m.rt.class_name(class)), &lacking)
}

/// Before a message is reported as unrecognized. A post that shows this very crash declares the method, or hides the
/// selector from the compiler.
pub fn check_method_is_shown(m: &Machine<'_>, class: Class, selector: Sel) -> Flow<()> {
    let Some(unseen) = m.peek_state::<Unseen>() else { return Ok(()) };
    let (name, own) = (m.rt.selector_name(selector), m.rt.class_name(class));
    let is_undeclared = unseen.messages.contains(name.as_str());
    // A method that the class has itself can only have been missed in `super`.
    let may_be_inherited = || {
        index().selectors.contains_key(name.as_str()) || m.rt.find_method(class, selector).is_ok_and(|it| it.is_some())
    };
    let lacking = first_lacking(m, class, usize::MAX, Part::Methods)
        .filter(|lacking| is_undeclared || (*lacking == own && own != SCRATCH))
        .or_else(|| first_lacking(m, class, usize::MAX, Part::Superclass).filter(|_| may_be_inherited()))
        .or_else(|| unseen.accessors.contains(name.as_str()).then_some(own));
    let side = if m.rt.is_metaclass(class)? { '+' } else { '-' };
    let method = format!("`{side}[{} {name}]`", m.rt.class_name(class));
    if lacking.is_none() && is_undeclared && has_vendor_prefix(&name) && is_unknown(m, selector) {
        let why = "because the code never shows the category that adds it: paste that too";
        return Err(Fault::Unmodelled(format!("{method}, {why}")).into());
    }
    lacking.map_or(Ok(()), |lacking| refuse(&method, &lacking))
}

/// As `sd_setImageWithURL:` has, which is how a library names the methods of its categories.
fn has_vendor_prefix(selector: &str) -> bool {
    selector
        .split_once('_')
        .is_some_and(|(it, _)| (2..=4).contains(&it.len()) && it.bytes().all(|c| c.is_ascii_lowercase()))
}

/// Before the program is told that `class` does not respond. The library's own questions may well have that answer.
pub fn check_response_is_shown(m: &Machine<'_>, class: Class, selector: Sel) -> Flow<()> {
    let Some(lacking) = first_lacking(m, class, usize::MAX, Part::Methods).filter(|it| it != SCRATCH) else {
        return Ok(());
    };
    let name = m.rt.selector_name(selector);
    let is_asked = m.peek_state::<Unseen>().is_some_and(|unseen| unseen.named.contains(name.as_str()));
    if is_asked {
        refuse(&format!("whether `{}` responds to `{name}`", m.rt.class_name(class)), &lacking)
    } else {
        Ok(())
    }
}

/// Before the program is told that `class` is no kind of `other`, which may be its unseen superclass.
pub fn check_kind_is_shown(m: &Machine<'_>, class: Class, other: Class) -> Flow<()> {
    let Some(lacking) = first_lacking(m, class, usize::MAX, Part::Superclass) else { return Ok(()) };
    if m.rt.class_origin(other).is_none_or(|origin| origin == ClassOrigin::System)
        || m.rt.is_metaclass(class)? != m.rt.is_metaclass(other)?
        || m.rt.ancestry(other)?.into_iter().any(|it| m.rt.class_name(it) == lacking)
    {
        return Ok(());
    }
    refuse(&format!("whether `{}` is a kind of `{}`", m.rt.class_name(class), m.rt.class_name(other)), &lacking)
}

/// Marks the moment at which a post's own `dealloc` would have logged.
#[inline]
pub fn note_unseen_dealloc(m: &mut Machine<'_>, object: Id) {
    if m.peek_state::<Unseen>().is_none_or(|unseen| unseen.classes.is_empty()) {
        return;
    }
    let Some(class) = m.rt.peek_class(object) else { return };
    let is_stock = |owner: Class| m.rt.class_origin(owner) == Some(ClassOrigin::System);
    let has_no_dealloc =
        matches!(m.rt.find_method(class, m.rt.known().dealloc), Ok(Some((owner, _))) if is_stock(owner));
    if let Some(name) = first_lacking(m, class, 1, Part::Implementation).filter(|_| has_no_dealloc) {
        m.note(format!("a `{name}` is freed here; its `dealloc` is never shown, so anything that it logs is missing"));
    }
}
