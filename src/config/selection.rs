//! Which records a list counts, and what it takes from them.

use super::problems::Problems;
use crate::engine::{MAX_LABELS, Shape, Windows};
use crate::view::{Condition, Field, Grouping, Selection};

const MAX_LABEL_NAME_BYTES: usize = 40;

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "What a list counts")]
pub struct SelectionArgs {
    /// Count only records with FIELD=A,B, FIELD!=A,B, FIELD~REGEX or FIELD!~REGEX. Repeatable
    #[arg(long = "where", value_name = "FIELD=VALUES")]
    pub conditions: Vec<Condition>,

    /// Rank this field's values instead of pages, such as @referrer or @query:q
    #[arg(long, value_name = "FIELD", value_parser = spelled(Field::parse))]
    pub key: Option<Spelled<Field>>,

    /// Rank each group apart: site for the host, a field, or several such as site,@section
    #[arg(long, value_name = "FIELD,...", value_parser = spelled(Grouping::parse))]
    pub group_by: Option<Spelled<Grouping>>,

    /// Count unique visitors: client for address plus user agent, or a field
    #[arg(long, value_name = "client|FIELD", value_parser = spelled(Field::parse_visitor))]
    pub visitor_field: Option<Spelled<Field>>,

    /// Add up this field's numbers, to three decimals
    #[arg(long, value_name = "FIELD", value_parser = spelled(Field::parse))]
    pub sum_field: Option<Spelled<Field>>,

    /// Give entries the usual value of a field, such as title=page_title. Repeatable, up to 8
    #[arg(long, value_name = "NAME=FIELD", value_parser = label)]
    pub label: Vec<(String, Field)>,
}

/// Stored state is tied to a field as it is written.
type Spelled<T> = (String, T);

fn spelled<T>(parse: fn(&str) -> Result<T, String>) -> impl Fn(&str) -> Result<Spelled<T>, String> + Clone {
    move |text| Ok((text.to_owned(), parse(text)?))
}

impl SelectionArgs {
    pub fn resolve(
        &self,
        name: Option<String>,
        windows: Windows,
        problems: &mut Problems,
    ) -> (Shape, Selection) {
        let Self { conditions, key, group_by, visitor_field, sum_field, label } = self.clone();
        if label.len() > MAX_LABELS {
            problems.add("label", format!("is given {} times, and the limit is {MAX_LABELS}", label.len()));
        }
        for (index, (name, _)) in label.iter().enumerate() {
            if label[..index].iter().any(|(earlier, _)| earlier == name) {
                problems.add("label", format!("{name:?} is given twice; for alternatives write {name}=A|B"));
            }
        }
        let [(key_text, key), (visitor_field, visitor), (sum_field, sum)] =
            [key, visitor_field, sum_field].map(Option::unzip);
        let ((group_text, group_by), labels) =
            (group_by.unzip(), label.into_iter().map(|(_, field)| field).collect());
        let shape = Shape { windows, group_by: group_text, visitor_field, key: key_text, sum_field };
        (shape, Selection { name, conditions, key, group_by, visitor, sum, labels })
    }
}

fn label(text: &str) -> Result<(String, Field), String> {
    let (name, field) = text
        .split_once('=')
        .ok_or_else(|| format!("{text:?} is not NAME=FIELD, such as title=page_title"))?;
    let (name, is_legal) = (name.trim(), |byte: u8| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
    if !(1..=MAX_LABEL_NAME_BYTES).contains(&name.len()) || !name.bytes().all(is_legal) {
        return Err(format!(
            "{name:?} is not a name of 1 to {MAX_LABEL_NAME_BYTES} letters, digits, dashes and underscores"
        ));
    }
    Ok((name.to_owned(), Field::parse(field)?))
}
