//! Facts that outlive a run.

use std::sync::mpsc;

use axum::{Json, Router, http::StatusCode, routing::post};
use folkmoot_host::{
    Host, ModelReply, RunOptions, memory::Memory, model::Embeddings, team::AfterTools,
};
use serde_json::{Value, json};

use crate::support::*;

async fn use_tools(host: &Host, memory: &Memory, user: &str, calls: ModelReply) -> CapturedRun {
    let ann = scripted("ann", [calls])
        .with_tool(memory.remember())
        .with_tool(memory.recall())
        .after_tools(AfterTools::Result);
    let team = team([ann.max_parallel_calls(1)]).max_turns(1).build().expect("a valid team");
    run_on(host, &team, RunOptions::new("Begin.").user(user)).await
}

async fn remember(host: &Host, memory: &Memory, facts: &[&str]) {
    let calls = facts
        .iter()
        .fold(ModelReply::default(), |reply, fact| reply.call("remember", json!({ "fact": fact })));
    assert_eq!(
        use_tools(host, memory, "ada", calls).await.results(),
        vec!["Remembered."; facts.len()]
    );
}

async fn recall(host: &Host, memory: &Memory, user: &str, query: &str) -> Vec<String> {
    let captured = use_tools(host, memory, user, call("recall", json!({ "query": query }))).await;
    assert_eq!(captured.all("tool_result")[0]["is_error"], false, "{captured:?}");
    captured.results()[0].lines().filter_map(|line| Some(line.split_once(") ")?.1.into())).collect()
}

#[tokio::test]
async fn facts_are_found_by_their_words_in_english_and_chinese() {
    let host = host();
    let facts = [
        "She is allergic to peanuts.",
        "用户住在上海，喜欢喝绿茶。",
        "她在海上工作。",
        "The café opens at 9.",
        "Ask Will first.",
    ];
    let memory = host.memory();
    remember(&host, &memory, &facts).await;
    remember(&host, &memory, &facts[..1]).await;
    for (query, found) in [
        ("what is the PEANUT thing?", &[0][..]),
        ("上海", &[1, 2]),
        ("茶", &[1]),
        ("cafe", &[3]),
        ("Will", &[4]),
        ("\" OR words:* NEAR( — ", &[]),
    ] {
        assert_eq!(
            recall(&host, &memory, "ada", query).await,
            Vec::from_iter(found.iter().map(|index| facts[*index])),
            "{query}"
        );
    }
}

#[tokio::test]
async fn a_fact_reaches_no_other_user_or_memory_unless_the_team_shares_it() {
    let host = host();
    let own = host.memory();
    let shared = host.memory().for_team();
    remember(&host, &own, &["a private fact"]).await;
    remember(&host, &shared, &["a common fact"]).await;
    assert_eq!(recall(&host, &own, "bo", "fact").await, [""; 0]);
    assert_eq!(recall(&host, &own.clone().named("other"), "ada", "fact").await, [""; 0]);
    assert_eq!(recall(&host, &shared, "bo", "fact").await, ["a common fact"]);
    assert_eq!(recall(&host, &own, "ada", "fact").await, ["a private fact"]);
}

#[tokio::test]
async fn each_fact_is_embedded_once_and_the_search_falls_back_to_words() -> anyhow::Result<()> {
    let (sender, inputs) = mpsc::channel();
    let embed = async move |Json(request): Json<Value>| {
        let texts = request["input"].as_array().cloned().unwrap_or_default();
        _ = sender.send(texts.len());
        let is_drink =
            |text: &Value| ["tea", "beverage"].iter().any(|word| text.to_string().contains(word));
        let data = texts.iter().enumerate().rev().map(|(index, text)| {
            let embedding = if is_drink(text) { [1, 0] } else { [5, 90] };
            json!({ "index": index, "embedding": embedding })
        });
        Json(json!({ "data": data.collect::<Value>() }))
    };
    let host = host();
    let site = HttpServer::new(Router::new().route("/v1/embeddings", post(embed)));
    let memory_at = |path| {
        Embeddings::new("e", &format!("http://{}{path}", site.address), None)
            .map(|embeddings| host.memory().with_embeddings(embeddings))
    };
    let memory = memory_at("/v1")?;
    remember(&host, &memory, &["likes tea", "owns a bicycle"]).await;
    for _ in 0..2 {
        assert_eq!(recall(&host, &memory, "ada", "beverage").await[0], "likes tea");
    }
    assert_eq!(Vec::from_iter(inputs.try_iter()), [3, 1]);

    remember(&host, &memory, &["likes green tea"]).await;
    for batch in 0..4 {
        let facts = Vec::from_iter((0..20).map(|number| format!("fact {batch} {number}")));
        remember(&host, &memory, &Vec::from_iter(facts.iter().map(String::as_str))).await;
    }
    assert_eq!(recall(&host, &memory, "ada", "beverage").await[1], "likes green tea");
    assert_eq!(recall(&host, &memory_at("/absent")?, "ada", "bicycle").await, ["owns a bicycle"]);
    Ok(())
}

#[tokio::test]
async fn embeddings_are_sent_in_batches_that_the_server_accepts() -> anyhow::Result<()> {
    for (max_batch, status) in [(10, StatusCode::BAD_REQUEST), (1, StatusCode::PAYLOAD_TOO_LARGE)] {
        let (sender, sizes) = mpsc::channel();
        let embed = async move |Json(request): Json<Value>| {
            let texts = request["input"].as_array().cloned().unwrap_or_default();
            _ = sender.send(texts.len());
            if texts.len() > max_batch {
                return (status, Json(json!({ "error": { "message": "batch size is invalid" } })));
            }
            let item = |text: &Value| {
                let is_room = text.to_string().contains("Room");
                json!({ "embedding": if is_room { [0, 1] } else { [1, 0] } })
            };
            (StatusCode::OK, Json(json!({ "data": texts.iter().map(item).collect::<Value>() })))
        };
        let site = HttpServer::new(Router::new().route("/v1/embeddings", post(embed)));
        let embeddings = Embeddings::new("e", &format!("http://{}/v1", site.address), None)?;
        let host = host();
        let memory = host.memory().with_embeddings(embeddings);
        for round in 0..2 {
            let rooms = Vec::from_iter((0..20).map(|number| format!("Room {round} {number}")));
            remember(&host, &memory, &Vec::from_iter(rooms.iter().map(String::as_str))).await;
            remember(&host, &memory, &["No nuts."]).await;
            assert_eq!(recall(&host, &memory, "ada", "allergies").await[0], "No nuts.");
            let largest = sizes.try_iter().max().unwrap_or_default();
            assert_eq!(
                largest > max_batch,
                round == 0,
                "the limit is found once, and then respected"
            );
        }
    }
    Ok(())
}

#[tokio::test]
async fn a_blank_fact_or_query_goes_back_to_the_model() -> anyhow::Result<()> {
    let host = host();
    let calls = call("remember", json!({ "fact": " \n" })).call("recall", json!({ "query": " " }));
    let captured = use_tools(&host, &host.memory(), "ada", calls).await;
    assert_has(captured.results()[0], "`fact` is blank");
    assert_has(captured.results()[1], "`query` is blank");
    assert!(host.facts().await?.is_empty());
    Ok(())
}

#[test]
fn a_fact_can_be_listed_and_forgotten_without_a_trace() {
    let team =
        "max_turns = 1\nagents = [{ name = 'ann', tools = ['remember'], after_tools = 'result' }]";
    let project = Project::scripted(
        team,
        "replies = [{ agent = 'ann', calls = [{ name = 'remember', arguments = { fact = 'zanzibar' } }] }]",
    );
    let captured = project.events(&["run", ".", "Begin.", "--user", "ada"]);
    assert_has(project.cli(&["memory", "list", "--user", "ada"]).stdout, "zanzibar");
    assert_eq!(project.cli(&["memory", "list", "--user", "bo", "--json"]).stdout, "[]\n");
    project.cli(&["memory", "forget", "1", "--user", "bo"]).assert_fails(2, "no such fact");
    assert_eq!(project.cli(&["memory", "forget"]).code, Some(2));
    assert_has(project.cli(&["memory", "forget", "--user", "ada"]).stderr, "Forgot 1 fact.");
    project.cli(&["runs", "delete", captured.run()]);
    assert!(!project.stored().contains("zanzib"));
}
