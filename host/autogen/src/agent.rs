//! Agents, and teams that take an agent's place.

use serde_json::Value;

use crate::{
    context::{self, Heard, View},
    executor,
    folder::Folder,
    function::Functions,
    handoff,
    json::{Node, Object, Result},
    model,
    team::{self, Team},
    tools,
    writer::Table,
};

const REPORT_INSTRUCTIONS: &str = "Your team has worked on a request. Its discussion follows.";
const REPORT_PROMPT: &str = "Answer the request. Whoever reads this has not seen the discussion.";

/// One `[[agents]]` or `[[subagents]]` table.
pub(crate) struct Agent {
    pub(crate) name: String,
    /// The keys that come before `tools`.
    pub(crate) head: Table,
    /// A function is among them as `FILE/NAME`.
    tools: Vec<String>,
    /// The keys that come after.
    tail: Table,
}

impl Agent {
    pub(crate) fn new(node: &Node, name: &str, description: Option<&str>) -> Self {
        let mut head = Table::new(&node.place);
        head.set("name", name);
        head.set("description", description.filter(|text| !text.is_empty()));
        Self { name: name.into(), head, tools: Vec::new(), tail: Table::new(&node.place) }
    }

    /// With `functions`, a function whose name no other has goes by that name alone.
    pub(crate) fn table(mut self, functions: Option<&Functions>) -> Table {
        let tools =
            self.tools.iter().map(|tool| functions.map_or(&**tool, |all| all.shorten(tool)));
        self.head.set("tools", (!self.tools.is_empty()).then(|| tools.collect::<Value>()));
        self.head.append(self.tail);
        self.head
    }

    /// Gives the agent the file of a team, and gives back those who speak in it.
    pub(crate) fn nest(&mut self, team: &Node, folder: &mut Folder) -> Result<Vec<String>> {
        let team = Team::translate(team, &self.name, folder)?;
        let speakers = team.speakers.iter().cloned().collect();
        self.head.set("team", folder.add_team(&self.name, team));
        Ok(speakers)
    }

    fn use_model(&mut self, config: &mut Object, folder: &mut Folder) -> Result<()> {
        let stream = config.flag("model_client_stream")?;
        let model = folder.add_model(&config.need("model_client")?, stream)?;
        self.head.set("model", Some(model).filter(|name| name != model::DEFAULT));
        Ok(())
    }
}

pub(crate) fn translate(node: &Node, team: &mut Team, folder: &mut Folder) -> Result<Agent> {
    if team::is_team(node) {
        let description = node.value["config"]["description"].as_str();
        let mut agent = Agent::new(node, team.agent_name(team::name_of(node)), description);
        team.speakers.extend(agent.nest(node, folder)?);
        return Ok(agent);
    }
    let (class, mut config) = node.component()?;
    if class != "MessageFilterAgent" {
        return single(node, class, config, None, team, folder);
    }
    let name = config.need("name")?.text()?;
    let filter = context::read_filter(&config.need("filter")?, team)?;
    let wrapped = config.need("wrapped_agent")?;
    let (class, config) = wrapped.component()?;
    single(&wrapped, class, config, Some((name, &filter)), team, folder)
}

/// `wrapper` is the name and the filter of a `MessageFilterAgent` around it.
fn single(
    node: &Node,
    class: &str,
    mut config: Object,
    wrapper: Option<(&str, &[Heard])>,
    team: &mut Team,
    folder: &mut Folder,
) -> Result<Agent> {
    let (outer_name, filter) = wrapper.unzip();
    let mut begin = || {
        let own_name = config.need("name")?.text()?;
        let name = outer_name.unwrap_or(own_name);
        if name != own_name {
            node.warn(
                format!("its messages come from `{name}`, its filter's name, and not `{own_name}`"),
                "give the two one name",
            );
        }
        Ok(Agent::new(node, team.agent_name(name), config.text("description")?))
    };
    match class {
        "AssistantAgent" => assistant(begin()?, config, filter, team, folder),
        "CodeExecutorAgent" => executor::agent(begin()?, config, filter, team, folder),
        "UserProxyAgent" | "SocietyOfMindAgent" => {
            let agent = begin()?;
            if filter.is_some() {
                node.warn("its message filter has no effect", "filter the assistants instead");
            }
            match class {
                "UserProxyAgent" => Ok(person(agent, config)),
                _ => society(agent, config, folder),
            }
        }
        "MessageFilterAgent" => Err(node.unsupported("filtered agent", "join the filters into one")),
        _ => Err(node.unsupported(
            "agent",
            "use an AssistantAgent with tools, or remove it, import the team, and add an agent with a `plugin`",
        )),
    }
}

fn assistant(
    mut agent: Agent,
    mut config: Object,
    filter: Option<&[Heard]>,
    team: &mut Team,
    folder: &mut Folder,
) -> Result<Agent> {
    config.skip(&["metadata"]);
    agent.head.set("instructions", config.text("system_message")?);
    agent.use_model(&mut config, folder)?;
    agent.tools = tools::translate(&mut config, team, folder)?;

    let reflects = config.flag("reflect_on_tool_use")?;
    let rounds = config.count("max_tool_iterations")?;
    let format = config.get("tool_call_summary_format").map(|node| node.text()).transpose()?;
    if !agent.tools.is_empty() {
        agent.tail.set("after_tools", if reflects { "reflect" } else { "result" });
        agent.tail.set("max_tool_rounds", rounds.filter(|rounds| *rounds != 1));
        agent.tail.set("result_format", format.filter(|format| !reflects && *format != "{result}"));
    }
    let handoffs = config.items("handoffs")?;
    let handoffs =
        handoffs.iter().map(|node| handoff::translate(node, team)).collect::<Result<Vec<_>>>()?;
    agent.tail.set("handoffs", Some(handoffs).filter(|handoffs| !handoffs.is_empty()));

    let mut notes = Vec::new();
    let mut view = View::read(&mut config, Some(&mut notes))?;
    filter.inspect(|filter| view.filter(filter));
    agent.tail.set("context", view.into_value());
    for memory in config.items("memory")? {
        notes.extend(context::read_memory(&memory)?);
    }
    agent.tail.set("notes", Some(notes).filter(|notes| !notes.is_empty()));
    if let Some(factory) = config.get("structured_message_factory") {
        agent.tail.set_from(&factory.place, "output_schema", output_schema(&factory, folder)?);
    }
    Ok(agent)
}

fn output_schema(node: &Node, folder: &mut Folder) -> Result<String> {
    let (class, mut config) = node.component()?;
    if class != "StructuredMessageFactory" {
        return Err(node.unsupported("message factory", "use StructuredMessageFactory"));
    }
    if let Some(format) = config.filled("format_string") {
        format.warn(
            "the message is the JSON itself, and is not formatted",
            "have stop conditions and edges look for text that the JSON holds",
        );
    }
    let name = config.text("content_model_name")?.unwrap_or_default();
    Ok(folder.add_schema(name, &config.need("json_schema")?))
}

fn person(mut agent: Agent, mut config: Object) -> Agent {
    config.skip(&["input_func"]);
    config.node.remark(
        "an export never holds `input_func`, so a person takes this agent's turns",
        "if a program answered, give the agent a `plugin` instead of its `kind`",
    );
    agent.head.set("kind", "human");
    agent
}

fn society(mut agent: Agent, mut config: Object, folder: &mut Folder) -> Result<Agent> {
    agent.head.set("instructions", config.text("instruction")?.unwrap_or(REPORT_INSTRUCTIONS));
    agent.use_model(&mut config, folder)?;
    agent.nest(&config.need("team")?, folder)?;
    agent.head.set("report", config.text("response_prompt")?.unwrap_or(REPORT_PROMPT));
    if View::read(&mut config, None)?.into_value().is_some() {
        config.need("model_context")?.warn(
            "its `model_context` has no effect",
            "in the inner team's file, give its agents a `context`",
        );
    }
    Ok(agent)
}
