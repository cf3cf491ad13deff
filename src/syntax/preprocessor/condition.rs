//! `#if` and its kin: choosing a branch, and skipping the others.

use super::builtin::{is_builtin, number};
use super::directive::Line;
use super::{Outcome, Preprocessor};
use crate::syntax::ast::{BinaryOp, Expr, ExprKind, Name, UnaryOp};
use crate::syntax::limits::with_stack;
use crate::syntax::token::{Problem, Token};
use crate::syntax::{Diagnostic, Span, parser};

/// An `#if` whose `#endif` is still to come.
#[derive(Clone, Copy)]
pub struct Conditional {
    opening: Span,
    /// One of its branches has been chosen.
    taken: bool,
    in_else: bool,
}

impl Conditional {
    pub fn unclosed(&self) -> Problem {
        Problem::incomplete(Diagnostic::error(self.opening, "this conditional has no `#endif`"))
    }
}

impl Preprocessor<'_> {
    /// Obeys a conditional directive, and goes on to the next line that is not skipped.
    pub(super) fn conditional(&mut self, mut line: Line) -> Outcome<()> {
        loop {
            let name = line.name.text();
            let mut open = match name {
                "if" | "ifdef" | "ifndef" => Conditional { opening: line.span, taken: false, in_else: false },
                _ => {
                    self.file().conditionals.pop_back().ok_or_else(|| line.error(format!("`#{name}` has no `#if`")))?
                }
            };
            if name == "endif" {
                return Ok(());
            }
            let chosen = match open.in_else {
                true => Err(line.error(format!("`#{name}` comes after `#else`")).into()),
                false if open.taken => Ok(false),
                false => self.holds(&line),
            };
            open.taken |= !matches!(chosen, Ok(false));
            open.in_else = name == "else";
            self.file().conditionals.push_back(open);
            if chosen? {
                return Ok(());
            }
            let Some(next) = self.skip_branch() else { return self.file().close() };
            line = next;
        }
    }

    /// Gives the directive that ends the branch.
    fn skip_branch(&mut self) -> Option<Line> {
        let lexer = &mut self.file().lexer;
        let mut depth = 0_usize;
        loop {
            let token = Some(lexer.token()).filter(|token| !token.is_end())?;
            let Some(line) = token.starts_directive().then(|| Line::read(lexer, &token)).flatten() else { continue };
            match line.name.text() {
                "if" | "ifdef" | "ifndef" => depth += 1,
                "endif" if depth > 0 => depth -= 1,
                "elif" | "elifdef" | "elifndef" | "else" | "endif" if depth == 0 => return Some(line),
                _ => {}
            }
        }
    }

    fn holds(&mut self, line: &Line) -> Outcome<bool> {
        match line.name.text() {
            "else" => Ok(true),
            "ifdef" | "elifdef" => Ok(self.is_defined(line.macro_name()?)),
            "ifndef" | "elifndef" => Ok(!self.is_defined(line.macro_name()?)),
            _ => {
                let mut tokens = self.reading(&line.operands, |this| this.condition_tokens(line))?;
                tokens.push(Token { span: line.span, ..Token::default() });
                let condition = parser::parse_condition(tokens, self.environment)?;
                Ok(evaluate(&condition, true)?.bits != 0)
            }
        }
    }

    fn is_defined(&mut self, name: &Name) -> bool {
        self.find_macro(name).is_some() || is_builtin(name)
    }

    /// Expands a condition, answers `defined`, and makes every other name 0.
    fn condition_tokens(&mut self, line: &Line) -> Outcome<Vec<Token>> {
        let mut tokens = Vec::new();
        loop {
            let token = self.expanded()?;
            tokens.push(match token.word() {
                None if token.is_end() => return Ok(tokens),
                None => token,
                Some(_) if token.is("defined") => token.replaced(number(self.defined_operand(line)?.into())),
                Some(name) => {
                    self.notes.extend(note_on_undefined(name, line.span));
                    token.replaced(number(0))
                }
            });
        }
    }

    fn defined_operand(&mut self, line: &Line) -> Outcome<bool> {
        let parenthesized = self.take_parenthesis()?;
        let name = self.unexpanded()?;
        match name.word() {
            Some(name) if !parenthesized || self.unexpanded()?.is(")") => Ok(self.is_defined(name)),
            _ => Err(line.error("`defined` needs the name of a macro").into()),
        }
    }
}

/// An `#if` on the version of another system takes the branch that it takes on a Mac, which its author did not mean.
fn note_on_undefined(name: &str, line: Span) -> Option<Diagnostic> {
    const PREFIXES: [&str; 7] = ["__IPHONE_", "__TV", "__WATCH", "__VISION", "__MAC_", "MAC_OS_", "TARGET_OS_"];
    PREFIXES.iter().any(|prefix| name.starts_with(prefix)).then(|| {
        Diagnostic::note(line, format!("`{name}` is not defined in this build for macOS, so it counts as 0"))
            .with_help(format!("`-D {name}=VALUE` defines it"))
    })
}

/// The preprocessor reckons in `intmax_t` and `uintmax_t`.
#[derive(Clone, Copy)]
struct Value {
    bits: u64,
    unsigned: bool,
}

impl From<bool> for Value {
    fn from(truth: bool) -> Self {
        Self { bits: truth.into(), unsigned: false }
    }
}

/// An operand that is not `live` has a type, but may divide by zero.
fn evaluate(expr: &Expr, live: bool) -> Result<Value, Diagnostic> {
    let value = |operand: &Expr, needed: bool| with_stack(|| evaluate(operand, live && needed));
    Ok(match &expr.kind {
        ExprKind::Integer { value, signed, .. } => {
            // A hexadecimal literal is unsigned here only when it does not fit the widest signed type.
            Value { bits: *value, unsigned: !signed && !matches!(value, 0x8000_0000..=0xffff_ffff) }
        }
        ExprKind::Character(code) => Value { bits: i64::from(*code) as u64, unsigned: false },
        ExprKind::Unary(op @ (UnaryOp::Plus | UnaryOp::Minus | UnaryOp::Not | UnaryOp::Complement), operand) => {
            let operand = value(operand, true)?;
            match op {
                UnaryOp::Not => (operand.bits == 0).into(),
                UnaryOp::Minus => Value { bits: operand.bits.wrapping_neg(), ..operand },
                UnaryOp::Complement => Value { bits: !operand.bits, ..operand },
                _ => operand,
            }
        }
        ExprKind::And(left, right) => (value(left, true)?.bits != 0 && value(right, true)?.bits != 0).into(),
        ExprKind::Or(left, right) => (value(left, true)?.bits != 0 || value(right, true)?.bits != 0).into(),
        ExprKind::Conditional(condition, Some(then), otherwise) => {
            let holds = value(condition, true)?.bits != 0;
            let (then, otherwise) = (value(then, holds)?, value(otherwise, !holds)?);
            Value {
                bits: if holds { then.bits } else { otherwise.bits },
                unsigned: then.unsigned || otherwise.unsigned,
            }
        }
        ExprKind::Binary(op, left, right) => match binary(*op, value(left, true)?, value(right, true)?) {
            None if live => return Err(Diagnostic::error(expr.span, "division by zero in `#if`")),
            result => result.unwrap_or(false.into()),
        },
        _ => return Err(Diagnostic::error(expr.span, "`#if` takes only integer arithmetic")),
    })
}

fn binary(op: BinaryOp, left: Value, right: Value) -> Option<Value> {
    let unsigned = left.unsigned || (right.unsigned && !matches!(op, BinaryOp::Shl | BinaryOp::Shr));
    let widen = |value: Value| if unsigned { i128::from(value.bits) } else { i128::from(value.bits as i64) };
    let (a, b) = (widen(left), widen(right));
    let result = match op {
        BinaryOp::Add => a + b,
        BinaryOp::Sub => a - b,
        BinaryOp::Mul => a.wrapping_mul(b),
        BinaryOp::Div => a.checked_div(b)?,
        BinaryOp::Rem => a.checked_rem(b)?,
        BinaryOp::Shl => a << right.bits.min(64),
        BinaryOp::Shr => a >> right.bits.min(64),
        BinaryOp::BitAnd => a & b,
        BinaryOp::BitOr => a | b,
        BinaryOp::BitXor => a ^ b,
        BinaryOp::Eq => return Some((a == b).into()),
        BinaryOp::Ne => return Some((a != b).into()),
        BinaryOp::Lt => return Some((a < b).into()),
        BinaryOp::Le => return Some((a <= b).into()),
        BinaryOp::Gt => return Some((a > b).into()),
        BinaryOp::Ge => return Some((a >= b).into()),
    };
    Some(Value { bits: result as u64, unsigned })
}
