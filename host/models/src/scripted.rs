//! A model that reads its replies from a script, for tests and demos.

use std::{collections::HashMap, time::Duration};

use async_trait::async_trait;
use folkmoot_core::{
    model::{Model, ModelProgress, ModelRequest, Profile},
    types::Requester,
    types::{Content, ModelError, ModelErrorKind, ModelReply, text::counted},
};

use crate::{
    Provider,
    ask::{Ask, Settings},
    chat,
};

/// Gives each member its scripted replies in order, from the top in every run.
#[derive(Clone, Default)]
#[must_use]
pub struct Scripted {
    /// By member. `None` is the selector.
    replies: HashMap<Option<String>, Vec<ModelReply>>,
    pace: Duration,
    profile: Profile,
}

impl Scripted {
    /// An empty script.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a reply of text for a member.
    pub fn says(self, member: impl Into<String>, text: impl Into<Content>) -> Self {
        self.replies(member, ModelReply::new(text))
    }

    /// Adds any reply for a member, such as one that calls tools.
    pub fn replies(mut self, member: impl Into<String>, reply: ModelReply) -> Self {
        self.replies.entry(Some(member.into())).or_default().push(reply);
        self
    }

    /// Adds a reply for the model selector.
    pub fn selects(mut self, answer: impl Into<Content>) -> Self {
        self.replies.entry(None).or_default().push(ModelReply::new(answer));
        self
    }

    /// Declares what it can do, what it costs, and its fallbacks.
    pub fn profile(self, profile: Profile) -> Self {
        Self { profile, ..self }
    }

    /// Streams replies a word at a time, with this pause before each.
    pub fn pace(mut self, pause: Duration) -> Self {
        self.pace = pause;
        self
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
        if progress.is_inspected() {
            self.body(request).inspect(|body| progress.sending(body));
        }
        let requester = request.requester();
        let name = match requester {
            Requester::Selector(name) if **name == *Requester::MODEL_SELECTOR => None,
            Requester::Member(name) | Requester::Selector(name) => Some(name.to_string()),
        };
        let script = self.replies.get(&name).map_or(&[][..], Vec::as_slice);
        let reply = script.get(request.ordinal()).ok_or_else(|| {
            let lines = counted(script.len() as u64, "line");
            ModelError::new(
                ModelErrorKind::Rejected,
                format!("the script has only {lines} for {requester}"),
            )
        })?;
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

    /// As Chat Completions would have it.
    fn body(&self, request: &ModelRequest) -> Option<Vec<u8>> {
        let settings = Settings {
            stream: false,
            profile: self.profile.clone(),
            ..Settings::new(Provider::OpenAi, self.name().into())
        };
        Some(chat::body(&Ask::new(&settings, request)).bytes.into())
    }
}
