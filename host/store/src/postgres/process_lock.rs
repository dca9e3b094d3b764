//! Shows other processes that this one is alive, and releases the leases that it has dropped.
//!
//! The process holds one advisory lock on a connection of its own, however many runs it has, and
//! writes that lock's token in each run's `owner` column. The server releases the lock when the
//! connection ends.

use std::{
    sync::{Arc, Once, Weak},
    time::Duration,
};

use folkmoot_core::journal::StoreError;
use parking_lot::Mutex;
use sqlx::{Connection as _, PgConnection, query, raw_sql};

use super::{database::Database, error::DbError, writing};
use crate::{lease::Lease, rows::UnstoredEnd};

/// How often the lock's connection is checked, so that the lock is retaken after a database restart.
const CHECK_INTERVAL: Duration = Duration::from_millis(500);

/// With these settings the server notices within 15 seconds when a whole machine is gone. The last
/// also covers a frozen process, and a proxy that keeps the socket open. It came with PostgreSQL 14.
const SET_KEEPALIVE: &str = "
    SET tcp_keepalives_idle = 6; SET tcp_keepalives_interval = 3;
    SET tcp_keepalives_count = 3; SET tcp_user_timeout = 15000;
    SELECT set_config(name, '15s', false) FROM pg_settings WHERE name = 'idle_session_timeout'";

pub(super) struct ProcessLock {
    database: Arc<Database>,
    token: i64,
    /// The connection that holds the lock, if the lock is held.
    connection: tokio::sync::Mutex<Option<PgConnection>>,
    pending_releases: Mutex<Vec<PendingRelease>>,
    start_checking: Once,
}

/// A lease that this process has released, and that the database still shows as held.
#[derive(Clone)]
pub(super) struct PendingRelease {
    pub(super) lease: Lease,
    /// The unstored end is sent again under this number. If it was in fact stored, and only the
    /// reply was lost, the database then ignores it.
    pub(super) last_batch: i64,
    pub(super) unstored_end: UnstoredEnd,
}

impl ProcessLock {
    pub(super) fn new(database: Arc<Database>) -> Result<Self, StoreError> {
        let random =
            getrandom::u64().map_err(|error| StoreError::unusable("on PostgreSQL", error))?;
        Ok(Self {
            database,
            // An odd token is never 0, which stands for the workers.
            token: random.cast_signed() | 1,
            connection: Default::default(),
            pending_releases: Default::default(),
            start_checking: Once::new(),
        })
    }

    /// Returns this process's token, after taking its lock and writing its pending releases.
    pub(super) async fn token(self: &Arc<Self>) -> Result<i64, DbError> {
        self.start_checking.call_once(|| drop(tokio::spawn(keep_checking(Arc::downgrade(self)))));
        self.sync().await?;
        Ok(self.token)
    }

    /// Queues a release. It is written by the next check, or by the next call that depends on it.
    pub(super) fn release(&self, release: PendingRelease) {
        self.pending_releases.lock().push(release);
    }

    pub(super) async fn write_pending_releases(&self) -> Result<(), DbError> {
        let releases = self.pending_releases.lock().clone();
        for PendingRelease { lease, last_batch, unstored_end } in releases {
            let mut connection = self.database.connection().await?;
            if let Some(rows) = unstored_end {
                let times = writing::times_now(rows.len());
                match writing::append(&mut connection, lease, last_batch, &rows, &times).await {
                    // The append is refused if the run has been claimed or deleted since.
                    Ok(()) | Err(DbError::Refused(_)) => {}
                    Err(error) => return Err(error),
                }
            }
            writing::set_owner(&mut connection, lease, None).await?;
            self.pending_releases.lock().retain(|pending| pending.lease != lease);
        }
        Ok(())
    }

    /// Takes the lock if it is not held, and writes the pending releases.
    async fn sync(&self) -> Result<(), DbError> {
        let mut held = self.connection.lock().await;
        if held.is_none() {
            let mut connection = self.database.connect_unpooled().await?;
            raw_sql(SET_KEEPALIVE).execute(&mut connection).await?;
            query("SELECT pg_advisory_lock($1)").bind(self.token).execute(&mut connection).await?;
            *held = Some(connection);
        }
        drop(held);
        self.write_pending_releases().await
    }

    async fn check(&self) {
        let mut held = self.connection.lock().await;
        if let Some(connection) = &mut *held
            && self.database.once(async { Ok(connection.ping().await?) }).await.is_err()
        {
            *held = None;
        }
        drop(held);
        // The next check tries again, and a caller who needs the database gets an error of its own.
        _ = self.database.once(self.sync()).await;
    }
}

/// Runs until the store and all its journals have been dropped.
async fn keep_checking(lock: Weak<ProcessLock>) {
    loop {
        tokio::time::sleep(CHECK_INTERVAL).await;
        let Some(lock) = lock.upgrade() else { return };
        lock.check().await;
    }
}
