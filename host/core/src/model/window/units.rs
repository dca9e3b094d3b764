//! The pieces of a transcript that a view keeps or drops whole.

use std::ops::Range;

use crate::{
    model::{Item, Perspective, SpeakerFilter, View},
    types::{Message, Transcript},
};

pub(in crate::model) struct Unit {
    /// The index of its message in the transcript.
    pub(in crate::model) index: usize,
    pub(in crate::model) item: Item,
}

/// A transcript's units, in order and made lazily. The task is one only if the view may drop it.
pub(in crate::model) fn of<'a>(
    view: &'a View,
    transcript: &'a Transcript,
    perspective: &'a Perspective,
) -> impl DoubleEndedIterator<Item = Unit> {
    let indexes: Box<dyn DoubleEndedIterator<Item = usize>> = match &view.from {
        None => Box::new(0..transcript.len()),
        Some(filters) => Box::new(filtered_indexes(transcript, perspective, filters).into_iter()),
    };
    let droppable = indexes.filter(|index| view.as_autogen || *index != transcript.task_index());
    droppable.flat_map(move |index| {
        let message = &transcript[index];
        let is_split = view.as_autogen && perspective.is_own(message);
        let split = is_split.then(|| Item::split_own(message)).into_iter().flatten();
        let whole = (!is_split).then(|| Item::Message(message.clone()));
        split.chain(whole).map(move |item| Unit { index, item })
    })
}

fn filtered_indexes(
    transcript: &[Message],
    perspective: &Perspective,
    filters: &[SpeakerFilter],
) -> Vec<usize> {
    let own: Vec<_> =
        (0..transcript.len()).filter(|index| perspective.is_own(&transcript[*index])).collect();
    let mut kept = own.clone();
    let mut start = 0;
    for end in own.into_iter().chain([transcript.len()]) {
        for filter in filters {
            kept.extend(let_through(filter, transcript, start..end));
        }
        start = end + 1;
    }
    kept.sort_unstable();
    kept.dedup();
    kept
}

/// The indexes in `range` that a filter lets through.
fn let_through(filter: &SpeakerFilter, transcript: &[Message], range: Range<usize>) -> Vec<usize> {
    let is_theirs = |message: &Message| {
        message.source() == filter.source || message.within.contains(&filter.source)
    };
    let theirs: Vec<_> = range.filter(|index| is_theirs(&transcript[*index])).collect();
    if filter.first.is_none() && filter.last.is_none() {
        return theirs;
    }
    let first = theirs.iter().take(filter.first.unwrap_or(0));
    let last = theirs.iter().rev().take(filter.last.unwrap_or(0));
    first.chain(last).copied().collect()
}
