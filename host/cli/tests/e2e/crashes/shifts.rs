//! Each pattern again, with each turn taken by a worker that knows only the journal.

use folkmoot_core::run::{RunLease, Scheduler, Submission};

use super::*;

/// Takes a run's turns as soon as it is submitted.
#[derive(Clone)]
struct Eager(RunServices, Team);

impl Eager {
    async fn work(self, run: String) -> Result<(), StoreError> {
        let Self(setting, team) = self;
        loop {
            match RunLease::acquire(
                &*setting.store,
                folkmoot_core::journal::SessionHistory::read(&*setting.store, &run).await?,
                None,
            )
            .await
            {
                // It has not been handed over yet.
                Err(StoreError::Busy(_)) => {}
                shift => {
                    if shift?.take_turn(&team, &setting, false).await?.is_some() {
                        return Ok(());
                    }
                }
            }
        }
    }
}

#[async_trait]
impl Scheduler for Eager {
    async fn submit(
        &self,
        run: &str,
        _: Submission,
    ) -> Result<(), folkmoot_core::run::SchedulerError> {
        tokio::spawn(self.clone().work(run.into()));
        Ok(())
    }

    async fn cancel(&self, _: &str) -> Result<(), folkmoot_core::run::SchedulerError> {
        Err(folkmoot_core::run::SchedulerError::new("not in this test"))
    }

    async fn stop(&self, run: &str) -> Result<(), folkmoot_core::run::SchedulerError> {
        self.cancel(run).await
    }

    async fn why_abandoned(&self, _: &str) -> Option<String> {
        Some("the worker is stuck".into())
    }
}

fn setting(store: &Arc<dyn Store>) -> RunServices {
    RunServices {
        store: Arc::clone(store),
        workspaces: build_folder().into(),
        workspace_store: None,
        scheduler: None,
    }
}

#[tokio::test]
async fn a_run_on_workers_is_the_same_as_one_here() -> anyhow::Result<()> {
    let (plugin, store) = (host().plugin(probe(), PluginOptions::default()).await?, store()?);
    let same =
        ["message", "model_reply", "tool_result", "speaker_selected", "answer", "run_finished"];
    for (name, team) in teams(&effect(false), &plugin)? {
        let team = team.build()?;
        let expected = json!(survive(&store, &team, &[]).await?.0.events()?);
        let setting = RunServices {
            scheduler: Some(Arc::new(Eager(setting(&store), team.clone()))),
            ..setting(&store)
        };
        let story = Story::of(folkmoot_core::run::start(
            &team,
            RunOptions::new("Begin.").person(Agreeable),
            setting,
            [7; 32],
        ))
        .await;
        assert_eq!(essence(&json!(story.events), &same), essence(&expected, &same), "{name}");
        store.delete(DeleteRuns::Run(story.run().into())).await?;
    }
    Ok(())
}

#[tokio::test]
async fn a_worker_whose_turn_has_gone_to_another_can_neither_write_nor_take_it_back()
-> anyhow::Result<()> {
    let (store, team) = (store()?, team([talker("ann")]).build()?);
    let setting = setting(&store);
    let sample =
        survive(&self::store()?, &self::team([talker("ann")]).max_turns(1).build()?, &[]).await?.0;
    let opening = &sample.journals().last().unwrap_or_default()[..2];
    store.create(sample.id(), None, opening).await?.hand_over().await?;
    let run = folkmoot_core::journal::SessionHistory::read(&*store, sample.id()).await?;
    let begin = |ticket| RunLease::acquire(&*store, run.clone(), Some(ticket));
    let (first, second) = (begin(100).await?, begin(300).await?);
    assert!(matches!(first.take_turn(&team, &setting, false).await, Err(StoreError::Superseded)));
    assert!(matches!(begin(200).await, Err(StoreError::Superseded)));
    assert_eq!(second.take_turn(&team, &setting, false).await?, None);
    assert_eq!(store.list(1.into()).await?[0].status, RunStatus::Running);
    assert_eq!(begin(400).await?.end(Stop::cancelled()).await?, StopKind::Cancelled);
    assert_eq!(begin(500).await?.end(Stop::error("late")).await?, StopKind::Cancelled);
    assert_eq!(
        json!(
            folkmoot_core::journal::SessionHistory::read(&*store, run.id()).await?.events()?.last()
        )["turns"],
        1
    );
    store.delete(DeleteRuns::Run(run.id().into())).await?;
    Ok(())
}
