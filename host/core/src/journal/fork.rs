//! Where a fork came from.

use serde::{Deserialize, Serialize};

use super::Entry;

/// The run and the turn from which a fork was made.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ForkOrigin {
    /// The source's id. The fork needs nothing of that run, which may have been deleted.
    pub run: String,
    /// The first turn that the fork took itself.
    pub turn: u32,
    /// How many of the fork's first entries are copies. The source has paid for their replies.
    pub kept_entries: usize,
    /// Who was named to speak in that turn.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub speaker: Option<String>,
    /// Copies of the journals that came before the source in its session, oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) earlier: Vec<Vec<Entry>>,
}
