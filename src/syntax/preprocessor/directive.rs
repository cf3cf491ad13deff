//! The lines that start with `#`, but for conditionals.

use std::rc::Rc;

use super::builtin::is_system_header;
use super::definition::Macro;
use super::expand::spell;
use super::{Outcome, Preprocessor};
use crate::paste::repair::Repair;
use crate::syntax::ast::Name;
use crate::syntax::lexer::Lexer;
use crate::syntax::token::Token;
use crate::syntax::{Diagnostic, Span};

/// Each macro that turns assertions off, with the system macro that it empties.
const ASSERTION_SWITCHES: [(&str, &str); 2] = [("NDEBUG", "assert"), ("NS_BLOCK_ASSERTIONS", "__NS_ASSERT")];

/// One directive, without its `#`.
pub struct Line {
    pub name: Token,
    pub operands: Vec<Token>,
    pub span: Span,
}

pub enum HeaderName {
    System(String),
    Local(String),
}

impl Line {
    /// Reads what follows a `#`. `None` if that is nothing.
    pub fn read(lexer: &mut Lexer, hash: &Token) -> Option<Self> {
        let name = lexer.token_on_line()?;
        let mut operands = lexer.rest_of_line();
        let span = hash.span.to(operands.last().unwrap_or(&name).span);
        operands.iter_mut().for_each(|token| token.origin = if hash.in_header { hash.origin } else { span });
        Some(Self { name, operands, span })
    }

    /// Where a page has lost the newline after an import, ends the import and gives the offset of the code after it.
    fn split_off_code(&mut self) -> Option<u32> {
        let operands = Some(&self.operands).filter(|_| matches!(self.name.text(), "import" | "include"))?;
        let name = match operands.first()?.text() {
            "<" => operands.iter().position(|token| token.is(">"))? + 1,
            first => usize::from(first.starts_with('"')),
        };
        let is_code = |token: &Token| matches!(token.text(), "@" | "#") || (name > 0 && token.is(";"));
        let code = operands.get(name).filter(|_| operands[name..].iter().any(is_code) && operands.len() > name + 1)?;
        let start = code.span.start;
        self.operands.truncate(name);
        self.span.end = self.operands.last().unwrap_or(&self.name).span.end;
        Some(start)
    }

    pub fn error(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(self.span, message)
    }

    pub fn macro_name(&self) -> Outcome<&Name> {
        let name = self.operands.first().and_then(Token::word);
        name.ok_or_else(|| self.error(format!("`#{}` needs the name of a macro", self.name.text())).into())
    }
}

impl super::Macros {
    /// The headers that were imported in angle brackets, and that no folder has.
    pub fn system_headers(&self) -> impl Iterator<Item = &str> {
        self.headers.keys().filter_map(|path| path.strip_prefix('<')?.strip_suffix('>'))
    }
}

impl Preprocessor<'_> {
    pub(super) fn directive(&mut self, hash: &Token) -> Outcome<()> {
        self.checkpoint(hash.origin);
        self.macro_tokens = 0;
        let Some(mut line) = Line::read(&mut self.file().lexer, hash) else { return Ok(()) };
        if self.file().lexer.is_lenient()
            && let Some(code) = line.split_off_code()
        {
            self.file().lexer.seek(code);
        }
        let written = |this: &Self| this.sources.text(line.span).to_owned();
        match line.name.text() {
            "define" => {
                let name = line.macro_name()?.clone();
                self.macros.defined.insert(name, Some(Rc::new(Macro::parse(&line.operands[1..], line.span)?)));
            }
            "undef" => self.macros.defined.insert(line.macro_name()?.clone(), None),
            "import" | "include" | "include_next" => self.include(&line)?,
            "if" | "ifdef" | "ifndef" | "elif" | "elifdef" | "elifndef" | "else" | "endif" => self.conditional(line)?,
            "pragma" => self.pragma(&line.operands, line.span)?,
            "ident" | "sccs" => {}
            "error" => return Err(line.error(written(self)).into()),
            "warning" => self.notes.push(Diagnostic::note(line.span, written(self))),
            "line" => return Err(Diagnostic::unmodelled(line.span, "`#line`").into()),
            _ if line.name.spaced && self.file().lexer.is_lenient() => self.repair(Repair::Prose, line.span),
            name => return Err(line.error(format!("`#{name}` is not a preprocessor directive")).into()),
        }
        Ok(())
    }

    fn repair(&mut self, repair: Repair, span: Span) {
        self.main.lexer.repairs.add(repair, span);
    }

    fn include(&mut self, line: &Line) -> Outcome<()> {
        match self.header_name(&line.operands)? {
            Some(HeaderName::Local(name)) if is_system_header(&name) && !self.has_header(&name, line.span) => {
                self.settle_assertions(&name);
            }
            Some(HeaderName::Local(name)) => return self.include_quoted(&name, line),
            // The C++ library's headers are the ones with no extension.
            Some(HeaderName::System(name)) if name.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_') => {
                return Err(Diagnostic::unmodelled(line.span, format_args!("C++ (`<{name}>`)")).into());
            }
            Some(HeaderName::System(name)) if name == "iso646.h" => self.define_operator_words(line.span)?,
            Some(HeaderName::System(name)) => {
                if !self.include_angled(&name, line)? {
                    self.settle_assertions(&name);
                    self.macros.headers.insert(format!("<{name}>"), true);
                }
            }
            None if self.file().lexer.is_lenient() => self.repair(Repair::EmptyImport, line.span),
            None => return Err(line.error("expected a header's name, as \"Name.h\" or <Name.h>").into()),
        }
        Ok(())
    }

    /// Unlike the system's other macros, these need their header, since programs use them as names.
    fn define_operator_words(&mut self, span: Span) -> Outcome<()> {
        const WORDS: &str = "and && and_eq &= bitand & bitor | compl ~ not ! not_eq != or || or_eq |= xor ^ xor_eq ^=";
        for pair in Lexer::strict(WORDS.into(), 0).rest_of_line().chunks(2) {
            let definition = Macro::parse(&pair[1..], span)?;
            self.macros.defined.insert(pair[0].text().into(), Some(definition.into()));
        }
        Ok(())
    }

    /// A switch counts as it stands when its header is read: each time for `assert.h`, and once for a framework.
    fn settle_assertions(&mut self, header: &str) {
        let is_framework = header.starts_with(char::is_uppercase) && header.contains('/');
        for (switch, _) in ASSERTION_SWITCHES {
            let is_first = is_framework && !self.macros.assertion_switches.contains_key(switch);
            if is_first || (header, switch) == ("assert.h", "NDEBUG") {
                let is_set = self.find_macro(&switch.into()).is_some();
                self.macros.assertion_switches.insert(switch, is_set);
            }
        }
    }

    /// Whether this is a system macro that asserts, and its switch turns it off.
    pub(super) fn is_disabled_assertion(&mut self, name: &str) -> bool {
        ASSERTION_SWITCHES.iter().find(|(_, assertion)| *assertion == name).is_some_and(|&(switch, _)| {
            let settled = self.macros.assertion_switches.get(switch).copied();
            settled.unwrap_or_else(|| self.find_macro(&switch.into()).is_some())
        })
    }

    pub(super) fn header_name(&mut self, operands: &[Token]) -> Outcome<Option<HeaderName>> {
        let is_computed = operands.first().is_some_and(|first| first.word().is_some());
        let text = if is_computed { spell(&self.expand_list(operands)?) } else { spell(operands) };
        let between = |open, close| Some(text.strip_prefix(open)?.split_once(close)?.0).filter(|name| !name.is_empty());
        let local = between('"', '"').map(|name| HeaderName::Local(name.into()));
        Ok(local.or_else(|| between('<', '>').map(|name| HeaderName::System(name.into()))))
    }
}
