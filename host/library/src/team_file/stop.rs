//! The `stop` key.

use folkmoot_core::types::ConfigPath;
use schemars::JsonSchema;
use serde::Deserialize;

use super::values::{Maybe as _, Names, Span};
use crate::{StopCondition, TeamError};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = r#"a table such as { marker = "APPROVED" }"#)]
pub(super) struct Stop {
    /// A message contains this.
    text: Option<String>,
    /// This is the whole last line of a message.
    marker: Option<String>,
    /// Beside `text` or `marker`, whose messages count.
    from: Option<Names>,
    /// The chat has this many, the task included.
    messages: Option<u32>,
    /// Model calls have used this many.
    tokens: Option<u64>,
    /// They have been sent this many.
    input_tokens: Option<u64>,
    /// They have written this many.
    output_tokens: Option<u64>,
    /// They have cost this much.
    cost: Option<f64>,
    /// The run has lasted this long.
    timeout: Option<Span>,
    /// One of these has spoken.
    source: Option<Names>,
    /// One of these has ended a turn in words.
    reply: Option<Repliers>,
    /// The chat has been handed to this receiver.
    handoff: Option<String>,
    /// This tool has run without error.
    tool: Option<String>,
    /// This tool has been called, even if the call failed.
    call: Option<String>,
    /// One of these holds.
    any: Option<Vec<Stop>>,
    /// Each of these has held.
    all: Option<Vec<Stop>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected true, a name or a list of names")]
enum Repliers {
    Anyone(bool),
    Named(Names),
}

impl Stop {
    /// Unless the team `knows_tools`, it is only looked at, and any tool's name passes.
    pub(super) fn condition(
        &self,
        place: &ConfigPath,
        knows_tools: bool,
    ) -> Result<StopCondition, TeamError> {
        let each = |key, stops: &Option<Vec<Self>>| {
            let condition = |(index, stop): (usize, &Self)| {
                stop.condition(&place.key(key).index(index), knows_tools)
            };
            stops
                .as_ref()
                .map(|stops| stops.iter().enumerate().map(condition).collect::<Result<Vec<_>, _>>())
                .transpose()
        };
        let reply = |repliers: &Repliers| match repliers {
            Repliers::Anyone(stops) => stops.then(StopCondition::reply),
            Repliers::Named(names) => Some(StopCondition::reply().only_from(names.as_slice())),
        };
        let on_tool = |name: &Option<String>, condition: fn(String) -> StopCondition| {
            name.clone().map(if knows_tools { condition } else { StopCondition::text })
        };
        let given = [
            self.text.as_ref().map(StopCondition::text),
            self.marker.as_ref().map(StopCondition::marker),
            self.messages.map(StopCondition::messages),
            self.tokens.map(StopCondition::tokens),
            self.input_tokens.map(StopCondition::input_tokens),
            self.output_tokens.map(StopCondition::output_tokens),
            self.cost.map(StopCondition::cost),
            self.timeout.map(|span| StopCondition::timeout(span.0)),
            self.source.as_ref().map(Names::as_slice).map(StopCondition::source),
            self.reply.as_ref().and_then(reply),
            self.handoff.as_ref().map(StopCondition::handoff),
            on_tool(&self.tool, StopCondition::tool),
            on_tool(&self.call, StopCondition::call),
            each("any", &self.any)?.map(StopCondition::any),
            each("all", &self.all)?.map(StopCondition::all),
        ];
        let mut given = given.into_iter().flatten();
        match (given.next(), given.next()) {
            (Some(condition), None) => Ok(condition.maybe(self.from.as_ref().map(Names::as_slice), StopCondition::only_from)),
            _ => Err(TeamError::new(place.clone(), "a stop table must hold exactly one condition")
                .or_hint(r#"join several as { any = [{ marker = "DONE" }, { messages = 20 }] }, or with `all`"#)),
        }
    }
}
