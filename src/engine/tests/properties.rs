//! The engine gives what the naive model gives, over random settings, partitions and interleavings.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use fastrand::Rng;

use super::case::{Case, Placed, pick};
use super::listener::{Listener, evicted_views, last_rankings};
use super::model::{self, Eviction, Model, Output};
use super::rig::Rig;
use super::{Source, View, apply_sorted, for_each_seed, settings};
use crate::engine::*;
use crate::stored::snapshot;

/// Runs the views to the end. `is_cut` says after which of them a partial ends.
fn run(case: &Case, views: &[Placed], mut is_cut: impl FnMut() -> bool) -> Listener {
    let mut rig = Rig::new(&case.engine, case.partitions);
    for view in views {
        let late = rig.count(view);
        if is_cut() || late.is_some() {
            rig.flush(view.0);
        }
        rig.heard.outputs.extend(late);
    }
    rig.finish()
}

fn assert_ascending(outputs: &[Output]) {
    let mut ends = BTreeMap::new();
    for output in outputs {
        let Output::Ranking { group, end, .. } = output else { continue };
        assert!(ends.insert(group, end) <= Some(end), "a group's rankings ascend by window");
    }
}

/// The model has no sample, so where visitors are estimates they must say so, and are not compared.
fn assert_same(heard: Listener, expected: Vec<Output>, estimated_until: i64, model: &Model, case: &Case) {
    for [group, url, label] in &heard.labels {
        assert!(model.label(group, url).is_none_or(|it| it == label), "the label of {url}");
    }
    assert!(heard.is_estimated.iter().all(|((end, _), &says_so)| !says_so || *end <= estimated_until));
    let [actual, expected] = [heard.outputs, expected].map(|mut outputs| {
        let evicted = evicted_views(&outputs).sum::<u64>();
        outputs.retain(|output| !matches!(output, Output::Evicted { .. }));
        for output in &mut outputs {
            match output {
                Output::Update { end, visitors, .. } if *end <= estimated_until => *visitors = 0,
                Output::Ranking { end, group, table, .. }
                    if heard.is_estimated.get(&(*end, group.clone())) != Some(&false)
                        && *end <= estimated_until =>
                {
                    table.top.iter_mut().for_each(|entry| entry.visitors = 0);
                    table.visitors = 0;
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
    let mut cuts = BTreeSet::new();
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
        let (mut rig, mut estimated_until) = (Rig::new(&case.engine, case.partitions), i64::MIN);
        for placed @ (partition, view) in &case.views {
            let (mut heard, mut evictions) = (Listener::default(), [vec![], vec![]]);
            heard.outputs.extend(rig.count(placed));
            let (partial, RankerStage { ranker, allowance, .. }) = (rig.seal(*partition), &mut rig.stage);
            let cut = |ranker: &mut Ranker, step| {
                let (done, left) = partial.steps.split_at(partial.steps.len().min(step as usize));
                if left.iter().any(|it| matches!(it, Step::Views(_))) {
                    return false;
                }
                let Some(choice) = ranker.choose_cut(allowance, true) else { return false };
                let evictions =
                    &mut evictions[usize::from(done.iter().any(|it| matches!(it, Step::Advance(_))))];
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
                cuts.insert(kind);
                ranker.cut(choice);
                true
            };
            apply_sorted(ranker, &partial, cut, |output| heard.hear(output));
            let Limits { pages, groups, .. } = case.engine.limits;
            assert!(ranker.held().pages <= pages && ranker.held().groups <= groups);
            if evictions.iter().flatten().all(|it| matches!(it, Eviction::Pages(_))) {
                assert_ascending(&heard.outputs);
            }
            let expected = model.push_evicting(*partition, view, &evictions);
            assert_same(heard, expected, estimated_until, &model, &case);
            model.retain_groups(&ranker.group_names());
            if rng.u8(..30) == 0 {
                ranker.check_invariants();
            }
        }
        rig.stage.allowance = Allowance::new(&settings(""));
        assert_same(rig.finish(), model.finish(), estimated_until, &model, &case);
        let (ranker, groups) = (rig.stage.ranker, usize::from(case.engine.shape.group_by.is_none()));
        assert_eq!(ranker.held(), Limits { pages: 0, groups, visitors: 0 });
    });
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
            let is_right = exact[key] == *table
                || (heard.is_estimated[key] && without_visitors(&exact[key]) == without_visitors(table));
            assert!(heard.is_incomplete[key] || is_right, "{key:?} has {table:?}");
        }

        // A view that is lost under one key may still be in its group's total.
        if case.has_several_values() {
            return;
        }
        let reported: u64 = evicted_views(&heard.outputs).sum();
        // Windows that are a whole number of lengths apart have no view in common.
        let (per_record, mut lost_by_phase) =
            (case.engine.shape.windows.per_record(), BTreeMap::<i64, u64>::new());
        for (key, table) in &exact {
            let phase = case.engine.shape.windows.last_ended(Timestamp(key.0)).0.rem_euclid(per_record);
            *lost_by_phase.entry(phase).or_default() +=
                table.views - ranked.get(key).map_or(0, |table| table.views);
        }
        // Like any late view, one that only some windows of an evicted group refuse is not reported.
        let are_all_reported = per_record == 1 || case.engine.shape.group_by.is_none();
        let at_least = lost_by_phase.values().max().filter(|_| are_all_reported).unwrap_or(&0);
        let expected = *at_least..=lost_by_phase.values().sum();
        assert!(expected.contains(&reported), "{reported} reported, {lost_by_phase:?} lost");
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
        let (mut rig, mut partials) = (Rig::new(&case.engine, case.partitions), Vec::new());
        rig.header.clock = rng.bool().then_some(Timestamp(1_800_000_000_000));
        for view in &case.views {
            rig.count(view);
            while rng.u8(..3) == 0 {
                rig.header.clock = rig.header.clock.map(|now| now + Span(rng.i64(0..900)));
                partials.push(rig.seal(rng.usize(..case.partitions)));
            }
        }
        rig.sources.iter_mut().for_each(|source| source.counter.finish());
        partials.extend((0..case.partitions).map(|partition| rig.seal(partition)));
        let (before, after) = partials.split_at(rng.usize(..partials.len()));

        before.iter().for_each(|partial| rig.stage.apply(partial, |_| {}));
        let RankerStage { mut ranker, mut allowance, .. } = rig.stage;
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
    let mut skipped = 0;
    for_each_seed(200, |rng| {
        let mut case = Case::random(rng, 2);
        case.engine.rules.rankings = Rankings::Latest;
        // The second only ranks the first one's partials.
        let mut rigs = [false, true].map(|skips_replaced| {
            case.engine.rules.skips_replaced = skips_replaced;
            Rig::new(&case.engine, case.partitions)
        });
        for view in &case.views {
            rigs[0].count(view);
            let Some(partial) = (rng.u8(..15) == 0).then(|| rigs[0].seal(view.0)) else { continue };
            let [(all, newest), (fewer, newest_of_fewer)] = rigs.each_mut().map(|Rig { stage, .. }| {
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
            skipped += all - fewer;
        }
    });
    assert!(skipped > 1000);
}

#[test]
fn a_partial_grows_with_distinct_pages_and_not_with_views_or_windows() {
    let mut source = Source::new(&settings("--window 1d --slide 5s"), CounterState::default());
    for url in ["/a", "/b", "/c"].repeat(3000) {
        source.count(View { time: 1_700_000_000_000, url, ..View::default() });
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
            let (labels, id) = (&[&*index.to_string()], time as u64 % 3 * time as u64);
            source.count(View { time, url, visitor: u64::MAX, sum: MAX_SUM, labels, id, ..View::default() });
        }
        let partials = source.seal_in(&Header::default(), FULL_BYTES);
        assert_eq!(partials.iter().map(Partial::views).sum::<u64>(), count as u64);
        assert!(partials.len() > 1 && partials[1..].iter().all(|it| it.header.link == Link::Continues));
        for partial in partials {
            let mut bytes = Vec::new();
            crate::stored::partial::write(&partial, &mut bytes);
            assert!(bytes.len() < FULL_BYTES + url_bytes + 200, "{} with URLs of {url_bytes}", bytes.len());
        }
    }
}
