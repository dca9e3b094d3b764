//! The file of replies that the `scripted` provider reads.

use std::path::Path;

use folkmoot_core::Place;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::{
    document::{Document, read_text},
    values::{Maybe as _, Span},
};
use crate::{Mistake, ModelReply, Problem, Scripted};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Script {
    pace: Option<Span>,
    #[serde(default)]
    selector: Vec<String>,
    #[serde(default)]
    replies: Vec<Reply>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a [[replies]] table")]
struct Reply {
    agent: String,
    #[serde(default)]
    text: String,
    #[serde(default)]
    calls: Vec<Call>,
}

#[derive(Deserialize)]
#[serde(
    deny_unknown_fields,
    expecting = r#"a table such as { name = "add", arguments = { a = 1 } }"#
)]
struct Call {
    name: String,
    #[serde(default)]
    arguments: Map<String, Value>,
}

pub(super) fn read(path: &Path, agents: &[&str]) -> Result<Scripted, Problem> {
    let text = read_text(path)?;
    let document = Document::new(path, &text)?;
    let script: Script = document.parse()?;
    let mut model = script.selector.into_iter().fold(Scripted::new(), Scripted::selects);
    for (index, Reply { agent, text, calls }) in script.replies.into_iter().enumerate() {
        if !agents.contains(&agent.as_str()) {
            let place = Place::top("replies").index(index).key("agent");
            return Err(document.problem(&Mistake::unknown(
                place,
                "agent",
                &agent,
                agents.iter().copied(),
            )));
        }
        let call = |reply: ModelReply, call: Call| reply.call(call.name, call.arguments.into());
        model = model.replies(agent, calls.into_iter().fold(ModelReply::new(text), call));
    }
    Ok(model.maybe(script.pace.map(|span| span.0), Scripted::pace))
}
