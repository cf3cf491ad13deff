//! What must happen on the way out of an expression or a scope, by falling out, by jumping or by an exception.
//!
//! The cleanups in force are a list that is shared, never changed, so a `goto` or a landing pad can keep its own.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::place::Place;
use crate::code::{Instruction, Register, Target};
use crate::compile::builder::Label;
use crate::compile::lowering::{Lowering, Outcome, Scope};
use crate::compile::objc::landing_pads::settle_calls_under_pads;
use crate::compile::types::{Type, TypeKind};
use crate::runtime::Obstacle;
use crate::runtime::block_abi::BLOCK_FIELD_IS_BYREF;
use crate::syntax::Span;

#[derive(Clone)]
pub enum Action {
    /// Ends the life of a variable or a temporary.
    Destroy(Place),
    /// The same for a variable-length array: its first element, and its size in bytes.
    DestroyEach(Place, Register),
    /// Calls the library, on an exception too if the flag is set.
    Runtime(&'static str, Register, bool),
    DisposeByref(Register),
    /// `__attribute__((cleanup))`: the function, and the variable's address.
    Call(Register, Register),
    Unreserve(Register),
    Finally {
        link: Register,
        body: Label,
        /// The exception that the body interrupts, or nil.
        pending: Register,
    },
    /// Where an exception goes to meet its `@catch` clauses.
    Catch(Label),
    SuperDealloc,
}

#[derive(Clone)]
pub struct Cleanup {
    action: Action,
    /// Set while the cleanup is due, if it comes from code that is not always reached.
    guard: Option<Register>,
}

pub struct Node {
    cleanup: Cleanup,
    outer: Mark,
    depth: usize,
    /// Where an exception lands while this is the innermost cleanup.
    pad: Option<Label>,
    /// It stands in for a temporary's cleanup, so that an exception runs that too.
    is_temporary: bool,
}

/// The cleanups in force at some point.
pub type Mark = Option<Rc<Node>>;

#[derive(Default)]
pub struct Cleanups {
    pub innermost: Mark,
    /// Those that an exception runs, the outer before the inner.
    unwinding: Vec<Rc<Node>>,
    exception: Option<Register>,
    /// The addresses of the `__block` variables that an escaping block captures. To clang, the others are plain.
    pub escaping_byrefs: FxHashSet<Register>,
}

impl Drop for Node {
    /// A function with very many variables would otherwise overflow the host's stack here.
    fn drop(&mut self) {
        let mut next = self.outer.take();
        while let Some(mut node) = next.and_then(Rc::into_inner) {
            next = node.outer.take();
        }
    }
}

fn depth(mark: &Mark) -> usize {
    mark.as_ref().map_or(0, |node| node.depth)
}

/// Whether code at `inner` is within the reach of every cleanup of `outer`.
pub fn is_inside(inner: &Mark, outer: &Mark) -> bool {
    let Some(outer) = outer else { return true };
    std::iter::successors(inner.as_ref(), |node| node.outer.as_ref()).any(|node| Rc::ptr_eq(node, outer))
}

impl Action {
    /// Without `-fobjc-arc-exceptions`, an exception leaks strong references outside structs. It never pops a pool.
    fn runs_on_unwind(&self, arc_exceptions: bool) -> bool {
        match self {
            Self::Destroy(_) | Self::DestroyEach(..) | Self::Runtime("objc_release", ..) if arc_exceptions => true,
            Self::Destroy(place) | Self::DestroyEach(place, _) => place.ty.has_weak() || is_of_structs(&place.ty),
            Self::Runtime(.., on_unwind) => *on_unwind,
            Self::SuperDealloc => false,
            _ => true,
        }
    }
}

/// Whether it is a struct, or an array of them.
fn is_of_structs(ty: &Type) -> bool {
    match &ty.kind {
        TypeKind::Array(element, _) => is_of_structs(element),
        kind => matches!(kind, TypeKind::Record(_)),
    }
}

impl Cleanups {
    /// Why clang gives the calls under this cleanup a landing pad, if it does.
    fn obstacle(&self, action: &Action) -> Option<Obstacle> {
        Some(match action {
            Action::Destroy(place) | Action::DestroyEach(place, _) if place.ty.has_weak() => Obstacle::WeakLocal,
            Action::Destroy(place) | Action::DestroyEach(place, _) if is_of_structs(&place.ty) => {
                Obstacle::OwningStruct
            }
            Action::Destroy(_) | Action::DestroyEach(..) | Action::Runtime("objc_release", _, false) => {
                Obstacle::StrongReference
            }
            Action::Runtime("objc_sync_exit", ..) => Obstacle::Synchronized,
            Action::Runtime(..) => Obstacle::Handler,
            Action::DisposeByref(address) if self.escaping_byrefs.contains(address) => Obstacle::ByrefVariable,
            Action::Call(..) => Obstacle::CleanupVariable,
            Action::Finally { .. } | Action::Catch(_) => Obstacle::Try,
            Action::DisposeByref(_) | Action::Unreserve(_) | Action::SuperDealloc => return None,
        })
    }

    /// The innermost obstacle at each pad, by the pad's label.
    fn obstacles(&self) -> FxHashMap<Target, Obstacle> {
        let mut obstacles = FxHashMap::default();
        for node in &self.unwinding {
            let outer = || obstacles.get(&node.outer.as_ref()?.pad?.0).copied();
            let obstacle = self.obstacle(&node.cleanup.action).or_else(outer);
            obstacles.extend(node.pad.map(|pad| pad.0).zip(obstacle));
        }
        obstacles
    }
}

impl Lowering<'_> {
    fn guarded(&mut self, action: Action, is_guarded: bool) -> Cleanup {
        let guard = (is_guarded || self.routine.is_conditional).then(|| {
            let (guard, due) = (self.code.register(), self.code.word(1));
            self.code.assign(guard, due);
            guard
        });
        Cleanup { action, guard }
    }

    pub fn after_expression(&mut self, action: Action) {
        let unwinds = self.has_arc_exceptions();
        let cleanup = self.guarded(action, unwinds);
        if unwinds {
            self.push_cleanup(cleanup.clone(), true);
        }
        self.routine.temporaries.push(cleanup);
    }

    pub fn after_scope(&mut self, action: Action) {
        let cleanup = self.guarded(action, false);
        self.push_cleanup(cleanup, false);
    }

    fn has_arc_exceptions(&self) -> bool {
        self.compiler.arc && self.compiler.arc_exceptions
    }

    fn push_cleanup(&mut self, cleanup: Cleanup, is_temporary: bool) {
        let unwinds = cleanup.action.runs_on_unwind(self.has_arc_exceptions());
        let pad = if unwinds { Some(self.code.label()) } else { self.code.pad };
        let outer = self.mark();
        let node = Rc::new(Node { cleanup, depth: depth(&outer) + 1, outer, pad, is_temporary });
        if unwinds {
            self.routine.cleanups.unwinding.push(Rc::clone(&node));
        }
        self.restore(Some(node));
    }

    pub fn mark(&self) -> Mark {
        self.routine.cleanups.innermost.clone()
    }

    /// Makes `mark` the cleanups in force, running none.
    pub fn restore(&mut self, mark: Mark) {
        self.code.pad = mark.as_ref().and_then(|node| node.pad);
        self.routine.cleanups.innermost = mark;
    }

    /// Runs the cleanups inside `mark` for a jump out of them. They stay in force for the code that follows.
    pub fn run_cleanups(&mut self, mark: &Mark) {
        let current = self.mark();
        while let Some(node) = self.mark().filter(|node| node.depth > depth(mark) && !self.code.is_dead) {
            self.restore(node.outer.clone());
            self.run_cleanup(&node.cleanup);
        }
        self.restore(current);
    }

    pub fn leave(&mut self, mark: Mark) {
        self.run_cleanups(&mark);
        self.restore(mark);
    }

    fn run_cleanup(&mut self, cleanup: &Cleanup) {
        let done = self.code.label();
        if let Some(guard) = cleanup.guard {
            self.code.branch(guard, false, done);
            let zero = self.code.word(0);
            self.code.assign(guard, zero);
        }
        match &cleanup.action {
            Action::Destroy(place) => self.destroy(place),
            Action::DestroyEach(first, size) => self.destroy_elements(first, *size),
            Action::Runtime(name, argument, _) => drop(self.code.runtime(name, &[*argument])),
            Action::DisposeByref(address) => {
                let flags = self.code.word(BLOCK_FIELD_IS_BYREF);
                self.code.runtime("_Block_object_dispose", &[*address, flags]);
            }
            Action::Call(function, address) => self.call_cleanup_function(*function, *address),
            Action::Unreserve(saved) => self.code.emit(Instruction::Unreserve { saved: *saved }),
            &Action::Finally { link, body, pending } => {
                let nil = self.code.word(0);
                self.visit_finally(link, body, pending, nil);
            }
            Action::Catch(_) => {}
            Action::SuperDealloc => self.send_super_dealloc(),
        }
        if cleanup.guard.is_some() {
            self.code.bind(done);
        }
    }

    /// Ends the temporaries of `lower` when it is done.
    pub fn full_expression<T>(&mut self, lower: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<T> {
        let (start, outer_depth) = (self.routine.temporaries.len(), depth(&self.routine.cleanups.innermost));
        let result = lower(self)?;
        self.routine.temporaries.split_off(start).iter().rev().for_each(|cleanup| self.run_cleanup(cleanup));
        // A stand-in that a new variable's cleanup covers must stay. Its guard is clear, so it does nothing more.
        while let Some(node) = self.mark().filter(|node| node.is_temporary && node.depth > outer_depth) {
            self.restore(node.outer.clone());
        }
        Ok(result)
    }

    /// A scope for names and cleanups. The cleanups are put down to the last character of `span`.
    pub fn scoped<T>(&mut self, span: Span, lower: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<T> {
        let (mark, names) = (self.mark(), self.names_revealed());
        self.scopes.push(Scope::default());
        let result = lower(self)?;
        self.scopes.pop();
        let outer = std::mem::replace(&mut self.code.site, closing(span));
        self.code.begin_statement(closing(span));
        self.leave(mark);
        self.code.end_statement();
        self.close_names(names);
        self.code.site = outer;
        Ok(result)
    }

    /// The register that an exception lands in.
    pub fn exception_register(&mut self) -> Register {
        *self.routine.cleanups.exception.get_or_insert_with(|| self.code.register())
    }

    /// Each pad runs its own cleanup and throws on, to land in the next one out.
    pub fn write_landing_pads(&mut self) {
        if self.routine.cleanups.unwinding.is_empty() {
            return;
        }
        settle_calls_under_pads(&mut self.code.function, &self.routine.cleanups.obstacles());
        for node in std::mem::take(&mut self.routine.cleanups.unwinding) {
            let (landed, exception) = (self.exception_register(), self.code.register());
            node.pad.inspect(|pad| self.code.bind_entry(*pad));
            self.restore(node.outer.clone());
            self.code.emit(Instruction::Land { exception: landed });
            if let Action::Catch(clauses) = node.cleanup.action {
                self.code.jump(clauses);
                continue;
            }
            self.code.assign(exception, landed);
            match node.cleanup.action {
                Action::Finally { link, body, pending } => self.visit_finally(link, body, pending, exception),
                _ => self.run_cleanup(&node.cleanup),
            }
            self.code.emit(Instruction::Unwind { exception });
        }
    }

    fn visit_finally(&mut self, link: Register, body: Label, pending: Register, exception: Register) {
        self.code.assign(pending, exception);
        self.code.emit(Instruction::Visit { link, target: body.0 });
    }
}

pub fn closing(span: Span) -> Span {
    Span { start: span.end.saturating_sub(1), end: span.end }
}
