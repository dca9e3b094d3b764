//! A function of the app as a hook.

use async_trait::async_trait;
use folkmoot_host::{Hook, HookError, Moment, Point, Verdict};
use serde_json::json;

use super::{Function, members};

pub(super) struct AppHook {
    pub(super) function: Function,
    pub(super) points: Vec<Point>,
}

#[async_trait]
impl Hook for AppHook {
    fn name(&self) -> &str {
        self.function.name()
    }

    fn watches(&self, point: Point) -> bool {
        self.points.contains(&point)
    }

    async fn intercept(&self, moment: &Moment) -> Result<Verdict, HookError> {
        let params = json!({
            "key": self.function.key(),
            "members": members(moment.members()),
            "user": moment.user(),
            "session": moment.session(),
            "point": moment.point(),
            "member": moment.member(),
            "tool": moment.tool(),
            "texts": moment.texts(),
        });
        let request = self.function.request(Some(moment.run_id())).map_err(HookError::new)?;
        let callback = request.call_with_chat("hook", params, &moment.transcript());
        self.function.in_time(callback.result()).await.map_err(HookError::new)
    }
}
