//! Writes results to standard output, and counts them.

use std::io::{self, IsTerminal, Write};

use indicatif::ProgressBar;

use crate::engine::{DropReason, Dropped, Ranking, Sink, Update, Windows};
use crate::output::json::JsonWriter;
use crate::output::text::TextWriter;
use crate::output::{Late, Rejected};

const BUFFER_BYTES: usize = 64 * 1024;
/// A file in the wrong format should not scroll its advice away. The summary counts the rest.
const MAX_REJECTED_AS_TEXT: u64 = 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Text,
    Json,
}

enum Writer {
    Text(TextWriter),
    Json(Box<JsonWriter>),
}

#[derive(Debug, Default)]
pub struct Printed {
    pub rankings: u64,
    pub incomplete: u64,
    pub rejected: u64,
    /// Views, in the order of `DropReason::ALL`.
    pub dropped: [u64; DropReason::ALL.len()],
}

pub struct Printer {
    writer: Writer,
    topic: Option<String>,
    buffer: Vec<u8>,
    /// To be lifted while writing, when it shares a terminal with the results.
    progress: Option<ProgressBar>,
    /// The first failure to write. Nothing is written after it.
    pub error: Option<io::Error>,
    pub printed: Printed,
}

impl Printer {
    pub fn new(format: Format, windows: &Windows, topic: Option<&str>, progress: ProgressBar) -> Self {
        Self {
            writer: match format {
                Format::Text => Writer::Text(TextWriter::new(windows)),
                Format::Json => Writer::Json(Box::default()),
            },
            topic: topic.map(str::to_owned),
            buffer: Vec::with_capacity(2 * BUFFER_BYTES),
            progress: io::stdout().is_terminal().then_some(progress),
            error: None,
            printed: Printed::default(),
        }
    }

    pub fn late(&mut self, late: &Late<'_>) {
        self.print(|text, out| text.late(out, late), |json, out| json.late(out, late));
    }

    pub fn rejected(&mut self, rejected: &Rejected<'_>) {
        self.printed.rejected += 1;
        if self.printed.rejected <= MAX_REJECTED_AS_TEXT || matches!(self.writer, Writer::Json(_)) {
            self.print(|text, out| text.rejected(out, rejected), |json, out| json.rejected(out, rejected));
        }
    }

    pub fn flush(&mut self) {
        if let Writer::Text(text) = &mut self.writer {
            text.flush(&mut self.buffer);
        }
        self.write_buffer();
    }

    #[inline]
    fn print(
        &mut self,
        as_text: impl FnOnce(&mut TextWriter, &mut Vec<u8>),
        as_json: impl FnOnce(&mut JsonWriter, &mut Vec<u8>),
    ) {
        match &mut self.writer {
            _ if self.error.is_some() => {}
            Writer::Text(text) => as_text(text, &mut self.buffer),
            Writer::Json(json) => {
                as_json(json, &mut self.buffer);
                self.buffer.push(b'\n');
            }
        }
        if self.buffer.len() >= BUFFER_BYTES {
            self.write_buffer();
        }
    }

    fn write_buffer(&mut self) {
        if self.error.is_none() && !self.buffer.is_empty() {
            // The buffer ends in a newline, so none of it stays behind in standard output's own.
            let write = || io::stdout().write_all(&self.buffer).err();
            self.error = self.progress.as_ref().map_or_else(write, |progress| progress.suspend(write));
        }
        self.buffer.clear();
    }
}

impl Sink for Printer {
    fn ranking(&mut self, ranking: &Ranking<'_>) {
        self.printed.rankings += 1;
        self.printed.incomplete += u64::from(ranking.incomplete);
        self.print(|text, out| text.ranking(out, ranking), |json, out| json.ranking(out, ranking));
    }

    #[inline]
    fn update(&mut self, update: &Update<'_>) {
        self.print(|text, out| text.update(out, update), |json, out| json.update(out, update));
    }

    fn dropped(&mut self, dropped: &Dropped<'_>) {
        self.printed.dropped[dropped.reason as usize] += dropped.views;
        let topic = self.topic.clone();
        let topic = topic.as_deref();
        self.print(
            |text, out| text.dropped(out, dropped, topic),
            |json, out| json.dropped(out, dropped, topic),
        );
    }

    fn wants_updates(&self) -> bool {
        self.error.is_none()
    }
}
