//! Parts a stream of bytes into frames, wherever its packets happen to end.

use bytes::Bytes;
use folkmoot_core::types::ModelErrorKind;
use futures_util::{Stream, StreamExt as _, TryStreamExt as _, future, stream};
use reqwest::header::{CONTENT_TYPE, HeaderMap};
use sse_stream::SseByteStream;

use super::Failure;

#[derive(Clone, Copy)]
pub(crate) enum Framing {
    Events,
    Lines,
    #[cfg(feature = "bedrock")]
    Amazon,
}

impl Framing {
    /// `None` is a body in one piece.
    pub(super) fn of(headers: &HeaderMap) -> Option<Self> {
        let kind = headers.get(CONTENT_TYPE)?.as_bytes();
        let kinds = [
            ("text/event-stream", Self::Events),
            ("application/x-ndjson", Self::Lines),
            #[cfg(feature = "bedrock")]
            ("application/vnd.amazon.eventstream", Self::Amazon),
        ];
        kinds
            .into_iter()
            .find(|(name, _)| kind.starts_with(name.as_bytes()))
            .map(|(_, framing)| framing)
    }

    /// The data of each frame that has any.
    pub(crate) fn frames<'a>(
        self,
        chunks: impl Stream<Item = Result<Bytes, Failure>> + Send + 'a,
    ) -> impl Stream<Item = Result<Vec<u8>, Failure>> {
        let frames = match self {
            Self::Events => events(chunks).boxed(),
            Self::Lines => lines(chunks).boxed(),
            #[cfg(feature = "bedrock")]
            Self::Amazon => crate::bedrock::frames(chunks).boxed(),
        };
        frames.try_filter(|data| future::ready(!data.trim_ascii().is_empty()))
    }
}

fn events(
    chunks: impl Stream<Item = Result<Bytes, Failure>>,
) -> impl Stream<Item = Result<Vec<u8>, Failure>> {
    let broken =
        |cause: &dyn std::fmt::Display| Failure::new(ModelErrorKind::Broken, cause.to_string());
    SseByteStream::new(chunks).map_ok(|event| event.data.unwrap_or_default().into()).map_err(
        move |error| match error {
            sse_stream::Error::Body(cause) => {
                cause.downcast().map_or_else(|other| broken(&other), |failure| *failure)
            }
            other => broken(&other),
        },
    )
}

fn lines(
    chunks: impl Stream<Item = Result<Bytes, Failure>>,
) -> impl Stream<Item = Result<Vec<u8>, Failure>> {
    let mut line = Vec::new();
    let split = move |chunk: Bytes| {
        let pieces = chunk.split_inclusive(|byte| *byte == b'\n');
        let whole = pieces.filter_map(|piece| {
            line.extend(piece);
            piece.ends_with(b"\n").then(|| Ok(std::mem::take(&mut line)))
        });
        stream::iter(Vec::from_iter(whole))
    };
    chunks.chain(stream::iter([Ok(Bytes::from_static(b"\n"))])).map_ok(split).try_flatten()
}
