use crate::engine::tests::{Source, View, settings};
use crate::engine::*;

const HOUR: i64 = 3_600_000;

fn source(flags: &str) -> Source {
    Source::new(&settings(flags), CounterState::default())
}

fn count(source: &mut Source, time: i64) {
    source.count(View { time, url: "/", ..View::default() });
}

/// The second at which the last window that is marked starts, when views come at these seconds after a
/// gap. The counter restarts after each of them.
fn marked_through(survivors: impl IntoIterator<Item = i64>) -> i64 {
    let settings = settings("--window 1m --slide 5s");
    let mut source = Source::new(&settings, CounterState::default());
    count(&mut source, 0);
    source.counter.note_gap();
    let mut marked = source.counter.state().last_closed;
    for second in survivors {
        count(&mut source, second * 1000);
        for step in source.seal(&Header::default()).steps {
            if let Step::Incomplete(run) = step {
                assert!(run.first <= marked + 1, "a window is left out");
                marked = marked.max(run.last);
            }
        }
        source = Source::new(&settings, source.counter.state());
    }
    marked.0 * 5
}

#[test]
fn a_gap_marks_the_windows_that_begin_before_the_watermark_has_moved_eight_times() {
    for stragglers in [vec![], vec![300], vec![100, 300, 200, 580], vec![300; 700]] {
        let marked = marked_through(stragglers.into_iter().chain(600..700));
        assert!((600..=605).contains(&marked), "{marked}");
    }
    assert_eq!(marked_through((10..100).map(|minute| minute * 60)), 17 * 60, "a sparse partition");
}

#[test]
fn a_passed_record_moves_the_watermark_and_keeps_the_partition_active() {
    let (mut counting, mut passing) = (source(""), source(""));
    count(&mut counting, HOUR);
    passing.count(View { time: HOUR, is_passed: true, ..View::default() });
    assert_eq!(passing.counter.state(), counting.counter.state());
    let partial = passing.seal(&Header::default());
    assert_eq!((partial.had_views, partial.steps), (true, vec![Step::Advance(Timestamp(HOUR - 1000))]));
}

#[test]
fn rankers_hear_only_of_the_moves_that_can_cause_a_result() {
    let mut source = source("--window 1m --slide 20s --rankings final --updates off");
    (0..600).for_each(|tenth| count(&mut source, HOUR + 100 * tenth));
    let steps = source.seal(&Header::default()).steps;
    assert_eq!(steps.iter().filter(|step| matches!(step, Step::Advance(_))).count(), 5, "{steps:?}");
}

#[test]
fn a_label_travels_once_with_its_votes_in_input_order() {
    let mut source = source("--label author=a --label title=t");
    source.counter.pass(Timestamp(HOUR));
    let views = [
        ("/a", "Old", 1),
        ("/b", "Old", 1),
        ("/a", "", 2),
        ("/a", "Old", 1),
        ("/a", "Old", 3),
        ("/a", "New", 3),
    ];
    for (url, title, visitor) in views {
        source.count(View { time: HOUR, url, visitor, labels: &["", title], ..View::default() });
    }
    let partial = source.seal(&Header::default());
    let votes =
        partial.votes.iter().map(|vote| (vote.page, vote.label, partial.names.get(vote.value), vote.votes));
    assert_eq!(Vec::from_iter(votes), [(0, 1, "Old", 2), (1, 1, "Old", 1), (0, 1, "New", 1)]);
    assert_eq!(partial.names.text(), "/a/bOldNew");
}
