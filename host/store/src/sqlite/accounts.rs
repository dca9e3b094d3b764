//! The SQL for keys, spending, credentials and the audit log.

use async_trait::async_trait;
use folkmoot_core::journal::StoreError;
use rusqlite::{OptionalExtension as _, Params, Row, params};

use super::{SqliteStore, error::DbError, job::Access, schema::Database};
use crate::{
    accounts::{AccountStore, ApiKey, AuditEntry, Budget, Spending, today},
    rows::{Charge, from_millis, to_millis},
};

#[async_trait]
impl AccountStore for SqliteStore {
    async fn add_key(&self, key: &ApiKey) -> Result<bool, StoreError> {
        let key = key.clone();
        let add = move |database: &Database| {
            let sql = "INSERT OR REPLACE INTO keys (user, hash, admin, budget, created, revoked)
                       SELECT ?1, ?2, ?3, ?4, ?5, ?6
                       WHERE NOT EXISTS (SELECT * FROM keys WHERE user = ?1 AND NOT revoked)";
            let budget = serde_json::to_string(&key.budget)?;
            let created = to_millis(key.created);
            let values = params![key.user, key.hash, key.is_admin, budget, created, key.is_revoked];
            Ok(database.connection.execute(sql, values)? > 0)
        };
        self.db.run(Access::Synced, add).await
    }

    async fn keys(&self) -> Result<Vec<ApiKey>, StoreError> {
        self.db.run(Access::Read, |database| select_keys(database, "ORDER BY user", [])).await
    }

    async fn has_keys(&self) -> Result<bool, StoreError> {
        let first = self.db.run(Access::Read, |database| select_keys(database, "LIMIT 1", []));
        Ok(!first.await?.is_empty())
    }

    async fn find_key(&self, hash: [u8; 32]) -> Result<Option<ApiKey>, StoreError> {
        let find =
            move |database: &_| select_keys(database, "WHERE hash = ? AND NOT revoked", [hash]);
        Ok(self.db.run(Access::Read, find).await?.pop())
    }

    async fn revoke_key(&self, user: &str) -> Result<bool, StoreError> {
        let user = user.to_owned();
        let revoke = move |database: &Database| {
            let sql = "UPDATE keys SET revoked = true WHERE user = ? AND NOT revoked";
            Ok(database.connection.execute(sql, [&user])? > 0)
        };
        self.db.run(Access::Synced, revoke).await
    }

    async fn set_budget(&self, user: &str, budget: Budget) -> Result<bool, StoreError> {
        let user = user.to_owned();
        let update = move |database: &Database| {
            let sql = "UPDATE keys SET budget = ? WHERE user = ? AND NOT revoked";
            Ok(database.connection.execute(sql, [&serde_json::to_string(&budget)?, &user])? > 0)
        };
        self.db.run(Access::Synced, update).await
    }

    async fn spending(&self, user: &str) -> Result<Spending, StoreError> {
        let user = user.to_owned();
        let read = move |database: &Database| {
            let day = today();
            let sql = "SELECT tokens, cost FROM spending WHERE user = ? AND day = ?";
            let mut select = database.connection.prepare_cached(sql)?;
            let spent = select.query_row(params![user, day], |row| row.try_into()).optional()?;
            let (tokens, cost) = spent.unwrap_or_default();
            Ok(Spending::new(day, tokens, cost))
        };
        self.db.run(Access::Read, read).await
    }

    async fn credential(&self, name: &str) -> Result<Option<String>, StoreError> {
        let name = name.to_owned();
        self.db.run(Access::Read, move |database| select_credential(database, &name)).await
    }

    async fn swap_credential(
        &self,
        name: &str,
        old: Option<&str>,
        new: Option<&str>,
    ) -> Result<bool, StoreError> {
        let name = name.to_owned();
        let old = old.map(String::from);
        let new = new.map(String::from);
        let swap = move |database: &Database| {
            let connection = &database.connection;
            let changed = match (&old, &new) {
                (None, None) => return Ok(select_credential(database, &name)?.is_none()),
                (None, Some(new)) => connection
                    .execute("INSERT OR IGNORE INTO credentials VALUES (?, ?)", [&name, new])?,
                (Some(old), None) => connection.execute(
                    "DELETE FROM credentials WHERE name = ? AND value = ?",
                    [&name, old],
                )?,
                (Some(old), Some(new)) => {
                    let sql = "UPDATE credentials SET value = ? WHERE name = ? AND value = ?";
                    connection.execute(sql, [new, &name, old])?
                }
            };
            Ok(changed > 0)
        };
        self.db.run(Access::Synced, swap).await
    }

    async fn audit(&self, entry: &AuditEntry) -> Result<(), StoreError> {
        let entry = entry.clone();
        let append = move |database: &Database| {
            let sql = "INSERT INTO audit (entry) VALUES (?)";
            database.connection.prepare_cached(sql)?.execute([serde_json::to_string(&entry)?])?;
            Ok(())
        };
        self.db.run(Access::Synced, append).await
    }

    async fn audit_log(
        &self,
        before: i64,
        limit: u32,
    ) -> Result<Vec<(i64, AuditEntry)>, StoreError> {
        let read = move |database: &Database| {
            let sql =
                "SELECT number, entry FROM audit WHERE number < ? ORDER BY number DESC LIMIT ?";
            let read_row = |row: &Row| {
                let (number, entry): (i64, String) = row.try_into()?;
                Ok((number, serde_json::from_str(&entry)?))
            };
            let mut select = database.connection.prepare(sql)?;
            select.query_and_then(params![before, limit], read_row)?.collect()
        };
        self.db.run(Access::Read, read).await
    }
}

/// Adds to the spending of a run's user, if it has one.
pub(super) fn charge(database: &Database, run: i64, charge: &Charge) -> Result<(), DbError> {
    let sql = "INSERT INTO spending (user, day, tokens, cost)
               SELECT user, ?2, ?3, ?4 FROM runs WHERE number = ?1 AND user IS NOT NULL AND NOT evaluation
               ON CONFLICT DO UPDATE SET
                   day = max(day, ?2),
                   tokens = iif(day < ?2, 0, tokens) + ?3,
                   cost = iif(day < ?2, 0, cost) + ?4";
    let values = params![run, today(), charge.tokens, charge.cost];
    database.connection.prepare_cached(sql)?.execute(values)?;
    Ok(())
}

fn select_credential(database: &Database, name: &str) -> Result<Option<String>, DbError> {
    let sql = "SELECT value FROM credentials WHERE name = ?";
    Ok(database.connection.prepare_cached(sql)?.query_row([name], |row| row.get(0)).optional()?)
}

fn select_keys(
    database: &Database,
    clauses: &str,
    values: impl Params,
) -> Result<Vec<ApiKey>, DbError> {
    let sql = format!("SELECT user, hash, admin, budget, created, revoked FROM keys {clauses}");
    let read_row = |row: &Row| {
        Ok(ApiKey {
            user: row.get("user")?,
            hash: row.get("hash")?,
            is_admin: row.get("admin")?,
            budget: serde_json::from_str(&row.get::<_, String>("budget")?)?,
            created: from_millis(row.get("created")?),
            is_revoked: row.get("revoked")?,
        })
    };
    database.connection.prepare_cached(&sql)?.query_and_then(values, read_row)?.collect()
}
