//! What floods, crawlers, long windows and snapshots cost.

use super::listener::{Listener, evicted_views, last_rankings};
use super::model::Table;
use super::rig::Rig;
use super::{View, settings};
use crate::engine::*;

const START: i64 = 1_767_225_600_000;

impl Rig {
    fn with(flags: &str) -> Self {
        Self::new(&settings(&format!("--updates off {flags}")), 1)
    }

    fn view(&mut self, millis: usize, group: &str, url: &str) {
        self.load(millis, View { group, url, ..View::default() });
    }

    fn load(&mut self, millis: usize, view: View<'_>) {
        self.sources[0].count(View { time: START + millis as i64, ..view });
        if self.sources[0].counter.rows() >= 2000 {
            self.flush(0);
        }
    }

    fn bytes_held(&mut self) -> usize {
        self.flush(0);
        self.stage.ranker.bytes_held()
    }

    fn limit_memory(&mut self, bytes: usize) {
        self.stage.allowance = Allowance::new(&Settings { memory: Budget::new(bytes), ..settings("") });
    }
}

/// With whether it is incomplete, and whether it is estimated.
fn first_ranking(heard: &Listener) -> (Table, bool, bool) {
    let (key, table) = last_rankings(&heard.outputs).pop_first().unwrap();
    (table, heard.is_incomplete[&key], heard.is_estimated[&key])
}

/// The table is full before the story breaks: of the flood itself, or of pages that are warmer than it is at first.
#[test]
fn a_flood_neither_keeps_a_hot_page_out_nor_floods_the_late_topic() {
    for earlier_views in [1, 3] {
        let mut rig = Rig::with("--window day --max-pages 1000");
        (0..1000 * earlier_views).for_each(|n| rig.view(0, "", &format!("/earlier/{}", n % 1000)));
        for n in 0..20_000 {
            rig.view(n, "", &if n % 10 == 0 { "/breaking".into() } else { format!("/?cb={n}") });
            if n % 7 == 0 && n < 2000 {
                rig.flush(0);
            }
        }
        let heard = rig.finish();
        let (first, dropped) =
            (&first_ranking(&heard).0.top[0], Vec::from_iter(evicted_views(&heard.outputs)));
        assert!(first.url == "/breaking" && first.views >= 1980, "{first:?}");
        assert_eq!(heard.drop_reasons, [DropReason::PageLimit].into());
        assert!(dropped.iter().sum::<u64>() >= 18_000 && dropped.len() < 200, "{dropped:?}");
    }
}

#[test]
fn a_real_site_is_ranked_at_once_among_forged_hosts() {
    let mut rig = Rig::with("--group-by site --max-groups 200");
    for n in 0..3000 {
        rig.view(10 * n, &format!("forged-{n}"), "/");
        if n >= 2000 && n % 100 == 0 {
            rig.view(10 * n, "real", "/");
        }
    }
    let outputs = rig.finish().outputs;
    let real = last_rankings(&outputs).into_iter().filter(|((_, group), _)| group == "real");
    let first = Vec::from_iter(real.map(|((end, _), table)| (end - START, table.views)).take(2));
    assert_eq!(first, [(25_000, 5), (30_000, 10)]);
    assert!(evicted_views(&outputs).count() < 10);
}

#[test]
fn a_site_gives_its_memory_back_once_the_crawler_has_moved_on() {
    let (mut rig, mut peaks) =
        (Rig::with("--group-by site --window 1m --slide 20s --lateness 0s"), Vec::new());
    for site in 0..8 {
        (0..3000).for_each(|page| rig.view(site * 160_000, &site.to_string(), &format!("/{page}")));
        peaks.push(rig.bytes_held());
        for step in 0..4 {
            (0..8).for_each(|kept| rig.view(site * 160_000 + step * 40_000, &kept.to_string(), "/"));
        }
    }
    rig.flush(0);
    rig.stage.ranker.check_invariants();
    assert!(peaks[7] < peaks[0] * 5 / 4, "{peaks:?}");
}

#[test]
fn a_long_window_takes_two_bytes_a_page_and_slice_and_stops_at_its_limit() {
    let mut rig = Rig::with("--window 1d --lateness 0s");
    let slices = |rig: &mut Rig, slices: std::ops::Range<usize>| {
        for slice in slices {
            (0..600).for_each(|n| rig.view(slice * 5000, "", &format!("/{}", (n * n + slice) % 1009)));
        }
        rig.bytes_held()
    };
    let (early, late) = (slices(&mut rig, 0..10), slices(&mut rig, 10..60));
    assert!(late - early <= 50 * 505 * 2, "from {early} to {late} bytes");

    rig.limit_memory(late);
    assert!(slices(&mut rig, 60..80) <= late);
    assert!(rig.heard.drop_reasons.contains(&DropReason::MemoryLimit));
    rig.stage.ranker.check_invariants();
}

#[test]
fn a_sum_that_would_overflow_is_left_out_and_the_ranking_says_so() {
    let mut rig = Rig::with("--window day --sum-field bytes");
    (0..20_000).for_each(|n| rig.load(n, View { url: "/", sum: MAX_SUM, ..View::default() }));
    let (table, is_incomplete, _) = first_ranking(&rig.finish());
    assert_eq!((table.views, table.sum, is_incomplete), (20_000, 8000 * MAX_SUM, true));
}

#[test]
fn past_the_limit_the_visitors_of_old_and_new_pages_are_estimated_alike() {
    let mut rig = Rig::with("--window day --visitor-field id --rank-by visitors --max-visitors 20000");
    let mut rng = fastrand::Rng::with_seed(1);
    for (url, readers) in [("/morning", 30_000), ("/breaking", 40_000)] {
        let readers: Vec<_> = (0..readers).map(|_| rng.u64(1..)).collect();
        for &visitor in readers.iter().chain(&readers[..10_000]) {
            rig.load(0, View { url, visitor, ..View::default() });
        }
    }
    assert!(rig.stage.ranker.held().visitors <= 20_000);
    let (Table { views, visitors, top, .. }, is_incomplete, is_estimated) = first_ranking(&rig.finish());
    assert_eq!((views, is_estimated, is_incomplete), (90_000, true, false));
    for (estimate, exact) in [(top[0].visitors, 40_000), (top[1].visitors, 30_000), (visitors, 70_000)] {
        assert!(estimate.abs_diff(exact) < exact / 25, "{estimate} for {exact}");
    }
}

#[test]
fn lists_share_one_budget_and_only_the_largest_gives_way() {
    const BYTES: usize = 1_000_000;
    let settings = Settings { memory: Budget::new(BYTES), ..settings("--window day --updates off") };
    let [mut small, mut large] = [(); 2].map(|()| Rig::new(&settings, 1));
    let add = |rig: &mut Rig, pages: std::ops::Range<usize>| {
        pages.for_each(|page| rig.view(0, "", &format!("/{page}")));
        rig.bytes_held()
    };
    assert!(add(&mut large, 0..5000) > BYTES / 2);
    assert!(large.heard.drop_reasons.is_empty(), "the budget has room");
    let held = add(&mut small, 0..2000) + add(&mut large, 5000..20_000);
    assert!((BYTES * 3 / 4..=BYTES).contains(&held), "{held}");
    assert!(small.heard.drop_reasons.is_empty() && !large.heard.drop_reasons.is_empty());
}

#[test]
fn the_oldest_ids_give_way_before_any_view_and_the_others_stay() {
    const BYTES: usize = 400_000;
    let mut rig = Rig::with("--window day");
    rig.limit_memory(BYTES);
    for n in 0..60_000_usize {
        // Every tenth event comes again a minute later.
        for id in [Some(n), n.checked_sub(3000).filter(|id| id % 10 == 0)].into_iter().flatten() {
            rig.load(20 * n, View { url: "/", id: 1 + id as u64, ..View::default() });
        }
    }
    assert!(rig.bytes_held() <= BYTES && rig.stage.ranker.notes.forgotten_ids > 0);
    let heard = rig.finish();
    assert_eq!((first_ranking(&heard).0.top[0].views, heard.drop_reasons.len()), (60_000, 0));
}

/// By the resident size of a process that does nothing else.
#[cfg(target_os = "linux")]
mod resident {
    use std::io::{Read, Seek, Write};

    use super::*;
    use crate::stored::snapshot::{Restore, Writer};

    const CHUNK_BYTES: usize = 512 * 1024;

    /// Runs the calling test again in a process of its own, where `test` is given the peak's growth so far.
    fn alone(test: impl FnOnce(&dyn Fn() -> u64)) {
        const MARK: &str = "TEST_IS_ALONE";
        if std::env::var_os(MARK).is_none() {
            let mut command = std::process::Command::new(std::env::current_exe().unwrap());
            let output =
                command.env(MARK, "1").args(["--exact", std::thread::current().name().unwrap()]).output();
            let text = String::from_utf8(output.unwrap().stdout).unwrap();
            return assert!(text.contains("1 passed"), "{text}");
        }
        let bytes = |field: &str| {
            let status = std::fs::read_to_string("/proc/self/status").unwrap();
            let line = status.lines().find_map(|line| line.strip_prefix(field)).unwrap();
            line.trim_end_matches("kB").trim().parse::<u64>().unwrap() * 1024
        };
        // Code is paged in as it first runs, which is not the ranker's memory.
        let before = bytes("RssAnon:");
        test(&|| bytes("VmHWM:") - bytes("RssFile:") - before);
    }

    /// Writes a snapshot while `go_on` runs between its chunks, and then starts again from it.
    fn restart(mut rig: Rig, mut go_on: impl FnMut(&mut Rig)) {
        let (mut writer, mut file) = (Writer::begin(&mut rig.stage.ranker), tempfile::tempfile().unwrap());
        let (held, mut chunk, mut is_last) = (rig.stage.ranker.bytes_held(), Vec::new(), false);
        while !is_last {
            go_on(&mut rig);
            chunk.clear();
            is_last = writer.next_chunk(&mut chunk, CHUNK_BYTES);
            file.write_all(&chunk).unwrap();
        }
        let shape = &rig.settings.shape.clone();
        drop((rig, writer));
        file.rewind().unwrap();
        let mut restore = Restore::new(shape, &Default::default());
        chunk.resize(CHUNK_BYTES, 0);
        while let read @ 1.. = file.read(&mut chunk).unwrap() {
            restore.push(&chunk[..read]).unwrap();
        }
        let restored = restore.finish().unwrap();
        assert!(restored.bytes_held() <= held * 11 / 10, "{} bytes from {held}", restored.bytes_held());
    }

    #[test]
    fn a_snapshot_and_a_restore_stay_within_a_third_above_the_live_state() {
        let (mut rig, mut views) = (Rig::with("--window month --visitor-field client"), 0..);
        alone(|peak| {
            let mut visit = |rig: &mut Rig, visits| {
                for n in views.by_ref().take(visits) {
                    let url = format!("/section/a-story-about-something-{}", n * 7919 % 100_000);
                    rig.load(n, View { url: &url, visitor: n as u64, ..View::default() });
                }
                rig.flush(0);
            };
            visit(&mut rig, 250_000);
            let live = peak();
            assert!(live <= rig.stage.ranker.bytes_held() as u64 * 5 / 4, "{live} bytes are priced too low");
            restart(rig, |rig| visit(rig, 500));
            assert!(peak() <= live * 4 / 3, "{} bytes at the peak, {live} live", peak());
        });
    }

    #[test]
    fn a_flood_of_everything_stays_within_the_memory_through_a_snapshot_and_a_restore() {
        const MEMORY: u64 = 40 << 20;
        const COUNTER_AND_CHUNKS: u64 = 8 << 20;
        let mut rig = Rig::with("--window 1d --group-by site --visitor-field a --sum-field b --label c=d");
        rig.limit_memory(MEMORY as usize / 3 * 2);
        alone(|peak| {
            let (mut views, labels) = (0.., &["A title"]);
            // Results that were kept would count as the ranker's memory.
            let mut flood = |rig: &mut Rig, count| {
                for n in views.by_ref().take(count) {
                    let url = &format!("/{n}{}", "x".repeat(if n < 50_000 { 0 } else { 700 }));
                    let group = &(if n % 40 == 0 { n } else { n % 5 }).to_string();
                    rig.load(n, View { url, group, visitor: n as u64, sum: 1, labels, ..View::default() });
                }
                rig.flush(0);
                std::mem::take(&mut rig.heard).drop_reasons
            };
            let reasons = Vec::from_iter((0..45).flat_map(|_| flood(&mut rig, 2000)));
            assert!(reasons.contains(&DropReason::MemoryLimit));
            restart(rig, |rig| _ = flood(rig, 300));
            assert!(peak() <= MEMORY + COUNTER_AND_CHUNKS, "{} bytes at the peak", peak());
        });
    }
}
