//! A model at any provider.

mod builder;

use std::time::Duration;

use async_trait::async_trait;
use folkmoot_core::{
    Model, ModelError, ModelErrorKind, ModelReply, ModelRequest, Profile, Progress,
};
use serde_json::json;

pub use builder::RemoteBuilder;

use crate::{
    Provider, anthropic,
    ask::{Ask, Body, Feature, Settings},
    chat, gemini, ollama,
    provider::Api,
    responses,
    transport::Endpoint,
};

/// A model behind an HTTP API.
pub struct Remote {
    settings: Settings,
    endpoint: Endpoint,
}

impl Remote {
    /// Starts describing the model of this name.
    pub fn builder(provider: Provider, model: impl Into<String>) -> RemoteBuilder {
        RemoteBuilder::new(Settings::new(provider, model.into()))
    }

    fn write(&self, ask: &Ask) -> Body {
        match self.settings.provider.api() {
            Api::Chat => chat::body(ask),
            Api::Responses => responses::body(ask),
            Api::Anthropic => anthropic::body(ask),
            Api::Gemini => gemini::body(ask),
            Api::Ollama => ollama::body(ask),
        }
    }

    async fn send(
        &self,
        body: &Body,
        progress: &mut Progress<'_>,
    ) -> Result<ModelReply, ModelError> {
        let (endpoint, bytes) = (&self.endpoint, body.bytes.clone());
        let mut reply = match self.settings.provider.api() {
            Api::Chat => endpoint.call::<chat::Assembly>(bytes, progress).await,
            Api::Responses => endpoint.call::<responses::Assembly>(bytes, progress).await,
            Api::Anthropic => endpoint.call::<anthropic::Assembly>(bytes, progress).await,
            Api::Gemini => endpoint.call::<gemini::Assembly>(bytes, progress).await,
            Api::Ollama => endpoint.call::<ollama::Assembly>(bytes, progress).await,
        }?;
        // Signed, so that it goes back to this model alone.
        if reply.opaque.is_some() || reply.calls.iter().any(|call| call.opaque.is_some()) {
            let kept = reply.opaque.get_or_insert(json!({}));
            kept["by"] = self.name().into();
            body.prefix.iter().for_each(|prefix| kept["prefix"] = prefix.as_str().into());
        }
        Ok(reply)
    }

    /// The same request, without something that nobody declared and that the server has refused.
    fn concede<'a>(
        &self,
        ask: &Ask<'a>,
        refused: &Body,
        error: &ModelError,
    ) -> Option<(Feature, Ask<'a>)> {
        let blamed =
            Feature::blamed(error.detail()).filter(|_| error.kind() == ModelErrorKind::Rejected);
        blamed
            .filter_map(|feature| Some((feature, ask.without(feature)?)))
            .find(|(_, less)| self.write(less).bytes != refused.bytes)
    }
}

#[async_trait]
impl Model for Remote {
    fn name(&self) -> &str {
        &self.settings.name
    }

    async fn complete(
        &self,
        request: &ModelRequest,
        progress: &mut Progress<'_>,
    ) -> Result<ModelReply, ModelError> {
        let mut ask = Ask::new(&self.settings, request);
        loop {
            let body = self.write(&ask);
            let error = match self.send(&body, progress).await {
                Ok(reply) => return Ok(reply),
                Err(error) => error,
            };
            let (feature, less) = self.concede(&ask, &body, &error).ok_or_else(|| error.clone())?;
            let detail = format!("{}; it is sent again {feature}", error.detail());
            progress.retrying(&ModelError::new(error.kind(), detail), Duration::ZERO).await;
            ask = less;
        }
    }

    fn profile(&self) -> &Profile {
        &self.settings.profile
    }

    fn body(&self, request: &ModelRequest) -> Option<Vec<u8>> {
        Some(self.write(&Ask::new(&self.settings, request)).bytes.into())
    }

    fn secrets(&self) -> Vec<String> {
        self.endpoint.secrets().into()
    }
}
