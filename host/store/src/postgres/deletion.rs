//! The SQL that deletes runs, always leaving the rest of a session readable.

use folkmoot_core::journal::{DeleteRuns, StoreError};
use sqlx::{PgConnection, query, query_scalar};

use super::{database::Database, error::DbError, name_hash::NameHash, reading};
use crate::rows::to_millis;

/// Selects the sessions that have been idle since `$1`, among those that pass a `WHERE` clause.
macro_rules! idle_sessions {
    ($clause:literal) => {
        query_scalar::<_, [u8; 32]>(concat!(
            "SELECT conversation FROM folkmoot.runs WHERE ", $clause, " GROUP BY conversation
             HAVING max(touched) < $1 AND (array_agg(stop ORDER BY number DESC))[1] IS DISTINCT FROM 'waiting'
                AND NOT bool_or(folkmoot.is_alive(owner))"
        ))
    };
}

pub(super) async fn delete(
    database: &Database,
    which: &DeleteRuns,
) -> Result<Vec<String>, StoreError> {
    match which {
        DeleteRuns::Run(prefix) => database.once(delete_run(database, prefix)).await,
        DeleteRuns::SessionOf(prefix) => database.once(delete_session(database, prefix)).await,
        DeleteRuns::IdleSince(time) => prune(database, to_millis(*time)).await,
        other => Err(StoreError::unusable(&database.name, format!("it cannot delete {other:?}"))),
    }
}

async fn delete_run(database: &Database, prefix: &str) -> Result<Vec<String>, DbError> {
    let mut transaction = database.begin().await?;
    let run = reading::find_latest_and_lock(&mut transaction, prefix).await?;
    run.ensure_free()?;
    query("DELETE FROM folkmoot.runs WHERE number = $1")
        .bind(run.number)
        .execute(&mut *transaction)
        .await?;
    transaction.commit().await?;
    Ok(vec![run.id])
}

async fn delete_session(database: &Database, prefix: &str) -> Result<Vec<String>, DbError> {
    let mut transaction = database.begin().await?;
    let session = reading::find(&mut transaction, prefix).await?.session;
    session.lock(&mut transaction).await?;
    if let Some(latest) = reading::latest(&mut transaction, session).await? {
        latest.ensure_free()?;
    }
    let deleted = delete_runs_of(&mut transaction, session).await?;
    transaction.commit().await?;
    Ok(deleted)
}

/// Each session is deleted in its own transaction, so that no running run has to wait for the prune.
async fn prune(database: &Database, since: i64) -> Result<Vec<String>, StoreError> {
    let find_idle =
        async { Ok(idle_sessions!("true").bind(since).fetch_all(database.pool().await?).await?) };
    let mut deleted = Vec::new();
    for session in database.once(find_idle).await?.into_iter().map(NameHash) {
        let delete = async {
            let mut transaction = database.begin().await?;
            session.lock(&mut transaction).await?;
            let still_idle = idle_sessions!("conversation = $2").bind(since).bind(session.0);
            if still_idle.fetch_optional(&mut *transaction).await?.is_some() {
                deleted.extend(delete_runs_of(&mut transaction, session).await?);
            }
            Ok(transaction.commit().await?)
        };
        database.once(delete).await?;
    }
    Ok(deleted)
}

async fn delete_runs_of(
    transaction: &mut PgConnection,
    session: NameHash,
) -> Result<Vec<String>, DbError> {
    let delete = query_scalar("DELETE FROM folkmoot.runs WHERE conversation = $1 RETURNING id");
    Ok(delete.bind(session.0).fetch_all(transaction).await?)
}
