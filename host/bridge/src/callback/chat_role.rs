//! Functions of the app as agents, selectors and conditions.

use async_trait::async_trait;
use folkmoot_host::{
    Agent, Choice, Content, Context, Message, Selection, Selector, ToolSpec, Turn, TurnError,
    team::Condition,
};
use serde_json::{Value, json};

use super::{
    Function,
    content::CheckedContent,
    recorded::{self, Handle},
};
use crate::request::SentMessage;

pub(super) struct AppAgent(pub(super) Function);

pub(super) struct AppSelector {
    pub(super) function: Function,
    pub(super) may_end: bool,
}

pub(super) struct AppCondition(pub(super) Function);

#[async_trait]
impl Agent for AppAgent {
    async fn take_turn(&self, turn: &mut Turn) -> Result<Content, TurnError> {
        let definition =
            |tool: &ToolSpec| json!([tool.name(), tool.description(), tool.parameters()]);
        let params = json!({
            "name": turn.member().name(),
            "instructions": turn.member().instructions(),
            "tools": Value::from_iter(turn.tools().iter().map(definition)),
        });
        let CheckedContent(message) = recorded::call(&self.0, Handle::Agent(turn), params).await?;
        Ok(message)
    }
}

#[async_trait]
impl Selector for AppSelector {
    fn name(&self) -> &str {
        self.function.name()
    }

    fn may_end(&self) -> bool {
        self.may_end
    }

    async fn select(&self, selection: &mut Selection) -> Result<Choice, TurnError> {
        let params = json!({ "candidates": Vec::from_iter(selection.candidates()) });
        recorded::call(&self.function, Handle::Selector(selection), params).await
    }
}

#[async_trait]
impl Condition for AppCondition {
    fn name(&self) -> &str {
        self.0.name()
    }

    async fn holds(&self, message: &Message, context: &mut Context) -> Result<bool, TurnError> {
        let params = json!({ "message": SentMessage::from(message) });
        recorded::call(&self.0, Handle::Condition(context), params).await
    }
}
