//! What `run` and `replay` both do with a batch: give it to each list's counter, and account for every row.

use crate::decode::{RejectReason, Rejection};
use crate::engine::{Counter, Timestamp, Verdict};
use crate::named_enum::named_enum;
use crate::view::{Batch, Event, Filter, Item, Selected};

/// Why a view is set aside as `future`, and the usual cause.
pub const FUTURE: &str = "more than --max-future ahead of its arrival";
pub const LOCAL_TIME: &str = "if it is local time, set --input-time-zone";

named_enum! {
    /// What became of an item.
    pub enum Outcome {
        Counted = "counted",
        Filtered = "filtered",
        WindowClosed = "window_closed",
        Future = "future",
        Malformed = "malformed",
        TooLarge = "too_large",
    }
}

impl Outcome {
    pub fn of(rejection: &Rejection) -> Self {
        match rejection.reason {
            RejectReason::Malformed => Self::Malformed,
            RejectReason::TooLarge => Self::TooLarge,
        }
    }
}

/// Every item adds 1 to exactly one outcome.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    pub outcomes: [u64; Outcome::ALL.len()],
    /// The filtered items, by rule. Where each list had a rule of its own, that of the first list.
    pub filtered: [u64; Filter::ALL.len()],
    /// The counted items that some list counted in a window which their partition had fired.
    pub corrections: u64,
}

/// Some of the at most 64 lists, by index.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ListSet(u64);

impl ListSet {
    pub fn only(list: usize) -> Self {
        Self(1 << list)
    }

    pub fn insert(&mut self, list: usize) {
        self.0 |= 1 << list;
    }

    pub fn contains(self, list: usize) -> bool {
        self.0 >> list & 1 == 1
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn iter(self) -> impl Iterator<Item = usize> + Clone {
        (0..(u64::BITS - self.0.leading_zeros()) as usize).filter(move |&list| self.contains(list))
    }
}

/// What belongs in the late topic.
#[derive(Clone, Copy)]
pub enum SetAside<'a> {
    Late(Late<'a>),
    Rejected(Rejected<'a>),
}

impl SetAside<'_> {
    pub fn reason(&self) -> Outcome {
        if let Self::Rejected(rejected) = self { rejected.reason } else { Outcome::WindowClosed }
    }

    /// Empty if the cause is common to all lists.
    pub fn lists(&self) -> ListSet {
        match self {
            Self::Late(Late { lists, .. }) | Self::Rejected(Rejected { lists, .. }) => *lists,
        }
    }
}

/// An event whose windows were all closed, in these lists.
#[derive(Clone, Copy)]
pub struct Late<'a> {
    pub event: &'a Event<'a>,
    pub watermark: Timestamp,
    pub lists: ListSet,
}

/// A record, or part of one, that could not be taken as a view.
#[derive(Clone, Copy, Debug)]
pub struct Rejected<'a> {
    /// `Future`, `Malformed` or `TooLarge`.
    pub reason: Outcome,
    pub detail: &'a str,
    pub advice: &'static str,
    pub record: &'a [u8],
    pub lists: ListSet,
}

/// Why some list did not count a row.
pub enum Miss<'a> {
    /// No list did, and this was the rule of the first.
    Filtered(Filter),
    /// An event is set aside once for all the lists that it was late for, and once for all that rejected it, even
    /// if another list counted it.
    SetAside(SetAside<'a>),
}

/// Gives the batch to these lists' counters, each from its first row on, and returns each row's outcome: the best
/// that any list gave it. `missed` is told of each row that was not simply counted, with that outcome.
///
/// `record` gives a row's whole record, unless the rows keep that.
pub fn count<'b, 'c>(
    batch: Batch<'b>,
    lists: impl Iterator<Item = (usize, &'c mut Counter, u32)>,
    record: impl Fn(usize) -> &'b [u8],
    counts: &mut Counts,
    mut missed: impl FnMut(usize, Outcome, Miss<'_>),
) -> Vec<Outcome> {
    let (mut verdicts, mut starts, skipped) = (Vec::new(), Vec::new(), &batch.columns.missed[..]);
    let (mut outcomes, mut is_corrected) = (vec![Outcome::Counted; batch.len()], vec![false; batch.len()]);
    for (list, counter, first) in lists {
        let events = &batch.columns.events[batch.columns.events.partition_point(|&row| row < first)..];
        let takes = |row: usize| skipped[row] >> list & 1 == 0;
        counter.count(&batch.views(list), events, takes, |row, verdict| match verdict {
            Verdict::Correction => is_corrected[row as usize] = true,
            _ => verdicts.push((row as usize, list, verdict)),
        });
        starts.push((first as usize, list));
    }
    verdicts.sort_by_key(|&(row, ..)| row);
    starts.sort_unstable();
    counts.corrections += is_corrected.iter().map(|&is| u64::from(is)).sum::<u64>();
    counts.outcomes[Outcome::Counted as usize] += batch.len() as u64;

    let (mut verdicts, mut lists, mut from) = (&verdicts[..], ListSet::default(), 0);
    for (until, next_list) in starts.into_iter().chain([(batch.len(), 0)]) {
        let rows = std::mem::replace(&mut from, until)..until;
        for (row, outcome) in rows.clone().zip(&mut outcomes[rows]) {
            if batch.is_taken(row, lists.0) && verdicts.first().is_none_or(|&(odd, ..)| odd != row) {
                continue;
            }
            let own = verdicts.split_off(..verdicts.partition_point(|&(odd, ..)| odd == row));
            let (item, arrival) = (batch.item(row, record(row)), batch.rows.arrivals[row]);
            let mut missed = |outcome, miss: Miss<'_>| missed(row, outcome, miss);
            *outcome = account(&item, arrival, lists, own.unwrap_or_default(), counts, &mut missed);
            counts.outcomes[Outcome::Counted as usize] -= 1;
            counts.outcomes[*outcome as usize] += 1;
        }
        lists.insert(next_list);
    }
    outcomes
}

/// `verdicts` are those of the lists that took the item, and did not count it.
#[inline(never)]
fn account(
    item: &Item<'_>,
    arrival: Timestamp,
    lists: ListSet,
    verdicts: &[(usize, usize, Verdict)],
    counts: &mut Counts,
    missed: &mut dyn FnMut(Outcome, Miss<'_>),
) -> Outcome {
    let (mut filter, mut rejection, mut takers) = (None, None, 0);
    let (mut late, mut rejecting, mut watermark) =
        (ListSet::default(), ListSet::default(), Timestamp::BEFORE_ALL);
    let record = match item {
        Item::Filtered(rule) => {
            filter = Some(*rule);
            &[]
        }
        Item::Rejected(common, record) => {
            rejection = Some(common.clone());
            *record
        }
        Item::Event(event) => {
            for list in lists.iter() {
                match event.for_list(list) {
                    Selected::Counts { .. } => takers += 1,
                    Selected::Passes(rule) => filter = filter.or(Some(rule)),
                    Selected::Rejects(own) => {
                        rejection.get_or_insert(own);
                        rejecting.insert(list);
                    }
                }
            }
            for &(_, list, verdict) in verdicts {
                if let Verdict::Late { watermark: at } = verdict {
                    late.insert(list);
                    (watermark, takers) = (at, takers - 1);
                } else if verdict == Verdict::Future {
                    let detail =
                        &format!("event time {} is {FUTURE}, at {arrival}; {LOCAL_TIME}", event.time);
                    let (reason, lists) = (Outcome::Future, ListSet::default());
                    let rejected = Rejected { reason, detail, advice: "", record: event.record, lists };
                    missed(reason, Miss::SetAside(SetAside::Rejected(rejected)));
                    return reason;
                }
            }
            // An event without a URL that a list with a key took, such as a search, was no page view to miss.
            rejection.take_if(|_| event.url.is_none() && (takers > 0 || !late.is_empty()));
            event.record
        }
    };
    let outcome = match &rejection {
        _ if takers > 0 => Outcome::Counted,
        _ if !late.is_empty() => Outcome::WindowClosed,
        Some(rejection) => Outcome::of(rejection),
        None => Outcome::Filtered,
    };
    if let (Item::Event(event), false) = (item, late.is_empty()) {
        missed(outcome, Miss::SetAside(SetAside::Late(Late { event, watermark, lists: late })));
    }
    if let Some(rejection @ Rejection { detail, advice, .. }) = &rejection {
        let rejected = Rejected { reason: Outcome::of(rejection), detail, advice, record, lists: rejecting };
        missed(outcome, Miss::SetAside(SetAside::Rejected(rejected)));
    }
    if let Some(filter) = filter.filter(|_| outcome == Outcome::Filtered) {
        counts.filtered[filter as usize] += 1;
        missed(outcome, Miss::Filtered(filter));
    }
    outcome
}
