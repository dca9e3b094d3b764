//! A `FunctionTool`, as a `.py` plugin. The sandbox's `folkmoot.autogen` calls it as AutoGen would.

mod identifiers;
mod imports;
mod requirements;

use std::collections::HashMap;

use serde_json::Value;

use identifiers::is_identifier;

use crate::{
    file::File,
    json::{Node, Object, Result},
    names::{UniqueNames, slug},
};

/// The plugin files of all the functions in an export.
#[derive(Default)]
pub(crate) struct Functions {
    /// Each plugin's name, by its text and its settings.
    by_identity: HashMap<String, String>,
    /// How many plugins have a tool of each name.
    name_counts: HashMap<String, u32>,
    files: Vec<File>,
}

/// The name and the description that a workbench gives a tool instead of its own.
#[derive(Clone, Copy, Default)]
pub(crate) struct ToolOverride<'a> {
    pub(crate) name: Option<&'a str>,
    pub(crate) description: Option<&'a str>,
}

impl Functions {
    /// Returns the tool as `FILE/NAME`. Agents that have the same function share its file.
    pub(crate) fn add(
        &mut self,
        node: &Node,
        config: &mut Object,
        tool_override: ToolOverride,
        tool_sources: &mut UniqueNames,
    ) -> Result<String> {
        let source = config.require("source_code")?;
        let code = source.text()?.replace("\r\n", "\n");
        let function = first_function(&code)
            .ok_or_else(|| source.error("it has no `def` at the start of a line"))?;
        let name = tool_override.name.or(config.text("name")?).unwrap_or(function);
        let description =
            tool_override.description.or(config.text("description")?).unwrap_or_default();
        // AutoGen ignores this too, and looks at the signature instead.
        config.skip(&["has_cancellation_support"]);

        let body = format!("{}\n\n{}", imports::lines(config, &code)?, code.trim_matches('\n'));
        // A JSON string is a Python string too.
        let text = format!(
            "{body}\n\n\nfolkmoot.autogen.offer(\n    {function},\n    name={},\n    description={},\n)\n",
            Value::from(name),
            Value::from(description),
        );

        let (plugin, is_new) = self.add_file(node, name, text.clone(), text, tool_sources);
        if is_new {
            requirements::warn(node, name, &plugin, &body);
        }
        Ok(format!("{plugin}/{name}"))
    }

    /// Adds the plugin of the tool `name`, unless one with this `identity` is there already. Returns
    /// the plugin's name, and whether it is new.
    pub(crate) fn add_file(
        &mut self,
        node: &Node,
        name: &str,
        identity: String,
        text: String,
        tool_sources: &mut UniqueNames,
    ) -> (String, bool) {
        if let Some(plugin) = self.by_identity.get(&identity) {
            return (plugin.clone(), false);
        }
        let plugin = tool_sources.allocate(&slug(name, "tool"));
        let count = self.name_counts.entry(name.into()).or_default();
        *count += 1;
        if *count > 1 {
            node.warn(
                format!("another function is called `{name}` too, so models see each with its file's name before that"),
                "give it a name of its own",
            );
        }
        self.files.push(File::from_one_place(format!("plugins/{plugin}.py"), text, &node.place));
        self.by_identity.insert(identity, plugin.clone());
        (plugin, true)
    }

    /// Removes `FILE/` from a function if no other function has its name.
    pub(crate) fn shorten<'a>(&self, tool: &'a str) -> &'a str {
        match tool.split_once('/') {
            Some((_, name)) if self.name_counts.get(name) == Some(&1) => name,
            _ => tool,
        }
    }

    pub(crate) fn into_files(self) -> Vec<File> {
        self.files
    }
}

/// AutoGen uses the first function in the source as the tool.
fn first_function(code: &str) -> Option<&str> {
    code.lines().find_map(|line| {
        let rest = line.strip_prefix("async ").unwrap_or(line).strip_prefix("def ")?;
        let name = rest.split(['(', '[']).next()?.trim();
        is_identifier(name).then_some(name)
    })
}
