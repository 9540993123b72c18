//! The API's errors, as `{"error": message}`.

use axum::body::Body;
use axum::extract::rejection::QueryRejection;
use axum::http::header::{CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use serde_json::json;

use super::groups::Missing;

pub struct Refusal {
    status: StatusCode,
    message: String,
}

impl Refusal {
    pub fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self { status, message: message.into() }
    }
}

impl From<Missing> for Refusal {
    fn from(missing: Missing) -> Self {
        let (status, message) = match missing {
            Missing::Starting => {
                (StatusCode::SERVICE_UNAVAILABLE, "this instance has not yet read to the newest ranking")
            }
            Missing::Behind => (
                StatusCode::SERVICE_UNAVAILABLE,
                "this list is behind, so its rankings are old; see /api/v1/lists",
            ),
            Missing::NoRankingYet => (StatusCode::SERVICE_UNAVAILABLE, "no window has been ranked yet"),
            Missing::UnknownGroup => (StatusCode::NOT_FOUND, "no ranking of this group; see /api/v1/groups"),
            Missing::GroupRequired => {
                (StatusCode::BAD_REQUEST, "rankings are grouped; add ?group= with one of /api/v1/groups")
            }
            Missing::NotGrouped => (StatusCode::BAD_REQUEST, "rankings are not grouped; leave ?group= out"),
        };
        Self::new(status, message)
    }
}

impl From<QueryRejection> for Refusal {
    fn from(rejection: QueryRejection) -> Self {
        Self::new(StatusCode::BAD_REQUEST, rejection.body_text())
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let mut response = json_response(json!({ "error": self.message }).to_string());
        *response.status_mut() = self.status;
        let headers = response.headers_mut();
        if self.status == StatusCode::UNAUTHORIZED {
            headers.insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        } else if self.status == StatusCode::SERVICE_UNAVAILABLE {
            headers.insert(RETRY_AFTER, HeaderValue::from_static("5"));
        } else if self.status == StatusCode::TOO_MANY_REQUESTS {
            headers.insert(RETRY_AFTER, HeaderValue::from_static("1"));
        }
        response
    }
}

/// A table has no place to say that it is cut short, so a header does.
pub fn truncated_if(is_truncated: bool, mut table: Response) -> Response {
    if is_truncated {
        table.headers_mut().insert("hotpages-truncated", HeaderValue::from_static("true"));
    }
    table
}

pub fn json_response(json: impl Into<Body>) -> Response {
    ([(CONTENT_TYPE, HeaderValue::from_static("application/json"))], json.into()).into_response()
}
