//! A field's bytes as they stand in the record, unescaped only when they are needed.

use memchr::memchr;

use super::fault::Fault;
use super::json;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Escape {
    None,
    Json,
    /// As Apache and nginx write: `\"`, `\\` and `\xHH`.
    Log,
    /// A quote is doubled.
    Csv,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Text<'a> {
    pub raw: &'a [u8],
    pub escape: Escape,
}

impl<'a> Text<'a> {
    pub fn plain(raw: &'a [u8]) -> Self {
        Self { raw, escape: Escape::None }
    }

    pub fn logged(raw: &'a [u8]) -> Self {
        Self { raw, escape: Escape::Log }
    }

    /// A part that does not start or end inside an escape.
    pub fn part(self, raw: &'a [u8]) -> Self {
        Self { raw, ..self }
    }

    /// Logs write `-` for a missing value.
    pub fn is_missing(self) -> bool {
        matches!(self.raw, b"" | b"-")
    }

    /// The unescaped bytes, which are in `buffer` only if there was an escape.
    #[inline]
    pub fn bytes(self, buffer: &'a mut Vec<u8>) -> Result<&'a [u8], Fault> {
        match self.escape {
            Escape::None => Ok(self.raw),
            Escape::Log if memchr(b'\\', self.raw).is_none() => Ok(self.raw),
            _ => {
                buffer.clear();
                self.append_to(buffer)?;
                Ok(buffer)
            }
        }
    }

    pub fn append_to(self, out: &mut Vec<u8>) -> Result<(), Fault> {
        match self.escape {
            Escape::None => out.extend_from_slice(self.raw),
            Escape::Json => json::unescape(self.raw, out)?,
            Escape::Log => unescape_log(self.raw, out),
            Escape::Csv => unescape_csv(self.raw, out),
        }
        Ok(())
    }
}

fn unescape_log(mut raw: &[u8], out: &mut Vec<u8>) {
    while let Some(at) = memchr(b'\\', raw) {
        out.extend_from_slice(&raw[..at]);
        let escape = match raw[at + 1..] {
            [byte @ (b'"' | b'\\'), ..] => Some((byte, 2)),
            [b'x', high, low, ..] => hex_byte(high, low).map(|byte| (byte, 4)),
            _ => None,
        };
        let (byte, length) = escape.unwrap_or((b'\\', 1));
        out.push(byte);
        raw = &raw[at + length..];
    }
    out.extend_from_slice(raw);
}

fn unescape_csv(mut raw: &[u8], out: &mut Vec<u8>) {
    while let Some(at) = memchr(b'"', raw) {
        out.extend_from_slice(&raw[..=at]);
        raw = raw.get(at + 2..).unwrap_or_default();
    }
    out.extend_from_slice(raw);
}

pub fn hex_byte(high: u8, low: u8) -> Option<u8> {
    Some((char::from(high).to_digit(16)? * 16 + char::from(low).to_digit(16)?) as u8)
}

pub fn push_percent_encoded(byte: u8, out: &mut String) {
    let digit = |nibble: u8| char::from(b"0123456789ABCDEF"[usize::from(nibble)]);
    out.extend(['%', digit(byte >> 4), digit(byte & 15)]);
}

/// `bytes` as text. Those that are not UTF-8 are kept, percent-encoded.
#[inline]
pub fn to_str<'a>(bytes: &'a [u8], buffer: &'a mut String) -> &'a str {
    if bytes.is_ascii() {
        // SAFETY: ASCII is UTF-8. On text as short as a URL this is several times faster than `from_utf8`.
        return unsafe { std::str::from_utf8_unchecked(bytes) };
    }
    buffer.clear();
    for chunk in bytes.utf8_chunks() {
        buffer.push_str(chunk.valid());
        chunk.invalid().iter().for_each(|&byte| push_percent_encoded(byte, buffer));
    }
    buffer
}

/// Splits at the first `byte`, which is expected to be near. Without one, the second part is empty.
pub fn split_at_first(bytes: &[u8], byte: u8) -> (&[u8], &[u8]) {
    match bytes.iter().position(|&other| other == byte) {
        Some(at) => (&bytes[..at], &bytes[at + 1..]),
        None => (bytes, &[]),
    }
}

pub fn words(bytes: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> + Clone {
    bytes.split(|&byte| byte == b' ' || byte == b'\t').filter(|word| !word.is_empty())
}

/// Whether `bytes` starts like `shape`, in which `0` stands for any digit and `a` for any letter.
pub fn starts_like(bytes: &[u8], shape: &[u8]) -> bool {
    let fits = |(&byte, &wanted): (&u8, &u8)| match wanted {
        b'0' => byte.is_ascii_digit(),
        b'a' => byte.is_ascii_alphabetic(),
        _ => byte == wanted,
    };
    bytes.len() >= shape.len() && bytes.iter().zip(shape).all(fits)
}
