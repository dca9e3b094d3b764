//! Shows other processes that this one is alive.
//!
//! It holds one advisory lock on a connection of its own, however many runs it has. The server
//! releases the lock when that connection ends.

use std::{
    sync::{Arc, Mutex, MutexGuard, Once, PoisonError, Weak},
    time::Duration,
};

use folkmoot_core::journal::StoreError;
use sqlx::{Connection as _, PgConnection, query, raw_sql};

use super::{Claim, Database, Fault, now, writing};
use crate::rows::UnstoredEnd;

/// Stands in place of a token while workers have a run.
pub(super) const WORKERS: i64 = 0;

/// How soon the lock is taken again after a restart of the database.
const CHECK: Duration = Duration::from_millis(500);

/// So that the server notices within 25 seconds when a whole machine is gone.
const KEEPALIVE: &str =
    "SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3;
                         SET tcp_user_timeout = 25000";

/// A run that the database does not yet know to be free.
#[derive(Clone)]
pub(super) struct GivenUp {
    pub(super) claim: Claim,
    /// The number of its last append, so that an end which did land is not stored twice.
    pub(super) batch: i64,
    pub(super) end: UnstoredEnd,
}

pub(super) struct Owner {
    database: Arc<Database>,
    token: i64,
    held: tokio::sync::Mutex<Option<PgConnection>>,
    given_up: Mutex<Vec<GivenUp>>,
    watch: Once,
}

impl Owner {
    pub(super) fn new(database: Arc<Database>) -> Result<Self, StoreError> {
        let token =
            getrandom::u64().map_err(|error| StoreError::unusable("on PostgreSQL", error))?;
        let (held, given_up) = Default::default();
        Ok(Self { database, token: token.cast_signed() | 1, held, given_up, watch: Once::new() })
    }

    /// This process's token. By then its lock is held, and what it has given up is free.
    pub(super) async fn token(self: &Arc<Self>) -> Result<i64, Fault> {
        self.watch.call_once(|| drop(tokio::spawn(watch(Arc::downgrade(self)))));
        self.settle().await.map(|()| self.token)
    }

    pub(super) fn give_up(&self, run: GivenUp) {
        self.given_up().push(run);
    }

    /// Tells the database what has been given up, without waiting for the next check.
    pub(super) async fn release(&self) -> Result<(), Fault> {
        let runs = self.given_up().clone();
        for GivenUp { claim, batch, end } in runs {
            let mut connection = self.database.connection().await?;
            if let Some(rows) = end {
                match writing::append(&mut connection, claim, batch, &rows, &now(&rows)).await {
                    // It is refused if the run has been taken or deleted since.
                    Ok(()) | Err(Fault::Refused(_)) => {}
                    Err(fault) => return Err(fault),
                }
            }
            writing::leave(&mut connection, claim, None).await?;
            self.given_up().retain(|other| other.claim != claim);
        }
        Ok(())
    }

    async fn settle(&self) -> Result<(), Fault> {
        let mut held = self.held.lock().await;
        if held.is_none() {
            let mut connection = self.database.connect().await?;
            raw_sql(KEEPALIVE).execute(&mut connection).await?;
            query("SELECT pg_advisory_lock($1)").bind(self.token).execute(&mut connection).await?;
            *held = Some(connection);
        }
        drop(held);
        self.release().await
    }

    async fn check(&self) {
        let mut held = self.held.lock().await;
        if let Some(connection) = &mut *held
            && self.database.once(async { Ok(connection.ping().await?) }).await.is_err()
        {
            *held = None;
        }
        drop(held);
        // The next check tries again, and whoever needs the database now is told by it.
        _ = self.database.once(self.settle()).await;
    }

    fn given_up(&self) -> MutexGuard<'_, Vec<GivenUp>> {
        self.given_up.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

async fn watch(owner: Weak<Owner>) {
    loop {
        tokio::time::sleep(CHECK).await;
        let Some(owner) = owner.upgrade() else { return };
        owner.check().await;
    }
}
