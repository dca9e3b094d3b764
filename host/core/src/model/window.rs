//! Fits a request to a view, and to the size that its model accepts.

#[cfg(test)]
mod tests;
pub(super) mod units;

use std::ops::Range;

use super::{
    Item, ModelRequest, Summary, View,
    view::{estimate_bytes, estimate_tokens},
};
use crate::types::{Content, Transcript};
use units::Unit;

const GAP: &str = "[Earlier messages are left out here.]";
/// No text is cut to fewer bytes, however little space there is.
const SHORTEST_CUT: usize = 1024;

/// A whole request, and all that decides how much of it is sent.
#[derive(Clone)]
pub(crate) struct ContextWindow<'a> {
    pub(crate) request: ModelRequest,
    pub(crate) view: &'a View,
    pub(crate) summary: Option<Summary>,
    /// The most tokens that the model accepts, if that is known.
    pub(crate) token_limit: Option<u64>,
}

/// How much of a transcript may be kept.
#[derive(Clone, Copy)]
pub(super) struct Budget {
    /// Not counting the view's first messages.
    pub(super) messages: Option<usize>,
    /// For the whole request.
    pub(super) tokens: Option<u64>,
}

/// What is kept of a transcript.
pub(super) struct Excerpt {
    head: Vec<Unit>,
    /// Newest first.
    tail: Vec<Unit>,
    /// Whether anything between the two is neither kept nor summarised.
    pub(super) has_gap: bool,
}

impl ContextWindow<'_> {
    /// The request as it is sent.
    pub(crate) fn narrowed(&self) -> ModelRequest {
        let mut narrowed = self.request.clone();
        let budget = self.budget();
        if self.view.from.is_none() && budget.messages.is_none() && budget.tokens.is_none() {
            return narrowed;
        }
        narrowed.items.clear();
        for item in &self.request.items {
            match item {
                Item::Transcript(chat) => narrowed.items.extend(self.kept_items(chat, budget)),
                other => narrowed.items.push(other.clone()),
            }
        }
        match budget.tokens {
            Some(tokens) => cut_longest_texts(narrowed, estimate_bytes(tokens)),
            None => narrowed,
        }
    }

    /// Lowers the limit below a request that was too long. `None` if nothing more can be dropped.
    pub(crate) fn shrink(&mut self, refused: &ModelRequest) -> Option<ModelRequest> {
        self.token_limit = Some(estimate_tokens(refused.size()) * 2 / 3);
        let smaller = self.narrowed();
        (smaller.size() < refused.size()).then_some(smaller)
    }

    pub(super) fn budget(&self) -> Budget {
        let mut messages = self.view.last;
        if self.view.summarizes() {
            // Allowing 50% more messages saves rewriting the summary in every turn.
            messages = messages.map(|last| last.saturating_add(last.div_ceil(2)));
        }
        Budget { messages, tokens: self.view.tokens.into_iter().chain(self.token_limit).min() }
    }

    pub(super) fn excerpt(&self, transcript: &Transcript, budget: Budget) -> Excerpt {
        let view = self.view;
        let perspective = &self.request.perspective;
        let mut units = units::of(view, transcript, perspective).peekable();
        let mut head = Vec::new();
        let mut in_head = 0;
        while let Some(unit) = units.next_if(|unit| in_head + self.count(&unit.item) <= view.first)
        {
            in_head += self.count(&unit.item);
            head.push(unit);
        }

        let mut always_sent = self.request.clone();
        always_sent.items.retain(|item| !matches!(item, Item::Transcript(_)));
        let mut count = 0;
        if view.as_autogen {
            let under_way = always_sent.items.iter().filter(|item| matches!(item, Item::Round(_)));
            count = under_way.map(|item| self.count(item)).sum();
        }
        always_sent.items.extend(head.iter().map(|unit| unit.item.clone()));
        always_sent.items.extend(self.task_item(transcript));
        always_sent.items.extend(self.gap_items(true));
        let byte_limit = budget.tokens.map(estimate_bytes);
        let mut size = if byte_limit.is_some() { always_sent.size() } else { 0 };

        let summarised = self.summary.as_ref().map_or(0, |summary| summary.upto);
        let mut tail = Vec::new();
        for unit in units.rev().take_while(|unit| unit.index >= summarised) {
            count += self.count(&unit.item);
            if byte_limit.is_some() {
                size += unit.item.size(perspective);
            }
            let is_too_many = budget.messages.is_some_and(|limit| count > limit);
            let is_too_long = byte_limit.is_some_and(|limit| size > limit);
            if is_too_many || (is_too_long && !tail.is_empty()) {
                return Excerpt { head, tail, has_gap: true };
            }
            tail.push(unit);
        }
        Excerpt { head, tail, has_gap: false }
    }

    /// The items that replace a transcript, in order.
    fn kept_items(&self, transcript: &Transcript, budget: Budget) -> Vec<Item> {
        let Excerpt { head, tail, has_gap } = self.excerpt(transcript, budget);
        let tail_start = tail.last().map_or(usize::MAX, |unit| unit.index);
        let mut units = head;
        let index = transcript.task_index();
        units.extend(self.task_item(transcript).map(|item| Unit { index, item }));
        units.extend(self.gap_items(has_gap).map(|item| Unit { index: tail_start, item }));
        units.extend(tail.into_iter().rev());
        units.sort_by_key(|unit| unit.index);
        units.into_iter().map(|unit| unit.item).collect()
    }

    /// The task, unless the view may drop it like any other message.
    fn task_item(&self, transcript: &Transcript) -> Option<Item> {
        (!self.view.as_autogen).then(|| Item::Task(transcript.task().clone()))
    }

    /// What is sent in place of the messages that are left out.
    fn gap_items(&self, has_gap: bool) -> impl Iterator<Item = Item> {
        let summary = self.summary.as_ref().map(Summary::message);
        let note = (has_gap && !self.view.as_autogen).then(|| Content::from(GAP));
        summary.into_iter().chain(note).map(Item::User)
    }

    /// How many messages an item counts as.
    fn count(&self, item: &Item) -> usize {
        if self.view.as_autogen && matches!(item, Item::Round(_)) { 2 } else { 1 }
    }
}

impl Excerpt {
    /// The indexes of the messages between the head and the tail.
    pub(super) fn left_out(&self, transcript: &Transcript) -> Range<usize> {
        let start = self.head.last().map_or(0, |unit| unit.index + 1);
        start..self.tail.last().map_or(transcript.len(), |unit| unit.index)
    }
}

/// Cuts a request's longest texts until it has at most `limit` bytes.
fn cut_longest_texts(request: ModelRequest, limit: usize) -> ModelRequest {
    let mut shorter = request.clone();
    let mut longest = limit;
    while shorter.size() > limit && longest > 0 {
        longest = longest * 3 / 4;
        shorter.items =
            request.items.iter().map(|item| item.cut(longest.max(SHORTEST_CUT))).collect();
        if longest <= SHORTEST_CUT {
            break;
        }
    }
    shorter
}
