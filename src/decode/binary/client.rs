//! Requests to a Confluent-compatible schema registry.

use std::fmt;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use curl::easy::{Easy, List};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde_json::Value;

use super::wire::SchemaId;

const MAX_RESPONSE_BYTES: usize = 8 << 20;
/// The API's error codes for a subject, a version and a schema that do not exist.
const NOT_FOUND_CODES: [u64; 3] = [40401, 40402, 40403];

pub struct Client {
    /// Without credentials or a slash at the end.
    pub url: String,
    /// A user name and a password.
    pub credentials: Option<(String, String)>,
    pub ca_file: Option<PathBuf>,
    /// PEM files for mutual TLS: a certificate and its key.
    pub identity: Option<(PathBuf, PathBuf)>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Registered {
    pub schema: String,
    /// Avro when left out.
    pub schema_type: Option<String>,
    references: Option<Vec<Reference>>,
    /// Starts with `:.CONTEXT:` outside the default context.
    subject: Option<String>,
}

#[derive(Debug, Deserialize)]
struct Reference {
    name: String,
    subject: String,
    version: i32,
}

/// `Ok(None)` only when the registry itself says that there is no such schema. Any other failure,
/// a proxy's 404 among them, says nothing about the record.
type Answer = Result<Option<Registered>, String>;

impl Client {
    /// Contexts number their schemas each on its own, and the topic's subject tells the registry which is
    /// meant. A producer may have named its subject otherwise, so the default context comes second.
    pub fn by_id(&self, topic: &str, id: SchemaId, deadline: Instant) -> Answer {
        if let SchemaId::Guid(_) = id {
            return self.get(&format!("/schemas/guids/{id}"), deadline).1;
        }
        // Topic names need no escaping.
        match self.get(&format!("/schemas/ids/{id}?subject={topic}-value"), deadline) {
            (_, Ok(None)) | (403, _) => self.get(&format!("/schemas/ids/{id}"), deadline).1,
            (_, answer) => answer,
        }
    }

    pub fn by_version(&self, (subject, version): &(String, i32), deadline: Instant) -> Answer {
        let subject = utf8_percent_encode(subject, NON_ALPHANUMERIC);
        // Records outlive the soft deletion of their schemas.
        self.get(&format!("/subjects/{subject}/versions/{version}?deleted=true"), deadline).1
    }

    /// With the HTTP status, or 0.
    fn get(&self, path: &str, deadline: Instant) -> (u32, Answer) {
        let named = |problem: String| format!("the schema registry at {} {problem}", self.url);
        let (status, body) = match self.request(path, deadline) {
            Ok(response) => response,
            Err(error) => return (0, Err(named(self.cause(&error)))),
        };
        let code = || serde_json::from_slice::<Value>(&body).ok()?["error_code"].as_u64();
        let answer = match status {
            200 if let Ok(registered) = serde_json::from_slice(&body) => Ok(Some(registered)),
            200 => Err("answered with something other than a schema; check --schema-registry".into()),
            404 if code().is_some_and(|code| NOT_FOUND_CODES.contains(&code)) => Ok(None),
            401 | 403 => Err(format!("refused access (HTTP {status}); check --schema-registry-auth-file")),
            300..=404 => Err(format!("answered HTTP {status} for {path}; check --schema-registry")),
            _ => Err(format!("answered HTTP {status}")),
        };
        (status, answer.map_err(named))
    }

    fn cause(&self, error: &curl::Error) -> String {
        // Under TLS 1.3 a server refuses a client only after the client's side of the handshake has ended.
        let is_cut_off = error.is_recv_error() || error.is_send_error() || error.is_got_nothing();
        if error.is_peer_failed_verification() || error.is_ssl_cacert_badfile() {
            format!("has a certificate that is not trusted; check --schema-registry-ca-file ({error})")
        } else if error.is_ssl_certproblem() {
            format!("cannot be shown --schema-registry-cert-file and --schema-registry-key-file ({error})")
        } else if error.is_ssl_connect_error() || is_cut_off && self.url.starts_with("https:") {
            format!("ended the TLS connection; for mutual TLS, check --schema-registry-cert-file ({error})")
        } else if error.is_write_error() {
            format!("answered with over {MAX_RESPONSE_BYTES} bytes")
        } else {
            format!("cannot be reached ({error})")
        }
    }

    fn request(&self, path: &str, deadline: Instant) -> Result<(u32, Vec<u8>), curl::Error> {
        let (mut easy, mut headers, mut body) = (Easy::new(), List::new(), Vec::new());
        easy.url(&format!("{}{path}", self.url))?;
        // To curl, zero means no timeout.
        easy.timeout(deadline.saturating_duration_since(Instant::now()).max(Duration::from_millis(1)))?;
        headers.append("Accept: application/vnd.schemaregistry.v1+json, application/json")?;
        easy.http_headers(headers)?;
        if let Some((user, password)) = &self.credentials {
            easy.username(user)?;
            easy.password(password)?;
        }
        if let Some(ca_file) = &self.ca_file {
            easy.cainfo(ca_file)?;
        }
        if let Some((certificate, key)) = &self.identity {
            easy.ssl_cert(certificate)?;
            easy.ssl_key(key)?;
        }
        let mut transfer = easy.transfer();
        transfer.write_function(|bytes| {
            body.extend_from_slice(bytes);
            Ok(if body.len() > MAX_RESPONSE_BYTES { 0 } else { bytes.len() })
        })?;
        transfer.perform()?;
        drop(transfer);
        Ok((easy.response_code()?, body))
    }
}

impl Registered {
    /// Each name, with its subject and version. A subject that names no context is in that of this schema.
    pub fn references(&self) -> Vec<(String, (String, i32))> {
        let context = self.subject.as_ref().and_then(|subject| subject.strip_prefix(":.")?.split_once(':'));
        let qualified = |subject: &String| match context {
            Some((context, _)) if !subject.starts_with(":.") => format!(":.{context}:{subject}"),
            _ => subject.clone(),
        };
        let all = self.references.iter().flatten();
        all.map(|it| (it.name.clone(), (qualified(&it.subject), it.version))).collect()
    }
}

/// Leaves the credentials out.
impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client").field("url", &self.url).finish_non_exhaustive()
    }
}
