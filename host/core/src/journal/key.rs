//! Where in a run a record belongs.

use std::fmt::Display;

use serde::{Deserialize, Serialize};

const FAN_OUT_PREFIX: &str = "task.";

/// A path such as `3/@PM/1/0`: turn 3, the member PM, its second step, that step's first tool call.
/// A segment such as `+Research` leads into an inner team, whose turns follow.
///
/// A key follows from the shape of the run alone, so it is the same however parallel work
/// is interleaved, and the same again when the run is resumed.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Key(String);

impl Key {
    /// How deep teams may be nested in each other.
    pub(crate) const TEAM_DEPTH_LIMIT: u32 = 8;

    /// The key of the run itself.
    pub(crate) const ROOT: Self = Self(String::new());

    /// The key as stored. The run's own is empty.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub(crate) fn child(&self, segment: impl Display) -> Self {
        let separator = if self.0.is_empty() { "" } else { "/" };
        Self(format!("{}{separator}{segment}", self.0))
    }

    pub(crate) fn member(&self, name: &str) -> Self {
        self.child(format_args!("@{}", escape(name)))
    }

    pub(crate) fn team(&self, name: &str) -> Self {
        self.child(format_args!("+{}", escape(name)))
    }

    /// The key of one task of a subagent that is given a list.
    pub(crate) fn fanned_out(&self, index: usize) -> Self {
        self.child(format_args!("{FAN_OUT_PREFIX}{index}"))
    }

    pub(crate) fn is_fanned_out(&self) -> bool {
        self.0.split('/').any(|segment| segment.starts_with(FAN_OUT_PREFIX))
    }

    /// The part of the key that names the outermost team's member or selector, such as `3/@PM`.
    pub(crate) fn speaker(&self) -> Self {
        Self(self.0.split('/').take(2).collect::<Vec<_>>().join("/"))
    }

    /// The outermost chat's turn that it is in, if it is in one.
    pub(crate) fn turn(&self) -> Option<u32> {
        self.0.split('/').next()?.parse().ok()
    }

    /// The inner teams that it leads into.
    pub(crate) fn within(&self) -> Vec<String> {
        let teams = self.0.split('/').filter_map(|segment| segment.strip_prefix('+'));
        teams.map(|name| name.replace("%2F", "/").replace("%25", "%")).collect()
    }

    /// Whether it is `outer`, or below it.
    pub(crate) fn is_under(&self, outer: &Self) -> bool {
        let Some(rest) = self.0.strip_prefix(&outer.0) else { return false };
        outer.0.is_empty() || rest.is_empty() || rest.starts_with('/')
    }

    /// The id of the call or question at this key of a run: nine letters and digits, which every
    /// provider accepts.
    pub(crate) fn id(&self, run: &str) -> String {
        const ALPHABET: &[u8] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
        let hash =
            blake3::Hasher::new().update(run.as_bytes()).update(self.0.as_bytes()).finalize();
        let letter = |byte: &u8| char::from(ALPHABET[usize::from(*byte) % ALPHABET.len()]);
        hash.as_bytes()[..9].iter().map(letter).collect()
    }
}

fn escape(name: &str) -> String {
    name.replace('%', "%25").replace('/', "%2F")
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
        assert_eq!(turn.member("a/+b").team("c/+%2F").child(1).within(), ["c/+%2F"]);
    }

    #[test]
    fn turn_10_is_not_under_turn_1() {
        let turn = |number| Key::default().child(number);
        assert!(turn(1).member("PM").is_under(&turn(1)) && !turn(10).is_under(&turn(1)));
    }
}
