//! One run's journal, read back and indexed by key.

use std::collections::BTreeMap;

use super::{Committed, Entry, Header, Key, Provenance, Record, Replied, StoreError, ToolStarted};
use crate::{Answer, Content, Question, Stop, ToolOutput, Usage};

/// What a run has done so far. Where a step was taken twice, the later record counts.
#[derive(Clone, Debug)]
pub(crate) struct Past {
    pub(crate) header: Header,
    pub(crate) task: Content,
    entries: Vec<Entry>,
    places: BTreeMap<Key, Vec<usize>>,
}

impl Past {
    /// `None` if the entries do not open as a run's do.
    pub(crate) fn new(entries: Vec<Entry>) -> Option<Self> {
        let [
            Entry { record: Record::Started(header), .. },
            Entry { record: Record::Task { content }, .. },
            ..,
        ] = &entries[..]
        else {
            return None;
        };
        let mut past = Self::begin(header.clone(), content.clone());
        past.extend(entries.into_iter().skip(2));
        Some(past)
    }

    /// That of a new run.
    pub(crate) fn begin(header: Header, task: Content) -> Self {
        let opening = [
            Entry { key: Key::default(), record: Record::Started(header.clone()) },
            Entry { key: Key::default().child(0), record: Record::Task { content: task.clone() } },
        ];
        let mut past = Self { header, task, entries: Vec::new(), places: BTreeMap::new() };
        past.extend(opening);
        past
    }

    pub(crate) fn extend(&mut self, entries: impl IntoIterator<Item = Entry>) {
        for entry in entries {
            self.places.entry(entry.key.clone()).or_default().push(self.entries.len());
            self.entries.push(entry);
        }
    }

    pub(crate) fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// Those since the outermost chat's last whole turn.
    pub(crate) fn this_turn(&self) -> &[Entry] {
        let ends_turn = |entry: &Entry| matches!(&entry.record, Record::Committed(last) if entry.key == Key::default().child(last.turn));
        self.entries.rsplit(ends_turn).next().unwrap_or_default()
    }

    /// The tokens of every reply.
    pub(crate) fn usage(&self) -> Usage {
        let mut usage = Usage::default();
        for paid in self.entries.iter().filter_map(|entry| entry.record.paid_reply()) {
            usage += paid.reply.usage.unwrap_or_default();
        }
        usage
    }

    /// The entry that ends the run where it stands.
    pub(crate) fn conclusion(&self, stop: Stop) -> Entry {
        let (root, usage) = (Key::default(), self.usage());
        let turns = (1..).take_while(|turn| self.turn(&root.child(turn)).is_some()).last();
        Entry { key: root, record: Record::Finished { stop, usage, turns: turns.unwrap_or(0) } }
    }

    /// The entries at a key, in the order written.
    pub(crate) fn at(&self, key: &Key) -> impl DoubleEndedIterator<Item = &Entry> + use<'_> {
        self.places.get(key).into_iter().flatten().map(|place| &self.entries[*place])
    }

    /// Those at a key or below it.
    pub(crate) fn under(&self, key: &Key) -> Vec<&Entry> {
        let alike = self
            .places
            .range(key..)
            .take_while(|(other, _)| other.as_str().starts_with(key.as_str()));
        let below = alike.filter(|(other, _)| other.is_under(key));
        let mut places: Vec<_> = below.flat_map(|(_, places)| places).collect();
        places.sort_unstable();
        places.into_iter().map(|place| &self.entries[*place]).collect()
    }

    /// What `pick` makes of the last record at a key that it takes.
    pub(crate) fn latest<'a, T>(
        &'a self,
        key: &Key,
        pick: impl Fn(&'a Record) -> Option<T>,
    ) -> Option<T> {
        self.at(key).rev().find_map(|entry| pick(&entry.record))
    }

    pub(crate) fn turn(&self, key: &Key) -> Option<&Committed> {
        self.latest(
            key,
            |record| if let Record::Committed(turn) = record { Some(turn) } else { None },
        )
    }

    pub(crate) fn reply(&self, key: &Key) -> Option<&Replied> {
        self.latest(
            key,
            |record| if let Record::Replied(reply) = record { Some(reply) } else { None },
        )
    }

    /// A tool call, with its result if it finished.
    pub(crate) fn call(&self, key: &Key) -> Option<(&ToolStarted, Option<&ToolOutput>)> {
        let mut result = None;
        self.at(key).rev().find_map(|entry| match &entry.record {
            Record::ToolStarted(start) => Some((start, result)),
            Record::ToolFinished { output, .. } => {
                result = Some(output);
                None
            }
            _ => None,
        })
    }

    /// A question, with its answer if it has one.
    pub(crate) fn question(&self, key: &Key) -> Option<(&Question, Option<&Answer>)> {
        let mut given = None;
        self.at(key).rev().find_map(|entry| match &entry.record {
            Record::Asked { question } => Some((question, given)),
            Record::Answered { answer, .. } => {
                given = Some(answer);
                None
            }
            _ => None,
        })
    }

    /// The questions that wait for an answer, in the order asked.
    pub(crate) fn open_questions(&self) -> Vec<(&Key, &Question)> {
        let mut open = Vec::<(&Key, _)>::new();
        for Entry { key, record } in &self.entries {
            match record {
                Record::Asked { question } => {
                    open.retain(|(asked, _)| *asked != key);
                    open.push((key, question));
                }
                Record::Answered { .. } | Record::Committed(_) | Record::Adjourned { .. } => {
                    open.retain(|(asked, _)| !asked.is_under(key));
                }
                Record::Finished { stop, .. } if !stop.kind.is_resumable() => open.clear(),
                _ => {}
            }
        }
        open
    }

    /// How the chat at a key ended, unless it has been resumed since.
    pub(crate) fn ending(&self, key: &Key) -> Option<&Stop> {
        self.latest(key, |record| match record {
            Record::Finished { stop, .. } | Record::Adjourned { stop, .. } => Some(Some(stop)),
            Record::Resumed { .. } => Some(None),
            _ => None,
        })?
    }

    /// The team that the run had last.
    pub(crate) fn provenance(&self) -> &Provenance {
        let changed = self.latest(&Key::default(), |record| match record {
            Record::Resumed { changed } => changed.as_ref(),
            _ => None,
        });
        changed.unwrap_or(&self.header.provenance)
    }

    /// The error for a record that another refers to, and that is not there.
    pub(crate) fn lacks(&self, key: &Key) -> StoreError {
        StoreError::damaged(&self.header.run, format!("the record at {} is missing", key.as_str()))
    }
}
