//! Termination conditions.

use serde_json::{Value, json};

use crate::{
    executor,
    json::{Node, Object, Result},
    participants::Participants,
    writer::duration_text,
};

/// Returns `None` for a condition that can never hold in Folkmoot.
pub(crate) fn translate(node: &Node, participants: &Participants) -> Result<Option<Value>> {
    let (class, mut config) = node.component()?;
    Ok(match class {
        "OrTerminationCondition" => {
            combine("any", operands(&mut config, participants)?.into_iter().flatten())
        }
        "AndTerminationCondition" => {
            let conditions: Option<Vec<_>> =
                operands(&mut config, participants)?.into_iter().collect();
            conditions.and_then(|conditions| combine("all", conditions))
        }
        "MaxMessageTermination" => {
            if config.flag("include_agent_event")? {
                node.warn(
                    "only messages are counted, and not tool calls or other events",
                    "lower `max_messages` if need be",
                );
            }
            Some(json!({ "messages": config.require("max_messages")?.count()? }))
        }
        "TextMentionTermination" => text_mention(&mut config, participants)?,
        "TokenUsageTermination" => token_usage(&mut config)?,
        "TimeoutTermination" => {
            Some(json!({ "timeout": duration_text(config.require("timeout_seconds")?.seconds()?) }))
        }
        "HandoffTermination" => {
            Some(json!({ "handoff": participants.handoff_target(&config.require("target")?)? }))
        }
        "SourceMatchTermination" => {
            let sources = config.require("sources")?.items()?;
            speakers(&sources, participants)?.map(|names| json!({ "source": names }))
        }
        "TextMessageTermination" => match config.get("source") {
            Some(source) => speakers(&[source], participants)?.map(|name| json!({ "reply": name })),
            // AutoGen counts the task too, and so stops before anyone has spoken.
            None => Some(json!({ "reply": true })),
        },
        // AutoGen looks only at the name of a result, and not at whether it is an error.
        "FunctionCallTermination" => match config.require("function_name")?.text()? {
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

fn operands(config: &mut Object, participants: &Participants) -> Result<Vec<Option<Value>>> {
    config
        .require("conditions")?
        .items()?
        .iter()
        .map(|node| translate(node, participants))
        .collect()
}

/// Combines conditions under `any` or `all`. Python's `a | b | c` nests in pairs, so this flattens.
fn combine(key: &str, conditions: impl IntoIterator<Item = Value>) -> Option<Value> {
    let flatten = |mut condition: Value| match condition.get_mut(key) {
        Some(Value::Array(inner)) => std::mem::take(inner),
        _ => vec![condition],
    };
    let mut conditions: Vec<_> = conditions.into_iter().flat_map(flatten).collect();
    if conditions.len() > 1 { Some(json!({ key: conditions })) } else { conditions.pop() }
}

fn text_mention(config: &mut Object, participants: &Participants) -> Result<Option<Value>> {
    let text = config.require("text")?.text()?;
    let Some(sources) = config.get("sources") else {
        config.node.remark(
            "an export never holds the `sources` of a text condition, so any agent's message counts",
            r#"if it had some, put from = ["NAME"] beside `text`"#,
        );
        return Ok(Some(json!({ "text": text })));
    };
    Ok(speakers(&sources.items()?, participants)?.map(|from| json!({ "text": text, "from": from })))
}

fn token_usage(config: &mut Object) -> Result<Option<Value>> {
    let mut limits = Vec::new();
    for (autogen_key, key) in [
        ("max_total_token", "tokens"),
        ("max_prompt_token", "input_tokens"),
        ("max_completion_token", "output_tokens"),
    ] {
        if let Some(limit) = config.count(autogen_key)? {
            limits.push(json!({ key: limit }));
        }
    }
    if limits.is_empty() {
        return Err(config.node.error("it sets no limit"));
    }
    Ok(combine("any", limits))
}

/// Returns one name or a list of names. AutoGen lets a condition name someone who is not in the team,
/// and a team file does not, so such names are left out.
fn speakers(sources: &[Node], participants: &Participants) -> Result<Option<Value>> {
    let mut names = Vec::new();
    for source in sources {
        match participants.agent_name(source.text()?) {
            name if participants.speakers.contains(name) => names.push(name),
            name => source.warn(
                format!("`{name}` is no agent of this team, so it is left out of the condition"),
                "name an agent; conditions never look at the task",
            ),
        }
    }
    Ok(if names.len() > 1 { Some(names.into()) } else { names.pop().map(Into::into) })
}
