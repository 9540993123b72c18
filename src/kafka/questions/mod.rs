//! Carries a question to whichever instance holds the ranker, and the answer back.
//!
//! Every instance reads both topics from their ends, outside all transactions, and passes over what is not its
//! own. Nothing is sent twice: a question that is lost ends in a refusal, and the reader asks again.

mod answering;
mod desks;
mod exchange;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use tokio::sync::oneshot;

pub use self::answering::answer_questions;
pub use self::desks::Desks;
use self::exchange::Line;
use crate::question::{Answer, Declined, Question};
use crate::sync::lock;

/// Until an instance is known to be gone, this is how long a failover keeps a reader waiting.
const PATIENCE: Duration = Duration::from_secs(2);
pub const QUESTIONS_PER_SECOND: u32 = 50;
/// Fits Kafka's default message size.
const PIECE_BYTES: usize = 512 << 10;

/// The asking side.
#[derive(Default)]
pub struct Questions {
    /// `None` while Kafka does not answer.
    line: Mutex<Option<Result<Arc<Line>, Declined>>>,
    waiting: Mutex<HashMap<u64, Waiting>>,
    /// When the questions so far would all have been asked, at the highest rate.
    due: Mutex<Option<Instant>>,
}

struct Waiting {
    reader: oneshot::Sender<Answer>,
    /// The answer whose pieces are being taken, and its text so far.
    answer: Option<u64>,
    text: Vec<u8>,
}

/// What a record of the answers topic starts with.
#[derive(Serialize, Deserialize)]
struct Piece {
    question: u64,
    /// Random, since in a failover two instances may answer.
    answer: u64,
    /// Where it is in the answer's text, and the length of that.
    start: usize,
    length: usize,
}

impl Questions {
    pub async fn ask(&self, question: &Question) -> Answer {
        self.pace()?;
        let line = lock(&self.line).clone().ok_or(Declined::Unanswered)??;
        let (id, (reader, answered)) = (fastrand::u64(..), oneshot::channel());
        lock(&self.waiting).retain(|_, waiting| !waiting.reader.is_closed());
        lock(&self.waiting).insert(id, Waiting { reader, answer: None, text: Vec::new() });
        line.send(Line::QUESTIONS, &serde_json::to_vec(&(id, question)).expect("a question is JSON"));
        drop(line);
        let answer = tokio::time::timeout(PATIENCE, answered).await;
        answer.ok().and_then(Result::ok).unwrap_or(Err(Declined::Unanswered))
    }

    /// A second's worth may come at once.
    fn pace(&self) -> Result<(), Declined> {
        let (mut due, now, second) = (lock(&self.due), Instant::now(), Duration::from_secs(1));
        let next = due.unwrap_or(now).max(now) + second / QUESTIONS_PER_SECOND;
        (next <= now + second).then(|| *due = Some(next)).ok_or(Declined::TooMany)
    }

    fn reply(&self, question: u64, answer: &Answer) {
        let Some(Ok(line)) = lock(&self.line).clone() else { return };
        let (text, answer) = (postcard::to_stdvec(answer).expect("text can be written"), fastrand::u64(..));
        for (start, bytes) in (0..).step_by(PIECE_BYTES).zip(text.chunks(PIECE_BYTES)) {
            let piece = Piece { question, answer, start, length: text.len() };
            let head = postcard::to_stdvec(&piece).expect("numbers can be written");
            line.send(Line::ANSWERS, &[&head, bytes].concat());
        }
    }

    fn take_piece(&self, record: &[u8]) {
        let Ok((piece, bytes)) = postcard::take_from_bytes::<Piece>(record) else { return };
        let mut all = lock(&self.waiting);
        let Some(Waiting { answer, text, .. }) = all.get_mut(&piece.question) else { return };
        if piece.start == text.len() && *answer.get_or_insert(piece.answer) == piece.answer {
            text.extend(bytes);
            if text.len() >= piece.length {
                let whole = postcard::from_bytes(text).unwrap_or(Err(Declined::Unanswered));
                all.remove(&piece.question).map(|waiting| waiting.reader.send(whole));
            }
        }
    }

    /// Does nothing if another instance has asked.
    fn decline(&self, question: u64, cause: Declined) {
        lock(&self.waiting).remove(&question).map(|waiting| waiting.reader.send(Err(cause)));
    }
}
