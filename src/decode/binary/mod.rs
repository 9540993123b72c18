//! Avro, Protobuf and registry-framed JSON. A record becomes JSON text, and is then read like any other.

mod avro;
pub mod avro_file;
mod client;
#[cfg(any(test, fuzzing))]
pub mod invariants;
mod json;
mod proto_file;
mod protobuf;
mod registry;
#[cfg(test)]
mod tests;
mod wire;

use std::io::Read;
use std::sync::Arc;

use prost_reflect::MessageDescriptor;

pub use self::avro::Avro;
use self::avro_file::AvroFile;
pub use self::client::Client;
use self::json::Json;
pub use self::proto_file::ProtoFile;
use self::registry::Codec;
pub use self::registry::Registry;
pub use self::wire::SCHEMA_ID_HEADER;
use self::wire::SchemaId;
use super::record::KafkaRecord;
use super::rejection::Rejection;

/// For a topic of which nothing could be read.
const ADVICE: &str = "Tried it as Avro or Protobuf. Set --schema-registry to the registry that its producer uses, \
                      or --schema-file to the very schema that it was written with.";

/// Where the schemas of binary records come from.
#[derive(Clone, Debug)]
pub enum Schemas {
    None,
    /// Records that name no schema, in a frame or a header, are text.
    Registry(Arc<Registry>),
    Avro(Arc<Avro>),
    Protobuf(MessageDescriptor),
}

/// Finds a record's schema, and turns the record into JSON text with it.
pub struct Transcoder {
    schemas: Schemas,
    max_record_bytes: usize,
    pub json: Json,
}

type Transcoded<'a> = Result<&'a [u8], Unread>;

#[derive(Debug)]
pub enum Unread {
    Rejected(Rejection),
    /// The registry cannot tell for now, which says nothing about the record.
    Unavailable(String),
}

impl From<Rejection> for Unread {
    fn from(rejection: Rejection) -> Self {
        Self::Rejected(rejection)
    }
}

impl Transcoder {
    pub fn new(schemas: &Schemas, max_record_bytes: usize) -> Self {
        Self { schemas: schemas.clone(), max_record_bytes, json: Json::new(max_record_bytes) }
    }

    /// The record as text. One that is text already, or empty, comes back as it is.
    #[inline(always)]
    pub fn text<'a>(&'a mut self, record: &'a [u8], kafka: Option<KafkaRecord<'_>>) -> Transcoded<'a> {
        self.json.encoding = None;
        match (&self.schemas, record.first()) {
            _ if record.starts_with(avro_file::MAGIC) => Ok(self.container(record)?),
            (_, None) | (Schemas::None, Some(1..)) => Ok(record),
            _ => self.transcode(record, kafka).map_err(|unread| match unread {
                Unread::Rejected(rejection) => rejection.advising(ADVICE).into(),
                other => other,
            }),
        }
    }

    /// Some producers send a whole container file, schema and all, as one record.
    #[cold]
    fn container(&mut self, file: &[u8]) -> Result<&[u8], Rejection> {
        self.json.write("Avro", |json| {
            let lines = AvroFile::open(file, self.max_record_bytes);
            let read = lines.and_then(|lines| lines.take(json.max_bytes as u64).read_to_end(&mut json.text));
            let detail = "an Avro container that is damaged, or whose codec is not known";
            read.map_err(|_| Rejection::malformed(detail))?;
            json.literal("")
        })
    }

    fn transcode<'a>(&'a mut self, record: &'a [u8], kafka: Option<KafkaRecord<'_>>) -> Transcoded<'a> {
        let json = &mut self.json;
        Ok(match (&self.schemas, wire::unframe(record)) {
            (Schemas::None, Some((_, payload))) if payload.starts_with(b"{") => payload,
            // A crash can leave a run of zeros in a log, and no schema has the ID 0.
            (Schemas::None, Some((1..0x100_0000, _))) => {
                let detail = "looks like Avro or Protobuf; set --schema-registry or --schema-file";
                return Err(Rejection::malformed(detail).into());
            }
            (Schemas::None, _) => record,
            (Schemas::Registry(registry), _) => registered(registry, record, kafka, json)?,
            (Schemas::Avro(avro), framed) => {
                // A bare record may start like a frame, so it is tried whole first.
                let payload = framed.map(|(_, payload)| payload).or(wire::single_object(record));
                let payload = payload.filter(|_| avro.to_json(record, json).is_err());
                avro.to_json(payload.unwrap_or(record), json)?
            }
            // No bare Protobuf record starts with a zero.
            (Schemas::Protobuf(message), Some((_, payload))) => {
                protobuf::to_json(message, wire::message_indexes(payload).ok_or_else(no_message)?.1, json)?
            }
            (Schemas::Protobuf(message), None) => protobuf::to_json(message, record, json)?,
        })
    }
}

/// A header wins over a frame, since a bare record may start like one.
fn registered<'a>(
    registry: &Registry,
    record: &'a [u8],
    kafka: Option<KafkaRecord<'_>>,
    json: &'a mut Json,
) -> Transcoded<'a> {
    let header = kafka.and_then(|kafka| (kafka.schema_id)());
    let no_id = || Rejection::malformed("its header __value_schema_id holds no schema ID");
    let (id, after_id) = match (header, wire::unframe(record)) {
        (Some(header), _) => wire::schema_id(header).ok_or_else(no_id)?,
        (None, Some((id @ 1.., rest))) => (SchemaId::Number(id), rest),
        (None, _) => return Ok(record),
    };
    let codec = registry.codec(kafka.map_or("", |kafka| kafka.topic), id)?;
    let payload = |rest: &[u8]| if header.is_some() { record } else { &record[record.len() - rest.len()..] };
    Ok(match &*codec {
        // An empty payload must not pass for a tombstone.
        Codec::Json if after_id.is_empty() => record,
        Codec::Json => payload(after_id),
        Codec::Avro(avro) => avro.to_json(payload(after_id), json)?,
        Codec::Protobuf(file) => {
            // The message indexes follow the ID, wherever that is.
            let (indexes, rest) = wire::message_indexes(after_id).ok_or_else(no_message)?;
            protobuf::to_json(&file.message_at(&indexes).ok_or_else(no_message)?, payload(rest), json)?
        }
    })
}

fn no_message() -> Rejection {
    Rejection::malformed("its message indexes name no message of its Protobuf schema")
}
