//! Who speaks, and what each speaker's model is shown.

use folkmoot_host::{
    Choice, Member, ModelReply, ModelSelector, Scripted, Selection, Selector, TurnError,
    async_trait,
};
use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed},
};
use serde_json::{Value, json};

use crate::support::*;

/// A model selector with these scripted answers.
fn model_selector(answers: &[&str]) -> ModelSelector {
    ModelSelector::new(answers.iter().copied().fold(Scripted::new(), Scripted::selects))
}

fn three_members() -> [Member; 3] {
    ["ann", "bob", "cy"].map(talker)
}

/// A selector that makes these choices, one for each turn.
struct ScriptedSelector(Vec<Choice>);

#[async_trait]
impl Selector for ScriptedSelector {
    fn name(&self) -> &str {
        "listed"
    }

    async fn select(&self, selection: &mut Selection) -> Result<Choice, TurnError> {
        let turn = selection.context().transcript().last().map_or(0, |message| message.turn());
        Ok(self.0.get(turn as usize).cloned().unwrap_or(Choice::Defer))
    }
}

fn names(names: &[&str]) -> Vec<String> {
    names.iter().map(ToString::to_string).collect()
}

#[tokio::test]
async fn peers_are_labelled_in_the_text_and_never_in_a_name_field() {
    let captured =
        run_team(team([talker("用户 甲").with_instructions("Help."), talker("bob")]).max_turns(3))
            .await;
    assert_eq!(captured.speakers(), ["用户 甲", "bob", "用户 甲"]);
    assert_eq!(lines(&captured.requests[1]), ["user: Begin.\n\n用户 甲: 用户 甲 1"]);
    assert_eq!(
        lines(&captured.requests[2]),
        ["system: Help.", "user: Begin.", "assistant: 用户 甲 1", "user: bob: bob 1"]
    );
    assert!(!captured.requests[2].to_string().contains("\"name\""));
}

#[tokio::test]
async fn a_turn_with_nothing_new_gets_a_continuation_and_no_message_is_empty() {
    let captured = run_team(
        team([saying("ann", &["", "two", "three"]), saying("bob", &[" ", "x"])]).max_turns(5),
    )
    .await;
    let expected = [
        "user: Begin.",
        "assistant: (no reply)",
        "user: Continue.",
        "assistant: two",
        "user: bob: x",
    ];
    assert_eq!(lines(&captured.requests[2]), expected[..3]);
    assert_eq!(lines(&captured.requests[4]), expected);
}

#[tokio::test]
async fn the_selectors_model_is_corrected_and_asked_again() {
    let captured = run_team(
        team(three_members())
            .model_selector(model_selector(&["bob or cy", "nobody", " **Cy**.\n"]))
            .max_turns(1),
    )
    .await;
    assert_eq!(captured.speakers(), ["cy"]);
    assert_eq!(captured.all("speaker_selected")[0]["fallback"], false);
    assert_has(
        lines(&captured.requests[1]).join("\n"),
        "assistant: bob or cy\nuser: That names more than one member.",
    );
}

#[tokio::test]
async fn the_fallback_is_an_eligible_speaker_and_says_so() {
    let captured =
        run_team(team(three_members()).model_selector(model_selector(&["ann"; 4])).max_turns(2))
            .await;
    assert_eq!(captured.speakers(), ["ann", "bob"]);
    assert_eq!(captured.all("speaker_selected")[1]["fallback"], true);
    assert_has(captured.log(), "no one candidate in 3 attempts");
}

#[tokio::test]
async fn a_lone_candidate_costs_no_model_call() {
    let captured = run_team(
        team(["ann", "bob"].map(talker)).model_selector(model_selector(&["bob"])).max_turns(3),
    )
    .await;
    assert_eq!((captured.speakers(), captured.stop()), (vec!["bob", "ann", "bob"], "turns"));
}

#[tokio::test]
async fn a_custom_prompt_is_filled_in_once() {
    let selector = model_selector(&["bob"]).prompt("{roles}\n{history}\nPick from {participants}.");
    let members = [talker("ann").with_description("Likes {participants}."), talker("bob")];
    let captured =
        run_task(team(members).model_selector(selector).max_turns(1), "Say {roles}.").await;
    assert_eq!(
        lines(&captured.requests[0]),
        ["user: - ann: Likes {participants}.\n- bob\n\nSay {roles}.\n\nPick from ann, bob."]
    );
}

#[tokio::test]
async fn a_selector_may_name_narrow_defer_or_end() {
    let choices = vec![
        Choice::speaker("cy"),
        Choice::Narrow(names(&["bob", "cy"])),
        Choice::Defer,
        Choice::End,
    ];
    let captured = run_team(
        team(three_members())
            .selector(ScriptedSelector(choices))
            .model_selector(model_selector(&["ann"])),
    )
    .await;
    assert_eq!((captured.speakers(), captured.stop()), (vec!["cy", "bob", "ann"], "complete"));
    assert_eq!(captured.texts("speaker_selected", "by"), ["listed", "listed", "model"]);
}

#[tokio::test]
async fn speakers_of_one_turn_do_not_see_each_other_and_join_in_the_teams_order() {
    let captured = run_team(
        team(three_members())
            .selector(ScriptedSelector(vec![Choice::Speak(names(&["cy", "ann"]))]))
            .max_turns(1),
    )
    .await;
    assert_eq!(captured.speakers(), ["ann", "cy"]);
    assert_eq!(captured.requests.iter().map(lines).collect::<Vec<_>>(), [["user: Begin."]; 2]);
}

#[tokio::test]
async fn a_selector_that_breaks_the_rules_is_overruled_with_the_reason() {
    let choices = vec![Choice::speaker("Bobb"), Choice::speaker("ann"), Choice::Narrow(vec![])];
    let captured =
        run_team(team(three_members()).selector(ScriptedSelector(choices)).max_turns(3)).await;
    assert_eq!(captured.speakers(), ["ann", "bob", "cy"]);
    for reason in ["did you mean `bob`?", "`allow_repeat`", "it named nobody"] {
        assert_has(captured.log(), reason);
    }
}

#[tokio::test]
async fn a_cap_on_turns_in_a_row_makes_someone_else_speak() {
    let members = [talker("ann").max_consecutive_turns(2), talker("bob")];
    let captured = run_team(
        team(members).allow_repeat(true).model_selector(model_selector(&["ann"; 3])).max_turns(4),
    )
    .await;
    assert_eq!(captured.speakers(), ["ann", "ann", "bob", "ann"]);

    let alone = run_team(team([talker("ann").max_consecutive_turns(2)])).await;
    assert_eq!((alone.said().len(), alone.stop()), (2, "complete"));
}

#[tokio::test]
async fn a_chat_that_completes_on_its_last_turn_is_complete() {
    let captured = run_team(
        team(three_members())
            .selector(ScriptedSelector(vec![Choice::Defer, Choice::End]))
            .max_turns(1),
    )
    .await;
    assert_eq!(captured.stop(), "complete");
}

/// One turn of a generated chat.
#[derive(Clone, Copy, Debug)]
struct GeneratedTurn {
    speaker: &'static str,
    tool_rounds: u8,
    is_blank: bool,
}

fn generated_turn() -> impl Strategy<Value = GeneratedTurn> {
    (prop::sample::select(vec!["ann", "bob"]), 0..3_u8, any::<bool>()).prop_map(
        |(speaker, tool_rounds, is_blank)| GeneratedTurn { speaker, tool_rounds, is_blank },
    )
}

/// A member whose scripted replies play its part in these turns.
fn generated_member(name: &str, turns: &[GeneratedTurn]) -> Member {
    let mut replies = Vec::new();
    for (index, turn) in turns.iter().enumerate().filter(|(_, turn)| turn.speaker == name) {
        for divisor in 0..turn.tool_rounds {
            replies.push(call("divide", json!({ "a": 1, "b": divisor })).call("missing", 1.into()));
        }
        let text = if turn.is_blank { String::new() } else { index.to_string() };
        replies.push(ModelReply::new(text));
    }
    scripted(name, replies).with_tool(divide())
}

/// Checks that roles alternate, that every tool call is answered in order, and that no message is
/// empty.
fn check_request_shape(request: &Value) -> Result<(), TestCaseError> {
    let mut previous = "assistant";
    let mut unanswered = Vec::new();
    for message in request["messages"].as_array().expect("a list of messages") {
        let role = message["role"].as_str().unwrap_or_default();
        if role == "tool" {
            prop_assert_eq!(&unanswered.remove(0), &&message["tool_call_id"]);
        } else {
            prop_assert!(unanswered.is_empty() && role != previous, "{request}");
            if let Some(calls) = message["tool_calls"].as_array() {
                unanswered.extend(calls.iter().map(|call| &call["id"]));
            }
        }
        prop_assert!(message["content"] != "" || !unanswered.is_empty(), "{request}");
        previous = role;
    }
    prop_assert!(unanswered.is_empty() && previous != "assistant", "{request}");
    Ok(())
}

proptest! {
    #![proptest_config(Config {
        cases: 48,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    /// This must hold whoever speaks, and however many tools they call.
    #[test]
    fn every_request_has_a_shape_that_providers_accept(
        turns in prop::collection::vec(generated_turn(), 1..10),
    ) {
        let members = ["ann", "bob"].map(|name| generated_member(name, &turns));
        let choices = turns.iter().map(|turn| Choice::speaker(turn.speaker)).collect();
        let team = team(members)
            .allow_repeat(true)
            .selector(ScriptedSelector(choices))
            .max_turns(turns.len() as u32);
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let captured = runtime.block_on(run_team(team));
        prop_assert_ne!(captured.stop(), "error");
        for request in &captured.requests {
            check_request_shape(request)?;
        }
    }
}
