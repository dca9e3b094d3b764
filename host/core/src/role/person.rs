//! The role of whoever answers a run's questions.

use async_trait::async_trait;
use auto_impl::auto_impl;

use crate::types::{Answer, Question};

/// Answers a run's questions while it is going. Without one, a run stops at its first question,
/// and waits to be resumed with the answer.
///
/// ```
/// # use async_trait::async_trait;
/// # use folkmoot_core::{role::*, types::*};
/// /// Approves every search, and leaves all other questions for later.
/// struct Searches;
///
/// #[async_trait]
/// impl Person for Searches {
///     async fn answer(&self, question: &Question) -> Option<Answer> {
///         match &question.kind {
///             QuestionKind::Approval { tool, .. } if tool == "search" => Some(Answer::Approve),
///             _ => None,
///         }
///     }
/// }
/// ```
#[async_trait]
#[auto_impl(Arc)]
pub trait Person: Send + Sync {
    /// `None` leaves the question for later. Several may be asked at once.
    async fn answer(&self, question: &Question) -> Option<Answer>;
}
