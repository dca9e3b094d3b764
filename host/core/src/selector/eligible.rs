//! The rules of who may speak, which bind every selector.

use std::sync::Arc;

use crate::{Member, message::USER, run::Chat};

impl Chat {
    /// The members who may speak next, in the team's order.
    pub(super) fn eligible(&self) -> Vec<Arc<str>> {
        let (plan, last_turn) = (&self.team().0, &self.minutes.standing.last_turn);
        let last: Vec<_> = match &last_turn[..] {
            [] => vec![USER],
            parts => parts.iter().map(|part| &*part.member).collect(),
        };
        let lists = |speaker: &str, member: &Member| {
            plan.transitions.get(speaker).map(|next| next.iter().any(|name| name == member.name()))
        };
        let may_speak = |member: &&Member| {
            // To list a member after itself is to let it repeat.
            let may_repeat = plan.allow_repeat || lists(member.name(), member) == Some(true);
            let limit = if may_repeat { member.max_consecutive_turns } else { Some(1) };
            let streak =
                last_turn.iter().find(|part| part.member == member.name).map(|part| part.streak);
            streak.zip(limit).is_none_or(|(streak, limit)| streak < limit)
                && last.iter().any(|speaker| lists(speaker, member).unwrap_or(true))
        };
        self.team().members().filter(may_speak).map(|member| Arc::clone(&member.name)).collect()
    }

    /// The first of the candidates to come after the last speaker, going round.
    pub(super) fn next_in_order(&self, candidates: &[Arc<str>]) -> Arc<str> {
        let last = self.minutes.standing.last_turn.last().map(|part| &part.member);
        let mut later =
            self.team().members().skip_while(|member| Some(&member.name) != last).skip(1);
        let next = later.find(|member| candidates.contains(&member.name));
        Arc::clone(next.map_or(&candidates[0], |member| &member.name))
    }

    /// Who has handed the chat to someone outside the team, and has had no answer yet.
    pub(super) fn asker(&self) -> Option<&str> {
        let standing = &self.minutes.standing;
        let mut messages = standing.last_turn.iter().filter_map(|part| part.last_message.as_ref());
        let is_outward = |to: &str| self.team().seat(to).is_none();
        // An inner team that stopped on its handoff has been answered by the chat around it.
        let is_open = standing.has_handoff && self.minutes.turns > 0;
        messages
            .find(|message| is_open && message.handoff().is_some_and(is_outward))
            .map(|message| message.source())
    }
}
