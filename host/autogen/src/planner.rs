//! The settings of a `MagenticOneGroupChat`, as a `[planner]` table.

use serde_json::Value;

use crate::{
    folder::Folder,
    json::{Object, Result},
    model,
    writer::Table,
};

/// The source of the lead's messages in AutoGen.
const LEAD: &str = "MagenticOneOrchestrator";
/// How often AutoGen asks for a usable progress ledger.
const ATTEMPTS: u32 = 10;
/// Stands for no limit, as the default limit on turns does in other teams.
const STEPS_IF_UNLIMITED: u32 = 100;

pub(crate) fn translate(config: &mut Object, folder: &mut Folder) -> Result<Table> {
    let mut table = Table::new(&config.node.place);
    table.set("name", LEAD);
    let model = folder.add_model(&config.require("model_client")?, false)?;
    if model != model::DEFAULT {
        table.set("model", model);
    }
    // AutoGen takes one step more than its `max_turns`.
    let steps = config.count("max_turns")?.map(|turns| turns.saturating_add(1));
    table.set("max_steps", steps.unwrap_or(STEPS_IF_UNLIMITED));
    table.set("max_stalls", config.count("max_stalls")?);
    table.set("max_attempts", ATTEMPTS);
    if let Some(node) = config.non_empty("final_answer_prompt") {
        let prompt = node.text()?;
        if !is_default_prompt(prompt) {
            table.set_from(&node.place, "answer_prompt", prompt);
        }
    }
    Ok(table)
}

/// An export always holds a prompt. AutoGen fills in `{task}` only in its default one, and sends
/// any other as it is.
fn is_default_prompt(prompt: &str) -> bool {
    const LENGTH: usize = 310;
    prompt.len() == LENGTH && prompt.contains("{task}") && prompt.ends_with("to the user.\n")
}

/// Raises each `messages` condition by one, since here it counts the task and in this team of
/// AutoGen's it does not.
pub(crate) fn count_task(stop: &mut Value) {
    let Some(condition) = stop.as_object_mut() else { return };
    for (key, value) in condition {
        if key == "messages" {
            let limit = value.as_u64().map(|limit| (limit + 1).min(u32::MAX.into()));
            *value = limit.into();
        } else if let Value::Array(operands) = value {
            operands.iter_mut().for_each(count_task);
        }
    }
}
