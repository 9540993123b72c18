//! The API's errors, as `{"error": message}`.

use axum::body::Body;
use axum::extract::rejection::QueryRejection;
use axum::http::header::{CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{AppendHeaders, IntoResponse, Response};
use serde_json::json;

use crate::question::Declined;

pub type Answer<T = Response> = Result<T, Refusal>;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("this instance has not yet read to the newest ranking")]
    Starting,
    #[error("rankings are grouped; add ?group= with one of /api/v1/groups")]
    GroupRequired,
    #[error("rankings are not grouped; leave ?group= out")]
    NotGrouped,
    #[error(transparent)]
    Declined(#[from] Declined),
    #[error("{1}")]
    Other(StatusCode, String),
}

impl Refusal {
    pub fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self::Other(status, message.into())
    }

    pub fn wrong_query(message: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }

    /// Whether all that is wrong is that the group has no ranking so far.
    pub fn lacks_ranking(&self) -> bool {
        matches!(self, Self::Declined(Declined::NoWindowYet | Declined::UnknownGroup))
    }
}

impl From<QueryRejection> for Refusal {
    fn from(rejection: QueryRejection) -> Self {
        Self::wrong_query(rejection.body_text())
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let status = match &self {
            Self::Other(status, _) => *status,
            Self::GroupRequired | Self::NotGrouped => StatusCode::BAD_REQUEST,
            Self::Declined(Declined::UnknownGroup | Declined::HiddenPage) => StatusCode::NOT_FOUND,
            Self::Declined(Declined::TooMany | Declined::Busy) => StatusCode::TOO_MANY_REQUESTS,
            Self::Declined(Declined::NoTopics(_)) => StatusCode::NOT_IMPLEMENTED,
            Self::Declined(_) | Self::Starting => StatusCode::SERVICE_UNAVAILABLE,
        };
        let advice = match status {
            StatusCode::UNAUTHORIZED => Some((WWW_AUTHENTICATE, "Bearer")),
            StatusCode::SERVICE_UNAVAILABLE => Some((RETRY_AFTER, "5")),
            StatusCode::TOO_MANY_REQUESTS => Some((RETRY_AFTER, "1")),
            _ => None,
        };
        let body = json_response(json!({ "error": self.to_string() }).to_string());
        (status, AppendHeaders(advice), body).into_response()
    }
}

pub fn json_response(json: impl Into<Body>) -> Response {
    ([(CONTENT_TYPE, HeaderValue::from_static("application/json"))], json.into()).into_response()
}
