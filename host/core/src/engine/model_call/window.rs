//! Sets up a call's context window from what its member or selector has kept in its state.

use super::take_step;
use crate::{
    engine::participant::Participant,
    model::{ContextWindow, Model, ModelRequest, Perspective, Summary, View, estimate_tokens},
    role::TurnError,
};

pub(super) fn open<'a>(
    participant: &Participant,
    model: &dyn Model,
    request: &ModelRequest,
    view: &'a View,
) -> ContextWindow<'a> {
    let mut request = request.clone();
    request.perspective = Perspective {
        requester: participant.requester.clone(),
        within: participant.scope.within.clone(),
    };
    let learned = participant.states.lock().own.get(&limit_key(model)).and_then(|it| it.as_u64());
    let mut window = ContextWindow { request, view, summary: None, token_limit: learned };
    let declared = model.profile().token_limit(|| estimate_tokens(window.narrowed().size()));
    window.token_limit = learned.into_iter().chain(declared).min();
    window
}

/// Keeps the size that a model accepted after it had refused a longer request.
pub(super) fn remember_limit(participant: &Participant, model: &dyn Model, tokens: u64) {
    participant.states.lock().own.apply([(limit_key(model), tokens.into())]);
}

/// This key is stored, so it must never change.
fn limit_key(model: &dyn Model) -> String {
    format!("folkmoot:ceiling:{}", model.name())
}

/// Adds the summary to a window, and first has a model write a new one if that is due.
pub(super) async fn add_summary(
    participant: &Participant,
    own_model: &dyn Model,
    window: &mut ContextWindow<'_>,
) -> Result<(), TurnError> {
    let transcript = &participant.transcript;
    window.summary = Summary::load(&participant.states.lock().own, transcript);
    let is_due = recorded_by_other_revision(participant)
        .unwrap_or_else(|| Summary::is_due(window, transcript));
    if !is_due {
        return Ok(());
    }
    let model = window.view.summary_model().map_or(own_model, |model| &**model);
    let (request, upto) = Summary::request(window, transcript);
    let whole = View::new();
    let asked = open(participant, model, &request, &whole);
    let summary =
        Summary::new(upto, &take_step(participant, model, asked, false).await?.reply.content);
    summary.save(&mut participant.states.lock().own, transcript);
    window.summary = Some(summary);
    Ok(())
}

/// Whether the next step was recorded as a summary, in a run that another revision began.
///
/// The length of Folkmoot's prompts affects when a summary is due, and revisions have different
/// prompts. So for such a run the record decides.
fn recorded_by_other_revision(participant: &Participant) -> Option<bool> {
    let history = &participant.recorder().history;
    if !history.is_of_other_revision() {
        return None;
    }
    Some(Summary::was_requested_by(&history.reply(&participant.peek_step())?.request))
}
