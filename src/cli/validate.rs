//! `hotpages validate`

use super::failure::{Failure, print, say};
use crate::config::{Layers, Problems, ServiceArgs, cost};
use crate::hide_file::HideFile;
use crate::kafka;
use crate::output::text::Printable;

#[derive(clap::Args)]
pub struct ValidateArgs {
    /// Print the topics, settings and ACLs that the service needs
    #[arg(long)]
    print_kafka: bool,

    /// Connect, and check those topics, settings and ACLs
    #[arg(long)]
    connect: bool,

    #[command(flatten)]
    service: ServiceArgs,
}

impl ValidateArgs {
    pub fn execute(mut self, layers: &Layers, problems: Problems) -> Result<(), Failure> {
        let job = self.service.resolve(problems)?;
        for problem in job.hide_file.iter().flat_map(HideFile::problems) {
            say(format!("warning: --hide-file: {}\n", Printable(&problem)));
        }
        if self.print_kafka {
            print(kafka::requirements(&job.plan))?;
        } else if !self.connect {
            print(format!("# The configuration is valid.\n{}{}", cost(&job), layers.to_yaml()))?;
        }
        let findings = if self.connect { kafka::check(&job) } else { Vec::new() };
        for finding in &findings {
            match finding {
                Ok(finding) => print(format!("ok: {}\n", Printable(finding)))?,
                Err(problem) => drop(Failure::Run(anyhow::anyhow!("{problem}")).report()),
            }
        }
        if findings.iter().all(Result::is_ok) { Ok(()) } else { Err(Failure::Reported(1)) }
    }
}
