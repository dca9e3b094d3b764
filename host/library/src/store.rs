//! Where runs are recorded, and how to keep them in a database of your own.
//!
//! A host keeps runs in SQLite or PostgreSQL unless you give [`HostBuilder::store_in`] a [`Store`].
//! A store keeps a list of [`Entry`]s for each run, and lets one owner at a time append to it
//! through a [`Journal`]. [`InMemoryStore`] is a small, complete one to read, and [`conformance`]
//! tests yours. A store for the tools `remember` and `recall` is a separate trait, [`MemoryStore`].
//!
//! ```
//! use folkmoot_host::{Host, Member, Scripted, Team};
//! use folkmoot_host::store::{InMemoryStore, Store};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), folkmoot_host::Error> {
//! let store = InMemoryStore::new();
//! let host = Host::builder().store_in(store.clone()).build()?;
//!
//! let poet = Member::new("Poet").with_model(Scripted::new().says("Poet", "Snow on the pines."));
//! let team = Team::builder("haiku").member(poet).max_turns(1).build()?;
//! host.run(&team, "Write about winter.").finish().await;
//! assert_eq!(store.list(10.into()).await?[0].task, "Write about winter.");
//! # Ok(())
//! # }
//! ```
//!
//! [`HostBuilder::store_in`]: crate::HostBuilder::store_in

mod recorded;
mod sharing;
mod time;
mod usage;

#[doc(inline)]
pub use folkmoot_core::journal::{
    CallUsage, Claimant, DeleteRuns, Entry, InMemoryStore, Journal, Key, MemoryScope, MemoryStore,
    RunQuery, RunStatus, RunSummary, SessionLink, Store, StoreError, Words,
};
#[cfg(feature = "postgres")]
#[doc(inline)]
pub use folkmoot_store::Copied;
#[doc(inline)]
pub use folkmoot_store::conformance;
pub use time::parse_time;
pub use usage::{UsageGroup, UsageReport, UsageTotal};

/// The records inside an [`Entry`].
///
/// A store should keep each record as its JSON, so that it also keeps whatever later releases add.
/// It needs to look inside only a few, such as [`Record::Started`](record::Record::Started) and
/// [`Record::Finished`](record::Record::Finished), to list runs.
pub mod record {
    #[doc(inline)]
    pub use folkmoot_core::{
        journal::{
            AdjustmentRecord, Checkpoint, Completion, FileHashes, Header, MessageBody,
            MessageRecord, Record, RejectedRequest, ReplyRecord, SubagentCall, TeamFingerprint,
            ToolStart, TurnRecord,
        },
        types::{Changes, Ending},
    };
}

#[cfg(test)]
mod tests;
