//! Tells before a turn whether its reply will be the run's last message, so that the words of the
//! answer can be passed on as they arrive.

use std::sync::Arc;

use super::Chat;
use crate::{
    team::{StopCondition, StopInput},
    types::{Content, Message},
};

impl Chat {
    /// Whether the run is sure to end on the reply of this member's model, if the member speaks alone
    /// and calls no tool.
    pub(super) fn ends_on_reply_of(&self, name: &Arc<str>) -> bool {
        let team = self.team();
        let Some(member) = team.member(name) else { return false };
        let may_replace_reply = member.config.agent.is_some() || member.output_schema.is_some();
        let may_cut_turn_short = team.0.stop.as_ref().is_some_and(StopCondition::has_timeout);
        if self.scope.is_inner() || may_replace_reply || may_cut_turn_short {
            return false;
        }
        // The only reply that a lead streams is its answer.
        team.planner_led_by(name).is_some()
            || team.0.max_turns == Some(self.state.turns + 1)
            || team.is_end_of_graph(name)
            || self.stops_after_any_message_of(name)
    }

    /// A condition that holds after an empty message holds after any other.
    fn stops_after_any_message_of(&self, name: &Arc<str>) -> bool {
        let Some(condition) = &self.team().0.stop else { return false };
        let within = self.state.within.clone();
        let input = StopInput {
            new_messages: &[Message::new(Arc::clone(name), within, 0, Content::default())],
            messages: self.state.message_count() + 1,
            ..StopInput::default()
        };
        let mut met = self.state.checkpoint.met.clone();
        condition.evaluate(&input, &mut met);
        condition.stop(&met).is_some()
    }
}
