//! An Avro container file, read as one line of JSON for each of its records.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use super::avro::Avro;
use super::json::Json;
use super::wire::{each_item, zigzag};

pub const MAGIC: &[u8] = b"Obj\x01";
/// Before and after decompression. Writers aim at blocks of 64 kB to a few MB.
const MAX_BLOCK_BYTES: usize = 32 << 20;

pub struct AvroFile<R> {
    input: BufReader<R>,
    schema: Avro,
    codec: Vec<u8>,
    /// It follows every block.
    marker: Vec<u8>,
    json: Json,
    block: Cursor<Vec<u8>>,
    /// How many of the block's records are left.
    unread: i64,
    line: Cursor<Vec<u8>>,
}

impl<R: Read> AvroFile<R> {
    pub fn open(input: R, max_record_bytes: usize) -> io::Result<Self> {
        let (mut input, mut schema, mut codec) = (BufReader::new(input), Vec::new(), b"null".to_vec());
        bytes(&mut input, MAGIC.len())?;
        each_item(&mut input, long, |input| {
            match (sized(input)?.as_slice(), sized(input)?) {
                (b"avro.schema", value) => schema = value,
                (b"avro.codec", value) => codec = value,
                _ => {}
            }
            Ok(())
        })?;
        let schema = Avro::parse(&String::from_utf8_lossy(&schema), &[]);
        let schema = schema.map_err(|error| damaged(&format!("its schema is not valid: {error}")))?;
        let (marker, json) = (bytes(&mut input, 16)?, Json::new(max_record_bytes));
        let (block, unread, line) = Default::default();
        Ok(Self { input, schema, codec, marker, json, block, unread, line })
    }

    fn next_block(&mut self) -> io::Result<()> {
        let (count, stored, mut block) = (long(&mut self.input)?, sized(&mut self.input)?, Vec::new());
        check(bytes(&mut self.input, 16)? == self.marker, "a block does not end with the file's marker")?;
        let unpacked: &mut dyn Read = match self.codec.as_slice() {
            b"null" => &mut &stored[..],
            b"deflate" => &mut flate2::read::DeflateDecoder::new(&stored[..]),
            b"zstandard" => &mut zstd::Decoder::new(&stored[..])?,
            b"snappy" => &mut Cursor::new(unsnap(&stored)?),
            _ => return Err(damaged("its codec is not null, deflate, snappy or zstandard")),
        };
        check_size(unpacked.take(MAX_BLOCK_BYTES as u64 + 1).read_to_end(&mut block)?)?;
        // Records without any bytes could go on for ever.
        check((0..=block.len() as i64).contains(&count), "a block has more records than bytes")?;
        (self.block, self.unread) = (Cursor::new(block), count);
        Ok(())
    }
}

impl<R: Read> Read for AvroFile<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.line.fill_buf()?.is_empty() {
            let mut rest = self.block.fill_buf()?;
            if self.unread > 0 {
                let (length, text) = (rest.len(), self.schema.next_json(&mut rest, &mut self.json));
                let text = text.map_err(|rejection| damaged(&format!("a record: {}", rejection.detail)))?;
                let used = length - rest.len();
                self.block.consume(used);
                (self.line, self.unread) = (Cursor::new([text, b"\n"].concat()), self.unread - 1);
                continue;
            }
            check(rest.is_empty(), "a block is longer than its records")?;
            if self.input.fill_buf()?.is_empty() {
                break;
            }
            self.next_block()?;
        }
        self.line.read(buffer)
    }
}

/// A checksum of the text follows the compressed bytes.
fn unsnap(stored: &[u8]) -> io::Result<Vec<u8>> {
    let (compressed, checksum) = stored.split_last_chunk().ok_or_else(|| damaged("a block is too short"))?;
    check_size(snap::raw::decompress_len(compressed)?)?;
    let block = snap::raw::Decoder::new().decompress_vec(compressed)?;
    check(crc32fast::hash(&block).to_be_bytes() == *checksum, "a block has a wrong checksum").map(|()| block)
}

fn long(input: &mut impl Read) -> io::Result<i64> {
    let mut digits = Vec::new();
    while digits.len() < 10 && digits.last().is_none_or(|&digit| digit >= 0x80) {
        digits.extend(bytes(input, 1)?);
    }
    zigzag(&mut &digits[..]).ok_or_else(|| damaged("a number is too long"))
}

fn sized(input: &mut impl Read) -> io::Result<Vec<u8>> {
    let length = usize::try_from(long(input)?).map_err(|_| damaged("a length is negative"))?;
    check_size(length).and_then(|()| bytes(input, length))
}

fn bytes(input: &mut impl Read, length: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    check(input.take(length as u64).read_to_end(&mut bytes)? == length, "it is cut short").map(|()| bytes)
}

fn check_size(length: usize) -> io::Result<()> {
    check(length <= MAX_BLOCK_BYTES, &format!("a block is over {} MiB", MAX_BLOCK_BYTES >> 20))
}

fn check(holds: bool, problem: &str) -> io::Result<()> {
    if holds { Ok(()) } else { Err(damaged(problem)) }
}

fn damaged(problem: &str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, format!("the Avro file cannot be read: {problem}"))
}
