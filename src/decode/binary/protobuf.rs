//! Protobuf records. Fields keep the names that the schema gives them, and unset ones are left out.

use std::collections::BTreeMap;

use prost_reflect::{DynamicMessage, Kind, MapKey, MessageDescriptor, ReflectMessage, Value};

use super::json::{Json, Written};
use crate::decode::rejection::Rejection;

pub fn to_json<'j>(of: &MessageDescriptor, bytes: &[u8], json: &'j mut Json) -> Result<&'j [u8], Rejection> {
    let message = DynamicMessage::decode(of.clone(), bytes);
    let message = message.map_err(|_| Rejection::malformed("does not fit its Protobuf schema"))?;
    json.write("Protobuf", |json| write_message(&message, json))
}

fn write_message(message: &DynamicMessage, json: &mut Json) -> Written {
    let (descriptor, mut fields) = (message.descriptor(), message.fields());
    match descriptor.full_name().strip_prefix("google.protobuf.") {
        Some("Timestamp") => {
            let seconds = message.get_field_by_number(1).and_then(|seconds| seconds.as_i64());
            let nanos = message.get_field_by_number(2).and_then(|nanos| nanos.as_i32());
            json.time(seconds.unwrap_or(0), nanos.unwrap_or(0) as u32, false)
        }
        // Wrappers such as `BoolValue` stand for their one field, even at its default.
        Some(name) if name == "Struct" || name.ends_with("Value") => {
            let field = fields.next().map(|(set, _)| set).or(descriptor.get_field(1));
            match field.filter(|field| field.name() != "null_value") {
                Some(field) => write_value(&message.get_field(&field), &field.kind(), json),
                None => json.literal("null"),
            }
        }
        _ => json.nest(b"{}", |json| {
            fields.try_for_each(|(it, value)| write_value(value, &it.kind(), json.key(it.name().as_bytes())))
        }),
    }
}

fn write_value(value: &Value, kind: &Kind, json: &mut Json) -> Written {
    match value {
        Value::Bool(value) => json.literal(value),
        Value::I32(number) => json.literal(number),
        Value::I64(number) => json.literal(number),
        Value::U32(number) => json.literal(number),
        Value::U64(number) => json.literal(number),
        Value::F32(number) => json.float(*number),
        Value::F64(number) => json.float(*number),
        Value::String(text) => json.string(text.as_bytes()),
        Value::Bytes(bytes) => json.string(bytes),
        Value::EnumNumber(number) => match kind.as_enum().and_then(|choices| choices.get_value(*number)) {
            Some(choice) => json.string(choice.name().as_bytes()),
            None => json.literal(number),
        },
        Value::Message(message) => write_message(message, json),
        Value::List(all) => {
            json.nest(b"[]", |json| all.iter().try_for_each(|it| write_value(it, kind, json)))
        }
        Value::Map(entries) => {
            let kind = kind.as_message().map_or(Kind::Bytes, |entry| entry.map_entry_value_field().kind());
            // Sorted, since which field is detected must not depend on hash order.
            let mut sorted = BTreeMap::from_iter(entries).into_iter().map(|(key, it)| (key_text(key), it));
            json.nest(b"{}", |json| {
                sorted.try_for_each(|(key, value)| write_value(value, &kind, json.key(key.as_bytes())))
            })
        }
    }
}

fn key_text(key: &MapKey) -> String {
    match key {
        MapKey::Bool(key) => key.to_string(),
        MapKey::I32(key) => key.to_string(),
        MapKey::I64(key) => key.to_string(),
        MapKey::U32(key) => key.to_string(),
        MapKey::U64(key) => key.to_string(),
        MapKey::String(key) => key.clone(),
    }
}
