//! The file of replies that the `scripted` provider reads.

use std::path::Path;

use folkmoot_core::types::{ConfigPath, ModelReply, TeamError};
use folkmoot_models::Scripted;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::{
    document::Document,
    values::{Maybe as _, TimeSpan},
};
use crate::{error::FileError, files::Files};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Script {
    pace: Option<TimeSpan>,
    /// The replies to the built-in model selector.
    #[serde(default)]
    selector: Vec<String>,
    #[serde(default)]
    replies: Vec<ReplyTable>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a [[replies]] table")]
struct ReplyTable {
    /// The name of an agent, or of a selector plugin that asks a model.
    agent: String,
    #[serde(default)]
    text: String,
    #[serde(default)]
    calls: Vec<CallTable>,
}

#[derive(Deserialize)]
#[serde(
    deny_unknown_fields,
    expecting = r#"a table such as { name = "add", arguments = { a = 1 } }"#
)]
struct CallTable {
    name: String,
    #[serde(default)]
    arguments: Map<String, Value>,
}

pub(super) fn read(path: &Path) -> Result<Scripted, FileError> {
    let text = Files::Disk.text(path)?;
    let script: Script = Document::new(path, &text)?.parse()?;
    let mut model = script.selector.into_iter().fold(Scripted::new(), Scripted::selects);
    for ReplyTable { agent, text, calls } in script.replies {
        let mut reply = ModelReply::new(text);
        for call in calls {
            reply = reply.call(call.name, call.arguments.into());
        }
        model = model.replies(agent, reply);
    }
    Ok(model.maybe(script.pace.map(TimeSpan::duration), Scripted::pace))
}

/// Refuses a reply for anyone but these requesters. This is separate from [`read`] because they are
/// known only after the whole team has been read.
pub(super) fn check(path: &Path, requesters: &[&str]) -> Result<(), FileError> {
    let text = Files::Disk.text(path)?;
    let document = Document::new(path, &text)?;
    let script: Script = document.parse()?;
    for (index, ReplyTable { agent, .. }) in script.replies.iter().enumerate() {
        if !requesters.contains(&agent.as_str()) {
            let named_at = ConfigPath::top("replies").index(index).key("agent");
            let error = TeamError::unknown(named_at, "agent", agent, requesters.iter().copied());
            return Err(document.locate(&error));
        }
    }
    Ok(())
}
