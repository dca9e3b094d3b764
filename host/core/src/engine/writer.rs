//! Stores a run's entries, and then emits their events in the same order.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

use parking_lot::Mutex;
use tokio::sync::mpsc;

use super::outbox::Outbox;
use crate::{
    journal::{Entry, History, Journal, Record, RecordIndex, Records, StoreError, events_of},
    types::Event,
};

pub(super) struct Writer {
    history: Arc<History>,
    /// Locked from a write until its events are queued.
    destination: Arc<tokio::sync::Mutex<Destination>>,
    /// What has been written since the outermost chat's last turn, and that a turn can refer to.
    open_turn: Mutex<RecordIndex>,
    entry_count: AtomicUsize,
    pub(super) outbox: Arc<Outbox>,
}

pub(super) enum Destination {
    Journal(Box<dyn Journal>),
    /// A replay stores nothing.
    Nowhere,
    /// The run's last entry has been written.
    Closed,
}

impl Writer {
    pub(super) fn new(
        history: Arc<History>,
        destination: Destination,
        events: mpsc::Sender<Box<Event>>,
    ) -> Self {
        Self {
            entry_count: history.entries().len().into(),
            history,
            destination: Arc::new(destination.into()),
            open_turn: Mutex::default(),
            outbox: Arc::new(Outbox::new(events)),
        }
    }

    /// Stores the entries as one, queues their events, and waits for the reader to take them.
    ///
    /// The write is a task of its own. So if the caller is cancelled, as by an inner team's
    /// timeout, whatever is stored is still emitted.
    pub(super) async fn append(self: &Arc<Self>, entries: Vec<Entry>) -> Result<(), StoreError> {
        let destination = Arc::clone(&self.destination).lock_owned().await;
        let writer = Arc::clone(self);
        let write = tokio::spawn(async move {
            destination.store(&entries).await?;
            writer.entry_count.fetch_add(entries.len(), Ordering::Relaxed);
            writer.emit(&entries)?;
            writer.remember(entries);
            Ok::<_, StoreError>(())
        });
        write.await.map_err(|panic| StoreError::unusable("of this run", panic))??;
        self.outbox.flush().await;
        Ok(())
    }

    /// Queues the events of entries that are stored already.
    pub(super) fn emit(&self, entries: &[Entry]) -> Result<(), StoreError> {
        for event in self.with_records(|records| events_of(entries, records))? {
            self.outbox.push(event);
        }
        Ok(())
    }

    /// How many entries the journal has.
    pub(super) fn entry_count(&self) -> usize {
        self.entry_count.load(Ordering::Relaxed)
    }

    fn remember(&self, entries: Vec<Entry>) {
        let mut open_turn = self.open_turn.lock();
        for entry in entries {
            if let Record::Replied(_)
            | Record::ToolFinished { .. }
            | Record::Committed(_)
            | Record::Completed(_) = entry.record
            {
                open_turn.push(entry);
            }
        }
    }

    pub(super) fn with_records<T>(&self, read: impl FnOnce(Records<'_>) -> T) -> T {
        read(self.history.records().with_open_turn(&self.open_turn.lock()))
    }

    pub(super) fn forget_open_turn(&self) {
        *self.open_turn.lock() = RecordIndex::default();
    }

    pub(super) async fn wait_for_writes(&self) {
        drop(self.destination.lock().await);
    }

    /// Stores the run's last entry, and releases the run. This emits nothing, so it never waits for
    /// the reader.
    pub(super) async fn close(&self, last: Entry) -> Result<(), StoreError> {
        let mut destination = self.destination.lock().await;
        let stored = destination.store(&[last]).await;
        *destination = Destination::Closed;
        stored
    }
}

impl Destination {
    async fn store(&self, entries: &[Entry]) -> Result<(), StoreError> {
        match self {
            Self::Journal(journal) => journal.append(entries).await,
            Self::Nowhere => Ok(()),
            Self::Closed => Err(StoreError::unusable("of this run", "the run is over")),
        }
    }
}
