//! A model at any provider.

mod builder;

use std::time::Duration;

use async_trait::async_trait;
use folkmoot_core::{
    model::{Model, ModelProgress, ModelRequest, Profile},
    types::{ModelError, ModelErrorKind, ModelReply},
};
use serde_json::json;

pub use builder::RemoteBuilder;

use crate::{
    Provider, anthropic,
    ask::{Adjustments, Ask, Body, Remedy, Settings},
    bedrock, chat, gemini, ollama,
    provider::Api,
    responses,
    transport::{CallError, Endpoint},
};

/// A model behind an HTTP API.
pub struct Remote {
    settings: Settings,
    identity: String,
    endpoint: Endpoint,
    /// For a provider that has both of OpenAI's APIs.
    responses: Option<Endpoint>,
}

impl Remote {
    /// Starts describing the model of this name.
    pub fn builder(provider: Provider, model: impl Into<String>) -> RemoteBuilder {
        RemoteBuilder::new(Settings::new(provider, model.into()))
    }

    async fn send(
        &self,
        api: Api,
        body: &Body,
        progress: &mut ModelProgress,
    ) -> Result<ModelReply, CallError> {
        let (endpoint, bytes) = (&self.endpoint, body.bytes.clone());
        let mut reply = match api {
            Api::Chat => endpoint.call::<chat::Assembly>(bytes, progress).await,
            Api::Responses => {
                let endpoint = self.responses.as_ref().unwrap_or(endpoint);
                endpoint.call::<responses::Assembly>(bytes, progress).await
            }
            Api::Anthropic => endpoint.call::<anthropic::Assembly>(bytes, progress).await,
            Api::Gemini => gemini::call(endpoint, bytes, progress).await,
            Api::Converse => endpoint.call::<bedrock::Assembly>(bytes, progress).await,
            Api::Ollama => endpoint.call::<ollama::Assembly>(bytes, progress).await,
        }?;
        // The run is about to give the calls ids of its own.
        if reply.calls.iter().any(|call| !call.id.is_empty()) {
            let ids = reply.calls.iter().map(|call| call.id.as_str()).collect();
            reply.opaque.get_or_insert(json!({}))["ids"] = ids;
        }
        // Signed, so that it goes back to this model alone.
        if reply.opaque.is_some() || reply.calls.iter().any(|call| call.opaque.is_some()) {
            let kept = reply.opaque.get_or_insert(json!({}));
            kept["by"] = self.name().into();
            body.prefix.iter().for_each(|prefix| kept["prefix"] = prefix.as_str().into());
        }
        Ok(reply)
    }
}

fn write(ask: &Ask) -> Body {
    match ask.api() {
        Api::Chat => chat::body(ask),
        Api::Responses => responses::body(ask),
        Api::Anthropic => anthropic::body(ask),
        Api::Gemini => gemini::body(ask),
        Api::Converse => bedrock::body(ask),
        Api::Ollama => ollama::body(ask),
    }
}

/// The request with the first remedy that changes it, and how it is changed.
fn concede<'a>(ask: &Ask<'a>, refused: &Body, failed: &CallError) -> Option<(Ask<'a>, String)> {
    let mut remedies = failed.remedies.clone();
    // Some of Azure's models and regions have no Responses, and say so in many ways.
    let is_refusal =
        matches!(failed.error.kind(), ModelErrorKind::Rejected | ModelErrorKind::NotFound);
    if is_refusal && ask.adjustments.responses_api.is_none() {
        remedies.push(Remedy::UseChatCompletions);
    }
    let mut changed = remedies.into_iter().map(|remedy| ask.with(remedy));
    changed.find(|(changed, _)| write(changed).bytes != refused.bytes)
}

/// Tells the run how a request is sent. That includes the API, since a replay knows no server.
fn report(ask: &Ask, progress: &mut ModelProgress) {
    let mut adjustments = ask.adjustments.clone();
    if ask.api() != ask.settings.api {
        adjustments.responses_api = Some(true);
    }
    if adjustments != Adjustments::default() || ask.was_adjusted() {
        progress.adjust(json!(adjustments));
    }
}

#[async_trait]
impl Model for Remote {
    fn name(&self) -> &str {
        &self.settings.name
    }

    fn identity(&self) -> &str {
        &self.identity
    }

    async fn complete(
        &self,
        request: &ModelRequest,
        progress: &mut ModelProgress,
    ) -> Result<ModelReply, ModelError> {
        let mut ask = Ask::new(&self.settings, request);
        ask.adjustments.hides_images = false;
        // The refusal after which the other API was tried. Each may point to the other.
        let mut first_refusal = None;
        loop {
            let body = write(&ask);
            report(&ask, progress);
            let failed = match self.send(ask.api(), &body, progress).await {
                Ok(reply) => return Ok(reply),
                Err(failed) => failed,
            };
            let Some((changed, how)) = concede(&ask, &body, &failed) else {
                return Err(failed.error);
            };
            if changed.api() != ask.api()
                && let Some(first) = first_refusal.replace(failed.error.clone())
            {
                return Err(first);
            }
            let detail = format!("{}; it is sent again {how}", failed.error.detail());
            progress.retrying(&ModelError::new(failed.error.kind(), detail), Duration::ZERO).await;
            ask = changed;
        }
    }

    fn profile(&self) -> &Profile {
        &self.settings.profile
    }

    fn body(&self, request: &ModelRequest) -> Option<Vec<u8>> {
        Some(write(&Ask::new(&self.settings, request)).bytes.into())
    }

    fn secrets(&self) -> Vec<String> {
        self.endpoint.secrets()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::SettingError;

    #[test]
    fn chat_completions_is_tried_only_until_responses_has_answered() -> Result<(), SettingError> {
        let model = Remote::builder(Provider::Azure, "m").base_url("https://a.openai.azure.com");
        let model = model.build()?;
        let request = ModelRequest::new();
        let next_api = |ask: &Ask, kind| {
            let failed = CallError { error: ModelError::new(kind, "?"), remedies: Vec::new() };
            concede(ask, &write(ask), &failed).map(|(changed, _)| changed.api())
        };
        let mut ask = Ask::new(&model.settings, &request);
        assert!(next_api(&ask, ModelErrorKind::NotFound) == Some(Api::Chat));
        assert!(next_api(&ask, ModelErrorKind::Unavailable).is_none());
        ask.adjustments.responses_api = Some(true);
        assert!(next_api(&ask, ModelErrorKind::NotFound).is_none());
        Ok(())
    }
}
