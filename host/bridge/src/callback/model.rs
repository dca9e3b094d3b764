//! A function of the app as a model.

use async_trait::async_trait;
use folkmoot_host::{
    Model, ModelError, ModelErrorKind, ModelMessage, ModelProgress, ModelReply, ModelRequest,
    ToolSpec, event::Usage,
};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Function;
use crate::{
    app::{Callback, Reply, parse_result},
    message::parse,
};

pub(super) struct AppModel(pub(super) Function);

#[derive(Deserialize)]
#[serde(tag = "operation", rename_all = "snake_case")]
enum Operation {
    /// A fragment of the reply has arrived.
    Text { text: String },
}

#[derive(Deserialize)]
struct SentReply {
    text: String,
    #[serde(default)]
    calls: Vec<SentCall>,
    usage: Option<Usage>,
    #[serde(default)]
    cut_off: bool,
}

#[derive(Deserialize)]
struct SentCall {
    name: String,
    arguments: Value,
}

#[async_trait]
impl Model for AppModel {
    fn name(&self) -> &str {
        self.0.name()
    }

    /// A failure counts as an outage, so that the model's fallbacks are asked.
    async fn complete(
        &self,
        request: &ModelRequest,
        progress: &mut ModelProgress,
    ) -> Result<ModelReply, ModelError> {
        let unavailable = |cause| ModelError::new(ModelErrorKind::Unavailable, cause);
        let owner = self.0.request(progress.run_id().as_deref()).map_err(unavailable)?;
        let params = json!({ "key": self.0.key(), "request": describe(request) });
        let callback = owner.call("model", params);
        let sent = self.0.in_time(follow(callback, progress)).await.map_err(unavailable)?;

        let mut reply = ModelReply::new(sent.text);
        for SentCall { name, arguments } in sent.calls {
            reply = reply.call(name, arguments);
        }
        reply.usage = sent.usage;
        reply.cut_off = sent.cut_off;
        Ok(reply)
    }
}

async fn follow(mut callback: Callback, progress: &mut ModelProgress) -> Result<SentReply, String> {
    loop {
        match callback.next().await {
            Reply::Operation { params, .. } => {
                let Operation::Text { text } =
                    parse(params.as_deref()).map_err(|error| error.to_string())?;
                progress.text(&text).await;
            }
            Reply::Returned(result) => return parse_result(result),
            Reply::Raised(error) => return Err(error),
        }
    }
}

fn describe(request: &ModelRequest) -> Value {
    let tool = |tool: &ToolSpec| json!([tool.wire_name(), tool.description(), tool.parameters()]);
    json!({
        "agent": request.requester().member(),
        "instructions": request.instructions().unwrap_or_default(),
        "messages": Value::from_iter(request.messages().map(describe_message)),
        "tools": Value::from_iter(request.tools().iter().map(tool)),
        "forbids_calls": request.forbids_calls(),
        "output_schema": request.output_schema(),
    })
}

fn describe_message(message: ModelMessage) -> Value {
    match message {
        ModelMessage::User { speaker, text, images, .. } => {
            json!({ "role": "user", "text": text, "speaker": speaker, "images": images })
        }
        ModelMessage::Assistant { text, calls, .. } => {
            json!({ "role": "assistant", "text": text, "calls": calls })
        }
        ModelMessage::Tool { call, text, images, is_error, .. } => json!({
            "role": "tool",
            "text": text,
            "calls": [call],
            "images": images,
            "is_error": is_error,
        }),
        other => json!({ "role": "user", "text": other.text() }),
    }
}
