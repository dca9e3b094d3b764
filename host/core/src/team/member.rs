//! One place in a team.

use std::sync::Arc;

use crate::{Agent, Content, Model, Tool, ToolSpec};

/// A named member of a team, with its model and tools. The model takes its turns, unless an
/// [`Agent`] is given.
#[derive(Clone)]
#[must_use]
pub struct Member {
    pub(crate) name: Arc<str>,
    pub(crate) description: String,
    pub(crate) instructions: Content,
    pub(crate) model: Option<Arc<dyn Model>>,
    pub(crate) agent: Option<Arc<dyn Agent>>,
    pub(crate) tools: Vec<Arc<dyn Tool>>,
    pub(crate) max_consecutive_turns: Option<u32>,
    pub(crate) limits: ToolLimits,
}

/// The bounds on tool use in one turn.
#[derive(Clone)]
pub(crate) struct ToolLimits {
    pub(crate) rounds: u32,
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
            tools: Vec::new(),
            max_consecutive_turns: None,
            limits: ToolLimits {
                rounds: 10,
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
        self.tools.push(Arc::new(tool));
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

    /// How many replies with tool calls may come before an answer. The default is 10.
    pub fn max_tool_rounds(mut self, rounds: u32) -> Self {
        self.limits.rounds = rounds;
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

    /// A longer tool result is cut to this many bytes, with a mark. The default is 128 KiB.
    pub fn max_tool_output(mut self, bytes: usize) -> Self {
        self.limits.output = bytes;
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

    /// Its tools.
    pub fn tools(&self) -> impl Iterator<Item = &ToolSpec> {
        self.tools.iter().map(|tool| tool.spec())
    }
}
