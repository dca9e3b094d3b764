//! The rules of who may speak, which bind every selector.

use std::sync::Arc;

use super::Chat;
use crate::{team::Member, types::USER};

/// The members who may speak next, in the team's order.
pub(super) fn candidates(chat: &Chat) -> Vec<Arc<str>> {
    let eligible = chat.team().members().filter(|member| may_speak(chat, member));
    eligible.map(|member| Arc::clone(&member.name)).collect()
}

fn may_speak(chat: &Chat, member: &Member) -> bool {
    let team = &chat.team().0;
    let last_speakers = &chat.state.team.last_speakers;
    // This returns `None` if the team has no transitions for the speaker.
    let is_listed_after = |speaker: &str| {
        team.transitions.get(speaker).map(|next| next.iter().any(|name| name == member.name()))
    };

    // A member that is listed as its own successor may repeat.
    let may_repeat = team.allow_repeat || is_listed_after(member.name()) == Some(true);
    let max_streak = if may_repeat { member.max_consecutive_turns } else { Some(1) };
    if let Some(own) = last_speakers.iter().find(|speaker| speaker.member == member.name)
        && max_streak.is_some_and(|max| own.streak >= max)
    {
        return false;
    }

    let may_follow = |speaker: &str| is_listed_after(speaker).unwrap_or(true);
    if last_speakers.is_empty() {
        return may_follow(USER);
    }
    last_speakers.iter().any(|speaker| may_follow(&speaker.member))
}

/// Names the rule that has left only one candidate. A plain round robin needs no such explanation.
pub(super) fn deciding_rule(chat: &Chat, candidates: &[Arc<str>]) -> Option<&'static str> {
    let team = &chat.team().0;
    if candidates.len() > 1 {
        return None;
    }
    let has_transitions = |speaker: &str| team.transitions.contains_key(speaker);
    let is_by_transitions = match &chat.state.team.last_speakers[..] {
        [] => has_transitions(USER),
        speakers => speakers.iter().all(|speaker| has_transitions(&speaker.member)),
    };
    if is_by_transitions {
        return Some("transitions");
    }
    if team.selectors.is_empty() { None } else { Some("rules") }
}

/// The first candidate after the last speaker in the team's order, wrapping around.
pub(super) fn next_in_order(chat: &Chat, candidates: &[Arc<str>]) -> Arc<str> {
    let last = chat.state.team.last_speakers.last().map(|speaker| &speaker.member);
    let mut later = chat.team().members().skip_while(|member| Some(&member.name) != last).skip(1);
    let next = later.find(|member| candidates.contains(&member.name));
    Arc::clone(next.map_or(&candidates[0], |member| &member.name))
}

/// The member that has handed the chat to someone outside the team and is still waiting for the
/// answer.
pub(super) fn waiting_for_user(chat: &Chat) -> Option<&str> {
    let team = &chat.state.team;
    // An inner team that stopped on its handoff has been answered by the chat around it.
    if !team.has_handoff || chat.state.turns == 0 {
        return None;
    }
    let is_outsider = |name: &str| chat.team().member(name).is_none();
    let mut messages = team.last_speakers.iter().filter_map(|each| each.last_message.as_ref());
    Some(messages.find(|message| message.handoff().is_some_and(is_outsider))?.source())
}
