//! The condition role, which decides whether a graph's edge is followed or a chat is over.

use std::fmt;

use async_trait::async_trait;
use auto_impl::auto_impl;

use super::{Context, TurnError};
use crate::types::{Level, Message};

/// Answers yes or no about a message. [`Edge::condition`](crate::team::Edge::condition) and
/// [`TeamBuilder::until`](crate::team::TeamBuilder::until) take one.
///
/// ```
/// # use async_trait::async_trait;
/// # use folkmoot_core::{role::*, types::*};
/// struct IsShort;
///
/// #[async_trait]
/// impl Condition for IsShort {
///     fn name(&self) -> &str {
///         "is-short"
///     }
///
///     async fn holds(&self, message: &Message, _: &mut Context) -> Result<bool, TurnError> {
///         Ok(message.content().text().len() < 280)
///     }
/// }
/// ```
#[async_trait]
#[auto_impl(Arc)]
pub trait Condition: Send + Sync {
    /// Its name in events and diagrams.
    fn name(&self) -> &str;

    /// Whether it holds after this message. [`TurnError::Failed`] is logged, and counts as no.
    async fn holds(&self, message: &Message, context: &mut Context) -> Result<bool, TurnError>;
}

impl dyn Condition {
    /// Asks the condition. Only a fatal error is passed on.
    pub(crate) async fn check(
        &self,
        message: &Message,
        context: &mut Context,
    ) -> Result<bool, TurnError> {
        match self.holds(message, context).await {
            Err(TurnError::Failed(cause)) => {
                let warning = format!("the condition `{}` failed: {cause}", self.name());
                context.log(Level::Warn, &warning).await;
                Ok(false)
            }
            other => other,
        }
    }
}

impl fmt::Debug for dyn Condition {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Condition").field(&self.name()).finish()
    }
}
