//! Settings of the HTTP server, and of what its readers may see.

use std::net::SocketAddr;

use super::problems::Problems;
use super::values::OrOff;
use crate::hide_file::HideFile;
use crate::http::{Access, Token};
use crate::service::Plan;

/// The container image has another default. As `HOTPAGES_HTTP`, that would overrule a configuration file.
fn default_address() -> String {
    std::env::var("DEFAULT_HOTPAGES_HTTP").unwrap_or_else(|_| "127.0.0.1:8080".into())
}

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "HTTP")]
pub struct HttpArgs {
    /// Where to serve the live page, the API, metrics and probes. Port 0 picks a free one
    #[arg(long, value_name = "ADDRESS|off", default_value = default_address(), value_parser = parse_address)]
    pub http: OrOff<SocketAddr>,

    /// Where to serve only metrics and probes, without the token
    #[arg(long, value_name = "ADDRESS|off", default_value = "off", value_parser = parse_address)]
    pub metrics_http: OrOff<SocketAddr>,

    /// A file with the bearer token that readers of the API and the live page must give
    #[arg(long, value_name = "FILE")]
    http_token_file: Option<String>,

    #[command(flatten)]
    pub access: Access,

    /// A file with one pattern a line, as for --hide. A change takes effect without a restart
    #[arg(long, value_name = "FILE")]
    hide_file: Option<String>,
}

impl HttpArgs {
    pub fn is_default(&self) -> bool {
        self.http == default_address().parse().ok()
    }

    /// Reads the token into `access`.
    pub fn resolve(&mut self, plan: &Plan, problems: &mut Problems) -> Option<HideFile> {
        let token = self.http_token_file.as_deref().map(Token::read);
        self.access.token = token.and_then(|token| problems.check("http-token-file", token));
        let names = Vec::from_iter(plan.lists.iter().map(|list| list.name.as_str()));
        for name in self.access.public_lists.iter().filter(|name| !names.contains(&name.as_str())) {
            problems.add("public-list", format!("there is no list {name:?}, only {}", names.join(", ")));
        }
        let flags = plan.lists.iter().map(|list| list.engine.rules.hide.clone());
        problems
            .check("hide-file", HideFile::open(self.hide_file.as_ref()?.as_ref(), &plan.view.pages, flags))
    }
}

fn parse_address(text: &str) -> Result<Option<SocketAddr>, String> {
    if text == "off" {
        return Ok(None);
    }
    let numeric = text.strip_prefix("localhost:").map_or(text.into(), |port| format!("127.0.0.1:{port}"));
    numeric.parse().map(Some).map_err(|_| {
        format!("{text:?} is not an IP address and port like 127.0.0.1:8080 or 0.0.0.0:8080, nor `off`")
    })
}
