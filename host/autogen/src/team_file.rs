//! The tables of one team file, while the translation fills them in.

use std::{
    collections::{BTreeMap, HashMap},
    time::Duration,
};

use serde_json::Value;

use crate::{
    function::Functions,
    json::{Node, Result},
    mcp::Servers,
    model::Models,
    participants::Participants,
    writer::{Table, Writer, duration_text},
};

/// The default time limit for code, in AutoGen and here.
pub(crate) const DEFAULT_CODE_TIMEOUT: Duration = Duration::from_secs(60);

pub(crate) struct TeamFile {
    /// The keys at the top of the file, before any table.
    pub(crate) top: Table,
    pub(crate) selector: Option<Table>,
    pub(crate) graph: Option<Table>,
    pub(crate) planner: Option<Table>,
    pub(crate) agents: Vec<AgentTable>,
    subagents: Vec<AgentTable>,
    /// Each subagent's JSON, by its name.
    subagent_configs: HashMap<String, Value>,
    pub(crate) servers: Servers,
    /// By the plugin's name.
    pub(crate) plugin_settings: BTreeMap<String, Table>,
    /// The longest time limit among the team's executors.
    pub(crate) code_timeout: Option<Duration>,
    pub(crate) participants: Participants,
}

impl TeamFile {
    pub(crate) fn new(node: &Node, name: &str) -> Self {
        let mut top = Table::new(&node.place);
        top.set("name", name);
        Self {
            top,
            selector: None,
            graph: None,
            planner: None,
            agents: Vec::new(),
            subagents: Vec::new(),
            subagent_configs: HashMap::new(),
            servers: Servers::default(),
            plugin_settings: BTreeMap::new(),
            code_timeout: None,
            participants: Participants::default(),
        }
    }

    /// Adds the subagent that the component `tool` describes, unless an identical one is there.
    pub(crate) fn add_subagent(&mut self, tool: &Node, agent: AgentTable) -> Result<()> {
        let config = &tool.value["config"];
        match self.subagent_configs.insert(agent.name.clone(), config.clone()) {
            None => self.subagents.push(agent),
            Some(earlier) if earlier == *config => {}
            Some(_) => {
                let message =
                    format!("another agent or team is a tool called `{}` too", agent.name);
                return Err(tool.error(message).hint("give it a name of its own"));
            }
        }
        Ok(())
    }

    /// Only the outermost team is given `models`.
    pub(crate) fn write(self, writer: &mut Writer, models: Option<&Models>, functions: &Functions) {
        writer.table("", &self.top);
        if let Some(models) = models {
            models.write(writer);
        }
        let patterns =
            [("[selector]", self.selector), ("[graph]", self.graph), ("[planner]", self.planner)];
        for (header, table) in patterns {
            if let Some(table) = table
                && !table.is_empty()
            {
                writer.table(header, &table);
            }
        }
        if let Some(timeout) = self.code_timeout
            && timeout != DEFAULT_CODE_TIMEOUT
        {
            let mut code = Table::new(self.top.place());
            code.set("timeout", duration_text(timeout));
            writer.table("[code]", &code);
        }
        // With this header, the plugin's own table can still be written later, with its grants.
        for (plugin, settings) in &self.plugin_settings {
            writer.table(&format!("[plugins.{plugin}.settings]"), settings);
        }
        self.servers.write(writer);
        for (header, agents) in [("[[agents]]", self.agents), ("[[subagents]]", self.subagents)] {
            for mut agent in agents {
                // An MCP server may have a tool with a function's name, which shows only once it runs.
                if self.servers.is_empty() {
                    agent.shorten_tool_names(functions);
                }
                writer.table(header, &agent.into_table());
            }
        }
    }
}

/// One `[[agents]]` or `[[subagents]]` table.
pub(crate) struct AgentTable {
    pub(crate) name: String,
    /// The keys that are written before `tools`.
    pub(crate) head: Table,
    /// A function is listed as `FILE/NAME`, until all the functions are known.
    pub(crate) tools: Vec<String>,
    /// The keys that are written after `tools`.
    pub(crate) tail: Table,
}

impl AgentTable {
    pub(crate) fn new(node: &Node, name: &str, description: Option<&str>) -> Self {
        let mut head = Table::new(&node.place);
        head.set("name", name);
        head.set("description", description.filter(|text| !text.is_empty()));
        Self { name: name.into(), head, tools: Vec::new(), tail: Table::new(&node.place) }
    }

    fn shorten_tool_names(&mut self, functions: &Functions) {
        for tool in &mut self.tools {
            *tool = functions.shorten(tool).into();
        }
    }

    fn into_table(mut self) -> Table {
        if !self.tools.is_empty() {
            self.head.set("tools", self.tools);
        }
        self.head.append(self.tail);
        self.head
    }
}
