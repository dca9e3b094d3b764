//! Hearing of the runs that other processes have.

use std::sync::Arc;

use folkmoot_core::{journal::Notifier, types::Event};

use super::Recording;
use crate::host::Host;

impl Host {
    /// What reaches the other processes that share this host's store. Only PostgreSQL has one.
    pub fn notifier(&self) -> Option<Arc<dyn Notifier>> {
        self.services().notifier.clone()
    }
}

impl Recording {
    /// Returns the `text_delta` in a message to the run's [followers](Notifier::follow), unless this
    /// recording already has the end of that reply.
    pub fn text_delta(&self, message: &str) -> Option<Event> {
        self.history.text_delta(message)
    }
}
