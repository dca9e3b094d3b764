//! A plugin as a hook.

use async_trait::async_trait;
use folkmoot_core::{
    role::{Hook, HookError, Moment, TurnError},
    types::{Point, Verdict},
};
use wasmtime::component::Resource;

use super::{Plugin, call::Subject};
use crate::guest::{
    Briefing,
    bindings::{hook, types},
    convert,
};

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
    pub(super) async fn new(
        plugin: &Plugin,
        export: hook::GuestIndices,
    ) -> Result<Self, TurnError> {
        let points = plugin.call(
            Subject::Nothing,
            Briefing::default(),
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
            .find(|(ours, theirs)| *ours == point && self.points.contains(theirs))
            .map(|(_, theirs)| *theirs)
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
        let briefing = Briefing {
            member: moment.member().unwrap_or_default().into(),
            tool: moment.tool().unwrap_or_default().into(),
            transcript: Some(moment.transcript()),
            members: moment.members().map(convert::member).collect(),
            texts: moment.texts().into(),
            ..Briefing::default()
        };
        let verdict = self.plugin.call(
            Subject::Hook(moment),
            briefing,
            &self.export,
            move |export, store, instance| {
                Box::pin(async move {
                    export
                        .load(&mut *store, &instance)?
                        .call_intercept(store, point, Resource::new_own(0))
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
