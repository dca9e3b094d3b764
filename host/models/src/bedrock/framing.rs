//! Reads Amazon's binary event stream.

use aws_smithy_eventstream::frame::{DecodedFrame, MessageFrameDecoder};
use aws_smithy_types::event_stream::Message;
use base64::{Engine as _, engine::general_purpose::STANDARD};
use bytes::{Bytes, BytesMut};
use folkmoot_core::types::ModelErrorKind;
use futures_util::{Stream, TryStreamExt as _, stream};
use serde_json::{Value, json};

use crate::{
    assembly::{parse, text},
    transport::Failure,
};

/// Each event as JSON: a model's own if it is wrapped in a `chunk`, and else `{ TYPE: PAYLOAD }`.
pub(crate) fn frames(
    chunks: impl Stream<Item = Result<Bytes, Failure>>,
) -> impl Stream<Item = Result<Vec<u8>, Failure>> {
    let mut decoder = MessageFrameDecoder::new_with_size_limits();
    let mut buffer = BytesMut::new();
    let split = move |chunk: Bytes| {
        buffer.extend_from_slice(&chunk);
        let mut frames = Vec::new();
        while frames.last().is_none_or(Result::is_ok) {
            match decoder.decode_frame(&mut buffer) {
                Ok(DecodedFrame::Complete(message)) => frames.push(data(&message)),
                Ok(DecodedFrame::Incomplete) => break,
                Err(error) => frames.push(Err(broken(error))),
            }
        }
        stream::iter(frames)
    };
    chunks.map_ok(split).try_flatten()
}

fn data(message: &Message) -> Result<Vec<u8>, Failure> {
    let header = |name: &str| {
        let header = message.headers().iter().find(|header| header.name().as_str() == name)?;
        Some(header.value().as_string().ok()?.as_str())
    };
    if let Some(code) = header(":error-code") {
        return Err(exception(code, header(":error-message").unwrap_or_default()));
    }
    let payload: Value = parse(message.payload())?;
    if let Some(kind) = header(":exception-type") {
        return Err(exception(kind, text(&payload["message"])));
    }
    match header(":event-type") {
        Some("chunk") => STANDARD.decode(text(&payload["bytes"])).map_err(broken),
        Some(kind) => Ok(json!({ kind: payload }).to_string().into()),
        None => Err(broken("one of its events has no type")),
    }
}

/// Sorts it as it would be sorted had it come with its HTTP status.
fn exception(kind: &str, message: &str) -> Failure {
    let status = match kind {
        "validationException" => 400,
        "modelTimeoutException" => 408,
        "throttlingException" => 429,
        _ => 500,
    };
    Failure::from_body(&json!({ "code": status, "message": format!("{kind}: {message}") }))
}

fn broken(cause: impl ToString) -> Failure {
    Failure::new(ModelErrorKind::Broken, cause.to_string())
}
