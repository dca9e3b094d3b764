//! A lead that plans the work, and gives each step to a member.

use std::sync::Arc;

use async_trait::async_trait;
use folkmoot_core::{
    role::{Hook, HookError, Moment},
    run::{self, ForkOptions, ResumeOptions, RunOptions},
    team::{Member, Pattern, Planner, StopCondition, TeamBuilder},
    types::{Answer, Point, QuestionKind, StopKind, Verdict},
};
use parking_lot::Mutex;

use crate::support::*;

fn lead(replies: &[&str]) -> Planner {
    Planner::new(Scripted::saying(replies))
}

/// A team of ann and bob.
fn led_by(planner: Planner) -> TeamBuilder {
    team([talker("ann").with_description("Counts\n  things."), talker("bob")])
        .pattern(Pattern::Planner(planner))
}

fn step(member: &str, instruction: &str) -> String {
    review(&Progress::Made, member, instruction)
}

fn stall(member: &str, instruction: &str) -> String {
    review(&Progress::Stalled, member, instruction)
}

fn finished() -> String {
    review(&Progress::Finished, "", "")
}

#[tokio::test]
async fn the_lead_plans_gives_out_steps_and_answers() {
    let replies = ["F", "P", &step("bob", "Look."), &step("ann", "Count."), &finished(), "Two."];
    let planner = lead(&replies).with_instructions("Be thrifty.").with_answer_prompt("Well?");
    let run = run_team(led_by(planner)).await;
    assert_eq!(run.speakers(), ["Lead", "Lead", "bob", "Lead", "ann", "Lead"]);
    assert_eq!(run.said(), ["Facts:\nF\n\nPlan:\nP", "Look.", "bob 1", "Count.", "ann 1", "Two."]);
    assert_eq!(run.stop(), "complete");
    assert_has(&run.requests[0].lines[0], "\n\n- ann: Counts things.\n- bob\n\nBe thrifty.");
    assert!(run.requests[2].output_schema.is_some());
    assert_eq!(
        run.requests[3].lines,
        ["user: Begin.", "Lead: Facts:\nF\n\nPlan:\nP", "Lead: Look."]
    );
    assert!(run.requests[7].text().ends_with("ann: ann 1\nuser: Well?"));
}

#[tokio::test]
async fn progress_offsets_a_stall_and_a_new_plan_replaces_the_work_on_the_old_one() {
    let replies = [
        "F1",
        "P1",
        &stall("ann", "One."),
        &step("ann", "Two."),
        &stall("ann", "Three."),
        &stall("ann", "Never sent."),
        "F2",
        "P2",
        &step("ann", "Four."),
        &finished(),
        "Done.",
    ];
    let run = run_team(led_by(lead(&replies).max_stalls(2))).await;
    assert_eq!(run.said()[6..], ["ann 3", "Facts:\nF2\n\nPlan:\nP2", "Four.", "ann 4", "Done."]);
    assert_has(run.requests[9].text(), "ann 3");
    let after = &run.requests[12].lines;
    assert_eq!(*after, ["user: Begin.", "Lead: Facts:\nF2\n\nPlan:\nP2", "Lead: Four."]);
}

#[tokio::test]
async fn repeated_turns_are_left_to_the_lead_which_answers_when_the_steps_run_out() {
    let again = step("parrot", "Again.");
    let planner = lead(&["F", "P", &again, &again, &again, &again, "I could not."]).max_steps(4);
    let run =
        run_team(team([saying("parrot", &["No."; 4])]).pattern(Pattern::Planner(planner))).await;
    assert_eq!(run.said().last(), Some(&"I could not."));
    assert_eq!(run.stop(), "turns");
    assert_has(run.detail(), "the limit of 4 steps was reached");
    assert_has(run.requests[10].text(), "what is unfinished");
}

#[tokio::test]
async fn stop_conditions_and_the_answer_pass_over_plans_and_steps() -> anyhow::Result<()> {
    let replies = [
        "F",
        "Say END.",
        &step("ann", "Say END."),
        &stall("ann", ""),
        "F",
        "P",
        &step("bob", "Go."),
    ];
    let stop = StopCondition::any([StopCondition::text("END"), StopCondition::messages(3)]);
    let run = run_team(led_by(lead(&replies).max_stalls(1)).stop(stop)).await;
    assert_eq!(run.stop(), "messages");
    assert_eq!(run.said().last(), Some(&"bob 1"));

    let cut_short = led_by(lead(&["F", "P", &step("ann", "A."), &step("bob", "B.")])).max_turns(4);
    let outcome = TestHost::new().start(&cut_short.build()?, "Begin.").finish().await;
    assert_eq!(outcome.stop.kind, StopKind::Turns);
    assert_eq!(outcome.answer, Some("ann 1".into()));
    Ok(())
}

#[tokio::test]
async fn a_run_without_a_usable_review_fails_and_can_be_resumed() -> anyhow::Result<()> {
    let planner = lead(&["F", "P", "Hmm.", &step("cy", "Go."), &finished(), "Done."]);
    let team = led_by(planner.max_attempts(2)).build()?;
    let host = TestHost::new();
    let failed = host.run(&team, "Begin.").await;
    assert_eq!(failed.stop(), "error");
    assert_has(failed.detail(), "`next_speaker` must name one of `ann`, `bob`");
    assert_has(failed.requests[3].text(), "it holds no JSON object");
    assert_eq!(host.replay(&team, failed.id()).await.stop(), "error");

    let outcome = host.resume(&team, failed.id(), ResumeOptions::new()).await?.finish().await;
    assert_eq!(outcome.answer, Some("Done.".into()));
    Ok(())
}

#[tokio::test]
async fn a_person_approves_a_plan_has_it_revised_or_ends_the_run() -> anyhow::Result<()> {
    let team = led_by(lead(&["F", "P1", "P2", &finished(), "Done."]).with_approval()).build()?;
    let host = TestHost::new();
    let answer = async |run: &str, question: &str, answer| {
        host.resume(&team, run, ResumeOptions::new().answer(question, answer)).await
    };

    let waiting = host.run(&team, "Begin.").await;
    let id = waiting.id();
    let first = waiting.texts("question", "id")[0];
    let revised = answer(id, first, Answer::Deny("Cheaper.".into())).await?.finish().await;
    let second = &revised.questions[0];
    assert!(
        matches!(&second.kind, QuestionKind::Approval { arguments, .. } if arguments["plan"] == "P2")
    );
    let approved = CapturedRun::of(answer(id, &second.id, Answer::Approve).await?).await;
    assert_eq!(approved.texts("message", "content"), ["Facts:\nF\n\nPlan:\nP2", "Done."]);

    let waiting = host.run(&team, "Begin.").await;
    let question = waiting.texts("question", "id")[0];
    let denied = answer(waiting.id(), question, Answer::Deny("".into())).await?.finish().await;
    assert_eq!(denied.answer, Some("[Stopped because the plan was not approved.]".into()));
    assert_eq!((denied.stop.kind, denied.turns), (StopKind::Stalled, 1));
    assert_eq!(host.replay(&team, waiting.id()).await.detail(), "the plan was not approved");
    Ok(())
}

#[tokio::test]
async fn each_run_of_a_session_gets_a_plan_and_all_its_steps() -> anyhow::Result<()> {
    let team = led_by(lead(&["F", "P", &step("ann", "Go."), "Done."]).max_steps(1)).build()?;
    let host = TestHost::new();
    let first = host.run(&team, RunOptions::new("One.").session("s")).await;
    let second = host.run(&team, RunOptions::new("Two.").session("s")).await;
    assert_eq!(second.said(), first.said());
    assert_has(second.requests[0].text(), "assistant: Done.\nuser: Two.");
    Ok(())
}

#[tokio::test]
async fn a_planner_can_be_inside_a_team_and_have_one_inside() -> anyhow::Result<()> {
    let pair =
        Member::new("pair").with_team(team([talker("x"), talker("y")]).max_turns(2).build()?);
    let go = step("pair", "Go.");
    let round = ["F1", "P1", &go, &stall("pair", ""), "F2", "P2", &go, &finished(), "Done."];
    let planner = lead(&[round, round].concat()).max_stalls(1);
    let office = team([pair]).pattern(Pattern::Planner(planner)).build()?;
    let outer =
        team([Member::new("office").with_team(office), talker("bob")]).max_turns(3).build()?;
    let host = TestHost::new();
    let run = host.run(&outer, "Begin.").await;
    assert_eq!(run.said().iter().filter(|text| **text == "Done.").count(), 2);
    let to_bob = run.requests[13].text();
    assert!(to_bob.ends_with("x: x 2\ny: y 2\nLead: Done."), "{to_bob}");
    assert_lacks(to_bob, "x 1");
    assert_eq!(host.replay(&outer, run.id()).await.said(), run.said());
    Ok(())
}

/// Rewrites the message `Buy.`, and blocks the message `Steal.`.
struct Censor;

#[async_trait]
impl Hook for Censor {
    fn name(&self) -> &str {
        "censor"
    }

    fn watches(&self, point: Point) -> bool {
        point == Point::AfterTurn
    }

    async fn intercept(&self, moment: &Moment) -> Result<Verdict, HookError> {
        Ok(match moment.texts()[0].as_str() {
            "Buy." => Verdict::Rewrite(vec!["Borrow.".into()]),
            "Steal." => Verdict::Block("it is wrong".into()),
            _ => Verdict::Proceed,
        })
    }
}

#[tokio::test]
async fn a_hook_can_rewrite_a_step_and_a_blocked_step_ends_the_chat() {
    let planner = lead(&["F", "P", &step("ann", "Buy."), &step("bob", "Steal.")]);
    let run = run_team(led_by(planner).hook(Censor)).await;
    assert_eq!(run.speakers(), ["Lead", "Lead", "ann", "Lead"]);
    assert!(run.requests[3].text().ends_with("Lead: Borrow."));
    assert_has(run.said()[3], "Lead could not take its turn");
    assert_eq!(run.stop(), "hook");
    assert_eq!(run.detail(), "Lead was blocked by the hook `censor`: it is wrong");
}

#[tokio::test]
async fn a_message_after_the_answer_gets_a_plan_and_steps_of_its_own() -> anyhow::Result<()> {
    let first = ["F1", "P1", &step("ann", "Go."), &finished(), "One."];
    let second = ["F2", "P2", &stall("ann", ""), "F3", "P3", &finished(), "Two."];
    let team = led_by(lead(&[&first[..], &second].concat()).max_steps(2).max_stalls(1)).build()?;
    let host = TestHost::new();
    let source = host.history(host.run(&team, "Begin.").await.id()).await;

    let requests = Arc::new(Mutex::new(Vec::new()));
    let seen = Arc::clone(&requests);
    let options = ForkOptions::at(5).say("And now?");
    let options = options.inspect_requests(move |_, body| seen.lock().push(body.to_owned()));
    let fork = run::fork(&team, &source, options, host.services.clone(), [7; 32]).await?;
    let fork = CapturedRun::of(fork).await;
    assert_eq!((fork.stop(), fork.said().last()), ("complete", Some(&"Two.")));
    // The new plan has replaced the work on the new request, and nothing before that.
    let last = requests.lock().pop().unwrap_or_default();
    assert_has(&last, r#""assistant: One.","user: And now?","assistant: Facts:\nF3"#);
    assert_eq!(host.replay(&team, fork.id()).await.stop(), "complete");
    Ok(())
}

#[tokio::test]
async fn an_inner_planner_that_gives_up_ends_only_its_own_chat() -> anyhow::Result<()> {
    let office = led_by(lead(&["F", "P", &step("ann", "Go."), "Half."]).max_steps(1)).build()?;
    let run =
        run_team(team([Member::new("office").with_team(office), talker("cy")]).max_turns(2)).await;
    assert_eq!(run.said()[3..], ["Half.", "cy 1"]);
    Ok(())
}
