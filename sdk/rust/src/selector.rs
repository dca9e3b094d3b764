use crate::Chat;

/// The question put to a selector.
pub struct Selection {
    pub(crate) chat: Chat,
    pub(crate) candidates: Vec<String>,
    pub(crate) explain: Box<dyn Fn(&str)>,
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

    /// Gives the reason for the coming choice, for the run's events.
    pub fn explain(&self, reason: &str) {
        (self.explain)(reason);
    }
}

/// A selector's answer.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Choice {
    /// These candidates speak, side by side if there are several.
    Speak(Vec<String>),
    /// The team's selector model chooses among these. Without one, the next in order speaks.
    Narrow(Vec<String>),
    /// The same, among all the candidates.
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
