//! Rankings as server-sent events.

use std::sync::Arc;
use std::time::Duration;

use axum::Extension;
use axum::body::Bytes;
use axum::http::StatusCode;
use axum::response::IntoResponse;
use futures_util::{StreamExt, stream};
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout_at};

use super::ranking::{BEFORE_ALL, Sequence};
use super::reader::{Admitted, Reader};
use super::refusal::{Answer, Refusal};

/// Tells a reader, and any proxy on the way, that a quiet stream is alive.
const HEARTBEAT: &str = ":\n\n";
const HEARTBEAT_EVERY: Duration = Duration::from_secs(10);
/// A stream looks at the feed no more often than this, however fast rankings come.
const LOOK_EVERY: Duration = Duration::from_millis(50);
/// The last one stops nginx from holding events back.
const HEADERS: [(&str, &str); 3] =
    [("content-type", "text/event-stream"), ("cache-control", "no-store"), ("x-accel-buffering", "no")];

/// In pieces, so that the ranking is not copied for each reader.
type Event = Vec<Bytes>;

/// A stream's whole state is a position in the feed. Nothing queues up for a slow reader:
/// it skips whatever the feed has replaced or forgotten in the meantime.
struct Follower {
    reader: Arc<Reader>,
    changes: watch::Receiver<()>,
    /// Up to which it has been sent or has skipped everything.
    /// `None` while the list has no current rankings: it starts anew when it has.
    position: Option<Sequence>,
}

pub async fn follow(Extension(reader): Admitted) -> Answer {
    reader.audience().turns.take().await;
    let changes = reader.api.feed.changes.subscribe();
    let mut follower = Follower { reader: reader.clone(), changes, position: None };
    let opening = stream::iter([vec![HEARTBEAT.into()]].into_iter().chain(follower.look()?));
    if !reader.peer.start_streaming(reader.is_insider) {
        let message = "this instance has as many streams as it takes; try again later";
        return Err(Refusal::new(StatusCode::SERVICE_UNAVAILABLE, message));
    }
    let events = opening.chain(stream::unfold(follower, async |mut it| Some((it.next().await?, it))));
    Ok((HEADERS, reader.peer.clone().body(events.flat_map(stream::iter).map(Ok))).into_response())
}

impl Follower {
    async fn next(&mut self) -> Option<Event> {
        let heartbeat_due = Instant::now() + HEARTBEAT_EVERY;
        while Instant::now() < heartbeat_due {
            // After an error, reconnecting tells the reader what is wrong.
            if let Some(event) = self.look().ok()? {
                return Some(event);
            }
            sleep(LOOK_EVERY).await;
            let _ = timeout_at(heartbeat_due, self.changes.changed()).await;
        }
        Some(vec![HEARTBEAT.into()])
    }

    /// Fails if waiting would not help.
    fn look(&mut self) -> Result<Option<Event>, Refusal> {
        let position = self.position.or(self.reader.asked.recent.then_some(BEFORE_ALL));
        let found = self.reader.read(|history| match position {
            Some(position) => history.after(position).map_or((position, None), |it| (it.sequence, Some(it))),
            None => (history.last_sequence(), history.latest()),
        });
        let ranking;
        (self.position, ranking) = match found {
            Ok((position, ranking)) => (Some(position), ranking),
            Err(refusal) if refusal.lacks_ranking() => (self.position.or(Some(BEFORE_ALL)), None),
            Err(refusal @ (Refusal::GroupRequired | Refusal::NotGrouped)) => return Err(refusal),
            Err(_) => (None, None),
        };
        Ok(ranking.and_then(|it| Some(vec!["data: ".into(), self.reader.shown(&it).ok()?, "\n\n".into()])))
    }
}
