//! Where a command wants an object, `"text"` and `42` mean `@"text"` and `@42`. Objective-C itself is never bent so.

use crate::syntax::ast::{Expr, ExprKind, UnaryOp};

/// No object lies in the first page, so a smaller number is no address.
const LOWEST_ADDRESS: u64 = 0x1000;

/// The object that a C string or a number stands for. `None` for any other expression.
pub fn as_object(expr: &Expr) -> Option<Expr> {
    let kind = match &expr.kind {
        ExprKind::CString(bytes) => ExprKind::ObjcString(String::from_utf8(bytes.clone()).ok()?),
        _ if is_number(expr) => ExprKind::Boxed(Box::new(expr.clone())),
        _ => return None,
    };
    Some(Expr { kind, span: expr.span })
}

/// For an operand that may be an address too: zero is nil, and a large integer stays as it is.
pub fn object_or_address(expr: Expr) -> Expr {
    match expr.kind {
        ExprKind::Integer { value: 0 | LOWEST_ADDRESS.., .. } => expr,
        _ => as_object(&expr).unwrap_or(expr),
    }
}

fn is_number(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Unary(UnaryOp::Minus, inner) => is_number(inner),
        ExprKind::Integer { .. } | ExprKind::Float { .. } | ExprKind::Boolean(_) | ExprKind::Character(_) => true,
        _ => false,
    }
}
