//! Passes an action to the server that has its run, and brings the result back.
//!
//! A notice may be lost, so a request is repeated until its result comes. The owner acts on it once,
//! and answers each repeat with how far it has got. Those answers also show that it is alive.

use std::{
    collections::HashMap,
    hash::{BuildHasher as _, RandomState},
    sync::Arc,
    time::Duration,
};

use folkmoot_host::{
    Host,
    run::{Notice, Notifier},
    store::{RunQuery, RunStatus},
};
use futures_util::{StreamExt as _, stream::BoxStream};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::json;
use tokio::time::{Instant, sleep, timeout_at};

use crate::{
    error::ApiError,
    run_manager::{Action, ActionResult, RunManager},
};

/// Every server subscribes to this.
const TOPIC: &str = "requests";
const REPEAT_INTERVAL: Duration = Duration::from_millis(500);
/// How long a request waits for a sign of the owner.
const SILENCE_LIMIT: Duration = Duration::from_secs(5);
/// How long the owner keeps a result. This outlasts the store's retries of a repeat.
const RESULT_LIFETIME: Duration = Duration::from_secs(60);

#[derive(Serialize, Deserialize)]
struct Request {
    /// This is also the topic of the replies.
    id: String,
    run: String,
    /// This is left out once the owner has replied, since it may be long.
    action: Option<Action>,
}

#[derive(Clone, Serialize, Deserialize)]
enum Reply {
    Pending,
    Finished(ActionResult),
}

/// Has the server that is running a run act on it.
pub(crate) async fn ask_owner(
    host: &Host,
    run: &str,
    action: Action,
) -> Result<ActionResult, ApiError> {
    let Some(notifier) = host.notifier() else { return Ok(ActionResult::NotRunning) };
    let id = format!("reply-{:016x}", RandomState::new().hash_one(()));
    let mut replies = notifier.subscribe(&id);
    let mut request = Request { id, run: run.into(), action: Some(action) };
    let mut last_heard = Instant::now();
    loop {
        if request.action.is_some() && !is_running(host, run).await? {
            return Ok(ActionResult::NotRunning);
        }
        notifier.publish(TOPIC, &json!(request).to_string()).await?;
        let next_repeat = Instant::now() + REPEAT_INTERVAL;
        while let Ok(Some(reply)) = timeout_at(next_repeat, receive(&mut replies)).await {
            if let Reply::Finished(result) = reply {
                return Ok(result);
            }
            request.action = None;
            last_heard = Instant::now();
        }
        if last_heard.elapsed() > SILENCE_LIMIT {
            return Err(ApiError::conflict(
                "the process that has the run does not answer: it is not a server, or it has just died",
            ));
        }
    }
}

/// Answers the other servers' requests about this one's runs.
pub(super) async fn serve(notifier: Arc<dyn Notifier>, runs: Arc<RunManager>) {
    let mut requests = notifier.subscribe(TOPIC);
    let responder = Arc::new(Responder { notifier, runs, replies: Mutex::default() });
    while let Some(request) = receive(&mut requests).await {
        tokio::spawn(Arc::clone(&responder).respond(request));
    }
}

struct Responder {
    notifier: Arc<dyn Notifier>,
    runs: Arc<RunManager>,
    /// The latest reply to each request that this server has taken on, by the request's id.
    replies: Mutex<HashMap<String, Reply>>,
}

impl Responder {
    async fn respond(self: Arc<Self>, Request { id, run, action }: Request) {
        if let Some(action) = action
            && self.take_on(&id, &run)
        {
            let (result, ()) = tokio::join!(self.runs.act_here(&run, action), self.reply(&id));
            self.replies.lock().insert(id.clone(), Reply::Finished(result));
            self.reply(&id).await;
            sleep(RESULT_LIFETIME).await;
            self.replies.lock().remove(&id);
        } else {
            self.reply(&id).await;
        }
    }

    /// Returns false for a repeat, and for a run that this server does not have.
    fn take_on(&self, id: &str, run: &str) -> bool {
        let mut replies = self.replies.lock();
        let is_ours = !replies.contains_key(id) && self.runs.is_live(run);
        if is_ours {
            replies.insert(id.into(), Reply::Pending);
        }
        is_ours
    }

    /// If this fails, the request's next repeat brings another try.
    async fn reply(&self, id: &str) {
        let Some(reply) = self.replies.lock().get(id).cloned() else { return };
        _ = self.notifier.publish(id, &json!(reply).to_string()).await;
    }
}

/// Waits for the next message that can be read as a `T`.
async fn receive<T: DeserializeOwned>(notices: &mut BoxStream<'static, Notice>) -> Option<T> {
    loop {
        if let Notice::Message(message) = notices.next().await?
            && let Ok(value) = serde_json::from_str(&message)
        {
            return Some(value);
        }
    }
}

async fn is_running(host: &Host, run: &str) -> Result<bool, ApiError> {
    let mut query = RunQuery::from(1);
    query.id = Some(run.into());
    query.status = Some(RunStatus::Running);
    Ok(!host.runs(query).await?.is_empty())
}
