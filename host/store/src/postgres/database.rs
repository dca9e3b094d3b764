//! Reaches the database, and decides how long to wait for it.

use std::{env, io, string::FromUtf8Error, time::Duration};

use backon::{ConstantBuilder, Retryable as _};
use folkmoot_core::journal::StoreError;
use sqlx::{
    ConnectOptions as _, PgConnection, PgPool, Postgres,
    pool::PoolConnection,
    postgres::{PgConnectOptions, PgPoolOptions, PgSslMode},
    raw_sql,
};
use tokio::{sync::OnceCell, time::timeout};
use url::Url;

use super::{schema, tls};

/// Long enough for a restart or a failover.
const PATIENCE: Duration = Duration::from_secs(30);
const CONNECTIONS: u32 = 10;
/// So that a process which freezes while it takes a run does not keep others from that run.
const IMPATIENCE: &str = "SET idle_in_transaction_session_timeout = '15s'";

pub(super) struct Database {
    /// Its URL, with no user, password or query.
    pub(super) name: String,
    options: PgConnectOptions,
    pool: OnceCell<PgPool>,
}

impl Database {
    pub(super) fn new(url: &str) -> Result<Self, StoreError> {
        // A stray sign would make a part of the password pass for the host or the database.
        let after_host =
            url.split_once("://").and_then(|(_, rest)| rest.split_once(['/', '?', '#']));
        let advice = "in a user, a password or a setting, write / ? # @ as %2F %3F %23 %40";
        let refuse = |cause: String| {
            StoreError::unusable("on PostgreSQL", format!("its URL cannot be read: {cause}"))
        };
        if after_host.is_some_and(|(_, rest)| rest.contains('@')) {
            return Err(refuse(advice.into()));
        }
        let url = Url::parse(url).map_err(|error| refuse(error.to_string()))?;
        let mut options =
            PgConnectOptions::from_url(&url).map_err(|error| refuse(error.to_string()))?;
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

    /// One that is not the pool's.
    pub(super) async fn connect(&self) -> Result<PgConnection, Fault> {
        self.options.connect().await.map_err(|error| match &error {
            sqlx::Error::Tls(_) => Fault::Tls(error),
            // This is how a certificate is refused.
            sqlx::Error::Io(cause) if cause.kind() == io::ErrorKind::InvalidData => {
                Fault::Tls(error)
            }
            _ => error.into(),
        })
    }

    pub(super) async fn pool(&self) -> Result<&PgPool, Fault> {
        let open = async || {
            // Not through the pool, which would keep trying a wrong address and then not say why.
            let mut connection = bounded(self.connect()).await?;
            if !bounded(schema::is_current(&mut connection)).await? {
                raw_sql(IMPATIENCE).execute(&mut connection).await?;
                // With no limit on its time, which grows with the store.
                schema::migrate(&mut connection).await?;
            }
            let pool = PgPoolOptions::new().max_connections(CONNECTIONS).acquire_timeout(PATIENCE);
            let pool = pool.after_connect(|connection, _| {
                Box::pin(async { raw_sql(IMPATIENCE).execute(connection).await.map(drop) })
            });
            Ok(pool.connect_lazy_with(self.options.clone()))
        };
        self.pool.get_or_try_init(open).await
    }

    pub(super) async fn connection(&self) -> Result<PoolConnection<Postgres>, Fault> {
        Ok(self.pool().await?.acquire().await?)
    }

    pub(super) async fn once<T>(
        &self,
        work: impl Future<Output = Result<T, Fault>>,
    ) -> Result<T, StoreError> {
        let done = match self.pool().await {
            Ok(_) => bounded(work).await,
            Err(fault) => Err(fault),
        };
        done.map_err(|fault| match fault {
            Fault::Refused(error) => error,
            fault => StoreError::unusable(&self.name, fault),
        })
    }

    /// For work that is safe to repeat. It outlasts a restart of a database that has been reached before.
    pub(super) async fn patiently<T, Work: Future<Output = Result<T, Fault>>>(
        &self,
        work: impl FnMut() -> Work,
    ) -> Result<T, StoreError> {
        let pauses =
            ConstantBuilder::new().with_delay(Duration::from_millis(200)).without_max_times();
        self.once(work.retry(pauses).when(Fault::may_pass)).await
    }
}

async fn bounded<T>(work: impl Future<Output = Result<T, Fault>>) -> Result<T, Fault> {
    timeout(PATIENCE, work).await.unwrap_or(Err(Fault::Silent))
}

/// Why a piece of work on the database failed.
#[derive(Debug, thiserror::Error)]
pub(super) enum Fault {
    /// The request's own fault.
    #[error(transparent)]
    Refused(#[from] StoreError),
    #[error("{}", .0.as_database_error().map_or_else(|| .0.to_string(), |error| error.message().into()))]
    Postgres(#[from] sqlx::Error),
    #[error(
        "{0}; in its URL, sslrootcert=FILE names an authority to trust, and sslmode=disable goes without TLS"
    )]
    Tls(sqlx::Error),
    #[error("it has not answered for {} seconds", PATIENCE.as_secs())]
    Silent,
    #[error("a row cannot be read: {0}")]
    Json(#[from] serde_json::Error),
    #[error("a row cannot be read: {0}")]
    Text(#[from] FromUtf8Error),
    #[error("{0}")]
    Format(String),
}

impl Fault {
    fn may_pass(&self) -> bool {
        match self {
            Self::Postgres(sqlx::Error::Io(_) | sqlx::Error::PoolTimedOut) => true,
            // The classes of a lost connection, and of a server that is stopping or starting.
            Self::Postgres(sqlx::Error::Database(error)) => {
                error.code().is_some_and(|code| code.starts_with("08") || code.starts_with("57P"))
            }
            _ => false,
        }
    }
}
