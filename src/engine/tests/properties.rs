//! The engine gives what the naive model gives, over random settings, partitions and interleavings.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Mutex;

use fastrand::Rng;

use super::case::{Case, Counters, Listener, evicted_views, last_rankings, pick};
use super::model::{self, Eviction, Model, Output};
use super::{Source, View, apply_sorted, for_each_seed, settings};
use crate::engine::*;
use crate::stored::snapshot;

const ARRIVAL: Timestamp = Timestamp::LATEST;

/// Runs the views to the end. `is_cut` says after which of them a partial ends.
fn run(case: &Case, views: &[(usize, model::View)], mut is_cut: impl FnMut() -> bool) -> Listener {
    let (mut counters, mut listener) = (Counters::new(case), Listener::default());
    let mut stage = stage_of(case);
    for (partition, view) in views {
        let verdict = counters.count(*partition, view);
        if is_cut() || matches!(verdict, Verdict::Late { .. }) {
            stage.apply(&counters.seal(*partition, None), |output| listener.hear(output));
        }
        if let Verdict::Late { watermark } = verdict {
            listener.outputs.push(Output::Late { watermark: watermark.0 });
        }
    }
    counters.finish(None).iter().for_each(|partial| stage.apply(partial, |output| listener.hear(output)));
    listener
}

/// With the case's rules as they are, also those that only the service has.
fn stage_of(case: &Case) -> RankerStage {
    RankerStage::of(Ranker::new(&case.engine.shape, &case.engine.rules), &case.engine)
}

fn assert_ascending(outputs: &[Output]) {
    let mut ends = BTreeMap::new();
    for output in outputs {
        if let Output::Ranking { group, end, .. } = output {
            assert!(ends.insert(group, end) <= Some(end), "a group's rankings ascend by window");
        }
    }
}

/// The model has no sample, so where visitors are estimates they must say so, and are not compared.
fn assert_same(heard: Listener, expected: Vec<Output>, estimated_until: i64, model: &Model, case: &Case) {
    for [group, url, label] in &heard.labels {
        assert!(model.label(group, url).is_none_or(|it| it == label), "the label of {url}");
    }
    assert!(heard.is_estimated.iter().all(|((end, _), &says_so)| !says_so || *end <= estimated_until));
    let [actual, expected] = [heard.outputs, expected].map(|mut outputs| {
        let evicted = evicted_views(&outputs);
        outputs.retain(|output| !matches!(output, Output::Evicted { .. }));
        for output in &mut outputs {
            match output {
                Output::Update { end, visitors, .. } if *end <= estimated_until => *visitors = 0,
                Output::Ranking { end, group, table, .. }
                    if heard.is_estimated.get(&(*end, group.clone())) != Some(&false)
                        && *end <= estimated_until =>
                {
                    table
                        .top
                        .iter_mut()
                        .map(|it| &mut it.visitors)
                        .chain([&mut table.visitors])
                        .for_each(|it| *it = 0);
                }
                _ => {}
            }
        }
        outputs.sort();
        (outputs, evicted)
    });
    assert_eq!(actual, expected, "with {:?} and {:?}", case.model, case.engine.limits);
}

#[test]
fn each_view_causes_what_the_model_says() {
    let cuts = Mutex::new(BTreeSet::new());
    for_each_seed(600, |rng| {
        let mut case = Case::random(rng, 3);
        // The model evicts between views, and cannot say in which order estimates come or when they change.
        if !case.has_several_values() && rng.u8(..3) > 0 {
            tighten(&mut case.engine, rng);
            case = case.without_ids();
            if case.model.rank_by.ends_with("visitors")
                || (case.model.updates == "changed" && case.engine.shape.visitor_field.is_some())
            {
                (case.engine.limits.visitors, case.engine.memory) = (Limits::MOST, Budget::new(1 << 30));
            }
        }
        let mut model = Model::new(case.model.clone(), case.partitions).following_pages();
        let (mut counters, mut stage, mut estimated_until) =
            (Counters::new(&case), stage_of(&case), i64::MIN);
        for (partition, view) in &case.views {
            let (mut heard, mut evictions, RankerStage { ranker, allowance, .. }) =
                (Listener::default(), [vec![], vec![]], &mut stage);
            if let Verdict::Late { watermark } = counters.count(*partition, view) {
                heard.outputs.push(Output::Late { watermark: watermark.0 });
            }
            let partial = counters.seal(*partition, None);
            let cut = |ranker: &mut Ranker, step| {
                if partial.steps.iter().skip(step as usize).any(|it| matches!(it, Step::Views(_))) {
                    return false;
                }
                let Some(choice) = ranker.choose_cut(allowance, true) else { return false };
                let has_moved =
                    partial.steps.iter().take(step as usize).any(|it| matches!(it, Step::Advance(_)));
                let evictions = &mut evictions[usize::from(has_moved)];
                let kind = match ranker.names_of(&choice) {
                    Cut::Pages(reason, names) => {
                        evictions.push(Eviction::Pages(names));
                        ("pages", Some(reason))
                    }
                    Cut::Groups(reason, names) => {
                        evictions.push(Eviction::Groups(names.into_iter().map(|it| it.0).collect()));
                        ("groups", Some(reason))
                    }
                    Cut::Visitors(sampling) => {
                        estimated_until = case.engine.shape.windows.end(sampling.through).0;
                        ("visitors", None)
                    }
                    Cut::EventIds(_) => unreachable!("there are none"),
                };
                cuts.lock().unwrap().insert(kind);
                ranker.cut(choice);
                true
            };
            apply_sorted(ranker, &partial, cut, |output| heard.hear(output));
            assert!(
                ranker.pages_held() <= case.engine.limits.pages
                    && ranker.groups_held() <= case.engine.limits.groups
            );
            if evictions.iter().flatten().all(|it| matches!(it, Eviction::Pages(_))) {
                assert_ascending(&heard.outputs);
            }
            assert_same(
                heard,
                model.push_evicting(*partition, view, &evictions),
                estimated_until,
                &model,
                &case,
            );
            model.retain_groups(&ranker.group_names());
            if rng.u8(..30) == 0 {
                ranker.check_invariants();
            }
        }
        let mut heard = Listener::default();
        stage.allowance = Allowance::new(&settings(""));
        counters.finish(None).iter().for_each(|partial| stage.apply(partial, |output| heard.hear(output)));
        assert_same(heard, model.finish(), estimated_until, &model, &case);
        let ranker = stage.ranker;
        let groups = usize::from(case.engine.shape.group_by.is_none());
        assert_eq!((ranker.pages_held(), ranker.visitors_held(), ranker.groups_held()), (0, 0, groups));
    });
    let cuts = cuts.into_inner().unwrap();
    assert!(cuts.len() == 5 || std::env::var("TEST_SEED").is_ok(), "only these cuts were made: {cuts:?}");
}

#[test]
fn where_partials_are_cut_changes_nothing() {
    for_each_seed(300, |rng| {
        let case = Case::random(rng, 1);
        let [one_by_one, seldom] = [1, 30].map(|one_in| {
            let mut heard = run(&case, &case.views, || rng.u8(..one_in) == 0);
            // A window's updates come in the order of their pages' ids.
            let is_update = |output: &Output| matches!(output, Output::Update { .. });
            heard.outputs.chunk_by_mut(|a, b| is_update(a) && is_update(b)).for_each(<[_]>::sort);
            heard
        });
        assert_eq!(seldom, one_by_one);
    });
}

/// `latest` leaves out corrections by design.
fn with_every_last_ranking(mut case: Case) -> Case {
    if case.engine.rules.rankings == Rankings::Latest {
        case.engine.rules.rankings = Rankings::All;
    }
    case
}

#[test]
fn the_order_of_partitions_changes_no_last_ranking_and_no_late_record() {
    for_each_seed(300, |rng| {
        let case = with_every_last_ranking(Case::random(rng, 4));
        let mut backlog = case.views.clone();
        backlog.sort_by_key(|(partition, _)| *partition);

        let [interleaved, backlog] = [&case.views, &backlog].map(|views| {
            let mut outputs = run(&case, views, || rng.bool()).outputs;
            let rankings = last_rankings(&outputs);
            outputs.retain(|output| matches!(output, Output::Late { .. }));
            outputs.sort();
            (rankings, outputs)
        });
        assert_eq!(interleaved, backlog);
    });
}

fn tighten(settings: &mut Settings, rng: &mut Rng) {
    let (pages, groups, visitors) = (pick(rng, [3, 40, 1000]), pick(rng, [1, 2, 10]), pick(rng, [6, 1000]));
    settings.limits = Limits { pages, groups, visitors };
    settings.memory = Budget::new(pick(rng, [4000, 20_000, 1 << 30, 1 << 30]));
}

#[test]
fn at_any_limit_a_ranking_is_exact_or_says_so_and_every_lost_view_is_reported() {
    for_each_seed(600, |rng| {
        let mut case = with_every_last_ranking(Case::random(rng, 3)).without_ids();
        let exact = last_rankings(&run(&case, &case.views, || false).outputs);
        tighten(&mut case.engine, rng);
        let heard = run(&case, &case.views, || rng.u8(..5) == 0);
        let ranked = last_rankings(&heard.outputs);
        for (key, table) in &ranked {
            let without_visitors = |table: &model::Table| (table.views, table.pages, table.sum);
            let is_right = match heard.is_estimated[key] {
                true => without_visitors(&exact[key]) == without_visitors(table),
                false => exact[key] == *table,
            };
            assert!(heard.is_incomplete[key] || is_right, "{key:?} has {table:?}");
        }

        // A view that is lost under one key may still be in its group's total.
        if case.has_several_values() {
            return;
        }
        let reported = evicted_views(&heard.outputs);
        // Windows that are a whole number of lengths apart have no view in common.
        let (per_record, mut lost_by_phase) =
            (case.engine.shape.windows.per_record(), BTreeMap::<i64, u64>::new());
        for (key, table) in &exact {
            let phase = case.engine.shape.windows.last_ended(Timestamp(key.0)).0.rem_euclid(per_record);
            *lost_by_phase.entry(phase).or_default() +=
                table.views - ranked.get(key).map_or(0, |table| table.views);
        }
        assert!(reported <= lost_by_phase.values().sum(), "{reported} reported, {lost_by_phase:?} lost");
        // Like any late view, one that only some windows of an evicted group refuse is not reported.
        if per_record == 1 || case.engine.shape.group_by.is_none() {
            assert!(
                lost_by_phase.values().all(|&lost| lost <= reported),
                "{reported} reported, {lost_by_phase:?} lost"
            );
        }
    });
}

#[test]
fn a_snapshot_and_the_cuts_replay_to_the_same_results_with_other_ids_and_prices() {
    for_each_seed(400, |rng| {
        let mut case = Case::random(rng, 3);
        case.engine.rules.idle_after = Span(pick(rng, [100, 1500]));
        case.engine.rules.skips_replaced = rng.bool();
        if rng.bool() {
            tighten(&mut case.engine, rng);
        }
        let (mut counters, mut partials) = (Counters::new(&case), Vec::new());
        let mut clock = rng.bool().then_some(Timestamp(1_800_000_000_000));
        for (partition, view) in &case.views {
            counters.count(*partition, view);
            while rng.u8(..3) == 0 {
                clock = clock.map(|now| now + Span(rng.i64(0..900)));
                partials.push(counters.seal(rng.usize(..case.partitions), clock));
            }
        }
        partials.extend(counters.finish(clock));
        let (before, after) = partials.split_at(rng.usize(..partials.len()));

        let mut stage = stage_of(&case);
        before.iter().for_each(|partial| stage.apply(partial, |_| {}));
        let RankerStage { mut ranker, mut allowance, .. } = stage;
        // It is written while the ranker goes on.
        let (mut writer, mut bytes) = (snapshot::Writer::begin(&mut ranker), Vec::new());
        let (mut heard, mut facts) = (Listener::default(), VecDeque::new());
        let chunk_bytes = pick(rng, [0, 50, 1000]);
        for (index, partial) in after.iter().enumerate() {
            let cut = |ranker: &mut Ranker, step| {
                let choice = ranker.choose_cut(&mut allowance, true);
                facts.extend(choice.iter().map(|choice| ((index, step), ranker.fact_of(choice))));
                choice.map(|choice| ranker.cut(choice)).is_some()
            };
            apply_sorted(&mut ranker, partial, cut, |output| heard.hear(output));
            writer.next_chunk(&mut bytes, chunk_bytes);
        }
        writer.next_chunk(&mut bytes, usize::MAX);

        let (mut restored, mut again) =
            (snapshot::from_bytes(&case.engine.shape, &bytes).unwrap(), Listener::default());
        restored.disguise(rng);
        restored.check_invariants();
        for (index, partial) in after.iter().enumerate() {
            let cut = |ranker: &mut Ranker, step| {
                let fact = facts.pop_front_if(|(at, _)| *at == (index, step));
                fact.map(|(_, fact)| ranker.cut(ranker.choice_of(&fact))).is_some()
            };
            apply_sorted(&mut restored, partial, cut, |output| again.hear(output));
        }
        assert_eq!(again, heard);
    });
}

#[test]
fn skipping_replaced_rankings_changes_no_groups_newest_after_any_partial() {
    let skipped = std::sync::atomic::AtomicUsize::new(0);
    for_each_seed(200, |rng| {
        let mut case = Case::random(rng, 2);
        case.engine.rules.rankings = Rankings::Latest;
        let mut stages = [false, true].map(|skips_replaced| {
            case.engine.rules.skips_replaced = skips_replaced;
            stage_of(&case)
        });
        let mut counters = Counters::new(&case);
        for (partition, view) in &case.views {
            counters.count(*partition, view);
            let Some(partial) = (rng.u8(..15) == 0).then(|| counters.seal(*partition, None)) else {
                continue;
            };
            let [(all, newest), (fewer, newest_of_fewer)] = stages.each_mut().map(|stage| {
                let (mut heard, mut newest) = (Listener::default(), BTreeMap::new());
                stage.apply(&partial, |output| heard.hear(output));
                for output in &heard.outputs {
                    if let Output::Ranking { end, group, table, .. } = output {
                        newest.insert(group.clone(), (*end, table.clone()));
                    }
                }
                (heard.outputs.len(), newest)
            });
            assert_eq!(newest_of_fewer, newest);
            skipped.fetch_add(all - fewer, std::sync::atomic::Ordering::Relaxed);
        }
    });
    assert!(skipped.into_inner() > 1000);
}

#[test]
fn a_partial_grows_with_distinct_pages_and_not_with_views_or_windows() {
    let mut source = Source::new(&settings("--window 1d --slide 5s"), CounterState::default());
    for index in 0..9000 {
        source.count(
            View { time: 1_700_000_000_000, url: ["/a", "/b", "/c"][index % 3], ..View::default() },
            ARRIVAL,
        );
    }
    assert_eq!(source.seal(&Header::default()).counts.len(), 3);
}

#[test]
fn a_partial_ends_soon_after_it_is_full() {
    const FULL_BYTES: usize = 100_000;
    for url_bytes in [1, 40, 6000] {
        let mut source =
            Source::new(&settings("--visitor-field a --sum-field b --label c=d"), CounterState::default());
        let count = 2 * FULL_BYTES / (url_bytes + 20);
        for index in 0..count {
            let (url, time) = (&format!("{index:0url_bytes$}"), 1_700_000_000_000 + index as i64 * 500);
            let labels = &[&*index.to_string()];
            source.count(
                View {
                    time,
                    url,
                    visitor: u64::MAX,
                    sum: MAX_SUM,
                    labels,
                    id: time as u64 % 3 * time as u64,
                    ..View::default()
                },
                ARRIVAL,
            );
        }
        let partials = source.seal_in(&Header::default(), FULL_BYTES);
        assert_eq!(partials.iter().map(Partial::views).sum::<u64>(), count as u64);
        assert!(
            partials.len() > 1 && partials[1..].iter().all(|partial| partial.header.link == Link::Continues)
        );
        for partial in partials {
            let mut bytes = Vec::new();
            crate::stored::partial::write(&partial, &mut bytes);
            assert!(
                bytes.len() < FULL_BYTES + url_bytes + 200,
                "{} bytes with URLs of {url_bytes}",
                bytes.len()
            );
        }
    }
}
