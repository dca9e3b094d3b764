use std::sync::Arc;

use proptest::{collection::vec, option, prelude::*, test_runner::RngSeed};
use serde_json::json;

use super::*;
use crate::{
    model::{ModelMessage, SpeakerFilter},
    types::{Ending, Message, ModelReply, Requester, ToolOutput, ToolRound},
};

const NAMES: [&str; 3] = ["ann", "bob", "cy"];

/// Each call's id is also the start of its result.
fn round(id: &str, sizes: &[usize]) -> ToolRound {
    let mut reply = ModelReply::default();
    let mut outputs = Vec::new();
    for (index, size) in sizes.iter().enumerate() {
        reply = reply.call("look", json!({}));
        reply.calls[index].id = format!("{id}.{index}");
        outputs.push(ToolOutput::ok(format!("{id}.{index}:{}", "x".repeat(*size))));
    }
    ToolRound { reply, outputs }
}

prop_compose! {
    fn any_view()(
        first in 0..4_usize, last in option::of(1..8_usize), tokens in option::of(1..3000_u64),
        from in option::of(option::of(1..3_usize)), as_autogen in any::<bool>(),
    ) -> View {
        let from = from.map(|last| vec![SpeakerFilter { last, ..SpeakerFilter::all("bob") }]);
        View { first, last, tokens, summarizer: None, from, as_autogen }
    }
}

prop_compose! {
    fn any_request()(
        messages in vec((0..3_usize, vec(vec(0..3000_usize, 1..4), 0..3), any::<bool>()), 0..12),
        under_way in vec(vec(0..3000_usize, 1..3), 0..3),
    ) -> ModelRequest {
        let mut transcript = Transcript::default();
        transcript.push_task("the task".into());
        for (turn, (speaker, rounds, is_text)) in messages.into_iter().enumerate() {
            let rounds = rounds.iter().enumerate().map(|(index, sizes)| round(&format!("{turn}.{index}"), sizes));
            let message = Message::new(NAMES[speaker].into(), Arc::default(), turn as u32 + 1, format!("message {turn}").into());
            transcript.push(message.with_rounds(rounds.collect(), if is_text { Ending::Text } else { Ending::Results }));
        }
        let mut request = ModelRequest::new().with_instructions("the instructions").with_transcript(&transcript);
        request.perspective.requester = Requester::Member("ann".into());
        let rounds = under_way.iter().enumerate().map(|(index, sizes)| round(&format!("now.{index}"), sizes));
        rounds.fold(request, ModelRequest::with_round)
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_call_and_its_results_are_kept_or_dropped_together(
        request in any_request(), view in any_view(), token_limit in option::of(0..3000_u64),
    ) {
        let narrowed = ContextWindow { request: request.clone(), view: &view, summary: None, token_limit }.narrowed();
        let mut awaited = Vec::new();
        for message in narrowed.messages() {
            match message {
                ModelMessage::Tool { call, text, .. } => {
                    prop_assert_eq!(awaited.pop(), Some(&call.id));
                    let start = format!("{}:", call.id);
                    prop_assert!(text.starts_with(&start));
                }
                _ if !awaited.is_empty() => prop_assert!(false, "no result for {awaited:?}"),
                ModelMessage::Assistant { calls, .. } => awaited.extend(calls.iter().rev().map(|call| &call.id)),
                ModelMessage::User { .. } => {}
            }
        }
        prop_assert!(awaited.is_empty());

        let under_way = |request: &ModelRequest| request.messages().filter(|message| message.text().starts_with("now.")).count();
        prop_assert_eq!(under_way(&narrowed), under_way(&request));
        prop_assert_eq!(narrowed.instructions(), Some("the instructions"));
        prop_assert!(view.as_autogen || narrowed.messages().any(|message| message.text() == "the task"));
    }

    #[test]
    fn shrinking_always_makes_a_request_smaller_and_comes_to_an_end(request in any_request(), view in any_view()) {
        let mut window = ContextWindow { request, view: &view, summary: None, token_limit: None };
        let mut sent = window.narrowed();
        let mut attempts = 0;
        while let Some(smaller) = window.shrink(&sent) {
            prop_assert!(smaller.size() < sent.size());
            sent = smaller;
            attempts += 1;
        }
        prop_assert!(attempts < 20, "{attempts} attempts");
    }
}
