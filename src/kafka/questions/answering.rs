//! Answers the questions for this instance's rankers, on two threads.
//!
//! A ranker only makes a copy, and a thread asks it for the next when it is done with the last. So however many
//! questions there are, a partial waits for two copies at most.

use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread;
use std::time::{Duration, Instant};

use crate::clock::now;
use crate::engine::hidden::spellings;
use crate::engine::{Paper, shard_of};
use crate::kafka::service::Instance;
use crate::question::{Answer, Declined, Inquiry, Question, Wanted};
use crate::service::RankerId;

/// Counters report every second. A figure that lacks more of the input than this is not given.
const CURRENT_FOR: Duration = Duration::from_secs(5);
/// In a queue, and again for the ranker. With the work, it fits the asker's patience.
const LONGEST_WAIT: Duration = Duration::from_millis(600);
const QUIET_SPELL: Duration = Duration::from_secs(10);
const LONGEST_QUEUE: usize = 256;

pub struct Answering<'a>(pub Instance<'a>);

struct Queued {
    id: u64,
    question: Question,
    ranker: RankerId,
    since: Instant,
}

impl Answering<'_> {
    /// Returns when the service stops.
    pub fn run(&self) {
        let Instance { service, cluster, .. } = self.0;
        thread::scope(|scope| {
            // A search takes ten times as long as a page, so each kind has its queue, and searches give way.
            let queues = [("page", 0), ("pages", 5)].map(|(name, niceness)| {
                let (queue, queued) = mpsc::sync_channel(LONGEST_QUEUE);
                service.spawn(scope, &format!("answer-{name}"), move || self.work_off(&queued, niceness));
                queue
            });
            service.questions.exchange(cluster, &service.stop, |record| _ = self.take(record, &queues));
        });
    }

    fn take(&self, record: &[u8], [for_pages, for_stretches]: &[SyncSender<Queued>; 2]) -> Option<()> {
        let (id, question): (u64, Question) = serde_json::from_slice(record).ok()?;
        let list = self.0.job.plan.lists.iter().position(|list| list.name == question.list)?;
        let ranker =
            RankerId { list, index: shard_of(&question.group, self.0.deployment.layouts[list].rankers) };
        if !self.is_current(ranker) {
            self.0.service.questions.decline(id, Declined::Behind);
        } else if self.0.desks.has(ranker) {
            let queue = if let Wanted::Page(_) = question.wanted { for_pages } else { for_stretches };
            if queue.try_send(Queued { id, question, ranker, since: Instant::now() }).is_err() {
                self.0.service.questions.reply(id, &Err(Declined::Busy));
            }
        }
        Some(())
    }

    /// Whether the ranker has lately committed all that every partition of the input had.
    fn is_current(&self, RankerId { list, index }: RankerId) -> bool {
        let outlook = self.0.monitor.outlook();
        let freshness = outlook.checkpoints(list).nth(index as usize).flatten().map(|it| it.freshness);
        let current_at = freshness.filter(|it| !it.is_behind_others).and_then(|it| it.current_at);
        current_at
            .is_some_and(|at| (now() - at).as_duration() <= CURRENT_FOR + 2 * self.0.job.plan.commit_every)
    }

    fn work_off(&self, queue: &Receiver<Queued>, niceness: i32) {
        // Elsewhere it would apply to the whole process.
        #[cfg(target_os = "linux")]
        // SAFETY: it takes and returns a number.
        unsafe {
            libc::nice(niceness)
        };
        let _ = niceness;
        // A quiet spell frees the paper.
        for first in queue {
            let mut paper = Paper::default();
            for queued in
                [first].into_iter().chain(std::iter::from_fn(|| queue.recv_timeout(QUIET_SPELL).ok()))
            {
                self.0.service.questions.reply(queued.id, &self.answer(&queued, &mut paper));
            }
        }
    }

    fn answer(&self, Queued { question, ranker, since, .. }: &Queued, paper: &mut Paper) -> Answer {
        if since.elapsed() > LONGEST_WAIT {
            return Err(Declined::Busy);
        }
        let inquiry = Inquiry::new(&self.0.job.plan, ranker.list, &question.wanted);
        let (groups, names, used) = (spellings(&question.group), inquiry.names(), std::mem::take(paper));
        let sheet =
            self.0.desks.look(*ranker, LONGEST_WAIT, move |ranker| ranker.sheet(&groups, &names, used));
        let mut sheet = sheet.ok_or(Declined::Behind)??;
        let answer = inquiry.answer(&mut sheet);
        *paper = sheet.into_paper();
        Ok(answer)
    }
}
