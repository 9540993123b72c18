//! What became of some rows: as columns for counting, and one row at a time for those that need a closer look.

use super::outcome::Filter;
use super::plan::{BLANK, Defined, MAX_PAIRS, Plan};
use super::rows::Rows;
use crate::decode::Rejection;
use crate::engine::{Dictionary, MAX_VALUES, TextId, Timestamp, Views, Voter};

#[derive(Clone, Copy)]
pub struct Batch<'a> {
    pub rows: &'a Rows,
    pub dictionary: &'a Dictionary,
    pub columns: &'a Columns,
    pub(super) plan: &'a Plan,
}

/// Each has a value for every row, unless it says otherwise.
#[derive(Debug, Default)]
pub struct Columns {
    /// One for each of the plan's.
    pub texts: Vec<Vec<TextId>>,
    pub numbers: Vec<Vec<u64>>,
    /// By list, and empty for one without labels.
    pub voters: Vec<Vec<Voter>>,
    pub fates: Vec<Fate>,
    rejections: Vec<Rejection>,
    /// The rows that have a time and passed the common rules. They move the watermark.
    pub events: Vec<u32>,
    /// A bit for each list whose conditions do not hold, that does not take the row for any reason, and that
    /// rejects it.
    pub unmatched: Vec<u64>,
    pub missed: Vec<u64>,
    pub refused: Vec<u64>,
    /// Only for the events that are no page views: the row, and a bit for each list that does not ask for it.
    pub unasked: Vec<(u32, u64)>,
    pub has_ids: bool,
}

/// By the rules that are common to all lists.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    Event,
    Filtered(Filter),
    /// With its place among the rejections.
    Rejected(u32),
}

impl Columns {
    pub fn start(&mut self, plan: &Plan, rows: usize) {
        self.texts.resize(plan.columns.len(), Vec::new());
        self.numbers.resize(plan.numbers.len(), Vec::new());
        self.voters.resize(plan.lists.len(), Vec::new());
        self.texts.iter_mut().for_each(Vec::clear);
        self.numbers.iter_mut().for_each(Vec::clear);
        self.voters.iter_mut().for_each(Vec::clear);
        self.fates.clear();
        self.rejections.clear();
        self.events.clear();
        self.unmatched.clear();
        self.unasked.clear();
        self.refused.clear();
        self.fates.resize(rows, Fate::Event);
        self.unmatched.resize(rows, 0);
        self.refused.resize(rows, 0);
    }

    /// Unless the row has another fate already.
    pub fn reject(&mut self, row: usize, rejection: Rejection) {
        if self.fates[row] == Fate::Event {
            self.fates[row] = Fate::Rejected(self.rejections.len() as u32);
            self.rejections.push(rejection);
        }
    }
}

impl<'a> Batch<'a> {
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    /// Whether the row is an event that one of these lists takes and none of them rejects.
    pub fn is_taken(&self, row: usize, lists: u64) -> bool {
        let Columns { fates, missed, refused, .. } = self.columns;
        fates[row] == Fate::Event && lists & !missed[row] != 0 && lists & refused[row] == 0
    }

    pub fn views(&self, list: usize) -> Views<'a> {
        let (Columns { texts, numbers, voters, .. }, slots) = (self.columns, &self.plan.lists[list]);
        Views {
            times: &self.rows.times,
            arrivals: &self.rows.arrivals,
            urls: &texts[slots.key.unwrap_or(self.plan.page)],
            groups: slots.group.map_or(&[], |group| &texts[group]),
            visitors: slots.visitor.map_or(&[], |visitor| &numbers[visitor]),
            sums: slots.sum.map_or(&[], |sum| &numbers[sum]),
            ids: if self.columns.has_ids { &numbers[self.plan.id] } else { &[] },
            labels: slots.labels.iter().map(|&label| &texts[label][..]).collect(),
            voters: &voters[list],
        }
    }

    /// `whole` is the row's record, unless the rows keep that.
    pub fn item(&self, row: usize, whole: &'a [u8]) -> Item<'a> {
        let part = self.rows.places[row].part.as_ref();
        let record = part.map_or(whole, |part| &self.rows.parts[part.start as usize..part.end as usize]);
        match self.columns.fates[row] {
            Fate::Event => {
                let url = Some(self.text(self.plan.page, row)).filter(|url| !url.is_empty());
                Item::Event(Event { time: self.rows.times[row], url, record, batch: *self, row })
            }
            Fate::Filtered(filter) => Item::Filtered(filter),
            Fate::Rejected(index) => Item::Rejected(self.columns.rejections[index as usize].clone(), record),
        }
    }

    fn text(&self, column: usize, row: usize) -> &'a str {
        self.dictionary.get(self.columns.texts[column][row])
    }
}

#[derive(Clone)]
pub enum Item<'a> {
    Event(Event<'a>),
    /// By a rule that is common to all lists. It does not move the watermark.
    Filtered(Filter),
    /// With the record, or the part of it that was refused.
    Rejected(Rejection, &'a [u8]),
}

/// An entry that has a time and passed the common rules.
#[derive(Clone, Copy)]
pub struct Event<'a> {
    pub time: Timestamp,
    /// After the page rules. It can only be `None` if some list has a key.
    pub url: Option<&'a str>,
    /// The record, or this event's part of it.
    pub record: &'a [u8],
    batch: Batch<'a>,
    row: usize,
}

#[derive(Clone, Debug)]
pub enum Selected<'a> {
    /// Under this URL or key, and this group. Of several, they are the first.
    Counts { url: &'a str, group: &'a str },
    /// The list does not take it, but its watermark moves.
    Passes(Filter),
    /// This list cannot count it, though others may.
    Rejects(Rejection),
}

impl<'a> Event<'a> {
    pub fn for_list(&self, list: usize) -> Selected<'a> {
        let (Batch { columns, plan, dictionary, .. }, row) = (self.batch, self.row);
        let (slots, has) = (&plan.lists[list], |lists: u64| lists >> list & 1 == 1);
        let url = self.batch.text(slots.key.unwrap_or(plan.page), row);
        if !has(columns.missed[row]) {
            return Selected::Counts { url, group: slots.group.map_or("", |it| self.batch.text(it, row)) };
        }
        if !has(columns.refused[row]) {
            return Selected::Passes(match columns.unasked.binary_search_by_key(&(row as u32), |it| it.0) {
                Ok(at) if has(columns.unasked[at].1) => Filter::Event,
                _ if has(columns.unmatched[row]) => Filter::Where,
                _ if slots.key.is_some() => Filter::NoKey,
                _ => Filter::Event,
            });
        }
        let too_long = |flag, limit| {
            let rejection = Rejection::too_large(format!("the {flag} value is over {limit} bytes"));
            rejection.advising("Choose a field with short values.")
        };
        Selected::Rejects(if plan.has_too_many(list, |it| dictionary.values(&columns.texts[it][row]).len()) {
            let detail =
                format!("a field has over {MAX_VALUES} values, or key and group make over {MAX_PAIRS} pairs");
            Rejection::too_large(detail).advising("Name one item, such as tags[0].")
        } else if url.is_empty() {
            let advice = "Name the URL's field with --url-field, or leave such records out with --where.";
            Rejection::malformed("no URL, which a list without a key needs").advising(advice)
        } else if self.names(list).any(|(url, _)| url.len() > slots.max_key_bytes) {
            too_long("--key", slots.max_key_bytes)
        } else {
            too_long("--group-by", slots.max_group_bytes)
        })
    }

    /// Each URL or key of the list, with each group.
    pub fn names(&self, list: usize) -> impl Iterator<Item = (&'a str, &'a str)> {
        let slots = &self.batch.plan.lists[list];
        let (urls, groups) = (slots.key.unwrap_or(self.batch.plan.page), slots.group.unwrap_or(BLANK));
        self.values(groups).flat_map(move |group| self.values(urls).map(move |url| (url, group)))
    }

    /// Each of `fields`, with the number of the rule that applied, from 1, and its values.
    pub fn defined(&self) -> impl Iterator<Item = (&'a str, Option<usize>, Vec<&'a str>)> {
        self.batch.plan.defined.iter().map(|Defined { name, column, rules }| {
            let rule =
                rules.iter().position(|&rule| self.batch.columns.texts[rule][self.row] != TextId::EMPTY);
            (name.as_str(), rule.map(|index| index + 1), self.values(*column).collect())
        })
    }

    fn values(&self, column: usize) -> impl Iterator<Item = &'a str> + use<'a> {
        self.batch.dictionary.texts(&self.batch.columns.texts[column][self.row])
    }
}
