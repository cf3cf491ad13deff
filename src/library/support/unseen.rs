//! Refuses the questions that only the code which a fragment leaves out could answer.
//!
//! A stand-in class is empty, and so would give a confident wrong answer. A refusal is a fault and no exception, so the
//! program cannot catch it and report it as its own.

use crate::code::{Lacking, Unseen};
use crate::compile::SCRATCH;
use crate::runtime::{Class, Fault, Flow, Sel};
use crate::vm::Machine;

/// The part of a class that a question is about.
#[derive(Clone, Copy)]
pub enum Part {
    Methods,
    /// Its ivars and properties.
    Layout,
}

impl Part {
    fn is_among(self, lacking: &Lacking) -> bool {
        match self {
            Self::Methods => lacking.methods,
            Self::Layout => lacking.layout,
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

/// Before a list of the class's own `members` is given.
pub fn check_list_is_shown(m: &Machine<'_>, class: Class, part: Part, members: &str) -> Flow<()> {
    first_lacking(m, class, 1, part).map_or(Ok(()), |class| refuse(&format!("the {members} of `{class}`"), &class))
}

/// Before an answer is given that the class's ancestors have a share in. `what` names the thing asked for.
pub fn check_ancestry_is_shown(m: &Machine<'_>, class: Class, part: Part, what: impl FnOnce() -> String) -> Flow<()> {
    let Some(lacking) = first_lacking(m, class, usize::MAX, part) else { return Ok(()) };
    refuse(&format!("{} of `{}`", what(), m.rt.class_name(class)), &lacking)
}

/// Before a message is reported as unrecognized. A post that shows this very crash declares the method, or hides the
/// selector from the compiler.
pub fn check_method_is_shown(m: &Machine<'_>, class: Class, selector: Sel) -> Flow<()> {
    let Some(unseen) = m.peek_state::<Unseen>() else { return Ok(()) };
    let (name, own) = (m.rt.selector_name(selector), m.rt.class_name(class));
    let is_undeclared = unseen.messages.contains(name.as_str());
    let lacking = first_lacking(m, class, usize::MAX, Part::Methods)
        .filter(|lacking| is_undeclared || (*lacking == own && own != SCRATCH))
        .or_else(|| unseen.accessors.contains(name.as_str()).then_some(own));
    let side = if m.rt.is_metaclass(class)? { '+' } else { '-' };
    lacking.map_or(Ok(()), |lacking| refuse(&format!("`{side}[{} {name}]`", m.rt.class_name(class)), &lacking))
}
