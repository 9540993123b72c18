//! `hotpages validate`

use super::failure::{Failure, print};
use crate::config::{EngineArgs, Layers, LogArgs, Problems};

#[derive(Debug, clap::Args)]
pub struct ValidateArgs {
    #[command(flatten)]
    engine: EngineArgs,
    #[command(flatten)]
    logs: LogArgs,
}

impl ValidateArgs {
    pub fn execute(self, layers: &Layers, mut problems: Problems) -> Result<(), Failure> {
        let engine = self.engine.resolve(None, None, &mut problems);
        let logs = self.logs.resolve(&mut problems);
        problems.finish(engine.zip(logs))?;
        print(format!("# The configuration is valid.\n{}", layers.to_yaml()))
    }
}
