//! NSMethodSignature: a method's type encoding, split into its result and its arguments.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::code::{Signature, Slot};
use crate::compile::decode::{Encoded, Form};
use crate::library::entry::{Module, class, method};
use crate::library::foundation::{exception, string};
use crate::library::support::{check_protocol_is_modelled, check_types_are_known, create_autoreleased, send_super};
use crate::runtime::{Address, Class, Fault, Flow, Id, Method, MethodKind, NIL, Profile, Sel};
use crate::vm::Machine;

/// Room for every argument register.
const REGISTER_AREA: u64 = 224;
const FLOAT_REGISTERS: usize = 8;
const MAX_FRAME: u64 = 1 << 20;

#[derive(PartialEq)]
pub struct ValueType {
    pub qualifiers: String,
    pub encoding: String,
    pub slot: Slot,
    /// The slot's size, except for a `long double` that is wider than the `double` which stands for it.
    length: u64,
}

#[derive(PartialEq)]
pub struct Types {
    pub result: ValueType,
    /// With `self` and `_cmd`.
    pub arguments: Vec<ValueType>,
}

#[derive(Clone, Default)]
struct Signatures(FxHashMap<Id, Rc<Types>>);

pub const MODULE: Module = Module {
    title: "Method signatures",
    entries: &[class(
        "@interface NSMethodSignature : NSObject",
        "The types of a method's result and arguments. Arguments 0 and 1 are `self` and `_cmd`.",
        &[
            method!(
                "+ (NSMethodSignature *)signatureWithObjCTypes:(const char *)types",
                async |m, _class: Class, types: Address| {
                    let text = if types.is_null() { String::new() } else { m.rt.memory.text(types)? };
                    new(m, &text).await
                }
            ),
            method!("- (NSUInteger)numberOfArguments", |m, this: Id| Ok(types(m, this)?.arguments.len() as u64)),
            method!("- (const char *)getArgumentTypeAtIndex:(NSUInteger)index", argument_type),
            method!("- (const char *)methodReturnType", |m, this: Id| types(m, this)?.result.c_string(m)),
            method!("- (NSUInteger)methodReturnLength", |m, this: Id| Ok(types(m, this)?.result.length)),
            method!("- (NSUInteger)frameLength", |m, this: Id| Ok(types(m, this)?.frame_length(m.rt.profile))),
            method!("- (BOOL)isOneway", |m, this: Id| Ok(types(m, this)?.result.qualifiers.contains('V'))),
            method!("- (BOOL)isEqual:(id)object", |m, this: Id, object: Id| {
                Ok(types(m, object).ok() == Some(types(m, this)?))
            }),
            method!("- (NSUInteger)hash", |m, this: Id| Ok(types(m, this)?.arguments.len() as u64)),
            method!("- (NSString *)_typeString", async |m, this: Id| string::new(m, &types(m, this)?.text()).await),
            method!("- (void)dealloc", async |m, this: Id| {
                m.state::<Signatures>().0.remove(&this);
                send_super::<()>(m, "NSMethodSignature", this, "dealloc", ()).await
            }),
        ],
    )
    .with_summary(|m, signature| types(m, signature).ok().map(|types| types.text()))
    .with_example("[[NSString instanceMethodSignatureForSelector:@selector(hasPrefix:)] getArgumentTypeAtIndex:2]")],
};

impl ValueType {
    fn new(encoded: &Encoded<'_>, profile: &Profile) -> Self {
        let slot = encoded.slot(profile);
        let length =
            if encoded.form == Form::Simple('D') { encoded.size_and_alignment(profile).0 } else { slot.size() };
        Self { qualifiers: encoded.qualifiers.into(), encoding: encoded.text.into(), slot, length }
    }

    fn c_string(&self, m: &Machine<'_>) -> Flow<Address> {
        m.rt.memory.constant(format!("{}{}\0", self.qualifiers, self.encoding).as_bytes())
    }

    pub fn is_block(&self) -> bool {
        self.encoding.starts_with("@?")
    }
}

impl Types {
    /// The result, then the arguments.
    pub fn all(&self) -> impl Iterator<Item = &ValueType> {
        std::iter::once(&self.result).chain(&self.arguments)
    }

    pub fn signature(&self) -> Signature {
        Signature::new(self.result.slot, self.arguments.iter().map(|argument| argument.slot).collect(), None)
    }

    fn text(&self) -> String {
        self.all().flat_map(|ty| [&*ty.qualifiers, &*ty.encoding]).collect()
    }

    /// The registers, and the stack for what does not fit in them.
    pub fn frame_length(&self, profile: &Profile) -> u64 {
        let (mut integers, mut floats, mut stack) = (0_u64, 0, 0);
        for argument in &self.arguments {
            match argument.slot {
                Slot::Scalar(_) if argument.length > 8 => stack += argument.length,
                Slot::Scalar(scalar) if scalar.is_float() => floats += 1,
                Slot::Struct { size: size @ 17.. } if profile.abi.passes_large_structs_on_stack => {
                    stack += u64::from(size).next_multiple_of(8)
                }
                Slot::Struct { size: 9..=16 } => integers += 2,
                _ => integers += 1,
            }
        }
        let spilled = integers.saturating_sub(profile.abi.integer_registers)
            + usize::saturating_sub(floats, FLOAT_REGISTERS) as u64;
        REGISTER_AREA + stack + 8 * spilled
    }
}

pub fn types(m: &Machine<'_>, signature: Id) -> Flow<Rc<Types>> {
    let found = m.peek_state::<Signatures>().and_then(|all| all.0.get(&signature).cloned());
    found.ok_or_else(|| {
        Fault::Undefined(format!("{signature:#x} is used as a method signature, but is not a live one")).into()
    })
}

async fn new(m: &mut Machine<'_>, text: &str) -> Flow<Id> {
    let list = Encoded::list(text);
    let Some((result, arguments)) = list.as_deref().and_then(<[_]>::split_first) else {
        let problem = if text.is_empty() {
            "type signature is empty.".into()
        } else {
            format!("unsupported type encoding spec in '{text}'")
        };
        return exception::raise(
            m,
            exception::INVALID_ARGUMENT,
            &format!("+[NSMethodSignature signatureWithObjCTypes:]: {problem}"),
        );
    };
    let value_type = |encoded| ValueType::new(encoded, m.rt.profile);
    let types = Types { result: value_type(result), arguments: arguments.iter().map(value_type).collect() };
    if types.all().map(|ty| ty.slot.size()).sum::<u64>() > MAX_FRAME {
        return Err(Fault::Limit(format!("a method signature's values may take {MAX_FRAME} bytes in all")).into());
    }
    let signature = create_autoreleased(m, "NSMethodSignature").await?;
    m.state::<Signatures>().0.insert(signature, Rc::new(types));
    Ok(signature)
}

/// From the class's method, or else from a protocol that it adopts: so an optional method has a signature.
pub async fn of_method(m: &mut Machine<'_>, class: Class, selector: Sel) -> Flow<Id> {
    if selector.is_null() {
        return Ok(NIL);
    }
    let method = match m.rt.instance_method(m, class, selector).await? {
        None => in_protocols(m, class, selector)?,
        found => found,
    };
    match method.filter(|method| !method.types.is_null()) {
        Some(method) => {
            let types = m.rt.memory.text(method.types)?;
            check_types_are_known(m, selector, &types)?;
            new(m, &types).await
        }
        None => Ok(NIL),
    }
}

fn in_protocols(m: &Machine<'_>, class: Class, selector: Sel) -> Flow<Option<Method>> {
    let rt = m.rt;
    let is_instance = !rt.is_metaclass(class)?;
    for ancestor in rt.ancestry(rt.nonmeta_class(class)?)? {
        for protocol in rt.class_protocols(ancestor)? {
            for is_required in [true, false] {
                if let found @ Some(_) =
                    rt.find_protocol_method(protocol, selector, MethodKind { is_required, is_instance })?
                {
                    return Ok(found);
                }
            }
            check_protocol_is_modelled(m, protocol, Some(selector))?;
        }
    }
    Ok(None)
}

fn argument_type(m: &mut Machine<'_>, signature: Id, index: u64) -> Flow<Address> {
    let types = types(m, signature)?;
    if let Some(argument) = usize::try_from(index).ok().and_then(|index| types.arguments.get(index)) {
        return argument.c_string(m);
    }
    let last = types.arguments.len() as i64 - 1;
    let reason = format!("-[NSMethodSignature getArgumentTypeAtIndex:]: index ({index}) out of bounds [0, {last}]");
    exception::raise(m, exception::INVALID_ARGUMENT, &reason)
}
