//! The views that LLDB's users know, and the others that are mostly text.

use super::page::Page;
use super::paint::{Tone, escape, escape_tagged, width};
use super::table::{cell, toned};
use crate::inspect::{Cut, Decoded, Echo, Frame, Graph, MemoryLine, Named, Shown, Token, Trace, Variable, counted};
use crate::text::{Text, text};

impl Page<'_> {
    pub(super) fn echo(&mut self, echo: &Echo) {
        self.value("", &format!("({}) ${} = ", echo.ty, echo.number), &echo.value);
        self.notes(echo.note.as_slice());
    }

    /// On one line if it fits, or else a member to a line. A string is never wrapped, so that it can be copied.
    fn value(&mut self, indent: &str, label: &str, value: &Shown) {
        let (label, flat) = (escape(label), escape_tagged(value));
        let start = format!("{indent}{}", self.paint(&label, Tone::Faint));
        match value {
            Shown::Members(members) if members.items.iter().all(is_short_element) => {
                self.labelled(&format!("{indent}{label}"), Tone::Faint, &flat);
            }
            Shown::Members(members) if indent.len() + width(&label) + width(&flat) > self.style.width => {
                self.line(&format!("{start}{{"));
                for Named { name, value: member } in &members.items {
                    let label = if name.is_empty() { String::new() } else { format!("{name} = ") };
                    self.value(&format!("{indent}  "), &label, member);
                }
                self.more(members);
                self.line(&format!("{indent}}}"));
            }
            _ => self.line(&(start + &self.paint(&flat, Tone::Plain))),
        }
    }

    pub(super) fn trace(&mut self, trace: &Trace) {
        if trace.steps.total() == 0 {
            self.paragraph("No message was sent; --retains shows retains and releases.", Tone::Faint);
        }
        self.steps(&trace.steps);
        trace.value.iter().for_each(|echo| self.echo(echo));
    }

    pub(super) fn variables(&mut self, variables: &Cut<Variable>) {
        if variables.total() == 0 {
            return self.say("There are no variables.");
        }
        let row = |variable: &Variable| [toned(&variable.name, Tone::Title), cell(&variable.ty), cell(&variable.value)];
        self.table(["variable", "type", "value"], variables.items.iter().map(row));
        self.more(variables);
    }

    pub(super) fn memory(&mut self, lines: &Cut<MemoryLine>) {
        for line in &lines.items {
            let note = line.note.as_ref().map(|note| format!("  ← {note}")).unwrap_or_default();
            let (address, cells) = (format!("{}: ", line.address), escape(&line.cells.join(" ")));
            let start = self.paint(&address, Tone::Faint) + &cells;
            if address.len() + width(&cells) + width(&note) <= self.style.width {
                self.line(&(start + &self.paint(&note, Tone::Caution)));
            } else {
                self.line(&start);
                line.note.iter().for_each(|note| self.labelled("  ↑ ", Tone::Caution, note));
            }
        }
        self.more(lines);
    }

    pub(super) fn backtrace(&mut self, frames: &Cut<Frame>, selected: Option<usize>) {
        if frames.total() == 0 && selected.is_some() {
            return self.say("No call is in progress on this thread.");
        }
        if frames.total() == 0 {
            return self.say("There is no backtrace: nothing has faulted.");
        }
        for (number, Frame { function, place }) in frames.items.iter().enumerate() {
            let at = place.as_ref().map(|place| text!(" at {place}")).unwrap_or_default();
            let mark = selected.map_or("", |selected| if selected == number { "* " } else { "  " });
            self.labelled(&format!("{mark}frame #{number}: "), Tone::Faint, text!("{function}{at}"));
        }
        self.more(frames);
    }

    pub(super) fn decoded(&mut self, decoded: &Decoded) {
        self.title(&decoded.declaration);
        let row = |token: &Token| [toned("  ".repeat(token.depth) + &token.text, Tone::Class), cell(&token.meaning)];
        self.table(["token", "meaning"], decoded.tokens.items.iter().map(row));
        self.more(&decoded.tokens);
    }

    pub(super) fn listing(&mut self, lines: &Cut<Text>) {
        for line in &lines.items {
            let code = line.trim_start();
            let indent = &line[..line.len() - code.len()];
            self.hanging(
                indent,
                &line.slice(indent.len()..line.len()),
                if code.starts_with("//") { Tone::Faint } else { Tone::Plain },
            );
        }
        self.more(lines);
    }

    pub(super) fn graph_written(&mut self, graph: &Graph, path: &str) {
        let (nodes, edges) = (counted(graph.nodes.len(), "node"), counted(graph.edges.len(), "edge"));
        self.say(format!("Wrote {path}: {nodes} and {edges}."));
        self.more(&Cut::<()> { items: Vec::new(), omitted: graph.omitted });
    }
}

/// An array of these is wrapped like a paragraph.
fn is_short_element(Named { name, value }: &Named<Shown>) -> bool {
    name.starts_with('[') && matches!(value, Shown::Text(text) if !text.contains(' '))
}
