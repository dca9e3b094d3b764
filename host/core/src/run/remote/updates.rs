//! Waits for news of a run that workers have.

use std::time::Duration;

use futures_util::{StreamExt as _, stream::BoxStream};
use tokio::time::sleep;

use crate::journal::{Notice, Notifier, StoreError};

/// The pause between two polls starts here, and doubles while nothing is new.
const SHORTEST_PAUSE: Duration = Duration::from_millis(20);
const LONGEST_PAUSE: Duration = Duration::from_millis(500);

pub(super) enum Updates {
    Notified(BoxStream<'static, Notice>),
    Polled { pause: Duration },
}

impl Updates {
    pub(super) async fn of(run: &str, notifier: Option<&dyn Notifier>) -> Result<Self, StoreError> {
        Ok(match notifier {
            Some(notifier) => Self::Notified(notifier.follow(run).await?),
            None => Self::Polled { pause: SHORTEST_PAUSE },
        })
    }

    /// Says that the journal is likely to grow soon.
    pub(super) fn expect_more(&mut self) {
        if let Self::Polled { pause } = self {
            *pause = SHORTEST_PAUSE;
        }
    }

    pub(super) async fn next(&mut self) -> Notice {
        match self {
            Self::Notified(notices) => notices.next().await.expect("a subscription never ends"),
            Self::Polled { pause } => {
                sleep(*pause).await;
                *pause = LONGEST_PAUSE.min(*pause * 2);
                Notice::Changed
            }
        }
    }
}
