//! Asks a team's selectors in order who speaks next, and records the choice.

mod ask;

use std::{collections::BTreeMap, sync::Arc};

use super::{Chat, eligibility, verify};
use crate::{
    journal::{Completion, Record, StateOwner},
    role::{Selector, TurnError},
    types::{Changes, Level, State, USER},
};
use ask::{CheckedChoice, Purpose};

const NOBODY: &str = "nobody may speak next";

pub(super) enum Decision {
    Speak(Speakers),
    Complete(Completion),
}

/// Who speaks, and what the selectors changed in choosing them.
pub(super) struct Speakers {
    pub(super) names: Vec<Arc<str>>,
    /// By [`StateOwner`].
    pub(super) selector_state: BTreeMap<String, Changes>,
    pub(super) shared: State,
}

/// Who chose, and why.
struct Explanation<'a> {
    by: &'a str,
    reason: Option<String>,
    /// Whether an earlier selector failed.
    fallback: bool,
}

pub(super) async fn choose(chat: &Chat) -> Result<Decision, TurnError> {
    let mut selector_state = BTreeMap::new();
    let mut shared = chat.state.shared.fork();
    if let Some(member) = eligibility::waiting_for_user(chat) {
        let reason = Some(format!("{member} asks"));
        let explanation = Explanation { by: "handoff", reason, fallback: false };
        let names = record(chat, vec![USER.into()], explanation).await?;
        return Ok(Decision::Speak(Speakers { names, selector_state, shared }));
    }
    if let Some(name) = named_by_fork(chat) {
        let explanation = Explanation { by: "fork", reason: None, fallback: false };
        let names = record(chat, vec![name], explanation).await?;
        return Ok(Decision::Speak(Speakers { names, selector_state, shared }));
    }
    let mut candidates = eligibility::candidates(chat);
    if candidates.is_empty() {
        return Ok(Decision::Complete(Completion {
            reason: NOBODY.into(),
            ..Completion::default()
        }));
    }

    let by = eligibility::deciding_rule(chat, &candidates).unwrap_or("round-robin");
    let mut explanation = Explanation { by, reason: None, fallback: false };
    let mut chosen = None;
    for (index, selector) in chat.team().0.selectors.iter().enumerate() {
        let reply = match ask::ask(chat, index, &shared, &candidates, Purpose::Choose).await {
            Err(TurnError::Failed(cause)) => {
                let key = chat.state.turn_key().child(StateOwner::Selector(index));
                let warning = format!("the selector `{}` failed: {cause}", selector.name());
                chat.recorder().log(&key, None, Level::Warn, &warning).await;
                explanation.fallback = true;
                continue;
            }
            other => other?,
        };
        explanation.reason = reply.reason.or(explanation.reason);
        selector_state.insert(StateOwner::Selector(index).to_string(), reply.state);
        shared.apply(reply.shared);
        match reply.choice {
            CheckedChoice::Among(fewer) => {
                if fewer.len() == 1 && candidates.len() > 1 {
                    explanation.by = selector.name();
                }
                candidates = fewer;
            }
            CheckedChoice::Speak(names) => {
                chosen = Some(names);
                explanation.by = selector.name();
                break;
            }
            CheckedChoice::End => {
                let reason = end_reason(&**selector, explanation.reason);
                let completion =
                    Completion { reason, state: selector_state, shared: shared.changes };
                return Ok(Decision::Complete(completion));
            }
        }
    }
    let chosen = chosen.unwrap_or_else(|| vec![eligibility::next_in_order(chat, &candidates)]);
    let names = record(chat, chosen, explanation).await?;
    Ok(Decision::Speak(Speakers { names, selector_state, shared }))
}

/// The member that a fork has named as the speaker of this turn.
fn named_by_fork(chat: &Chat) -> Option<Arc<str>> {
    let origin = chat.recorder().history.header.forked.as_ref()?;
    let name = origin.speaker.as_deref()?;
    let is_its_turn = !chat.scope.is_inner() && chat.state.turns + 1 == origin.turn;
    (is_its_turn && chat.team().member(name).is_some()).then(|| name.into())
}

/// Records a choice and returns the speakers. An interrupted turn keeps the speakers that it had.
async fn record(
    chat: &Chat,
    chosen: Vec<Arc<str>>,
    explanation: Explanation<'_>,
) -> Result<Vec<Arc<str>>, TurnError> {
    let recorder = chat.recorder();
    let key = chat.state.turn_key();
    let is_in_team = |name: &String| name == USER || chat.team().member(name).is_some();
    if let Some(before) = recorder.history.speakers(&key)
        && !recorder.is_replay()
        && before.iter().all(is_in_team)
    {
        return Ok(before.iter().map(|name| name.as_str().into()).collect());
    }
    let speakers: Vec<_> = chosen.iter().map(ToString::to_string).collect();
    verify::speakers(chat, &speakers)?;
    let Explanation { by, reason, fallback } = explanation;
    let turn = chat.state.turns + 1;
    recorder
        .append(&key, Record::Selected { turn, speakers, by: by.into(), reason, fallback })
        .await?;
    Ok(chosen)
}

/// Asks whether the selectors would end the chat now. Nobody is chosen, and no model is called.
pub(super) async fn would_complete(chat: &Chat) -> Result<Option<Completion>, TurnError> {
    if eligibility::waiting_for_user(chat).is_some() {
        return Ok(None);
    }
    let candidates = eligibility::candidates(chat);
    if candidates.is_empty() {
        return Ok(Some(Completion { reason: NOBODY.into(), ..Completion::default() }));
    }
    let shared = &chat.state.shared;
    for (index, selector) in chat.team().0.selectors.iter().enumerate() {
        if !selector.may_end() {
            break;
        }
        let reply = match ask::ask(chat, index, shared, &candidates, Purpose::CheckForEnd).await {
            Err(TurnError::Failed(_)) => continue,
            other => other?,
        };
        match reply.choice {
            CheckedChoice::Among(_) => {}
            CheckedChoice::Speak(_) => break,
            CheckedChoice::End => {
                return Ok(Some(Completion {
                    reason: end_reason(&**selector, reply.reason),
                    state: [(StateOwner::Selector(index).to_string(), reply.state)].into(),
                    shared: reply.shared,
                }));
            }
        }
    }
    Ok(None)
}

fn end_reason(selector: &dyn Selector, given: Option<String>) -> String {
    given.unwrap_or_else(|| format!("the selector `{}` ended the chat", selector.name()))
}
