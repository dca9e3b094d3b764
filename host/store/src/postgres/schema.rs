//! Brings the database's format up to date.

use sqlx::{Connection as _, PgConnection, query, query_as, query_scalar, raw_sql};

use super::{Fault, Hash};
use crate::rows::too_new;

/// Each takes the format to the next version. Released ones never change.
const MIGRATIONS: [&str; 1] = [include_str!("format-1.sql")];

/// If there is nothing to do, this needs no right to make tables.
pub(super) async fn migrate(connection: &mut PgConnection) -> Result<(), Fault> {
    let mut transaction = connection.begin().await?;
    Hash::of(&["format"]).lock(&mut transaction).await?;
    let look = "SELECT current_setting('server_encoding'),
                       EXISTS (SELECT FROM pg_namespace WHERE nspname = 'folkmoot'),
                       EXISTS (SELECT FROM pg_tables WHERE schemaname = 'folkmoot' AND tablename = 'format')";
    let (encoding, has_schema, has_tables): (String, bool, bool) =
        query_as(look).fetch_one(&mut *transaction).await?;
    if encoding != "UTF8" {
        return Err(Fault::Format(format!("its encoding is {encoding}, and must be UTF8")));
    }
    if !has_schema {
        query("CREATE SCHEMA folkmoot").execute(&mut *transaction).await?;
    }
    let version: i64 = match has_tables {
        true => {
            query_scalar("SELECT version FROM folkmoot.format").fetch_one(&mut *transaction).await?
        }
        false => 0,
    };
    let pending = usize::try_from(version).ok().and_then(|version| MIGRATIONS.get(version..));
    for migration in pending.ok_or_else(|| Fault::Format(too_new(version, MIGRATIONS.len())))? {
        raw_sql(*migration).execute(&mut *transaction).await?;
        query("UPDATE folkmoot.format SET version = version + 1")
            .execute(&mut *transaction)
            .await?;
    }
    Ok(transaction.commit().await?)
}
