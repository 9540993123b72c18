//! What became of some rows: as columns for counting, and one row at a time for those that need a closer look.

use super::outcome::Filter;
use super::plan::{BLANK, Defined, Plan};
use super::rows::Rows;
use crate::decode::Rejection;
use crate::engine::{Dictionary, MAX_VALUES, TextId, Timestamp, Views, Voter};

/// The most pairs of a key and a group that one view may count under.
const MAX_PAIRS: usize = 1000;

#[derive(Clone, Copy)]
pub struct Batch<'a> {
    pub rows: &'a Rows,
    pub dictionary: &'a Dictionary,
    pub(super) columns: &'a Columns,
    pub(super) plan: &'a Plan,
}

/// Each has a value for every row, unless it says otherwise.
#[derive(Debug, Default)]
pub(super) struct Columns {
    /// One for each of the plan's.
    pub texts: Vec<Vec<TextId>>,
    pub numbers: Vec<Vec<u64>>,
    /// By list, and empty for one without labels.
    pub voters: Vec<Vec<Voter>>,
    pub fates: Vec<Fate>,
    rejections: Vec<Rejection>,
    /// The rows whose fate that is.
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
pub(super) enum Fate {
    Event,
    Filtered(Filter),
    /// With its place among the rejections.
    Rejected(u32),
}

impl Columns {
    pub fn of(plan: &Plan) -> Self {
        let (texts, numbers) = (vec![Vec::new(); plan.columns.len()], vec![Vec::new(); plan.numbers.len()]);
        Self { texts, numbers, voters: vec![Vec::new(); plan.lists.len()], ..Self::default() }
    }

    pub fn start(&mut self, rows: usize) {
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

    /// The rows that have a time and passed the common rules. They move the watermark.
    pub fn events(&self) -> &'a [u32] {
        &self.columns.events
    }

    /// For each row, a bit for each list that does not take it.
    pub fn missed(&self) -> &'a [u64] {
        &self.columns.missed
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
        let record = self.rows.part(row, whole);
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
    Counts {
        url: &'a str,
        group: &'a str,
    },
    /// The list does not take it, but its watermark moves.
    Passes(Filter),
    Rejects(Rejection),
}

impl<'a> Event<'a> {
    pub fn for_list(&self, list: usize) -> Selected<'a> {
        let (Self { batch, row, .. }, slots) = (*self, &self.batch.plan.lists[list]);
        let has = |lists: &[u64]| lists[row] >> list & 1 == 1;
        let (url, group) = (
            batch.text(slots.key.unwrap_or(batch.plan.page), row),
            slots.group.map_or("", |it| batch.text(it, row)),
        );
        match (has(&batch.columns.missed), has(&batch.columns.refused)) {
            (false, _) => Selected::Counts { url, group },
            (true, false) => {
                Selected::Passes(match batch.columns.unasked.binary_search_by_key(&(row as u32), |it| it.0) {
                    Ok(at) if batch.columns.unasked[at].1 >> list & 1 == 1 => Filter::Event,
                    _ if has(&batch.columns.unmatched) => Filter::Where,
                    _ if slots.key.is_some() => Filter::NoKey,
                    _ => Filter::Event,
                })
            }
            (true, true) if has_too_many(batch.plan, list, row, &batch.columns.texts, batch.dictionary) => {
                let detail = format!(
                    "a field has over {MAX_VALUES} values, or key and group make over {MAX_PAIRS} pairs"
                );
                Selected::Rejects(Rejection::too_large(detail).advising("Name one item, such as tags[0]."))
            }
            (true, true) if url.is_empty() => {
                Selected::Rejects(Rejection::malformed("no URL, which a list without a key needs").advising(
                    "Name the URL's field with --url-field, or leave such records out with --where.",
                ))
            }
            (true, true) if self.names(list).any(|(url, _)| url.len() > slots.max_key_bytes) => {
                too_long("--key", slots.max_key_bytes)
            }
            (true, true) => too_long("--group-by", slots.max_group_bytes),
        }
    }

    /// Each URL or key of the list, with each group.
    pub fn names(&self, list: usize) -> impl Iterator<Item = (&'a str, &'a str)> {
        let slots = &self.batch.plan.lists[list];
        let groups = self.values(slots.group.unwrap_or(BLANK));
        groups.flat_map(move |group| {
            self.values(slots.key.unwrap_or(self.batch.plan.page)).map(move |url| (url, group))
        })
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

pub(super) fn has_too_many(
    plan: &Plan,
    list: usize,
    row: usize,
    texts: &[Vec<TextId>],
    dictionary: &Dictionary,
) -> bool {
    let (slots, count) = (&plan.lists[list], |column: usize| dictionary.values(&texts[column][row]).len());
    let [keys, groups] = [slots.key, slots.group].map(|column| column.map_or(1, count));
    let tests = plan.tests.iter().filter(|test| test.lists == 0 || test.lists >> list & 1 == 1);
    let mut others = tests.map(|test| test.column).chain(slots.labels.iter().copied());
    keys.max(groups) > MAX_VALUES
        || keys * groups > MAX_PAIRS
        || others.any(|column| count(column) > MAX_VALUES)
}

fn too_long(flag: &str, limit: usize) -> Selected<'static> {
    let rejection = Rejection::too_large(format!("the {flag} value is over {limit} bytes"));
    Selected::Rejects(rejection.advising("Choose a field with short values."))
}
