//! The embedding program's own roles, which a team's description names as it would name plugins.

use std::{collections::BTreeMap, fmt, sync::Arc};

use async_trait::async_trait;
use folkmoot_core::{
    model::{Model, ModelProgress, ModelRequest, Profile, View},
    role::{Agent, Choice, Condition, Hook, Selection, Selector, Tool, TurnError},
    types::{ModelError, ModelReply},
};

pub(super) type Parts = Arc<BTreeMap<String, Part>>;

/// One of your program's own roles, for [`TeamFile::part`](super::TeamFile::part).
#[derive(Clone)]
#[non_exhaustive]
pub enum Part {
    /// For an agent's `tools`.
    Tool(Arc<dyn Tool>),
    /// For the `model` of a `[models]` table whose provider is `program`. That table's keys take the
    /// place of the model's own [`Profile`].
    Model(Arc<dyn Model>),
    /// For an agent's `plugin`.
    Agent(Arc<dyn Agent>),
    /// For `plugin` under `[selector]`. It may ask the model that a plugin would get.
    Selector(Arc<dyn Selector>),
    /// For `hooks`.
    Hook(Arc<dyn Hook>),
    /// For an edge's `condition`, or the team's `until`.
    Condition(Arc<dyn Condition>),
}

impl fmt::Debug for Part {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Tool(_) => "Tool",
            Self::Model(_) => "Model",
            Self::Agent(_) => "Agent",
            Self::Selector(_) => "Selector",
            Self::Hook(_) => "Hook",
            Self::Condition(_) => "Condition",
        })
    }
}

/// A program's selector, with the model that the description gives it.
pub(super) struct SelectorWithModel {
    pub(super) selector: Arc<dyn Selector>,
    pub(super) model: Arc<dyn Model>,
    pub(super) view: View,
}

#[async_trait]
impl Selector for SelectorWithModel {
    fn name(&self) -> &str {
        self.selector.name()
    }

    async fn select(&self, selection: &mut Selection) -> Result<Choice, TurnError> {
        self.selector.select(selection).await
    }

    fn may_end(&self) -> bool {
        self.selector.may_end()
    }

    fn model(&self) -> Option<&Arc<dyn Model>> {
        Some(&self.model)
    }

    fn model_view(&self) -> View {
        self.view.clone()
    }
}

/// A program's model, with the profile that the description gives it.
pub(super) struct ModelWithProfile {
    pub(super) model: Arc<dyn Model>,
    pub(super) profile: Profile,
}

#[async_trait]
impl Model for ModelWithProfile {
    fn name(&self) -> &str {
        self.model.name()
    }

    fn identity(&self) -> &str {
        self.model.identity()
    }

    async fn complete(
        &self,
        request: &ModelRequest,
        progress: &mut ModelProgress,
    ) -> Result<ModelReply, ModelError> {
        self.model.complete(request, progress).await
    }

    fn profile(&self) -> &Profile {
        &self.profile
    }

    fn body(&self, request: &ModelRequest) -> Option<Vec<u8>> {
        self.model.body(request)
    }

    fn secrets(&self) -> Vec<String> {
        self.model.secrets()
    }
}
