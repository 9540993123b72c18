//! Ready-made answers, so that a ranking is rendered once however many ask for it.

use std::collections::HashMap;

use axum::body::Bytes;
use axum::http::header::{ETAG, IF_NONE_MATCH};
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use siphasher::sip::SipHasher13;

use super::ranking::Sequence;
use super::refusal::{Answer, json_response};

const MAX_BYTES: usize = 8 << 20;
/// What an answer costs beside its text, at most.
const OVERHEAD_BYTES: usize = 256;

/// All that an answer is made from: the newest ranking in it, its form, and the hide file's version.
pub type Key = (Sequence, Form, u64);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Form {
    Top(usize),
    Trend,
}

#[derive(Default)]
pub struct Bodies {
    bodies: HashMap<Key, Answer<Rendered>>,
    bytes: usize,
}

#[derive(Clone)]
pub struct Rendered {
    pub json: Bytes,
    /// Depends on the text alone, so all instances agree on it.
    etag: HeaderValue,
}

impl Bodies {
    pub fn has(&self, key: &Key) -> bool {
        self.bodies.contains_key(key)
    }

    pub fn get(&mut self, key: Key, render: impl FnOnce() -> Answer<Bytes>) -> Answer<Rendered> {
        if self.bytes > MAX_BYTES && !self.has(&key) {
            *self = Self::default();
        }
        let rendered = self.bodies.entry(key).or_insert_with(|| {
            self.bytes += OVERHEAD_BYTES;
            let json = render()?;
            self.bytes += json.len();
            let etag = format!("\"{:016x}\"", SipHasher13::new().hash(&json));
            Ok(Rendered { json, etag: etag.try_into().expect("hexadecimal digits make a header") })
        });
        rendered.clone()
    }
}

impl Rendered {
    pub fn answer(self, request: &HeaderMap) -> Response {
        let lists = request.get_all(IF_NONE_MATCH).into_iter().filter_map(|tags| tags.to_str().ok());
        // A proxy that compresses makes the tag a weak one.
        let mut tags = lists.flat_map(|tags| tags.split(',')).map(|tag| tag.trim().trim_start_matches("W/"));
        let is_known = tags.any(|tag| tag == "*" || tag == self.etag);
        let body = if is_known { StatusCode::NOT_MODIFIED.into_response() } else { json_response(self.json) };
        ([(ETAG, self.etag)], body).into_response()
    }
}
