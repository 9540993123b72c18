//! Turns a ranker's results into transactions.
//!
//! One partial can cause more results than a transaction holds. So a position is an offset in the partials
//! log plus a place among that partial's results. A commit falls between two causes, unless one alone is too large.

use anyhow::Result;

use crate::engine::{Cause, DropReason, Dropped, Notes, Output, Ranking, Results, Status, Update, shard_of};
use crate::mark::mark;
use crate::output::json::JsonWriter;
use crate::service::deployment::{Deployment, RankerId};
use crate::service::newest_headers::NewestHeaders;
use crate::service::plan::{DEFAULT_LIST, List};
use crate::service::transaction::{Committed, Destination, Outlet, Transaction};
use crate::stored::Decision;
use crate::stored::checkpoint::{Place, RankerCheckpoint};
use crate::stored::journal::Entry;
use crate::telemetry::{Metrics, Throttle};

/// Leaves room for the key and the batch header below Kafka's default message limit.
const MAX_RANKING_BYTES: usize = 900_000;

pub struct Outbox<'a> {
    deployment: &'a Deployment<'a>,
    id: RankerId,
    list: &'a List,
    /// What the list's Kafka keys start with.
    key_prefix: String,
    /// The partial whose results come next.
    pub offset: i64,
    pub checkpoint: RankerCheckpoint,
    pub newest_headers: NewestHeaders,
    /// The position that was last handed out.
    submitted: Option<(i64, Option<Place>)>,
    transaction: Transaction<'a>,
    json: JsonWriter,
    unpublished: Unpublished,
    complaints: Throttle,
}

/// Counts that reach the metrics only if their transaction commits.
#[derive(Clone, Copy, Default)]
struct Unpublished {
    rankings: u64,
    incomplete_rankings: u64,
    updates: u64,
    late: u64,
    dropped_views: [u64; DropReason::ALL.len()],
    behind_watermark_views: u64,
    dropped_visitors: u64,
    copies: u64,
    forgotten_ids: u64,
}

impl<'a> Outbox<'a> {
    pub fn new(
        deployment: &'a Deployment<'a>,
        id: RankerId,
        offset: i64,
        checkpoint: RankerCheckpoint,
        newest_headers: NewestHeaders,
    ) -> Self {
        let list = &deployment.plan.lists[id.list];
        let key_prefix = if list.name == DEFAULT_LIST { String::new() } else { format!("{}|", list.name) };
        let (submitted, unpublished, complaints) = Default::default();
        let transaction = Transaction::new(deployment.sizes.transaction_records);
        let json = deployment.plan.json_writer();
        Self {
            deployment,
            id,
            list,
            key_prefix,
            offset,
            checkpoint,
            newest_headers,
            submitted,
            transaction,
            json,
            unpublished,
            complaints,
        }
    }

    pub fn position(&self) -> (i64, Option<Place>) {
        (self.offset, self.checkpoint.sent)
    }

    pub fn add_notes(&mut self, notes: Notes) {
        self.unpublished.behind_watermark_views += notes.behind_watermark_views;
        self.unpublished.dropped_visitors += notes.dropped_visitors;
        self.unpublished.copies += notes.copies;
        self.unpublished.forgotten_ids += notes.forgotten_ids;
    }

    pub fn add_to_journal(&mut self, entry: Entry<'_>) {
        let journal = Destination { topic: &self.list.topics.snapshots, partition: Some(self.id.index) };
        self.transaction.push(journal, &[], |out| entry.write(out));
    }

    pub fn add_newest_headers(&mut self) {
        let headers = std::mem::take(&mut self.newest_headers);
        headers.write(|entry| self.add_to_journal(entry));
        self.newest_headers = headers;
    }

    /// Returns its number. It concerns the partial at `offset`.
    pub fn add_decision(&mut self, decision: &Decision) -> u32 {
        self.checkpoint.epoch += 1;
        let (partials_offset, epoch, mut bytes) = (self.offset, self.checkpoint.epoch, Vec::new());
        decision.write(&mut bytes);
        for bytes in bytes.chunks(self.deployment.sizes.chunk_bytes) {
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
            results.try_each(first as usize, |output| {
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
        let (len, unpublished) = (self.transaction.len(), self.unpublished);
        let is_small = results.len() <= self.deployment.sizes.transaction_records;
        let add = |output: Output<'_>| {
            (!self.transaction.is_full_after(len)).then(|| self.add(&output, place)).ok_or(())?;
            place.results += 1;
            Ok::<_, ()>(())
        };
        let fits = is_small && results.try_each(0, add).is_ok();
        if !fits {
            self.transaction.truncate(len);
            self.unpublished = unpublished;
        }
        fits
    }

    #[inline]
    fn add(&mut self, output: &Output<'_>, place: Place) {
        match output {
            Output::Ranking(ranking) => self.ranking(ranking),
            Output::History(ranking) => self.history(ranking),
            Output::Update(update) => self.update(update),
            Output::Dropped(dropped) => self.dropped(dropped, place),
        }
    }

    fn commit_if_full(&mut self, outlet: &mut dyn Outlet<'a>) -> Result<()> {
        if self.is_full() { self.commit(outlet) } else { Ok(()) }
    }

    pub fn has_records(&self) -> bool {
        !self.transaction.is_empty()
    }

    pub fn is_full(&self) -> bool {
        self.transaction.is_full()
    }

    pub fn has_news(&self) -> bool {
        self.has_records() || Some(self.position()) != self.submitted
    }

    pub fn commit(&mut self, outlet: &mut dyn Outlet<'a>) -> Result<()> {
        let freshness = self.newest_headers.freshness(&self.deployment.plan.inputs);
        self.checkpoint.freshness = freshness.unwrap_or(self.checkpoint.freshness);
        let metadata = self.checkpoint.write();
        // Where nothing was written, starting from an earlier position would repeat nothing.
        if self.has_records() {
            self.add_to_journal(Entry::Position { partials_offset: self.offset, checkpoint: &metadata });
        }
        let (mut transaction, unpublished) = (self.transaction.take(), std::mem::take(&mut self.unpublished));
        let topic = self.list.topics.partials.clone();
        transaction.offsets.push(Committed {
            topic,
            partition: self.id.index,
            offset: self.offset,
            metadata,
        });
        let (metrics, label) = (self.deployment.metrics, self.deployment.list_label(self.id.list));
        transaction.on_commit = Some(Box::new(move || unpublished.publish(label, metrics)));
        self.submitted = Some(self.position());
        outlet.submit(transaction)
    }

    fn ranking(&mut self, ranking: &Ranking<'_>) {
        let group = ranking.window.group;
        // A group's rankings stay in order however many partitions the topic was given.
        let partition =
            shard_of(group.unwrap_or_default(), self.deployment.layouts[self.id.list].rankings_partitions);
        let replaces_last =
            self.list.engine.rules.rankings.is_latest_only() && ranking.status != Status::Final;
        let name = if replaces_last { "latest".into() } else { ranking.window.end.to_string() };
        let destination = Destination { topic: &self.list.topics.rankings, partition: Some(partition) };
        let mut incomplete = ranking.incomplete;
        self.transaction.push(destination, &key(&self.key_prefix, group, &name), |out| {
            incomplete |= write_to_fit(&mut self.json, out, self.id.list, ranking);
        });
        self.unpublished.rankings += 1;
        self.unpublished.incomplete_rankings += u64::from(incomplete);
    }

    /// Each ranker has a partition, which is thus in order of window and group. Readers search it by that.
    fn history(&mut self, ranking: &Ranking<'_>) {
        let destination = Destination { topic: &self.list.topics.history, partition: Some(self.id.index) };
        let end = ranking.window.end.to_string();
        self.transaction.push(destination, &key(&self.key_prefix, ranking.window.group, &end), |out| {
            write_to_fit(&mut self.json, out, self.id.list, ranking);
        });
    }

    fn update(&mut self, update: &Update<'_>) {
        let destination = Destination { topic: &self.list.topics.updates, partition: None };
        let key = key(&self.key_prefix, update.window.group, update.url);
        self.transaction.push(destination, &key, |out| self.json.update(out, self.id.list, update));
        self.unpublished.updates += 1;
    }

    fn dropped(&mut self, dropped: &Dropped<'_>, Place { step, epoch, cause, results }: Place) {
        if let Some(topic) = &self.deployment.plan.late_topic {
            // A compacted topic refuses a record without a key, and keeps all whose keys differ.
            let (log, index) =
                (&self.list.topics.partials, if let Cause::Count(index) = cause { index } else { results });
            let key = format!(
                "{log}/{}/{}/{step}.{epoch}.{index}/{}",
                self.id.index, self.offset, self.checkpoint.origin.life
            );
            let write = |out: &mut Vec<u8>| self.json.dropped(out, self.id.list, dropped);
            self.transaction.push(Destination { topic, partition: None }, &[&key], write);
            self.unpublished.late += 1;
        }
        self.unpublished.dropped_views[dropped.reason as usize] += dropped.views;
        if let Some(suppressed) = self.complaints.pass() {
            let list = self.list.is_named.then_some(&self.list.name);
            tracing::warn!(list, reason = dropped.reason.name(), suppressed, "views dropped");
        }
    }
}

impl Unpublished {
    fn publish(&self, list: &str, metrics: &Metrics) {
        for (kind, count) in [("ranking", self.rankings), ("update", self.updates), ("late", self.late)] {
            metrics.emitted.with_label_values(&[list, kind]).inc_by(count);
        }
        for (reason, views) in DropReason::ALL.into_iter().zip(self.dropped_views) {
            metrics.dropped_views.with_label_values(&[list, reason.name()]).inc_by(views);
        }
        metrics.incomplete_rankings.with_label_values(&[list]).inc_by(self.incomplete_rankings);
        metrics.behind_watermark_views.with_label_values(&[list]).inc_by(self.behind_watermark_views);
        metrics.dropped_visitors.with_label_values(&[list]).inc_by(self.dropped_visitors);
        metrics.dropped_views.with_label_values(&[list, "duplicate"]).inc_by(self.copies);
        metrics.forgotten_ids.with_label_values(&[list]).inc_by(self.forgotten_ids);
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
