//! Which list of scripted replies each requester reads.

use std::sync::Arc;

use folkmoot_host::{
    Choice, Member, Model, ModelRequest, Scripted, Selection, Selector, TurnError, async_trait,
};

use crate::support::*;

/// A selector that asks its own model for the next speaker.
struct Judge {
    model: Arc<dyn Model>,
}

#[async_trait]
impl Selector for Judge {
    fn name(&self) -> &str {
        "judge"
    }

    fn may_end(&self) -> bool {
        false
    }

    fn model(&self) -> Option<&Arc<dyn Model>> {
        Some(&self.model)
    }

    async fn select(&self, selection: &mut Selection) -> Result<Choice, TurnError> {
        let answer = selection.ask(ModelRequest::new().with_user("Who is next?")).await?;
        Ok(Choice::speaker(answer.text()))
    }
}

#[tokio::test]
async fn a_custom_selector_reads_the_scripted_replies_under_its_own_name() {
    let script = Scripted::new()
        .selects("ann")
        .says("judge", "bob")
        .says("judge", "ann")
        .says("ann", "Second.")
        .says("bob", "First.");
    let members = ["ann", "bob"].map(|name| Member::new(name).with_model(script.clone()));
    let judge = Judge { model: Arc::new(script) };
    let captured = run_team(team(members).selector(judge).max_turns(2)).await;
    assert_eq!(captured.said(), ["First.", "Second."], "{captured:?}");
}
