//! Selectors, which choose who speaks next.
//!
//! [`ModelSelector`] lets a model choose, as AutoGen's `SelectorGroupChat` does. Implement
//! [`Selector`] for a rule of your own, which may also call a model through [`Selection::ask`].
//!
//! ```
//! use folkmoot_host::{Host, Member, Scripted, Team, selector::ModelSelector};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), folkmoot_host::Error> {
//! let script = Scripted::new().selects("Billing").says("Billing", "I have refunded it.");
//! let team = Team::builder("support")
//!     .member(Member::new("Sales").with_model(script.clone()))
//!     .member(Member::new("Billing").with_model(script.clone()))
//!     .model_selector(ModelSelector::new(script))
//!     .max_turns(1)
//!     .build()?;
//!
//! let host = Host::builder().store_in_memory().build()?;
//! let outcome = host.run(&team, "I was charged twice.").finish().await;
//! assert_eq!(outcome.answer, Some("I have refunded it.".into()));
//! # Ok(())
//! # }
//! ```

#[doc(inline)]
pub use folkmoot_core::{
    builtin::{ModelSelector, RandomSelector},
    role::{Choice, Selection, Selector},
};
