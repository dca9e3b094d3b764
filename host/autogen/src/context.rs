//! Model contexts, message filters and memories: what an agent sees.

use serde_json::{Map, Value, json};

use crate::{
    json::{Node, Object, Result},
    team::Team,
};

/// The keys of `context`.
#[derive(Default)]
pub(crate) struct View(Map<String, Value>);

impl View {
    /// From the `model_context` of `owner`. The messages that it starts with go into `notes`, for an
    /// owner that has them.
    pub(crate) fn read(owner: &mut Object, notes: Option<&mut Vec<String>>) -> Result<Self> {
        let mut view = Self::default();
        let Some(node) = owner.get("model_context") else { return Ok(view) };
        let (class, mut config) = node.component()?;
        match class {
            "UnboundedChatCompletionContext" => {}
            "BufferedChatCompletionContext" => {
                view.set("last", config.need("buffer_size")?.count()?)
            }
            "HeadAndTailChatCompletionContext" => {
                view.set("first", config.need("head_size")?.count()?);
                view.set("last", config.need("tail_size")?.count()?);
            }
            "TokenLimitedChatCompletionContext" => {
                // They are only for counting.
                config.skip(&["model_client", "tool_schema"]);
                // With no limit it keeps to the model's own, as every agent does here.
                if let Some(limit) = config.count("token_limit")? {
                    view.set("tokens", limit);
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
        if let Some(messages) = config.filled("initial_messages") {
            open_with(&messages, notes)?;
        }
        Ok(view)
    }

    fn set(&mut self, key: &str, value: impl Into<Value>) {
        self.0.insert(key.into(), value.into());
    }

    pub(crate) fn filter(&mut self, filter: &[Heard]) {
        let entry = |heard: &Heard| match heard.only {
            Some((end, count)) => json!({ "agent": heard.source, end: count }),
            None => json!(heard.source),
        };
        self.set("from", filter.iter().map(entry).collect::<Value>());
    }

    pub(crate) fn into_value(mut self) -> Option<Value> {
        (!self.0.is_empty()).then(|| {
            self.set("as_autogen", true);
            self.0.into()
        })
    }
}

fn open_with(messages: &Node, notes: Option<&mut Vec<String>>) -> Result<()> {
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

/// What a `MessageFilterAgent` lets through of one source.
pub(crate) struct Heard<'a> {
    pub(crate) source: &'a str,
    /// `first` or `last`, and how many.
    pub(crate) only: Option<(&'a str, u32)>,
}

pub(crate) fn read_filter<'a>(node: &Node<'a>, team: &Team) -> Result<Vec<Heard<'a>>> {
    let mut filter = Vec::new();
    for entry in node.object()?.need("per_source")?.items()? {
        let mut entry = entry.object()?;
        let end = entry.text("position")?;
        if end.is_some_and(|end| !matches!(end, "first" | "last")) {
            return Err(entry.need("position")?.fault(r#"expected "first" or "last""#));
        }
        // AutoGen lets all through unless it has both.
        let only = end.zip(entry.count("count")?.filter(|count| *count > 0));
        let sources = team.sources(entry.need("source")?.text()?);
        filter.extend(sources.map(|source| Heard { source, only }));
    }
    Ok(filter)
}

/// What a memory holds, as notes.
pub(crate) fn read_memory(node: &Node) -> Result<Vec<String>> {
    let (class, mut config) = node.component()?;
    if class != "ListMemory" {
        let hint = "use ListMemory, or remove it, import the team, and give the agent the tools `remember` and `recall`";
        return Err(node.unsupported("memory", hint));
    }
    config.skip(&["name"]);
    let note = |entry: &Node| {
        let mut entry = entry.object()?;
        // AutoGen shows the model neither.
        entry.skip(&["mime_type", "metadata"]);
        let content = entry.need("content")?.value;
        Ok(content.as_str().map_or_else(|| content.to_string(), Into::into))
    };
    config.items("memory_contents")?.iter().map(note).collect()
}
