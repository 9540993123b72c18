//! What `demo` puts around the real service: a broker, traffic and a view in the terminal.

mod console;

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Context as _, Result};
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use rdkafka::{ClientConfig, bindings as sys};

pub use self::console::show_results;
use crate::clock::now;
use crate::config::Generation;
use crate::engine::Span;
use crate::flags::from_flags;
use crate::generate::{Style, Traffic};
use crate::kafka::{Connection, Job, Stop};
use crate::service::Plan;

pub const LISTS: &str = include_str!("lists.yaml");

const INPUT_PARTITIONS: u32 = 3;
/// Backdated, so that the default window is full from the start. The broker keeps only 5 MB a partition.
const HISTORY: Span = Span::seconds(660);
const TICK: Duration = Duration::from_millis(20);

/// Moves the job to librdkafka's embedded cluster, which lives as long as the client that is returned. It cannot
/// create topics on request and forgets transactional offsets, so the topics are made here and nothing is recovered.
pub fn embed(job: &mut Job) -> Result<BaseProducer> {
    let owner: BaseProducer = ClientConfig::new().set("test.mock.num.brokers", "1").create()?;
    let cluster = owner.client().mock_cluster().context("librdkafka has no embedded cluster")?;
    // SAFETY: the client is alive, and has a cluster.
    unsafe {
        let native = sys::rd_kafka_handle_mock_cluster(owner.client().native_ptr());
        sys::rd_kafka_mock_group_initial_rebalance_delay_ms(native, 0);
    }
    (job.connection, job.embedded) = (Connection::plain(cluster.bootstrap_servers()), true);
    (job.visitor_secret, job.plan.snapshot_every) = (Some(b"demo".into()), Duration::MAX);
    job.plan.lists.iter_mut().for_each(|list| (list.rankers, list.start_from) = (1, None));

    let (plan, for_questions) = (&job.plan, Plan::question_topics(&job.plan.group));
    let of_lists = plan.lists.iter().map(|list| &list.topics);
    let of_lists =
        of_lists.flat_map(|it| [&it.rankings, &it.updates, &it.partials, &it.snapshots, &it.history]);
    let others = plan.inputs.iter().chain(&plan.late_topic).chain(&for_questions);
    for topic in BTreeSet::from_iter(of_lists.chain(others)) {
        // The cluster misses a request that comes right after its last answer, for a second.
        std::thread::sleep(Duration::from_millis(3));
        let partitions = if plan.inputs.contains(topic) { INPUT_PARTITIONS } else { 1 };
        cluster.create_topic(topic, partitions as i32, 1)?;
    }
    drop(cluster);
    Ok(owner)
}

/// Mostly views in order, some that correct a ranking, and now and then one too late for any window.
pub fn send_traffic(job: &Job, stop: &Stop) -> Result<()> {
    let (engine, start) = (&job.plan.lists[0].engine, now() - HISTORY);
    let (windows, window) = (engine.shape.windows, engine.shape.windows.last_started(start));
    let too_late = windows.end(window) + engine.rules.lateness - windows.start(window);
    let flags = ["--rate=40", "--pages=90", "--visitors=2000", "--late-share=1%", "--late-by=20s"];
    let usual = Generation { style: Style::Newsroom, start, ..from_flags(&flags) };
    let stragglers =
        Generation { seed: 2, rate: 1, late_share: 0.3, late_by: Span(3 * too_late.0), ..usual.clone() };

    let producer = job.connection.plain_producer(&[])?;
    let (mut sources, mut view) = ([Traffic::new(&usual), Traffic::new(&stragglers)], Vec::new());
    while !stop.is_requested() {
        let now = now();
        while let Some(source) = sources.iter_mut().min_by_key(|it| it.due()).filter(|it| it.due() <= now) {
            view.clear();
            let partition = (source.write_next(&mut view) % INPUT_PARTITIONS) as i32;
            let record = BaseRecord::<(), _>::to(&job.plan.inputs[0]).partition(partition).payload(&view);
            producer.send(record).map_err(|(error, _)| error)?;
        }
        stop.sleep(TICK);
    }
    Ok(())
}
