//! Makes a case from a stored run.

use folkmoot_host::{Event, Recording};
use serde_json::{Value, json};

use crate::trace::Activity;

/// How a drafted case checks the answer.
#[derive(Clone, Copy, Debug)]
pub enum AnswerCheck {
    /// Any answer passes.
    None,
    /// The answer must contain the stored one.
    Exact,
    /// A judge must find that the answer agrees with the stored one.
    Judged,
}

/// A case that expects what a stored run did.
#[derive(Debug)]
pub struct Draft {
    /// A line for a file of cases.
    pub case: Value,
    /// Whether the run had images or a workspace, which a case can only get from files.
    pub may_lack_files: bool,
}

/// Why a run cannot be made a case.
#[derive(Debug, thiserror::Error)]
pub enum DraftError {
    /// The run's journal is damaged.
    #[error(transparent)]
    Unreadable(#[from] folkmoot_host::Error),
    /// An answer was to be checked, and the run has none.
    #[error("the run has no answer to expect")]
    NoAnswer,
}

impl Draft {
    /// Expects the tool calls that the run made. The earlier runs of its session become earlier turns.
    ///
    /// # Errors
    ///
    /// Fails if the run cannot be read, or if it lacks the answer that is to be checked.
    pub fn of(recording: &Recording, name: &str, check: AnswerCheck) -> Result<Self, DraftError> {
        let mut may_lack_files = recording.workspace().is_some();
        let mut turns = Vec::new();
        for events in recording.session_events()? {
            let task = events.iter().find_map(|event| match event {
                Event::Message { content, .. } => Some(content.clone()),
                _ => None,
            });
            let task = task.unwrap_or_default();
            may_lack_files |= !task.images().is_empty() || !task.pdfs().is_empty();
            let mut activity = Activity::default();
            events.into_iter().for_each(|event| activity.add(event));
            turns.push(json!({ "task": task.text(), "expect": { "tools": activity.calls() } }));
        }
        if let Some((key, expected)) = expected_answer(recording, check)?
            && let Some(last) = turns.last_mut()
        {
            last["expect"][key] = expected;
        }
        let case = match &turns[..] {
            [only] => json!({ "name": name, "task": only["task"], "expect": only["expect"] }),
            _ => json!({ "name": name, "turns": turns }),
        };
        Ok(Self { case, may_lack_files })
    }
}

/// Returns the key of `expect` that checks the answer, and its value.
fn expected_answer(
    recording: &Recording,
    check: AnswerCheck,
) -> Result<Option<(&'static str, Value)>, DraftError> {
    let answer = recording.answer()?.filter(|answer| !answer.is_blank());
    match (check, answer) {
        (AnswerCheck::None, _) => Ok(None),
        (_, None) => Err(DraftError::NoAnswer),
        (AnswerCheck::Exact, Some(answer)) => Ok(Some(("contains", json!([answer.text()])))),
        (AnswerCheck::Judged, Some(answer)) => {
            let criteria = format!("The answer agrees in substance with this one: {answer}");
            Ok(Some(("judge", criteria.into())))
        }
    }
}
