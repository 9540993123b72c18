//! The last time that was parsed. The next one is nearly always in the same minute.

use std::ops::Range;

use crate::decode::block::Block;
use crate::decode::text::starts_like;

#[derive(Default)]
pub struct Recent {
    text: Vec<u8>,
    /// The place of the seconds and their fraction, if they lie in the last 16 of at most 32 bytes.
    seconds: Range<usize>,
    /// A bit for each of those last bytes that they fill.
    mask: u16,
    millis: i64,
}

impl Recent {
    /// Under a user's pattern, the look of a text does not say where its seconds are.
    pub fn set(&mut self, text: &[u8], is_by_pattern: bool) {
        text.clone_into(&mut self.text);
        (self.seconds, self.mask, self.millis) = seconds(text).filter(|_| !is_by_pattern).unwrap_or_default();
    }

    /// How much later `text` is, if it differs in nothing but its seconds.
    #[inline(always)]
    pub fn millis_until(&self, text: &[u8]) -> Option<i64> {
        if self.mask == 0 || text.len() != self.text.len() {
            return (text == self.text).then_some(0);
        }
        let same_end = Block::new(text.last_chunk()?).same_as(Block::new(self.text.last_chunk()?));
        (text.first_chunk::<16>() == self.text.first_chunk() && same_end | self.mask == u16::MAX)
            .then_some(())?;
        Some(millis(&text[self.seconds.clone()])? - self.millis)
    }
}

fn seconds(text: &[u8]) -> Option<(Range<usize>, u16, i64)> {
    let is_iso = starts_like(text, b"0000-00-00T00:00:00") || starts_like(text, b"0000-00-00 00:00:00");
    let is_numeric = is_iso || starts_like(text, b"00/00/0000:00:00:00");
    let start = if is_numeric { 17 } else { starts_like(text, b"00/aaa/0000:00:00:00").then_some(18)? };
    let fraction = text[start + 2..].strip_prefix(b".");
    let length = fraction.map_or(2, |rest| 3 + rest.iter().take_while(|byte| byte.is_ascii_digit()).count());
    let offset = usize::checked_sub(start, text.len() - 16).filter(|_| text.len() <= 32)?;
    let mask = ((1u32 << length) - 1) << offset;
    Some((start..start + length, mask as u16, millis(&text[start..][..length])?))
}

/// From `07` or `07.25`. A leap second takes the long way.
#[inline(always)]
fn millis(seconds: &[u8]) -> Option<i64> {
    let digit = |byte: u8| i64::from(byte - b'0');
    let &[tens @ b'0'..=b'5', ones @ b'0'..=b'9', ref rest @ ..] = seconds else { return None };
    let digits = if rest.is_empty() { rest } else { rest.strip_prefix(b".")? };
    digits.iter().all(u8::is_ascii_digit).then_some(())?;
    let fraction = digits.iter().zip([100, 10, 1]).map(|(&byte, weight)| digit(byte) * weight);
    Some(digit(tens) * 10_000 + digit(ones) * 1000 + fraction.sum::<i64>())
}
