//! Runs one ranker over its log of partials.

use anyhow::{Result, ensure};

use super::outbox::Outbox;
use super::snapshots::Snapshots;
use crate::engine::{Allowance, Cause, Continuity, Partial, Ranker, Rules, Timestamp};
use crate::mark::mark;
use crate::service::journal::{Decisions, Journal, Kept};
use crate::service::{Committed, Deployment, List, Logs, Outlet, Outlook, RankerId, Refusal, Timer};
use crate::stored::checkpoint::Place;
use crate::stored::{self, Decision};

pub struct RankerSession<'a> {
    pub ranker: Ranker,
    allowance: Allowance,
    /// The next offset to read.
    pub position: i64,
    /// Those that the replay has yet to reach.
    decisions: Decisions,
    /// They take effect between two partials, once the replay is over, and the journal says where.
    pub wanted_rules: Option<Rules>,
    outbox: Outbox<'a>,
    pub snapshots: Snapshots,
    since_commit: Timer,
}

impl<'a> RankerSession<'a> {
    /// `committed` is the stable offset of the rankers' group. `new_life` is random and not 0.
    pub fn resume(
        deployment: &'a Deployment<'a>,
        id: RankerId,
        committed: Option<Committed>,
        new_life: u32,
        logs: &dyn Logs,
        now: Timestamp,
    ) -> Result<Self> {
        let List { topics, engine, .. } = &deployment.plan.lists[id.list];
        let mut journal = Journal::read(logs, &topics.snapshots, id.index)?;
        let partials = logs.retained_in(&topics.partials, id.index)?;
        let committed = committed.or(journal.position.take().map(|copy| deployment.offset_of(id, copy)));
        let (offset, checkpoint) = match &committed {
            Some(at) => (at.offset, deployment.ranker_checkpoint(id.list, at)?),
            None => (partials.start, deployment.begin(id.list, new_life, !partials.is_empty(), logs, now)?),
        };
        let mut session = Self {
            ranker: Ranker::new(&engine.shape, &engine.rules),
            allowance: Allowance::new(engine),
            position: offset,
            decisions: Decisions::new(),
            wanted_rules: Some(engine.rules.clone()),
            outbox: Outbox::new(deployment, id, (offset, checkpoint)),
            snapshots: Snapshots::new(None, now),
            since_commit: Timer { started: Timestamp::BEFORE_ALL },
        };
        let (owner, ranker, topic) = (deployment.owner(Some(id.list)), id.index, &topics.snapshots);
        if committed.is_none() {
            let cause = format!(
                "the offset of ranker {ranker} has expired or was deleted, and {topic:?} has no copy"
            );
            ensure!(!journal.has_records, owner.refuse(&cause));
            // The first snapshot commits with the first offset, since nothing may be committed that none can replay to.
            session.snapshots.begin(&mut session.ranker, &mut session.outbox, now);
            while session.snapshots.is_underway() {
                session.snapshots.write_chunk(&mut session.outbox);
            }
            return Ok(session);
        }
        let can_replay_from = |start| [partials.start, start, offset, partials.end].is_sorted();
        let restored = journal.restore(logs, &engine.shape, &session.outbox.checkpoint, can_replay_from)?;
        let what = format!("the snapshot of ranker {ranker} in {topic:?}");
        let kept;
        (session.ranker, kept, session.decisions) = restored.ok_or_else(|| match &journal.trouble {
            Some(cause) => owner.refuse_unreadable(&what, cause, "is damaged, and no earlier one is usable"),
            None => {
                owner.refuse(&(what + " or the partials after it are gone; both topics need retention.ms=-1"))
            }
        })?;
        if let Some(trouble) = journal.trouble {
            tracing::warn!(ranker, "passed over a record in {topic:?}: {trouble}; restoring without it");
        }
        (session.position, session.snapshots) = (kept.partials_offset, Snapshots::new(Some(kept), now));
        session.outbox.newest_headers = journal.newest_headers;
        Ok(session)
    }

    /// Whether the ranker has yet to reach the committed position, which the outbox holds.
    pub fn is_replaying(&self) -> bool {
        (self.position, None) < self.outbox.position()
    }

    /// Whether `tick` has records to hand out even if no partial comes.
    pub fn is_busy(&self) -> bool {
        !self.is_replaying() && (!self.outbox.transaction.is_empty() || self.snapshots.is_underway())
    }

    /// Whether `tick` has anything to hand out, if only a position.
    pub fn has_news(&self) -> bool {
        !self.is_replaying() && self.outbox.has_news()
    }

    pub fn take(&mut self, offset: i64, record: &[u8], outlet: &mut dyn Outlet<'a>) -> Result<()> {
        self.move_to(offset);
        let partial = self.read(offset, record)?;
        self.snapshots.note_partial(record.len());
        let is_new = offset >= self.outbox.offset;
        for step in 0..Ranker::steps(&partial) {
            self.ranker.begin(&partial, step);
            let mut task = Some(0);
            while let Some(epoch) = task {
                while let Some(results) = self.ranker.poll(&partial) {
                    let place = Place { step, epoch, cause: results.cause, results: 0 };
                    if is_new {
                        self.outbox.send(results, place, outlet)?;
                    }
                }
                task = self.begin_cut(offset, step);
            }
        }
        let notes = std::mem::take(&mut self.ranker.notes);
        if is_new {
            self.outbox.add_notes(notes);
        }
        self.outbox.newest_headers.note(partial.header);
        self.move_to(offset + 1);
        Ok(())
    }

    /// Begins the next cut after this step, if there is one, and returns its number. Up to the committed position
    /// the cuts are those that the journal has. Only after it does the ranker choose.
    fn begin_cut(&mut self, offset: i64, step: u32) -> Option<u32> {
        let is_here = |(at, _, decision): &mut _| {
            *at == offset && matches!(*decision, Decision::Cut(after, _) if after == step)
        };
        if let Some((_, epoch, Decision::Cut(_, fact))) = self.decisions.pop_front_if(is_here) {
            mark!("a cut is replayed");
            self.ranker.cut(self.ranker.choice_of(&fact));
            return Some(epoch);
        }
        let (committed, sent) = self.outbox.position();
        if (offset, step) < (committed, sent.map_or(0, |sent| sent.step)) {
            return None;
        }
        let choice = self.ranker.choose_cut(&mut self.allowance, step == 0)?;
        let epoch = self.outbox.add_decision(&Decision::Cut(step, self.ranker.fact_of(&choice)));
        self.outbox.checkpoint.sent = Some(Place { step, epoch, cause: Cause::Cut, results: 0 });
        self.ranker.cut(choice);
        Some(epoch)
    }

    /// All that is committed before `offset` has been taken.
    pub fn move_to(&mut self, offset: i64) {
        self.position = self.position.max(offset);
        let is_due =
            |(from, _, decision): &mut _| *from <= self.position && matches!(decision, Decision::Rules(_));
        while let Some((.., Decision::Rules(rules))) = self.decisions.pop_front_if(is_due) {
            self.ranker.change_rules(&rules);
        }
        if self.is_replaying() {
            return;
        }
        (self.outbox.offset, self.outbox.checkpoint.sent) = (self.position, None);
        self.outbox.checkpoint.watermark = self.ranker.watermark();
        if let Some(rules) = self.wanted_rules.take().filter(|rules| *rules != self.ranker.rules) {
            self.ranker.change_rules(&rules);
            self.outbox.add_decision(&Decision::Rules(rules));
        }
    }

    /// Commits and takes snapshots when it is time to. To be called whenever the reader has run dry.
    ///
    /// Returns a snapshot before which both logs may be deleted, once all that was submitted has committed.
    pub fn tick(
        &mut self,
        outlook: &Outlook,
        now: Timestamp,
        outlet: &mut dyn Outlet<'a>,
    ) -> Result<Option<Kept>> {
        let Outbox { deployment: &Deployment { plan, .. }, id, list, .. } = self.outbox;
        if outlook.ranker(id).journal_end.is_some_and(|end| self.snapshots.note_journal_end(end)) {
            let (ranker, topic) = (id.index, &list.topics.snapshots);
            tracing::warn!(ranker, "topic {topic:?} has lost its records; taking a new snapshot");
        }
        self.move_to(self.position);
        if !outlet.is_free()? || self.is_replaying() {
            return Ok(None);
        }
        if !self.snapshots.is_underway() && self.snapshots.is_due(plan.snapshot_every, now) {
            self.snapshots.begin(&mut self.ranker, &mut self.outbox, now);
        }
        let fallback = self.snapshots.write_chunks(&mut self.outbox);
        // Results go out at once; a mere change of position can wait.
        if !self.outbox.transaction.is_empty() || self.since_commit.has_run_for(plan.commit_every, now) {
            self.commit(outlet)?;
            self.since_commit.started = now;
        }
        Ok(fallback)
    }

    /// Hands out what is left, with a snapshot, so that the next ranker has nothing to replay.
    pub fn finish(&mut self, now: Timestamp, outlet: &mut dyn Outlet<'a>) -> Result<()> {
        self.commit(outlet)?;
        if !self.is_replaying() && self.snapshots.is_outdated() {
            self.snapshots.begin(&mut self.ranker, &mut self.outbox, now);
        }
        while self.snapshots.is_underway() {
            self.snapshots.write_chunks(&mut self.outbox);
            self.commit(outlet)?;
        }
        Ok(())
    }

    fn commit(&mut self, outlet: &mut dyn Outlet<'a>) -> Result<()> {
        if self.has_news() { self.outbox.commit(outlet) } else { Ok(()) }
    }

    fn read(&self, offset: i64, record: &[u8]) -> Result<Partial, Refusal> {
        let &Outbox { deployment, id: RankerId { list, index }, ref checkpoint, .. } = &self.outbox;
        let (layout, log) = (&deployment.layouts[list], &self.outbox.list.topics.partials);
        let what = || format!("offset {offset} in partition {index} of {log:?}");
        let damage = "is damaged, or was not written by hotpages";
        let partial = stored::partial::read_of(checkpoint, record)
            .map_err(|cause| deployment.owner(Some(list)).refuse_unreadable(&what(), &cause, damage))?;
        let life = partial.header.report.unwrap_or_default().life;
        let cause = match self.ranker.progress.continuity(&partial.header) {
            _ if index == 0 && life != checkpoint.origin.life => "belongs to state that is gone",
            _ if partial.header.identity != layout.identity() => "was counted with other settings",
            Continuity::Repeats => "repeats input, so the group's offsets were lost or moved",
            Continuity::Skips => "skips input, so partials were lost or the group's offsets moved",
            Continuity::Follows => return Ok(partial),
        };
        Err(deployment.owner(Some(list)).refuse(&format!("{} {cause}", what())))
    }
}
