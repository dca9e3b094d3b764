//! Small tools for scripted members to call.

use std::{
    future::{pending, ready},
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering},
    },
};

use folkmoot_core::{builtin::FnTool, team::Member};
use serde_json::{Map, Value, json};

use super::{call, scripted};

/// The parameters of most tools in these tests.
#[derive(serde::Deserialize, schemars::JsonSchema)]
pub(crate) struct Pair {
    pub(crate) a: u8,
    pub(crate) b: u8,
}

/// The arguments for a tool that takes a [`Pair`].
pub(crate) fn pair(a: u8, b: u8) -> Value {
    json!({ "a": a, "b": b })
}

/// The tool `divide`, which fails if `b` is 0.
pub(crate) fn divide() -> FnTool {
    FnTool::new("divide", "Divides.", async |Pair { a, b }| {
        a.checked_div(b).ok_or("division by zero")
    })
}

/// Returns a tool that takes any arguments, and the count of its calls.
pub(crate) fn counter(name: &str) -> (FnTool, Arc<AtomicU32>) {
    let count = Arc::new(AtomicU32::new(0));
    let tools_count = Arc::clone(&count);
    let increment = move |_: Map<String, Value>| {
        ready(Ok::<_, String>(tools_count.fetch_add(1, Ordering::Relaxed) + 1))
    };
    (FnTool::new(name, "Counts.", increment), count)
}

/// A member whose first reply calls the tool `wait`, which never returns.
pub(crate) fn stuck_in_a_tool(name: &str) -> Member {
    let wait = FnTool::new("wait", "", |_: Pair| pending::<Result<(), String>>());
    scripted(name, [call("wait", pair(0, 0))]).with_tool(wait)
}
