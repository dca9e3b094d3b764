//! An assistant's handoffs.

use serde_json::{Value, json};

use crate::{
    json::{Node, Result},
    team::Team,
};

/// An export spells out the name and the texts that AutoGen made up. Here they are left to ours.
pub(crate) fn translate(node: &Node, team: &Team) -> Result<Value> {
    let (target, [tool, description, message]) = if node.value.is_string() {
        (node.clone(), [None; 3])
    } else {
        let mut handoff = node.object()?;
        let texts = [handoff.text("name")?, handoff.text("description")?, handoff.text("message")?];
        (handoff.need("target")?, texts)
    };
    let (to, target) = (team.receiver(&target)?, target.text()?);
    // Instructions may name the tool, so it keeps its name even if the receiver does not.
    let tool = Some(tool.map_or_else(|| usual_tool(target), Into::into));
    let tool = tool.filter(|name| *name != usual_tool(to));
    let description = description.filter(|text| *text != format!("Handoff to {target}."));
    let usual_start = format!("Transferred to {target}, adopting the role of {target} ");
    let message = message.filter(|text| !text.starts_with(&usual_start));
    Ok(match (tool, description, message) {
        (None, None, None) => to.into(),
        (tool, ..) => {
            json!({ "to": to, "tool": tool, "description": description, "message": message })
        }
    })
}

fn usual_tool(receiver: &str) -> String {
    format!("transfer_to_{}", receiver.to_lowercase())
}
