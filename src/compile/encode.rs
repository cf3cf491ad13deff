//! Type encodings, as clang writes them for `@encode`, ivars, properties, methods and blocks.

use super::types::{FunctionType, ObjectBase, ObjectType, Record, Type, TypeKind, Variety};
use crate::syntax::ast::Rank;

/// `in`, `inout`, `out`, `bycopy`, `byref` and `oneway` are encoded in this order, however they are written.
const QUALIFIER_ORDER: &str = "nNoORV";

/// How much an encoding says. Each use of encodings has its own mix.
#[derive(Clone, Copy, Default)]
struct Detail {
    outermost: bool,
    fields: bool,
    fields_behind_pointer: bool,
    in_record: bool,
    field_names: bool,
    class_names: bool,
    block_parameters: bool,
}

impl Detail {
    fn top() -> Self {
        Self { outermost: true, fields: true, fields_behind_pointer: true, ..Self::default() }
    }

    fn extended() -> Self {
        Self { class_names: true, block_parameters: true, ..Self::top() }
    }
}

/// `@encode`.
pub fn plain(ty: &Type) -> String {
    encode(ty, Detail::top())
}

pub fn ivar(ty: &Type, bit_width: Option<u32>) -> String {
    bit_width.map_or_else(|| encode(ty, Detail { field_names: true, ..Detail::top() }), |width| format!("b{width}"))
}

pub fn property(ty: &Type) -> String {
    encode(ty, Detail { class_names: true, ..Detail::top() })
}

/// A method's encoding, and the extended one that has class names and block signatures.
///
/// Each type comes after its `in`, `out` or `oneway` letters. An array parameter is as written, not yet a pointer.
pub fn method(result: (&str, &Type), parameters: &[(&str, &Type)]) -> (String, String) {
    (method_in(Detail::top(), result, parameters), method_in(Detail::extended(), result, parameters))
}

fn method_in(detail: Detail, result: (&str, &Type), parameters: &[(&str, &Type)]) -> String {
    let qualified = |(letters, ty): (&str, &Type)| {
        let text = encode(ty, detail);
        if letters.is_empty() {
            return text;
        }
        let letters: String = QUALIFIER_ORDER.chars().filter(|letter| letters.contains(*letter)).collect();
        // A `const` goes before an `in` that it would follow.
        match text.strip_prefix('r').filter(|_| letters == "n") {
            Some(rest) => format!("rn{rest}"),
            None => letters + &text,
        }
    };
    let parameters = parameters.iter().map(|&parameter| (qualified(parameter), parameter.1));
    with_offsets(qualified(result), "@0:8", 16, parameters)
}

pub fn block(function: &FunctionType) -> String {
    let detail = Detail::extended();
    let parameters = function.parameters.iter().map(|parameter| (encode(parameter, detail), parameter));
    with_offsets(encode(&function.result, detail), "@?0", 8, parameters)
}

fn with_offsets<'a>(
    result: String,
    hidden: &str,
    mut offset: u64,
    all: impl Iterator<Item = (String, &'a Type)>,
) -> String {
    let mut listed = String::new();
    for (text, ty) in all {
        listed.extend([text, offset.to_string()]);
        offset += if ty.is_integer() { ty.size().max(4) } else { ty.decayed().size() };
    }
    [&result, &offset.to_string(), hidden, &listed].concat()
}

fn encode(ty: &Type, detail: Detail) -> String {
    match &ty.kind {
        _ if ty.is_atomic => format!("A{}", encode(&ty.unqualified(), Detail::default())),
        TypeKind::Void => "v".into(),
        TypeKind::Bool => "B".into(),
        _ if ty.variety == Variety::PlainEnum => "i".into(),
        TypeKind::Integer { rank, signed } => {
            let letter = match rank {
                Rank::Char => "c",
                Rank::Short => "s",
                Rank::Int => "i",
                Rank::Long | Rank::LongLong => "q",
            };
            if *signed { letter.into() } else { letter.to_ascii_uppercase() }
        }
        TypeKind::Float => "f".into(),
        TypeKind::Double => "d".into(),
        TypeKind::LongDouble { .. } => "D".into(),
        TypeKind::Selector => ":".into(),
        TypeKind::Function(_) => "?".into(),
        TypeKind::Pointer(to) => {
            format!("{}{}", if detail.outermost && is_read_only(ty) { "r" } else { "" }, pointer(to, detail))
        }
        TypeKind::Array(element, length) => {
            let element =
                encode(element, Detail { fields: detail.fields, field_names: detail.field_names, ..Detail::default() });
            if length.is_none() && !detail.in_record {
                format!("^{element}")
            } else {
                format!("[{}{element}]", length.unwrap_or(0))
            }
        }
        TypeKind::Record(fields) => record(fields, detail),
        TypeKind::Block(function) if detail.block_parameters => {
            let part = |ty| encode(ty, Detail { outermost: false, in_record: false, ..detail });
            format!("@?<{}@?{}>", part(&function.result), function.parameters.iter().map(part).collect::<String>())
        }
        TypeKind::Block(_) => "@?".into(),
        TypeKind::Object(of) => object(of, detail),
        TypeKind::Interface(of) => format!("{{{of}=#}}"),
    }
}

fn is_read_only(pointer: &Type) -> bool {
    let innermost = std::iter::successors(Some(pointer), |ty| ty.pointee()).last();
    if pointer.alias.is_some() { pointer.constant } else { innermost.is_some_and(|ty| ty.constant) }
}

fn pointer(to: &Type, detail: Detail) -> String {
    match &to.kind {
        TypeKind::Integer { rank: Rank::Char, .. } if matches!(to.variety, Variety::Ordinary | Variety::SignedChar) => {
            "*".into()
        }
        TypeKind::Record(record) if record.tag.as_deref() == Some("objc_class") => "#".into(),
        TypeKind::Record(record) if record.tag.as_deref() == Some("objc_object") => "@".into(),
        _ => format!("^{}", encode(to, Detail { fields: detail.fields_behind_pointer, ..Detail::default() })),
    }
}

fn record(record: &Record, detail: Detail) -> String {
    let (open, close) = if record.is_union { ('(', ')') } else { ('{', '}') };
    let mut text = format!("{open}{}", record.tag.as_deref().unwrap_or("?"));
    if detail.fields {
        text.push('=');
        let inner = Detail { fields: true, in_record: true, field_names: detail.field_names, ..Detail::default() };
        for field in record.fields() {
            if detail.field_names {
                text += &format!("\"{}\"", field.name.as_deref().unwrap_or_default());
            }
            text += &field.bits.map_or_else(|| encode(&field.ty, inner), |bits| format!("b{}", bits.width));
        }
    }
    format!("{text}{close}")
}

fn object(object: &ObjectType, detail: Detail) -> String {
    let class = match &object.base {
        ObjectBase::Class => return "#".into(),
        _ => object.class_name().map_or("", |name| name),
    };
    let protocols: String = object.protocols.iter().map(|protocol| format!("<{protocol}>")).collect();
    let is_named = (detail.field_names || detail.class_names) && !(class.is_empty() && protocols.is_empty());
    match &object.runtime_spelling {
        _ if !is_named => "@".into(),
        Some(spelling) => format!("@\"{spelling}\""),
        None => format!("@\"{class}{protocols}\""),
    }
}
