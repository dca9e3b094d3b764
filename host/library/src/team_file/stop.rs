//! The `stop` key.

use folkmoot_core::{
    team::StopCondition,
    types::{ConfigPath, TeamError},
};
use schemars::JsonSchema;
use serde::Deserialize;

use super::values::{Maybe as _, Names, TimeSpan};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = r#"a table such as { marker = "APPROVED" }"#)]
#[schemars(rename = "Stop")]
pub(super) struct StopTable {
    /// Holds when a message contains this text.
    text: Option<String>,
    /// Holds when this is the whole last line of a message.
    marker: Option<String>,
    /// Beside `text` or `marker`, the agents whose messages count.
    from: Option<Names>,
    /// Holds when the chat has this many messages, including the task.
    messages: Option<u32>,
    /// Holds when model calls have used this many tokens.
    tokens: Option<u64>,
    /// Holds when models have been sent this many tokens.
    input_tokens: Option<u64>,
    /// Holds when models have written this many tokens.
    output_tokens: Option<u64>,
    /// Holds when model calls have cost this much.
    cost: Option<f64>,
    /// Holds when the run has lasted this long.
    timeout: Option<TimeSpan>,
    /// Holds when one of these agents has spoken.
    source: Option<Names>,
    /// Holds when one of these agents has ended a turn with text.
    reply: Option<Repliers>,
    /// Holds when the chat has been handed to this receiver.
    handoff: Option<String>,
    /// Holds when this tool has run without error.
    tool: Option<String>,
    /// Holds when this tool has been called, even if the call failed.
    call: Option<String>,
    /// Holds when one of these conditions holds.
    any: Option<Vec<StopTable>>,
    /// Holds when each of these conditions has held.
    all: Option<Vec<StopTable>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected true, a name or a list of names")]
enum Repliers {
    Anyone(bool),
    Named(Names),
}

impl StopTable {
    pub(super) fn build(
        &self,
        path: &ConfigPath,
        are_tools_known: bool,
    ) -> Result<StopCondition, TeamError> {
        let mut conditions = self.simple_conditions(are_tools_known);
        if let Some(tables) = &self.any {
            conditions.push(StopCondition::any(each(tables, &path.key("any"), are_tools_known)?));
        }
        if let Some(tables) = &self.all {
            conditions.push(StopCondition::all(each(tables, &path.key("all"), are_tools_known)?));
        }
        let Ok([condition]) = <[StopCondition; 1]>::try_from(conditions) else {
            let hint = r#"join several as { any = [{ marker = "DONE" }, { messages = 20 }] }, or with `all`"#;
            let message = "a stop table must hold exactly one condition";
            return Err(TeamError::new(path.clone(), message).or_hint(hint));
        };
        Ok(condition.maybe(self.from.as_ref().map(Names::as_slice), StopCondition::only_from))
    }

    /// The conditions that are set, other than `any` and `all`.
    fn simple_conditions(&self, are_tools_known: bool) -> Vec<StopCondition> {
        let on_tool = |name: &Option<String>, condition: fn(String) -> StopCondition| {
            name.clone().map(if are_tools_known { condition } else { unchecked_tool_condition })
        };
        let conditions = [
            self.text.as_ref().map(StopCondition::text),
            self.marker.as_ref().map(StopCondition::marker),
            self.messages.map(StopCondition::messages),
            self.tokens.map(StopCondition::tokens),
            self.input_tokens.map(StopCondition::input_tokens),
            self.output_tokens.map(StopCondition::output_tokens),
            self.cost.map(StopCondition::cost),
            self.timeout.map(TimeSpan::duration).map(StopCondition::timeout),
            self.source.as_ref().map(Names::as_slice).map(StopCondition::source),
            self.reply.as_ref().and_then(Repliers::condition),
            self.handoff.as_ref().map(StopCondition::handoff),
            on_tool(&self.tool, StopCondition::tool),
            on_tool(&self.call, StopCondition::call),
        ];
        conditions.into_iter().flatten().collect()
    }
}

/// Stands in for a condition on a tool whose name cannot be checked, because an MCP server has not
/// been asked for its tools. Such a team is only inspected and never run, so any condition that the
/// team's checks accept will do.
fn unchecked_tool_condition(tool: String) -> StopCondition {
    StopCondition::text(tool)
}

impl Repliers {
    fn condition(&self) -> Option<StopCondition> {
        match self {
            Self::Anyone(false) => None,
            Self::Anyone(true) => Some(StopCondition::reply()),
            Self::Named(names) => Some(StopCondition::reply().only_from(names.as_slice())),
        }
    }
}

fn each(
    tables: &[StopTable],
    path: &ConfigPath,
    are_tools_known: bool,
) -> Result<Vec<StopCondition>, TeamError> {
    let tables = tables.iter().enumerate();
    tables.map(|(index, table)| table.build(&path.index(index), are_tools_known)).collect()
}
