//! Lets a model choose the speaker.

use std::{fmt, sync::Arc};

use async_trait::async_trait;

use crate::{
    model::{Model, ModelRequest, View},
    role::{Choice, Selection, Selector, TurnError},
    types::{
        Content, MemberInfo, Requester, mentioned,
        text::{counted, shorten},
    },
};

/// Asks a model who speaks next. It forgives a sloppy name, and asks again after a useless answer.
///
/// ```
/// # use folkmoot_core::{builtin::ModelSelector, model::{Model, View}};
/// fn chair(model: impl Model + 'static) -> ModelSelector {
///     ModelSelector::new(model).view(View::new().last(10)).max_attempts(2)
/// }
/// ```
pub struct ModelSelector {
    model: Arc<dyn Model>,
    prompt: String,
    attempts: u32,
    view: View,
}

impl ModelSelector {
    /// A selector with the standard prompt.
    pub fn new(model: impl Model + 'static) -> Self {
        Self {
            model: Arc::new(model),
            prompt: include_str!("model_selector.txt").into(),
            attempts: 3,
            view: View::new(),
        }
    }

    /// Replaces the prompt. `{roles}` becomes the members with their descriptions, `{participants}`
    /// those who may speak, and `{history}` the chat, which otherwise follows the prompt.
    #[must_use]
    pub fn prompt(mut self, prompt: impl Into<String>) -> Self {
        self.prompt = prompt.into();
        self
    }

    /// How many times the model may be asked before the round robin chooses instead. The default is
    /// 3.
    #[must_use]
    pub fn max_attempts(mut self, attempts: u32) -> Self {
        self.attempts = attempts.max(1);
        self
    }

    /// How much of the chat the model sees. The default is all.
    #[must_use]
    pub fn view(mut self, view: View) -> Self {
        self.view = view;
        self
    }

    fn request(&self, selection: &Selection, participants: &str) -> ModelRequest {
        let roles = selection.context.members().map(|member| match member.description.trim() {
            "" => format!("- {}", member.name),
            description => format!("- {}: {description}", member.name),
        });
        let roles = roles.collect::<Vec<_>>().join("\n");
        // Split first, so that braces in a name or a description stay as they are.
        let fill = |template: &str| {
            let parts = template
                .trim()
                .split("{roles}")
                .map(|part| part.replace("{participants}", participants));
            parts.collect::<Vec<_>>().join(&roles)
        };
        let question = "Who of {participants} speaks next? Answer with that one name.";
        let (before, after) =
            self.prompt.split_once("{history}").unwrap_or((&self.prompt, question));
        ModelRequest::new()
            .with_user(fill(before))
            .with_transcript(&selection.context.transcript())
            .with_user(fill(after))
    }
}

#[async_trait]
impl Selector for ModelSelector {
    fn name(&self) -> &str {
        Requester::MODEL_SELECTOR
    }

    fn model(&self) -> Option<&Arc<dyn Model>> {
        Some(&self.model)
    }

    fn model_view(&self) -> View {
        self.view.clone()
    }

    fn may_end(&self) -> bool {
        false
    }

    async fn select(&self, selection: &mut Selection) -> Result<Choice, TurnError> {
        if selection.candidates().len() == 1 {
            return Ok(Choice::Defer);
        }
        let participants = selection.candidates().collect::<Vec<_>>().join(", ");
        let mut request = self.request(selection, &participants);
        let mut answer = Content::default();
        for _ in 0..self.attempts {
            answer = selection.ask(request.clone()).await?;
            let members: Vec<&str> = selection.context.members().map(MemberInfo::name).collect();
            let problem = match mentioned(answer.text(), &members)[..] {
                [name] if selection.candidates().any(|candidate| candidate == name) => {
                    let choice = Choice::speaker(name);
                    selection.explain(&format!("it answered \"{}\"", answer.text().trim()));
                    return Ok(choice);
                }
                [name] => format!("{name} may not speak now."),
                [] => "That names nobody in the chat.".into(),
                _ => "That names more than one member.".into(),
            };
            let correction = format!("{problem} Answer with exactly one of: {participants}.");
            request = request.with_assistant(answer.clone()).with_user(correction);
        }
        Err(TurnError::Failed(format!(
            "it named no one candidate in {}; its last answer was {:?}",
            counted(self.attempts, "attempt"),
            shorten(answer.text(), 100),
        )))
    }
}

impl fmt::Debug for ModelSelector {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("ModelSelector")
            .field("model", &self.model.name())
            .field("attempts", &self.attempts)
            .field("view", &self.view)
            .finish_non_exhaustive()
    }
}
