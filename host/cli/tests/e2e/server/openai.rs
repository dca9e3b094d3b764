//! OpenAI's API, in both of its formats.

use super::*;

const CHAT: &str = "/v1/chat/completions";
const RESPONSES: &str = "/v1/responses";

/// Returns a body that either route accepts.
fn request_body(text: &str) -> Value {
    let messages = json!([{ "role": "user", "content": text }]);
    json!({ "model": "team", "messages": messages, "input": messages })
}

fn streamed(mut body: Value) -> Value {
    body["stream"] = true.into();
    body
}

fn text_of(reply: &Value) -> &str {
    let chat_text = reply["choices"][0]["message"]["content"].as_str();
    let text = chat_text.or(reply["output"][0]["content"][0]["text"].as_str());
    text.unwrap_or_else(|| panic!("{reply}"))
}

async fn stream_events(request: RequestBuilder) -> Vec<Value> {
    let text = request.send().await.unwrap().text().await.unwrap();
    text.lines().filter_map(|line| line.strip_prefix("data: ")?.parse().ok()).collect()
}

fn words_of(chunks: &[Value]) -> String {
    chunks.iter().filter_map(|chunk| chunk["choices"][0]["delta"]["content"].as_str()).collect()
}

async fn list_runs(server: &ServeProcess) -> Vec<Value> {
    serde_json::from_value(send(server.get("/v1/runs")).await.body["runs"].take()).unwrap()
}

/// Sends a request, and disconnects once its run is running.
async fn disconnect(server: &ServeProcess, request: RequestBuilder) {
    tokio::select! {
        _ = async { request.send().await?.text().await } => panic!("it was answered"),
        () = server.wait_for("/v1/runs", r#""status":"running""#) => {}
    }
}

#[tokio::test]
async fn every_route_returns_the_last_message_that_says_more_than_the_stop_word() {
    let project = Project::scripted(
        "name = 'team'\nstop = { text = 'TERMINATE' }\nagents = [{ name = 'ann' }, { name = 'bob' }]",
        "replies = [{ agent = 'ann', text = 'It is 42.' }, { agent = 'bob', text = '**TERMINATE**' }]",
    );
    let server = ServeProcess::new(&project, &[]);
    for route in [CHAT, RESPONSES] {
        let reply = send(server.post(route, request_body("6 times 7?"))).await.body;
        assert_eq!(text_of(&reply), "It is 42.");
    }
    let chunks = stream_events(server.post(CHAT, streamed(request_body("6 times 7?")))).await;
    assert_eq!(chunks[0]["choices"][0]["delta"]["role"], "assistant");
    assert_eq!(chunks.last().unwrap()["choices"][0]["delta"]["content"], "It is 42.");

    let message = json!({ "messageId": "1", "role": "ROLE_USER", "parts": [{ "text": "Well?" }] });
    let call = json!({ "jsonrpc": "2.0", "id": 1, "method": "SendMessage", "params": { "message": message } });
    let reply = send(server.post("/a2a/team?A2A-Version=1.0", call)).await.body;
    assert_eq!(reply["result"]["task"]["artifacts"][0]["parts"][0]["text"], "It is 42.");

    drop(server);
    project.write_scripted("name = 'another'\nmax_turns = 1\nagents = [{ name = 'ann' }]");
    let server = ServeProcess::new(&project, &[]);
    let run = run_path(&chunks[0]);
    assert_eq!(send(server.get(&run)).await.body["answer"], "It is 42.");
}

#[tokio::test]
async fn an_idempotency_key_works_during_its_run_and_after_a_restart() {
    let project =
        Project::scripted("name = 'team'\nmax_turns = 1\nagents = [{ name = 'ann' }]", SLOW_SCRIPT);
    let server = ServeProcess::new(&project, &[]);
    let keyed = |server: &ServeProcess, route, body| {
        server.post(route, body).header("idempotency-key", "k")
    };
    disconnect(&server, keyed(&server, CHAT, streamed(request_body("Hi.")))).await;
    let (plain, chunks) = tokio::join!(
        send(keyed(&server, RESPONSES, request_body("Hi."))),
        stream_events(keyed(&server, CHAT, streamed(request_body("Hi.")))),
    );
    assert_eq!(text_of(&plain.body), "It took a long time.");
    assert_eq!(words_of(&chunks), "It took a long time.");

    drop(server);
    let server = ServeProcess::new(&project, &[]);
    assert_eq!(send(keyed(&server, CHAT, request_body("Hi."))).await.body["id"], plain.body["id"]);
    assert_eq!(list_runs(&server).await.len(), 1);
    assert_ne!(send(keyed(&server, CHAT, request_body("Bye."))).await.body["id"], plain.body["id"]);
}

#[tokio::test]
async fn a_run_whose_caller_does_not_come_back_is_cancelled() {
    for body in [request_body("Hi."), streamed(request_body("Hi."))] {
        let model = ModelServer::new([Reply::Silence]);
        let project = project_with_model(&model, "max_turns = 1");
        let server = ServeProcess::new(&project, &[]);
        disconnect(&server, server.post(CHAT, body)).await;
        server.wait_for("/v1/runs", r#""status":"cancelled""#).await;
    }
}

#[tokio::test]
async fn a_retry_resumes_a_failed_run_and_an_answered_request_is_run_again() {
    let failure = Reply::error(400, "not now");
    let model = ModelServer::new([
        Reply::text("a"),
        failure,
        Reply::text("b"),
        Reply::text("c"),
        Reply::text("d"),
    ]);
    let project = project_with_model(&model, "max_turns = 2");
    let server = ServeProcess::new(&project, &[]);
    assert_eq!(send(server.post(CHAT, request_body("Hi."))).await.status, 502);
    assert_eq!(text_of(&send(server.post(CHAT, request_body("Hi."))).await.body), "b");
    assert_eq!(list_runs(&server).await.len(), 1);
    assert_eq!(text_of(&send(server.post(CHAT, request_body("Hi."))).await.body), "d");
}

#[tokio::test]
async fn files_images_and_earlier_answers_reach_the_model() {
    let model = ModelServer::new(["First.", "Second."].map(Reply::text));
    let project = project_with_model(&model, "max_turns = 1");
    let server = ServeProcess::new(&project, &[]);
    let image = format!("data:image/png;base64,{PIXEL}");
    let assert_sent = |expected: &[&str]| {
        let sent = model.next_request().1.to_string();
        for text in expected {
            assert_has(&sent, text);
        }
    };

    // These two files have the same name. They hold "tea,3" and "tea,4".
    let file = |data| json!({ "type": "file", "file": { "filename": "a.csv", "file_data": data } });
    let picture = json!({ "type": "image_url", "image_url": { "url": image } });
    let parts = json!([file("dGVhLDM="), file("data:text/csv;base64,dGVhLDQ="), picture]);
    let chat = json!({ "model": "team", "messages": [{ "role": "user", "content": parts }] });
    let first = send(server.post(CHAT, chat)).await.body;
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
    assert_eq!(text_of(&send(server.post(RESPONSES, body)).await.body), "Second.");
    assert_sent(&["system: Be brief.", "assistant: First.", "And these?", "b.csv", "tea,3", PIXEL]);
}

#[tokio::test]
async fn unusable_input_is_named_in_the_error_and_starts_no_run() {
    let project = approval_project();
    let server = ServeProcess::new(&project, &[]);
    let part = |part: Value| json!([{ "role": "user", "content": [part] }]);
    let file = |file: Value| part(json!({ "type": "file", "file": file }));
    for (route, field, value, status, message) in [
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
        let mut body = request_body("Hi.");
        body[field] = value;
        let error = send(server.post(route, body)).await;
        assert_eq!(error.status, status, "{}", error.body);
        assert_has(error.body.to_string(), message);
    }
    assert!(list_runs(&server).await.is_empty());
}

#[tokio::test]
async fn a_front_ends_own_prompts_are_answered_without_the_team() {
    let project = approval_project();
    let server = ServeProcess::new(&project, &[]);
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
            assert_eq!(
                text_of(&send(server.post(route, request_body(&prompt))).await.body),
                expected
            );
        }
    }
    assert!(list_runs(&server).await.is_empty());

    for from_a_person in [
        "### Task:\nWrite a title for my book.".into(),
        open_webui("Use this.\n<context>A manual.</context>", r#"{ "title": "a" }"#),
        open_webui("Sum it up.", r#"{ "summary": "a" }"#),
    ] {
        let reply = send(server.post(CHAT, request_body(&from_a_person))).await.body;
        assert_has(text_of(&reply), "is waiting for approval");
    }
}

#[tokio::test]
async fn the_last_speakers_words_are_streamed_and_the_others_are_reasoning() {
    let project = Project::scripted(
        "name = 'team'\npattern = 'sequence'\nagents = [{ name = 'ann' }, { name = 'bob' }]",
        "pace = '200ms'\nreplies = [{ agent = 'ann', text = 'A first draft.' }, { agent = 'bob', text = 'It is 42.' }]",
    );
    let server = ServeProcess::new(&project, &[]);
    let pieces = |events: &[Value], pointer| -> Vec<String> {
        let pieces = events.iter().filter_map(|event| event.pointer(pointer)?.as_str());
        pieces.filter(|piece| !piece.is_empty()).map(Into::into).collect()
    };

    let chunks = stream_events(server.post(CHAT, streamed(request_body("Well?")))).await;
    let words = pieces(&chunks, "/choices/0/delta/content");
    assert!(words.len() > 1 && words.concat() == "It is 42.", "{words:?}");
    assert_eq!(pieces(&chunks, "/choices/0/delta/reasoning_content"), ["ann: A first draft.\n\n"]);

    let mut events = stream_events(server.post(RESPONSES, streamed(request_body("Well?")))).await;
    assert_eq!(events.last().unwrap()["response"]["output"][1]["content"][0]["text"], "It is 42.");
    events.retain(|event| event["type"] == "response.output_text.delta");
    let words = pieces(&events, "/delta");
    assert!(words.len() > 1 && words.concat() == "It is 42.", "{words:?}");
}

#[tokio::test]
async fn a_streamed_answer_is_never_joined_from_two_attempts() {
    let model = ModelServer::new([Reply::Cut("It is 7"), Reply::text("It is 42.")]);
    let project = project_with_model(&model, "max_turns = 1");
    let server = ServeProcess::new(&project, &[]);
    let chunks = stream_events(server.post(CHAT, streamed(request_body("Well?")))).await;
    // The first attempt may be over before the server follows the run.
    if let Some(error) = chunks.last().unwrap()["error"]["message"].as_str() {
        assert_has(error, "was interrupted");
        assert_eq!(words_of(&chunks), "It is 7");
    } else {
        assert_eq!(words_of(&chunks), "It is 42.");
    }
}

#[tokio::test]
async fn a_pdf_in_a_request_reaches_the_model() {
    let model = ModelServer::new([Reply::text("Read.")]);
    let project = project_with_model(&model, "max_turns = 1");
    let server = ServeProcess::new(&project, &[]);
    let pdf = folkmoot_host::message::Pdf::new("a.pdf", crate::pdfs::PDF).unwrap();
    let data = format!("data:application/pdf;base64,{}", pdf.base64());
    let part = json!({ "type": "file", "file": { "filename": "a.pdf", "file_data": data } });
    let body = json!({ "model": "team", "messages": [{ "role": "user", "content": [part] }] });
    assert_eq!(text_of(&send(server.post(CHAT, body)).await.body), "Read.");
    assert_eq!(model.next_request().1["messages"][0]["content"][1], part);
}
