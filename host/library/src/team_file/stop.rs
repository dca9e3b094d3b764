//! The `stop` key.

use folkmoot_core::Place;
use serde::Deserialize;

use super::values::{Maybe as _, Names, Span};
use crate::{Mistake, StopCondition};

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = r#"a table such as { marker = "APPROVED" }"#)]
pub(super) struct Stop {
    text: Option<String>,
    marker: Option<String>,
    from: Option<Names>,
    messages: Option<u32>,
    tokens: Option<u64>,
    timeout: Option<Span>,
    source: Option<Names>,
    tool: Option<String>,
    any: Option<Vec<Stop>>,
    all: Option<Vec<Stop>>,
}

impl Stop {
    pub(super) fn condition(self, place: &Place) -> Result<StopCondition, Mistake> {
        let each = |key, stops: Option<Vec<Self>>| {
            let condition =
                |(index, stop): (usize, Self)| stop.condition(&place.key(key).index(index));
            stops
                .map(|stops| {
                    stops.into_iter().enumerate().map(condition).collect::<Result<Vec<_>, _>>()
                })
                .transpose()
        };
        let given = [
            self.text.map(StopCondition::text),
            self.marker.map(StopCondition::marker),
            self.messages.map(StopCondition::messages),
            self.tokens.map(StopCondition::tokens),
            self.timeout.map(|span| StopCondition::timeout(span.0)),
            self.source.map(|names| StopCondition::source(names.into_vec())),
            self.tool.map(StopCondition::tool),
            each("any", self.any)?.map(StopCondition::any),
            each("all", self.all)?.map(StopCondition::all),
        ];
        let mut given = given.into_iter().flatten();
        match (given.next(), given.next()) {
            (Some(condition), None) => Ok(condition.maybe(self.from.map(Names::into_vec), StopCondition::only_from)),
            _ => Err(Mistake::new(place.clone(), "a stop table must hold exactly one condition")
                .or_hint(r#"join several as { any = [{ marker = "DONE" }, { messages = 20 }] }, or with `all`"#)),
        }
    }
}
