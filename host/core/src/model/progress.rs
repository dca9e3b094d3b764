//! How a model reports on a call that is under way.

use std::{sync::Weak, time::Duration};

use async_trait::async_trait;
use serde_json::Value;

use crate::types::{ModelError, Usage};

/// Lets a [`Model`](super::Model) stream its text and report retries during one call.
///
/// It can be cloned and sent to another task. Once the call is over, it ignores what it is given.
#[derive(Clone, Debug)]
pub struct ModelProgress {
    host: Weak<dyn ProgressHost>,
}

/// What the engine does for a [`ModelProgress`].
#[async_trait]
pub(crate) trait ProgressHost: Send + Sync {
    fn run_id(&self) -> &str;
    fn is_inspected(&self) -> bool;
    fn sending(&self, body: &[u8]);
    fn text(&self, fragment: &str);
    async fn retrying(&self, error: &ModelError, delay: Duration);
    fn spend(&self, usage: Usage);
    fn adjust(&self, adjustments: Value);
}

impl ModelProgress {
    pub(crate) fn new(host: Weak<dyn ProgressHost>) -> Self {
        Self { host }
    }

    /// The id of the run that makes the call, until the call is over.
    pub fn run_id(&self) -> Option<String> {
        Some(self.host.upgrade()?.run_id().into())
    }

    /// Whether anybody looks at what [`sending`](Self::sending) is given.
    pub fn is_inspected(&self) -> bool {
        self.host.upgrade().is_some_and(|host| host.is_inspected())
    }

    /// Reports the exact bytes of the request that is going out.
    pub fn sending(&self, body: &[u8]) {
        if let Some(host) = self.host.upgrade() {
            host.sending(body);
        }
    }

    /// Reports a fragment of the reply's text. This never waits for the run's reader.
    pub async fn text(&mut self, fragment: &str) {
        if let Some(host) = self.host.upgrade() {
            host.text(fragment);
        }
    }

    /// Reports that an attempt failed, and that another follows after `delay`.
    pub async fn retrying(&mut self, error: &ModelError, delay: Duration) {
        if let Some(host) = self.host.upgrade() {
            host.retrying(error, delay).await;
        }
    }

    /// Adds tokens that were paid for but are not in the reply's usage, such as a discarded reply's.
    pub fn spend(&mut self, usage: Usage) {
        if let Some(host) = self.host.upgrade() {
            host.spend(usage);
        }
    }

    /// Reports how the request was changed to suit the server.
    ///
    /// Once it is answered, the run's later requests to this model carry this value as their
    /// [`adjustments`](super::ModelRequest::adjustments), even after a resume.
    pub fn adjust(&mut self, adjustments: Value) {
        if let Some(host) = self.host.upgrade() {
            host.adjust(adjustments);
        }
    }
}
