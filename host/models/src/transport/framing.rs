//! Splits a stream of bytes into frames, wherever its packets end.

use std::{fmt::Display, io};

use bytes::Bytes;
use folkmoot_core::types::ModelErrorKind;
use futures_util::{Stream, StreamExt as _, TryStreamExt as _, future};
use reqwest::header::{CONTENT_TYPE, HeaderMap};
use sse_stream::SseByteStream;
use tokio_util::{
    codec::{FramedRead, LinesCodec, LinesCodecError},
    io::StreamReader,
};

use crate::attempt_error::AttemptError;

/// How a streamed reply is divided into frames.
#[derive(Clone, Copy)]
pub(crate) enum Framing {
    ServerSentEvents,
    JsonLines,
    #[cfg(feature = "bedrock")]
    AmazonEventStream,
}

const CONTENT_TYPES: &[(&str, Framing)] = &[
    ("text/event-stream", Framing::ServerSentEvents),
    ("application/x-ndjson", Framing::JsonLines),
    #[cfg(feature = "bedrock")]
    ("application/vnd.amazon.eventstream", Framing::AmazonEventStream),
];

impl Framing {
    /// Returns the framing of a response, or `None` if it is not streamed.
    pub(super) fn of(headers: &HeaderMap) -> Option<Self> {
        let content_type = headers.get(CONTENT_TYPE)?.as_bytes();
        let (_, framing) =
            CONTENT_TYPES.iter().find(|(name, _)| content_type.starts_with(name.as_bytes()))?;
        Some(*framing)
    }

    /// Returns the data of each frame, and skips blank frames.
    pub(super) fn frames<'a>(
        self,
        chunks: impl Stream<Item = Result<Bytes, AttemptError>> + Send + 'a,
    ) -> impl Stream<Item = Result<Vec<u8>, AttemptError>> {
        let frames = match self {
            Self::ServerSentEvents => events(chunks).boxed(),
            Self::JsonLines => lines(chunks).boxed(),
            #[cfg(feature = "bedrock")]
            Self::AmazonEventStream => super::event_stream::frames(chunks).boxed(),
        };
        frames.try_filter(|data| future::ready(!data.trim_ascii().is_empty()))
    }
}

fn events(
    chunks: impl Stream<Item = Result<Bytes, AttemptError>>,
) -> impl Stream<Item = Result<Vec<u8>, AttemptError>> {
    SseByteStream::new(chunks).map(|event| match event {
        Ok(event) => Ok(event.data.unwrap_or_default().into()),
        Err(sse_stream::Error::Body(cause)) => match cause.downcast::<AttemptError>() {
            Ok(error) => Err(*error),
            Err(other) => Err(broken(other)),
        },
        Err(other) => Err(broken(other)),
    })
}

/// The codec needs no limit on a line, since the whole reply has one.
fn lines(
    chunks: impl Stream<Item = Result<Bytes, AttemptError>>,
) -> impl Stream<Item = Result<Vec<u8>, AttemptError>> {
    let reader = StreamReader::new(chunks.map_err(io::Error::other));
    FramedRead::new(reader, LinesCodec::new()).map(|line| match line {
        Ok(line) => Ok(line.into_bytes()),
        // An error from `chunks`, such as a timeout, must keep its kind.
        Err(LinesCodecError::Io(error)) => Err(error.downcast().unwrap_or_else(broken)),
        Err(other) => Err(broken(other)),
    })
}

fn broken(cause: impl Display) -> AttemptError {
    AttemptError::new(ModelErrorKind::Broken, cause.to_string())
}

#[cfg(test)]
mod tests {
    use futures_util::{FutureExt as _, stream};

    use super::*;

    fn read_lines(
        chunks: Vec<Result<Bytes, AttemptError>>,
    ) -> Vec<Result<Vec<u8>, ModelErrorKind>> {
        let lines = Framing::JsonLines.frames(stream::iter(chunks)).map_err(|error| error.kind);
        lines.collect().now_or_never().expect("nothing waits")
    }

    #[test]
    fn a_timeout_keeps_its_kind_and_follows_the_complete_lines() {
        let timeout = AttemptError::new(ModelErrorKind::TimedOut, "");
        let lines = read_lines(vec![Ok("1\n2".into()), Err(timeout)]);
        assert_eq!(lines, [Ok(b"1".to_vec()), Err(ModelErrorKind::TimedOut)]);
    }

    #[test]
    fn a_line_that_is_not_utf8_is_a_broken_reply() {
        let lines = read_lines(vec![Ok(Bytes::from_static(b"\xff\n"))]);
        assert_eq!(lines, [Err(ModelErrorKind::Broken)]);
    }
}
