//! Follows a stop condition through a run.

use std::time::Duration;

use super::{Counted, Rule, StopCondition};
use crate::{Message, Stop, StopKind, Usage, text::counted};

/// Where the run stands after a turn.
#[derive(Default)]
pub(crate) struct Facts<'a> {
    /// This turn's messages.
    pub(crate) said: &'a [&'a Message],
    /// This turn's members. An inner team's messages bear its own members' names.
    pub(crate) speakers: &'a [&'a str],
    /// The tools that have run without error.
    pub(crate) tools_run: &'a [&'a str],
    /// The tools of which a call has failed or was refused.
    pub(crate) tools_failed: &'a [&'a str],
    pub(crate) messages: usize,
    pub(crate) usage: Usage,
    pub(crate) elapsed: Duration,
}

/// The simple conditions that have held, in that order, each by its place among the leaves.
type Met = Vec<(usize, Stop)>;

impl StopCondition {
    /// Adds what holds now to `met`.
    pub(crate) fn observe(&self, facts: &Facts, met: &mut Met) {
        let mut observe = |index: usize, leaf: &Self| {
            if met.iter().all(|(held, _)| *held != index) {
                met.extend(leaf.holds(facts).map(|stop| (index, stop)));
            }
            None::<()>
        };
        self.soonest(&mut 0, &mut observe);
    }

    /// The reason to stop, if the whole holds: that of the condition that completed it.
    pub(crate) fn verdict(&self, met: &Met) -> Option<Stop> {
        let order =
            self.soonest(&mut 0, &mut |index, _| met.iter().position(|(held, _)| *held == index))?;
        Some(met[order].1.clone())
    }

    /// The running time at which the whole would hold if nothing more were said.
    pub(crate) fn deadline(&self, met: &Met) -> Option<Duration> {
        self.soonest(&mut 0, &mut |index, leaf| match leaf.rule {
            Rule::Timeout(duration) => Some(duration),
            _ => met.iter().any(|(held, _)| *held == index).then_some(Duration::ZERO),
        })
    }

    /// The texts and markers that it looks for.
    pub(crate) fn words(&self) -> Vec<&str> {
        match &self.rule {
            Rule::Text(word) | Rule::Marker(word) => vec![word],
            Rule::Any(conditions) | Rule::All(conditions) => {
                conditions.iter().flat_map(Self::words).collect()
            }
            _ => Vec::new(),
        }
    }

    /// Whether a text has nothing but some of these [`words`](Self::words), each with at most
    /// punctuation beside it on its line.
    pub(crate) fn has_only(text: &str, words: &[String]) -> bool {
        let is_word = |line: &str, word: &str| {
            let rest = line.split_once(word).map(|(before, after)| [before, after].concat());
            bare(line) == bare(word) && !bare(word).is_empty()
                || rest.is_some_and(|rest| !rest.contains(char::is_alphanumeric))
        };
        lines(text)
            .all(|line| words.iter().flat_map(|word| lines(word)).any(|word| is_word(line, word)))
    }

    /// When the whole holds, given when each leaf does; `None` is never. Visits every leaf.
    fn soonest<T: Ord>(
        &self,
        leaves: &mut usize,
        when: &mut impl FnMut(usize, &Self) -> Option<T>,
    ) -> Option<T> {
        let (Rule::Any(conditions) | Rule::All(conditions)) = &self.rule else {
            *leaves += 1;
            return when(*leaves - 1, self);
        };
        let times: Vec<_> = conditions.iter().map(|inner| inner.soonest(leaves, when)).collect();
        match self.rule {
            Rule::Any(_) => times.into_iter().flatten().min(),
            _ => times.into_iter().collect::<Option<Vec<_>>>()?.into_iter().max(),
        }
    }

    fn holds(&self, facts: &Facts) -> Option<Stop> {
        let among = |names: &[String], source: &str| names.iter().any(|name| name == source);
        let mut heard = facts
            .said
            .iter()
            .filter(|message| self.from.as_ref().is_none_or(|from| among(from, message.source())));
        let said = |message: &Message, text| {
            Stop::new(StopKind::Text, format!("{} said \"{text}\"", message.source))
        };
        match &self.rule {
            Rule::Text(text) => heard
                .find(|message| message.content.text().contains(text))
                .map(|message| said(message, text)),
            Rule::Marker(marker) => heard
                .find(|message| ends_with(message.content.text(), marker))
                .map(|message| said(message, marker)),
            Rule::Source(names) => heard
                .map(|message| message.source())
                .chain(facts.speakers.iter().copied())
                .find(|source| among(names, source))
                .map(|source| Stop::new(StopKind::Source, format!("{source} spoke"))),
            Rule::Reply => heard
                .find(|message| message.ending.is_words())
                .map(|message| Stop::new(StopKind::Source, format!("{} replied", message.source))),
            Rule::Handoff(name) => {
                heard.find(|message| message.handoff() == Some(name)).map(|message| {
                    Stop::new(
                        StopKind::Handoff,
                        format!("{} handed the chat to {name}", message.source),
                    )
                })
            }
            Rule::Tool(name) => facts
                .tools_run
                .contains(&name.as_str())
                .then(|| Stop::new(StopKind::Tool, format!("the tool `{name}` ran"))),
            Rule::Call(name) => {
                let mut called = facts.tools_run.iter().chain(facts.tools_failed);
                called
                    .any(|tool| tool == name)
                    .then(|| Stop::new(StopKind::Tool, format!("the tool `{name}` was called")))
            }
            Rule::Messages(limit) => (facts.messages >= *limit as usize).then(|| {
                Stop::new(StopKind::Messages, format!("reached {}", counted(*limit, "message")))
            }),
            Rule::Tokens(which, limit) => {
                let used = match which {
                    Counted::All => facts.usage.total(),
                    Counted::Input => facts.usage.input_tokens,
                    Counted::Output => facts.usage.output_tokens,
                };
                (used >= *limit).then(|| {
                    Stop::new(
                        StopKind::Tokens,
                        format!("used {used} of {limit} {}", which.key().replace('_', " ")),
                    )
                })
            }
            Rule::Cost(limit) => {
                let spent = facts.usage.cost.filter(|spent| spent >= limit)?;
                Some(Stop::new(StopKind::Cost, format!("spent {spent} of {limit}")))
            }
            Rule::Timeout(limit) => (facts.elapsed >= *limit)
                .then(|| Stop::new(StopKind::Timeout, format!("ran for {limit:?}"))),
            Rule::Any(_) | Rule::All(_) => None,
        }
    }
}

/// Those that are not blank, trimmed.
fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().map(str::trim).filter(|line| !line.is_empty())
}

fn ends_with(message: &str, marker: &str) -> bool {
    message.trim_end().lines().next_back().is_some_and(|line| bare(line) == bare(marker))
}

/// A line without emphasis or closing punctuation.
pub(super) fn bare(line: &str) -> String {
    let plain = line.replace(['*', '`'], "");
    let is_edge = |letter: char| letter.is_whitespace() || letter == '_';
    let is_closing = |letter: char| is_edge(letter) || ".!,;:…。！，；：、．".contains(letter);
    plain.trim_start_matches(is_edge).trim_end_matches(is_closing).into()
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
            assert!(ends_with(message, "APPROVED"), "{message:?}");
        }
        for message in
            ["NOT APPROVED", "APPROVED\nif you fix it", "APPROVED?", "~~APPROVED~~", "approved", ""]
        {
            assert!(!ends_with(message, "APPROVED"), "{message:?}");
        }
        assert!(ends_with("**Status:** ALL_DONE", "Status: ALL_DONE."));
    }

    #[test]
    fn a_stop_word_with_only_punctuation_says_nothing_more() {
        let words = ["DONE".into(), "Status: OK".into()];
        for text in ["DONE", " **DONE**.\r\n", "[DONE]", "\"DONE\"", "**Status:** OK\n\nDONE", ""] {
            assert!(StopCondition::has_only(text, &words), "{text:?}");
        }
        for text in ["42 DONE", "[]\nDONE", "NOT DONE", "done", "👍", "完成 DONE"] {
            assert!(!StopCondition::has_only(text, &words), "{text:?}");
        }
    }

    #[test]
    fn a_timeout_inside_all_waits_for_the_rest() {
        let minute = Duration::from_secs(60);
        let both = StopCondition::all([StopCondition::messages(3), StopCondition::timeout(minute)]);
        let stop = StopCondition::any([both, StopCondition::timeout(minute * 5)]);
        let mut met = Met::new();
        let mut advance = |messages, elapsed| {
            stop.observe(&Facts { messages, elapsed, ..Facts::default() }, &mut met);
            (stop.deadline(&met), stop.verdict(&met).map(|stop| stop.kind))
        };
        assert_eq!(advance(2, Duration::ZERO), (Some(minute * 5), None));
        assert_eq!(advance(3, Duration::ZERO), (Some(minute), None));
        assert_eq!(advance(3, minute), (Some(minute), Some(StopKind::Timeout)));
    }
}
