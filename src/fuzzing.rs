//! Entry points for the targets in `fuzz/`.

use crate::engine::{Shape, Span, Windows};
use crate::stored::snapshot;
use crate::{decode, source};

/// Every text format, the page rules, and the settings that have a syntax of their own.
pub fn records(data: &[u8]) {
    if let Some((&choice, text)) = data.split_last() {
        decode::invariants::check(choice, text);
        crate::view::invariants::check(choice, text);
    }
}

/// Compression, encodings, lines, headers and JSON arrays.
pub fn framing(data: &[u8]) {
    if let Some((&choice, input)) = data.split_last() {
        source::invariants::check(choice, input);
    }
}

/// Registry framing, Avro and Protobuf.
pub fn binary(data: &[u8]) {
    decode::binary::invariants::check(data);
}

/// Partials and snapshots. They get a valid checksum, which a fuzzer would never find.
pub fn stored(data: &[u8]) {
    let bytes = [data, &crc32fast::hash(data).to_le_bytes()].concat();
    if let Ok(partial) = crate::stored::partial::read(&bytes) {
        let written = crate::stored::partial::to_bytes(&partial);
        assert_eq!(crate::stored::partial::read(&written), Ok(partial));
    }
    let windows = Windows::Sliding { length: Span::seconds(60), slide: Span::seconds(5) };
    let shape = Shape { windows, group_by: None, visitor_field: None, key: None, sum_field: None };
    if let Ok(mut ranker) = snapshot::from_bytes(&shape, &bytes) {
        assert!(snapshot::from_bytes(&shape, &snapshot::to_bytes(&mut ranker)).is_ok());
    }
}
