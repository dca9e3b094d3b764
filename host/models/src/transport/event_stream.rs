//! Decodes the binary event stream in which all of Bedrock's APIs answer.

use aws_smithy_eventstream::frame::{DecodedFrame, MessageFrameDecoder};
use aws_smithy_types::event_stream::Message;
use base64::{Engine as _, engine::general_purpose::STANDARD};
use bytes::{Bytes, BytesMut};
use folkmoot_core::types::ModelErrorKind;
use futures_util::{Stream, TryStreamExt as _, stream};
use serde_json::{Value, json};

use crate::{attempt_error::AttemptError, json::text, reply::parse_json};

/// Returns each event as JSON. A `chunk` event wraps the model's own JSON, which is returned as it
/// is. Any other event becomes `{ TYPE: PAYLOAD }`.
pub(super) fn frames(
    chunks: impl Stream<Item = Result<Bytes, AttemptError>>,
) -> impl Stream<Item = Result<Vec<u8>, AttemptError>> {
    let mut decoder = MessageFrameDecoder::new_with_size_limits();
    let mut buffer = BytesMut::new();
    let split = move |chunk: Bytes| {
        buffer.extend_from_slice(&chunk);
        let mut frames = Vec::new();
        while frames.last().is_none_or(Result::is_ok) {
            match decoder.decode_frame(&mut buffer) {
                Ok(DecodedFrame::Complete(message)) => frames.push(event_data(&message)),
                Ok(DecodedFrame::Incomplete) => break,
                Err(error) => frames.push(Err(broken(error))),
            }
        }
        stream::iter(frames)
    };
    chunks.map_ok(split).try_flatten()
}

fn event_data(message: &Message) -> Result<Vec<u8>, AttemptError> {
    let header = |name: &str| {
        let header = message.headers().iter().find(|header| header.name().as_str() == name)?;
        Some(header.value().as_string().ok()?.as_str())
    };
    if let Some(code) = header(":error-code") {
        return Err(exception(code, header(":error-message").unwrap_or_default()));
    }
    let payload: Value = parse_json(message.payload())?;
    if let Some(kind) = header(":exception-type") {
        return Err(exception(kind, text(&payload["message"])));
    }
    match header(":event-type") {
        Some("chunk") => STANDARD.decode(text(&payload["bytes"])).map_err(broken),
        Some(kind) => Ok(json!({ kind: payload }).to_string().into()),
        None => Err(broken("one of its events has no type")),
    }
}

/// Classifies an exception in the stream as if it had come with its usual HTTP status.
fn exception(kind: &str, message: &str) -> AttemptError {
    let status = match kind {
        "validationException" => 400,
        "modelTimeoutException" => 408,
        "throttlingException" => 429,
        _ => 500,
    };
    AttemptError::from_body(&json!({ "code": status, "message": format!("{kind}: {message}") }))
}

fn broken(cause: impl ToString) -> AttemptError {
    AttemptError::new(ModelErrorKind::Broken, cause.to_string())
}
