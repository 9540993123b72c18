//! `hotpages reset`

use std::io::{self, IsTerminal};

use anyhow::{Context, anyhow};

use super::failure::{Failure, print};
use crate::config::{Problems, ServiceArgs};
use crate::kafka::Reset;
use crate::output::text::Printable;

#[derive(clap::Args)]
pub struct ResetArgs {
    /// Delete only this list's state, while the others run
    #[arg(long, value_name = "NAME")]
    list: Option<String>,

    /// Do not ask before deleting
    #[arg(long)]
    yes: bool,

    #[command(flatten)]
    service: ServiceArgs,
}

impl ResetArgs {
    pub fn execute(mut self, problems: Problems) -> Result<(), Failure> {
        let job = self.service.resolve(problems)?;
        let reset = Reset::plan(&job, self.list.as_deref())?;
        let group = &job.plan.group;
        let deletions: String = reset.deletions().map(|deletion| format!("  {deletion}\n")).collect();
        if let (Some(list), "") = (&self.list, deletions.as_str()) {
            return print(format!("Nothing to delete: group {group} stores no list {list}.\n"));
        }
        print(format!("This deletes:\n{deletions}The input and output topics stay as they are.\n"))?;
        if !self.yes && !is_confirmed()? {
            return Err(anyhow!("nothing was deleted").into());
        }
        reset.execute()?.iter().try_for_each(|note| print(format!("{}\n", Printable(note))))?;
        print(match self.list {
            Some(list) => format!("Done. If the list {list} is configured again, it starts afresh.\n"),
            None => format!("Done. The next run of group {group} begins at --start-from.\n"),
        })
    }
}

fn is_confirmed() -> Result<bool, Failure> {
    if !io::stdin().is_terminal() {
        let problem = "nothing was deleted: there is no terminal to ask on, so pass --yes";
        return Err(Failure::Usage(vec![problem.into()]));
    }
    print("Type yes to go on: ")?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer).context("cannot read the answer")?;
    Ok(answer.trim() == "yes")
}
