//! `hotpages demo`

use std::sync::Arc;
use std::thread;

use anyhow::Result;
use tracing::Level;

use super::failure::{Failure, print};
use super::run::serve;
use crate::config::{HttpArgs, Problems, ProcessingArgs, ServiceArgs};
use crate::demo;
use crate::http::Server;
use crate::kafka::Service;
use crate::telemetry::init_logs;

#[derive(clap::Args)]
pub struct DemoArgs {
    #[command(flatten)]
    processing: ProcessingArgs,
    #[command(flatten)]
    http: HttpArgs,
}

impl DemoArgs {
    pub fn execute(self, problems: Problems) -> Result<(), Failure> {
        let mut args = ServiceArgs::of_demo(self.processing, self.http, demo::LISTS);
        let mut job = args.resolve(problems)?;
        init_logs(false, Level::ERROR);
        let (_broker, job) = (demo::embed(&mut job)?, &job);

        let (broker, topic) = (&job.connection.brokers, &job.plan.inputs[0]);
        let mut hints = format!("Add views of your own:  kcat -P -b {broker} -t {topic}\n");
        let server = match Server::bind(&args.http) {
            // A busy default port should not cost a newcomer the demo.
            Err(error) if args.http.is_default() => {
                hints += &format!("No live page: {error}\n");
                args.http.http = None;
                Server::bind(&args.http)?
            }
            server => server?,
        };
        if let Some(address) = server.local_addr() {
            hints += &format!("Live page and metrics:  serving HTTP on http://{address}/\n");
            hints += &format!("The widget on a page:   http://{address}/example\n");
        }
        print(format!("Starting an embedded Kafka broker. Ctrl-C stops.\n{hints}"))?;

        let service = Arc::new(Service::default());
        let stop_after = |outcome: Result<()>| {
            service.stop.request();
            outcome
        };
        thread::scope(|scope| {
            let traffic = scope.spawn(|| stop_after(demo::send_traffic(job, &service.stop)));
            let console = scope.spawn(|| stop_after(demo::show_results(job, &hints, &service.stop)));
            stop_after(serve(Arc::clone(&service), job.clone(), server))?;
            for helper in [traffic, console] {
                helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
            }
            Ok(())
        })
    }
}
