//! The selector that ends a chat once a condition holds.

use std::sync::Arc;

use async_trait::async_trait;

use crate::role::{Choice, Condition, Selection, Selector, TurnError};

/// It is asked before the team's other selectors, and leaves the choice of a speaker to them.
pub(super) struct Until(pub(super) Arc<dyn Condition>);

#[async_trait]
impl Selector for Until {
    fn name(&self) -> &str {
        self.0.name()
    }

    async fn select(&self, selection: &mut Selection) -> Result<Choice, TurnError> {
        // Like a stop condition, it does not look at the task, or at a planner's plans and steps.
        if !selection.is_first_turn
            && let Some(last) = selection.context().transcript().last()
            && !last.ending.is_direction()
            && self.0.check(last, selection.context_mut()).await?
        {
            selection.explain(&format!("the condition `{}` holds", self.name()));
            return Ok(Choice::End);
        }
        Ok(Choice::Defer)
    }
}
