//! The file of replies that the `scripted` provider reads.

use std::path::Path;

use folkmoot_core::types::ConfigPath;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::{
    document::Document,
    values::{Maybe as _, Span},
};
use crate::{FileError, ModelReply, Scripted, TeamError, files::Files};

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

pub(super) fn read(path: &Path) -> Result<Scripted, FileError> {
    let text = Files::Disk.text(path)?;
    let script: Script = Document::new(path, &text)?.parse()?;
    let mut model = script.selector.into_iter().fold(Scripted::new(), Scripted::selects);
    for Reply { agent, text, calls } in script.replies {
        let call = |reply: ModelReply, call: Call| reply.call(call.name, call.arguments.into());
        model = model.replies(agent, calls.into_iter().fold(ModelReply::new(text), call));
    }
    Ok(model.maybe(script.pace.map(|span| span.0), Scripted::pace))
}

/// Refuses a reply for anyone but these agents, who are known only once the whole team is read.
pub(super) fn check(path: &Path, agents: &[&str]) -> Result<(), FileError> {
    let text = Files::Disk.text(path)?;
    let document = Document::new(path, &text)?;
    let mut replies = document.parse::<Script>()?.replies.into_iter().enumerate();
    replies.find(|(_, reply)| !agents.contains(&&*reply.agent)).map_or(Ok(()), |(index, reply)| {
        let place = ConfigPath::top("replies").index(index).key("agent");
        Err(document.problem(&TeamError::unknown(
            place,
            "agent",
            &reply.agent,
            agents.iter().copied(),
        )))
    })
}
