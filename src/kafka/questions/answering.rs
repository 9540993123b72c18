//! Answers the questions for this instance's rankers, on two threads.
//!
//! A ranker only makes a copy, and a thread asks it for the next when it is done with the last. So however many
//! questions there are, a partial waits for two copies at most.

use std::sync::mpsc::{self, Receiver, SyncSender};
use std::time::{Duration, Instant};
use std::{iter, thread};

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

struct Queued {
    id: u64,
    question: Question,
    ranker: RankerId,
    since: Instant,
}

/// Returns when the service stops.
pub fn answer_questions(instance @ Instance { service, cluster, .. }: Instance<'_>) {
    thread::scope(|scope| {
        // A search takes ten times as long as a page, so each kind has its queue, and searches give way.
        let queues = [("answer-page", 0), ("answer-pages", 5)].map(|(name, niceness)| {
            let (queue, queued) = mpsc::sync_channel(LONGEST_QUEUE);
            service.spawn(scope, name, move || work_off(instance, &queued, niceness));
            queue
        });
        service.questions.exchange(cluster, &service.stop, |record| _ = take(instance, record, &queues));
    });
}

fn take(instance: Instance<'_>, record: &[u8], [pages, stretches]: &[SyncSender<Queued>; 2]) -> Option<()> {
    let Instance { service, job, deployment, monitor, desks, .. } = instance;
    let (id, question): (u64, Question) = serde_json::from_slice(record).ok()?;
    let list = job.plan.lists.iter().position(|list| list.name == question.list)?;
    let ranker = RankerId { list, index: shard_of(&question.group, deployment.layouts[list].rankers) };
    // The ranker must lately have committed all that every partition of the input had.
    let freshness = monitor.outlook().ranker(ranker).committed.as_ref().map(|(_, it)| it.freshness);
    let current_at = freshness.filter(|it| !it.is_behind_others).and_then(|it| it.current_at);
    if current_at.is_none_or(|at| (now() - at).as_duration() > CURRENT_FOR + 2 * job.plan.commit_every) {
        service.questions.decline(id, Declined::Behind);
    } else if desks.has(ranker) {
        let queue = if let Wanted::Page(_) = question.wanted { pages } else { stretches };
        if queue.try_send(Queued { id, question, ranker, since: Instant::now() }).is_err() {
            service.questions.reply(id, &Err(Declined::Busy));
        }
    }
    Some(())
}

fn work_off(instance: Instance<'_>, queue: &Receiver<Queued>, niceness: i32) {
    // Elsewhere it would apply to the whole process.
    if cfg!(target_os = "linux") {
        // SAFETY: it takes and returns a number.
        unsafe { libc::nice(niceness) };
    }
    // A quiet spell frees the paper.
    for first in queue {
        let mut paper = Paper::default();
        for queued in iter::once(first).chain(iter::from_fn(|| queue.recv_timeout(QUIET_SPELL).ok())) {
            instance.service.questions.reply(queued.id, &answer(instance, &queued, &mut paper));
        }
    }
}

fn answer(instance: Instance<'_>, queued: &Queued, paper: &mut Paper) -> Answer {
    let Queued { question, ranker, since, .. } = queued;
    if since.elapsed() > LONGEST_WAIT {
        return Err(Declined::Busy);
    }
    let inquiry = Inquiry::new(&instance.job.plan, ranker.list, &question.wanted);
    let (groups, names, used) = (spellings(&question.group), inquiry.names(), std::mem::take(paper));
    let (report, copied) = mpsc::channel();
    instance.desks.send(*ranker, Box::new(move |it| drop(report.send(it.sheet(&groups, &names, used)))));
    let mut sheet = copied.recv_timeout(LONGEST_WAIT).or(Err(Declined::Behind))??;
    let answer = inquiry.answer(&mut sheet);
    *paper = sheet.paper;
    Ok(answer)
}
