use super::{read, to_bytes};
use crate::engine::*;
use crate::stored::envelope::{Format, Unreadable};
use crate::stored::tests::{assert_is_fixture, fixture};

fn names(texts: &[&str]) -> Names {
    let mut names = Names::default();
    texts.iter().for_each(|text| _ = names.push(text));
    names
}

/// No two numbers are equal, so that fields which change places are noticed.
fn with_every_field() -> Partial {
    let (watermark, last_closed) = (Timestamp(9000), WindowId(-5));
    let counter = CounterState { watermark, last_closed, after_gap: false, gap_watch: 750 };
    let report =
        Report { life: 11, filters: 12, topic_id: Some(14), unread: 13, is_catching_up: true, counter };
    let run = Run { first: WindowId(2), last: WindowId(4) };
    Partial {
        header: Header {
            identity: 7,
            topic: "web-views".into(),
            partition: 3,
            partitions: 6,
            offsets: 40..90,
            link: Link::Follows,
            clock: Some(Timestamp(1_700_000_000_000)),
            at_end: true,
            restarted: false,
            report: Some(report),
        },
        had_views: true,
        names: names(&["", "b", "/one", "/é", "/one", "Ünï", "Two"]),
        pages: [(0, 2), (0, 3), (1, 4)].map(|(group, url)| PageName { group, url }).into(),
        labels: vec!["title".into(), "author".into()],
        counts: vec![Count { page: 2, views: 20 }, Count { page: 0, views: 22 }],
        sums: vec![21_500, 23],
        visits: vec![Visit { page: 0, visitor: 0x0102_0304_0506_0708 }],
        identified: Vec::new(),
        identified_sums: Vec::new(),
        copies: 0,
        votes: vec![Vote { page: 2, label: 1, value: 5, votes: 19, first_voter: 0, last_voter: 0 }],
        steps: vec![
            Step::Incomplete(Run { first: WindowId::BEFORE_ALL, last: WindowId(1) }),
            Step::Views(Summed::new(run, 0..1, 0..0)),
            Step::Votes(0..1),
            Step::Views(Summed::new(run, 1..2, 0..1)),
            Step::Advance(Timestamp(9000)),
        ],
    }
}

#[test]
fn version_1_is_read_whole() {
    let partial = read(&fixture("v1/partial.bin")).unwrap();
    let (clock, link) = (Some(Timestamp(1000)), Link::MayLeap);
    let header =
        Header { identity: 7, partitions: 1, offsets: 6..10, link, clock, at_end: true, ..Header::default() };
    assert_eq!((&partial.header, &partial.names), (&header, &names(&["a", "b", "/two", "/é", "/one"])));
    assert_eq!(partial.counts, [(0, 1), (1, 2), (2, 1)].map(|(page, views)| Count { page, views }));
    assert_eq!(partial.visits, [0, 2].map(|page| Visit { page, visitor: 3 }));
    use Step::{Advance, Incomplete, Views};
    let [Incomplete(_), Views(_), Views(_), Advance(first), Views(_), Advance(second)] = partial.steps[..]
    else {
        panic!("{:?}", partial.steps)
    };
    assert_eq!((first, second), (Timestamp(17_000), Timestamp(21_000)));
}

#[test]
fn version_2_is_read_whole() {
    assert_eq!(read(&fixture("v2/partial.bin")), Ok(with_every_field()));
}

#[test]
fn version_3_is_written_and_read_as_its_fixture_has_it() {
    let mut partial = with_every_field();
    (partial.header.link, partial.votes[0].first_voter, partial.votes[0].last_voter) =
        (Link::Continues, 24, 25);
    (partial.identified, partial.copies) =
        (vec![Identified { count: 1, id: 0x1112_1314_1516_1718, visit: 1.try_into().ok() }], 27);
    partial.identified_sums = vec![3];
    let Step::Views(summed) = &mut partial.steps[3] else { unreachable!() };
    (summed.is_repeat, summed.identified) = (true, Some((summed.run.later_by(28), 0..1)));
    assert_is_fixture(&to_bytes(&partial), "v3/partial.bin");
    assert_eq!(read(&to_bytes(&partial)), Ok(partial));
}

#[test]
fn damage_an_index_out_of_range_and_a_later_version_are_refused() {
    let whole = fixture("v3/partial.bin");
    for at in 0..whole.len() {
        let mut flipped = whole.clone();
        flipped[at] ^= 1 << (at % 8);
        assert_eq!(read(&flipped), Err(Unreadable::Damaged));
        assert_eq!(read(&whole[..at]), Err(Unreadable::Damaged));
    }
    let mut unsound = with_every_field();
    unsound.votes[0].label = 2;
    assert_eq!(read(&to_bytes(&unsound)), Err(Unreadable::Damaged));
    assert_eq!(read(&Format { kind: b'P', version: 4 }.to_bytes(&"anything")), Err(Unreadable::Newer(4)));
}
