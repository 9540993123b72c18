//! `hotpages run`: the service on its threads, with HTTP and signals on `tokio`.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use tokio::signal::unix::{SignalKind, signal};

use super::failure::Failure;
use crate::config::{Problems, ServiceArgs, ServiceSettings};
use crate::hide_file::HideFile;
use crate::http::{Feed, Server, fill_feed};
use crate::kafka::{Job, Refusal, Service};
use crate::telemetry::init_logs;

/// Stopping takes a moment, unless the brokers are away. Nothing is lost either way.
const STOP_TIMEOUT: Duration = Duration::from_secs(20);

#[derive(Debug, clap::Args)]
pub struct RunArgs {
    #[command(flatten)]
    service: ServiceArgs,
}

impl RunArgs {
    pub fn execute(self, warnings: &[String], mut problems: Problems) -> Result<(), Failure> {
        let settings = self.service.resolve(&mut problems);
        let ServiceSettings { job, http, logs } = problems.finish(settings)?;
        init_logs(logs.json, logs.level);
        warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
        let server = http.as_ref().map(Server::bind).transpose().map_err(anyhow::Error::new)?;
        serve(Arc::default(), job, server).map_err(|error| {
            let status = if error.downcast_ref().is_some_and(Refusal::is_about_settings) { 2 } else { 1 };
            tracing::error!("{error:#}");
            Failure::Reported(status)
        })
    }
}

/// Returns once the service has stopped, by itself or on a signal.
pub fn serve(service: Arc<Service>, job: Job, server: Option<Server>) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let outcome = runtime.block_on(async {
        let (mut terminate, mut interrupt) =
            (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
        let mut signalled =
            async || tokio::select! { _ = terminate.recv() => (), _ = interrupt.recv() => () };

        service.metrics.group_info.with_label_values(&[&job.plan.group, job.connection.brokers()]).set(1);
        if let Some(hide_file) = job.hide_file.clone() {
            let service = Arc::clone(&service);
            tokio::task::spawn_blocking(move || watch(&hide_file, &service));
        }
        let new_feed = || {
            Feed::new(
                job.plan.lists.clone(),
                job.hide_file.clone(),
                service.health.clone(),
                service.questions.clone(),
            )
        };
        let feed = server.is_some().then(new_feed).map(Arc::new);
        let http = async {
            let Some((server, feed)) = server.zip(feed.clone()) else { return std::future::pending().await };
            server.serve(Arc::clone(&service.metrics), Arc::clone(&service.health), feed).await
        };
        let (own_service, own_feed, until_caught_up) =
            (Arc::clone(&service), feed.clone(), job.until_caught_up);
        let stages = tokio::task::spawn_blocking(move || {
            own_service.run(&job, || own_feed.into_iter().for_each(|feed| fill(&feed, &own_service, &job)))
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
            outcome = http => {
                outcome.context("the HTTP server failed")?;
                bail!("the HTTP server stopped")
            }
            () = patience => {
                ensure!(!until_caught_up, "stopped before it was known to have caught up");
                Ok(())
            }
        }
    });
    service.stop.request();
    runtime.shutdown_background();
    outcome
}

fn fill(feed: &Feed, service: &Service, job: &Job) {
    let Service { metrics, health, stop, .. } = service;
    fill_feed(feed, &job.connection, &job.plan.group, &health.watch("HTTP"), stop, |list, sent| {
        let last_ranking = metrics.last_ranking.with_label_values(&[list.label()]);
        last_ranking.set(sent.as_seconds().max(last_ranking.get()));
    });
}

fn watch(hide_file: &HideFile, service: &Service) {
    while !service.stop.is_requested() {
        hide_file.refresh();
        service.metrics.hide_file_failing.set(hide_file.is_failing().into());
        service.stop.sleep(HideFile::REFRESH_EVERY);
    }
}
