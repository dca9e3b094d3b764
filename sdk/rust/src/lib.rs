//! Write Folkmoot tools, selectors, agents and hooks in Rust.
//!
//! A plugin is a `cdylib` built for `wasm32-wasip2`. It has any number of [`tool`]s, and at most
//! one [`selector`], [`agent`] and [`hook`]. Each stays a plain function, so you can test it with
//! `cargo test`. The [`testing`] module provides the arguments.

mod agent;
mod bindings;
mod chat;
mod content;
mod hook;
pub mod http;
pub mod log;
mod native;
mod request;
mod returns;
mod selector;
pub mod shared;
pub mod testing;
mod tool;

/// Makes a function an agent, which takes a member's turns.
///
/// It takes a [`&Turn`](Turn), and returns its message as a `String` or a [`Content`], or a
/// `Result` of one.
///
/// ```
/// use folkmoot_sdk::{Request, Result, Turn, agent};
///
/// #[agent]
/// fn summarise(turn: &Turn) -> Result<String> {
///     turn.ask(Request::new().transcript().user("Sum this up in one line."))
/// }
/// ```
pub use folkmoot_sdk_macros::agent;
/// Makes a function a hook, which is called at the [`Point`]s that you list.
///
/// It takes a [`&Moment`](Moment), and returns a [`Verdict`], or a `Result` of one.
///
/// ```
/// use folkmoot_sdk::{Moment, Verdict, hook};
///
/// #[hook(BeforeTool)]
/// fn guard(moment: &Moment) -> Verdict {
///     if moment.texts[0].contains("DROP TABLE") {
///         return Verdict::Block("no table may be dropped".into());
///     }
///     Verdict::Proceed
/// }
/// ```
pub use folkmoot_sdk_macros::hook;
/// Makes a function a selector, which chooses who speaks next.
///
/// It takes a [`&Selection`](Selection), and returns a [`Choice`], or a `Result` of one.
///
/// ```
/// use folkmoot_sdk::{Choice, Selection, selector};
///
/// #[selector]
/// fn choose(selection: &Selection) -> Choice {
///     let is_question = selection.chat().last().text.ends_with('?');
///     if is_question { Choice::speaker("Expert") } else { Choice::Defer }
/// }
/// ```
pub use folkmoot_sdk_macros::selector;
/// Makes a function a tool.
///
/// The model reads the doc comments of the function and of its parameters. A parameter can have any
/// type that implements `Deserialize` and `JsonSchema`, or be a reference to one. The model may omit
/// a parameter that is an `Option` or has a default. The host fills in a [`&ToolCall`](ToolCall)
/// parameter.
///
/// The function returns any type that implements `Serialize`, an [`Image`] or a [`Content`], or a
/// `Result` of one. The model receives strings and images unchanged, any other value as JSON, and an
/// error as its text.
///
/// ```
/// use folkmoot_sdk::tool;
///
/// /// Says it loudly.
/// #[tool]
/// fn shout(
///     /// What to say.
///     text: &str,
///     /// How many times.
///     #[param(default = 1, range = 1..=10)]
///     times: usize,
/// ) -> String {
///     text.to_uppercase().repeat(times)
/// }
///
/// assert_eq!(shout("ha", 2), "HAHA");
/// ```
pub use folkmoot_sdk_macros::tool;
pub use serde_json::{Value, json};

pub use agent::Turn;
pub use chat::{Chat, Member, Message};
pub use content::{Content, Image};
pub use hook::{Moment, Point, Verdict};
pub use request::Request;
pub use selector::{Choice, Selection};
pub use tool::{ToolCall, ToolDefinition};

/// Returns the plugin's `settings` table from the team file.
///
/// In a native build, such as a unit test, the table is what [`testing::set_settings`] has set.
///
/// # Errors
///
/// If the table cannot be read as a `T`.
pub fn settings<T: serde::de::DeserializeOwned>() -> Result<T> {
    let json = if cfg!(target_family = "wasm") {
        bindings::settings::get()
    } else {
        native::NATIVE_HOST.with_borrow(|host| host.settings.clone()).unwrap_or("{}".into())
    };
    serde_json::from_str(&json).map_err(|error| {
        format!("the plugin's `settings` in the team file are wrong: {error}").into()
    })
}

/// Any error. `?` converts other errors to it, and `.into()` converts a string.
pub type Error = Box<dyn std::error::Error + Send + Sync>;

/// The result of a plugin's function.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Items for the code that the attributes generate. They are not a stable API.
#[doc(hidden)]
pub mod __private {
    pub use inventory;
    pub use schemars;
    pub use serde;

    pub use crate::{
        bindings::{agent_world, convert::*, hook_world, selector_world},
        returns::{ReturnsContent, ReturnsJson, ReturnsResult, ReturnsValue},
        tool::{RegisteredTool, parse_arguments, schema},
    };
}

/// Compiles the Rust examples of these pages as documentation tests.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/guides/hooks.md")]
#[doc = include_str!("../../../docs/guides/plugins.md")]
#[doc = include_str!("../../../docs/sdks/rust.md")]
struct Manual;
