//! Compiles a whole text ahead of running it, to learn what its later inputs say about its earlier ones.
//!
//! A rehearsal works on a copy of the compiler, and all of its code is thrown away.

use std::cell::RefCell;

use rustc_hash::FxHashMap;

use super::{Sharing, Unbuilt};
use crate::code::{Constant, Symbol};
use crate::compile::lowering::Lowering;
use crate::compile::{Compiled, Compiler, Errors, LiveMethods};
use crate::paste::unseen::UnseenMember;
use crate::syntax::ast::{Command, Ident, Input, InputKind, Name};
use crate::syntax::{Kind, Span};

pub enum Finding {
    /// A top-level variable, and where its name is written.
    Declared(Symbol, Span),
    Shared(Symbol, Sharing),
    Unseen(UnseenMember),
}

pub struct Rehearsal {
    compiler: Compiler,
    /// Where the text in hand declares each variable.
    declared: FxHashMap<Symbol, Vec<Span>>,
    /// The declarations that the text makes global, by the span of their names.
    pub sharing: FxHashMap<Span, Sharing>,
    /// Each use of a member that nothing declares, in order.
    pub unseen: Vec<UnseenMember>,
    /// Where each error is.
    pub errors: Vec<Span>,
}

/// Stands in for the runtime, of which a rehearsal knows nothing.
#[derive(Default)]
struct Findings(RefCell<Vec<Finding>>);

impl LiveMethods for Findings {
    fn method_types(&self, _: &str, _: Option<&Constant>) -> Option<String> {
        None
    }

    fn findings(&self) -> Option<&RefCell<Vec<Finding>>> {
        Some(&self.0)
    }
}

impl Rehearsal {
    pub fn new(compiler: &Compiler) -> Self {
        let (declared, sharing, unseen, errors) = Default::default();
        Self { compiler: compiler.clone(), declared, sharing, unseen, errors }
    }

    pub fn input(&mut self, input: &Input) {
        if Compiler::executes(&input.kind) {
            self.build();
        }
        if let InputKind::Command(command) = &input.kind {
            self.obey(command);
        } else if !self.compiler.hold(input) {
            self.compile(|compiler, live| Some(compiler.input(&input.kind, live)));
        }
    }

    /// Ends a text. What follows has no say in which of its variables are global.
    pub fn end_text(&mut self) {
        self.build();
        self.declared.clear();
    }

    /// Only these commands change how code compiles.
    fn obey(&mut self, command: &Command) {
        match (&*command.word.name, &command.operands[..]) {
            ("arc", [mode]) => self.compiler.arc = mode.text != "off",
            ("in", [class]) => {
                self.compiler.choose_class(&Ident { name: Name::from(&*class.text), span: class.span }).ok();
            }
            _ => {}
        }
    }

    fn build(&mut self) {
        while self.compile(Compiler::release_next) {}
        while self.compile(|compiler, live| compiler.build_next(Unbuilt::All, live)) {}
    }

    /// Says whether there was anything to compile.
    fn compile<T>(
        &mut self,
        compile: impl FnOnce(&mut Compiler, &dyn LiveMethods) -> Option<Result<Compiled<T>, Errors>>,
    ) -> bool {
        let findings = Findings::default();
        // An input that is too large is reported when its turn comes to run.
        let compiled = crate::watchdog::catch_shortage(|| compile(&mut self.compiler, &findings));
        let Ok(Some(compiled)) = compiled else { return false };
        let errors = compiled.err().into_iter().flatten().filter(|error| error.kind != Kind::Note);
        self.errors.extend(errors.map(|error| error.span));
        for finding in findings.0.into_inner() {
            match finding {
                Finding::Declared(symbol, span) => self.declared.entry(symbol).or_default().push(span),
                Finding::Shared(symbol, why) => {
                    for span in self.declared.get(&symbol).into_iter().flatten() {
                        let known = self.sharing.entry(*span).or_insert(why);
                        *known = why.max(*known);
                    }
                }
                Finding::Unseen(member) => self.unseen.push(member),
            }
        }
        true
    }
}

impl Lowering<'_> {
    pub fn is_rehearsal(&self) -> bool {
        self.live.is_some_and(|live| live.findings().is_some())
    }

    /// Tells the rehearsal, if this is one.
    pub fn found(&self, finding: impl FnOnce() -> Finding) {
        if let Some(findings) = self.live.and_then(LiveMethods::findings) {
            findings.borrow_mut().push(finding());
        }
    }
}
