//! Cuts JSON that is not one record a line into its objects: arrays, and objects spread over lines.
//!
//! It only counts brackets. Whether an object is valid is for the decoder to say.

use super::framer::Piece;
use crate::decode::is_comment;

#[derive(Default)]
pub struct Documents {
    /// Whether the records are in an array inside each outermost object, as in `{"events":[...]}`.
    wrapped: bool,
    /// How far the current object has been scanned.
    current: Option<Nesting>,
    /// The object around the array that is being read.
    wrapper: Option<Nesting>,
}

#[derive(Default)]
struct Nesting {
    at: usize,
    objects: usize,
    arrays: usize,
    in_string: bool,
    after_backslash: bool,
    /// The last byte outside strings that is not white space.
    last: u8,
    is_wrapper: bool,
}

impl Documents {
    pub fn new(wrapped: bool) -> Self {
        Self { wrapped, ..Self::default() }
    }

    /// The first record of a whole text.
    pub fn first(mut self, mut rest: &[u8]) -> Option<&[u8]> {
        loop {
            match self.next(rest, true)? {
                Piece::Gap(length) => rest = &rest[length..],
                Piece::Record(length) => return Some(&rest[..length]),
                _ => return None,
            }
        }
    }

    /// After `None`, call it again with the same text and more.
    pub fn next(&mut self, text: &[u8], ended: bool) -> Option<Piece> {
        let until =
            |ends: &[u8]| text.iter().position(|it| ends.contains(it)).or(ended.then_some(text.len()));
        let mut nesting = match (self.current.take(), text.first()?) {
            (Some(nesting), _) => nesting,
            (None, b'{') => Nesting::default(),
            (None, b']') if let Some(wrapper) = self.wrapper.take() => wrapper,
            (None, b'[' | b']' | b',' | b' ' | b'\t' | b'\r' | b'\n') => return Some(Piece::Gap(1)),
            (None, b'#' | b'/' | b'`') => {
                let end = until(b"\n")?;
                return Some(if is_comment(&text[..end]) { Piece::Remark(end) } else { Piece::Line(end) });
            }
            // Not an object, so the decoder will say what is wrong with it.
            (None, _) => return until(b"\r\n,]{").map(Piece::Record),
        };
        while let Some(&byte) = text.get(nesting.at) {
            if byte == b'{' && !nesting.in_string && nesting.at > 0 {
                if nesting.last == b'[' && self.wrapped && self.wrapper.is_none() {
                    self.wrapper = Some(Nesting { at: 0, is_wrapper: true, ..nesting });
                    return Some(Piece::Gap(nesting.at));
                }
                // No value can start here, so this object was cut short and the next one begins.
                if !(nesting.last == b':' || (nesting.arrays > 0 && matches!(nesting.last, b'[' | b','))) {
                    return nesting.piece();
                }
            }
            nesting.step(byte);
            if nesting.objects == 0 {
                return nesting.piece();
            }
        }
        if ended {
            return nesting.piece();
        }
        self.current = Some(nesting);
        None
    }

    /// The unfinished text has been shortened to this length.
    pub fn shortened(&mut self, length: usize) {
        self.current.iter_mut().for_each(|nesting| nesting.at = length);
    }
}

impl Nesting {
    fn piece(&self) -> Option<Piece> {
        Some(if self.is_wrapper { Piece::Gap(self.at) } else { Piece::Record(self.at) })
    }

    fn step(&mut self, byte: u8) {
        self.at += 1;
        if self.in_string {
            // No string holds a line end, so one that was cut short ends there.
            self.in_string = byte != b'\n' && (self.after_backslash || byte != b'"');
            self.after_backslash = byte == b'\\' && !self.after_backslash;
            return;
        }
        match byte {
            b' ' | b'\t' | b'\r' | b'\n' => return,
            b'"' => self.in_string = true,
            b'{' => self.objects += 1,
            b'}' => self.objects -= 1,
            b'[' => self.arrays += 1,
            b']' => self.arrays = self.arrays.saturating_sub(1),
            _ => {}
        }
        self.last = byte;
    }
}
