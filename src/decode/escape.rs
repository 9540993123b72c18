//! The ways in which formats escape a value, and how to undo them.

use memchr::memchr;

use super::fault::Fault;

/// It fills a word for the same reason as `Fault`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(usize)]
pub enum Escape {
    None,
    Json,
    /// As Apache and nginx write: `\"`, `\\` and `\xHH`.
    Log,
    /// A quote is doubled.
    Csv,
}

impl Escape {
    pub fn undo(self, mut raw: &[u8], out: &mut Vec<u8>) -> Result<(), Fault> {
        let mark = if self == Self::Csv { b'"' } else { b'\\' };
        while self != Self::None
            && let Some(at) = memchr(mark, raw)
        {
            out.extend_from_slice(&raw[..at]);
            let (byte, length) = match (self, &raw[at + 1..]) {
                (Self::Json, [b'u', ..]) => {
                    let character = character(&raw[at..])?;
                    out.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
                    (None, 6 * character.len_utf16())
                }
                (Self::Json, &[letter, ..]) => {
                    let control = b"bfnrt".iter().position(|&known| known == letter);
                    (Some(control.map_or(letter, |index| b"\x08\x0c\n\r\t"[index])), 2)
                }
                (Self::Json, []) => return Err(Fault::InvalidJson),
                (_, &[byte @ (b'"' | b'\\'), ..]) => (Some(byte), 2),
                (Self::Log, &[b'x', high, low, ..]) if let byte @ Some(_) = hex_byte(high, low) => (byte, 4),
                _ => (Some(mark), 1),
            };
            out.extend(byte);
            raw = &raw[at + length..];
        }
        out.extend_from_slice(raw);
        Ok(())
    }
}

/// That of one leading `\uXXXX`, or of a surrogate pair.
fn character(escape: &[u8]) -> Result<char, Fault> {
    let units = [code_unit(escape), escape.get(6..).and_then(code_unit)];
    let decoded = char::decode_utf16(units.into_iter().map_while(|unit| unit)).next();
    decoded.ok_or(Fault::InvalidJson)?.map_err(|_| Fault::LoneSurrogate)
}

/// The value of a leading `\uXXXX`.
pub fn code_unit(bytes: &[u8]) -> Option<u16> {
    let digits = bytes.strip_prefix(b"\\u")?.get(..4)?;
    digits.iter().try_fold(0, |unit, &digit| Some(unit << 4 | char::from(digit).to_digit(16)? as u16))
}

/// CloudFront percent-encodes a URL once more for its log, so that `%2C` is logged as `%252C`. A client
/// cannot have sent a space or a control character, so their escapes are the client's own.
pub fn undo_cloudfront(url: &mut Vec<u8>) {
    let (mut read, mut written) = (0, 0);
    while let Some(&byte) = url.get(read) {
        let escaped = if let [b'%', high, low, ..] = url[read..] { hex_byte(high, low) } else { None };
        let escaped = escaped.filter(|byte| b"%<>\"{}|\\^~[]`'".contains(byte));
        url[written] = escaped.unwrap_or(byte);
        (read, written) = (read + if escaped.is_some() { 3 } else { 1 }, written + 1);
    }
    url.truncate(written);
}

pub fn hex_byte(high: u8, low: u8) -> Option<u8> {
    Some((char::from(high).to_digit(16)? * 16 + char::from(low).to_digit(16)?) as u8)
}

pub fn push_percent_encoded(byte: u8, out: &mut String) {
    out.push_str(percent_encoding::percent_encode_byte(byte));
}
