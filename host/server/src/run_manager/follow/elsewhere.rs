//! Waits for news of a run that another process has.

use std::time::Duration;

use folkmoot_host::{Event, Host, Recording, run::Notice};
use futures_util::{
    StreamExt as _,
    stream::{self, BoxStream},
};
use tokio::time::{sleep, timeout};

use crate::error::ApiError;

/// How often a store with no notifications is read.
const POLL_INTERVAL: Duration = Duration::from_millis(500);
/// How long a run may be silent before its owner is checked, since a death sends no notification.
const SILENCE_LIMIT: Duration = Duration::from_secs(5);
/// How many checks in a row must find a run interrupted before its stream ends. On PostgreSQL this
/// leaves time for a server to take the run over.
const INTERRUPTED_CHECKS: u32 = 4;

pub(super) struct RunElsewhere {
    notices: BoxStream<'static, Notice>,
    interrupted_checks: u32,
}

pub(super) enum News {
    /// The recording has grown.
    Changed,
    /// The run has an owner, which may by now be this process.
    Quiet,
    Text(Event),
    /// This holds a last event for the run.
    Interrupted(Event),
}

impl RunElsewhere {
    /// The first notice comes at once, because the run may have changed since it was read.
    pub(super) async fn watch(host: &Host, id: &str) -> Result<Self, ApiError> {
        let later = match host.notifier() {
            Some(notifier) => notifier.follow(id).await?,
            None => {
                stream::repeat(()).then(|()| sleep(POLL_INTERVAL)).map(|()| Notice::Changed).boxed()
            }
        };
        let notices = stream::iter([Notice::Changed]).chain(later).boxed();
        Ok(Self { notices, interrupted_checks: 0 })
    }

    pub(super) async fn next(
        &mut self,
        host: &Host,
        run: &mut Recording,
    ) -> Result<News, ApiError> {
        loop {
            let notice = timeout(SILENCE_LIMIT, self.notices.next()).await;
            if let Ok(Some(Notice::Message(message))) = notice {
                match run.text_delta(&message) {
                    Some(event) => return Ok(News::Text(event)),
                    None => continue,
                }
            }
            if host.refresh(run).await? {
                self.interrupted_checks = 0;
                return Ok(News::Changed);
            }
            // A notice with nothing new says little about the owner, and several may come together.
            if notice.is_ok() && host.notifier().is_some() {
                continue;
            }
            let Some(last_event) = host.interruption(run).await? else {
                self.interrupted_checks = 0;
                return Ok(News::Quiet);
            };
            self.interrupted_checks += 1;
            if self.interrupted_checks == INTERRUPTED_CHECKS {
                return Ok(News::Interrupted(last_event));
            }
        }
    }
}
