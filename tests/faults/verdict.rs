//! The lists of the fault suite, and what their results must be in the end.

use crate::support::{List, Outcome, Results, View, assert_lists_equal_the_model, last_rankings};

const QUIET: List = List { has_updates: false, drops_copies: true, ..List::DEFAULT };

pub const EXACT: [List; 3] = [
    List { has_updates: true, ..QUIET },
    List { name: "sites", is_by_site: true, has_visitors: true, more: "rankers: 2", ..QUIET },
    List { name: "one-site", window: 30, slide: 4, lateness: 0, only_site: Some("site-1.example"), ..QUIET },
];

/// Always at its limit. Each view is in one window, so what the windows lack must be in the late topic.
pub const CROWDED: List =
    List { name: "crowded", window: 20, slide: 20, lateness: 0, more: "max-pages: 300", ..QUIET };

pub fn all_lists() -> Vec<List> {
    [&EXACT[..], &[CROWDED]].concat()
}

pub fn assert_exact(results: &Results, undisturbed: &Results, views: &[View]) {
    assert_lists_equal_the_model(&EXACT, results, views);
    assert_lists_equal_the_model(&EXACT, undisturbed, views);
}

/// Which pages are evicted depends on how the partitions interleave, so the model only sets bounds.
/// Returns the number of evicted views.
pub fn assert_eviction_loses_nothing(results: &Results, views: &[View]) -> u64 {
    let (results, expected) = (results.of_list(CROWDED.name), Outcome::modelled_for(&CROWDED, views));
    let rankings = last_rankings(&results.rankings);
    assert!(rankings.keys().eq(expected.rankings.keys()), "some windows were not ranked");

    let (mut missing, mut hottest, mut hottest_ranked) = (0, 0, 0);
    for ((window, ranking), whole) in rankings.iter().zip(expected.rankings.values()) {
        assert!(ranking.views <= whole.views, "{window:?} has views twice");
        assert!(ranking.is_incomplete || ranking == whole, "{window:?} lacks views and does not say so");
        missing += whole.views - ranking.views;
        let (page, views) = &whole.top[0];
        hottest += views;
        hottest_ranked += ranking.top.iter().find(|entry| entry.0 == *page).map_or(0, |entry| entry.1);
    }
    assert!(missing > 0, "nothing was evicted");
    assert_eq!(results.late_views(), expected.late.len() as u64 + missing, "views in the late topic");
    assert!(
        hottest_ranked * 100 >= hottest * 99,
        "the hottest pages kept {hottest_ranked} of {hottest} views"
    );
    missing
}
