//! Write Folkmoot tools, selectors, agents and hooks in Rust.
//!
//! A plugin is a `cdylib` built for `wasm32-wasip2`. It has any number of [`tool`]s, and at most
//! one [`selector`], [`agent`] and [`hook`]. Each is a plain function, so it can be tested natively;
//! [`testing`] makes the arguments.

mod agent;
mod bindings;
mod chat;
mod hook;
pub mod http;
pub mod log;
mod selector;
pub mod shared;
pub mod testing;
#[expect(missing_docs, reason = "partly public only for `#[tool]` to reach")]
mod tool;

/// Makes a function take a member's turns.
///
/// It takes a [`&Turn`](Turn), and returns its message as a `String`, or a `Result` of one.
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
/// Makes a function a hook, asked at the [`Point`]s named.
///
/// It takes a [`&Moment`](Moment), and returns a [`Verdict`], or a `Result` of one.
///
/// ```
/// use folkmoot_sdk::{Moment, Verdict, hook};
///
/// #[hook(BeforeTool)]
/// fn guard(moment: &Moment) -> Verdict {
///     let drops = moment.texts[0].contains("DROP TABLE");
///     if drops { Verdict::Block("no table may be dropped".into()) } else { Verdict::Proceed }
/// }
/// ```
pub use folkmoot_sdk_macros::hook;
/// Makes a function choose who speaks.
///
/// It takes a [`&Selection`](Selection), and returns a [`Choice`], or a `Result` of one.
///
/// ```
/// use folkmoot_sdk::{Choice, Selection, selector};
///
/// #[selector]
/// fn choose(selection: &Selection) -> Choice {
///     let asks = selection.chat().last().text.ends_with('?');
///     if asks { Choice::speaker("Expert") } else { Choice::Defer }
/// }
/// ```
pub use folkmoot_sdk_macros::selector;
/// Makes a function a tool.
///
/// Its doc comment, and those of its parameters, are what the model reads. A parameter is of any
/// type with `Deserialize` and `JsonSchema`, or a reference to one. It may be left out if it is an
/// `Option` or has a default. A [`&ToolCall`](ToolCall) parameter is filled in by the host.
///
/// It returns anything with `Serialize`, or a `Result` of that. A string goes to the model as it
/// is, anything else as JSON, and an error as its text.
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

pub use agent::{Request, Turn};
pub use chat::{Chat, Member, Message};
pub use hook::{Moment, Point, Verdict};
pub use selector::{Choice, Selection};
pub use tool::{ToolCall, ToolDefinition};

/// The plugin's `settings` in the team file. Natively, as in a unit test, there are none.
///
/// # Errors
///
/// If they do not fit this type.
pub fn settings<T: serde::de::DeserializeOwned>() -> Result<T> {
    let json = if cfg!(target_family = "wasm") { bindings::settings::get() } else { "{}".into() };
    serde_json::from_str(&json).map_err(|error| {
        format!("the plugin's `settings` in the team file are wrong: {error}").into()
    })
}

/// Any error. `?` converts the usual ones, and `.into()` a string.
pub type Error = Box<dyn std::error::Error + Send + Sync>;

/// The result of a plugin's function.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What the attributes expand to. Not for use by hand, and not stable.
#[doc(hidden)]
pub mod __private {
    pub use inventory;
    pub use schemars;
    pub use serde;

    pub use crate::{
        bindings::{agent_world, glue::*, hook_world, selector_world},
        tool::{Fallible, Infallible, Tool, arguments, output, schema},
    };
}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/guides/hooks.md")]
#[doc = include_str!("../../../docs/guides/plugins.md")]
struct Manual;
