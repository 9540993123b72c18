//! Everything between a record's bytes and the results, which `run`, `replay` and `inspect` share.

use super::schema::SchemaArgs;
use super::{EngineArgs, InputArgs, Problems};
use crate::{decode, engine};

#[derive(Clone, Debug, clap::Args)]
pub struct ProcessingArgs {
    #[command(flatten)]
    engine: EngineArgs,
    #[command(flatten)]
    input: InputArgs,
    #[command(flatten)]
    schema: SchemaArgs,
}

#[derive(Clone, Debug)]
pub struct Processing {
    pub engine: engine::Settings,
    pub decode: decode::Settings,
}

impl ProcessingArgs {
    pub fn resolve(&self, problems: &mut Problems) -> Option<Processing> {
        let Self { engine, input, schema } = self;
        let engine = engine.resolve(input.group_by.as_deref(), input.visitor_field.as_deref(), problems);
        let decode = input.resolve(problems);
        let schemas = schema.resolve(problems);
        Some(Processing { engine: engine?, decode: decode::Settings { schemas: schemas?, ..decode? } })
    }
}
