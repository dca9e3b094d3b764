//! What a conversation keeps of a run that failed.

use folkmoot_host::*;
use serde_json::json;

use crate::support::*;

fn receipt() -> FnTool {
    FnTool::new("付款", "Pays.", async |_: Pair| Ok::<_, String>("receipt R-77"))
}

fn pay() -> ModelReply {
    call("付款", json!({ "a": 1, "b": 2 })).call("set_state", json!({ "key": "paid", "value": 1 }))
}

/// Pays, and then fails in this way.
struct Payer(ModelErrorKind);

#[async_trait]
impl Model for Payer {
    fn name(&self) -> &str {
        "payer"
    }

    async fn complete(
        &self,
        request: &ModelRequest,
        _: &mut ModelProgress,
    ) -> Result<ModelReply, ModelError> {
        if request.ordinal() == 0 { Ok(pay()) } else { Err(ModelError::new(self.0, "No.")) }
    }
}

fn payer(failure: ModelErrorKind) -> Member {
    Member::new("ann").with_model(Payer(failure)).with_tool(receipt()).with_tool(SetState)
}

/// Runs a team that fails, and then one in which ann reads the state and bob speaks.
async fn after(failing: TeamBuilder) -> anyhow::Result<Story> {
    let host = host();
    let failed = play_on(&host, &failing.build()?, RunOptions::new("Pay.").session("s")).await;
    assert_eq!(failed.stop(), "error");
    let ann = scripted("ann", [call("get_state", json!({})), ModelReply::new("Paid already.")]);
    let next = team([ann.with_tool(GetState), talker("bob")]).max_turns(2).build()?;
    let story = play_on(&host, &next, RunOptions::new("Try again.").session("s")).await;
    let replay = host.replay(&next, host.recording(story.run()).await?);
    assert_eq!(Story::of(replay).await.stop(), "turns");
    Ok(story)
}

#[tokio::test]
async fn the_calls_of_a_failed_turn_carry_on() -> anyhow::Result<()> {
    let story = after(team([payer(ModelErrorKind::Unavailable)])).await?;
    assert_eq!(
        lines(&story.requests[0]),
        [
            "user: Pay.",
            "assistant: ",
            "tool: receipt R-77",
            "assistant: ",
            "tool: Set.",
            "user: Try again."
        ]
    );
    assert_eq!(story.results(), [r#"{"paid":1}"#]);
    let heard_by_bob = story.requests[2].to_string();
    assert_has(&heard_by_bob, "cut short after these calls: 付款 (done), set_state (done).");
    assert!(!heard_by_bob.contains("R-77"));
    Ok(())
}

#[tokio::test]
async fn so_do_those_of_an_inner_team() -> anyhow::Result<()> {
    let inner = team([payer(ModelErrorKind::Unavailable)]).build()?;
    let story = after(team([Member::new("desk").with_team(inner)])).await?;
    assert_has(story.requests[0].to_string(), "付款 (done)");
    Ok(())
}

#[tokio::test]
async fn a_result_that_was_rejected_is_left_out_and_its_call_is_not() -> anyhow::Result<()> {
    let story = after(team([payer(ModelErrorKind::Filtered)])).await?;
    let seen = story.requests[0].to_string();
    assert_has(&seen, "The call was made.");
    assert!(seen.contains("Pay.") && !seen.contains("R-77"), "{seen}");
    Ok(())
}

#[tokio::test]
async fn a_message_that_the_next_speakers_provider_rejected_is_left_out() -> anyhow::Result<()> {
    // A script that has run out rejects the request.
    let story = after(team([saying("cy", &["FORBIDDEN"]), saying("dee", &[])])).await?;
    let seen = story.requests[0].to_string();
    assert!(seen.contains("Pay.") && !seen.contains("FORBIDDEN"), "{seen}");
    Ok(())
}

#[test]
fn a_rejected_task_does_not_carry_on_and_its_request_can_be_shown() {
    let server =
        Server::new([Reply::text("one"), Reply::error(400, "Filtered."), Reply::text("three")]);
    let project = Project::with_team(&server.team("max_turns = 1", ""));
    let [_, rejected, _] = ["One.", "FORBIDDEN", "Three."]
        .map(|task| project.events(&["run", ".", task, "--session", "s"]));
    let requests = server.requests();
    assert_eq!(lines(&requests[2]), ["user: One.", "assistant: one", "user: Three."]);
    assert_has(rejected.detail(), "(step 1/@ann/0)");
    let shown = project.cli(&["runs", "show", rejected.run(), "--request", "1/@ann/0"]).stdout;
    assert_eq!(shown.parse::<serde_json::Value>().ok().as_ref(), Some(&requests[1]));
}
