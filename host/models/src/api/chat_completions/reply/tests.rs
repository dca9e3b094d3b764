use serde_json::json;

use super::*;
use crate::{
    reply::MAX_CALLS,
    transport::{Framing, testing::parse_stream},
};

fn parse(stream: &str) -> Result<ModelReply, Kind> {
    parse_stream::<Parser>(Framing::ServerSentEvents, stream)
}

fn sse(frames: &[Value]) -> String {
    frames.iter().map(|frame| format!("data: {frame}\n\n")).collect()
}

fn delta(delta: Value) -> Value {
    json!({ "choices": [{ "index": 0, "delta": delta }] })
}

fn call(part: Value) -> Value {
    delta(json!({ "tool_calls": [part] }))
}

fn stop(reason: &str) -> Value {
    json!({ "choices": [{ "index": 0, "delta": {}, "finish_reason": reason }], "usage": null })
}

fn calls_of(frames: &[Value]) -> Value {
    let reply = parse(&(sse(frames) + &sse(&[stop("stop")]))).expect("a whole reply");
    reply.calls.iter().map(|call| json!([call.name, call.arguments])).collect()
}

#[test]
fn text_survives_crlf_comments_and_data_on_two_lines() {
    let stream = ": keep-alive\r\n\r\ndata: {\"choices\":[{\"delta\":\r\ndata: {\"content\":\"你好\"}}]}\r\n\r\ndata: [DONE]\r\n\r\n";
    assert_eq!(parse(stream), Ok(ModelReply::new("你好")));
}

#[test]
fn usage_is_read_after_the_finish_and_is_never_zero() {
    let with = |usage| {
        parse(&sse(&[stop("stop"), json!({ "choices": [], "usage": usage })]))
            .map(|reply| reply.usage)
    };
    assert_eq!(
        with(json!({ "prompt_tokens": 9, "completion_tokens": 4 })),
        Ok(Some(Usage::new(9, 4)))
    );
    assert_eq!(with(json!({ "total_tokens": 20 })), Ok(Some(Usage::new(20, 0))));
    assert_eq!(with(json!({ "prompt_tokens": 0, "completion_tokens": 0 })), Ok(None));
    assert_eq!(with(Value::Null), Ok(None));
}

#[test]
fn azures_filter_frames_are_skipped() {
    let offsets = json!({ "id": "", "choices": [{ "index": 0, "finish_reason": null, "content_filter_offsets": {} }] });
    let opening = json!({ "id": "", "object": "", "choices": [], "prompt_filter_results": [{}], "error": null });
    let frames =
        [opening, delta(json!({ "content": "hi" })), offsets.clone(), stop("stop"), offsets];
    assert_eq!(parse(&sse(&frames)), Ok(ModelReply::new("hi")));
}

#[test]
fn interleaved_calls_are_separated_by_index() {
    let frames = [
        call(
            json!({ "index": 0, "id": "a", "function": { "name": "add", "arguments": "{\"a\":" } }),
        ),
        call(
            json!({ "index": 4_000_000_000_u64, "id": "a", "function": { "name": "now", "arguments": "" } }),
        ),
        call(json!({ "index": 0, "id": "", "function": { "name": "", "arguments": "1}" } })),
    ];
    assert_eq!(calls_of(&frames), json!([["add", { "a": 1 }], ["now", {}]]));
}

#[test]
fn calls_without_an_index_or_with_one_index_are_separated_by_id() {
    for index in [Value::Null, json!(0)] {
        let frames = [
            call(
                json!({ "index": index, "id": "a", "function": { "name": "add", "arguments": { "a": 1 } } }),
            ),
            call(
                json!({ "index": index, "id": "b", "function": { "name": "add", "arguments": "{\"a\":" } }),
            ),
            call(json!({ "function": { "arguments": "2}" } })),
        ];
        assert_eq!(calls_of(&frames), json!([["add", { "a": 1 }], ["add", { "a": 2 }]]));
    }
}

#[test]
fn a_signature_in_a_frame_of_its_own_stays_with_its_call() {
    let extra = json!({ "google": { "thought_signature": "c2ln" } });
    let opening = call(json!({ "id": "a", "function": { "name": "add" } }));
    let reply = parse(&sse(&[opening, call(json!({ "extra_content": extra })), stop("stop")]));
    assert_eq!(reply.map(|reply| reply.calls[0].opaque.clone()), Ok(Some(extra)));
}

#[test]
fn an_unstreamed_reply_keeps_calls_that_have_no_id_apart() {
    let part = json!({ "function": { "name": "now", "arguments": "{\"a\"" } });
    let body =
        json!({ "choices": [{ "message": { "content": null, "tool_calls": [part, part] } }] });
    let expected = ModelReply::default().call("now", json!("{\"a\"")).call("now", json!("{\"a\""));
    assert_eq!(parse(&sse(&[body])), Ok(expected));
}

#[test]
fn a_reply_cut_at_the_output_limit_is_marked() {
    let reply = parse(&sse(&[delta(json!({ "content": "The answer is no" })), stop("length")]));
    assert_eq!(reply.map(|reply| reply.cut_off), Ok(true));
}

#[test]
fn a_stream_that_ends_badly_is_an_error() {
    let text = sse(&[delta(json!({ "content": "The answer is no" }))]);
    for (rest, kind) in [
        (String::new(), Kind::Broken),
        ("data: {\"choices\":[{\"delta\":{},\"finish_reason\":\"stop\"".into(), Kind::Broken),
        ("data: {not json}\n\ndata: [DONE]\n\n".into(), Kind::Broken),
        (sse(&[stop("stop"), stop("error"), stop("stop")]), Kind::Broken),
        (sse(&[stop("abort")]), Kind::Broken),
        (sse(&[stop("MALFORMED_FUNCTION_CALL")]), Kind::Broken),
        (sse(&[stop("content_filter")]), Kind::Filtered),
        (sse(&[delta(json!({ "refusal": "No." })), stop("stop")]), Kind::Refused),
        (sse(&[json!({ "error": "failed" })]), Kind::Unavailable),
        (
            sse(&[json!({ "error": { "code": 402, "message": "pay" }, "choices": [] })]),
            Kind::NoCredit,
        ),
        (sse(&[json!({ "object": "error", "message": "bad", "code": 400 })]), Kind::Rejected),
    ] {
        assert_eq!(parse(&(text.clone() + &rest)), Err(kind), "{rest}");
    }
    assert_eq!(parse("data: [DONE]\n\n"), Err(Kind::Broken));
}

#[test]
fn a_reply_with_too_many_calls_is_refused() {
    let calls: Vec<_> = (0..=MAX_CALLS).map(|index| json!({ "index": index })).collect();
    let fed = Parser::default()
        .feed(delta(json!({ "tool_calls": calls })).to_string().as_bytes())
        .map(drop);
    assert!(fed.is_err_and(|error| error.to_string().contains("more than 128")));
}

#[test]
fn reasoning_is_kept_apart_from_the_answer_and_never_streamed() {
    let mut parser = Parser::default();
    let letters = "\n<think>DONE?</think>\n\n<é> yet".chars();
    let frames = letters.map(|letter| delta(json!({ "content": letter })).to_string());
    let shown: String =
        frames.filter_map(|frame| parser.feed(frame.as_bytes()).ok().map(String::from)).collect();
    assert_eq!(shown, "<é> yet");

    for (message, content, opaque) in [
        (json!({ "content": "<think>a</think> b" }), "b", json!({ "think": "<think>a</think>" })),
        (
            json!({ "content": "b", "reasoning_content": "a", "reasoning": "a" }),
            "b",
            json!({ "reasoning_content": "a" }),
        ),
        (json!({ "content": "<th" }), "<th", Value::Null),
    ] {
        let reply = parse(&sse(&[delta(message), stop("stop")])).expect("a whole reply");
        assert_eq!((reply.content.text(), json!(reply.opaque)), (content, opaque));
    }
}

#[test]
fn an_unstreamed_message_overrides_a_delta_and_an_unknown_stop_reason_is_kept() {
    let choice = json!({ "message": { "content": "all" }, "delta": { "content": "" }, "finish_reason": "eos" });
    let reply = parse(&sse(&[json!({ "object": "chat.completion", "choices": [choice] })]))
        .expect("a whole reply");
    assert_eq!(
        (reply.content.text(), reply.opaque),
        ("all", Some(json!({ "finish_reason": "eos" })))
    );
}

#[test]
fn openrouters_signed_reasoning_is_joined_from_its_fragments() {
    let detail = |detail| delta(json!({ "reasoning_details": [detail] }));
    let encrypted = json!({ "type": "reasoning.encrypted", "index": 0, "data": "x" });
    let frames = [
        detail(json!({ "type": "reasoning.text", "index": 0, "text": "想", "signature": "" })),
        detail(json!({ "type": "reasoning.text", "index": 0, "text": "好", "signature": null })),
        detail(json!({ "type": "reasoning.text", "index": 0, "signature": "c2ln" })),
        detail(encrypted.clone()),
        stop("stop"),
    ];
    let signed =
        json!({ "type": "reasoning.text", "index": 0, "text": "想好", "signature": "c2ln" });
    assert_eq!(
        parse(&sse(&frames)).map(|reply| reply.opaque),
        Ok(Some(json!({ "reasoning_details": [signed, encrypted] })))
    );
}
