//! Model contexts, message filters and memories: what an agent sees.

use serde_json::{Map, Value, json};

use crate::{
    json::{Node, Object, Result},
    participants::Participants,
};

/// The keys of an agent's or a selector's `context`.
#[derive(Default)]
pub(crate) struct ContextTable(Map<String, Value>);

impl ContextTable {
    /// Reads the `model_context` of `owner`. Its initial messages are added to `notes`, or are left
    /// out with a warning if the owner cannot have notes.
    pub(crate) fn read(owner: &mut Object, notes: Option<&mut Vec<String>>) -> Result<Self> {
        let mut context = Self::default();
        let Some(node) = owner.get("model_context") else { return Ok(context) };
        let (class, mut config) = node.component()?;
        match class {
            "UnboundedChatCompletionContext" => {}
            "BufferedChatCompletionContext" => {
                context.set("last", config.require("buffer_size")?.count()?)
            }
            "HeadAndTailChatCompletionContext" => {
                context.set("first", config.require("head_size")?.count()?);
                context.set("last", config.require("tail_size")?.count()?);
            }
            "TokenLimitedChatCompletionContext" => {
                // AutoGen uses these only to count tokens.
                config.skip(&["model_client", "tool_schema"]);
                // Without a limit, AutoGen uses the model's own, as every agent does here.
                if let Some(limit) = config.count("token_limit")? {
                    context.set("tokens", limit);
                }
                node.warn(
                    "tokens are estimated with the instructions, and the oldest messages go first, not those in the middle",
                    "first = 1 in `context` keeps the task",
                );
            }
            _ => {
                let hint = "use the unbounded, buffered, head-and-tail or token-limited one";
                return Err(node.unsupported("model context", hint));
            }
        }
        if let Some(messages) = config.non_empty("initial_messages") {
            read_initial_messages(&messages, notes)?;
        }
        Ok(context)
    }

    fn set(&mut self, key: &str, value: impl Into<Value>) {
        self.0.insert(key.into(), value.into());
    }

    pub(crate) fn set_filter(&mut self, filter: &[SourceFilter]) {
        let entry = |SourceFilter { source, limit }: &SourceFilter| match *limit {
            Some(MessageLimit { position, count }) => json!({ "agent": source, position: count }),
            None => json!(source),
        };
        self.set("from", filter.iter().map(entry).collect::<Value>());
    }

    pub(crate) fn into_value(mut self) -> Option<Value> {
        if self.0.is_empty() {
            return None;
        }
        self.set("as_autogen", true);
        Some(self.0.into())
    }
}

fn read_initial_messages(messages: &Node, notes: Option<&mut Vec<String>>) -> Result<()> {
    let Some(notes) = notes else {
        messages.warn(
            "the context's initial messages are left out",
            "put what they say into the prompt",
        );
        return Ok(());
    };
    messages.warn(
        "the context's initial messages become `notes`, and are always seen",
        "reword them as facts",
    );
    for message in messages.items()? {
        match (message.value["source"].as_str(), message.value["content"].as_str()) {
            (Some(source), Some(text)) => notes.push(format!("{source}: {text}")),
            (None, Some(text)) => notes.push(text.into()),
            (_, None) => message.warn("a message that is not text is left out", "put it in words"),
        }
    }
    Ok(())
}

/// Which messages of one source a `MessageFilterAgent` lets through.
pub(crate) struct SourceFilter<'a> {
    pub(crate) source: &'a str,
    /// `None` lets all of them through.
    pub(crate) limit: Option<MessageLimit<'a>>,
}

#[derive(Clone, Copy)]
pub(crate) struct MessageLimit<'a> {
    /// `first` or `last`.
    position: &'a str,
    count: u32,
}

pub(crate) fn read_filter<'a>(
    node: &Node<'a>,
    participants: &Participants,
) -> Result<Vec<SourceFilter<'a>>> {
    let mut filter = Vec::new();
    for entry in node.object()?.require("per_source")?.items()? {
        let mut entry = entry.object()?;
        let position = entry.text("position")?;
        if position.is_some_and(|position| !matches!(position, "first" | "last")) {
            return Err(entry.require("position")?.error(r#"expected "first" or "last""#));
        }
        // AutoGen lets every message through unless it has both a position and a count.
        let limit = match (position, entry.count("count")?) {
            (Some(position), Some(count @ 1..)) => Some(MessageLimit { position, count }),
            _ => None,
        };
        for source in participants.message_sources(entry.require("source")?.text()?) {
            filter.push(SourceFilter { source, limit });
        }
    }
    Ok(filter)
}

/// Returns a memory's contents as notes.
pub(crate) fn read_memory(node: &Node) -> Result<Vec<String>> {
    let (class, mut config) = node.component()?;
    if class != "ListMemory" {
        let hint = "use ListMemory, or remove it, import the team, and give the agent the tools `remember` and `recall`";
        return Err(node.unsupported("memory", hint));
    }
    config.skip(&["name"]);
    let note = |entry: &Node| {
        let mut entry = entry.object()?;
        // AutoGen does not show these to the model.
        entry.skip(&["mime_type", "metadata"]);
        Ok(entry.require("content")?.text_or_json())
    };
    config.items("memory_contents")?.iter().map(note).collect()
}
