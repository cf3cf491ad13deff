//! Bytes as text, in the few encodings that objcrt reads.
//!
//! A general decoder would bring the tables of every East Asian encoding into the playground's download.

/// Mac OS Roman's characters for the bytes from 0x80 up. The others are ASCII.
const MAC_ROMAN: &str = concat!(
    "ÄÅÇÉÑÖÜáàâäãåçéèêëíìîïñóòôöõúùûü",
    "†°¢£§•¶ß®©™´¨≠ÆØ∞±≤≥¥µ∂∑∏π∫ªºΩæø",
    "¿¡¬√ƒ≈∆«»…\u{a0}ÀÃÕŒœ–—“”‘’÷◊ÿŸ⁄€‹›ﬁﬂ",
    "‡·‚„‰ÂÊÁËÈÍÎÏÌÓÔ\u{f8ff}ÒÚÛÙıˆ˜¯˘˙˚¸˝˛ˇ",
);

pub fn from_mac_roman(bytes: &[u8]) -> Vec<u16> {
    let upper = |byte: u8| MAC_ROMAN.encode_utf16().nth(byte.checked_sub(0x80)?.into());
    bytes.iter().map(|&byte| upper(byte).unwrap_or(byte.into())).collect()
}

/// `None` if the encoding lacks one of the characters.
pub fn to_mac_roman(units: &[u16]) -> Option<Vec<u8>> {
    let upper = |unit| MAC_ROMAN.encode_utf16().position(|it| it == unit).map(|index| 0x80 + index as u8);
    units.iter().map(|&unit| if unit < 0x80 { Some(unit as u8) } else { upper(unit) }).collect()
}

/// The UTF-16 units after a byte-order mark, or `None` if the bytes start with no such mark.
pub fn marked_utf16(bytes: &[u8]) -> Option<Vec<u16>> {
    match bytes {
        [0xfe, 0xff, rest @ ..] => Some(utf16_units(rest, u16::from_be_bytes)),
        [0xff, 0xfe, rest @ ..] => Some(utf16_units(rest, u16::from_le_bytes)),
        _ => None,
    }
}

/// An odd byte at the end is half a unit, and so gives half a surrogate pair, which is no text either.
pub fn utf16_units(bytes: &[u8], read: fn([u8; 2]) -> u16) -> Vec<u16> {
    let (pairs, odd) = bytes.as_chunks();
    pairs.iter().map(|&pair| read(pair)).chain(odd.iter().map(|_| 0xd800)).collect()
}

/// UTF-8, or the UTF-16 that a byte-order mark announces, without the mark. The error has U+FFFD for what is not text.
pub fn decode(bytes: &[u8]) -> Result<String, String> {
    if let Some(units) = marked_utf16(bytes) {
        return String::from_utf16(&units).map_err(|_| String::from_utf16_lossy(&units));
    }
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    str::from_utf8(bytes).map(String::from).map_err(|_| String::from_utf8_lossy(bytes).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_byte_is_one_character_of_mac_roman() {
        let bytes: Vec<u8> = (0..=255).collect();
        assert_eq!(to_mac_roman(&from_mac_roman(&bytes)), Some(bytes));
        assert_eq!(String::from_utf16_lossy(&from_mac_roman(b"a\x80\x8e\xdb\xff")), "aÄé€ˇ");
        assert_eq!(to_mac_roman(&[0x4e2d]), None);
    }

    #[test]
    fn a_mark_chooses_the_encoding_and_is_no_part_of_the_text() {
        for bytes in [&b"\xc3\xa9"[..], b"\xef\xbb\xbf\xc3\xa9", b"\xff\xfe\xe9\0", b"\xfe\xff\0\xe9"] {
            assert_eq!(decode(bytes), Ok("é".into()));
        }
    }

    #[test]
    fn what_is_not_text_is_replaced() {
        for bytes in [&b"a\xe9"[..], b"\xff\xfea\0b", b"\xfe\xff\0a\xdc\0"] {
            assert_eq!(decode(bytes), Err("a\u{fffd}".into()));
        }
    }
}
