//! What must hold for any bytes at all. Property tests and fuzzing both check it.

use super::batch::{Batch, Item, Selected};
use super::field::{Field, Grouping};
use super::pages::PageRules;
use super::reader::Reader;
use super::selection::Selection;
use super::settings::Settings;
use super::viewer::Viewer;
use crate::config::{PageArgs, Problems};
use crate::decode::{self, Record};
use crate::engine::{MAX_LABEL_BYTES, MAX_SUM, Timestamp};
use crate::flags::from_flags;

const MAX_URL_BYTES: usize = 60;

/// Each bit of `choice` turns some rules on.
pub fn rules(choice: u8) -> PageRules {
    let by_bit = [
        "--fragment=drop",
        "--letter-case=lower",
        "--keep-parameter=id",
        "--methods=GET --statuses=2xx --other-events=drop --bots=drop --static-files=drop",
        "--percent-encoding=decode",
    ];
    let affix = |digit: u8| ["keep", "drop", "add"][usize::from(digit % 3)];
    let mut flags = vec!["--origin", affix(choice), "--trailing-slash", affix(choice / 3)];
    let chosen = (0..).zip(by_bit).filter(|(bit, _)| choice >> bit & 1 == 1);
    flags.extend(chosen.flat_map(|(_, flags)| flags.split(' ')));
    flags.extend(["--exclude=/admin/*", "--collapse=/users/*"].iter().filter(|_| choice > 240));
    from_flags::<PageArgs>(&flags).resolve(&mut Problems::default())
}

/// Lists that share some values and not others. The last names `text` in every way.
fn lists(text: &str) -> Vec<Selection> {
    let field = |name: &str| Field::parse(name).ok();
    let list = |key, group_by, condition: &str, labels: &[&str]| Selection {
        name: None,
        conditions: Vec::from_iter(condition.parse().ok()),
        key: field(key),
        group_by: Grouping::parse(group_by).ok(),
        visitor: Field::parse_visitor(if key.is_empty() { "client" } else { "user|client" }).ok(),
        sum: field("status|ts"),
        labels: labels.iter().filter_map(|&label| Some((label.into(), field(label)?))).collect(),
    };
    vec![
        Selection::default(),
        list("", "site", "", &["user_agent", "@page"]),
        list("", "site,@section", "method=GET", &["@page"]),
        list("@referrer", "@page", "@section!=a", &["@page", "user_agent"]),
        list("@query:q|status", "", "method=GET", &[]),
        list(text, text, text, &[text]),
    ]
}

/// What each list makes of each item of the line, as text.
fn fates(rules: &PageRules, lists: Vec<Selection>, line: &[u8]) -> Vec<Vec<String>> {
    let (count, input) =
        (lists.len(), decode::Settings { max_url_bytes: MAX_URL_BYTES, ..Default::default() });
    let settings = Settings::new(input, rules.clone(), Default::default(), vec![], lists);
    let (mut reader, mut viewer) = (Reader::new(&settings, [7; 16]), Viewer::new(&settings, [7; 16]));
    let mut rows = reader.empty_rows();
    reader.read((0, &Record::new(line)), None, Timestamp::LATEST, &mut rows).expect("no registry is set");
    let [fresh, remembered] = [(); 2].map(|()| {
        let (batch, _) = viewer.view(&rows);
        let of_row = |row| Vec::from_iter((0..count).map(|list| fate(batch, row, list, line)));
        Vec::from_iter((0..batch.len()).map(of_row))
    });
    assert_eq!(fresh, remembered, "what is remembered changes items");
    fresh
}

fn fate(batch: Batch<'_>, row: usize, list: usize, line: &[u8]) -> String {
    let Item::Event(event) = batch.item(row, line) else { return "uncounted".to_owned() };
    let Selected::Counts { url, group } = event.for_list(list) else { return "uncounted".to_owned() };
    let views = batch.views(list);
    let (visitor, sum) = (views.visitors.get(row), views.sums.get(row));
    let labels = Vec::from_iter(views.labels.iter().map(|values| batch.dictionary.get(values[row])));
    assert!((1..=MAX_URL_BYTES).contains(&url.len()) && sum <= Some(&MAX_SUM));
    assert!(labels.iter().all(|label| label.len() <= MAX_LABEL_BYTES));
    format!("{:?} of {:?}", (event.time, url, group, visitor, sum, labels), event.record)
}

/// Checks the second line as a record, with the first as a setting. Returns how many lists count it.
pub fn check(choice: u8, text: &[u8]) -> usize {
    let mut lines = text.split(|&byte| byte == b'\n');
    let setting = String::from_utf8_lossy(lines.next().unwrap_or_default());
    let (line, rules) = (lines.next().unwrap_or(text), rules(choice));
    let lists = lists(&setting[..setting.floor_char_boundary(24)]);
    let together = fates(&rules, lists.clone(), line);
    let counted = |fates: &[Vec<String>], list: usize| {
        Vec::from_iter(fates.iter().map(|item| item[list].clone()).filter(|fate| fate != "uncounted"))
    };
    let list = usize::from(choice) / 3 % lists.len();
    let alone = fates(&rules, vec![lists[list].clone()], line);
    assert_eq!(counted(&together, list), counted(&alone, 0), "list {list} depends on the others");
    (0..lists.len()).filter(|&list| !counted(&together, list).is_empty()).count()
}
