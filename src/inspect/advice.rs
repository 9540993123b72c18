//! What the measurements suggest setting.

use std::fmt::Write;

use super::Inspection;
use crate::config::{Layers, ProcessedList};
use crate::output::text::Printable;
use crate::scan::Origin;

/// They say what to look at this once.
const NOT_KEPT: [&str; 2] = ["start-from", "until"];

impl Inspection<'_> {
    /// Says so if equal paths of several sites count as one page, in every list.
    pub(super) fn merged_sites(&self) -> Option<String> {
        let is_by_page =
            |list: &ProcessedList| list.engine.shape.group_by.is_none() && list.engine.shape.key.is_none();
        let sites = &self.sample.merged_sites;
        (sites.len() > 1 && self.processing.lists.iter().any(is_by_page)).then(|| {
            let examples: Vec<_> = sites.iter().take(2).map(|site| Printable(site).to_string()).collect();
            format!(
                "the views are of {} sites, such as {}, and a path such as / is added up across them; \
                 --origin add keeps their pages apart, and --group-by site ranks each site by itself",
                sites.len(),
                examples.join(" and "),
            )
        })
    }
}

/// A configuration file: what the inspection suggests, and the settings that were given besides.
pub fn starting_configuration(inspection: &Inspection<'_>, origin: &Origin, layers: &Layers) -> String {
    let (sample, mut suggested) = (&inspection.sample, Vec::new());
    if let Origin::Topics(stretch) = origin {
        suggested.push(("input-topic", format!("{:?}", stretch.topics), "what was read"));
    }
    if let Some(choice) = inspection.choices.recommended().filter(|_| inspection.period.is_some()) {
        suggested.push(("delay", choice.delay.to_string(), "recommended"));
        suggested.push(("lateness", choice.lateness.to_string(), "recommended"));
    }
    let is_unfiltered = !inspection.processing.view.pages.checks_request();
    if is_unfiltered && (sample.has("status") || sample.has("user agent")) {
        suggested.push(("pages-only", "true".to_owned(), "leaves out files, errors, bots and other events"));
    }
    if inspection.merged_sites().is_some() {
        suggested.push(("origin", "add".to_owned(), "keeps the sites' pages apart"));
    }
    let is_kept = |name: &str| !NOT_KEPT.contains(&name) && suggested.iter().all(|&(key, ..)| key != name);
    let mut yaml =
        format!("# A configuration to start from, for --config\n{}", layers.given_as_yaml(is_kept));
    for (key, value, reason) in suggested {
        let _ = writeln!(yaml, "{key}: {value}  # {reason}");
    }
    yaml
}
