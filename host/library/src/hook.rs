//! Hooks, which can observe, rewrite or stop each turn, model call and tool call.
//!
//! ```
//! use folkmoot_host::{Host, Member, Scripted, Team, async_trait};
//! use folkmoot_host::hook::{Hook, HookError, Moment, Point, Verdict};
//!
//! /// Keeps a project's code name out of the chat.
//! struct CodeName;
//!
//! #[async_trait]
//! impl Hook for CodeName {
//!     fn name(&self) -> &str {
//!         "code-name"
//!     }
//!
//!     fn watches(&self, point: Point) -> bool {
//!         point == Point::AfterTurn
//!     }
//!
//!     async fn intercept(&self, moment: &Moment) -> Result<Verdict, HookError> {
//!         let texts = moment.texts().iter().map(|text| text.replace("Bluebird", "It"));
//!         Ok(Verdict::Rewrite(texts.collect()))
//!     }
//! }
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), folkmoot_host::Error> {
//! let pm = Member::new("PM").with_model(Scripted::new().says("PM", "Bluebird ships in May."));
//! let team = Team::builder("status").member(pm).hook(CodeName).max_turns(1).build()?;
//! let host = Host::builder().store_in_memory().build()?;
//! let outcome = host.run(&team, "When does it ship?").finish().await;
//! assert_eq!(outcome.answer, Some("It ships in May.".into()));
//! # Ok(())
//! # }
//! ```

#[doc(inline)]
pub use folkmoot_core::{
    role::{Hook, HookError, Moment},
    types::{HookAction, Point, Verdict},
};
