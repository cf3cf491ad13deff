//! The ways in: reading a file, an operand or one of the library's declarations. Scripts are read in `script`.

use std::cell::RefCell;

use super::ast::{Expr, Item};
use super::lexer::Lexer;
use super::parser::{Names, Parser};
use super::preprocessor::{File, Preprocessor};
use super::token::Problem;
use super::{Diagnostic, Macros, SourceMap, Span};
use crate::watchdog::Bulky;

/// What reading needs to know about the session. C cannot be parsed without knowing which names are types.
pub trait Environment {
    /// A typedef or a class, the user's or the library's, that is not shadowed.
    fn is_type(&self, name: &str) -> bool;
    fn is_class(&self, name: &str) -> bool;
    /// A global of the session.
    fn is_variable(&self, name: &str) -> bool;
    /// A variable of the frame that is stopped in. Alone on a line, a debugger's word is still the command.
    fn is_frame_variable(&self, _name: &str) -> bool {
        false
    }
    fn is_command(&self, word: &str) -> bool;
    fn is_arc(&self) -> bool;
    /// What follows the name in its `#define`: `(a, b) body`, or a space and then the body.
    fn system_macro(&self, name: &str) -> Option<&str>;
    /// A header's path and text, or `None` if there is no such file. An error says why it is unreadable.
    fn header(&self, name: &str, includer: &str) -> Result<Option<(String, String)>, Diagnostic>;
}

pub struct Reader<'a> {
    pub sources: &'a mut SourceMap,
    pub macros: &'a mut Macros,
    pub environment: &'a dyn Environment,
}

#[derive(Debug)]
pub struct Parsed<T> {
    /// `None` after an error.
    pub tree: Option<T>,
    /// Notes too.
    pub diagnostics: Vec<Diagnostic>,
}

impl Reader<'_> {
    /// Reads a `.m` file, up to its first error, as if it began by importing `prefix_header`.
    pub fn translation_unit(&mut self, text: Span, prefix_header: Option<&str>) -> Parsed<Bulky<Item>> {
        let lexer = Lexer::strict(self.sources.text(text).into(), text.start);
        let Parsed { tree, diagnostics } = self.read_whole(lexer, prefix_header, |parser| parser.items());
        let headers = self.macros.system_headers().map(|name| Item::SystemHeader(name.into()));
        Parsed { tree: tree.map(|items| headers.chain(items.into_vec()).collect()), diagnostics }
    }

    /// Reads a command's operand.
    pub fn expression(&mut self, text: Span) -> Parsed<Expr> {
        self.read_whole(Lexer::lenient(self.sources.text(text).into(), text.start), None, |parser| {
            parser.whole_expression()
        })
    }

    fn read_whole<T>(
        &mut self,
        lexer: Lexer,
        prefix_header: Option<&str>,
        read: impl FnOnce(&Parser<'_>) -> Result<T, Problem>,
    ) -> Parsed<T> {
        let (environment, names) = (self.environment, RefCell::new(Names::default()));
        let mut file = File::new(lexer);
        let preprocessor = RefCell::new(Preprocessor::new(self, &mut file));
        let opened = prefix_header.map_or(Ok(()), |path| preprocessor.borrow_mut().open_prefix_header(path));
        let outcome =
            opened.and_then(|()| read(&Parser::new(&|| preprocessor.borrow_mut().token(), &names, environment)));
        let mut diagnostics = preprocessor.into_inner().notes;
        let outcome = outcome.and_then(|tree| file.close().map(|()| tree));
        let tree = outcome.map_err(|problem| diagnostics.push(problem.diagnostic)).ok();
        Parsed { tree, diagnostics }
    }
}

/// Reads declarations that use no macros. Every span is nowhere.
pub fn parse_library(text: &str, environment: &dyn Environment) -> Result<Vec<Item>, Diagnostic> {
    let (lexer, names) = (RefCell::new(Lexer::strict(text.into(), 0)), RefCell::new(Names::default()));
    let items = Parser::new(&|| lexer.borrow_mut().token(), &names, environment).items();
    items.map(Bulky::into_vec).map_err(|problem| problem.diagnostic)
}
