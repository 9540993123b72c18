//! OAUTHBEARER tokens that librdkafka cannot fetch itself.
//!
//! librdkafka asks for a token only when a client is polled, and ours block in requests. So one thread
//! fetches the token, and hands it to every client of the connection without being asked.

use std::ffi::{CStr, CString, c_char};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;
use std::{io, thread};

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use chrono::{DateTime, Utc};
use rdkafka::bindings as sys;
use rdkafka::types::RDKafkaRespErr::RD_KAFKA_RESP_ERR_NO_ERROR as NO_ERROR;

use super::roster::Roster;
use crate::sync::lock;
use crate::telemetry::Throttle;

/// The most that a failed fetch waits for the next.
const RETRY_AFTER: Duration = Duration::from_secs(5);
/// librdkafka uses a token's expiry only to ask for the next, and refuses one that has passed.
const YEAR_3000_MILLIS: i64 = 32_503_680_000_000;

pub struct TokenSource {
    /// Its errors never quote a token.
    pub fetch: Box<dyn Fn() -> Result<String, String> + Send + Sync>,
    pub renew_every: Duration,
}

impl TokenSource {
    /// Whoever writes the file says nothing when it changes, so it is read again and again.
    pub fn file(path: String, read: fn(&str) -> Result<String, String>) -> Self {
        let fetch = move || {
            let token = read(&path)?.trim().to_owned();
            if token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
                return Err(format!("{path} must hold the token alone, on one line"));
            }
            let Some(expiry) = expiry(&token).filter(|&expiry| expiry < Utc::now()) else { return Ok(token) };
            Err(format!("the token in {path} expired at {expiry}, and nothing has renewed it"))
        };
        Self { fetch: Box::new(fetch), renew_every: Duration::from_secs(1) }
    }
}

/// `None` unless the token is a JWT.
fn expiry(token: &str) -> Option<DateTime<Utc>> {
    let claims = BASE64_URL_SAFE_NO_PAD.decode(token.split('.').nth(1)?).ok()?;
    let seconds = serde_json::from_slice::<serde_json::Value>(&claims).ok()?["exp"].as_f64()?;
    DateTime::from_timestamp(seconds as i64, 0)
}

pub(super) struct Tokens {
    source: TokenSource,
    /// Names and values in turn.
    extensions: Vec<CString>,
    roster: Roster,
    state: Mutex<State>,
}

/// Empty until the first client is made.
#[derive(Default)]
struct State {
    token: Option<CString>,
    /// Why the last attempt gave the clients no token.
    problem: Option<String>,
}

impl Tokens {
    /// `extensions` is in the form of `sasl.oauthbearer.extensions`.
    pub fn new(source: TokenSource, extensions: &str, roster: Roster) -> Result<Self, String> {
        let pair = |pair: &str| {
            let (name, value) = pair.split_once('=')?;
            Some([CString::new(name.trim()).ok()?, CString::new(value.trim()).ok()?])
        };
        let pairs: Option<Vec<_>> = extensions.split_terminator(',').map(pair).collect();
        let pairs = pairs.ok_or("sasl.oauthbearer.extensions needs the form name=value,name=value")?;
        Ok(Self { source, extensions: pairs.concat(), roster, state: Mutex::default() })
    }

    /// To be called once a new client is on the roster.
    pub fn supply(self: &Arc<Self>) -> io::Result<()> {
        let State { token, problem } = &mut *lock(&self.state);
        if let Some(token) = token {
            *problem = self.hand_over(token).err().or(problem.take());
        } else if problem.is_none() {
            let tokens = Arc::downgrade(self);
            thread::Builder::new().name("tokens".into()).spawn(move || Self::keep_renewing(&tokens))?;
            *problem = Some("the first one has not come yet".to_owned());
        }
        Ok(())
    }

    pub fn problem(&self) -> Option<String> {
        lock(&self.state).problem.clone()
    }

    /// After a failure the clients keep the token that they have.
    fn keep_renewing(tokens: &Weak<Self>) {
        let mut warnings = Throttle::default();
        while let Some(tokens) = tokens.upgrade() {
            let fetched =
                (tokens.source.fetch)().and_then(|token| CString::new(token).map_err(|e| e.to_string()));
            let (mut state, mut pause) = (lock(&tokens.state), tokens.source.renew_every);
            match fetched {
                Ok(same) if state.token.as_ref() == Some(&same) && state.problem.is_none() => {}
                Ok(new) => state.problem = tokens.hand_over(&new).map(|()| state.token = Some(new)).err(),
                Err(problem) => state.problem = Some(problem),
            }
            if let Some(problem) = &state.problem {
                pause = pause.min(RETRY_AFTER);
                warnings.pass().inspect(|_| tracing::warn!("cannot get a token for Kafka: {problem}"));
            }
            drop(state);
            drop(tokens);
            thread::sleep(pause);
        }
    }

    /// To every client.
    fn hand_over(&self, token: &CStr) -> Result<(), String> {
        let mut extensions: Vec<*const c_char> = self.extensions.iter().map(|text| text.as_ptr()).collect();
        let (count, mut words, mut outcome) = (extensions.len(), [0; 512], Ok(()));
        let (extensions, room, words) = (extensions.as_mut_ptr(), words.len(), words.as_mut_ptr());
        let (token, user, until) = (token.as_ptr(), c"hotpages".as_ptr(), YEAR_3000_MILLIS);
        // SAFETY: the client is alive, librdkafka copies the strings, and it ends `words` with a zero.
        self.roster.each(|client| unsafe {
            if sys::rd_kafka_oauthbearer_set_token(client, token, until, user, extensions, count, words, room)
                != NO_ERROR
            {
                outcome = Err(CStr::from_ptr(words).to_string_lossy().into_owned());
            }
        });
        outcome
    }
}
