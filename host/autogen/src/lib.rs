//! Translates the JSON of AutoGen's `dump_component()`, and of AutoGen Studio, into the files of a
//! team folder. It reads and writes no file, and runs nothing.
//!
//! ```
//! let json = r#"{
//!     "provider": "autogen_agentchat.agents.AssistantAgent",
//!     "config": {
//!         "name": "poet",
//!         "model_client": { "provider": "OpenAIChatCompletionClient", "config": { "model": "gpt-4o" } }
//!     }
//! }"#;
//! let translation = folkmoot_autogen::translate(json, "poems", None)?;
//! assert!(translation.files[0].text.contains(r#"name = "poet""#));
//! # Ok::<(), folkmoot_autogen::Diagnostic>(())
//! ```
//!
//! Each module imports only those in the rows above its own, or before it in its row.
//!
//! | Job | Modules |
//! |---|---|
//! | Results | `diagnostic`, `file`, `translation` |
//! | Reading JSON and writing TOML | `json`, `part`, `export`, `names`, `writer`, `annotate` |
//! | Tables and files that agents share | `secrets`, `model`, `mcp`, `function` |
//! | The folder that is being built | `participants`, `team_file`, `folder` |
//! | Parts of an agent | `context`, `handoff`, `executor`, `http_tool`, `tools`, `agent`, `surfer` |
//! | Parts of a team | `stop`, `graph`, `selector`, `planner`, `team` |

mod agent;
mod annotate;
mod context;
mod diagnostic;
mod executor;
mod export;
mod file;
mod folder;
mod function;
mod graph;
mod handoff;
mod http_tool;
mod json;
mod mcp;
mod model;
mod names;
mod part;
mod participants;
mod planner;
mod secrets;
mod selector;
mod stop;
mod surfer;
mod team;
mod team_file;
#[cfg(test)]
mod tests;
mod tools;
mod translation;
mod writer;

pub use diagnostic::Diagnostic;
pub use file::File;
pub use secrets::INLINE_PREFIX;
pub use translation::{TEAM_FILE, Translation};

use diagnostic::Diagnostics;
use folder::Folder;
use json::Node;

const SIZE_LIMIT: usize = 4 << 20;

/// Translates a team or a single agent. `name` is used if the team has no name of its own, and
/// `label` chooses among the teams of a gallery.
///
/// # Errors
///
/// Returns the first thing that is malformed, or that has no counterpart in Folkmoot.
pub fn translate(json: &str, name: &str, label: Option<&str>) -> Result<Translation, Diagnostic> {
    if json.len() > SIZE_LIMIT {
        return Err(Diagnostic::new("", "it is larger than the limit of 4 MiB"));
    }
    // The parser stops at 128 levels, which bounds every recursion in this crate.
    let root = serde_json::from_str(json.trim_start_matches('\u{feff}')).map_err(|error| {
        let cause =
            error.to_string().replace("recursion limit exceeded", "it nests past 128 levels");
        Diagnostic::new("", format!("it cannot be read as JSON: {cause}"))
    })?;
    let diagnostics = Diagnostics::default();
    let component = export::find_component(&Node::root(&root, &diagnostics), label)?;
    let mut folder = Folder::default();
    let team = team::translate_outermost(&component, name, &mut folder)?;
    Ok(folder.finish(team, &diagnostics))
}
