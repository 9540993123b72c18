//! Sums a counter's rows by page, into partials that spell out the names which they use.

use std::num::NonZeroU32;

use super::{Draft, Unsealed};
use crate::engine::dictionary::{Dictionary, Memo, TextId};
use crate::engine::partial::{Count, Header, Identified, Link, PageName, Partial, Step, Summed, Visit, Vote};
use crate::engine::windows::Run;

/// The most that each part takes when it is written, besides its text.
const NAME_BYTES: usize = 3;
const PAGE_BYTES: usize = 6;
const COUNT_BYTES: usize = 7;
const SUM_BYTES: usize = 10;
const VISIT_BYTES: usize = 11;
const IDENTIFIED_BYTES: usize = 14;
const VOTE_BYTES: usize = 17;
const STEP_BYTES: usize = 48;
const NONE: u32 = u32::MAX;

/// Which of `count` rankers or partitions a group belongs to. Every instance and every release must agree
/// on this, so the hash is not keyed.
pub fn shard_of(group: &str, count: u32) -> u32 {
    if count == 1 { 0 } else { crc32fast::hash(group.as_bytes()) % count }
}

/// Its tables are as long as the dictionary, so one serves all the counters of a thread.
#[derive(Debug, Default)]
pub struct Sealer {
    full_bytes: usize,
    partial: Partial,
    /// For each step, the row that caused it.
    causes: Vec<u32>,
    /// At least the partial's length when written, less its header.
    bytes: usize,
    names: Memo<u32>,
    /// The partial's names, which are spelt out all at once when it is sent.
    unspelt: Vec<TextId>,
    pages: Memo<u32>,
    /// For each page of the partial, its last count and visit, and each label's last vote.
    last_counts: Vec<u32>,
    last_visits: Vec<u32>,
    last_votes: Vec<u32>,
}

/// A row under one of its keys, in one of its groups.
#[derive(Clone, Copy)]
struct Entry {
    row: u32,
    url: TextId,
    group: TextId,
    /// The places of the two among the row's.
    nth_url: u16,
    nth_group: u16,
}

/// The entries that belong to one of so many rankers.
fn entries(rows: &[u32], unsealed: &Unsealed, dictionary: &Dictionary, share: (u32, u32)) -> Vec<Entry> {
    let entry = |&row: &u32| {
        let group = unsealed.groups.get(row as usize).copied().unwrap_or(TextId::EMPTY);
        Entry { row, url: unsealed.urls[row as usize], group, nth_url: 0, nth_group: 0 }
    };
    let mut entries: Vec<_> = rows.iter().map(entry).collect();
    if dictionary.has_sets() {
        for whole in std::mem::take(&mut entries) {
            for (nth_group, &group) in (0..).zip(dictionary.values(&whole.group)) {
                let urls = (0..).zip(dictionary.values(&whole.url));
                entries.extend(urls.map(|(nth_url, &url)| Entry { url, group, nth_url, nth_group, ..whole }));
            }
        }
    }
    if let (ranker, rankers @ 2..) = share {
        entries.retain(|entry| shard_of(dictionary.get(entry.group), rankers) == ranker);
    }
    entries
}

impl Sealer {
    /// A partial ends with the first view that takes it to `full_bytes`.
    pub fn new(full_bytes: usize) -> Self {
        Self { full_bytes, ..Self::default() }
    }

    /// For one of so many rankers. `blank` is what all its partials start as.
    pub(super) fn seal(
        &mut self,
        unsealed: &Unsealed,
        copies: &[u32],
        dictionary: &Dictionary,
        share: (u32, u32),
        blank: Partial,
        send: &mut dyn FnMut(Partial, Vec<u32>),
    ) {
        let copies = entries(copies, unsealed, dictionary, share);
        self.partial =
            Partial { copies: copies.iter().filter(|entry| entry.nth_url == 0).count() as u32, ..blank };
        self.partial.identified.reserve(unsealed.ids.len().min(self.full_bytes / IDENTIFIED_BYTES));
        for (draft, cause) in &unsealed.drafts {
            let (mut entries, mut repeats) = match draft {
                Draft::Views { rows, .. } | Draft::Votes(rows) => {
                    (entries(rows, unsealed, dictionary, share), Vec::new())
                }
                _ => Default::default(),
            };
            if dictionary.has_sets() && matches!(draft, Draft::Views { .. }) {
                (entries, repeats) = entries.into_iter().partition(|entry| entry.nth_url == 0);
            }
            let (mut entries, mut repeats) = (&entries[..], &repeats[..]);
            loop {
                if self.bytes >= self.full_bytes {
                    self.send(dictionary, send);
                }
                let step = match *draft {
                    Draft::Views { .. } | Draft::Votes(_) if entries.len() + repeats.len() == 0 => break,
                    Draft::Views { run, periods, .. } => {
                        let entries = if entries.is_empty() { &mut repeats } else { &mut entries };
                        self.sum(run, periods, entries, unsealed, dictionary)
                    }
                    Draft::Votes(_) => self.vote(&mut entries, unsealed, dictionary),
                    Draft::Advance(watermark) => Step::Advance(watermark),
                    Draft::Incomplete(run) => Step::Incomplete(run),
                };
                self.partial.steps.push(step);
                self.causes.push(*cause);
                self.bytes += STEP_BYTES;
                if entries.len() + repeats.len() == 0 {
                    break;
                }
            }
        }
        self.send(dictionary, send);
    }

    /// Leaves a partial that continues the one which it sends.
    fn send(&mut self, dictionary: &Dictionary, send: &mut dyn FnMut(Partial, Vec<u32>)) {
        self.partial.names = dictionary.spell(&self.unspelt);
        self.unspelt.clear();
        let Partial { ref header, had_views, ref labels, .. } = self.partial;
        let header = Header { link: Link::Continues, restarted: false, ..header.clone() };
        let next = Partial { header, had_views, labels: labels.clone(), ..Partial::default() };
        send(std::mem::replace(&mut self.partial, next), std::mem::take(&mut self.causes));
        self.bytes = 0;
        self.names.clear();
        self.pages.clear();
        [&mut self.last_counts, &mut self.last_visits, &mut self.last_votes].into_iter().for_each(Vec::clear);
    }

    /// Takes entries until the partial is full.
    fn sum(
        &mut self,
        run: Run,
        periods: Run,
        entries: &mut &[Entry],
        unsealed: &Unsealed,
        dictionary: &Dictionary,
    ) -> Step {
        let (Partial { counts, visits, identified, .. }, is_repeat) = (&self.partial, entries[0].nth_url > 0);
        let (first_count, first_visit, first_identified) = (counts.len(), visits.len(), identified.len());
        while let Some(&entry) = entries.split_off_first() {
            let (page, row) = (self.page(entry, dictionary), entry.row as usize);
            let (Partial { counts, sums, visits, identified, identified_sums, .. }, sum) =
                (&mut self.partial, unsealed.sums.get(row).copied());
            let last = &mut self.last_counts[page as usize];
            if !(first_count..counts.len()).contains(&(*last as usize)) {
                *last = counts.len() as u32;
                counts.push(Count { page, views: 0 });
                sums.extend(sum.map(|_| 0));
                self.bytes += COUNT_BYTES + sum.map_or(0, |_| SUM_BYTES);
            }
            counts[*last as usize].views += 1;
            if let Some(sum) = sum {
                sums[*last as usize] = sums[*last as usize].saturating_add(sum);
            }
            let visitor = unsealed.visitors.get(row).copied().unwrap_or(0);
            if let Some(&id @ 1..) = unsealed.ids.get(row) {
                let id = id ^ (u64::from(entry.nth_group) << 16 | u64::from(entry.nth_url));
                visits.extend((visitor != 0).then_some(Visit { page, visitor }));
                let visit = NonZeroU32::new(visits.len() as u32).filter(|_| visitor != 0);
                identified.push(Identified { count: *last, id, visit });
                identified_sums.extend(sum);
                self.bytes +=
                    IDENTIFIED_BYTES + visit.map_or(0, |_| VISIT_BYTES) + sum.map_or(0, |_| SUM_BYTES);
            } else if visitor != 0 {
                let last = &mut self.last_visits[page as usize];
                let is_repeated = visits.get(*last as usize).is_some_and(|visit| visit.visitor == visitor);
                if !is_repeated || (*last as usize) < first_visit {
                    *last = visits.len() as u32;
                    visits.push(Visit { page, visitor });
                    self.bytes += VISIT_BYTES;
                }
            }
            if self.bytes >= self.full_bytes {
                break;
            }
        }
        let Partial { counts, visits, identified, .. } = &self.partial;
        Step::Views(Summed {
            is_repeat,
            identified: (identified.len() > first_identified)
                .then_some((periods, first_identified..identified.len())),
            ..Summed::new(run, first_count..counts.len(), first_visit..visits.len())
        })
    }

    /// Takes entries until the partial is full.
    fn vote(&mut self, entries: &mut &[Entry], unsealed: &Unsealed, dictionary: &Dictionary) -> Step {
        let (first, labels) = (self.partial.votes.len(), unsealed.labels.len());
        while let Some(&entry @ Entry { row, .. }) = entries.split_off_first() {
            let (page, voter) = (self.page(entry, dictionary), unsealed.voters[row as usize]);
            for (label, values) in unsealed.labels.iter().enumerate() {
                if values[row as usize] == TextId::EMPTY {
                    continue;
                }
                let value = self.name(values[row as usize], dictionary);
                let (last, votes) =
                    (&mut self.last_votes[page as usize * labels + label], &mut self.partial.votes);
                match votes
                    .get_mut(*last as usize)
                    .filter(|vote| *last as usize >= first && vote.value == value)
                {
                    Some(vote) => {
                        vote.votes += u32::from(voter == 0 || voter != vote.last_voter);
                        vote.last_voter = voter;
                    }
                    None => {
                        *last = votes.len() as u32;
                        let label = label as u8;
                        votes.push(Vote {
                            page,
                            label,
                            value,
                            votes: 1,
                            first_voter: voter,
                            last_voter: voter,
                        });
                        self.bytes += VOTE_BYTES;
                    }
                }
            }
            if self.bytes >= self.full_bytes {
                break;
            }
        }
        Step::Votes(first..self.partial.votes.len())
    }

    /// The entry's index among the partial's pages.
    #[inline]
    fn page(&mut self, Entry { url, group, .. }: Entry, dictionary: &Dictionary) -> u32 {
        let next = self.partial.pages.len() as u32;
        let page = self.pages.get(url, group, || next);
        if page == next {
            self.add_page(group, url, dictionary);
        }
        page
    }

    #[inline(never)]
    fn add_page(&mut self, group: TextId, url: TextId, dictionary: &Dictionary) {
        let page = PageName { group: self.name(group, dictionary), url: self.name(url, dictionary) };
        self.partial.pages.push(page);
        self.last_counts.push(NONE);
        self.last_visits.push(NONE);
        self.last_votes.extend(self.partial.labels.iter().map(|_| NONE));
        self.bytes += PAGE_BYTES;
    }

    #[inline]
    fn name(&mut self, text: TextId, dictionary: &Dictionary) -> u32 {
        self.names.get(text, TextId::EMPTY, || {
            self.bytes += NAME_BYTES + dictionary.len_of(text);
            self.unspelt.push(text);
            self.unspelt.len() as u32 - 1
        })
    }
}
