//! A `FunctionTool`, as a `.py` plugin. The sandbox's `folkmoot.autogen` calls it as AutoGen would.

mod needs;

use std::collections::HashMap;

use serde_json::Value;

use crate::{
    File,
    json::{Node, Object, Result},
    names::{Names, slug},
    tools::Override,
};

const TOKEN: &str = "CancellationToken";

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

        let body = format!("{}\n\n{}", imports(config, &code)?, code.trim_matches('\n'));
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
        let is_name = name.chars().all(|letter| letter.is_alphanumeric() || letter == '_');
        (is_name && !name.is_empty()).then_some(name)
    })
}

/// The function's own imports, and then ours.
fn imports(config: &mut Object, code: &str) -> Result<String> {
    let mut lines = String::new();
    for import in config.items("global_imports")? {
        let statement = statement(&import)?;
        // The sandbox has a token of its own.
        if !(statement.starts_with("from autogen_core")
            && statement.ends_with(&format!("import {TOKEN}")))
        {
            lines.extend([&statement, "\n"]);
        }
    }
    if !lines.is_empty() {
        lines += "\n";
    }
    lines += "import folkmoot.autogen\n";
    if code.contains(TOKEN) {
        lines += &format!("from folkmoot.autogen import {TOKEN}\n");
    }
    Ok(lines)
}

/// One of `global_imports`, as Python.
fn statement(node: &Node) -> Result<String> {
    if node.peek("module").is_none() {
        return Ok(format!("import {}", imported(node)?));
    }
    let mut import = node.object()?;
    let names =
        import.need("imports")?.items()?.iter().map(imported).collect::<Result<Vec<_>>>()?;
    Ok(format!("from {} import {}", import.need("module")?.text()?, names.join(", ")))
}

fn imported(node: &Node) -> Result<String> {
    if let Some(name) = node.value.as_str() {
        return Ok(name.into());
    }
    let mut alias = node.object()?;
    Ok(format!("{} as {}", alias.need("name")?.text()?, alias.need("alias")?.text()?))
}
