//! Avro records, read by the schema that wrote them.
//!
//! `apache-avro` parses schemas. Its reader is not used, because it allocates whatever length a
//! record claims and recurses as deep as a record says.

use std::collections::HashMap;

use apache_avro::Schema;
use apache_avro::schema::{DecimalSchema, InnerDecimalSchema, Name, RecordSchema, UuidSchema};

use super::avro_schema;
use super::json::Json;
use super::wire::zigzag;
use crate::decode::rejection::Rejection;

#[derive(Debug)]
pub struct Avro {
    root: Schema,
    named: HashMap<Name, Schema>,
}

impl Avro {
    pub fn parse(schema: &str, references: &[&str]) -> Result<Self, String> {
        let (root, references) = avro_schema::parse(schema, references)?;
        let mut named = HashMap::new();
        references.iter().chain([&root]).for_each(|schema| collect_named(schema, &mut named));
        Ok(Self { root, named })
    }

    pub fn to_json<'j>(&self, mut datum: &[u8], json: &'j mut Json) -> Result<&'j [u8], Rejection> {
        json.start("Avro");
        self.write_next(&mut datum, json)?;
        if datum.is_empty() { Ok(json.text()) } else { Err(misfit()) }
    }

    /// Takes one record off the front of `bytes`.
    pub fn write_next(&self, bytes: &mut &[u8], json: &mut Json) -> Result<(), Rejection> {
        self.value(&self.root, bytes, json)
    }

    fn value(&self, schema: &Schema, bytes: &mut &[u8], json: &mut Json) -> Result<(), Rejection> {
        let mut time = |per_second: i64, is_local| {
            let ticks = long(bytes)?;
            let nanos = ticks.rem_euclid(per_second) * (1_000_000_000 / per_second);
            json.time(ticks.div_euclid(per_second), nanos as u32, is_local);
            Ok(())
        };
        match schema {
            Schema::TimestampMillis => time(1000, false)?,
            Schema::TimestampMicros => time(1_000_000, false)?,
            Schema::TimestampNanos => time(1_000_000_000, false)?,
            Schema::LocalTimestampMillis => time(1000, true)?,
            Schema::LocalTimestampMicros => time(1_000_000, true)?,
            Schema::LocalTimestampNanos => time(1_000_000_000, true)?,
            Schema::Null => json.literal("null"),
            Schema::Boolean => json.literal(pick(&[false, true], i64::from(array::<1>(bytes)?[0]))?),
            Schema::Int | Schema::Long | Schema::Date | Schema::TimeMillis | Schema::TimeMicros => {
                json.literal(long(bytes)?);
            }
            Schema::Float => json.float(f32::from_le_bytes(array(bytes)?).into()),
            Schema::Double => json.float(f64::from_le_bytes(array(bytes)?)),
            Schema::Fixed(fixed)
            | Schema::Duration(fixed)
            | Schema::Uuid(UuidSchema::Fixed(fixed))
            | Schema::Decimal(DecimalSchema { inner: InnerDecimalSchema::Fixed(fixed), .. }) => {
                json.string(bytes.split_off(..fixed.size).ok_or_else(misfit)?);
            }
            Schema::String | Schema::Bytes | Schema::BigDecimal | Schema::Uuid(_) | Schema::Decimal(_) => {
                json.string(sized(bytes)?);
            }
            Schema::Enum(choices) => json.string(pick(&choices.symbols, long(bytes)?)?.as_bytes()),
            Schema::Union(union) => self.value(pick(union.variants(), long(bytes)?)?, bytes, json)?,
            Schema::Ref { name } => self.value(self.named.get(name).ok_or_else(misfit)?, bytes, json)?,
            Schema::Record(record) => json.nest(b"{}", |json| self.fields(record, bytes, json))?,
            Schema::Array(array) => {
                json.nest(b"[]", |json| each_item(bytes, |bytes| self.value(&array.items, bytes, json)))?;
            }
            Schema::Map(map) => json.nest(b"{}", |json| {
                each_item(bytes, |bytes| {
                    json.key(sized(bytes)?);
                    self.value(&map.types, bytes, json)
                })
            })?,
        }
        json.check_size()
    }

    fn fields(&self, record: &RecordSchema, bytes: &mut &[u8], json: &mut Json) -> Result<(), Rejection> {
        for field in &record.fields {
            json.key(field.name.as_bytes());
            let start = json.position();
            self.value(&field.schema, bytes, json)?;
            let value = start..json.position();
            // A renamed field is still found under the name that the settings know.
            for alias in &field.aliases {
                json.key(alias.as_bytes());
                json.repeat(value.clone());
                json.check_size()?;
            }
        }
        Ok(())
    }
}

fn collect_named(schema: &Schema, named: &mut HashMap<Name, Schema>) {
    match schema {
        Schema::Ref { .. } => return,
        Schema::Record(record) => record.fields.iter().for_each(|field| collect_named(&field.schema, named)),
        Schema::Union(union) => union.variants().iter().for_each(|variant| collect_named(variant, named)),
        Schema::Array(array) => collect_named(&array.items, named),
        Schema::Map(map) => collect_named(&map.types, named),
        _ => {}
    }
    named.extend(schema.name().map(|name| (name.clone(), schema.clone())));
}

/// Arrays and maps come in blocks. A negative count is followed by the block's size in bytes.
fn each_item(
    bytes: &mut &[u8],
    mut read: impl FnMut(&mut &[u8]) -> Result<(), Rejection>,
) -> Result<(), Rejection> {
    loop {
        let count = long(bytes)?;
        match count {
            0 => return Ok(()),
            ..0 => drop(long(bytes)?),
            _ => {}
        }
        (0..count.unsigned_abs()).try_for_each(|_| read(bytes))?;
    }
}

fn long(bytes: &mut &[u8]) -> Result<i64, Rejection> {
    zigzag(bytes).ok_or_else(misfit)
}

fn sized<'a>(bytes: &mut &'a [u8]) -> Result<&'a [u8], Rejection> {
    usize::try_from(long(bytes)?).ok().and_then(|size| bytes.split_off(..size)).ok_or_else(misfit)
}

fn array<const N: usize>(bytes: &mut &[u8]) -> Result<[u8; N], Rejection> {
    bytes.split_off(..N).and_then(|taken| taken.try_into().ok()).ok_or_else(misfit)
}

fn pick<T>(choices: &[T], index: i64) -> Result<&T, Rejection> {
    usize::try_from(index).ok().and_then(|index| choices.get(index)).ok_or_else(misfit)
}

fn misfit() -> Rejection {
    Rejection::malformed("does not fit its Avro schema")
}
