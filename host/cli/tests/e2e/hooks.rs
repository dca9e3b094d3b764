//! Hooks, as Rust types and as plugins.

use folkmoot_host::{
    Hook, Member, ModelReply, Moment, PluginOptions, Point, TeamBuilder, Verdict, async_trait,
};
use serde_json::json;

use crate::support::*;

type Decide = fn(&[String]) -> Verdict;

/// A hook that watches one point, and decides from the texts alone.
struct TestHook {
    point: Point,
    decide: Decide,
}

fn hook_at(point: Point, decide: Decide) -> TestHook {
    TestHook { point, decide }
}

#[async_trait]
impl Hook for TestHook {
    fn name(&self) -> &str {
        "guard"
    }

    fn watches(&self, point: Point) -> bool {
        point == self.point
    }

    async fn intercept(&self, moment: &Moment) -> Result<Verdict, folkmoot_host::HookError> {
        Ok((self.decide)(moment.texts()))
    }
}

fn ann() -> Member {
    let first = ModelReply::new("6?").call("divide", json!({ "a": 6, "b": 1 }));
    scripted("ann", [first, ModelReply::new("It is 6.")])
        .with_instructions("Rule 6.")
        .with_tool(divide())
}

fn one_turn() -> TeamBuilder {
    team([ann()]).max_turns(1)
}

/// Changes each 6 to a 7, except that "Rule 6" becomes "Rule 8".
fn rewrite_numbers(texts: &[String]) -> Verdict {
    Verdict::Rewrite(
        texts.iter().map(|text| text.replace('6', "7").replace("Rule 7", "Rule 8")).collect(),
    )
}

#[tokio::test]
async fn each_point_can_be_rewritten() {
    for (point, result, sent, said) in [
        (Point::BeforeModel, "6", ["system: Rule 8.", "assistant: 7?", "tool: 7"], "It is 6."),
        (Point::AfterModel, "7", ["system: Rule 6.", "assistant: 7?", "tool: 7"], "It is 7."),
        (Point::BeforeTool, "7", ["system: Rule 6.", "assistant: 6?", "tool: 7"], "It is 6."),
        (Point::AfterTool, "7", ["system: Rule 6.", "assistant: 6?", "tool: 7"], "It is 6."),
        (Point::AfterTurn, "6", ["system: Rule 6.", "assistant: 6?", "tool: 6"], "It is 7."),
    ] {
        let captured = run_team(one_turn().hook(hook_at(point, rewrite_numbers))).await;
        let request = lines(&captured.requests[1]);
        assert_eq!(
            (captured.results(), [&*request[0], &request[2], &request[3]], captured.said()),
            (vec![result], sent, vec![said]),
            "{point:?}"
        );
        assert_eq!(
            captured.all("text_delta").is_empty(),
            matches!(point, Point::AfterModel | Point::AfterTurn)
        );
    }
}

#[tokio::test]
async fn each_point_can_be_answered_blocked_or_ended() {
    for (point, requests, is_tool) in [
        (Point::BeforeTurn, 0, false),
        (Point::BeforeModel, 0, false),
        (Point::AfterModel, 1, false),
        (Point::BeforeTool, 1, true),
        (Point::AfterTool, 1, true),
        (Point::AfterTurn, 2, false),
    ] {
        let outcome = |captured: &CapturedRun| {
            if is_tool { captured.results().concat() } else { captured.said().concat() }
        };
        assert_eq!(
            outcome(
                &run_team(one_turn().hook(hook_at(point, |_| Verdict::Answer("mine".into()))))
                    .await
            ),
            "mine"
        );

        let blocked =
            run_team(one_turn().hook(hook_at(point, |_| Verdict::Block("no".into())))).await;
        assert_has(outcome(&blocked), "blocked by the hook `guard`: no");
        assert_eq!(blocked.stop(), "turns");

        let ended = run_team(one_turn().hook(hook_at(point, |_| Verdict::End("no".into())))).await;
        assert_eq!(
            (ended.stop(), ended.detail(), ended.requests.len()),
            ("hook", "the hook `guard` ended the run: no", requests),
            "{point:?}"
        );
    }
}

#[tokio::test]
async fn hooks_run_in_order_and_what_they_write_is_checked() {
    let repeat = |texts: &[String]| Verdict::Answer(texts.concat().into());
    let hooks = [
        hook_at(Point::BeforeTool, |_| Verdict::Proceed),
        hook_at(Point::BeforeTool, rewrite_numbers),
        hook_at(Point::BeforeTool, repeat),
    ];
    let captured = run_team(hooks.into_iter().fold(one_turn(), TeamBuilder::hook)).await;
    assert_eq!(
        (captured.results(), captured.texts("hook", "action")),
        (vec![r#"{"a":7,"b":1}"#], vec!["rewrite", "answer"])
    );

    for (verdict, reason) in [
        ((|_| Verdict::Rewrite(vec![r#"{"a":999,"b":1}"#.into()])) as Decide, "maximum of 255"),
        (|_| Verdict::Rewrite(vec![]), "it rewrote 1 texts as 0"),
        (|_| panic!("a bug"), "Not run: blocked"),
    ] {
        assert_has(
            run_team(one_turn().hook(hook_at(Point::BeforeTool, verdict))).await.results()[0],
            reason,
        );
    }
}

#[tokio::test]
async fn a_plugin_can_return_each_verdict_and_one_that_traps_blocks() -> anyhow::Result<()> {
    let plugin = host().plugin(probe(), PluginOptions::default().fuel(50_000_000)).await?;
    for (order, result) in [
        ("count", "6"),
        ("rewrite", "8"),
        ("answer", "42"),
        (
            "block",
            r#"Not run: blocked by the hook `probe`: Some("ann") Some("divide") {"a":6,"b":1}"#,
        ),
        ("end", "Not run: blocked by the hook `probe`: enough"),
        ("crash", "Not run: blocked by the hook `probe`: it failed: the plugin crashed"),
        (
            "spin",
            "Not run: blocked by the hook `probe`: it failed: the plugin reached its fuel limit",
        ),
    ] {
        let captured = run_task(one_turn().hook(plugin.hook().expect("a hook")), order).await;
        assert!(captured.results()[0].starts_with(result), "{order}: {:?}", captured.results());
        assert_has(captured.log(), "divide");
    }
    Ok(())
}
