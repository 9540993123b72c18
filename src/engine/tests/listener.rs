//! The engine's results in the model's terms.

use std::collections::{BTreeMap, BTreeSet};

use super::model::{Entry, Key, Output, Table};
use crate::engine::{self, DropReason, Dropped, RankedPage, Ranking, Update};

#[derive(Debug, Default, PartialEq)]
pub struct Listener {
    /// Each dropped record is an `Evicted`, whatever its reason.
    pub outputs: Vec<Output>,
    pub drop_reasons: BTreeSet<DropReason>,
    /// The group, the URL and the label of each ranked page.
    pub labels: Vec<[String; 3]>,
    /// Whether each window's last ranking said so.
    pub is_incomplete: BTreeMap<Key, bool>,
    pub is_estimated: BTreeMap<Key, bool>,
}

impl Listener {
    pub fn hear(&mut self, output: engine::Output<'_>) {
        match output {
            engine::Output::Ranking(ranking) => {
                let key = (ranking.window.end.0, ranking.window.group.unwrap_or_default().to_owned());
                self.is_incomplete.insert(key.clone(), ranking.incomplete);
                self.is_estimated.insert(key, ranking.estimated);
                self.ranking(&ranking, ranking.status.name());
            }
            engine::Output::History(ranking) => {
                self.ranking(&Ranking { revision: None, ..ranking }, "history")
            }
            engine::Output::Update(Update { window, url, views, visitors, sum, status }) => {
                let (end, group, url) = (window.end.0, window.group.unwrap_or_default().into(), url.into());
                let (visitors, sum, status) = (visitors.unwrap_or(0), sum.unwrap_or(0), status.name());
                self.outputs.push(Output::Update { end, group, url, views, visitors, sum, status });
            }
            engine::Output::Dropped(Dropped { reason, views, .. }) => {
                self.drop_reasons.insert(reason);
                self.outputs.push(Output::Evicted { views });
            }
        }
    }

    fn ranking(&mut self, ranking: &Ranking<'_>, status: &'static str) {
        let entry = |page: &RankedPage<'_>| Entry {
            url: page.url.into(),
            views: page.views,
            visitors: page.visitors.unwrap_or(0),
            sum: page.sum.unwrap_or(0),
            previous_views: page.growth.map_or(0, |growth| growth.previous_views),
            previous_visitors: page.growth.and_then(|growth| growth.previous_visitors).unwrap_or(0),
        };
        let Ranking { window, revision, latest, views, pages, visitors, sum, .. } = *ranking;
        let (visitors, sum, top) =
            (visitors.unwrap_or(0), sum.unwrap_or(0), ranking.top.iter().map(entry).collect());
        let (end, group) = (window.end.0, window.group.unwrap_or_default());
        for page in &ranking.top {
            let label = page.labels.map(|labels| labels.iter().next().map_or("", |label| label.1));
            self.labels.extend(label.map(|label| [group, page.url, label].map(str::to_owned)));
        }
        let table = Table { views, pages, visitors, sum, top };
        self.outputs.push(Output::Ranking { end, group: group.into(), status, revision, latest, table });
    }
}

/// Of each dropped record.
pub fn evicted_views(outputs: &[Output]) -> impl Iterator<Item = u64> {
    let views = |output: &Output| if let Output::Evicted { views } = *output { Some(views) } else { None };
    outputs.iter().filter_map(views)
}

/// Each window's last ranking that is not early. Panics unless its revisions count from 0 without a gap.
pub fn last_rankings(outputs: &[Output]) -> BTreeMap<Key, Table> {
    let (mut last, mut next_revision) = (BTreeMap::new(), BTreeMap::new());
    for output in outputs {
        if let Output::Ranking { end, group, revision: Some(revision), table, .. } = output {
            let expected = next_revision.insert((*end, group), revision + 1).unwrap_or(0);
            assert_eq!(*revision, expected, "the revision of {output:?}");
            last.insert((*end, group.clone()), table.clone());
        }
    }
    last
}
