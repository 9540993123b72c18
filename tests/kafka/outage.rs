//! A broker that is away.

use crate::support::{Cluster, Job, view};
use crate::{TUMBLING, assert_mentions, assert_nothing_late, assert_top};

#[test]
fn a_broker_outage_makes_an_instance_unready_but_leaves_it_live() {
    let mut cluster = Cluster::start(1);
    let job = Job::new(&cluster, "outage", 2).with(TUMBLING).with("--idle-after 1h");
    job.produce([(0, view(1, "/a")), (1, view(2, "/a"))]);
    let mut running = job.start();
    let mut leaving = job.start();
    running.wait_until_ready();
    leaving.wait_until_ready();

    cluster.kill(0);
    let mut starting = job.start();
    for instance in [&mut running, &mut starting] {
        instance.wait_for_log(&["cannot reach", &cluster.brokers()]);
        instance.wait_for_status("/readyz", 503);
        instance.wait_for_metric("ready", 0.0);
    }
    assert_mentions(&job.expect_exit(1, "validate", "--connect"), &["cannot reach", &cluster.brokers()]);
    leaving.stop();
    for instance in [&mut running, &mut starting] {
        assert_eq!((instance.get("/readyz").0, instance.get("/healthz").0), (503, 200));
    }

    cluster.revive(0);
    job.produce([(0, view(3, "/a")), (0, view(15, "/b")), (1, view(15, "/b"))]);
    assert_top(&job.wait_for_ranking(10), &[("/a", 3)]);
    assert_nothing_late(&job);
    running.wait_until_ready();
    starting.wait_until_ready();
}
