//! Reading a number through Core Foundation.

use super::{Number, read};
use crate::code::Scalar::{self, F32, F64, I8, I16, I32, I64};
use crate::library::entry::{Module, declare, function};
use crate::runtime::{Address, Fault, Flow, Id};
use crate::vm::Machine;

/// By `CFNumberType`, which counts from 1.
const SCALARS: [Scalar; 16] = [I8, I16, I32, I64, F32, F64, I8, I16, I32, I64, I64, F32, F64, I64, I64, F64];

pub const MODULE: Module = Module {
    title: "Core Foundation numbers",
    entries: &[
        declare(
            "typedef enum CFNumberType : long { kCFNumberSInt8Type = 1, kCFNumberSInt16Type, kCFNumberSInt32Type, \
             kCFNumberSInt64Type, kCFNumberFloat32Type, kCFNumberFloat64Type, kCFNumberCharType, kCFNumberShortType, \
             kCFNumberIntType, kCFNumberLongType, kCFNumberLongLongType, kCFNumberFloatType, kCFNumberDoubleType, \
             kCFNumberCFIndexType, kCFNumberNSIntegerType, kCFNumberCGFloatType } CFNumberType;",
            "",
        ),
        function!(
            "Boolean CFNumberGetValue(CFNumberRef number, CFNumberType type, void *value)",
            "False if the conversion loses something.",
            get_value
        ),
    ],
};

async fn get_value(m: &mut Machine<'_>, number: Id, ty: i64, value: Address) -> Flow<bool> {
    let scalar = usize::try_from(ty.wrapping_sub(1)).ok().and_then(|place| SCALARS.get(place));
    let &scalar = scalar.ok_or_else(|| Fault::Undefined(format!("{ty} is not a CFNumberType")))?;
    let number = read(m, number).await?;
    let word = number.to(scalar);
    m.rt.memory.store(value, scalar.size(), scalar.stored(word))?;
    // For the sake of old programs, Core Foundation lets one 64-bit integer be cut to a byte or a short unremarked.
    let is_let_off = matches!(scalar, I8 | I16) && !number.scalar.is_float() && number.scalar != Scalar::U64;
    Ok(is_let_off || Number::new(scalar, word).compare(number).is_eq())
}
