//! Elicitation, against the official Python SDK.

use std::{sync::Arc, time::Duration};

use folkmoot_host::{
    Answer, Host, McpServer, Member, ModelReply, Person, Question, QuestionKind, RunOptions,
    async_trait, mcp::McpTools,
};
use serde_json::{Value, json};

use super::sdk_server::SdkServer;
use crate::support::{CapturedRun, Terminal, assert_has, call, scripted, team};

const BOOK: &str = "name = 'book', arguments = { name = 'Ada' }";

/// Takes this long to book as many seats as the guest in the question has letters, and visits any page.
struct Guest(Duration);

#[async_trait]
impl Person for Guest {
    async fn answer(&self, question: &Question) -> Option<Answer> {
        tokio::time::sleep(self.0).await;
        let QuestionKind::Form { message, .. } = &question.kind else {
            return Some(Answer::Approve);
        };
        let name = message.rsplit(' ').next()?.trim_end_matches('?');
        Some(Answer::Text(json!({ "seats": name.len() }).to_string().into()))
    }
}

async fn run_with(guest: Guest, server: &McpTools, tool: &str, arguments: Value) -> CapturedRun {
    let member = scripted("ann", [call(tool, arguments), ModelReply::new("Done.")]);
    let member = server.tools().fold(member, Member::with_tool);
    let team = team([member]).max_turns(1).build().unwrap();
    let host = Host::builder().store_in_memory().build().unwrap();
    CapturedRun::of(host.run(&team, RunOptions::new("Begin.").person(Arc::new(guest)))).await
}

/// Calls a tool in two runs at once, for Ada and for Grace.
async fn overlap(server: McpServer, tool: &str) -> [CapturedRun; 2] {
    let server = server.connect("inn").await.unwrap();
    let run = |name| run_with(Guest(Duration::ZERO), &server, tool, json!({ "name": name }));
    tokio::join!(run("Ada"), run("Grace")).into()
}

#[test]
#[ignore = "needs python3 with the mcp package"]
fn a_form_of_2026_pauses_the_run_which_then_resumes_and_replays() {
    let server = SdkServer::start("http");
    let project = server.project("", &[BOOK]);
    let waiting = project.run();
    assert_eq!(waiting.stop(), "waiting");
    assert_eq!(
        waiting.texts("question", "message"),
        ["The MCP server `inn` asks: How many seats for Ada?"]
    );
    assert_eq!(project.events(&["replay", waiting.run()]).stop(), "waiting");

    for (answer, reason) in [
        ("three", "not a JSON object"),
        ("{}", "seats"),
        (r#"{"seats": 0}"#, "minimum"),
        (r#"{"seats": 1, "rom": "garden"}"#, "no field `rom`"),
    ] {
        project.cli(&["resume", waiting.run(), "--answer", answer]).assert_fails(2, reason);
    }
    let resumed = project.events(&["resume", waiting.run(), "--answer", r#"{"seats": 3}"#]);
    assert_eq!(resumed.results(), ["Ada: 3 in the bar"]);
    let declined = project.events(&["resume", project.run().run(), "--deny"]);
    assert_eq!(declined.results(), ["decline"]);
    assert_eq!(project.call("book", json!({ "name": "Ada" })).unwrap(), "decline");

    drop(server);
    let replayed = project.events(&["replay", waiting.run()]);
    assert_eq!((replayed.results(), replayed.stop()), (resumed.results(), "turns"));
}

#[test]
#[ignore = "needs python3 with the mcp package"]
fn an_older_servers_form_is_filled_in_at_a_terminal_and_declined_without_one() {
    let server = SdkServer::start("sse");
    let project = server.project("", &[BOOK]);
    let alone = project.run();
    assert_eq!((alone.results(), alone.stop()), (vec!["decline"], "turns"));
    assert_eq!(project.events(&["replay", alone.run()]).results(), ["decline"]);

    let mut terminal = Terminal::open(&project.command(&["run", ".", "Begin."]));
    for (prompt, line) in [
        ("(y to answer, n to decline)", "y"),
        ("seats (", ""),
        ("This needs a value.", "0"),
        ("minimum", "4"),
        ("one of bar, garden", ""),
    ] {
        terminal.expect(prompt);
        terminal.press(&format!("{line}\n"));
    }
    terminal.expect("Ada: 4 in the bar");
    assert_eq!(terminal.exit_status(), Some(0));
}

#[tokio::test]
#[ignore = "needs python3 with the mcp package"]
async fn the_time_limit_waits_for_the_person_and_only_web_pages_are_offered() {
    let sdk = SdkServer::start("old-http");
    let limit = Duration::from_secs(5);
    let settings = McpServer::url(&sdk.url).timeout(limit);
    let server = settings.clone().connect("inn").await.unwrap();
    let page = json!({ "url": "https://b\u{430}nk.example/pay" });
    let slow = run_with(Guest(limit + Duration::from_secs(1)), &server, "pay", page.clone()).await;
    assert_eq!(slow.results(), ["accept"]);
    assert_has(slow.texts("question", "url")[0], "https://xn--");

    for url in ["javascript:alert(1)", "https://bank.example@other.example/"] {
        let refused = run_with(Guest(Duration::ZERO), &server, "pay", json!({ "url": url })).await;
        assert_eq!((refused.results(), refused.all("question").len()), (vec!["decline"], 0));
    }

    let impatient = settings.answer_timeout(Duration::from_millis(1)).connect("inn").await.unwrap();
    let unanswered = run_with(Guest(Duration::from_hours(1)), &impatient, "pay", page).await;
    assert_eq!(unanswered.results(), ["decline"]);
}

#[tokio::test]
#[ignore = "needs python3 with the mcp package"]
async fn a_question_reaches_its_own_run_or_none_when_calls_overlap() {
    let assert_each_asked = |[ada, grace]: [CapturedRun; 2]| {
        assert_has(ada.texts("question", "message").concat(), "for Ada?");
        assert_has(grace.texts("question", "message").concat(), "for Grace?");
        assert_eq!(
            [ada.results(), grace.results()],
            [["Ada: 3 in the bar"], ["Grace: 5 in the bar"]]
        );
    };
    let http = SdkServer::start("old-http");
    assert_each_asked(overlap(McpServer::url(&http.url), "meet").await);

    let sse = SdkServer::start("sse");
    for run in overlap(McpServer::url(&sse.url), "meet").await {
        assert_eq!((run.results(), run.all("question").len()), (vec!["decline"], 0));
        assert_has(run.log(), "`serial = true`");
    }
    assert_each_asked(overlap(McpServer::url(&sse.url).serial(true), "book").await);
}
