//! Which fragments of text are marked as the run's answer.

use std::time::Duration;

use folkmoot_core::{
    team::{Member, Pattern, Planner, StopCondition, TeamBuilder},
    types::{AfterTools, ModelReply},
};
use serde_json::json;

use crate::support::*;

async fn marked(team: TeamBuilder) -> String {
    let run = run_team(team).await;
    let answers = run.all("text_delta").into_iter().filter(|delta| delta["is_answer"] == true);
    answers.filter_map(|delta| delta["text"].as_str()).collect()
}

fn two() -> TeamBuilder {
    team([talker("ann"), talker("bob")])
}

#[tokio::test]
async fn the_reply_of_a_turn_that_is_sure_to_be_the_last_is_marked() {
    let lead = Scripted::saying(&["F", "P", &review(&Progress::Finished, "", ""), "Done."]);
    for (team, expected) in [
        (two().max_turns(3), "ann 2"),
        (two().stop(StopCondition::messages(3)), "bob 1"),
        (two().pattern(Pattern::Sequence), "bob 1"),
        (two().pattern(Pattern::Merge("ann".into())), "ann 1"),
        (two().pattern(Pattern::Planner(Planner::new(lead))), "Done."),
        (two().pattern(Pattern::Parallel), ""),
        (two().stop(StopCondition::text("bob")), ""),
        (two().max_turns(1).stop(StopCondition::timeout(Duration::from_secs(600))), ""),
    ] {
        assert_eq!(marked(team).await, expected);
    }
}

#[tokio::test]
async fn a_reply_that_may_not_become_the_answer_is_not_marked() -> anyhow::Result<()> {
    let caller = || {
        let remark = ModelReply::new("Let me see.").call("divide", pair(6, 2));
        scripted("ann", [remark, ModelReply::new("Three.")]).with_tool(divide())
    };
    let inner = team([talker("x")]).max_turns(1).build()?;
    for (member, expected) in [
        (caller(), ""),
        (caller().after_tools(AfterTools::Reflect), "Three."),
        (saying("ann", &["no", "[]"]).with_output_schema(json!({ "type": "array" })), ""),
        (Member::new("pair").with_team(inner), ""),
        (saying("ann", &["**DONE**\nDONE"]), ""),
        (saying("ann", &["It is 42.\nDONE"]), "It is 42.\nDONE"),
    ] {
        let team = team([member]).max_turns(1).stop(StopCondition::text("DONE"));
        assert_eq!(marked(team).await, expected);
    }
    Ok(())
}
