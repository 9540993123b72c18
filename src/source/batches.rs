//! Reads an input, and hands its records out in batches.

use std::fs::File;
use std::io::{self, Read};
use std::net::TcpStream;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};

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

pub struct Source {
    stream: Stream,
    /// `None` until `stream` gives text. Finding its compression and encoding means waiting for input.
    framing: Framing,
    size: Option<u64>,
    bytes_read: Arc<AtomicU64>,
    framer: Framer,
    buffer: Vec<u8>,
    filled: usize,
    /// Why no more can be read. It is reported after the records before it.
    end: Option<io::Result<()>>,
    /// Batches give their buffers back.
    spare: (Sender<Vec<u8>>, Receiver<Vec<u8>>),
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
            spare: mpsc::channel(),
        }
    }

    /// Waits for at least one record, and returns those that have arrived. `None` is the end of the input.
    pub fn next_batch(&mut self) -> io::Result<Option<Batch>> {
        if self.framing == Framing::None {
            let stored = std::mem::replace(&mut self.stream, Box::new(io::empty()));
            (self.stream, self.framing) = stream::text(stored, self.framer.max_bytes)?;
        }
        loop {
            let mut extents = Vec::with_capacity(self.filled.min(BATCH_BYTES) / 64);
            // After an error the last line is likely cut short, and could pass for a shorter URL.
            let ended = matches!(self.end, Some(Ok(())));
            let (rest, table) = self.framer.frame(&self.buffer[..self.filled], ended, &mut extents);
            self.filled = rest.len();
            if !extents.is_empty() {
                let mut next = self.spare.1.try_recv().unwrap_or_default();
                next.resize(next.len().max(rest.len()), 0);
                next[..rest.len()].copy_from_slice(&self.buffer[rest]);
                let (bytes, spare) = (std::mem::replace(&mut self.buffer, next), self.spare.0.clone());
                return Ok(Some(Batch { bytes, extents, table, framing: self.framing, spare }));
            }
            self.buffer.copy_within(rest, 0);
            if let Some(end) = &mut self.end {
                self.filled = 0;
                return std::mem::replace(end, Ok(())).map(|()| None);
            }
            self.fill();
        }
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

    /// The size of a regular file, as stored.
    pub fn size(&self) -> Option<u64> {
        self.size
    }

    /// How much of `size` has been read.
    pub fn bytes_read(&self) -> u64 {
        self.bytes_read.load(Ordering::Relaxed)
    }

    /// Titles, headers and comments so far. They are not records, and neither are blank lines.
    pub fn skipped_lines(&self) -> u64 {
        self.framer.skipped_lines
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
    spare: Sender<Vec<u8>>,
}

impl Batch {
    pub fn records(&self) -> impl ExactSizeIterator<Item = Record<'_>> {
        (0..self.extents.len()).map(|index| self.record(index))
    }

    pub fn record(&self, index: usize) -> Record<'_> {
        let Extent { line, start, end, size } = self.extents[index];
        let bytes = &self.bytes[start as usize..end as usize];
        Record { line, bytes, size, table: self.table.as_deref(), framing: self.framing }
    }
}

impl Drop for Batch {
    fn drop(&mut self) {
        // The source may be gone.
        let _ = self.spare.send(std::mem::take(&mut self.bytes));
    }
}
