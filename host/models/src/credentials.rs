//! A cloud's credentials, which are fetched when a request first needs them.
//!
//! Each cloud is a Cargo feature. Without it, its constructor says which feature is missing.
#![cfg_attr(
    not(all(feature = "bedrock", feature = "entra", feature = "vertex")),
    allow(dead_code, unused_variables, reason = "some of this serves one cloud alone")
)]

#[cfg(feature = "bedrock")]
mod aws;
#[cfg(any(feature = "bedrock", feature = "entra"))]
mod cache;
#[cfg(any(feature = "bedrock", feature = "entra"))]
mod client;
#[cfg(feature = "entra")]
mod entra;
#[cfg(feature = "vertex")]
mod google;

use std::{
    collections::VecDeque,
    error::Error,
    iter,
    sync::{
        Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use async_trait::async_trait;
use folkmoot_core::types::ModelErrorKind;
use reqwest::{
    Request,
    header::{HeaderMap, HeaderName, HeaderValue},
};

use crate::{
    cloud::Variables,
    transport::{Failure, SettingError},
};

/// How long a chain may take. It may run a program that waits for a fingerprint or a code.
const TIME_LIMIT: Duration = Duration::from_secs(120);
/// How many of the latest secrets are masked. Those before them have been replaced several times.
const SECRETS_KEPT: usize = 16;

/// One cloud's chain of credentials.
#[async_trait]
trait Chain: Send + Sync {
    /// The error says why there are no credentials, and how to get some.
    async fn authorize(&self, request: &Request) -> Result<Authorization, String>;
}

/// What authorizes one request.
#[derive(Default)]
struct Authorization {
    headers: HeaderMap,
    /// What a server's error must not be allowed to repeat.
    secrets: Vec<String>,
}

impl Authorization {
    fn bearer(token: &str) -> Result<Self, String> {
        let mut authorization = Self { secrets: vec![token.into()], ..Self::default() };
        authorization.add("authorization", &format!("Bearer {token}"))?;
        Ok(authorization)
    }

    fn add(&mut self, name: &str, value: &str) -> Result<(), String> {
        let name = HeaderName::try_from(name).map_err(|error| error.to_string())?;
        self.headers.insert(name, header_value(value)?);
        Ok(())
    }
}

pub(crate) struct Credentials {
    chain: Box<dyn Chain>,
    /// Those of the variables, which never change.
    given_secrets: Vec<String>,
    fetched_secrets: Mutex<VecDeque<String>>,
    has_worked: AtomicBool,
}

impl Credentials {
    pub(crate) fn aws(variables: &Variables, region: String) -> Result<Self, SettingError> {
        cfg_select! {
            feature = "bedrock" => {
                let chain = aws::Aws::new(variables.clone(), region);
                Ok(Self::new(chain, variables, &["AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"]))
            }
            _ => Err(lacks_feature("bedrock")),
        }
    }

    pub(crate) fn google(variables: &Variables) -> Result<Self, SettingError> {
        cfg_select! {
            feature = "vertex" => {
                Ok(Self::new(google::Google::new(variables.clone()), variables, &[]))
            }
            _ => Err(lacks_feature("vertex")),
        }
    }

    pub(crate) fn entra(variables: &Variables, scope: &'static str) -> Result<Self, SettingError> {
        cfg_select! {
            feature = "entra" => {
                let chain = entra::Entra::new(variables.clone(), scope);
                Ok(Self::new(chain, variables, &["AZURE_CLIENT_SECRET"]))
            }
            _ => Err(lacks_feature("entra")),
        }
    }

    fn new(chain: impl Chain + 'static, variables: &Variables, secrets: &[&str]) -> Self {
        Self {
            chain: Box::new(chain),
            given_secrets: secrets.iter().filter_map(|name| variables.get(name)).collect(),
            fetched_secrets: Mutex::default(),
            has_worked: AtomicBool::new(false),
        }
    }

    /// Adds the headers that authorize it. A signature is dated, so each attempt needs its own.
    pub(crate) async fn authorize(&self, request: &mut Request) -> Result<(), Failure> {
        let outcome = tokio::time::timeout(TIME_LIMIT, self.chain.authorize(request)).await;
        let outcome = outcome.unwrap_or_else(|_| Err(format!("no credentials in {TIME_LIMIT:?}")));
        let Authorization { headers, secrets } = outcome.map_err(|detail| {
            let mut failure = Failure::new(ModelErrorKind::Unauthorized, detail);
            // A chain that has worked is set up rightly, so its failure may pass.
            failure.retry = self.has_worked.load(Ordering::Relaxed);
            failure
        })?;
        self.has_worked.store(true, Ordering::Relaxed);
        request.headers_mut().extend(headers);
        let mut known = self.fetched_secrets();
        known.retain(|secret| !secrets.contains(secret));
        secrets.into_iter().for_each(|secret| known.push_front(secret));
        known.truncate(SECRETS_KEPT);
        Ok(())
    }

    pub(crate) fn secrets(&self) -> Vec<String> {
        self.given_secrets.iter().chain(self.fetched_secrets().iter()).cloned().collect()
    }

    fn fetched_secrets(&self) -> MutexGuard<'_, VecDeque<String>> {
        self.fetched_secrets.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The region in the AWS profile. Only files are read.
pub(crate) fn aws_profile_region(variables: &Variables) -> Option<String> {
    cfg_select! {
        feature = "bedrock" => aws::profile_region(variables),
        _ => None,
    }
}

/// The project that Google's file of credentials names. Only that file is read.
pub(crate) fn google_project(variables: &Variables) -> Result<String, SettingError> {
    cfg_select! {
        feature = "vertex" => google::project(variables),
        _ => Err(lacks_feature("vertex")),
    }
}

#[cfg(not(all(feature = "bedrock", feature = "entra", feature = "vertex")))]
fn lacks_feature(feature: &str) -> SettingError {
    SettingError::new("api_key", format!("is needed, or else the Cargo feature `{feature}`"))
}

fn header_value(text: &str) -> Result<HeaderValue, String> {
    let value = HeaderValue::try_from(text).ok().filter(|value| value.to_str().is_ok());
    let mut value = value.ok_or("the credentials hold a character that no header may")?;
    value.set_sensitive(true);
    Ok(value)
}

/// An error and its causes on one line. The clouds' crates spread what is useful over all of them.
fn explain(error: &(dyn Error + 'static)) -> String {
    let mut parts = Vec::<String>::new();
    for cause in iter::successors(Some(error), |error| (*error).source()) {
        let part = cause.to_string().split_whitespace().collect::<Vec<_>>().join(" ");
        if !parts.iter().any(|earlier| earlier.contains(&part)) {
            parts.push(part);
        }
    }
    parts.join(": ")
}
