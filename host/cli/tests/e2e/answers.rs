//! Which message is a run's answer.

use folkmoot_host::{Member, ModelReply, Pattern, StopCondition, Subagent, TeamBuilder};
use serde_json::json;

use crate::support::*;

/// The answer of a run, which must be the same when it is read from the store.
async fn answer_of(team: TeamBuilder) -> anyhow::Result<String> {
    let host = host();
    let run = host.run(&team.build()?, "Begin.");
    let id = run.id().to_owned();
    let answer = run.finish().await.answer;
    assert_eq!(host.recording(&id).await?.answer()?, answer);
    Ok(answer.unwrap_or_default().to_string())
}

/// A team that says these lines, and stops at DONE.
fn until_done(lines: &[&str]) -> TeamBuilder {
    team([saying("ann", lines)]).stop(StopCondition::text("DONE"))
}

#[tokio::test]
async fn the_answer_is_the_last_message_that_says_more_than_the_stop_word() -> anyhow::Result<()> {
    assert_eq!(answer_of(until_done(&["41", "42", "DONE."])).await?, "42");
    assert_eq!(answer_of(until_done(&["41", "42 DONE"])).await?, "42 DONE");
    assert_eq!(answer_of(until_done(&["DONE"])).await?, "DONE");
    assert_eq!(answer_of(team([saying("ann", &["42", "DONE"])]).max_turns(2)).await?, "DONE");
    Ok(())
}

#[tokio::test]
async fn an_inner_teams_stop_word_is_no_answer_either() -> anyhow::Result<()> {
    let inner = until_done(&["42", "DONE"]).build()?;
    let member = || Member::new("inner").with_team(inner.clone());
    assert_eq!(answer_of(team([member()]).pattern(Pattern::Sequence)).await?, "42");

    let boss = scripted("boss", [call("inner", json!({ "task": "Go." })), ModelReply::new("Ok.")])
        .with_subagent(Subagent::new(member())?);
    assert_eq!(play(team([boss]).max_turns(1)).await.results(), ["42"]);
    Ok(())
}
