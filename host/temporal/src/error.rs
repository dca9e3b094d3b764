//! Why Temporal cannot be used.

use std::{error::Error, fmt};

use folkmoot_core::types::text::root_cause;
use temporalio_client::tonic::Status;

/// Why Temporal cannot be used.
#[derive(Debug, thiserror::Error)]
pub struct TemporalError {
    /// This is `None` if the settings could not be read.
    address: Option<String>,
    cause: String,
}

impl TemporalError {
    pub(crate) fn at(address: &str, cause: String) -> Self {
        Self { address: Some(address.into()), cause }
    }

    pub(crate) fn in_settings(cause: String) -> Self {
        Self { address: None, cause }
    }
}

impl fmt::Display for TemporalError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.address {
            Some(address) => write!(formatter, "cannot use Temporal at {address}: {}", self.cause),
            None => write!(formatter, "cannot use Temporal: {}", self.cause),
        }
    }
}

/// Returns the message of the innermost error, because the outer ones print their whole structure.
pub(crate) fn cause(error: &(dyn Error + 'static)) -> String {
    let error = root_cause(error);
    match error.downcast_ref::<Status>() {
        Some(status) => status.message().into(),
        None => error.to_string(),
    }
}
