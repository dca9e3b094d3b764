//! Records what a plugin sees outside the chat, so that it sees the same when its turn runs again.

use serde_json::Value;

use super::{Context, TurnError};

/// The record of one agent's or selector's clock readings, random numbers and HTTP responses.
///
/// The record has a section for each stretch between two steps. Sections are numbered apart from
/// steps, so a plugin that reads the clock once more than before still has the same steps.
#[derive(Clone, Debug)]
pub struct Observations {
    context: Context,
}

impl Observations {
    /// The record of the turn that this context belongs to.
    pub fn of(context: &Context) -> Self {
        Self { context: context.clone() }
    }

    /// Whether random numbers come from the system and are recorded. In a run of revision 0 they
    /// derive from [`Context::seed`].
    pub fn include_randomness(&self) -> bool {
        self.context.chat.revision > 0
    }

    /// What was recorded in this section when the turn ran before.
    pub fn recorded(&self) -> Vec<Value> {
        self.context.host.get().map(|host| host.recorded_observations()).unwrap_or_default()
    }

    /// Adds a value to this section.
    ///
    /// # Errors
    ///
    /// If the store fails, or the turn is over.
    pub async fn record(&self, value: Value) -> Result<(), TurnError> {
        self.context.host.call(|host| async move { host.observe(value).await }).await
    }

    /// Starts the next section.
    pub fn next_section(&self) {
        if let Ok(host) = self.context.host.get() {
            host.next_observation();
        }
    }
}
