//! What a release stored opens whole in every later one. Its files in `tests/fixtures` never change.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::Decision;
use crate::engine::state::{Measure, Sampling};
use crate::engine::tests::settings;
use crate::engine::{Cut, DropReason, Link, RankBy, Rankings, Rules, Updates, WindowId};

fn path_of(fixture: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(fixture)
}

pub fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(path_of(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
}

/// Only with `UPDATE_FIXTURES=1`, which is only right for a version that has not been released.
pub fn update_fixture(name: &str, bytes: &[u8]) {
    if std::env::var_os("UPDATE_FIXTURES").is_some() {
        std::fs::write(path_of(name), bytes).unwrap();
    }
}

#[track_caller]
pub fn assert_is_fixture(written: &[u8], name: &str) {
    update_fixture(name, written);
    assert_eq!(written, fixture(name), "{name}");
}

/// A fixture has only one variant of each.
#[test]
fn choices_keep_their_places() {
    fn assert_in_order<T: Serialize>(choices: &[T]) {
        for (place, choice) in (0..).zip(choices) {
            assert_eq!(postcard::to_stdvec(choice).unwrap(), [place], "{}", std::any::type_name::<T>());
        }
    }
    use {DropReason::*, Measure::*, Rankings as R, Updates as U};
    assert_in_order(&[U::All, U::Changed, U::Corrections, U::Final, U::Off]);
    assert_in_order(&[R::All, R::Latest, R::Final, R::AllAndFinal, R::LatestAndFinal]);
    assert_in_order(&[RankBy::Views, RankBy::Visitors, RankBy::Growth, RankBy::VisitorGrowth, RankBy::Sum]);
    assert_in_order(&[WindowClosed, PageLimit, GroupLimit, MemoryLimit]);
    assert_in_order(&[Link::Follows, Link::Continues, Link::MayLeap]);
    let measures =
        [Views, Visitors, PreviousViews, PreviousVisitors, Sum, RepeatedViews, RepeatedSum, GroupVisitors];
    assert_in_order(&measures);
}

#[test]
fn decisions_are_written_and_read_as_their_fixtures_have_them() {
    let rules = settings(
        "--rankings latest,final --rank-by growth --early-every 2s --label title=t --hide ~^/a$ --history 30d",
    )
    .rules;
    let decisions = [
        ("rules", Decision::Rules(Rules { topics: vec!["web".into()], skips_replaced: true, ..rules })),
        ("pages", Decision::Cut(3, Cut::Pages(DropReason::MemoryLimit, vec![1, u64::MAX]))),
        ("groups", Decision::Cut(4, Cut::Groups(DropReason::GroupLimit, vec![2]))),
        ("visitors", Decision::Cut(5, Cut::Visitors(Sampling { through: WindowId(6), one_in: 7 }))),
    ];
    for (name, decision) in decisions {
        let bytes = decision.to_bytes();
        assert_is_fixture(&bytes, &format!("v3/decision-{name}.bin"));
        assert_eq!(Decision::read(&bytes), Ok(decision));
    }
}
