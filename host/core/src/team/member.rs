//! The description of one member of a team.

use std::{fmt, sync::Arc};

use serde_json::Value;

use super::{Handoff, Subagent, Team, ToolAction};
use crate::{
    model::{Model, View},
    role::{Agent, Tool},
    types::{AfterTools, Content, ToolSpec},
};

/// A named member of a team, with its model and tools. The model takes its turns, unless an
/// [`Agent`] or a [`Team`] is given.
///
/// ```
/// # use folkmoot_core::{builtin::GetState, model::{Model, View}, team::*};
/// fn analyst(model: impl Model + 'static) -> Member {
///     Member::new("Analyst")
///         .with_instructions("Answer from the shared state.")
///         .with_model(model)
///         .with_tool(GetState)
///         .with_view(View::new().last(20))
/// }
/// ```
#[derive(Clone)]
#[must_use]
pub struct Member {
    pub(crate) name: Arc<str>,
    pub(crate) description: String,
    pub(crate) instructions: Content,
    pub(crate) model: Option<Arc<dyn Model>>,
    pub(crate) agent: Option<Arc<dyn Agent>>,
    pub(crate) team: Option<Team>,
    pub(crate) report: Option<Content>,
    /// Its tools and subagents.
    pub(super) tools: Vec<ToolAction>,
    pub(crate) searches_tools: bool,
    pub(super) handoffs: Vec<Handoff>,
    pub(super) approvals: Vec<String>,
    pub(super) notes: Vec<String>,
    pub(crate) view: View,
    pub(crate) after_tools: Option<AfterTools>,
    pub(super) result_format: Option<String>,
    pub(super) output_schema: Option<Value>,
    pub(crate) max_repairs: u32,
    pub(crate) max_consecutive_turns: Option<u32>,
    pub(crate) limits: ToolLimits,
}

/// The bounds on tool use in one turn.
#[derive(Clone)]
pub(crate) struct ToolLimits {
    pub(crate) rounds: Option<u32>,
    pub(crate) failures: u32,
    pub(crate) repeats: u32,
    pub(crate) parallel: usize,
    pub(crate) output: usize,
}

impl Member {
    /// A member with this name, which may be any text.
    pub fn new(name: impl Into<String>) -> Self {
        Self {
            name: name.into().into(),
            description: String::new(),
            instructions: Content::default(),
            model: None,
            agent: None,
            team: None,
            report: None,
            tools: Vec::new(),
            searches_tools: false,
            handoffs: Vec::new(),
            approvals: Vec::new(),
            notes: Vec::new(),
            view: View::new(),
            after_tools: None,
            result_format: None,
            output_schema: None,
            max_repairs: 2,
            max_consecutive_turns: None,
            limits: ToolLimits {
                rounds: None,
                failures: 5,
                repeats: 3,
                parallel: 16,
                output: 128 << 10,
            },
        }
    }

    /// Sets what whoever picks the next speaker is told about it.
    pub fn with_description(mut self, description: impl Into<String>) -> Self {
        self.description = description.into();
        self
    }

    /// Sets its system prompt.
    pub fn with_instructions(mut self, instructions: impl Into<Content>) -> Self {
        self.instructions = instructions.into();
        self
    }

    /// Sets its model.
    pub fn with_model(mut self, model: impl Model + 'static) -> Self {
        self.model = Some(Arc::new(model));
        self
    }

    /// Adds a tool.
    pub fn with_tool(mut self, tool: impl Tool + 'static) -> Self {
        self.tools.push(ToolAction::Tool(Arc::new(tool)));
        self
    }

    /// Adds an agent or a team as a tool.
    pub fn with_subagent(mut self, subagent: Subagent) -> Self {
        self.tools.push(ToolAction::Subagent(subagent));
        self
    }

    /// Shows its model the tool `search_tools` in place of its tools and subagents. Those that a
    /// search finds are offered for the rest of that turn.
    pub fn with_tool_search(mut self) -> Self {
        self.searches_tools = true;
        self
    }

    /// Lets it hand the chat to someone.
    pub fn with_handoff(mut self, handoff: Handoff) -> Self {
        self.handoffs.push(handoff);
        self
    }

    /// Has each call of one of its tools wait for a person's approval.
    pub fn with_approval(mut self, tool: impl Into<String>) -> Self {
        self.approvals.push(tool.into());
        self
    }

    /// Adds a fixed fact to its instructions.
    pub fn with_note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    /// Sets how much of the chat its model sees. The default is all.
    pub fn with_view(mut self, view: View) -> Self {
        self.view = view;
        self
    }

    /// Makes its messages JSON that passes this JSON Schema.
    pub fn with_output_schema(mut self, schema: Value) -> Self {
        self.output_schema = Some(schema);
        self
    }

    /// Lets a team take its turns. That team sees the chat, and all that it says joins it.
    pub fn with_team(mut self, team: Team) -> Self {
        self.team = Some(team);
        self
    }

    /// Keeps its team's discussion private. Its own model writes its message from that and this
    /// prompt.
    pub fn with_report(mut self, prompt: impl Into<Content>) -> Self {
        self.report = Some(prompt.into());
        self
    }

    /// Lets an agent take its turns. The agent may use the member's model and tools.
    pub fn with_agent(mut self, agent: impl Agent + 'static) -> Self {
        self.agent = Some(Arc::new(agent));
        self
    }

    /// After this many turns in a row, someone else must speak.
    pub fn max_consecutive_turns(mut self, turns: u32) -> Self {
        self.max_consecutive_turns = Some(turns);
        self
    }

    /// Sets what follows its last round of tool calls. By default the model is asked as before,
    /// and one more call ends the turn with a note.
    pub fn after_tools(mut self, after: AfterTools) -> Self {
        self.after_tools = Some(after);
        self
    }

    /// Shapes each line of a message of results. It may hold `{result}`, `{tool_name}`,
    /// `{arguments}` and `{is_error}`.
    pub fn result_format(mut self, format: impl Into<String>) -> Self {
        self.result_format = Some(format.into());
        self
    }

    /// How often an answer that fails the output schema is sent back. The default is 2.
    pub fn max_repairs(mut self, repairs: u32) -> Self {
        self.max_repairs = repairs;
        self
    }

    /// How many replies with tool calls may come before an answer. The default is 10, or 1 with
    /// [`after_tools`](Self::after_tools).
    pub fn max_tool_rounds(mut self, rounds: u32) -> Self {
        self.limits.rounds = Some(rounds);
        self
    }

    /// A tool that fails in this many rounds in a row is refused for the rest of the turn. The
    /// default is 5.
    pub fn max_tool_failures(mut self, rounds: u32) -> Self {
        self.limits.failures = rounds;
        self
    }

    /// How many rounds in a row may make the very same call. The default is 3.
    pub fn max_repeated_calls(mut self, rounds: u32) -> Self {
        self.limits.repeats = rounds;
        self
    }

    /// How many calls of one reply run at once. The default is 16.
    pub fn max_parallel_calls(mut self, calls: usize) -> Self {
        self.limits.parallel = calls;
        self
    }

    /// Its model is shown this many bytes of a longer tool result, and gets a tool that reads the
    /// rest. The default is 128 KiB.
    pub fn max_tool_output(mut self, bytes: u64) -> Self {
        self.limits.output = bytes.try_into().unwrap_or(usize::MAX);
        self
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What whoever picks the next speaker is told about it.
    pub fn description(&self) -> &str {
        &self.description
    }

    /// Its system prompt.
    pub fn instructions(&self) -> &str {
        self.instructions.text()
    }

    /// Its tools and subagents.
    pub fn tools(&self) -> impl Iterator<Item = &ToolSpec> {
        self.tools.iter().filter_map(|action| match action {
            ToolAction::Tool(tool) => Some(tool.spec()),
            ToolAction::Subagent(subagent) => Some(&subagent.spec),
            ToolAction::Handoff(_) => None,
        })
    }

    /// Whether a person takes its turns.
    pub fn is_person(&self) -> bool {
        self.agent.as_ref().is_some_and(|agent| agent.is_person())
    }

    /// The team that takes its turns.
    pub fn team(&self) -> Option<&Team> {
        self.team.as_ref()
    }

    /// Its team, if that team speaks in the outer chat rather than through a report.
    pub(crate) fn public_team(&self) -> Option<&Team> {
        if self.report.is_some() { None } else { self.team.as_ref() }
    }

    /// Its tools, without its subagents.
    pub(crate) fn ordinary_tools(&self) -> impl Iterator<Item = &dyn Tool> {
        self.tools.iter().filter_map(|action| {
            if let ToolAction::Tool(tool) = action { Some(&**tool) } else { None }
        })
    }

    pub(super) fn subagents(&self) -> impl Iterator<Item = &Subagent> {
        self.tools.iter().filter_map(|action| {
            if let ToolAction::Subagent(subagent) = action { Some(subagent) } else { None }
        })
    }

    pub(super) fn inner_teams(&self) -> impl Iterator<Item = &Team> {
        self.team.iter().chain(self.subagents().map(|subagent| &subagent.team))
    }

    pub(crate) fn needs_approval(&self, tool: &str) -> bool {
        self.approvals.iter().any(|name| name == tool)
    }

    pub(crate) fn tool_rounds(&self) -> u32 {
        self.limits.rounds.unwrap_or(if self.after_tools.is_some() { 1 } else { 10 })
    }
}

impl fmt::Debug for Member {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let tools: Vec<_> = self.tools().map(ToolSpec::name).collect();
        formatter
            .debug_struct("Member")
            .field("name", &self.name)
            .field("model", &self.model.as_ref().map(|model| model.name()))
            .field("tools", &tools)
            .field("team", &self.team)
            .finish_non_exhaustive()
    }
}
