//! Opens headers: for `#import` and `#include` in both spellings, for `@import`, and the prefix header.

use super::builtin::is_system_header;
use super::directive::Line;
use super::{File, Outcome, Preprocessor};
use crate::syntax::lexer::Lexer;
use crate::syntax::limits::{MAX_INCLUDE_DEPTH, exceeded};
use crate::syntax::token::Token;
use crate::syntax::{Diagnostic, Span};

/// A header's path and its text.
type Header = (String, String);

impl Preprocessor<'_> {
    pub(super) fn includer(&self, site: Span) -> String {
        self.sources.last_line(site).unwrap_or_default().0.into()
    }

    pub(super) fn has_header(&self, name: &str, site: Span) -> bool {
        matches!(self.find_header(name, site), Ok(Some(_)))
    }

    fn find_header(&self, name: &str, site: Span) -> Outcome<Option<Header>> {
        // A script has no use for XCTest's declarations without the framework, which only a .m file brings in.
        if name.starts_with("XCTest/") && self.main.lexer.is_lenient() {
            return Ok(None);
        }
        Ok(self.environment.header(name, &self.includer(site)).map_err(|why| Diagnostic { span: site, ..why })?)
    }

    pub(super) fn include_quoted(&mut self, name: &str, line: &Line) -> Outcome<()> {
        let Some(header) = self.find_header(name, line.span)? else {
            self.notes.push(Diagnostic::note(line.span, format!("\"{name}\" was not found; going on without it")));
            return Ok(());
        };
        self.open_header(header, line.name.is("import"), line.span)
    }

    /// Gives false for a header of the system's, which is any that no folder has. A file may wrap one of its own name.
    pub(super) fn include_angled(&mut self, name: &str, line: &Line) -> Outcome<bool> {
        let found = if is_system_header(name) { None } else { self.find_header(name, line.span)? };
        let Some(header) = found.filter(|(path, _)| *path != self.includer(line.span)) else { return Ok(false) };
        self.open_header(header, line.name.is("import"), line.span).map(|()| true)
    }

    /// Takes `@import Kit;` or `@import Kit.Part;` as an import of the umbrella header, if `at` starts one and there is one.
    pub(super) fn import_module(&mut self, at: &Token) -> Outcome<bool> {
        if !self.file().lexer.rest().starts_with("import") || self.file().lexer.is_lenient() {
            return Ok(false);
        }
        let mut lexer = self.file().lexer.clone();
        let (keyword, module) = (lexer.token(), lexer.token());
        let end = std::iter::from_fn(|| lexer.token_on_line()).find(|token| token.word().is_none() && !token.is("."));
        let Some(end) = end.filter(|end| end.is(";") && keyword.is("import")) else { return Ok(false) };
        let (name, site) = (format!("{0}/{0}.h", module.text()), at.span.to(end.span));
        let found = if is_system_header(&name) { None } else { self.find_header(&name, site)? };
        let Some(header) = found else { return Ok(false) };
        self.file().lexer = lexer;
        self.open_header(header, true, site).map(|()| true)
    }

    /// Must come before the first token is asked for.
    pub fn open_prefix_header(&mut self, path: &str) -> Outcome<()> {
        let start = self.main.lexer.offset();
        let site = Span { start, end: start };
        let unreadable = || Diagnostic::error(site, format!("the prefix header {path} is not a file"));
        let header = self.find_header(path, site)?.ok_or_else(unreadable)?;
        self.open_header(header, true, site)
    }

    fn open_header(&mut self, (path, text): Header, is_import: bool, site: Span) -> Outcome<()> {
        /// What opening a header counts for, beside its text, so that even empty ones cannot multiply for long.
        const OPENING_COST: usize = 500;
        if self.macros.headers.get(&path).is_some_and(|once| *once || is_import) {
            return Ok(());
        }
        if self.headers.len() >= MAX_INCLUDE_DEPTH {
            return Err(exceeded(site, "headers are nested too deeply", MAX_INCLUDE_DEPTH, "levels").into());
        }
        self.add_tokens(OPENING_COST + text.len() / 8, site)?;
        let span = self.sources.add(&path, &text).map_err(|error| Diagnostic { span: site, ..error })?;
        let is_declared = self.macros.declared.contains(&path);
        self.macros.headers.insert(path, is_import);
        if self.headers.is_empty() {
            self.import = site;
        }
        self.headers.push(File { is_declared, ..File::new(Lexer::strict(text.into(), span.start)) });
        Ok(())
    }
}
