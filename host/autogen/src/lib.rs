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

mod agent;
mod annotate;
mod context;
mod executor;
mod export;
mod finding;
mod folder;
mod function;
mod graph;
mod handoff;
mod json;
mod mcp;
mod model;
mod names;
mod secrets;
mod selector;
mod stop;
mod team;
#[cfg(test)]
mod tests;
mod tools;
mod writer;

use std::collections::BTreeMap;

pub use finding::Diagnostic;
use finding::Findings;
use folder::Folder;
use json::Node;
pub use secrets::INLINE_PREFIX;

/// The file of the outermost team.
pub const TEAM_FILE: &str = "team.toml";
const SIZE_LIMIT: usize = 4 << 20;

/// A team folder, and what else there is to know of it.
#[non_exhaustive]
pub struct Translation {
    /// [`TEAM_FILE`] comes first.
    pub files: Vec<File>,
    /// What does not work as it did in AutoGen.
    pub warnings: Vec<Diagnostic>,
    /// What an export never holds, and so may have lost.
    pub remarks: Vec<Diagnostic>,
    /// What whoever keeps the files should know.
    pub notes: Vec<Diagnostic>,
    /// The keys that the JSON spelled out, by the `${NAME}` that the files have in their place.
    pub secrets: BTreeMap<String, String>,
}

impl Translation {
    /// The `.env` that gives the files their [`secrets`](Self::secrets), if they have any.
    pub fn dotenv(&self) -> Option<String> {
        let lines = self.secrets.iter().map(|(name, value)| secrets::dotenv_line(name, value));
        (!self.secrets.is_empty()).then(|| lines.collect())
    }
}

/// One file of a [`Translation`].
#[derive(Debug)]
#[non_exhaustive]
pub struct File {
    /// Its path in the folder, with `/` between the parts. It never leads out of the folder.
    pub path: String,
    /// What it holds.
    pub text: String,
    /// Each line at which something new begins, and the place in the JSON that it came from.
    places: Vec<(usize, String)>,
}

impl File {
    fn whole(path: String, text: String, place: &str) -> Self {
        Self { path, text, places: vec![(1, place.into())] }
    }

    /// The place in the JSON that a line, counted from 1, came from.
    pub fn place(&self, line: usize) -> &str {
        let before = self.places.partition_point(|(start, _)| *start <= line);
        self.places.get(before.saturating_sub(1)).map_or("", |(_, place)| place)
    }
}

/// Translates a team or a single agent. `name` is for a team that has none of its own, and `label`
/// chooses among the teams of a gallery.
///
/// # Errors
///
/// The first thing that is malformed, or that has no counterpart here.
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
    let (findings, mut folder) = (Findings::default(), Folder::default());
    let top = export::top(&Node::root(&root, &findings), label)?;
    let team = team::outermost(&top, name, &mut folder)?;
    Ok(folder.finish(team, &findings))
}
