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
    /// Each plugin's name, by its text.
    by_text: HashMap<String, String>,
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

        let plugin = self.by_text.entry(text).or_insert_with_key(|text| {
            let plugin = tool_sources.allocate(&slug(name, "tool"));
            requirements::warn(node, name, &plugin, &body);
            let count = self.name_counts.entry(name.into()).or_default();
            *count += 1;
            if *count > 1 {
                node.warn(
                    format!("another function is called `{name}` too, so models see each with its file's name before that"),
                    "give it a name of its own",
                );
            }
            self.files.push(File::from_one_place(format!("plugins/{plugin}.py"), text.clone(), &node.place));
            plugin
        });
        Ok(format!("{plugin}/{name}"))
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
