//! Writes late and rejected records while their batch is at hand, to be printed in their turn.

use super::formatter::{Format, Writer};
use crate::counting::SetAside;
use crate::output::List;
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
    /// By list.
    pub late: Vec<u64>,
}

impl SetAsides {
    pub fn new(format: Format, lists: Vec<List>) -> Self {
        let (late, format) =
            (vec![0; lists.len()], if format == Format::Csv { Format::Text } else { format });
        Self { writer: Writer::new(format, lists), held: Lines::new(), held_bytes: 0, rejected: 0, late }
    }

    pub fn hold(&mut self, row: u32, set_aside: &SetAside<'_>, found: &Found<'_>) {
        let mut line = Vec::new();
        match set_aside {
            SetAside::Late(late) => late.lists.iter().for_each(|list| self.late[list] += 1),
            SetAside::Rejected(_) => self.rejected += 1,
        }
        let is_shown = matches!(set_aside, SetAside::Late(_)) || self.rejected <= MAX_REJECTED_AS_TEXT;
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
