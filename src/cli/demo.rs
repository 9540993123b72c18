//! `hotpages demo`

use std::sync::Arc;
use std::thread;

use anyhow::Result;
use tracing::Level;

use super::failure::{Failure, print};
use super::run::serve;
use crate::config::{HttpArgs, Problems, ProcessingArgs};
use crate::demo::{self, Broker};
use crate::http::Server;
use crate::kafka::Service;
use crate::telemetry::init_logs;

#[derive(Debug, clap::Args)]
pub struct DemoArgs {
    #[command(flatten)]
    processing: ProcessingArgs,
    #[command(flatten)]
    http: HttpArgs,
}

impl DemoArgs {
    pub fn execute(self, mut problems: Problems) -> Result<(), Failure> {
        let args = self.processing.or_lists(demo::LISTS);
        let processing = args.resolve(&mut problems);
        let lists =
            processing.as_ref().map(|all| all.lists.iter().map(|list| (&*list.name, &list.engine)).collect());
        let readers =
            self.http.resolve(lists, processing.as_ref().map(|all| &all.view.pages), &args, &mut problems);
        let (processing, (http, hide_file)) = problems.finish(processing.zip(readers))?;
        init_logs(false, Level::ERROR);
        let broker = Broker::start(processing, hide_file)?;
        let job = &broker.job;

        let mut hints = format!(
            "Add views of your own:  kcat -P -b {} -t {}\n",
            job.connection.brokers(),
            job.plan.inputs[0]
        );
        let server = match http.as_ref().map(Server::bind).transpose() {
            Ok(server) => server,
            // A busy default port should not cost a newcomer the demo.
            Err(error) if self.http.is_default() => {
                hints += &format!("No live page: {error}\n");
                None
            }
            Err(error) => return Err(anyhow::Error::new(error).into()),
        };
        if let Some(address) = server.as_ref().and_then(Server::local_addr) {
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
