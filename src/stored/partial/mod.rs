//! Partials, as they travel from counters to rankers.

mod earlier;
#[cfg(test)]
mod tests;
mod v3;

use super::checkpoint::{RankerCheckpoint, id_of};
use super::envelope::{Format, Unreadable};
use crate::engine::Partial;

const V1: Format = Format { kind: b'P', version: 1 };
const V2: Format = Format { kind: b'P', version: 2 };
const V3: Format = Format { kind: b'P', version: 3 };

pub fn write(partial: &Partial, out: &mut Vec<u8>) {
    V3.write(&v3::Partial::of(partial), out);
}

pub fn to_bytes(partial: &Partial) -> Vec<u8> {
    V3.to_bytes(&v3::Partial::of(partial))
}

pub fn read(bytes: &[u8]) -> Result<Partial, Unreadable> {
    let partial = match bytes {
        _ if V1.starts(bytes) => V1.read::<earlier::V1<'_>>(bytes)?.into_v2().into_engine(),
        _ if V2.starts(bytes) => V2.read::<earlier::V2<'_>>(bytes)?.into_engine(),
        _ => V3.read::<v3::Partial<'_>>(bytes)?.into_engine(),
    };
    partial.filter(Partial::is_sound).ok_or(Unreadable::Damaged)
}

/// A record of the log of the list that has this checkpoint.
pub fn read_of(list: &RankerCheckpoint, bytes: &[u8]) -> Result<Partial, Unreadable> {
    let mut partial = read(bytes)?;
    // Version 1 knew one topic, and had its name in the identity.
    if let Some(topic) = list.origin.v1_input.as_ref().filter(|_| V1.starts(bytes)) {
        let header = &mut partial.header;
        if header.identity == id_of(&format!("--input-topic {topic} {}", list.settings)) {
            header.identity = id_of(&list.settings);
        }
        header.topic.clone_from(topic);
    }
    Ok(partial)
}
