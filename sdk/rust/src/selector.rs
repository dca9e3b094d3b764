//! The argument and the result of a selector's function.

use std::fmt;

use crate::{Chat, Request, Result};

/// What a selector needs to choose the next speaker: the chat, the candidates and a model.
pub struct Selection {
    pub(crate) chat: Chat,
    pub(crate) candidates: Vec<String>,
    pub(crate) host: Box<dyn SelectionHost>,
}

/// What a [`Selection`] needs from the host. The real host and the test kit each implement it.
pub(crate) trait SelectionHost {
    fn explain(&self, reason: &str);
    fn ask(&self, request: Request) -> Result<String, String>;
}

impl Selection {
    /// The chat so far.
    pub fn chat(&self) -> &Chat {
        &self.chat
    }

    /// The members who may speak now, in the team's order. There is at least one.
    pub fn candidates(&self) -> &[String] {
        &self.candidates
    }

    /// Sets the reason for this choice, which the `speaker_selected` event shows.
    pub fn explain(&self, reason: &str) {
        self.host.explain(reason);
    }

    /// Calls the selector's model and returns its reply, which is not added to the chat.
    ///
    /// That is the `model` under `[selector]` in the team file, or else `[models.default]`. If the
    /// model call fails, the run ends and this function does not return.
    ///
    /// ```
    /// use folkmoot_sdk::{Choice, Request, Result, Selection, testing::TestChat};
    ///
    /// fn choose(selection: &Selection) -> Result<Choice> {
    ///     let question = format!("Who is next: {}?", selection.candidates().join(" or "));
    ///     let reply = selection.ask(Request::new().transcript().user(question))?;
    ///     Ok(Choice::speaker(reply.trim()))
    /// }
    ///
    /// let chat = TestChat::new(["Ann", "Bob"], "Plan the launch.");
    /// chat.reply("Bob");
    /// assert_eq!(choose(&chat.selection())?, Choice::speaker("Bob"));
    /// # Ok::<(), folkmoot_sdk::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the selector has no model, or if the run has no turns left. In that case the selector is
    /// only being asked whether the chat is complete.
    pub fn ask(&self, request: Request) -> Result<String> {
        Ok(self.host.ask(request)?)
    }
}

impl fmt::Debug for Selection {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Selection")
            .field("chat", &self.chat)
            .field("candidates", &self.candidates)
            .finish_non_exhaustive()
    }
}

/// A selector's decision.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Choice {
    /// These candidates speak, in parallel if there are several.
    Speak(Vec<String>),
    /// The team's next selector chooses among these candidates. If there is no next selector, the
    /// next of them in the team's order speaks.
    Narrow(Vec<String>),
    /// The same as [`Choice::Narrow`] with all the candidates.
    Defer,
    /// The chat is complete.
    End,
}

impl Choice {
    /// Chooses one candidate.
    pub fn speaker(name: impl Into<String>) -> Self {
        Self::Speak(vec![name.into()])
    }
}
