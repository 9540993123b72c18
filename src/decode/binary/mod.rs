//! Avro, Protobuf and registry-framed JSON. A record becomes JSON text, and is then read like any other.

mod avro;
mod avro_schema;
mod client;
#[cfg(any(test, fuzzing))]
mod fuzzing;
mod json;
mod proto_file;
mod protobuf;
mod registry;
#[cfg(test)]
mod tests;
mod transcoder;
mod wire;

pub use self::avro::Avro;
pub use self::client::Client;
#[cfg(fuzzing)]
pub use self::fuzzing::fuzz;
pub use self::json::Json;
pub use self::proto_file::ProtoFile;
pub use self::registry::{Registry, Unread};
pub use self::transcoder::{KafkaRecord, Schemas, Transcoder};
pub use self::wire::SCHEMA_ID_HEADER;
