//! Turns a ranker's results into transactions.
//!
//! One partial can cause more results than a transaction holds. So a position is an offset in the partials
//! log plus a place among that partial's results. A commit falls between two causes, unless one alone is too large.

use anyhow::Result;
use prometheus::{IntCounter, IntCounterVec};

use crate::engine::{Cause, Dropped, Notes, Output, Ranking, Results, Status, shard_of};
use crate::mark::mark;
use crate::output::json::JsonWriter;
use crate::service::newest_headers::NewestHeaders;
use crate::service::{DEFAULT_LIST, Deployment, Destination, List, Outlet, RankerId, Transaction};
use crate::stored::Decision;
use crate::stored::checkpoint::{Place, RankerCheckpoint};
use crate::stored::journal::Entry;
use crate::telemetry::Throttle;

/// Leaves room for the key and the batch header below Kafka's default message limit.
const MAX_RANKING_BYTES: usize = 900_000;

pub struct Outbox<'a> {
    pub deployment: &'a Deployment<'a>,
    pub id: RankerId,
    pub list: &'a List,
    /// What the list's Kafka keys start with.
    key_prefix: String,
    /// The partial whose results come next.
    pub offset: i64,
    pub checkpoint: RankerCheckpoint,
    pub newest_headers: NewestHeaders,
    /// The position that was last handed out.
    submitted: Option<(i64, Option<Place>)>,
    pub transaction: Transaction<'a>,
    json: JsonWriter,
    /// What the metrics gain if the transaction commits.
    unpublished: Vec<(IntCounter, u64)>,
    complaints: Throttle,
}

impl<'a> Outbox<'a> {
    pub fn new(deployment: &'a Deployment<'a>, id: RankerId, committed: (i64, RankerCheckpoint)) -> Self {
        let (list, (offset, checkpoint)) = (&deployment.plan.lists[id.list], committed);
        let key_prefix = if list.name == DEFAULT_LIST { String::new() } else { format!("{}|", list.name) };
        Self {
            deployment,
            id,
            list,
            key_prefix,
            offset,
            checkpoint,
            newest_headers: NewestHeaders::default(),
            submitted: None,
            transaction: Transaction::new(deployment.sizes.transaction_records),
            json: deployment.plan.json_writer(),
            unpublished: Vec::new(),
            complaints: Throttle::default(),
        }
    }

    pub fn position(&self) -> (i64, Option<Place>) {
        (self.offset, self.checkpoint.sent)
    }

    pub fn add_notes(&mut self, notes: Notes) {
        let metrics = self.deployment.metrics;
        self.count(&metrics.behind_watermark_views, None, notes.behind_watermark_views);
        self.count(&metrics.dropped_visitors, None, notes.dropped_visitors);
        self.count(&metrics.dropped_views, Some("duplicate"), notes.copies);
        self.count(&metrics.forgotten_ids, None, notes.forgotten_ids);
    }

    /// `kind` is its label after the list's, if it has one.
    fn count(&mut self, counters: &IntCounterVec, kind: Option<&str>, count: u64) {
        let labels = &[self.list.label(), kind.unwrap_or_default()][..=usize::from(kind.is_some())];
        self.unpublished.extend((count > 0).then(|| (counters.with_label_values(labels), count)));
    }

    pub fn add_to_journal(&mut self, entry: Entry<'_>) {
        let journal = Destination { topic: &self.list.topics.snapshots, partition: Some(self.id.index) };
        self.transaction.push(journal, &[], |out| entry.write(out));
    }

    /// Returns its number. It concerns the partial at `offset`.
    pub fn add_decision(&mut self, decision: &Decision) -> u32 {
        self.checkpoint.epoch += 1;
        let (partials_offset, epoch) = (self.offset, self.checkpoint.epoch);
        for bytes in decision.to_bytes().chunks(self.deployment.sizes.chunk_bytes) {
            self.add_to_journal(Entry::Decision { partials_offset, epoch, bytes });
        }
        epoch
    }

    /// Sends those of a cause's results that are not committed. `place` is that of its first.
    pub fn send(
        &mut self,
        mut results: Results<'_>,
        place: Place,
        outlet: &mut dyn Outlet<'a>,
    ) -> Result<()> {
        let first = match self.checkpoint.sent {
            Some(sent) if sent >= (Place { results: Place::ALL, ..place }) => return Ok(()),
            Some(sent) if sent > place => {
                mark!("a ranker resumes within a cause");
                sent.results
            }
            _ => 0,
        };
        if first > 0 || !self.add_all(&results, place) {
            results.sort();
            let mut next = Place { results: first, ..place };
            results.iter().skip(first as usize).try_for_each(|output| {
                self.add(&output, next);
                next.results += 1;
                self.checkpoint.sent = Some(next);
                self.commit_if_full(outlet)
            })?;
        }
        self.checkpoint.sent = Some(Place { results: Place::ALL, ..place });
        self.commit_if_full(outlet)
    }

    /// Adds the results in any order, or none if they are more than a transaction holds.
    fn add_all(&mut self, results: &Results<'_>, mut place: Place) -> bool {
        let (len, unpublished) = (self.transaction.len(), self.unpublished.len());
        let is_small = results.len() <= self.deployment.sizes.transaction_records;
        let add = |output: Output<'_>| {
            (!self.transaction.is_full_after(len)).then(|| self.add(&output, place)).ok_or(())?;
            place.results += 1;
            Ok::<_, ()>(())
        };
        let fits = is_small && results.iter().try_for_each(add).is_ok();
        if !fits {
            self.transaction.truncate(len);
            self.unpublished.truncate(unpublished);
        }
        fits
    }

    fn add(&mut self, output: &Output<'_>, place: Place) {
        let (List { topics, .. }, prefix, list) = (self.list, &self.key_prefix, self.id.list);
        match output {
            Output::Update(update) => {
                let to = Destination { topic: &topics.updates, partition: None };
                let key = key(prefix, update.window.group, update.url);
                self.transaction.push(to, &key, |out| self.json.update(out, list, update));
            }
            Output::Ranking(ranking) => self.ranking(ranking, false),
            Output::History(ranking) => self.ranking(ranking, true),
            Output::Dropped(dropped) => self.dropped(dropped, place),
        }
    }

    fn commit_if_full(&mut self, outlet: &mut dyn Outlet<'a>) -> Result<()> {
        if self.transaction.is_full() { self.commit(outlet) } else { Ok(()) }
    }

    pub fn has_news(&self) -> bool {
        !self.transaction.is_empty() || Some(self.position()) != self.submitted
    }

    pub fn commit(&mut self, outlet: &mut dyn Outlet<'a>) -> Result<()> {
        let freshness = self.newest_headers.freshness(&self.deployment.plan.inputs);
        self.checkpoint.freshness = freshness.unwrap_or(self.checkpoint.freshness);
        let metadata = self.checkpoint.write();
        // Where nothing was written, starting from an earlier position would repeat nothing.
        if !self.transaction.is_empty() {
            self.add_to_journal(Entry::Position { partials_offset: self.offset, checkpoint: &metadata });
        }
        let (mut transaction, topics) = (self.transaction.take(), &self.list.topics);
        let late = self.deployment.plan.late_topic.as_deref().unwrap_or_default();
        for (kind, topic) in [("ranking", &*topics.rankings), ("update", &topics.updates), ("late", late)] {
            let records = transaction.records().filter(|(to, ..)| to.topic == topic).count();
            self.count(&self.deployment.metrics.emitted, Some(kind), records as u64);
        }
        transaction.offsets.push(self.deployment.offset_of(self.id, (self.offset, metadata)));
        let counts = std::mem::take(&mut self.unpublished);
        transaction.on_commit = Some(Box::new(move || counts.iter().for_each(|(it, by)| it.inc_by(*by))));
        self.submitted = Some(self.position());
        outlet.submit(transaction)
    }

    fn ranking(&mut self, ranking: &Ranking<'_>, is_history: bool) {
        let (List { topics, engine, .. }, group) = (self.list, ranking.window.group);
        // A group's rankings stay in order however many partitions the topic was given. In the history each ranker
        // has a partition, which is thus in order of window and group. Readers search it by that.
        let partitions = self.deployment.layouts[self.id.list].rankings_partitions;
        let (topic, partition) = match is_history {
            true => (&topics.history, Some(self.id.index)),
            false => (&topics.rankings, Some(shard_of(group.unwrap_or_default(), partitions))),
        };
        let replaces_last =
            !is_history && engine.rules.rankings.is_latest_only() && ranking.status != Status::Final;
        let name = if replaces_last { "latest".into() } else { ranking.window.end.to_string() };
        let mut is_incomplete = ranking.incomplete;
        let write =
            |out: &mut Vec<u8>| is_incomplete |= write_to_fit(&mut self.json, out, self.id.list, ranking);
        self.transaction.push(Destination { topic, partition }, &key(&self.key_prefix, group, &name), write);
        self.count(&self.deployment.metrics.incomplete_rankings, None, (is_incomplete && !is_history).into());
    }

    fn dropped(&mut self, dropped: &Dropped<'_>, Place { step, epoch, cause, results }: Place) {
        if let Some(topic) = &self.deployment.plan.late_topic {
            // A compacted topic refuses a record without a key, and keeps all whose keys differ.
            let (log, ranker) = (&self.list.topics.partials, self.id.index);
            let life = self.checkpoint.origin.life;
            let index = if let Cause::Count(index) = cause { index } else { results };
            let key = format!("{log}/{ranker}/{}/{step}.{epoch}.{index}/{life}", self.offset);
            let write = |out: &mut Vec<u8>| self.json.dropped(out, self.id.list, dropped);
            self.transaction.push(Destination { topic, partition: None }, &[&key], write);
        }
        let (list, reason) = (self.list.shown_name(), dropped.reason.name());
        self.count(&self.deployment.metrics.dropped_views, Some(reason), dropped.views);
        if let Some(suppressed) = self.complaints.pass() {
            tracing::warn!(list, reason, suppressed, "views dropped");
        }
    }
}

fn key<'k>(prefix: &'k str, group: Option<&'k str>, name: &'k str) -> [&'k str; 4] {
    group.map_or([prefix, "", "", name], |group| [prefix, group, "|", name])
}

/// A ranking that Kafka refuses would be retried for ever, so a long top of long URLs loses its tail and
/// is marked incomplete. Returns whether it did.
fn write_to_fit(json: &mut JsonWriter, out: &mut Vec<u8>, list: usize, ranking: &Ranking<'_>) -> bool {
    let (start, mut shortened) = (out.len(), None);
    loop {
        json.ranking(out, list, shortened.as_ref().unwrap_or(ranking));
        if out.len() - start <= MAX_RANKING_BYTES {
            return shortened.is_some();
        }
        out.truncate(start);
        let shortened = shortened.get_or_insert_with(|| Ranking { incomplete: true, ..ranking.clone() });
        shortened.top.truncate(shortened.top.len() * 3 / 4);
    }
}
