//! The selector role, which chooses who speaks next.

use std::{fmt, sync::Arc};

use async_trait::async_trait;
use auto_impl::auto_impl;

use super::{Context, HostRef, TurnError};
use crate::{
    model::{Model, ModelRequest, View},
    types::{Content, LastSpeaker},
};

/// Chooses who speaks next.
///
/// A team asks its selectors in order until one decides. If none does, the next candidate in the
/// team's order speaks, so a team with no selector is a round robin.
///
/// ```
/// # use async_trait::async_trait;
/// # use folkmoot_core::role::*;
/// /// Gives the turn to whoever the last message mentions with an `@`.
/// struct Mentions;
///
/// #[async_trait]
/// impl Selector for Mentions {
///     fn name(&self) -> &str {
///         "mentions"
///     }
///
///     async fn select(&self, selection: &mut Selection) -> Result<Choice, TurnError> {
///         let transcript = selection.context().transcript();
///         let text = transcript.last().map_or("", |message| message.content().text());
///         let mentioned = selection.candidates().find(|name| text.contains(&format!("@{name}")));
///         Ok(mentioned.map_or(Choice::Defer, Choice::speaker))
///     }
/// }
/// ```
#[async_trait]
#[auto_impl(Arc)]
pub trait Selector: Send + Sync {
    /// Its name in events.
    fn name(&self) -> &str;

    /// Decides, or leaves the choice to the next selector.
    async fn select(&self, selection: &mut Selection) -> Result<Choice, TurnError>;

    /// Whether it ever answers [`Choice::End`].
    ///
    /// If so, it is asked once more when the turns have run out, so that a chat that finished on
    /// its last turn counts as complete. [`Selection::ask`] fails that time.
    fn may_end(&self) -> bool {
        true
    }

    /// The model that [`Selection::ask`] calls. The team redacts its key and counts its tokens.
    fn model(&self) -> Option<&Arc<dyn Model>> {
        None
    }

    /// How much of the chat that model sees. The default is all of it.
    fn model_view(&self) -> View {
        View::new()
    }
}

/// A selector's answer.
#[derive(Clone, Debug, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Choice {
    /// These candidates speak, in parallel if there are several.
    Speak(Vec<String>),
    /// The next selector chooses among these.
    Narrow(Vec<String>),
    /// The next selector chooses.
    Defer,
    /// The chat is complete.
    End,
}

impl Choice {
    /// This one candidate speaks.
    pub fn speaker(name: impl Into<String>) -> Self {
        Self::Speak(vec![name.into()])
    }
}

/// The question put to a selector.
///
/// It can be cloned and sent to another task, and it closes when the selector returns.
#[derive(Clone)]
pub struct Selection {
    pub(crate) context: Context,
    pub(crate) candidates: Arc<[Arc<str>]>,
    /// Empty before a team's first turn. For an inner team they may be from its previous chat.
    pub(crate) last_speakers: Arc<[LastSpeaker]>,
    /// Whether this chat has had no turn yet.
    pub(crate) is_first_turn: bool,
    pub(crate) host: HostRef<dyn SelectionHost>,
}

/// What the engine does for a [`Selection`].
#[async_trait]
pub(crate) trait SelectionHost: Send + Sync {
    fn explain(&self, reason: &str);
    async fn ask(&self, request: ModelRequest) -> Result<Content, TurnError>;
}

impl Selection {
    /// The members who may speak now, in the team's order. There is at least one.
    pub fn candidates(&self) -> impl ExactSizeIterator<Item = &str> + Clone {
        self.candidates.iter().map(|name| &**name)
    }

    /// The transcript, state and log.
    pub fn context(&self) -> &Context {
        &self.context
    }

    /// The context, for changing the state.
    pub fn context_mut(&mut self) -> &mut Context {
        &mut self.context
    }

    /// Sets the reason for the coming choice, which the run's events show.
    pub fn explain(&mut self, reason: &str) {
        if let Ok(host) = self.host.get() {
            host.explain(reason);
        }
    }

    /// Asks the selector's own [model](Selector::model). This is a step, like
    /// [`Turn::ask`](super::Turn::ask): it is recorded, and a resumed run does not pay for it again.
    ///
    /// # Errors
    ///
    /// If the selector has no model, the turns have run out, or the model or the store fails.
    pub fn ask(
        &mut self,
        request: ModelRequest,
    ) -> impl Future<Output = Result<Content, TurnError>> + Send + use<> {
        self.host.step(|host| async move { host.ask(request).await })
    }
}

impl fmt::Debug for Selection {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Selection")
            .field("context", &self.context)
            .field("candidates", &self.candidates)
            .finish_non_exhaustive()
    }
}
