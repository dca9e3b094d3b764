//! The `context` key.

use folkmoot_core::Place;
use serde::Deserialize;

use super::{models::Models, values::Maybe as _};
use crate::{Heard, Mistake, View};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table such as { last = 20 }")]
pub(super) struct Context {
    first: Option<usize>,
    last: Option<usize>,
    tokens: Option<u64>,
    summary: Option<Summary>,
    from: Option<Vec<Speaker>>,
    as_autogen: bool,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected true, or the name of a model")]
enum Summary {
    Own(bool),
    By(String),
}

#[derive(Deserialize)]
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
    pub(super) fn view(&self, models: &Models, place: &Place) -> Result<View, Mistake> {
        let heard = |speaker: &Speaker| match speaker {
            Speaker::Name(name) => Heard::all(name),
            Speaker::Table { agent, first, last } => {
                Heard::all(agent).maybe(*first, Heard::first).maybe(*last, Heard::last)
            }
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
