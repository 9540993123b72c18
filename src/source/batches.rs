//! Reads an input, and hands its records out in batches.

use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::net::TcpStream;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::framer::{Extent, Framer, Header};
use super::stream::{self, Stream};
use crate::decode::{Framing, Record, Settings};

/// Small enough to stay in the processor's cache between reading and decoding.
const BATCH_BYTES: usize = 256 << 10;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Location {
    File(PathBuf),
    Stdin,
    /// `HOST:PORT`, to connect to.
    Tcp(String),
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => path.display().fmt(f),
            Self::Stdin => f.write_str("standard input"),
            Self::Tcp(address) => write!(f, "tcp://{address}"),
        }
    }
}

pub struct Source {
    stream: Stream,
    /// `None` until `stream` gives text. Finding its compression and encoding means waiting for input.
    framing: Framing,
    /// Of a regular file, as stored.
    pub size: Option<u64>,
    bytes_read: Arc<AtomicU64>,
    framer: Framer,
    buffer: Vec<u8>,
    filled: usize,
    /// Why no more can be read. It is reported after the records before it.
    end: Option<io::Result<()>>,
}

impl Source {
    /// Does not wait for input.
    pub fn open(location: &Location, settings: &Settings) -> io::Result<Self> {
        Ok(match location {
            Location::File(path) => {
                let file = File::open(path)?;
                let metadata = file.metadata()?;
                Self::new(file, metadata.is_file().then_some(metadata.len()), settings)
            }
            Location::Stdin => Self::new(io::stdin(), None, settings),
            Location::Tcp(address) => Self::new(TcpStream::connect(address)?, None, settings),
        })
    }

    /// Without a size, the input may stall at any byte.
    pub(super) fn new(input: impl Read + Send + 'static, size: Option<u64>, settings: &Settings) -> Self {
        let bytes_read = Arc::default();
        Self {
            stream: Box::new(Counted { input, count: Arc::clone(&bytes_read) }),
            framing: Framing::None,
            size,
            bytes_read,
            framer: Framer::new(settings, size.is_none()),
            buffer: Vec::new(),
            filled: 0,
            end: None,
        }
    }

    /// Waits for at least one record, and returns those that have arrived: none at the end, and after an error.
    /// `spare` is an earlier batch, for its memory.
    pub fn next_batch(&mut self, spare: Option<Batch>) -> io::Result<Batch> {
        if self.framing == Framing::None {
            let stored = std::mem::replace(&mut self.stream, Box::new(io::empty()));
            (self.stream, self.framing) = stream::text(stored, self.framer.max_bytes)?;
        }
        let (mut bytes, mut extents) = spare.map(|it| (it.bytes, it.extents)).unwrap_or_default();
        extents.clear();
        let table = loop {
            // After an error the last line is likely cut short, and could pass for a shorter URL.
            let ended = matches!(self.end, Some(Ok(())));
            let (rest, table) = self.framer.frame(&self.buffer[..self.filled], ended, &mut extents);
            self.filled = rest.len();
            if !extents.is_empty() {
                bytes.resize(bytes.len().max(rest.len()), 0);
                bytes[..rest.len()].copy_from_slice(&self.buffer[rest]);
                std::mem::swap(&mut self.buffer, &mut bytes);
                break table;
            }
            self.buffer.copy_within(rest, 0);
            if let Some(end) = &mut self.end {
                // Another file may be waiting for the descriptor.
                (self.filled, self.stream) = (0, Box::new(io::empty()));
                break std::mem::replace(end, Ok(())).map(|()| table)?;
            }
            self.fill();
        };
        let skipped_lines = std::mem::take(&mut self.framer.skipped_lines);
        let bytes_read = self.bytes_read.load(Ordering::Relaxed);
        Ok(Batch { bytes, extents, table, framing: self.framing, skipped_lines, bytes_read })
    }

    /// Reads once from a live input, and from a file until the buffer is full.
    fn fill(&mut self) {
        self.buffer.resize(self.buffer.len().max(BATCH_BYTES).max(2 * self.filled), 0);
        while self.filled < self.buffer.len() && self.end.is_none() {
            match stream::read(&mut self.stream, &mut self.buffer[self.filled..]) {
                Ok(0) => self.end = Some(Ok(())),
                Ok(count) => self.filled += count,
                Err(error) => self.end = Some(Err(error)),
            }
            if self.size.is_none() {
                break;
            }
        }
    }
}

struct Counted<R> {
    input: R,
    count: Arc<AtomicU64>,
}

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.input.read(buffer).inspect(|&count| _ = self.count.fetch_add(count as u64, Ordering::Relaxed))
    }
}

/// Consecutive records, which any thread can decode.
pub struct Batch {
    bytes: Vec<u8>,
    extents: Vec<Extent>,
    table: Header,
    framing: Framing,
    /// Titles, headers and comments since the last batch. They are not records, and neither are blank lines.
    pub skipped_lines: u64,
    /// How much of the source's `size` has been read.
    pub bytes_read: u64,
}

impl Batch {
    pub fn is_end(&self) -> bool {
        self.extents.is_empty()
    }

    pub fn records(&self) -> impl ExactSizeIterator<Item = Record<'_>> {
        (0..self.extents.len()).map(|index| self.record(index))
    }

    pub fn record(&self, index: usize) -> Record<'_> {
        let Extent { line, start, end, size } = self.extents[index];
        let bytes = &self.bytes[start as usize..end as usize];
        Record { offset: line, bytes, size, table: self.table.as_deref(), framing: self.framing }
    }
}
