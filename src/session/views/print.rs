//! Values: the echo of an expression, and `p`.

use super::operands::Request;
use super::{error, inspector};
use crate::compile::Type;
use crate::inspect::{Echo, Radix, View};
use crate::runtime::{Address, Id, Region};
use crate::session::engine::{Engine, Failure, Scene, Value};
use crate::syntax::Kind;
use crate::syntax::ast::{Command, Expr, ExprKind, UnaryOp};
use crate::vm::{Console, Machine};

/// How a value is to be written.
#[derive(Clone, Copy)]
enum Form {
    ByType,
    In(Radix),
    /// With the name of what lies there.
    Address,
    String,
    /// An object as the struct that it is.
    Ivars,
}

impl Form {
    fn from_letter(letter: char) -> Option<Self> {
        match letter {
            'a' => Some(Self::Address),
            's' => Some(Self::String),
            'f' => Some(Self::ByType),
            _ => Radix::from_letter(letter).map(Self::In),
        }
    }
}

/// Evaluates, and keeps the value as the next `$N`. `None` for void.
pub fn echo(engine: &mut Engine, expr: &Expr, console: &mut dyn Console) -> Result<Option<Echo>, Failure> {
    echo_value(engine, expr, console, Form::ByType, false)
}

/// `None` for void.
pub fn print(engine: &mut Engine, command: &Command, console: &mut dyn Console) -> Result<Option<View>, Failure> {
    let request = Request::new(engine, console, command)?;
    let form = request.command.format.as_deref().map_or(Ok(Form::ByType), |format| {
        let unknown = format!("`{format}` is not a format: use x, t, o, d, u, c, a, f or s");
        format.parse().ok().and_then(Form::from_letter).ok_or_else(|| error(request.command.word.span, unknown))
    })?;
    let (expr, all) = (request.engine.expression(request.span()?)?, request.has("--all"));
    Ok(echo_value(request.engine, &expr, request.console, form, all)?.map(View::Print))
}

/// The compiler has no type for `*object`, so the object is evaluated, and shown by its ivars.
fn echo_value(
    engine: &mut Engine,
    expr: &Expr,
    console: &mut dyn Console,
    form: Form,
    all: bool,
) -> Result<Option<Echo>, Failure> {
    match (echo_as(engine, expr, console, form, all), &expr.kind) {
        (Err(Failure::Rejected(errors)), ExprKind::Unary(UnaryOp::Deref, object))
            if errors.iter().all(|error| error.kind == Kind::Unmodelled && error.span == expr.span) =>
        {
            echo_as(engine, object, console, Form::Ivars, all)
        }
        (echo, _) => echo,
    }
}

fn echo_as(
    engine: &mut Engine,
    expr: &Expr,
    console: &mut dyn Console,
    form: Form,
    all: bool,
) -> Result<Option<Echo>, Failure> {
    let seen = engine.read_values(std::slice::from_ref(expr), console, async |machine, scene, values| {
        let Some(value @ Value { word, ty }) = values.first().filter(|it| !it.ty.is_void()) else { return Ok(None) };
        let bytes = match ty.scalar() {
            Some(scalar) => scalar.stored(*word).to_le_bytes()[..scalar.size() as usize].to_vec(),
            None => machine.rt.memory.read(Address(*word), ty.size())?,
        };
        let inspector = inspector(machine, scene).showing_all(all);
        let shown = match form {
            Form::ByType => inspector.value(*word, ty, None),
            Form::In(radix) => inspector.value(*word, ty, Some(radix)),
            Form::Address => inspector.value(*word, &Type::VOID.pointer(), None),
            Form::String => inspector.value(*word, &Type::CHAR.pointer(), None),
            Form::Ivars => inspector.ivar_values(Id(*word)),
        };
        let is_mortal = ty.is_retainable() && machine.rt.memory.allocation(Address(*word)).is_some();
        Ok(Some((value.clone(), bytes, is_mortal, shown)))
    })?;
    Ok(seen.map(|(Value { word, ty }, bytes, is_mortal, value)| {
        let home = (ty.is_aggregate() && Region::of(Address(word)) != Region::Stack).then_some(word);
        let number = engine.remember(&ty, &bytes, home);
        let died = is_mortal && engine.rt().memory.is_freed(Address(word));
        let note = died.then(|| format!("${number} was freed as this input ended: nothing owned it"));
        Echo { number, ty: ty.to_string(), value, note }
    }))
}

/// A value as an echo shows it, without its type or number.
pub fn describe(machine: &Machine<'_>, scene: &Scene<'_>, value: &Value) -> String {
    inspector(machine, scene).value(value.word, &value.ty, None).to_string()
}

/// Whether a number or a plain pointer is the address of an object. Any odd number could be a tagged pointer on
/// x86_64, so only an address-sized value that is too large to be a count is taken for one.
pub fn is_object(machine: &Machine<'_>, Value { word, ty }: &Value) -> bool {
    let could_be =
        ty.is_pointer() || (ty.is_integer() && ty.size() == 8 && (*word as i64).unsigned_abs() > u32::MAX.into());
    could_be && (machine.rt.is_class(Id(*word)) || machine.rt.peek_class(Id(*word)).is_some())
}
