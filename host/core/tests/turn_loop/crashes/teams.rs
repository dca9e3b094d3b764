//! The teams that the crash tests run. A feature that writes to the journal needs a team here.

use std::{num::NonZeroUsize, time::Duration};

use folkmoot_core::{
    builtin::{Human, ModelSelector, RandomSelector},
    model::View,
    role::{Agent, Tool, ToolContext, Turn, TurnError},
    team::{Edge, Graph, Handoff, Member, Pattern, Planner, StopCondition, Subagent, TeamBuilder},
    types::{AfterTools, Content, ModelReply, QuestionKind, TeamError, ToolOutput, ToolSpec},
};
use serde_json::{Value, json};

use super::{
    async_trait,
    harness::{CrashTest, effect_calls},
};
use crate::support::*;

/// Returns each team with the name under which a failure is reported.
pub(super) fn every_kind(test: &CrashTest) -> Result<Vec<(&'static str, TeamBuilder)>, TeamError> {
    // Each turn of these members calls the tool `effect` twice, and then gives the `last` reply.
    let ending_with = |name: &str, last: &dyn Fn(u32) -> ModelReply| {
        scripted(name, (1..9).flat_map(|n| [effect_calls(n), last(n)])).with_tool(test.tool())
    };
    let member = |name: &str| ending_with(name, &|n| ModelReply::new(format!("{name} {n}")));
    let members = |names: &str| team(names.split(' ').map(member));
    let handing_to = |name, receiver: &str| {
        ending_with(name, &|_| call(&format!("transfer_to_{receiver}"), json!({})))
            .with_handoff(Handoff::to(receiver))
    };

    let both = StopCondition::all([StopCondition::text("a 1"), StopCondition::messages(4)]);
    let model_selector = ModelSelector::new(Scripted::saying(&["?", "c", "a"]));
    let swarm = team([handing_to("a", "b"), handing_to("b", "user")]).pattern(Pattern::Swarm);
    let graph = Graph::new()
        .edge(Edge::new(["a"], ["b", "c"]))
        .edge(Edge::new(["b", "c"], ["d"]))
        .edge(Edge::new(["d"], ["b", "c"]).unless("d 2"));
    let inner = members("x y").max_turns(2).build()?;
    let public_team = Member::new("pair").with_team(inner.clone());
    let reporting_team = talker("pair").with_team(inner).with_report("Sum up.");
    let boss = ending_with("boss", &|n| call("helper", json!({ "task": format!("task {n}") })))
        .after_tools(AfterTools::Result)
        .max_tool_rounds(2)
        .with_subagent(Subagent::new(member("helper"))?);
    let worker = Subagent::new(Member::new("worker").with_agent(Worker).with_tool(test.tool()))?;
    let two = NonZeroUsize::MIN.saturating_add(1);
    let fanning_out = scripted("boss", [call("worker", json!({ "tasks": ["a", "b", "c"] }))])
        .after_tools(AfterTools::Result)
        .with_subagent(worker.fanning_out(two));
    let search = call("search_tools", json!({ "query": "effect" }));
    let searching = scripted("a", [search, effect_calls(1), ModelReply::new("done")])
        .with_tool(test.tool())
        .with_tool_search();
    let needs_approval = member("a").with_approval("effect");
    let people = team([needs_approval.clone(), Member::new("me").with_agent(Human), member("b")]);
    let asking = scripted("a", [call("sign_in", json!({})), ModelReply::new("done")])
        .with_tool(SignIn(ToolSpec::new("sign_in", "", json!({ "type": "object" }))));
    let summarizing = talker("a").with_view(View::new().last(1).summary());
    let structured =
        saying("picky", &["no", "[]", "no", "[1]"]).with_output_schema(json!({ "type": "array" }));
    let lead = Scripted::saying(&[
        "facts 1",
        "plan 1",
        "not a review",
        &review(&Progress::Made, "a", "step 1"),
        &review(&Progress::Stalled, "b", "step 2"),
        &review(&Progress::Stalled, "b", ""),
        "facts 2",
        "plan 2",
        &review(&Progress::Made, "a", "step 3"),
        &review(&Progress::Finished, "a", ""),
        "the answer",
    ]);
    let planner = Pattern::Planner(Planner::new(lead).max_stalls(2).with_approval());

    Ok(vec![
        ("round robin", members("a b").stop(both)),
        ("model selector", members("a b c").model_selector(model_selector).max_turns(2)),
        ("random selector", members("a b c").selector(RandomSelector::new()).max_turns(3)),
        ("swarm", swarm.max_turns(4)),
        ("graph", members("a b c d").pattern(Pattern::Graph(graph))),
        ("sequence", members("a b").pattern(Pattern::Sequence)),
        ("parallel", members("a b c").pattern(Pattern::Merge("c".into()))),
        ("planner", members("a b").pattern(planner)),
        ("inner team", team([public_team, member("b")]).max_turns(3)),
        ("report", team([reporting_team]).max_turns(2)),
        ("subagent", team([boss]).max_turns(2)),
        ("fan-out", team([fanning_out]).max_turns(1)),
        ("tool search", team([searching]).max_turns(1)),
        ("long result", team([member("a").max_tool_output(1)]).max_turns(2)),
        ("people", people.selector(Human).max_turns(3)),
        ("approval", team([needs_approval]).max_turns(2)),
        ("a tool's question", team([asking, member("b")]).max_turns(2)),
        ("summary and schema", team([summarizing, structured, member("b")]).max_turns(5)),
    ])
}

/// Passes its task to the tool `effect`. A scripted model cannot serve several chats at once.
struct Worker;

#[async_trait]
impl Agent for Worker {
    async fn take_turn(&self, turn: &mut Turn) -> Result<Content, TurnError> {
        let task = turn.context().transcript().task().to_string();
        Ok(turn.call_tool("effect", json!({ "n": task })).await?.content)
    }
}

/// A tool that asks the person before it does anything.
struct SignIn(ToolSpec);

#[async_trait]
impl Tool for SignIn {
    fn spec(&self) -> &ToolSpec {
        &self.0
    }

    fn is_repeatable(&self) -> bool {
        true
    }

    async fn call(&self, _: Value, context: &ToolContext) -> ToolOutput {
        let question = QuestionKind::sign_in("notes", "#connect");
        ToolOutput::ok(format!(
            "{:?}",
            context.ask_or_pause(question, Duration::from_secs(60)).await
        ))
    }
}
