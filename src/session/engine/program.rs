//! `.m` files as one program: each is compiled alone, then all are linked and loaded, and `main` is run.

use std::path::PathBuf;

use super::{Engine, Failure};
use crate::code::{Constant, Symbol, Unit, drop_overridden_weak_definitions};
use crate::compile::Compiler;
use crate::library::libc::exit;
use crate::library::{Library, xctest};
use crate::runtime::Flow;
use crate::session::MacroFlags;
use crate::syntax::{Diagnostic, Macros, Span};
use crate::vm::{Console, Machine, check_links};

#[derive(Clone)]
pub struct SourceFile {
    pub name: String,
    pub text: String,
    pub arc: bool,
    pub arc_exceptions: bool,
    pub macros: MacroFlags,
    /// By its real path.
    pub prefix_header: Option<PathBuf>,
    /// Tests are linked with it, so neither its `main` nor its destructors run, and they know what its headers declare.
    pub is_library: bool,
}

/// Ends the note on work that `main` leaves queued.
pub const AFTER_MAIN: &str = "when `main` returned, as a Mac does";

impl Engine {
    pub fn build_program(&mut self, files: &[SourceFile], console: &mut dyn Console) -> Result<Vec<Unit>, Failure> {
        if let Some(units) = self.adopted.take() {
            return Ok(units);
        }
        let before = self.compiler.clone();
        self.compile_program(files, &before, console).inspect_err(|_| self.compiler = before.clone())
    }

    /// Gives the exit code.
    pub fn start_program(&mut self, units: Vec<Unit>, console: &mut dyn Console) -> Result<i32, Failure> {
        let mut destructors: Vec<_> = units.iter().flat_map(|unit| &unit.destructors).cloned().collect();
        destructors.sort_by_key(|(priority, _)| *priority);
        // The `main` of a program that was loaded earlier is still linked, and has had its run.
        let has_main = has_main(&units);
        let code = match self.drive(Span::default(), console, async |machine, _| {
            machine.load(units).await?;
            if has_main { call_main(machine).await } else { Ok(0) }
        }) {
            Err(Failure::Exit(code)) => code,
            other => other.inspect(|_| {
                if has_main {
                    self.drop_after_main(console)
                }
            })?,
        };
        self.run_exit_handlers(console)?;
        self.drive(Span::default(), console, async |machine, _| {
            machine.call_symbols(destructors.iter().rev().map(|(_, symbol)| symbol)).await
        })?;
        Ok(code)
    }

    pub(super) fn run_exit_handlers(&mut self, console: &mut dyn Console) -> Result<(), Failure> {
        if self.look(|machine, _| exit::has_handlers(machine)) {
            self.act(Span::default(), console, async |machine, _| exit::run_handlers(machine).await)?;
        }
        Ok(())
    }

    fn compile_program(
        &mut self,
        files: &[SourceFile],
        before: &Compiler,
        console: &mut dyn Console,
    ) -> Result<Vec<Unit>, Failure> {
        let units = files.iter().map(|file| self.compile_file(file, before, console));
        let mut units = units.collect::<Result<Vec<Unit>, Failure>>()?;
        if let Some(framework) = self.compile_xctest(before, console)? {
            if !has_main(&units) && files.iter().all(|file| !file.is_library) {
                console.note(Diagnostic::note(Span::default(), "only `objcrt test` runs XCTest cases"));
            }
            units.push(framework);
        }
        drop_overridden_weak_definitions(&mut units);
        self.forget_linked_uses(&mut units);
        check_links(&units, &Library)?;
        Ok(units)
    }

    /// A file is parsed knowing only what `before` does, and so nothing of the program's other files.
    pub(super) fn compile_file(
        &mut self,
        file: &SourceFile,
        before: &Compiler,
        console: &mut dyn Console,
    ) -> Result<Unit, Failure> {
        let text = self.sources.add(&file.name, &file.text).map_err(|error| vec![error])?;
        let others = std::mem::replace(&mut self.compiler, before.clone());
        self.compiler.arc = file.arc;
        let session_macros = std::mem::replace(&mut self.settings.macros, file.macros.clone());
        let prefix = file.prefix_header.as_ref().map(|path| path.to_string_lossy());
        let mut macros = Macros::default();
        let parsed = self.read(&mut macros, |reader| reader.translation_unit(text, prefix.as_deref()));
        (self.compiler, self.settings.macros) = (others, session_macros);
        let Some(items) = parsed.tree else { return Err(parsed.diagnostics.into()) };
        parsed.diagnostics.into_iter().for_each(|note| console.note(note));
        let mut compiled = self.compiler.translation_unit(&items, file.arc, file.arc_exceptions)?;
        compiled.notes.into_iter().for_each(|note| console.note(note));
        self.needs_xctest |= macros.headers().any(xctest::is_own_file);
        if file.is_library {
            compiled.unit.functions.retain(|(symbol, _)| *symbol != Symbol::external("main"));
            compiled.unit.destructors.clear();
            self.macros.know_declarations_of(&macros);
        }
        Ok(compiled.unit)
    }

    /// The framework, if a file has imported it and it is not linked yet.
    pub(super) fn compile_xctest(
        &mut self,
        before: &Compiler,
        console: &mut dyn Console,
    ) -> Result<Option<Unit>, Failure> {
        if !self.needs_xctest || self.look(|machine, _| machine.defined_class("XCTestCase").is_some()) {
            return Ok(None);
        }
        let (name, text) = xctest::implementation();
        let macros = MacroFlags::default();
        let file =
            SourceFile { name, text, arc: true, arc_exceptions: true, macros, prefix_header: None, is_library: true };
        let unit = self.compile_file(&file, before, console);
        self.needs_xctest = false;
        unit.map(Some)
    }

    /// A program may use what the session has loaded before it, as it would a framework.
    fn forget_linked_uses(&self, units: &mut [Unit]) {
        self.look(|machine, _| {
            let is_linked = |used: &Constant| match used {
                Constant::Function(symbol) => machine.function_address(symbol).is_some(),
                Constant::Variable(symbol) => machine.variable_address(symbol).is_some(),
                Constant::ClassReference(name) => machine.defined_class(name).is_some(),
                _ => false,
            };
            units.iter_mut().for_each(|unit| unit.uses.retain(|(used, _)| !is_linked(used)));
        });
    }
}

fn has_main(units: &[Unit]) -> bool {
    units.iter().flat_map(|unit| &unit.functions).any(|(symbol, _)| *symbol == Symbol::external("main"))
}

/// Gives 0 if there is no `main`.
pub(super) async fn call_main(machine: &mut Machine<'_>) -> Flow<i32> {
    let Some(main) = machine.function_address(&Symbol::external("main")) else { return Ok(0) };
    let (name, arguments) = (machine.c_string_literal(b"objcrt")?, machine.rt.memory.allocate_static(16)?);
    machine.rt.memory.store_word(arguments, name)?;
    machine.call(main, (1, arguments, arguments + 8)).await
}
