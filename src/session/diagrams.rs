//! The pictures of a whole session that an exported page shows at each step. Drawing them leaves no trace.

use super::state::Recorder;
use super::{Session, catch_panic, commands};
use crate::inspect::{Graph, View};
use crate::syntax::Span;
use crate::syntax::ast::{Command, Ident, Operand};

impl Session {
    /// What `graph isa` and `graph owners` would draw, without any that cannot be drawn.
    #[doc(hidden)]
    pub fn diagrams(&mut self) -> Vec<Graph> {
        ["isa", "owners"].into_iter().filter_map(|kind| self.diagram(kind)).collect()
    }

    fn diagram(&mut self, kind: &str) -> Option<Graph> {
        let (span, state) = (Span::default(), &mut self.state);
        let operands = vec![Operand { text: kind.into(), span }];
        let command = Command { word: Ident { name: "graph".into(), span }, format: None, operands };
        match catch_panic(|| commands::view_of(state, &command, &mut Recorder::new("", &mut ()))) {
            Ok(Ok(View::Graph { graph, .. })) => Some(graph),
            _ => None,
        }
    }
}
