//! Expectations about the runtime itself, which hold whatever the layout of the views.

use super::operands::Request;
use super::{class_for, error};
use crate::inspect::{ThingKind, Verdict};
use crate::library::index::index;
use crate::runtime::{Class, ClassOrigin, Id, Runtime};
use crate::session::engine::{Engine, Failure};
use crate::syntax::Diagnostic;
use crate::syntax::ast::{Command, Ident, Operand};
use crate::vm::Console;

/// The methods by which a class answers a selector that it does not have.
const LAST_CHANCES: [&str; 4] =
    ["resolveInstanceMethod:", "resolveClassMethod:", "forwardingTargetForSelector:", "forwardInvocation:"];

/// `[not] freed X`, `[not] alive X`, `[not] cached X SEL` and `[no] leaks`. `None` for an ordinary expression.
pub fn check(engine: &mut Engine, operands: &[Operand], console: &mut dyn Console) -> Result<Option<Verdict>, Failure> {
    let is_negated = operands.first().is_some_and(|first| matches!(&*first.text, "not" | "no"));
    let Some((word, rest)) = operands[usize::from(is_negated)..].split_first() else { return Ok(None) };
    let command =
        Command { word: Ident { name: "expect".into(), span: word.span }, format: None, operands: rest.to_vec() };
    let mut request = Request::new(engine, console, &command)?;
    if !matches!(&*word.text, "freed" | "alive" | "cached" | "leaks")
        || (!is_negated && request.look(|it| it.has_variable(&word.text)))
    {
        return Ok(None);
    }
    let verdict = match &*word.text {
        "leaks" => request.look_without_operand(|it| it.has_leaks())?,
        "cached" => {
            let (selector, span) = (request.take_selector()?, request.span()?);
            let (class, verdict) = request.look_with_temporaries(|it, object| {
                class_for(it, object, span).map(|class| (class, it.is_cached(class, &selector)))
            })??;
            let could_be_cached = || request.engine.look(|machine, _| could_be_cached(machine.rt, class, &selector));
            if is_negated && !verdict.holds && !could_be_cached() {
                let message = format!("this expectation checks nothing: no class has a method `{selector}`");
                let error = Diagnostic::error(rest.last().map_or(span, |last| last.span), message);
                return Err(vec![error.with_help("check its spelling, and write a colon for each argument")].into());
            }
            verdict
        }
        state => {
            let object = subject(&mut request)?;
            let holds = request.look(|it| it.is_alive(object)) == (state == "alive");
            // Its owners take a search of the heap, and only a failure tells of them.
            let fact = if holds == is_negated { request.look(|it| it.state_of_life(object)) } else { String::new() };
            Verdict { holds, fact }
        }
    };
    Ok(Some(Verdict { holds: verdict.holds != is_negated, ..verdict }))
}

/// Whether some class has the method, or this one may yet resolve or forward it.
fn could_be_cached(rt: &Runtime, class: Class, name: &str) -> bool {
    let metaclass = |class: Class| rt.peek_class(class.into()).unwrap_or(class);
    let has_own = |class, name: &str| {
        rt.find_selector(name).is_some_and(|selector| matches!(rt.own_method(class, selector), Ok(Some(_))))
    };
    let either_has = |class, name: &str| has_own(class, name) || has_own(metaclass(class), name);
    let ancestry = rt.nonmeta_class(class).and_then(|class| rt.ancestry(class)).unwrap_or_default();
    let mut users_classes = ancestry.into_iter().filter(|&class| rt.class_origin(class) != Some(ClassOrigin::System));
    index().selectors.get(name).is_some()
        || rt.find_selector(name).is_some_and(|selector| matches!(rt.find_method(class, selector), Ok(Some(_))))
        || rt.classes().into_iter().any(|class| either_has(class, name))
        || users_classes.any(|class| LAST_CHANCES.iter().any(|hook| either_has(class, hook)))
}

/// A variable that is nil stands for the object that it last held, which may well be alive.
fn subject(request: &mut Request<'_>) -> Result<Id, Failure> {
    let (span, object) = (request.span()?, request.object()?);
    let name = request.engine.sources.text(span).to_string();
    request.look(|it| match it.thing(object).kind {
        ThingKind::Nil => it.last_held_by(&name).ok_or_else(|| {
            let message = "this is nil and is not known to have held anything, so it says nothing about the object";
            let help = "assign the object to a __weak variable while it lives, and ask about that variable";
            vec![Diagnostic::error(span, message).with_help(help)].into()
        }),
        ThingKind::Invalid => Err(error(span, it.why_no_class(object))),
        _ => Ok(object),
    })
}
