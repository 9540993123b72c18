use super::*;
use crate::engine::tests::settings;

fn progress(topics: &[&str]) -> Progress {
    let topics = topics.iter().map(|&topic| topic.to_owned()).collect();
    Progress::new(ProgressState::default(), &Rules { topics, ..settings("--idle-after 3s").rules })
}

fn report(topic: &str, partition: u32, partitions: u32, clock_seconds: i64) -> Partial {
    let (topic, clock) = (topic.to_owned(), Some(Timestamp(clock_seconds * 1000)));
    let header = Header { topic, partition, partitions, clock, ..Header::default() };
    Partial { header, ..Partial::default() }
}

#[test]
fn an_input_topic_is_waited_for_and_another_counts_only_while_it_is_heard() {
    let mut progress = progress(&["web", "app"]);
    let mut hear = |topic, clock, watermark| {
        progress.observe(&report(topic, 0, 1, clock));
        progress.advance(Timestamp(watermark));
        (progress.holder().unwrap().0.to_owned(), progress.allowed())
    };
    assert_eq!(hear("web", 0, 50), ("app".into(), Timestamp::BEFORE_ALL));
    assert_eq!(hear("app", 100, 60), ("web".into(), Timestamp(50)));
    assert_eq!(hear("former", 100, 10), ("former".into(), Timestamp(10)));
    assert_eq!(hear("web", 105, 70), ("former".into(), Timestamp(10)));
    assert_eq!(hear("web", 106, 70), ("app".into(), Timestamp(60)));
}

#[test]
fn continuity_is_judged_by_topic_and_partition() {
    let mut progress = progress(&[]);
    let header = |topic, partition, offsets| Header { offsets, ..report(topic, partition, 2, 0).header };
    progress.observe(&Partial { header: header("web", 1, 3..7), ..Partial::default() });
    let asked = [("web", 1, 7..9), ("web", 1, 6..9), ("web", 1, 8..9), ("web", 0, 5..9), ("app", 1, 5..9)];
    let answers =
        asked.map(|(topic, partition, offsets)| progress.continuity(&header(topic, partition, offsets)));
    use Continuity::*;
    assert_eq!(answers, [Follows, Repeats, Skips, Follows, Follows]);
}

#[test]
fn the_indexes_agree_with_a_look_at_every_partition() {
    let (mut all_idle, mut projected) = (0, 0);
    for seed in 0..100 {
        let (mut rng, mut progress, mut now) = (fastrand::Rng::with_seed(seed), progress(&["web"]), 0);
        for step in 0..400 {
            now += i64::from(rng.u32(..4) == 0);
            let (topic, partitions) = [("web", 2 + step / 300), ("other", 1)][usize::from(rng.u32(..4) == 0)];
            // The counters' clocks differ.
            let mut partial = report(topic, rng.u32(..partitions), partitions, now + rng.i64(0..2));
            (partial.header.at_end, partial.header.restarted) = (rng.u32(..20) > 0, rng.u32(..200) == 0);
            partial.had_views = rng.u32(..15) == 0;
            progress.observe(&partial);
            progress.advance(Timestamp(rng.i64(0..=now)));

            let (clock, partitions) =
                (progress.state.clock, || progress.partitions().map(|(_, partition)| partition));
            let active = partitions().filter(|partition| !partition.is_idle(clock, progress.idle_after));
            let lowest = active.map(|partition| partition.watermark).min();
            assert_eq!(progress.allowed(), lowest.unwrap_or(progress.highest()), "seed {seed}");
            let are_at_end = partitions().all(|partition| partition.seen_at_end >= Some(oldest_valid(clock)));
            assert_eq!(progress.projected().is_some(), are_at_end, "seed {seed}");
            let busy = partitions().filter(|partition| partition.quiet_for < progress.idle_after).count();
            assert_eq!(progress.busy, busy, "seed {seed}");
            (all_idle, projected) =
                (all_idle + u32::from(lowest.is_none()), projected + u32::from(are_at_end));
        }
    }
    assert!(all_idle > 100 && projected > 100);
}
