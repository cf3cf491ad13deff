//! `assoc set`, `assoc get` and `assoc remove`.
//!
//! Each builds the very call that it is short for and runs that, so tables and traces cannot tell the two apart.

use super::{literals, misuse_of, whole};
use crate::did_you_mean::nearest;
use crate::session::state::{Recorder, State, Stop};
use crate::session::views;
use crate::syntax::Diagnostic;
use crate::syntax::ast::{Command, Expr, ExprKind, Input, InputKind, Operand, Rank, Stmt, StmtKind};
use crate::vm::Console;

const RETAIN: &str = "OBJC_ASSOCIATION_RETAIN_NONATOMIC";
const ASSIGN: &str = "OBJC_ASSOCIATION_ASSIGN";
/// The words for a policy, and its constant when it is nonatomic and when it is atomic.
const POLICIES: [(&[&str], [&str; 2]); 3] = [
    (&["assign", "unsafe_unretained"], [ASSIGN, ASSIGN]),
    (&["retain", "strong"], [RETAIN, "OBJC_ASSOCIATION_RETAIN"]),
    (&["copy"], ["OBJC_ASSOCIATION_COPY_NONATOMIC", "OBJC_ASSOCIATION_COPY"]),
];
const POLICY_PREFIX: &str = "OBJC_ASSOCIATION_";

pub fn run(state: &mut State, command: &Command, recorder: &mut Recorder<'_>) -> Result<(), Stop> {
    let span = whole(command);
    let name = |name: &str| Expr { kind: ExprKind::Name(name.into()), span };
    let call = |function, arguments| Expr { kind: ExprKind::Call(Box::new(name(function)), arguments), span };
    let Some((verb, operands)) = command.operands.split_first() else { return Ok(()) };
    let call = match (verb.text.as_str(), operands) {
        ("get", [object, key]) => {
            let arguments = vec![state.engine.expression(object.span)?, key_of(state, key, recorder)?];
            state.echo(&call("objc_getAssociatedObject", arguments), recorder)?;
            note_other_keys(state, object, key, recorder);
            return Ok(());
        }
        ("set", [object, key, value, policy @ ..]) => {
            let (object, value) = (state.engine.expression(object.span)?, state.engine.expression(value.span)?);
            let value = literals::as_object(&value).unwrap_or(value);
            let policy = name(policy_of(policy)?);
            call("objc_setAssociatedObject", vec![object, key_of(state, key, recorder)?, value, policy])
        }
        ("remove", [object, key]) => {
            let nil = Expr { kind: ExprKind::Integer { value: 0, rank: Rank::Int, signed: true }, span };
            let object = state.engine.expression(object.span)?;
            call("objc_setAssociatedObject", vec![object, key_of(state, key, recorder)?, nil, name(ASSIGN)])
        }
        ("remove", [object]) => call("objc_removeAssociatedObjects", vec![state.engine.expression(object.span)?]),
        ("get", _) => return Err(misuse_of(command, "assoc get OBJ KEY")),
        ("set", _) => return Err(misuse_of(command, "assoc set OBJ KEY VALUE [POLICY]")),
        _ => return Err(misuse_of(command, "assoc remove OBJ [KEY]")),
    };
    let statement = Stmt { kind: StmtKind::Expr(call), span };
    Ok(state.engine.run(&Input { kind: InputKind::Statement(statement), span, is_early: false }, recorder)?)
}

/// A bare word is the selector of that name. Anything else is an expression.
fn key_of(state: &mut State, key: &Operand, recorder: &mut Recorder<'_>) -> Result<Expr, Stop> {
    let word = key.text.as_str();
    let is_bare = word.starts_with(|c| c == '_' || unicode_ident::is_xid_start(c))
        && word.chars().all(|c| c == ':' || unicode_ident::is_xid_continue(c));
    if !is_bare {
        return Ok(state.engine.expression(key.span)?);
    }
    if state.engine.look(|_, scene| scene.compiler.is_variable(word)) {
        let note = Diagnostic::note(key.span, format!("the key is @selector({word}), not the variable `{word}`"));
        recorder.note(note.with_help(format!("`&{word}` is the variable's address, and `({word})` its value")));
    }
    Ok(Expr { kind: ExprKind::Selector(word.into()), span: key.span })
}

/// A property's attributes in any order, or the runtime's constant with or without its prefix.
fn policy_of(operands: &[Operand]) -> Result<&'static str, Diagnostic> {
    let Some(first) = operands.first() else { return Ok(RETAIN) };
    let written = operands.iter().map(|operand| operand.text.as_str()).collect::<Vec<_>>().join(" ");
    let constants = || POLICIES.iter().flat_map(|(_, constants)| constants.iter().copied());
    if let Some(constant) = constants().find(|it| *it == written || it[POLICY_PREFIX.len()..] == written) {
        return Ok(constant);
    }
    let lower = written.to_lowercase().replace("_nonatomic", " nonatomic").replace("_atomic", " atomic");
    let words = lower.split([' ', ',', '(', ')']).filter(|word| !word.is_empty());
    let (atomicity, ownership): (Vec<_>, Vec<_>) = words.partition(|word| matches!(*word, "atomic" | "nonatomic"));
    let named = POLICIES.iter().find(|(names, _)| names.contains(ownership.first().unwrap_or(&"retain")));
    let named = named.filter(|(_, constants)| constants[1] != ASSIGN || atomicity != ["atomic"]);
    if let (Some((_, constants)), ..=1, ..=1) = (named, ownership.len(), atomicity.len()) {
        return Ok(constants[usize::from(atomicity == ["atomic"])]);
    }
    let known = POLICIES.iter().flat_map(|(names, _)| names.iter().copied()).chain(constants());
    let help = match nearest(&first.text, known) {
        _ if ownership.contains(&"weak") => {
            "the runtime has no weak policy, and `assign` can dangle; a `category` property can be weak".into()
        }
        Some(near) => format!("did you mean `{near}`?"),
        None => "use assign, retain or copy, the last two with an optional atomic; or an OBJC_ASSOCIATION_ name".into(),
    };
    Err(Diagnostic::error(first.span, format!("`{written}` is not an association policy")).with_help(help))
}

/// After a nil answer, names the keys that the object does have.
fn note_other_keys(state: &mut State, object: &Operand, key: &Operand, recorder: &mut Recorder<'_>) {
    let is_nil = recorder.outcome.value.as_ref().is_some_and(|echo| echo.value.to_string() == "nil");
    let keys = if is_nil { views::association_keys(&mut state.engine, &object.text) } else { Default::default() };
    if keys.total() == 0 {
        return;
    }
    let (name, spelling) = (&object.text, key.text.trim_start_matches('@').trim_matches('"'));
    let meant = keys.items.iter().find(|it| it.trim_start_matches(['@', '&']).trim_matches('"') == spelling);
    let mut note =
        format!("{name} has nothing under {}, only under {keys}; keys compare by address, not by text", key.text);
    if let Some(meant) = meant.or_else(|| nearest(spelling, &keys.items)).filter(|meant| **meant != key.text) {
        note += &format!(". Try `assoc get {name} {meant}`");
    }
    recorder.note(Diagnostic::note(key.span, note));
}
