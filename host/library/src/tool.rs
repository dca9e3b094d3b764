//! Tools, which are the functions that models can call.
//!
//! [`FnTool`] makes a tool of an async closure, and derives its JSON Schema from the type of the
//! closure's argument. Implement [`Tool`] when you need the [`ToolContext`], or a schema that is
//! only known at run time. Tools also come from [plugins](crate::plugin) and [MCP
//! servers](crate::mcp).
//!
//! ```
//! use folkmoot_host::{Member, tool::{FnTool, Tool}};
//!
//! #[derive(serde::Deserialize, schemars::JsonSchema)]
//! struct Division {
//!     dividend: i64,
//!     divisor: i64,
//! }
//!
//! let divide = FnTool::new("divide", "Divides two numbers.", |input: Division| async move {
//!     input.dividend.checked_div(input.divisor).ok_or("that has no answer")
//! });
//! assert_eq!(divide.spec().parameters()["properties"]["divisor"]["type"], "integer");
//! let clerk = Member::new("Clerk").with_tool(divide);
//! ```

mod standalone;

#[doc(inline)]
pub use folkmoot_core::{
    builtin::{FnTool, GetState, SetState},
    role::{Tool, ToolContext},
    types::{ToolCall, ToolOutput, ToolSpec},
};

pub use standalone::Tools;
