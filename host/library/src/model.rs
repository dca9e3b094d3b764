//! Language models, and how much of the chat they see.
//!
//! [`Remote`] calls a provider, and [`Scripted`] returns replies that you wrote in advance.
//! Implement [`Model`] for anything else.
//!
//! ```
//! use folkmoot_host::Member;
//! use folkmoot_host::model::{Provider, Remote, View};
//!
//! let model = Remote::builder(Provider::Ollama, "qwen3").temperature(0.2).build()?;
//! let analyst = Member::new("Analyst").with_model(model).with_view(View::new().last(20));
//! # Ok::<(), folkmoot_host::model::SettingError>(())
//! ```

#[doc(inline)]
pub use folkmoot_core::{
    model::{Model, ModelMessage, ModelProgress, ModelRequest, Profile, SpeakerFilter, View},
    types::{ModelError, ModelErrorKind, ModelReply, Price, Requester},
};
#[doc(inline)]
pub use folkmoot_models::{Embeddings, Provider, Remote, RemoteBuilder, Scripted, SettingError};
