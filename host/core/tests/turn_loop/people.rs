//! Questions that a run waits for a person to answer.

use std::{slice, sync::atomic::Ordering};

use folkmoot_core::{
    builtin::Human,
    run::{ResumeError, ResumeOptions, RunLease},
    team::{Member, Pattern},
    types::{Answer, ModelReply, Question, StopKind},
};
use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn each_call_is_approved_on_its_own_and_an_inner_teams_work_is_not_repeated()
-> anyhow::Result<()> {
    let (prepare, preparations) = counter("prepare");
    let (pay, payments) = counter("pay");
    let replies = [
        call("prepare", json!({})),
        call("pay", json!({ "to": 1 })).call("pay", json!({ "to": 2 })),
        ModelReply::new("done"),
    ];
    let clerk = scripted("clerk", replies).with_tool(prepare).with_tool(pay).with_approval("pay");
    let inner = team([clerk]).pattern(Pattern::Sequence).build()?;
    let team = team([Member::new("office").with_team(inner)]).max_turns(1).build()?;
    let host = TestHost::new();
    let run = host.start(&team, "Begin.");
    let id = run.id().to_owned();
    let [first, second] = &run.finish().await.questions[..] else { panic!("not two questions") };
    let answer = |question: &Question, answer| {
        host.resume(&team, &id, ResumeOptions::new().answer(&question.id, answer))
    };

    let error = answer(first, Answer::Text("yes".into())).await.expect_err("text is no approval");
    assert_has(error.to_string(), "approve or deny");

    let outcome = answer(second, Answer::Approve).await?.finish().await;
    assert_eq!(outcome.stop.kind, StopKind::Waiting);
    assert_eq!(outcome.questions, slice::from_ref(first));
    assert!(matches!(answer(second, Answer::Approve).await, Err(ResumeError::NoSuchQuestion(_))));

    let run = CapturedRun::of(answer(first, Answer::Deny("Too dear.".into())).await?).await;
    assert_eq!(run.results(), ["Not run: a person denied this call. Too dear."]);
    assert_eq!(run.stop(), "turns");
    assert_eq!(preparations.load(Ordering::Relaxed), 1);
    assert_eq!(payments.load(Ordering::Relaxed), 1);
    Ok(())
}

#[tokio::test]
async fn a_waiting_run_that_is_cancelled_takes_no_answer_until_it_is_resumed() -> anyhow::Result<()>
{
    let host = TestHost::new();
    let team = team([Member::new("me").with_agent(Human)]).max_turns(1).build()?;
    let waiting = host.run(&team, "Begin.").await;
    let id = waiting.id();
    let question = waiting.texts("question", "id")[0];
    let answer = || ResumeOptions::new().answer(question, Answer::Text("Hi.".into()));
    let cancel = async || RunLease::cancel(&host.services, host.history(id).await).await;

    assert_eq!(cancel().await?, StopKind::Cancelled);
    assert!(matches!(host.resume(&team, id, answer()).await, Err(ResumeError::Cancelled)));

    let asked_again = host.resume(&team, id, ResumeOptions::new()).await?.finish().await;
    assert_eq!(asked_again.stop.kind, StopKind::Waiting);
    let answered = host.resume(&team, id, answer()).await?.finish().await;
    assert_eq!(answered.answer, Some("Hi.".into()));
    assert_eq!(cancel().await?, StopKind::Turns);
    Ok(())
}
