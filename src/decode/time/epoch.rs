//! Times as numbers since 1970.

/// The power of ten that turns it into milliseconds.
pub type Unit = i32;

pub const UNITS: [(&str, Unit); 4] = [("epoch-s", 3), ("epoch-ms", 0), ("epoch-us", -3), ("epoch-ns", -6)];

/// The usual case: milliseconds of 13 digits, read as two overlapping words.
#[inline(always)]
pub fn thirteen_digits(text: &[u8]) -> Option<i64> {
    let text: &[u8; 13] = text.try_into().ok().filter(|text: &&[u8; 13]| text[0] != b'0')?;
    let (head, tail) = (u64::from_le_bytes(*text.first_chunk()?), u64::from_le_bytes(*text.last_chunk()?));
    // Zeros take the place of the three digits that the words share.
    Some(eight_digits(head << 24 | 0x30_3030)? * 100_000_000 + eight_digits(tail)?)
}

fn eight_digits(word: u64) -> Option<i64> {
    const ONES: u64 = u64::MAX / 255;
    let digits = word ^ (ONES * 0x30);
    if (digits | digits.wrapping_add(ONES * 6)) & (ONES * 0xf0) != 0 {
        return None;
    }
    let pairs = (digits * 10 + (digits >> 8)) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs * 100 + (pairs >> 16)) & 0x0000_ffff_0000_ffff;
    Some(((fours & 0xffff) * 10_000 + (fours >> 32)) as i64)
}

/// Milliseconds from a decimal number, in integer arithmetic: a float would turn some `.123` into `.122`.
pub fn parse(text: &[u8], unit: Option<Unit>) -> Option<i64> {
    let (sign, text) = text.strip_prefix(b"-").map_or((1, text), |rest| (-1, rest));
    let (mut digits, mut exponent, mut in_fraction) = (0u64, 0i32, false);
    if !text.first()?.is_ascii_digit() {
        return None;
    }
    for (at, &byte) in text.iter().enumerate() {
        match byte {
            b'0'..=b'9' if digits < 1_000_000_000_000_000_000 => {
                digits = digits * 10 + u64::from(byte - b'0');
                exponent -= i32::from(in_fraction);
            }
            b'0'..=b'9' => exponent += i32::from(!in_fraction),
            b'.' if !in_fraction => in_fraction = true,
            // A decimal comma, unless it may separate thousands.
            b',' if !in_fraction && at > 3 => in_fraction = true,
            b'e' | b'E' => {
                exponent += i32::from(std::str::from_utf8(&text[at + 1..]).ok()?.parse::<i16>().ok()?);
                break;
            }
            _ => return None,
        }
    }
    // Seconds have up to 11 digits, and each further unit three more. So each holds the years 1973 to 5138.
    let length = || scale(digits, exponent).checked_ilog10().unwrap_or(0) as usize + 1;
    let unit = unit.unwrap_or_else(|| UNITS[(length().clamp(11, 18) - 9) / 3].1);
    Some(sign * i64::try_from(scale(digits, exponent + unit)).unwrap_or(i64::MAX))
}

/// `digits * 10^exponent`, rounded down and saturating.
fn scale(digits: u64, exponent: i32) -> u64 {
    let power = 10u64.saturating_pow(exponent.unsigned_abs());
    if exponent < 0 { digits / power } else { digits.saturating_mul(power) }
}
