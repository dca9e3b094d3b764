//! A fake host, so that you can test a plugin with a plain `cargo test`.
//!
//! Settings, shared state, logs and scripted responses belong to a thread, so each test has its own.
//!
//! ```
//! use folkmoot_sdk::{Request, Result, Turn, testing::TestChat};
//!
//! fn translate(turn: &Turn) -> Result<String> {
//!     turn.ask(Request::new().instructions("Translate to French.").user(turn.chat().last().text))
//! }
//!
//! let chat = TestChat::new(["Ann", "Translator"], "Greet us.");
//! chat.say("Ann", "Hello").reply("Bonjour");
//! assert_eq!(translate(&chat.turn("Translator"))?, "Bonjour");
//! assert_eq!(chat.requests(), [Request::new().instructions("Translate to French.").user("Hello")]);
//! # Ok::<(), folkmoot_sdk::Error>(())
//! ```

mod chat;

use std::{collections::BTreeMap, mem};

use serde_json::Value;

pub use chat::TestChat;

use crate::{Content, ToolCall, ToolDefinition, http, log::Level, native::NATIVE_HOST, tool};

/// Returns the tools of your crate as a model would see them.
pub fn tools() -> Vec<ToolDefinition> {
    tool::definitions()
}

/// Calls a tool of your crate with JSON arguments.
///
/// Defaults are applied. Ranges are not checked, because the real host does that.
///
/// # Errors
///
/// If the tool fails. The error is the text that the model would receive.
pub fn call_tool(name: &str, arguments: &Value) -> Result<String, String> {
    call_tool_with_images(name, arguments).map(|content| content.text)
}

/// Does what [`call_tool`] does, and returns the result's images too.
///
/// # Errors
///
/// If the tool fails. The error is the text that the model would receive.
pub fn call_tool_with_images(name: &str, arguments: &Value) -> Result<Content, String> {
    tool::run(name, &arguments.to_string(), &ToolCall::default())
}

/// Makes [`settings`](crate::settings) return this table.
pub fn set_settings(table: &Value) {
    NATIVE_HOST.with_borrow_mut(|host| host.settings = Some(table.to_string()));
}

/// Returns the lines that have been logged since this was last called.
pub fn take_logs() -> Vec<(Level, String)> {
    NATIVE_HOST.with_borrow_mut(|host| mem::take(&mut host.logs))
}

/// Adds a scripted response. Each request that [`http`] sends takes the next one.
pub fn respond(response: http::Response) {
    NATIVE_HOST.with_borrow_mut(|host| host.responses.push_back(response));
}

/// Returns the HTTP requests that have been sent since this was last called.
pub fn take_requests() -> Vec<SentRequest> {
    let requests = NATIVE_HOST.with_borrow_mut(|host| mem::take(&mut host.requests));
    requests.into_iter().map(SentRequest::new).collect()
}

/// An HTTP request that the plugin has sent.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SentRequest {
    /// Such as `GET`.
    pub method: String,
    /// The whole URL, with its query.
    pub url: String,
    /// The headers, by their names in lower case.
    pub headers: BTreeMap<String, String>,
    /// The bytes of the body.
    pub body: Vec<u8>,
}

impl SentRequest {
    fn new(http::Request { method, url, headers, body }: http::Request) -> Self {
        let as_text = |(name, value): (String, Vec<u8>)| {
            (name.to_lowercase(), String::from_utf8_lossy(&value).into_owned())
        };
        Self { method, url, headers: headers.into_iter().map(as_text).collect(), body }
    }
}
