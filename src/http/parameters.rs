//! A request's query.

use axum::extract::Query;
use axum::http::{StatusCode, Uri};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::refusal::Refusal;

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    #[default]
    Json,
    Csv,
}

/// Refuses all but the `known` ones, since a misspelt one would give another answer in silence. `_` is for
/// defeating caches.
pub fn parameters<T: DeserializeOwned>(uri: &Uri, known: &[&str]) -> Result<T, Refusal> {
    let Query::<Vec<(String, String)>>(given) = Query::try_from_uri(uri)?;
    if let Some((name, _)) = given.iter().find(|(name, _)| name != "_" && !known.contains(&name.as_str())) {
        let known = if known.is_empty() { "none".into() } else { known.join(", ") };
        let message = format!("there is no parameter `{name}` here; this route takes {known}");
        return Err(Refusal::new(StatusCode::BAD_REQUEST, message));
    }
    Ok(Query::try_from_uri(uri)?.0)
}
