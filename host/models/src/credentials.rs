//! A cloud's credentials, which are fetched when a request first needs them.
//!
//! Each cloud is a Cargo feature. If it is off, that cloud's functions come from `disabled`.

#[cfg(feature = "bedrock")]
mod aws;
#[cfg(any(feature = "bedrock", feature = "entra"))]
mod cache;
mod chain;
#[cfg(not(all(feature = "bedrock", feature = "entra", feature = "vertex")))]
mod disabled;
#[cfg(feature = "entra")]
mod entra;
#[cfg(feature = "vertex")]
mod google;
#[cfg(any(feature = "bedrock", feature = "entra"))]
mod http_client;
#[cfg(any(feature = "bedrock", feature = "entra", feature = "vertex"))]
mod shared;

use std::{
    collections::VecDeque,
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};

use folkmoot_core::types::ModelErrorKind;
use parking_lot::Mutex;
use reqwest::Request;

#[cfg(feature = "bedrock")]
pub(crate) use aws::{aws_credentials, aws_profile_region};
#[cfg(not(all(feature = "bedrock", feature = "entra", feature = "vertex")))]
pub(crate) use disabled::*;
#[cfg(feature = "entra")]
pub(crate) use entra::entra_credentials;
#[cfg(feature = "vertex")]
pub(crate) use google::{google_credentials, google_project};

use crate::attempt_error::AttemptError;
use chain::{Authorization, CredentialChain};

/// How long a chain may take. It may run a program that waits for a fingerprint or a code.
const TIMEOUT: Duration = Duration::from_secs(120);
/// How many of the latest fetched secrets are redacted. Older ones have been replaced several
/// times.
const MAX_FETCHED_SECRETS: usize = 16;

/// Authorizes requests with a cloud's chain, and remembers the secrets that errors must not show.
pub(crate) struct Credentials {
    chain: Box<dyn CredentialChain>,
    /// The secrets in environment variables, which never change.
    static_secrets: Vec<String>,
    /// The secrets that the chain has returned, with the latest first.
    fetched_secrets: Mutex<VecDeque<String>>,
    has_worked: AtomicBool,
}

impl Credentials {
    #[cfg(any(feature = "bedrock", feature = "entra", feature = "vertex"))]
    fn new(chain: impl CredentialChain + 'static, static_secrets: Vec<String>) -> Self {
        Self {
            chain: Box::new(chain),
            static_secrets,
            fetched_secrets: Mutex::default(),
            has_worked: AtomicBool::new(false),
        }
    }

    /// Adds the headers that authorize a request. A signature is dated, so each attempt needs its
    /// own.
    pub(crate) async fn authorize(&self, request: &mut Request) -> Result<(), AttemptError> {
        let result = tokio::time::timeout(TIMEOUT, self.chain.authorize(request)).await;
        let result = result.unwrap_or_else(|_| Err(format!("no credentials in {TIMEOUT:?}")));
        let Authorization { headers, secrets } = result.map_err(|detail| {
            let mut error = AttemptError::new(ModelErrorKind::Unauthorized, detail);
            // A chain that has worked before is set up correctly, so its error may be temporary.
            error.is_retryable = self.has_worked.load(Ordering::Relaxed);
            error
        })?;
        self.has_worked.store(true, Ordering::Relaxed);
        request.headers_mut().extend(headers);

        let mut fetched = self.fetched_secrets.lock();
        fetched.retain(|secret| !secrets.contains(secret));
        for secret in secrets {
            fetched.push_front(secret);
        }
        fetched.truncate(MAX_FETCHED_SECRETS);
        Ok(())
    }

    pub(crate) fn secrets(&self) -> Vec<String> {
        self.static_secrets.iter().chain(self.fetched_secrets.lock().iter()).cloned().collect()
    }
}
