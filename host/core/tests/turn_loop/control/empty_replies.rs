//! What happens when a model's reply is empty.

use folkmoot_core::{
    team::{Member, Pattern},
    types::{ModelReply, Usage},
};

use crate::support::*;

#[tokio::test]
async fn the_model_is_asked_once_more_and_both_replies_are_counted() {
    let replies = [" ", "Here."].map(|text| {
        let mut reply = ModelReply::new(text);
        reply.usage = Some(Usage::new(10, 5));
        Ok(reply)
    });
    let ann = Member::new("ann").with_model(Scripted::one_per_call(replies));
    let run = run_team(team([ann]).max_turns(1)).await;
    assert_eq!(run.said(), ["Here."]);
    assert_eq!(run.stop(), "turns");
    assert_eq!(run.end()["usage"]["input_tokens"], 20);
    assert_has(run.requests[1].text(), "Your reply was empty.");
}

#[tokio::test]
async fn a_run_that_ends_on_an_empty_reply_has_stalled() -> anyhow::Result<()> {
    let host = TestHost::new();
    let team = team([saying("ann", &[""])]).pattern(Pattern::Sequence).build()?;
    let run = host.run(&team, "Begin.").await;
    assert_eq!(run.stop(), "stalled");
    assert_eq!(run.requests.len(), 2);
    assert_has(run.detail(), "ann's, is empty");
    assert_eq!(host.replay(&team, run.id()).await.stop(), "stalled");
    Ok(())
}

#[tokio::test]
async fn in_a_round_robin_a_member_may_have_nothing_to_add() {
    let run = run_team(team([saying("ann", &[""]), saying("bob", &["Here."])]).max_turns(2)).await;
    assert_eq!(run.said(), ["", "Here."]);
    assert_eq!(run.stop(), "turns");
    assert_has(run.log(), "gave an empty reply");
}
