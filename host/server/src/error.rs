//! The error response of every route. Its body has the shape that OpenAI's clients expect.

use std::time::SystemTime;

use axum::{
    Json,
    http::{HeaderMap, HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};
use folkmoot_host::{Error, store::StoreError};
use serde_json::{Value, json};

#[derive(Debug)]
pub(crate) struct ApiError {
    pub(crate) status: StatusCode,
    pub(crate) message: String,
    /// When a spent budget renews.
    renews: Option<SystemTime>,
}

impl ApiError {
    pub(crate) fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self { status, message: message.into(), renews: None }
    }

    /// The request does not match the schema.
    pub(crate) fn bad_request(message: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }

    /// The request matches the schema, but the team cannot use it.
    pub(crate) fn unprocessable(message: impl Into<String>) -> Self {
        Self::new(StatusCode::UNPROCESSABLE_ENTITY, message)
    }

    pub(crate) fn forbidden(message: impl Into<String>) -> Self {
        Self::new(StatusCode::FORBIDDEN, message)
    }

    pub(crate) fn over_budget(message: String, renews: SystemTime) -> Self {
        Self { status: StatusCode::TOO_MANY_REQUESTS, message, renews: Some(renews) }
    }

    pub(crate) fn not_found(message: impl Into<String>) -> Self {
        Self::new(StatusCode::NOT_FOUND, message)
    }

    pub(crate) fn conflict(message: impl Into<String>) -> Self {
        Self::new(StatusCode::CONFLICT, message)
    }

    pub(crate) fn internal(message: impl Into<String>) -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, message)
    }

    pub(crate) fn no_such_run() -> Self {
        Self::not_found("there is no such run")
    }

    pub(crate) fn server_stopping() -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "the server is stopping")
    }

    pub(crate) fn body(&self) -> Value {
        let reason = self.status.canonical_reason().unwrap_or_default();
        let kind = reason.to_lowercase().replace(' ', "_");
        json!({ "error": { "message": self.message, "type": kind } })
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let mut headers = HeaderMap::new();
        if self.status == StatusCode::UNAUTHORIZED {
            headers.insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        if matches!(self.status, StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE) {
            let wait = self.renews.and_then(|time| time.duration_since(SystemTime::now()).ok());
            headers.insert(header::RETRY_AFTER, (wait.unwrap_or_default().as_secs() + 1).into());
        }
        // Without this header, OpenAI's clients would run a failed team again, or retry in vain.
        if self.status == StatusCode::BAD_GATEWAY || self.renews.is_some() {
            headers.insert("x-should-retry", HeaderValue::from_static("false"));
        }
        (self.status, headers, Json(self.body())).into_response()
    }
}

impl From<StoreError> for ApiError {
    fn from(error: StoreError) -> Self {
        let status = match error {
            StoreError::NoSuchRun(_) | StoreError::Ambiguous(_) => StatusCode::NOT_FOUND,
            StoreError::Busy(_)
            | StoreError::WithWorkers(_)
            | StoreError::Overtaken(_)
            | StoreError::Superseded => StatusCode::CONFLICT,
            StoreError::InvalidStart(_) => StatusCode::UNPROCESSABLE_ENTITY,
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        };
        Self::new(status, error.to_string())
    }
}

impl From<Error> for ApiError {
    fn from(error: Error) -> Self {
        match error {
            Error::Store(error) => error.into(),
            error if error.is_usage() => Self::unprocessable(error.to_string()),
            other => Self::internal(other.to_string()),
        }
    }
}
