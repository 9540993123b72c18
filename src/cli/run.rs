//! `hotpages run`: the service on its threads, with HTTP and signals on `tokio`.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use tokio::signal::unix::{SignalKind, signal};

use super::failure::Failure;
use crate::config::{Problems, ServiceArgs};
use crate::hide_file::HideFile;
use crate::http::{Feed, Server};
use crate::kafka::{Job, Refusal, Service};
use crate::telemetry::init_logs;

/// Stopping takes a moment, unless the brokers are away. Nothing is lost either way.
const STOP_TIMEOUT: Duration = Duration::from_secs(20);

pub fn run(mut args: ServiceArgs, warnings: &[String], problems: Problems) -> Result<(), Failure> {
    let job = args.resolve(problems)?;
    init_logs(args.logs_json, args.log_level);
    warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
    serve(Arc::default(), job, Server::bind(&args.http)?).map_err(|error| {
        let status = if matches!(error.downcast_ref(), Some(Refusal::Settings(_))) { 2 } else { 1 };
        tracing::error!("{error:#}");
        Failure::Reported(status)
    })
}

/// Returns once the service has stopped, by itself or on a signal.
pub fn serve(service: Arc<Service>, job: Job, server: Server) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let outcome = runtime.block_on(async {
        let (mut terminate, mut interrupt) =
            (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
        let mut signalled =
            async || tokio::select! { _ = terminate.recv() => (), _ = interrupt.recv() => () };

        service.metrics.group_info.with_label_values(&[&job.plan.group, &job.connection.brokers]).set(1);
        if let Some(hide_file) = job.hide_file.clone() {
            let service = Arc::clone(&service);
            tokio::task::spawn_blocking(move || watch(&hide_file, &service));
        }
        let feed = Arc::new(Feed::new(job, Arc::clone(&service)));
        let (own, has_readers) = (Arc::clone(&feed), !server.is_off());
        let stages = tokio::task::spawn_blocking(move || {
            own.service.run(&own.job, || _ = has_readers.then(|| own.fill()))
        });
        let patience = async {
            signalled().await;
            tracing::info!("stopping: committing and leaving the group");
            service.stop.request();
            // A second signal ends the wait.
            let _ = tokio::time::timeout(STOP_TIMEOUT, signalled()).await;
            tracing::warn!("stopped without a last commit; the next run resumes from the one before");
        };
        tokio::select! {
            outcome = stages => outcome.map_err(|_| anyhow!("the service panicked"))?,
            outcome = server.serve(Arc::clone(&feed)) => outcome.context("the HTTP server failed"),
            () = patience => {
                ensure!(!feed.job.until_caught_up, "stopped before it was known to have caught up");
                Ok(())
            }
        }
    });
    service.stop.request();
    runtime.shutdown_background();
    outcome
}

fn watch(hide_file: &HideFile, service: &Service) {
    while !service.stop.is_requested() {
        hide_file.refresh();
        service.metrics.hide_file_failing.set((!hide_file.problems().is_empty()).into());
        service.stop.sleep(HideFile::REFRESH_EVERY);
    }
}
