//! Crashes, pauses and rebalances, one at a time. `tests/faults` mixes them under load.

use std::thread;
use std::time::{Duration, Instant};

use crate::support::{Outcome, Traffic, view, wait_until};
use crate::{QUICK_FAILOVER, TUMBLING, assert_nothing_late, assert_top, job};

#[test]
fn a_crash_forgets_no_watermark_and_reopens_no_window() {
    let job = job("watermark-kept", 1).with(TUMBLING).with(QUICK_FAILOVER).with("--idle-after 1h");
    job.produce([(0, view(1, "/a")), (0, view(2, "/a")), (0, view(25, "/b"))]);
    let mut instance = job.start();
    job.wait_for_ranking(10);
    instance.kill();

    job.produce([(0, view(3, "/a")), (0, view(35, "/c"))]);
    job.catch_up("");
    let [closed, open] = &job.read("rankings")[..] else { panic!("not two rankings") };
    assert_top(closed, &[("/a", 2)]);
    assert_top(open, &[("/b", 1)]);
    let [late] = &job.read("late")[..] else { panic!("not one late record") };
    assert_eq!(late["record"], view(3, "/a"));
}

#[test]
fn a_pending_correction_survives_a_crash() {
    let job =
        job("timer-kept", 1).with("--window 10s --slide 10s --delay 0s --idle-after 1h").with(QUICK_FAILOVER);
    job.produce([(0, view(1, "/a")), (0, view(15, "/b")), (0, view(2, "/a"))]);
    let mut instance = job.start();
    job.tail("updates").wait_for("a correction", |update| update["status"] == "corrected");
    instance.kill();

    job.produce([(0, view(16, "/b"))]);
    job.catch_up("");
    let [_, corrected] = &job.read("rankings")[..] else { panic!("not two rankings") };
    assert_eq!(corrected["revision"], 1);
    assert_top(corrected, &[("/a", 2)]);
}

#[test]
fn a_rebalance_keeps_the_open_windows() {
    let job = job("rebalance", 6).with(TUMBLING).with("--idle-after 1h");
    let everywhere = |second, url| job.produce((0..6).map(|partition| (partition, view(second, url))));
    let mut first = job.start();
    everywhere(1, "/a");
    first.wait_for_metric("records_total", 6.0);
    first.wait_for_metric("ranker_active", 1.0);

    let mut second = job.start();
    wait_until("the partitions to be shared", || {
        [&mut first, &mut second].iter_mut().all(|it| it.metrics().values("consumer_lag_records").len() == 3)
    });
    everywhere(2, "/a");
    first.wait_for_metric("records_total", 9.0);
    second.wait_for_metric("records_total", 3.0);

    first.stop();
    everywhere(3, "/a");
    everywhere(15, "/b");
    assert_top(&job.wait_for_ranking(10), &[("/a", 18)]);
    assert_nothing_late(&job);
}

#[test]
fn transaction_markers_hold_up_neither_recovery_nor_the_lag() {
    let job = job("markers", 2).with(TUMBLING).with("--idle-after 1h --snapshot-every 1s");
    job.client.begin(&job.input, [(0, view(1, "/a")), (1, view(2, "/a"))]).commit();
    job.client.begin(&job.input, [(1, view(3, "/aborted"))]).abort();
    job.catch_up("");

    // Now the input and the internal topics all end in a marker.
    let mut instance = job.start();
    instance.wait_until_ready();
    instance.wait_for_metric("state_pages", 1.0);
    instance.wait_for_metric("consumer_lag_records", 0.0);
    instance.wait_for_metric("ranker_lag_records", 0.0);

    job.client.begin(&job.input, [(0, view(15, "/b")), (1, view(15, "/b"))]).commit();
    assert_top(&job.wait_for_ranking(10), &[("/a", 2)]);
    instance.wait_for_metric("consumer_lag_records", 0.0);
    instance.wait_for_metric("ranker_lag_records", 0.0);
}

#[test]
fn a_transaction_that_expires_during_a_pause_does_not_wedge_the_process() {
    let job = job("expired", 2)
        .with(Traffic::WINDOWS)
        .with("-X transaction.timeout.ms=5000 -X session.timeout.ms=120000");
    let mut instance = job.start();
    instance.wait_until_ready();
    let mut traffic = Traffic::new(3, 2);
    let mut views = Vec::new();
    let mut produce = |batch: Vec<_>| {
        job.produce_views(&batch);
        views.extend(batch);
    };

    // The counter writes partials and the ranker updates, so each stage gets its turn.
    for written in [job.topic("partials"), job.topic("updates")] {
        let is_open = || job.client.has_open_transaction(&written);
        wait_until("a pause inside a transaction", || {
            produce(traffic.views(600));
            let started = Instant::now();
            while !is_open() && started.elapsed() < Duration::from_secs(1) {}
            instance.signal(libc::SIGSTOP);
            thread::sleep(Duration::from_millis(500)); // Lets a commit that was already sent end it.
            let caught = is_open();
            if caught {
                wait_until("the broker to abort the transaction", || !is_open());
            }
            instance.signal(libc::SIGCONT);
            caught
        });
    }

    produce(traffic.closing_views());
    instance.wait_for_metric("watermark_timestamp_seconds", (traffic.now() / 1000 + 3599) as f64);
    instance.wait_for_metric("ranker_lag_records", 0.0);
    Outcome::of(&job).assert_equals(&Outcome::modelled(&views, false));
    instance.wait_for_metric("records_total", views.len() as f64);
    instance.wait_until_ready();
}
