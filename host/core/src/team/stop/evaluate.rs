//! Says whether a stop condition holds after a turn.

use std::{collections::BTreeSet, time::Duration};

use super::{Rule, StopCondition, TokenKind};
use crate::types::{Message, Stop, StopKind, Usage, strip_emphasis, text::counted};

/// Where a chat stands. A condition can depend on nothing else.
///
/// Conditions are evaluated after each turn. They are also evaluated with no new messages: when a
/// chat opens or times out, and with only `usage` when an inner chat checks an outer budget. So a
/// condition must never hold because something is absent.
pub(crate) struct StopInput<'a> {
    /// This turn's messages.
    pub(crate) new_messages: &'a [Message],
    /// This turn's members. An inner team is here under its own name, which its messages lack.
    pub(crate) speakers: &'a [&'a str],
    /// The tools that have run without error.
    pub(crate) tools_run: &'a BTreeSet<String>,
    /// The tools of which a call has failed or was refused.
    pub(crate) tools_failed: &'a BTreeSet<String>,
    /// How many messages the chat has, the task and the new ones included.
    pub(crate) messages: usize,
    pub(crate) usage: Usage,
    pub(crate) elapsed: Duration,
}

impl Default for StopInput<'_> {
    fn default() -> Self {
        static NO_TOOLS: BTreeSet<String> = BTreeSet::new();
        Self {
            new_messages: &[],
            speakers: &[],
            tools_run: &NO_TOOLS,
            tools_failed: &NO_TOOLS,
            messages: 0,
            usage: Usage::default(),
            elapsed: Duration::ZERO,
        }
    }
}

/// A leaf that has held, by its index. A checkpoint lists them in the order in which they did.
type Met = (usize, Stop);

impl StopCondition {
    /// Adds the leaves that hold now to those that have held.
    pub(crate) fn evaluate(&self, input: &StopInput, met: &mut Vec<Met>) {
        for (index, leaf) in self.leaves().into_iter().enumerate() {
            if position(met, index).is_none()
                && let Some(stop) = leaf.holds(input)
            {
                met.push((index, stop));
            }
        }
    }

    /// The stop, if the whole condition holds. The leaf that completed the condition names it.
    pub(crate) fn stop(&self, met: &[Met]) -> Option<Stop> {
        let completing = self.soonest(&mut 0, &|index, _| position(met, index))?;
        Some(met[completing].1.clone())
    }

    /// The running time at which the whole condition would hold if nothing more were said.
    pub(crate) fn deadline(&self, met: &[Met]) -> Option<Duration> {
        self.soonest(&mut 0, &|index, leaf| match leaf.rule {
            Rule::Timeout(duration) => Some(duration),
            _ if position(met, index).is_some() => Some(Duration::ZERO),
            _ => None,
        })
    }

    /// When the whole condition holds, given `when` each leaf does by its index. `None` means
    /// never.
    fn soonest<T: Ord>(
        &self,
        next_leaf: &mut usize,
        when: &impl Fn(usize, &Self) -> Option<T>,
    ) -> Option<T> {
        let (Rule::Any(conditions) | Rule::All(conditions)) = &self.rule else {
            *next_leaf += 1;
            return when(*next_leaf - 1, self);
        };
        // All are visited first, so that the leaves are counted right.
        let times: Vec<_> = conditions.iter().map(|inner| inner.soonest(next_leaf, when)).collect();
        if let Rule::Any(_) = self.rule {
            times.into_iter().flatten().min()
        } else {
            times.into_iter().collect::<Option<Vec<_>>>()?.into_iter().max()
        }
    }

    pub(crate) fn has_timeout(&self) -> bool {
        match &self.rule {
            Rule::Any(conditions) | Rule::All(conditions) => {
                conditions.iter().any(Self::has_timeout)
            }
            rule => matches!(rule, Rule::Timeout(_)),
        }
    }

    /// The stop of a leaf, if it holds now.
    fn holds(&self, input: &StopInput) -> Option<Stop> {
        let is_among = |names: &[String], source: &str| names.iter().any(|name| name == source);
        let is_watched = |message: &&Message| {
            self.from.as_ref().is_none_or(|from| is_among(from, message.source()))
        };
        let mut messages = input.new_messages.iter().filter(is_watched);
        let (kind, detail) = match &self.rule {
            Rule::Text(text) => {
                let message = messages.find(|message| message.content.text().contains(text))?;
                (StopKind::Text, format!("{} said \"{text}\"", message.source))
            }
            Rule::Marker(marker) => {
                let message =
                    messages.find(|message| ends_with_marker(message.content.text(), marker))?;
                (StopKind::Text, format!("{} said \"{marker}\"", message.source))
            }
            Rule::Source(names) => {
                let mut sources = messages.map(Message::source).chain(input.speakers.to_vec());
                let source = sources.find(|source| is_among(names, source))?;
                (StopKind::Source, format!("{source} spoke"))
            }
            Rule::Reply => {
                let message = messages.find(|message| message.ending.is_text())?;
                (StopKind::Source, format!("{} replied", message.source))
            }
            Rule::Handoff(name) => {
                let message = messages.find(|message| message.handoff() == Some(name))?;
                (StopKind::Handoff, format!("{} handed the chat to {name}", message.source))
            }
            Rule::Tool(name) => {
                let tool = input.tools_run.get(name)?;
                (StopKind::Tool, format!("the tool `{tool}` ran"))
            }
            Rule::Call(name) => {
                let tool = input.tools_run.get(name).or(input.tools_failed.get(name))?;
                (StopKind::Tool, format!("the tool `{tool}` was called"))
            }
            Rule::Messages(limit) => {
                if input.messages < *limit as usize {
                    return None;
                }
                (StopKind::Messages, format!("reached {}", counted(*limit, "message")))
            }
            Rule::Tokens(which, limit) => {
                let used = match which {
                    TokenKind::All => input.usage.total(),
                    TokenKind::Input => input.usage.input_tokens,
                    TokenKind::Output => input.usage.output_tokens,
                };
                if used < *limit {
                    return None;
                }
                let unit = which.key().replace('_', " ");
                (StopKind::Tokens, format!("used {used} of {limit} {unit}"))
            }
            Rule::Cost(limit) => {
                let spent = input.usage.cost.filter(|spent| spent >= limit)?;
                (StopKind::Cost, format!("spent {spent} of {limit}"))
            }
            Rule::Timeout(limit) => {
                if input.elapsed < *limit {
                    return None;
                }
                (StopKind::Timeout, format!("ran for {limit:?}"))
            }
            Rule::Any(_) | Rule::All(_) => return None,
        };
        Some(Stop::new(kind, detail))
    }
}

fn position(met: &[Met], leaf: usize) -> Option<usize> {
    met.iter().position(|(index, _)| *index == leaf)
}

fn ends_with_marker(message: &str, marker: &str) -> bool {
    let last_line = message.trim_end().lines().next_back();
    last_line.is_some_and(|line| strip_emphasis(line) == strip_emphasis(marker))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_marker_is_the_whole_last_line() {
        for message in [
            "APPROVED",
            "Fine.\r\n**APPROVED**.\r\n\r\n",
            "  _APPROVED!_",
            "`APPROVED`",
            "APPROVED。",
        ] {
            assert!(ends_with_marker(message, "APPROVED"), "{message:?}");
        }
        for message in
            ["NOT APPROVED", "APPROVED\nif you fix it", "APPROVED?", "~~APPROVED~~", "approved", ""]
        {
            assert!(!ends_with_marker(message, "APPROVED"), "{message:?}");
        }
        assert!(ends_with_marker("**Status:** ALL_DONE", "Status: ALL_DONE."));
    }

    #[test]
    fn a_timeout_inside_all_waits_for_the_rest() {
        let minute = Duration::from_secs(60);
        let both = StopCondition::all([StopCondition::messages(3), StopCondition::timeout(minute)]);
        let stop = StopCondition::any([both, StopCondition::timeout(minute * 5)]);
        let mut met = Vec::new();
        let mut advance = |messages, elapsed| {
            stop.evaluate(&StopInput { messages, elapsed, ..StopInput::default() }, &mut met);
            (stop.deadline(&met), stop.stop(&met).map(|stop| stop.kind))
        };
        assert_eq!(advance(2, Duration::ZERO), (Some(minute * 5), None));
        assert_eq!(advance(3, Duration::ZERO), (Some(minute), None));
        assert_eq!(advance(3, minute), (Some(minute), Some(StopKind::Timeout)));
    }
}
