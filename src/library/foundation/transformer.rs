//! NSValueTransformer: the base class that model libraries subclass, and its table of names.

use std::collections::BTreeMap;

use super::exception::{INCONSISTENCY, raise};
use super::string;
use crate::library::entry::{Module, class, method, roots};
use crate::library::objc::CoreMessage;
use crate::library::support::{class_name_of, class_named, holds, yes};
use crate::runtime::{Class, Fault, Flow, Id, NIL};
use crate::vm::Machine;

const CLASS: &str = "NSValueTransformer";

/// Each transformer is retained.
#[derive(Clone, Default)]
struct Registered(BTreeMap<String, Id>);

pub const MODULE: Module = Module {
    title: "Value transformers",
    entries: &[
        class(
            "@interface NSValueTransformer : NSObject",
            "A subclass supplies `transformedValue:`. Apple's own transformers are refused.",
            &[
                method!(
                    "+ (void)setValueTransformer:(NSValueTransformer *)transformer forName:(NSString *)name",
                    async |m, _: Class, transformer: Id, name: Id| {
                        let (name, transformer) = (string::text(m, name).await?, m.retain(transformer).await?);
                        register(m, name, transformer).await
                    }
                ),
                method!("+ (NSValueTransformer *)valueTransformerForName:(NSString *)name", named),
                method!("+ (BOOL)allowsReverseTransformation", yes),
                method!("- (id)transformedValue:(id)value", |_, _this: Id, value: Id| Ok(value)),
                method!("- (id)reverseTransformedValue:(id)value", reverse),
            ],
        ),
        roots(|m| {
            let registered = m.peek_state::<Registered>();
            holds(registered.iter().flat_map(|all| all.0.values()).map(|&it| ("the named value transformers", it)))
        }),
    ],
};

/// Takes over the caller's retain.
async fn register(m: &mut Machine<'_>, name: String, transformer: Id) -> Flow<()> {
    let old = m.state::<Registered>().0.insert(name, transformer);
    m.release(old.unwrap_or(NIL)).await
}

/// The name of a subclass registers an instance of it.
async fn named(m: &mut Machine<'_>, _: Class, name: Id) -> Flow<Id> {
    let name = string::text(m, name).await?;
    let known = m.state::<Registered>().0.get(&name).copied();
    if let Some(transformer) = known.filter(|it| !it.is_nil()) {
        return Ok(transformer);
    }
    if name.starts_with("NS") {
        return Err(Fault::Unmodelled(format!("the value transformer `{name}`")).into());
    }
    let base = class_named(m, CLASS)?;
    match m.rt.look_up_class(m, &name)? {
        Some(class) if m.rt.inherits_from(class, base)? => {
            let transformer = CoreMessage::New.send(m, class).await?;
            register(m, name, transformer).await.map(|()| transformer)
        }
        _ => Ok(NIL),
    }
}

async fn reverse(m: &mut Machine<'_>, this: Id, value: Id) -> Flow<Id> {
    let class: Class = CoreMessage::Class.send(m, this).await?;
    if !m.send_for::<bool>(class, "allowsReverseTransformation", ()).await? {
        let reason = format!("Transformer does not support reverse transformations ({})", class_name_of(m, this)?);
        return raise(m, INCONSISTENCY, &reason);
    }
    m.send(this, "transformedValue:", value).await
}
