//! The SQL that deletes runs. What is left of a conversation can always be read.

use folkmoot_core::journal::{DeleteRuns, StoreError};
use sqlx::{PgConnection, query, query_scalar};

use super::{Database, Fault, Hash, reading};
use crate::rows::millis;

/// The conversations that are idle since `$1`, among those that pass a `WHERE` clause.
macro_rules! idle {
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
        DeleteRuns::Run(prefix) => database.once(run(database, prefix)).await,
        DeleteRuns::ConversationOf(prefix) => database.once(conversation(database, prefix)).await,
        DeleteRuns::IdleSince(time) => prune(database, millis(*time)).await,
        other => {
            database.once(async { Err(Fault::Format(format!("it cannot delete {other:?}"))) }).await
        }
    }
}

async fn run(database: &Database, prefix: &str) -> Result<Vec<String>, Fault> {
    let mut transaction = database.pool().await?.begin().await?;
    let run = reading::find(&mut transaction, prefix).await?;
    let run = reading::seize(&mut transaction, run).await?;
    run.refuse_if_going()?;
    query("DELETE FROM folkmoot.runs WHERE number = $1")
        .bind(run.number)
        .execute(&mut *transaction)
        .await?;
    transaction.commit().await?;
    Ok(vec![run.id])
}

async fn conversation(database: &Database, prefix: &str) -> Result<Vec<String>, Fault> {
    let mut transaction = database.pool().await?.begin().await?;
    let conversation = reading::find(&mut transaction, prefix).await?.conversation;
    conversation.lock(&mut transaction).await?;
    reading::latest(&mut transaction, conversation)
        .await?
        .iter()
        .try_for_each(reading::Run::refuse_if_going)?;
    let deleted = all_of(&mut transaction, conversation).await?;
    transaction.commit().await?;
    Ok(deleted)
}

/// One conversation at a time, so that no run that is going waits for it.
async fn prune(database: &Database, since: i64) -> Result<Vec<String>, StoreError> {
    let idle = async { Ok(idle!("true").bind(since).fetch_all(database.pool().await?).await?) };
    let mut deleted = Vec::new();
    for conversation in database.once(idle).await?.into_iter().map(Hash) {
        let delete = async {
            let mut transaction = database.pool().await?.begin().await?;
            conversation.lock(&mut transaction).await?;
            let still = idle!("conversation = $2").bind(since).bind(conversation.0);
            if still.fetch_optional(&mut *transaction).await?.is_some() {
                deleted.extend(all_of(&mut transaction, conversation).await?);
            }
            Ok(transaction.commit().await?)
        };
        database.once(delete).await?;
    }
    Ok(deleted)
}

async fn all_of(transaction: &mut PgConnection, conversation: Hash) -> Result<Vec<String>, Fault> {
    let delete = query_scalar("DELETE FROM folkmoot.runs WHERE conversation = $1 RETURNING id");
    Ok(delete.bind(conversation.0).fetch_all(transaction).await?)
}
