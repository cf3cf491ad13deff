//! The string encodings that are modelled.

use super::{bytes_of, units_of, utf16};
use crate::library::libc::format::widened;
use crate::runtime::{Fault, Flow};
use crate::text::encoding::{from_mac_roman, marked_utf16, to_mac_roman, utf16_units};

pub const UTF8: u64 = 4;
pub const MAC_ROMAN: u64 = 30;
const ASCII: u64 = 1;
const LATIN1: u64 = 5;
const UTF16: u64 = 10;
const UTF16_LITTLE_ENDIAN: u64 = 0x9400_0100;
const BYTE_ORDER_MARK: u16 = 0xfeff;

/// `None` if the encoding cannot hold the text.
pub fn encode(units: &[u16], encoding: u64) -> Flow<Option<Vec<u8>>> {
    let narrow = |limit| units.iter().map(|&unit| (unit < limit).then_some(unit as u8)).collect();
    Ok(match encoding {
        UTF8 => String::from_utf16(units).ok().map(String::into_bytes),
        ASCII => narrow(0x80),
        LATIN1 => narrow(0x100),
        MAC_ROMAN => to_mac_roman(units),
        UTF16 => Some(bytes_of(&[&[BYTE_ORDER_MARK], units].concat())),
        UTF16_LITTLE_ENDIAN => Some(bytes_of(units)),
        _ => return Err(unmodelled(encoding).into()),
    })
}

/// How many bytes the text takes, with no byte order mark; 0 if it cannot be encoded.
pub fn encoded_length(units: &[u16], encoding: u64) -> Flow<u64> {
    let bytes = encode(units, if encoding == UTF16 { UTF16_LITTLE_ENDIAN } else { encoding })?;
    Ok(bytes.map_or(0, |bytes| bytes.len() as u64))
}

/// The most bytes that one UTF-16 unit can take.
pub fn widest_unit(encoding: u64) -> Flow<u64> {
    match encoding {
        UTF8 => Ok(3),
        _ => encoded_length(&[b'a'.into()], encoding),
    }
}

/// `None` if the bytes are not valid in the encoding.
pub fn decode(bytes: &[u8], encoding: u64) -> Flow<Option<Vec<u16>>> {
    Ok(match encoding {
        UTF8 => str::from_utf8(bytes).ok().map(|text| utf16(text.strip_prefix('\u{feff}').unwrap_or(text))),
        ASCII | LATIN1 => Some(widened(bytes)),
        MAC_ROMAN => Some(from_mac_roman(bytes)),
        UTF16 => {
            let whole = &bytes[..bytes.len() & !1];
            Some(marked_utf16(whole).unwrap_or_else(|| utf16_units(whole, u16::from_be_bytes)))
        }
        UTF16_LITTLE_ENDIAN => Some(units_of(bytes)),
        _ => return Err(unmodelled(encoding).into()),
    })
}

fn unmodelled(encoding: u64) -> Fault {
    Fault::Unmodelled(format!("the string encoding {encoding:#x}"))
}
