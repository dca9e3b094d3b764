//! A run's events for one reader: from the store as far as that goes, and then as they happen.

use std::{sync::Arc, time::Duration};

use async_stream::try_stream;
use folkmoot_host::Event;
use futures_util::Stream;

use super::Desk;
use crate::Fault;

/// How often the store is read for a run that another process has.
const POLL: Duration = Duration::from_millis(500);
/// How many reads in a row must find a run interrupted. After a restart of PostgreSQL, a run that
/// is going looks so for up to a second.
const INTERRUPTED_POLLS: u32 = 4;

pub(crate) struct Told {
    /// How many numbered events there are, up to and with this one.
    pub(crate) count: usize,
    pub(crate) event: Arc<Event>,
}

/// Whether it keeps its place in the story. A fragment is not stored, and an end is taken back by a resume.
pub(crate) fn is_numbered(event: &Event) -> bool {
    !matches!(event, Event::TextDelta { .. } | Event::RunFinished { .. })
}

/// The events after the first `sent`, up to and with `run_finished`. None that is stored is lost or repeated.
pub(crate) fn follow(
    desk: Arc<Desk>,
    id: String,
    mut sent: usize,
) -> impl Stream<Item = Result<Told, Fault>> {
    try_stream! {
        // One that the store may not have, because the store is what failed.
        let mut end = None;
        // Kept only while another process has the run, and the store is all that there is to ask.
        let mut polled = None;
        let mut interrupted_polls = 0;
        // How many numbered events the store had at the last read.
        let mut count = 0;
        loop {
            // Before the store is read, so that nothing falls between the two.
            let news = desk.live().get(&id).map(|run| run.news.subscribe());
            let (run, is_news) = match polled.take() {
                Some(mut run) => {
                    let is_news = desk.host.refresh(&mut run).await?;
                    (run, is_news)
                }
                None => (desk.host.recording_alone(&id).await?, true),
            };
            let stored = if is_news { run.events()? } else { Vec::new() };
            if is_news {
                count = 0;
            }
            for event in stored {
                if !is_numbered(&event) {
                    end = Some(Arc::new(event));
                    break;
                }
                count += 1;
                if count > sent {
                    sent = count;
                    yield Told { count, event: Arc::new(event) };
                }
            }
            if let Some(event) = end {
                yield Told { count, event };
                return;
            }
            let Some(mut news) = news else {
                let interruption = if is_news { None } else { desk.host.interruption(&run).await? };
                interrupted_polls = if interruption.is_some() { interrupted_polls + 1 } else { 0 };
                if let (Some(event), INTERRUPTED_POLLS) = (interruption, interrupted_polls) {
                    yield Told { count, event: Arc::new(event) };
                    return;
                }
                polled = Some(run);
                tokio::time::sleep(POLL).await;
                continue;
            };
            // A reader that has fallen behind goes back to the store, as does one that is told of the end.
            while let Ok((count, event)) = news.recv().await {
                let place = count + usize::from(!is_numbered(&event));
                if matches!(*event, Event::RunFinished { .. }) {
                    end = Some(event);
                    break;
                } else if place > sent + 1 {
                    break;
                } else if place == sent + 1 {
                    sent = count;
                    yield Told { count, event };
                }
            }
        }
    }
}
