//! Warns about the modules and grants that a function needs, as far as its source code shows.

use std::collections::BTreeSet;

use serde_json::json;

use super::identifiers::{calls, is_identifier};
use crate::{json::Node, writer::inline};

/// The modules that the sandbox has. An end-to-end test compares this list with the real sandbox.
const MODULES: &str = include_str!("modules.txt");

const WEB_CLIENTS: [&str; 4] = ["requests", "httpx", "aiohttp", "urllib3"];
/// Pure-Python packages that tools often use, by the name under which they are imported.
const PACKAGES: [(&str, &str); 5] = [
    ("feedparser", "feedparser"),
    ("html2text", "html2text"),
    ("markdown", "markdown"),
    ("openai", "openai"),
    ("anthropic", "anthropic"),
];
const FILE_CALLS: [&str; 11] = [
    "open(",
    "Path(",
    "listdir(",
    "makedirs(",
    "walk(",
    "glob(",
    "read_csv(",
    "read_excel(",
    "to_csv(",
    "savefig(",
    "sqlite3.connect(",
];
const SHELL_CALLS: [&str; 2] = ["os.system(", "os.popen("];

const USE_PYTHON_OR_MCP: &str = "do it in plain Python, or move the tool into an MCP server";

/// Warns about each requirement of the tool `name`, whose `code` is in the file `plugin`.
pub(super) fn warn(node: &Node, name: &str, plugin: &str, code: &str) {
    let about = |what: &str| format!("the tool `{name}` {what}");
    let table = format!("plugins.{plugin}");
    let grant = |setting: &str| format!("put {setting} under [{table}]");
    let grant_list =
        |key: &str, values: BTreeSet<&str>| grant(&format!("{key} = {}", inline(&json!(values))));
    let warn = |what: &str, hint: String| node.warn_of_grant(about(what), hint, table.clone());

    let modules = imports(code);
    for module in modules.iter().filter(|module| !is_available(module)) {
        let what = format!("imports `{module}`, which the sandbox lacks");
        if let Some((_, package)) = PACKAGES.iter().find(|(known, _)| known == module) {
            warn(&what, grant_list("packages", [*package].into()));
        } else if is_never_available(module) {
            node.warn(about(&what), USE_PYTHON_OR_MCP);
        } else {
            let hint = grant_list("packages", ["NAME"].into());
            warn(&what, format!("if it is pure Python, {hint}"));
        }
    }
    if code.contains("urlopen") || WEB_CLIENTS.iter().any(|client| modules.contains(client)) {
        let hosts = or_placeholder(hosts(code), "HOST");
        warn("uses the network, which needs a grant", grant_list("http", hosts));
    }
    if code.contains("environ") && modules.contains("os") || calls(code, "getenv(") {
        let names = or_placeholder(variables(code), "NAME");
        warn("reads the environment, which needs a grant", grant_list("env", names));
    }
    if FILE_CALLS.iter().any(|call| calls(code, call)) {
        let mounts = r#"mounts = { "/data" = "FOLDER" }, or `writable_mounts`,"#;
        warn("uses files, and has only an empty folder for each call", grant(mounts));
    }
    if modules.contains("subprocess") || SHELL_CALLS.iter().any(|call| calls(code, call)) {
        let what = "starts programs, and the sandbox has only Python and a shell's usual commands";
        node.warn(about(what), "if it needs others, move the tool into an MCP server");
    }
    if code.lines().any(|line| line.trim_start().starts_with("global ")) {
        let hint = grant("`writable_mounts`") + ", and keep them in a file";
        warn("has global variables, which do not outlive a call", hint);
    }
}

/// Whether no package could supply this module.
fn is_never_available(module: &str) -> bool {
    ["socket", "multiprocessing", "ctypes"].contains(&module) || module.starts_with("autogen")
}

fn is_available(module: &str) -> bool {
    // These exist only for plugins.
    ["autogen_core", "folkmoot"].contains(&module)
        || MODULES.split_whitespace().any(|known| known == module)
}

/// Returns the top-level module of each import statement, including those inside functions.
fn imports(code: &str) -> BTreeSet<&str> {
    let mut modules = BTreeSet::new();
    let statements = code.lines().filter_map(|line| line.split('#').next());
    for statement in statements.flat_map(|line| line.split(';')).map(str::trim) {
        let listed = match statement.split_once(' ') {
            Some(("import", list)) => list,
            Some(("from", rest)) => rest.split_once(" import ").map_or("", |(module, _)| module),
            _ => continue,
        };
        for entry in listed.split(',') {
            // Anything else is a line of prose in a docstring.
            if let [path] | [path, "as", _] = entry.split_whitespace().collect::<Vec<_>>()[..] {
                modules.extend(path.split('.').next().filter(|name| is_identifier(name)));
            }
        }
    }
    modules
}

fn hosts(code: &str) -> BTreeSet<&str> {
    let is_host_letter = |letter: char| letter.is_ascii_alphanumeric() || ".-:".contains(letter);
    let starts = ["http://", "https://"].into_iter().flat_map(|scheme| code.split(scheme).skip(1));
    let hosts = starts.filter_map(|rest| rest.split(|letter| !is_host_letter(letter)).next());
    hosts.map(|host| host.trim_end_matches([':', '.'])).filter(|host| !host.is_empty()).collect()
}

fn variables(code: &str) -> BTreeSet<&str> {
    let lookups = ["getenv(", "environ.get(", "environ["];
    let starts = lookups.into_iter().flat_map(|lookup| code.split(lookup).skip(1));
    let quoted = starts.filter_map(|rest| rest.trim_start().strip_prefix(['"', '\'']));
    quoted
        .filter_map(|rest| rest.split(['"', '\'']).next())
        .filter(|name| is_identifier(name))
        .collect()
}

fn or_placeholder<'a>(found: BTreeSet<&'a str>, placeholder: &'a str) -> BTreeSet<&'a str> {
    if found.is_empty() { [placeholder].into() } else { found }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn imports_are_found_wherever_they_are_and_not_in_prose() {
        let code = "import os.path, numpy as np  # import no\n\
                    def f():\n    '''Reads it\n    from the web, and can\n    import a file.'''\n    \
                    from bs4.element import Tag; import httpx\n    from . import sibling";
        assert_eq!(Vec::from_iter(imports(code)), ["bs4", "httpx", "numpy", "os"]);
    }

    #[test]
    fn hosts_and_variables_are_those_that_are_spelled_out() {
        let code = r#"urlopen(f"https://a.example:8/{x}"), "http://{host}", getenv('A'), environ["B"], getenv(c)"#;
        assert_eq!(Vec::from_iter(hosts(code)), ["a.example:8"]);
        assert_eq!(Vec::from_iter(variables(code)), ["A", "B"]);
        assert!(!calls(code, "open("));
    }
}
