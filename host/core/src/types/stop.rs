//! Why a run ended, and the words with which agents end one.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Why a run ended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Stop {
    /// The class of reason, for programs.
    pub kind: StopKind,
    /// The reason, for people. Its wording may change.
    pub detail: String,
}

impl Stop {
    pub(crate) fn new(kind: StopKind, detail: impl Into<String>) -> Self {
        Self { kind, detail: detail.into() }
    }

    /// The stop of a run that was cancelled.
    pub fn cancelled() -> Self {
        Self::new(StopKind::Cancelled, "the run was cancelled")
    }

    /// The stop of a run that was asked to end after its turn.
    pub fn external() -> Self {
        Self::new(StopKind::External, "stopped from outside")
    }

    /// The stop of a run that failed for this cause.
    pub fn error(cause: impl ToString) -> Self {
        Self::new(StopKind::Error, cause.to_string())
    }
}

/// The class of a [`Stop`].
///
/// Several stop conditions may share a kind, and [`Stop::detail`] tells them apart.
// A new condition reuses the nearest kind unless programs need to tell it apart. Kinds are stored and
// appear in events, so a new one raises the store's format. Check it in `is_failure` and
// `is_resumable` below, in the engine's `stall_if_unanswered`, and in its `is_from_outside`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum StopKind {
    /// A message held the text of a `text` or `marker` condition.
    Text,
    /// The chat reached its number of messages.
    Messages,
    /// The chat reached its number of turns, or a planner its number of steps.
    Turns,
    /// The token budget is spent.
    Tokens,
    /// The budget of money is spent.
    Cost,
    /// The time is up.
    Timeout,
    /// A named member spoke, or a member met a `reply` condition.
    Source,
    /// A member handed the chat to a named receiver.
    Handoff,
    /// A named tool ran, or was called under a `call` condition.
    Tool,
    /// A selector ended the chat, or nobody may speak.
    Complete,
    /// A hook ended the run.
    Hook,
    /// The embedding program asked for a stop between turns.
    External,
    /// The run waits for a person to answer.
    Waiting,
    /// The run was cancelled.
    Cancelled,
    /// Several turns in a row were empty or repeated, the last reply was unusable, or a planner has
    /// no approved plan.
    Stalled,
    /// A run that was resumed or replayed did something other than its journal says.
    Diverged,
    /// A model or the store failed.
    Error,
}

impl StopKind {
    /// Whether something went wrong, as opposed to an end or a pause that somebody wanted.
    pub fn is_failure(self) -> bool {
        matches!(self, Self::Error | Self::Stalled | Self::Diverged)
    }

    /// Whether a run that ended this way has more to do.
    pub fn is_resumable(self) -> bool {
        matches!(
            self,
            Self::Waiting | Self::External | Self::Cancelled | Self::Diverged | Self::Error
        )
    }
}

impl fmt::Display for StopKind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

/// Whether each line of a text is one of the stop words, with at most punctuation beside it.
pub(crate) fn has_only_stop_words(text: &str, stop_words: &[String]) -> bool {
    let stop_lines = || stop_words.iter().flat_map(|word| nonblank_lines(word));
    nonblank_lines(text).all(|line| stop_lines().any(|word| is_just(line, word)))
}

fn is_just(line: &str, word: &str) -> bool {
    let plain_word = strip_emphasis(word);
    if !plain_word.is_empty() && strip_emphasis(line) == plain_word {
        return true;
    }
    let Some((before, after)) = line.split_once(word) else { return false };
    !before.contains(char::is_alphanumeric) && !after.contains(char::is_alphanumeric)
}

fn nonblank_lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().map(str::trim).filter(|line| !line.is_empty())
}

/// A line without Markdown emphasis or closing punctuation.
pub(crate) fn strip_emphasis(line: &str) -> String {
    let plain = line.replace(['*', '`'], "");
    let is_edge = |letter: char| letter.is_whitespace() || letter == '_';
    let is_closing = |letter: char| is_edge(letter) || ".!,;:…。！，；：、．".contains(letter);
    plain.trim_start_matches(is_edge).trim_end_matches(is_closing).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stop_word_with_only_punctuation_says_nothing_more() {
        let words = ["DONE".into(), "Status: OK".into()];
        for text in ["DONE", " **DONE**.\r\n", "[DONE]", "\"DONE\"", "**Status:** OK\n\nDONE", ""] {
            assert!(has_only_stop_words(text, &words), "{text:?}");
        }
        for text in ["42 DONE", "[]\nDONE", "NOT DONE", "done", "👍", "完成 DONE"] {
            assert!(!has_only_stop_words(text, &words), "{text:?}");
        }
    }
}
