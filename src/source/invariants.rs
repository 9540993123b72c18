//! What must hold for any input at all. Property tests and fuzzing both check it.

use std::io::{self, Cursor, Read};

use super::batches::Source;
use crate::decode::{Decoder, Settings};

/// Gives out a few bytes at a time, as a slow socket would.
struct Trickle(Cursor<Vec<u8>>, u64);

impl Read for Trickle {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        (&mut self.0).take(self.1).read(buffer)
    }
}

/// Each record's line and bytes, up to the end or an error. Without a `step` the input is a file.
pub fn records(input: &[u8], step: Option<u64>, max_record_bytes: usize) -> Vec<(i64, Vec<u8>)> {
    let settings = Settings { max_record_bytes, ..Settings::default() };
    let trickle = Trickle(Cursor::new(input.to_vec()), step.unwrap_or(u64::MAX));
    let mut source = Source::new(trickle, step.is_none().then_some(input.len() as u64), &settings);
    let (mut decoder, mut records) = (Decoder::new(&settings), Vec::new());
    while let Ok(batch) = source.next_batch(None)
        && !batch.is_end()
        && records.len() < 10_000
    {
        for record in batch.records().take(10_000) {
            assert_eq!(record.bytes.len(), record.size.min(max_record_bytes));
            decoder.read(&record, None, |_| {}).expect("no registry is set");
            records.push((record.offset, record.bytes.to_vec()));
        }
    }
    records
}

/// `choice` picks the size of the reads and the limit.
pub fn check(choice: u8, input: &[u8]) {
    let step = Some(u64::from(choice >> 1)).filter(|&step| step % 4 != 0);
    let records = records(input, step, if choice & 1 == 0 { 64 } else { 4096 });
    assert!(records.is_sorted_by_key(|&(line, _)| line));

    let is_plain_text = input.iter().all(|byte| matches!(byte, b' '..=b'~' | b'\t' | b'\n'));
    if is_plain_text {
        let lines: Vec<_> = input.split(|&byte| byte == b'\n').collect();
        for (line, bytes) in &records {
            let start = bytes.split(|&byte| byte == b'\n').next().unwrap_or_default();
            assert!(memchr::memmem::find(lines[*line as usize - 1], start).is_some(), "not in line {line}");
        }
    }
}
