//! Where a fork came from.

use serde::{Deserialize, Serialize};

/// The run and the turn from which a fork was made.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ForkOrigin {
    /// The source's id. The fork needs nothing of that run, which may have been deleted.
    pub run: String,
    /// The first turn that the fork took itself.
    pub turn: u32,
    /// How many of the fork's first entries are copies. The source has paid for their replies.
    pub kept_entries: usize,
}
