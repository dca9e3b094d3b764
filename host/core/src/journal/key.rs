//! Where in a run a record belongs.

use std::fmt::Display;

use serde::{Deserialize, Serialize};

/// A path such as `3/@PM/1/0`: turn 3, the member PM, its second step, that step's first tool call.
///
/// A key follows from the shape of the run alone, so it is the same however work that runs side by
/// side is interleaved, and the same again when the run is resumed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Key(String);

impl Key {
    /// The key as stored. The run's own is empty.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub(crate) fn child(&self, segment: impl Display) -> Self {
        let separator = if self.0.is_empty() { "" } else { "/" };
        Self(format!("{}{separator}{segment}", self.0))
    }

    pub(crate) fn member(&self, name: &str) -> Self {
        self.child(format_args!("@{}", name.replace('%', "%25").replace('/', "%2F")))
    }

    /// The id of the tool call at this key: nine letters and digits, which every provider accepts.
    pub(crate) fn call_id(&self) -> String {
        const ALPHABET: &[u8] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
        let hash = blake3::hash(self.0.as_bytes());
        let letter = |byte: &u8| char::from(ALPHABET[usize::from(*byte) % ALPHABET.len()]);
        hash.as_bytes()[..9].iter().map(letter).collect()
    }
}

impl From<String> for Key {
    fn from(stored: String) -> Self {
        Self(stored)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_cannot_pose_as_a_path() {
        let turn = Key::default().child(3);
        assert_eq!(turn.member("PM").child(1).as_str(), "3/@PM/1");
        assert_eq!(turn.member("PM/1").as_str(), "3/@PM%2F1");
        assert_eq!(turn.member("PM%2F1").as_str(), "3/@PM%252F1");
    }
}
