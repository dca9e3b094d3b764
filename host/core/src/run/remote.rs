//! The submitter's side of a run that workers take: it hands the run over, and reads its journal.

mod updates;

use std::sync::Arc;

use futures_util::future::join_all;
use tokio::{
    sync::mpsc,
    time::{Instant, sleep_until, timeout},
};

use super::{
    Outcome, RunHandle, RunLease, RunServices, Scheduler, Submission, relay::RelaySender, resume,
    scheduler::SCHEDULER_TIMEOUT, session, task::RunTask,
};
use crate::{
    engine::{Inbox, RunCallbacks, Workspace},
    journal::{
        Entry, Journal, Key, Notice, Notifier, SessionHistory, Store, StoreError, events_of,
    },
    team::Team,
    types::{Event, Question, Stop, StopKind},
};
use updates::Updates;

/// How to reach the workers about one run.
pub(super) struct Workers {
    store: Arc<dyn Store>,
    scheduler: Arc<dyn Scheduler>,
    notifier: Option<Arc<dyn Notifier>>,
    submission: Submission,
}

impl Workers {
    /// `None` if this host has no scheduler.
    pub(super) fn of(services: &RunServices, submission: Submission) -> Option<Self> {
        let scheduler = services.scheduler.clone()?;
        let notifier = services.notifier.clone();
        Some(Self { store: Arc::clone(&services.store), scheduler, notifier, submission })
    }
}

/// Hands the run over if `journal` shows that this process has it, and emits its events until it stops.
pub(super) async fn follow(
    task: RunTask,
    workers: Workers,
    history: SessionHistory,
    journal: Option<Box<dyn Journal>>,
    workspace: Workspace,
    first_entries: Vec<Entry>,
) -> Result<Outcome, StoreError> {
    let RunTask { team, options, events, handle } = task;
    let emitted = history.run.entries().len();
    let mut callbacks = options.callbacks;
    let inbox = callbacks.inbox.take().map(Inbox::into_inner);
    let mut relay = RelaySender::new(workers.notifier.clone(), inbox);
    // This comes before the hand-over, so that the first fragments of text are not missed.
    let mut updates = Updates::of(history.id(), workers.notifier.as_deref()).await?;
    let mut run = RemoteRun { team, workers, history, callbacks, events, handle, emitted };
    run.emit(&first_entries).await?;

    if let Some(journal) = journal {
        if run.history.stop().is_some() {
            return run.outcome();
        }
        let append = |record| async { journal.append(&[Entry::new(&Key::ROOT, record)]).await };
        let secrets = &run.team.0.secrets;
        let attached =
            workspace.write_attachments(options.prepare_workspace, secrets, append).await;
        let gate = options.gate.unwrap_or_else(|| Box::pin(async {}));
        if let Err(error) = attached {
            run.end_before_handing_over(journal, Stop::error(error)).await?;
        } else if run.handle.cancel.run_until_cancelled(gate).await.is_none() {
            run.end_before_handing_over(journal, Stop::cancelled()).await?;
        } else {
            run.hand_over(journal).await?;
        }
    } else if run.workers.scheduler.why_abandoned(run.history.id()).await.is_some()
        && let Err(error) = run.submit().await
    {
        return Ok(Outcome::failed(error));
    }

    run.workers.submission = Submission::Resumed { accepts_changes: false };
    loop {
        run.watch(&mut updates, &mut relay).await?;
        if !run.ask_person().await? {
            return run.outcome();
        }
    }
}

struct RemoteRun {
    team: Team,
    workers: Workers,
    history: SessionHistory,
    callbacks: RunCallbacks,
    events: mpsc::Sender<Box<Event>>,
    handle: RunHandle,
    /// How many of the history's entries have been emitted.
    emitted: usize,
}

impl RemoteRun {
    async fn submit(&self) -> Result<(), super::SchedulerError> {
        self.workers.scheduler.submit(self.history.id(), self.workers.submission).await
    }

    /// The run is submitted first, so that it is never left to workers who know nothing of it.
    async fn hand_over(&self, journal: Box<dyn Journal>) -> Result<(), StoreError> {
        match self.submit().await {
            Ok(()) => journal.hand_over().await,
            Err(error) => {
                journal.append(&[self.history.run.finish_entry(Stop::error(error))]).await
            }
        }
    }

    async fn end_before_handing_over(
        &self,
        journal: Box<dyn Journal>,
        stop: Stop,
    ) -> Result<(), StoreError> {
        journal.append(&[self.history.run.finish_entry(stop)]).await?;
        // If the run was waiting for a person, this lets the scheduler stop waiting for it.
        _ = timeout(SCHEDULER_TIMEOUT, self.submit()).await;
        Ok(())
    }

    /// Emits what the workers store, and passes on messages, a stop or a cancellation, until the run
    /// has stopped.
    async fn watch(
        &mut self,
        updates: &mut Updates,
        relay: &mut RelaySender,
    ) -> Result<(), StoreError> {
        let run = self.history.id().to_owned();
        let scheduler = Arc::clone(&self.workers.scheduler);
        let RunHandle { cancel, stop, .. } = self.handle.clone();
        let mut next_check = Instant::now() + SCHEDULER_TIMEOUT;
        let mut has_cancelled = false;
        let mut has_stopped = false;
        loop {
            if self.read().await? {
                updates.expect_more();
                if !has_cancelled {
                    next_check = Instant::now() + SCHEDULER_TIMEOUT;
                }
            }
            relay.update(&self.history.run, &self.team.0.secrets).await;
            if self.history.stop().is_some() {
                return Ok(());
            }
            if Instant::now() >= next_check {
                if has_cancelled {
                    self.end(Stop::cancelled()).await?;
                } else if let Some(Some(reason)) =
                    cancel.run_until_cancelled(scheduler.why_abandoned(&run)).await
                {
                    self.end(Stop::error(reason)).await?;
                }
                next_check = Instant::now() + SCHEDULER_TIMEOUT;
            }
            let is_stopping = stop.is_cancelled();
            if cancel.is_cancelled() && !has_cancelled {
                has_cancelled = true;
                updates.expect_more();
                next_check = Instant::now() + SCHEDULER_TIMEOUT;
                // If this fails, the run is ended from here at the next check.
                _ = timeout(SCHEDULER_TIMEOUT, scheduler.cancel(&run)).await;
            } else if is_stopping && !has_stopped {
                has_stopped = scheduler.stop(&run).await.is_ok();
            }
            // A stop that could not be passed on is tried again after the next update or check.
            tokio::select! {
                () = self.emit_text_until_changed(updates) => {}
                () = relay.take_next(&self.history.run) => {}
                () = sleep_until(next_check) => {}
                () = cancel.cancelled(), if !has_cancelled => {}
                () = stop.cancelled(), if !is_stopping => {}
            }
        }
    }

    async fn emit_text_until_changed(&self, updates: &mut Updates) {
        while let Notice::Message(message) = updates.next().await {
            if let Some(event) = self.history.text_delta(&message) {
                _ = self.events.send(event.into()).await;
            }
        }
    }

    /// Puts a waiting run's questions to the person, and says whether the journal has grown.
    async fn ask_person(&mut self) -> Result<bool, StoreError> {
        if self.history.stop().is_none_or(|stop| stop.kind != StopKind::Waiting) {
            return Ok(false);
        }
        let callbacks = &self.callbacks;
        let secrets = &self.team.0.secrets;
        let ask = |question: Question| async move {
            let answer = callbacks.ask(&Key::ROOT, &question).await.ok().flatten()?;
            Some((question.id, secrets.redact_answer(answer)))
        };
        let asking = join_all(self.history.questions().into_iter().map(ask));
        let Some(answers) = self.handle.cancel.run_until_cancelled(asking).await else {
            self.end(Stop::cancelled()).await?;
            _ = timeout(SCHEDULER_TIMEOUT, self.workers.scheduler.cancel(self.history.id())).await;
            return self.read().await;
        };
        let answers: Vec<_> = answers.into_iter().flatten().collect();
        if answers.is_empty() {
            return Ok(false);
        }
        let store = &*self.workers.store;
        let (journal, _) = resume::claim(store, &mut self.history, None, &answers, false).await?;
        self.hand_over(journal).await?;
        Ok(true)
    }

    /// Ends the run in the workers' place.
    async fn end(&self, stop: Stop) -> Result<(), StoreError> {
        let end = async {
            RunLease::acquire(&*self.workers.store, self.history.clone(), None)
                .await?
                .end(stop)
                .await
        };
        match end.await {
            // Another owner has the run after all, and the next read shows its progress.
            Ok(_) | Err(StoreError::Superseded | StoreError::Busy(_)) => Ok(()),
            Err(error) => Err(error),
        }
    }

    /// Emits what is new in the journal, and says whether the store had anything new.
    async fn read(&mut self) -> Result<bool, StoreError> {
        let has_grown = self.history.refresh(&*self.workers.store).await?;
        let entries = self.history.run.entries();
        self.emit(&entries[self.emitted..]).await?;
        self.emitted = entries.len();
        Ok(has_grown)
    }

    /// A finish is left out, since [`Run`](super::Run) makes that event from the outcome.
    async fn emit(&self, entries: &[Entry]) -> Result<(), StoreError> {
        let entries = entries.iter().filter(|entry| !entry.is_finish());
        for event in events_of(entries, self.history.run.records())? {
            tokio::select! {
                biased;
                _ = self.events.send(event.into()) => {}
                // A reader who has stopped reading must not hold a cancellation back.
                () = self.handle.cancel.cancelled() => {}
            }
        }
        Ok(())
    }

    fn outcome(&self) -> Result<Outcome, StoreError> {
        let SessionHistory { run, earlier } = &self.history;
        let mut state = session::initial_chat(&self.team, earlier, run)?;
        state.restore(run.records())?;
        let stop = self.history.stop().ok_or_else(|| run.records().missing(&Key::ROOT))?;
        Ok(Outcome::new(stop.clone(), run.usage(), &state, run, self.history.questions()))
    }
}
