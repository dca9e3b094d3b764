//! The `context` key.

use folkmoot_core::types::ConfigPath;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{models::Models, values::Maybe as _};
use crate::{SpeakerFilter, TeamError, View};

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "a table such as { last = 20 }")]
pub(super) struct Context {
    /// The first messages to keep.
    first: Option<usize>,
    /// The last messages to keep.
    last: Option<usize>,
    /// Keeps as many of the latest as fit.
    tokens: Option<u64>,
    /// Sums up the rest, by its own model or the one named.
    summary: Option<Summary>,
    /// Whose messages it hears besides its own.
    from: Option<Vec<Speaker>>,
    /// Counts messages as AutoGen does.
    as_autogen: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected true, or the name of a model")]
enum Summary {
    Own(bool),
    By(String),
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

impl Context {
    pub(super) fn view(&self, models: &Models, place: &ConfigPath) -> Result<View, TeamError> {
        let heard = |speaker: &Speaker| match speaker {
            Speaker::Name(name) => SpeakerFilter::all(name),
            Speaker::Table { agent, first, last } => SpeakerFilter::all(agent)
                .maybe(*first, SpeakerFilter::first)
                .maybe(*last, SpeakerFilter::last),
        };
        let view = View::new()
            .as_autogen(self.as_autogen)
            .maybe(self.first, View::first)
            .maybe(self.last, View::last)
            .maybe(self.tokens, View::tokens)
            .maybe(self.from.as_ref().map(|speakers| speakers.iter().map(heard)), View::only_from);
        Ok(match &self.summary {
            Some(Summary::Own(true)) => view.summary(),
            Some(Summary::By(name)) => view.summary_by(models.named(name, place.key("summary"))?),
            Some(Summary::Own(false)) | None => view,
        })
    }
}
