//! Requests to a Confluent-compatible schema registry.

use std::fmt;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use curl::easy::{Easy, List};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;

const MAX_RESPONSE_BYTES: usize = 8 << 20;
/// The API's error codes for a subject, a version and a schema that do not exist.
const NOT_FOUND_CODES: [u32; 3] = [40401, 40402, 40403];

#[derive(Clone)]
pub struct Client {
    /// Without credentials or a slash at the end.
    pub url: String,
    /// A user name and a password.
    pub credentials: Option<(String, String)>,
    pub ca_file: Option<PathBuf>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Registered {
    pub schema: String,
    /// Avro when left out.
    pub schema_type: Option<String>,
    pub references: Option<Vec<Reference>>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Reference {
    pub name: String,
    pub subject: String,
    pub version: i32,
}

#[derive(Deserialize)]
struct ErrorBody {
    error_code: u32,
}

/// `Ok(None)` only when the registry itself says that there is no such schema. Any other failure,
/// a proxy's 404 among them, says nothing about the record.
pub type Answer = Result<Option<Registered>, String>;

impl Client {
    pub fn by_id(&self, id: u32, deadline: Instant) -> Answer {
        self.get(&format!("/schemas/ids/{id}"), deadline)
    }

    pub fn by_reference(&self, reference: &Reference, deadline: Instant) -> Answer {
        let subject = utf8_percent_encode(&reference.subject, NON_ALPHANUMERIC);
        // Records outlive the soft deletion of their schemas.
        self.get(&format!("/subjects/{subject}/versions/{}?deleted=true", reference.version), deadline)
    }

    fn get(&self, path: &str, deadline: Instant) -> Answer {
        let says_not_found = |body: &[u8]| {
            serde_json::from_slice(body)
                .is_ok_and(|body: ErrorBody| NOT_FOUND_CODES.contains(&body.error_code))
        };
        let problem = match self.request(path, deadline) {
            Ok((200, body)) => match serde_json::from_slice(&body) {
                Ok(registered) => return Ok(Some(registered)),
                Err(_) => "answered with something other than a schema; check --schema-registry".to_owned(),
            },
            Ok((404, body)) if says_not_found(&body) => return Ok(None),
            Ok((status @ (401 | 403), _)) => {
                format!("refused access (HTTP {status}); check --schema-registry-auth-file")
            }
            Ok((status @ (300..=404), _)) => {
                format!("answered HTTP {status} for {path}; check --schema-registry")
            }
            Ok((status, _)) => format!("answered HTTP {status}"),
            Err(error) if error.is_peer_failed_verification() || error.is_ssl_cacert_badfile() => {
                format!("has a certificate that is not trusted; check --schema-registry-ca-file ({error})")
            }
            Err(error) if error.is_write_error() => format!("answered with over {MAX_RESPONSE_BYTES} bytes"),
            Err(error) => format!("cannot be reached ({error})"),
        };
        Err(format!("the schema registry at {} {problem}", self.url))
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

/// Leaves the credentials out.
impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client").field("url", &self.url).finish_non_exhaustive()
    }
}
