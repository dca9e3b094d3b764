//! An HTTP request of an agent or a selector, as the journal holds it.

use base64::{Engine as _, prelude::BASE64_STANDARD};
use serde::{Deserialize, Serialize};

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Exchange {
    /// The hash of its method, URL and body.
    pub(super) request: String,
    outcome: Result<Answer, Refusal>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Answer {
    status: u16,
    headers: Vec<(String, String)>,
    /// In base64.
    body: String,
}

/// Why there is no response.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Refusal {
    /// The host is not granted. This has the line that would allow it.
    Denied(String),
    Failed(String),
}

pub(super) type Outcome = Result<http::Response<Vec<u8>>, Refusal>;

impl Exchange {
    pub(super) fn new(request: String, outcome: &Outcome) -> Self {
        let answer = |response: &http::Response<Vec<u8>>| {
            let headers = response.headers().iter();
            let headers = headers.map(|(name, value)| {
                (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into())
            });
            Answer {
                status: response.status().into(),
                headers: headers.collect(),
                body: BASE64_STANDARD.encode(response.body()),
            }
        };
        Self { request, outcome: outcome.as_ref().map(answer).map_err(Refusal::clone) }
    }

    pub(super) fn outcome(&self) -> Outcome {
        let Answer { status, headers, body } = self.outcome.as_ref().map_err(Refusal::clone)?;
        let head = http::Response::builder().status(*status);
        let head = headers.iter().fold(head, |head, (name, value)| head.header(name, value));
        let response = BASE64_STANDARD.decode(body).ok().and_then(|body| head.body(body).ok());
        response.ok_or_else(|| Refusal::Failed("the recorded response is damaged".into()))
    }
}
