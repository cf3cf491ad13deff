//! `assoc set`, `assoc get` and `assoc remove`.
//!
//! Each builds the very call that it is short for and runs that, so tables and traces cannot tell the two apart.

use super::{misuse_of, whole};
use crate::did_you_mean::nearest;
use crate::interp::Console;
use crate::session::state::{Recorder, State, Stop};
use crate::syntax::Diagnostic;
use crate::syntax::ast::{Command, Expr, ExprKind, Input, InputKind, Operand, Rank, Stmt, StmtKind};

const RETAIN: &str = "OBJC_ASSOCIATION_RETAIN_NONATOMIC";
const ASSIGN: &str = "OBJC_ASSOCIATION_ASSIGN";
const POLICIES: [(&[&str], &str); 5] = [
    (&["assign"], ASSIGN),
    (&["retain"], RETAIN),
    (&["copy"], "OBJC_ASSOCIATION_COPY_NONATOMIC"),
    (&["atomic", "retain"], "OBJC_ASSOCIATION_RETAIN"),
    (&["atomic", "copy"], "OBJC_ASSOCIATION_COPY"),
];

pub fn run(state: &mut State, command: &Command, recorder: &mut Recorder<'_>) -> Result<(), Stop> {
    let span = whole(command);
    let name = |name: &str| Expr { kind: ExprKind::Name(name.into()), span };
    let call = |function, arguments| Expr { kind: ExprKind::Call(Box::new(name(function)), arguments), span };
    let Some((verb, operands)) = command.operands.split_first() else { return Ok(()) };
    let call = match (verb.text.as_str(), operands) {
        ("get", [object, key]) => {
            let arguments = vec![state.engine.expression(object.span)?, key_of(state, key, recorder)?];
            return state.echo(&call("objc_getAssociatedObject", arguments), recorder);
        }
        ("set", [object, key, value, policy @ ..]) => {
            let (object, value) = (state.engine.expression(object.span)?, state.engine.expression(value.span)?);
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

fn policy_of(operands: &[Operand]) -> Result<&'static str, Diagnostic> {
    let Some(first) = operands.first() else { return Ok(RETAIN) };
    let mut words: Vec<&str> = operands.iter().map(|operand| operand.text.as_str()).collect();
    words.sort_unstable();
    let is_meant = |(short, long): &&(&[&str], &str)| match (&words[..], short) {
        (["copy", "nonatomic"], ["copy"]) | (["nonatomic", "retain"], ["retain"]) => true,
        _ => words == *short || words == [*long],
    };
    POLICIES.iter().find(is_meant).map(|(_, long)| *long).ok_or_else(|| {
        let known = POLICIES.iter().flat_map(|(short, long)| short.iter().chain([long]).copied());
        let help = match (first.text.as_str(), nearest(&first.text, known)) {
            ("weak", _) => {
                "the runtime has no weak policy, and `assign` can dangle; a `category` property can be weak".into()
            }
            (_, Some(near)) => format!("did you mean `{near}`?"),
            _ => {
                "use assign, retain or copy, the last two with an optional atomic; or an OBJC_ASSOCIATION_ name".into()
            }
        };
        let written: Vec<&str> = operands.iter().map(|operand| operand.text.as_str()).collect();
        Diagnostic::error(first.span, format!("`{}` is not an association policy", written.join(" "))).with_help(help)
    })
}
