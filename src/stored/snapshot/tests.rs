use std::collections::BTreeMap;

use super::*;
use crate::engine::tests::{apply_sorted, settings, spell_output};
use crate::engine::{Partial, RankerStage};
use crate::stored::envelope::Format;
use crate::stored::tests::{fixture, update_fixture};
use crate::stored::{Decision, partial};

/// A snapshot and the partials after it, with what the release that wrote them made of each partial.
///
/// `NAME.records.zst` has the records, each after its length in four bytes. `NAME.results.zst` has the
/// flags, and then for each partial a line that starts with `partial` and its results as a scenario spells them.
struct Recording {
    flags: String,
    snapshot: Vec<u8>,
    partials: Vec<Partial>,
    results: Vec<Vec<String>>,
}

impl Recording {
    fn read(name: &str) -> Self {
        let read = |extension| zstd::decode_all(&fixture(&format!("{name}.{extension}.zst"))[..]).unwrap();
        let (bytes, text) = (read("records"), String::from_utf8(read("results")).unwrap());
        let mut rest = &bytes[..];
        let mut records = std::iter::from_fn(|| {
            let length = u32::from_le_bytes(rest.split_off(..4)?.try_into().unwrap());
            rest.split_off(..length as usize)
        });
        let mut parts = text.split("\npartial");
        Self {
            flags: parts.next().unwrap().into(),
            snapshot: records.next().unwrap().to_vec(),
            partials: records.map(|record| partial::read(record).unwrap()).collect(),
            results: parts.map(|part| part.lines().skip(1).map(str::to_owned).collect()).collect(),
        }
    }

    fn write(&self, name: &str) {
        let records = [self.snapshot.clone()].into_iter().chain(self.partials.iter().map(partial::to_bytes));
        let records = records.flat_map(|record| [&(record.len() as u32).to_le_bytes()[..], &record].concat());
        let section =
            |lines: &Vec<String>| lines.iter().fold("\npartial,".to_owned(), |all, it| all + "\n" + it);
        let text = self.flags.clone() + &String::from_iter(self.results.iter().map(section));
        for (extension, bytes) in [("records", records.collect()), ("results", text.into_bytes())] {
            update_fixture(&format!("{name}.{extension}.zst"), &zstd::encode_all(&bytes[..], 19).unwrap());
        }
    }

    fn restore(&self) -> Ranker {
        let mut restore = Restore::new(&settings(&self.flags).shape, &Origin::default());
        self.snapshot.chunks(7).for_each(|chunk| restore.push(chunk).unwrap());
        restore.finish().unwrap()
    }

    /// Through a few more snapshots.
    fn replay(&self) -> Vec<Vec<String>> {
        let mut ranker = self.restore();
        let apply = |(index, partial)| {
            if index % 40 == 20 {
                ranker.check_invariants();
                ranker = from_bytes(&settings(&self.flags).shape, &to_bytes(&mut ranker)).unwrap();
            }
            results_of(&mut ranker, partial)
        };
        self.partials.iter().enumerate().map(apply).collect()
    }

    fn assert_replays(&self, compared_part: impl Fn(&str) -> Option<String>) {
        let replayed = self.replay();
        assert_eq!(replayed.len(), self.results.len());
        let compared =
            |lines: &[String]| sorted(lines.iter().filter_map(|line| compared_part(line)).collect());
        for (index, (actual, expected)) in replayed.iter().zip(&self.results).enumerate() {
            assert_eq!(compared(actual), compared(expected), "partial {index} under {}", self.flags);
        }
    }
}

fn sorted(mut lines: Vec<String>) -> Vec<String> {
    lines.sort();
    lines
}

/// Their order is not stored.
fn results_of(ranker: &mut Ranker, partial: &Partial) -> Vec<String> {
    let mut lines = Vec::new();
    apply_sorted(ranker, partial, |_, _| false, |output| lines.push(spell_output(output)));
    sorted(lines)
}

#[test]
fn version_1_replays_to_the_results_of_its_release() {
    // It had other rules for early rankings and so for `latest`, and sent no final for a window that had been
    // ranked under other settings.
    let is_compared =
        |line: &str| !line.contains(") early") && line.contains("final #") == line.contains("final #0");
    for name in ["calendar", "final", "growth", "hidden", "many-groups", "reused-ids", "visitors"] {
        Recording::read(&format!("v1/rankers/{name}"))
            .assert_replays(|line| is_compared(line).then(|| line.replace(" old", "")));
    }
}

/// These went on evicting after their snapshots. Version 2's has groups, visitors, sums, labels and growth.
#[test]
fn a_replay_without_a_releases_evictions_has_all_its_complete_rankings() {
    let last_rankings = |results: &[Vec<String>]| {
        let mut last = BTreeMap::new();
        for line in results.iter().flatten().filter(|line| line.starts_with("ranking") && line.contains(" #"))
        {
            let (window, (_, rest)) = (line.split_once(')').unwrap().0, line.split_once(" #").unwrap());
            let (heading, table) = rest.split_once(',').unwrap();
            let revision: u32 = heading.split(' ').next().unwrap().parse().unwrap();
            let ranking = (revision, heading.contains("incomplete"), table.to_owned());
            let held = last.entry(window.to_owned()).or_insert(ranking.clone());
            *held = ranking.max(held.clone());
        }
        last
    };
    for name in ["v1/rankers/limits", "v2/rankers/everything"] {
        let recording = Recording::read(name);
        let (replayed, mut compared) = (last_rankings(&recording.replay()), 0);
        for (window, (_, _, table)) in last_rankings(&recording.results).iter().filter(|(_, it)| !it.1) {
            assert_eq!(replayed[window].2, *table, "{window} of {name}");
            compared += 1;
        }
        assert!(compared > 20, "only {compared} rankings of {name} were complete");
    }
}

#[test]
fn the_rules_of_version_2_are_read_whole() {
    let rules = Recording::read("v2/rankers/everything").restore().rules;
    assert_eq!((rules.top, &rules.labels), (3, &vec!["title".to_owned(), "author".into()]));
    assert_eq!(Decision::read(&fixture("v2/rules.bin")), Ok(Decision::Rules(rules)));
}

/// Its snapshot was taken at every limit of the flags.
#[test]
fn version_3_replays_to_the_results_of_its_release() {
    if std::env::var_os("UPDATE_FIXTURES").is_some() {
        let mut recording = Recording::read("v2/rankers/everything");
        recording.flags += " --max-visitors 200";
        let mut stage = RankerStage::of(recording.restore(), &settings(&recording.flags));
        recording.partials.drain(..30).for_each(|partial| stage.apply(&partial, |_| {}));
        recording.snapshot = to_bytes(&mut stage.ranker);
        recording.results = recording.partials.iter().map(|it| results_of(&mut stage.ranker, it)).collect();
        recording.write("v3/everything");
    }
    let recording = Recording::read("v3/everything");
    recording.assert_replays(|line| Some(line.into()));
    assert!(recording.results.iter().flatten().any(|line| line.contains("estimated")));
}

#[test]
fn earlier_versions_go_on_under_lower_limits() {
    for name in ["v1/rankers/growth", "v1/rankers/reused-ids", "v1/rankers/visitors", "v2/rankers/everything"]
    {
        let recording = Recording::read(name);
        let (ranker, mut lines) = (recording.restore(), Vec::new());
        let limit = ranker.held().pages / 2;
        let mut stage = RankerStage::of(ranker, &settings(&format!("--max-pages {limit}")));
        for partial in recording.partials.iter().take(10) {
            stage.apply(partial, |output| lines.push(spell_output(output)));
            stage.ranker.check_invariants();
            assert!(stage.ranker.held().pages <= limit);
        }
        assert!(lines.iter().any(|line| line.starts_with("dropped, page_limit")), "in {name}");
    }
}

const SMALL_FLAGS: &str = "--window 10s --slide 5s --group-by site --visitor-field client";

#[test]
fn the_first_fixture_resumes_where_it_stopped() {
    let mut ranker = from_bytes(&settings(SMALL_FLAGS).shape, &fixture("v1/snapshot.bin")).unwrap();
    let expected = String::from_utf8(fixture("v1/results.txt")).unwrap().lines().map(str::to_owned).collect();
    let partial = partial::read(&fixture("v1/partial.bin")).unwrap();
    assert_eq!(results_of(&mut ranker, &partial), sorted(expected));
}

#[test]
fn any_damage_is_noticed_and_none_panics_even_under_a_right_checksum() {
    let (shape, first) = (settings(SMALL_FLAGS).shape, fixture("v1/snapshot.bin"));
    let newest = to_bytes(&mut from_bytes(&shape, &first).unwrap());
    for snapshot in [first, newest] {
        for at in 0..snapshot.len() {
            let mut flipped = snapshot.clone();
            flipped[at] ^= 1 << (at % 8);
            for damaged in [&flipped, &snapshot[..at]] {
                assert_eq!(from_bytes(&shape, damaged).err(), Some(Unreadable::Damaged), "at byte {at}");
            }
            flipped.truncate(flipped.len() - CHECKSUM_BYTES);
            flipped.extend(crc32fast::hash(&flipped).to_le_bytes());
            if let Ok(mut ranker) = from_bytes(&shape, &flipped) {
                assert!(from_bytes(&shape, &to_bytes(&mut ranker)).is_ok(), "at byte {at}");
            }
        }
    }
}

#[test]
fn a_later_version_is_called_that() {
    let bytes = Format { kind: KIND, version: VERSION + 1 }.to_bytes(&"anything");
    assert_eq!(from_bytes(&settings("").shape, &bytes).err(), Some(Unreadable::Newer(VERSION + 1)));
    assert_eq!(Decision::read(&bytes).err(), Some(Unreadable::Damaged));
}
