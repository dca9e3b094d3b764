//! `AssistantAgent` and `UserProxyAgent`.

use crate::{
    context::{self, ContextTable, SourceFilter},
    folder::Folder,
    handoff,
    json::{Node, Object, Result},
    model, part,
    team_file::{AgentTable, TeamFile},
    tools::{self, TranslateSubagent},
};

/// Completes the table of an `AssistantAgent`, which has its name and description already.
pub(crate) fn assistant(
    mut agent: AgentTable,
    mut config: Object,
    filter: Option<&[SourceFilter]>,
    team: &mut TeamFile,
    folder: &mut Folder,
    translate_subagent: TranslateSubagent,
) -> Result<AgentTable> {
    config.skip(&["metadata"]);
    agent.head.set("instructions", config.text("system_message")?);
    set_model(&mut agent, &mut config, folder)?;
    agent.tools = tools::translate(&mut config, team, folder, translate_subagent)?;
    set_tool_options(&mut agent, &mut config)?;
    set_handoffs(&mut agent, &mut config, team)?;

    let mut notes = Vec::new();
    let mut context = ContextTable::read(&mut config, Some(&mut notes))?;
    if let Some(filter) = filter {
        context.set_filter(filter);
    }
    agent.tail.set("context", context.into_value());
    for memory in config.items("memory")? {
        notes.extend(context::read_memory(&memory)?);
    }
    if !notes.is_empty() {
        agent.tail.set("notes", notes);
    }
    if let Some(factory) = config.get("structured_message_factory") {
        agent.tail.set_from(&factory.place, "output_schema", output_schema(&factory, folder)?);
    }
    Ok(agent)
}

/// Completes the table of a `UserProxyAgent`.
pub(crate) fn user_proxy(mut agent: AgentTable, mut config: Object) -> AgentTable {
    config.skip(&["input_func"]);
    config.node.remark(
        "an export never holds `input_func`, so a person takes this agent's turns",
        "if a program answered, give the agent a `plugin` instead of its `kind`",
    );
    agent.head.set("kind", "human");
    agent
}

/// Completes the table of an agent whose turns a running program takes.
pub(crate) fn program(
    mut agent: AgentTable,
    mut config: Object,
    team: &TeamFile,
) -> Result<AgentTable> {
    agent.head.set("plugin", part::name(&mut config)?);
    set_handoffs(&mut agent, &mut config, team)?;
    Ok(agent)
}

pub(crate) fn set_model(
    agent: &mut AgentTable,
    config: &mut Object,
    folder: &mut Folder,
) -> Result<()> {
    let stream = config.flag("model_client_stream")?;
    let model = folder.add_model(&config.require("model_client")?, stream)?;
    if model != model::DEFAULT {
        agent.head.set("model", model);
    }
    Ok(())
}

fn set_handoffs(agent: &mut AgentTable, config: &mut Object, team: &TeamFile) -> Result<()> {
    let mut handoffs = Vec::new();
    for node in config.items("handoffs")? {
        handoffs.push(handoff::translate(&node, &team.participants)?);
    }
    if !handoffs.is_empty() {
        agent.tail.set("handoffs", handoffs);
    }
    Ok(())
}

fn set_tool_options(agent: &mut AgentTable, config: &mut Object) -> Result<()> {
    // These keys are read even if there are no tools, or else they would be reported as unknown.
    let reflects = config.flag("reflect_on_tool_use")?;
    let rounds = config.count("max_tool_iterations")?;
    let format = config.get("tool_call_summary_format").map(|node| node.text()).transpose()?;
    if agent.tools.is_empty() {
        return Ok(());
    }
    agent.tail.set("after_tools", if reflects { "reflect" } else { "result" });
    if rounds != Some(1) {
        agent.tail.set("max_tool_rounds", rounds);
    }
    if !reflects && format != Some("{result}") {
        agent.tail.set("result_format", format);
    }
    Ok(())
}

/// Returns the path of the schema's file.
fn output_schema(node: &Node, folder: &mut Folder) -> Result<String> {
    let (class, mut config) = node.component()?;
    if class != "StructuredMessageFactory" {
        return Err(node.unsupported("message factory", "use StructuredMessageFactory"));
    }
    if let Some(format) = config.non_empty("format_string") {
        format.warn(
            "the message is the JSON itself, and is not formatted",
            "have stop conditions and edges look for text that the JSON holds",
        );
    }
    let name = config.text("content_model_name")?.unwrap_or_default();
    Ok(folder.add_schema(name, &config.require("json_schema")?))
}
