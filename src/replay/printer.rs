//! Writes results to standard output, and counts them.

use std::io::{self, IsTerminal, Write};

use indicatif::ProgressBar;

use crate::config::ProcessedList;
use crate::engine::{DropReason, Dropped, Notes, Output, Updates};
use crate::output::List;
use crate::output::csv::{CsvWriter, Rows};
use crate::output::json::JsonWriter;
use crate::output::text::TextWriter;
use crate::scan::Partition;

const BUFFER_BYTES: usize = 64 * 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Text,
    Json,
    /// Standard output then has nothing but one table.
    Csv,
}

impl Format {
    /// Those of a list's updates that it shows.
    pub fn shown(self, updates: Updates) -> Updates {
        match (self, updates) {
            (Self::Json, _) | (Self::Csv, Updates::Final) => updates,
            (Self::Text, _) if updates.has_corrections() => Updates::Corrections,
            _ => Updates::Off,
        }
    }
}

pub enum Writer {
    Text(TextWriter),
    Json(Box<JsonWriter>),
}

impl Writer {
    pub fn new(format: Format, lists: Vec<List>) -> Self {
        match format {
            Format::Text => Self::Text(TextWriter::new(lists)),
            Format::Json | Format::Csv => Self::Json(Box::new(JsonWriter::new(lists))),
        }
    }
}

/// What was written for one list.
#[derive(Clone, Debug, Default)]
pub struct Printed {
    pub rankings: u64,
    pub incomplete: u64,
    pub estimated: u64,
    pub notes: Notes,
    /// Views, in the order of `DropReason::ALL`.
    pub dropped: [u64; DropReason::ALL.len()],
}

pub struct Printer {
    writer: Writer,
    /// Turns the JSON into rows, of each list's kind.
    csv: Option<(CsvWriter, Vec<Rows>)>,
    buffer: Vec<u8>,
    /// To be lifted while writing, when it shares a terminal with the results.
    progress: Option<ProgressBar>,
    partitions: Vec<Partition>,
    /// The first failure to write. Nothing is written after it.
    error: Option<io::Error>,
    pub printed: Vec<Printed>,
}

impl Printer {
    pub fn new(
        format: Format,
        lists: &[ProcessedList],
        described: Vec<List>,
        partitions: Vec<Partition>,
        progress: ProgressBar,
    ) -> Self {
        let rows = |list: &ProcessedList| {
            if list.engine.rules.updates == Updates::Final { Rows::Updates } else { Rows::Entries }
        };
        let csv = CsvWriter::new(lists.iter().map(|list| (list.is_named, &list.engine, rows(list))));
        let csv = (format == Format::Csv).then(|| (csv, lists.iter().map(rows).collect()));
        Self {
            printed: vec![Printed::default(); lists.len()],
            writer: Writer::new(format, described),
            buffer: csv.as_ref().map_or_else(Vec::new, |(csv, _)| csv.header()),
            csv,
            progress: io::stdout().is_terminal().then_some(progress),
            partitions,
            error: None,
        }
    }

    /// It ends in a newline, or is empty.
    pub fn print_line(&mut self, line: &[u8]) {
        if self.csv.is_some() {
            return drop(io::stderr().write_all(line));
        }
        if let Writer::Text(text) = &mut self.writer {
            text.flush(&mut self.buffer);
        }
        self.buffer.extend_from_slice(line);
        if self.buffer.len() >= BUFFER_BYTES {
            self.write_buffer();
        }
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.write_buffer();
        self.error.take().map_or(Ok(()), Err)
    }

    #[inline]
    pub fn print(&mut self, list: usize, output: &Output<'_>) {
        let Self { writer, csv, buffer: out, partitions, .. } = self;
        let start = out.len();
        let first =
            |dropped: &Dropped<'_>| partitions[dropped.partition as usize].source(dropped.offsets.start);
        match (&mut *writer, output) {
            (_, Output::History(_)) => return,
            (Writer::Text(text), Output::Ranking(ranking)) => text.ranking(out, list, ranking),
            (Writer::Text(text), Output::Update(update)) => text.update(out, list, update),
            (Writer::Text(text), Output::Dropped(dropped)) => {
                text.dropped(out, list, dropped, first(dropped))
            }
            (Writer::Json(json), Output::Ranking(ranking)) => json.ranking(out, list, ranking),
            (Writer::Json(json), Output::Update(update)) => json.update(out, list, update),
            (Writer::Json(json), Output::Dropped(dropped)) => {
                json.dropped_from(out, list, dropped, first(dropped))
            }
        }
        out.extend(matches!(writer, Writer::Json(_)).then_some(b'\n'));
        if let Some((csv, rows)) = csv {
            let record = serde_json::from_slice(&out.split_off(start)).expect("it was just written");
            csv.rows(out, &record, rows[list]);
        }
        let printed = &mut self.printed[list];
        match output {
            Output::Ranking(ranking) => {
                printed.rankings += 1;
                printed.incomplete += u64::from(ranking.incomplete);
                printed.estimated += u64::from(ranking.estimated);
            }
            Output::Dropped(dropped) => printed.dropped[dropped.reason as usize] += dropped.views,
            Output::Update(_) | Output::History(_) => {}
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
