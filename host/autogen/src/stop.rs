//! Termination conditions.

use serde_json::{Value, json};

use crate::{
    executor,
    json::{Node, Object, Result},
    team::Team,
    writer::span,
};

/// `None` is a condition that can never hold here.
pub(crate) fn translate(node: &Node, team: &Team) -> Result<Option<Value>> {
    let (class, mut config) = node.component()?;
    Ok(match class {
        "OrTerminationCondition" => joined("any", each(&mut config, team)?.into_iter().flatten()),
        "AndTerminationCondition" => {
            let conditions: Option<Vec<_>> = each(&mut config, team)?.into_iter().collect();
            conditions.and_then(|conditions| joined("all", conditions))
        }
        "MaxMessageTermination" => {
            if config.flag("include_agent_event")? {
                node.warn(
                    "only messages are counted, and not tool calls or other events",
                    "lower `max_messages` if need be",
                );
            }
            Some(json!({ "messages": config.need("max_messages")?.count()? }))
        }
        "TextMentionTermination" => text(&mut config, team)?,
        "TokenUsageTermination" => tokens(&mut config)?,
        "TimeoutTermination" => {
            Some(json!({ "timeout": span(config.need("timeout_seconds")?.seconds()?) }))
        }
        "HandoffTermination" => Some(json!({ "handoff": team.receiver(&config.need("target")?)? })),
        "SourceMatchTermination" => {
            let sources = config.need("sources")?.items()?;
            speakers(&sources, team)?.map(|names| json!({ "source": names }))
        }
        "TextMessageTermination" => match config.get("source") {
            Some(source) => speakers(&[source], team)?.map(|name| json!({ "reply": name })),
            // AutoGen counts the task too, and so stops before anyone has spoken.
            None => Some(json!({ "reply": true })),
        },
        // AutoGen looks only at the name of a result, and not at whether it is an error.
        "FunctionCallTermination" => match config.need("function_name")?.text()? {
            executor::AUTOGEN_TOOL => Some(json!({ "call": executor::TOOL })),
            name => Some(json!({ "call": name })),
        },
        "StopMessageTermination" => {
            node.remark(
                "StopMessageTermination is left out, since only an agent class of your own sends a StopMessage",
                r#"stop = { marker = "DONE" } lets an agent end the chat"#,
            );
            None
        }
        "ExternalTermination" => {
            node.warn(
                "ExternalTermination is left out, since nothing can set it",
                "Ctrl-C ends a run, and in a program so does RunHandle::cancel",
            );
            None
        }
        _ => return Err(node.unsupported("condition", "use those of autogen_agentchat.conditions")),
    })
}

fn each(config: &mut Object, team: &Team) -> Result<Vec<Option<Value>>> {
    config.need("conditions")?.items()?.iter().map(|node| translate(node, team)).collect()
}

/// Python's `a | b | c` nests in pairs, which is flattened.
fn joined(key: &str, conditions: impl IntoIterator<Item = Value>) -> Option<Value> {
    let flatten = |mut condition: Value| match condition.get_mut(key) {
        Some(Value::Array(inner)) => std::mem::take(inner),
        _ => vec![condition],
    };
    let mut conditions: Vec<_> = conditions.into_iter().flat_map(flatten).collect();
    if conditions.len() > 1 { Some(json!({ key: conditions })) } else { conditions.pop() }
}

fn text(config: &mut Object, team: &Team) -> Result<Option<Value>> {
    let text = config.need("text")?.text()?;
    let Some(sources) = config.get("sources") else {
        config.node.remark(
            "an export never holds the `sources` of a text condition, so any agent's message counts",
            r#"if it had some, put from = ["NAME"] beside `text`"#,
        );
        return Ok(Some(json!({ "text": text })));
    };
    Ok(speakers(&sources.items()?, team)?.map(|from| json!({ "text": text, "from": from })))
}

fn tokens(config: &mut Object) -> Result<Option<Value>> {
    let mut limits = Vec::new();
    for (theirs, ours) in [
        ("max_total_token", "tokens"),
        ("max_prompt_token", "input_tokens"),
        ("max_completion_token", "output_tokens"),
    ] {
        limits.extend(config.count(theirs)?.map(|limit| json!({ ours: limit })));
    }
    joined("any", limits).map(Some).ok_or_else(|| config.node.fault("it sets no limit"))
}

/// One name or a list. AutoGen lets a condition name someone who is not there, and a team file
/// does not.
fn speakers(sources: &[Node], team: &Team) -> Result<Option<Value>> {
    let mut names = Vec::new();
    for source in sources {
        match team.agent_name(source.text()?) {
            name if team.speakers.contains(name) => names.push(name),
            name => source.warn(
                format!("`{name}` is no agent of this team, so it is left out of the condition"),
                "name an agent; conditions never look at the task",
            ),
        }
    }
    Ok(if names.len() > 1 { Some(names.into()) } else { names.pop().map(Into::into) })
}
