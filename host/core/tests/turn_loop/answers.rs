//! Which message is a run's answer.

use folkmoot_core::{
    team::{Member, Pattern, StopCondition, Subagent, TeamBuilder},
    types::ModelReply,
};
use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn the_answer_is_the_last_message_that_says_more_than_the_stop_word() -> anyhow::Result<()> {
    assert_eq!(answer_of(until_done(&["41", "42", "DONE."])).await?, "42");
    assert_eq!(answer_of(until_done(&["41", "42 DONE"])).await?, "42 DONE");
    assert_eq!(answer_of(until_done(&["DONE"])).await?, "DONE");
    assert_eq!(answer_of(team([saying("ann", &["42", "DONE"])]).max_turns(2)).await?, "DONE");
    Ok(())
}

#[tokio::test]
async fn an_inner_teams_stop_word_is_not_the_answer() -> anyhow::Result<()> {
    let inner = Member::new("inner").with_team(until_done(&["42", "DONE"]).build()?);
    assert_eq!(answer_of(team([inner.clone()]).pattern(Pattern::Sequence)).await?, "42");

    let boss = scripted("boss", [call("inner", json!({ "task": "Go." })), ModelReply::new("Ok.")])
        .with_subagent(Subagent::new(inner)?);
    assert_eq!(run_team(team([boss]).max_turns(1)).await.results(), ["42"]);
    Ok(())
}

/// Returns a run's answer, after asserting that the stored run has the same one.
async fn answer_of(team: TeamBuilder) -> anyhow::Result<String> {
    let host = TestHost::new();
    let run = host.start(&team.build()?, "Begin.");
    let id = run.id().to_owned();
    let answer = run.finish().await.answer;
    assert_eq!(host.history(&id).await.answer()?, answer);
    Ok(answer.unwrap_or_default().to_string())
}

/// A team that says these texts, and stops at DONE.
fn until_done(texts: &[&str]) -> TeamBuilder {
    team([saying("ann", texts)]).stop(StopCondition::text("DONE"))
}
