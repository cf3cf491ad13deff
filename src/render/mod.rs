//! Snapshots to text, SVG and DOT. Knows nothing of the runtime.
//!
//! Text fits the width by wrapping between words, and breaks an identifier only to keep a table
//! aligned. Colour repeats what the words
//! already say. The user's strings are escaped on their way in, so they cannot drive a terminal or become markup.

pub mod changes;
mod classes;
mod diagnostic;
mod dot;
mod exploration;
#[cfg(feature = "cli")]
pub mod handout;
mod isa;
pub mod narration;
mod objects;
mod page;
mod paint;
pub mod pictures;
mod stop;
mod table;
mod threads;
mod values;

pub use dot::dot;
use page::Page;
pub use pictures::svg;

use crate::inspect::{Echo, Stopped, View};

#[derive(Clone, Copy, Debug)]
pub struct Style {
    /// In columns.
    pub width: usize,
    /// In rows. A diagram that would be taller is drawn more tightly.
    pub height: usize,
    pub colour: bool,
}

impl Style {
    /// An 80 by 24 screen, less the line of the input and that of the next prompt.
    pub const PLAIN: Self = Self { width: 80, height: 22, colour: false };
}

/// A view as lines of text, each ending in a newline.
pub fn text(view: &View, style: &Style) -> String {
    let mut page = Page::new(style);
    match view {
        View::Isa(isa) => page.isa(isa),
        View::Cache(cache) => page.cache(cache),
        View::Assoc(associations) => page.associations(associations),
        View::Dealloc(dealloc) => page.dealloc(dealloc),
        View::Trace(trace) => page.trace(trace),
        View::Dump(dump) => page.dump(dump),
        View::Ivars(ivars) => page.ivars(ivars),
        View::Props(properties) => page.properties(properties),
        View::Methods(methods) => page.methods(methods),
        View::Lookup(lookup) => page.lookup(lookup),
        View::Classes { classes } => page.classes(classes),
        View::Loads { loads } => page.loads(loads),
        View::Objects { objects } => page.objects(objects),
        View::Bytes(bytes) => page.bytes(bytes),
        View::Owners(owners) => page.owners(owners),
        View::Leaks(leaks) => page.leaks(leaks),
        View::Weak { object, entries } => page.weak(object.as_ref(), entries),
        View::Pool(pool) => page.pool(pool),
        View::Decode(decoded) => page.decoded(decoded),
        View::Lower { lines } => page.listing(lines),
        View::Graph { graph, path: None } => return dot(graph),
        View::Graph { graph, path: Some(path) } => page.graph_written(graph, path),
        View::Print(echo) => page.echo(echo),
        View::Memory { lines } => page.memory(lines),
        View::Backtrace { frames, selected } => page.backtrace(frames, *selected),
        View::Vars { variables } => page.variables(variables),
        View::Threads(threads) => page.threads(threads),
        View::Explore(exploration) => page.exploration(exploration),
    }
    page.finish()
}

/// `(int) $1 = 3`, ending in a newline.
pub fn echo(echo: &Echo, style: &Style) -> String {
    let mut page = Page::new(style);
    page.echo(echo);
    page.finish()
}

/// Where a run is stopped, with the source around it.
pub fn stop(stopped: &Stopped, style: &Style) -> String {
    let mut page = Page::new(style);
    page.stopped(stopped);
    page.finish()
}
