//! The events of a run, with its token counts and the reason why it stopped.
//!
//! A run's last event is always [`Event::RunFinished`], even if the run failed.
//!
//! ```
//! use folkmoot_host::{Host, Member, Scripted, Team};
//! use folkmoot_host::event::{Event, StopKind};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), folkmoot_host::Error> {
//! let poet = Member::new("Poet").with_model(Scripted::new().says("Poet", "Snow on the pines."));
//! let team = Team::builder("haiku").member(poet).max_turns(1).build()?;
//! let host = Host::builder().store_in_memory().build()?;
//!
//! let mut run = host.run(&team, "Write about winter.");
//! while let Some(event) = run.next_event().await {
//!     match event {
//!         Event::TextDelta { text, .. } => print!("{text}"),
//!         Event::RunFinished { stop, .. } => assert_eq!(stop.kind, StopKind::Turns),
//!         _ => {}
//!     }
//! }
//! # Ok(())
//! # }
//! ```

#[doc(inline)]
pub use folkmoot_core::types::{Cost, Event, Level, Stop, StopKind, Usage};
