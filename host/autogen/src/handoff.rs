//! An assistant's handoffs.

use serde_json::{Value, json};

use crate::{
    json::{Node, Result},
    participants::Participants,
};

struct Handoff<'a> {
    target: Node<'a>,
    tool: Option<&'a str>,
    description: Option<&'a str>,
    message: Option<&'a str>,
}

/// An export includes the default name and texts that AutoGen generated. Those are left out, so that
/// Folkmoot's own defaults apply.
pub(crate) fn translate(node: &Node, participants: &Participants) -> Result<Value> {
    let handoff = read(node)?;
    let to = participants.handoff_target(&handoff.target)?;
    let target = handoff.target.text()?;

    // Instructions may name the tool, so it keeps its name even if the target is renamed.
    let tool = match handoff.tool {
        Some(name) => name.to_owned(),
        None => default_tool_name(target),
    };
    let tool = if tool == default_tool_name(to) { None } else { Some(tool) };
    let description = handoff.description.filter(|text| *text != format!("Handoff to {target}."));
    let default_start = format!("Transferred to {target}, adopting the role of {target} ");
    let message = handoff.message.filter(|text| !text.starts_with(&default_start));
    if tool.is_none() && description.is_none() && message.is_none() {
        return Ok(to.into());
    }
    Ok(json!({ "to": to, "tool": tool, "description": description, "message": message }))
}

/// A handoff is either its target's name or an object.
fn read<'a>(node: &Node<'a>) -> Result<Handoff<'a>> {
    if node.value.is_string() {
        return Ok(Handoff { target: node.clone(), tool: None, description: None, message: None });
    }
    let mut fields = node.object()?;
    Ok(Handoff {
        tool: fields.text("name")?,
        description: fields.text("description")?,
        message: fields.text("message")?,
        target: fields.require("target")?,
    })
}

fn default_tool_name(target: &str) -> String {
    format!("transfer_to_{}", target.to_lowercase())
}
