//! Strings that fit in a pointer: the payload is the characters, then four bits of length.

use crate::library::foundation::cluster::tagged_pointer;
use crate::runtime::{Flow, Id, Tagged};
use crate::vm::Machine;

pub const CLASS: &str = "NSTaggedPointerString";
/// Longer strings are packed as places in this table: six bits each, or five.
const ALPHABET: &[u8; 64] = b"eilotrm.apdnsIc ufkMShjTRxgC4013bDNvwyUL2O856P-B79AFKEWV_zGJ/HYX";

fn bits_per_character(length: usize) -> Option<usize> {
    match length {
        0..=7 => Some(8),
        8..=9 => Some(6),
        10..=11 => Some(5),
        _ => None,
    }
}

fn pack(units: &[u16]) -> Option<u64> {
    let bits = bits_per_character(units.len())?;
    let bytes = units.iter().map(|&unit| u8::try_from(unit).ok().filter(u8::is_ascii));
    let packed = if bits == 8 {
        bytes.rev().try_fold(0, |packed, byte| Some(packed << 8 | u64::from(byte?)))
    } else {
        let mut places = bytes.map(|byte| ALPHABET[..1 << bits].iter().position(|&letter| Some(letter) == byte));
        places.try_fold(0, |packed, place| Some(packed << bits | place? as u64))
    };
    Some(packed? << 4 | units.len() as u64)
}

fn unpack(payload: u64) -> Vec<u16> {
    let (packed, length) = (payload >> 4, payload as usize & 0xf);
    match bits_per_character(length) {
        Some(8) => packed.to_le_bytes().into_iter().take(length).map(u16::from).collect(),
        Some(bits) => {
            (0..length).rev().map(|at| ALPHABET[(packed >> (at * bits)) as usize % (1 << bits)].into()).collect()
        }
        None => Vec::new(),
    }
}

pub fn new(m: &mut Machine<'_>, units: &[u16]) -> Flow<Option<Id>> {
    pack(units).map(|payload| tagged_pointer(m, CLASS, Tagged::NS_STRING, payload)).transpose()
}

pub fn units(m: &Machine<'_>, string: Id) -> Vec<u16> {
    m.rt.tagged(string).map(|tagged| unpack(tagged.payload)).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whatever_packs_unpacks_to_the_same_text() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let length = random.usize(1..=11);
            let letters = &ALPHABET[..if length > 9 { 32 } else { 64 }];
            let units: Vec<u16> = (0..length).map(|_| letters[random.usize(..letters.len())].into()).collect();
            let payload = pack(&units).unwrap();
            assert!(payload < 1 << 60);
            assert_eq!(unpack(payload), units);
        }
    }
}
