//! The connection to the app: responses to its requests, and callbacks that wait for its results.

use std::{
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
};

use parking_lot::Mutex;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::json;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use crate::{
    failure::Failure,
    message::{Call, Incoming, Json, Response, parse},
};

/// It is cheap to clone.
#[derive(Clone)]
pub(crate) struct App(Arc<Connection>);

struct Connection {
    /// This needs no bound of its own, because each line belongs to a request that the app has open.
    outgoing: UnboundedSender<Vec<u8>>,
    callbacks: Mutex<HashMap<u64, UnboundedSender<Reply>>>,
    next_callback: AtomicU64,
}

/// A callback that is under way. Dropping it tells the app to stop.
pub(crate) struct Callback {
    app: App,
    number: u64,
    replies: UnboundedReceiver<Reply>,
}

/// What the app sends during a callback.
pub(crate) enum Reply {
    /// The function asks something of the host.
    Operation {
        params: Option<Json>,
        responder: Responder,
    },
    Returned(Option<Json>),
    Raised(String),
}

/// Sends the one response to a request. If it is dropped unused, it responds that it was cancelled.
pub(crate) struct Responder {
    app: App,
    /// This is `None` once it has responded, and if no response is wanted.
    id: Option<u64>,
}

impl App {
    /// Also returns the lines to write.
    pub(crate) fn new() -> (Self, UnboundedReceiver<Vec<u8>>) {
        let (outgoing, lines) = unbounded_channel();
        let connection =
            Connection { outgoing, callbacks: Mutex::default(), next_callback: AtomicU64::new(0) };
        (Self(Arc::new(connection)), lines)
    }

    pub(crate) fn responder(&self, id: Option<u64>) -> Responder {
        Responder { app: self.clone(), id }
    }

    /// Starts a callback on behalf of one of the app's requests.
    pub(crate) fn call(&self, request: u64, method: &str, params: impl Serialize) -> Callback {
        let number = self.0.next_callback.fetch_add(1, Ordering::Relaxed);
        let (sender, replies) = unbounded_channel();
        self.0.callbacks.lock().insert(number, sender);
        self.send(&Call { callback: number, request, method, params });
        Callback { app: self.clone(), number, replies }
    }

    /// Passes a message on to its callback, unless that is over.
    pub(crate) fn deliver(&self, callback: u64, message: Incoming) {
        let Incoming { id, method, params, result, error, .. } = message;
        let mut callbacks = self.0.callbacks.lock();
        let (sender, reply) = if method.is_some() {
            let operation = Reply::Operation { params, responder: self.responder(id) };
            (callbacks.get(&callback).cloned(), operation)
        } else {
            (callbacks.remove(&callback), error.map_or(Reply::Returned(result), Reply::Raised))
        };
        if let Some(sender) = sender {
            _ = sender.send(reply);
        }
    }

    fn send(&self, message: &impl Serialize) {
        let mut line =
            serde_json::to_vec(message).expect("every map that is sent has strings as its keys");
        line.push(b'\n');
        _ = self.0.outgoing.send(line);
    }
}

impl Callback {
    /// Waits for the app's next message. There is none after the function has returned or raised.
    pub(crate) async fn next(&mut self) -> Reply {
        self.replies.recv().await.unwrap_or_else(|| Reply::Raised("it has already ended".into()))
    }

    /// Waits for the result of a function that can ask nothing of the host.
    pub(crate) async fn result<T: DeserializeOwned>(mut self) -> Result<T, String> {
        loop {
            match self.next().await {
                Reply::Operation { .. } => {}
                Reply::Returned(result) => return parse_result(result),
                Reply::Raised(error) => return Err(error),
            }
        }
    }
}

pub(crate) fn parse_result<T: DeserializeOwned>(result: Option<Json>) -> Result<T, String> {
    parse(result.as_deref()).map_err(|error| format!("its result cannot be used: {error}"))
}

impl Drop for Callback {
    fn drop(&mut self) {
        if self.app.0.callbacks.lock().remove(&self.number).is_some() {
            self.app.send(&json!({ "cancel": self.number }));
        }
    }
}

impl Responder {
    pub(crate) fn respond(mut self, result: Result<impl Serialize, Failure>) {
        self.send(result);
    }

    fn send(&mut self, result: Result<impl Serialize, Failure>) {
        let Some(id) = self.id.take() else { return };
        self.app.send(&match result {
            Ok(result) => Response::Result { id, result },
            Err(error) => Response::Error { id, error },
        });
    }
}

impl Drop for Responder {
    fn drop(&mut self) {
        self.send(Err::<(), _>(Failure::cancelled()));
    }
}
