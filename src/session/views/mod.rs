//! The view commands: from a command's operands to a snapshot.
//!
//! A view has no effect but that of evaluating its operands. Only `dealloc`, `trace` and `p` do more.

mod dealloc;
mod expect;
mod operands;
mod print;
mod trace;
mod traps;

use std::path::Path;

pub use expect::check;
pub use operands::Request;
pub use print::{describe, echo, is_object, print};
pub use trace::{after_input, before_input, trace};
pub use traps::notes;

use super::engine::{Engine, Failure, Scene};
use crate::code::Function;
use crate::compile::listing;
use crate::files::paths::has_extension;
use crate::inspect::{Cut, Examine, Explanation, Inspector, Switch, View, decode};
use crate::runtime::{Class, Id};
use crate::syntax::ast::ExprKind;
use crate::syntax::{Diagnostic, Kind, Span};
use crate::vm::{BacktraceFrame, Departure, Machine};

/// What the views keep between inputs. Replay rebuilds it.
#[derive(Default)]
pub struct ViewState {
    tracing: trace::Tracing,
    /// Of the last fault.
    backtrace: Vec<BacktraceFrame>,
    /// How far a `dealloc` got before it faulted, until its input ends.
    unfinished: Option<View>,
}

impl ViewState {
    pub fn fork(&self) -> Self {
        Self { tracing: self.tracing.clone(), backtrace: self.backtrace.clone(), unfinished: None }
    }
}

pub fn backtrace(request: &mut Request<'_>, state: &mut ViewState) -> Result<View, Failure> {
    let of_fault = |it: &Inspector<'_, '_>| View::Backtrace { frames: it.backtrace(&state.backtrace), selected: None };
    super::debug::backtrace(request).unwrap_or_else(|| request.look_without_operand(of_fault))
}

pub fn dealloc(request: &mut Request<'_>, state: &mut ViewState) -> Result<View, Failure> {
    dealloc::dealloc(request, &mut state.unfinished)
}

pub fn examine(request: &mut Request<'_>) -> Result<View, Failure> {
    let examine = Examine::parse(request.command.format.as_deref().unwrap_or_default());
    let examine = examine.map_err(|problem| error(request.command.word.span, problem))?;
    if let Some(excess) = examine.excess() {
        return Err(vec![Diagnostic::new(Kind::Limit, request.command.word.span, excess)].into());
    }
    request.takes_address = true;
    request.look_after_temporaries(|it, address| View::Memory { lines: it.memory(address.into(), examine) })
}

pub fn variables(request: &mut Request<'_>) -> Result<View, Failure> {
    let names = request.take_words();
    if let Some(unknown) = names.iter().find(|name| !request.look(|it| it.has_variable(&name.text))) {
        return Err(error(unknown.span, format!("there is no variable `{}`", unknown.text)));
    }
    let is_wanted = |name: &str| names.is_empty() || names.iter().any(|wanted| wanted.text == name);
    // A name means the selected frame's variable before the session's.
    let frame = request.engine.look(|machine, _| machine.selected_frame()).filter(|_| !names.is_empty());
    Ok(request.look(|it| {
        let own = frame.map(|frame| it.frame_variables(&frame, is_wanted).items).unwrap_or_default();
        let mut global: Vec<_> = names.iter().map(|name| &*name.text).collect();
        global.retain(|name| own.iter().all(|local| local.name != *name));
        let mut variables = it.variables((!names.is_empty()).then_some(&global));
        variables.items.extend(own);
        View::Vars { variables }
    }))
}

/// The keys of what a variable holds, or of a class. Nothing is evaluated, so any other operand has none.
pub fn association_keys(engine: &mut Engine, owner: &str) -> Cut<String> {
    engine.look(|machine, scene| inspector(machine, scene).association_keys(owner))
}

/// Where the run has left the default schedule, and each place in words.
pub fn switches(engine: &Engine) -> Vec<(Departure, Switch)> {
    engine.look(|machine, scene| {
        let inspector = inspector(machine, scene);
        machine.departures().iter().map(|(departure, stop)| (*departure, inspector.switch(*departure, stop))).collect()
    })
}

pub fn explain(engine: &mut Engine, failure: &Failure) -> Explanation {
    match failure {
        Failure::Fault { fault, .. } => engine.look(|machine, scene| inspector(machine, scene).explain(fault)),
        _ => Explanation::default(),
    }
}

pub fn inspector<'a, 'm>(machine: &'a Machine<'m>, scene: &'a Scene<'_>) -> Inspector<'a, 'm> {
    Inspector::new(machine, scene.sources, scene.compiler)
}

fn error(span: Span, message: impl Into<String>) -> Failure {
    Failure::Rejected(vec![Diagnostic::error(span, message)])
}

/// The class of an instance, or a class itself.
fn class_for(inspector: &Inspector<'_, '_>, object: Id, span: Span) -> Result<Class, Failure> {
    inspector.class_for(object).ok_or_else(|| error(span, inspector.why_no_class(object)))
}

/// A literal is read where it stands, so that nothing is allocated for it. Quotes may be left out.
pub fn decoded(request: &mut Request<'_>) -> Result<View, Failure> {
    let span = request.span()?;
    request.takes_address = true;
    let written = request.engine.sources.text(span).to_string();
    let text = match request.engine.expression(span).map(|expr| expr.kind) {
        Ok(ExprKind::CString(bytes)) => String::from_utf8_lossy(&bytes).into(),
        Ok(ExprKind::ObjcString(text)) => text,
        Err(_) => written.trim_matches('"').into(),
        Ok(_) => match request.look_with_temporaries(|it, address| it.text_at(address.into())) {
            Err(Failure::Rejected(_)) if decode(&written, 0).is_some() => written,
            text => text?.ok_or_else(|| error(span, "this is not a C string"))?,
        },
    };
    let decoded = request.look(|it| decode(&text, it.limit()));
    decoded.map(View::Decode).ok_or_else(|| error(span, "this is neither a type encoding nor a property's attributes"))
}

pub fn lower(request: &mut Request<'_>) -> Result<View, Failure> {
    let span = request.span()?;
    let name = request.engine.sources.text(span).to_string();
    let lines = match request
        .look(|it| it.code_named(&name).map(|found| found.map(|function| titled_listing(&function))))
    {
        Some(found) => found.map_err(|problem| error(span, problem))?,
        None => {
            if request.engine.look(|_, scene| scene.compiler.is_class(&name)) {
                let advice =
                    format!("`lower` takes a method, as in `lower -[{name} SELECTOR]`; `methods {name}` lists them");
                return Err(error(span, advice));
            }
            let expr = request.engine.expression(span)?;
            listing(&request.engine.lower_expression(&expr)?)
        }
    };
    Ok(request.look(|it| View::Lower { lines: it.listing(lines) }))
}

/// The title says which body a name led to: it may be inherited, or swizzled.
fn titled_listing(function: &Function) -> Vec<String> {
    [vec![format!("// {}", function.name)], listing(function)].concat()
}

pub fn graph(request: &mut Request<'_>) -> Result<View, Failure> {
    let file = request.take_option("-o")?;
    let path = file.map(|file| file.text.trim_matches('"').to_string());
    let is_picture = |path: &String| ["svg", "dot"].iter().any(|it| has_extension(Path::new(path), it));
    if let Some(file) = file.filter(|_| !path.as_ref().is_some_and(is_picture)) {
        return Err(error(file.span, "the file's name must end in .svg or .dot"));
    }
    let graph = match request.take_word() {
        Some("isa") if request.is_bare() => request.look_without_operand(|it| it.isa_graph(None)),
        Some("isa") => request.look_with_temporaries(|it, object| it.isa_graph(Some(object))),
        Some("owners") => request.after(|it, object| it.owners_graph(object)),
        Some("assoc") => request.after(|it, object| it.associations_graph(object)),
        _ => Err(request.misuse()),
    }?;
    Ok(View::Graph { graph, path })
}
