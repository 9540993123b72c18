//! Version 1, which is read and never written: one `postcard` value, turned here into the records of version 2.
//!
//! ```text
//! rules, frontier, incomplete, history from, partitions, clock, highest, [group], lost by groups
//! group:  name, [page], vacant ids, expiries, series, visitors?, series?, cursor, totals, [fired], due,
//!         incomplete, latest
//! series: table, entering, leaving, history
//! visitors: series, [page, visitor, runs], swept at
//! ```

use serde::Deserialize;

use super::v2::{Record, WireChange, WireCounts, WireGroup, WirePage, WireRanker};
use crate::engine::state::{Frontier, visitor_key};
use crate::engine::{ProgressState, Run, TopicProgress, WindowId};
use crate::stored::earlier_rules::RulesV2;

/// Above every page's id, which stands for its serial.
const NEXT_SERIAL: u64 = 1 << 32;

/// Each page's count, and how many of them were summed.
type Slice = (Vec<(u32, u32)>, u64);
/// Views, pages and visitors.
type Totals = [u64; 3];
/// A window, its totals, its top with each page's id and counts, and its next revision.
type Fired = (WindowId, Totals, Option<Vec<(u32, [u64; 3])>>, u32);

struct Fields<'a> {
    rest: &'a [u8],
    records: Vec<Record>,
}

/// `None` if it is damaged.
pub fn records(body: &[u8], topic: &str) -> Option<Vec<Record>> {
    let mut fields = Fields { rest: body, records: Vec::new() };
    let (rules, frontier, incomplete, history_from) = fields.next()?;
    let (partitions, clock, highest) = fields.next()?;
    let topic = TopicProgress { name: topic.into(), heard_at: clock, partitions };
    (0..fields.next::<u64>()?).try_for_each(|_| fields.group(frontier))?;
    let ranker = WireRanker {
        rules: RulesV2(rules, Default::default()),
        frontier,
        incomplete,
        history_from,
        quiet_spell: None,
        progress: ProgressState {
            topics: Vec::from_iter((!topic.partitions.is_empty()).then_some(topic)),
            clock,
            highest,
        },
        lost_by_groups: fields.next()?,
        ranked_by_evicted: WindowId::BEFORE_ALL,
        next_serial: NEXT_SERIAL,
        ticked_at: None,
    };
    fields.records.insert(0, Record::Ranker(Box::new(ranker)));
    Some(fields.records)
}

impl<'a> Fields<'a> {
    fn next<T: Deserialize<'a>>(&mut self) -> Option<T> {
        let value;
        (value, self.rest) = postcard::take_from_bytes(self.rest).ok()?;
        Some(value)
    }

    fn group(&mut self, Frontier { passed, closed, .. }: Frontier) -> Option<()> {
        let (first, name) = (self.records.len(), self.next()?);
        let pages = self.next::<Vec<(String, i64, bool)>>()?.into_iter().zip(0..).skip(1);
        let page = |((url, last_window, _), serial)| {
            (last_window != WindowId::BEFORE_ALL.0).then(|| WirePage {
                url,
                serial,
                _last_window: 0,
                labels: Vec::new(),
            })
        };
        self.records.push(Record::Pages(pages.map(page).collect()));
        let _vacant_and_expiring: (Vec<u32>, Vec<(i64, Vec<u32>)>) = self.next()?;
        self.series(0)?;
        if self.next()? {
            self.series(1).and_then(|()| self.visitors())?;
        }
        if self.next()? {
            self.series(2)?;
        }
        let (cursor, _, fired, due): (i64, Totals, Vec<Fired>, Vec<WindowId>) = self.next()?;
        let group = WireGroup {
            name,
            _viewed_and_wakes_at: (0, None),
            cursor,
            first_window: WindowId::BEFORE_ALL,
            _totals: [0; 4],
            fired: fired
                .into_iter()
                .map(|(at, _, _, revision)| (at, [0; 4], revision, due.contains(&at)))
                .collect(),
            settled: due
                .first()
                .map_or(closed, |&first| (first - 1).max(WindowId::BEFORE_ALL))
                .min(closed)
                .min(passed),
            incomplete: self.next()?,
            latest: self.next()?,
            _visitors: None,
        };
        self.records.insert(first, Record::Group(Box::new(group)));
        self.records.push(Record::EndOfGroup);
        Some(())
    }

    fn series(&mut self, series: u8) -> Option<()> {
        let counts = |(counts, _): Slice| WireCounts {
            packed: Vec::new(),
            loose: Some((counts.into_iter().map(|(page, count)| (page, count.into())).collect(), 0)),
        };
        let (_table, entering): (Vec<u64>, Vec<(Run, Slice)>) = self.next()?;
        let leaving: Vec<(i64, Slice)> = self.next()?;
        let history: Vec<(i64, [Vec<WireChange>; 2])> = self.next()?;
        let records = &mut self.records;
        records.extend(entering.into_iter().map(|(run, slice)| Record::Entering {
            series,
            run,
            counts: counts(slice),
        }));
        // These were listed under the first window that lacks them.
        let left = |(window, slice): (i64, _)| Record::Entered {
            series,
            last_window: window.saturating_sub(1),
            counts: counts(slice),
        };
        records.extend(leaving.into_iter().map(left));
        records.extend(history.into_iter().map(|(window, changes)| Record::Difference {
            series,
            window,
            changes,
        }));
        Some(())
    }

    fn visitors(&mut self) -> Option<()> {
        let (entries, swept_at): (Vec<(u32, u64, Vec<Run>)>, WindowId) = self.next()?;
        let mut wire = Vec::new();
        for (page, visitor, runs) in entries {
            for Run { first, last } in runs.into_iter().filter(|run| run.last >= swept_at) {
                let earlier = (last.0 - first.max(swept_at).0).try_into().ok()?;
                wire.push((visitor_key(visitor, page.into()).to_le_bytes(), last, earlier));
            }
        }
        self.records.push(Record::Visitors(wire));
        Some(())
    }
}
