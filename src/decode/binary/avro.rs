//! Avro records, read by the schema that wrote them.
//!
//! `apache-avro` is not used. Its reader allocates whatever length a record claims and recurses as deep as a record
//! says, and its parser refuses schemas that Java accepts and registries are full of.

use std::collections::HashMap;

use serde_json::Value;

use super::json::Json;
use super::wire::{each_item, zigzag};
use crate::decode::rejection::Rejection;

#[derive(Debug, Default)]
pub struct Avro {
    root: Type,
    /// By full name. One that has only been referred to is `None`.
    named: HashMap<String, Option<Type>>,
}

/// What it takes to read a value: no defaults, docs or rules for names.
#[derive(Debug, Default)]
enum Type {
    #[default]
    Null,
    Boolean,
    Long,
    /// With its ticks per second, and whether it is local.
    Time(i64, bool),
    Float,
    Double,
    Bytes,
    Fixed(usize),
    Enum(Vec<String>),
    Union(Vec<Type>),
    Array(Box<Type>),
    Map(Box<Type>),
    /// Each field with its name and aliases.
    Record(Vec<(Vec<String>, Type)>),
    Named(String),
}

impl Avro {
    pub fn parse(schema: &str, references: &[&str]) -> Result<Self, String> {
        let mut avro = Self::default();
        for text in references.iter().chain([&schema]) {
            let schema = serde_json::from_str(text).map_err(|error| format!("not JSON: {error}"))?;
            avro.root = avro.type_of(&schema, "")?;
        }
        let unknown = avro.named.iter().filter(|(_, known)| known.is_none()).map(|(name, _)| name).min();
        unknown.map(|name| format!("it has no type named {name:?}")).map_or(Ok(avro), Err)
    }

    fn type_of(&mut self, schema: &Value, namespace: &str) -> Result<Type, String> {
        if let Value::Array(variants) = schema {
            let variants = variants.iter().map(|variant| self.type_of(variant, namespace));
            let variants = variants.collect::<Result<Vec<_>, _>>()?;
            let is_nested = variants.iter().any(|variant| matches!(variant, Type::Union(_)));
            return if is_nested { Err("a union holds a union".into()) } else { Ok(Type::Union(variants)) };
        }
        let Some(kind) = schema.as_str().or(schema["type"].as_str()) else {
            return self.type_of(member(schema, "type", Some)?, namespace);
        };
        let logical = schema["logicalType"].as_str().unwrap_or_default();
        Ok(match (kind, logical.trim_start_matches("local-"), logical.starts_with("local-")) {
            ("long", "timestamp-millis", is_local) => Type::Time(1000, is_local),
            ("long", "timestamp-micros", is_local) => Type::Time(1_000_000, is_local),
            ("long", "timestamp-nanos", is_local) => Type::Time(1_000_000_000, is_local),
            ("int" | "long", ..) => Type::Long,
            ("null", ..) => Type::Null,
            ("boolean", ..) => Type::Boolean,
            ("float", ..) => Type::Float,
            ("double", ..) => Type::Double,
            ("string" | "bytes", ..) => Type::Bytes,
            ("array", ..) => Type::Array(self.type_of(member(schema, "items", Some)?, namespace)?.into()),
            ("map", ..) => Type::Map(self.type_of(member(schema, "values", Some)?, namespace)?.into()),
            // A protocol's error is a record by another name.
            ("record" | "error" | "enum" | "fixed", ..) if schema.is_object() => {
                self.define(kind, schema, schema["namespace"].as_str().unwrap_or(namespace))?
            }
            (name, ..) => {
                self.named.entry(full_name(name, namespace)).or_default();
                Type::Named(full_name(name, namespace))
            }
        })
    }

    fn define(&mut self, kind: &str, schema: &Value, namespace: &str) -> Result<Type, String> {
        let name = full_name(member(schema, "name", Value::as_str)?, namespace);
        let namespace = name.rsplit_once('.').map_or("", |(namespace, _)| namespace);
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let field = |field: &Value| {
            let names = [member(field, "name", Some)?].into_iter();
            let names = names.chain(field["aliases"].as_array().into_iter().flatten()).map(text).collect();
            Ok::<_, String>((names, self.type_of(member(field, "type", Some)?, namespace)?))
        };
        let list = |key| member(schema, key, Value::as_array);
        let defined = match kind {
            "fixed" => Type::Fixed(member(schema, "size", Value::as_u64)? as usize),
            "enum" => Type::Enum(list("symbols")?.iter().map(text).collect()),
            _ => Type::Record(list("fields")?.iter().map(field).collect::<Result<_, _>>()?),
        };
        self.named.insert(name.clone(), Some(defined));
        Ok(Type::Named(name))
    }

    pub fn to_json<'j>(&self, mut datum: &[u8], json: &'j mut Json) -> Result<&'j [u8], Rejection> {
        let text = self.next_json(&mut datum, json)?;
        if datum.is_empty() { Ok(text) } else { Err(misfit()) }
    }

    /// Takes one record off the front of `bytes`.
    pub fn next_json<'j>(&self, bytes: &mut &[u8], json: &'j mut Json) -> Result<&'j [u8], Rejection> {
        json.write("Avro", |json| self.value(&self.root, bytes, json))
    }

    fn value(&self, of: &Type, bytes: &mut &[u8], json: &mut Json) -> Result<(), Rejection> {
        match of {
            Type::Null => json.literal("null"),
            Type::Boolean => json.literal(pick(&[false, true], i64::from(array::<1>(bytes)?[0]))?),
            Type::Long => json.literal(long(bytes)?),
            &Type::Time(per_second, is_local) => {
                let ticks = long(bytes)?;
                let nanos = ticks.rem_euclid(per_second) * (1_000_000_000 / per_second);
                json.time(ticks.div_euclid(per_second), nanos as u32, is_local)
            }
            Type::Float => json.float(f32::from_le_bytes(array(bytes)?)),
            Type::Double => json.float(f64::from_le_bytes(array(bytes)?)),
            Type::Bytes => json.string(sized(bytes)?),
            Type::Fixed(size) => json.string(bytes.split_off(..*size).ok_or_else(misfit)?),
            Type::Enum(symbols) => json.string(pick(symbols, long(bytes)?)?.as_bytes()),
            Type::Union(variants) => self.value(pick(variants, long(bytes)?)?, bytes, json),
            Type::Named(name) => self.value(self.named[name].as_ref().ok_or_else(misfit)?, bytes, json),
            Type::Array(items) => {
                json.nest(b"[]", |json| each_item(bytes, long, |bytes| self.value(items, bytes, json)))
            }
            Type::Map(values) => json.nest(b"{}", |json| {
                each_item(bytes, long, |bytes| {
                    sized(bytes).and_then(|key| self.value(values, bytes, json.key(key)))
                })
            }),
            Type::Record(fields) => json.nest(b"{}", |json| {
                for (names, of) in fields {
                    // A renamed field is still found under the name that the settings know.
                    let start = *bytes;
                    for name in names {
                        *bytes = start;
                        self.value(of, bytes, json.key(name.as_bytes()))?;
                    }
                }
                Ok(())
            }),
        }
    }
}

fn member<'v, T>(schema: &'v Value, key: &str, read: fn(&'v Value) -> Option<T>) -> Result<T, String> {
    schema.get(key).and_then(read).ok_or_else(|| format!("a type or field lacks a valid {key:?}"))
}

fn full_name(name: &str, namespace: &str) -> String {
    let full = if name.contains('.') { name } else { &format!("{namespace}.{name}") };
    full.strip_prefix('.').unwrap_or(full).to_owned()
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
