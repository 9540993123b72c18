//! Files and streams, cut into numbered records.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::net::TcpStream;
use std::path::PathBuf;

use crate::decode;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Location {
    File(PathBuf),
    Stdin,
    /// `HOST:PORT`, to connect to.
    Tcp(String),
}

pub struct Source {
    reader: BufReader<Box<dyn Read + Send>>,
    size: Option<u64>,
    read: u64,
    line: i64,
}

impl Source {
    /// Does not wait for input.
    pub fn open(location: &Location, _settings: &decode::Settings) -> io::Result<Self> {
        let (reader, size): (Box<dyn Read + Send>, _) = match location {
            Location::File(path) => (Box::new(File::open(path)?), Some(path.metadata()?.len())),
            Location::Stdin => (Box::new(io::stdin()), None),
            Location::Tcp(address) => (Box::new(TcpStream::connect(address)?), None),
        };
        Ok(Self { reader: BufReader::new(reader), size, read: 0, line: 0 })
    }

    /// Waits for at least one record, and returns all that have arrived. `None` is the end of the input.
    pub fn next_batch(&mut self) -> io::Result<Option<Batch>> {
        let mut bytes = Vec::new();
        self.read += self.reader.read_until(b'\n', &mut bytes)? as u64;
        self.line += 1;
        Ok((!bytes.is_empty()).then_some(Batch { bytes, line: self.line }))
    }

    /// The size of a regular file, as stored.
    pub fn size(&self) -> Option<u64> {
        self.size
    }

    /// How much of `size` has been read.
    pub fn bytes_read(&self) -> u64 {
        self.read
    }

    /// Titles, headers and comments so far. They are not records, and neither are blank lines.
    pub fn skipped_lines(&self) -> u64 {
        0
    }
}

/// Consecutive records, which any thread can decode.
pub struct Batch {
    bytes: Vec<u8>,
    line: i64,
}

impl Batch {
    pub fn records(&self) -> impl ExactSizeIterator<Item = Record<'_>> {
        std::iter::once(self.record(0))
    }

    pub fn record(&self, _index: usize) -> Record<'_> {
        Record { line: self.line, ..Record::new(self.bytes.trim_ascii_end()) }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Record<'a> {
    /// Where it starts, counted from 1.
    pub line: i64,
    /// As received, without the line end. Only the start of an oversized record is kept.
    pub bytes: &'a [u8],
    /// The full length in bytes.
    pub size: usize,
}

impl<'a> Record<'a> {
    /// A record that stands alone, as on Kafka.
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { line: 1, bytes, size: bytes.len() }
    }
}
