//! Undoes compression, UTF-16 and Avro's containers, which are told by a stream's first bytes.

use std::io::{self, Cursor, Read};

use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

use crate::decode::Framing;
use crate::decode::binary::avro_file::{self, AvroFile};

pub type Stream = Box<dyn Read + Send>;

/// A zstd stream may ask for 128 MiB of history, which is what `zstd --long` uses.
const MAX_ZSTD_WINDOW_LOG: u32 = 27;
const LONGEST_SIGNATURE: usize = 6;

/// The text of `stream`, without a byte order mark.
pub fn text(stream: Stream, max_record_bytes: usize) -> io::Result<(Stream, Framing)> {
    let (start, stream) = peek(stream)?;
    let (start, stream) = match start[..] {
        [0x1f, 0x8b, ..] => peek(Box::new(Named("gzip", MultiGzDecoder::new(stream))))?,
        // The second is a skippable frame, with which parallel compressors start.
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
            let mut decoder = zstd::Decoder::new(stream)?;
            decoder.window_log_max(MAX_ZSTD_WINDOW_LOG)?;
            peek(Box::new(Named("zstd", decoder)))?
        }
        _ => (start, stream),
    };
    refuse_unsupported(&start).map_err(|problem| io::Error::new(io::ErrorKind::InvalidData, problem))?;
    if start.starts_with(avro_file::MAGIC) {
        return Ok((Box::new(AvroFile::open(stream, max_record_bytes)?), Framing::AvroFile));
    }
    // The decoder would wait for three bytes, which a typed line may not have.
    if Encoding::for_bom(&start).is_none() {
        return Ok((stream, Framing::Text));
    }
    let decoder = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(stream);
    Ok((Box::new(decoder), Framing::Text))
}

fn refuse_unsupported(start: &[u8]) -> Result<(), &'static str> {
    Err(match start {
        [0xfd, b'7', b'z', b'X', b'Z', ..] => "this is an xz file; pipe it through xzcat",
        [b'B', b'Z', b'h', b'1'..=b'9', b'1', b'A', ..] => "this is a bzip2 file; pipe it through bzcat",
        [0x1f, 0x8b, ..] | [0x28, 0xb5, 0x2f, 0xfd, ..] => "this file is compressed twice; unpack it once",
        [b'P', b'K', 3, 4, ..] => "this is a zip archive or a workbook; unpack it, or save it as CSV",
        [b'P', b'A', b'R', b'1', 0x15, ..] => "this is a Parquet file; export it as CSV or JSON",
        [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] => "this is UTF-32 text; save it as UTF-8",
        _ => return Ok(()),
    })
}

/// The first bytes, and the whole stream. It does not wait past a line's end, since someone may be typing.
fn peek(mut stream: Stream) -> io::Result<(Vec<u8>, Stream)> {
    let (mut bytes, mut filled, mut ended) = (vec![0; 1 << 16], 0, false);
    while filled < LONGEST_SIGNATURE && !bytes[..filled].contains(&b'\n') && !ended {
        let count = read(&mut stream, &mut bytes[filled..])?;
        (filled, ended) = (filled + count, count == 0);
    }
    bytes.truncate(filled);
    let start = bytes[..filled.min(LONGEST_SIGNATURE)].to_vec();
    // A terminal can be read again after its end, which would take a second Ctrl-D.
    let rest = if ended { Box::new(io::empty()) } else { stream };
    Ok((start, Box::new(Cursor::new(bytes).chain(rest))))
}

pub fn read(stream: &mut Stream, buffer: &mut [u8]) -> io::Result<usize> {
    loop {
        match stream.read(buffer) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            result => return result,
        }
    }
}

/// Says which decompressor an error came from.
struct Named<R>(&'static str, R);

impl<R: Read> Read for Named<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let problem = |error| format!("the {} data is cut short or cannot be read: {error}", self.0);
        self.1.read(buffer).map_err(|error| io::Error::new(error.kind(), problem(error)))
    }
}
