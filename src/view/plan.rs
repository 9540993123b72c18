//! The columns that the lists need, each once however many lists use it.

use super::derive::{Function, Raw};
use super::field::Field;
use crate::engine::MAX_VALUES;

/// Sets of fields are the bits of a `u128`.
pub const MAX_FIELDS: usize = 128;
/// The most pairs of a key and a group that one view may count under.
pub const MAX_PAIRS: usize = 1000;

/// The places of two columns that every plan has.
pub const BLANK: usize = 0;
pub const URL: usize = 1;

/// Everything in it is distinct, and refers to what comes before by its place.
#[derive(Clone, Debug, Default)]
pub struct Plan {
    /// What the decoder looks for.
    pub paths: Vec<String>,
    /// What a reader takes from each entry as text. The first so many are for the common conditions.
    pub texts: Vec<Raw>,
    pub common_texts: usize,
    /// Whether the URL's text may end at its `?`. Campaigns and clicks' IDs make most URLs that are seen only once.
    pub ignores_query: bool,
    pub columns: Vec<Column>,
    /// The column of the URL after the page rules.
    pub page: usize,
    pub numbers: Vec<Number>,
    /// The number for events' IDs.
    pub id: usize,
    pub tests: Vec<Test>,
    /// A bit for each list whose key or sum asks for events that are no page views.
    pub asking: u64,
    pub defined: Vec<Defined>,
    pub lists: Vec<Slots>,
    /// Those that settings name. The first so many are those of the common conditions.
    pub fields: Vec<(Field, Evidence)>,
    pub common_fields: usize,
}

/// A text's id for each row.
#[derive(Clone, Debug, PartialEq)]
pub enum Column {
    Blank,
    /// One of `Plan::texts`.
    Read(usize),
    /// The page rules on the URL, with this column's host.
    Page(usize),
    /// The first, or where that is empty the second.
    Either(usize, usize),
    /// The second, or where the first is empty nothing.
    If(usize, usize),
    /// It has no `TextId::PRESENT`.
    Settled(usize),
    Map(Function, usize, usize),
}

/// A number for each row. A visitor's ID is seldom seen twice, so it is better hashed than given an id.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Number {
    pub kind: NumberKind,
    pub source: NumberSource,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NumberKind {
    Visitor,
    EventId,
    Sum,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum NumberSource {
    /// The first that an entry has.
    Read(Vec<Raw>),
    Column(usize),
}

#[derive(Clone, Debug)]
pub struct Test {
    /// It is empty where the condition does not hold.
    pub column: usize,
    /// The column of the condition's field, if that is an event's name.
    pub event_name: Option<usize>,
    /// A bit for each list that has it, or none if it is common to all.
    pub lists: u64,
}

/// One of `fields`.
#[derive(Clone, Debug)]
pub struct Defined {
    pub name: String,
    pub column: usize,
    /// For each rule, a column that is empty where it does not apply.
    pub rules: Vec<usize>,
}

/// Where a list finds its values.
#[derive(Clone, Debug)]
pub struct Slots {
    pub key: Option<usize>,
    pub group: Option<usize>,
    pub labels: Vec<usize>,
    /// Among the numbers.
    pub visitor: Option<usize>,
    pub sum: Option<usize>,
    pub max_key_bytes: usize,
    pub max_group_bytes: usize,
}

/// Where it shows whether a record has a field.
#[derive(Clone, Copy, Debug)]
pub enum Evidence {
    Column(usize),
    Number(usize),
}

impl Plan {
    /// Whether a row has too many values for this list. `count` says how many it has in a column.
    pub fn has_too_many(&self, list: usize, count: impl Fn(usize) -> usize) -> bool {
        let Slots { key, group, labels, .. } = &self.lists[list];
        let [keys, groups] = [key, group].map(|column| column.map_or(1, &count));
        let tests = self.tests.iter().filter(|test| test.lists == 0 || test.lists >> list & 1 == 1);
        let mut others = tests.map(|test| test.column).chain(labels.iter().copied()).map(count);
        keys.max(groups) > MAX_VALUES || keys * groups > MAX_PAIRS || others.any(|count| count > MAX_VALUES)
    }

    pub fn asks_for_others(&self) -> bool {
        self.asking != 0 || self.tests.iter().any(|test| test.event_name.is_some())
    }
}
