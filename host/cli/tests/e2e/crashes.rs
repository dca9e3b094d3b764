//! Stops a run after each write to its journal, in each pattern, and resumes it.

mod shifts;

use std::sync::{
    Arc, Mutex,
    atomic::{AtomicI32, Ordering},
};

use folkmoot_core::{
    journal::{
        Claimant, DeleteRuns, Entry, Journal, RunSummary, SessionHistory, SessionLink, Store,
        StoreError,
    },
    run::RunServices,
};
use folkmoot_host::*;
use folkmoot_store::{PostgresStore, SqliteStore};
use serde_json::{Value, json};
use tokio::sync::Notify;

use crate::support::*;

/// Lets this many writes through. The last of them is stored and fails, and nothing later is stored.
struct Fuse {
    left: AtomicI32,
    blown: Notify,
}

struct Fused<Inner>(Inner, Arc<Fuse>);

#[async_trait]
impl Journal for Fused<Box<dyn Journal>> {
    async fn append(&self, entries: &[Entry]) -> Result<(), StoreError> {
        match self.1.left.fetch_sub(1, Ordering::Relaxed) {
            ..=0 => Err(StoreError::Superseded),
            1 => {
                self.0.append(entries).await?;
                self.1.blown.notify_one();
                Err(StoreError::Superseded)
            }
            _ => self.0.append(entries).await,
        }
    }

    async fn hand_over(self: Box<Self>) -> Result<(), StoreError> {
        self.0.hand_over().await
    }
}

#[async_trait]
impl Store for Fused<Arc<dyn Store>> {
    async fn create(
        &self,
        run: &str,
        place: Option<SessionLink>,
        opening: &[Entry],
    ) -> Result<Box<dyn Journal>, StoreError> {
        Ok(Box::new(Fused(self.0.create(run, place, opening).await?, Arc::clone(&self.1))))
    }

    async fn claim(
        &self,
        run: &str,
        known: usize,
        taker: Claimant,
    ) -> Result<(Box<dyn Journal>, Vec<Entry>), StoreError> {
        let (journal, tail) = self.0.claim(run, known, taker).await?;
        Ok((Box::new(Fused(journal, Arc::clone(&self.1))), tail))
    }

    async fn latest(&self, conversation: &str) -> Result<Option<String>, StoreError> {
        self.0.latest(conversation).await
    }

    async fn list(&self, query: RunQuery) -> Result<Vec<RunSummary>, StoreError> {
        self.0.list(query).await
    }

    async fn read(&self, prefix: &str, known: usize) -> Result<Vec<Entry>, StoreError> {
        self.0.read(prefix, known).await
    }

    async fn delete(&self, which: DeleteRuns) -> Result<Vec<String>, StoreError> {
        self.0.delete(which).await
    }
}

/// Notes the idempotency key of each call.
struct Effect {
    spec: ToolSpec,
    is_repeatable: bool,
    keys: Mutex<Vec<String>>,
}

#[async_trait]
impl Tool for Effect {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn is_repeatable(&self) -> bool {
        self.is_repeatable
    }

    async fn call(&self, arguments: Value, context: &ToolContext) -> ToolOutput {
        self.keys.lock().expect("no panic").push(context.idempotency_key());
        let before = context.shared(context.caller());
        context.set_shared(context.caller(), arguments["n"].clone()).expect("a small value");
        tokio::task::yield_now().await;
        ToolOutput::ok(format!("{before:?} then {}", arguments["n"]))
    }
}

struct Agreeable;

#[async_trait]
impl Person for Agreeable {
    async fn answer(&self, question: &Question) -> Option<Answer> {
        Some(match &question.kind {
            QuestionKind::Approval { .. } => Answer::Approve,
            QuestionKind::Speaker { candidates, .. } => {
                Answer::Text(candidates.last()?.as_str().into())
            }
            _ => Answer::Text(question.id.as_str().into()),
        })
    }
}

fn teams(
    effect: &Arc<Effect>,
    plugin: &Plugin,
) -> Result<Vec<(&'static str, TeamBuilder)>, TeamError> {
    let ending = |name: &str, last: &dyn Fn(u32) -> ModelReply| {
        let turn = |n: u32| {
            [call("effect", json!({ "n": n })).call("effect", json!({ "n": n + 100 })), last(n)]
        };
        scripted(name, (1..9).flat_map(turn)).with_tool(Arc::clone(effect))
    };
    let worker = |name: &str| ending(name, &|n| ModelReply::new(format!("{name} {n}")));
    let workers = |names: &str| team(names.split(' ').map(worker));
    let passer = |name, to: &str| {
        ending(name, &|_| call(&format!("transfer_to_{to}"), json!({})))
            .with_handoff(Handoff::to(to))
    };
    let edges = [
        Edge::new(["a"], ["b", "c"]),
        Edge::new(["b", "c"], ["d"]),
        Edge::new(["d"], ["b", "c"]).unless("d 2"),
    ];
    let pair = || workers("x y").max_turns(2).build();
    let boss = ending("boss", &|n| call("helper", json!({ "task": format!("task {n}") })))
        .after_tools(AfterTools::Result)
        .max_tool_rounds(2);
    let asker =
        talker("asker").with_instructions("ask").with_agent(plugin.agent().expect("an agent"));
    let asker = plugin.tools().fold(asker, Member::with_tool);
    let picky =
        saying("picky", &["no", "[]", "no", "[1]"]).with_output_schema(json!({ "type": "array" }));
    Ok(vec![
        (
            "round robin",
            workers("a b")
                .stop(StopCondition::all([StopCondition::text("a 1"), StopCondition::messages(4)])),
        ),
        (
            "model",
            workers("a b c")
                .model_selector(ModelSelector::new(
                    Scripted::new().selects("?").selects("c").selects("a"),
                ))
                .max_turns(2),
        ),
        ("chance", workers("a b c").selector(RandomSelector::new()).max_turns(3)),
        (
            "swarm",
            team([passer("a", "b"), passer("b", "user")]).pattern(Pattern::Swarm).max_turns(4),
        ),
        (
            "graph",
            workers("a b c d")
                .pattern(Pattern::Graph(edges.into_iter().fold(Graph::new(), Graph::edge))),
        ),
        ("sequence", workers("a b").pattern(Pattern::Sequence)),
        ("parallel", workers("a b c").pattern(Pattern::Merge("c".into()))),
        ("inner team", team([Member::new("pair").with_team(pair()?), worker("b")]).max_turns(3)),
        ("report", team([talker("pair").with_team(pair()?).with_report("Sum up.")]).max_turns(2)),
        ("subagent", team([boss.with_subagent(Subagent::new(worker("helper"))?)]).max_turns(2)),
        (
            "people",
            team([
                worker("a").with_approval("effect"),
                Member::new("me").with_agent(Human),
                worker("b"),
            ])
            .selector(Human)
            .max_turns(3),
        ),
        ("approval", team([worker("a").with_approval("effect")]).max_turns(2)),
        (
            "plugins",
            team([asker, worker("b")])
                .selector(plugin.selector().expect("a selector"))
                .repeatable("add")
                .max_turns(3),
        ),
        (
            "summary and schema",
            team([talker("a").with_view(View::new().last(1).summary()), picky, worker("b")])
                .max_turns(5),
        ),
    ])
}

/// Runs a team through a crash after each of these numbers of writes, and then to its end. Gives
/// the run, and how many writes its last owner made.
async fn survive(
    store: &Arc<dyn Store>,
    team: &Team,
    crashes: &[i32],
) -> anyhow::Result<(SessionHistory, i32)> {
    const AMPLE: i32 = 10_000;
    let (mut id, mut writes) = (None::<String>, 0);
    for left in crashes.iter().chain([&AMPLE]) {
        let fuse = Arc::new(Fuse { left: (*left).into(), blown: Notify::new() });
        let setting = RunServices {
            store: Arc::new(Fused(Arc::clone(store), Arc::clone(&fuse))),
            workspaces: build_folder().into(),
            workspace_store: None,
            scheduler: None,
        };
        let mut run = match &id {
            None => folkmoot_core::run::start(
                team,
                RunOptions::new("Begin.").person(Agreeable),
                setting,
                [7; 32],
            ),
            Some(id) => {
                let options = ResumeOptions::new().person(Agreeable);
                folkmoot_core::run::resume(
                    team,
                    SessionHistory::read(&**store, id).await?,
                    options,
                    setting,
                )
                .map_err(anyhow::Error::msg)?
            }
        };
        id = Some(run.id().into());
        tokio::select! {
            () = fuse.blown.notified() => {}
            () = async { while run.next_event().await.is_some() {} } => {}
        }
        run.handle().cancel();
        run.finish().await;
        writes = AMPLE - fuse.left.load(Ordering::Relaxed);
    }
    let id = id.unwrap_or_default();
    let run = SessionHistory::read(&**store, &id).await?;
    // The next has the same seed, and so the same id.
    store.delete(DeleteRuns::Run(id)).await?;
    Ok((run, writes))
}

/// What must not depend on a crash, in an order that does not depend on timing.
fn essence(events: &Value, kinds: &[&str]) -> Vec<String> {
    let kept = events
        .as_array()
        .into_iter()
        .flatten()
        .filter(|event| kinds.iter().any(|kind| event["type"] == *kind));
    let fields = ["type", "within", "turn", "source", "id", "step", "content", "usage", "stop"];
    let mut lines: Vec<_> =
        kept.map(|event| json!(fields.map(|field| &event[field])).to_string()).collect();
    lines.sort();
    lines
}

fn effect(is_repeatable: bool) -> Arc<Effect> {
    let spec = ToolSpec::new("effect", "", json!({ "properties": { "n": {} } }));
    Arc::new(Effect { spec, is_repeatable, keys: Mutex::default() })
}

fn store() -> anyhow::Result<Arc<dyn Store>> {
    Ok(match test_database() {
        Some(url) => Arc::new(PostgresStore::new(&url)?),
        None => Arc::new(SqliteStore::in_memory()),
    })
}

async fn crash_everywhere(is_repeatable: bool, same: &[&str]) -> anyhow::Result<()> {
    let plugin = host().plugin(probe(), PluginOptions::default()).await?;
    let (effect, store) = (effect(is_repeatable), store()?);
    let take_keys = || std::mem::take(&mut *effect.keys.lock().expect("no panic"));
    let mut seed = 1_i32;
    for (name, team) in teams(&effect, &plugin)? {
        let team = team.build()?;
        let (unbroken, writes) = survive(&store, &team, &[]).await?;
        let (expected, all_keys) = (json!(unbroken.events()?), take_keys());
        assert!(
            unbroken.stop().is_some_and(|stop| !stop.kind.is_resumable()) && !all_keys.is_empty(),
            "{name}: {expected}"
        );
        for first in 1..=writes {
            seed = (seed * 75 + 74) % 65537;
            let crashes = [first, 1 + seed % 8];
            let (run, mut keys) = (survive(&store, &team, &crashes).await?.0, take_keys());
            let (events, place) =
                (json!(run.events()?), format!("{name}, after {crashes:?} writes"));
            assert_eq!(essence(&events, same), essence(&expected, same), "{place}");
            assert!(keys.iter().all(|key| all_keys.contains(key)), "{place}");
            let calls = keys.len();
            keys.sort();
            keys.dedup();
            assert_eq!(keys.len(), if is_repeatable { all_keys.len() } else { calls }, "{place}");

            let replayed = json!(Story::of(folkmoot_core::run::replay(&team, run)).await.events);
            assert_eq!(essence(&replayed, same), essence(&expected, same), "the replay of {place}");
            assert_eq!(
                replayed.as_array().and_then(|all| all.last()).map(|end| &end["stop"]),
                unbroken.stop().map(|stop| json!(stop)).as_ref(),
                "{place}"
            );
        }
    }
    Ok(())
}

#[tokio::test]
async fn with_tools_that_may_be_repeated_a_crash_changes_nothing() -> anyhow::Result<()> {
    crash_everywhere(
        true,
        &["message", "model_reply", "tool_result", "speaker_selected", "answer", "run_finished"],
    )
    .await
}

#[tokio::test]
async fn with_other_tools_nothing_happens_twice() -> anyhow::Result<()> {
    crash_everywhere(false, &["speaker_selected", "answer"]).await
}
