//! One simulated process, from text to effects: the parser, the compiler, the interpreter and the runtime together.
//!
//! An input that fails to parse or check leaves no trace. One that faults keeps its effects so far.

mod environment;
mod failure;
mod fork;
mod image;
mod program;
mod rereader;
mod scope;
mod stop;

use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

pub use failure::Failure;
pub use image::Image;
pub use program::{AFTER_MAIN, SourceFile};
pub use rereader::Rereader;
pub use scope::{Aftermath, Ending, continues_scope};
pub use stop::Condition;

use super::debug::{Course, Original, Suspension};
use crate::code::Function;
use crate::compile::{Compiled, Compiler, Errors, Type, Unbuilt};
use crate::files::Files;
use crate::library::concurrency::settle_locks;
use crate::library::{HostFiles, Library};
use crate::runtime::{Address, Fault, Flow, Host, Profile, Runtime, Unwind, Word};
use crate::syntax::ast::{Expr, Ident, Input};
use crate::syntax::scan::lexemes;
use crate::syntax::{Diagnostic, Macros, Reader, Script, SourceMap, Span, Step};
use crate::vm::{Console, Machine, Plan, Stream, Vm};
use crate::watchdog::{self, Bulky, Overrun};
use environment::{Live, Surroundings};

/// The name of each text that a guess writes.
pub const GUESSED_TEXT: &str = "<input guessed>";

#[derive(Clone)]
pub struct Settings {
    pub files: Rc<Files>,
    pub macros: super::MacroFlags,
    pub interrupt: Arc<AtomicBool>,
    pub max_call_depth: usize,
    pub max_heap: u64,
    pub schedule: Plan,
    pub arc_exceptions: bool,
    pub run_for: Option<std::time::Duration>,
    pub is_exploring: bool,
    /// The fuel that the machine runs on between two looks at the console.
    pub slice: u64,
    pub checkpointing: super::checkpoints::Checkpointing,
    pub is_command: fn(&str) -> bool,
}

#[derive(Clone)]
pub struct Value {
    /// For a struct or an array, its address.
    pub word: Word,
    pub ty: Type,
}

/// What is known about the program, beside what its memory says.
pub struct Scene<'a> {
    pub sources: &'a SourceMap,
    pub compiler: &'a Compiler,
}

pub struct Engine {
    pub sources: SourceMap,
    pub macros: Macros,
    pub settings: Settings,
    compiler: Compiler,
    vm: Vm,
    /// While a scope is open: its pool, and its last statement.
    scope_pool: Option<(Address, Span)>,
    aftermath: Aftermath,
    /// The units of an [`Image`], until they are loaded.
    adopted: Option<Vec<crate::code::Unit>>,
    needs_xctest: bool,
    /// The debugger's plan for the action in progress.
    pub course: Course,
    /// `Some` for the engine at a stop.
    pub suspension: Option<Box<Suspension>>,
}

/// For when nothing runs that could print.
struct Silent;

impl Console for Silent {
    fn write(&mut self, _: Stream, _: &[u8]) {}
    fn note(&mut self, _: Diagnostic) {}
}

impl Engine {
    pub fn new(profile: &'static Profile, settings: Settings) -> Result<Self, Failure> {
        let vm = Vm::new(Runtime::new(profile), &Library, Arc::clone(&settings.interrupt), settings.max_call_depth)
            .with_slice(settings.slice);
        vm.look(|machine| machine.follow_plan(&settings.schedule));
        vm.look(|machine| machine.end_after(settings.run_for));
        let mut compiler = Compiler::new(Library::headers(profile));
        compiler.arc_exceptions = settings.arc_exceptions;
        let mut engine = Self::assemble(compiler, vm, settings);
        let files = Rc::clone(&engine.settings.files);
        engine.drive(Span::default(), &mut Silent, async |machine, _| {
            machine.state::<HostFiles>().files = Some(files);
            Library::start(machine)
        })?;
        // The first pool may allocate its page, which must not depend on whether a view came first.
        engine.act(Span::default(), &mut Silent, async |_, _| Ok(()))?;
        engine.rt().memory.set_limit(engine.settings.max_heap);
        Ok(engine)
    }

    fn assemble(compiler: Compiler, vm: Vm, settings: Settings) -> Self {
        Self {
            sources: SourceMap::default(),
            macros: Macros::default(),
            settings,
            compiler,
            vm,
            scope_pool: None,
            aftermath: Aftermath::default(),
            adopted: None,
            needs_xctest: false,
            course: Course::default(),
            suspension: None,
        }
    }

    pub fn rt(&self) -> &Runtime {
        self.vm.rt()
    }

    pub fn compiler(&self) -> &Compiler {
        &self.compiler
    }

    pub fn arc(&self) -> bool {
        self.compiler.arc
    }

    pub fn set_arc(&mut self, on: bool) {
        self.compiler.arc = on;
    }

    /// Whether earlier inputs have left a `main` to run, or code to compile.
    pub fn has_work_due(&self) -> bool {
        self.compiler.has_work_due()
    }

    /// `in CLASS`.
    pub fn choose_class(&mut self, name: &Ident) -> Result<(), Failure> {
        Ok(self.compiler.choose_class(name)?)
    }

    /// Makes the next `$N`, which never owns its object. `home` is where a struct lies, if it lasts.
    pub fn remember(&mut self, ty: &Type, bytes: &[u8], home: Option<Word>) -> u32 {
        self.compiler.remember(ty, bytes, home)
    }

    fn read<T>(&mut self, macros: &mut Macros, read: impl FnOnce(&mut Reader<'_>) -> T) -> T {
        let environment =
            Surroundings { compiler: &self.compiler, settings: &self.settings, profile: self.vm.rt().profile };
        read(&mut Reader { sources: &mut self.sources, macros, environment: &environment })
    }

    /// Keeps the step's `#define`s unless it has an error.
    pub fn next_step(&mut self, script: &mut Script) -> Option<Step> {
        self.settings.files.advance();
        let mut macros = self.macros.clone();
        let step = self.read(&mut macros, |reader| reader.next_step(script))?;
        if step.diagnostics.iter().all(|it| it.kind == crate::syntax::Kind::Note) {
            self.macros = macros;
        }
        Some(step)
    }

    /// Parses a whole paste, and changes nothing.
    pub fn read_ahead(&mut self, text: Span) -> Bulky<Step> {
        self.settings.files.advance();
        self.read_steps(text, &mut self.macros.clone())
    }

    fn read_steps(&mut self, text: Span, macros: &mut Macros) -> Bulky<Step> {
        let mut script = Script::new(text);
        self.read(macros, |reader| std::iter::from_fn(|| reader.next_step(&mut script)).collect())
    }

    pub fn expression(&mut self, text: Span) -> Result<Expr, Failure> {
        let parsed = self.read(&mut self.macros.clone(), |reader| reader.expression(text));
        parsed.tree.ok_or(Failure::Rejected(parsed.diagnostics))
    }

    fn compile<T>(&mut self, compile: impl FnOnce(&mut Compiler, &Live<'_, '_>) -> T) -> T {
        self.vm.look(|machine| compile(&mut self.compiler, &Live(machine, &self.sources)))
    }

    /// Lends `body` the machine, and turns its early end into a failure.
    fn drive<T>(
        &mut self,
        site: Span,
        console: &mut dyn Console,
        body: impl AsyncFnOnce(&mut Machine<'_>, &Scene<'_>) -> Flow<T>,
    ) -> Result<T, Failure> {
        if self.course.is_frozen() {
            return Err(Failure::Stopped);
        }
        let (scene, mut fatal) = (Scene { sources: &self.sources, compiler: &self.compiler }, None);
        let original = Original { scene: Scene { ..scene }, macros: &self.macros, settings: &self.settings };
        let mut steering = self.course.steering(original);
        let run = async |machine: &mut Machine<'_>| match body(machine, &scene).await {
            Ok(result) => {
                if !machine.is_stopped() {
                    settle_locks(machine);
                }
                Ok(result)
            }
            Err(unwind) => {
                fatal = (!matches!(*unwind, Unwind::Raise(_))).then(|| machine.failures_begun());
                Err(Box::pin(Failure::of(machine, *unwind)).await)
            }
        };
        let result = watchdog::catch(|| self.vm.run(site, console, &mut steering, run))
            .unwrap_or_else(|overrun| Overrun { site: self.vm.look(|machine| machine.site()), ..overrun }.unwind());
        let second = steering.finish();
        self.end_drive(second, fatal);
        result.unwrap_or(Err(Failure::Stopped))
    }

    /// Runs `act` in a pool of its own, which is drained even after a fault.
    pub fn act<T>(
        &mut self,
        site: Span,
        console: &mut dyn Console,
        act: impl AsyncFnOnce(&mut Machine<'_>, &Scene<'_>) -> Flow<T>,
    ) -> Result<T, Failure> {
        self.act_with(true, site, console, act)
    }

    fn act_with<T>(
        &mut self,
        has_pool: bool,
        site: Span,
        console: &mut dyn Console,
        act: impl AsyncFnOnce(&mut Machine<'_>, &Scene<'_>) -> Flow<T>,
    ) -> Result<T, Failure> {
        let pool = has_pool.then(|| self.push_pool(site, console)).transpose()?;
        let outcome = self.drive(site, console, act);
        let pool = pool.filter(|_| !outcome.as_ref().is_err_and(Failure::releases_nothing));
        let drained = pool.map_or(Ok(()), |pool| self.pop_pool(pool, site, console));
        outcome.and_then(|result| drained.map(|()| result))
    }

    fn push_pool(&mut self, site: Span, console: &mut dyn Console) -> Result<Address, Failure> {
        self.drive(site, console, async |machine, _| {
            if machine.is_stopped() {
                machine.thread_locals().set_aside_returned();
            }
            machine.rt.pool_push(machine)
        })
    }

    fn pop_pool(&mut self, pool: Address, site: Span, console: &mut dyn Console) -> Result<(), Failure> {
        self.drive(site, console, async |machine, _| {
            let drained = machine.pool_pop(pool).await;
            if machine.is_stopped() {
                machine.thread_locals().restore_returned();
            }
            drained
        })
    }

    pub fn look<T>(&self, look: impl FnOnce(&Machine<'_>, &Scene<'_>) -> T) -> T {
        self.vm.look(|machine| look(machine, &Scene { sources: &self.sources, compiler: &self.compiler }))
    }

    fn load<T>(
        &mut self,
        compiled: Result<Compiled<T>, Errors>,
        site: Span,
        console: &mut dyn Console,
    ) -> Result<T, Failure> {
        let Compiled { mut unit, notes, result } = compiled?;
        if self.is_stopped() {
            // The stack above a stop goes with the stopped frames, and a variable must outlast them.
            unit.session_locals.clear();
        }
        notes.into_iter().for_each(|note| console.note(note));
        let locals = unit.session_locals.clone();
        let unseen = self.compiler.unseen(|span| self.sources.locate(span).is_some_and(|it| it.name == GUESSED_TEXT));
        self.drive(site, console, async |machine, _| {
            *machine.state() = unseen;
            let loaded = machine.load(vec![unit]).await;
            for local in locals.iter().filter_map(|local| machine.variable_address(local)) {
                machine.rt.remember_session_local(local);
            }
            loaded.map(|()| result)
        })
    }

    /// Builds the classes that were waiting for more of their source.
    fn build(&mut self, which: Unbuilt, site: Span, console: &mut dyn Console) -> Result<(), Failure> {
        self.release_held(site, console)?;
        while let Some(compiled) = self.compile(|compiler, live| compiler.build_next(which, live)) {
            self.load(compiled, site, console)?;
        }
        Ok(())
    }

    fn release_held(&mut self, site: Span, console: &mut dyn Console) -> Result<(), Failure> {
        while let Some(compiled) = self.compile(|compiler, live| compiler.release_next(live)) {
            self.load(compiled, site, console)?;
        }
        Ok(())
    }

    /// Makes ready for the code at `site` to run. A `main` above it runs first, unless that code calls it.
    pub fn catch_up(&mut self, site: Span, console: &mut dyn Console) -> Result<(), Failure> {
        self.build(Unbuilt::All, site, console)?;
        let text = self.sources.text(site);
        if lexemes(text).any(|(_, range)| &text[range] == "main") { Ok(()) } else { self.finish(console) }
    }

    /// If the rejected text at `span` is a listing of Apple's source, says so in place of its errors.
    pub fn refuse_listing(&mut self, span: Span, diagnostics: &mut Vec<Diagnostic>) {
        self.read(&mut Macros::default(), |reader| reader.refuse_listing(span, diagnostics));
    }

    /// An item or a statement.
    pub fn run(&mut self, input: &Input, console: &mut dyn Console) -> Result<(), Failure> {
        if Compiler::executes(&input.kind) {
            self.catch_up(input.span, console)?;
        } else if self.compiler.starts_anew(&input.kind) {
            self.finish(console)?;
        } else if self.compiler.declares_again(&input.kind) {
            self.build(Unbuilt::WithCode, input.span, console)?;
        }
        if self.compiler.hold(input) {
            return Ok(());
        }
        let compiled = self.compile(|compiler, live| compiler.input(&input.kind, live));
        match self.load(compiled, input.span, console)? {
            Some(function) => self.run_in_scope(function, input.span, console),
            None => Ok(()),
        }
    }

    /// Builds the code that was waiting, and runs a new `main`.
    fn finish(&mut self, console: &mut dyn Console) -> Result<(), Failure> {
        self.release_held(Span::default(), console)?;
        let has_main = !self.is_stopped() && self.compiler.take_main();
        self.build(if has_main { Unbuilt::All } else { Unbuilt::WithCode }, Span::default(), console)?;
        if !has_main {
            return Ok(());
        }
        self.end_scope(console)?;
        let code = self.act(Span::default(), console, async |machine, _| program::call_main(machine).await)?;
        self.drop_after_main(console);
        self.run_exit_handlers(console)?;
        if code == 0 { Ok(()) } else { Err(Failure::Exit(code)) }
    }

    /// Evaluates, then calls `look` while the temporaries still live.
    /// An expression that calls nothing, such as a variable or a class name, is read with no effect at all.
    pub fn with_values<T>(
        &mut self,
        exprs: &[Expr],
        console: &mut dyn Console,
        look: impl AsyncFnOnce(&mut Machine<'_>, &Scene<'_>, &[Value]) -> Flow<T>,
    ) -> Result<T, Failure> {
        self.evaluate(exprs, true, console, look)
    }

    /// [`Self::with_values`] for a `look` that calls nothing. At a stop it then leaves the stopped thread's pools alone.
    pub fn read_values<T>(
        &mut self,
        exprs: &[Expr],
        console: &mut dyn Console,
        look: impl AsyncFnOnce(&mut Machine<'_>, &Scene<'_>, &[Value]) -> Flow<T>,
    ) -> Result<T, Failure> {
        self.evaluate(exprs, !self.is_stopped(), console, look)
    }

    fn evaluate<T>(
        &mut self,
        exprs: &[Expr],
        needs_pool: bool,
        console: &mut dyn Console,
        look: impl AsyncFnOnce(&mut Machine<'_>, &Scene<'_>, &[Value]) -> Flow<T>,
    ) -> Result<T, Failure> {
        let site = exprs.iter().map(|expr| expr.span).reduce(Span::to).unwrap_or_default();
        self.catch_up(site, console)?;
        let compiled = self.compile(|compiler, live| compiler.observation(exprs, live));
        let (types, function) = self.load(compiled, site, console)?;
        let needs_pool = needs_pool || !function.calls.is_empty();
        self.act_with(needs_pool, site, console, async |machine, scene| {
            // The expression's own reads are a debugger's, and so are all that it takes to show the values.
            machine.exempt_reads_in(site);
            let show = async |machine: &mut Machine<'_>, values: &[Value]| {
                machine.exempt_reads_in(Span { start: 0, end: u32::MAX });
                look(machine, scene, values).await
            };
            let seen = observe(machine, function, &types, show).await;
            machine.exempt_reads_in(Span::default());
            seen
        })
    }

    /// Checks an expression, and keeps nothing.
    pub fn type_of(&mut self, expr: &Expr) -> Result<Type, Failure> {
        let compiled = self.compile(|compiler, live| compiler.clone().observation(std::slice::from_ref(expr), live))?;
        Ok(compiled.result.0.into_iter().next().unwrap_or(Type::VOID))
    }

    /// Compiles without running.
    pub fn lower_expression(&mut self, expr: &Expr) -> Result<Function, Failure> {
        Ok(self.compile(|compiler, live| compiler.lower_expression(expr, live))?)
    }
}

async fn observe<T>(
    machine: &mut Machine<'_>,
    function: Function,
    types: &[Type],
    look: impl AsyncFnOnce(&mut Machine<'_>, &[Value]) -> Flow<T>,
) -> Flow<T> {
    if types.is_empty() {
        return look(machine, &[]).await;
    }
    let (mut values, mut look, mut seen) = (Vec::new(), Some(look), None);
    let observer = async |machine: &mut Machine<'_>, word| {
        values.extend(types.get(values.len()).map(|ty| Value { word, ty: ty.clone() }));
        if let Some(look) = look.take_if(|_| values.len() == types.len()) {
            seen = Some(look(machine, &values).await?);
        }
        Ok(())
    };
    machine.run_observed(function, observer).await?;
    seen.ok_or_else(|| {
        Box::new(Unwind::Fault(Fault::Undefined("this expression returns before it has a value".into())))
    })
}
