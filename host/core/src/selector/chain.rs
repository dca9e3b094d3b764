//! Asks a team's selectors in order, and holds them to the rules of who may speak.

use std::{collections::BTreeMap, sync::Arc};

use super::{Choice, Selection, Selector};
use crate::{
    Level, TurnError,
    context::contain,
    journal::{Changes, Record},
    message::USER,
    run::{Chat, Owner},
    state::State,
    text::{quoted, shorten, suggest},
};

const NOBODY: &str = "nobody may speak next";

/// What the selectors decided.
pub(crate) enum Decision {
    /// Who speaks, and what the selectors have made of their own state and of the shared.
    Speak { speakers: Vec<Arc<str>>, states: BTreeMap<String, Changes>, shared: State },
    /// The chat is complete, for this reason.
    End(String),
}

/// A choice that has been checked against the candidates.
enum Ruling {
    Speak(Vec<Arc<str>>),
    Among(Vec<Arc<str>>),
    End,
}

/// Who chose, and why.
#[derive(Default)]
struct Grounds<'a> {
    by: &'a str,
    reason: Option<String>,
    fallback: bool,
}

pub(crate) async fn choose(chat: &Chat) -> Result<Decision, TurnError> {
    let (mut states, mut shared) = (BTreeMap::new(), chat.minutes.shared.fork());
    if let Some(asker) = chat.asker() {
        let grounds =
            Grounds { by: "handoff", reason: Some(format!("{asker} asks")), fallback: false };
        return Ok(Decision::Speak {
            speakers: settle(chat, vec![USER.into()], grounds).await?,
            states,
            shared,
        });
    }
    let mut candidates = chat.eligible();
    if candidates.is_empty() {
        return Ok(Decision::End(NOBODY.into()));
    }
    let (mut grounds, mut decided) = (Grounds { by: "round-robin", ..Grounds::default() }, None);
    for (index, selector) in chat.team().0.selectors.iter().enumerate() {
        let (ruling, selection) = ask(chat, index, &shared, candidates.clone()).await;
        let ruling = match ruling {
            Err(TurnError::Failed(cause)) => {
                let failure = format!("the selector `{}` failed: {cause}", selector.name());
                selection.context.log(Level::Warn, &failure).await;
                grounds.fallback = true;
                continue;
            }
            other => other?,
        };
        grounds.reason = selection.reason.or(grounds.reason);
        states.insert(Owner::Selector(index).to_string(), selection.context.state.changes);
        shared.apply(selection.context.shared.changes);
        match ruling {
            Ruling::Among(fewer) => candidates = fewer,
            Ruling::End => return Ok(Decision::End(ending(&**selector, grounds.reason))),
            Ruling::Speak(speakers) => {
                (decided, grounds.by) = (Some(speakers), selector.name());
                break;
            }
        }
    }
    let speakers = decided.unwrap_or_else(|| vec![chat.next_in_order(&candidates)]);
    Ok(Decision::Speak { speakers: settle(chat, speakers, grounds).await?, states, shared })
}

/// Records a choice. A turn that was begun before goes on with the speakers that it had.
async fn settle(
    chat: &Chat,
    chosen: Vec<Arc<str>>,
    grounds: Grounds<'_>,
) -> Result<Vec<Arc<str>>, TurnError> {
    let (recorder, key) = (chat.recorder(), chat.minutes.turn_key());
    let before = recorder.past.latest(&key, |record| match record {
        Record::Selected { speakers, .. } => Some(&speakers[..]),
        _ => None,
    });
    let speakers: Vec<_> = chosen.iter().map(ToString::to_string).collect();
    let is_here = |name: &String| name == USER || chat.team().seat(name).is_some();
    if recorder.is_replay() {
        chat.compare_speakers(&speakers, before)?;
    } else if let Some(before) = before.filter(|before| before.iter().all(is_here)) {
        return Ok(before.iter().map(|name| name.as_str().into()).collect());
    }
    let Grounds { by, reason, fallback } = grounds;
    let record = Record::Selected {
        turn: chat.minutes.turns + 1,
        speakers,
        by: by.into(),
        reason,
        fallback,
    };
    recorder.record(&key, record).await?;
    Ok(chosen)
}

/// The reason that the chat is complete, if it is. Nobody is chosen and no model is called.
pub(crate) async fn would_end(chat: &Chat) -> Result<Option<String>, TurnError> {
    if chat.asker().is_some() {
        return Ok(None);
    }
    let candidates = chat.eligible();
    if candidates.is_empty() {
        return Ok(Some(NOBODY.into()));
    }
    let selectors = chat.team().0.selectors.iter().enumerate();
    for (index, selector) in selectors.take_while(|(_, selector)| selector.may_end()) {
        match ask(chat, index, &chat.minutes.shared, candidates.clone()).await {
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
    chat: &Chat,
    index: usize,
    shared: &State,
    candidates: Vec<Arc<str>>,
) -> (Result<Ruling, TurnError>, Selection) {
    let mut selection = Selection {
        context: chat.context(&Owner::Selector(index), shared),
        candidates,
        reason: None,
        last_turn: Arc::clone(&chat.minutes.standing.last_turn),
        is_opening: chat.minutes.turns == 0,
    };
    let choice = contain(chat.team().0.selectors[index].select(&mut selection)).await;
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
            "it named {}, but only {} may speak now (see `allow_repeat`, `transitions` and `max_consecutive_turns`)",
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
