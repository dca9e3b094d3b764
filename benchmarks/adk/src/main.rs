//! The benchmark's chat on adk-rust's group chat, the blackboard team: `adk-chat URL TURNS CHATS`.

use std::{env, sync::Arc};

use adk_rust::{
    Agent, Content, RunConfig, StreamingMode,
    agent::{
        BlackboardHistoryPolicy, BlackboardPolicy, BlackboardSchedule, BlackboardSpec,
        LlmAgentBuilder,
    },
    anyhow::{Result, bail},
    futures::{StreamExt as _, TryStreamExt as _, future::try_join_all},
    model::OpenAIClient,
    runner::Runner,
    session::{CreateRequest, InMemorySessionService, SessionService as _},
};

const NAMES: [&str; 3] = ["ann", "bob", "cy"];

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let [_, url, turns, chats] = &env::args().collect::<Vec<_>>()[..] else {
        bail!("usage: adk-chat URL TURNS CHATS")
    };
    let turns: u32 = turns.parse()?;
    let chats: u32 = chats.parse()?;
    let model = Arc::new(OpenAIClient::compatible("none", url, "scripted")?);
    let agent = |name| {
        let agent =
            LlmAgentBuilder::new(name).instruction(format!("You are {name}.")).model(model.clone());
        Ok(Arc::new(agent.build()?) as Arc<dyn Agent>)
    };
    let team = BlackboardSpec {
        name: "team".into(),
        description: String::new(),
        members: NAMES.map(Into::into).into(),
        schedule: BlackboardSchedule::RoundRobin,
        transitions: Vec::new(),
        policy: BlackboardPolicy {
            max_rounds: turns,
            history: BlackboardHistoryPolicy::Full,
            budget: Default::default(),
            termination: Default::default(),
        },
    };
    let team = team.compile(NAMES.into_iter().map(agent).collect::<Result<Vec<_>>>()?)?;
    let sessions = Arc::new(InMemorySessionService::new());
    let whole_replies = RunConfig::builder().streaming_mode(StreamingMode::None).build();
    let runner = Runner::builder()
        .app_name("chat")
        .agent(Arc::new(team))
        .session_service(sessions.clone())
        .run_config(whole_replies)
        .build()?;

    let chat = async |number: u32| {
        let id = format!("chat-{number}");
        sessions
            .create(CreateRequest {
                app_name: "chat".into(),
                user_id: "user".into(),
                session_id: Some(id.clone()),
                state: Default::default(),
            })
            .await?;
        let events = runner.run_str("user", &id, Content::new("user").with_text("Talk.")).await?;
        // It counts whole rounds, so the chat is left when it has had its turns.
        let messages = events.try_filter(|event| {
            std::future::ready(event.content().is_some() && !event.llm_response.partial)
        });
        messages.take(turns as usize).try_for_each(async |_| Ok(())).await
    };
    try_join_all((0..chats).map(chat)).await?;
    Ok(())
}
