//! What is declared of a model.

use std::{iter, sync::Arc};

use super::Model;
use crate::Price;

/// What a model can do, what it costs, and which others stand in for it.
///
/// An ability that is `None` is taken for granted, until the provider refuses it.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Profile {
    /// Whether it sees images.
    pub vision: Option<bool>,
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
    /// The size that its maker gives. It counts only if `context_tokens` is not set, and only a
    /// request that passes it is cut.
    pub listed_context_tokens: Option<u64>,
    /// Its price.
    pub price: Option<Price>,
    /// Asked in order if it is down, slow, rate-limited or out of credit. Their own are not.
    pub fallbacks: Vec<Arc<dyn Model>>,
}

impl Profile {
    /// The tokens to which a request is kept. The rest is for the answer, and for the error of the
    /// estimate. `size` gives the request's tokens.
    pub(crate) fn room(&self, size: impl FnOnce() -> u64) -> Option<u64> {
        let context = match (self.context_tokens, self.listed_context_tokens) {
            (Some(declared), _) => declared,
            (None, Some(listed)) if size() > listed => listed,
            (None, _) => return None,
        };
        Some(context / 4 * 3)
    }
}

/// A model, and then its fallbacks.
pub(crate) fn chain(model: &dyn Model) -> impl Iterator<Item = &dyn Model> {
    iter::once(model).chain(model.profile().fallbacks.iter().map(|fallback| &**fallback))
}
