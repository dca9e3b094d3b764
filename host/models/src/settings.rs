//! The settings that shape a model's requests.

mod responses_support;

use folkmoot_core::model::Profile;
use serde_json::{Map, Value};

use crate::provider::{Api, Provider, has_limited_tools_on_bedrock};

pub(crate) struct Settings {
    pub(crate) provider: Provider,
    /// The API that the provider usually serves this model in. A request may use Responses instead.
    pub(crate) api: Api,
    /// The user's choice between OpenAI's two APIs.
    pub(crate) responses_api: Option<bool>,
    /// Whether Responses is tried first if the user has not chosen.
    pub(crate) prefers_responses: bool,
    pub(crate) model: String,
    /// The model's name in events, which is `provider/model`.
    pub(crate) name: String,
    pub(crate) stream: bool,
    pub(crate) temperature: Option<f64>,
    pub(crate) max_output_tokens: Option<u32>,
    pub(crate) legacy_max_tokens: bool,
    pub(crate) reasoning_effort: Option<String>,
    pub(crate) extra_body: Map<String, Value>,
    pub(crate) profile: Profile,
}

impl Settings {
    pub(crate) fn new(provider: Provider, model: String) -> Self {
        Self {
            provider,
            api: provider.api_of(&model),
            responses_api: None,
            prefers_responses: false,
            name: format!("{provider}/{model}"),
            stream: provider != Provider::Bedrock || !has_limited_tools_on_bedrock(&model),
            model,
            temperature: None,
            max_output_tokens: None,
            legacy_max_tokens: !matches!(provider, Provider::OpenAi | Provider::Azure),
            reasoning_effort: None,
            extra_body: Map::new(),
            profile: Profile::default(),
        }
    }
}
