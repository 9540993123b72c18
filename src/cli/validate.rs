//! `hotpages validate`

use super::failure::{Failure, print, say};
use crate::config::{Layers, Problems, ServiceArgs, Size};
use crate::engine::{Span, Windows};
use crate::hide_file::HideFile;
use crate::kafka;
use crate::output::text::{Printable, grouped};
use crate::service::List;

/// A page costs memory in each slide in which it has views, so beyond this many that outweighs the rest.
const MANY_SLIDES: i64 = 5000;
const ROUND_SLIDE_SECONDS: [i64; 8] = [1, 5, 10, 30, 60, 300, 900, 3600];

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
            let state = Size(job.plan.lists[0].engine.memory.bytes as u64);
            let advice = String::from_iter(job.plan.lists.iter().filter_map(advise));
            print(format!(
                "# The configuration is valid.\n\
                 # Memory for the state of all lists together: {state}. It follows from --max-memory, or else \
                 from the container's limit or the machine's memory.\n{advice}{}",
                layers.to_yaml()
            ))?;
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

/// A comment on a list that may take much memory.
fn advise(list @ List { name, .. }: &List) -> Option<String> {
    let Windows::Sliding { length, slide } = list.engine.shape.windows else { return None };
    let slides = |slide: Span| length.0 / slide.0;
    let mut round = ROUND_SLIDE_SECONDS.into_iter().map(Span::seconds);
    let better = round.find(|&slide| slides(slide) <= MANY_SLIDES / 2).unwrap_or(Span::seconds(86_400));
    let [many, fewer] = [slide, better].map(|slide| grouped(slides(slide) as u64));
    (slides(slide) > MANY_SLIDES).then_some(format!(
        "# advice for {name}: a window of {length} has {many} slides of {slide}, and a page takes memory in each \
         in which it is viewed. With --slide {better} it has {fewer}.\n"
    ))
}
