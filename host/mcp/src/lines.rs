//! Reads the lines of a pipe ahead of rmcp, which silently drops any that it cannot parse.

use std::io::{self, Cursor};

use async_stream::try_stream;
use folkmoot_core::types::text::repair_json;
use futures_util::stream::BoxStream;
use tokio::io::{AsyncBufReadExt as _, AsyncRead, AsyncReadExt as _, BufReader};
use tokio_util::io::StreamReader;

type Chunk = Cursor<Vec<u8>>;
type Chunks = BoxStream<'static, io::Result<Chunk>>;
pub(crate) type Lines = StreamReader<Chunks, Chunk>;

/// The input with each line made valid Unicode, and then replaced by what `filter` makes of it.
/// A line of over `limit` bytes passes unchanged, for rmcp to refuse.
pub(crate) fn filtered(
    input: impl AsyncRead + Send + Unpin + 'static,
    limit: usize,
    filter: impl Fn(String) -> io::Result<String> + Send + Sync + 'static,
) -> Lines {
    let chunks: Chunks = Box::pin(try_stream! {
        let mut input = BufReader::new(input);
        let mut starts_line = true;
        loop {
            let mut chunk = Vec::new();
            let count = (&mut input).take(limit as u64).read_until(b'\n', &mut chunk).await?;
            if count == 0 {
                break;
            }
            let ends_line = chunk.ends_with(b"\n");
            if starts_line && ends_line {
                chunk = filter(repair_json(&chunk))?.into_bytes();
            }
            starts_line = ends_line;
            yield Cursor::new(chunk);
        }
    });
    StreamReader::new(chunks)
}
