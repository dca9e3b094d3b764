//! The journal, which is a run's only state.
//!
//! A run appends [`Record`]s to a [`Store`], each under a [`Key`]. Its events, its transcript and
//! its agents' state all derive from those records, in a live run and in a stored one alike.
//!
//! [`InMemoryStore`] is the simplest complete store. Read it before you write your own.

mod call_usage;
mod chat_state;
mod earlier;
mod events;
mod fingerprint;
mod fork;
mod history;
mod in_memory;
mod key;
mod memory;
mod notifier;
mod record;
mod record_index;
mod search;
mod session;
mod store;
mod store_error;
mod turn_record;
mod workspace;

pub use call_usage::CallUsage;
pub(crate) use chat_state::{ChatState, SavedChat, SavedChats, StateOwner};
pub(crate) use earlier::EarlierRuns;
pub(crate) use events::events_of;
pub use fingerprint::TeamFingerprint;
pub use fork::ForkOrigin;
pub(crate) use history::History;
pub use in_memory::InMemoryStore;
pub use key::Key;
pub use memory::{Fact, MemoryScope, MemoryStore};
pub(crate) use notifier::Fragment;
pub use notifier::{Notice, Notifier};
pub use record::{
    AdjustmentRecord, Entry, Header, Record, RejectedRequest, ReplyRecord, ToolStart,
};
pub(crate) use record_index::{RecordIndex, Records};
pub use search::Words;
pub use session::SessionHistory;
pub use store::{
    Claimant, DeleteRuns, Journal, RunQuery, RunStatus, RunSummary, SessionLink, Store,
};
pub use store_error::StoreError;
pub use turn_record::{
    Checkpoint, Completion, MessageBody, MessageRecord, SubagentCall, TurnRecord,
};
pub use workspace::{FileHashes, FolderVersions, PRIVATE_FOLDER, WorkspaceStore};
