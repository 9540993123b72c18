//! Turns results into chunks of output, and counts them.

use crate::config::ProcessedList;
use crate::engine::{DropReason, Dropped, Notes, Output, Updates};
use crate::output::List;
use crate::output::csv::{CsvWriter, Rows};
use crate::output::json::JsonWriter;
use crate::output::text::TextWriter;
use crate::scan::Partition;

pub const CHUNK_BYTES: usize = 64 * 1024;
/// No UTF-8 has it.
pub const END_OF_TURN: u8 = 0xff;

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
    pub fn new(format: Format, lists: &[ProcessedList]) -> Self {
        let name = |list: &ProcessedList| list.is_named.then(|| list.name.clone());
        let lists = lists.iter().map(|it| List { name: name(it), shape: it.engine.shape.clone() }).collect();
        match format {
            Format::Text => Self::Text(TextWriter::new(lists)),
            Format::Json | Format::Csv => Self::Json(Box::new(JsonWriter::new(lists, false))),
        }
    }
}

/// What was written for one list.
#[derive(Clone, Debug, Default)]
pub struct Printed {
    pub list: usize,
    pub rankings: u64,
    pub incomplete: u64,
    pub estimated: u64,
    pub notes: Notes,
    /// Views, in the order of `DropReason::ALL`.
    pub dropped: [u64; DropReason::ALL.len()],
}

pub struct Formatter {
    writer: Writer,
    /// Turns the JSON into rows, of each list's kind.
    csv: Option<(CsvWriter, Vec<Rows>)>,
    buffer: Vec<u8>,
    partitions: Vec<Partition>,
}

impl Formatter {
    pub fn new(format: Format, lists: &[ProcessedList], partitions: Vec<Partition>) -> Self {
        let rows = |list: &ProcessedList| {
            if list.engine.rules.updates == Updates::Final { Rows::Updates } else { Rows::Entries }
        };
        let csv = CsvWriter::new(lists.iter().map(|list| (list.is_named, &list.engine, rows(list))));
        let csv = (format == Format::Csv).then(|| (csv, lists.iter().map(rows).collect()));
        Self { writer: Writer::new(format, lists), csv, buffer: Vec::new(), partitions }
    }

    pub fn header(&self) -> Vec<u8> {
        self.csv.as_ref().map_or_else(Vec::new, |(csv, _)| csv.header())
    }

    pub fn end_turn(&mut self) {
        if let Writer::Text(text) = &mut self.writer {
            text.flush(&mut self.buffer);
        }
        self.buffer.push(END_OF_TURN);
    }

    pub fn take_chunk(&mut self) -> Vec<u8> {
        let room = self.buffer.len() + self.buffer.len() / 8;
        std::mem::replace(&mut self.buffer, Vec::with_capacity(room))
    }

    #[inline]
    pub fn format(&mut self, output: &Output<'_>, printed: &mut Printed, send: impl Fn(Vec<u8>)) {
        let Self { writer, csv, buffer: out, partitions, .. } = self;
        let (start, list) = (out.len(), printed.list);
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
        match output {
            Output::Ranking(ranking) => {
                printed.rankings += 1;
                printed.incomplete += u64::from(ranking.incomplete);
                printed.estimated += u64::from(ranking.estimated);
            }
            Output::Dropped(dropped) => printed.dropped[dropped.reason as usize] += dropped.views,
            Output::Update(_) | Output::History(_) => {}
        }
        if self.buffer.len() >= CHUNK_BYTES {
            send(self.take_chunk());
        }
    }
}
