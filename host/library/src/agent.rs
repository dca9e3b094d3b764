//! Agents written in Rust.
//!
//! A member with no agent asks its model and runs the tools that the model calls. Implement
//! [`Agent`] to take a member's turns in some other way.
//!
//! ```
//! use folkmoot_host::{Host, Member, Team, async_trait};
//! use folkmoot_host::agent::{Agent, Turn, TurnError};
//! use folkmoot_host::message::Content;
//!
//! /// Repeats the last message in capitals.
//! struct Shouter;
//!
//! #[async_trait]
//! impl Agent for Shouter {
//!     async fn take_turn(&self, turn: &mut Turn) -> Result<Content, TurnError> {
//!         let transcript = turn.context().transcript();
//!         let text = transcript.last().map_or("", |message| message.content().text());
//!         Ok(text.to_uppercase().into())
//!     }
//! }
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), folkmoot_host::Error> {
//! let shouter = Member::new("Shouter").with_agent(Shouter);
//! let team = Team::builder("echo").member(shouter).max_turns(1).build()?;
//! let host = Host::builder().store_in_memory().build()?;
//! let outcome = host.run(&team, "hello").finish().await;
//! assert_eq!(outcome.answer, Some("HELLO".into()));
//! # Ok(())
//! # }
//! ```

#[doc(inline)]
pub use folkmoot_core::{
    role::{Agent, Context, Divergence, Turn, TurnError},
    types::StateError,
};
