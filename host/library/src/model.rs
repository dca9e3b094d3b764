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
pub use folkmoot_models::{
    Embeddings, LocalModel, Provider, Remote, RemoteBuilder, Scripted, SettingError,
};

use crate::{error::Error, host::Host};

impl Host {
    /// Describes an embedding model on the Hugging Face hub. It is downloaded into this host's cache
    /// when it is first used.
    ///
    /// ```no_run
    /// use folkmoot_host::{Host, model::Embeddings};
    ///
    /// let host = Host::new()?;
    /// let embeddings = Embeddings::local(host.hub_model("Xenova/all-MiniLM-L6-v2")?)?;
    /// let memory = host.memory().with_embeddings(embeddings);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the host has no cache.
    pub fn hub_model(&self, name: &str) -> Result<LocalModel, Error> {
        let host = self.clone();
        let model = LocalModel::on_hub(name, self.cache()?.join("models"));
        Ok(model.on_progress(move |progress| host.progress_listener()(progress)))
    }
}
