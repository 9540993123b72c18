//! Cuts a row into cells. Unlike `csv-core` it copies nothing, and a stray quote costs no further rows.

use crate::decode::block::find;
use crate::decode::escape::Escape;
use crate::decode::text::Text;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dialect {
    /// A space stands for any run of spaces.
    pub separator: u8,
    pub quotes: bool,
}

impl Dialect {
    /// The cells, without the spaces around them. A quote is special only where it encloses a whole cell.
    pub fn cells(self, row: &[u8]) -> impl Iterator<Item = Text<'_>> {
        let mut rest = Some(row);
        std::iter::from_fn(move || {
            let cell;
            (cell, rest) = self.first_cell(rest?).unwrap_or_else(|unclosed| self.bare_cell(unclosed));
            Some(cell)
        })
    }

    /// Whether the text ends inside a quoted cell, so that the row goes on in the next line.
    pub fn is_open(self, mut row: &[u8]) -> bool {
        loop {
            match self.first_cell(row) {
                Ok((_, Some(rest))) => row = rest,
                ended => return ended.is_err(),
            }
        }
    }

    /// The error is the rest of the row, from a quote that is never closed.
    #[inline(always)]
    fn first_cell(self, row: &[u8]) -> Result<(Text<'_>, Option<&[u8]>), &[u8]> {
        let row = without_leading_spaces(row);
        let Some(inside) = row.strip_prefix(b"\"").filter(|_| self.quotes) else {
            return Ok(self.bare_cell(row));
        };
        let (mut end, mut escape) = (0, Escape::None);
        loop {
            end += find(&inside[end..], b'"').ok_or(row)?;
            if inside.get(end + 1) != Some(&b'"') {
                break;
            }
            (end, escape) = (end + 2, Escape::Csv);
        }
        let (cell, after) = (Text { raw: &inside[..end], escape }, &inside[end + 1..]);
        let after = if self.separator == b' ' { after } else { without_leading_spaces(after) };
        Ok(match after {
            [] | [b'\r'] => (cell, None),
            [first, rest @ ..] if *first == self.separator => (cell, Some(rest)),
            _ => self.bare_cell(row),
        })
    }

    #[inline(always)]
    fn bare_cell(self, row: &[u8]) -> (Text<'_>, Option<&[u8]>) {
        // Wide tables are mostly empty cells.
        let end = if row.first() == Some(&self.separator) { Some(0) } else { find(row, self.separator) };
        (Text::plain(row[..end.unwrap_or(row.len())].trim_ascii_end()), end.map(|end| &row[end + 1..]))
    }
}

fn without_leading_spaces(text: &[u8]) -> &[u8] {
    &text[text.iter().take_while(|&&byte| byte == b' ').count()..]
}
