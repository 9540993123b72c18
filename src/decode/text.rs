//! A field's bytes as they stand in the record, unescaped only when they are needed.

use std::borrow::Cow;

use bumpalo::Bump;
use percent_encoding::{CONTROLS, percent_encode};

use super::block;
use super::escape::Escape;
pub use super::escape::each_byte;
use super::fault::Result;
use super::site::without_credentials;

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

    /// Whether `other` lies inside this text.
    pub fn encloses(self, other: Text<'_>) -> bool {
        self.raw.as_ptr_range().contains(&other.raw.as_ptr())
    }

    /// Logs write `-` for a missing value.
    pub fn is_missing(self) -> bool {
        matches!(self.raw, b"" | b"-")
    }

    /// The unescaped bytes, which are in `buffer` only if there was an escape.
    #[inline(always)]
    pub fn bytes(self, buffer: &'a mut Vec<u8>) -> Result<&'a [u8]> {
        match self.escape {
            Escape::None => Ok(self.raw),
            Escape::Log if block::find(self.raw, b'\\').is_none() => Ok(self.raw),
            _ => {
                buffer.clear();
                self.append_to(buffer)?;
                Ok(buffer)
            }
        }
    }

    pub fn append_to(self, out: &mut Vec<u8>) -> Result<()> {
        self.escape.undo(self.raw, |piece| out.extend_from_slice(piece))
    }

    /// The unescaped bytes, for fields to point into.
    pub(super) fn kept_in(self, arena: &Bump) -> Result<&[u8]> {
        let mut kept = bumpalo::collections::Vec::with_capacity_in(self.raw.len(), arena);
        self.escape.undo(self.raw, |piece| kept.extend_from_slice_copy(piece))?;
        Ok(kept.into_bump_slice())
    }
}

/// `bytes` as text for a result. Those that are not UTF-8 are kept, percent-encoded, and credentials are not.
#[inline(always)]
pub fn to_str<'a>(bytes: &'a [u8], buffer: &'a mut String) -> &'a str {
    if !block::any(bytes, |block| block.within(0x80, 0xff) | block.equal_to(b'@')) {
        // SAFETY: ASCII is UTF-8. On text as short as a URL this is several times faster than `from_utf8`.
        return unsafe { std::str::from_utf8_unchecked(bytes) };
    }
    repair(bytes, buffer)
}

fn repair<'a>(bytes: &[u8], buffer: &'a mut String) -> &'a str {
    let bytes = if block::find(bytes, b'@').is_some() { without_credentials(bytes) } else { bytes.into() };
    lossless(&bytes).as_ref().clone_into(buffer);
    buffer
}

/// Bytes that are not UTF-8 are percent-encoded.
pub fn lossless(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes).map(Cow::from).unwrap_or_else(|_| {
        let parts =
            bytes.utf8_chunks().map(|chunk| (chunk.valid(), percent_encode(chunk.invalid(), CONTROLS)));
        parts.flat_map(|(valid, escapes)| [valid].into_iter().chain(escapes)).collect()
    })
}

/// A log that is truncated while its writer goes on, or whose machine crashed, has zeros before a line.
pub fn without_hole(text: &[u8]) -> &[u8] {
    &text[text.iter().take_while(|&&byte| byte == 0).count()..]
}

/// Splits at the first `byte`. Without one, the second part is empty.
#[inline(always)]
pub fn split_at_first(bytes: &[u8], byte: u8) -> (&[u8], &[u8]) {
    block::find(bytes, byte).map_or((bytes, &[]), |at| (&bytes[..at], &bytes[at + 1..]))
}

pub fn words(bytes: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> + Clone {
    bytes.split(|&byte| byte == b' ' || byte == b'\t').filter(|word| !word.is_empty())
}

/// Whether `bytes` starts like `shape`, in which `0` stands for any digit and `a` for any letter.
#[inline(always)]
pub fn starts_like<const N: usize>(bytes: &[u8], shape: &[u8; N]) -> bool {
    let fits = |byte: u8, wanted: u8| match wanted {
        b'0' => byte.is_ascii_digit(),
        b'a' => byte.is_ascii_alphabetic(),
        _ => byte == wanted,
    };
    let Some(start) = bytes.first_chunk::<N>() else { return false };
    // A plain loop is unrolled, which leaves one comparison for each byte of a constant shape.
    for at in 0..N {
        if !fits(start[at], shape[at]) {
            return false;
        }
    }
    true
}

pub fn unquote(word: &[u8]) -> &[u8] {
    let word = word.strip_prefix(b"\"").unwrap_or(word);
    word.strip_suffix(b"\"").unwrap_or(word)
}

pub fn is_digits(word: &[u8]) -> bool {
    !word.is_empty() && word.iter().all(u8::is_ascii_digit)
}
