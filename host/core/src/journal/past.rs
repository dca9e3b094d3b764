//! One run's journal, read back and indexed by key.

mod earlier;

use std::collections::BTreeMap;

use super::{
    Committed, Entry, Header, Key, Provenance, Record, Replied, Store, StoreError, ToolStarted,
};
use crate::{Answer, Content, Question, Stop, StopKind, ToolOutput, Usage};

/// What a run has done so far. Where a step was taken twice, the later record counts.
#[derive(Clone, Debug)]
pub(crate) struct Past {
    pub(crate) header: Header,
    pub(crate) task: Content,
    entries: Vec<Entry>,
    places: BTreeMap<Key, Vec<usize>>,
}

impl Past {
    /// Reads the run whose id starts with `prefix`.
    pub(crate) async fn read(store: &dyn Store, prefix: &str) -> Result<Self, StoreError> {
        Self::new(store.read(prefix, 0).await?)
            .ok_or_else(|| StoreError::damaged(prefix, "its first records are missing"))
    }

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

    /// How many turns the outermost chat has committed.
    pub(crate) fn turns(&self) -> u32 {
        let is_committed = |turn: &u32| self.turn(&Key::default().child(turn)).is_some();
        (1..).take_while(is_committed).last().unwrap_or(0)
    }

    /// The entry that ends the run where it stands.
    pub(crate) fn conclusion(&self, stop: Stop) -> Entry {
        let record = Record::Finished { stop, usage: self.usage(), turns: self.turns() };
        Entry { key: Key::default(), record }
    }

    /// Its [`Record::Snapshot`], if it has one.
    pub(crate) fn snapshot(&self) -> Option<&Record> {
        let mut records = self.at(&Key::default()).map(|entry| &entry.record);
        records.find(|record| matches!(record, Record::Snapshot { .. }))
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

    /// The hash of the request that was last sent at a key, whether it was answered or rejected,
    /// and the tokens to which it had been shrunk.
    pub(crate) fn request(&self, key: &Key) -> Option<(&str, Option<u64>)> {
        self.latest(key, |record| match record {
            Record::Replied(Replied { request, fitted, .. })
            | Record::Rejected { request, fitted, .. } => Some((request.as_str(), *fitted)),
            _ => None,
        })
    }

    /// Whether the request that was last sent at a key was rejected.
    pub(crate) fn is_rejected(&self, key: &Key) -> bool {
        let verdict = self.latest(key, |record| match record {
            Record::Replied(_) => Some(false),
            Record::Rejected { .. } => Some(true),
            _ => None,
        });
        verdict.unwrap_or(false)
    }

    /// Whether the release that began the run told models other things than this one does.
    pub(crate) fn is_of_other_revision(&self) -> bool {
        self.header.provenance.revision != Provenance::REVISION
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

    /// The questions that wait for an answer, in the order asked. A cancelled run has none until
    /// it is resumed.
    pub(crate) fn open_questions(&self) -> Vec<(&Key, &Question)> {
        if self.is_cancelled() {
            return Vec::new();
        }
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

    pub(crate) fn is_cancelled(&self) -> bool {
        self.ending(&Key::default()).is_some_and(|stop| stop.kind == StopKind::Cancelled)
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
