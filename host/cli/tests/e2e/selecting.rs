//! Who speaks, and what each speaker's model is shown.

use folkmoot_host::{
    Choice, Member, ModelSelector, Scripted, Selection, Selector, TurnError, async_trait,
};
use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed},
};

use crate::support::*;

fn answering(answers: &[&str]) -> ModelSelector {
    ModelSelector::new(answers.iter().copied().fold(Scripted::new(), Scripted::selects))
}

fn three() -> [Member; 3] {
    ["ann", "bob", "cy"].map(talker)
}

/// Gives these choices in turn.
struct Listed(Vec<Choice>);

#[async_trait]
impl Selector for Listed {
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
    let story =
        play(team([talker("用户 甲").with_instructions("Help."), talker("bob")]).max_turns(3))
            .await;
    assert_eq!(story.speakers(), ["用户 甲", "bob", "用户 甲"]);
    assert_eq!(lines(&story.requests[1]), ["user: Begin.\n\n用户 甲: 用户 甲 1"]);
    assert_eq!(
        lines(&story.requests[2]),
        ["system: Help.", "user: Begin.", "assistant: 用户 甲 1", "user: bob: bob 1"]
    );
    assert!(!story.requests[2].to_string().contains("\"name\""));
}

#[tokio::test]
async fn a_turn_with_nothing_new_gets_a_continuation_and_no_message_is_empty() {
    let story =
        play(team([saying("ann", &["", "two", "three"]), saying("bob", &[" ", "x"])]).max_turns(5))
            .await;
    let expected = [
        "user: Begin.",
        "assistant: (no reply)",
        "user: Continue.",
        "assistant: two",
        "user: bob: x",
    ];
    assert_eq!(lines(&story.requests[2]), expected[..3]);
    assert_eq!(lines(&story.requests[4]), expected);
}

#[tokio::test]
async fn the_selectors_model_is_corrected_and_asked_again() {
    let story = play(
        team(three())
            .model_selector(answering(&["bob or cy", "nobody", " **Cy**.\n"]))
            .max_turns(1),
    )
    .await;
    assert_eq!(story.speakers(), ["cy"]);
    assert_eq!(story.all("speaker_selected")[0]["fallback"], false);
    assert_has(
        lines(&story.requests[1]).join("\n"),
        "assistant: bob or cy\nuser: That names more than one member.",
    );
}

#[tokio::test]
async fn the_fallback_is_an_eligible_speaker_and_says_so() {
    let story = play(team(three()).model_selector(answering(&["ann"; 4])).max_turns(2)).await;
    assert_eq!(story.speakers(), ["ann", "bob"]);
    assert_eq!(story.all("speaker_selected")[1]["fallback"], true);
    assert_has(story.log(), "no one candidate in 3 attempts");
}

#[tokio::test]
async fn a_lone_candidate_costs_no_model_call() {
    let story =
        play(team(["ann", "bob"].map(talker)).model_selector(answering(&["bob"])).max_turns(3))
            .await;
    assert_eq!((story.speakers(), story.stop()), (vec!["bob", "ann", "bob"], "turns"));
}

#[tokio::test]
async fn a_prompt_of_ones_own_is_filled_in_once() {
    let selector = answering(&["bob"]).prompt("{roles}\n{history}\nPick from {participants}.");
    let members = [talker("ann").with_description("Likes {participants}."), talker("bob")];
    let story =
        play_task(team(members).model_selector(selector).max_turns(1), "Say {roles}.").await;
    assert_eq!(
        lines(&story.requests[0]),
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
    let story =
        play(team(three()).selector(Listed(choices)).model_selector(answering(&["ann"]))).await;
    assert_eq!((story.speakers(), story.stop()), (vec!["cy", "bob", "ann"], "complete"));
    assert_eq!(story.texts("speaker_selected", "by"), ["listed", "round-robin", "model"]);
}

#[tokio::test]
async fn speakers_of_one_turn_do_not_hear_each_other_and_join_in_the_teams_order() {
    let story = play(
        team(three()).selector(Listed(vec![Choice::Speak(names(&["cy", "ann"]))])).max_turns(1),
    )
    .await;
    assert_eq!(story.speakers(), ["ann", "cy"]);
    assert_eq!(story.requests.iter().map(lines).collect::<Vec<_>>(), [["user: Begin."]; 2]);
}

#[tokio::test]
async fn a_selector_that_breaks_the_rules_is_overruled_with_the_reason() {
    let choices = vec![Choice::speaker("Bobb"), Choice::speaker("ann"), Choice::Narrow(vec![])];
    let story = play(team(three()).selector(Listed(choices)).max_turns(3)).await;
    assert_eq!(story.speakers(), ["ann", "bob", "cy"]);
    for reason in ["did you mean `bob`?", "`allow_repeat`", "it named nobody"] {
        assert_has(story.log(), reason);
    }
}

#[tokio::test]
async fn a_cap_on_turns_in_a_row_makes_someone_else_speak() {
    let members = [talker("ann").max_consecutive_turns(2), talker("bob")];
    let story =
        play(team(members).allow_repeat(true).model_selector(answering(&["ann"; 3])).max_turns(4))
            .await;
    assert_eq!(story.speakers(), ["ann", "ann", "bob", "ann"]);

    let alone = play(team([talker("ann").max_consecutive_turns(2)])).await;
    assert_eq!((alone.said().len(), alone.stop()), (2, "complete"));
}

#[tokio::test]
async fn a_chat_that_completes_on_its_last_turn_is_complete() {
    let story =
        play(team(three()).selector(Listed(vec![Choice::Defer, Choice::End])).max_turns(1)).await;
    assert_eq!(story.stop(), "complete");
}

proptest! {
    #![proptest_config(Config { cases: 48, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    /// Whoever speaks, and however many tools they call.
    #[test]
    fn every_request_has_a_shape_that_providers_accept(turns in prop::collection::vec((0..2_usize, 0..3_u8, any::<bool>()), 1..10)) {
        let members = ["ann", "bob"];
        let member = |name| {
            let own = turns.iter().enumerate().filter(|(_, (who, ..))| members[*who] == name);
            let replies = own.flat_map(|(turn, &(_, rounds, blank))| {
                let calls = (0..rounds).map(|b| call("divide", serde_json::json!({ "a": 1, "b": b })).call("missing", 1.into()));
                calls.chain([folkmoot_host::ModelReply::new(if blank { String::new() } else { turn.to_string() })])
            });
            scripted(name, replies).with_tool(divide())
        };
        let order = Listed(turns.iter().map(|(who, ..)| Choice::speaker(members[*who])).collect());
        let team = team(members.map(member)).allow_repeat(true).selector(order).max_turns(turns.len() as u32);
        let story = tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(play(team));
        prop_assert_ne!(story.stop(), "error");

        for request in &story.requests {
            let (mut previous, mut unanswered) = ("assistant", Vec::new());
            for message in request["messages"].as_array().into_iter().flatten() {
                let role = message["role"].as_str().unwrap_or_default();
                if role == "tool" {
                    prop_assert_eq!(&unanswered.remove(0), &&message["tool_call_id"]);
                } else {
                    prop_assert!(unanswered.is_empty() && role != previous, "{request}");
                    unanswered.extend(message["tool_calls"].as_array().into_iter().flatten().map(|call| &call["id"]));
                }
                prop_assert!(message["content"] != "" || !unanswered.is_empty(), "{request}");
                previous = role;
            }
            prop_assert!(unanswered.is_empty() && previous != "assistant", "{request}");
        }
    }
}
