//! Where the schemas of Avro and Protobuf records come from.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::problems::Problems;
use crate::decode::binary::{Avro, Client, ProtoFile, Registry, Schemas};
use crate::small_file::{read_secret, read_text};

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Avro and Protobuf on a topic")]
pub struct SchemaArgs {
    /// Address of a Confluent-compatible schema registry
    #[arg(long, value_name = "URL", value_parser = registry_url)]
    schema_registry: Option<String>,

    /// File that holds USER:PASSWORD for the registry
    #[arg(long, value_name = "FILE")]
    schema_registry_auth_file: Option<String>,

    /// PEM file of certificate authorities to trust for the registry
    #[arg(long, value_name = "FILE", value_parser = certificate_file)]
    schema_registry_ca_file: Option<PathBuf>,

    /// PEM file of a client certificate, for mutual TLS with the registry
    #[arg(long, value_name = "FILE", value_parser = certificate_file)]
    schema_registry_cert_file: Option<PathBuf>,

    /// PEM file of that certificate's private key [default: in the certificate's file]
    #[arg(long, value_name = "FILE")]
    schema_registry_key_file: Option<PathBuf>,

    /// Read every record with this .avsc or .proto schema, instead of asking a registry
    #[arg(long, value_name = "FILE")]
    schema_file: Option<String>,

    /// The records' type, where the .proto file declares several
    #[arg(long, value_name = "NAME")]
    proto_message: Option<String>,
}

impl SchemaArgs {
    /// `None` without any.
    pub fn resolve(&self, problems: &mut Problems) -> Option<Schemas> {
        let is_proto = self.schema_file.as_ref().is_some_and(|file| file.ends_with(".proto"));
        if self.proto_message.is_some() && !is_proto {
            problems.add("proto-message", "needs a .proto file as --schema-file");
        }
        if self.schema_registry_key_file.is_some() && self.schema_registry_cert_file.is_none() {
            problems.add("schema-registry-key-file", "needs --schema-registry-cert-file");
        }
        for (flag, is_set) in [
            ("schema-registry-auth-file", self.schema_registry_auth_file.is_some()),
            ("schema-registry-ca-file", self.schema_registry_ca_file.is_some()),
            ("schema-registry-cert-file", self.schema_registry_cert_file.is_some()),
        ] {
            if is_set && self.schema_registry.is_none() {
                problems.add(flag, "needs --schema-registry");
            }
        }
        let Some(file) = self.schema_file.as_deref() else {
            return Some(Schemas::Registry(Arc::new(Registry::new(self.client(problems)?))));
        };
        if self.schema_registry.is_some() {
            let problem = "cannot be used with --schema-registry, which names each record's schema";
            problems.check("schema-file", Err(problem))
        } else if is_proto {
            let message =
                problems.check("schema-file", proto_file(file))?.message_named(self.proto_message.as_deref());
            problems.check("proto-message", message).map(Schemas::Protobuf)
        } else {
            let avro = Avro::parse(&problems.check("schema-file", read_text(file))?, &[]);
            let hint = "a Protobuf schema's name ends in .proto";
            let avro = avro.map_err(|problem| format!("{file} is not an Avro schema ({problem}); {hint}"));
            problems.check("schema-file", avro).map(Arc::new).map(Schemas::Avro)
        }
    }

    fn client(&self, problems: &mut Problems) -> Option<Client> {
        let (url, ca_file) = (self.schema_registry.clone()?, self.schema_registry_ca_file.clone());
        let identity = self.schema_registry_cert_file.clone().and_then(|certificate| {
            let key = key_file(self.schema_registry_key_file.as_ref().unwrap_or(&certificate));
            Some(certificate).zip(problems.check("schema-registry-key-file", key))
        });
        let credentials = self.schema_registry_auth_file.as_deref().map(credentials).transpose();
        let credentials = problems.check("schema-registry-auth-file", credentials)?;
        Some(Client { url, credentials, ca_file, identity })
    }
}

/// Its errors never quote the URL, which may hold a password.
fn registry_url(url: &str) -> Result<String, &'static str> {
    let url = url.trim().trim_end_matches('/');
    match url.split_once("://") {
        _ if url.contains('@') => {
            Err("must not hold credentials; put USER:PASSWORD in --schema-registry-auth-file")
        }
        Some(("http" | "https", rest)) if !rest.contains([' ', ',', '?', '#']) => Ok(url.to_owned()),
        _ => Err("is not one URL such as https://registry.example.com:8081"),
    }
}

fn credentials(path: &str) -> Result<(String, String), String> {
    let pair = read_secret(path)?.split_once(':').map(|(user, password)| (user.into(), password.into()));
    pair.ok_or_else(|| format!("{path} does not hold USER:PASSWORD"))
}

fn certificate_file(path: &str) -> Result<PathBuf, String> {
    let is_pem = read_text(path)?.contains("CERTIFICATE-----");
    if is_pem { Ok(path.into()) } else { Err(format!("{path} holds no certificate in PEM form")) }
}

fn key_file(path: &Path) -> Result<PathBuf, String> {
    let problem = match read_text(path)? {
        text if text.contains("ENCRYPTED") => "is encrypted; give the key without a password",
        text if text.contains("PRIVATE KEY-----") => return Ok(path.into()),
        _ => "holds no private key in PEM form",
    };
    Err(format!("{} {problem}", path.display()))
}

/// Imports are looked for in the file's folder, and then in each folder above it.
fn proto_file(path: &str) -> Result<ProtoFile, String> {
    read_text(path)?;
    let path = std::path::absolute(path).map_err(|error| error.to_string())?;
    let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    ProtoFile::compile(&name, move |name| {
        path.ancestors().skip(1).find_map(|folder| read_text(folder.join(name)).ok())
    })
}
