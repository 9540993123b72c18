//! Parses every Avro schema that Java does. `apache-avro` holds schemas to the letter of the specification,
//! and registries are full of ones that stray from it in ways that do not change a byte of their records.

use std::sync::Once;

use apache_avro::validator::{
    self, EnumSymbolNameValidator, RecordFieldNameValidator, SchemaNameValidator, SchemaNamespaceValidator,
};
use apache_avro::{AvroResult, Schema};
use serde_json::Value;

/// Returns the schema and its references.
pub fn parse(schema: &str, references: &[&str]) -> Result<(Schema, Vec<Schema>), String> {
    accept_any_name();
    let references = references.iter().map(|text| essentials(text)).collect::<Result<Vec<_>, _>>()?;
    Schema::parse_str_with_list(&essentials(schema)?, references).map_err(|error| error.to_string())
}

/// It holds for the whole process, and must come before any other use of `apache-avro`.
pub fn accept_any_name() {
    static SET: Once = Once::new();
    SET.call_once(|| {
        let set = [
            validator::set_schema_name_validator(Box::new(AnyName)).is_ok(),
            validator::set_schema_namespace_validator(Box::new(AnyName)).is_ok(),
            validator::set_record_field_name_validator(Box::new(AnyName)).is_ok(),
            validator::set_enum_symbol_name_validator(Box::new(AnyName)).is_ok(),
        ];
        debug_assert_eq!(set, [true; 4], "apache-avro was used before");
    });
}

/// Keeps only what reading a record by its writer's schema needs: no defaults, docs or custom attributes.
fn essentials(schema: &str) -> Result<String, String> {
    fn reduce(value: &mut Value, is_field: bool) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(|item| reduce(item, is_field)),
            Value::Object(object) => {
                object.retain(|key, value| match key.as_str() {
                    "type" | "fields" | "symbols" | "items" | "values" | "size" | "precision" | "scale" => {
                        true
                    }
                    "name" | "namespace" | "logicalType" => value.is_string(),
                    "aliases" => value.is_array(),
                    _ => false,
                });
                // A protocol's error is a record by another name.
                if !is_field && object.contains_key("fields") && object.get("type") == Some(&"error".into()) {
                    object.insert("type".into(), "record".into());
                }
                object.iter_mut().for_each(|(key, value)| reduce(value, key == "fields"));
            }
            _ => {}
        }
    }
    let mut schema = serde_json::from_str(schema).map_err(|error| format!("not JSON: {error}"))?;
    reduce(&mut schema, false);
    Ok(schema.to_string())
}

struct AnyName;

impl SchemaNameValidator for AnyName {
    /// Returns where the name starts, after its namespace.
    fn validate(&self, full_name: &str) -> AvroResult<usize> {
        Ok(full_name.rfind('.').map_or(0, |dot| dot + 1))
    }
}

impl SchemaNamespaceValidator for AnyName {
    fn validate(&self, _: &str) -> AvroResult<()> {
        Ok(())
    }
}

impl RecordFieldNameValidator for AnyName {
    fn validate(&self, _: &str) -> AvroResult<()> {
        Ok(())
    }
}

impl EnumSymbolNameValidator for AnyName {
    fn validate(&self, _: &str) -> AvroResult<()> {
        Ok(())
    }
}
