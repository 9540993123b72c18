//! Backlogs and jumps in event time.

use std::collections::BTreeSet;
use std::thread;
use std::time::Duration;

use crate::support::{view, wait_until};
use crate::{QUICK_FAILOVER, assert_nothing_late, job};

const DAY: i64 = 86_400;

#[test]
fn a_partition_a_day_ahead_is_paused_and_the_others_still_count() {
    // With many partitions each may run less far ahead, so less input proves the point.
    const PARTITIONS: i32 = 40;
    const PAGES_A_SECOND: i64 = 4;
    let job = job("day-ahead", PARTITIONS)
        .with("--window 1h --slide 1h --lateness 0s --updates off --idle-after 1h");
    job.produce((1..PARTITIONS).map(|partition| (partition, view(0, "/behind"))));
    let pages = DAY * PAGES_A_SECOND;
    job.produce((0..pages).map(|page| (0, view(page / PAGES_A_SECOND, &format!("/{page}")))));
    let mut instance = job.start();

    instance.wait_for_metric("paused_partitions", 1.0);
    thread::sleep(Duration::from_secs(2)); // Time to read on wrongly.
    instance.wait_for_metric("ranker_lag_records", 0.0);
    let held = instance.metric("state_pages");
    assert!(0.0 < held && held < pages as f64 / 2.0, "{held} of {pages} pages are in memory");
    assert!(instance.metric(r#"consumer_lag_records{partition="0"}"#) > 0.0);

    let hours = (0..24).map(|hour| hour * 3600 + 1);
    job.produce(
        hours.flat_map(|time| (1..PARTITIONS).map(move |partition| (partition, view(time, "/behind")))),
    );
    job.produce((0..PARTITIONS).map(|partition| (partition, view(DAY + 10, "/tomorrow"))));
    job.wait_for_ranking(DAY); // In minutes at most, so not at the pace of real time.

    let others = i64::from(PARTITIONS - 1);
    let mut expected = vec![3600 * PAGES_A_SECOND + others; 24];
    expected[0] += others;
    assert_eq!(
        job.read("rankings").iter().map(|ranking| ranking["views"].clone()).collect::<Vec<_>>(),
        expected
    );
    assert_nothing_late(&job);
    instance.wait_for_metric("paused_partitions", 0.0);
}

#[test]
fn a_watermark_jump_larger_than_a_transaction_is_written_once_even_through_a_kill() {
    const WINDOWS: usize = 3600;
    const PAGES: usize = 40;
    let job = job("jump", 1).with("--window 1h --slide 1s --delay 0s --idle-after 1h").with(QUICK_FAILOVER);
    job.produce((0..PAGES).map(|page| (0, view(0, &format!("/{page}")))));
    job.produce([(0, view(DAY, "/tomorrow"))]);

    let mut first = job.start();
    let mut updates = job.tail("updates");
    wait_until("the first part of the output", || first.metric(r#"emitted_total{type="update"}"#) > 0.0);
    first.kill();
    job.catch_up("");

    let updates = updates.read_to_end();
    let distinct: BTreeSet<&[u8]> = updates.iter().map(|record| record.value.as_slice()).collect();
    assert_eq!((updates.len(), distinct.len()), (WINDOWS * PAGES, WINDOWS * PAGES));
    let markers = updates
        .windows(2)
        .filter(|pair| pair[0].partition == pair[1].partition && pair[0].offset + 1 < pair[1].offset);
    assert!(markers.count() > 1, "the output fitted in a transaction or two, so this proved nothing");
    let rankings = job.read("rankings");
    assert_eq!(rankings.len(), WINDOWS);
    assert!(rankings.is_sorted_by(|a, b| a["window_end"].as_str() < b["window_end"].as_str()));
}
