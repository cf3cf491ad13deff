//! Reads texts as a new session would, with the library's names and macros but no runtime.

use crate::compile::Compiler;
use crate::library::{Library, macros};
use crate::paste::guess::Parse;
use crate::runtime::Profile;
use crate::syntax::ast::Item;
use crate::syntax::{Diagnostic, Environment, Kind, Macros, Reader, Script, SourceMap, Span, Step};
use crate::watchdog::Bulky;

pub struct Texts<'h> {
    sources: SourceMap,
    surroundings: Surroundings<'h>,
}

struct Surroundings<'h> {
    compiler: Compiler,
    /// The text of `a.h`.
    header: &'h str,
}

impl Environment for Surroundings<'_> {
    fn is_type(&self, name: &str) -> bool {
        self.compiler.is_type(name)
    }

    fn is_class(&self, name: &str) -> bool {
        self.compiler.is_class(name)
    }

    fn is_variable(&self, _: &str) -> bool {
        false
    }

    fn is_command(&self, word: &str) -> bool {
        crate::session::is_command(word)
    }

    fn is_arc(&self) -> bool {
        true
    }

    fn system_macro(&self, name: &str) -> Option<&str> {
        macros::definition(name, Profile::DEFAULT)
    }

    fn header(&self, name: &str, _: &str) -> Result<Option<(String, String)>, Diagnostic> {
        Ok((name == "a.h").then(|| (name.into(), self.header.into())))
    }
}

pub fn compiler() -> Compiler {
    Compiler::new(Library::headers(Profile::DEFAULT))
}

pub fn first_error(diagnostics: &[Diagnostic]) -> Option<&Diagnostic> {
    diagnostics.iter().find(|it| it.kind != Kind::Note)
}

impl<'h> Texts<'h> {
    /// Gives the span of `text` too, which starts at the same offset for every text.
    pub fn new(text: &str, header: &'h str) -> (Self, Span) {
        let mut sources = SourceMap::default();
        let whole = sources.add("fuzzed", text).unwrap();
        (Self { sources, surroundings: Surroundings { compiler: compiler(), header } }, whole)
    }

    fn read<T>(&mut self, read: impl FnOnce(&mut Reader<'_>) -> T) -> T {
        read(&mut Reader {
            sources: &mut self.sources,
            macros: &mut Macros::default(),
            environment: &self.surroundings,
        })
    }

    pub fn file(&mut self, whole: Span) -> Option<Bulky<Item>> {
        let parsed = self.read(|reader| reader.translation_unit(whole, None));
        self.check_parsed(parsed.tree, &parsed.diagnostics)
    }

    pub fn operand(&mut self, whole: Span) {
        let parsed = self.read(|reader| reader.expression(whole));
        self.check_parsed(parsed.tree, &parsed.diagnostics).iter().for_each(|expr| self.check_span(expr.span));
    }

    pub fn script(&mut self, whole: Span) -> Vec<Step> {
        // Each step takes at least a byte, but for one that reports on the end of the text.
        let (mut script, most) = (Script::new(whole), (whole.end - whole.start) as usize + 1);
        let steps: Vec<_> =
            self.read(|reader| std::iter::from_fn(|| reader.next_step(&mut script)).take(most + 1).collect());
        assert!(steps.len() <= most, "reading a script makes no progress");
        for step in &steps {
            self.check_span(step.span);
            step.inputs.iter().for_each(|input| self.check_span(input.span));
            step.diagnostics.iter().for_each(|diagnostic| self.check_span(diagnostic.span));
            step.repairs.iter().for_each(|(_, span)| self.check_span(*span));
            assert!(step.inputs.is_empty() || first_error(&step.diagnostics).is_none(), "a rejected step would run");
        }
        steps
    }

    fn check_parsed<T>(&self, tree: Option<T>, diagnostics: &[Diagnostic]) -> Option<T> {
        diagnostics.iter().for_each(|diagnostic| self.check_span(diagnostic.span));
        assert_eq!(tree.is_none(), first_error(diagnostics).is_some(), "a text has either a tree or an error");
        tree
    }

    /// The source map cuts a span down to whole characters of one text, so a sound span is one that keeps its length.
    #[track_caller]
    pub fn check_span(&self, span: Span) {
        let length = span.end.checked_sub(span.start).map(|length| length as usize);
        assert_eq!(Some(self.sources.text(span).len()), length, "{span:?} is not whole characters of one text");
    }
}

impl Parse for Texts<'_> {
    /// Each text is read with no macros, wherever it stands.
    fn go_to(&mut self, _: u32) {}

    fn new_text(&mut self, text: &str) -> Vec<Step> {
        let whole = self.sources.add("guessed", text).unwrap();
        self.script(whole)
    }

    fn part(&mut self, span: Span) -> Vec<Step> {
        self.script(span)
    }

    fn text(&self, span: Span) -> &str {
        self.sources.text(span)
    }
}
