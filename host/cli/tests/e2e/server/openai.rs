//! OpenAI's API, in both of its formats.

use super::*;

const CHAT: &str = "/v1/chat/completions";
const RESPONSES: &str = "/v1/responses";

/// A body for either route.
fn asking(text: &str) -> Value {
    let messages = json!([{ "role": "user", "content": text }]);
    json!({ "model": "team", "messages": messages, "input": messages })
}

fn streamed(mut body: Value) -> Value {
    body["stream"] = true.into();
    body
}

fn text_of(reply: &Value) -> &str {
    let of_chat = reply["choices"][0]["message"]["content"].as_str();
    let text = of_chat.or(reply["output"][0]["content"][0]["text"].as_str());
    text.unwrap_or_else(|| panic!("{reply}"))
}

async fn frames(request: RequestBuilder) -> Vec<Value> {
    let text = request.send().await.unwrap().text().await.unwrap();
    text.lines().filter_map(|line| line.strip_prefix("data: ")?.parse().ok()).collect()
}

async fn runs(served: &Served) -> Vec<Value> {
    serde_json::from_value(answer(served.get("/v1/runs")).await.1["runs"].take()).unwrap()
}

/// Hangs up once the request's run is going.
async fn hang_up(served: &Served, request: RequestBuilder) {
    tokio::select! {
        _ = async { request.send().await?.text().await } => panic!("it was answered"),
        () = served.until("/v1/runs", r#""status":"running""#) => {}
    }
}

#[tokio::test]
async fn every_route_gives_the_last_message_that_says_more_than_the_stop_word() {
    let project = Project::scripted(
        "name = 'team'\nstop = { text = 'TERMINATE' }\nagents = [{ name = 'ann' }, { name = 'bob' }]",
        "replies = [{ agent = 'ann', text = 'It is 42.' }, { agent = 'bob', text = '**TERMINATE**' }]",
    );
    let served = Served::new(&project, &[]);
    for route in [CHAT, RESPONSES] {
        let reply = answer(served.post(route, asking("6 times 7?"))).await.1;
        assert_eq!(text_of(&reply), "It is 42.");
    }
    let chunks = frames(served.post(CHAT, streamed(asking("6 times 7?")))).await;
    assert_eq!(chunks[0]["choices"][0]["delta"]["role"], "assistant");
    assert_eq!(chunks.last().unwrap()["choices"][0]["delta"]["content"], "It is 42.");

    let message = json!({ "messageId": "1", "role": "ROLE_USER", "parts": [{ "text": "Well?" }] });
    let call = json!({ "jsonrpc": "2.0", "id": 1, "method": "SendMessage", "params": { "message": message } });
    let reply = answer(served.post("/a2a/team?A2A-Version=1.0", call)).await.1;
    assert_eq!(reply["result"]["task"]["artifacts"][0]["parts"][0]["text"], "It is 42.");

    drop(served);
    project.write_scripted("name = 'another'\nmax_turns = 1\nagents = [{ name = 'ann' }]");
    let served = Served::new(&project, &[]);
    let run = format!("/v1/runs/{}", chunks[0]["id"].as_str().unwrap());
    assert_eq!(answer(served.get(&run)).await.1["answer"], "It is 42.");
}

#[tokio::test]
async fn a_key_holds_while_its_run_is_going_and_after_a_restart() {
    let project =
        Project::scripted("name = 'team'\nmax_turns = 1\nagents = [{ name = 'ann' }]", SLOW_SCRIPT);
    let served = Served::new(&project, &[]);
    let keyed =
        |served: &Served, route, body| served.post(route, body).header("idempotency-key", "k");
    hang_up(&served, keyed(&served, CHAT, streamed(asking("Hi.")))).await;
    let (plain, chunks) = tokio::join!(
        answer(keyed(&served, RESPONSES, asking("Hi."))),
        frames(keyed(&served, CHAT, streamed(asking("Hi.")))),
    );
    assert_eq!(text_of(&plain.1), "It took a long time.");
    assert_eq!(chunks.last().unwrap()["choices"][0]["delta"]["content"], "It took a long time.");

    drop(served);
    let served = Served::new(&project, &[]);
    assert_eq!(answer(keyed(&served, CHAT, asking("Hi."))).await.1["id"], plain.1["id"]);
    assert_eq!(runs(&served).await.len(), 1);
    assert_ne!(answer(keyed(&served, CHAT, asking("Bye."))).await.1["id"], plain.1["id"]);
}

#[tokio::test]
async fn a_run_whose_caller_does_not_come_back_is_cancelled() {
    for body in [asking("Hi."), streamed(asking("Hi."))] {
        let model = Server::new([Reply::Silence]);
        let project = on(&model, "max_turns = 1");
        let served = Served::new(&project, &[]);
        hang_up(&served, served.post(CHAT, body)).await;
        served.until("/v1/runs", r#""status":"cancelled""#).await;
    }
}

#[tokio::test]
async fn a_retry_resumes_a_failed_run_and_an_answered_request_is_run_again() {
    let failure = Reply::error(400, "not now");
    let model = Server::new([
        Reply::text("a"),
        failure,
        Reply::text("b"),
        Reply::text("c"),
        Reply::text("d"),
    ]);
    let project = on(&model, "max_turns = 2");
    let served = Served::new(&project, &[]);
    assert_eq!(answer(served.post(CHAT, asking("Hi."))).await.0, 502);
    assert_eq!(text_of(&answer(served.post(CHAT, asking("Hi."))).await.1), "b");
    assert_eq!(runs(&served).await.len(), 1);
    assert_eq!(text_of(&answer(served.post(CHAT, asking("Hi."))).await.1), "d");
}

#[tokio::test]
async fn files_images_and_earlier_answers_reach_the_model() {
    let model = Server::new(["First.", "Second."].map(Reply::text));
    let project = on(&model, "max_turns = 1");
    let served = Served::new(&project, &[]);
    let image = format!("data:image/png;base64,{PIXEL}");
    let assert_sent = |expected: &[&str]| {
        let sent = model.next_request().1.to_string();
        expected.iter().for_each(|text| assert_has(&sent, text));
    };

    // "tea,3" and "tea,4", under one name.
    let file = |data| json!({ "type": "file", "file": { "filename": "a.csv", "file_data": data } });
    let picture = json!({ "type": "image_url", "image_url": { "url": image } });
    let parts = json!([file("dGVhLDM="), file("data:text/csv;base64,dGVhLDQ="), picture]);
    let chat = json!({ "model": "team", "messages": [{ "role": "user", "content": parts }] });
    let first = answer(served.post(CHAT, chat)).await.1;
    assert_sent(&["a.csv", "tea,3", "tea,4", PIXEL]);

    let run = first["id"].as_str().unwrap();
    let parts = json!([
        { "type": "input_text", "text": "And these?" },
        { "type": "input_file", "filename": "b.csv", "file_data": "dGVhLDM=" },
        { "type": "input_image", "image_url": image },
    ]);
    let input = json!([
        { "type": "item_reference", "id": format!("rs_{run}") },
        { "type": "item_reference", "id": format!("msg_{run}") },
        { "role": "user", "content": parts },
    ]);
    let body = json!({ "model": "team", "instructions": "Be brief.", "input": input });
    assert_eq!(text_of(&answer(served.post(RESPONSES, body)).await.1), "Second.");
    assert_sent(&["system: Be brief.", "assistant: First.", "And these?", "b.csv", "tea,3", PIXEL]);
}

#[tokio::test]
async fn what_cannot_be_used_is_named_and_starts_no_run() {
    let project = cautious();
    let served = Served::new(&project, &[]);
    let part = |part: Value| json!([{ "role": "user", "content": [part] }]);
    let file = |file: Value| part(json!({ "type": "file", "file": file }));
    for (route, field, value, status, words) in [
        (
            CHAT,
            "messages",
            part(json!({ "type": "input_audio" })),
            400,
            "messages[0].content[0].type: unknown variant `input_audio`",
        ),
        (CHAT, "messages", file(json!({ "file_id": "file-1" })), 422, "needs `file_data`"),
        (CHAT, "messages", file(json!({ "file_data": "?" })), 422, "not base64"),
        (
            CHAT,
            "messages",
            file(json!({ "filename": "a.pdf", "file_data": "AAAA" })),
            422,
            "cannot attach `a.pdf`",
        ),
        (
            RESPONSES,
            "input",
            part(json!({ "type": "input_video" })),
            400,
            "unknown variant `input_video`",
        ),
        (
            RESPONSES,
            "input",
            part(json!({ "type": "input_image", "file_id": "file-1" })),
            422,
            "data: URL",
        ),
        (
            RESPONSES,
            "input",
            json!([{ "type": "item_reference", "id": "msg_0" }]),
            404,
            "`item_reference`",
        ),
        (RESPONSES, "input", json!(" "), 422, "empty"),
        (RESPONSES, "previous_response_id", json!("1"), 422, "`previous_response_id`"),
        (RESPONSES, "background", json!(true), 422, "`background`"),
        (RESPONSES, "text", json!({ "format": { "type": "json_object" } }), 422, "must be text"),
    ] {
        let mut body = asking("Hi.");
        body[field] = value;
        let refusal = answer(served.post(route, body)).await;
        assert_eq!(refusal.0, status, "{}", refusal.1);
        assert_has(refusal.1.to_string(), words);
    }
    assert!(runs(&served).await.is_empty());
}

#[tokio::test]
async fn a_front_ends_own_prompts_are_answered_without_the_team() {
    let project = cautious();
    let served = Served::new(&project, &[]);
    let question = "Plan {my} trip to Rome in the spring.";
    let open_webui = |guidelines: &str, example: &str| {
        format!(
            "### Task:\n{guidelines}\n### Output:\nJSON format: {example}\n### Chat History:\n\
             <chat_history>\nUSER: {question}\nASSISTANT: Gladly.\n</chat_history>"
        )
    };
    let librechat = |opening: &str| format!("{opening}\n\nUser: {question}\nAI: Gladly.");
    let title = r#"{"title":"Plan {my} trip to Rome in"}"#;
    for (prompt, expected) in [
        (open_webui("Name it.", r#"{ "title": "a" }"#), title),
        (open_webui("Tag it.", r#"{ "tags": ["a"] }"#), r#"{"tags":[]}"#),
        (open_webui("Go on.", r#"{ "follow_ups": ["a"] }"#), r#"{"follow_ups":[]}"#),
        (
            open_webui("Search.", "\n{\n  \"queries\": []\n}"),
            r#"{"queries":["Plan  my  trip to Rome in the spring."]}"#,
        ),
        ("### Task:\nYou are an autocompletion system. Go on.".into(), r#"{"text":""}"#),
        (
            librechat("Provide a concise, 5-word-or-less title for the conversation."),
            "Plan {my} trip to Rome in",
        ),
        (librechat("Analyze this conversation and provide:\n1. The detected language"), title),
    ] {
        for route in [CHAT, RESPONSES] {
            assert_eq!(text_of(&answer(served.post(route, asking(&prompt))).await.1), expected);
        }
    }
    assert!(runs(&served).await.is_empty());

    for from_a_person in [
        "### Task:\nWrite a title for my book.".into(),
        open_webui("Use this.\n<context>A manual.</context>", r#"{ "title": "a" }"#),
        open_webui("Sum it up.", r#"{ "summary": "a" }"#),
    ] {
        let reply = answer(served.post(CHAT, asking(&from_a_person))).await.1;
        assert_has(text_of(&reply), "is waiting for approval");
    }
}
