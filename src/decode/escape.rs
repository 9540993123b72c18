//! The ways in which formats escape a value, and how to undo them.

use memchr::memchr;

use super::fault::{Fault, Result};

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
    /// Gives `push` the unescaped bytes, piece by piece.
    pub fn undo(self, mut raw: &[u8], mut push: impl FnMut(&[u8])) -> Result<()> {
        let (mark, room) = (if self == Self::Csv { b'"' } else { b'\\' }, &mut [0; 4]);
        while self != Self::None
            && let Some(at) = memchr(mark, raw)
        {
            let (bytes, length): (&[u8], _) = match (self, &raw[at + 1..]) {
                (Self::Json, [b'u', ..]) => {
                    let character = character(&raw[at..])?;
                    (character.encode_utf8(room).as_bytes(), 6 * character.len_utf16())
                }
                (Self::Json, &[letter, ..]) => {
                    let control = b"bfnrt".iter().position(|&known| known == letter);
                    (&[control.map_or(letter, |index| b"\x08\x0c\n\r\t"[index])], 2)
                }
                (Self::Json, []) => return Err(Fault::InvalidJson),
                (_, &[byte @ (b'"' | b'\\'), ..]) => (&[byte], 2),
                (Self::Log, &[b'x', high, low, ..]) if let Some(byte) = hex_byte(high, low) => (&[byte], 4),
                _ => (&[mark], 1),
            };
            push(&raw[..at]);
            push(bytes);
            raw = &raw[at + length..];
        }
        push(raw);
        Ok(())
    }
}

/// That of one leading `\uXXXX`, or of a surrogate pair.
fn character(escape: &[u8]) -> Result<char> {
    let units = [code_unit(escape), escape.get(6..).and_then(code_unit)];
    let decoded = char::decode_utf16(units.into_iter().map_while(|unit| unit)).next();
    decoded.ok_or(Fault::InvalidJson)?.map_err(|_| Fault::LoneSurrogate)
}

/// The value of a leading `\uXXXX`.
pub fn code_unit(bytes: &[u8]) -> Option<u16> {
    let digits = bytes.strip_prefix(b"\\u")?.get(..4)?;
    digits.iter().try_fold(0, |unit, &digit| Some(unit << 4 | char::from(digit).to_digit(16)? as u16))
}

/// Calls `take` with each byte of a URL, and with its spelling, which may be a percent-escape.
pub fn each_byte(mut url: &[u8], mut take: impl FnMut(u8, &[u8])) {
    while let Some(&first) = url.first() {
        let escaped = if let [b'%', high, low, ..] = *url { hex_byte(high, low) } else { None };
        let (spelling, rest) = url.split_at(if escaped.is_some() { 3 } else { 1 });
        take(escaped.unwrap_or(first), spelling);
        url = rest;
    }
}

fn hex_byte(high: u8, low: u8) -> Option<u8> {
    Some((char::from(high).to_digit(16)? * 16 + char::from(low).to_digit(16)?) as u8)
}
