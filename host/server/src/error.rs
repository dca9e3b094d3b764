//! The error response of every route. Its body has the shape that OpenAI's clients expect.

use axum::{
    Json,
    http::{HeaderName, StatusCode, header},
    response::{IntoResponse, Response},
};
use folkmoot_host::{Error, store::StoreError};
use serde_json::{Value, json};

#[derive(Debug)]
pub(crate) struct ApiError {
    pub(crate) status: StatusCode,
    pub(crate) message: String,
}

impl ApiError {
    pub(crate) fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self { status, message: message.into() }
    }

    /// The request does not match the schema.
    pub(crate) fn bad_request(message: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }

    /// The request matches the schema, but the team cannot use it.
    pub(crate) fn unprocessable(message: impl Into<String>) -> Self {
        Self::new(StatusCode::UNPROCESSABLE_ENTITY, message)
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
        let headers = match self.status {
            StatusCode::UNAUTHORIZED => Some([(header::WWW_AUTHENTICATE, "Bearer")]),
            StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE => {
                Some([(header::RETRY_AFTER, "1")])
            }
            // Without this header, OpenAI's clients would retry and run the whole team again.
            StatusCode::BAD_GATEWAY => Some([(HeaderName::from_static("x-should-retry"), "false")]),
            _ => None,
        };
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
