//! The host's side of the protocol by which a Python or Node program, *the app*, runs teams.
//!
//! The app starts `folkmoot bridge`, and the two exchange JSON objects, one on each line. Either may
//! send a request, and many may be open at once. The app's *requests* load teams and run them. While
//! one is open, the host sends *callbacks*, which call the app's own functions on its behalf.
//! `docs/reference/bridge.md` lists the messages.
//!
//! | Job | Modules |
//! |---|---|
//! | Messages and their errors | `message`, `failure` |
//! | The connection, and one open request on it | `app`, `request` |
//! | The app's functions behind the role traits | `callback` |
//! | What requests do | `server`, `team`, `run`, `stored`, `sandbox` |
//! | Reading requests and starting them | `bridge` |

mod app;
mod bridge;
mod callback;
mod failure;
mod message;
mod request;
mod run;
mod sandbox;
mod server;
mod stored;
mod team;

use std::io;

use folkmoot_host::HostBuilder;
use futures_util::StreamExt as _;
use tokio::{
    io::{AsyncRead, AsyncWrite, AsyncWriteExt as _},
    sync::mpsc,
};
use tokio_util::codec::{FramedRead, LinesCodec};

use app::App;
use bridge::Bridge;

/// The longest line. Attachments are the only large messages.
const LINE_LIMIT: usize = 256 << 20;
/// The most lines that go out in one write.
const BATCH_LIMIT: usize = 256;

/// Serves one app until it closes `input`.
///
/// The runs that are still going are then neither finished nor cancelled. The caller should drop
/// them without polling them again, so that they count as interrupted.
///
/// # Errors
///
/// If the app sends a line that is no message, or a pipe fails.
pub async fn serve(
    host: HostBuilder,
    input: impl AsyncRead + Unpin,
    output: impl AsyncWrite + Unpin,
) -> io::Result<()> {
    let (app, outgoing) = App::new();
    tokio::select! {
        result = read(host, app, input) => result,
        result = write(outgoing, output) => result,
    }
}

async fn read(host: HostBuilder, app: App, input: impl AsyncRead + Unpin) -> io::Result<()> {
    let mut lines = FramedRead::new(input, LinesCodec::new_with_max_length(LINE_LIMIT));
    let Some(greeting) = lines.next().await else { return Ok(()) };
    let bridge =
        Bridge::new(host, app, serde_json::from_str(&greeting.map_err(io::Error::other)?)?);
    while let Some(line) = lines.next().await {
        bridge.receive(serde_json::from_str(&line.map_err(io::Error::other)?)?);
    }
    Ok(())
}

async fn write(
    mut outgoing: mpsc::UnboundedReceiver<Vec<u8>>,
    mut output: impl AsyncWrite + Unpin,
) -> io::Result<()> {
    let mut lines = Vec::new();
    while outgoing.recv_many(&mut lines, BATCH_LIMIT).await > 0 {
        output.write_all(&lines.concat()).await?;
        output.flush().await?;
        lines.clear();
    }
    Ok(())
}
