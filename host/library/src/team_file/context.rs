//! The `context` key of an agent or a selector.

use folkmoot_core::{
    model::{SpeakerFilter, View},
    types::{ConfigPath, TeamError},
};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{models::Models, values::Maybe as _};

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "a table such as { last = 20 }")]
#[schemars(rename = "Context")]
pub(super) struct ContextTable {
    /// How many of the first messages to keep.
    first: Option<usize>,
    /// How many of the last messages to keep.
    last: Option<usize>,
    /// Keeps as many of the latest messages as fit in this many tokens.
    tokens: Option<u64>,
    /// Summarises the other messages, with the agent's own model or with the one named here.
    summary: Option<Summary>,
    /// Whose messages the agent sees, besides its own.
    from: Option<Vec<Speaker>>,
    /// Whether messages are counted as AutoGen counts them.
    as_autogen: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected true, or the name of a model")]
enum Summary {
    ByOwnModel(bool),
    ByModel(String),
}

#[derive(Deserialize, JsonSchema)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = "expected a name, or a table of `agent` and `first` or `last`"
)]
enum Speaker {
    Name(String),
    Table { agent: String, first: Option<usize>, last: Option<usize> },
}

impl ContextTable {
    pub(super) fn view(&self, models: &Models, path: &ConfigPath) -> Result<View, TeamError> {
        let mut view = View::new()
            .as_autogen(self.as_autogen)
            .maybe(self.first, View::first)
            .maybe(self.last, View::last)
            .maybe(self.tokens, View::tokens);
        if let Some(speakers) = &self.from {
            view = view.only_from(speakers.iter().map(Speaker::filter));
        }
        Ok(match &self.summary {
            Some(Summary::ByOwnModel(true)) => view.summary(),
            Some(Summary::ByModel(name)) => {
                view.summary_by(models.named(name, path.key("summary"))?)
            }
            Some(Summary::ByOwnModel(false)) | None => view,
        })
    }
}

impl Speaker {
    fn filter(&self) -> SpeakerFilter {
        match self {
            Self::Name(name) => SpeakerFilter::all(name),
            Self::Table { agent, first, last } => SpeakerFilter::all(agent)
                .maybe(*first, SpeakerFilter::first)
                .maybe(*last, SpeakerFilter::last),
        }
    }
}
