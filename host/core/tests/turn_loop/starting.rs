//! The state and the variables that a run is started with.

use folkmoot_core::{
    builtin::{GetState, SetState},
    run::{self, ForkOptions, ResumeOptions, RunOptions},
    team::{Pattern, Planner, Subagent, TeamBuilder},
    types::{AfterTools, Answer},
};
use serde_json::json;

use crate::support::*;

fn greeter() -> TeamBuilder {
    let instructions = r#" Greet {name} in {language}, as {"text": "{other}"}."#;
    team([talker("ann").with_instructions(instructions).with_note("Write {name} as it is.")])
        .variable("name", None)
        .variable("language", Some("English"))
        .max_turns(1)
}

#[tokio::test]
async fn only_declared_names_are_replaced_and_a_value_stays_text() -> anyhow::Result<()> {
    let team = greeter().build()?;
    let host = TestHost::new();
    let run = host.run(&team, RunOptions::new("Go.").variable("name", "{language} ${HOME}")).await;
    assert_eq!(
        run.requests[0].lines[0],
        "system: Greet {language} ${HOME} in English, as {\"text\": \"{other}\"}.\n\n\
         Keep in mind:\n- Write {name} as it is."
    );
    assert_eq!(host.replay(&team, run.id()).await.stop(), "turns");
    Ok(())
}

#[tokio::test]
async fn a_missing_or_unknown_variable_keeps_the_run_from_starting() -> anyhow::Result<()> {
    let team = greeter().build()?;
    let host = TestHost::new();
    for (options, error) in [
        (RunOptions::new("Go."), "no value for the variable `name`"),
        (RunOptions::new("Go.").variable("nam", "Bo"), "no variable `nam`; did you mean `name`?"),
        (RunOptions::new("Go.").variable("name", "").state("big", "x".repeat(2 << 20)), "1 MiB"),
    ] {
        assert_has(host.run(&team, options).await.detail(), error);
    }
    assert!(host.services.store.list(1.into()).await?.is_empty());
    let unused = greeter().variable("nmae", None).build().expect_err("a misspelt name");
    assert_eq!(unused.path().to_string(), "variables.nmae");
    Ok(())
}

#[tokio::test]
async fn a_lead_and_a_subagent_get_the_values_too() -> anyhow::Result<()> {
    let helper = Subagent::new(talker("helper").with_instructions("Help {name}."))?;
    let ann = scripted("ann", [call("helper", json!({ "task": "Help." }))]).with_subagent(helper);
    let lead = Scripted::saying(&["F", "P", &review(&Progress::Made, "ann", "Go.")]);
    let team = team([ann.after_tools(AfterTools::Result)])
        .pattern(Pattern::Planner(Planner::new(lead).with_instructions("Lead {name}.")))
        .variable("name", Some("Bo"));
    let run = run_team(team.max_turns(3)).await;
    assert_has(&run.requests[0].lines[0], "Lead Bo.");
    assert_eq!(run.requests[4].lines[0], "system: Help Bo.");
    Ok(())
}

#[tokio::test]
async fn a_session_and_a_fork_keep_the_values() -> anyhow::Result<()> {
    let team = greeter().build()?;
    let host = TestHost::new();
    let next = || RunOptions::new("Go.").session("s");
    host.run(&team, next().variable("name", "Bo")).await;
    let second = host.run(&team, next().variable("language", "Thai")).await;
    assert_has(&second.requests[0].lines[0], "Greet Bo in Thai");

    let source = host.history(second.id()).await;
    let fork = |team, seed| {
        run::fork(team, &source, ForkOptions::at(1), host.services.clone(), [seed; 32])
    };
    let id = CapturedRun::of(fork(&team, 1).await?).await.id().to_owned();
    let request = run::request_at(&team, host.history(&id).await, "1/@ann/0").await?;
    assert_has(request, "Greet Bo in Thai");

    let needs_more = greeter().variable("other", None).build()?;
    assert_has(CapturedRun::of(fork(&needs_more, 2).await?).await.detail(), "variable `other`");
    Ok(())
}

#[tokio::test]
async fn the_given_state_goes_over_the_teams_and_the_sessions() -> anyhow::Result<()> {
    let set = call("set_state", json!({ "key": "seen", "value": true }));
    let ann = scripted("ann", [set]).with_tool(SetState).with_tool(GetState);
    let ann = ann.after_tools(AfterTools::Result).with_approval("set_state");
    let team = team([ann]).state("a", 1).state("b", 1).state("c", 1).max_turns(1).build()?;
    let host = TestHost::new();
    let state_after = async |options: RunOptions| -> anyhow::Result<_> {
        let waiting = host.run(&team, options.session("s")).await;
        let approve =
            ResumeOptions::new().answer(waiting.texts("question", "id")[0], Answer::Approve);
        host.resume(&team, waiting.id(), approve).await?.finish().await;
        Ok(json!(run::shared_state(&team, &host.history(waiting.id()).await)?))
    };
    let first = RunOptions::new("One.").state("a", 2).state("b", json!(null));
    assert_eq!(state_after(first).await?, json!({ "a": 2, "c": 1, "seen": true }));
    let second = RunOptions::new("Two.").state("c", 3);
    assert_eq!(state_after(second).await?, json!({ "a": 2, "c": 3, "seen": true }));
    Ok(())
}
