//! Asks a team's selectors in order, and holds them to the rules of who may speak.

use std::sync::Arc;

use super::{Choice, Selection, Selector};
use crate::{
    Context, Level, TurnError,
    context::contain,
    journal::{Changes, Record},
    run::{Chat, Owner},
    text::{quoted, shorten, suggest},
};

/// What the selectors decided.
pub(crate) enum Decision {
    /// Who speaks, and the selectors' changes of state.
    Speak(Vec<Arc<str>>, Vec<(Owner, Changes)>),
    /// The chat is complete, for this reason.
    End(String),
}

/// A choice that has been checked against the candidates.
enum Ruling {
    Speak(Vec<Arc<str>>),
    Among(Vec<Arc<str>>),
    End,
}

pub(crate) async fn choose(chat: &Chat) -> Result<Decision, TurnError> {
    let mut candidates = chat.eligible();
    if candidates.is_empty() {
        return Ok(Decision::End("nobody may speak next".into()));
    }
    let (mut changes, mut reason, mut fallback) = (Vec::new(), None, false);
    let mut decided = None;
    for (index, selector) in chat.team().selectors().iter().enumerate() {
        let owner = Owner::Selector(index);
        let (ruling, selection) = ask(&**selector, chat.context(&owner), candidates.clone()).await;
        let ruling = match ruling {
            Err(TurnError::Failed(cause)) => {
                let failure = format!("the selector `{}` failed: {cause}", selector.name());
                selection.context.log(Level::Warn, &failure).await;
                fallback = true;
                continue;
            }
            other => other?,
        };
        reason = selection.reason.or(reason);
        changes.push((owner, selection.context.changes));
        match ruling {
            Ruling::Among(fewer) => candidates = fewer,
            Ruling::End => return Ok(Decision::End(ending(&**selector, reason))),
            Ruling::Speak(speakers) => {
                decided = Some((speakers, selector.name()));
                break;
            }
        }
    }
    let (speakers, by) =
        decided.unwrap_or_else(|| (vec![chat.next_in_order(&candidates)], "round-robin"));
    let names = speakers.iter().map(ToString::to_string).collect();
    let record = Record::Selected {
        turn: chat.next_turn(),
        speakers: names,
        by: by.into(),
        reason,
        fallback,
    };
    chat.recorder().record(&chat.turn_key(), record).await?;
    Ok(Decision::Speak(speakers, changes))
}

/// The reason that the chat is complete, if it is. Nobody is chosen and no model is called.
pub(crate) async fn would_end(chat: &Chat) -> Result<Option<String>, TurnError> {
    let candidates = chat.eligible();
    if candidates.is_empty() {
        return Ok(Some("nobody may speak next".into()));
    }
    let selectors = chat.team().selectors().iter().enumerate();
    for (index, selector) in selectors.take_while(|(_, selector)| selector.may_end()) {
        match ask(&**selector, chat.context(&Owner::Selector(index)), candidates.clone()).await {
            (Ok(Ruling::End), selection) => return Ok(Some(ending(&**selector, selection.reason))),
            (Ok(Ruling::Speak(_)), _) => break,
            (Ok(Ruling::Among(_)) | Err(TurnError::Failed(_)), _) => {}
            (Err(error), _) => return Err(error),
        }
    }
    Ok(None)
}

fn ending(selector: &dyn Selector, reason: Option<String>) -> String {
    reason.unwrap_or_else(|| format!("the selector `{}` ended the chat", selector.name()))
}

async fn ask(
    selector: &dyn Selector,
    context: Context,
    candidates: Vec<Arc<str>>,
) -> (Result<Ruling, TurnError>, Selection) {
    let mut selection = Selection { context, candidates, reason: None };
    let choice = contain(selector.select(&mut selection)).await;
    let choice = choice.unwrap_or_else(|panic| Err(TurnError::Failed(panic)));
    (choice.and_then(|choice| rule(choice, &selection).map_err(TurnError::Failed)), selection)
}

fn rule(choice: Choice, selection: &Selection) -> Result<Ruling, String> {
    let among = |names: &[String]| {
        let members = || selection.context.members().map(crate::Member::name);
        if let Some(stranger) = names.iter().find(|name| members().all(|member| member != *name)) {
            let hint = suggest(stranger, members()).unwrap_or_default();
            return Err(format!("`{}` is not in the team; {hint}", shorten(stranger, 100)));
        }
        let chosen =
            selection.candidates.iter().filter(|name| names.iter().any(|named| **named == ***name));
        Ok(chosen.cloned().collect::<Vec<_>>())
    };
    let barred = |names: &[String]| {
        format!(
            "it named {}, but only {} may speak now (see `allow_repeat` and `max_consecutive_turns`)",
            if names.is_empty() { "nobody".into() } else { quoted(names) },
            quoted(selection.candidates()),
        )
    };
    match choice {
        Choice::Defer => Ok(Ruling::Among(selection.candidates.clone())),
        Choice::End => Ok(Ruling::End),
        Choice::Narrow(names) => match among(&names)? {
            chosen if chosen.is_empty() => Err(barred(&names)),
            chosen => Ok(Ruling::Among(chosen)),
        },
        Choice::Speak(names) => match among(&names)? {
            chosen if chosen.is_empty() || chosen.len() < names.len() => Err(barred(&names)),
            chosen => Ok(Ruling::Speak(chosen)),
        },
    }
}
