//! The imports at the top of a function's file.

use std::collections::BTreeSet;

use super::identifiers::{calls, identifiers};
use crate::json::{Node, Object, Result};

const TOKEN: &str = "CancellationToken";

/// An export has only the imports that were declared, and `tools=[function]` declares none. So these
/// names are imported if the code uses them, since they can hardly mean anything else.
const TYPES: [&str; 11] = [
    "Annotated",
    "Any",
    "Dict",
    "List",
    "Literal",
    "Mapping",
    "Optional",
    "Sequence",
    "Set",
    "Tuple",
    "Union",
];
const MODULES: [&str; 8] = ["asyncio", "base64", "json", "math", "os", "random", "re", "uuid"];

/// Returns the declared imports, then those that are clearly missing, and then Folkmoot's own.
pub(super) fn lines(config: &mut Object, code: &str) -> Result<String> {
    let mut lines =
        config.items("global_imports")?.iter().map(statement).collect::<Result<Vec<_>>>()?;
    // The sandbox has no `autogen_core`, and supplies its own `CancellationToken`.
    let token = format!(" import {TOKEN}");
    lines.retain(|line| !(line.starts_with("from autogen_core") && line.ends_with(&token)));
    lines.extend(missing(&lines, code));
    if !lines.is_empty() {
        lines.push(String::new());
    }
    lines.push("import folkmoot.autogen".into());
    if code.contains(TOKEN) {
        lines.push(format!("from folkmoot.autogen{token}"));
    }
    Ok(lines.join("\n") + "\n")
}

fn missing(declared: &[String], code: &str) -> Vec<String> {
    let is_import = |line: &&str| line.starts_with("import ") || line.starts_with("from ");
    let imports =
        code.lines().map(str::trim).filter(is_import).chain(declared.iter().map(String::as_str));
    let known: BTreeSet<_> = imports.flat_map(identifiers).collect();
    let modules = MODULES
        .into_iter()
        .filter(|name| !known.contains(name) && calls(code, &format!("{name}.")));
    let mut lines: Vec<_> = modules.map(|name| format!("import {name}")).collect();

    // Docstrings are skipped, because one may well begin with `List` or `Set`.
    let used: BTreeSet<_> = code.split("\"\"\"").step_by(2).flat_map(identifiers).collect();
    let types: Vec<_> =
        TYPES.into_iter().filter(|name| used.contains(name) && !known.contains(name)).collect();
    if !types.is_empty() {
        lines.push(format!("from typing import {}", types.join(", ")));
    }
    lines
}

/// Returns one entry of `global_imports` as a Python statement.
fn statement(node: &Node) -> Result<String> {
    if node.peek("module").is_none() {
        return Ok(format!("import {}", imported(node)?));
    }
    let mut import = node.object()?;
    let names =
        import.require("imports")?.items()?.iter().map(imported).collect::<Result<Vec<_>>>()?;
    Ok(format!("from {} import {}", import.require("module")?.text()?, names.join(", ")))
}

fn imported(node: &Node) -> Result<String> {
    if let Some(name) = node.value.as_str() {
        return Ok(name.into());
    }
    let mut alias = node.object()?;
    Ok(format!("{} as {}", alias.require("name")?.text()?, alias.require("alias")?.text()?))
}
