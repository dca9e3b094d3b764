//! A model behind a provider's HTTP API.

mod builder;

use std::{fmt, time::Duration};

use async_trait::async_trait;
use folkmoot_core::{
    model::{Model, ModelProgress, ModelRequest, Profile},
    types::{ModelError, ModelErrorKind, ModelReply},
};
use serde_json::json;

pub use builder::RemoteBuilder;

use crate::{
    adjustments::{Adjustments, Workaround},
    api::{self, write_body},
    provider::{Api, Provider},
    request::{AdjustedRequest, PreparedRequest, RequestBody},
    settings::Settings,
    transport::{CallError, Endpoint},
};

/// A model behind an HTTP API.
///
/// It retries errors that may be temporary. If the server rejects an optional feature, such as
/// images or a temperature, the request is sent again without it.
///
/// ```
/// # use folkmoot_core::team::Member;
/// # use folkmoot_models::{Provider, Remote};
/// let model = Remote::builder(Provider::Ollama, "qwen3").temperature(0.2).build()?;
/// let writer = Member::new("Writer").with_model(model);
/// # Ok::<(), folkmoot_models::SettingError>(())
/// ```
pub struct Remote {
    settings: Settings,
    identity: String,
    endpoint: Endpoint,
    /// The endpoint of Responses, if the provider has both of OpenAI's APIs.
    responses_endpoint: Option<Endpoint>,
}

impl Remote {
    /// Returns a builder for the model that the provider knows by this name.
    pub fn builder(provider: Provider, model: impl Into<String>) -> RemoteBuilder {
        RemoteBuilder::new(Settings::new(provider, model.into()))
    }

    async fn send(
        &self,
        api: Api,
        body: &RequestBody,
        progress: &mut ModelProgress,
    ) -> Result<ModelReply, CallError> {
        let endpoint = match &self.responses_endpoint {
            Some(endpoint) if api == Api::Responses => endpoint,
            _ => &self.endpoint,
        };
        let mut reply = api::call(api, endpoint, body.bytes.clone(), progress).await?;
        // The run replaces the calls' ids with its own, so the provider's are saved here.
        if reply.calls.iter().any(|call| !call.id.is_empty()) {
            let ids = reply.calls.iter().map(|call| call.id.as_str()).collect();
            reply.opaque.get_or_insert(json!({}))["ids"] = ids;
        }
        // The opaque data is marked with this model's name, so that no other model is sent it.
        if reply.opaque.is_some() || reply.calls.iter().any(|call| call.opaque.is_some()) {
            let opaque = reply.opaque.get_or_insert(json!({}));
            opaque["by"] = self.name().into();
            if let Some(hash) = &body.prefix_hash {
                opaque["prefix"] = hash.as_str().into();
            }
        }
        Ok(reply)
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
        let mut request = PreparedRequest::new(&self.settings, request);
        request.adjustments.hides_images = false;
        // Each of OpenAI's APIs may tell us to use the other, so the API is switched only once.
        let mut error_before_switch = None;
        loop {
            let body = write_body(&request);
            record_adjustments(&request, progress);
            let failed = match self.send(request.api(), &body, progress).await {
                Ok(reply) => return Ok(reply),
                Err(failed) => failed,
            };
            let Some(adjusted) = drop_rejected_feature(&request, &body, &failed) else {
                return Err(failed.error);
            };
            if adjusted.request.api() != request.api() {
                if let Some(error) = error_before_switch {
                    return Err(error);
                }
                error_before_switch = Some(failed.error.clone());
            }
            let detail = format!("{}; it is sent again {}", failed.error.detail(), adjusted.change);
            progress.retrying(&ModelError::new(failed.error.kind(), detail), Duration::ZERO).await;
            request = adjusted.request;
        }
    }

    fn profile(&self) -> &Profile {
        &self.settings.profile
    }

    fn body(&self, request: &ModelRequest) -> Option<Vec<u8>> {
        Some(write_body(&PreparedRequest::new(&self.settings, request)).bytes.into())
    }

    fn secrets(&self) -> Vec<String> {
        self.endpoint.secrets()
    }
}

/// Shows only the name, since the key, the URL and the headers may be secret.
impl fmt::Debug for Remote {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Remote").field("name", &self.settings.name).finish_non_exhaustive()
    }
}

/// Applies the first workaround that changes the rejected body. Returns `None` if none does.
fn drop_rejected_feature<'a>(
    request: &PreparedRequest<'a>,
    rejected: &RequestBody,
    failed: &CallError,
) -> Option<AdjustedRequest<'a>> {
    let mut workarounds = failed.workarounds.clone();
    // Some of Azure's models and regions have no Responses, and they say so in many ways.
    let is_rejected =
        matches!(failed.error.kind(), ModelErrorKind::Rejected | ModelErrorKind::NotFound);
    if is_rejected && request.adjustments.responses_api.is_none() {
        workarounds.push(Workaround::UseChatCompletions);
    }
    workarounds
        .into_iter()
        .map(|workaround| request.with_workaround(workaround))
        .find(|adjusted| write_body(&adjusted.request).bytes != rejected.bytes)
}

/// Reports a request's adjustments to the run, which stores them. They include the API, since a
/// replay does not know the server that chose it.
fn record_adjustments(request: &PreparedRequest, progress: &mut ModelProgress) {
    let mut adjustments = request.adjustments.clone();
    if request.api() != request.settings.api {
        adjustments.responses_api = Some(true);
    }
    if adjustments != Adjustments::default() || request.was_adjusted() {
        progress.adjust(json!(adjustments));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::SettingError;

    #[test]
    fn chat_completions_is_tried_only_until_responses_has_answered() -> Result<(), SettingError> {
        let model = Remote::builder(Provider::Azure, "m").base_url("https://a.openai.azure.com");
        let model = model.build()?;
        let original = ModelRequest::new();
        let next_api = |request: &PreparedRequest, kind| {
            let failed = CallError { error: ModelError::new(kind, "?"), workarounds: Vec::new() };
            let adjusted = drop_rejected_feature(request, &write_body(request), &failed)?;
            Some(adjusted.request.api())
        };
        let mut request = PreparedRequest::new(&model.settings, &original);
        assert!(next_api(&request, ModelErrorKind::NotFound) == Some(Api::ChatCompletions));
        assert!(next_api(&request, ModelErrorKind::Unavailable).is_none());
        request.adjustments.responses_api = Some(true);
        assert!(next_api(&request, ModelErrorKind::NotFound).is_none());
        Ok(())
    }

    #[test]
    fn debug_output_has_the_name_and_no_secret() -> Result<(), SettingError> {
        let builder = Remote::builder(Provider::Vllm, "m")
            .base_url("http://localhost/?key=hunter2")
            .api_key("hunter2")
            .header("x-token", "hunter2");
        for output in [format!("{builder:?}"), format!("{:?}", builder.build()?)] {
            assert!(output.contains("vllm/m") && !output.contains("hunter2"), "{output}");
        }
        Ok(())
    }
}
