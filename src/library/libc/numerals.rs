//! Reads a number from the start of some text, as `strtol` and `strtod` do.

use nom::number::complete::double;

/// Whether the text, after its white space, is negative; and what follows the sign.
fn split_sign(text: &[u8]) -> (bool, &[u8]) {
    match &text[text.iter().take_while(|byte| matches!(byte, b' ' | b'\t'..=b'\r')).count()..] {
        [b'-', rest @ ..] => (true, rest),
        [b'+', rest @ ..] | rest => (false, rest),
    }
}

/// The integer in `base` (0 to go by its prefix) and how many bytes it takes, which is 0 if there is none.
pub fn leading_integer(text: &[u8], base: u32) -> (i128, usize) {
    let (is_negative, unsigned) = split_sign(text);
    let (base, digits) = match (base, unsigned) {
        (0 | 16, [b'0', b'x' | b'X', rest @ ..]) if rest.first().is_some_and(u8::is_ascii_hexdigit) => (16, rest),
        (0, [b'0', ..]) => (8, unsigned),
        (0, _) => (10, unsigned),
        (2..=36, _) => (base, unsigned),
        _ => return (0, 0),
    };
    let values = digits.iter().map_while(|&digit| char::from(digit).to_digit(base));
    let (magnitude, count) = values.fold((0_i128, 0), |(sum, count), digit| {
        (sum.saturating_mul(base.into()).saturating_add(digit.into()), count + 1)
    });
    let used = if count == 0 { 0 } else { text.len() - digits.len() + count };
    (if is_negative { -magnitude } else { magnitude }, used)
}

/// A magnitude, and how many bytes it takes.
type Reading = Option<(f64, usize)>;

/// What `strtod` reads: a decimal or hexadecimal number, an infinity or a NaN. Gives how many bytes it takes too.
pub fn leading_float(text: &[u8]) -> (f64, usize) {
    with_sign(text, |text| hexadecimal(text).or_else(|| decimal(text)).or_else(|| named(text)))
}

/// What NSString and NSScanner read, which is only decimal.
pub fn leading_decimal(text: &[u8]) -> (f64, usize) {
    with_sign(text, decimal)
}

fn with_sign(text: &[u8], read: impl Fn(&[u8]) -> Reading) -> (f64, usize) {
    let (is_negative, unsigned) = split_sign(text);
    let signed =
        |(value, used): (f64, usize)| (if is_negative { -value } else { value }, text.len() - unsigned.len() + used);
    read(unsigned).map_or((0.0, 0), signed)
}

fn decimal(text: &[u8]) -> Reading {
    text.first().filter(|&&first| first.is_ascii_digit() || first == b'.')?;
    // In `3em` the `e` starts no exponent.
    let mantissa = || text.split(|byte| byte.eq_ignore_ascii_case(&b'e')).next();
    let read = |part: &[u8]| double::<_, ()>(part).ok().map(|(rest, value)| (value, part.len() - rest.len()));
    read(text).or_else(|| read(mantissa()?))
}

fn named(text: &[u8]) -> Reading {
    let starts_with =
        |name: &str| text.get(..name.len()).is_some_and(|start| start.eq_ignore_ascii_case(name.as_bytes()));
    if let Some(name) = ["infinity", "inf"].into_iter().find(|name| starts_with(name)) {
        return Some((f64::INFINITY, name.len()));
    }
    let payload = || text[3..].strip_prefix(b"(")?.iter().position(|&byte| byte == b')');
    starts_with("nan").then(|| (f64::NAN, payload().map_or(3, |length| length + 5)))
}

fn hexadecimal(text: &[u8]) -> Reading {
    let [b'0', b'x' | b'X', rest @ ..] = text else { return None };
    let digit_count = |text: &[u8]| text.iter().take_while(|byte| byte.is_ascii_hexdigit()).count();
    let (whole, rest) = rest.split_at(digit_count(rest));
    let (fraction, rest) = rest.strip_prefix(b".").map_or((&[][..], rest), |rest| rest.split_at(digit_count(rest)));
    whole.first().or(fraction.first())?;
    let (written, exponent_length) = match rest {
        [b'p' | b'P', exponent @ ..] if !exponent.first().is_some_and(u8::is_ascii_whitespace) => {
            leading_integer(exponent, 10)
        }
        _ => (0, 0),
    };
    let (mut mantissa, mut exponent) = (0_u64, written.saturating_sub(4 * fraction.len() as i128));
    for digit in whole.iter().chain(fraction).filter_map(|&digit| char::from(digit).to_digit(16)) {
        if mantissa >> 60 == 0 {
            mantissa = mantissa << 4 | u64::from(digit);
        } else {
            // A digit that does not fit only breaks a tie in rounding.
            (mantissa, exponent) = (mantissa | u64::from(digit != 0), exponent.saturating_add(4));
        }
    }
    let used = text.len() - rest.len() + if exponent_length == 0 { 0 } else { 1 + exponent_length };
    Some((libm::scalbn(mantissa as f64, exponent.clamp(-5000, 5000) as i32), used))
}

pub fn saturated(value: i128) -> i64 {
    value.clamp(i64::MIN.into(), i64::MAX.into()) as i64
}
