//! A closer look at some of the records: their formats and fields, and the sites that they are of.

use std::collections::{BTreeMap, BTreeSet};

use crate::decode::{self, Decoder, Description};
use crate::scan::Found;

/// The first so many items are looked at, and then one in every `STRIDE`.
const LEADING: u64 = 1000;
/// A prime, so that it falls in with no regular pattern of the input.
const STRIDE: u64 = 101;
const MAX_FIELDS: usize = 20;
const MAX_SITES: usize = 1000;

pub struct Sample {
    decoder: Decoder,
    items: u64,
    /// Each format's fields: what was found, and under which name.
    pub formats: BTreeMap<String, Vec<(&'static str, String)>>,
    /// The hosts of the counted records whose page does not include theirs.
    pub merged_sites: BTreeSet<String>,
}

impl Sample {
    pub fn new(input: &decode::Settings) -> Self {
        let decoder = Decoder::new(&decode::Settings { needs_details: true, ..input.clone() });
        Self { decoder, items: 0, formats: BTreeMap::new(), merged_sites: BTreeSet::new() }
    }

    /// `page` is the item's, if it has passed the rules.
    pub fn offer(&mut self, found: &Found<'_>, page: Option<&str>) {
        self.items += 1;
        if self.items > LEADING && !self.items.is_multiple_of(STRIDE) {
            return;
        }
        let description = found.with_kafka(|kafka| self.decoder.describe(&found.record, kafka));
        if let Some(Description { format, mut fields }) = description {
            let known = self.formats.entry(format).or_default();
            fields.retain(|field| !known.contains(field) && known.len() < MAX_FIELDS);
            known.extend(fields);
        }
        if page.is_some_and(|page| page.starts_with('/')) && self.merged_sites.len() < MAX_SITES {
            found.decode(&mut self.decoder, |decoded| self.merged_sites.extend(decoded.site()));
        }
    }
}
