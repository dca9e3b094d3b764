//! Which team a run had, and whether another is the same.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Identifies a run's team: how to load it again, and hashes that show whether it has changed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TeamFingerprint {
    /// How to load it, if it came from a file. This holds no secret.
    pub origin: Value,
    /// A hash of each part of the team, under a name such as ``the agent `PM` ``.
    pub parts: BTreeMap<String, String>,
    /// The [`REVISION`](Self::REVISION) of the release that built it.
    #[serde(default)]
    pub revision: u32,
    /// For each part that holds words of Folkmoot's own, a hash that leaves those words out.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub authored: BTreeMap<String, String>,
    /// The texts and markers of its stop conditions and its inner teams'. With these, a stored run's
    /// answer can be found without its team.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stop_words: Vec<String>,
    /// The hash that revision 0 would give a part, where that differs. It may be the hash of a
    /// secret, so it is never stored.
    #[serde(skip)]
    pub former: BTreeMap<String, String>,
}

impl TeamFingerprint {
    /// Counts the releases that have changed what Folkmoot itself tells a model: its prompts, and
    /// the descriptions and schemas that it writes for tools.
    ///
    /// Those words go into the hashes of teams and requests. So for a run of another revision, only
    /// the words that its user wrote are compared.
    ///
    /// The loop also checks a run's revision wherever it now behaves otherwise, so that an old run
    /// resumes and replays as it began. Revision 0 is the release that wrote store format 1.
    pub const REVISION: u32 = 1;

    /// The parts that differ in `now`, or that only one of the two has.
    pub(crate) fn changes(&self, now: &Self) -> Vec<String> {
        let names: BTreeSet<_> = self.parts.keys().chain(now.parts.keys()).collect();
        names.into_iter().filter(|part| !self.has_same(part, now)).cloned().collect()
    }

    /// Whether any part differs. Missing parts do not count, since a team loaded for a replay has no tools.
    pub(crate) fn is_edited_in(&self, now: &Self) -> bool {
        let mut in_both = self.parts.keys().filter(|part| now.parts.contains_key(*part));
        in_both.any(|part| !self.has_same(part, now))
    }

    fn has_same(&self, part: &str, now: &Self) -> bool {
        let Some(hash) = self.parts.get(part) else { return false };
        let Some(hash_now) = now.parts.get(part) else { return false };
        if hash == hash_now || now.former.get(part) == Some(hash) {
            return true;
        }
        if self.revision == now.revision {
            return false;
        }
        match (self.authored.get(part), now.authored.get(part)) {
            (Some(authored), Some(authored_now)) => authored == authored_now,
            // Revision 0 stored only the whole hash, so it cannot say whose words have changed.
            (None, Some(_)) => self.revision == 0,
            (_, None) => false,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn team(revision: u32, whole: &str, authored: Option<&str>) -> TeamFingerprint {
        let part = |hash: &str| ("the agent".to_owned(), hash.to_owned());
        let authored = authored.map(part).into_iter().collect();
        TeamFingerprint {
            parts: [part(whole)].into(),
            revision,
            authored,
            ..TeamFingerprint::default()
        }
    }

    #[test]
    fn across_revisions_only_the_users_words_count() {
        let now = team(2, "new", Some("theirs"));
        let is_changed = |then: TeamFingerprint| !then.changes(&now).is_empty();
        assert!(!is_changed(team(1, "old", Some("theirs"))));
        assert!(!is_changed(team(0, "old", None)));
        assert!(is_changed(team(1, "old", Some("other"))));
        assert!(is_changed(team(1, "old", None)));
        assert!(is_changed(team(2, "old", Some("theirs"))));
        assert_eq!(team(0, "old", None).changes(&team(2, "new", None)), ["the agent"]);
    }
}
