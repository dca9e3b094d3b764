//! Filters the lines of a pipe before rmcp reads them, since rmcp silently drops any line that it
//! cannot parse.

use std::io::{self, Cursor};

use async_stream::try_stream;
use folkmoot_core::types::text::repair_json;
use futures_util::stream::BoxStream;
use tokio::io::{AsyncBufReadExt as _, AsyncRead, AsyncReadExt as _, BufReader};
use tokio_util::io::StreamReader;

type Chunk = Cursor<Vec<u8>>;
type Chunks = BoxStream<'static, io::Result<Chunk>>;
pub(crate) type Lines = StreamReader<Chunks, Chunk>;

/// Returns a reader in which each line is repaired to valid Unicode, and then replaced by the
/// output of `filter`. A line of over `limit` bytes passes unchanged, so that rmcp rejects it.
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
