//! The pieces of a transcript that a view keeps or drops whole.

use std::ops::Range;

use super::{Heard, View};
use crate::{
    Message, Transcript,
    model::{Item, Reader},
};

pub(super) struct Unit {
    /// That of its message in the transcript.
    pub(super) index: usize,
    pub(super) item: Item,
}

pub(super) type Units<'a> = Box<dyn DoubleEndedIterator<Item = Unit> + 'a>;

impl View {
    /// In order, and made only as they are asked for. The task is among them only if it may be
    /// dropped.
    pub(super) fn units<'a>(&'a self, transcript: &'a Transcript, reader: &'a Reader) -> Units<'a> {
        let indexes: Box<dyn DoubleEndedIterator<Item = usize>> = match &self.from {
            None => Box::new(0..transcript.len()),
            Some(from) => Box::new(filter(transcript, reader, from).into_iter()),
        };
        let droppable =
            indexes.filter(|index| self.as_autogen || *index != transcript.task_index());
        Box::new(droppable.flat_map(move |index| {
            let message = &transcript[index];
            let is_split = self.as_autogen && reader.said(message);
            let apart = is_split.then(|| Item::apart(message)).into_iter().flatten();
            let whole = (!is_split).then(|| Item::Heard(message.clone()));
            apart.chain(whole).map(move |item| Unit { index, item })
        }))
    }

    /// How many messages an item counts as.
    pub(super) fn weight(&self, item: &Item) -> usize {
        if self.as_autogen && matches!(item, Item::Round(_)) { 2 } else { 1 }
    }
}

fn filter(transcript: &[Message], reader: &Reader, from: &[Heard]) -> Vec<usize> {
    let own = (0..transcript.len()).filter(|index| reader.said(&transcript[*index]));
    let (mut kept, mut start) = (Vec::new(), 0);
    for end in own.chain([transcript.len()]) {
        kept.extend(from.iter().flat_map(|heard| heard.among(transcript, start..end)));
        kept.extend((end < transcript.len()).then_some(end));
        start = end + 1;
    }
    kept.sort_unstable();
    kept.dedup();
    kept
}

impl Heard {
    fn among(&self, transcript: &[Message], stretch: Range<usize>) -> impl Iterator<Item = usize> {
        let is_theirs = |message: &Message| {
            message.source() == self.source || message.within.contains(&self.source)
        };
        let theirs: Vec<_> = stretch.filter(|index| is_theirs(&transcript[*index])).collect();
        let (count, is_all) = (theirs.len(), self.first.is_none() && self.last.is_none());
        let is_kept = move |place: usize| {
            is_all || place < self.first.unwrap_or(0) || count - place <= self.last.unwrap_or(0)
        };
        theirs
            .into_iter()
            .enumerate()
            .filter(move |(place, _)| is_kept(*place))
            .map(|(_, index)| index)
    }
}
