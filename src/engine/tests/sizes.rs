//! What floods, crawlers, long windows and snapshots cost.

use super::case::{Listener, last_rankings};
use super::{Source, View, settings};
use crate::engine::*;

const START: i64 = 1_767_225_600_000;

/// Both stages, and what came out of them.
struct Load {
    source: Source,
    stage: RankerStage,
    results: Results,
}

#[derive(Default)]
struct Results {
    /// Of each ranking with a top: its group, its window's end, and its first page with its views.
    winners: Vec<(String, i64, String, u64)>,
    dropped_records: u64,
    dropped_views: [u64; DropReason::ALL.len()],
}

impl Results {
    fn hear(&mut self, output: Output<'_>) {
        match output {
            Output::Ranking(Ranking { window, top, .. }) => {
                let (group, end) = (window.group.unwrap_or_default(), window.end.0 - START);
                self.winners.extend(top.first().map(|page| (group.into(), end, page.url.into(), page.views)));
            }
            Output::Update(_) | Output::History(_) => {}
            Output::Dropped(dropped) => {
                self.dropped_records += 1;
                self.dropped_views[dropped.reason as usize] += dropped.views;
            }
        }
    }
}

impl Load {
    fn new(flags: &str) -> Self {
        Self::with(&settings(&format!("--updates off {flags}")))
    }

    fn with(settings: &Settings) -> Self {
        let source = Source::new(settings, CounterState::default());
        Self { source, stage: RankerStage::new(settings), results: Results::default() }
    }

    fn view(&mut self, millis: usize, group: &str, url: &str) {
        self.count(millis, View { group, url, ..View::default() });
    }

    fn count(&mut self, millis: usize, view: View<'_>) {
        self.source.count(View { time: START + millis as i64, ..view }, Timestamp::LATEST);
        if self.source.counter.rows() >= 2000 {
            self.flush();
        }
    }

    fn seal(&mut self) -> Partial {
        self.source.seal(&Header { partitions: 1, ..Header::default() })
    }

    fn flush(&mut self) {
        let partial = self.seal();
        self.stage.apply(&partial, |output| self.results.hear(output));
    }

    fn finish(mut self) -> Results {
        self.source.counter.finish();
        self.flush();
        self.results
    }

    /// What the end of the input causes.
    fn closing(mut self) -> Listener {
        self.source.counter.finish();
        let (partial, mut heard) = (self.seal(), Listener::default());
        self.stage.apply(&partial, |output| heard.hear(output));
        heard
    }
}

/// The table is full before the story breaks: of the flood itself, or of pages that are warmer than it is at first.
#[test]
fn a_flood_neither_keeps_a_hot_page_out_nor_floods_the_late_topic() {
    for earlier_views in [1, 3] {
        let mut load = Load::new("--window day --max-pages 1000");
        (0..1000 * earlier_views).for_each(|n| load.view(0, "", &format!("/earlier/{}", n % 1000)));
        for n in 0..20_000 {
            load.view(n, "", &if n % 10 == 0 { "/breaking".into() } else { format!("/?cb={n}") });
            if n % 7 == 0 && n < 2000 {
                load.flush();
            }
        }
        let results = load.finish();
        let (_, _, url, views) = &results.winners[0];
        assert!(url == "/breaking" && *views >= 1980, "{url} has {views}");
        assert!(results.dropped_views[DropReason::PageLimit as usize] >= 18_000);
        assert!(results.dropped_records < 200, "{} records", results.dropped_records);
    }
}

#[test]
fn a_real_site_is_ranked_at_once_among_forged_hosts() {
    let mut load = Load::new("--group-by site --max-groups 200");
    for n in 0..3000 {
        load.view(10 * n, &format!("forged-{n}"), "/");
        if n >= 2000 && n % 100 == 0 {
            load.view(10 * n, "real", "/");
        }
    }
    let results = load.finish();
    let real = results.winners.iter().filter(|(group, ..)| group == "real");
    assert_eq!(
        real.map(|&(_, end, _, views)| (end, views)).take(2).collect::<Vec<_>>(),
        [(25_000, 5), (30_000, 10)]
    );
    assert!(results.dropped_records < 10, "{} records", results.dropped_records);
}

#[test]
fn a_site_gives_its_memory_back_once_the_crawler_has_moved_on() {
    let (mut load, mut peaks) =
        (Load::new("--group-by site --window 1m --slide 20s --lateness 0s"), Vec::new());
    for site in 0..8 {
        (0..3000).for_each(|page| load.view(site * 160_000, &site.to_string(), &format!("/{page}")));
        load.flush();
        peaks.push(load.stage.ranker.bytes_held());
        for step in 0..4 {
            (0..8).for_each(|kept| load.view(site * 160_000 + step * 40_000, &kept.to_string(), "/"));
        }
    }
    load.flush();
    load.stage.ranker.check_invariants();
    assert!(peaks[7] < peaks[0] * 5 / 4, "{peaks:?}");
}

#[test]
fn a_long_window_takes_two_bytes_a_page_and_slice_and_stops_at_its_limit() {
    let mut settings = settings("--window 1d --lateness 0s --updates off");
    let mut load = Load::with(&settings);
    let slices = |load: &mut Load, slices: std::ops::Range<usize>| {
        for slice in slices {
            (0..600).for_each(|n| load.view(slice * 5000, "", &format!("/{}", (n * n + slice) % 1009)));
        }
        load.flush();
        load.stage.ranker.bytes_held()
    };
    let (early, late) = (slices(&mut load, 0..10), slices(&mut load, 10..60));
    assert!(late - early <= 50 * 505 * 2, "from {early} to {late} bytes");

    settings.memory = Budget::new(late);
    load.stage.allowance = Allowance::new(&settings);
    assert!(slices(&mut load, 60..80) <= late);
    assert!(load.results.dropped_views[DropReason::MemoryLimit as usize] > 0);
    load.stage.ranker.check_invariants();
}

#[test]
fn a_sum_that_would_overflow_is_left_out_and_the_ranking_says_so() {
    let mut load = Load::new("--window day --sum-field bytes");
    (0..20_000).for_each(|n| load.count(n, View { url: "/", sum: MAX_SUM, ..View::default() }));
    let heard = load.closing();
    let (key, table) = last_rankings(&heard.outputs).pop_first().unwrap();
    assert_eq!((table.views, table.sum, heard.is_incomplete[&key]), (20_000, 8000 * MAX_SUM, true));
}

#[test]
fn cold_means_cold_by_the_lists_measure() {
    let mut load = Load::new("--window day --sum-field price --rank-by sum --max-pages 1000");
    load.count(0, View { url: "/yacht", sum: 1_000_000, ..View::default() });
    (0..5000).for_each(|n| load.count(n, View { url: &format!("/{n}"), sum: 1, ..View::default() }));
    assert_eq!(load.finish().winners[0].2, "/yacht");

    let mut load = Load::new("--window day --visitor-field id --rank-by visitors --max-pages 100");
    (1..=50).for_each(|visitor| load.count(0, View { url: "/story", visitor, ..View::default() }));
    (0..30_000)
        .for_each(|n| load.count(n, View { url: &format!("/{}", n / 60), visitor: 99, ..View::default() }));
    assert_eq!(load.finish().winners[0].2, "/story");
}

#[test]
fn past_the_limit_the_visitors_of_old_and_new_pages_are_estimated_alike() {
    let mut load = Load::new("--window day --visitor-field id --rank-by visitors --max-visitors 20000");
    let mut rng = fastrand::Rng::with_seed(1);
    for (url, readers) in [("/morning", 30_000), ("/breaking", 40_000)] {
        let readers: Vec<_> = (0..readers).map(|_| rng.u64(1..)).collect();
        for &visitor in readers.iter().chain(&readers[..10_000]) {
            load.count(0, View { url, visitor, ..View::default() });
        }
    }
    assert!(load.stage.ranker.visitors_held() <= 20_000);
    let heard = load.closing();
    let (key, table) = last_rankings(&heard.outputs).pop_first().unwrap();
    assert_eq!((table.views, heard.is_estimated[&key], heard.is_incomplete[&key]), (90_000, true, false));
    for (estimate, exact) in
        [(table.top[0].visitors, 40_000), (table.top[1].visitors, 30_000), (table.visitors, 70_000)]
    {
        assert!(estimate.abs_diff(exact) < exact / 25, "{estimate} for {exact}");
    }
}

#[test]
fn lists_share_one_budget_and_only_the_largest_gives_way() {
    const BYTES: usize = 1_000_000;
    let settings = settings(&format!("--window day --updates off --state-bytes {BYTES}"));
    let [mut small, mut large] = [(); 2].map(|()| Load::with(&settings));
    let add = |load: &mut Load, pages: std::ops::Range<usize>| {
        pages.for_each(|page| load.view(0, "", &format!("/{page}")));
        load.flush();
        load.stage.ranker.bytes_held()
    };
    assert!(add(&mut large, 0..5000) > BYTES / 2);
    assert_eq!(large.results.dropped_records, 0, "the budget has room");
    let held = add(&mut small, 0..2000) + add(&mut large, 5000..20_000);
    assert!((BYTES * 3 / 4..=BYTES).contains(&held), "{held}");
    assert!(small.results.dropped_records == 0 && large.results.dropped_records > 0);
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
    fn restart(mut load: Load, shape: &Shape, mut go_on: impl FnMut(&mut Load)) -> Ranker {
        let (mut writer, mut file) = (Writer::begin(&mut load.stage.ranker), tempfile::tempfile().unwrap());
        let (held, mut chunk, mut is_last) = (load.stage.ranker.bytes_held(), Vec::new(), false);
        while !is_last {
            go_on(&mut load);
            chunk.clear();
            is_last = writer.next_chunk(&mut chunk, CHUNK_BYTES);
            file.write_all(&chunk).unwrap();
        }
        drop((load, writer));
        file.rewind().unwrap();
        let mut restore = Restore::new(shape, &Default::default());
        chunk.resize(CHUNK_BYTES, 0);
        while let read @ 1.. = file.read(&mut chunk).unwrap() {
            restore.push(&chunk[..read]).unwrap();
        }
        let restored = restore.finish().unwrap();
        assert!(restored.bytes_held() <= held * 11 / 10, "{} bytes from {held}", restored.bytes_held());
        restored
    }

    #[test]
    fn a_snapshot_and_a_restore_stay_within_a_third_above_the_live_state() {
        let settings = settings("--window month --visitor-field client --updates off");
        alone(|peak| {
            let (mut load, mut views) = (Load::with(&settings), 0..);
            let mut visit = |load: &mut Load, visits| {
                for n in views.by_ref().take(visits) {
                    let url = format!("/section/a-story-about-something-{}", n * 7919 % 100_000);
                    load.count(n, View { url: &url, visitor: n as u64, ..View::default() });
                }
                load.flush();
            };
            visit(&mut load, 250_000);
            let live = peak();
            assert!(live <= load.stage.ranker.bytes_held() as u64 * 5 / 4, "{live} bytes are priced too low");
            restart(load, &settings.shape, |load| visit(load, 500));
            assert!(peak() <= live * 4 / 3, "{} bytes at the peak, {live} live", peak());
        });
    }

    #[test]
    fn a_flood_of_everything_stays_within_the_memory_through_a_snapshot_and_a_restore() {
        const MEMORY: u64 = 40 << 20;
        const COUNTER_AND_CHUNKS: u64 = 8 << 20;
        let flags = "--window 1d --group-by site --visitor-field a --sum-field b --label c=d --updates off";
        let settings = Settings { memory: Budget::new(MEMORY as usize / 3 * 2), ..settings(flags) };
        alone(|peak| {
            let (mut load, mut views) = (Load::with(&settings), 0..);
            let mut flood = |load: &mut Load, count| {
                for n in views.by_ref().take(count) {
                    let url = format!("/{n}{}", "x".repeat(if n < 50_000 { 0 } else { 700 }));
                    let group = (if n % 40 == 0 { n } else { n % 5 }).to_string();
                    let view = View {
                        url: &url,
                        group: &group,
                        visitor: n as u64,
                        sum: 1,
                        labels: &["A title"],
                        ..View::default()
                    };
                    load.count(n, view);
                }
                load.flush();
            };
            flood(&mut load, 90_000);
            assert!(load.results.dropped_views[DropReason::MemoryLimit as usize] > 0);
            restart(load, &settings.shape, |load| flood(load, 300));
            assert!(peak() <= MEMORY + COUNTER_AND_CHUNKS, "{} bytes at the peak", peak());
        });
    }
}
