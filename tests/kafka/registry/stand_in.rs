//! A schema registry on loopback, with the read side of Confluent's REST API.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};
use std::thread;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use openssl::asn1::Asn1Time;
use openssl::ec::{EcGroup, EcKey};
use openssl::error::ErrorStack;
use openssl::hash::MessageDigest;
use openssl::nid::Nid;
use openssl::pkey::PKey;
use openssl::ssl::{SslAcceptor, SslMethod};
use openssl::x509::extension::SubjectAlternativeName;
use openssl::x509::{X509, X509Name};
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

#[derive(Clone, Copy, Debug)]
pub enum Outage {
    Status(u16),
    /// Takes the request and never answers.
    Silence,
    HangUp,
}

#[derive(Default)]
struct State {
    answers: HashMap<String, Value>,
    requests: Vec<String>,
    outage: Option<Outage>,
    authorization: Option<String>,
}

pub struct Registry {
    pub url: String,
    state: Arc<Mutex<State>>,
}

impl Registry {
    pub fn start() -> Self {
        Self::serve(None, State::default())
    }

    /// With TLS and basic authentication. Also returns its certificate as PEM.
    pub fn start_secured(credentials: &str) -> (Self, Vec<u8>) {
        let (tls, certificate) = self_signed().unwrap();
        let authorization = Some(format!("Authorization: Basic {}", BASE64.encode(credentials)));
        (Self::serve(Some(tls), State { authorization, ..State::default() }), certificate)
    }

    fn serve(tls: Option<SslAcceptor>, state: State) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url =
            format!("{}://{}", if tls.is_some() { "https" } else { "http" }, listener.local_addr().unwrap());
        let state = Arc::new(Mutex::new(state));
        let shared = Arc::clone(&state);
        thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                match &tls {
                    Some(tls) => drop(tls.accept(socket).map(|stream| answer(stream, &shared))),
                    None => answer(socket, &shared),
                }
            }
        });
        Self { url, state }
    }

    /// As version 1 of `subject`. `references` are names with their subjects.
    pub fn register(
        &self,
        id: u32,
        subject: &str,
        schema_type: &str,
        schema: &str,
        references: &[(&str, &str)],
    ) {
        let mut answer = json!({"schema": schema});
        if schema_type != "AVRO" {
            answer["schemaType"] = schema_type.into();
        }
        if !references.is_empty() {
            let reference = |&(name, subject)| json!({"name": name, "subject": subject, "version": 1});
            answer["references"] = references.iter().map(reference).collect();
        }
        let answers = &mut self.state.lock().unwrap().answers;
        answers.insert(format!("/schemas/ids/{id}"), answer.clone());
        (answer["id"], answer["subject"], answer["version"]) = (id.into(), subject.into(), 1.into());
        answers.insert(format!("/subjects/{subject}/versions/1"), answer);
    }

    pub fn set_outage(&self, outage: Option<Outage>) {
        self.state.lock().unwrap().outage = outage;
    }

    /// The paths asked for since the last call.
    pub fn take_requests(&self) -> Vec<String> {
        std::mem::take(&mut self.state.lock().unwrap().requests)
    }
}

fn answer(mut stream: impl Read + Write, state: &Mutex<State>) {
    let head: Vec<_> = BufReader::new(&mut stream)
        .lines()
        .map_while(Result::ok)
        .take_while(|line| !line.is_empty())
        .collect();
    let Some(target) = head.first().and_then(|line| line.split([' ', '?']).nth(1)) else { return };
    let path = percent_decode_str(target).decode_utf8_lossy().into_owned();
    let mut state = state.lock().unwrap();
    state.requests.push(path.clone());
    let error = |status: u16, code: u32| (status, json!({"error_code": code, "message": "Refused"}));
    let (status, body) = match (state.outage, state.answers.get(&path)) {
        (Some(Outage::HangUp), _) => return,
        (Some(Outage::Silence), _) => {
            drop(state);
            return drop(stream.read(&mut [0]));
        }
        (Some(Outage::Status(status)), _) => error(status, status.into()),
        _ if state.authorization.as_ref().is_some_and(|wanted| !head.contains(wanted)) => error(401, 401),
        // A slash in a subject must come escaped.
        (_, Some(answer)) if target.matches('/').count() <= 4 => (200, answer.clone()),
        _ if path.starts_with("/schemas/ids/") => error(404, 40403),
        _ => error(404, 40401),
    };
    let body = body.to_string();
    let content_type = "Content-Type: application/vnd.schemaregistry.v1+json";
    let _ = write!(
        stream,
        "HTTP/1.1 {status} \r\n{content_type}\r\nContent-Length: {}\r\n\r\n{body}",
        body.len()
    );
}

fn self_signed() -> Result<(SslAcceptor, Vec<u8>), ErrorStack> {
    let key = PKey::from_ec_key(EcKey::generate(&*EcGroup::from_curve_name(Nid::X9_62_PRIME256V1)?)?)?;
    let mut name = X509Name::builder()?;
    name.append_entry_by_nid(Nid::COMMONNAME, "registry")?;
    let name = name.build();
    let mut certificate = X509::builder()?;
    certificate.set_version(2)?;
    certificate.set_subject_name(&name)?;
    certificate.set_issuer_name(&name)?;
    certificate.set_pubkey(&key)?;
    certificate.set_not_before(&*Asn1Time::from_unix(0)?)?;
    certificate.set_not_after(&*Asn1Time::days_from_now(1)?)?;
    let address =
        SubjectAlternativeName::new().ip("127.0.0.1").build(&certificate.x509v3_context(None, None))?;
    certificate.append_extension(address)?;
    certificate.sign(&key, MessageDigest::sha256())?;
    let certificate = certificate.build();
    let mut tls = SslAcceptor::mozilla_intermediate_v5(SslMethod::tls())?;
    tls.set_private_key(&key)?;
    tls.set_certificate(&certificate)?;
    Ok((tls.build(), certificate.to_pem()?))
}
