//! The [`Model`] trait, the requests that it answers, and how much of the chat they hold.

mod item;
mod profile;
mod progress;
mod request;
mod request_hash;
mod summary;
mod view;
mod window;

use std::sync::LazyLock;

use async_trait::async_trait;
use auto_impl::auto_impl;

pub(crate) use item::{Item, Perspective};
pub use profile::Profile;
pub(crate) use profile::with_fallbacks;
pub use progress::ModelProgress;
pub(crate) use progress::ProgressHost;
pub use request::{ModelMessage, ModelRequest};
pub(crate) use request_hash::{RequestPart, differing_parts};
pub(crate) use summary::Summary;
pub(crate) use view::estimate_tokens;
pub use view::{SpeakerFilter, View};
pub(crate) use window::ContextWindow;

use crate::types::{ModelError, ModelReply};

/// A language model. Many runs may call one at once, so it keeps nothing between calls.
///
/// ```
/// # use async_trait::async_trait;
/// # use folkmoot_core::{model::*, types::*};
/// struct Echo;
///
/// #[async_trait]
/// impl Model for Echo {
///     fn name(&self) -> &str {
///         "test/echo"
///     }
///
///     async fn complete(
///         &self,
///         request: &ModelRequest,
///         progress: &mut ModelProgress,
///     ) -> Result<ModelReply, ModelError> {
///         let text = request.messages().last().map_or("", ModelMessage::text);
///         progress.text(text).await;
///         Ok(ModelReply::new(text))
///     }
/// }
/// ```
#[async_trait]
#[auto_impl(Arc)]
pub trait Model: Send + Sync {
    /// Its name in events, as `PROVIDER/NAME`.
    fn name(&self) -> &str;

    /// The key under which a run remembers its [adjustments](ModelProgress::adjust).
    ///
    /// Two models with the same name and different servers must differ here. It is stored, so it
    /// must hold no secret.
    fn identity(&self) -> &str {
        self.name()
    }

    /// Answers a request, retrying if that can help. An error ends the run.
    async fn complete(
        &self,
        request: &ModelRequest,
        progress: &mut ModelProgress,
    ) -> Result<ModelReply, ModelError>;

    /// What it can do, and what it costs.
    fn profile(&self) -> &Profile {
        static UNKNOWN: LazyLock<Profile> = LazyLock::new(Profile::default);
        &UNKNOWN
    }

    /// Whether its reply depends on how many calls came before, as a script's does. The tasks of a
    /// fan-out then run one at a time.
    fn replies_in_order(&self) -> bool {
        false
    }

    /// The bytes that it would send for a request. This lets a user inspect a stored run's requests.
    fn body(&self, _request: &ModelRequest) -> Option<Vec<u8>> {
        None
    }

    /// The keys that it holds. A run redacts them wherever they appear.
    fn secrets(&self) -> Vec<String> {
        Vec::new()
    }
}
