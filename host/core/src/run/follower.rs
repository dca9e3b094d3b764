//! The submitter's side of a run that workers have: it hands the run over, and reads its journal.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use futures_util::future::{OptionFuture, join_all};
use tokio::{
    sync::mpsc,
    time::{Instant, sleep, timeout},
};

use super::{
    Audience, Minutes, Outcome, RunHandle, Shift, Workspace, begin::go_on, options::Prelude,
};
use crate::{
    Event, Question, Stop, StopKind, Team,
    journal::{Entry, Journal, Key, Recording, Store, StoreError, Storyteller},
};

/// The pause between two reads of the journal doubles, from the one to the other, while nothing is new.
const PAUSES: (Duration, Duration) = (Duration::from_millis(20), Duration::from_millis(500));
/// How long workers have to end a cancelled run, and how often a quiet one is asked after.
pub(super) const PATIENCE: Duration = Duration::from_secs(5);

/// Decides which worker takes a run's next turn. Its errors are for the user to read.
#[async_trait]
pub trait Scheduler: Send + Sync {
    /// Has workers go on with a run from where its journal stands.
    async fn submit(&self, run: &str, submission: Submission) -> Result<(), String>;

    /// Has the run ended at once.
    async fn cancel(&self, run: &str) -> Result<(), String>;

    /// Has it ended when its turn is over.
    async fn stop(&self, run: &str) -> Result<(), String>;

    /// Why no worker will be given the run again, if that is known to be so.
    async fn lapse(&self, run: &str) -> Option<String>;
}

/// Why a run is submitted.
#[derive(Clone, Copy, Debug)]
pub enum Submission {
    /// It has just been stored. A run that was deleted may have had the same id.
    New,
    /// It goes on.
    Resumed {
        /// As in [`ResumeOptions`](crate::ResumeOptions).
        accepts_changes: bool,
    },
}

pub(super) struct Errand {
    pub(super) store: Arc<dyn Store>,
    pub(super) scheduler: Arc<dyn Scheduler>,
    /// `None` if the workers have the run already.
    pub(super) journal: Option<Box<dyn Journal>>,
    pub(super) submission: Submission,
}

pub(super) struct Follower {
    team: Team,
    recording: Recording,
    audience: Audience,
    events: mpsc::Sender<Event>,
    outside: RunHandle,
    teller: Storyteller,
    /// How many of the recording's entries the reader knows of.
    told: usize,
}

impl Follower {
    pub(super) fn new(
        team: Team,
        recording: Recording,
        audience: Audience,
        events: mpsc::Sender<Event>,
        outside: RunHandle,
    ) -> Self {
        let (teller, told) = (Storyteller::default(), recording.past.entries().len());
        Self { team, recording, audience, events, outside, teller, told }
    }

    pub(super) async fn follow(
        mut self,
        mut errand: Errand,
        workspace: Workspace,
        news: Vec<Entry>,
    ) -> Result<Outcome, StoreError> {
        self.tell(news).await?;
        self.teller.catch_up(&self.recording.past)?;
        match errand.journal.take() {
            Some(_) if self.recording.stop().is_some() => return self.outcome(),
            Some(journal) => {
                let obstacle = self.prepare(&*journal, &workspace).await;
                self.hand_over(&errand, journal, obstacle).await?;
            }
            None => {
                let (run, scheduler) = (self.recording.id(), &errand.scheduler);
                if scheduler.lapse(run).await.is_some()
                    && let Err(cause) = scheduler.submit(run, errand.submission).await
                {
                    return Ok(Outcome::failed(cause));
                }
            }
        }
        errand.submission = Submission::Resumed { accepts_changes: false };
        loop {
            self.watch(&errand).await?;
            if !self.consult(&errand).await? {
                return self.outcome();
            }
        }
    }

    /// Does what comes before a first turn, and gives the stop if there is to be none.
    async fn prepare(&self, journal: &dyn Journal, workspace: &Workspace) -> Option<Stop> {
        let Prelude { furnish, gate } = std::mem::take(&mut *self.audience.prelude());
        let record =
            |record| async { journal.append(&[Entry { key: Key::default(), record }]).await };
        if let Err(error) = workspace.furnish(furnish, &self.team.0.secrets, record).await {
            return Some(Stop::error(error));
        }
        let opened = self.outside.cancel.run_until_cancelled(OptionFuture::from(gate)).await;
        opened.is_none().then(Stop::cancelled)
    }

    /// The run is submitted first, so that it is never left to workers who know nothing of it.
    async fn hand_over(
        &self,
        errand: &Errand,
        journal: Box<dyn Journal>,
        obstacle: Option<Stop>,
    ) -> Result<(), StoreError> {
        let (past, submit) =
            (&self.recording.past, errand.scheduler.submit(self.recording.id(), errand.submission));
        let Some(stop) = obstacle else {
            return match submit.await {
                Ok(()) => journal.hand_over().await,
                Err(cause) => journal.append(&[past.conclusion(Stop::error(cause))]).await,
            };
        };
        journal.append(&[past.conclusion(stop)]).await?;
        // Only tidiness: if the run was parked, the scheduler need wait for it no longer.
        _ = timeout(PATIENCE, submit).await;
        Ok(())
    }

    /// Tells what the workers store, until the run has stopped.
    async fn watch(&mut self, errand: &Errand) -> Result<(), StoreError> {
        let (run, scheduler) = (self.recording.id().to_owned(), &errand.scheduler);
        let RunHandle { cancel, stop } = self.outside.clone();
        let (mut pause, mut due) = (PAUSES.0, Instant::now() + PATIENCE);
        let (mut has_cancelled, mut has_stopped) = (false, false);
        loop {
            if self.read(errand).await? {
                pause = PAUSES.0;
                due = if has_cancelled { due } else { Instant::now() + PATIENCE };
            }
            if self.recording.stop().is_some() {
                return Ok(());
            }
            if Instant::now() >= due {
                let ending = match has_cancelled {
                    true => Some(Stop::cancelled()),
                    false => cancel
                        .run_until_cancelled(scheduler.lapse(&run))
                        .await
                        .flatten()
                        .map(Stop::error),
                };
                OptionFuture::from(ending.map(|stop| self.end(errand, stop))).await.transpose()?;
                due = Instant::now() + PATIENCE;
            }
            if cancel.is_cancelled() && !has_cancelled {
                (has_cancelled, pause, due) = (true, PAUSES.0, Instant::now() + PATIENCE);
                // If this fails, the run is ended from here when that is due.
                _ = timeout(PATIENCE, scheduler.cancel(&run)).await;
            } else if stop.is_cancelled() && !has_stopped {
                has_stopped = scheduler.stop(&run).await.is_ok();
            }
            sleep(pause).await;
            pause = PAUSES.1.min(pause * 2);
        }
    }

    /// Puts a parked run's questions to the person, and says whether the journal has grown.
    async fn consult(&mut self, errand: &Errand) -> Result<bool, StoreError> {
        if self.recording.stop().is_none_or(|stop| stop.kind != StopKind::Waiting) {
            return Ok(false);
        }
        let (audience, secrets) = (&self.audience, &self.team.0.secrets);
        let ask = |question: Question| async move {
            let answer = audience.ask(&question).await.ok().flatten()?;
            Some((question.id, secrets.scrub_answer(answer)))
        };
        let asking = join_all(self.recording.questions().into_iter().map(ask));
        let Some(answers) = self.outside.cancel.run_until_cancelled(asking).await else {
            self.end(errand, Stop::cancelled()).await?;
            _ = timeout(PATIENCE, errand.scheduler.cancel(self.recording.id())).await;
            return self.read(errand).await;
        };
        let answers: Vec<_> = answers.into_iter().flatten().collect();
        if !answers.is_empty() {
            let (journal, _) = go_on(&*errand.store, &mut self.recording, None, &answers).await?;
            self.hand_over(errand, journal, None).await?;
        }
        Ok(!answers.is_empty())
    }

    /// Ends the run in the workers' place.
    async fn end(&self, errand: &Errand, stop: Stop) -> Result<(), StoreError> {
        let end = async {
            Shift::begin(&*errand.store, self.recording.clone(), None).await?.end(stop).await
        };
        match end.await {
            // Somebody has it after all, and the next read shows what they do.
            Ok(_) | Err(StoreError::Superseded | StoreError::Busy(_)) => Ok(()),
            Err(error) => Err(error),
        }
    }

    async fn read(&mut self, errand: &Errand) -> Result<bool, StoreError> {
        let is_news = self.recording.refresh(&*errand.store).await?;
        let untold = self.recording.past.entries()[self.told..].to_vec();
        self.told += untold.len();
        self.tell(untold).await.map(|()| is_news)
    }

    /// The end is told by the outcome.
    async fn tell(&mut self, entries: Vec<Entry>) -> Result<(), StoreError> {
        let entries = entries.into_iter().filter(|entry| !entry.is_finish());
        for event in self.teller.tell(&self.recording.past, entries)? {
            tokio::select! {
                biased;
                _ = self.events.send(event) => {}
                // A reader who has stopped reading does not hold a cancellation back.
                () = self.outside.cancel.cancelled() => {}
            }
        }
        Ok(())
    }

    fn outcome(&self) -> Result<Outcome, StoreError> {
        let (Recording { past, earlier }, root) = (&self.recording, Key::default());
        let mut minutes = Minutes::of_run(earlier, past, &self.team.0.state)?;
        minutes.restore(past)?;
        let stop = past.ending(&root).ok_or_else(|| past.lacks(&root))?;
        Ok(Outcome::new(stop.clone(), past.usage(), &minutes, past, self.recording.questions()))
    }
}
