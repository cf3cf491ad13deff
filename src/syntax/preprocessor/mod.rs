//! The C preprocessor, as a stream: a token is expanded only when a parser asks for it.
//!
//! A parser looks past the end of its input, so whatever the directives of the outermost text do can be taken back.
//! After an error the stream gives one invalid token, and then ends.

mod builtin;
mod condition;
mod definition;
mod directive;
mod expand;
mod header;
mod pragma;
mod table;

use std::rc::Rc;

use rustc_hash::FxHashMap;

use self::condition::Conditional;
use self::definition::Macro;
pub use self::definition::check_macro;
use self::expand::Pending;
use self::table::MacroTable;
use super::ast::Name;
use super::lexer::Lexer;
use super::token::{Problem, Token, TokenKind};
use super::{Diagnostic, Environment, Reader, SourceMap, Span};

type Outcome<T> = Result<T, Problem>;

/// The user's `#define`s and the headers already imported. Cheap to clone.
#[derive(Clone, Default)]
pub struct Macros {
    defined: MacroTable,
    /// Each header read so far, and whether it must never be read again.
    headers: imbl::OrdMap<String, bool>,
    /// The headers whose declarations a linked project has made known. A script takes only their macros.
    declared: imbl::OrdSet<String>,
    counter: u32,
    /// The `#pragma pack` in force, and those that were pushed, each with its label.
    pack: Option<u8>,
    pushed_packs: imbl::Vector<(Option<Name>, Option<u8>)>,
    pushed_macros: imbl::Vector<(Name, Option<Rc<Macro>>)>,
    /// Whether `NDEBUG` and `NS_BLOCK_ASSERTIONS` were defined when a header looked at them.
    assertion_switches: imbl::OrdMap<&'static str, bool>,
}

impl Macros {
    /// The paths of the headers that have been read.
    pub fn headers(&self) -> impl Iterator<Item = &str> {
        self.headers.keys().map(String::as_str)
    }

    pub fn know_declarations_of(&mut self, file: &Self) {
        self.declared.extend(file.headers.keys().cloned());
    }

    pub fn defines(&self, name: &str) -> bool {
        self.defined.get(name).is_some_and(Option::is_some)
    }

    /// The names of the user's macros, in no particular order.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.defined.iter().filter(|(_, definition)| definition.is_some()).map(|(name, _)| &**name)
    }
}

/// A text being read, with its open `#if`s.
#[derive(Clone)]
pub struct File {
    pub lexer: Lexer,
    conditionals: imbl::Vector<Conditional>,
    /// Only its directives count.
    is_declared: bool,
}

impl File {
    pub fn new(lexer: Lexer) -> Self {
        Self { lexer, conditionals: imbl::Vector::new(), is_declared: false }
    }

    /// Checks, at the end of the text, that no `#if` is still open, and forgets any that is.
    pub fn close(&mut self) -> Outcome<()> {
        std::mem::take(&mut self.conditionals).last().map_or(Ok(()), |open| Err(open.unclosed()))
    }
}

/// How things stood before the token at `offset` in the outermost text.
struct Checkpoint {
    offset: u32,
    macros: Macros,
    conditionals: imbl::Vector<Conditional>,
    notes: usize,
}

pub struct Preprocessor<'a> {
    sources: &'a mut SourceMap,
    macros: &'a mut Macros,
    environment: &'a dyn Environment,
    main: &'a mut File,
    headers: Vec<File>,
    /// The line of the outermost text that brought in the open headers.
    import: Span,
    /// The stream ends with the open headers, instead of going on into the outermost text.
    headers_only: bool,
    /// Tokens to rescan, the next one last.
    pending: Vec<Pending>,
    /// The macros whose expansions are being rescanned.
    active: Vec<Name>,
    argument_depth: usize,
    system_macros: FxHashMap<Name, Rc<Macro>>,
    /// Tokens made for the current outermost use of a macro, and in all.
    macro_tokens: usize,
    added_tokens: usize,
    checkpoints: Vec<Checkpoint>,
    failed: bool,
    /// The origin of the macro whose expansion failed.
    failed_use: Option<Span>,
    pub notes: Vec<Diagnostic>,
}

impl<'a> Preprocessor<'a> {
    pub fn new(reader: &'a mut Reader<'_>, main: &'a mut File) -> Self {
        Self {
            sources: reader.sources,
            macros: reader.macros,
            environment: reader.environment,
            main,
            headers: Vec::new(),
            import: Span::default(),
            headers_only: false,
            pending: Vec::new(),
            active: Vec::new(),
            argument_depth: 0,
            system_macros: FxHashMap::default(),
            macro_tokens: 0,
            added_tokens: 0,
            checkpoints: Vec::new(),
            failed: false,
            failed_use: None,
            notes: Vec::new(),
        }
    }

    pub fn token(&mut self) -> Token {
        if self.failed {
            return Token::default();
        }
        self.expanded().map(|token| Token { pack: self.macros.pack, ..token }).unwrap_or_else(|problem| {
            self.failed = true;
            let span = problem.diagnostic.span;
            let origin = if self.headers.is_empty() { self.failed_use.unwrap_or(span) } else { self.import };
            let starts_line = self.sources.text(origin).starts_with('#');
            Token { kind: TokenKind::Invalid(Rc::new(problem)), span, origin, starts_line, ..Token::default() }
        })
    }

    /// Obeys the directive that comes next, and limits the stream to the header that it opens, if any.
    /// Gives the offset where the directive ends.
    pub fn lone_directive(&mut self) -> (u32, Outcome<()>) {
        let hash = self.main.lexer.token();
        let outcome = self.directive(&hash);
        self.headers_only = true;
        (self.main.lexer.offset(), outcome)
    }

    /// Leaves the outermost text at `offset`, as if nothing after it had been read, and gives the notes.
    pub fn rewind(mut self, offset: u32) -> Vec<Diagnostic> {
        if let Some(checkpoint) = self.checkpoints.drain(..).find(|checkpoint| checkpoint.offset >= offset) {
            *self.macros = checkpoint.macros;
            self.main.conditionals = checkpoint.conditionals;
            self.notes.truncate(checkpoint.notes);
        }
        self.main.lexer.seek(offset);
        self.notes
    }

    /// Called before the token at `origin` changes anything.
    fn checkpoint(&mut self, origin: Span) {
        if self.main.lexer.is_lenient() && self.checkpoints.last().is_none_or(|last| last.offset < origin.start) {
            let (macros, conditionals) = (self.macros.clone(), self.main.conditionals.clone());
            self.checkpoints.push(Checkpoint { offset: origin.start, macros, conditionals, notes: self.notes.len() });
        }
    }

    fn file(&mut self) -> &mut File {
        self.headers.last_mut().unwrap_or(self.main)
    }

    /// The next token of the text itself, after any directives.
    fn written(&mut self) -> Outcome<Token> {
        loop {
            let in_header = !self.headers.is_empty();
            if self.headers_only && !in_header {
                return Ok(Token { span: self.import, origin: self.import, ..Token::default() });
            }
            let mut token = self.file().lexer.token();
            if in_header {
                (token.origin, token.in_header) = (self.import, true);
            }
            if token.starts_directive() {
                self.directive(&token)?;
            } else if token.is("@") && self.import_module(&token)? {
                continue;
            } else if token.is_end() && in_header {
                self.file().close().map_err(|problem| problem.diagnostic)?;
                self.headers.pop();
            } else if !self.file().is_declared {
                return Ok(token);
            }
        }
    }
}
