//! Feeds streams to a parser, for the tests of each API.

use bytes::Bytes;
use folkmoot_core::types::{ModelErrorKind as Kind, ModelReply};
use futures_util::{FutureExt as _, StreamExt as _, TryStreamExt as _, stream};
use serde_json::Value;

use super::Framing;
use crate::{attempt_error::AttemptError, reply::ReplyParser};

/// Parses a stream, and checks that the result is the same wherever the packets end.
pub(crate) fn parse_stream<P: ReplyParser>(
    framing: Framing,
    stream: &str,
) -> Result<ModelReply, Kind> {
    let parse = |chunks| parse_chunks::<P>(framing, chunks).map_err(|error| error.kind);
    let bytes = stream.as_bytes();
    let unsplit = parse(vec![bytes]);
    assert_eq!(parse(bytes.chunks(1).collect()), unsplit);
    for cut in 0..bytes.len() {
        assert_eq!(parse(vec![&bytes[..cut], &bytes[cut..]]), unsplit, "split at {cut}");
    }
    unsplit
}

/// Does the same for server-sent events that have these values as their data.
pub(crate) fn parse_events<P: ReplyParser>(frames: &[Value]) -> Result<ModelReply, Kind> {
    let stream: String =
        frames.iter().map(|frame| format!("event: any\r\ndata: {frame}\r\n\r\n")).collect();
    parse_stream::<P>(Framing::ServerSentEvents, &stream)
}

fn parse_chunks<P: ReplyParser>(
    framing: Framing,
    chunks: Vec<&[u8]>,
) -> Result<ModelReply, AttemptError> {
    let chunks = stream::iter(chunks).map(|chunk| Ok(Bytes::copy_from_slice(chunk)));
    let frames: Vec<_> =
        framing.frames(chunks).try_collect().now_or_never().expect("nothing waits")?;
    let mut parser = P::default();
    for frame in frames {
        parser.feed(&frame)?;
    }
    parser.finish()
}
