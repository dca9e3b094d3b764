//! A `FunctionTool`, as a `.py` plugin. The sandbox's `folkmoot.autogen` calls it as AutoGen would.

mod imports;
mod needs;
mod words;

use std::collections::HashMap;

use serde_json::Value;

use crate::{
    File,
    json::{Node, Object, Result},
    names::{Names, slug},
    tools::Override,
};

#[derive(Default)]
pub(crate) struct Functions {
    /// Each plugin's name, by its text.
    by_text: HashMap<String, String>,
    /// How many plugins have a tool of each name.
    namesakes: HashMap<String, u32>,
    files: Vec<File>,
}

impl Functions {
    /// Gives the tool as `FILE/NAME`. Agents that have the same function share its file.
    pub(crate) fn add(
        &mut self,
        node: &Node,
        config: &mut Object,
        changes: Override,
        sources: &mut Names,
    ) -> Result<String> {
        let source = config.need("source_code")?;
        let code = source.text()?.replace("\r\n", "\n");
        let function = first_function(&code)
            .ok_or_else(|| source.fault("it has no `def` at the start of a line"))?;
        let name = changes.name.or(config.text("name")?).unwrap_or(function);
        let description = changes.description.or(config.text("description")?).unwrap_or_default();
        // AutoGen itself goes by the signature.
        config.skip(&["has_cancellation_support"]);

        let body = format!("{}\n\n{}", imports::lines(config, &code)?, code.trim_matches('\n'));
        // A JSON string is a Python string too.
        let text = format!(
            "{body}\n\n\nfolkmoot.autogen.offer(\n    {function},\n    name={},\n    description={},\n)\n",
            Value::from(name),
            Value::from(description),
        );

        let plugin = self.by_text.entry(text).or_insert_with_key(|text| {
            let plugin = sources.claim(&slug(name, "tool"));
            needs::report(node, name, &plugin, &body);
            let namesakes = self.namesakes.entry(name.into()).or_default();
            *namesakes += 1;
            if *namesakes > 1 {
                node.warn(
                    format!("another function is called `{name}` too, so models see each with its file's name before that"),
                    "give it a name of its own",
                );
            }
            self.files.push(File::whole(format!("plugins/{plugin}.py"), text.clone(), &node.place));
            plugin
        });
        Ok(format!("{plugin}/{name}"))
    }

    /// Takes `FILE/` off a function whose name is enough.
    pub(crate) fn shorten<'a>(&self, tool: &'a str) -> &'a str {
        match tool.split_once('/') {
            Some((_, name)) if self.namesakes.get(name) == Some(&1) => name,
            _ => tool,
        }
    }

    pub(crate) fn into_files(self) -> Vec<File> {
        self.files
    }
}

/// AutoGen takes the first function in the source for the tool.
fn first_function(code: &str) -> Option<&str> {
    code.lines().find_map(|line| {
        let rest = line.strip_prefix("async ").unwrap_or(line).strip_prefix("def ")?;
        let name = rest.split(['(', '[']).next()?.trim();
        words::is_name(name).then_some(name)
    })
}
