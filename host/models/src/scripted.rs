//! A model that reads its replies from a script, for tests and demos.

use std::{collections::HashMap, time::Duration};

use async_trait::async_trait;
use folkmoot_core::{
    model::{Model, ModelProgress, ModelRequest, Profile},
    types::{Content, ModelError, ModelErrorKind, ModelReply, Requester, text::counted},
};

use crate::{api::write_body, provider::Provider, request::PreparedRequest, settings::Settings};

/// A model that returns scripted replies, and needs no server or key.
///
/// The script has a list of replies for each name. A member reads the list under its own name, and
/// so does a custom selector that asks this model. The built-in model selector reads the list that
/// [`selects`](Self::selects) fills. Every run starts at the top of each list, and a call past the
/// end of a list fails.
///
/// ```
/// # use folkmoot_core::{team::Member, types::ModelReply};
/// # use folkmoot_models::Scripted;
/// # use serde_json::json;
/// let script = Scripted::new()
///     .selects("Clerk")
///     .replies("Clerk", ModelReply::default().call("stock", json!({ "sku": "A-7" })))
///     .says("Clerk", "We have 12.");
/// let clerk = Member::new("Clerk").with_model(script);
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Scripted {
    /// The replies for each member or custom selector, by its name.
    replies: HashMap<String, Vec<ModelReply>>,
    /// The model selector's replies are kept apart, since a member may have the same name.
    selections: Vec<ModelReply>,
    pace: Duration,
    profile: Profile,
}

impl Scripted {
    /// Returns an empty script.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a text reply for the member or the custom selector of this name.
    pub fn says(self, name: impl Into<String>, text: impl Into<Content>) -> Self {
        self.replies(name, ModelReply::new(text))
    }

    /// Adds any reply, such as one that calls tools, for the member or the custom selector of this
    /// name.
    pub fn replies(mut self, name: impl Into<String>, reply: ModelReply) -> Self {
        self.replies.entry(name.into()).or_default().push(reply);
        self
    }

    /// Adds a reply for the built-in model selector. It is usually the next speaker's name.
    pub fn selects(mut self, answer: impl Into<Content>) -> Self {
        self.selections.push(ModelReply::new(answer));
        self
    }

    /// Declares the model's capabilities, price and fallbacks.
    pub fn profile(self, profile: Profile) -> Self {
        Self { profile, ..self }
    }

    /// Streams each reply a word at a time, with this pause before each word.
    pub fn pace(self, pause: Duration) -> Self {
        Self { pace: pause, ..self }
    }

    fn replies_for(&self, requester: &Requester) -> &[ModelReply] {
        match requester {
            Requester::Selector(name) if **name == *Requester::MODEL_SELECTOR => &self.selections,
            Requester::Member(name) | Requester::Selector(name) => {
                self.replies.get(&**name).map_or(&[], Vec::as_slice)
            }
        }
    }
}

#[async_trait]
impl Model for Scripted {
    fn name(&self) -> &str {
        "scripted"
    }

    async fn complete(
        &self,
        request: &ModelRequest,
        progress: &mut ModelProgress,
    ) -> Result<ModelReply, ModelError> {
        if progress.is_inspected()
            && let Some(body) = self.body(request)
        {
            progress.sending(&body);
        }
        let requester = request.requester();
        let replies = self.replies_for(requester);
        let Some(reply) = replies.get(request.ordinal()) else {
            let lines = counted(replies.len() as u64, "line");
            let detail = format!("the script has only {lines} for {requester}");
            return Err(ModelError::new(ModelErrorKind::Rejected, detail));
        };
        if self.pace.is_zero() {
            progress.text(reply.content.text()).await;
        } else {
            for word in reply.content.text().split_inclusive(' ') {
                tokio::time::sleep(self.pace).await;
                progress.text(word).await;
            }
        }
        Ok(reply.clone())
    }

    fn profile(&self) -> &Profile {
        &self.profile
    }

    fn replies_in_order(&self) -> bool {
        true
    }

    /// Returns the body that Chat Completions would be sent, so that requests can be inspected.
    fn body(&self, request: &ModelRequest) -> Option<Vec<u8>> {
        let settings = Settings {
            stream: false,
            responses_api: Some(false),
            profile: self.profile.clone(),
            ..Settings::new(Provider::OpenAi, self.name().into())
        };
        Some(write_body(&PreparedRequest::new(&settings, request)).bytes.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_model_selector_reads_the_list_of_selections() {
        let name = Requester::MODEL_SELECTOR;
        let script = Scripted::new().selects("ann").says(name, "Hello.").says("judge", "bob");
        for (requester, expected) in [
            (Requester::Selector(name.into()), vec!["ann"]),
            (Requester::Member(name.into()), vec!["Hello."]),
            (Requester::Selector("judge".into()), vec!["bob"]),
            (Requester::Selector("other".into()), vec![]),
        ] {
            let replies = script.replies_for(&requester).iter();
            let texts: Vec<_> = replies.map(|reply| reply.content.text()).collect();
            assert_eq!(texts, expected, "{requester:?}");
        }
    }
}
