//! Schemas by their registry ID, fetched with their references and compiled once.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::Unread;
use super::avro::Avro;
use super::client::{Client, Registered};
use super::proto_file::ProtoFile;
use super::wire::SchemaId;
use crate::decode::rejection::Rejection;
use crate::sync::lock;

/// For one schema with its references. Well inside a transaction's timeout.
const FETCH_TIMEOUT: Duration = Duration::from_secs(3);
/// How long an outage, or an ID's absence, is believed before the registry is asked again.
const ASK_AGAIN_AFTER: Duration = Duration::from_secs(1);
/// How long records wait for a schema that the registry lacks, since the replica that answers may lag.
const PATIENCE: Duration = Duration::from_secs(10);
/// All IDs share one wait in this time, unless it ends well. So made-up IDs cannot stall the input.
const PATIENCE_RENEWED_AFTER: Duration = Duration::from_secs(300);
const MAX_CACHED: usize = 10_000;
const MAX_REFERENCES: usize = 100;
/// Stands for the main Protobuf file, which has no name in the registry.
const ROOT_FILE: &str = "registered schema.proto";

#[derive(Debug)]
pub enum Codec {
    Json,
    Avro(Avro),
    Protobuf(ProtoFile),
}

/// Shared by all decoders, so that a stage which restarts during an outage keeps the schemas it had.
#[derive(Debug)]
pub struct Registry {
    client: Client,
    cache: Mutex<Cache>,
}

#[derive(Debug, Default)]
struct Cache {
    /// By topic too, since two topics may be in different contexts.
    schemas: HashMap<(String, SchemaId), Entry>,
    /// Kept so that a slow registry's references are fetched over several attempts.
    references: HashMap<(String, i32), Registered>,
    outage: Option<(Instant, String)>,
    waiting_since: Option<Instant>,
}

#[derive(Debug)]
struct Entry {
    codec: Result<Arc<Codec>, String>,
    fetched: Instant,
    /// Set while the schema or one of its references is absent.
    waiting_since: Option<Instant>,
}

impl Registry {
    pub fn new(client: Client) -> Self {
        Self { client, cache: Mutex::default() }
    }

    pub fn codec(&self, topic: &str, id: SchemaId) -> Result<Arc<Codec>, Unread> {
        // The API's IDs are signed, and it answers an error of another kind for larger ones.
        if matches!(id, SchemaId::Number(number) if i32::try_from(number).is_err()) {
            return Err(Rejection::malformed(no_schema(id)).into());
        }
        let (mut cache, key) = (lock(&self.cache), (topic.to_owned(), id));
        let is_fresh = |it: &&Entry| it.waiting_since.is_none() || it.fetched.elapsed() < ASK_AGAIN_AFTER;
        let entry = match cache.schemas.get(&key).filter(is_fresh) {
            Some(entry) => entry,
            None => cache.fetch(&self.client, key).map_err(Unread::Unavailable)?,
        };
        entry.codec.clone().map_err(|problem| match entry.waiting_since.map(|since| since.elapsed()) {
            Some(waited) if waited < PATIENCE => Unread::Unavailable(problem + ", perhaps only for now"),
            _ => Rejection::malformed(problem).into(),
        })
    }

    /// Asks for a schema as a record of the topic would. To hear that there is none is proof enough.
    pub fn probe(&self, topic: &str) -> Result<String, String> {
        self.client.by_id(topic, SchemaId::Number(i32::MAX as u32), Instant::now() + FETCH_TIMEOUT)?;
        Ok(format!("the schema registry at {} answers", self.client.url))
    }
}

impl Cache {
    fn fetch(&mut self, client: &Client, key: (String, SchemaId)) -> Result<&Entry, String> {
        if let Some((_, problem)) = self.outage.as_ref().filter(|(at, _)| at.elapsed() < ASK_AGAIN_AFTER) {
            return Err(problem.clone());
        }
        // Garbage with made-up IDs must not displace the schemas in use.
        if self.schemas.len() >= MAX_CACHED {
            self.schemas.retain(|_, entry| entry.codec.is_ok());
        }
        if self.schemas.len().max(self.references.len()) >= MAX_CACHED {
            *self = Self::default();
        }
        let loaded = self.load(client, &key.0, key.1);
        let mut entry =
            loaded.inspect_err(|problem| self.outage = Some((Instant::now(), problem.clone())))?;
        match (self.schemas.get(&key), &mut entry.waiting_since) {
            (Some(absent), since @ Some(_)) => *since = absent.waiting_since,
            (Some(_), None) => self.waiting_since = None,
            (None, Some(since)) => {
                self.waiting_since.take_if(|since| since.elapsed() >= PATIENCE_RENEWED_AFTER);
                *since = *self.waiting_since.get_or_insert(*since);
            }
            (None, None) => {}
        }
        Ok(self.schemas.entry(key).insert_entry(entry).into_mut())
    }

    fn load(&mut self, client: &Client, topic: &str, id: SchemaId) -> Result<Entry, String> {
        let (deadline, now) = (Instant::now() + FETCH_TIMEOUT, Instant::now);
        let absent = |problem| Entry { codec: Err(problem), fetched: now(), waiting_since: Some(now()) };
        let Some(root) = client.by_id(topic, id, deadline)? else { return Ok(absent(no_schema(id))) };
        let is_json = root.schema_type.as_deref() == Some("JSON");
        let (mut wanted, mut texts) = (if is_json { Vec::new() } else { root.references() }, BTreeMap::new());
        while let Some((name, version)) = wanted.pop().filter(|_| texts.len() <= MAX_REFERENCES) {
            if !self.references.contains_key(&version) {
                let Some(found) = client.by_version(&version, deadline)? else {
                    let lack =
                        format!("the schema registry has schema {id}, but lacks its reference {name:?}");
                    return Ok(absent(lack));
                };
                self.references.insert(version.clone(), found);
            }
            let found = &self.references[&version];
            texts.entry(name).or_insert_with(|| {
                wanted.extend(found.references());
                found.schema.clone()
            });
        }
        let codec = compile(root, texts).map_err(|problem| format!("schema {id} cannot be used: {problem}"));
        Ok(Entry { codec: codec.map(Arc::new), fetched: now(), waiting_since: None })
    }
}

fn no_schema(id: SchemaId) -> String {
    format!("the schema registry has no schema with ID {id}")
}

/// `references` are texts by the names that they are referred to.
fn compile(root: Registered, mut references: BTreeMap<String, String>) -> Result<Codec, String> {
    match root.schema_type.as_deref().unwrap_or("AVRO") {
        _ if references.len() > MAX_REFERENCES => Err(format!("it has over {MAX_REFERENCES} references")),
        "JSON" => Ok(Codec::Json),
        "AVRO" => {
            Avro::parse(&root.schema, &Vec::from_iter(references.values().map(|it| &**it))).map(Codec::Avro)
        }
        "PROTOBUF" => {
            references.insert(ROOT_FILE.to_owned(), root.schema);
            ProtoFile::compile(ROOT_FILE, move |name| references.get(name).cloned()).map(Codec::Protobuf)
        }
        other => Err(format!("its type is {other:?}, not Avro, Protobuf or JSON")),
    }
}
