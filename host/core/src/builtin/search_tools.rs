//! The tool by which a model finds its other tools, when it has too many to be shown them all.

use std::collections::BTreeSet;

use async_trait::async_trait;
use serde_json::{Value, json};

use crate::{
    role::{Tool, ToolContext},
    types::{ToolOutput, ToolSpec, text::shorten, words},
};

/// The most tools that one search finds.
const MAX_FOUND: usize = 8;
/// In bytes. The model gets the whole description with the tool itself.
const DESCRIPTION_LIMIT: usize = 200;
/// How much more a word counts in a tool's name than in the rest of its text.
const NAME_WEIGHT: f64 = 2.0;
const NOTHING_FOUND: &str = "No tool matches. Try other words.";

/// The tool `search_tools`.
pub(crate) struct SearchTools {
    spec: ToolSpec,
    tools: Vec<IndexedTool>,
}

struct IndexedTool {
    /// Its line in a result.
    line: String,
    /// In lower case.
    name: String,
    /// Its description and the names of its parameters, in lower case.
    text: String,
}

impl SearchTools {
    pub(crate) const NAME: &str = "search_tools";

    pub(crate) fn new<'a>(tools: impl Iterator<Item = &'a ToolSpec>) -> Self {
        let description = "You have more tools than are listed. This finds them by keywords. Those \
                           that it finds can be called until you next answer. Search before you \
                           conclude that you cannot do something.";
        let query = json!({ "type": "string", "description": "Keywords for what the tool does." });
        let parameters = json!({ "properties": { "query": query }, "required": ["query"] });
        let spec = ToolSpec::new(Self::NAME, description, parameters);
        Self { spec, tools: tools.map(IndexedTool::new).collect() }
    }

    /// The wire names of the tools that a result lists.
    ///
    /// They are read from the result, so that a resumed run offers what the recorded one did.
    pub(crate) fn found_in(result: &str) -> impl Iterator<Item = &str> {
        result.lines().filter_map(|line| Some(line.split_once(':')?.0))
    }

    /// The best matches first. A word counts for more the fewer tools have it.
    fn search(&self, query: &str) -> Vec<&IndexedTool> {
        let query = query.to_lowercase();
        let mut ranked: Vec<_> = self.tools.iter().map(|tool| (0.0, tool)).collect();
        for word in &keywords(&query) {
            let matches = self.tools.iter().filter(|tool| tool.weight_of(word) > 0.0).count();
            let rarity = (self.tools.len() as f64 / matches.max(1) as f64).ln_1p();
            for (score, tool) in &mut ranked {
                *score += rarity * tool.weight_of(word);
            }
        }
        ranked.retain(|(score, _)| *score > 0.0);
        ranked.sort_by(|(one, _), (other, _)| f64::total_cmp(other, one));
        // Many tools may have all the words of one tool's name.
        ranked.sort_by_key(|(_, tool)| tool.name != query.trim());
        ranked.into_iter().take(MAX_FOUND).map(|(_, tool)| tool).collect()
    }
}

/// The words of a query, without the endings of English plurals. One letter alone matches too much.
fn keywords(query: &str) -> BTreeSet<String> {
    let words = words::split(query).into_iter().filter(|word| word.len() > 1);
    words.map(|word| stem(&word).into()).collect()
}

fn stem(word: &str) -> &str {
    let mut stems = ["ies", "ses", "xes", "hes", "s"]
        .into_iter()
        .filter_map(|ending| word.strip_suffix(ending));
    stems.find(|stem| stem.len() > 2).unwrap_or(word)
}

impl IndexedTool {
    fn new(spec: &ToolSpec) -> Self {
        let description = spec.description().split_whitespace().collect::<Vec<_>>().join(" ");
        let start = shorten(&description, DESCRIPTION_LIMIT).replace('\n', " ");
        let mut text = description;
        for (parameter, _) in spec.parameters()["properties"].as_object().into_iter().flatten() {
            text.extend([" ", parameter]);
        }
        Self {
            line: format!("{}: {start}", spec.wire_name()),
            name: spec.name().to_lowercase(),
            text: text.to_lowercase(),
        }
    }

    /// Part of a word matches too, since names run words together and some scripts have no spaces.
    fn weight_of(&self, word: &str) -> f64 {
        if self.name.contains(word) {
            NAME_WEIGHT
        } else if self.text.contains(word) {
            1.0
        } else {
            0.0
        }
    }
}

#[async_trait]
impl Tool for SearchTools {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn is_repeatable(&self) -> bool {
        true
    }

    async fn call(&self, arguments: Value, _context: &ToolContext) -> ToolOutput {
        let found = self.search(arguments["query"].as_str().unwrap_or_default());
        if found.is_empty() {
            return ToolOutput::ok(NOTHING_FOUND);
        }
        let lines: Vec<_> = found.iter().map(|tool| tool.line.as_str()).collect();
        ToolOutput::ok(lines.join("\n"))
    }
}
