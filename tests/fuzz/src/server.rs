//! A server on loopback that answers every request with the bytes that it has been given.

use std::{io, net::SocketAddr, sync::Arc};

use parking_lot::Mutex;
use tokio::{
    io::{AsyncBufReadExt as _, AsyncReadExt as _, AsyncWriteExt as _, BufReader},
    net::{TcpListener, TcpStream},
};

pub(crate) struct Server {
    pub(crate) address: SocketAddr,
    response: Arc<Mutex<Vec<u8>>>,
}

impl Server {
    pub(crate) async fn start() -> io::Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let server = Self { address: listener.local_addr()?, response: Arc::default() };
        let response = Arc::clone(&server.response);
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                tokio::spawn(answer(stream, response.lock().clone()));
            }
        });
        Ok(server)
    }

    /// The response includes its status line and headers, and ends with the connection.
    pub(crate) fn respond_with(&self, response: Vec<u8>) {
        *self.response.lock() = response;
    }
}

async fn answer(stream: TcpStream, response: Vec<u8>) -> io::Result<()> {
    let mut stream = BufReader::new(stream);
    // TLS would wait for ever for an answer to its greeting.
    if stream.fill_buf().await?.first().is_some_and(u8::is_ascii_control) {
        return Ok(());
    }
    let mut length = 0;
    loop {
        let mut line = Vec::new();
        if stream.read_until(b'\n', &mut line).await? <= b"\r\n".len() {
            break;
        }
        if let Some(value) = String::from_utf8_lossy(&line).strip_prefix("content-length:") {
            length = value.trim().parse().unwrap_or(0);
        }
    }
    stream.read_exact(&mut vec![0; length]).await?;
    stream.write_all(&response).await
}
