//! Remembers how a run has ended for as long as the store cannot take that end. Until then the store
//! shows the run as running, so a reader who came too late for its last event would wait.

use std::{collections::HashMap, sync::Arc, time::Duration};

use folkmoot_host::{Event, Host, StopKind};
use parking_lot::Mutex;

const POLL_INTERVAL: Duration = Duration::from_millis(250);

/// The `run_finished` events, by their run's id.
#[derive(Clone, Default)]
pub(super) struct UnstoredEnds(Arc<Mutex<HashMap<String, Arc<Event>>>>);

impl UnstoredEnds {
    /// Keeps the event if it ends the run and the store lacks it, until the run's journal grows.
    pub(super) async fn keep_if_unstored(&self, host: &Host, id: &str, event: &Arc<Event>) {
        if !matches!(&**event, Event::RunFinished { stop, .. } if stop.kind == StopKind::Error) {
            return;
        }
        let Ok(mut run) = Box::pin(host.recording_alone(id)).await else { return };
        if run.stop().is_some() {
            return;
        }
        self.0.lock().insert(id.into(), Arc::clone(event));
        let ends = self.clone();
        let host = host.clone();
        tokio::spawn(async move {
            while let Ok(false) = host.refresh(&mut run).await {
                tokio::time::sleep(POLL_INTERVAL).await;
            }
            ends.0.lock().remove(run.id());
        });
    }

    pub(super) fn get(&self, id: &str) -> Option<Arc<Event>> {
        self.0.lock().get(id).cloned()
    }
}
