//! Writes late and rejected records while their batch is at hand, to be printed in their turn.

use super::formatter::{Format, Writer};
use crate::config::ProcessedList;
use crate::counting::SetAside;
use crate::scan::Found;

const HELD_BYTES: usize = 1 << 20;
/// A file in the wrong format should not scroll its advice away. The summary counts the rest.
const MAX_REJECTED_AS_TEXT: u64 = 20;

/// Lines, each with its row.
pub type Lines = Vec<(u32, Vec<u8>)>;

pub struct SetAsides {
    writer: Writer,
    held: Lines,
    held_bytes: usize,
    rejected: u64,
}

impl SetAsides {
    pub fn new(format: Format, lists: &[ProcessedList]) -> Self {
        let writer = Writer::new(if format == Format::Csv { Format::Text } else { format }, lists);
        Self { writer, held: Lines::new(), held_bytes: 0, rejected: 0 }
    }

    pub fn hold(&mut self, row: u32, set_aside: &SetAside<'_>, found: &Found<'_>) {
        let (mut line, is_late) = (Vec::new(), matches!(set_aside, SetAside::Late(_)));
        self.rejected += u64::from(!is_late);
        let is_shown = is_late || self.rejected <= MAX_REJECTED_AS_TEXT;
        match &self.writer {
            Writer::Text(text) if is_shown => text.set_aside(&mut line, set_aside, found.source()),
            Writer::Text(_) => return,
            Writer::Json(json) => {
                let unread_bytes = found.record.size - found.record.bytes.len();
                json.set_aside(&mut line, set_aside, found.source(), unread_bytes);
                line.push(b'\n');
            }
        }
        self.held_bytes += line.len();
        self.held.push((row, line));
    }

    pub fn holds_much(&self) -> bool {
        self.held_bytes >= HELD_BYTES
    }

    pub fn take(&mut self) -> Lines {
        self.held_bytes = 0;
        std::mem::take(&mut self.held)
    }
}
