//! An Avro container file, read as one line of JSON for each of its records.

use std::io::{self, BufRead, BufReader, Read};

use super::binary::{Avro, Json};

const MAGIC: &[u8; 4] = b"Obj\x01";
/// Before and after decompression. Writers aim at blocks of 64 kB to a few MB.
const MAX_BLOCK_BYTES: usize = 32 << 20;

#[inline]
pub fn starts(bytes: &[u8]) -> bool {
    bytes.starts_with(MAGIC)
}

pub fn open<R: Read>(input: R, max_record_bytes: usize) -> io::Result<impl Read + use<R>> {
    let mut input = BufReader::new(input);
    bytes(&mut input, MAGIC.len())?;
    let (mut schema, mut codec) = (Vec::new(), b"null".to_vec());
    while let count @ (..=-1 | 1..) = long(&mut input)? {
        // A negative count is followed by the size in bytes.
        if count < 0 {
            long(&mut input)?;
        }
        for _ in 0..count.unsigned_abs() {
            match (sized(&mut input)?.as_slice(), sized(&mut input)?) {
                (b"avro.schema", value) => schema = value,
                (b"avro.codec", value) => codec = value,
                _ => {}
            }
        }
    }
    let schema = Avro::parse(&String::from_utf8_lossy(&schema), &[]);
    let schema = schema.map_err(|error| damaged(&format!("its schema is not valid: {error}")))?;
    let marker = bytes(&mut input, 16)?;
    let (block, line) = Default::default();
    Ok(JsonLines {
        input,
        schema,
        codec,
        marker,
        json: Json::new(max_record_bytes),
        block,
        at: 0,
        unread: 0,
        line,
    })
}

struct JsonLines<R> {
    input: BufReader<R>,
    schema: Avro,
    codec: Vec<u8>,
    /// It follows every block.
    marker: Vec<u8>,
    json: Json,
    block: Vec<u8>,
    /// Where the block's next record starts, and how many are left.
    at: usize,
    unread: usize,
    line: io::Cursor<Vec<u8>>,
}

impl<R: Read> JsonLines<R> {
    fn next_block(&mut self) -> io::Result<()> {
        let (count, stored) = (long(&mut self.input)?, sized(&mut self.input)?);
        if bytes(&mut self.input, 16)? != self.marker {
            return Err(damaged("a block does not end with the file's marker"));
        }
        let unpack = |reader: &mut dyn Read| {
            let mut block = Vec::new();
            reader.take(MAX_BLOCK_BYTES as u64 + 1).read_to_end(&mut block).map(|_| block)
        };
        self.block = match self.codec.as_slice() {
            b"null" => stored,
            b"deflate" => unpack(&mut flate2::read::DeflateDecoder::new(&stored[..]))?,
            b"zstandard" => unpack(&mut zstd::Decoder::new(&stored[..])?)?,
            b"snappy" => unsnap(&stored)?,
            _ => return Err(damaged("its codec is not null, deflate, snappy or zstandard")),
        };
        check_size(self.block.len())?;
        // Records without any bytes could go on for ever.
        let count = usize::try_from(count).ok().filter(|&count| count <= self.block.len());
        (self.at, self.unread) = (0, count.ok_or_else(|| damaged("a block has more records than bytes"))?);
        Ok(())
    }
}

impl<R: Read> Read for JsonLines<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.line.fill_buf()?.is_empty() {
            if self.unread > 0 {
                let mut rest = &self.block[self.at..];
                self.json.start("Avro");
                let written = self.schema.write_next(&mut rest, &mut self.json);
                written.map_err(|rejection| damaged(&format!("a record: {}", rejection.detail)))?;
                (self.at, self.unread) = (self.block.len() - rest.len(), self.unread - 1);
                self.line = io::Cursor::new([self.json.text(), b"\n"].concat());
            } else if self.at < self.block.len() {
                return Err(damaged("a block is longer than its records"));
            } else if self.input.fill_buf()?.is_empty() {
                break;
            } else {
                self.next_block()?;
            }
        }
        self.line.read(buffer)
    }
}

/// A checksum of the text follows the compressed bytes.
fn unsnap(stored: &[u8]) -> io::Result<Vec<u8>> {
    let (compressed, checksum) = stored.split_last_chunk().ok_or_else(|| damaged("a block is too short"))?;
    check_size(snap::raw::decompress_len(compressed)?)?;
    let block = snap::raw::Decoder::new().decompress_vec(compressed)?;
    let is_intact = crc32fast::hash(&block) == u32::from_be_bytes(*checksum);
    if is_intact { Ok(block) } else { Err(damaged("a block has a wrong checksum")) }
}

/// A variable-length integer whose lowest bit is its sign.
fn long(input: &mut impl Read) -> io::Result<i64> {
    let mut value = 0u64;
    for shift in (0..u64::BITS).step_by(7) {
        let byte = bytes(input, 1)?[0];
        value |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Ok((value >> 1) as i64 ^ -((value & 1) as i64));
        }
    }
    Err(damaged("a number is too long"))
}

fn sized(input: &mut impl Read) -> io::Result<Vec<u8>> {
    let length = usize::try_from(long(input)?).map_err(|_| damaged("a length is negative"))?;
    check_size(length)?;
    bytes(input, length)
}

fn bytes(input: &mut impl Read, length: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    input.take(length as u64).read_to_end(&mut bytes)?;
    if bytes.len() == length { Ok(bytes) } else { Err(damaged("it is cut short")) }
}

fn check_size(length: usize) -> io::Result<()> {
    let problem = || damaged(&format!("a block is over {} MiB", MAX_BLOCK_BYTES >> 20));
    if length <= MAX_BLOCK_BYTES { Ok(()) } else { Err(problem()) }
}

fn damaged(problem: &str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, format!("the Avro file cannot be read: {problem}"))
}
