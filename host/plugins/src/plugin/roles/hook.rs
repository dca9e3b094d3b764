//! A plugin as a hook.

use std::fmt;

use async_trait::async_trait;
use folkmoot_core::{
    role::{Hook, HookError, Moment, TurnError},
    types::{Point, Verdict},
};

use super::call_handle;
use crate::{
    guest::{
        CallInput,
        bindings::{hook, types},
        convert,
    },
    plugin::{Plugin, host_calls::CallContext},
};

/// Each of the core's points, with the same point in the WIT.
const POINTS: [(Point, types::Point); 6] = [
    (Point::BeforeTurn, types::Point::BeforeTurn),
    (Point::AfterTurn, types::Point::AfterTurn),
    (Point::BeforeModel, types::Point::BeforeModel),
    (Point::AfterModel, types::Point::AfterModel),
    (Point::BeforeTool, types::Point::BeforeTool),
    (Point::AfterTool, types::Point::AfterTool),
];

/// A plugin's hook, with the points that it watches.
#[derive(Clone)]
pub struct PluginHook {
    plugin: Plugin,
    export: hook::GuestIndices,
    points: Vec<types::Point>,
}

impl PluginHook {
    pub(crate) async fn new(
        plugin: &Plugin,
        export: hook::GuestIndices,
    ) -> Result<Self, TurnError> {
        let points = plugin.call(
            CallContext::Loading,
            CallInput::default(),
            &export,
            |export, store, instance| {
                Box::pin(async move {
                    export.load(&mut *store, &instance)?.call_points(store).await.map(Ok)
                })
            },
        );
        Ok(Self { points: points.await?, plugin: plugin.clone(), export })
    }

    fn watched(&self, point: Point) -> Option<types::Point> {
        POINTS
            .iter()
            .find(|(core_point, wit_point)| *core_point == point && self.points.contains(wit_point))
            .map(|(_, wit_point)| *wit_point)
    }
}

impl fmt::Debug for PluginHook {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("PluginHook")
            .field("plugin", &self.plugin)
            .field("points", &self.points)
            .finish_non_exhaustive()
    }
}

#[async_trait]
impl Hook for PluginHook {
    fn name(&self) -> &str {
        self.plugin.name()
    }

    fn watches(&self, point: Point) -> bool {
        self.watched(point).is_some()
    }

    async fn intercept(&self, moment: &Moment) -> Result<Verdict, HookError> {
        let Some(point) = self.watched(moment.point()) else { return Ok(Verdict::Proceed) };
        let input = CallInput {
            member: moment.member().unwrap_or_default().into(),
            user: moment.user().map(Into::into),
            session: moment.session().map(Into::into),
            tool: moment.tool().unwrap_or_default().into(),
            transcript: Some(moment.transcript()),
            members: moment.members().map(convert::member).collect(),
            texts: moment.texts().into(),
            ..CallInput::default()
        };
        let verdict = self.plugin.call(
            CallContext::Hook(moment),
            input,
            &self.export,
            move |export, store, instance| {
                Box::pin(async move {
                    export
                        .load(&mut *store, &instance)?
                        .call_intercept(store, point, call_handle())
                        .await
                })
            },
        );
        Ok(match verdict.await.map_err(HookError::new)? {
            types::Verdict::Proceed => Verdict::Proceed,
            types::Verdict::Rewrite(texts) => Verdict::Rewrite(texts),
            types::Verdict::Block(reason) => Verdict::Block(reason),
            types::Verdict::Answer(parts) => {
                Verdict::Answer(convert::content(parts).map_err(HookError::new)?)
            }
            types::Verdict::End(reason) => Verdict::End(reason),
            types::Verdict::Extension(extension) => {
                return Err(HookError::new(format!(
                    "this host does not know the verdict `{}`",
                    extension.name
                )));
            }
        })
    }
}
