//! An HTTP request of an agent or a selector, as the journal holds it.

use base64::{Engine as _, prelude::BASE64_STANDARD};
use serde::{Deserialize, Serialize};

use crate::network::Refusal;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Exchange {
    /// The hash of its method, URL and body.
    pub(super) request: String,
    outcome: Result<Answer, Refusal>,
    /// Whether this was stored as the request was about to be sent.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_pending: bool,
}

#[derive(Clone, Serialize, Deserialize)]
struct Answer {
    status: u16,
    headers: Vec<(String, String)>,
    /// In base64.
    body: String,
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
        Self {
            request,
            outcome: outcome.as_ref().map(answer).map_err(Refusal::clone),
            is_pending: false,
        }
    }

    /// What a turn that is run again finds, if it was stopped before the answer came.
    pub(super) fn pending(request: String) -> Self {
        let reason = "the run was interrupted during this request, which may have taken effect";
        Self { request, outcome: Err(Refusal::Failed(reason.into())), is_pending: true }
    }

    pub(super) fn answers(&self, earlier: &Self) -> bool {
        earlier.is_pending && !self.is_pending && earlier.request == self.request
    }

    pub(super) fn outcome(&self) -> Outcome {
        let Answer { status, headers, body } = self.outcome.as_ref().map_err(Refusal::clone)?;
        let head = http::Response::builder().status(*status);
        let head = headers.iter().fold(head, |head, (name, value)| head.header(name, value));
        let response = BASE64_STANDARD.decode(body).ok().and_then(|body| head.body(body).ok());
        response.ok_or_else(|| Refusal::Failed("the recorded response is damaged".into()))
    }
}
