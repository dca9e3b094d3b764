//! The SQL for keys, spending, credentials and the audit log.

use async_trait::async_trait;
use folkmoot_core::journal::StoreError;
use sqlx::{Row as _, postgres::PgRow, query, query_as, query_scalar};

use super::{PostgresStore, error::DbError};
use crate::{
    accounts::{AccountStore, ApiKey, AuditEntry, Budget, Spending, today},
    rows::{from_millis, to_millis},
};

#[async_trait]
impl AccountStore for PostgresStore {
    async fn add_key(&self, key: &ApiKey) -> Result<bool, StoreError> {
        let add = async {
            let sql = r#"INSERT INTO folkmoot.keys ("user", hash, admin, budget, created, revoked)
                         VALUES ($1, $2, $3, $4, $5, $6)
                         ON CONFLICT ("user") DO UPDATE SET (hash, admin, budget, created, revoked) = ($2, $3, $4, $5, $6)
                         WHERE keys.revoked"#;
            let insert = query(sql)
                .bind(key.user.as_bytes())
                .bind(key.hash)
                .bind(key.is_admin)
                .bind(serde_json::to_string(&key.budget)?)
                .bind(to_millis(key.created))
                .bind(key.is_revoked);
            Ok(insert.execute(self.database.pool().await?).await?.rows_affected() > 0)
        };
        self.database.once(add).await
    }

    async fn keys(&self) -> Result<Vec<ApiKey>, StoreError> {
        let read = || async {
            let select = query(r#"SELECT * FROM folkmoot.keys ORDER BY "user""#);
            select.fetch_all(self.database.pool().await?).await?.iter().map(read_key).collect()
        };
        self.database.with_retry(read).await
    }

    async fn has_keys(&self) -> Result<bool, StoreError> {
        let read = || async {
            let select = query_scalar("SELECT EXISTS (SELECT FROM folkmoot.keys)");
            Ok(select.fetch_one(self.database.pool().await?).await?)
        };
        self.database.with_retry(read).await
    }

    async fn find_key(&self, hash: [u8; 32]) -> Result<Option<ApiKey>, StoreError> {
        let find = || async {
            let select = query("SELECT * FROM folkmoot.keys WHERE hash = $1 AND NOT revoked");
            let row = select.bind(hash).fetch_optional(self.database.pool().await?).await?;
            row.as_ref().map(read_key).transpose()
        };
        self.database.with_retry(find).await
    }

    async fn revoke_key(&self, user: &str) -> Result<bool, StoreError> {
        let revoke = async {
            let sql =
                r#"UPDATE folkmoot.keys SET revoked = true WHERE "user" = $1 AND NOT revoked"#;
            let update = query(sql).bind(user.as_bytes());
            Ok(update.execute(self.database.pool().await?).await?.rows_affected() > 0)
        };
        self.database.once(revoke).await
    }

    async fn set_budget(&self, user: &str, budget: Budget) -> Result<bool, StoreError> {
        let set = async {
            let sql = r#"UPDATE folkmoot.keys SET budget = $2 WHERE "user" = $1 AND NOT revoked"#;
            let update = query(sql).bind(user.as_bytes()).bind(serde_json::to_string(&budget)?);
            Ok(update.execute(self.database.pool().await?).await?.rows_affected() > 0)
        };
        self.database.once(set).await
    }

    async fn spending(&self, user: &str) -> Result<Spending, StoreError> {
        let read = || async {
            let day = today();
            let sql =
                "SELECT coalesce(sum(tokens), 0), coalesce(sum(cost), 0) FROM folkmoot.spending
                       WHERE user_hash = sha256($1) AND day = $2";
            let select = query_as(sql).bind(user.as_bytes()).bind(day);
            let (tokens, cost) = select.fetch_one(self.database.pool().await?).await?;
            Ok(Spending::new(day, tokens, cost))
        };
        self.database.with_retry(read).await
    }

    async fn credential(&self, name: &str) -> Result<Option<String>, StoreError> {
        let read = || async {
            let select = query_scalar("SELECT value FROM folkmoot.credentials WHERE name = $1");
            Ok(select.bind(name).fetch_optional(self.database.pool().await?).await?)
        };
        self.database.with_retry(read).await
    }

    async fn swap_credential(
        &self,
        name: &str,
        old: Option<&str>,
        new: Option<&str>,
    ) -> Result<bool, StoreError> {
        let statement = match (old, new) {
            (None, None) => return Ok(self.credential(name).await?.is_none()),
            (None, Some(new)) => {
                let sql = "INSERT INTO folkmoot.credentials VALUES ($1, $2) ON CONFLICT DO NOTHING";
                query(sql).bind(name).bind(new)
            }
            (Some(old), None) => {
                let sql = "DELETE FROM folkmoot.credentials WHERE name = $1 AND value = $2";
                query(sql).bind(name).bind(old)
            }
            (Some(old), Some(new)) => {
                let sql =
                    "UPDATE folkmoot.credentials SET value = $3 WHERE name = $1 AND value = $2";
                query(sql).bind(name).bind(old).bind(new)
            }
        };
        let swap =
            async { Ok(statement.execute(self.database.pool().await?).await?.rows_affected() > 0) };
        self.database.once(swap).await
    }

    async fn audit(&self, entry: &AuditEntry) -> Result<(), StoreError> {
        let append = async {
            let insert = query("INSERT INTO folkmoot.audit (entry) VALUES ($1)");
            insert.bind(serde_json::to_string(entry)?).execute(self.database.pool().await?).await?;
            Ok(())
        };
        self.database.once(append).await
    }

    async fn audit_log(
        &self,
        before: i64,
        limit: u32,
    ) -> Result<Vec<(i64, AuditEntry)>, StoreError> {
        let read = || async {
            let sql = "SELECT number, entry FROM folkmoot.audit WHERE number < $1 ORDER BY number DESC LIMIT $2";
            let select = query_as::<_, (i64, String)>(sql).bind(before).bind(i64::from(limit));
            let mut entries = Vec::new();
            for (number, entry) in select.fetch_all(self.database.pool().await?).await? {
                entries.push((number, serde_json::from_str(&entry)?));
            }
            Ok(entries)
        };
        self.database.with_retry(read).await
    }
}

fn read_key(row: &PgRow) -> Result<ApiKey, DbError> {
    Ok(ApiKey {
        user: String::from_utf8(row.try_get("user")?)?,
        hash: row.try_get("hash")?,
        is_admin: row.try_get("admin")?,
        budget: serde_json::from_str(row.try_get("budget")?)?,
        created: from_millis(row.try_get("created")?),
        is_revoked: row.try_get("revoked")?,
    })
}
