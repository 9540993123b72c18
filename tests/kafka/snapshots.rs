//! Snapshots, and the trimming that they allow.

use crate::support::{Job, view, wait_for, wait_until};
use crate::{QUICK_FAILOVER, TUMBLING, assert_top, job};

fn stored_records(job: &Job, topic: &str) -> i64 {
    let offsets = job.client.offsets(&job.topic(topic), 0);
    offsets.end - offsets.start
}

#[test]
fn state_above_the_message_size_limit_is_restored() {
    const PAGES: usize = 20_000;
    let job =
        job("large-state", 1).with(TUMBLING).with(QUICK_FAILOVER).with("--snapshot-every 1s --updates off");
    let mut random = fastrand::Rng::with_seed(5);
    let mut incompressible_url = || (0..200).map(|_| random.alphanumeric()).collect::<String>();
    let urls: Vec<String> = (0..PAGES).map(|_| format!("/{}", incompressible_url())).collect();
    job.produce(urls.iter().map(|url| (0, view(1, url))));

    let mut instance = job.start();
    instance.wait_for_metric("state_pages", PAGES as f64);
    let partials = job.topic("partials");
    let counted = job.client.offsets(&partials, 0).end;
    wait_until("only a snapshot to hold the counts", || job.client.offsets(&partials, 0).start >= counted);
    let limit: f64 = job.client.topic_setting(&job.topic("snapshots"), "max.message.bytes").parse().unwrap();
    assert!(instance.metric("snapshot_bytes") > 2.0 * limit);
    instance.kill();

    job.produce([(0, view(2, &urls[PAGES / 2])), (0, view(15, "/next"))]);
    job.catch_up("--top 1");
    let ranking = job.wait_for_ranking(10);
    assert_eq!((&ranking["views"], &ranking["pages"]), (&(PAGES + 1).into(), &PAGES.into()));
    assert_top(&ranking, &[(&urls[PAGES / 2], 2)]);
}

#[test]
fn the_internal_topics_follow_the_live_state_not_the_uptime() {
    let job = job("trimmed", 1).with(TUMBLING).with("--snapshot-every 500ms --idle-after 1h");
    let mut instance = job.start();
    instance.wait_until_ready();

    let mut second = 0;
    wait_for("most of both topics to have been trimmed", || {
        second += 10;
        job.produce((0..20).map(|page| (0, view(second, &format!("/{second}/{page}")))));
        instance.wait_for_metric("records_total", (second * 2) as f64);
        for topic in ["partials", "snapshots"] {
            let (stored, written) =
                (stored_records(&job, topic), job.client.offsets(&job.topic(topic), 0).end);
            if written == 0 || stored * 5 > written {
                return Err(format!("{topic} still has {stored} of {written} records"));
            }
        }
        Ok(())
    });
    instance.wait_for_metric("state_pages", 20.0);
}
