//! Stands for a name of any length and any letters, in an index or a lock.

use sqlx::{PgConnection, query};

use super::Fault;

/// Keeps our locks apart from other programs': "Folk".
const LOCK_SPACE: i32 = 0x466f_6c6b;

#[derive(Clone, Copy)]
pub(super) struct Hash(pub(super) [u8; 32]);

impl Hash {
    pub(super) fn of(parts: &[&str]) -> Self {
        Self(blake3::hash(serde_json::json!(parts).to_string().as_bytes()).into())
    }

    pub(super) fn of_conversation(name: &str) -> Self {
        Self::of(&["conversation", name])
    }

    /// Until the transaction ends.
    pub(super) async fn lock(self, transaction: &mut PgConnection) -> Result<(), Fault> {
        let [a, b, c, d, ..] = self.0;
        let lock = query("SELECT pg_advisory_xact_lock($1, $2)")
            .bind(LOCK_SPACE)
            .bind(i32::from_be_bytes([a, b, c, d]));
        Ok(lock.execute(transaction).await.map(drop)?)
    }
}
