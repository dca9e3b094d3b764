//! A fixed-size key for a name of any length and any characters, for use in indexes and locks.

use folkmoot_core::journal::MemoryScope;
use sqlx::{PgConnection, query};

use super::error::DbError;

/// Keeps Folkmoot's advisory locks apart from other programs'. It is "Folk" in ASCII.
const LOCK_SPACE: i32 = 0x466f_6c6b;

/// These hashes are stored, so the words that go into them must never change.
#[derive(Clone, Copy)]
pub(super) struct NameHash(pub(super) [u8; 32]);

impl NameHash {
    pub(super) fn of_session(session: &str) -> Self {
        Self::of(&["conversation", session])
    }

    /// A run that is in no session counts as a session by itself.
    pub(super) fn of_lone_run(run: &str) -> Self {
        Self::of(&["run", run])
    }

    pub(super) fn of_scope(MemoryScope { name, user }: &MemoryScope) -> Self {
        match user {
            Some(user) => Self::of(&["memory", name, user]),
            None => Self::of(&["memory", name]),
        }
    }

    /// Returns the key of the lock that is held during a migration.
    pub(super) fn of_migration() -> Self {
        Self::of(&["format"])
    }

    fn of(parts: &[&str]) -> Self {
        Self(blake3::hash(serde_json::json!(parts).to_string().as_bytes()).into())
    }

    /// Takes this name's advisory lock until the transaction ends.
    pub(super) async fn lock(self, transaction: &mut PgConnection) -> Result<(), DbError> {
        let [a, b, c, d, ..] = self.0;
        query("SELECT pg_advisory_xact_lock($1, $2)")
            .bind(LOCK_SPACE)
            .bind(i32::from_be_bytes([a, b, c, d]))
            .execute(transaction)
            .await?;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// If one of these changed, an upgraded store would no longer find its sessions and memories.
    #[test]
    fn the_hashed_text_never_changes() {
        let scope =
            |user: Option<&str>| MemoryScope { name: "m".into(), user: user.map(Into::into) };
        for (hash, text) in [
            (NameHash::of_session("s"), r#"["conversation","s"]"#),
            (NameHash::of_lone_run("r"), r#"["run","r"]"#),
            (NameHash::of_scope(&scope(None)), r#"["memory","m"]"#),
            (NameHash::of_scope(&scope(Some("u"))), r#"["memory","m","u"]"#),
            (NameHash::of_migration(), r#"["format"]"#),
        ] {
            assert_eq!(&hash.0, blake3::hash(text.as_bytes()).as_bytes(), "{text}");
        }
    }
}
