//! NSInvocation: a message at rest.
//!
//! Its frame is simulated memory: the result, then each argument, each starting on a word. It owns nothing in the
//! frame until `retainArguments`, and from then on keeps every object ever stored there.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::signature::{self, Types, ValueType};
use crate::code::Slot;
use crate::library::entry::{Module, Rest, class, method};
use crate::library::foundation::exception;
use crate::library::objc::blocks;
use crate::library::support::{Field, create_autoreleased, dealloc, field, holds, release_all};
use crate::runtime::block_abi::BLOCK_INVOKE;
use crate::runtime::{Address, Class, Fault, Flow, Id, Imp, NIL, Sel, Word, WordValue};
use crate::vm::Machine;

const CLASS: &str = "NSInvocation";
const SIGNATURE: Field<Id> = field!(CLASS, "_signature");
const FRAME: Field<Address> = field!(CLASS, "_frame");
/// Apple's own index for the result.
const RESULT: i64 = -1;
const TARGET: i64 = 0;
const SELECTOR: i64 = 1;

/// What each invocation that has retained its arguments owns.
#[derive(Clone, Default)]
struct Retained(FxHashMap<Id, Vec<Id>>);

pub const MODULE: Module = Module {
    title: "Invocations",
    entries: &[class(
        "@interface NSInvocation : NSObject { void *_frame; NSMethodSignature *_signature; }",
        "A message as an object. Arguments and the result are copied as bytes, with no retain: read an object into \
         an `__unsafe_unretained` variable.",
        &[
            method!(
                "+ (NSInvocation *)invocationWithMethodSignature:(NSMethodSignature *)signature",
                async |m, _class: Class, signature: Id| new(m, signature).await
            ),
            method!("- (NSMethodSignature *)methodSignature", |m, this: Id| SIGNATURE.get(m, this)),
            method!("- (id)target", |m, this: Id| Invocation::at(m, this)?.load::<Id>(m, TARGET)),
            method!("- (void)setTarget:(id)target", async |m, this: Id, target: Id| {
                Invocation::at(m, this)?.store(m, TARGET, target).await
            }),
            method!("- (SEL)selector", |m, this: Id| Invocation::at(m, this)?.load::<Sel>(m, SELECTOR)),
            method!("- (void)setSelector:(SEL)selector", async |m, this: Id, selector: Sel| {
                Invocation::at(m, this)?.store(m, SELECTOR, selector).await
            }),
            method!(
                "- (void)getArgument:(void *)buffer atIndex:(NSInteger)index",
                |m, this: Id, buffer: Address, index: i64| Invocation::at(m, this)?.copy_out(m, index, buffer)
            ),
            method!(
                "- (void)setArgument:(void *)buffer atIndex:(NSInteger)index",
                async |m, this: Id, buffer: Address, index: i64| {
                    Invocation::at(m, this)?.copy_in(m, index, buffer).await
                }
            ),
            method!("- (void)getReturnValue:(void *)buffer", |m, this: Id, buffer: Address| {
                Invocation::at(m, this)?.copy_out(m, RESULT, buffer)
            }),
            method!("- (void)setReturnValue:(void *)buffer", async |m, this: Id, buffer: Address| {
                Invocation::at(m, this)?.copy_in(m, RESULT, buffer).await
            }),
            method!("- (void)retainArguments", async |m, this: Id| Invocation::at(m, this)?.retain_arguments(m).await),
            method!("- (BOOL)argumentsRetained", |m, this: Id| Ok(m.state::<Retained>().0.contains_key(&this))),
            method!("- (void)invoke", async |m, this: Id| Invocation::at(m, this)?.invoke(m).await),
            method!("- (void)invokeWithTarget:(id)target", async |m, this: Id, target: Id| {
                Invocation::at(m, this)?.store(m, TARGET, target).await?;
                m.send_for::<()>(this, "invoke", ()).await
            }),
            method!("- (void)invokeUsingIMP:(IMP)imp", async |m, this: Id, imp: Imp| {
                Invocation::at(m, this)?.call(m, imp).await
            }),
            method!("- (void)dealloc", async |m, this: Id| {
                let retained = m.state::<Retained>().0.remove(&this).unwrap_or_default();
                release_all(m, retained).await?;
                m.rt.memory.free(FRAME.get(m, this)?)?;
                dealloc(m, CLASS, this, &[SIGNATURE]).await
            }),
        ],
    )
    .with_holds(|m, invocation| {
        let all = m.peek_state::<Retained>();
        let retained = all.as_ref().and_then(|all| all.0.get(&invocation));
        holds(retained.into_iter().flatten().map(|object| ("a retained argument", *object)))
    })
    .with_example(
        "call = [NSInvocation invocationWithMethodSignature:[@\"four\" \
         methodSignatureForSelector:@selector(length)]]\n\
         call.selector = @selector(length)\n\
         [call invokeWithTarget:@\"four\"];\n\
         NSUInteger length;\n\
         [call getReturnValue:&length];\n\
         length",
    )],
};

pub struct Invocation {
    id: Id,
    frame: Address,
    pub types: Rc<Types>,
}

fn room(ty: &ValueType) -> u64 {
    ty.slot.size().next_multiple_of(8)
}

async fn new(m: &mut Machine<'_>, signature: Id) -> Flow<Id> {
    if signature == NIL {
        let reason = "+[NSInvocation _invocationWithMethodSignature:frame:]: method signature argument cannot be nil";
        return exception::raise(m, exception::INVALID_ARGUMENT, reason);
    }
    let size = signature::types(m, signature)?.all().map(room).sum::<u64>();
    let id = create_autoreleased(m, CLASS).await?;
    FRAME.set(m, id, m.rt.memory.allocate(size.max(8))?)?;
    SIGNATURE.set_retained(m, id, signature).await.map(|_| id)
}

/// Whether a value passed as one slot can be read as the other.
fn is_readable_as(passed: Slot, read: Slot) -> bool {
    match (passed, read) {
        (Slot::Scalar(passed), Slot::Scalar(read)) if !passed.is_float() && !read.is_float() => true,
        _ => passed == read,
    }
}

/// Packs a call that is being forwarded.
pub async fn of_call(m: &mut Machine<'_>, signature: Id, call: &Rest) -> Flow<Id> {
    let id = new(m, signature).await?;
    let invocation = Invocation::at(m, id)?;
    for (index, ty) in invocation.types.arguments.iter().enumerate() {
        let word = call.whole_call().get(index).copied();
        let passed = call.signature.as_ref().map_or(word.map(|_| ty.slot), |it| it.parameters.get(index).copied());
        match passed {
            Some(passed) if is_readable_as(passed, ty.slot) => {
                invocation.store(m, index as i64, word.unwrap_or(0)).await?
            }
            // A catch-all signature often lists more than was passed, and nobody looks.
            None => {}
            Some(passed) => m.note(format!(
                "the method signature says that argument {index} is {}, but the caller passed {passed}: it is zero \
                 here, and garbage on a Mac",
                ty.slot
            )),
        }
    }
    Ok(id)
}

/// The result of a forwarded call, as its caller reads it. One that was never set is zero.
pub fn result_for(m: &mut Machine<'_>, id: Id, call: &Rest) -> Flow<Word> {
    let invocation = Invocation::at(m, id)?;
    let stored = invocation.types.result.slot;
    let read = call.signature.as_ref().map_or(stored, |signature| signature.result);
    let word: Word = invocation.load(m, RESULT)?;
    match read {
        Slot::Void => Ok(0),
        Slot::Struct { .. } if read == stored => Ok(word),
        Slot::Scalar(scalar) if is_readable_as(stored, read) => Ok(scalar.narrow(word)),
        _ if m.rt.memory.read(invocation.frame, stored.size())?.iter().any(|byte| *byte != 0) => {
            let problem = format!("its method signature returns {stored}, but the caller reads {read}");
            Err(Fault::Undefined(format!("a message is forwarded with the wrong signature: {problem}")).into())
        }
        Slot::Struct { size } => Ok(m.return_struct(&vec![0; size as usize])?.0),
        Slot::Scalar(_) => Ok(0),
    }
}

impl Invocation {
    pub fn at(m: &Machine<'_>, id: Id) -> Flow<Self> {
        Ok(Self { id, frame: FRAME.get(m, id)?, types: signature::types(m, SIGNATURE.get(m, id)?)? })
    }

    fn last_index(&self) -> i64 {
        self.types.arguments.len() as i64 - 1
    }

    fn place(&self, m: &mut Machine<'_>, verb: &str, index: i64) -> Flow<(Address, &ValueType)> {
        let position = usize::try_from(index.saturating_add(1)).unwrap_or(usize::MAX);
        if let Some(ty) = self.types.all().nth(position) {
            return Ok((self.frame + self.types.all().take(position).map(room).sum::<u64>(), ty));
        }
        let reason = format!(
            "-[NSInvocation {verb}Argument:atIndex:]: index ({index}) out of bounds [-1, {}]",
            self.last_index()
        );
        exception::raise(m, exception::INVALID_ARGUMENT, &reason)
    }

    /// The value as a call passes it.
    pub fn load<T: WordValue>(&self, m: &mut Machine<'_>, index: i64) -> Flow<T> {
        let (address, ty) = self.place(m, "get", index)?;
        Ok(T::from_word(match ty.slot {
            Slot::Void => 0,
            Slot::Scalar(scalar) => scalar.loaded(m.rt.memory.load(address, scalar.size())?),
            Slot::Struct { .. } => address.0,
        }))
    }

    async fn store(&self, m: &mut Machine<'_>, index: i64, value: impl WordValue) -> Flow<()> {
        let (word, (address, ty)) = (value.to_word(), self.place(m, "set", index)?);
        match ty.slot {
            Slot::Void => {}
            Slot::Scalar(scalar) => m.rt.memory.store(address, scalar.size(), scalar.stored(word))?,
            Slot::Struct { size } => m.rt.memory.copy(address, Address(word), size.into())?,
        }
        self.keep(m, address, ty).await
    }

    fn copy_out(&self, m: &mut Machine<'_>, index: i64, buffer: Address) -> Flow<()> {
        let (address, ty) = self.place(m, "get", index)?;
        if ty.slot != Slot::Void {
            m.rt.memory.copy(buffer, address, ty.slot.size())?;
        }
        Ok(())
    }

    async fn copy_in(&self, m: &mut Machine<'_>, index: i64, buffer: Address) -> Flow<()> {
        let (address, ty) = self.place(m, "set", index)?;
        if ty.slot != Slot::Void {
            m.rt.memory.copy(address, buffer, ty.slot.size())?;
        }
        self.keep(m, address, ty).await
    }

    /// Once arguments are retained: retains the object at `address`, or copies the block or the C string.
    async fn keep(&self, m: &mut Machine<'_>, address: Address, ty: &ValueType) -> Flow<()> {
        let memory = &m.rt.memory;
        if !ty.encoding.starts_with(['@', '*']) || !m.state::<Retained>().0.contains_key(&self.id) {
            return Ok(());
        }
        let kept = match memory.load_as(address)? {
            NIL => return Ok(()),
            text if ty.encoding == "*" => {
                let copy = memory.constant(&[memory.c_string(text.into())?, vec![0]].concat())?;
                return memory.store_word(address, copy);
            }
            block if ty.is_block() => blocks::copy(m, block).await?,
            object => m.retain(object).await?,
        };
        m.state::<Retained>().0.entry(self.id).or_default().push(kept);
        memory.store_word(address, kept)
    }

    async fn retain_arguments(&self, m: &mut Machine<'_>) -> Flow<()> {
        if m.state::<Retained>().0.contains_key(&self.id) {
            return Ok(());
        }
        m.state::<Retained>().0.insert(self.id, Vec::new());
        for index in RESULT..=self.last_index() {
            let (address, ty) = self.place(m, "get", index)?;
            self.keep(m, address, ty).await?;
        }
        Ok(())
    }

    /// A signature whose first argument is a block is that block's own, and has no selector.
    async fn invoke(&self, m: &mut Machine<'_>) -> Flow<()> {
        let (rt, target) = (m.rt, self.load::<Id>(m, TARGET)?);
        if target == NIL {
            return rt.memory.fill(self.frame, 0, room(&self.types.result));
        }
        let imp = if self.types.arguments.first().is_some_and(ValueType::is_block) {
            rt.memory.load_as(target + BLOCK_INVOKE)?
        } else {
            let selector = self.load(m, SELECTOR)?;
            rt.lookup_for_send(m, target, selector).await?
        };
        self.call(m, imp).await
    }

    async fn call(&self, m: &mut Machine<'_>, imp: Imp) -> Flow<()> {
        let words = (TARGET..=self.last_index()).map(|index| self.load(m, index)).collect::<Flow<Vec<Word>>>()?;
        let signature = Rc::new(self.types.signature());
        // The method may let go of the last reference to this invocation.
        m.retain(self.id).await?;
        let result = match m.call_as::<Word>(imp, signature, &words[..]).await {
            Ok(result) => self.store(m, RESULT, result).await,
            Err(unwind) => Err(unwind),
        };
        m.release(self.id).await.and(result)
    }
}
