//! A `.py` file as a selector, an agent or a hook.

use std::sync::Arc;

use async_trait::async_trait;
use folkmoot_core::{
    model::{Model, View},
    role::{Agent, Choice, Hook, HookError, Moment, Selection, Selector, Turn, TurnError},
    types::{Content, MemberInfo, Point, ToolSpec, Verdict},
};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{LoadedFile, Role, content::GuestContent, parse_result};

pub(super) struct PythonSelector {
    pub(super) plugin: Arc<LoadedFile>,
    pub(super) model: Option<Arc<dyn Model>>,
    pub(super) view: View,
}

pub(super) struct PythonAgent(pub(super) Arc<LoadedFile>);

pub(super) struct PythonHook {
    pub(super) plugin: Arc<LoadedFile>,
    pub(super) points: Vec<Point>,
}

#[async_trait]
impl Selector for PythonSelector {
    fn name(&self) -> &str {
        &self.plugin.file.name
    }

    fn model(&self) -> Option<&Arc<dyn Model>> {
        self.model.as_ref()
    }

    fn model_view(&self) -> View {
        self.view.clone()
    }

    async fn select(&self, selection: &mut Selection) -> Result<Choice, TurnError> {
        let request = json!({
            "role": "selector",
            "members": members(selection.context().members()),
            "user": selection.context().user(),
            "session": selection.context().session(),
            "candidates": Vec::from_iter(selection.candidates()),
        });
        self.plugin.play(Role::Selector(selection.clone()), request).await
    }
}

#[async_trait]
impl Agent for PythonAgent {
    async fn take_turn(&self, turn: &mut Turn) -> Result<Content, TurnError> {
        let definition =
            |tool: &ToolSpec| json!([tool.name(), tool.description(), tool.parameters()]);
        let request = json!({
            "role": "agent",
            "members": members(turn.context().members()),
            "user": turn.context().user(),
            "session": turn.context().session(),
            "name": turn.member().name(),
            "instructions": turn.member().instructions(),
            "tools": Value::from_iter(turn.tools().iter().map(definition)),
        });
        let message: GuestContent = self.0.play(Role::Agent(turn.clone()), request).await?;
        message.check().map_err(TurnError::Failed)
    }
}

#[async_trait]
impl Hook for PythonHook {
    fn name(&self) -> &str {
        &self.plugin.file.name
    }

    fn watches(&self, point: Point) -> bool {
        self.points.contains(&point)
    }

    async fn intercept(&self, moment: &Moment) -> Result<Verdict, HookError> {
        let request = json!({
            "role": "hook",
            "members": members(moment.members()),
            "user": moment.user(),
            "session": moment.session(),
            "point": moment.point(),
            "member": moment.member(),
            "tool": moment.tool(),
            "texts": moment.texts(),
        });
        self.plugin.play(Role::Hook(moment.clone()), request).await.map_err(HookError::new)
    }
}

impl LoadedFile {
    /// Calls the file's function for this role, in an empty folder.
    async fn play<T: DeserializeOwned>(&self, role: Role, request: Value) -> Result<T, TurnError> {
        let folder = tempfile::tempdir().map_err(TurnError::failed)?;
        let mut call = self.new_call(role, request);
        let execution = self.run(&mut call, folder.path()).await.map_err(TurnError::failed)?;
        if let Some(recorded) = &call.recorded {
            recorded.end_section().await?;
        }
        let result = parse_result(&call, &execution);
        call.log_output(&execution, result.is_err()).await;
        result.map_err(TurnError::Failed)
    }
}

fn members<'a>(members: impl Iterator<Item = &'a MemberInfo>) -> Value {
    members.map(|member| json!([member.name(), member.description()])).collect()
}
