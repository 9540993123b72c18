//! Settings of the HTTP server, and of what its readers may see.

use std::net::SocketAddr;

use clap::Args;

use super::problems::Problems;
use super::processing::ProcessingArgs;
use super::values::{OrOff, number, trimmed};
use crate::engine;
use crate::hide_file::HideFile;
use crate::http::{Access, AllowedOrigin, PublicHost, PublicRules, Settings, Token};
use crate::small_file::read_secret;
use crate::view::PageRules;

/// The container image has another default. As `HOTPAGES_HTTP`, that would overrule a configuration file.
fn default_address() -> String {
    std::env::var("DEFAULT_HOTPAGES_HTTP").unwrap_or_else(|_| "127.0.0.1:8080".into())
}

#[derive(Args, Clone, Debug)]
#[command(next_help_heading = "HTTP")]
pub struct HttpArgs {
    /// Where to serve the live page, the API, metrics and probes. Port 0 picks a free one
    #[arg(long, value_name = "ADDRESS|off", default_value = default_address(), value_parser = parse_address)]
    http: OrOff<SocketAddr>,

    /// Where to serve only metrics and probes, without the token
    #[arg(long, value_name = "ADDRESS|off", default_value = "off", value_parser = parse_address)]
    metrics_http: OrOff<SocketAddr>,

    /// A file with the bearer token that readers of the API and the live page must give
    #[arg(long, value_name = "FILE")]
    http_token_file: Option<String>,

    /// A list that anyone may read, without its counts; other lists and metrics then need the token. Repeatable
    #[arg(long, value_name = "NAME", value_delimiter = ',', value_parser = trimmed)]
    public_list: Vec<String>,

    /// The visitors, or else views, that an entry needs to be shown in public
    #[arg(long, value_name = "N", default_value = "5", value_parser = number(0..=1_000_000_000))]
    public_min: usize,

    /// A host whose URLs may be shown in public, such as www.example.com or *.example.com; repeatable [default: any]
    #[arg(long, value_name = "HOST")]
    #[arg(value_delimiter = ',', value_parser = |text: &str| text.trim().parse::<PublicHost>())]
    public_host: Vec<PublicHost>,

    /// Show counts and totals in public too
    #[arg(long)]
    public_counts: bool,

    /// A site whose scripts may read the public lists, such as https://www.example.com, or *; repeatable
    #[arg(long, value_name = "ORIGIN")]
    #[arg(value_delimiter = ',', value_parser = |text: &str| text.trim().parse::<AllowedOrigin>())]
    http_allow_origin: Vec<AllowedOrigin>,

    /// A file with one pattern a line, as for --hide. A change takes effect without a restart
    #[arg(long, value_name = "FILE")]
    hide_file: Option<String>,
}

impl HttpArgs {
    pub fn is_default(&self) -> bool {
        self.http == default_address().parse().ok()
    }

    /// There are no settings if both addresses are off. `lists`, by name, is `None` if they are wrong themselves.
    pub fn resolve(
        &self,
        lists: Option<Vec<(&str, &engine::Settings)>>,
        pages: Option<&PageRules>,
        processing: &ProcessingArgs,
        problems: &mut Problems,
    ) -> Option<(Option<Settings>, Option<HideFile>)> {
        let token = problems.read("http-token-file", &self.http_token_file, read_token);
        let (names, lists): (Vec<_>, Vec<_>) = lists?.into_iter().unzip();
        for name in self.public_list.iter().filter(|name| !names.contains(&name.as_str())) {
            problems.add("public-list", format!("there is no list {name:?}, only {}", names.join(", ")));
        }
        let (pages, flags) = (pages?, || lists.iter().map(|list| &list.rules.hide));
        let open = |path: &str| HideFile::open(path.as_ref(), pages, flags());
        let hide_file = problems.read("hide-file", &self.hide_file, open);
        let (public_lists, allowed_origins) = (self.public_list.clone(), self.http_allow_origin.clone());
        let (queries, fragments) = processing.pages.chosen_tails();
        let (counts, min, hosts) = (self.public_counts, self.public_min as u64, self.public_host.clone());
        let public_rules = PublicRules { counts, min, hosts, queries, fragments };
        let access = Access { token, public_lists, public_rules, allowed_origins };
        let settings = Settings { address: self.http, metrics_address: self.metrics_http, access };
        Some((self.http.or(self.metrics_http).map(|_| settings), hide_file))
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

fn read_token(path: &str) -> Result<Token, String> {
    Token::new(read_secret(path)?.trim_ascii().as_bytes()).map_err(|problem| format!("{path:?} {problem}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_file_may_end_in_a_newline_and_is_never_quoted() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let read = |content: &str| {
            std::fs::write(&file, content).unwrap();
            read_token(file.path().to_str().unwrap())
        };
        let token = read("sesame\r\n").unwrap();
        assert!(token.admits(b"Bearer sesame"));
        assert!(!format!("{token:?}").contains("sesame"));
        assert!(read("\n").unwrap_err().ends_with("is empty"));
        assert!(!read("open sesame").unwrap_err().contains("sesame"));
        assert!(read(&"x".repeat(Token::MAX_BYTES)).is_ok());
        assert!(read(&"x".repeat(Token::MAX_BYTES + 1)).unwrap_err().contains("longer"));
    }
}
