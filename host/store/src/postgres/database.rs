//! Connects to the database, and decides how long to wait for it.

use std::{env, io, time::Duration};

use backon::{ConstantBuilder, Retryable as _};
use folkmoot_core::journal::StoreError;
use sqlx::{
    ConnectOptions as _, PgConnection, PgPool, PgTransaction, Postgres,
    pool::PoolConnection,
    postgres::{PgConnectOptions, PgPoolOptions, PgSslMode},
    raw_sql,
};
use tokio::{sync::OnceCell, time::timeout};
use url::Url;

use super::{error::DbError, schema, tls};

/// This is long enough for a restart or a failover.
const TIMEOUT: Duration = Duration::from_secs(30);
const RETRY_DELAY: Duration = Duration::from_millis(200);
const MAX_CONNECTIONS: u32 = 10;
/// Without this, a process that freezes while it claims a run would keep others from that run.
const SET_IDLE_TIMEOUT: &str = "SET idle_in_transaction_session_timeout = '15s'";

pub(super) struct Database {
    /// The URL without its user, password and query.
    pub(super) name: String,
    options: PgConnectOptions,
    pool: OnceCell<PgPool>,
}

impl Database {
    pub(super) fn new(url: &str) -> Result<Self, StoreError> {
        let bad_url = |cause: String| {
            StoreError::unusable("on PostgreSQL", format!("its URL cannot be read: {cause}"))
        };
        // An unescaped character in a password would make a part of the password look like the host
        // or the database, and errors show those.
        let after_host =
            url.split_once("://").and_then(|(_, rest)| rest.split_once(['/', '?', '#']));
        if after_host.is_some_and(|(_, rest)| rest.contains('@')) {
            let advice = "in a user, a password or a setting, write / ? # @ as %2F %3F %23 %40";
            return Err(bad_url(advice.into()));
        }
        let url = Url::parse(url).map_err(|error| bad_url(error.to_string()))?;
        let mut options =
            PgConnectOptions::from_url(&url).map_err(|error| bad_url(error.to_string()))?;
        if tls::must_verify(&url, &options, env::var("PGHOSTADDR").ok().as_deref()) {
            options = options.ssl_mode(PgSslMode::VerifyFull);
        }
        let name = format!(
            "postgres://{}:{}/{}",
            options.get_host(),
            options.get_port(),
            options.get_database().unwrap_or_default()
        );
        Ok(Self { name, options: options.disable_statement_logging(), pool: OnceCell::new() })
    }

    /// Does the work once, within the timeout.
    pub(super) async fn once<T>(
        &self,
        work: impl Future<Output = Result<T, DbError>>,
    ) -> Result<T, StoreError> {
        // The pool is opened first, so that a migration does not count against the timeout.
        let result = match self.pool().await {
            Ok(_) => with_timeout(work).await,
            Err(error) => Err(error),
        };
        result.map_err(|error| match error {
            DbError::Refused(error) => error,
            error => StoreError::unusable(&self.name, error),
        })
    }

    /// Does work that is safe to repeat, and retries it until the timeout. So the work survives a
    /// restart of the database, provided that this process has connected to it before.
    pub(super) async fn with_retry<T, Work: Future<Output = Result<T, DbError>>>(
        &self,
        work: impl FnMut() -> Work,
    ) -> Result<T, StoreError> {
        let backoff = ConstantBuilder::new().with_delay(RETRY_DELAY).without_max_times();
        self.once(work.retry(backoff).when(DbError::is_transient)).await
    }

    pub(super) async fn connection(&self) -> Result<PoolConnection<Postgres>, DbError> {
        Ok(self.pool().await?.acquire().await?)
    }

    pub(super) async fn begin(&self) -> Result<PgTransaction<'static>, DbError> {
        Ok(self.pool().await?.begin().await?)
    }

    /// The first call connects, and migrates the database if necessary.
    pub(super) async fn pool(&self) -> Result<&PgPool, DbError> {
        let open = async || {
            // A pool would keep trying a wrong address, and then not say why it failed.
            let mut connection = with_timeout(self.connect_unpooled()).await?;
            if !with_timeout(schema::is_current(&mut connection)).await? {
                raw_sql(SET_IDLE_TIMEOUT).execute(&mut connection).await?;
                // A migration has no timeout, because its time grows with the store.
                schema::migrate(&mut connection).await?;
            }
            let options = PgPoolOptions::new()
                .max_connections(MAX_CONNECTIONS)
                .acquire_timeout(TIMEOUT)
                .after_connect(|connection, _| {
                    Box::pin(async {
                        raw_sql(SET_IDLE_TIMEOUT).execute(connection).await.map(drop)
                    })
                });
            Ok(options.connect_lazy_with(self.options.clone()))
        };
        self.pool.get_or_try_init(open).await
    }

    pub(super) async fn connect_unpooled(&self) -> Result<PgConnection, DbError> {
        self.options.connect().await.map_err(|error| match &error {
            sqlx::Error::Tls(_) => DbError::Tls(error),
            // The driver reports a rejected certificate as invalid data.
            sqlx::Error::Io(cause) if cause.kind() == io::ErrorKind::InvalidData => {
                DbError::Tls(error)
            }
            _ => error.into(),
        })
    }
}

async fn with_timeout<T>(work: impl Future<Output = Result<T, DbError>>) -> Result<T, DbError> {
    timeout(TIMEOUT, work).await.unwrap_or(Err(DbError::TimedOut(TIMEOUT)))
}
