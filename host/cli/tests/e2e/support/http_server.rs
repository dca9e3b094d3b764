//! An HTTP server on loopback. It runs on a thread of its own, so that a test may block.

use axum::Router;
use tokio::{net::TcpListener, runtime, sync::oneshot};

pub(crate) struct HttpServer {
    /// The host and the port, such as `127.0.0.1:1234`.
    pub(crate) address: String,
    _stop_on_drop: oneshot::Sender<()>,
}

impl HttpServer {
    pub(crate) fn new(routes: Router) -> Self {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let address = listener.local_addr().unwrap().to_string();
        let (_stop_on_drop, stopped) = oneshot::channel();
        std::thread::spawn(move || {
            runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
                tokio::spawn(
                    axum::serve(TcpListener::from_std(listener).unwrap(), routes).into_future(),
                );
                _ = stopped.await;
            });
        });
        Self { address, _stop_on_drop }
    }
}
