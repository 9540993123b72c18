//! Schemas by their registry ID, fetched with their references and compiled once.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::avro::Avro;
use super::client::{Answer, Client, Reference, Registered};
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

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Unread {
    Rejected(Rejection),
    /// The registry cannot tell for now, which says nothing about the record.
    Unavailable(String),
}

impl From<Rejection> for Unread {
    fn from(rejection: Rejection) -> Self {
        Self::Rejected(rejection)
    }
}

#[derive(Debug)]
pub enum Codec {
    Json,
    Avro(Box<Avro>),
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
    /// By topic, since two topics may be in different contexts.
    schemas: HashMap<String, HashMap<SchemaId, Entry>>,
    /// Kept so that a slow registry's references are fetched over several attempts.
    references: HashMap<(String, i32), Registered>,
    outage: Option<(Instant, String)>,
    waiting_since: Option<Instant>,
}

#[derive(Debug)]
enum Entry {
    Usable(Arc<Codec>),
    Unusable(Rejection),
    /// The schema or one of its references.
    Absent {
        problem: String,
        since: Instant,
        as_of: Instant,
    },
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
        let mut cache = lock(&self.cache);
        match cache.entry(topic, id) {
            Some(Entry::Usable(codec)) => return Ok(Arc::clone(codec)),
            Some(Entry::Unusable(_)) => {}
            Some(Entry::Absent { as_of, .. }) if as_of.elapsed() < ASK_AGAIN_AFTER => {}
            _ => cache.fetch(&self.client, topic, id).map_err(Unread::Unavailable)?,
        }
        let is_patient = |since: Instant| since.elapsed() < PATIENCE;
        match cache.entry(topic, id).expect("it has been fetched") {
            Entry::Usable(codec) => Ok(Arc::clone(codec)),
            Entry::Unusable(rejection) => Err(rejection.clone().into()),
            Entry::Absent { problem, since, .. }
                if is_patient(*since) && cache.waiting_since.is_some_and(is_patient) =>
            {
                Err(Unread::Unavailable(format!("{problem}, perhaps only for now")))
            }
            Entry::Absent { problem, .. } => Err(Rejection::malformed(problem).into()),
        }
    }

    /// Asks for a schema as a record of the topic would. To hear that there is none is proof enough.
    pub fn probe(&self, topic: &str) -> Result<String, String> {
        self.client.by_id(topic, SchemaId::Number(i32::MAX as u32), Instant::now() + FETCH_TIMEOUT)?;
        Ok(format!("the schema registry at {} answers", self.client.url))
    }
}

impl Cache {
    fn entry(&self, topic: &str, id: SchemaId) -> Option<&Entry> {
        self.schemas.get(topic)?.get(&id)
    }

    fn fetch(&mut self, client: &Client, topic: &str, id: SchemaId) -> Result<(), String> {
        if let Some((_, problem)) =
            self.outage.as_ref().filter(|(since, _)| since.elapsed() < ASK_AGAIN_AFTER)
        {
            return Err(problem.clone());
        }
        self.make_room();
        let mut entry = self
            .load(client, topic, id)
            .inspect_err(|problem| self.outage = Some((Instant::now(), problem.clone())))?;
        match (self.entry(topic, id), &mut entry) {
            (Some(Entry::Absent { since: first, .. }), Entry::Absent { since, .. }) => *since = *first,
            (Some(Entry::Absent { .. }), _) => self.waiting_since = None,
            (_, Entry::Absent { since, .. }) => {
                let current = self.waiting_since.filter(|start| start.elapsed() < PATIENCE_RENEWED_AFTER);
                self.waiting_since = current.or(Some(*since));
            }
            _ => {}
        }
        self.schemas.entry(topic.to_owned()).or_default().insert(id, entry);
        Ok(())
    }

    /// Garbage with made-up IDs must not displace the schemas in use.
    fn make_room(&mut self) {
        let is_full = |cache: &Self| cache.schemas.values().map(HashMap::len).sum::<usize>() >= MAX_CACHED;
        if is_full(self) {
            for schemas in self.schemas.values_mut() {
                schemas.retain(|_, entry| matches!(entry, Entry::Usable(_)));
            }
        }
        if is_full(self) || self.references.len() >= MAX_CACHED {
            *self = Self::default();
        }
    }

    fn load(&mut self, client: &Client, topic: &str, id: SchemaId) -> Result<Entry, String> {
        let deadline = Instant::now() + FETCH_TIMEOUT;
        let absent = |problem| Entry::Absent { problem, since: Instant::now(), as_of: Instant::now() };
        let Some(root) = client.by_id(topic, id, deadline)? else { return Ok(absent(no_schema(id))) };
        let unusable =
            |problem| Entry::Unusable(Rejection::malformed(format!("schema {id} cannot be used: {problem}")));
        let is_json = root.schema_type.as_deref() == Some("JSON");
        let mut wanted = root.references.clone().filter(|_| !is_json).unwrap_or_default();
        let mut texts = BTreeMap::new();
        while let Some(reference) = wanted.pop() {
            if texts.contains_key(&reference.name) {
                continue;
            }
            if texts.len() == MAX_REFERENCES {
                return Ok(unusable(format!("it has over {MAX_REFERENCES} references")));
            }
            let Some(found) = self.reference(client, &reference, deadline)? else {
                return Ok(absent(format!(
                    "the schema registry has schema {id}, but lacks its reference {:?}",
                    reference.name
                )));
            };
            wanted.extend(found.references.unwrap_or_default());
            texts.insert(reference.name, found.schema);
        }
        Ok(compile(root, texts).map_or_else(unusable, |codec| Entry::Usable(Arc::new(codec))))
    }

    fn reference(&mut self, client: &Client, reference: &Reference, deadline: Instant) -> Answer {
        let key = (reference.subject.clone(), reference.version);
        if let Some(known) = self.references.get(&key) {
            return Ok(Some(known.clone()));
        }
        let found = client.by_reference(reference, deadline)?;
        self.references.extend(found.clone().map(|found| (key, found)));
        Ok(found)
    }
}

fn no_schema(id: SchemaId) -> String {
    format!("the schema registry has no schema with ID {id}")
}

/// `references` are texts by the names that they are referred to.
fn compile(root: Registered, mut references: BTreeMap<String, String>) -> Result<Codec, String> {
    match root.schema_type.as_deref().unwrap_or("AVRO") {
        "JSON" => Ok(Codec::Json),
        "AVRO" => {
            let references = Vec::from_iter(references.values().map(String::as_str));
            Ok(Codec::Avro(Box::new(Avro::parse(&root.schema, &references)?)))
        }
        "PROTOBUF" => {
            references.insert(ROOT_FILE.to_owned(), root.schema);
            ProtoFile::compile(ROOT_FILE, move |name| references.get(name).cloned()).map(Codec::Protobuf)
        }
        other => Err(format!("its type is {other:?}, not Avro, Protobuf or JSON")),
    }
}
