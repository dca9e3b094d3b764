//! Asks one selector, and checks its choice against the candidates.

use std::{mem, sync::Arc};

use async_trait::async_trait;
use parking_lot::Mutex;

use crate::{
    engine::{Chat, model_call, participant::Participant},
    journal::StateOwner,
    model::ModelRequest,
    role::{Choice, RoleCall, Selection, SelectionHost, Selector, TurnError, catch_panic},
    team::{Member, Team},
    types::{
        Changes, Content, State,
        text::{quoted, shorten, suggest},
    },
};

/// Why a selector is asked.
#[derive(PartialEq)]
pub(super) enum Purpose {
    Choose,
    /// The turns have run out. This is outside any timeout, so no model may be called.
    CheckForEnd,
}

/// A selector's choice, and what it changed in making it.
pub(super) struct SelectorReply {
    pub(super) choice: CheckedChoice,
    pub(super) reason: Option<String>,
    pub(super) state: Changes,
    pub(super) shared: Changes,
}

/// A choice that names only candidates, in the team's order.
pub(super) enum CheckedChoice {
    Speak(Vec<Arc<str>>),
    Among(Vec<Arc<str>>),
    End,
}

/// Asks the team's selector at `index`.
pub(super) async fn ask(
    chat: &Chat,
    index: usize,
    shared: &State,
    candidates: &[Arc<str>],
    purpose: Purpose,
) -> Result<SelectorReply, TurnError> {
    let host = Arc::new(RunningSelector {
        participant: Participant::new(chat, &StateOwner::Selector(index), shared),
        selector: Arc::clone(&chat.team().0.selectors[index]),
        purpose,
        reason: Mutex::default(),
    });
    let call = RoleCall::default();
    let mut selection = Selection {
        context: host.participant.context(&call),
        candidates: candidates.into(),
        last_speakers: Arc::clone(&chat.state.team.last_speakers),
        is_first_turn: chat.state.turns == 0,
        host: call.refer_to::<dyn SelectionHost>(host.clone()),
    };
    let result = call.run(catch_panic(host.selector.select(&mut selection))).await?;
    let choice = result.map_err(TurnError::Failed)??;

    let mut states = host.participant.states.lock();
    Ok(SelectorReply {
        choice: check(choice, chat.team(), candidates).map_err(TurnError::Failed)?,
        reason: host.reason.lock().take(),
        state: mem::take(&mut states.own.changes),
        shared: mem::take(&mut states.shared.changes),
    })
}

fn check(choice: Choice, team: &Team, candidates: &[Arc<str>]) -> Result<CheckedChoice, String> {
    let names = match &choice {
        Choice::Defer => return Ok(CheckedChoice::Among(candidates.into())),
        Choice::End => return Ok(CheckedChoice::End),
        Choice::Speak(names) | Choice::Narrow(names) => names,
    };
    if let Some(unknown) = names.iter().find(|name| team.member(name).is_none()) {
        let hint = suggest(unknown, team.members().map(Member::name)).unwrap_or_default();
        return Err(format!("`{}` is not in the team; {hint}", shorten(unknown, 100)));
    }
    let is_named = |candidate: &&Arc<str>| names.iter().any(|name| **name == ***candidate);
    let chosen: Vec<_> = candidates.iter().filter(is_named).cloned().collect();
    let are_speakers = matches!(choice, Choice::Speak(_));
    if chosen.is_empty() || are_speakers && chosen.len() < names.len() {
        let named = if names.is_empty() { "nobody".into() } else { quoted(names) };
        return Err(format!(
            "it named {named}, but only {} may speak now (see `allow_repeat`, `transitions` and \
             `max_consecutive_turns`)",
            quoted(candidates),
        ));
    }
    Ok(if are_speakers { CheckedChoice::Speak(chosen) } else { CheckedChoice::Among(chosen) })
}

/// The engine's side of a [`Selection`] while its selector runs.
struct RunningSelector {
    participant: Arc<Participant>,
    selector: Arc<dyn Selector>,
    purpose: Purpose,
    reason: Mutex<Option<String>>,
}

#[async_trait]
impl SelectionHost for RunningSelector {
    fn explain(&self, reason: &str) {
        let reason = self.participant.recorder().secrets.redact(reason);
        *self.reason.lock() = Some(shorten(&reason, 1000).into_owned());
    }

    async fn ask(&self, request: ModelRequest) -> Result<Content, TurnError> {
        let model = self.selector.model().ok_or_else(|| TurnError::failed("it has no model"))?;
        if self.purpose == Purpose::CheckForEnd {
            return Err(TurnError::failed("the turns have run out, so no model is asked"));
        }
        let view = self.selector.model_view();
        let keyed =
            model_call::complete(&self.participant, &**model, &request, &view, false).await?;
        Ok(keyed.reply.content)
    }
}
