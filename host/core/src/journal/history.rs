//! One run's journal, as it was read from the store.

use super::{
    AdjustmentRecord, Checkpoint, Entry, Header, Key, Record, RecordIndex, Records,
    RejectedRequest, ReplyRecord, Store, StoreError, TeamFingerprint, ToolStart,
};
use crate::types::{Answer, Content, Question, Stop, StopKind, ToolOutput, Usage};

/// What a run has done so far. Where a step was taken twice, the later record counts.
#[derive(Clone, Debug)]
pub(crate) struct History {
    pub(crate) header: Header,
    pub(crate) task: Content,
    index: RecordIndex,
}

/// A request that was sent to a model, whether it was answered or rejected.
pub(crate) struct SentRequest<'a> {
    pub(crate) hash: &'a str,
    pub(crate) shrunk_to: Option<u64>,
    pub(crate) adjusted: Option<&'a AdjustmentRecord>,
    pub(crate) is_rejected: bool,
}

impl History {
    /// The history of a new run.
    pub(crate) fn new(header: Header, task: Content) -> Self {
        let mut index = RecordIndex::default();
        index.push(Entry::new(&Key::ROOT, Record::Started(header.clone())));
        index.push(Entry::new(&Key::ROOT.child(0), Record::Task { content: task.clone() }));
        Self { header, task, index }
    }

    /// Reads the run whose id starts with `prefix`.
    pub(crate) async fn read(store: &dyn Store, prefix: &str) -> Result<Self, StoreError> {
        Self::from_entries(store.read(prefix, 0).await?)
            .ok_or_else(|| StoreError::damaged(prefix, "its first records are missing"))
    }

    /// Returns `None` unless the entries start with a header and a task.
    pub(crate) fn from_entries(entries: Vec<Entry>) -> Option<Self> {
        let mut entries = entries.into_iter();
        let Record::Started(header) = entries.next()?.record else { return None };
        let Record::Task { content } = entries.next()?.record else { return None };
        let mut history = Self::new(header, content);
        history.extend(entries);
        Some(history)
    }

    pub(crate) fn extend(&mut self, entries: impl IntoIterator<Item = Entry>) {
        for entry in entries {
            self.index.push(entry);
        }
    }

    pub(crate) fn entries(&self) -> &[Entry] {
        self.index.entries()
    }

    /// The entries at a key, in the order written.
    pub(crate) fn at(&self, key: &Key) -> impl DoubleEndedIterator<Item = &Entry> + use<'_> {
        self.index.at(key)
    }

    /// The entries at a key or below it, in the order written.
    pub(crate) fn under(&self, key: &Key) -> impl Iterator<Item = &Entry> + use<'_> {
        self.index.under(key)
    }

    pub(crate) fn records(&self) -> Records<'_> {
        Records { run: &self.header.run, stored: &self.index, open_turn: None }
    }

    /// The entries since the outermost chat's last committed turn.
    pub(crate) fn unfinished_turn(&self) -> &[Entry] {
        let ends_turn = |entry: &Entry| match &entry.record {
            Record::Committed(turn) => entry.key == Key::ROOT.child(turn.turn),
            _ => false,
        };
        self.entries().rsplit(ends_turn).next().unwrap_or_default()
    }

    /// The entries that a fork has copied from its source. Another run has none.
    pub(crate) fn kept_entries(&self) -> &[Entry] {
        let count = self.header.forked.as_ref().map_or(0, |origin| origin.kept_entries);
        self.entries().get(..count).unwrap_or_default()
    }

    /// The entries after those.
    pub(crate) fn own_entries(&self) -> &[Entry] {
        &self.entries()[self.kept_entries().len()..]
    }

    /// The tokens of every reply that this run has paid for.
    pub(crate) fn usage(&self) -> Usage {
        let mut usage = Usage::default();
        for paid in self.own_entries().iter().filter_map(|entry| entry.record.paid_reply()) {
            usage += paid.reply.usage.unwrap_or_default();
        }
        usage
    }

    /// How many turns the outermost chat has committed.
    pub(crate) fn turns(&self) -> u32 {
        let is_committed = |turn: &u32| self.records().turn(&Key::ROOT.child(turn)).is_some();
        (1..).take_while(is_committed).last().unwrap_or(0)
    }

    /// The entry that would end the run now.
    pub(crate) fn finish_entry(&self, stop: Stop) -> Entry {
        Entry::new(&Key::ROOT, Record::Finished { stop, usage: self.usage(), turns: self.turns() })
    }

    /// The turn and the version of each [`Record::FolderSaved`], in order.
    pub(crate) fn saved_folders(&self) -> impl Iterator<Item = (u32, Option<&str>)> {
        self.at(&Key::ROOT).filter_map(|entry| match &entry.record {
            Record::FolderSaved { turn, version } => Some((*turn, version.as_deref())),
            _ => None,
        })
    }

    /// Its [`Record::Snapshot`], if it has one.
    pub(crate) fn snapshot(&self) -> Option<&Record> {
        self.newest_first(&Key::ROOT).find(|record| matches!(record, Record::Snapshot { .. }))
    }

    pub(crate) fn speakers(&self, turn: &Key) -> Option<&[String]> {
        self.newest_first(turn).find_map(|record| match record {
            Record::Selected { speakers, .. } => Some(&speakers[..]),
            _ => None,
        })
    }

    pub(crate) fn reply(&self, key: &Key) -> Option<&ReplyRecord> {
        self.newest_first(key).find_map(|record| match record {
            Record::Replied(replied) => Some(replied),
            _ => None,
        })
    }

    /// The request that was last sent at a key.
    pub(crate) fn request(&self, key: &Key) -> Option<SentRequest<'_>> {
        self.newest_first(key).find_map(|record| match record {
            Record::Replied(ReplyRecord { request, shrunk_to, adjusted, .. })
            | Record::Rejected(RejectedRequest { request, shrunk_to, adjusted }) => {
                Some(SentRequest {
                    hash: request,
                    shrunk_to: *shrunk_to,
                    adjusted: adjusted.as_deref(),
                    is_rejected: matches!(record, Record::Rejected(_)),
                })
            }
            _ => None,
        })
    }

    /// A tool call, with its result if it finished.
    pub(crate) fn tool_call(&self, key: &Key) -> Option<(&ToolStart, Option<&ToolOutput>)> {
        let mut result = None;
        for record in self.newest_first(key) {
            match record {
                Record::ToolStarted(start) => return Some((start, result)),
                Record::ToolFinished { output, .. } => result = Some(output),
                _ => {}
            }
        }
        None
    }

    /// Whether the latest attempt at a tool call ended in a [`Record::ToolPaused`].
    pub(crate) fn is_tool_paused(&self, key: &Key) -> bool {
        let mut latest = self.newest_first(key);
        let latest =
            latest.find(|record| matches!(record, Record::ToolStarted(_) | Record::ToolPaused));
        latest == Some(&Record::ToolPaused)
    }

    /// A question, with its answer if it has one.
    pub(crate) fn question(&self, key: &Key) -> Option<(&Question, Option<&Answer>)> {
        let mut given = None;
        for record in self.newest_first(key) {
            match record {
                Record::Asked { question } => return Some((question, given)),
                Record::Answered { answer, .. } => given = Some(answer),
                _ => {}
            }
        }
        None
    }

    /// The questions that wait for an answer, in the order asked. A cancelled run has none until
    /// it is resumed.
    pub(crate) fn open_questions(&self) -> Vec<(&Key, &Question)> {
        if self.is_cancelled() {
            return Vec::new();
        }
        let mut open = Vec::<(&Key, _)>::new();
        for Entry { key, record } in self.entries() {
            match record {
                Record::Asked { question } => {
                    open.retain(|(asked, _)| *asked != key);
                    open.push((key, question));
                }
                Record::Answered { .. }
                | Record::ToolFinished { .. }
                | Record::Committed(_)
                | Record::InnerChatEnded { .. } => {
                    open.retain(|(asked, _)| !asked.is_under(key));
                }
                Record::Finished { stop, .. } if !stop.kind.is_resumable() => open.clear(),
                _ => {}
            }
        }
        open
    }

    /// How the chat at a key stopped, unless it has been resumed since.
    pub(crate) fn stop(&self, chat: &Key) -> Option<&Stop> {
        for record in self.newest_first(chat) {
            match record {
                Record::Finished { stop, .. } | Record::InnerChatEnded { stop, .. } => {
                    return Some(stop);
                }
                Record::Resumed { .. } => return None,
                _ => {}
            }
        }
        None
    }

    /// The checkpoint at which an inner chat ended. It counts work done after the last turn too.
    pub(crate) fn final_checkpoint(&self, chat: &Key) -> Option<&Checkpoint> {
        self.newest_first(chat).find_map(|record| match record {
            Record::InnerChatEnded { checkpoint, .. } => Some(checkpoint),
            _ => None,
        })
    }

    pub(crate) fn is_cancelled(&self) -> bool {
        self.stop(&Key::ROOT).is_some_and(|stop| stop.kind == StopKind::Cancelled)
    }

    /// The fingerprint of the team that the run had last.
    pub(crate) fn latest_fingerprint(&self) -> &TeamFingerprint {
        let changed = self.newest_first(&Key::ROOT).find_map(|record| match record {
            Record::Resumed { changed } => changed.as_ref(),
            _ => None,
        });
        changed.unwrap_or(&self.header.fingerprint)
    }

    /// The [revision](TeamFingerprint::REVISION) of the release that began the run.
    pub(crate) fn revision(&self) -> u32 {
        self.header.fingerprint.revision
    }

    /// Whether the release that began the run had other built-in prompts than this one.
    pub(crate) fn is_of_other_revision(&self) -> bool {
        self.revision() != TeamFingerprint::REVISION
    }

    fn newest_first(&self, key: &Key) -> impl Iterator<Item = &Record> + use<'_> {
        self.at(key).rev().map(|entry| &entry.record)
    }
}
