//! `hotpages validate`

use super::failure::{Failure, print};
use crate::config::{Layers, LogArgs, Problems, ProcessingArgs};

#[derive(Debug, clap::Args)]
pub struct ValidateArgs {
    #[command(flatten)]
    processing: ProcessingArgs,
    #[command(flatten)]
    logs: LogArgs,
}

impl ValidateArgs {
    pub fn execute(self, layers: &Layers, mut problems: Problems) -> Result<(), Failure> {
        let processing = self.processing.resolve(&mut problems);
        let logs = self.logs.resolve(&mut problems);
        problems.finish(processing.zip(logs))?;
        print(format!("# The configuration is valid.\n{}", layers.to_yaml()))
    }
}
