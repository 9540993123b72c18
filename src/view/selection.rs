//! Which records a list counts, and what it takes from them.

use super::condition::Condition;
use super::field::{Field, Grouping};
use crate::engine::{MAX_LABELS, Shape, Windows};

/// Sets of lists are the bits of a `u64`.
pub const MAX_LISTS: usize = 64;
const MAX_LABEL_NAME_BYTES: usize = 40;

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "What a list counts")]
pub struct Selection {
    /// For messages. `None` without `lists`.
    #[arg(skip)]
    pub name: Option<String>,

    /// Count only records with FIELD=A,B, FIELD!=A,B, FIELD~REGEX or FIELD!~REGEX. Repeatable
    #[arg(long = "where", value_name = "FIELD=VALUES")]
    pub conditions: Vec<Condition>,

    /// Rank this field's values instead of pages, such as @referrer or @query:q
    #[arg(long, value_name = "FIELD", value_parser = Field::parse)]
    pub key: Option<Field>,

    /// Rank each group apart: site for the host, a field, or several such as site,@section
    #[arg(long, value_name = "FIELD,...", value_parser = Grouping::parse)]
    pub group_by: Option<Grouping>,

    /// Count unique visitors: client for address plus user agent, or a field
    #[arg(long = "visitor-field", value_name = "client|FIELD", value_parser = Field::parse_visitor)]
    pub visitor: Option<Field>,

    /// Add up this field's numbers, to three decimals
    #[arg(long = "sum-field", value_name = "FIELD", value_parser = Field::parse)]
    pub sum: Option<Field>,

    /// Give entries the usual value of a field, such as title=page_title. Repeatable, up to 8
    #[arg(long = "label", value_name = "NAME=FIELD", value_parser = label)]
    pub labels: Vec<(String, Field)>,
}

impl Selection {
    /// Stored state is tied to each field as it is written.
    pub fn shape(&self, windows: Windows) -> Shape {
        let written = |field: &Option<Field>| field.as_ref().map(|field| field.written.clone());
        let [key, visitor_field, sum_field] = [&self.key, &self.visitor, &self.sum].map(written);
        let group_by = self.group_by.as_ref().map(|grouping| grouping.whole.written.clone());
        Shape { windows, group_by, visitor_field, key, sum_field }
    }

    pub fn wrong_labels(&self) -> impl Iterator<Item = String> {
        let count = self.labels.len();
        let many =
            (count > MAX_LABELS).then(|| format!("is given {count} times, and the limit is {MAX_LABELS}"));
        many.into_iter().chain(self.labels.iter().enumerate().filter_map(|(index, (name, _))| {
            let is_repeated = self.labels[..index].iter().any(|(earlier, _)| earlier == name);
            is_repeated.then(|| format!("{name:?} is given twice; for alternatives write {name}=A|B"))
        }))
    }

    pub(super) fn label_fields(&self) -> impl Iterator<Item = &Field> {
        self.labels.iter().map(|(_, field)| field)
    }
}

fn label(text: &str) -> Result<(String, Field), String> {
    let pair = text.split_once('=');
    let (name, field) =
        pair.ok_or_else(|| format!("{text:?} is not NAME=FIELD, such as title=page_title"))?;
    let (name, is_legal) = (name.trim(), |byte: u8| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
    if !(1..=MAX_LABEL_NAME_BYTES).contains(&name.len()) || !name.bytes().all(is_legal) {
        let legal = "letters, digits, dashes and underscores";
        return Err(format!("{name:?} is not a name of 1 to {MAX_LABEL_NAME_BYTES} {legal}"));
    }
    Ok((name.to_owned(), Field::parse(field)?))
}
