//! What is declared of a model.

use std::{fmt, iter, sync::Arc};

use super::Model;
use crate::types::Price;

/// What a model can do, what it costs, and which models to fall back on.
///
/// An ability that is `None` is assumed, until the provider refuses it.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Profile {
    /// Whether it sees images.
    pub vision: Option<bool>,
    /// Whether it reads PDFs.
    pub pdf: Option<bool>,
    /// Whether it calls tools.
    pub tools: Option<bool>,
    /// Whether it can be held to JSON.
    pub json: Option<bool>,
    /// Whether it can be held to a JSON Schema.
    pub structured_output: Option<bool>,
    /// Whether it takes a system prompt. If not, the instructions open the first message.
    pub system_prompt: Option<bool>,
    /// The size of its context. A request is kept to three quarters of it.
    pub context_tokens: Option<u64>,
    /// The size of its context according to its maker. This counts only if `context_tokens` is not
    /// set, and then only a request that exceeds it is cut.
    pub listed_context_tokens: Option<u64>,
    /// Its price.
    pub price: Option<Price>,
    /// The models to ask in order if this one is down, slow, rate-limited or out of credit. Their
    /// own fallbacks are not used.
    pub fallbacks: Vec<Arc<dyn Model>>,
}

impl Profile {
    /// The most tokens to send. The rest of the context is for the answer, and for estimation error.
    pub(crate) fn token_limit(&self, request_tokens: impl FnOnce() -> u64) -> Option<u64> {
        let context = match (self.context_tokens, self.listed_context_tokens) {
            (Some(declared), _) => declared,
            (None, Some(listed)) if request_tokens() > listed => listed,
            (None, _) => return None,
        };
        Some(context / 4 * 3)
    }
}

impl fmt::Debug for Profile {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let fallbacks: Vec<_> = self.fallbacks.iter().map(|model| model.name()).collect();
        formatter
            .debug_struct("Profile")
            .field("vision", &self.vision)
            .field("pdf", &self.pdf)
            .field("tools", &self.tools)
            .field("json", &self.json)
            .field("structured_output", &self.structured_output)
            .field("system_prompt", &self.system_prompt)
            .field("context_tokens", &self.context_tokens)
            .field("listed_context_tokens", &self.listed_context_tokens)
            .field("price", &self.price)
            .field("fallbacks", &fallbacks)
            .finish()
    }
}

/// A model, and then its fallbacks.
pub(crate) fn with_fallbacks(model: &dyn Model) -> impl Iterator<Item = &dyn Model> {
    iter::once(model).chain(model.profile().fallbacks.iter().map(|fallback| &**fallback))
}
