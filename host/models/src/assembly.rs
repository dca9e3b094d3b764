//! What every API's replies are put together with.

use folkmoot_core::types::{ModelErrorKind as Kind, ModelReply, ToolCall, Usage};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::transport::Failure;

/// One runaway reply is known to have held 14,408 calls.
pub(crate) const CALL_LIMIT: usize = 128;
/// The most blocks or items of all kinds in one reply.
const PART_LIMIT: usize = 4096;

/// Puts one reply together.
pub(crate) trait Assembler: Default + Send {
    /// Takes the data of one frame, or an unstreamed body, and gives the text that it adds.
    fn feed(&mut self, data: &[u8]) -> Result<&str, Failure>;

    /// Whether the stream has said that nothing follows.
    fn is_closed(&self) -> bool;

    /// Whether the reply itself is whole, though its usage may be yet to come.
    fn is_whole(&self) -> bool {
        self.is_closed()
    }

    /// The tokens that the server has reported so far.
    fn usage(&self) -> Option<Usage> {
        None
    }

    /// Its calls have the provider's ids, if it gave any.
    fn finish(self) -> Result<ModelReply, Failure>;
}

/// A frame that cannot be read is an error, and is never skipped.
pub(crate) fn parse<T: DeserializeOwned>(data: &[u8]) -> Result<T, Failure> {
    serde_json::from_slice(data).map_err(|error| {
        let data = String::from_utf8_lossy(data);
        // Only the first words, so that a cut cannot leave half of an echoed key unmasked.
        let start: Vec<_> = data.split_whitespace().take(12).collect();
        Failure::new(Kind::Broken, format!("{error}, in: {}", start.join(" ")))
    })
}

/// A frame that is an object, and no error.
pub(crate) fn frame(data: &[u8]) -> Result<Value, Failure> {
    let frame = Value::Object(parse(data)?);
    if !frame["error"].is_null() || frame["type"] == "error" {
        Err(Failure::from_body(&frame))
    } else {
        Ok(frame)
    }
}

pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub(crate) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub(crate) fn count(value: &Value) -> u64 {
    value.as_u64().unwrap_or(0)
}

/// Adds a fragment to a field that holds text, or is not there yet.
pub(crate) fn append(field: &mut Value, fragment: &str) {
    match field {
        Value::String(text) => *text += fragment,
        other => *other = fragment.into(),
    }
}

/// Arguments may be an object, JSON text, or nothing. Text that is not JSON is kept as it is.
pub(crate) fn call(id: &str, name: &str, arguments: &Value) -> ToolCall {
    let arguments = match arguments {
        Value::String(json) if !["", "null"].contains(&json.trim()) => {
            serde_json::from_str(json).unwrap_or_else(|_| json.trim().into())
        }
        Value::String(_) | Value::Null => json!({}),
        given => given.clone(),
    };
    let mut call = ToolCall::new(name, arguments);
    call.id = id.into();
    call
}

/// Zeros count as no report, or a budget would never be spent.
pub(crate) fn usage(input: u64, output: u64, cached: u64) -> Option<Usage> {
    let mut usage = Usage::new(input, output);
    usage.cached_tokens = cached;
    (usage.total() > 0).then_some(usage)
}

/// Both of OpenAI's APIs have the cache's counts among the details of the input.
pub(crate) fn openai_usage(input: u64, output: u64, details: &Value) -> Option<Usage> {
    let mut usage = usage(input, output, count(&details["cached_tokens"]))?;
    usage.cache_write_tokens = count(&details["cache_write_tokens"]);
    Some(usage)
}

pub(crate) fn check_calls(count: usize) -> Result<(), Failure> {
    within(count, CALL_LIMIT, "tool calls")
}

pub(crate) fn check_parts(count: usize) -> Result<(), Failure> {
    within(count, PART_LIMIT, "parts")
}

fn within(count: usize, limit: usize, what: &str) -> Result<(), Failure> {
    if count > limit {
        Err(Failure::new(Kind::Broken, format!("it has more than {limit} {what}")))
    } else {
        Ok(())
    }
}

pub(crate) fn unfinished() -> Failure {
    Failure::new(Kind::Broken, "it ended before it was finished")
}

/// Assembles a stream, and checks that no way of splitting it between packets makes a difference.
#[cfg(test)]
pub(crate) fn assemble<A: Assembler>(
    framing: crate::transport::Framing,
    stream: &str,
) -> Result<ModelReply, Kind> {
    use futures_util::{FutureExt as _, StreamExt as _, TryStreamExt as _};

    let read = |chunks: Vec<&[u8]>| {
        let chunks = futures_util::stream::iter(chunks)
            .map(|chunk| Ok(bytes::Bytes::copy_from_slice(chunk)));
        let frames: Vec<_> =
            framing.frames(chunks).try_collect().now_or_never().expect("nothing waits")?;
        let mut assembly = A::default();
        frames.iter().try_for_each(|frame| assembly.feed(frame).map(drop))?;
        assembly.finish()
    };
    let read = |chunks| read(chunks).map_err(|failure| failure.kind);
    let bytes = stream.as_bytes();
    let whole = read(vec![bytes]);
    assert_eq!(read(bytes.chunks(1).collect()), whole);
    for cut in 0..bytes.len() {
        assert_eq!(read(vec![&bytes[..cut], &bytes[cut..]]), whole, "split at {cut}");
    }
    whole
}

/// The same, from the JSON of each event.
#[cfg(test)]
pub(crate) fn assemble_events<A: Assembler>(frames: &[Value]) -> Result<ModelReply, Kind> {
    let stream: String =
        frames.iter().map(|frame| format!("event: any\r\ndata: {frame}\r\n\r\n")).collect();
    assemble::<A>(crate::transport::Framing::Events, &stream)
}
