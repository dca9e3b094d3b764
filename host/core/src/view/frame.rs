//! Fits a request to a view, and to the size that its model takes.

use super::{View, bytes, summary::Summary, tokens, units::Unit};
use crate::{ModelRequest, Transcript, model::Item};

const GAP: &str = "[Earlier messages are left out here.]";
/// No text is cut to less, however little space there is.
const SHORTEST_CUT: usize = 1024;

/// A whole request, and all that decides what is sent of it.
#[derive(Clone)]
pub(crate) struct Frame<'a> {
    pub(crate) request: ModelRequest,
    pub(crate) view: &'a View,
    pub(crate) summary: Option<Summary>,
    /// The tokens that the model has proved to take.
    pub(crate) ceiling: Option<u64>,
}

/// How much of a transcript may be kept, beside its head.
#[derive(Clone, Copy)]
pub(super) struct Space {
    pub(super) messages: Option<usize>,
    /// For the whole request.
    pub(super) tokens: Option<u64>,
}

/// What is kept of a transcript.
pub(super) struct Window {
    head: Vec<Unit>,
    /// Newest first.
    tail: Vec<Unit>,
    /// Whether anything between the two is neither kept nor summarised.
    pub(super) has_gap: bool,
}

impl Frame<'_> {
    /// What is sent.
    pub(crate) fn narrowed(&self) -> ModelRequest {
        let (mut narrowed, space) = (self.request.clone(), self.space());
        if self.view.from.is_none() && space.messages.is_none() && space.tokens.is_none() {
            return narrowed;
        }
        narrowed.items.clear();
        for item in &self.request.items {
            match item {
                Item::Transcript(transcript) => {
                    narrowed.items.extend(self.excerpt(transcript, space))
                }
                other => narrowed.items.push(other.clone()),
            }
        }
        space.tokens.map_or(narrowed.clone(), |tokens| cut(narrowed, bytes(tokens)))
    }

    /// Lowers the ceiling below a request that was too long. `None` if nothing more can go.
    pub(crate) fn shrink(&mut self, refused: &ModelRequest) -> Option<ModelRequest> {
        self.ceiling = Some(tokens(refused.size()) * 2 / 3);
        Some(self.narrowed()).filter(|smaller| smaller.size() < refused.size())
    }

    pub(super) fn space(&self) -> Space {
        // With a summary, messages gather beyond the window until it is worth bringing up to date.
        let slack = |last: usize| {
            if self.view.summary.is_some() { last.saturating_add(last.div_ceil(2)) } else { last }
        };
        Space {
            messages: self.view.last.map(slack),
            tokens: self.view.tokens.into_iter().chain(self.ceiling).min(),
        }
    }

    pub(super) fn window(&self, transcript: &Transcript, space: Space) -> Window {
        let (view, reader) = (self.view, &self.request.reader);
        let mut units = view.units(transcript, reader).peekable();
        let (mut head, mut weight) = (Vec::new(), 0);
        while let Some(unit) = units.next_if(|unit| weight + view.weight(&unit.item) <= view.first)
        {
            weight += view.weight(&unit.item);
            head.push(unit);
        }

        let mut rest = self.request.clone();
        rest.items.retain(|item| !matches!(item, Item::Transcript(_)));
        let under_way =
            rest.items.iter().filter(|item| view.as_autogen && matches!(item, Item::Round(_)));
        let mut weight: usize = under_way.map(|item| view.weight(item)).sum();
        rest.items.extend(
            head.iter().map(|unit| unit.item.clone()).chain(self.fixtures(transcript, true)),
        );
        let mut size = space.tokens.map_or(0, |_| rest.size());

        let summarised = self.summary.as_ref().map_or(0, |summary| summary.upto);
        let mut tail = Vec::new();
        for unit in units.rev().take_while(|unit| unit.index >= summarised) {
            weight += view.weight(&unit.item);
            size += space.tokens.map_or(0, |_| unit.item.size(reader));
            let is_too_many = space.messages.is_some_and(|limit| weight > limit);
            let is_too_long = space.tokens.is_some_and(|limit| size > bytes(limit));
            if is_too_many || (is_too_long && !tail.is_empty()) {
                return Window { head, tail, has_gap: true };
            }
            tail.push(unit);
        }
        Window { head, tail, has_gap: false }
    }

    fn excerpt(&self, transcript: &Transcript, space: Space) -> Vec<Item> {
        let Window { head, tail, has_gap } = self.window(transcript, space);
        let (task, resumes_at) =
            (transcript.task_index(), tail.last().map_or(usize::MAX, |unit| unit.index));
        let mut fixtures = self.fixtures(transcript, has_gap);
        let mut placed: Vec<_> = head.into_iter().map(|unit| (unit.index, unit.item)).collect();
        placed.extend(fixtures.next().filter(|_| !self.view.as_autogen).map(|item| (task, item)));
        placed.extend(fixtures.map(|item| (resumes_at, item)));
        placed.extend(tail.into_iter().rev().map(|unit| (unit.index, unit.item)));
        placed.sort_by_key(|(index, _)| *index);
        placed.into_iter().map(|(_, item)| item).collect()
    }

    /// The task, and then what stands for the messages that are left out.
    fn fixtures(&self, transcript: &Transcript, has_gap: bool) -> impl Iterator<Item = Item> {
        let task = Item::Task(if self.view.as_autogen {
            Default::default()
        } else {
            transcript.task().clone()
        });
        let summary = self.summary.as_ref().map(|summary| Item::User(summary.message()));
        let gap = (has_gap && !self.view.as_autogen).then(|| Item::User(GAP.into()));
        [task].into_iter().chain(summary).chain(gap)
    }
}

impl Window {
    /// The messages between the head and the tail.
    pub(super) fn between(&self, transcript: &Transcript) -> std::ops::Range<usize> {
        let start = self.head.last().map_or(0, |unit| unit.index + 1);
        start..self.tail.last().map_or(transcript.len(), |unit| unit.index)
    }
}

/// Cuts a request's longest texts until it has at most `limit` bytes.
fn cut(request: ModelRequest, limit: usize) -> ModelRequest {
    let (mut shorter, mut longest) = (request.clone(), limit);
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
