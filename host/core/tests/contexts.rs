//! What roles may do with their contexts: keep them, send them to other tasks, and ignore errors.
#![expect(clippy::unwrap_used, reason = "a failure here is a failed test")]

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use folkmoot_core::{
    journal::{InMemoryStore, SessionHistory},
    model::{Model, ModelProgress, ModelRequest},
    role::{
        Agent, Choice, Context, ExecutionRequest, Moment, Selection, Selector, ToolContext, Turn,
        TurnError,
    },
    run::{self, Outcome, Run, RunOptions, RunServices},
    team::{Member, Team, TeamBuilder},
    types::{Content, Event, ModelError, ModelErrorKind, ModelReply, StopKind, Usage},
};
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use serde_json::json;

const KEY: &str = "sk-0123456789abcdefghij";

/// Compiles only if every context can be held by another task or another language.
const _: fn() = || {
    fn is_owned<T: Clone + Send + 'static>() {}
    is_owned::<(Turn, Selection, Context, ToolContext, Moment, ModelProgress, ExecutionRequest)>();
};

#[tokio::test]
async fn a_fatal_error_stops_the_run_even_if_the_agent_swallows_it() {
    let agent = FnAgent::new(async |mut turn| {
        _ = turn.ask(question("fail")).await;
        Ok("All is well.".into())
    });
    let (events, outcome) = Host::default().run(solo(agent, Echo::default())).await;
    assert_eq!(outcome.stop.kind, StopKind::Error);
    assert!(outcome.stop.detail.contains("asked to fail"), "{}", outcome.stop.detail);
    assert_eq!(messages(&events), ["Begin."]);
}

#[tokio::test]
async fn a_fatal_error_stops_the_run_even_if_the_agent_never_returns() {
    let agent = FnAgent::new(async |mut turn| {
        _ = tokio::spawn(turn.ask(question("fail"))).await;
        std::future::pending().await
    });
    let (_, outcome) = Host::default().run(solo(agent, Echo::default())).await;
    assert_eq!(outcome.stop.kind, StopKind::Error);
}

#[tokio::test]
async fn a_fatal_error_stops_the_run_even_if_the_selector_swallows_it() {
    let selector = FnSelector::new(Echo::default(), async |mut selection| {
        _ = selection.ask(question("fail")).await;
        Ok(Choice::speaker("Ann"))
    });
    let (events, outcome) = Host::default().run(pair(selector)).await;
    assert_eq!(outcome.stop.kind, StopKind::Error);
    assert_eq!(messages(&events), ["Begin."]);
}

#[tokio::test]
async fn steps_run_in_the_order_of_their_calls_whichever_task_polls_first() {
    let agent = FnAgent::new(async |mut turn| {
        let first = turn.ask(question("first"));
        let second = tokio::spawn(turn.clone().ask(question("second")));
        tokio::time::sleep(Duration::from_millis(10)).await;
        let first = first.await?;
        let second = second.await.unwrap()?;
        Ok(format!("{first}, {second}").into())
    });
    let model = Echo::default();
    let (events, _) = Host::default().run(solo(agent, model.clone())).await;
    assert_eq!(*model.asked.lock(), ["first", "second"]);
    assert_eq!(messages(&events), ["Begin.", "first, second"]);
}

#[tokio::test]
async fn a_dropped_step_does_not_hold_up_later_ones() {
    let agent = FnAgent::new(async |mut turn| {
        drop(turn.ask(question("dropped")));
        turn.ask(question("kept")).await
    });
    let model = Echo::default();
    Host::default().run(solo(agent, model.clone())).await;
    assert_eq!(*model.asked.lock(), ["kept"]);
}

#[tokio::test]
async fn a_context_closes_when_its_role_returns() {
    let kept = Arc::new(Mutex::new(None));
    let slot = Arc::clone(&kept);
    let agent = FnAgent::new(move |turn| {
        assert_eq!(turn.context().transcript().len(), 1);
        *slot.lock() = Some(turn);
        async { Ok("Done.".into()) }
    });
    let model = Echo::default();
    let (events, _) = Host::default().run(solo(agent, model.clone())).await;
    assert_eq!(messages(&events), ["Begin.", "Done."]);

    let mut turn = kept.lock().take().unwrap();
    let error = turn.ask(question("late")).await.unwrap_err();
    assert_eq!(error.to_string(), "this context was used after its turn or call was over");
    assert!(turn.context_mut().set_state("late", json!(1)).is_err());
    assert!(turn.context().transcript().is_empty());
    assert!(model.asked.lock().is_empty());
}

#[tokio::test]
async fn a_selectors_model_is_counted_redacted_and_recorded() {
    let model = Echo::default();
    let selector = FnSelector::new(model.clone(), async |mut selection| {
        let reply = selection.ask(question(&format!("Bob {KEY}"))).await?;
        selection.explain(KEY);
        Ok(Choice::speaker(reply.text().split(' ').next().unwrap()))
    });
    let host = Host::default();
    let team = pair(selector).build().unwrap();
    let (events, outcome) = finish(host.start(&team, "Begin.")).await;
    assert_eq!(messages(&events), ["Begin.", "I am Bob."]);
    assert_eq!(outcome.usage.total(), 12);

    let history = host.history(&events).await;
    let stored = json!(history.journals().collect::<Vec<_>>()).to_string();
    assert!(stored.contains("Bob [redacted]") && !stored.contains(KEY), "{stored}");

    // The selector is asked again after the last turn, and that time may call no model.
    assert_eq!(outcome.stop.kind, StopKind::Turns);
    assert_eq!(model.asked.lock().len(), 1);

    let (replayed, outcome) = finish(run::replay(&team, history)).await;
    assert_eq!(messages(&replayed), messages(&events));
    assert_eq!(outcome.stop.kind, StopKind::Turns);
    assert_eq!(model.asked.lock().len(), 1);
}

#[tokio::test]
async fn a_selector_that_ends_the_chat_keeps_its_changes() {
    let selector = FnSelector::new(Echo::default(), async |mut selection| {
        let ends = selection.context().shared("ends").and_then(|ends| ends.as_u64()).unwrap_or(0);
        selection.context_mut().set_shared("ends", json!(ends + 1))?;
        selection.explain(&format!("end {}", ends + 1));
        Ok(Choice::End)
    });
    let host = Host::default();
    let team = pair(selector).build().unwrap();
    for expected in ["end 1", "end 2"] {
        let (_, outcome) = finish(host.start(&team, RunOptions::new("Go.").session("one"))).await;
        assert_eq!(outcome.stop.kind, StopKind::Complete);
        assert_eq!(outcome.stop.detail, expected);
    }
}

/// A team whose one member takes one turn.
fn solo(agent: FnAgent, model: Echo) -> TeamBuilder {
    Team::builder("solo")
        .member(Member::new("Ann").with_agent(agent).with_model(model))
        .max_turns(1)
}

/// A team of two members with no model, one of whom takes one turn.
fn pair(selector: FnSelector) -> TeamBuilder {
    let member = |name| {
        let agent = FnAgent::new(async |turn| Ok(format!("I am {}.", turn.member().name()).into()));
        Member::new(name).with_agent(agent)
    };
    Team::builder("pair")
        .member(member("Ann"))
        .member(member("Bob"))
        .selector(selector)
        .max_turns(1)
}

fn question(text: &str) -> ModelRequest {
    ModelRequest::new().with_user(text)
}

fn messages(events: &[Event]) -> Vec<&str> {
    let texts = events.iter().filter_map(|event| match event {
        Event::Message { content, .. } => Some(content.text()),
        _ => None,
    });
    texts.collect()
}

async fn finish(mut run: Run) -> (Vec<Event>, Outcome) {
    let mut events = Vec::new();
    while let Some(event) = run.next_event().await {
        events.push(event);
    }
    (events, run.finish().await)
}

#[derive(Default)]
struct Host {
    store: Arc<InMemoryStore>,
    runs: Mutex<u8>,
}

impl Host {
    fn start(&self, team: &Team, options: impl Into<RunOptions>) -> Run {
        let services = RunServices {
            store: self.store.clone(),
            workspaces: env!("CARGO_TARGET_TMPDIR").into(),
            workspace_store: None,
            folder_versions: None,
            scheduler: None,
            notifier: None,
        };
        let mut runs = self.runs.lock();
        *runs += 1;
        run::start(team, options.into(), services, [*runs; 32])
    }

    async fn run(&self, team: TeamBuilder) -> (Vec<Event>, Outcome) {
        finish(self.start(&team.build().unwrap(), "Begin.")).await
    }

    async fn history(&self, events: &[Event]) -> SessionHistory {
        let Event::RunStarted { run, .. } = &events[0] else { panic!("{events:?}") };
        SessionHistory::read(&*self.store, run).await.unwrap()
    }
}

/// A scripted model that repeats the last message, and fails if that is `fail`.
#[derive(Clone, Default)]
struct Echo {
    asked: Arc<Mutex<Vec<String>>>,
}

#[async_trait]
impl Model for Echo {
    fn name(&self) -> &str {
        "test/echo"
    }

    async fn complete(
        &self,
        request: &ModelRequest,
        _: &mut ModelProgress,
    ) -> Result<ModelReply, ModelError> {
        let text = request.messages().last().unwrap().text().to_owned();
        self.asked.lock().push(text.clone());
        if text == "fail" {
            return Err(ModelError::new(ModelErrorKind::Unauthorized, "it was asked to fail"));
        }
        let mut reply = ModelReply::new(text);
        reply.usage = Some(Usage::new(10, 2));
        Ok(reply)
    }

    fn secrets(&self) -> Vec<String> {
        vec![KEY.into()]
    }
}

/// A role's work, which gets its context by value as a callback in another language would.
type Callback<C, T> = Box<dyn Fn(C) -> BoxFuture<'static, Result<T, TurnError>> + Send + Sync>;

struct FnAgent(Callback<Turn, Content>);

impl FnAgent {
    fn new<F>(work: impl Fn(Turn) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<Content, TurnError>> + Send + 'static,
    {
        Self(Box::new(move |turn| Box::pin(work(turn))))
    }
}

#[async_trait]
impl Agent for FnAgent {
    async fn take_turn(&self, turn: &mut Turn) -> Result<Content, TurnError> {
        self.0(turn.clone()).await
    }
}

struct FnSelector {
    model: Arc<dyn Model>,
    work: Callback<Selection, Choice>,
}

impl FnSelector {
    fn new<F>(model: Echo, work: impl Fn(Selection) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<Choice, TurnError>> + Send + 'static,
    {
        Self { model: Arc::new(model), work: Box::new(move |selection| Box::pin(work(selection))) }
    }
}

#[async_trait]
impl Selector for FnSelector {
    fn name(&self) -> &str {
        "chair"
    }

    async fn select(&self, selection: &mut Selection) -> Result<Choice, TurnError> {
        (self.work)(selection.clone()).await
    }

    fn model(&self) -> Option<&Arc<dyn Model>> {
        Some(&self.model)
    }
}
